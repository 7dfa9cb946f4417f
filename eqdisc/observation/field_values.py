"""One noisy field: its noise, a smooth estimate, and estimates of its powers that have no bias."""

import math
from typing import Any

import numpy as np
from scipy import fft, ndimage

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.noise import robust_deviation
from eqdisc.observation.smoothing import noise_law, roughness

_LEAST_NOISE = 2e-3
"""As a share of the spread. No grid resolves a field better, so no term is bought below it."""
_SAMPLE, _FILLING_ROUNDS = 40_000, 12
_NEIGHBOURS, _SIGNAL = 5, 3.0
"""A cosine is signal if, with its neighbours along each axis, it has so many times the noise."""
_WILD = 5.5
"""A wild cell is so many deviations, and the field's whole spread, from its neighbours' median."""


class NoisyField:
    """Arrays over [time, *space].

    Attributes:
        values: As measured, with the smooth estimate in cells that are missing or wild.
        variance: That of the noise in each of these.
        pace: The number of frames in half of the shortest period that stands above the noise.
        unresolved: For each axis, the share of the field's variance that changes from point to
            point and is not noise.
    """

    def __init__(self, values: Floats) -> None:
        mean = float(np.nanmean(values))
        spread = float(np.nanstd(values)) or abs(mean) or 1.0
        squares, differences, cells = _roughness(values)
        deviation, self.wild = robust_deviation(differences), 0
        if np.abs(differences).max() > (limit := max(_WILD * deviation, spread)):
            is_wild = _wild_cells(((values - mean) / spread).astype("f4"), limit / spread)
            values, self.wild = np.where(is_wild, np.nan, values), int(is_wild.sum())
            squares, differences, cells = _roughness(values)
        even, missing = float(np.mean(differences**2)), np.isnan(values)
        self.unresolved = [(square - even) / spread**2 for square in squares]
        self._floor, self._known_share = (_LEAST_NOISE * spread) ** 2, 1 - float(missing.mean())
        level, scaled = max(even, self._floor) / spread**2, ((values - mean) / spread).astype("f4")
        if missing.any():
            _patch(scaled, missing)
            for threshold in np.geomspace(max(level, 0.1), level, _FILLING_ROUNDS):
                scaled[missing] = _filtered(scaled, float(threshold))[0][missing]
        smooth, self.pace = _filtered(scaled, level)
        self.values, self.smooth = values, mean + spread * smooth.astype(float)
        self.variance: Floats = np.broadcast_to(even, values.shape)
        plateau, growth = noise_law(differences, self.smooth.flat[cells] ** 2 + even)
        if growth:
            shape = plateau + growth * (self.smooth**2 + even)
            self.variance = shape * (even / shape.flat[cells].mean())
        if missing.any():
            self.values = np.where(missing, self.smooth, values)
            self.variance = np.where(missing, 0.0, self.variance)

    def power(self, exponent: int, cells: Any) -> Floats:
        """Hermite's polynomial, whose mean under Gaussian noise is the power of the true value."""
        values, variance = self.values[cells], self.variance[cells]
        lower: Floats | float = 1.0
        power = values
        for degree in range(1, exponent):
            lower, power = power, values * power - degree * variance * lower
        return np.asarray(power)

    def deviation(self, cells: Any) -> Floats:
        """The noise to allow for. A cell that was filled in repeats that of its neighbours."""
        return np.asarray(np.sqrt(self.variance[cells] / self._known_share**2 + self._floor))

    def start(self) -> tuple[Floats, Floats]:
        """The first frame and its change per frame, from a polynomial through the first few."""
        count = min(max(int(2 * self.pace), 7), len(self.smooth))
        weights = np.linalg.pinv(np.vander(np.arange(count) / count, 5, increasing=True))
        value, slope = np.tensordot(weights[:2], self.smooth[:count], 1)
        return value, slope / count


def _roughness(values: Floats) -> tuple[list[float], Floats, Indices]:
    """The mean square of high differences along each axis; those that are noise, and their cells.

    They are those of the smoothest axis, or of time if it is white: a lens smooths noise in space.
    """
    squares, samples = [], []
    for axis, length in enumerate(values.shape):
        stride, count = math.prod(values.shape[axis + 1 :]), values.size // length
        lines = np.random.default_rng(0).permutation(count)[: _SAMPLE // length + 1, None]
        cells = lines // stride * stride * length + lines % stride + stride * np.arange(length)
        own = roughness(np.arange(float(length)), values.flat[cells])[0]
        is_known, margin = np.isfinite(own), (length - own.shape[1]) // 2
        squares.append(float(np.mean(own[is_known] ** 2)) if is_known.any() else math.inf)
        samples.append((own[is_known], cells[:, margin : margin + own.shape[1]][is_known]))
    if min(squares) == math.inf:
        raise EqdiscError("Too many cells are missing: no axis has seven readings in a row.")
    is_blurred = 2 * min(squares) < squares[0] < math.inf and _is_white(samples[0][0])
    return squares, *samples[0 if is_blurred else int(np.argmin(squares))]


def _is_white(differences: Floats) -> bool:
    """Neighbouring sixth differences of white noise have a correlation of -6/7."""
    square = np.mean(differences**2)
    correlation = np.mean(differences[1:] * differences[:-1]) / square if square else 0.0
    return bool(
        abs(correlation + 6 / 7) < 0.015 and robust_deviation(differences) ** 2 > 0.8 * square
    )


def _wild_cells(values: Any, limit: float) -> Flags:
    cross, missing = ndimage.generate_binary_structure(values.ndim, 1), np.isnan(values)
    if missing.any():
        _patch(values, missing)
    medians = ndimage.median_filter(values, footprint=cross, mode="mirror")
    return np.asarray((np.abs(values - medians) > limit) & ~missing)


def _filtered(values: Any, level: float) -> tuple[Any, float]:
    """Wiener's filter, with the spectrum taken from the values themselves; and their pace."""
    cosines = fft.dctn(values, norm="ortho")
    power = ndimage.uniform_filter(cosines**2, _NEIGHBOURS)
    is_signal = power > _SIGNAL * level
    cosines *= is_signal * (1 - level / np.maximum(power, level))
    counts = is_signal.reshape(len(values), -1).sum(axis=1).cumsum()
    fastest = int(np.searchsorted(counts, 0.95 * counts[-1])) + 1
    return fft.idctn(cosines, norm="ortho", overwrite_x=True), len(values) / fastest


def _patch(values: Any, missing: Flags) -> None:
    """Put the mean of its neighbours in each missing cell."""
    values[missing] = 0.0
    weights = ndimage.gaussian_filter((~missing).astype(np.float32), 1.0)[missing]
    values[missing] = ndimage.gaussian_filter(values, 1.0)[missing] / np.maximum(weights, 1e-6)
