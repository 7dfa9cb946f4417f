"""Which columns of a table may explain a target, when the user has not named them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Inputs, Source, column_named, without_bookkeeping
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.measurements.splits import Split

_FEWEST_COMPLETE = 0.6
"""The share of the measured rows that the inputs together must leave."""
_MOST_LABELS = 20


def default_inputs(source: Source, targets: Sequence[Target], options: Mapping[str, Any]) -> Inputs:
    """The numeric columns that vary, and are not targets, errors, weights or group labels."""
    split = Split.of(options.get("split"))
    spoken_for: list[Any] = [split.column] if split.kind == "group" else []
    spoken_for += [column_named(name, source.names) for name in list_of(options.get("by"))]
    for given in (options.get("sigma"), options.get("weights"), options.get("input_sigma")):
        spoken_for += given.values() if isinstance(given, Mapping) else [given]
    measured = [name for target in targets for name in Response.of(source, target).column_units]
    names, notes = without_bookkeeping(
        source, input_columns(source, spoken_for + measured), measured
    )
    sparse = _sparse(source.complete(measured), names) if isinstance(source, Dataset) else []
    gaps = (f"{name} was left out: it lacks too many values." for name in sparse)
    return Inputs([name for name in names if name not in sparse], (*notes, *gaps))


def input_columns(source: Source, spoken_for: Iterable[Any]) -> list[str]:
    """The numeric columns that have no other role."""
    taken = {name for name in spoken_for if isinstance(name, str)}
    return [name for name in source.numeric_names if name not in taken]


def other_columns(source: Source, numbers: Indices, taken: Collection[str]) -> dict[str, Floats]:
    """The further numeric columns of a table in memory that are complete on some of its rows."""
    values: dict[str, Floats] = {}
    if isinstance(source, Dataset):
        positions = source.positions(numbers)
        for name in input_columns(source, taken):
            try:
                column = source.working([name])[name][positions]
            except EqdiscError:  # The table's own notes report a column that cannot be read.
                continue
            if np.isfinite(column).all():
                values[name] = column
    return values


def possible_causes(source: Source, taken: Collection[str], numbers: Indices) -> Floats:
    """Floats[column, row] of the further columns, and of each label that several rows share."""
    columns = list(other_columns(source, numbers, taken).values())
    if isinstance(source, Dataset):
        for name in set(source.names) - set(source.numeric_names) - set(taken):
            labels = source.labels(name)[source.positions(numbers)]
            distinct, counts = np.unique(labels, return_counts=True)
            if labels.dtype.kind == "U" and len(distinct) <= _MOST_LABELS:
                columns += [1.0 * (labels == label) for label in distinct[counts > 1]]
    return np.reshape(columns, (len(columns), len(numbers)))


def _sparse(measured: Dataset, names: Sequence[str]) -> list[str]:
    """Columns with many gaps must not cost the others their rows."""
    present = {name: ~np.isnan(measured.values(name)) for name in names}
    sparse = []
    while len(present) > 1 and np.all([*present.values()], axis=0).sum() < _FEWEST_COMPLETE * len(
        measured
    ):
        sparse.append(min(present, key=lambda name: present[name].sum()))
        del present[sparse[-1]]
    return sparse
