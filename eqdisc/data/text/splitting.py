"""Lines into cells, and the choice of the delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from eqdisc.data.notation.cells import is_value
from eqdisc.data.notation.numerals import PLUS_MINUS, is_numeral
from eqdisc.data.options import ReadOptions, option
from eqdisc.errors import EqdiscError

WHITESPACE = " "
MOST_COLUMNS = 20_000
# "#N/A" and "#DIV/0!" are a spreadsheet's cells, and "! " or "; " needs its space to be a comment.
COMMENT = re.compile(r" *(?:#(?!N/A|[A-Z/0]+[!?])#*|%+|//|!|@|; (?=[^\W\d][^;\n]*$))", re.MULTILINE)
_RULE = re.compile(r"(?=.*(?:---|===|___|\*\*\*))[-=_*\s,;|+:]*")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_REMARK = re.compile(r"(?<=\d)[ \t]+#(?![\d/A-Z])(?!.*[,;\t|]-?\d).*")
_CROWDED = re.compile(r"[-+.,\d][-+.,\deE]*(?:[\s;|]+[-+.,\d][-+.,\deE]*)+")
_DIGIT = re.compile(r"\d")
_SAMPLE_LINES = 12
_RARE_DELIMITERS = "\t;,|:&~/"


class SplitLine(NamedTuple):
    line: int
    cells: list[str]


class RowShape(NamedTuple):
    """What the rows of data look like."""

    delimiter: str
    width: int
    """The number of cells in most rows, empty ones included."""
    rows: list[list[str]]
    """A few rows of that width."""
    has_quoted_start: bool = False


def is_blank(line: str) -> bool:
    """Whether a line is empty, holds only separators, or is ruled across."""
    return not line.strip(' \t,;|"\xa0\x1a\x0c') or _RULE.fullmatch(line) is not None


def split(line: str, delimiter: str) -> list[str]:
    """The stripped cells of one line."""
    if '"' in line or "#" in line or delimiter == WHITESPACE:
        return [cell.strip() for _, cells in records([line], delimiter, 1) for cell in cells]
    return list(map(str.strip, line.split(delimiter)))


def split_at_gaps(line: str) -> list[str]:
    """The cells of an aligned line, in which a single space is part of a cell."""
    return re.split(r"\s{2,}|\t", line.strip())


def records(lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[SplitLine]:
    """The cells of each row, unstripped. A quoted cell may run over several lines."""
    plain = (_REMARK.sub("", line) if "#" in line and '"' not in line else line for line in lines)
    if delimiter == WHITESPACE:
        for number, line in enumerate(plain, first_line):
            line = (
                PLUS_MINUS.sub("±", line)
                if " ± " in line or " +/- " in line or " +- " in line
                else line
            )
            yield SplitLine(number, _quoted_words(line) if '"' in line else line.split())
        return
    reader = csv.reader((line + "\n" for line in plain), delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1 and _swallows_rows(cells, delimiter):
                raise csv.Error("a quotation mark is never closed")
            yield SplitLine(first_line + start, cells)
            start = reader.line_num
    except csv.Error as error:
        raise EqdiscError(
            f"Line {first_line + start} cannot be split into cells: {error}. Correct that line."
        ) from None


def _quoted_words(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _swallows_rows(cells: Sequence[str], delimiter: str) -> bool:
    continuations = [line for cell in cells for line in cell.split("\n")[1:] if delimiter in line]
    return any(is_value(part) for line in continuations for part in line.split(delimiter))


def spread(lines: Sequence[str], count: int) -> list[str]:
    """The last lines and lines from all over: about twice ``count``, in order, each once."""
    body = max(len(lines) - count, 0)
    return [*lines[: body : body // count + 1], *lines[body:]]


def find_shape(lines: Sequence[str], options: ReadOptions, file: str) -> RowShape:
    """The first delimiter that cuts the lines into numbers, and the rows that it gives."""
    if len(lines) > 100 * _SAMPLE_LINES:
        lines = spread(lines, 10 * _SAMPLE_LINES)
    sample = spread([x for x in lines if _DIGIT.search(x) and not COMMENT.match(x)], _SAMPLE_LINES)
    if declared := options.get("delimiter"):
        candidates = [declared]
    else:
        decimal_comma = options.get("decimal") == "," and not any('"' in line for line in sample)
        candidates = ["\t", ";", "|", *[","] * (not decimal_comma), WHITESPACE]
    for delimiter in candidates:
        is_last_resort = delimiter == candidates[-1]
        rows = [split(line, delimiter) for line in sample if delimiter in line or is_last_resort]
        if (widest := max(map(len, rows), default=0)) > MOST_COLUMNS:
            raise EqdiscError(
                f"{file} has a line of {widest:,} cells; the limit is {MOST_COLUMNS:,}. "
                "Save the table with one row to a line."
            )
        if delimiter == WHITESPACE and len(set(map(len, rows))) > 1:
            aligned = list(map(split_at_gaps, sample))  # Some labels may hold spaces.
            rows = aligned if len(set(map(len, aligned))) == 1 < len(aligned[0]) else rows
        shape = _commonest_shape(rows, delimiter)
        if shape and (is_last_resort or _is_convincing(shape, sample)):
            return shape._replace(has_quoted_start=sample[-1].startswith('"'))
    for mark in _RARE_DELIMITERS:
        if (shape := _commonest_shape([split(x, mark) for x in sample], mark)) and shape.width > 1:
            raise EqdiscError(
                f"{file} has no rows of numbers, unless {mark!r} separates its columns. If it "
                f"does, pass {option('delimiter', mark)}."
            )
    mend = f" If it is UTF-16 text, pass {option('encoding', 'utf-16-le')}."
    raise EqdiscError(f"{file} has no rows of numbers." + mend * any("\0" in x for x in sample))


def _commonest_shape(rows: Sequence[list[str]], delimiter: str) -> RowShape | None:
    """Rows vote with their numbers, so that "Rate,1000" lines cannot outvote a short table."""
    votes: Counter[int] = Counter()
    for cells in rows:
        values = sum(map(is_value, cells))
        words = sum(map(bool, cells)) - values
        votes[len(cells)] += 10 * max(values - words, 0) + values
    if not any(votes.values()):
        return None
    width = votes.most_common(1)[0][0]
    return RowShape(delimiter, width, [cells for cells in rows if len(cells) == width])


def _has_decimal_commas(line: str) -> bool:
    """Whether a line is like "run1 0,5 2,5": spaces between numbers, and commas only in them."""
    words = line.split()
    return (
        len(words) > 1
        and sum(map(is_numeral, words)) > 1
        and all(is_numeral(w) for w in words if "," in w)
    )


def _is_convincing(shape: RowShape, sample: Sequence[str]) -> bool:
    """False if the mark only occurs in a title, or leaves several numbers in a cell."""
    crowded = [
        cells
        for cells in shape.rows
        if not all(map(is_value, filter(_CROWDED.fullmatch, cells)))
        or (shape.delimiter == "," and _has_decimal_commas(",".join(cells)))
    ]
    numeric = sum(any(map(is_value, cells)) for cells in shape.rows)
    numbers_first = [line for line in sample if line.lstrip(" \t-+.")[:1].isdigit()]
    undivided = [line for line in numbers_first if shape.delimiter not in line]
    ends_undivided = len(undivided) > 1 and undivided[-2:] == sample[-2:]
    return (
        shape.width > 1
        and 2 * len(crowded) < len(shape.rows)
        and len(undivided) <= numeric
        and not ends_undivided
    )
