"""Bases of polynomials, and the changes between them."""

from eqdisc.bases.basis import Basis
from eqdisc.bases.change import change_basis
from eqdisc.bases.compared import BasisComparison, BasisRow
from eqdisc.bases.comparison import compare_bases
from eqdisc.bases.custom import CustomBasis
from eqdisc.bases.families import Chebyshev, Hermite, Legendre, Monomial, Shifted
from eqdisc.bases.matrix import ChangeMatrix, change_matrix
from eqdisc.bases.orthogonal import Orthogonal
from eqdisc.bases.shift import sparsest_shift

__all__ = [
    "Basis",
    "BasisComparison",
    "BasisRow",
    "ChangeMatrix",
    "Chebyshev",
    "CustomBasis",
    "Hermite",
    "Legendre",
    "Monomial",
    "Orthogonal",
    "Shifted",
    "change_basis",
    "change_matrix",
    "compare_bases",
    "sparsest_shift",
]
