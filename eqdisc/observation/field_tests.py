"""Separable test functions for a field: hats along time, times windowed waves along space.

Lengths and times are counted in steps of the grid here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, ndimage, sparse

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.observation.smoothing import neighbours, polynomial_weights
from eqdisc.observation.weak_form import hat_functions

FEWEST_FRAMES, FEWEST_POINTS = 11, 16
_STENCIL, _MOST_WAVES = 9, 400
_TAPER_SHARE, _SHORTEST_TAPER, _KAISER = 0.3, 24, 16.0
"""A window rises over this share of an axis, so smoothly that six derivatives have no steps."""
_SEAM = 3.0
"""An axis is not periodic if joining its ends is this much rougher than any other place."""


class Hats:
    """Overlapping hats over each stretch of usable frames, about `spacing` frames apart.

    `matrices[n] @ u` integrates each hat against the nth derivative of local polynomials through
    u. That moves the derivative on to the hat, which need not vanish at the first and last frame,
    where a field that settles says the most. `errors[n] @ u` estimates the error of doing so.
    """

    def __init__(self, usable: Flags, spacing: float) -> None:
        blocks = [
            (frames, hat_functions(np.full(len(frames) - 2, 1 / spacing)))
            for frames in stretches(usable, FEWEST_FRAMES)
        ]

        def matrix(order: int, width: int) -> sparse.csr_array:
            parts = [
                hats @ _narrowest(frames, len(usable), order, width) for frames, hats in blocks
            ]
            return sparse.csr_array(sparse.vstack(parts, format="csr"))

        self.matrices = [matrix(order, _STENCIL) for order in range(3)]
        self.errors = [own - matrix(n, _STENCIL - 2) for n, own in enumerate(self.matrices)]
        self.transposed = [own.T.tocsr() for own in self.matrices]
        self.count = self.matrices[0].shape[0]
        self.durations: Floats = self.matrices[0].sum(axis=1)
        self.is_whole = self.durations > 0.9 * np.median(self.durations)
        reach = sum(map(abs, self.matrices[1:]), abs(self.matrices[0]))
        self.lags = int(np.subtract(*(reach @ reach.T).nonzero()).max()) + 1
        self._overlaps: dict[tuple[int, int], sparse.csr_array] = {}

    def overlaps(self, later: int, earlier: int) -> sparse.csr_array:
        """[(lag, hat), frame]: a hat's weights for one order, times a later hat's for another."""
        if (later, earlier) not in self._overlaps:
            lag, hat = np.divmod(np.arange(self.lags * self.count), self.count)
            first = self.matrices[later][np.minimum(hat + lag, self.count - 1)]
            first.data *= np.repeat(hat + lag < self.count, np.diff(first.indptr))
            self._overlaps[later, earlier] = first * self.matrices[earlier][hat]
        return self._overlaps[later, earlier]


def _narrowest(frames: Indices, total: int, order: int, width: int) -> sparse.csr_array:
    """The rows for hats that reach from each inner frame to its two neighbours."""
    centres = np.arange(1, len(frames) - 1)
    near, powers = neighbours(centres, width, len(frames)), np.arange(width)
    moments = 2 * (powers % 2 == 0) / ((powers + 1) * (powers + 2))
    for _ in range(order):
        moments = powers * np.roll(moments, 1)
    weights = polynomial_weights(near - centres[:, None].astype(float), moments)
    places = (np.repeat(centres - 1, width), frames[near].ravel())
    return sparse.csr_array((weights.ravel(), places), (len(centres), total))


@dataclass(frozen=True, eq=False)
class Waves:
    """Waves under one window along an axis of space, spaced so as to be nearly orthogonal."""

    window: Floats
    numbers: Indices

    @classmethod
    def along(cls, usable: Flags, is_periodic: bool, is_signed: bool) -> "Waves":
        """Those up to half of the highest frequency, beyond which products of fields alias."""
        window = np.ones(len(usable)) if is_periodic else np.zeros(len(usable))
        for points in () if is_periodic else stretches(usable, FEWEST_POINTS):
            taper = min(len(points), max(_SHORTEST_TAPER, int(_TAPER_SHARE * len(points))))
            rise = np.kaiser(taper, _KAISER) - 1 / np.i0(_KAISER)
            bump = np.convolve(rise, np.ones(len(points) - taper + 1))
            window[points] = bump / bump.max()
        highest = min(int(window.sum() / 4), _MOST_WAVES)
        return cls(window, np.arange(-highest * is_signed, highest + 1))

    def matrix(self, order: int) -> Any:
        """[wave, point]: weights that give each wave's share of a derivative, by parts."""
        frequencies = 2j * np.pi * fft.fftfreq(len(self.window))
        return fft.ifft(self._spectra * (-frequencies) ** order)

    @cached_property
    def _spectra(self) -> Any:
        phases = np.outer(self.numbers, np.arange(len(self.window))) / self.window.sum()
        spectra = fft.fft(self.window * np.exp(-2j * np.pi * phases)) / np.linalg.norm(self.window)
        # High derivatives would magnify the rounding errors of a pure wave.
        return spectra * (np.abs(spectra) > 1e-11)


def stretches(usable: Flags, shortest: int) -> list[Indices]:
    labels, count = ndimage.label(usable)
    found = (np.flatnonzero(labels == label + 1) for label in range(count))
    return [stretch for stretch in found if len(stretch) >= shortest]


def usable_slices(missing: Flags) -> list[Flags]:
    """For each axis, the slices that avoid every hole which is too wide to be filled in."""
    usable = [np.ones(length, dtype=bool) for length in missing.shape]
    holes = ndimage.minimum_filter(missing, 5) if missing.any() else missing
    places = np.array(np.nonzero(ndimage.maximum_filter(holes, 5) if holes.any() else holes))
    while places.size:
        counts = [np.bincount(own) for own in places]
        axis = int(np.argmax([c.max() * len(u) for c, u in zip(counts, usable, strict=True)]))
        usable[axis][worst := counts[axis].argmax()] = False
        places = places[:, places[axis] != worst]
    return usable


def is_periodic(values: Floats, axis: int) -> bool:
    """Whether the ends join as smoothly as other neighbours do, at several scales."""
    lines = np.moveaxis(values, axis, 0)
    lines = np.add.reduceat(lines, np.arange(0, len(values), 8), axis=1).reshape(len(lines), -1)
    lines = lines[:, :: lines.shape[1] // 500 + 1]
    for scale in (scale for scale in (1, 2, 4, 8) if FEWEST_POINTS * scale <= len(lines)):
        rough = ndimage.uniform_filter1d(lines, scale, axis=0, mode="wrap")
        for _ in range(2):
            rough = np.roll(rough, scale, 0) - 2 * rough + np.roll(rough, -scale, 0)
        power = np.roll(np.mean(rough**2, axis=1), 3 * scale)
        if power[: 6 * scale].max() > _SEAM * power[6 * scale :].max():
            return False
    return True
