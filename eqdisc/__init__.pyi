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
    "discover",
    "discover_dynamics",
    "equation",
    "fit",
    "fit_formula",
    "load",
    "plot",
    "polynomial",
    "read",
    "report",
    "trigonometric",
]
