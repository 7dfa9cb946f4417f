"""``eqdisc dynamics``."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eqdisc
from eqdisc.cli.arguments import given_only, items, option, pairs, switch
from eqdisc.cli.candidates import LibraryFlags
from eqdisc.cli.output import Format, Output, Style
from eqdisc.cli.reading import TABLE_HELP, ReadFlags, title_of
from eqdisc.cli.shared import SharedOptions
from eqdisc.cli.solver import SolverChoice
from eqdisc.cli.streams import show_result
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from eqdisc.data import Dataset

_PANEL, _WRITTEN = "System", "Equations that you write"


@dataclass(frozen=True)
class RoleFlags:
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

    def options(self, names: "Sequence[str]") -> dict[str, Any]:
        lists = {
            "states": items(self.states, names),
            "inputs": items(self.inputs, names),
            "derivatives": pairs(items(self.derivatives), "--derivatives", "x=dxdt"),
        }
        options = given_only(**asdict(self) | lists)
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


@dataclass(frozen=True)
class EquationFlags:
    """The arguments of ``fit_dynamics`` as flags."""

    equations: Annotated[
        list[str] | None,
        option(_WRITTEN, "Fit the constants of these, as in 'dx/dt = -k*x'.", "EQUATIONS"),
    ] = None
    initial: Annotated[
        list[str] | None, option(_WRITTEN, "Known initial values, and their time.", "NAME=VALUE")
    ] = None
    observe: Annotated[
        list[str] | None, option(_WRITTEN, "What a column measures.", "COLUMN=EXPRESSION")
    ] = None
    by: Annotated[
        str | None, option(_WRITTEN, "A column of runs with their own constants.", "NAME")
    ] = None
    shared: Annotated[
        list[str] | None, option(_WRITTEN, "Constants that such runs share.", "NAMES")
    ] = None

    def arguments(self) -> dict[str, Any]:
        return given_only(
            equations=items(self.equations),
            initial=pairs(items(self.initial), "--initial", "x=1 m"),
            observe=pairs(items(self.observe), "--observe", "signal=a*x"),
            by=self.by,
            shared=items(self.shared),
        )


def dynamics(
    files: Annotated[
        list[str],
        typer.Argument(help=f"{TABLE_HELP} One for each run.", metavar="FILE", show_default=False),
    ],
    roles: RoleFlags,
    written: EquationFlags,
    shared: SharedOptions,
    terms: LibraryFlags,
    choice: SolverChoice,
    output: Output,
    style: Style,
    reading: ReadFlags,
    time: Annotated[str, typer.Option(help="The time column.", metavar="NAME")] = "t",
) -> None:
    """Find the differential equations that time series obey, or fit those that you write.

    It needs no library, but --degree and --terms give it one.

    Example: eqdisc dynamics run1.csv run2.csv --time t
    """
    from eqdisc.fitting import NamedRun, labelled_runs

    output.check(files)
    tables = [reading.dataset(file) for file in files]
    names = tables[0].names
    named = [NamedRun(title_of(file), table) for file, table in zip(files, tables, strict=True)]
    runs = named if len(named) > 1 else named[0]
    own, options = written.arguments(), roles.options(names) | shared.options(names)
    system: Any
    if own:
        searching = vars(choice) | vars(roles) | {"degree": terms.degree, "terms": terms.terms}
        if "equations" not in own or given_only(**searching).keys() - {"run"}:
            raise EqdiscError(
                "--equations fits what you write, and takes no option of the search. Only it takes "
                "--initial, --observe, --by and --shared."
            )
        own |= given_only(**options, start=terms.parameters, constants=terms.constants)
        if written.by or written.shared:
            if output.save or output.report or output.format is not Format.TEXT:
                raise EqdiscError("Runs with constants of their own can only be printed as text.")
            return show_result(eqdisc.fit_dynamics(runs, time, **own).summary())
        system = eqdisc.fit_dynamics(runs, time, **own)
    else:
        library = terms.library(names, lambda: roles.variables(tables[0], time))
        system = eqdisc.discover_dynamics(runs, time, library, choice.built(), **options)
    text = style.formatted(system, output.format)
    separate = [run.table for run in labelled_runs(runs, roles.run)]
    output.deliver(text, system, system, separate, title=title_of(*files))
