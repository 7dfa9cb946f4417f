"""How the rows of one text table are to be read."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Indices
from eqdisc.data.column import Column
from eqdisc.data.notation.cells import CellFormat, text_column
from eqdisc.data.notation.headers import Header


class Field(NamedTuple):
    position: int
    header: Header
    format: CellFormat
    date_position: int | None
    """For clock times, the column that holds their dates."""
    keeps_cells: bool = False

    def read(self, cells_at: Callable[[int], list[str]]) -> Column:
        """Its column, given the stripped cells at each position."""
        cells = written = cells_at(self.position)
        if self.date_position is not None:
            cells = dated(cells_at(self.date_position), cells)
        column = text_column(cells, self.format)
        if not self.keeps_cells:
            return column
        is_plain = self.format.is_plain and not any("," in cell for cell in written)
        is_kept = is_plain or self.format.time_format or self.format.is_text
        return column._replace(cells=np.array(written, object)) if is_kept else column


Split: TypeAlias = tuple[Callable[[Field], Column], Indices]
"""A block in cells: what gives the column of a field, and the line of each row."""


class Plan(NamedTuple):
    file: str
    delimiter: str
    width: int
    fields: tuple[Field, ...]
    header_rows: frozenset[tuple[str, ...]]
    """The filled cells of lines above the rows, which come again wherever a logger restarted."""
    has_flag_rows: bool


def dated(dates: Sequence[str], clocks: Sequence[str]) -> list[str]:
    return [f"{date} {clock}" if clock else "" for date, clock in zip(dates, clocks, strict=True)]
