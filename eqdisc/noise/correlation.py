"""The correlated part of the noise: drift, a filter, a random walk, or a law's smooth departure.

Each is a spectrum that is level up to a corner and then falls to the white scatter, as the square
of the frequency (autoregressive noise, walks) or as its fourth power (anything smooth). Corners
and heights are averaged over by their restricted likelihood, which allows for what the fit absorbs.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from eqdisc.arrays import Floats, Indices
from eqdisc.noise.spectrum import BANDS, Bands, Ordering

_HEIGHTS = 3.0 ** np.arange(17)
"""Of the lowest wave above the white scatter, in variance."""
_MOST_PARTS = 3
_ALONG_INPUT = 3.0
"""The prior odds against correlation along some input, in nats."""
_ALONG_ROWS = 4.5
"""Higher, so that shuffling independent rows hardly ever changes an answer."""
_FURTHER_PART = 2.0
_SCREEN_ALARMS = 0.004
_HIDDEN, _STEEPNESS = (8.0, 1.5), 5.0
"""How many times the variance of the residuals rough and smooth noise may have had before the
fit, and the nats for each factor of e beyond that."""
_FEWEST_DOF = 3.0
_PLAUSIBLE, _FEW_BENDS = 0.3, 20
"""A misfit is a smooth spectrum, at this probability or more, with few independent rows."""


@dataclass(frozen=True, eq=False)
class Correlation:
    """A variance for each band of waves, as a multiple of the white one.

    Attributes:
        along: The input that orders the rows, or None for the order of the table.
        dof: The degrees of freedom with which the variance of slow waves is known.
        independent_rows: How many white rows would tell as much about a slow trend.
        mean_power: The variance of one row, as a multiple of the white one.
        may_be_misfit: Whether it could well be a smooth function of its input, and not noise.
    """

    along: str | None
    powers: Floats
    dof: float
    independent_rows: float
    mean_power: float
    may_be_misfit: bool


class Finding(NamedTuple):
    correlation: Correlation
    gain: float
    """The evidence for it over white noise, in nats."""
    cost: float
    """By how much the likelihood of this one spectrum overstates that evidence."""
    variance: float
    """Of the white part."""


def may_be_correlated(residuals: Floats, orderings: Iterable[Ordering]) -> bool:
    """A quick screen: whether, along some ordering, the slower waves hold more than their share."""
    from scipy.fft import dct, prev_fast_len

    ordered = [residuals if own.order is None else residuals[own.order] for own in orderings]
    rows = prev_fast_len(len(residuals), real=True) if len(residuals) > 1000 else len(residuals)
    ends, limits = _shares_by_chance(rows, len(ordered))
    powers = np.add.reduceat(np.square(dct(np.array(ordered), n=rows)), ends, axis=1)
    totals = powers.cumsum(axis=1)
    return bool((totals[:, :-1] > limits * totals[:, -1:]).any())


@lru_cache(maxsize=64)
def _shares_by_chance(rows: int, orderings: int) -> tuple[Indices, Floats]:
    ends = np.unique((rows * 2.0 ** -np.arange(1, math.log2(rows) - 0.5, 0.5)).astype(np.intp))
    chance = _SCREEN_ALARMS / orderings
    limits = betaincinv(ends / 2, (rows - ends) / 2, 1 - chance)
    return np.append(0, ends), np.asarray(limits, dtype=float)


def correlation_in(spectra: Mapping[str | None, Bands]) -> Finding | None:
    """The likeliest correlation of the last column, given orthonormal others that were fitted."""
    along_input = _ALONG_INPUT + math.log(max(sum(along is not None for along in spectra), 1))
    found = [
        _fitted(along, bands, _ALONG_ROWS if along is None else along_input)
        for along, bands in spectra.items()
    ]
    return max(filter(None, found), key=lambda finding: finding.gain, default=None)


class _Likelihood:
    """Of spectra over the bands that hold any waves, given as Floats[spectrum, band] of logs."""

    def __init__(self, bands: Bands) -> None:
        self.used = np.flatnonzero(bands.counts)
        self.counts, self._products = bands.counts[self.used], bands.products[self.used]
        self.rows = float(self.counts.sum())
        self.spare = self.rows - self._products.shape[1] + 1
        self.slowest = len(self.used) - 2 - int(self.used[-1] == BANDS)
        """The band of the slowest wave. The next one holds the mean."""
        self.shapes = _shapes(tuple((bands.frequencies[self.used] / self.counts).tolist()))

    def __call__(self, logs: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood of each, and the logarithm of the white variance that goes with it."""
        pivots = _log_pivots(np.exp(-logs), self._products)
        totals = logs @ self.counts + pivots[:, :-1].sum(axis=1) + self.spare * pivots[:, -1]
        values = -totals / 2
        # An exact misfit would otherwise be followed down to its last digit.
        widest = max(math.log(5 * _HEIGHTS[-1]), 2 * math.log(self.rows) + 3)
        values[np.ptp(logs, axis=1) > widest] = -np.inf
        return values, pivots[:, -1] - math.log(self.spare)

    def total(self, logs: Floats) -> Floats:
        """The summed variance of all waves but the mean."""
        return np.asarray(np.exp(logs) @ self.counts - np.exp(logs[..., self.slowest + 1]))

    def excess(self, logs: Floats, levels: Floats) -> Floats:
        """The logarithm of the variance that each implies, over that of the residuals."""
        return np.asarray(levels + np.log(self.total(logs) / self._products[:, -1, -1].sum()))


def _fitted(along: str | None, bands: Bands, odds: float) -> Finding | None:
    likelihood = _Likelihood(bands)
    shapes, logs = likelihood.shapes, np.zeros(len(likelihood.used))
    [white], [level] = likelihood(logs[None])
    current, gain, doubt, is_smooth = white, 0.0, 0.0, False
    for part in range(_MOST_PARTS):
        # A further part may also take back what the first overdid.
        trials = logs + np.concatenate([shapes, -shapes]) if part else shapes
        values, levels = likelihood(trials)
        if not part:
            rough, smooth = np.exp(values - values.max()).reshape(len(_HEIGHTS), 2, -1).sum((0, 2))
            is_smooth = bool(smooth > _PLAUSIBLE * (rough + smooth))
        # What the fit has absorbed is extrapolated, and should not dwarf what it has left.
        beyond = likelihood.excess(trials, levels) - math.log(_HIDDEN[is_smooth])
        values -= _STEEPNESS * np.maximum(beyond, 0)
        shares = np.exp(values - values.max())
        own = values.max() + math.log(shares.mean()) - current - (_FURTHER_PART if part else odds)
        if not own > 0:
            break
        shares /= shares.sum()
        slow = trials[:, likelihood.slowest] + levels
        logs, gain = shares @ trials, gain + float(own)
        doubt += float(shares @ (slow - shares @ slow) ** 2)
        [current], [level] = likelihood(logs[None])
    if not gain:
        return None
    waves, total = likelihood.used < BANDS, float(likelihood.total(logs))
    independent = min(total / math.exp(logs[likelihood.slowest]), likelihood.rows)
    correlation = Correlation(
        along,
        powers=np.exp(np.interp(np.arange(BANDS), likelihood.used[waves], logs[waves])),
        dof=min(max(2 / (doubt + 1e-300), _FEWEST_DOF), likelihood.spare),
        independent_rows=independent,
        mean_power=total / likelihood.rows,
        may_be_misfit=along is not None and is_smooth and independent < _FEW_BENDS,
    )
    return Finding(correlation, gain, float(current - white) - gain, math.exp(level))


def _log_pivots(weights: Floats, products: Floats) -> Floats:
    """For each row of band weights, the squared norm of each column beyond those before it."""
    width = products.shape[1]
    grams = weights @ products.reshape(len(products), -1)
    if width == 1:
        return np.log(grams + 1e-300)
    guarded = (grams * (1 + 1e-12 * np.eye(width).ravel())).reshape(-1, width, width)
    return np.asarray(2 * np.log(np.linalg.cholesky(guarded).diagonal(axis1=1, axis2=2)))


@lru_cache(maxsize=64)
def _shapes(frequencies: tuple[float, ...]) -> Floats:
    """The logarithms of the candidate spectra at these frequencies, by height, kind and corner.

    Replicates, which have the frequency 0, are white in all of them.
    """
    sines = np.sin(np.pi / 2 * np.array(frequencies))
    slowest = sines[sines > 0].min()
    # Only replicates can show that the positions differ in a way that has no corner.
    corners = 2.0 ** np.arange(math.log2(slowest), 1.5 if sines[-1] == 0 else -0.5)
    falls = (1 + (2 * slowest / corners[:, None]) ** 2) / (1 + (sines / corners[:, None]) ** 2)
    falls = np.minimum(np.concatenate([falls, falls**2]), 4) * (sines > 0)
    spectra = 1 + (_HEIGHTS[:, None, None] * falls).reshape(-1, len(sines))
    return np.asarray(np.log(spectra))
