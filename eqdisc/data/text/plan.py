"""How the rows of one text table are to be read."""

from collections.abc import Sequence
from typing import NamedTuple

from eqdisc.data.cells import CellFormat
from eqdisc.data.headers import Header


class Field(NamedTuple):
    position: int
    header: Header
    format: CellFormat
    date_position: int | None
    """For clock times, the column that holds their dates."""


class Plan(NamedTuple):
    file: str
    delimiter: str
    width: int
    fields: tuple[Field, ...]
    header_rows: tuple[list[str], ...]
    """These come again wherever a logger was restarted or files were joined."""


def dated(dates: Sequence[str], clocks: Sequence[str]) -> list[str]:
    return [f"{date} {clock}" if clock else "" for date, clock in zip(dates, clocks, strict=True)]
