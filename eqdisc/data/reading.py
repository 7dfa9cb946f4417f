"""The ways in: from anything that holds a table to a Dataset or a Source."""

import os
from pathlib import Path
from typing import IO, Any, Unpack

from eqdisc.data.dataset import Dataset
from eqdisc.data.formats.files import locate
from eqdisc.data.formats.parquet import parquet_folder, parquet_table
from eqdisc.data.formats.workbooks import workbook_table
from eqdisc.data.objects import is_dask
from eqdisc.data.options import ReadOptions, checked
from eqdisc.data.partitions.dask_frames import DaskSource
from eqdisc.data.partitions.parts import StoredTable, whole
from eqdisc.data.partitions.source import Partitioned, Source
from eqdisc.data.partitions.streaming import Stream, with_progress
from eqdisc.data.text.delimited import text_table
from eqdisc.errors import EqdiscError

LARGE_BYTES = 64_000_000
"""A larger table is streamed where that is possible, and shows its progress."""

_BY_SIGNATURE = {
    b"PAR1": parquet_table,
    b"PK\x03\x04": workbook_table,
    b"\xd0\xcf\x11\xe0": workbook_table,
}


def read(path: str | os.PathLike[str] | IO[Any], **options: Unpack[ReadOptions]) -> Dataset:
    """Read a table as it was saved: delimited or aligned text, a workbook, Parquet or ECSV.

    The delimiter, the decimal mark, the header, a row of units and the encoding are found from
    the content. Where the content allows two readings, an error names the option that decides.

    Args:
        path: A path, a folder of Parquet parts, an open file, or "-" for standard input.
        **options: `delimiter`, `decimal`, `thousands`, `header_line`, `units_line`, `units`,
            `missing`, `time_format`, `sheet`, `table` and `encoding`; see `ReadOptions`.

    >>> from io import StringIO
    >>> read(StringIO("Run 7\\nt (s);v/km h-1\\n0,5;12,0\\n1,0;23,5"))
    Dataset of 2 rows
    t  s     0.5 to 1
    v  km/h  12 to 23.5
    """
    return _loaded(_table(path, options))


def as_dataset(data: Any) -> Dataset:
    """All rows in memory, from a Dataset, a path, a DataFrame or a mapping of columns."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, Partitioned):
        raise EqdiscError(data.refusal())
    return read(data) if _is_file(data) else Dataset(data)


def as_source(data: Any, **options: Unpack[ReadOptions]) -> Source:
    """As :func:`as_dataset`, but a large file is streamed and a Dask DataFrame stays put."""
    if isinstance(data, Dataset | Partitioned):
        return data
    if is_dask(data):
        return DaskSource(data)
    if not _is_file(data):
        return Dataset(data)
    table = _table(data, options)
    return Stream(table) if table.size > LARGE_BYTES else _loaded(table)


def _is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) or callable(getattr(data, "readline", None))


def _table(path: Any, options: ReadOptions) -> StoredTable:
    options = checked(options)
    if isinstance(path, str | os.PathLike) and os.path.isdir(folder := os.path.expanduser(path)):
        return parquet_folder(Path(folder), options)
    file = locate(path)
    with file.open() as stream:
        signature = stream.read(4)
    return _BY_SIGNATURE.get(signature, text_table)(file, options)


def _loaded(table: StoredTable) -> Dataset:
    is_large = table.size > LARGE_BYTES
    return whole(table, with_progress(table, table.names) if is_large else table.parts(table.names))
