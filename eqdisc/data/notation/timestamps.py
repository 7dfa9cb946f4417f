"""Dates and clock times as loggers and spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from eqdisc.data.column import Instants
from eqdisc.data.options import CLOCK_ORDERS, DATE_ORDERS

NOT_A_TIME = np.datetime64("NaT", "s")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    rf"(?P<first>\d{{1,4}}|{_MONTH})(?P<mark>[-/.]|\.? )(?P<second>\d\d?|{_MONTH})"
    r"(?:[-/.]|[,.]? )(?P<third>\d{1,4})"
)
_CLOCK = (
    r"(?P<clock>\d{1,4}:[0-5]\d(?::[0-5]\d)?)(?:[.,](?P<fraction>\d{1,9}))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_TIMESTAMP = re.compile(rf"(?=.)(?:{_DATE}(?:,? +|[T_]|$))?(?:{_CLOCK})?", re.I | re.ASCII)
_PLAIN_LINES = {
    order: re.compile(rf"(?:(?:{date}(?:[T ][0-9:.]{{5,18}})?)?\n)*+", re.ASCII)
    for order, date in zip(
        DATE_ORDERS, [r"\d\d[-/.]\d\d[-/.]\d{4}"] * 2 + [r"\d{4}[-/.]\d\d[-/.]\d\d"], strict=True
    )
}


def is_timestamp(cell: str) -> bool:
    return _TIMESTAMP.fullmatch(cell) is not None


def is_clock(cell: str) -> bool:
    match = _TIMESTAMP.fullmatch(cell)
    return match is not None and match["first"] is None


def possible_formats(cells: Sequence[str]) -> list[str]:
    """The orders of fields that read the most of these cells, less those that read them alike."""
    matches = [match for match in map(_TIMESTAMP.fullmatch, cells) if match]
    if not matches:
        return []
    first = matches[0]
    orders: Sequence[str] = DATE_ORDERS
    if first["first"] is None:
        orders = CLOCK_ORDERS
    elif len(first["first"]) == 4 and first["first"].isdigit():
        return ["ymd"]
    elif first["mark"] == "." or first["second"].isalpha():
        orders = ("dmy",)
    readings = {
        order: tuple(None if np.isnat(time) else time for time in instants(cells, order))
        for order in orders
    }
    fewest_failures = min(reading.count(None) for reading in readings.values())
    distinct: dict[object, str] = {}
    for order, reading in readings.items():
        if reading.count(None) == fewest_failures < len(cells):
            distinct.setdefault(reading, order)
    return list(distinct.values())


def instants(cells: Sequence[str], time_format: str) -> Instants:
    """Each cell as a time in UTC, or NaT. A clock time without a date falls on 1 January 1970."""
    plain = _PLAIN_LINES.get(time_format)
    if plain and plain.fullmatch("\n".join(cells) + "\n"):
        # If some cell, such as 30 February, is no time, the loop below finds it.
        with suppress(ValueError):
            return in_seconds_or_finer(np.array(_as_iso(cells, time_format), "datetime64"))
    return np.array([NOT_A_TIME, *(_instant(cell, time_format) for cell in cells)])[1:]


def _as_iso(cells: Sequence[str], order: str) -> Sequence[str]:
    """Rearranges fields of fixed width, because NumPy reads ISO 8601 many times faster."""
    if order == "dmy":
        return [c and f"{c[6:10]}-{c[3:5]}-{c[:2]}{c[10:]}" for c in cells]
    if order == "mdy":
        return [c and f"{c[6:10]}-{c[:2]}-{c[3:5]}{c[10:]}" for c in cells]
    if cells and cells[0][4:5] == "-":
        return cells
    return [c and f"{c[:4]}-{c[5:7]}-{c[8:]}" for c in cells]


def _instant(cell: str, time_format: str) -> np.datetime64:
    try:
        if "%" in time_format:
            return utc(datetime.strptime(cell, time_format))
        match = _TIMESTAMP.fullmatch(cell)
        if match is None or (match["first"] is None) != (time_format in CLOCK_ORDERS):
            return NOT_A_TIME
        return _midnight(match, time_format) + _time_of_day(match, time_format)
    except (ValueError, re.error):
        return NOT_A_TIME


def in_seconds_or_finer(times: Instants) -> Instants:
    """Months and years have no fixed length, so differences in them cannot become seconds."""
    return times.astype(np.promote_types(times.dtype, "datetime64[s]"))


def utc(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment)


def _midnight(match: re.Match[str], order: str) -> np.datetime64:
    if match["first"] is None:
        return np.datetime64(0, "s")
    fields = dict(zip(order, match.group("first", "second", "third"), strict=True))
    year, month = fields["y"], fields["m"]
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year  # The POSIX rule for two-digit years.
    if len(year) != 4:
        raise ValueError(year)
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return np.datetime64(datetime(int(year), number, int(fields["d"])), "s")


def _time_of_day(match: re.Match[str], order: str) -> np.timedelta64:
    if match["clock"] is None:
        return np.timedelta64(0, "s")
    fields = [int(field) for field in match["clock"].split(":")]
    if len(fields) == 2:
        # Only seconds take a fraction, and only hours take am or pm.
        starts_with_minutes = (order == "ms" or match["fraction"]) and not match["half"]
        fields = [0, *fields] if starts_with_minutes else [*fields, 0]
    hours, minutes, seconds = fields
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"].lower() == "pm")
    if zone := match["zone_hours"]:
        hours -= int(zone)
        minutes -= int(zone[0] + (match["zone_minutes"] or "0"))
    whole = np.timedelta64(3600 * hours + 60 * minutes + seconds, "s")
    if not match["fraction"]:
        return whole
    return whole + np.timedelta64(int(match["fraction"].ljust(9, "0")), "ns")
