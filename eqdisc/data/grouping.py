"""Rows that belong together: those with one label, or those of one table in a list."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Indices
from eqdisc.data.column import Column, joined
from eqdisc.data.dataset import Dataset, RowOrigins
from eqdisc.data.reading import as_dataset
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit, convert

TABLE_NUMBER = "table"
"""The column that numbers the tables of a list, from 1."""


class Grouping(NamedTuple):
    """The labels in their natural order, and each row's place among them, or -1 if it has none."""

    labels: list[str]
    of_row: Indices

    @classmethod
    def of(cls, data: Dataset, by: Mapping[str, Unit | None]) -> "Grouping":
        """A column of quantities gives its labels in the unit that it has in ``by``."""
        texts, codes, is_missing = [], [], np.zeros(len(data), dtype=bool)
        for name, unit in by.items():
            cells = data.labels(name)
            if cells.dtype.kind != "U" and unit is not None and data.has_unit(name):
                cells = convert(cells, data.unit(name), unit)
            is_missing |= cells == "" if cells.dtype.kind == "U" else np.isnan(cells)
            distinct, code = np.unique(cells, return_inverse=True)
            spelt = [label_of(cell) for cell in distinct.tolist()]
            # Numbers are in order already; of words, "run 10" follows "run 9".
            texts.append(
                sorted(spelt, key=_natural) if cells.dtype.kind == "U" else [*dict.fromkeys(spelt)]
            )
            rank = {text: place for place, text in enumerate(texts[-1])}
            codes.append(np.array([rank[text] for text in spelt], np.intp)[code])
        keys = np.ravel_multi_index(codes, [max(len(own), 1) for own in texts])
        _, first, places = np.unique(keys[~is_missing], return_index=True, return_inverse=True)
        of_row = np.full(len(data), -1)
        of_row[~is_missing] = places
        rows = np.array(codes)[:, ~is_missing][:, first].T
        return cls([", ".join(map(list.__getitem__, texts, row)) for row in rows], of_row)

    def members(self) -> dict[str, Indices]:
        """The positions of each group's rows."""
        ends = np.bincount(self.of_row + 1, minlength=1).cumsum()
        return dict(
            zip(self.labels, np.split(self.of_row.argsort(kind="stable"), ends)[1:-1], strict=True)
        )


def _natural(label: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label)


def label_of(key: Any) -> str:
    """Labels are text: the number 3.0 is "3", and the pair ("a", 3) is "a, 3"."""
    if isinstance(key, tuple):
        return ", ".join(map(label_of, key))
    if isinstance(key, float | np.floating):
        return str(int(key)) if key.is_integer() else f"{key:.12g}"
    return str(key)


def is_list_of_tables(data: Any) -> bool:
    return isinstance(data, list | tuple) and not any(
        isinstance(own, list | tuple | np.ndarray | float | int)
        or (isinstance(own, Mapping) and not any(map(np.ndim, own.values())))
        for own in data
    )


def as_one_table(data: Any) -> Dataset:
    """A table; or the columns that all in a list have, in the first's units, and their numbers."""
    if not is_list_of_tables(data):
        return as_dataset(data)
    if not (tables := [as_dataset(own) for own in data]):
        raise EqdiscError("The list of tables is empty.")
    names = [name for name in tables[0] if all(name in table.names for table in tables)]
    columns = {name: joined([_like(tables, t, name) for t in range(len(tables))]) for name in names}
    numbers = np.repeat(np.arange(1.0, len(tables) + 1), [len(table) for table in tables])
    columns[TABLE_NUMBER] = Column(numbers, is_label=True)
    notes = [f"Table {n}: {note}" for n, table in enumerate(tables, 1) for note in table.notes]
    if lone := sorted({name for table in tables for name in table} - {*names}):
        notes.append(f"Not every table has {', '.join(lone)}, so they were left out.")
    return Dataset.from_parts(columns, RowOrigins(np.arange(len(numbers))), notes)


def _like(tables: Sequence[Dataset], index: int, name: str) -> Column:
    first, own = tables[0].column(name), tables[index].column(name)._replace(instants=None)
    if own.fault or first.fault or own.unit == first.unit:
        return own
    if own.unit is None or first.unit is None or own.unit.dimension != first.unit.dimension:
        raise EqdiscError(
            f"Column {name!r} {tables[index].unit(name).describe()} in table {index + 1}, but it "
            f"{tables[0].unit(name).describe()} in table 1. Correct its header."
        )
    return own._replace(values=convert(own.values, own.unit, first.unit), unit=first.unit)


def described(
    data: Dataset, rows: Indices, starts: Indices, by: Sequence[str], ignored: Sequence[str]
) -> dict[str, Column]:
    """Of groups of these rows: the labels, and the columns that differ only between groups."""
    columns, sizes = {}, np.diff(starts, append=len(rows))
    for name in dict.fromkeys([*by, *(name for name in data.names if name not in ignored)]):
        with suppress(EqdiscError):  # The table's own notes report a column that cannot be read.
            cells = data.labels(name)[rows]
            firsts = cells[starts]
            is_steady = (cells == np.repeat(firsts, sizes)).all() and (firsts != firsts[0]).any()
            if name in by or is_steady:
                unit = data.unit(name) if data.has_unit(name) else None
                columns[name] = column_of(firsts, unit, data.column(name).is_label)
    return columns


def column_of(cells: NDArray[Any], unit: Unit | None, is_label: bool = False) -> Column:
    if cells.dtype.kind == "U":
        return Column(np.full(len(cells), np.nan), words=cells.astype(object), is_label=True)
    return Column(cells.astype(float), unit, is_label=is_label)


def table_of(columns: Mapping[str, Column]) -> Dataset:
    return Dataset.from_parts(
        columns, RowOrigins(np.arange(len(next(iter(columns.values())).values)))
    )
