"""One column of a table: its numbers, its unit, and whatever could not be read as a number."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.units import Unit, parse_unit

Words: TypeAlias = NDArray[np.object_]
Instants: TypeAlias = NDArray[np.datetime64]

SIGMA_MARK = "±"
"""The column "±F" holds the standard uncertainty of F."""


class Column(NamedTuple):
    """Problems are recorded, not raised, so that they stop only those who use the column."""

    values: Floats
    """NaN where a cell is missing or is not a number."""
    unit: Unit | None = None
    words: Words | None = None
    """The text of each cell that is neither a number nor missing, and "" elsewhere."""
    instants: Instants | None = None
    """The timestamps that ``values`` count seconds between."""
    is_label: bool = False
    """Names or numbers the rows, so is not offered as a variable."""
    fault: str = ""
    """Why the numbers cannot be trusted, and the mend; it follows "Column 'x' "."""
    unusable_unit: str = ""
    """As it was written, so that a copy of the table does not pass the column off as unitless."""
    assumption: str = ""
    """What its name was taken to say about its unit; it follows "Column 'x' "."""
    sigma: Floats | None = None
    """What cells such as "667 ± 25" gave. A Dataset holds it as a column of its own."""
    cells: Words | None = None
    """With ``keep_cells``, each cell as it was written, if that spells its value in a plain CSV."""

    def take(self, rows: Indices) -> "Column":
        return self._replace(
            values=self.values[rows],
            words=None if self.words is None else self.words[rows],
            instants=None if self.instants is None else self.instants[rows],
            sigma=None if self.sigma is None else self.sigma[rows],
            cells=None if self.cells is None else self.cells[rows],
        )

    def without(self, hidden: Flags) -> "Column":
        """The same column with these cells missing."""
        words = None if self.words is None else np.where(hidden, "", self.words)
        return self._replace(values=np.where(hidden, np.nan, self.values), words=words)

    def word_rows(self) -> Indices:
        return np.flatnonzero([] if self.words is None else self.words != "")

    def missing(self) -> Flags:
        absent: Flags = np.isnan(self.values)
        return absent if self.words is None else absent & (self.words == "")

    def is_empty(self) -> bool:
        """Whether it has rows, and all are missing."""
        return len(self.values) > 0 and math.isnan(self.values[0]) and bool(self.missing().all())

    def earliest(self) -> np.datetime64 | None:
        if self.instants is None or np.isnat(self.instants).all():
            return None
        first: np.datetime64 = np.nanmin(self.instants)
        return first

    def since(self, origin: np.datetime64 | None) -> "Column":
        """The same timestamps, counted in seconds from ``origin``."""
        if self.instants is None or origin is None:
            return self
        return self._replace(values=(self.instants - origin) / np.timedelta64(1, "s"))


def time_column(instants: Instants, words: Words | None = None) -> Column:
    """Timestamps as seconds since the earliest, which keeps powers of time well conditioned."""
    column = Column(np.full(len(instants), np.nan), parse_unit("s"), words, instants)
    return column.since(column.earliest())


def with_sigma_columns(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Each column, followed by the uncertainties that came with it."""
    spread = {}
    for name, column in columns.items():
        spread[name] = column if column.sigma is None else column._replace(sigma=None)
        if column.sigma is not None:
            spread[SIGMA_MARK + name] = Column(column.sigma, column.unit and column.unit.difference)
    return spread


def joined(parts: Sequence[Column]) -> Column:
    """Consecutive pieces of one column, end to end."""
    if len(parts) == 1:
        return parts[0]
    cells = [part.cells for part in parts if part.cells is not None]
    column = parts[0]._replace(
        values=np.concatenate([part.values for part in parts]),
        words=_join_optional(parts, [part.words for part in parts], np.array("", object)),
        instants=_join_optional(parts, [part.instants for part in parts], np.array("NaT", "M8[s]")),
        sigma=_join_optional(parts, [part.sigma for part in parts], np.array(np.nan)),
        cells=np.concatenate(cells) if len(cells) == len(parts) else None,
        fault=next((part.fault for part in parts if part.fault), ""),
    )
    return column.since(column.earliest())


def _join_optional(
    parts: Sequence[Column], arrays: Sequence[NDArray[Any] | None], blank: NDArray[Any]
) -> NDArray[Any] | None:
    if all(array is None for array in arrays):
        return None
    return np.concatenate(
        [
            np.broadcast_to(blank, len(part.values)) if array is None else array
            for part, array in zip(parts, arrays, strict=True)
        ]
    )
