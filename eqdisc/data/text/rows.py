"""A block of lines into columns, with an account of every line that is not an ordinary row."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from eqdisc.data.formats.files import Block
from eqdisc.data.notation.cells import is_value
from eqdisc.data.notation.headers import under_header
from eqdisc.data.options import option
from eqdisc.data.partitions.parts import TablePart
from eqdisc.data.text.bulk import split_in_bulk
from eqdisc.data.text.plan import Plan, Split
from eqdisc.data.text.splitting import COMMENT, WHITESPACE, is_blank, records, split, split_at_gaps
from eqdisc.data.text.survey import has_units, is_header
from eqdisc.errors import EqdiscError

Oddities: TypeAlias = defaultdict[str, list[int]]
"""What was done about lines that are not ordinary rows, and their numbers."""

BULK_CHARACTERS = 200_000
"""Below this, importing Arrow would take longer than it saves."""
FOOTER_SKIPPED = "Totals or remarks below the table were skipped"
_FOOTER_LINES = 30
_SETTING = re.compile(r"[^\d:]+:(?: |$)")
_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|median|mittelwert|moyenne"
    r"|std\.?(?: ?dev\.?)?|stdev|sd|min(?:imum)?|max(?:imum)?|count):?",
    re.IGNORECASE,
)


def read_block(block: Block, plan: Plan, names: Collection[str]) -> TablePart:
    oddities: Oddities = defaultdict(list)
    body = _without_footer(block, plan, oddities) if block.is_last else block
    is_bulk = len(body.text) > BULK_CHARACTERS and not plan.fields[0].keeps_cells
    found = split_in_bulk(body, plan) if is_bulk else None
    column, lines = found or _split_by_row(body, plan, oddities)
    columns = {
        field.header.name: under_header(column(field), field.header)
        for field in plan.fields
        if field.header.name in names
    }
    if plan.has_flag_rows and (is_flag := column(plan.fields[0]).values < 0).any():
        oddities["Rows with a negative time mark events, and were skipped"] = lines[
            is_flag
        ].tolist()
        kept = np.flatnonzero(~is_flag)
        columns, lines = {name: own.take(kept) for name, own in columns.items()}, lines[kept]
    notes = tuple(lines_note(remark, numbers) for remark, numbers in oddities.items())
    return TablePart(columns, len(block.text), lines, notes)


def lines_note(remark: str, lines: Sequence[int]) -> str:
    shown = ", ".join(map(str, sorted(lines)[:5]))
    more = f" and {len(lines) - 5} more" if len(lines) > 5 else ""
    return f"{remark}: line{'s' * (len(lines) > 1)} {shown}{more}."


def _split_by_row(block: Block, plan: Plan, oddities: Oddities) -> Split:
    lines = block.lines()
    for index, line in enumerate(lines):
        if not line[:1].isdigit() and COMMENT.match(line):
            oddities["Comments among the rows were skipped"].append(block.first_line + index)
            lines[index] = ""
    rows, numbers = [], []
    first = plan.fields[0].position
    titles = {row[0] for row in plan.header_rows}
    for number, cells in records(lines, plan.delimiter, block.first_line):
        if len(cells) != plan.width or not cells[first][-1:].isdigit() or cells[first] in titles:
            cells = _mended(cells, lines[number - block.first_line], number, plan, oddities)
        if cells:
            rows.append(cells)
            numbers.append(number)
    columns = list(zip(*rows, strict=True)) or [()] * plan.width
    for position in set(range(plan.width)) - {field.position for field in plan.fields}:
        for number, cell in zip(numbers, columns[position], strict=True):
            if cell.strip():
                oddities[f"Cells in unnamed column {position + 1} were ignored"].append(number)

    def cells_at(position: int) -> list[str]:
        return list(map(str.strip, columns[position]))

    return (lambda field: field.read(cells_at)), np.array(numbers, np.intp)


def _mended(cells: list[str], line: str, number: int, plan: Plan, oddities: Oddities) -> list[str]:
    """A row with one cell for each column, or an empty list if the line is not a row."""
    if is_blank(line):
        return []
    cells = [cell.strip() for cell in cells]
    if tuple(filter(None, cells)) in plan.header_rows:
        oddities["Repeats of the header were skipped"].append(number)
        return []
    if plan.delimiter == WHITESPACE and len(cells) > plan.width == len(split_at_gaps(line)):
        cells = split_at_gaps(line)
    row = cells[: plan.width] + [""] * (plan.width - len(cells))
    if _heads_another_table(cells, row, plan):
        raise EqdiscError(
            f"Line {number} of {plan.file}, {line.strip()[:60]!r}, seems to head another table. "
            f"Choose one, as in {option('table', 1)}, or start the line with # to skip it."
        )
    if len(cells) == plan.width and (any(cells[1:]) or plan.fields[0].format.is_text):
        return row
    is_prose = not any(cells[1:]) or (plan.delimiter == WHITESPACE and not is_value(cells[0]))
    if is_prose and len(plan.fields) > 1 and not _starts_like_a_number(cells[0], plan):
        oddities["Lines of text among the rows were skipped"].append(number)
        return []
    if any(cells[plan.width :]) or (plan.delimiter == WHITESPACE and len(cells) < plan.width):
        raise EqdiscError(
            f"Line {number} of {plan.file} has {len(cells)} cell(s), not {plan.width}: "
            f"{line[:60]!r}. Correct it (write NA for a missing cell), or skip it with a #."
        )
    if len(cells) <= plan.fields[-1].position:
        oddities["The last cells of short rows were taken as missing"].append(number)
    return row


def _heads_another_table(cells: list[str], row: list[str], plan: Plan) -> bool:
    """For what ``tables`` leaves alone: rows that start with labels, and blocks after the first."""
    if any(cell[-1:].isdigit() for cell in cells):
        return False
    over_numbers = {row[field.position] for field in plan.fields if not field.format.is_text}
    words = list(over_numbers - plan.fields[0].format.missing)
    return (len(words) > 1 or has_units(words)) and is_header(cells, plan.delimiter, plan.width)


def _starts_like_a_number(cell: str, plan: Plan) -> bool:
    first = plan.fields[0].format
    is_label_in_short_row = first.is_text and plan.delimiter == WHITESPACE
    is_numeric = cell.lstrip("+-−.")[:1].isdigit() or is_value(cell)
    return is_label_in_short_row or is_numeric or cell in first.missing


def _without_footer(block: Block, plan: Plan, oddities: Oddities) -> Block:
    """Drops closing remarks and rows of totals, which would pass for measurements."""
    earlier, *tail = block.text.rsplit("\n", _FOOTER_LINES + 1)
    lines = [earlier, *tail[:-1]]
    first = int(len(tail) > _FOOTER_LINES)  # Then lines[0] holds all that comes before.
    end = len(lines)
    while end > max(first, 1) and _may_be_footer(lines[:end], plan):
        end -= 1
    footer = [index for index in range(end, len(lines)) if not is_blank(lines[index])]
    if end == len(lines):
        return block
    text = "\n".join(lines[:end]) + "\n"
    if footer:
        start = block.first_line + text.count("\n") - end
        oddities[FOOTER_SKIPPED] = [start + i for i in footer]
    return Block(text, block.first_line, is_last=True)


def _may_be_footer(lines: Sequence[str], plan: Plan) -> bool:
    """Judges the last of these lines."""
    line = lines[-1]
    if is_blank(line) or COMMENT.match(line):
        return True
    cells = split(line, plan.delimiter)
    filled = list(filter(None, cells))
    if not filled or line.count('"') % 2:
        return False
    first = plan.fields[0]
    is_set_apart = is_blank(lines[-2]) or _SETTING.match(filled[0]) is not None
    if _SUMMARY.fullmatch(filled[0]):
        if not first.format.is_text:
            return True
        # Among labels, a lone "max", or a word that other rows have too, is a category.
        is_lone = not is_set_apart and not _SUMMARY.match(lines[-2])
        is_extreme = filled[0].lower().startswith(("min", "max", "count"))
        return not (is_lone and is_extreme) and not any(filled[0] in other for other in lines[:-1])
    if first.format.is_text:
        return is_set_apart and not any(map(is_value, filled[1:]))
    if not cells[0] or _starts_like_a_number(cells[0], plan):
        return False
    return is_set_apart or len(cells) != plan.width or len(filled) == 1 < len(plan.fields)
