"""What every file format provides: a table that is read one part at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Indices
from eqdisc.data.column import Column, joined
from eqdisc.data.dataset import Dataset, RowOrigins

Origins: TypeAlias = dict[str, np.datetime64]
"""The instant from which each column of timestamps is counted."""

_MOST_NOTES = 20


class TablePart(NamedTuple):
    """Consecutive rows of a table."""

    columns: dict[str, Column]
    size: int
    """Its share of the table's ``size``."""
    lines: Indices | None = None
    notes: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def origins(self) -> Origins:
        earliest = {name: column.earliest() for name, column in self.columns.items()}
        return {name: instant for name, instant in earliest.items() if instant is not None}

    def since(self, origins: Origins) -> "TablePart":
        columns = {name: column.since(origins.get(name)) for name, column in self.columns.items()}
        return self._replace(columns=columns)

    def dataset(self, first_row: int = 0, file: str = "") -> Dataset:
        rows = RowOrigins(np.arange(first_row, first_row + self.length), self.lines, file)
        return Dataset.from_parts(self.columns, rows, self.notes)


class StoredTable(NamedTuple):
    file: str
    names: tuple[str, ...]
    size: int
    """Roughly the bytes that it would take in memory."""
    parts: Callable[[Collection[str]], Iterator[TablePart]]
    """Starts a pass over these columns, which gives at least one part."""
    notes: tuple[str, ...] = ()


def whole(table: StoredTable, parts: Iterable[TablePart]) -> Dataset:
    pieces = list(parts)
    # Popping frees each column's pieces before the next column is joined.
    columns = {name: joined([piece.columns.pop(name) for piece in pieces]) for name in table.names}
    lines = [piece.lines for piece in pieces if piece.lines is not None]
    notes = table.notes + abridged(note for piece in pieces for note in piece.notes)
    part = TablePart(columns, table.size, np.concatenate(lines) if lines else None, notes)
    return part.dataset(file=table.file)


def abridged(notes: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(notes))
    if len(distinct) <= _MOST_NOTES:
        return distinct
    return (*distinct[:_MOST_NOTES], f"There are {len(distinct) - _MOST_NOTES} more such notes.")
