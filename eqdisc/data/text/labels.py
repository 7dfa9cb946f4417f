"""Names and units that a file gives in its settings, and not in a row above the columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.options import units_option
from eqdisc.units import is_unit

_NUMBERED = re.compile(r"\W*(sig(?:nal)?|col(?:umn)?|field)[ _.]?(\d{1,4})[\s:=,;]+(\S.*)", re.I)
_AXIS = re.compile(r'@\s*(?:([xy])axis\s+label|s(\d{1,4})\s+legend)\s+"(.*)"')
_UNITS = re.compile(r"\W*((?:[\w ]*unit|x_dimension)[\w \[\]]*)[:=\t,;](.*)", re.I)
_BRACKETS = re.compile(r"\(([^()]*)\)")
_LONGEST_LINE = 2000


@dataclass
class Labels:
    names: list[str]
    units: list[str]
    """Like the names, one for each column, and "" where the file says nothing."""
    lines: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    has_flag_rows: bool = False
    """Thermal analysers that list "Sig1, Sig2" mark events by rows with a negative time."""

    def describe(self, column: int, text: str) -> None:
        [header] = parse_headers([text.strip(' \t,;"')])
        self.names[column], self.units[column] = header.name, str(header.unit or "")

    def leave_unused(self, number: int, line: str) -> None:
        self.notes.append(
            f"Line {number}, {line.strip()[:40]!r}, gives a unit that was not used, as its column "
            f"is in doubt. Pass it as in {units_option('NAME')}."
        )


def find_labels(settings: Mapping[int, str], width: int) -> Labels:
    """From lines such as ``Sig1 Time (min)``, ``@ xaxis label "t (s)"`` and ``YUNITS=V``."""
    labels = Labels([""] * width, [""] * width)
    lines = {number: line for number, line in settings.items() if len(line) < _LONGEST_LINE}
    numbered = {n: match for n, line in lines.items() if (match := _NUMBERED.fullmatch(line))}
    if [int(match[2]) for match in numbered.values()] == list(range(1, width + 1)):
        for column, match in enumerate(numbered.values()):
            labels.describe(column, match[3])
            labels.has_flag_rows = match[1] == "Sig"
        labels.lines.update(numbered)
    # Grace's directives start with @, and none is a row of names.
    labels.lines.update(number for number, line in lines.items() if line.startswith("@"))
    for number, line in lines.items():
        if axis := _AXIS.match(line):
            is_used = _from_axis(labels, *axis.groups())
        elif (keyed := _UNITS.fullmatch(line)) and (values := _units_in(keyed[2], width)):
            is_used = _from_key(labels, keyed[1].strip().lower(), values)
            labels.lines.update([number] * is_used)
        else:
            continue
        if not is_used:
            labels.leave_unused(number, line)
    return labels


def _from_axis(labels: Labels, axis: str | None, series: str | None, text: str) -> bool:
    """Grace labels the first column as x, and all the others as y, with a legend for each."""
    text = re.sub(r"\\S(.*?)\\N", r"^\1", text)
    others = len(labels.names) - 1
    if axis == "x":
        labels.describe(0, text)
    elif series is not None and int(series) < others:
        labels.names[int(series) + 1] = text
    elif axis == "y":
        own = parse_headers([text])[0]
        listed = _BRACKETS.findall(text) if text.startswith("(") else [str(own.unit or "")]
        if len(listed) not in (1, others):
            return False
        labels.units[1:] = listed * (others // len(listed))
        if others == 1 and not text.startswith("("):
            labels.names[1] = labels.names[1] or own.name
    return True


def _units_in(text: str, width: int) -> list[str]:
    """The cells after a key, if they hold units."""
    cells = re.split(r"[\t,;]", text.lstrip(" "))
    cells = text.split() if len(cells) == 1 and len(text.split()) == width > 2 else cells
    cells = ["s" if cell == "Time" else cell.strip(' "') for cell in cells]
    return cells if any(cell and not cell.isdigit() and is_unit(cell) for cell in cells) else []


def _from_key(labels: Labels, key: str, values: list[str]) -> bool:
    width = len(labels.units)
    if key.startswith(("x", "horizontal")):
        columns = range(1)
    elif key.startswith(("y", "vertical")):
        columns = range(1, width)
    else:
        columns = range(width if key in ("unit", "units") else 0)
    if not columns or len(values) < len(columns) or (columns[-1] and any(values[len(columns) :])):
        return False
    for column, unit in zip(columns, values, strict=False):
        labels.units[column] = unit
    return True
