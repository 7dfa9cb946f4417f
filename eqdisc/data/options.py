"""The options that settle what a file leaves open."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from eqdisc.errors import EqdiscError, suggestion

DATE_ORDERS = ("dmy", "mdy", "ymd")
CLOCK_ORDERS = ("hm", "ms")


class ReadOptions(TypedDict, total=False):
    """Keyword arguments of :func:`read`. None means that the file decides."""

    delimiter: str | None
    decimal: str | None
    thousands: str | None
    header_line: int | None
    units_line: int | None
    units: Mapping[str, object] | None
    missing: str | float | Sequence[str | float] | None
    time_format: str | None
    sheet: str | int | None
    table: int | str | None
    encoding: str | None
    keep_cells: bool


def option(name: str, value: object) -> str:
    """An option as it is typed in Python and on the command line."""
    return f"{name}={value!r} (--{name.replace('_', '-')} {value!r})"


def units_option(column: str, unit: str = "UNIT") -> str:
    return f"units={{{column!r}: {unit!r}}} (--units {f'{column}={unit}'!r})"


def checked(options: ReadOptions) -> ReadOptions:
    """The options, with the delimiter as one character; an error for any that makes no sense."""
    known = ReadOptions.__annotations__
    for name in options:
        if name not in known:
            raise EqdiscError(
                f"There is no reading option {name!r}.{suggestion(name, known)} "
                f"The options are {', '.join(known)}."
            )
    named = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    delimiter = options.get("delimiter")
    options = {**options, "delimiter": named.get(str(delimiter), delimiter)}
    for name, value in options.items():
        if value is not None and (expected := _expectation(name, value)):
            raise EqdiscError(f"The option {option(name, value)} must be {expected}.")
    if options.get("decimal") and options.get("decimal") == options.get("thousands"):
        raise EqdiscError("The options decimal and thousands must name different marks.")
    return options


def _expectation(name: str, value: object) -> str:
    """What an option should have been, or "" if its value will do."""
    match name, value:
        case "delimiter", str(mark) if len(mark) == 1 and mark.isascii() and mark not in '"\r\n':
            return ""
        case "delimiter", _:
            return "one character, 'tab' or 'space'"
        case "decimal" | "thousands", _ if value not in (".", ","):
            return "'.' or ','"
        case "header_line" | "units_line", _ if not isinstance(value, int) or value < 0:
            return "a line number counted from 1, or 0 for none"
        case "table", _ if value != "all" and not (str(value).isdecimal() and int(str(value))):
            return "a number counted from 1, or 'all'"
        case "units", _ if not isinstance(value, Mapping):
            return "a mapping from column names to units"
        case "time_format", _ if value not in DATE_ORDERS + CLOCK_ORDERS and "%" not in str(value):
            return f"one of {', '.join(DATE_ORDERS + CLOCK_ORDERS)} or a strptime pattern"
    return ""
