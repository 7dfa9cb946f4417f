"""Float64 arrays in, coefficients out. Nothing here knows of symbols, units or names."""

from eqdisc.solvers.constrained.constraints import Infeasible, LinearConstraints
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import (
    DEPENDENCE,
    column_norms,
    fit_columns,
    nonzero_or_one,
    orthonormal,
    triangular,
)
from eqdisc.solvers.methods.base import Solution, Solver
from eqdisc.solvers.methods.basis_pursuit import BasisPursuit
from eqdisc.solvers.methods.best_subset import BestSubset, subsets_by_size
from eqdisc.solvers.methods.elastic_net import ElasticNet
from eqdisc.solvers.methods.lasso import Lasso, PathPoints, lasso_path
from eqdisc.solvers.methods.least_squares import LeastSquares
from eqdisc.solvers.methods.ridge import Ridge
from eqdisc.solvers.methods.thresholded import Thresholded
from eqdisc.solvers.problems.dependence import Dependency, dependencies
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.subsets.plain import TooSmall
from eqdisc.solvers.subsets.rivals import Rival, rivals
from eqdisc.solvers.summary import Summary, column_scales, fold_pairs, summarise, total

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
