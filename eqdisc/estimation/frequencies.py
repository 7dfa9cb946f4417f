"""The rates at which a target may wave along some quantity."""

import math

import numpy as np

from eqdisc.arrays import Floats

_PEAKS = 6
_OVERSAMPLING = 4
_MOST_CELLS = 2_000_000
_BEYOND_MEAN_SPACING = 4
"""Unevenly spaced rows have no sampling limit, and show waves this much shorter than even ones."""
_SLOW_CYCLES = 30


class Carrier:
    """What a rate multiplies in the phase of a wave, on every row.

    Attributes:
        limit: The rate, in radians, above which a wave is an alias; infinite on uneven rows.
    """

    def __init__(self, values: Floats) -> None:
        self._values = np.where(np.isfinite(values), values, 0.0)
        distinct = np.unique(self._values)
        gaps = np.diff(distinct) if len(distinct) > 1 else np.ones(1)
        self._span, step = float(gaps.sum()), float(np.median(gaps))
        # Clocks jitter and skip, and still alias.
        is_even = np.mean(np.abs(gaps / step - np.round(gaps / step)) < 0.05) > 0.8
        self.limit = math.pi / step * (1 + 1e-9) if is_even else math.inf
        finest = step if is_even else min(step, self._span / len(gaps)) / _BEYOND_MEAN_SPACING
        self._step = max(finest, self._span / _MOST_CELLS)

    def peaks(self, signal: Floats) -> Floats:
        """The rates of the highest peaks in the periodogram of a signal, less its linear trend."""
        from scipy.fft import next_fast_len, rfft

        centred = (self._values - self._values.mean()) / self._span
        signal = (
            signal - signal.mean() - centred * (centred @ signal) / (centred @ centred + 1e-300)
        )
        cells = np.round((self._values - self._values.min()) / self._step).astype(np.intp)
        length = next_fast_len(_OVERSAMPLING * (int(cells.max()) + 1), real=True)
        power = np.abs(rfft(np.bincount(cells, signal), length))
        padded = np.append(power, 0.0)
        summits = 1 + np.flatnonzero((power[1:] >= power[:-1]) & (power[1:] >= padded[2:]))
        highest = summits[np.argsort(-power[summits])[:_PEAKS]]
        return np.asarray(math.tau * np.append(highest, 1) / (length * self._step))

    def drawn(self, peaks: Floats, count: int, random: np.random.Generator) -> Floats:
        """Mostly near the peaks, the highest first; else slow, for waves that no spectrum shows."""
        cycle = math.tau / self._span
        chosen = peaks[(len(peaks) * random.random(count) ** 2).astype(np.intp)]
        near = np.abs(chosen + 0.1 * cycle * random.normal(size=count))
        slow = cycle * _SLOW_CYCLES * random.random(count) ** 2
        rates: Floats = np.minimum(np.where(random.random(count) < 0.7, near, slow), self.limit)
        return rates
