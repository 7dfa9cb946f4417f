"""``eqdisc dynamics``."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eqdisc
from eqdisc.cli.arguments import given_only, items, option, pairs, switch
from eqdisc.cli.candidates import Candidates
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import TABLE_HELP, Reading, title_of
from eqdisc.cli.solver import Constraints, SolverChoice

if TYPE_CHECKING:
    from collections.abc import Sequence

    from eqdisc.data import Dataset

_PANEL = "System"


@dataclass(frozen=True)
class Roles:
    """``DynamicsOptions`` as flags."""

    states: Annotated[
        list[str] | None, option(_PANEL, "The columns to explain; by default all others.", "NAMES")
    ] = None
    inputs: Annotated[
        list[str] | None, option(_PANEL, "Columns that drive the system.", "NAMES")
    ] = None
    run: Annotated[str | None, option(_PANEL, "A column that labels the runs.", "NAME")] = None
    order: Annotated[
        int | None, option(_PANEL, "1, or 2 for accelerations from positions alone.", "N")
    ] = None
    time_dependent: Annotated[
        bool | None,
        option(_PANEL, "Whether terms may contain the time.", " ", "--time-dependent/--autonomous"),
    ] = None
    discrete: Annotated[bool, switch(_PANEL, "Find a map from row to row.", "--discrete")] = False
    derivatives: Annotated[
        list[str] | None, option(_PANEL, "Each state's measured derivative.", "STATE=NAME")
    ] = None
    constraint: Constraints = None

    def options(self, names: "Sequence[str]") -> dict[str, Any]:
        lists = {
            "states": items(self.states, names),
            "inputs": items(self.inputs, names),
            "derivatives": pairs(items(self.derivatives), "--derivatives", "x=dxdt"),
            "constraints": self.constraint,
        }
        options = given_only(**asdict(self) | lists | {"constraint": None})
        return options | {"time_dependent": self.time_dependent}

    def variables(self, first: "Dataset", time: str) -> list[str]:
        """What a polynomial library is made of."""
        from eqdisc.equations import velocity_name
        from eqdisc.fitting import input_columns

        options = self.options(first.names)
        inputs, measured = options.get("inputs", []), options.get("derivatives", {})
        states = options.get("states") or [*measured]
        states = states or input_columns(first, [time, self.run, *inputs])
        velocities = [velocity_name(state) for state in states if self.order == 2]
        return [*states, *velocities, *inputs, *[time] * bool(self.time_dependent)]


def dynamics(
    files: Annotated[
        list[str],
        typer.Argument(help=f"{TABLE_HELP} One for each run.", metavar="FILE", show_default=False),
    ],
    roles: Roles,
    terms: Candidates,
    choice: SolverChoice,
    output: Output,
    style: Style,
    reading: Reading,
    time: Annotated[str, typer.Option(help="The time column.", metavar="NAME")] = "t",
) -> None:
    """Find the differential equations that time series obey.

    It needs no library, but --degree and --terms give it one.

    Example: eqdisc dynamics run1.csv run2.csv --time t
    """
    from eqdisc.discovery.dynamics import NamedRun, labelled_runs

    output.check(files)
    tables = [reading.dataset(file) for file in files]
    names = tables[0].names
    library = terms.library(names, lambda: roles.variables(tables[0], time))
    named = [NamedRun(title_of(file), table) for file, table in zip(files, tables, strict=True)]
    runs = named if len(named) > 1 else named[0]
    system = eqdisc.discover_dynamics(runs, time, library, choice.built(), **roles.options(names))
    text = style.formatted(system, output.format)
    separate = [table for _, table in labelled_runs(runs, roles.run)]
    output.deliver(text, system, system, separate, title=title_of(*files))
