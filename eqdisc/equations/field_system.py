"""`FieldSystem`: partial differential equations, which can be simulated on a periodic line."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data.fields import Fields, read_fields
from eqdisc.equations.dynamics.runs import plain
from eqdisc.equations.dynamics.simulation import Integration
from eqdisc.equations.parts.derivatives import Derivatives
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.system import System
from eqdisc.errors import EqdiscError
from eqdisc.terms import compiled
from eqdisc.units import Unit, quantity

_MOST_STATES = 2048
"""The implicit steps factorise a dense matrix of this many rows."""
_TOLERANCE = 1e-4


class FieldSystem(System):
    """Maps each field's name to the equation for its derivative in time."""

    @cached_property
    def derivatives(self) -> Derivatives:
        """Its ``axes``, the time first, and its ``fields``."""
        law = next(iter(self.values()))
        return Derivatives.among(law.left.axes, law.symbol_units)

    def read(self, data: Any) -> Fields:
        """The fields of a record, in the units of the equations."""
        time, *space = self.derivatives.axes
        return read_fields(data, time, space, self.derivatives.fields).in_units(self._units)

    def simulate(self, initial: Mapping[str, Any], times: Any) -> dict[str, Any]:
        """The axes and the fields over [time, space] as quantities, on a periodic line.

        Args:
            initial: The axis and each field at the first time, as in ``{"x": x, "u": u0}``. An
                equation of second order needs the rate too, as ``u_t``.
            times: Rising times. Plain numbers, here too, are in ``units``.
        """
        time, line = self._line()
        start = read_fields(initial, None, line, list(self._states)).in_units(self._units)
        grid = plain(times, self._units[time], "the times")
        if grid.ndim != 1 or not (grid.size and (np.diff(grid) > 0).all()):
            raise EqdiscError("The times must be an array that rises, such as np.arange(10).")
        states = self._solve(start.values, grid, start.axes[line])
        arrays = {time: grid, **start.axes, **{name: states[name] for name in self}}
        return {name: quantity(array, self._units[name]) for name, array in arrays.items()}

    def score(self, data: Any) -> dict[str, Metrics]:
        """For each field, the errors of a simulation from the smoothed start of a record."""
        from eqdisc.observation.field_values import NoisyField

        (time, line), record, start = self._line(), self.read(data), {}
        times = record.axes[time]
        for name, law in self.items():
            value, rate = NoisyField(record.values[name]).start()
            start[name] = value
            if law.left.order == 2:
                start[f"{name}_{time}"] = rate / (times[1] - times[0])
        states, scores = self._solve(start, times, record.axes[line]), {}
        for name in self:
            is_known = ~np.isnan(observed := record.values[name])
            misses = (observed - states[name])[is_known]
            scores[name] = Metrics.of(observed[is_known], misses, self._units[name])
        return scores

    @cached_property
    def _units(self) -> dict[str, Unit]:
        known = {name: unit for law in self.values() for name, unit in law.symbol_units.items()}
        return known | self.derivatives.with_units(known, *map(sp.Symbol, self._states))

    @cached_property
    def _states(self) -> dict[str, sp.Expr]:
        """The right side of each field and rate, as a system of first order."""
        states: dict[str, sp.Expr] = {}
        for name, law in self.items():
            rate = f"{name}_{law.left.time}"
            second = {name: sp.Symbol(rate), rate: law.expr}
            states |= {name: law.expr} if law.left.order == 1 else second
        return states

    def _line(self) -> tuple[str, str]:
        time, line, *others = self.derivatives.axes
        details = [law.details for law in self.values() if law.details]
        if others or not all(own.settings.get("periodic") for own in details):
            raise EqdiscError("Only fields on a periodic line can be simulated.")
        return time, line

    def _solve(self, start: Mapping[str, Floats], times: Floats, x: Floats) -> dict[str, Floats]:
        """The method of lines, with Fourier derivatives and implicit steps."""
        (time, line), states, count = self._line(), list(self._states), len(x)
        first = np.array([start[name] for name in states])
        if first.size > _MOST_STATES or np.isnan(first).any():
            raise EqdiscError(f"A start needs every value, and may have {_MOST_STATES:,} in all.")
        waves = 2j * np.pi * np.fft.rfftfreq(count, x[1] - x[0])[:, None]
        # Each variable is a matrix times one of the states.
        sources = {name: (place, np.eye(count)) for place, name in enumerate(states)}
        for name, (field, (rate, n)) in self.derivatives.used_by(*self._states.values()).items():
            if (state := self.derivatives.name(field, (rate, 0))) not in states:
                raise EqdiscError(f"An equation with {name} on its right cannot be simulated.")
            matrix = np.fft.irfft(waves**n * np.fft.rfft(np.eye(count), axis=0), count, axis=0)
            sources[name] = states.index(state), matrix
        programs = [compiled(expr) for expr in self._states.values()]

        def sides(now: float, state: Floats, by: tuple[str, ...] = ()) -> list[Any]:
            values = {n: m @ state.reshape(first.shape)[p] for n, (p, m) in sources.items()}
            return [program.slopes({**values, time: now, line: x}, by) for program in programs]

        def field_of(now: float, state: Floats) -> Floats:
            return np.concatenate([value + np.zeros(count) for value, _ in sides(now, state)])

        def jacobian(now: float, state: Floats) -> Floats:
            blocks = np.zeros(first.shape * 2)
            for row, (_, slopes) in zip(blocks, sides(now, state, tuple(sources)), strict=True):
                for slope, (place, matrix) in zip(slopes, sources.values(), strict=True):
                    row[:, place] += np.reshape(slope, (-1, 1)) * matrix
            return blocks.reshape(first.size, first.size)

        # A field passes through zero, so its error is measured against its largest value.
        sizes = np.abs(first).max(axis=1)
        sizes[sizes == 0] = (sizes.max() or 1.0) / (np.ptp(times) or 1.0)
        integration = Integration(
            np.repeat(1e2 * sizes, count), lambda now: f"{time} = {now:.6g}", "Radau", _TOLERANCE
        )
        solved = integration.run(field_of, jacobian, first.ravel(), times)
        return dict(zip(states, np.split(solved, len(states), axis=1), strict=True))
