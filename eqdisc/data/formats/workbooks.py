"""A worksheet as tab-separated text, so that it is read by the same rules as any other table."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from itertools import zip_longest
from typing import Any

import numpy as np

from eqdisc.data.formats.files import File
from eqdisc.data.notation.unit_rows import are_units
from eqdisc.data.objects import spelled
from eqdisc.data.options import ReadOptions, option, units_option
from eqdisc.data.partitions.parts import StoredTable, TablePart
from eqdisc.data.text.delimited import text_table
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units.spellings import is_everyday_unit

# Signs that an xlsx holds more than calamine reports: formats with a percent sign or with text,
# raised characters, or a formula whose result is absent or is the placeholder 0.
_NEEDS_STYLES = re.compile(
    rb'numFmtId="(?:9|10)"|formatCode="[^"]*(?:%|&quot;|\\[^-\s/.,():])|"superscript"'
    rb"|</(?:\w+:)?f>(?!<(?:\w+:)?v>(?!0<)[^<])"
)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]')
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_LARGEST_FRACTION = 2
"""Percentages that all lie below this may be fractions that the sheet shows with a % sign."""


def workbook_table(file: File, options: ReadOptions) -> StoredTable:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with file.open() as stream:
        content = io.BytesIO(stream.read())
    try:
        markup = _markup(content)
        is_xlsx, is_ods = b"sheetData" in markup, b"<office:spreadsheet" in markup
        book = CalamineWorkbook.from_filelike(content)
        load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
        titles = [own.name for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
        sheet = _chosen_sheet(load, titles, options.get("sheet"), file.name)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        notes = (
            _apply_styles(rows, content, sheet.name)
            if is_xlsx and _NEEDS_STYLES.search(markup)
            else []
        )
        if not is_ods:
            _fill_merged(rows, sheet.merged_cell_ranges)
            _join_headings(rows, sheet.merged_cell_ranges)
        elif re.search(rb'rows-spanned="(?!1")', markup):
            notes.append("In ods files, merged cells have their value in the first row alone.")
    except EqdiscError:
        raise
    except Exception as error:  # A damaged archive fails in zipfile, XML or either reader.
        raise EqdiscError(
            f"{file.name} is not a readable workbook ({error}). Save it as xlsx or CSV."
        ) from None
    decimal = options.get("decimal") or "."
    fixed: ReadOptions = {"delimiter": "\t", "decimal": decimal, "encoding": "utf-8"}
    table = text_table(File.holding(_as_text(rows, decimal), file.name), options | fixed)
    table = table._replace(notes=(*notes, *table.notes))
    if is_xlsx or (is_ods and b'value-type="percentage"' not in markup):
        return table
    return table._replace(parts=partial(_doubting_percentages, table, options.get("units") or ()))


def _markup(content: io.BytesIO) -> bytes:
    """All the XML in a workbook, of which an xls file has none."""
    if content.getvalue()[:2] != b"PK":
        return b""
    with zipfile.ZipFile(content) as archive:
        markup = b"".join(
            archive.read(name) for name in archive.namelist() if name.endswith(".xml")
        )
    content.seek(0)
    return markup


def _chosen_sheet(
    load: Callable[[str], Any], titles: list[str], wanted: str | int | None, file: str
) -> Any:
    if wanted is None:
        sheets = list(map(load, titles))
        filled = list(filter(_has_numbers, sheets)) or sheets[:1]
        if len(filled) > 1:
            raise EqdiscError(
                f"{file} has numbers on the sheets {', '.join(repr(s.name) for s in filled)}. "
                f"Choose one, as in {option('sheet', filled[0].name)}."
            )
        return filled[0]
    choices = {str(n): title for n, title in enumerate(titles, 1)} | {t: t for t in titles}
    if str(wanted) not in choices:
        raise EqdiscError(
            f"{file} has no sheet {wanted!r}.{suggestion(str(wanted), titles)} Its sheets, which "
            f"may also be counted from 1, are {', '.join(map(repr, titles))}."
        )
    return load(choices[str(wanted)])


def _has_numbers(sheet: Any) -> bool:
    """Whether it has two rows of numbers; a cover sheet may have a date or a version."""
    rows = (row for row in (sheet.iter_rows() if sheet.height else ()) if any(map(_is_number, row)))
    return next(rows, None) is not None and next(rows, None) is not None


def _apply_styles(rows: list[list[Any]], content: io.BytesIO, title: str) -> list[str]:
    """Rewrites cells as the sheet shows them, and gives a note on formulas without a result."""
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern extensions, which are not read.
        book = openpyxl.load_workbook(content, rich_text=True)
    cells = [cell for row in book[title].iter_rows() for cell in row if cell.value is not None]
    rows += [[] for _ in range(book[title].max_row - len(rows))]
    formulas = []
    for cell in cells:
        row, column = rows[cell.row - 1], cell.column - 1
        row += [None] * (cell.column - len(row))
        if cell.data_type == "f":
            formulas.append((cell, row[column]))
        if isinstance(cell.value, list):
            row[column] = "".join(map(_run_text, cell.value))
        elif isinstance(row[column], int | float):
            row[column] = _as_shown(row[column], cell.number_format)
    # A program that cannot calculate may save 0 as every result.
    has_results = any(saved for _, saved in formulas) or not book.calculation.fullCalcOnLoad
    unsaved = [cell for cell, saved in formulas if saved is None or not has_results]
    for cell in unsaved:
        rows[cell.row - 1][cell.column - 1] = str(getattr(cell.value, "text", cell.value))
    if not unsaved:
        return []
    return [
        f"{len(unsaved)} formula(s), from {unsaved[0].coordinate} on, were saved without a result. "
        "Open the workbook in a spreadsheet program and save it again."
    ]


def _run_text(run: Any) -> str:
    """Ten with a raised 3 is not 103."""
    is_raised = getattr(getattr(run, "font", None), "vertAlign", None) == "superscript"
    return str(run).translate(_RAISED) if is_raised else str(run)


def _as_shown(value: float, number_format: str) -> float | str:
    """A cell that shows 5% holds 0.05, which must not become 0.05 % under a "[%]" header."""
    is_percentage, unit = _format_meaning(number_format)
    if is_percentage:
        return _Number(f"{100 * value:.15g}%")
    return _Number(f"{spelled(value)} {unit}") if unit else value


class _Number(str):
    """A number with its unit, which takes the table's decimal mark."""


@cache
def _format_meaning(number_format: str) -> tuple[bool, str]:
    """Whether a format multiplies by 100, and the unit that it adds, as in ``0.0 "mm"``."""
    positive = re.split(r';(?=(?:[^"]*"[^"]*")*[^"]*$)', number_format)[0]
    code = _LITERAL.sub("", positive).strip()
    text = "".join(map("".join, _LITERAL.findall(positive))).strip()
    # A closing comma shows thousands, so the unit is not that of the number held.
    return "%" in code, text if is_everyday_unit(text) and not code.endswith(",") else ""


def _fill_merged(rows: list[list[Any]], ranges: Any) -> None:
    """A value that is merged down several rows of numbers belongs to each of them."""
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < min(len(row), len(rows[top])) and any(map(_is_number, row)):
                row[left] = rows[top][left]


def _join_headings(rows: list[list[Any]], ranges: Any) -> None:
    """Two rows of headings as one: "Time (s)" across "Trial 1" and "Trial 2", by a tall name."""
    for line in {top for (top, _), (bottom, _) in ranges if bottom == top + 1 < len(rows)}:
        upper, lower = rows[line : line + 2]
        spans = [(a, b) for (top, a), (bottom, b) in ranges if top == bottom == line]
        is_text = all(cell is None or isinstance(cell, str) for cell in upper + lower)
        if not (spans and is_text) or are_units([cell or "" for cell in lower]):
            continue
        for left, right in spans:
            upper[left : right + 1] = upper[left : left + 1] * len(upper[left : right + 1])
        lower[:] = [" ".join(filter(None, pair)) or None for pair in zip_longest(upper, lower)]
        upper[:] = [None] * len(upper)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | _Number)


def _as_text(rows: list[list[Any]], decimal: str) -> str:
    cells = [[_cell_text(value, decimal) for value in row] for row in rows]
    for row in cells:
        while row and not row[-1]:
            row.pop()
    width = max(map(len, cells), default=0)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in cells)
    return text.getvalue()


def _cell_text(value: Any, decimal: str) -> str:
    if _is_number(value):
        return spelled(value).replace(".", decimal)
    return " ".join(spelled(getattr(value, "value", value)).split())  # Errors have a value.


def _doubting_percentages(
    table: StoredTable, declared: Collection[str], names: Collection[str]
) -> Iterator[TablePart]:
    """For xls and ods files, whose number formats cannot be seen."""
    for part in table.parts(names):
        for name, column in part.columns.items():
            is_small = not (np.abs(column.values) > _LARGEST_FRACTION).any()
            if str(column.unit) == "%" and is_small and name not in declared:
                fault = (
                    "is ambiguous: a cell that shows 5% holds 0.05, and only xlsx files tell which "
                    f"do. If the cells show % signs, pass {units_option(name, '1')}; if not, "
                    f"{units_option(name, '%')}."
                )
                part.columns[name] = column._replace(fault=fault)
        yield part
