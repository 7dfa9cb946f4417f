"""Fitting: constraints, selection, validation, uncertainty and nonlinear constants."""

from eqdisc.fitting.constraint_rows import Context
from eqdisc.fitting.constraints import Constraints
from eqdisc.fitting.formula import fit_formula
from eqdisc.fitting.library_fit import equations_of, fit, run, selections, targets_of
from eqdisc.fitting.notes import dependency_text, listed
from eqdisc.fitting.planning import (
    FitOptions,
    Libraries,
    Target,
    check_options,
    default_inputs,
    input_columns,
    plan,
)
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.residuals import residual_review, smooth_pattern
from eqdisc.fitting.response import Response
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.scan import Scan
from eqdisc.fitting.splits import Split
from eqdisc.fitting.weighting import Weighting

__all__ = [
    "Constraints",
    "Context",
    "FitOptions",
    "Libraries",
    "Procedure",
    "Response",
    "Rows",
    "Scan",
    "Selection",
    "Split",
    "Target",
    "Weighting",
    "check_options",
    "default_inputs",
    "dependency_text",
    "equations_of",
    "fit",
    "fit_formula",
    "input_columns",
    "listed",
    "plan",
    "residual_review",
    "run",
    "selections",
    "smooth_pattern",
    "targets_of",
]
