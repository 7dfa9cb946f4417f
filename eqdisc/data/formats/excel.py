"""A worksheet as tab-separated text, so that it is read by the same rules as any other table."""

import csv
import io
import warnings
from typing import Any

from eqdisc.data.formats.files import File
from eqdisc.data.objects import spelled
from eqdisc.data.options import ReadOptions, option
from eqdisc.data.partitions.parts import Table
from eqdisc.data.text.delimited import text_table
from eqdisc.errors import EqdiscError, suggestion


def excel_table(file: File, options: ReadOptions) -> Table:
    import openpyxl

    decimal = options.get("decimal") or "."
    with file.open() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and extensions, which are not read.
        try:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = _chosen_sheet(book.worksheets, options.get("sheet"), file.name)
            text = _as_text(sheet, decimal)
        except EqdiscError:
            raise
        except Exception as error:  # A damaged archive fails in zipfile, XML or openpyxl.
            raise EqdiscError(
                f"{file.name} is not a readable xlsx workbook ({error}). Save it as xlsx or CSV."
            ) from None
    fixed: ReadOptions = {"delimiter": "\t", "decimal": decimal, "encoding": "utf-8"}
    return text_table(File.holding(text, file.name), options | fixed)


def _chosen_sheet(sheets: list[Any], wanted: str | int | None, file: str) -> Any:
    if wanted is None:
        filled = [sheet for sheet in sheets if len(sheets) > 1 and _has_numbers(sheet)] or sheets[
            :1
        ]
        if len(filled) > 1:
            raise EqdiscError(
                f"{file} has numbers on the sheets {', '.join(repr(s.title) for s in filled)}. "
                f"Choose one, as in {option('sheet', filled[0].title)}."
            )
        return filled[0]
    by_title = {sheet.title: sheet for sheet in sheets}
    choices = {str(number): sheet for number, sheet in enumerate(sheets, 1)} | by_title
    if str(wanted) not in choices:
        raise EqdiscError(
            f"{file} has no sheet {wanted!r}.{suggestion(str(wanted), by_title)} Its sheets, which "
            f"may also be counted from 1, are {', '.join(map(repr, by_title))}."
        )
    return choices[str(wanted)]


def _has_numbers(sheet: Any) -> bool:
    """Whether it has two rows of numbers; a cover sheet may have a date or a version."""
    sheet.reset_dimensions()
    rows = (
        row
        for row in sheet.iter_rows(values_only=True)
        if any(isinstance(value, int | float) for value in row)
    )
    return next(rows, None) is not None and next(rows, None) is not None


def _as_text(sheet: Any, decimal: str) -> str:
    sheet.reset_dimensions()  # Some programs record too small an extent.
    rows = [[_cell_text(cell, decimal) for cell in row] for row in sheet.iter_rows()]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _cell_text(cell: Any, decimal: str) -> str:
    value = cell.value
    if not isinstance(value, int | float):
        return " ".join(spelled(value).split())
    # A cell that shows 5% holds 0.05, which must not become 0.05 % under a "[%]" header.
    is_percentage = cell.number_format.endswith("%") and not cell.number_format.endswith("\\%")
    return (f"{100 * value:.15g}%" if is_percentage else spelled(value)).replace(".", decimal)
