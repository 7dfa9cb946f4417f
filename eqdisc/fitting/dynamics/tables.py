"""The runs in the tables that a user passes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit, convert


@dataclass(frozen=True)
class NamedRun:
    """A table that messages call by a name, such as that of the file it was read from."""

    name: str
    table: Dataset


class LabelledRun(NamedTuple):
    """`label` names a run in a message, and `key` in a result."""

    label: str
    table: Dataset
    key: str


def labelled_runs(given: Any, run: str | None) -> Iterator[LabelledRun]:
    """The runs of a table or a list of them, divided by the values of the column ``run``."""
    several = isinstance(given, list | tuple)
    if several and not given:
        raise EqdiscError("The list of runs is empty; pass at least one table.")
    for number, entry in enumerate(given if several else [given], 1):
        label = f"run {number}" if several else "the run"
        if isinstance(entry, str | PathLike):
            label = f"{label} ({Path(entry).name})"
        elif isinstance(entry, NamedRun):
            label, entry = f"{label} ({entry.name})", entry.table
        with naming(label):
            table = as_dataset(entry)
        if run is None:
            yield LabelledRun(label, table, str(number))
            continue
        marks = table.labels(run).astype(str)
        for mark in dict.fromkeys(marks.tolist()):
            key, rows = mark.removesuffix(".0"), table.take(np.flatnonzero(marks == mark))
            own = f"the run with {run} = {key}"
            if several:
                own, key = f"{own} in {label}", f"{key} in {number}"
            yield LabelledRun(own, rows, key)


@contextmanager
def naming(label: str) -> Iterator[None]:
    try:
        yield
    except EqdiscError as error:
        raise EqdiscError(f"Cannot use {label}. {error}") from None


def column_in(table: Dataset, name: str, unit: Unit, label: str) -> Floats:
    """A run's column in the unit that all runs share."""
    own = table.unit(name)
    if own.dimension != unit.dimension:
        raise EqdiscError(
            f"The column {name!r} of {label} {own.describe()}, but to agree with the first run it "
            f"needs a unit like {str(unit) or 'none'}. Correct its header."
        )
    values = convert(table.values(name), own, unit)
    size = np.fmax.reduce(np.abs(values), initial=0.0)
    if size and not 1e-40 < size < 1e40:
        raise EqdiscError(
            f"The column {name!r} of {label} reaches {size:.0e}, and its powers would leave the "
            "range of floating-point numbers. Use a unit that brings it within 1e±40."
        )
    return values
