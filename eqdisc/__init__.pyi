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
from .data import Dataset, read
from .discovery import discover, discover_dynamics
from .equations import Constant, Equation, Metrics, System, equation, load
from .errors import EqdiscError, EqdiscWarning
from .fitting import FitOptions, Split, fit, fit_formula
from .reporting import plot, report
from .solvers import BasisPursuit, BestSubset, ElasticNet, Lasso, LeastSquares, Ridge, Thresholded
from .terms import Library, polynomial, trigonometric

__all__ = [
    "BasisPursuit",
    "BestSubset",
    "Constant",
    "Dataset",
    "ElasticNet",
    "EqdiscError",
    "EqdiscWarning",
    "Equation",
    "FitOptions",
    "Lasso",
    "LeastSquares",
    "Library",
    "Metrics",
    "Ridge",
    "Split",
    "System",
    "Thresholded",
    "best_subsets",
    "check_residuals",
    "contributions",
    "diagnose",
    "discover",
    "discover_dynamics",
    "equation",
    "fit",
    "fit_formula",
    "lasso_path",
    "load",
    "next_measurement",
    "plot",
    "polynomial",
    "read",
    "report",
    "stability",
    "trigonometric",
    "validate",
    "validation_curve",
]
