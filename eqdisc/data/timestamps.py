"""Dates and clock times as loggers and spreadsheets write them."""

import re
from collections.abc import Sequence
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
_PLAIN_ISO_LINES = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,18})?)?\n)*+")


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
    if time_format == "ymd" and _PLAIN_ISO_LINES.fullmatch("\n".join(cells) + "\n"):
        try:
            return np.array(cells, "datetime64") + np.timedelta64(0, "s")
        except ValueError:
            pass  # Some cell, such as 30 February, is no time; the loop below finds it.
    return np.array([_instant(cell, time_format) for cell in cells] or NOT_A_TIME[None][:0])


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
