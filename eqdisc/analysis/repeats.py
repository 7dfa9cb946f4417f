"""Repeating a planned fit on other rows, for folds and resamples."""

from dataclasses import replace

from eqdisc.data import Dataset
from eqdisc.fitting import Procedure


def without_undefined(procedure: Procedure, data: Dataset) -> Procedure:
    """The procedure less the terms that some row forbids, which a part of the rows might allow."""
    design = procedure.design
    allowed = procedure.allowed.copy()
    allowed[list(design.undefined_terms(design.rows(data)[0]))] = False
    return replace(procedure, allowed=allowed)
