from .analysis import (
    best_subsets,
    check_residuals,
    contributions,
    diagnose,
    lasso_path,
    next_measurement,
    stability,
    validate,
    validation_curve,
)
from .analysis.diagnostics.identities import near_identities
from .bases import (
    Chebyshev,
    CustomBasis,
    Hermite,
    Legendre,
    Monomial,
    Orthogonal,
    Shifted,
    change_basis,
    change_matrix,
    compare_bases,
    sparsest_shift,
)
from .data import Dataset, read
from .discovery import discover
from .discovery.dynamics import discover_dynamics, dynamics_stability
from .equations import Constant, DynamicalSystem, Equation, Metrics, Note, System, equation, load
from .errors import EqdiscError, EqdiscWarning
from .fitting import FitOptions, Options, Split, fit, fit_dynamics, fit_formula
from .reporting import plot, report
from .scaling import convert_units, dimensionalize, dimensionless_groups, nondimensionalize
from .search.prior import KnownLaw, laws
from .solvers import BasisPursuit, BestSubset, ElasticNet, Lasso, LeastSquares, Ridge, Thresholded
from .terms import Library, polynomial, trigonometric

__all__ = [
    "BasisPursuit",
    "BestSubset",
    "Chebyshev",
    "Constant",
    "CustomBasis",
    "Dataset",
    "DynamicalSystem",
    "ElasticNet",
    "EqdiscError",
    "EqdiscWarning",
    "Equation",
    "FitOptions",
    "Hermite",
    "KnownLaw",
    "Lasso",
    "LeastSquares",
    "Legendre",
    "Library",
    "Metrics",
    "Monomial",
    "Note",
    "Options",
    "Orthogonal",
    "Ridge",
    "Shifted",
    "Split",
    "System",
    "Thresholded",
    "best_subsets",
    "change_basis",
    "change_matrix",
    "check_residuals",
    "compare_bases",
    "contributions",
    "convert_units",
    "diagnose",
    "dimensionalize",
    "dimensionless_groups",
    "discover",
    "discover_dynamics",
    "dynamics_stability",
    "equation",
    "fit",
    "fit_dynamics",
    "fit_formula",
    "lasso_path",
    "laws",
    "load",
    "near_identities",
    "next_measurement",
    "nondimensionalize",
    "plot",
    "polynomial",
    "read",
    "report",
    "sparsest_shift",
    "stability",
    "trigonometric",
    "validate",
    "validation_curve",
]
