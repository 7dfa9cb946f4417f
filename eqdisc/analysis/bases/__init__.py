"""Bases of polynomials, and the changes between them."""

from eqdisc.analysis.bases.basis import Basis
from eqdisc.analysis.bases.change import change_basis
from eqdisc.analysis.bases.comparison import BasisComparison, BasisRow, compare_bases
from eqdisc.analysis.bases.custom import CustomBasis
from eqdisc.analysis.bases.families import Chebyshev, Hermite, Legendre, Monomial, Shifted
from eqdisc.analysis.bases.matrix import ChangeMatrix, change_matrix
from eqdisc.analysis.bases.orthogonal import Orthogonal
from eqdisc.analysis.bases.shift import sparsest_shift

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
