"""Sentences that say how columns were read."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from eqdisc.data.column import Column
from eqdisc.data.options import option

_MOST_MARKERS = 5


def description(columns: Mapping[str, Column]) -> str:
    """One aligned line for each column."""
    kinds = {name: _kind(column) for name, column in columns.items()}
    name_width, kind_width = max(map(len, kinds)), max(map(len, kinds.values()))
    return "\n".join(
        f"{name:{name_width}}  {kinds[name]:{kind_width}}  {_contents(column)}".rstrip()
        for name, column in columns.items()
    )


def column_notes(name: str, column: Column, place: Callable[[int], str]) -> Iterator[str]:
    if column.assumption:
        yield f"Column {name!r} {column.assumption}"
    if column.fault:
        yield f"Column {name!r} {column.fault}"
    elif column.is_label:
        yield f"Column {name!r} holds labels, so it is not used as a variable."
    elif column.words is not None and len(column.word_rows()):
        yield unreadable_cell(name, column, place)
    elif (origin := origin_of(column)) is not None:
        yield time_note(name, origin)
    elif column.is_empty():
        yield f"Column {name!r} is empty, so it is not used as a variable."


def time_note(name: str, origin: np.datetime64) -> str:
    return f"Column {name!r} holds times, read as seconds since {_time_text(origin)}."


def unreadable_cell(name: str, column: Column, place: Callable[[int], str]) -> str:
    rows = column.word_rows()
    assert column.words is not None
    cell = str(column.words[rows[0]])
    shown = cell if len(cell) <= 40 else cell[:40] + "..."
    if cell.startswith("="):
        return (
            f"In column {name!r}, {place(rows[0])}, the formula {shown!r} has no result. Open the "
            "file in a spreadsheet program and save it again."
        )
    if column.is_label:
        return (
            f"Column {name!r} holds text, not numbers: {place(rows[0])} is {shown!r}. "
            "Use another column, or correct this one."
        )
    others = f", nor are {len(rows) - 1} more of its cells" if len(rows) > 1 else ""
    mend = "Correct the cell."
    markers = list(dict.fromkeys(map(str, column.words[rows])))
    if len(markers) <= _MOST_MARKERS and max(map(len, markers)) <= 40:
        flags = " ".join(f"--missing {marker!r}" for marker in markers)
        value = markers if len(markers) > 1 else cell
        mend = f"Correct the cell, or pass missing={value!r} ({flags}) to treat it as missing."
    if column.instants is not None:
        mend += f" If it is a time, give its pattern, as in {option('time_format', '%d %b %Y')}."
    elif cell.strip("+-").replace(",", "").replace(".", "").isdigit():
        mend += " If it is a number, pass decimal= (--decimal) or thousands= (--thousands)."
    expected = "a number" if column.instants is None else "a time"
    return f"In column {name!r}, {place(rows[0])}, {shown!r} is not {expected}{others}. {mend}"


def origin_of(column: Column) -> np.datetime64 | None:
    earliest = column.earliest()
    if earliest is None:
        return None
    # The origin is not the earliest time left once rows have been taken.
    return earliest - np.timedelta64(round(float(np.nanmin(column.values)) * 1e6), "us")


def _time_text(instant: np.datetime64) -> str:
    text = str(instant.astype("datetime64[us]")).replace("T", " ").rstrip("0").rstrip(".")
    return text.removeprefix("1970-01-01 ")


def _kind(column: Column) -> str:
    if column.fault:
        return "unusable"
    if column.is_label:
        return "labels"
    return "no unit" if column.unit is None else str(column.unit) or "dimensionless"


def _contents(column: Column) -> str:
    if column.fault:
        return ""
    parts = []
    numbers = column.values[~np.isnan(column.values)]
    words = column.word_rows()
    if column.is_label and column.words is not None:
        parts += [f"such as {word[:20]!r}" for word in column.words[words[:1]]]
    elif len(numbers):
        parts.append(f"{numbers.min():.6g} to {numbers.max():.6g}")
    if (origin := origin_of(column)) is not None:
        parts.append(f"since {_time_text(origin)}")
    if missing := np.count_nonzero(column.missing()):
        parts.append(f"{missing} missing")
    if len(words) and not column.is_label:
        parts.append(f"{len(words)} unreadable")
    return ", ".join(parts)
