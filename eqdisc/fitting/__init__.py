"""`fit` and `fit_formula`, and what every entry point shares: options, rows and the review."""

from eqdisc.fitting.constraints.linear import Constraints
from eqdisc.fitting.constraints.rows import Context
from eqdisc.fitting.dynamics.api import fit_dynamics
from eqdisc.fitting.dynamics.tables import NamedRun, column_in, labelled_runs, naming
from eqdisc.fitting.formula.api import fit_formula
from eqdisc.fitting.formula.procedure import FormulaFit
from eqdisc.fitting.formula.reading import Formula
from eqdisc.fitting.formula.result import equation_of_fit, review_of_fit
from eqdisc.fitting.groups.procedure import FamilyFit, FamilyPlan, Labelled
from eqdisc.fitting.groups.result import family_of
from eqdisc.fitting.library.api import equations_of, fit, run, settled
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.planning import DEFAULT_DEGREE, Libraries, plan
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.fitting.library.scan import Scan
from eqdisc.fitting.measurements.declared import Declared, input_deviations
from eqdisc.fitting.measurements.inputs import default_inputs, input_columns, possible_causes
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.measurements.rows import Rows, no_rows_error
from eqdisc.fitting.measurements.splits import Split
from eqdisc.fitting.measurements.weighting import Weighting, by_row_number
from eqdisc.fitting.options import FitOptions, GroupOptions, Options, assumptions_of, check_options
from eqdisc.fitting.review.findings import Findings
from eqdisc.fitting.review.notes import (
    chi_square_chance,
    dependency_text,
    dropped_notes,
    excluded_notes,
    listed,
    listed_rows,
    outlier_notes,
    tie_note,
)
from eqdisc.fitting.review.patterns import pattern_review

__all__ = [
    "DEFAULT_DEGREE",
    "Constraints",
    "Context",
    "Declared",
    "Design",
    "FamilyFit",
    "FamilyPlan",
    "Findings",
    "FitOptions",
    "Formula",
    "FormulaFit",
    "GroupOptions",
    "Labelled",
    "Libraries",
    "NamedRun",
    "Options",
    "Procedure",
    "Response",
    "Rows",
    "Scan",
    "Selection",
    "Split",
    "Target",
    "Weighting",
    "assumptions_of",
    "by_row_number",
    "check_options",
    "chi_square_chance",
    "column_in",
    "default_inputs",
    "dependency_text",
    "dropped_notes",
    "equation_of_fit",
    "equations_of",
    "excluded_notes",
    "family_of",
    "fit",
    "fit_dynamics",
    "fit_formula",
    "input_columns",
    "input_deviations",
    "labelled_runs",
    "listed",
    "listed_rows",
    "naming",
    "no_rows_error",
    "outlier_notes",
    "pattern_review",
    "plan",
    "possible_causes",
    "review_of_fit",
    "run",
    "settled",
    "tie_note",
]
