"""Splits a large block of ordinary rows with Arrow; anything unusual is left to ``rows``."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from eqdisc.data.column import Column, time_column
from eqdisc.data.formats.files import Block
from eqdisc.data.notation.cells import number_column, text_column
from eqdisc.data.objects import arrow_array
from eqdisc.data.text.plan import Field, Plan, Split
from eqdisc.data.text.splitting import COMMENT, WHITESPACE

_COMMENT_LINE = re.compile(r"\n" + COMMENT.pattern, COMMENT.flags)
_SPACE, _NEWLINE = b" \n"


def split_in_bulk(block: Block, plan: Plan) -> Split | None:
    """None unless every line is a plain row or empty."""
    numeric = [field for field in plan.fields if field.format.is_plain]
    if not numeric or len({field.format.decimal for field in numeric}) > 1:
        return None
    if len(numeric) < len(plan.fields) and _text_needs_care(block.text, plan.delimiter):
        return None
    content = block.content
    table = _parse(_single_spaced(content) if plan.delimiter == WHITESPACE else content, plan)
    if table is None or table.num_rows != block.line_count:
        return None
    numbers = {field.position: arrow_array(table.column(field.position)) for field in numeric}
    rows = np.arange(table.num_rows)
    if all(table.column(position).null_count for position in numbers):
        empty = np.logical_and.reduce([np.isnan(values) for values in numbers.values()])
        lines = block.lines()
        if any(lines[row] for row in rows[empty].tolist()):
            return None
        rows = rows[~empty]

    def column(field: Field) -> Column:
        if field.position in numbers:
            found = number_column(numbers[field.position], field.format)
        else:
            found = _from_text(table, field)
        return found if len(rows) == table.num_rows else found.take(rows)

    return column, block.first_line + rows


def _text_needs_care(text: str, delimiter: str) -> bool:
    """Whether Arrow might take a comment or a stray quotation mark for part of a label."""
    if '"' in text and (delimiter == WHITESPACE or f'{delimiter} "' in text or text.count('"') % 2):
        return True
    return "#" in text or _COMMENT_LINE.search("\n" + text) is not None


def _from_text(table: Any, field: Field) -> Column:
    import pyarrow as pa

    cells = table.column(field.position).combine_chunks()
    if not field.format.time_format:
        coded = cells.dictionary_encode()  # Each distinct label is read once.
        codes = arrow_array(coded.indices)
        return text_column(_stripped(coded.dictionary), field.format).take(codes.astype(np.intp))
    if field.format.time_format == "ymd" and field.date_position is None and not field.format.fault:
        with suppress(pa.ArrowInvalid):
            ticks = cells.cast(pa.timestamp("us")).cast(pa.int64())
            return time_column(arrow_array(ticks).view("datetime64[us]"))
    return field.read(lambda position: _stripped(table.column(position)))


def _stripped(strings: Any) -> list[str]:
    return list(map(str.strip, strings.to_pylist()))


def _parse(content: bytes, plan: Plan) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    types = dict.fromkeys(map(str, range(plan.width)), pa.null())
    for field in plan.fields:
        types[str(field.position)] = pa.float64() if field.format.is_plain else pa.string()
    form = next(field.format for field in plan.fields if field.format.is_plain)
    try:
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=list(types)),
            csv.ParseOptions(delimiter=plan.delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types, null_values=list(form.missing), decimal_point=form.decimal
            ),
        )
    except pa.ArrowInvalid:
        return None


def _single_spaced(content: bytes) -> bytes:
    """Aligned columns with one space between cells and none at either end of a line."""
    codes = np.frombuffer(content.replace(b"\t", b" "), np.uint8)
    ends_a_cell = (codes[:-1] != _SPACE) & (codes[:-1] != _NEWLINE)
    keep = codes != _SPACE
    keep[1:] |= ends_a_cell
    squeezed: bytes = codes[keep].tobytes()
    return squeezed.replace(b" \n", b"\n")
