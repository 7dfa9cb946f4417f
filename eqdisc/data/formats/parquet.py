"""Parquet files, and folders of them, a batch of rows at a time."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from eqdisc.data.column import Column
from eqdisc.data.formats.ecsv import astropy_header, with_masks
from eqdisc.data.formats.files import File, locate
from eqdisc.data.notation.headers import Header, parse_headers
from eqdisc.data.notation.unit_rows import header_texts
from eqdisc.data.objects import ColumnReader, arrow_array
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.parts import StoredTable, TablePart
from eqdisc.errors import EqdiscError

BATCH_CELLS = 400_000
_BYTES_PER_CELL = 8
_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")


def parquet_table(file: File, options: ReadOptions) -> StoredTable:
    return _table(file.name, [(file, {})], options)


def parquet_folder(folder: Path, options: ReadOptions) -> StoredTable:
    """The parts that Dask, Spark or Arrow write. A subfolder named ``T=300`` gives a column."""
    paths = [
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.suffix in (".parquet", ".parq", ".pq") and path.is_file()
    ]
    paths = [path for path in paths if not any(part.startswith(("_", ".")) for part in path.parts)]
    if not paths:
        raise EqdiscError(f"Cannot read {folder}: it is a folder without Parquet files.")
    # Part 2 comes before part 10.
    paths.sort(key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
    pieces = [
        (locate(folder / path), dict(unquote(p).split("=", 1) for p in path.parts[:-1] if "=" in p))
        for path in paths
    ]
    return _table(folder.name, pieces, options)


def _table(
    title: str, pieces: Sequence[tuple[File, dict[str, str]]], options: ReadOptions
) -> StoredTable:
    rows, layouts, schema = 0, [], None
    for file, constants in pieces:
        with _opened(file) as parquet:
            schema, rows = parquet.schema_arrow, rows + parquet.metadata.num_rows
        keys = _keys(schema, file.name) | {name: name for name in constants}
        layouts.append((keys, _units(schema, file.name)))
        if layouts[-1] != layouts[0]:
            raise EqdiscError(
                f"In {title}, {file.name} has other columns or units than {pieces[0][0].name}. "
                "Read the files one by one."
            )
    keys, units = layouts[0]
    if not rows or not keys:
        raise EqdiscError(f"{title} has no rows of numbers.")
    titles = header_texts(list(keys.values()))
    headers = parse_headers(titles, [units.get(field, "") for field in keys], options.get("units"))
    table = StoredTable(
        title,
        tuple(header.name for header in headers),
        rows * len(keys) * _BYTES_PER_CELL,
        partial(_parts, pieces, dict(zip(keys, headers, strict=True)), options),
        tuple(header.note for header in headers if header.note),
    )
    return with_masks(table) if schema and b"table_meta_yaml" in (schema.metadata or {}) else table


def _keys(schema: Any, file: str) -> dict[str, Any]:
    """For each field, its key in the table that was saved; an index of pandas comes first."""
    if len(set(schema.names)) < len(schema.names):
        raise EqdiscError(f"{file} has two columns of the same name. Rename one of them.")
    saved = schema.pandas_metadata or {}
    indexes = [index for index in saved.get("index_columns", ()) if index in schema.names]
    keys: dict[str, Any] = {name: name for name in _ranges(schema)}
    for name in dict.fromkeys([*indexes, *schema.names]):
        if not name.startswith(_UNNAMED_INDEX):
            keys[name] = name
        elif str(schema.field(name).type).startswith(("timestamp", "duration")):
            keys[name] = "time"
        if len(saved.get("column_indexes", ())) > 1 and name.startswith("("):
            with suppress(ValueError, SyntaxError):
                keys[name] = ast.literal_eval(name)
    return keys


def _ranges(schema: Any) -> dict[str, range]:
    """Named indexes that count in even steps, of which pandas saves only the ends."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }


def _units(schema: Any, file: str) -> dict[str, str]:
    if astropy := (schema.metadata or {}).get(b"table_meta_yaml"):
        return astropy_header(astropy.decode(errors="replace"), file)[0]
    units = {}
    for field in schema:
        if unit := (own := field.metadata or {}).get(b"unit", own.get(b"units")):
            units[field.name] = unit.decode(errors="replace")
    return units


def _parts(
    pieces: Sequence[tuple[File, dict[str, str]]],
    headers: Mapping[str, Header],
    options: ReadOptions,
    names: Collection[str],
) -> Iterator[TablePart]:
    reader = ColumnReader(options)
    wanted = {field: header for field, header in headers.items() if header.name in names}
    for file, constants in pieces:
        with _opened(file) as parquet:
            schema, start = parquet.schema_arrow, 0
            stored, ranges = [field for field in wanted if field in schema.names], _ranges(schema)
            for batch in parquet.iter_batches(BATCH_CELLS // len(wanted) + 1, columns=stored):
                arrays = {field: np.full(len(batch), text) for field, text in constants.items()}
                for field, whole in ranges.items():
                    arrays[field] = whole.start + whole.step * (start + np.arange(len(batch)))
                arrays |= {field: arrow_array(batch.column(field)) for field in stored}
                columns = {h.name: reader.read(arrays[field], h) for field, h in wanted.items()}
                for field in stored if options.get("keep_cells") else ():
                    name = wanted[field].name
                    columns[name] = _with_cells(columns[name], batch.column(field), wanted[field])
                yield TablePart(columns, len(batch) * len(headers) * _BYTES_PER_CELL)
                start += len(batch)


def _with_cells(column: Column, array: Any, header: Header) -> Column:
    """Long integers and time zones are what a column of floats cannot give back."""
    if header.unit is not None or not str(array.type).startswith(("int", "uint", "timestamp")):
        return column
    cells = ["" if value is None else str(value) for value in array.to_pylist()]
    return column._replace(cells=np.array(cells, object))


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with file.open() as stream:
            # Buffered reading keeps a large row group from being loaded whole.
            yield parquet.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise EqdiscError(f"{file.name} is not a readable Parquet file: {error}") from None
