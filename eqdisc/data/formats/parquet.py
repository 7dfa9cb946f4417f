"""Parquet files, a batch of rows at a time."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from eqdisc.data.formats.arrow import arrow_array
from eqdisc.data.formats.ecsv import astropy_header
from eqdisc.data.formats.files import File
from eqdisc.data.notation.headers import Header, parse_headers
from eqdisc.data.objects import ColumnReader
from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.parts import Part, Table
from eqdisc.errors import EqdiscError

BATCH_CELLS = 400_000
_BYTES_PER_CELL = 8


def parquet_table(file: File, options: ReadOptions) -> Table:
    with _opened(file) as parquet:
        schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    # pandas saves an unnamed index under a name of its own.
    fields = [f for f in schema if not f.name.startswith("__index_level_") or "time" in str(f.type)]
    if not rows or not fields:
        raise EqdiscError(f"{file.name} has no rows of numbers.")
    if len({field.name for field in fields}) < len(fields):
        raise EqdiscError(f"{file.name} has two columns of the same name. Rename one of them.")
    astropy = (schema.metadata or {}).get(b"table_meta_yaml")
    known = astropy_header(astropy.decode(errors="replace"), file.name)[0] if astropy else {}
    units = [known.get(field.name) or _own_unit(field) for field in fields]
    titles = ["time" if f.name.startswith("__index_level_") else f.name for f in fields]
    headers = parse_headers(titles, units, options.get("units"))
    by_field = {field.name: header for field, header in zip(fields, headers, strict=True)}
    return Table(
        file.name,
        tuple(header.name for header in headers),
        rows * len(fields) * _BYTES_PER_CELL,
        partial(_parts, file, by_field, ColumnReader(options)),
        tuple(header.note for header in headers if header.note),
    )


def _own_unit(field: Any) -> str:
    metadata = field.metadata or {}
    return str(metadata.get(b"unit", metadata.get(b"units", b"")).decode(errors="replace"))


def _parts(
    file: File, headers: Mapping[str, Header], reader: ColumnReader, names: Collection[str]
) -> Iterator[Part]:
    wanted = {field: header for field, header in headers.items() if header.name in names}
    with _opened(file) as parquet:
        for batch in parquet.iter_batches(BATCH_CELLS // len(wanted) + 1, columns=list(wanted)):
            columns = {
                header.name: reader.read(arrow_array(batch.column(field)), header)
                for field, header in wanted.items()
            }
            yield Part(columns, batch.num_rows * len(headers) * _BYTES_PER_CELL)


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
