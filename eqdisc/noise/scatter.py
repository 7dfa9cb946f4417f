"""How the size of the scatter varies from row to row."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from eqdisc.arrays import Floats, Indices
from eqdisc.noise.residuals import SHORT_TABLE, Residuals
from eqdisc.solvers.levenberg import triangles_of

OBSERVED, MAGNITUDE = "<observed>", "<magnitude>"
# What scatter may grow with, and the odds against that in nats. The measured value stands in where
# an unweighted fit misses the small rows. Rounded inputs make scatter follow the summed addends.
_SIZES = {None: 2.0, OBSERVED: 2.5, MAGNITUDE: 4.0}
_AS_COUNTS, _WITH_FLOOR = 0.75, 1.5
_LARGEST_RELATIVE = 0.3
"""Rows that scatter by more of their own size say that the model is wrong, not how noise grows."""
_FALSE_ALARMS = 0.005
_SCREEN_MARGIN = 2.5
_MOST_BINS, _MOST_KNOTS = 12, 40
_FEWEST_TO_BIN = 30
_WIDEST_RATIO = 1e12


@dataclass(frozen=True)
class Scatter:
    """The standard deviation of one measurement, which may vary along one quantity."""

    deviations: tuple[float, ...]
    knots: tuple[float, ...] = (0.0,)
    along: str | None = None
    """The variable that the knots are values of, or None for the prediction itself."""

    def at(self, values: Mapping[str, Floats | float], prediction: Floats) -> Floats:
        """Linear between the knots. Beyond them it goes on growing, but never shrinking."""
        position = prediction if self.along is None else values[self.along]
        result = np.interp(position + 0 * prediction, self.knots, self.deviations)
        for end, inner in ((0, 1), (-1, -2)) if len(self.knots) > 1 else ():
            growth = max(self.deviations[end] - self.deviations[inner], 0)
            beyond = (position - self.knots[end]) / (self.knots[end] - self.knots[inner])
            result = result + growth * np.maximum(beyond, 0)
        return np.asarray(result)


@dataclass(frozen=True)
class Growth:
    """Relative scatter whose variance is a + b·size², or the root of that as for counts."""

    floor: float
    """The size below which the scatter is even."""
    typical: float
    power: float = 1.0
    along: str | None = None

    def at(self, values: Mapping[str, Floats | float], prediction: Floats) -> Floats:
        size = (prediction if self.along is None else values[self.along]) / self.typical
        deviations = np.sqrt((self.floor / self.typical) ** 2 + size * size)
        return np.asarray(deviations if self.power == 1 else np.sqrt(deviations))


class Unevenness(NamedTuple):
    scatter: Growth | Scatter
    gain: float
    """The evidence for it over even scatter, in nats."""
    cost: float


def positions_of(
    inputs: Mapping[str, Floats], observed: Floats, magnitudes: Floats
) -> dict[str, Floats]:
    """What scatter may follow, besides the prediction."""
    return {**inputs, OBSERVED: observed, MAGNITUDE: magnitudes}


def uneven_scatters(fit: Residuals, is_opening: bool) -> list[Unevenness]:
    """The likeliest way in which the scatter varies, if any is likelier than that it does not.

    Only an opening may weight rows by their measured values. That gives no true likelihood: it
    favours whatever form predicts least. So if it comes first, the best other way comes with it.
    """
    fit = fit.sample()
    binned = [*_binned(fit)] if len(fit) >= _FEWEST_TO_BIN else []
    if fit.spare < 3 or (len(fit) > SHORT_TABLE and not binned and not _may_grow(fit)):
        return []
    growths = (own for own in _growths(fit) if is_opening or own[0].along != OBSERVED)
    candidates: list[tuple[Growth | Scatter, float]] = [*growths, *binned]
    if not candidates:
        return []
    positions = positions_of(fit.inputs, fit.observed, fit.magnitudes)
    deviations = np.array(
        [np.ones(len(fit)), *(scatter.at(positions, fit.prediction) for scatter, _ in candidates)]
    )
    columns = np.vstack([fit.basis, fit.misfit]) / deviations[:, None]
    pivots = np.log(np.abs(triangles_of(columns).diagonal(axis1=1, axis2=2)) + 1e-300)
    lengths = fit.spare * pivots[:, -1] + pivots[:, :-1].sum(axis=1) + np.log(deviations).sum(1)
    found = []
    for (scatter, cost), length, pivot in zip(candidates, lengths[1:], pivots[1:], strict=True):
        gain = float(lengths[0] - length) - cost
        if isinstance(scatter, Growth) and scatter.along == OBSERVED:
            level = math.exp(pivot[-1]) / math.sqrt(fit.spare)
            relative = level * np.median(1 / fit.weighted(np.ones(len(fit)))) / scatter.typical
            gain = gain if relative < _LARGEST_RELATIVE else 0.0
        if gain > 0:
            found.append(Unevenness(scatter, gain, cost))
    found.sort(key=lambda own: -own.gain)
    best_true = [own for own in found if own.scatter.along != OBSERVED][:1]
    return list(dict.fromkeys(found[:1] + best_true))


def proportional(observed: Floats) -> Growth | None:
    """Scatter in proportion to a target of one sign, if that spans more than a decade."""
    low, high = sorted((float(observed.min()), float(observed.max())), key=abs)
    if low == 0 or not high / low > 10:
        return None
    return Growth(abs(low) / _WIDEST_RATIO, float(np.median(np.abs(observed))), along=OBSERVED)


def _may_grow(fit: Residuals) -> bool:
    """Breusch and Pagan's test, which sees the few rows of a peak that any bin would dilute."""
    sizes, squares = np.abs(fit.prediction), np.square(fit.misfit)
    sizes -= sizes.mean()
    return bool(sizes @ squares > 3 * math.sqrt(2) * np.linalg.norm(sizes) * squares.mean())


def _growths(fit: Residuals) -> Iterator[tuple[Growth, float]]:
    sizes = np.sort(np.abs(fit.observed[fit.observed != 0]))
    if not len(sizes) or sizes[-1] < 1.5 * sizes[0]:
        return
    least, small, middle = (float(sizes[int(share * len(sizes))]) for share in (0, 0.1, 0.5))
    least = max(least, float(sizes[-1]) / _WIDEST_RATIO)
    floors = [floor for floor in (small / 5, small, middle) if floor > least]
    for along, cost in _SIZES.items():
        yield Growth(least / 4, middle, along=along), cost
        if along != MAGNITUDE:
            yield Growth(least, middle, 0.5, along), cost + _AS_COUNTS
            yield from (
                (Growth(floor, middle, along=along), cost + _WITH_FLOOR) for floor in floors
            )


def _binned(fit: Residuals) -> Iterator[tuple[Scatter, float]]:
    """Profiles in bins along each quantity, unless even scatter is plainly as good (Bartlett)."""
    bins = min(_MOST_BINS, max(3, round(math.sqrt(len(fit) / 8))))
    quantities = [(None, fit.prediction), *fit.inputs.items()]
    cost = float(chdtri(bins - 1, _FALSE_ALARMS / len(quantities))) / 2
    squares = np.square(fit.misfit)
    squares /= squares.mean()
    starts = np.arange(bins) * len(fit) // bins
    ordered = squares[np.array([position for _, position in quantities]).argsort(axis=1)]
    rough = np.add.reduceat(ordered, starts, axis=1) * (bins / len(fit)) + 1 / _WIDEST_RATIO
    gains = np.log(rough).sum(axis=1) * (-len(fit) / bins / 2)
    for (along, position), gain in zip(quantities, gains.tolist(), strict=True):
        if gain > cost - _SCREEN_MARGIN:
            bin_of, counts = _bins(position, bins)
            deviations = np.sqrt(np.bincount(bin_of, squares) / counts + 1 / _WIDEST_RATIO)
            knots = np.bincount(bin_of, position) / counts
            if counts.min() > 4:
                yield Scatter(tuple(deviations.tolist()), tuple(knots.tolist()), along), cost


def _bins(position: Floats, most: int) -> tuple[Indices, Indices]:
    """Each row's bin, and each bin's count. Equal values stay together, whatever their order."""
    edges = np.sort(position)[np.arange(1, most) * len(position) // most]
    bin_of = edges.searchsorted(position, "right")
    if not (counts := np.bincount(bin_of)).all():
        _, bin_of, counts = np.unique(bin_of, return_inverse=True, return_counts=True)
    return bin_of, counts


def profile_of(deviations: Floats, prediction: Floats, inputs: Mapping[str, Floats]) -> Scatter:
    """Known standard deviations of some rows, along the quantity that describes them best."""
    squares = deviations**2
    best, best_cost = Scatter((math.sqrt(squares.mean()),)), math.inf
    if np.ptp(squares) == 0:
        return best
    for along, position in [*inputs.items(), (None, prediction)]:
        order = np.argsort(position, kind="stable")
        logs = np.log(squares[order])
        if np.abs(np.diff(logs)).sum() < 2.5 * np.ptp(logs):
            # They follow this quantity smoothly, so single rows can be the knots.
            rows = order[np.linspace(0, len(order) - 1, _MOST_KNOTS).astype(int)]
            knots, first = np.unique(position[rows], return_index=True)
            levels = deviations[rows[first]]
        else:
            bin_of, counts = _bins(position, min(_MOST_BINS, max(2, len(position) // 10)))
            knots = np.bincount(bin_of, position) / counts
            levels = np.sqrt(np.bincount(bin_of, squares) / counts)
        profile = Scatter(tuple(levels.tolist()), tuple(knots.tolist()), along)
        variances = np.maximum(profile.at(inputs, prediction) ** 2, 1e-300)
        cost = float((np.log(variances) + squares / variances).sum())
        if cost < best_cost and len(knots) > 1:
            best, best_cost = profile, cost
    return best
