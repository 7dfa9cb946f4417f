"""Immutable results, and their text, LaTeX and JSON."""

from eqdisc.equations.calculation.evaluation import completed, evaluated, probe_points, slopes_by
from eqdisc.equations.calculation.prediction import (
    deviations,
    inputs,
    left_names,
    left_side,
    per_row,
    right_side,
)
from eqdisc.equations.calculation.propagation import (
    derive,
    error_rows,
    reweighted,
    sensitivities,
)
from eqdisc.equations.calculation.questions import solve_rows
from eqdisc.equations.dynamics.family import SystemFamily
from eqdisc.equations.dynamics.fitted import Experiment, FittedSystem
from eqdisc.equations.dynamics.runs import is_held, one_number, signal, velocity_name
from eqdisc.equations.dynamics.system import DynamicalSystem
from eqdisc.equations.exact import equation
from eqdisc.equations.family import Family
from eqdisc.equations.field_system import FieldSystem
from eqdisc.equations.files.writing import SAVED_RESULT, WEB_PAGE, write_atomically
from eqdisc.equations.notation.digits import is_short
from eqdisc.equations.notation.latex import LatexNotation
from eqdisc.equations.notation.latex_names import escaped, name_latex, unit_latex
from eqdisc.equations.parts.constant import (
    Constant,
    Display,
    Profile,
    constant_names,
    coverage_factor,
)
from eqdisc.equations.parts.declared import MOST_ERROR_BARS
from eqdisc.equations.parts.details import ConstraintReport, FitDetails, LeftSide
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.note import Note, NoteKind
from eqdisc.equations.parts.record import Review, split_formula
from eqdisc.equations.printing.families import text_cells, verdicts
from eqdisc.equations.printing.rounding import SHARE_OF_ERROR
from eqdisc.equations.printing.summary import constant_rows, share_text, standing
from eqdisc.equations.result import Equation
from eqdisc.equations.storage import load
from eqdisc.equations.system import System

__all__ = [
    "MOST_ERROR_BARS",
    "SAVED_RESULT",
    "SHARE_OF_ERROR",
    "WEB_PAGE",
    "Constant",
    "ConstraintReport",
    "Display",
    "DynamicalSystem",
    "Equation",
    "Experiment",
    "Family",
    "FieldSystem",
    "FitDetails",
    "FittedSystem",
    "LatexNotation",
    "LeftSide",
    "Metrics",
    "Note",
    "NoteKind",
    "Profile",
    "Review",
    "System",
    "SystemFamily",
    "completed",
    "constant_names",
    "constant_rows",
    "coverage_factor",
    "derive",
    "deviations",
    "equation",
    "error_rows",
    "escaped",
    "evaluated",
    "inputs",
    "is_held",
    "is_short",
    "left_names",
    "left_side",
    "load",
    "name_latex",
    "one_number",
    "per_row",
    "probe_points",
    "reweighted",
    "right_side",
    "sensitivities",
    "share_text",
    "signal",
    "slopes_by",
    "solve_rows",
    "split_formula",
    "standing",
    "text_cells",
    "unit_latex",
    "velocity_name",
    "verdicts",
    "write_atomically",
]
