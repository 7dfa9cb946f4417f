"""Fits hundreds of known laws to a few rows, closely enough to tell which deserve a true fit.

Each constant that is not a coefficient is fitted as its deviate under its role, which keeps it in
range and makes steps in a scale multiplicative. Laws with equally many constants descend together,
since on so few rows the solver's own overhead would otherwise be most of the time.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from eqdisc.arrays import Floats, Indices
from eqdisc.search.prior.known_law import KnownLaw
from eqdisc.search.prior.roles import ROLES, InputAxis, Likely
from eqdisc.search.trees.sample import Sample
from eqdisc.solvers.levenberg import Unknowns, minimise, projected
from eqdisc.terms import Program, compiled

_STARTS = (1, 12, 36, 72, 128)
"""By the number of constants that are not coefficients."""
_DESCENTS, _STEPS = 2, 14
_FARTHEST = 6.0
"""The deviate beyond which a law has turned into one of its limits, and is dropped."""


@dataclass(frozen=True, eq=False)
class LawTrial:
    """A known law in some of the inputs. A sum may start from the fit with one copy fewer."""

    law: KnownLaw
    variables: tuple[int, ...]
    axes: tuple[InputAxis, ...]
    parent: "Screened | None" = None

    @cached_property
    def likely(self) -> dict[str, Likely]:
        axes, constants = dict(zip(self.law.inputs, self.axes, strict=True)), self.law.constants
        roles = {name: ROLES[own.role].likely for name, own in constants.items()}
        return {name: role(axes[constants[name].of]) for name, role in roles.items() if role}

    @cached_property
    def coefficients(self) -> tuple[str, ...]:
        return tuple(name for name in self.law.constants if name not in self.likely)

    @cached_property
    def lowest(self) -> Floats:
        """Of each coefficient."""
        return np.array([ROLES[self.law.constants[name].role].lower for name in self.coefficients])

    @cached_property
    def program(self) -> Program:
        return compiled(self.law.expr)

    def at(self, points: Floats) -> tuple[dict[str, Floats], dict[str, Floats | float]]:
        """For points[start, constant]: each constant as a column, and its slope by its deviate."""
        columns = iter(points.T[..., None])
        values, rates = dict(zip(self.coefficients, columns, strict=False)), {}
        for (name, likely), deviates in zip(self.likely.items(), columns, strict=False):
            values[name], rates[name] = likely.at(deviates)
        return values, rates

    def inputs(self, sample: Sample) -> dict[str, Floats]:
        pairs = zip(self.law.inputs, self.variables, strict=True)
        return {name: sample.inputs[variable] for name, variable in pairs}


class Screened(NamedTuple):
    trial: LawTrial
    sample: Sample
    values: Mapping[str, float]
    squares: float
    surprise: float
    """In nats: how far its constants are from the likeliest."""

    @property
    def residual(self) -> Floats:
        values = {**self.trial.inputs(self.sample), **self.values}
        return np.asarray(self.sample.target - self.trial.program.slopes(values)[0])


def screen(trials: Iterable[LawTrial], sample: Sample) -> list[Screened]:
    """The best fit of each law whose constants stay in range."""

    def size(trial: LawTrial) -> tuple[int, int]:
        return len(trial.coefficients), len(trial.likely)

    batches = itertools.groupby(sorted(trials, key=size), key=size)
    with np.errstate(all="ignore"):
        return [found for _, batch in batches for found in _Batch(list(batch), sample).fitted()]


class _Batch:
    """A point holds the coefficients, the deviates, and last the number of its trial."""

    def __init__(self, trials: Sequence[LawTrial], sample: Sample) -> None:
        self._trials, self._sample = trials, sample
        self._inputs = [trial.inputs(sample) for trial in trials]
        # A target that is negative throughout, as a current may be, follows the mirrored laws.
        self._sign = -1.0 if 5 * sample.target.max() < -sample.target.min() else 1.0
        self._linear = len(trials[0].coefficients)
        self._width = width = len(trials[0].law.constants)
        unbounded = np.full(width + 1, math.inf)
        self._unknowns = Unknowns(np.arange(width + 1) < self._linear, -unbounded, unbounded)

    def fitted(self) -> list[Screened]:
        starts = np.array([_starts(trial, self._sample) for trial in self._trials])
        points = np.zeros((*starts.shape[:2], self._width + 1))
        points[..., self._linear : -1], points[..., -1] = starts, np.arange(len(starts))[:, None]
        flat = points.reshape(-1, self._width + 1)
        points, costs = self._best(*projected(self._linearised, flat, self._unknowns), _DESCENTS)
        if self._linear < self._width and len(points):
            optima = minimise(
                self._linearised, points, self._unknowns, steps=_STEPS, tolerance=3e-3
            )
            points, costs = self._best(optima.points, optima.costs, 1)
        return [self._result(*pair) for pair in zip(points, costs.tolist(), strict=True)]

    def _best(self, points: Floats, costs: Floats, count: int) -> tuple[Floats, Floats]:
        """The lowest few points of each trial, of those that are in range."""
        owners = points[:, -1].round().astype(np.intp)
        lowest = np.array([trial.lowest for trial in self._trials])[owners]
        is_sound = (self._sign * points[:, : self._linear] >= lowest).all(axis=1) & np.isfinite(
            costs
        )
        order = np.flatnonzero(is_sound)
        order = order[np.lexsort((costs[order], owners[order]))]
        chosen = order[np.arange(len(order)) - owners[order].searchsorted(owners[order]) < count]
        return points[chosen], costs[chosen]

    def _linearised(self, points: Floats, by: Indices) -> Floats:
        sample, owners = self._sample, points[:, -1].round().astype(np.intp)
        table = np.zeros((len(points), len(by) + 1, len(sample)))
        wanted = by[by < self._width].tolist()
        ends = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(points)]
        for first, last in itertools.pairwise(ends):
            trial = self._trials[owners[first]]
            values, rates = trial.at(points[first:last])
            names = tuple(name for position, name in enumerate(values) if position in wanted)
            prediction, slopes = trial.program.slopes(values | self._inputs[owners[first]], names)
            for position, (name, slope) in enumerate(zip(names, slopes, strict=True)):
                table[first:last, position] = slope * rates[name] if name in rates else slope
            table[first:last, -1] = sample.target - prediction
        is_far = np.abs(points[:, self._linear : -1]).max(axis=1, initial=0.0) > _FARTHEST
        table[is_far, -1] = np.nan
        table *= sample.weights
        return table

    def _result(self, point: Floats, squares: float) -> Screened:
        trial = self._trials[round(point[-1])]
        values = {name: float(own[0, 0]) for name, own in trial.at(point[None])[0].items()}
        for name, constant in trial.law.constants.items():
            if constant.role == "phase":
                # A squared or rectified wave repeats after half a turn.
                phases = np.array([[math.remainder(values[name], n * math.pi)] for n in (1, 2)])
                curves = trial.program.slopes(values | trial.inputs(self._sample) | {name: phases})[
                    0
                ]
                is_same = np.ptp(curves[0] - curves[1]) < 1e-9 * np.ptp(curves)
                values[name] = float(phases[0 if is_same else 1, 0])
        deviates = [own.deviate(np.array(values[name])) for name, own in trial.likely.items()]
        ordered = {name: values[name] for name in trial.law.constants}
        return Screened(
            trial, self._sample, ordered, squares, float(np.sum(np.square(deviates))) / 2
        )


def _starts(trial: LawTrial, sample: Sample) -> Floats:
    """Deviates[start, constant]: evenly spread, and in part where the rows point."""
    starts = _spread(len(trial.likely)).copy()
    x, parent = sample.inputs[trial.variables[0]], trial.parent
    residual = parent.residual if parent else sample.target
    known = parent.values if parent else {}
    inherited = {name if name in trial.likely else f"{name}1": known[name] for name in known}
    for position, (name, likely) in enumerate(trial.likely.items()):
        role, column = trial.law.constants[name].role, starts[:, position]
        if role == "place":
            hinted = np.resize(x[[residual.argmax(), residual.argmin()]], len(column[::3]))
            column[::3] = likely.deviate(hinted + 1e-3 * likely.spread)
        elif role == "period":
            periods = _periods(x.tobytes(), residual.tobytes())
            column[:] = likely.deviate(np.resize(periods, len(column)))
        if name in inherited:
            moves = 0.3 * column * (np.arange(len(column)) % 2) * (role != "period")
            column[:] = likely.deviate(np.array(inherited[name])) + moves
    return starts


@lru_cache(maxsize=32)
def _spread(dimensions: int) -> Floats:
    """Normal deviates from an additive sequence, which leaves no large gap in any dimension."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    count = _STARTS[min(dimensions, len(_STARTS) - 1)]
    steps = ratio ** -np.arange(1.0, dimensions + 1)
    return np.asarray(ndtri((0.5 + np.arange(count)[:, None] * steps) % 1))


@lru_cache(maxsize=8)
def _periods(positions: bytes, heights: bytes) -> Floats:
    """The strongest waves beside a line and beside a parabola, and the doubled first period."""
    x, y = np.frombuffer(positions), np.frombuffer(heights)
    span = np.ptp(x)
    turns = np.arange(0.5, max(len(np.unique(x)) / 2, 1), 0.125)
    waves = np.exp(2j * np.pi * turns[:, None] * (x - x.min()) / span)
    found = []
    for degree in (1, 2):
        trends = np.vander((x - x.min()) / span, degree + 1)
        power = np.abs(waves @ (y - trends @ np.linalg.lstsq(trends, y)[0]))
        peaks = np.flatnonzero(np.diff(np.sign(np.diff(power, prepend=0, append=0))) < 0)
        found += turns[peaks[np.argsort(-power[peaks])[:2]]].tolist()
    return np.asarray(span / np.array([*found, found[0] / 2] if found else [1.0]))
