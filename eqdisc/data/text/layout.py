"""Where the names, the units and the data are among the first lines of a table."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from eqdisc.data.notation.cells import is_value, missing_markers
from eqdisc.data.notation.headers import is_unit
from eqdisc.data.notation.numerals import is_numeral
from eqdisc.data.notation.timestamps import is_clock, is_timestamp
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.text.splitting import (
    COMMENT,
    WHITESPACE,
    Shape,
    is_blank,
    records,
    split,
    split_at_gaps,
)
from eqdisc.errors import EqdiscError
from eqdisc.units.spellings import is_everyday_unit

_NAME_WITH_UNIT = re.compile(r"[^\s\[(]*[\[(][^\])]*[\])]+|\S+(?: ?\[[^\]]*\]| \([^)]*\)+| / \S+)?")
_BRACKETED = re.compile(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_FAILED_READING = re.compile(r"#\S+[!?]|[<>~≈]? ?[-+]?[\d.]\S*|ERR(?:OR)?|OVER\w*|OVF|OL|FAIL\w*")
_HEADER_ROWS = 6
_LONGEST_SYMBOL = 2


class Layout(NamedTuple):
    names: list[str]
    units: list[str]
    first_data_line: int
    notes: tuple[str, ...]


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool


class _Body(NamedTuple):
    """What the rows of data hold, against which the rows above them are judged."""

    shape: Shape
    value_columns: list[int]
    full_columns: list[int]
    missing: frozenset[str]
    is_double_spaced: bool

    def values_in(self, row: _Row) -> int:
        return sum(self._holds_value(row, column) for column in self.value_columns)

    def words_in(self, row: _Row) -> int:
        filled = sum(cell not in self.missing for cell in _cells_at(row, self.value_columns))
        return max(filled - self.values_in(row), 0)

    def _holds_value(self, row: _Row, column: int) -> bool:
        """Above bare numbers, "10 Hz" or a date is a name."""
        is_like_the_rest = is_numeral if is_numeral(self.shape.rows[-1][column]) else is_value
        return column < len(row.cells) and is_like_the_rest(row.cells[column])

    def is_clean(self, row: _Row) -> bool:
        return (
            len(row.cells) > self.value_columns[-1]
            and not any(row.cells[self.shape.width :])
            and not self.words_in(row)
            and all(map(is_value, _cells_at(row, self.full_columns)))
            and self.values_in(row) > 0
        )

    def may_be_data(self, row: _Row) -> bool:
        if len(row.cells) <= self.value_columns[-1] and not is_value(row.cells[0]):
            return False
        if not self.words_in(row):
            return True
        cells = _cells_at(row, self.value_columns)
        has_gap = any(cell in self.missing and cell not in ("", "-") for cell in cells)
        has_failed = all(_FAILED_READING.fullmatch(cell) for cell in cells if cell)
        return has_failed or ((has_gap or self.values_in(row) > 0) and not _are_units(cells))

    def could_name(self, row: _Row) -> bool:
        """Whether a row has a cell over nearly every column of numbers."""
        if self.shape.delimiter == WHITESPACE:
            return len(row.cells) == self.shape.width
        named = sum(map(bool, _cells_at(row, self.value_columns)))
        columns = len(self.value_columns)
        return (
            len(row.cells) > self.value_columns[-1]
            and not row.cells[0].endswith((":", "="))
            and (named == columns or 2 * named > columns or (named > 0 and not row.cells[0]))
        )


def find_layout(lines: Sequence[str], shape: Shape, options: ReadOptions, file: str) -> Layout:
    body = _survey(lines, shape, missing_markers(options))
    header_line, units_line = options.get("header_line"), options.get("units_line")
    rows = _rows_through_first_datum(lines, body, max(header_line or 0, units_line or 0))
    if not rows:
        raise EqdiscError(f"{file} has no rows of numbers below its header.")
    *above, first = rows
    if header_line is None:
        names = _find_names([row for row in above if row.line != units_line], body)
    else:
        names = _row_at(header_line, above, "header_line")
    if names is None and header_line is None:
        _refuse_misfit_header(above, body, file)
        if _is_numbered(first, body):
            note = f"Line {first.line} counts upwards, so it is taken as the header."
            return Layout(first.cells, [], first.line + 1, (note,))
    below = [row for row in above if names is None or row.line > names.line]
    if units_line is not None:
        units = _row_at(units_line, above, "units_line")
    else:
        units = below[0] if names and below and _is_units_row(below[0], names, body) else None
    below = [row for row in below if not row.is_comment and not (units and row.line <= units.line)]
    start = next((row.line for row in below if body.may_be_data(row)), first.line)
    if names is None:
        note = "There is no header, so the columns are column_1, column_2 and so on."
        return Layout([], _unit_cells(units), start, (note,))
    notes = [
        f"Line {row.line}, {lines[row.line - 1][:40]!r}, is neither names, units nor numbers, "
        "and was skipped."
        for row in below[:_HEADER_ROWS]
        if row.line < start
    ]
    if header_line is None and units is None:
        notes += _rival_header(above, names, body)
    elif header_line is None and units_line is None and units is not None:
        notes += _rival_names(names, units)
    titles = [" ".join(cell.split()) for cell in names.cells]
    return Layout(titles, _unit_cells(units), start, tuple(notes))


def _unit_cells(row: _Row | None) -> list[str]:
    return [_unbracketed(cell) for cell in row.cells] if row else []


def _rival_header(above: Sequence[_Row], names: _Row, body: _Body) -> list[str]:
    """A note if what was taken for names might be unknown units or bad cells."""
    return [
        f"Line {names.line} is taken as the header. If line {row.line} is, pass "
        f"{option('header_line', row.line)}, and {option('units_line', names.line)} for units."
        for row in above
        if row.line == names.line - 1
        and row.is_comment == names.is_comment
        and body.could_name(row)
        and not body.values_in(row)
        and not any(cell.endswith(("]", ")")) for cell in names.cells)
    ]


def _rival_names(names: _Row, units: _Row) -> list[str]:
    """A note if what was taken for units might be names, such as T,V, under a title."""
    are_letters = all(len(cell) == 1 and cell.isalpha() for cell in units.cells)
    are_distinct = len(set(units.cells)) == len(units.cells)
    could_be_title = any(len(cell) > _LONGEST_SYMBOL for cell in names.cells)
    note = (
        f"Line {units.line} is taken as the units of the names on line {names.line}. If it holds "
        f"the names, under a title, pass {option('header_line', units.line)}."
    )
    return [note] if are_letters and are_distinct and could_be_title else []


def _survey(lines: Sequence[str], shape: Shape, missing: frozenset[str]) -> _Body:
    rows = [cells for cells in shape.rows if any(map(is_value, cells))]
    rows = rows[len(rows) // 3 :]  # Settings above a short table may have its width.
    counts = [
        (sum(map(is_value, column)), sum(cell not in missing for cell in column))
        for column in zip(*rows, strict=True)
    ]
    value_columns = [i for i, (values, filled) in enumerate(counts) if 2 * values >= filled > 0]
    value_columns = value_columns or [i for i, (values, _) in enumerate(counts) if values]
    full_columns = [i for i in value_columns if counts[i][0] == len(rows)]
    return _Body(shape, value_columns, full_columns, missing, not any(lines[1:20:2]))


def _cells_at(row: _Row, columns: Sequence[int]) -> list[str]:
    return [row.cells[column] for column in columns if column < len(row.cells)]


def _rows_through_first_datum(lines: Sequence[str], body: _Body, after: int) -> list[_Row]:
    """The rows down to the first with all its numbers, or failing that, with any."""
    rows = []
    for row in _rows(lines, body.shape):
        rows.append(row)
        if row.line > after and not row.is_comment and body.is_clean(row):
            return rows
    for count, row in enumerate(rows, 1):
        if row.line > after and not row.is_comment and body.values_in(row):
            return rows[:count]
    return []


def _rows(lines: Sequence[str], shape: Shape) -> Iterator[_Row]:
    bare = ("" if COMMENT.match(line) else line for line in lines)
    for number, cells in records(bare, shape.delimiter, 1):
        line = lines[number - 1]
        if marker := COMMENT.match(line):
            cells = split(line, shape.delimiter)
            if cells[0] in ("%", "%RH") and len(cells) == shape.width:
                marker = None  # A row of units.
            else:
                line = line[marker.end() :]
                cells = split(line, shape.delimiter)
        if is_blank(line) or not cells:
            continue
        cells = [cell.strip() for cell in cells]
        if len(cells) != shape.width and not all(map(is_value, cells)):
            cells = _refitted(line, cells, shape, is_comment=marker is not None)
        yield _Row(number, cells, marker is not None)


def _refitted(line: str, cells: list[str], shape: Shape, *, is_comment: bool) -> list[str]:
    """Another way to split a header, if one gives it a cell for each column."""
    others = []
    if is_comment or shape.delimiter in (WHITESPACE, "\t"):
        others += [split(line, mark) for mark in ",;\t" if mark in line]
        others += [split_at_gaps(line), _NAME_WITH_UNIT.findall(line)]
    sample = shape.rows[-1]
    dates = [i for i, (a, b) in enumerate(pairwise(sample)) if is_timestamp(a) and is_clock(b)]
    if dates and shape.delimiter == WHITESPACE:
        others += [[*names[: dates[0]], "", *names[dates[0] :]] for names in [cells, *others]]
    if shape.has_quoted_start and line.startswith('"'):
        others.append(["", *cells])  # R gives its row names no header.
    return next((other for other in others if len(other) == shape.width), cells)


def _find_names(above: Sequence[_Row], body: _Body) -> _Row | None:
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


def _nearest_names(rows: Sequence[_Row], body: _Body) -> _Row | None:
    """The last row that fits, looking past a row of units and rows such as "Avg,Avg"."""
    fitting = [row for row in rows[-_HEADER_ROWS:] if body.could_name(row)]
    for names, units in reversed(list(pairwise(rows))):
        if names in fitting and _is_units_row(units, names, body):
            return names
    wordy = [row for row in fitting if not body.values_in(row)]
    distinct = [row for row in wordy if len(set(row.cells) - {""}) > 1]
    with_units = [row for row in distinct if _has_brackets(row)]
    return next(reversed(with_units or distinct or wordy), None)


def _has_brackets(row: _Row) -> bool:
    """Whether a cell is like "t [s]", which marks a header."""
    return any(cell.endswith("]") and not cell.startswith("[") for cell in row.cells)


def _is_units_row(row: _Row, names: _Row, body: _Body) -> bool:
    # Single letters such as "T,V" after a gap are names.
    reach = 2 if body.is_double_spaced or any(len(cell) > 1 for cell in row.cells) else 1
    is_adjacent = row.line <= names.line + reach and (row.is_comment or not names.is_comment)
    fits = not any(row.cells[len(names.cells) :])
    return is_adjacent and fits and _are_units(_cells_at(row, body.value_columns))


def _are_units(written: Sequence[str]) -> bool:
    cells = [cell for cell in written if cell not in ("", "-", "1")]
    if not cells or any(map(is_value, cells)):
        return False
    if all(_BRACKETED.fullmatch(cell) for cell in cells):
        return True
    doubtful = [cell for cell in map(_unbracketed, cells) if not is_everyday_unit(cell)]
    if any(len(cell) == 1 or cell.endswith("]") for cell in doubtful):
        return False  # Names such as t and x, whatever Pint would make of them.
    known = len(cells) - sum(not is_unit(cell) for cell in doubtful)
    return 2 * known >= len(cells) and (len(doubtful) < len(cells) or known == len(cells))


def _unbracketed(cell: str) -> str:
    match = _BRACKETED.fullmatch(cell)
    return (match[1] or match[2] or "").strip() if match else cell


def _is_numbered(row: _Row, body: _Body) -> bool:
    """Whether the first row counts 0, 1, 2 or 2019, 2020 above columns that hold fractions."""
    cells = _cells_at(row, body.value_columns)
    if len(cells) < 2 or len(row.cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    later = _cells_at(_Row(0, body.shape.rows[-1], False), body.value_columns)
    return all(int(b) - int(a) == 1 for a, b in pairwise(cells)) and not any(
        cell.isdecimal() for cell in later
    )


def _row_at(line: int, rows: Sequence[_Row], name: str) -> _Row | None:
    row = next((row for row in rows if row.line == line), None)
    if line and row is None:
        raise EqdiscError(f"Line {line} is empty, so {option(name, line)} cannot be right.")
    return row


def _refuse_misfit_header(above: Sequence[_Row], body: _Body, file: str) -> None:
    """Text above the data that does not fit it often means that the rows are split wrongly."""
    misfits = [row for row in above if not row.is_comment and not body.may_be_data(row)]
    if misfits:
        row = misfits[-1]
        raise EqdiscError(
            f"In {file}, line {row.line} names {sum(map(bool, row.cells))} column(s), but the "
            f"rows have {body.shape.width} cells. If the table has no header, pass "
            f"{option('header_line', 0)}. If commas mark decimals, pass {option('decimal', ',')}. "
            f"Otherwise correct the header, or name the delimiter: {option('delimiter', ';')}."
        )
