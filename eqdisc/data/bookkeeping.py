"""Columns that record how a measurement was made, and so are no candidates to explain it."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from eqdisc.data.dataset import Dataset
from eqdisc.data.partitions.source import Source

_ERROR = r"(?i:err(?:or)?|sigma|unc(?:ert(?:ainty)?)?|std(?:[ _]?(?:dev|err))?|stdev|sd|sem?)"
_ERROR_NAMES = (
    rf"(?:[dδ]_?|[ue]_|σ[ _]?|{_ERROR}(?:[ _]| (?:in|of|on) ))NAME",
    rf"(?:[uσ]|{_ERROR}) ?\(NAME\)",
    rf"NAME(?:[ _.]{_ERROR}| ?\({_ERROR}\)|[Ee]rr(?:or)?)",
)


class Inputs(NamedTuple):
    """The columns that may be variables, and a sentence on each that was left out."""

    names: list[str]
    notes: tuple[str, ...] = ()


def without_bookkeeping(source: Source, names: Sequence[str], targets: Sequence[str]) -> Inputs:
    """Leaves out the columns that are constant, or are plainly the uncertainty of a target.

    >>> data = Dataset({"x": [1, 2], "F": [3, 6], "dF": [0.1, 0.2], "g": 9.8})
    >>> without_bookkeeping(data, ["x", "dF", "g"], ["F"]).names
    ['x']
    """
    errors = error_columns(source, names, targets)
    constant = set(names)
    ends: dict[str, set[float]] = {name: set() for name in names}
    for part in source.map(partial(_ends, tuple(names)), names) if names else ():
        for name, own in part.items():
            ends[name].update(own)
        constant = {name for name in constant if len(ends[name]) <= 1}
        errors = {n: target for n, target in errors.items() if min(ends[n], default=1) > 0}
        if not (constant or errors):
            break  # The first partition of a long table usually settles it.
    reasons = dict.fromkeys(constant, "is constant, so its effect is part of the coefficients")
    for name, target in errors.items():
        reasons[name] = (
            f"looks like the uncertainty of {target}. To weight the rows by it, pass "
            f"sigma={name!r} (--sigma)"
        )
    return Inputs(
        [name for name in names if name not in reasons],
        tuple(f"{name} was left out: it {reasons[name]}." for name in names if name in reasons),
    )


def error_columns(source: Source, names: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
    """Those of ``names`` that are named as the uncertainty of a target, each with that target."""
    return {n: target for target in targets for n in names if _names_error(source, n, target)}


def _names_error(source: Source, name: str, target: str) -> bool:
    own = re.escape(target)
    return any(re.fullmatch(form.replace("NAME", own), name) for form in _ERROR_NAMES) and (
        source.unit(name).dimension == source.unit(target).dimension
    )


def _ends(names: Sequence[str], data: Dataset) -> dict[str, tuple[float, ...]]:
    """The least and the greatest number of each column that has any."""
    columns = {name: data.values(name) for name in names} if len(data) else {}
    ends = {name: (np.fmin.reduce(own), np.fmax.reduce(own)) for name, own in columns.items()}
    return {name: own for name, own in ends.items() if not np.isnan(own[0])}
