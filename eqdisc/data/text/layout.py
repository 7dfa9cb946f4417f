"""Where the names, the units and the data are among the first lines of a table."""

from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

from eqdisc.data.notation.cells import missing_markers
from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.notation.numerals import is_numeral
from eqdisc.data.notation.unit_rows import are_units, unbracketed
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.text.header_rows import find_header
from eqdisc.data.text.labels import Labels, find_labels
from eqdisc.data.text.splitting import RowShape, split
from eqdisc.data.text.survey import Body, Row, rows_through_first_datum, survey
from eqdisc.errors import EqdiscError
from eqdisc.units import is_unit
from eqdisc.units.spellings import is_everyday_unit

_MOST_NOTED = 6
_SIDE_ROWS = 20
_LONGEST_SYMBOL = 2


class TextLayout(NamedTuple):
    names: list[str]
    units: list[str]
    first_data_line: int
    notes: list[str]
    has_flag_rows: bool = False
    first_column: int = 0


def find_layout(
    lines: Sequence[str], first_row: int, shape: RowShape, options: ReadOptions, file: str
) -> TextLayout:
    """``first_row`` counts lines that are known to come before the first row of plain numbers."""
    body = survey(lines[first_row : first_row + 20], shape, missing_markers(options))
    header_line, units_line = options.get("header_line"), options.get("units_line")
    rows = rows_through_first_datum(lines, body, max(first_row, header_line or 0, units_line or 0))
    if not rows:
        raise EqdiscError(f"{file} has no rows of numbers below its header.")
    *above, first = rows
    declared = (header_line, units_line)
    settings = {row.line: lines[row.line - 1] for row in above if row.line not in declared}
    if any("(X++(Y..Y))" in line for line in settings.values()):
        raise EqdiscError(f"{file} packs several points into a line. Export it as x, y pairs.")
    labels = find_labels(settings, shape.width)
    names, units = find_header(above, labels, body, options)
    above = [row for row in above if row.line not in labels.lines]
    if names is not None:
        layout = _under_header(names, units, [*above, first], lines, body, options)
        own_units = layout.units or _for_titles_without(labels.units, layout.names, units_line)
        return layout._replace(units=own_units, notes=labels.notes + layout.notes)
    if header_line is None and _is_numbered(first, body):
        note = f"Line {first.line} counts upwards, so it is taken as the header."
        return TextLayout(first.cells, [], first.line + 1, [note])
    layout = _without_header(rows, units, labels, body)
    if header_line is None and not any(labels.names):
        text = [row for row in above if row.line < layout.first_data_line and row is not units]
        layout.notes.extend(_skipped_text(text, body, file))
    return _beside_settings(layout, lines, body) if body.value_columns[0] > 1 else layout


def _under_header(
    names: Row,
    units: Row | None,
    rows: Sequence[Row],
    lines: Sequence[str],
    body: Body,
    options: ReadOptions,
) -> TextLayout:
    last = max(names.line, units.line if units else 0)
    *below, first = (row for row in rows if row.line > last and not row.is_comment)
    start = _first_data_line(below, first, body)
    notes = []
    for row in below[:_MOST_NOTED]:
        if row.line < start:
            reason = "is neither names, units nor numbers"
            if are_units(row.cells):
                reason = "gives units, but not plainly for which columns"
            notes.append(
                f"Line {row.line}, {lines[row.line - 1][:40]!r}, {reason}, and was skipped."
            )
    titles = names.cells
    if options.get("header_line") is None:
        upper = None if units else _row_just_above(names, rows, body)
        if upper and _completes(upper, names, body):
            titles = [" ".join(pair) for pair in zip_longest(upper.cells, titles, fillvalue="")]
        elif upper:
            notes += _rival_header(upper, names)
        elif units and options.get("units_line") is None:
            notes += _rival_names(names, units)
    return TextLayout([" ".join(cell.split()) for cell in titles], _unit_cells(units), start, notes)


def _first_data_line(below: Sequence[Row], first: Row, body: Body) -> int:
    """Rows with gaps or bad cells count, but not settings above a marker."""
    after_marker = reversed(list(takewhile(lambda row: not row.is_marker, reversed(below))))
    return next((row.line for row in after_marker if body.may_be_data(row)), first.line)


def _without_header(
    rows: Sequence[Row], units: Row | None, labels: Labels, body: Body
) -> TextLayout:
    *above, first = (row for row in rows if not row.is_comment or row.is_marker)
    data = takewhile(
        lambda row: len(row.cells) >= body.shape.width and body.may_be_data(row), reversed(above)
    )
    start = min(row.line for row in [first, *data])
    notes = labels.notes
    if not any(labels.names):
        notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    return TextLayout(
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


def _beside_settings(layout: TextLayout, lines: Sequence[str], body: Body) -> TextLayout:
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


def _is_numbered(row: Row, body: Body) -> bool:
    """Whether the first row counts 0, 1, 2 or 2019, 2020 above columns that hold fractions."""
    cells = row.at(body.value_columns)
    if len(cells) < 2 or len(row.cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    later = [body.shape.rows[-1][column] for column in body.value_columns]
    return all(int(b) - int(a) == 1 for a, b in pairwise(cells)) and not any(
        cell.isdecimal() for cell in later
    )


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
