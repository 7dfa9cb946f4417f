"""Which of the lines above the data holds the names, and which the units."""

from collections.abc import Sequence
from itertools import pairwise

from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.notation.unit_rows import are_units
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.text.labels import Labels
from eqdisc.data.text.splitting import WHITESPACE
from eqdisc.data.text.survey import Body, Row
from eqdisc.errors import EqdiscError

_HEADER_ROWS = 6
_WIDEST_SETTING = 3
"""A key, its value and a unit."""


def find_header(
    above: Sequence[Row], labels: Labels, body: Body, options: ReadOptions
) -> tuple[Row | None, Row | None]:
    """The row of names and the row of units, of which either may be absent."""
    header_line, units_line = options.get("header_line"), options.get("units_line")
    units = _row_at(units_line or 0, above, "units_line")
    free = [row for row in above if row is not units and row.line not in labels.lines]
    names = (
        _find_names(free, body)
        if header_line is None
        else _row_at(header_line, above, "header_line")
    )
    if names is None:
        return None, units
    below = next((row for row in free if row.line > names.line), None)
    own_units = (
        below if units_line is None and below and _is_units_row(below, names, body) else units
    )
    if header_line is None and _is_in_doubt(names, own_units, above, labels, body):
        return None, units
    return names, own_units


def _find_names(above: Sequence[Row], body: Body) -> Row | None:
    """A row of words that fits; or else a comment that does; or else a row like "x-axis,1"."""
    written = [row for row in above if not row.is_comment]
    end = max((row.line for row in written if not body.may_be_data(row)), default=0)
    later = [row for row in above if row.line > end]
    comments = [row for row in later if row.is_comment and not body.values_in(row)]
    numbered = [r for r in later if not r.is_comment and body.words_in(r) and body.could_name(r)]
    return (
        _nearest_names([row for row in written if row.line <= end], body)
        or _nearest_names(comments, body)
        or next(iter(numbered), None)
    )


def _nearest_names(rows: Sequence[Row], body: Body) -> Row | None:
    """The last row that fits, looking past a row of units and rows such as "Avg,Avg"."""
    rows = rows[-_HEADER_ROWS:]
    fitting = [row for row in rows if body.could_name(row)]
    for names, units in reversed(list(pairwise(rows))):
        # A key and its number, or numbers further down, show that these lines are settings.
        numbered = [row for row in rows if row.line >= names.line and body.values_in(row)]
        is_channel = len(names.cells) > 2 or len(names.cells[-1]) == 1  # As in "x-axis,1".
        is_setting = numbered and not (numbered == [names] and units is rows[-1] and is_channel)
        if names in fitting and not is_setting and _is_units_row(units, names, body):
            return names
    wordy = [row for row in fitting if not body.values_in(row)]
    distinct = [row for row in wordy if len(set(row.cells) - {""}) > 1]
    with_units = [row for row in distinct if _has_brackets(row)]
    return next(reversed(with_units or distinct or wordy), None)


def _has_brackets(row: Row) -> bool:
    """Whether a cell is like "t [s]", which marks a header."""
    return any(cell.endswith("]") and not cell.startswith("[") for cell in row.cells)


def _is_units_row(row: Row, names: Row, body: Body) -> bool:
    # Single letters such as "T,V" after a gap are names.
    reach = 2 if body.is_double_spaced or any(len(cell) > 1 for cell in row.cells) else 1
    is_adjacent = row.line <= names.line + reach and (row.is_comment or not names.is_comment)
    # In aligned text, a short row that could not be matched by position has no sure columns.
    is_short = body.shape.delimiter == WHITESPACE and len(row.cells) < len(names.cells)
    fits = not (any(row.cells[len(names.cells) :]) or is_short or row.is_marker)
    return is_adjacent and fits and are_units(row.at(body.value_columns))


def _is_in_doubt(
    names: Row, units: Row | None, above: Sequence[Row], labels: Labels, body: Body
) -> bool:
    """Whether a line that fits may be a setting, because other text parts it from the rows."""
    between = [
        row
        for row in above
        if row.line > names.line
        and row is not units
        and (row.line in labels.lines or not body.may_be_data(row))
        and (names.is_comment or not row.is_comment or row.is_marker)
    ]
    if not between:
        return False
    if any(labels.names):
        return True
    is_wide = body.shape.width > _WIDEST_SETTING and body.shape.delimiter != WHITESPACE
    if is_wide or units or parse_headers(names.at(body.value_columns)[:1])[0].unit:
        return False
    is_in_a_list = any(
        r.line == names.line - 1 and len(r.cells) > 1 for r in above if not r.is_comment
    )
    return is_in_a_list or len(between) > 2 or any(row.is_marker for row in between)


def _row_at(line: int, rows: Sequence[Row], name: str) -> Row | None:
    row = next((row for row in rows if row.line == line), None)
    if line and row is None:
        raise EqdiscError(f"Line {line} is empty, so {option(name, line)} cannot be right.")
    return row
