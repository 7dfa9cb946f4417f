"""A system that the user wrote, with what was measured and where each run began."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations.dynamics.runs import in_order
from eqdisc.equations.dynamics.system import DynamicalSystem
from eqdisc.equations.files import encoding
from eqdisc.equations.parts.constant import Constant, coverage_factor
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.printing.summary import constant_rows
from eqdisc.equations.result import Equation
from eqdisc.errors import EqdiscError
from eqdisc.observation.trajectories import Dynamics, Run, trajectories
from eqdisc.terms import compiled
from eqdisc.units import Unit

_BAND_POINTS = 200


class Experiment(NamedTuple):
    """One fitted run: its first and last times, and an equation for each state's initial value."""

    label: str
    first: float
    last: float
    starts: Sequence[Equation]

    @property
    def initial(self) -> dict[str, Constant]:
        """Each state's value at the first time."""
        values = {}
        for law in self.starts:
            value, slopes = compiled(law.form).slopes(law.values, tuple(law.constants))
            error = float(np.linalg.norm(np.array(slopes) @ law.covariance_factor))
            own = Constant(float(value), law.unit, error, getattr(law.uncertainty, "dof", np.inf))
            values[law.target] = law.constants[law.form.name] if law.form.is_Symbol else own
        return values


class FittedSystem(DynamicalSystem):
    """The result of ``fit_dynamics``.

    Attributes:
        observed: For each measured column, its equation in terms of the states.
        runs: Each run that was fitted.
    """

    def __init__(
        self,
        equations: Iterable[Equation],
        observed: Iterable[Equation],
        runs: Sequence[Experiment],
    ) -> None:
        super().__init__(equations)
        self.observed = {law.target: law for law in observed}
        self.runs = tuple(runs)

    @property
    def initial(self) -> dict[str, Constant]:
        """The initial values of the first run."""
        return self.runs[0].initial

    @cached_property
    def constants(self) -> dict[str, Constant]:
        """Every constant by name, with the fitted initial values of the first run, such as x_0."""
        found = {n: own for law in self._laws(self.runs[0]) for n, own in law.constants.items()}
        used = {name for law in (*self.values(), *self.observed.values()) for name in law.constants}
        return {name: own for name, own in found.items() if name in used or own.exact is None}

    @property
    def covariance(self) -> Floats:
        """The covariance of ``constants``, in their order and units."""
        rows = self._factor_rows(self.runs[0])
        factor = np.array([rows[name] for name in self.constants])
        return np.asarray(factor @ factor.T)

    @property
    def metrics(self) -> dict[str, Metrics | None]:
        """The errors of the simulation, for each measured column."""
        return {name: law.metrics for name, law in self.observed.items()}

    @cached_property
    def measured(self) -> Mapping[str, sp.Expr]:
        return {name: law.expr for name, law in self.observed.items()}

    def band(
        self,
        times: Any = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        level: float = 0.95,
        run: int = 0,
    ) -> Dataset:
        """A fitted run's states and measured columns, each with ``_low`` and ``_high`` limits.

        The confidence band carries the errors of all constants and initial values, to first order.

        Args:
            times: Rising times, none before the run's first; by default, its whole span.
            inputs: As in ``simulate``.
            run: The position of the run among ``runs``.
        """
        if run not in range(len(self.runs)):
            raise EqdiscError(f"run is a position from 0 to {len(self.runs) - 1}, not {run!r}.")
        own = self.runs[run]
        grid = self._grid(
            np.linspace(own.first, own.last, _BAND_POINTS) if times is None else times
        )
        if grid[0] < own.first or grid[-1] < grid[0]:
            raise EqdiscError(f"The times must rise, from {self.time} = {own.first:g} or later.")
        signals = self._signals(grid, in_order(inputs or {}, self.inputs, "the inputs"))
        values = {name: value for law in self._laws(own) for name, value in law.values.items()}
        outputs = {name: sp.Symbol(name) for name in self.states}
        outputs |= {name: law.form for name, law in self.observed.items()}
        rates = self.first_order({name: law.form for name, law in self.items()})
        starts = tuple(law.form for law in own.starts)
        dynamics = Dynamics(
            self.states, self.time, tuple(rates), starts, tuple(outputs.values()), tuple(values)
        )
        sizes = self._sizes(np.array([own.initial[name].magnitude for name in self.states]))
        course = Run(
            np.union1d(grid, [own.first]), (), (), np.arange(len(values)), sizes, {}, signals
        )
        table = trajectories(dynamics, course, np.array([*values.values()]))[..., -len(grid) :]
        if not np.isfinite(table[:, -1]).all():
            raise EqdiscError("The equations cannot be solved up to the last of these times.")
        rows, known = self._factor_rows(own), next(iter(self.values())).uncertainty
        errors = np.linalg.norm(np.array([rows[name] for name in values]).T @ table[:, :-1], axis=1)
        reach = coverage_factor(level, known.dof if known else np.inf) * errors
        columns, units = {self.time: grid}, {self.time: self._units[self.time]}
        for name, middle, half in zip(outputs, table[:, -1], reach, strict=True):
            parts = {name: middle, f"{name}_low": middle - half, f"{name}_high": middle + half}
            columns, units = columns | parts, units | dict.fromkeys(parts, self._units[name])
        return Dataset(columns, units)

    def summary(self) -> str:
        """The equations with their constants, initial values, metrics and notes."""
        lines = [self.text(), "", self.text(named=True)]
        lines += [law.text(named=True) for n, law in self.observed.items() if n not in self.states]
        laws = (*self.values(), *self.observed.values())
        values = {name: shown for law in laws for name, shown, _ in constant_rows(law)}
        lines += ["", *(f"  {name} = {shown}" for name, shown in values.items()), ""]
        for run in self.runs:
            when = f"{self.time} = {run.first:.10g} {self._units[self.time]}".rstrip()
            initial = ", ".join(f"{name} = {own}" for name, own in run.initial.items())
            lines.append(
                f"  {f'Run {run.label}, at' if len(self.runs) > 1 else 'At'} {when}: {initial}"
            )
        lines += [f"  {name}: {metrics}" for name, metrics in self.metrics.items()]
        notes = ["", "Notes:", *(f"  - {note}" for note in self.notes)] if self.notes else []
        return "\n".join([*lines, *notes])

    def distinctly_named(self) -> list[Equation]:
        return list(self.values())

    def to_json(self) -> str:
        runs = [run._asdict() for run in self.runs]
        return encoding.to_json(self, {"observed": list(self.observed.values()), "runs": runs})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self.values()), list(self.observed.values()), self.runs)

    @cached_property
    def _units(self) -> dict[str, Unit]:
        laws = (*self.values(), *self.observed.values())
        return {name: unit for law in laws for name, unit in law.symbol_units.items()}

    def _equations_used(self) -> Iterable[Equation]:
        return (*self.values(), *self.observed.values())

    def _laws(self, run: Experiment) -> tuple[Equation, ...]:
        return (*self.values(), *self.observed.values(), *run.starts)

    def _factor_rows(self, run: Experiment) -> dict[str, Floats]:
        pairs = (zip(law.constants, law.covariance_factor, strict=True) for law in self._laws(run))
        return {name: row for own in pairs for name, row in own}

    def _followed(self, columns: Mapping[str, Floats], times: Floats, inputs: Any) -> Floats:
        """From the fitted run that suits best, with its open initial values fitted again."""
        options = []
        for run in self.runs:
            # An initial value that was given before the first row holds for that time only.
            grid = np.union1d(times, [run.first]) if run.first <= times[0] <= run.last else times
            given = [np.interp(grid, times, values) for values in inputs]
            guess = {name: own.magnitude for name, own in run.initial.items()}
            free = [name for name, own in run.initial.items() if own.exact is None]
            options.append(
                (*self._fitted_start(columns, grid, given, guess, free, len(grid)), grid, given)
            )
        start, _, grid, given = min(options, key=lambda option: option[1])
        return self._solve(start, grid, given)[-len(times) :]
