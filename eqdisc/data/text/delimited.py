"""Delimited text: settles from the first block how to read it, then reads every block alike."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise

from eqdisc.data.formats import files
from eqdisc.data.formats.ecsv import ECSV_MARK, ecsv_header
from eqdisc.data.formats.files import Block, File
from eqdisc.data.notation.cells import MISSING, choose_formats, is_value
from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.notation.timestamps import is_clock, is_timestamp
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.parts import Part, Table
from eqdisc.data.text.layout import Layout, find_layout
from eqdisc.data.text.plan import Field, Plan, dated
from eqdisc.data.text.rows import read_block
from eqdisc.data.text.splitting import COMMENT, Shape, find_shape, split, spread
from eqdisc.errors import EqdiscError

_SAMPLE_CELLS = 2000
_FEWEST_SAMPLE_LINES = 20


def text_table(file: File, options: ReadOptions) -> Table:
    encoding = options.get("encoding") or files.encoding_of(file)
    opening = next(files.blocks(file, encoding), None)
    if opening is None or opening.text.isspace():
        raise EqdiscError(f"{file.name} is empty.")
    if 10 * opening.text[:1000].count("\0") > len(opening.text[:1000]):
        raise files.not_text(file)
    lines = opening.lines()
    known_units: Mapping[str, str] = {}
    if opening.text.startswith(ECSV_MARK):
        known_units, options = ecsv_header(lines, options, file.name)
    shape = find_shape(lines[options.get("header_line") or 0 :], options, file.name)
    layout = find_layout(lines, shape, options, file.name)
    if known_units:
        layout = layout._replace(units=[known_units.get(name, "") for name in layout.names])
    plan = _plan(lines[layout.first_data_line - 1 :], shape, layout, options, file.name)
    names = tuple(field.header.name for field in plan.fields)
    notes = layout.notes + tuple(field.header.note for field in plan.fields if field.header.note)
    parts = partial(_parts, file, encoding, layout.first_data_line, plan)
    return Table(file.name, names, file.size, parts, notes)


def _parts(
    file: File, encoding: str, first_line: int, plan: Plan, names: Collection[str]
) -> Iterator[Part]:
    blocks = files.blocks(file, encoding)
    opening = next(blocks)
    body = Block(opening.text.split("\n", first_line - 1)[-1], first_line, opening.is_last)
    for block in chain([body], blocks):
        yield read_block(block, plan, names)


def _plan(
    lines: Sequence[str], shape: Shape, layout: Layout, options: ReadOptions, file: str
) -> Plan:
    width = max(shape.width, len(layout.names))
    columns = _sample_columns(lines, shape, width)
    titles = _padded(layout.names, width)
    # Spacer columns and trailing separators have neither a name nor any content.
    positions = [i for i in range(width) if titles[i] or any(columns[i])]
    dates = {b: a for a, b in pairwise(positions) if _is_date_then_clock(columns[a], columns[b])}
    for clock, date in dates.items():
        columns[clock] = dated(columns[date], columns[clock])
    doubtful_mark = "." if shape.delimiter == ";" else ","
    formats = choose_formats([columns[i] for i in positions], options, doubtful_mark)
    for index, position in enumerate(positions):
        if position in dates.values():
            formats[index] = formats[index]._replace(time_format="", is_text=True, fault="")
            titles[position] = titles[position] or "date"
        elif not titles[position] and formats[index].time_format:
            titles[position] = "time"
        elif position == 0 and layout.names and not titles[0] and _counts_rows(lines, shape):
            formats[index], titles[0] = formats[index]._replace(is_index=True), "index"
    units = _padded(layout.units, width)
    headers = parse_headers(
        [titles[i] for i in positions], [units[i] for i in positions], options.get("units")
    )
    fields = tuple(map(Field, positions, headers, formats, map(dates.get, positions)))
    header_rows = [_padded(row, width) for row in (layout.names, layout.units)]
    # A header of numbers cannot be told from a row of data when it comes again.
    repeats = tuple(row for row in header_rows if _has_word_over_numbers(row, fields))
    return Plan(file, shape.delimiter, width, fields, repeats)


def _has_word_over_numbers(row: Sequence[str], fields: Sequence[Field]) -> bool:
    cells = [row[field.position] for field in fields if not field.format.is_text]
    return any(cell not in MISSING and not is_value(cell) for cell in cells)


def _sample_columns(lines: Sequence[str], shape: Shape, width: int) -> list[Sequence[str]]:
    chosen = spread(lines, max(_SAMPLE_CELLS // (2 * width), _FEWEST_SAMPLE_LINES))
    rows = [split(line, shape.delimiter) for line in chosen if not COMMENT.match(line)]
    fitting = [row for row in rows if len(row) >= shape.width and any(map(is_value, row))]
    return list(zip(*(_padded(row, width) for row in fitting or shape.rows), strict=True))


def _padded(cells: Sequence[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def _is_date_then_clock(left: Sequence[str], right: Sequence[str]) -> bool:
    date, clock = left[len(left) // 2], right[len(right) // 2]
    return ":" not in date and is_timestamp(date) and is_clock(clock)


def _counts_rows(lines: Sequence[str], shape: Shape) -> bool:
    """Whether the first column holds whole numbers only, as an index saved by pandas or R does."""
    cells = [split(line, shape.delimiter)[:1] for line in lines[:_FEWEST_SAMPLE_LINES]]
    return all(cell.isdecimal() for cell in chain.from_iterable(cells) if cell)
