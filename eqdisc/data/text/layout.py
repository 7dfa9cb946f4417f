"""Where the names, the units and the data are among the first lines of a table."""

from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

from eqdisc.data.notation.cells import missing_markers
from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.notation.numerals import is_numeral
from eqdisc.data.notation.unit_rows import are_units, unbracketed
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.text.labels import Labels, find_labels
from eqdisc.data.text.splitting import WHITESPACE, Shape, split
from eqdisc.data.text.survey import Body, Row, rows_through_first_datum, survey
from eqdisc.errors import EqdiscError
from eqdisc.units import is_unit
from eqdisc.units.spellings import is_everyday_unit

_HEADER_ROWS = 6
_SIDE_ROWS = 20
_LONGEST_SYMBOL = 2
_WIDEST_SETTING = 3
"""A key, its value and a unit."""


class Layout(NamedTuple):
    names: list[str]
    units: list[str]
    first_data_line: int
    notes: list[str]
    has_flag_rows: bool = False
    first_column: int = 0


def find_layout(
    lines: Sequence[str], first_row: int, shape: Shape, options: ReadOptions, file: str
) -> Layout:
    """``first_row`` counts lines that are known to come before the first row of plain numbers."""
    body = survey(lines[first_row : first_row + 20], shape, missing_markers(options))
    header_line, units_line = options.get("header_line"), options.get("units_line")
    rows = rows_through_first_datum(lines, body, max(first_row, header_line or 0, units_line or 0))
    if not rows:
        raise EqdiscError(f"{file} has no rows of numbers below its header.")
    *above, first = rows
    settings = {
        row.line: lines[row.line - 1] for row in above if row.line not in (header_line, units_line)
    }
    if any("(X++(Y..Y))" in line for line in settings.values()):
        raise EqdiscError(f"{file} packs several points into a line. Export it as x, y pairs.")
    labels = find_labels(settings, shape.width)
    if header_line is None:
        # Grace's directives, which start with @, are comments that never hold a row of names.
        free = [r for r in above if r.line in settings and r.line not in labels.lines]
        free = [row for row in free if not lines[row.line - 1].startswith("@")]
        names = _find_names(free, body)
    else:
        names = _row_at(header_line, above, "header_line")
    below = [
        row for row in above if names and row.line > names.line and row.line not in labels.lines
    ]
    if units_line is not None:
        units = _row_at(units_line, above, "units_line")
    else:
        units = below[0] if names and below and _is_units_row(below[0], names, body) else None
    if header_line is None and names and _is_in_doubt(names, units, above, labels, body):
        names = units = None
    if names is None and header_line is None and _is_numbered(first, body):
        note = f"Line {first.line} counts upwards, so it is taken as the header."
        return Layout(first.cells, [], first.line + 1, [note])
    if names is None:
        layout = _without_header(rows, units, labels, body)
        if header_line is None and not any(labels.names):
            layout.notes.extend(
                _skipped_text([r for r in free if r.line < layout.first_data_line], body, file)
            )
        return _beside_settings(layout, lines, body) if body.value_columns[0] > 1 else layout
    below = [row for row in below if not row.is_comment and not (units and row.line <= units.line)]
    start = _first_data_line(below, first, body)
    notes = labels.notes + [
        f"Line {row.line}, {lines[row.line - 1][:40]!r}, "
        + (
            "gives units, but not plainly for which columns,"
            if are_units(row.cells)
            else "is neither names, units nor numbers,"
        )
        + " and was skipped."
        for row in below[:_HEADER_ROWS]
        if row.line < start
    ]
    titles = names.cells
    upper = _row_just_above(names, above, body) if header_line is None else None
    if upper and units is None and _completes(upper, names, body):
        titles = [" ".join(pair) for pair in zip_longest(upper.cells, titles, fillvalue="")]
    elif upper and units is None:
        notes += _rival_header(upper, names)
    elif header_line is None and units_line is None and units is not None:
        notes += _rival_names(names, units)
    titles = [" ".join(cell.split()) for cell in titles]
    unit_cells = _unit_cells(units) or _for_titles_without(labels.units, titles, units_line)
    return Layout(titles, unit_cells, start, notes)


def _first_data_line(below: Sequence[Row], first: Row, body: Body) -> int:
    """Rows with gaps or bad cells count, but not settings above a marker."""
    after_marker = reversed(list(takewhile(lambda row: not row.is_marker, reversed(below))))
    return next((row.line for row in after_marker if body.may_be_data(row)), first.line)


def _without_header(rows: Sequence[Row], units: Row | None, labels: Labels, body: Body) -> Layout:
    *above, first = (row for row in rows if not row.is_comment or row.is_marker)
    data = takewhile(
        lambda row: len(row.cells) >= body.shape.width and body.may_be_data(row), reversed(above)
    )
    start = min(row.line for row in [first, *data])
    notes = labels.notes
    if not any(labels.names):
        notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    return Layout(
        labels.names, _unit_cells(units) or labels.units, start, notes, labels.has_flag_rows
    )


def _skipped_text(rows: Sequence[Row], body: Body, file: str) -> list[str]:
    """A note on the text above a table for which no names were found."""
    text = [row for row in rows if not row.is_comment]
    if not text:
        return []
    _refuse_decimal_commas(text[-1], body, file)
    note = f"The text down to line {text[-1].line} does not plainly name the columns."
    if rivals := [row.line for row in text if body.could_name(row) and not body.values_in(row)]:
        note += f" If line {rivals[-1]} does, pass {option('header_line', rivals[-1])}."
    return [note]


def _beside_settings(layout: Layout, lines: Sequence[str], body: Body) -> Layout:
    """Oscilloscopes write their settings to the left of the first rows."""
    left, top = body.value_columns[0], layout.first_data_line
    cut = (split(line, body.shape.delimiter)[:left] for line in lines[top - 1 : top + _SIDE_ROWS])
    labels = find_labels(dict(enumerate(map(",".join, cut), top)), len(body.value_columns))
    if not any(labels.units):
        return layout
    return layout._replace(units=[""] * left + labels.units, first_column=left)


def _unit_cells(row: Row | None) -> list[str]:
    """Oscilloscopes put settings into the row, beside the units."""
    return (
        [unbracketed(c) if c == "1" or not is_numeral(c) else "" for c in row.cells] if row else []
    )


def _for_titles_without(
    units: list[str], titles: Sequence[str], units_line: int | None
) -> list[str]:
    """Units from the settings, for those titles that neither hold a unit nor are one."""
    if not any(units) or units_line == 0:
        return []
    return [
        unit
        if header.unit is None and not (len(title) > _LONGEST_SYMBOL and is_everyday_unit(title))
        else ""
        for unit, title, header in zip(units, titles, parse_headers(titles), strict=False)
    ]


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


def _row_just_above(names: Row, above: Sequence[Row], body: Body) -> Row | None:
    row = next((row for row in above if row.line == names.line - 1), None)
    fits = row and row.is_comment == names.is_comment and body.could_name(row)
    return row if row and fits and not body.values_in(row) else None


def _completes(upper: Row, names: Row, body: Body) -> bool:
    """Whether the names run over two lines, of which the lower leaves some column blank."""
    pairs = zip(upper.at(body.value_columns), names.at(body.value_columns), strict=True)
    return any(high and not low for high, low in pairs)


def _rival_header(upper: Row, names: Row) -> list[str]:
    """A note if what was taken for names might be unknown units or bad cells."""
    if any(cell.endswith(("]", ")")) for cell in names.cells):
        return []
    units = f", and {option('units_line', names.line)} for units" * all(map(is_unit, names.cells))
    return [
        f"Line {names.line} is taken as the header. If line {upper.line} is, pass "
        f"{option('header_line', upper.line)}{units}."
    ]


def _rival_names(names: Row, units: Row) -> list[str]:
    """A note if what was taken for units might be names, such as T,V, under a title."""
    are_letters = all(len(cell) == 1 and cell.isalpha() for cell in units.cells)
    are_distinct = len(set(units.cells)) == len(units.cells)
    could_be_title = any(len(cell) > _LONGEST_SYMBOL for cell in names.cells)
    note = (
        f"Line {units.line} is taken as the units of the names on line {names.line}. If it holds "
        f"the names, under a title, pass {option('header_line', units.line)}."
    )
    return [note] if are_letters and are_distinct and could_be_title else []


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
    fitting = [row for row in rows[-_HEADER_ROWS:] if body.could_name(row)]
    for names, units in reversed(list(pairwise(rows[-_HEADER_ROWS:]))):
        # A key and its number, or numbers further down, show that these lines are settings.
        numbered = [
            row for row in rows[-_HEADER_ROWS:] if row.line >= names.line and body.values_in(row)
        ]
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


def _is_numbered(row: Row, body: Body) -> bool:
    """Whether the first row counts 0, 1, 2 or 2019, 2020 above columns that hold fractions."""
    cells = row.at(body.value_columns)
    if len(cells) < 2 or len(row.cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    later = [body.shape.rows[-1][column] for column in body.value_columns]
    return all(int(b) - int(a) == 1 for a, b in pairwise(cells)) and not any(
        cell.isdecimal() for cell in later
    )


def _row_at(line: int, rows: Sequence[Row], name: str) -> Row | None:
    row = next((row for row in rows if row.line == line), None)
    if line and row is None:
        raise EqdiscError(f"Line {line} is empty, so {option(name, line)} cannot be right.")
    return row


def _refuse_decimal_commas(header: Row, body: Body, file: str) -> None:
    """Under too few names, "1,5" may be one number or two."""
    names, (delimiter, width, rows, _) = len(header.cells), body.shape
    are_whole = all(cell.lstrip("-").isdecimal() for row in rows for cell in row)
    could_be_names = names < width <= 2 * names and not (header.is_marker or header.is_setting)
    if delimiter == "," and are_whole and could_be_names:
        mend = f"pass {option('decimal', ',')}" if names == 1 else "save it with semicolons"
        raise EqdiscError(
            f"In {file}, line {header.line} names {names} column(s), but the rows have {width} "
            f"cells. If the table has no header, pass {option('header_line', 0)}. If commas mark "
            f"decimals, {mend}."
        )
