"""Where the names, the units and the data are among the first lines of a table."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from eqdisc.data.cells import is_value, missing_markers
from eqdisc.data.headers import is_unit
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.splitting import COMMENT, WHITESPACE, Shape, is_blank, records, split
from eqdisc.data.timestamps import is_clock, is_timestamp
from eqdisc.errors import EqdiscError
from eqdisc.units.spellings import is_everyday_unit

_NAME_WITH_UNIT = re.compile(r"[^\s\[(]*[\[(][^\])]*[\])]+|\S+(?: ?\[[^\]]*\]| \([^)]*\)+| / \S+)?")
_BRACKETED = re.compile(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_HEADER_ROWS = 6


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

    def values_in(self, row: _Row) -> int:
        return sum(is_value(cell) for cell in _cells_at(row, self.value_columns))

    def words_in(self, row: _Row) -> int:
        cells = _cells_at(row, self.value_columns)
        return sum(cell not in self.missing and not is_value(cell) for cell in cells)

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
        return not self.words_in(row) or (self.values_in(row) > 0 and not _holds_units(row))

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
    body = _survey(shape, missing_markers(options))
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
            return Layout(first.cells, [], first.line + 1, ())
    below = [row for row in above if names is None or row.line > names.line]
    if units_line is not None:
        units = _row_at(units_line, above, "units_line")
    else:
        units = below[0] if names and below and _is_units_row(below[0], names) else None
    below = [row for row in below if not row.is_comment and not (units and row.line <= units.line)]
    start = next((row.line for row in below if body.may_be_data(row)), first.line)
    notes = [
        f"Line {row.line}, {lines[row.line - 1][:40]!r}, is neither names, units nor numbers, "
        "and was skipped."
        for row in below[:_HEADER_ROWS]
        if names and row.line < start
    ]
    if names is None:
        notes.append(f"{file} has no header, so its columns are column_1, column_2 and so on.")
    return Layout(
        [" ".join(cell.split()) for cell in names.cells] if names else [],
        [_unbracketed(cell) for cell in units.cells] if units else [],
        start,
        tuple(notes),
    )


def _survey(shape: Shape, missing: frozenset[str]) -> _Body:
    rows = [cells for cells in shape.rows if any(map(is_value, cells))]
    rows = rows[len(rows) // 3 :]  # Settings above a short table may have its width.
    counts = [
        (sum(map(is_value, column)), sum(cell not in missing for cell in column))
        for column in zip(*rows, strict=True)
    ]
    value_columns = [i for i, (values, filled) in enumerate(counts) if 2 * values >= filled > 0]
    value_columns = value_columns or [i for i, (values, _) in enumerate(counts) if values]
    full_columns = [i for i in value_columns if counts[i][0] == len(rows)]
    return _Body(shape, value_columns, full_columns, missing)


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
        others += [re.split(r"\s{2,}", line.strip()), _NAME_WITH_UNIT.findall(line)]
    sample = shape.rows[-1]
    dates = [i for i, (a, b) in enumerate(pairwise(sample)) if is_timestamp(a) and is_clock(b)]
    if dates and shape.delimiter == WHITESPACE:
        others += [[*names[: dates[0]], "", *names[dates[0] :]] for names in [cells, *others]]
    if all(f'"{cell}"' in line for cell in cells) and not is_comment and sample[0].isalnum():
        others += [["", *cells]] * shape.has_quoted_start  # R gives its row names no header.
    return next((other for other in others if len(other) == shape.width), cells)


def _find_names(above: Sequence[_Row], body: _Body) -> _Row | None:
    """The nearest row that fits, looking past a row of units and rows such as "Avg,Avg"."""
    end = len(above)
    while end and (above[end - 1].is_comment or body.may_be_data(above[end - 1])):
        end -= 1
    written = above[max(end - _HEADER_ROWS, 0) : end + 1]
    comments = [row for row in above[end:] if row.is_comment and not body.values_in(row)]
    for rows, commented in ((written, False), (comments, True)):
        fitting = [row for row in rows if row.is_comment == commented and body.could_name(row)]
        fitting = [row for row in fitting if commented or row.line <= above[end - 1].line] * bool(
            commented or end
        )
        for names, units in reversed(list(pairwise(rows))):
            if names in fitting and _is_units_row(units, names):
                return names
        wordy = [row for row in fitting if not body.values_in(row)]
        distinct = [row for row in wordy if len(set(row.cells) - {""}) > 1]
        if wordy:
            return (distinct or wordy)[-1]
    # Instruments number their channels, as in "x-axis,1".
    partly = [
        r for r in above[end:] if not r.is_comment and body.could_name(r) and body.words_in(r)
    ]
    return partly[-1] if partly else None


def _is_units_row(row: _Row, names: _Row) -> bool:
    is_adjacent = row.line <= names.line + 2 and (row.is_comment or not names.is_comment)
    return is_adjacent and not any(row.cells[len(names.cells) :]) and _holds_units(row)


def _holds_units(row: _Row) -> bool:
    cells = [cell for cell in row.cells if cell not in ("", "-", "1")]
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
            f"In {file}, line {row.line} names {sum(map(bool, row.cells))} column(s), but the rows "
            f"have {body.shape.width} cells. If commas mark decimals, pass {option('decimal', ',')} "
            f"and separate columns with ';'. If the table has no header, pass "
            f"{option('header_line', 0)}. Otherwise correct the header, or name the "
            "delimiter= (--delimiter)."
        )
