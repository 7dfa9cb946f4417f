"""Dask DataFrames, each partition of which is visited where it lives."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import Any

from eqdisc.data.dataset import Dataset, Result
from eqdisc.data.notation.headers import Header, parse_headers
from eqdisc.data.notation.unit_rows import header_texts
from eqdisc.data.objects import DASK_REFUSAL, ColumnReader, named_columns
from eqdisc.data.partitions.parts import Origins, TablePart
from eqdisc.data.partitions.source import Partitioned

_OPENING_ROWS = 1000


class DaskSource(Partitioned):
    def __init__(self, frame: Any) -> None:
        for partition in range(frame.npartitions):
            opening = frame.partitions[partition].map_partitions(_opening_rows).compute()
            if len(opening):  # A filter may have emptied the first partitions.
                break
        keys = [key for key, _ in named_columns(opening)]
        self._frame = frame
        self._headers = dict(zip(keys, parse_headers(header_texts(keys)), strict=True))
        self._reader = ColumnReader({})
        self._first_rows: dict[frozenset[str], list[int]] = {}
        notes = tuple(header.note for header in self._headers.values() if header.note)
        part = _part(opening, self._headers, self._reader)
        super().__init__(part._replace(notes=notes), "a Dask DataFrame")

    def map(self, function: Callable[[Dataset], Result], names: Iterable[str]) -> Iterator[Result]:
        import dask

        chosen = frozenset(self._checked(names))
        headers = {key: header for key, header in self._headers.items() if header.name in chosen}
        frames = self._frame[[key for key in self._frame.columns if key in headers]].to_delayed()
        convert = partial(_part, headers=headers, reader=self._reader)
        tools: Any = dask
        # Dask may merge partitions differently for each choice of columns.
        if chosen not in self._first_rows:
            survey = tools.delayed(partial(_survey, convert))
            lengths, origins = zip(*tools.compute(*map(survey, frames)), strict=True)
            self._first_rows[chosen] = [0, *accumulate(lengths[:-1])]
            self._set_origins(origins)
        visit = tools.delayed(partial(_visit, function, convert, self._origins))
        yield from tools.compute(*map(visit, frames, self._first_rows[chosen]))

    def refusal(self) -> str:
        return DASK_REFUSAL


def _opening_rows(frame: Any) -> Any:
    return frame.iloc[:_OPENING_ROWS]


def _part(frame: Any, headers: Mapping[Any, Header], reader: ColumnReader) -> TablePart:
    columns = {
        headers[key].name: reader.read(values, headers[key])
        for key, values in named_columns(frame)
        if key in headers
    }
    return TablePart(columns, len(frame))


def _survey(convert: Callable[[Any], TablePart], frame: Any) -> tuple[int, Origins]:
    return len(frame), convert(frame).origins()


def _visit(
    function: Callable[[Dataset], Result],
    convert: Callable[[Any], TablePart],
    origins: Origins,
    frame: Any,
    first_row: int,
) -> Result:
    return function(convert(frame).since(origins).dataset(first_row))
