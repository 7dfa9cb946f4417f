"""Float64 arrays in, coefficients out. Nothing here knows of symbols, units or names."""

from eqdisc.solvers.alternatives import Rival, rivals
from eqdisc.solvers.base import Solution, Solver
from eqdisc.solvers.basis_pursuit import BasisPursuit
from eqdisc.solvers.best_subset import BestSubset, subsets_by_size
from eqdisc.solvers.constraints import Infeasible, LinearConstraints
from eqdisc.solvers.dependence import Dependency, dependencies
from eqdisc.solvers.elastic_net import ElasticNet
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.lasso import Lasso, PathPoints, lasso_path
from eqdisc.solvers.least_squares import LeastSquares
from eqdisc.solvers.linear import (
    DEPENDENCE,
    basic_fit,
    column_norms,
    fit_columns,
    nonzero_or_one,
    orthonormal,
    triangular,
)
from eqdisc.solvers.problem import Problem
from eqdisc.solvers.ridge import Ridge
from eqdisc.solvers.subsets.plain import TooSmall
from eqdisc.solvers.summary import Summary, column_scales, fold_pairs, summarise, total
from eqdisc.solvers.thresholded import Thresholded

__all__ = [
    "DEPENDENCE",
    "BasisPursuit",
    "BestSubset",
    "Dependency",
    "Directions",
    "ElasticNet",
    "Infeasible",
    "Lasso",
    "LeastSquares",
    "LinearConstraints",
    "PathPoints",
    "Problem",
    "Ridge",
    "Rival",
    "Solution",
    "Solver",
    "Summary",
    "Thresholded",
    "TooSmall",
    "basic_fit",
    "column_norms",
    "column_scales",
    "dependencies",
    "fit_columns",
    "fold_pairs",
    "lasso_path",
    "nonzero_or_one",
    "orthonormal",
    "rivals",
    "subsets_by_size",
    "summarise",
    "total",
    "triangular",
]
