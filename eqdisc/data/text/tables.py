"""Which lines of a file hold rows, and where one table ends and the next begins."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eqdisc.data.notation.cells import is_value
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.text.splitting import COMMENT, RowShape, find_shape, is_blank, split, spread
from eqdisc.data.text.survey import MOST_HEADER_LINES, has_units, is_failed, is_header
from eqdisc.errors import EqdiscError

_LEADS = re.compile(r'[ \t,;|"]*+(?:[-+−]?[.,]?\d(?![^\W\d]{3})|(?i:n/?an?)[\s,;|]|\n)')
_NUMBER = re.compile(r'(?<![^\s,;|"])[-+−]?[.,]?\d[\d.:/eE+-]*(?![^\s,;|"])')
_ONLY_NUMBERS = re.compile(r"[-\s]*\d[-+\d.,;eE\s]*")
_WORD = re.compile(r"(?<![\w.])[^\W\d]+")
# These find the line break before a line of text. Most tables start each row with a number.
_BEFORE_TEXT = re.compile(rf"\n(?!{_LEADS.pattern}|\Z)")
_BEFORE_NO_NUMBER = re.compile(rf"\n(?!.*{_NUMBER.pattern}|\n|\Z)")
_SAMPLE_LINES = 40
_LONGEST_SAMPLE = 200
_MOST_LISTED = 5
_LONGEST_INTERRUPTION = 100


class TableExtent(NamedTuple):
    """Positions among the lines, from 0: titles and header from ``top``, rows from ``start``."""

    top: int
    start: int
    stop: int
    width: int = 0
    rows: int = 0
    is_last: bool = True


def chosen_table(
    text: str, lines: list[str], options: ReadOptions, file: str
) -> tuple[TableExtent, list[str]]:
    """The table to read, and a note on any others. It blanks lines that stand in the way."""
    wanted = options.get("table")
    before_text = _BEFORE_TEXT if _numbers_lead(lines) else _BEFORE_NO_NUMBER
    runs = list(_runs(text, lines, before_text)) if wanted or before_text is _BEFORE_TEXT else []
    finder = _Finder(lines, runs, options, file)
    tables = finder.tables() or [TableExtent(0, 0, len(lines))]
    if wanted == "all":
        return finder.joined(tables), []
    if int(wanted or 1) > len(tables):
        raise EqdiscError(f"{file} holds {len(tables)} table(s), so has no table {wanted}.")
    if wanted or len(tables) == 1:
        return finder.with_header(tables, int(wanted or 1) - 1), []
    if header_line := options.get("header_line"):
        position = sum(table.stop < header_line for table in tables[:-1])
    else:
        # The first, unless it is small: results and settings often lead, as a table of their own.
        sizes = [table.rows * table.width for table in tables]
        position = next(n for n, size in enumerate(sizes) if 2 * size >= max(sizes))
    listed = ", ".join(f"{t.rows:,} row(s) from line {t.start + 1}" for t in tables[:_MOST_LISTED])
    note = (
        f"{file} holds {len(tables)} tables ({listed}{', ...' * (len(tables) > _MOST_LISTED)}). "
        f"Only table {position + 1} was read. Choose another, as in "
        + option("table", 1 if position else 2)
    )
    if finder.are_alike(tables):
        note += f", or join them with {option('table', 'all')}"
    return finder.with_header(tables, position), [note + "."]


def _numbers_lead(lines: Sequence[str]) -> bool:
    """Whether rows start with numbers, which tells them from settings such as "Rate,1000"."""
    led = labelled = 0
    for line in spread(lines, _SAMPLE_LINES):
        if _ONLY_NUMBERS.fullmatch(line):
            led += 1
            continue
        numbers = len(_NUMBER.findall(line, 0, _LONGEST_SAMPLE))
        if not _LEADS.match(line):
            labelled += numbers > 1
        elif numbers >= len(_WORD.findall(line, 0, _LONGEST_SAMPLE)):
            led += 1
    return led > max(labelled, 2)


def _runs(text: str, lines: Sequence[str], before_text: re.Pattern[str]) -> Iterator[range]:
    """The stretches between lines of text, without empty lines at either end."""
    breaks = [] if before_text.match(f"\n{lines[0]}\n") is None else [0]
    index = position = 0
    for match in before_text.finditer(text, 0, _end_of_words(text)):
        index += text.count("\n", position, match.end())
        position = match.end()
        breaks.append(index)
    for above, stop in zip([-1, *breaks], [*breaks, len(lines)], strict=True):
        start = next((i for i in range(above + 1, stop) if not is_blank(lines[i])), stop)
        while stop > start and is_blank(lines[stop - 1]):
            stop -= 1
        if start < stop:
            yield range(start, stop)


def _end_of_words(text: str) -> int:
    """Where the last line with a letter ends. Searching the bare numbers below it is slow."""
    codes = np.frombuffer(text.encode(), np.uint8)
    is_letter = (codes >= ord("A")) & (codes != ord("e")) & (codes != ord("E"))
    return text.find("\n", is_letter.tobytes().rfind(1) + 1) + 1 or len(text)


class _Finder:
    def __init__(
        self, lines: list[str], runs: Sequence[range], options: ReadOptions, file: str
    ) -> None:
        self._lines, self._runs, self._options, self._file = lines, runs, options, file
        self._headers: dict[int, set[tuple[str, ...]]] = {}

    @cached_property
    def _shape(self) -> RowShape:
        longest = max(self._runs, key=lambda run: len(run) * len(self._lines[run.start]))
        return find_shape(self._lines[longest.start : longest.stop], self._options, self._file)

    def tables(self) -> list[TableExtent]:
        if len(self._runs) == 1 and not any(self._lines[self._runs[0].stop :]):
            return [TableExtent(0, self._runs[0].start, len(self._lines))]
        found: list[TableExtent] = []
        for run in self._runs:
            width = max(len(self._cells(i)) for i in {run[0], run[len(run) // 2], run[-1]})
            new = TableExtent(0, run.start, run.stop, width, len(run))
            if found and not self._is_table(found[-1]) and self._starts_anew(found[-1], new):
                found.pop()  # A date or a number among the settings.
            if found and not self._starts_anew(found[-1], new):
                found[-1] = found[-1]._replace(stop=run.stop, rows=found[-1].rows + len(run))
            else:
                found.append(new._replace(top=found[-1].stop if found else 0))
        found = list(filter(self._is_table, found))
        ends = [*(table.start for table in found[1:]), len(self._lines)]
        found[:-1] = [table._replace(is_last=False) for table in found[:-1]]
        return list(map(self._with_last_rows, found, ends))

    def are_alike(self, tables: Sequence[TableExtent]) -> bool:
        first = tables[0]
        return all(
            t.width == first.width and self._header(t) <= self._header(first) for t in tables[1:]
        )

    def with_header(self, tables: Sequence[TableExtent], position: int) -> TableExtent:
        """A later table that has no header of its own has that of the first."""
        first, table = tables[0], tables[position]
        if not position or table.width != first.width or self._header(table):
            return table
        self._lines[first.start : table.start] = [""] * (table.start - first.start)
        return table._replace(top=first.top)

    def joined(self, tables: Sequence[TableExtent]) -> TableExtent:
        if not self.are_alike(tables):
            raise EqdiscError(
                f"The tables in {self._file} differ in their columns or units, so cannot be "
                f"joined. Choose one, as in {option('table', 1)}."
            )
        for above, below in pairwise(tables):
            self._lines[above.stop : below.start] = [""] * (below.start - above.stop)
        return tables[0]._replace(stop=tables[-1].stop, is_last=True)

    def _cells(self, index: int) -> list[str]:
        line = self._lines[index]
        marker = COMMENT.match(line)
        return split(line[marker.end() :] if marker else line, self._shape.delimiter)

    def _is_comment(self, index: int) -> bool:
        return COMMENT.match(self._lines[index]) is not None

    def _is_header(self, index: int, width: int) -> bool:
        return is_header(self._cells(index), self._shape.delimiter, width)

    def _header(self, table: TableExtent) -> set[tuple[str, ...]]:
        if table.start not in self._headers:
            above = (
                i
                for i in range(table.top, table.start)[-MOST_HEADER_LINES:]
                if self._is_header(i, table.width)
            )
            self._headers[table.start] = {tuple(self._cells(i)) for i in above}
        return self._headers[table.start]

    def _is_table(self, table: TableExtent) -> bool:
        is_wide = table.width > 1 or self._shape.width == 1
        return is_wide and (table.rows > 1 or bool(self._header(table)))

    def _text(self, start: int, stop: int, width: int) -> list[int]:
        """The lines that are neither empty, nor rows with a label or a bad cell in front."""
        if self._lines[start - 1].count('"') % 2:
            return []  # They are the rest of a quoted cell.
        filled = (index for index in range(start, stop) if not is_blank(self._lines[index]))
        return [index for index in filled if not self._is_row(index, width)]

    def _is_row(self, index: int, width: int) -> bool:
        cells = self._cells(index)
        if len(cells) != width or self._is_comment(index):
            return False
        has_reading = any(is_value(cell) or is_failed(cell) for cell in filter(None, cells))
        return has_reading and not has_units(cells)

    def _starts_anew(self, table: TableExtent, below: TableExtent) -> bool:
        """A header that comes again is a logger's restart, unless it heads a run of its own."""
        if below.start - table.stop > _LONGEST_INTERRUPTION and below.width != table.width:
            return True
        text = self._text(table.stop, below.start, table.width)
        if not text or below.width != table.width:
            return bool(text)
        first, last, following = (
            next(filter(None, self._cells(i))) for i in (table.start, table.stop - 1, below.start)
        )
        restarts = first == following != last
        own = self._header(table)
        headers = [i for i in text if self._is_header(i, table.width)]
        for index in headers:
            if tuple(cells := self._cells(index)) in own:
                continue
            if self._is_comment(index):
                is_new = restarts and self._is_comment(table.start - 1)
            else:
                # On its own amid the rows, "heater on" may be an event.
                is_new = (
                    restarts
                    or not own
                    or below.start - table.stop > 1
                    or bool(self._options.get("table"))
                )
            if is_new or has_units(cells):
                return True
        titles = [i for i in text if i not in headers and not self._is_comment(i)]
        has_settings = any(sum(map(bool, self._cells(i))) > 1 for i in titles)
        return bool(titles) and (restarts or (bool(headers) and has_settings))

    def _with_last_rows(self, table: TableExtent, end: int) -> TableExtent:
        """Adds rows that start with a word, but not the settings that may follow them."""
        text = self._text(table.stop, end, table.width)
        if not text:
            return table._replace(stop=end)
        remaining = sum(not is_blank(line) for line in self._lines[text[0] : end])
        is_mostly_rows = table.is_last and 2 * len(text) <= remaining
        return table._replace(stop=end if is_mostly_rows else text[0])
