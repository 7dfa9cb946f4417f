"""``eqdisc pde``."""

from dataclasses import dataclass
from typing import Annotated

import typer

import eqdisc
from eqdisc.cli.arguments import items, option
from eqdisc.cli.candidates import LibraryFlags
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import ReadFlags, title_of
from eqdisc.cli.solver import Constraints, SolverChoice
from eqdisc.errors import EqdiscError

_PANEL = "Grid"
_FILE_HELP = "A NetCDF or .npz file, or a table with a row for each cell."


@dataclass(frozen=True)
class Grid:
    time: Annotated[str, option(_PANEL, "The time axis; t by default.", "NAME")] = "t"
    space: Annotated[list[str] | None, option(_PANEL, "One to three axes.", "NAMES")] = None
    fields: Annotated[list[str] | None, option(_PANEL, "By default all arrays.", "NAMES")] = None
    order: Annotated[int | None, option(_PANEL, "1 or 2, the order in time.", "N")] = None
    periodic: Annotated[
        bool | None, option(_PANEL, "Whether space is periodic.", " ", "--periodic/--bounded")
    ] = None
    constraint: Constraints = None


def pde(
    file: Annotated[str, typer.Argument(help=_FILE_HELP, metavar="FILE", show_default=False)],
    grid: Grid,
    terms: LibraryFlags,
    choice: SolverChoice,
    output: Output,
    style: Style,
    reading: ReadFlags,
) -> None:
    """Find the partial differential equations that fields obey.

    Example: eqdisc pde heat.nc --time t --space x,y
    """
    from eqdisc.data.fields import holds_arrays, read_fields

    output.check([file])
    if terms.degree is not None:
        raise EqdiscError("--degree does not apply to fields. List terms, as in --terms 'u, u_xx'.")
    data, units = (
        (file, reading.declared_units) if holds_arrays(file) else (reading.dataset(file), {})
    )
    read = read_fields(data, grid.time, items(grid.space), items(grid.fields), units)
    system = eqdisc.discover_pde(
        read,
        library=terms.library((), list),
        solver=choice.built(),
        order=grid.order,
        periodic=grid.periodic,
        constraints=grid.constraint or (),
    )
    output.deliver(
        style.formatted(system, output.format), system, system, read, title=title_of(file)
    )
