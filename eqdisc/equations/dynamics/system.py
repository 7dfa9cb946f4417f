"""`DynamicalSystem`: equations for derivatives or next steps, which can be simulated."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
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
    require_increasing,
    signal,
    velocity_name,
)
from eqdisc.equations.dynamics.scalar_functions import PointFunction, point_function
from eqdisc.equations.dynamics.simulation import METHODS, Field, Integration, SimulationError
from eqdisc.equations.parts.details import LeftSide
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.system import System
from eqdisc.errors import EqdiscError
from eqdisc.solvers.levenberg import minimise_numerically
from eqdisc.terms import derivative
from eqdisc.units import ONE, Unit

_STEP = "step"
# The start of a run is estimated from this share of its rows, within these bounds.
_START_SHARE, _FEWEST_START_ROWS, _MOST_START_ROWS = 0.1, 6, 200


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
        used = dict.fromkeys(name for law in self.values() for name in law.variables)
        return tuple(name for name in used if name not in (*self.states, self.time))

    def rhs(self, time: float, state: Sequence[float] | Floats, *inputs: Any) -> Floats:
        """The right sides on plain numbers, as ``solve_ivp(system.rhs, ...)`` needs them.

        Each of ``inputs`` is a number or a function of time; pass them as ``args``.
        """
        point = self._point(time, state, inputs)
        return np.array([function(point) for function in self._right_sides])

    def jacobian(self, time: float, state: Sequence[float] | Floats, *inputs: Any) -> Floats:
        """The derivatives of ``rhs`` with respect to the states, for ``solve_ivp(jac=...)``."""
        point = self._point(time, state, inputs)
        return np.array([[function(point) for function in row] for row in self._slopes])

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
        return self._table(grid, self._solve(np.array(start), grid, given, method, rtol))

    def follow(self, run: Any) -> Dataset:
        """A simulation with the times and inputs of a recorded run, to lay over it.

        The first row is as noisy as any other, so the start is fitted to the run's first tenth.
        """
        times, observed, given = self._recorded(run)
        return self._table(times, self._solve(self._start(times, observed, given), times, given))

    def score(self, data: Any) -> dict[str, Metrics]:
        """For each state, the errors of ``follow`` against a run, ideally one that was held out."""
        times, observed, given = self._recorded(data)
        simulated = self._solve(self._start(times, observed, given), times, given)
        return {
            name: Metrics.of(column, column - simulated[:, place], self._units[name])
            for place, (name, column) in enumerate(zip(self, observed.T, strict=True))
        }

    @cached_property
    def _units(self) -> dict[str, Unit]:
        known = {name: unit for law in self.values() for name, unit in law.symbol_units.items()}
        return {self.time: ONE} | known

    @cached_property
    def _expressions(self) -> list[sp.Expr]:
        """The right side of each of ``states``, as a first-order system."""
        second = [name for name, law in self.items() if law.left.order == 2]
        own = [sp.Symbol(velocity_name(n)) if n in second else law.expr for n, law in self.items()]
        return own + [self[name].expr for name in second]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate((*self.states, self.time, *self.inputs))}

    @cached_property
    def _right_sides(self) -> list[PointFunction]:
        return [point_function(expr, self._places) for expr in self._expressions]

    @cached_property
    def _slopes(self) -> list[list[PointFunction]]:
        return [
            [point_function(derivative(expr, name), self._places) for name in self.states]
            for expr in self._expressions
        ]

    def _point(self, time: float, state: Any, inputs: Sequence[Any]) -> list[float]:
        point: list[float] = state.tolist() if isinstance(state, np.ndarray) else list(state)
        point.append(time)
        for given in inputs:
            point.append(given(time) if callable(given) else given)
        if len(point) != len(self._places) or len(inputs) != len(self.inputs):
            raise EqdiscError(
                f"Pass the time, the states {self.states} as one array, and then the inputs "
                f"{self.inputs}; got {len(state)} states and {len(inputs)} inputs."
            )
        return point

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
        signals: list[Signal] = [
            signal(values, times, self._units[name], name)
            for name, values in zip(self.inputs, given, strict=True)
        ]

        def with_inputs(function: Any) -> Field:
            return (lambda t, x: function(t, x, *signals)) if signals else function

        def describe(time: float) -> str:
            return f"{self.time} = {time:.6g} {self._units[self.time]}".rstrip()

        # A long step could jump over a pulse in an input.
        longest = float(np.median(np.abs(np.diff(times)))) if signals and len(times) > 1 else np.inf
        integration = Integration(self._sizes(start), describe, method, rtol, longest)
        if self._left.discrete:
            return integration.iterate(with_inputs(self.rhs), start, times)
        return integration.run(with_inputs(self.rhs), with_inputs(self.jacobian), start, times)

    def _sizes(self, start: Floats) -> Floats:
        ranges = {name: ends for law in self.values() for name, ends in law.ranges.items()}
        fitted = np.array([np.abs(ranges.get(name, 0.0)).max() for name in self.states])
        sizes = np.where(start != 0, np.abs(start), fitted)
        return np.where(sizes > 0, np.maximum(sizes, 1e-6 * fitted), 1.0)

    def _table(self, times: Floats, states: Floats) -> Dataset:
        columns = {self.time: times} | dict(zip(self.states, states.T, strict=True))
        return Dataset(columns, {name: self._units[name] for name in columns})

    def _recorded(self, run: Any) -> tuple[Floats, Floats, list[Floats]]:
        """A run's times, its observed states (rows, equations) and its inputs."""
        clock = [self._left.time] if self._left.time else []
        names = [*clock, *self, *self.inputs]
        data = as_dataset(run).complete(names)
        if len(data) < 2:
            raise EqdiscError(f"The run needs two rows or more with all of {', '.join(names)}.")
        columns = prediction.inputs(next(iter(self.values())), data, names)
        times = columns[self.time] if clock else np.arange(len(data), dtype=float)
        require_increasing(times, data, "the run")
        observed = np.column_stack([columns[name] for name in self])
        return times, observed, [columns[name] for name in self.inputs]

    def _start(self, times: Floats, observed: Floats, given: Sequence[Floats]) -> Floats:
        second = [place for place, law in enumerate(self.values()) if law.left.order == 2]
        rows = int(np.clip(_START_SHARE * len(times), _FEWEST_START_ROWS, _MOST_START_ROWS))
        spread = observed.std(axis=0)
        spread[spread == 0] = 1.0
        slope = (observed[1] - observed[0]) / (times[1] - times[0])
        start = np.concatenate([observed[0], slope[second]])
        scales = np.concatenate([spread, spread[second] / np.ptp(times[:rows])])

        def misses(shift: Floats, count: int) -> Floats:
            inputs = [values[:count] for values in given]
            try:
                states = self._solve(
                    start + (shift - 1) * scales, times[:count], inputs, rtol=1e-10
                )
            except SimulationError:
                return np.full(observed[:count].size, np.inf)
            scaled: Floats = (states[:, : len(self)] - observed[:count]) / spread
            return scaled.ravel()

        # A few rows first: over many, a chaotic system gives the fit no slope to follow.
        shift = np.ones(len(start))
        for count in sorted({_FEWEST_START_ROWS, rows}):
            shift = minimise_numerically(partial(misses, count=count), shift, 8, 1e-8).points[0]
        fitted: Floats = start + (shift - 1) * scales
        return fitted
