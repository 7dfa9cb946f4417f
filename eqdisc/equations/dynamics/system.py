"""`DynamicalSystem`: equations for derivatives or next steps, which can be simulated."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations.calculation import prediction
from eqdisc.equations.dynamics.runs import (
    Signal,
    in_order,
    one_number,
    plain,
    signal,
    velocity_name,
)
from eqdisc.equations.dynamics.simulation import METHODS, Field, Integration, SimulationError
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.details import LeftSide
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.equations.system import System
from eqdisc.errors import EqdiscError
from eqdisc.observation.trajectories import (
    Dynamics,
    Effort,
    Run,
    TrajectoryObservation,
    integrable,
    longest_step,
)
from eqdisc.solvers.levenberg import Unknowns, minimise
from eqdisc.terms import PointFunction, derivative, evaluate, point_function
from eqdisc.units import ONE, Unit

_STEP = "step"
# The start of a run is estimated from this share of its rows, within these bounds.
_START_SHARE, _FEWEST_START_ROWS, _MOST_START_ROWS = 0.1, 6, 200
# A state under a root has left its domain once it is this share of its size below zero.
_BELOW_ZERO = 1e-6


class DynamicalSystem(System):
    """Maps each state's name to the equation for its derivative, or for its next value.

    A second-order equation for x adds the state ``x_dot``. Plain numbers are in ``units``.
    """

    @property
    def _left(self) -> LeftSide:
        return next(iter(self.values())).left

    @property
    def time(self) -> str:
        """The name of the time column; "step" for a map that was fitted without one."""
        return self._left.time or _STEP

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The names of the states, in the order that ``rhs`` and ``jacobian`` use."""
        return (*self, *(velocity_name(name) for name, law in self.items() if law.left.order == 2))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The other columns that the equations use, besides time."""
        used = dict.fromkeys(name for law in self._equations_used() for name in law.variables)
        return tuple(name for name in used if name not in (*self.states, self.time))

    def _equations_used(self) -> Iterable[EquationRecord]:
        return self.values()

    def rhs(self, time: float, state: Sequence[float] | Floats, *inputs: Any) -> Floats:
        """The right sides on plain numbers, as ``solve_ivp(system.rhs, ...)`` needs them.

        Each of ``inputs`` is a number or a function of time; pass them as ``args``.
        """
        return np.array(self._rates(*self._point(time, state, inputs)))

    def jacobian(self, time: float, state: Sequence[float] | Floats, *inputs: Any) -> Floats:
        """The derivatives of ``rhs`` with respect to the states, for ``solve_ivp(jac=...)``."""
        return np.reshape(self._slopes(*self._point(time, state, inputs)), (len(state), -1))

    def simulate(
        self,
        initial: Any,
        times: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        method: str = "LSODA",
        rtol: float = 1e-9,
    ) -> Dataset:
        """The states at ``times``, starting from ``initial`` at the first of them.

        Args:
            initial: Each state's value, by name or in the order of ``states``: a quantity, text
                such as "2 cm", or a plain number.
            times: Increasing or decreasing times. A map takes one step between neighbours, and
                also accepts a number of steps.
            inputs: For each input, a constant, one value for each time, or a function of time.
            method: One of SciPy's integrators. The default detects stiffness by itself.
            rtol: The relative tolerance of each step.

        Raises:
            EqdiscError: If the solution blows up; the message and ``.time`` say when.
        """
        if method not in METHODS:
            raise EqdiscError(f"method is one of {', '.join(METHODS)}, not {method!r}.")
        if not 1e-13 <= rtol < 1:
            raise EqdiscError(f"rtol must be at least 1e-13 and below 1, not {rtol}.")
        grid = self._grid(times)
        values = in_order(initial, self.states, "the initial state")
        start = [
            one_number(value, self._units[name], f"the initial {name}")
            for name, value in zip(self.states, values, strict=True)
        ]
        given = in_order(inputs or {}, self.inputs, "the inputs")
        return self._table(grid, self._solve(np.array(start), grid, given, method, rtol), given)

    def follow(self, run: Any) -> Dataset:
        """A simulation with the times and inputs of a recorded run, to lay over it.

        The first row is as noisy as any other, so the start is fitted to the run's first tenth.
        """
        columns = self._recorded(run)
        times, first = np.unique(columns[self.time], return_index=True)
        inputs = [columns[name][first] for name in self.inputs]
        return self._table(times, self._followed(columns, times, inputs), inputs)

    def score(self, data: Any) -> dict[str, Metrics]:
        """For each measured column, the errors of ``follow`` against a run, ideally a held-out one.

        They are infinite if the simulation blows up.
        """
        columns = self._recorded(data)
        times, rows = np.unique(columns[self.time], return_inverse=True)
        try:
            followed = self.follow(data)
            simulated = {name: followed.values(name) for name in self.measured}
        except SimulationError:
            simulated = dict.fromkeys(self.measured, np.full(len(times), np.inf))
        return {
            name: Metrics.of(columns[name], columns[name] - values[rows], self._units[name])
            for name, values in simulated.items()
        }

    @cached_property
    def measured(self) -> Mapping[str, sp.Expr]:
        """The columns that a run has, each as an expression of the states."""
        return {name: sp.Symbol(name) for name in self}

    @cached_property
    def constants(self) -> dict[str, Constant]:
        """Every constant, under the name that ``summary`` gives it."""
        return {n: own for law in self.distinctly_named() for n, own in law.constants.items()}

    @cached_property
    def _units(self) -> dict[str, Unit]:
        known = {name: unit for law in self.values() for name, unit in law.symbol_units.items()}
        return {self.time: ONE} | known

    @cached_property
    def _expressions(self) -> list[sp.Expr]:
        return self.first_order({name: law.expr for name, law in self.items()})

    def first_order(self, sides: Mapping[str, sp.Expr]) -> list[sp.Expr]:
        """The rate of each of ``states``, given a right side for each equation."""
        second = [name for name, law in self.items() if law.left.order == 2]
        own = [sp.Symbol(velocity_name(name)) if name in second else sides[name] for name in self]
        return own + [sides[name] for name in second]

    def _function(self, expressions: Iterable[sp.Expr]) -> PointFunction:
        return point_function(tuple(expressions), self.states, self.time, self.inputs)

    @cached_property
    def _rates(self) -> PointFunction:
        return self._function(self._expressions)

    @cached_property
    def _slopes(self) -> PointFunction:
        return self._function(
            derivative(e, name) for e in self._expressions for name in self.states
        )

    def _point(
        self, time: float, state: Any, inputs: Sequence[Any]
    ) -> tuple[Floats, float, list[float]]:
        if len(state) != len(self.states) or len(inputs) != len(self.inputs):
            raise EqdiscError(
                f"Pass the time, the states {self.states} as one array, and then the inputs "
                f"{self.inputs}; got {len(state)} states and {len(inputs)} inputs."
            )
        values = [float(given(time) if callable(given) else given) for given in inputs]
        return np.asarray(state, dtype=float), float(time), values

    def _grid(self, times: Any) -> Floats:
        if self._left.discrete and isinstance(times, int | np.integer):
            times = np.arange(times + 1)
        grid = plain(times, self._units[self.time], "the times")
        steps = np.diff(grid) if grid.ndim == 1 and grid.size else np.zeros(1)
        if not ((steps > 0).all() or ((steps < 0).all() and not self._left.discrete)):
            raise EqdiscError(
                "The times must be an array that only rises or only falls, such as "
                "np.linspace(0, 10, 101)."
            )
        return grid

    def _solve(
        self,
        start: Floats,
        times: Floats,
        given: Sequence[Any],
        method: str = "LSODA",
        rtol: float = 1e-9,
    ) -> Floats:
        signals = list(self._signals(times, given).values())

        def field(function: PointFunction) -> Field:
            return lambda time, state: function(state, float(time), [own(time) for own in signals])

        def describe(time: float) -> str:
            digits = 6 if abs(time) < 1e6 else 13
            return f"{self.time} = {time:.{digits}g} {self._units[self.time]}".rstrip()

        sizes = self._sizes(start)
        is_driven = signals or any(self.time in law.variables for law in self.values())
        longest = longest_step(times) if is_driven else np.inf
        integration = Integration(sizes, describe, method, rtol, longest)
        if self._left.discrete:
            return integration.iterate(field(self._rates), start, times)
        usual = dict(zip(self.states, sizes.tolist(), strict=True))
        rates = [integrable(expr, usual) for expr in self._expressions]
        slopes = field(self._function(derivative(e, name) for e in rates for name in self.states))

        def jacobian(time: float, state: Floats) -> Floats:
            return np.reshape(slopes(time, state), (len(state), -1))

        states = integration.run(field(self._function(rates)), jacobian, start, times)
        powers = (power for expr in self._expressions for power in expr.atoms(sp.Pow))
        rooted = {str(power.base) for power in powers if not power.exp.is_Integer}
        is_rooted = [name in rooted for name in self.states]
        if (is_outside := (states < -_BELOW_ZERO * sizes)[:, is_rooted].any(axis=1)).any():
            raise integration.stopped(times[is_outside.argmax()], start)
        return states

    def _signals(self, times: Floats, given: Sequence[Any]) -> dict[str, Signal]:
        pairs = zip(self.inputs, given, strict=True)
        return {name: signal(values, times, self._units[name], name) for name, values in pairs}

    def _sizes(self, start: Floats) -> Floats:
        ranges = {name: ends for law in self.values() for name, ends in law.ranges.items()}
        fitted = np.array([np.abs(ranges.get(name, 0.0)).max() for name in self.states])
        sizes = np.where(start != 0, np.abs(start), fitted)
        return np.where(sizes > 0, np.maximum(sizes, 1e-6 * fitted), 1.0)

    def _table(self, times: Floats, states: Floats, inputs: Sequence[Any]) -> Dataset:
        columns = {self.time: times} | dict(zip(self.states, states.T, strict=True))
        if derived := {name: e for name, e in self.measured.items() if name not in columns}:
            signals = self._signals(times, inputs).items()
            values = columns | {name: np.array([*map(own, times)]) for name, own in signals}
            columns |= {name: evaluate(expr, values) for name, expr in derived.items()}
        return Dataset(columns, {name: self._units[name] for name in columns})

    def _recorded(self, run: Any) -> dict[str, Floats]:
        """A run's times, measured columns and inputs."""
        names = [*([self._left.time] if self._left.time else []), *self.measured, *self.inputs]
        data = as_dataset(run).complete(names)
        law = next(iter(self.values())).replace(symbol_units=self._units)
        columns = {self.time: np.arange(len(data), dtype=float)}
        columns |= prediction.inputs(law, data, names) if len(data) else {}
        if len(np.unique(columns[self.time])) < 2:
            raise EqdiscError(f"The run needs two times or more with all of {', '.join(names)}.")
        return columns

    def _followed(self, columns: Mapping[str, Floats], times: Floats, inputs: Any) -> Floats:
        """The states at a run's distinct times."""
        first, second = (np.flatnonzero(columns[self.time] == time)[0] for time in times[:2])
        guess = {name: columns[name][first] for name in self}
        for name in (name for name, law in self.items() if law.left.order == 2):
            change = columns[name][second] - columns[name][first]
            guess[velocity_name(name)] = change / (times[1] - times[0])
        rows = int(np.clip(_START_SHARE * len(times), _FEWEST_START_ROWS, _MOST_START_ROWS))
        start, _ = self._fitted_start(columns, times, inputs, guess, self.states, rows)
        return self._solve(start, times, inputs)

    def _fitted_start(
        self,
        columns: Mapping[str, Floats],
        times: Floats,
        inputs: Sequence[Any],
        guess: Mapping[str, float],
        free: Sequence[str],
        rows: int,
    ) -> tuple[Floats, float]:
        """The state at the first time, with its `free` values fitted to some rows, and the miss."""
        start = np.array([guess[name] for name in self.states])
        is_free, names = np.isin(self.states, free), np.array([f"{s}\n" for s in self.states])
        dynamics = Dynamics(
            self.states,
            self.time,
            tuple(self._expressions),
            tuple(map(sp.Symbol, names)),
            tuple(self.measured.values()),
            tuple(names[is_free].tolist()),
            self._left.discrete,
        )
        observed, count = [columns[name] for name in self.measured], int(is_free.sum())
        places = [times.searchsorted(columns[self.time])] * len(observed)
        given = dict(zip(names[~is_free].tolist(), start[~is_free].tolist(), strict=True))
        signals = self._signals(times, inputs)
        run = Run(times, places, observed, np.arange(count), self._sizes(start), given, signals)
        unknowns = Unknowns.free(count)
        roots = np.concatenate([np.full(len(own), 1 / (own.std() or 1.0)) for own in observed])
        whole = TrajectoryObservation(dynamics, [run], unknowns, roots, Effort(1e-10))
        # A few rows first: over many, a chaotic system gives the fit no slope to follow.
        for first in sorted({_FEWEST_START_ROWS, rows}):
            weighted = whole.beginning(0.0, first).weighted
            optima = minimise(weighted, start[None, is_free], unknowns, steps=8, tolerance=1e-6)
            start[is_free] = optima.points[0]
        return start, float(optima.costs[0])
