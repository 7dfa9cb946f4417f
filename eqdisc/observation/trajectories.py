"""Differential equations that meet the data through their solutions, with exact slopes.

The slopes S of the states by the constants obey S' = J S + P, where J and P are the slopes of the
right sides by the states and by the constants. They are integrated along with the states.
"""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.levenberg import Unknowns
from eqdisc.terms import PointFunction, compiled, derivative, names_in, point_function

# Within this share of its usual size, a state's sign changes smoothly, so that friction can stick.
_STICKING = 1e-6
_TINY = sp.Float(1e-100)
_FINEST_SHARE = 1 / 200
# Allowed between any two rows.
_FEWEST_STEPS = 300


class Effort(NamedTuple):
    """The integrator's relative tolerance, and the steps after which it gives a run up."""

    tolerance: float = 1e-8
    steps: int = 100_000


_USUAL = Effort()


@dataclass(frozen=True)
class Dynamics:
    """A first-order system for plain numbers. Any name that is not listed is given by a run.

    Attributes:
        starts: Each state's initial value, which may be an expression of the constants.
        outputs: What is observed, as expressions.
        constants: The names by which slopes are taken.
    """

    states: tuple[str, ...]
    time: str
    rates: tuple[sp.Expr, ...]
    starts: tuple[sp.Expr, ...]
    outputs: tuple[sp.Expr, ...]
    constants: tuple[str, ...]
    discrete: bool = False


@dataclass(frozen=True, eq=False)
class Run:
    """One experiment.

    Attributes:
        times: Rising times, of which the first is that of the initial values.
        rows: For each output, the place in ``times`` of each of its measurements.
        places: The position among all runs' constants of each of the dynamics' own.
        sizes: The usual size of each state.
        inputs: Functions of time.
    """

    times: Floats
    rows: Sequence[Indices]
    observed: Sequence[Floats]
    places: Indices
    sizes: Floats
    given: Mapping[str, float] = field(default_factory=dict)
    inputs: Mapping[str, Callable[[float], float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TrajectoryObservation:
    """See ``Observation``. Its rows are those of each output in turn, run after run."""

    dynamics: Dynamics
    runs: Sequence[Run]
    unknowns: Unknowns
    roots: Floats
    effort: Effort = _USUAL
    _latest: dict[bytes, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def observed(self) -> Floats:
        return np.concatenate([column for run in self.runs for column in run.observed])

    @property
    def inputs(self) -> Mapping[str, Floats]:
        return {}

    def linearised(self, points: Floats, by: Indices) -> Floats:
        if not len(by):
            return np.array([self._table(point, with_slopes=False)[-1:] for point in points])
        tables = []
        for point in points:
            if (key := point.tobytes()) not in self._latest:
                self._latest.clear()
                self._latest[key] = self._table(point, with_slopes=True)
            tables.append(self._latest[key][[*by, -1]])
        return np.array(tables)

    def weighted(self, points: Floats, by: Indices) -> Floats:
        """The ``Lineariser`` of least squares under the user's own weights."""
        table = self.linearised(points, by)
        table[:, -1] = self.observed - table[:, -1]
        return table * self.roots

    def beginning(self, share: float, fewest: int) -> "TrajectoryObservation":
        """With only the first times of each run."""
        runs, kept = [], []
        for run in self.runs:
            count = max(round(share * len(run.times)), fewest)
            flags = [rows < count for rows in run.rows]
            rows = [own[early] for own, early in zip(run.rows, flags, strict=True)]
            observed = [own[early] for own, early in zip(run.observed, flags, strict=True)]
            runs.append(replace(run, times=run.times[:count], rows=rows, observed=observed))
            kept += flags
        roots = self.roots[np.concatenate(kept)]
        return replace(self, runs=runs, roots=roots)

    def _table(self, point: Floats, with_slopes: bool) -> Floats:
        table, end = np.zeros((len(point) * with_slopes + 1, len(self.observed))), 0
        with np.errstate(all="ignore"):
            for run in self.runs:
                places = [*run.places, -1] if with_slopes else [-1]
                for block, rows in zip(
                    trajectories(self.dynamics, run, point, with_slopes, self.effort),
                    run.rows,
                    strict=True,
                ):
                    table[places, end : end + len(rows)] = block[:, rows]
                    end += len(rows)
        return table


def trajectories(
    dynamics: Dynamics, run: Run, point: Floats, with_slopes: bool = True, effort: Effort = _USUAL
) -> Floats:
    """Floats[output, k, time]: the slope by each of the dynamics' constants, then the value."""
    own = point[run.places].tolist()
    by, count = dynamics.constants * with_slopes, len(dynamics.states)
    values = {**run.given, **dict(zip(dynamics.constants, own, strict=True))}
    starts = [_slopes(start, values, by) for start in dynamics.starts]
    start = np.array([[value, *slopes] for value, slopes in starts], dtype=float).T
    path = _path(dynamics, run, values, start, by, effort).reshape(len(run.times), -1, count).T

    read = names_in(*dynamics.outputs).intersection(run.inputs) if run.inputs else ()
    columns = {name: np.array([*map(run.inputs[name], run.times)]) for name in read}
    columns |= {dynamics.time: run.times, **dict(zip(dynamics.states, path[:, 0], strict=True))}
    table = np.zeros((len(dynamics.outputs), len(by) + 1, len(run.times)))
    for output, block in zip(dynamics.outputs, table, strict=True):
        if output.is_Symbol:
            own = path[dynamics.states.index(output.name)]
            block[-1], block[:-1] = own[0], own[1:]
            continue
        block[-1], slopes = _slopes(output, {**values, **columns}, (*dynamics.states, *by))
        through, direct = np.split(np.array(np.broadcast_arrays(run.times, *slopes))[1:], [count])
        block[:-1] = direct + np.einsum("st,skt->kt", through, path[:, 1:])
    return table


def _slopes(expr: sp.Expr, values: Mapping[str, Any], by: tuple[str, ...]) -> tuple[Any, list[Any]]:
    if expr.is_Symbol:
        return values[expr.name], [float(name == expr.name) for name in by]
    return compiled(expr).slopes(values, by)


def _path(
    dynamics: Dynamics,
    run: Run,
    values: Mapping[str, float],
    start: Floats,
    by: tuple[str, ...],
    effort: Effort,
) -> Floats:
    """Floats[time, entry] of the states and then their slopes; NaN if there is no solution."""
    from scipy.integrate import ODEintWarning, odeint

    times = run.times
    sizes = tuple(10.0 ** round(math.log10(size)) for size in run.sizes.tolist())
    function, is_timed = _extended(dynamics, by, (*values, *run.inputs), sizes)
    others, origin, signals = list(values.values()), float(times[0]), run.inputs.values()

    def rates(state: Floats, elapsed: float, others: Sequence[float]) -> list[float]:
        now = origin + elapsed
        return function(state, now, [*others, *[signal(now) for signal in signals]])

    path = np.tile(start.ravel(), (len(times), 1))
    if dynamics.discrete:
        for row, now in enumerate(times[:-1].tolist()):
            path[row + 1] = rates(path[row], now - origin, others)
        return path
    is_driven = is_timed or bool(run.inputs)
    integrate: Any = odeint  # Its stubs allow no tolerance for each entry.
    errors = np.empty(start.shape)
    errors[0] = effort.tolerance * 1e-2 * run.sizes
    for row, name in enumerate(by, 1):
        errors[row] = 1e3 * effort.tolerance * run.sizes / (abs(values[name]) or 1e-100)
    with warnings.catch_warnings(action="error", category=ODEintWarning):
        try:
            path[:] = integrate(
                rates if is_driven else function,
                path[0],
                times - origin,
                (others,),
                rtol=effort.tolerance,
                atol=errors.ravel(),
                hmax=longest_step(times) if is_driven else 0.0,
                mxstep=max(effort.steps // len(times), _FEWEST_STEPS),
            )
        except ODEintWarning:
            path[:] = np.nan
    return path


def longest_step(times: Floats) -> float:
    """A step that cannot jump over a pulse in an input, or in a function of the time."""
    if len(times) < 2:
        return np.inf
    return float(min(np.median(np.abs(np.diff(times))), _FINEST_SHARE * np.ptp(times)))


def integrable(rate: sp.Expr, sizes: Mapping[str, float]) -> sp.Expr:
    """A right side that lets a state come to rest at zero, as friction and an empty tank do."""

    def rewritten(part: sp.Expr) -> sp.Expr:
        state = part.args[0]
        if part.is_Pow:
            return sp.Max(state, _TINY) ** part.exp
        return sp.tanh(state / (_STICKING * sizes[state.name]))

    parts = [*rate.atoms(sp.sign), *(p for p in rate.atoms(sp.Pow) if not p.exp.is_Integer)]
    of_states = [part for part in parts if getattr(part.args[0], "name", None) in sizes]
    return rate.xreplace({part: rewritten(part) for part in of_states})


@lru_cache(maxsize=64)
def _extended(
    dynamics: Dynamics, by: tuple[str, ...], others: tuple[str, ...], sizes: tuple[float, ...]
) -> tuple[PointFunction, bool]:
    """The rates of the states and of their slopes, and whether they depend on the time."""
    states, usual = dynamics.states, dict(zip(dynamics.states, sizes, strict=True))
    rates = [rate if dynamics.discrete else integrable(rate, usual) for rate in dynamics.rates]
    jacobian = [[derivative(rate, state) for state in states] for rate in rates] if by else []
    entries, names = list(rates), list(states)
    for constant in by:
        slopes = [sp.Symbol(f"{state}\n{constant}") for state in states]
        names += [slope.name for slope in slopes]
        for rate, row in zip(rates, jacobian, strict=True):
            products = [sp.Mul(a, b, evaluate=False) for a, b in zip(row, slopes, strict=True) if a]
            entries.append(sp.Add(derivative(rate, constant), *products, evaluate=False))
    function = point_function(tuple(entries), tuple(names), dynamics.time, others)
    return function, dynamics.time in names_in(*rates)
