"""Fitting: constraints, selection, validation, uncertainty and nonlinear constants."""

from eqdisc.fitting.constraint_rows import Context
from eqdisc.fitting.constraints import Constraints
from eqdisc.fitting.design import Design
from eqdisc.fitting.estimation import estimate
from eqdisc.fitting.formula import fit_formula
from eqdisc.fitting.library_fit import equations_of, fit, run, selections, targets_of
from eqdisc.fitting.notes import (
    chi_square_chance,
    dependency_text,
    dropped_notes,
    excluded_notes,
    listed,
    outlier_note,
    tie_note,
)
from eqdisc.fitting.planning import (
    DEFAULT_DEGREE,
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
from eqdisc.fitting.robust import robust_deviation
from eqdisc.fitting.rows import Rows, no_rows_error
from eqdisc.fitting.scan import Scan
from eqdisc.fitting.splits import Split
from eqdisc.fitting.uncertainty import is_rounding, linearised
from eqdisc.fitting.uneven import chooses_by_noise, needs_reselection, reselect
from eqdisc.fitting.weighting import Weighting, by_row_number

__all__ = [
    "DEFAULT_DEGREE",
    "Constraints",
    "Context",
    "Design",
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
    "by_row_number",
    "check_options",
    "chi_square_chance",
    "chooses_by_noise",
    "default_inputs",
    "dependency_text",
    "dropped_notes",
    "equations_of",
    "estimate",
    "excluded_notes",
    "fit",
    "fit_formula",
    "input_columns",
    "is_rounding",
    "linearised",
    "listed",
    "needs_reselection",
    "no_rows_error",
    "outlier_note",
    "plan",
    "reselect",
    "residual_review",
    "robust_deviation",
    "run",
    "selections",
    "smooth_pattern",
    "targets_of",
    "tie_note",
]
