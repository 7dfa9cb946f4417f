"""The waves in time by which an equation may be driven."""

from collections.abc import Iterator, Sequence

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.shapes import WAVE
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Term
from eqdisc.solvers.beam import orthonormal_rows

_PEAKS = 3
_ZOOM = np.linspace(-1.0, 1.0, 21)


class Forcing:
    """Spectra of one equation's weak form."""

    def __init__(self, record: Record, equation: int, clock: int) -> None:
        self._form, self._values = record.coarse, record.values(record.smoothed)
        self._clock, self._time = clock, record.smoothed[clock]
        self._state = record.smoothed[record.roles.targets[equation]]
        self._step = 1 / max(np.ptp(stretch.time) for stretch in record.stretches)
        self._grid = self._step * np.arange(1, self._form.rows * 2)
        self._fourier = np.exp(1j * np.outer(self._grid, self._means(self._time)))

    def terms(self, base: Sequence[Term], carriers: Sequence[Term] = ()) -> Iterator[Term]:
        """Sines, alone or times a carrier, that explain most of what `base` leaves.

        A driven state swings at the driving frequency itself, so its own terms absorb nearly all
        of that wave. The frequency is then missing from their residual, and is found in the state.
        """
        span = orthonormal_rows(self._values.matrix(base) @ self._form.integral.T)
        change = self._form.left @ self._state
        left = change - span @ change @ span
        swings = self._form.integral @ (self._state - self._state.mean())
        starts: list[tuple[Term, float]] = [
            ((), frequency) for signal in (left, swings) for frequency in self._peaks(signal)
        ]
        for carrier in carriers:
            demodulated = left * self._means(self._values.matrix([carrier])[0])
            starts += [(carrier, frequency) for frequency in self._peaks(demodulated)[:1]]
        for carrier, frequency in dict.fromkeys(starts):
            for width in (self._step, self._step / 10):
                frequency, phase = self._best(span, left, carrier, frequency + width * _ZOOM)
            yield (*carrier, SideFactor(WAVE, (self._clock,), (frequency, phase)))

    def _means(self, samples: Floats) -> Floats:
        return np.asarray(self._form.integral @ samples / self._form.duration)

    def _peaks(self, signal: Floats) -> Floats:
        power = np.abs(self._fourier @ signal)
        peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
        return self._grid[peaks[np.argsort(-power[peaks])[:_PEAKS]]]

    def _best(
        self, span: Floats, left: Floats, carrier: Term, frequencies: Floats
    ) -> tuple[float, float]:
        """The frequency and phase that, fitted along with `span`, best explain `left`."""
        angles, height = np.outer(frequencies, self._time), self._values.matrix([carrier])
        waves = [height * wave(angles) @ self._form.integral.T for wave in (np.sin, np.cos)]
        pairs = np.stack(waves, axis=1)
        pairs -= pairs @ span.T @ span
        overlaps = pairs @ left
        weights = (np.linalg.pinv(pairs @ pairs.transpose(0, 2, 1)) @ overlaps[..., None])[..., 0]
        best = np.argmax(np.sum(weights * overlaps, axis=1))
        sine, cosine = weights[best]
        return float(frequencies[best]), float(np.arctan2(cosine, sine) % np.pi)
