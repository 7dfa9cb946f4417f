"""Judging a fit: validation, stability, diagnostics and changes of basis."""

from eqdisc.analysis.diagnostics.contributions import Contributions, contributions
from eqdisc.analysis.diagnostics.diagnose import diagnose
from eqdisc.analysis.diagnostics.diagnosis import Diagnosis
from eqdisc.analysis.diagnostics.next_measurement import Measurement, next_measurement
from eqdisc.analysis.diagnostics.paths import BestSubsets, LassoPath, best_subsets, lasso_path
from eqdisc.analysis.diagnostics.residual_check import ResidualCheck, check_residuals
from eqdisc.analysis.resampling.api import stability
from eqdisc.analysis.resampling.constants import ConstantStability
from eqdisc.analysis.resampling.forms import FormStability
from eqdisc.analysis.resampling.frequencies import Stabilities, Stability, StandIn
from eqdisc.analysis.results import ByTarget
from eqdisc.analysis.table import Math, Table, Tabular
from eqdisc.analysis.validation.api import validate, validation_curve
from eqdisc.analysis.validation.results import ScoredCandidate, Validation, ValidationCurve

__all__ = [
    "BestSubsets",
    "ByTarget",
    "ConstantStability",
    "Contributions",
    "Diagnosis",
    "FormStability",
    "LassoPath",
    "Math",
    "Measurement",
    "ResidualCheck",
    "ScoredCandidate",
    "Stabilities",
    "Stability",
    "StandIn",
    "Table",
    "Tabular",
    "Validation",
    "ValidationCurve",
    "best_subsets",
    "check_residuals",
    "contributions",
    "diagnose",
    "lasso_path",
    "next_measurement",
    "stability",
    "validate",
    "validation_curve",
]
