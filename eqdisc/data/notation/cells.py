"""From a column of text cells to numbers: first settle its format, then apply it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Floats
from eqdisc.data.column import Column, Words, time_column
from eqdisc.data.notation.numerals import (
    OTHER_MARK,
    is_number,
    is_numeral,
    leading_number,
    proven_decimal,
    value_and_sigma,
)
from eqdisc.data.notation.timestamps import instants, is_timestamp, possible_formats
from eqdisc.data.options import CLOCK_ORDERS, ReadOptions, option
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit, convert, is_unit, parse_unit
from eqdisc.units.spellings import is_everyday_unit

# Case matters: "Na" is sodium.
MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "?", "NA", "na", "N/A", "n/a", "n.a.", "#N/A", "<NA>"}
    | {"NaN", "nan", "-nan", "Nan", "NAN", "NaT", "null", "NULL", "None"}
)
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\-{mark}\n]") for mark in ".,"}
_HALF_A_DAY = 12 * 3600


class CellFormat(NamedTuple):
    """Settled once for a column, so that every part of a long file is read alike."""

    decimal: str = "."
    grouped: bool = False
    missing: frozenset[str] = MISSING
    unit: Unit | None = None
    """For cells that carry their own, such as "5 mV": the unit that all are converted to."""
    time_format: str = ""
    is_text: bool = False
    is_index: bool = False
    has_sigma: bool = False
    fault: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether the cells should be bare numbers, which any parser reads."""
        return not (self.grouped or self.unit or self.time_format or self.is_text or self.has_sigma)


def missing_markers(options: ReadOptions) -> frozenset[str]:
    extra = options.get("missing")
    if extra is None:
        return MISSING
    markers = extra if isinstance(extra, Iterable) and not isinstance(extra, str) else [extra]
    return MISSING | {str(marker).strip() for marker in markers}


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a time under any convention."""
    if is_numeral(cell) or is_timestamp(cell):
        return True
    value = value_and_sigma(cell)[0]
    return (value != cell and is_numeral(value)) or _number_and_unit(value) is not None


def choose_formats(
    columns: Sequence[Sequence[str]], options: ReadOptions, doubtful_mark: str = ","
) -> list[CellFormat]:
    """The format of each column of a table, judged on a sample of its cells.

    A column whose own cells leave the decimal mark open follows the others. If they all do,
    ``doubtful_mark`` is the one that may separate thousands in this kind of file.
    """
    missing = missing_markers(options)
    filled = [[cell for cell in column if cell not in missing] for column in columns]
    has_sigma = list(map(_has_sigma, filled))
    for position in np.flatnonzero(has_sigma):
        filled[position] = [
            part for cell in filled[position] for part in value_and_sigma(cell) if part
        ]
    declared = options.get("decimal") or OTHER_MARK.get(options.get("thousands") or "")
    proven = [declared or proven_decimal(column) for column in filled]
    in_table = set(filter(None, proven))
    shared = in_table.pop() if len(in_table) == 1 else None
    formats = []
    for cells, mark, is_uncertain in zip(filled, proven, has_sigma, strict=True):
        form = _refined(
            _number_format(cells, mark or shared, doubtful_mark, options), cells, options
        )
        formats.append(form._replace(missing=missing, has_sigma=is_uncertain and not form.is_text))
    return formats


def _has_sigma(cells: Sequence[str]) -> bool:
    """Whether most cells give one. A stray "12(3)" among plain numbers is a bad cell."""
    if not re.search(r"[(±]|\+/?[-−]", "\n".join(cells)):
        return False
    return 2 * sum(bool(value_and_sigma(cell)[1]) for cell in cells) >= len(cells)


def _number_format(
    cells: Sequence[str], decimal: str | None, doubtful_mark: str, options: ReadOptions
) -> CellFormat:
    mark = decimal or OTHER_MARK[doubtful_mark]
    groups = [cell for cell in cells if OTHER_MARK[mark] in cell and is_number(cell, mark)]
    if not groups or options.get("thousands"):
        return CellFormat(mark, grouped=bool(options.get("thousands")))
    if decimal is None:
        return CellFormat(
            mark,
            fault=f"is ambiguous: in {groups[0]!r}, {doubtful_mark!r} may mark decimals or "
            f"thousands. Pass {option('decimal', doubtful_mark)} or "
            f"{option('thousands', doubtful_mark)}.",
        )
    # Among 1,5 and 2,5 a lone 3.125 is more likely a slip than three thousand.
    return CellFormat(mark, proven_decimal(groups) == mark or not any(mark in c for c in cells))


def _refined(numeric: CellFormat, cells: Sequence[str], options: ReadOptions) -> CellFormat:
    """The format for a column that is mostly not bare numbers: times, quantities or labels."""
    pattern = options.get("time_format") or ""
    if "%" in pattern and 2 * np.isnat(instants(cells, pattern)).sum() < len(cells):
        return CellFormat(time_format=pattern)
    if _plain_numbers(cells, numeric) is not None:
        return numeric
    others = [cell for cell in cells if not is_numeral(cell)]
    if 2 * len(others) <= len(cells):
        return numeric
    if 2 * sum(map(is_timestamp, others)) > len(others) and (orders := possible_formats(others)):
        if pattern in orders or len(orders) == 1:
            return CellFormat(time_format=pattern if pattern in orders else orders[0])
        choices = " or ".join(option("time_format", order) for order in orders)
        fault = f"is ambiguous: the fields of {others[0]!r} have no clear order. Pass {choices}."
        return CellFormat(time_format=orders[0], fault=fault)
    # Whole numbers may be labels, but fractions are measurements, however many cells failed.
    is_measured = any(numeric.decimal in cell for cell in set(cells) - set(others))
    fallback = numeric if is_measured else numeric._replace(is_text=True, fault="")
    return _quantity_format(others, numeric, options) or fallback


def _number_and_unit(cell: str) -> tuple[str, str] | None:
    """The number and the unit of "5 mV", as text."""
    match = re.fullmatch(
        r"([-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)(\s*)([^\d\s.,:/+-].{0,40}|(?<= )1?/.+)", cell
    )
    if match and (is_everyday_unit(match[3]) or (match[2] and is_unit(match[3]))):
        return match[1], match[3]
    return None


def _quantity_format(
    cells: Sequence[str], numeric: CellFormat, options: ReadOptions
) -> CellFormat | None:
    parts = [split for split in map(_number_and_unit, cells) if split]
    if 2 * len(parts) <= len(cells):
        return None
    numbers = [number for number, _ in parts]
    decimal = options.get("decimal") or proven_decimal(numbers)
    chosen = _number_format(numbers, decimal, OTHER_MARK[numeric.decimal], options)
    return chosen._replace(unit=parse_unit(parts[0][1]))


def text_column(cells: Sequence[str], form: CellFormat) -> Column:
    """The column that these stripped cells spell."""
    if form.time_format:
        return _times(cells, form)
    if form.has_sigma:
        pairs = list(map(value_and_sigma, cells))
        column = text_column([value for value, _ in pairs], form._replace(has_sigma=False))
        form = form._replace(missing=MISSING)
        sigma = np.array([_number(own, form, is_difference=True) for _, own in pairs])
        return column._replace(sigma=sigma)
    values = _plain_numbers(cells, form) if form.is_plain else None
    if values is not None:
        return number_column(values, form)
    numbers = {cell: _number(cell, form) for cell in set(cells)}
    values = np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))
    return number_column(values, form)._replace(words=_words(cells, values, form))


def number_column(values: NDArray[np.floating], form: CellFormat) -> Column:
    """Blanks the numbers that stand for a missing value, however they are spelled."""
    for marker in form.missing - MISSING:
        if (found := leading_number(marker, ".", grouped=False)) and not found[1]:
            values = np.where(values == found[0], np.nan, values)
    is_label = form.is_text or form.is_index
    return Column(
        values.astype(np.float64, copy=False), form.unit, is_label=is_label, fault=form.fault
    )


def _plain_numbers(cells: Sequence[str], form: CellFormat) -> Floats | None:
    """All the cells in one call, if they hold nothing that ``float`` would read too kindly."""
    text = "\n".join(cells)
    if _NOT_PLAIN[form.decimal].search(text):
        return None
    plain = cells if form.decimal == "." else text.replace(",", ".").split("\n")
    try:
        return np.array(plain, np.float64).reshape(len(cells))
    except ValueError:
        return None


def _number(cell: str, form: CellFormat, is_difference: bool = False) -> float:
    found = None if cell in form.missing else leading_number(cell, form.decimal, form.grouped)
    if found is None or bool(found[1]) != (form.unit is not None):
        return np.nan
    if form.unit is None:
        # Labels "1.1" and "1.10" must stay apart, so only plain integers count as numbers there.
        return found[0] if not form.is_text or cell == f"{found[0]:.15g}" else np.nan
    try:
        return float(convert(np.float64(found[0]), parse_unit(found[1]), form.unit, is_difference))
    except EqdiscError:
        return np.nan


def _words(cells: Sequence[str], values: Floats, form: CellFormat) -> Words | None:
    unread = np.isnan(values)
    found = cells if unread.all() else [cells[row] for row in np.flatnonzero(unread).tolist()]
    # Going through a dict lets equal labels share one string.
    distinct = {cell: "" if cell in form.missing else cell for cell in set(found)}
    if not any(distinct.values()):
        return None
    words = np.full(len(cells), "", object)
    words[unread] = np.fromiter(map(distinct.__getitem__, found), object, len(found))
    return words


def _times(cells: Sequence[str], form: CellFormat) -> Column:
    column = time_column(instants(cells, form.time_format))
    fault = form.fault
    if form.time_format in CLOCK_ORDERS and (np.diff(column.values) < -_HALF_A_DAY).any():
        fault = "has clock times that seem to pass midnight. Put the date before them."
    if fault:
        unread = np.full(len(cells), np.nan)
        return Column(unread, words=_words(cells, unread, form), fault=fault)
    return column._replace(words=_words(cells, column.values, form))
