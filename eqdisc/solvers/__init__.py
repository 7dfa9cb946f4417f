"""Float64 arrays in, coefficients out. Nothing here knows of symbols, units or names."""

from eqdisc.solvers.base import Solution, Solver
from eqdisc.solvers.best_subset import BestSubset
from eqdisc.solvers.constraints import Infeasible, LinearConstraints
from eqdisc.solvers.dependence import Dependency, dependencies
from eqdisc.solvers.least_squares import LeastSquares
from eqdisc.solvers.problem import Problem
from eqdisc.solvers.summary import Summary, column_scales, fold_pairs, summarise, total

__all__ = [
    "BestSubset",
    "Dependency",
    "Infeasible",
    "LeastSquares",
    "LinearConstraints",
    "Problem",
    "Solution",
    "Solver",
    "Summary",
    "column_scales",
    "dependencies",
    "fold_pairs",
    "summarise",
    "total",
]
