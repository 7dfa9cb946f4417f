"""Immutable results, and their text, LaTeX and JSON."""

from eqdisc.equations.constant import Constant, constant_names
from eqdisc.equations.dynamics import DynamicalSystem
from eqdisc.equations.exact import equation
from eqdisc.equations.latex_names import name_latex, unit_latex
from eqdisc.equations.metrics import Metrics
from eqdisc.equations.parts import (
    ConstraintReport,
    ErrorBasis,
    FitDetails,
    LeftSide,
    Review,
    Scatter,
    Uncertainty,
)
from eqdisc.equations.prediction import deviations, inputs, left_side, per_row, right_side
from eqdisc.equations.propagation import reweighted, sensitivities
from eqdisc.equations.result import Equation, split_formula
from eqdisc.equations.runs import require_increasing, velocity_name
from eqdisc.equations.storage import load, write_atomically
from eqdisc.equations.summary import constant_rows
from eqdisc.equations.system import System

__all__ = [
    "Constant",
    "ConstraintReport",
    "DynamicalSystem",
    "Equation",
    "ErrorBasis",
    "FitDetails",
    "LeftSide",
    "Metrics",
    "Review",
    "Scatter",
    "System",
    "Uncertainty",
    "constant_names",
    "constant_rows",
    "deviations",
    "equation",
    "inputs",
    "left_side",
    "load",
    "name_latex",
    "per_row",
    "require_increasing",
    "reweighted",
    "right_side",
    "sensitivities",
    "split_formula",
    "unit_latex",
    "velocity_name",
    "write_atomically",
]
