"""Delimited text: settles from the first block how to read it, then reads every block alike."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice, pairwise, repeat, zip_longest

from eqdisc.data.formats import files
from eqdisc.data.formats.ecsv import ECSV_MARK, ecsv_header, with_masks
from eqdisc.data.formats.files import Block, File
from eqdisc.data.notation.cells import MISSING, choose_formats, is_value
from eqdisc.data.notation.headers import parse_headers
from eqdisc.data.notation.timestamps import is_clock, is_timestamp
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.parts import StoredTable, TablePart
from eqdisc.data.text.layout import TextLayout, find_layout
from eqdisc.data.text.plan import Field, Plan, dated
from eqdisc.data.text.rows import FOOTER_SKIPPED, lines_note, read_block
from eqdisc.data.text.splitting import COMMENT, RowShape, find_shape, is_blank, split, spread
from eqdisc.data.text.survey import MOST_HEADER_LINES
from eqdisc.data.text.tables import chosen_table
from eqdisc.errors import EqdiscError

_SAMPLE_CELLS = 2000
_FEWEST_SAMPLE_LINES = 20


def text_table(file: File, options: ReadOptions) -> StoredTable:
    blocks = partial(files.blocks, file, options.get("encoding") or files.encoding_of(file))
    opening = next(blocks(), None)
    if opening is None or opening.text.isspace():
        raise EqdiscError(f"{file.name} is empty.")
    if options.get("table") and not opening.is_last:
        opening = Block("".join(block.text for block in blocks()), 1, is_last=True)
    lines = opening.lines()
    known_units: Mapping[str, str] = {}
    if opening.text.startswith(ECSV_MARK):
        known_units, options = ecsv_header(lines, options, file.name)
    extent, notes = chosen_table(opening.text, lines, options, file.name)
    is_last = opening.is_last or not extent.is_last
    if is_last:
        footer = [n + 1 for n in range(extent.stop, len(lines)) if not is_blank(lines[n])]
        if footer and extent.is_last:
            notes.append(lines_note(FOOTER_SKIPPED, footer))
        del lines[extent.stop :]
    lines[: extent.top] = [""] * extent.top
    shape = find_shape(
        lines[max(extent.start, options.get("header_line") or 0) :], options, file.name
    )
    layout = find_layout(lines, extent.start, shape, options, file.name)
    if known_units:
        layout = layout._replace(units=[known_units.get(name, "") for name in layout.names])
    rows = lines[layout.first_data_line - 1 :]
    plan = _plan(lines[: layout.first_data_line - 1], rows, shape, layout, options, file.name)
    names = tuple(field.header.name for field in plan.fields)
    notes += layout.notes + [field.header.note for field in plan.fields if field.header.note]
    body = Block("\n".join([*rows, ""]), layout.first_data_line, is_last)
    table = StoredTable(
        file.name, names, file.size, partial(_parts, body, blocks, plan), tuple(notes)
    )
    return with_masks(table) if known_units else table


def _parts(
    body: Block, blocks: Callable[[], Iterator[Block]], plan: Plan, names: Collection[str]
) -> Iterator[TablePart]:
    for block in chain([body], [] if body.is_last else islice(blocks(), 1, None)):
        yield read_block(block, plan, names)


def _plan(
    above: Sequence[str],
    lines: Sequence[str],
    shape: RowShape,
    layout: TextLayout,
    options: ReadOptions,
    file: str,
) -> Plan:
    width = max(shape.width, len(layout.names))
    columns = _sample_columns(lines, shape, width)
    titles = _padded(layout.names, width)
    # Spacer columns and trailing separators have neither a name nor any content.
    positions = [i for i in range(layout.first_column, width) if titles[i] or any(columns[i])]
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
        elif position == 0 and any(layout.names) and not titles[0] and _counts_rows(lines, shape):
            formats[index], titles[0] = formats[index]._replace(is_index=True), "index"
    units = _padded(layout.units, width)
    headers = parse_headers(
        [titles[i] for i in positions], [units[i] for i in positions], options.get("units")
    )
    kept = repeat(bool(options.get("keep_cells")))
    fields = tuple(map(Field, positions, headers, formats, map(dates.get, positions), kept))
    header_rows = (split(line, shape.delimiter) for line in above[-MOST_HEADER_LINES:])
    # A header of numbers cannot be told from a row of data when it comes again.
    repeats = {
        tuple(filter(None, row)) for row in header_rows if _has_word_over_numbers(row, fields)
    }
    return Plan(file, shape.delimiter, width, fields, frozenset(repeats), layout.has_flag_rows)


def _has_word_over_numbers(row: Sequence[str], fields: Sequence[Field]) -> bool:
    cells = [row[f.position] for f in fields if f.position < len(row) and not f.format.is_text]
    return any(cell not in MISSING and not is_value(cell) for cell in cells)


def _sample_columns(lines: Sequence[str], shape: RowShape, width: int) -> list[Sequence[str]]:
    chosen = spread(lines, max(_SAMPLE_CELLS // (2 * width), _FEWEST_SAMPLE_LINES))
    rows = [split(line, shape.delimiter) for line in chosen if not COMMENT.match(line)]
    fitting = [row for row in rows if len(row) >= shape.width and any(map(is_value, row))]
    columns = zip_longest(*fitting or shape.rows, fillvalue="")
    return list(islice(chain(columns, repeat([""])), width))


def _padded(cells: list[str], width: int) -> list[str]:
    return [*cells[:width], *[""] * (width - len(cells))]


def _is_date_then_clock(left: Sequence[str], right: Sequence[str]) -> bool:
    date, clock = left[len(left) // 2], right[len(right) // 2]
    return ":" not in date and is_timestamp(date) and is_clock(clock)


def _counts_rows(lines: Sequence[str], shape: RowShape) -> bool:
    """Whether the first column holds whole numbers only, as an index saved by pandas or R does."""
    cells = [split(line, shape.delimiter)[:1] for line in lines[:_FEWEST_SAMPLE_LINES]]
    return all(cell.isdecimal() for cell in chain.from_iterable(cells) if cell)
