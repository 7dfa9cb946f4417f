"""Judging a fit: validation, stability, diagnostics and changes of basis."""

from eqdisc.analysis.bootstrap import stability
from eqdisc.analysis.diagnosis import Diagnosis
from eqdisc.analysis.diagnostics import diagnose
from eqdisc.analysis.frequencies import Stabilities, Stability, StandIn
from eqdisc.analysis.measurement import Measurement, next_measurement
from eqdisc.analysis.paths import BestSubsets, LassoPath, best_subsets, lasso_path
from eqdisc.analysis.residual_check import ResidualCheck, check_residuals
from eqdisc.analysis.results import ByTarget
from eqdisc.analysis.scores import Candidate, Validation, ValidationCurve
from eqdisc.analysis.table import Math, Table, Tabular
from eqdisc.analysis.term_shares import Contributions, contributions
from eqdisc.analysis.validation import validate, validation_curve

__all__ = [
    "BestSubsets",
    "ByTarget",
    "Candidate",
    "Contributions",
    "Diagnosis",
    "LassoPath",
    "Math",
    "Measurement",
    "ResidualCheck",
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
