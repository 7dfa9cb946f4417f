"""Splits a large block of ordinary rows with Arrow; anything unusual is left to ``rows``."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data.arrow import arrow_floats
from eqdisc.data.files import Block
from eqdisc.data.text.plan import Plan
from eqdisc.data.text.splitting import COMMENT, WHITESPACE

Cells: TypeAlias = Callable[[int], Floats | list[str]]
"""Gives the column at a position, as numbers or else as stripped text."""

_COMMENT_LINE = re.compile(r"\n" + COMMENT.pattern, COMMENT.flags)
_SPACE, _NEWLINE = b" \n"


def split_in_bulk(block: Block, plan: Plan) -> tuple[Cells, Indices] | None:
    """The columns and the line of each row, or None unless every line is a plain row or empty."""
    numeric = [field for field in plan.fields if field.format.is_plain]
    if not numeric or len({field.format.decimal for field in numeric}) > 1:
        return None
    if numeric[0].position and _COMMENT_LINE.search("\n" + block.text):
        return None
    if len(numeric) < len(plan.fields) and f'{plan.delimiter} "' in block.text:
        return None  # Arrow would keep the quotation marks.
    content = block.content
    table = _parse(_single_spaced(content) if plan.delimiter == WHITESPACE else content, plan)
    if table is None or table.num_rows != block.line_count:
        return None
    numbers = {field.position: arrow_floats(table.column(field.position)) for field in numeric}
    rows = np.arange(table.num_rows)
    if all(table.column(position).null_count for position in numbers):
        empty = np.logical_and.reduce([np.isnan(values) for values in numbers.values()])
        lines = block.lines()
        if any(lines[row] for row in rows[empty].tolist()):
            return None
        rows = rows[~empty]

    def cells(position: int) -> Floats | list[str]:
        is_whole = len(rows) == table.num_rows
        if position in numbers:
            return numbers[position] if is_whole else numbers[position][rows]
        column = table.column(position)
        return list(map(str.strip, (column if is_whole else column.take(rows)).to_pylist()))

    return cells, block.first_line + rows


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
