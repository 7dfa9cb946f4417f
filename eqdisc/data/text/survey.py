"""The lines at the top of a table as cells, and what each of them could be."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from eqdisc.data.notation.cells import MISSING, is_value
from eqdisc.data.notation.numerals import is_numeral
from eqdisc.data.notation.timestamps import is_clock, is_timestamp
from eqdisc.data.notation.unit_rows import are_units, unbracketed
from eqdisc.data.text.splitting import (
    COMMENT,
    WHITESPACE,
    RowShape,
    is_blank,
    records,
    split,
    split_at_gaps,
)
from eqdisc.units import is_unit
from eqdisc.units.spellings import is_everyday_unit

_NAME_WITH_UNIT = re.compile(r"[^\s\[(]*[\[(][^\])]*[\])]+|\S+(?: ?\[[^\]]*\]| \([^)]*\)+| / \S+)?")
_FAILED_READING = re.compile(r"#\S+[!?]|[<>~≈]? ?[-+]?[\d.]\S*|ERR(?:OR)?|OVER\w*|OVF|OL|FAIL\w*")
MOST_HEADER_LINES = 12
_MARKER = re.compile(
    r"\W*(?:(?:begin|start|end)[\w ]{0,30}(?:data|header)|xy ?data)\W*|\W+data\W*|\[[\w ]{4,}\]",
    re.I,
)
_KEY = re.compile(r"(?!Unnamed)[^\d:=]{4,}(?:=|: )")
_PROSE = frozenset({"of", "the", "by", "for", "from", "with", "and", "is", "="})
# The description before a symbol, as in DEF="Time" t / s.
_DESCRIPTION = re.compile(r'(?:^(?:\w+=)?|(?<=[\t;]))"[^"\t;]*" +(?=[^\s;,"])')
_ALIGNED_CELL = re.compile(r"\[[^\]]*\]|\S+(?: [^\s\[]\S*)*")


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool

    def at(self, columns: Sequence[int]) -> list[str]:
        return [self.cells[column] for column in columns if column < len(self.cells)]

    @property
    def is_marker(self) -> bool:
        """Whether it says that the settings end here."""
        text = " ".join(self.cells).strip()[:100]
        return _MARKER.fullmatch(text) is not None and not is_unit(unbracketed(text))

    @property
    def is_setting(self) -> bool:
        """Whether it is like "Sample name: foam" or "Mode=fast,dark"."""
        first, *others = list(filter(None, self.cells)) or [""]
        if any(cell.endswith((":", "=")) for cell in [first, *others[:-1]]):
            return not (others and all(cell.endswith(":") for cell in others))
        if len(others) > 1 or not others or has_units(others):
            return False
        return others[0].startswith("=") or bool(_KEY.match(first) and not _KEY.match(others[0]))


class Body(NamedTuple):
    """What the rows of data hold, against which the rows above them are judged."""

    shape: RowShape
    value_columns: list[int]
    full_columns: list[int]
    missing: frozenset[str]
    is_double_spaced: bool

    def values_in(self, row: Row) -> int:
        return sum(self._holds_value(row, column) for column in self.value_columns)

    def words_in(self, row: Row) -> int:
        filled = sum(cell not in self.missing for cell in row.at(self.value_columns))
        return max(filled - self.values_in(row), 0)

    def _holds_value(self, row: Row, column: int) -> bool:
        """Above bare numbers, "10 Hz" or a date is a name."""
        is_like_the_rest = is_numeral if is_numeral(self.shape.rows[-1][column]) else is_value
        return column < len(row.cells) and is_like_the_rest(row.cells[column])

    def is_clean(self, row: Row) -> bool:
        return (
            len(row.cells) > self.value_columns[-1]
            and not any(row.cells[self.shape.width :])
            and not self.words_in(row)
            and all(map(is_value, row.at(self.full_columns)))
            and self.values_in(row) > 0
        )

    def may_be_data(self, row: Row) -> bool:
        if len(row.cells) <= self.value_columns[-1] and not is_value(row.cells[0]):
            return False
        if not self.words_in(row):
            return True
        cells = row.at(self.value_columns)
        has_gap = any(cell in self.missing and cell not in ("", "-") for cell in cells)
        has_failed = all(_FAILED_READING.fullmatch(cell) for cell in cells if cell)
        return has_failed or ((has_gap or self.values_in(row) > 0) and not are_units(cells))

    def could_name(self, row: Row) -> bool:
        """Whether a row has a cell over nearly every column of numbers."""
        if row.is_marker or row.is_setting:
            return False
        if self.shape.delimiter == WHITESPACE:
            is_full = (
                len(row.cells) == self.shape.width
                and row.cells.count("") <= 1
                and row.cells[-1] != ""
            )
            return is_full and _PROSE.isdisjoint(row.cells)
        named = sum(map(bool, row.at(self.value_columns)))
        columns = len(self.value_columns)
        return len(row.cells) > self.value_columns[-1] and (
            named == columns or 2 * named > columns or (named > 0 and not row.cells[0])
        )


def is_failed(cell: str) -> bool:
    """Whether a cell stands for a reading that was not made."""
    return cell in MISSING or _FAILED_READING.fullmatch(cell) is not None


def has_units(cells: Sequence[str]) -> bool:
    bracketed = re.findall(r"[\[(]([^\[\]()]+)[\])]", " ".join(cells))
    return any(map(is_everyday_unit, bracketed)) or are_units(cells)


def is_header(cells: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether a line could name the columns of a table this wide, or give their units."""
    filled = list(filter(None, cells))
    if len(filled) < max(min(width, 2), width / 2) or any(map(is_value, filled)):
        return False
    if any(map(is_failed, set(filled) - {"-"})):
        return False
    fits = len(cells) == width if delimiter == WHITESPACE else len(cells) >= width
    return has_units(filled) or (fits and len(set(filled)) > 1)


def survey(lines: Sequence[str], shape: RowShape, missing: frozenset[str]) -> Body:
    rows = [cells for cells in shape.rows if any(map(is_value, cells))]
    rows = rows[len(rows) // 3 :]  # Settings above a short table may have its width.
    counts = [
        (sum(map(is_value, column)), sum(cell not in missing for cell in column))
        for column in zip(*rows, strict=True)
    ]
    value_columns = [i for i, (values, filled) in enumerate(counts) if 2 * values >= filled > 0]
    value_columns = value_columns or [i for i, (values, _) in enumerate(counts) if values]
    full_columns = [i for i in value_columns if counts[i][0] == len(rows)]
    return Body(shape, value_columns, full_columns, missing, not any(lines[1:20:2]))


def rows_through_first_datum(lines: Sequence[str], body: Body, after: int) -> list[Row]:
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


def _rows(lines: Sequence[str], shape: RowShape) -> Iterator[Row]:
    bare = ("" if COMMENT.match(line) else line for line in lines)
    for number, cells in records(bare, shape.delimiter, 1):
        line = lines[number - 1]
        if marker := COMMENT.match(line):
            cells = split(line, shape.delimiter)
            if cells[0] in ("%", "%RH") and len(cells) == shape.width and are_units(cells[1:]):
                marker = None
            else:
                line = line[marker.end() :]
                cells = split(line, shape.delimiter)
        elif shape.delimiter in "\t;" and _DESCRIPTION.match(line):
            cells = split(_DESCRIPTION.sub("", line), shape.delimiter)
        if is_blank(line) or not cells:
            continue
        cells = [cell.strip() for cell in cells]
        if len(cells) != shape.width and not all(map(is_value, cells)):
            cells = _refitted(line, cells, shape, is_comment=marker is not None)
        if len(cells) < shape.width and shape.delimiter == WHITESPACE and not is_value(cells[0]):
            below = (x for x in lines[number : number + 9] if _is_aligned_row(x, shape.width))
            cells = _by_position(line.rjust(len(lines[number - 1])), next(below, "")) or cells
        yield Row(number, cells, marker is not None)


def _refitted(line: str, cells: list[str], shape: RowShape, *, is_comment: bool) -> list[str]:
    """Another way to split a header, if one gives it a cell for each column."""
    others = []
    if is_comment or shape.delimiter in (WHITESPACE, "\t"):
        others += [split(line, mark) for mark in ",;\t" if mark in line] + [split_at_gaps(line)]
        if shape.delimiter == WHITESPACE or len(cells) == 1:
            others.append(_NAME_WITH_UNIT.findall(line))
    sample = shape.rows[-1]
    dates = [i for i, (a, b) in enumerate(pairwise(sample)) if is_timestamp(a) and is_clock(b)]
    if dates and shape.delimiter == WHITESPACE:
        others += [[*names[: dates[0]], "", *names[dates[0] :]] for names in [cells, *others]]
    if shape.has_quoted_start and line.startswith('"'):
        others.append(["", *cells])  # R gives its row names no header.
    return next((other for other in others if len(other) == shape.width), cells)


def _is_aligned_row(line: str, width: int) -> bool:
    words = line.split()
    return len(words) == width and any(map(is_numeral, words))


def _by_position(line: str, row: str) -> list[str]:
    """The cells of a short aligned line, each over the nearest cell of a row of data."""
    columns = [match.span() for match in re.finditer(r"\S+", row.expandtabs())]
    cells = [""] * len(columns)
    line = line.expandtabs()
    if not columns or "  " not in line.rstrip():
        return []
    for cell in _ALIGNED_CELL.finditer(line):
        gaps = [max(start - cell.end(), cell.start() - end) for start, end in columns]
        nearest = gaps.index(min(gaps))
        if cells[nearest] or gaps.count(min(gaps)) > 1:
            return []
        cells[nearest] = cell[0]
    return cells
