"""Repeating a planned fit on other rows, for folds and resamples."""

from dataclasses import replace

from eqdisc.data import Dataset
from eqdisc.fitting import Procedure


def works_on_summaries(procedure: Procedure) -> bool:
    """Whether the fit needs nothing of the rows but their summary."""
    has_parameters = bool(procedure.design.bound.parameters)
    return procedure.loss == "squared" and not procedure.input_errors and not has_parameters


def without_undefined(procedure: Procedure, data: Dataset) -> Procedure:
    """The procedure less the terms that some row forbids, which a part of the rows might allow."""
    design = procedure.design
    allowed = procedure.allowed.copy()
    allowed[list(design.undefined_terms(design.rows(data)[0]))] = False
    return replace(procedure, allowed=allowed)
