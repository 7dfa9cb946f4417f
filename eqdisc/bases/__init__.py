"""Bases of polynomials, and the changes between them."""

from eqdisc.bases.change import change_basis
from eqdisc.bases.compared import BasisComparison, BasisRow
from eqdisc.bases.comparison import compare_bases
from eqdisc.bases.kinds.basis import Basis
from eqdisc.bases.kinds.custom import CustomBasis
from eqdisc.bases.kinds.families import Chebyshev, Hermite, Legendre, Monomial, Shifted
from eqdisc.bases.kinds.orthogonal import Orthogonal
from eqdisc.bases.kinds.shift import sparsest_shift
from eqdisc.bases.matrix import ChangeMatrix, change_matrix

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
