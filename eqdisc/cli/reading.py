"""The options for reading tables, and the account of how each was read."""

import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eqdisc.cli.arguments import given_only, items, option, pairs, switch
from eqdisc.cli.streams import tell

if TYPE_CHECKING:
    from eqdisc.data import Dataset, Source

_PANEL = "Reading"
_MOST_COLUMNS_SHOWN = 40

TABLE_HELP = "A table: text, a workbook, Parquet or ECSV; '-' for standard input."
TableFile = Annotated[str, typer.Argument(help=TABLE_HELP, metavar="FILE", show_default=False)]


@dataclass(frozen=True)
class ReadFlags:
    """``ReadOptions`` as flags."""

    units: Annotated[
        list[str] | None, option(_PANEL, "Set a column's unit, as in 'x=mm'.", "NAME=UNIT")
    ] = None
    missing: Annotated[
        list[str] | None, option(_PANEL, "A cell that means no value; repeatable.", "MARK")
    ] = None
    delimiter: Annotated[str | None, option(_PANEL, "A character, 'tab' or 'space'.", "MARK")] = (
        None
    )
    decimal: Annotated[str | None, option(_PANEL, "The decimal mark.", "MARK")] = None
    thousands: Annotated[str | None, option(_PANEL, "The thousands mark.", "MARK")] = None
    header_line: Annotated[int | None, option(_PANEL, "From 1; 0 for none.", "N")] = None
    units_line: Annotated[int | None, option(_PANEL, "From 1; 0 for none.", "N")] = None
    time_format: Annotated[
        str | None, option(_PANEL, "dmy, mdy, ymd, hm, ms or a strptime pattern.", "FORMAT")
    ] = None
    sheet: Annotated[str | None, option(_PANEL, "A title, or a number from 1.", "SHEET")] = None
    table: Annotated[str | None, option(_PANEL, "A number from 1, or 'all'.", "N")] = None
    encoding: Annotated[str | None, option(_PANEL, "A Python codec name.", "NAME")] = None
    quiet: Annotated[bool, switch(_PANEL, "Do not show how columns were read.", "--quiet")] = False

    def source(self, file: str) -> "Source":
        """The table, which is streamed if it is large."""
        from eqdisc.data import as_source

        source = as_source(file, **self._options())
        self._describe(file, source)
        return source

    def dataset(self, file: str, keep_cells: bool = False) -> "Dataset":
        from eqdisc.data import read

        data = read(file, keep_cells=keep_cells, **self._options())
        self._describe(file, data)
        return data

    @property
    def declared_units(self) -> dict[str, str]:
        return pairs(items(self.units), "--units", "x=mm")

    def _options(self) -> dict[str, Any]:
        return given_only(**asdict(self) | {"units": self.declared_units, "quiet": None})

    def _describe(self, file: str, source: "Source") -> None:
        from eqdisc.data import Dataset

        if self.quiet:
            return
        size = f"{len(source):,} rows" if isinstance(source, Dataset) else "a stream of rows"
        lines = source.describe().splitlines()
        if (hidden := len(lines) - _MOST_COLUMNS_SHOWN) > 1:
            lines[-hidden:] = [f"and {hidden:,} more columns"]
        account = textwrap.indent("\n".join(lines), "  ")
        tell(f"Read {size} from {_name_of(file)}:\n{account}\n")


def title_of(*files: str) -> str:
    """For a report, which may be shared: the names of the files without their folders."""
    return ", ".join(Path(_name_of(file)).name for file in files)


def _name_of(file: str) -> str:
    return "standard input" if file == "-" else file
