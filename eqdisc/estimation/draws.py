"""Random values worth trying for a model's constants, from the scales of the data alone."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.estimation.frequencies import Carrier
from eqdisc.model import anatomy_of
from eqdisc.observation import RowObservation
from eqdisc.terms import compiled

_POSITIVE = 0.7
_AT_A_PLACE = 0.65
_BEYOND_THE_ROWS = 0.25
_UNGUIDED = 0.1
"""The share of sizes that ignore the balance of the formula, which a logarithm can mislead."""
_WIDEST_ARGUMENT = 50.0
"""The argument of a function may lie this far above 1, as an activation energy over kT does."""


class Draws:
    """Sizes come from the balance of the formula, places from the rows, rates from a spectrum."""

    def __init__(self, observation: RowObservation, seed: int) -> None:
        self._rows, self._model = observation, observation.model
        self.anatomy = anatomy_of(self._model)
        self._random = np.random.default_rng(seed)
        self._unexplained = observation.observed - np.median(observation.observed)
        self._peaks: dict[Carrier, Floats] = {}
        given = {name: np.array([value]) for name, value in self._model.given.items()}
        columns = {**given, **observation.inputs}
        self._lengths = np.array([_log_lengths(columns[name]) for name in self.anatomy.others])
        self._target = math.log(float(np.abs(observation.observed[:5000]).mean()) or 1.0)

    def aim_at(self, residuals: Floats) -> None:
        """Look for places and waves in what a fit has left."""
        self._unexplained, self._peaks = np.where(np.isfinite(residuals), residuals, 0.0), {}

    def redrawn(
        self, points: Floats, positions: Sequence[int], which: Flags | None = None
    ) -> Floats:
        """The points with new values for some constants; ``which[point, constant]`` narrows it."""
        points, names = points.copy(), self._model.constants
        which = np.ones(points.shape, dtype=bool) if which is None else which
        stages = (self._sizes, self._rates, self._places)
        with np.errstate(all="ignore"):
            # Rates and places are worked out given the other constants, so sizes come first.
            for stage, roles in zip(
                stages, (names, self.anatomy.waves, self.anatomy.anchors), strict=True
            ):
                for position in (p for p in positions if names[p] in roles):
                    values = stage(points, position)
                    is_new = which[:, position] & np.isfinite(values)
                    points[is_new, position] = values[is_new]
        return self._model.unknowns.clipped(points)

    def is_aliased(self, points: Floats) -> Flags:
        """Whether some frequency is beyond what evenly spaced rows can tell from a lower one."""
        is_aliased = np.zeros(len(points), dtype=bool)
        for name, carriers in self._carriers.items():
            rates = [np.abs(self._rate(points, name, wave)) for wave in range(len(carriers))]
            beyond = [own > carrier.limit for own, carrier in zip(rates, carriers, strict=True)]
            is_aliased |= np.all(beyond, axis=0)
        return is_aliased

    @cached_property
    def _carriers(self) -> dict[str, list[Carrier]]:
        values = {**self._model.given, **self._rows.inputs}
        carriers = {wave.carrier for waves in self.anatomy.waves.values() for wave in waves}
        made = {expr: Carrier(compiled(expr).slopes(values)[0]) for expr in carriers}
        return {n: [made[w.carrier] for w in waves] for n, waves in self.anatomy.waves.items()}

    def _sizes(self, points: Floats, position: int) -> Floats:
        count, random = len(points), self._random
        balance = self.anatomy.sizes[position]
        lengths = self._lengths.reshape(-1, 4)
        by_size = random.random((count, 1)) < 0.3
        low, high = (np.where(by_size, lengths[:, 2 + end], lengths[:, end]) for end in (0, 1))
        logs = low + (high - low) * random.random(low.shape)
        sizes = logs @ balance[:-2] + self._target * balance[-2] + balance[-1]
        sizes += random.uniform(-1.5, 1.5, count)
        if len(lengths):
            other = logs[:, random.integers(len(lengths))] * random.integers(-1, 2, count)
            sizes = np.where(random.random(count) < _UNGUIDED, other, sizes)
        lower, upper = (
            own[position] for own in (self._model.unknowns.lower, self._model.unknowns.upper)
        )
        positive = 1.0 if lower >= 0 else 0.0 if upper <= 0 else _POSITIVE
        values = np.exp(sizes) * np.where(random.random(count) < positive, 1.0, -1.0)
        inside = lower + (upper - lower) * random.random(count)
        beside = lower + np.abs(values) if math.isfinite(lower) else upper - np.abs(values)
        instead = inside if math.isfinite(upper - lower) else beside
        return np.asarray(np.where((lower < values) & (values < upper), values, instead))

    def _places(self, points: Floats, position: int) -> Floats:
        """Values that put the zero of a sum at a row, often where much is unexplained."""
        count, random = len(points), self._random
        shares = np.cumsum(self._unexplained**2 + np.mean(self._unexplained**2) + 1e-300)
        rows = shares.searchsorted(random.random((count, 2)) * shares[-1])
        anchor = self.anatomy.anchors[self._model.constants[position]]
        inputs = {name: column[rows] for name, column in self._rows.inputs.items()}
        first, second = compiled(anchor.value).slopes({**self._model.named(points), **inputs})[0].T
        is_beyond = random.random(count) < _BEYOND_THE_ROWS
        values = first + (first - second) * np.where(is_beyond, 3, 0.01) * random.normal(size=count)
        unknowns = self._model.unknowns
        is_taken = (unknowns.lower[position] < values) & (values < unknowns.upper[position])
        return np.where(is_taken & (random.random(count) < _AT_A_PLACE), values, np.nan)

    def _rates(self, points: Floats, position: int) -> Floats:
        name, random = self._model.constants[position], self._random
        doubled = points * np.where(np.arange(points.shape[1]) == position, 2.0, 1.0)
        waves, values = random.integers(len(self._carriers[name]), size=len(points)), []
        for wave, carrier in enumerate(self._carriers[name]):
            if carrier not in self._peaks:
                self._peaks[carrier] = carrier.peaks(self._unexplained)
            wanted = carrier.drawn(self._peaks[carrier], len(points), random)
            rate = np.abs(self._rate(points, name, wave))
            power = np.log2(np.abs(self._rate(doubled, name, wave)) / rate)
            values.append(points[:, position] * (wanted / rate) ** (1 / power))
        return np.asarray(np.array(values)[waves, np.arange(len(points))])

    def _rate(self, points: Floats, name: str, wave: int) -> Floats:
        rate = self.anatomy.waves[name][wave].rate
        return np.asarray(compiled(rate).slopes(self._model.named(points))[0][:, 0])


def _log_lengths(column: Floats) -> list[float]:
    """The finest and coarsest detail along a column, then the same for its distance from zero."""
    stride = max(len(column) // 5000, 1)
    values = np.unique(column[::stride])
    size = float(np.median(np.abs(values))) or 1.0
    if len(values) < 2:
        return [math.log(size)] * 4
    span, gaps = float(values[-1] - values[0]), np.diff(values)
    finest = float(np.quantile(gaps, 0.2)) / stride
    return [math.log(length) for length in (finest, 2 * span, size / _WIDEST_ARGUMENT, 2 * size)]
