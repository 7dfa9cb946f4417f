"""Files too large to hold, read afresh for each pass."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator

from eqdisc.data.dataset import Dataset, Result
from eqdisc.data.partitions.parts import StoredTable, TablePart, abridged
from eqdisc.data.partitions.source import Partitioned


class Stream(Partitioned):
    def __init__(self, table: StoredTable) -> None:
        opening = next(table.parts(table.names))
        super().__init__(opening._replace(notes=table.notes), table.file)
        self._table = table
        self._found: dict[str, None] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        """Includes what the passes so far have found further down the file."""
        return super().notes + abridged(self._found)

    def map(self, function: Callable[[Dataset], Result], names: Iterable[str]) -> Iterator[Result]:
        chosen = self._checked(names)
        if times := [name for name in self._times(chosen) if name not in self._origins]:
            found = (part.origins() for part in with_progress(self._table, times))
            self._set_origins(found)
        first_row = 0
        for part in with_progress(self._table, chosen):
            self._found.update(dict.fromkeys(part.notes))
            yield function(part.since(self._origins).dataset(first_row, self._table.file))
            first_row += part.length

    def refusal(self) -> str:
        return (
            f"This needs all rows in memory, but {self._table.file} is being streamed. "
            "Load it with eq.read(path), if it fits, and pass the result."
        )


def with_progress(table: StoredTable, names: Collection[str]) -> Iterator[TablePart]:
    """A pass over a table, with a progress bar if someone is watching standard error."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from table.parts(names)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(f"Reading {escape(table.file)}", total=table.size)
        for part in table.parts(names):
            yield part
            progress.advance(task, part.size)
