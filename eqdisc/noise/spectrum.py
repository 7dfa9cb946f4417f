"""Residuals as waves along one ordering of the rows, summed in bands of frequency.

The cosine transform makes the covariance of a random walk diagonal, and that of any stationary
noise nearly so. Correlated noise is then only a variance for each frequency, and its likelihood
needs only sums over bands. Rows count as evenly spaced, so no change of an axis's unit or scale
matters. Rows at one position are replicates: their mean takes part in the waves, and their
differences are white.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices

BANDS = 64
"""Half-octaves down from the sampling limit. One more holds the differences of replicates."""
_FEWEST_POSITIONS = 5


class _Layout(NamedTuple):
    band_of_mode: Indices
    starts: Indices
    counts: Floats
    frequencies: Floats


@lru_cache(maxsize=32)
def _layout(modes: int) -> _Layout:
    # The mean is taken for half a wave, which gives a random walk its variance there.
    frequencies = np.maximum(np.arange(modes), 0.5) / modes
    band = (-2 * np.log2(frequencies)).astype(np.intp)
    starts = np.flatnonzero(np.diff(band, prepend=BANDS))
    counts = np.bincount(band, minlength=BANDS + 1).astype(float)
    return _Layout(band, starts, counts, np.bincount(band, frequencies, BANDS + 1).astype(float))


@dataclass(frozen=True, eq=False)
class Bands:
    """For each band: its number of modes, the sum of their frequencies, and the products of
    some columns within it. Bands of separate stretches of rows add."""

    counts: Floats
    frequencies: Floats
    products: Floats

    def __add__(self, other: "Bands") -> "Bands":
        return Bands(
            self.counts + other.counts,
            self.frequencies + other.frequencies,
            self.products + other.products,
        )


class Ordering:
    """The rows in the order of one column, or as they stand. Arrays have rows on the last axis."""

    def __init__(self, rows: int, positions: Floats | None = None) -> None:
        self.order: Indices | None = None
        self._starts: Indices | None = None
        self.modes = rows
        self.follows_rows = positions is None
        if positions is None or not rows:
            return
        ahead = positions if positions[-1] > positions[0] else positions[::-1]
        self.follows_rows = not np.count_nonzero(ahead[1:] <= ahead[:-1])
        if self.follows_rows:
            return
        self.order = positions.argsort()
        positions = positions[self.order]
        if np.count_nonzero(is_new := positions[1:] != positions[:-1]) < rows - 1:
            self._starts = np.flatnonzero(np.append(True, is_new))
            self._counts = np.diff(self._starts, append=rows)
            self.modes = len(self._starts)

    def bands(self, columns: Floats) -> Bands:
        """Of Floats[column, row]."""
        layout, (waves, differences) = _layout(self.modes), self._split(columns)
        products = np.zeros((BANDS + 1, len(columns), len(columns)))
        bands = layout.band_of_mode[layout.starts]
        if len(columns) == 1:
            products[bands, 0, 0] = np.add.reduceat(waves[0] ** 2, layout.starts)
        else:
            for band, part in zip(bands, np.split(waves, layout.starts[1:], axis=1), strict=True):
                products[band] = part @ part.T
        counts = layout.counts.copy()
        if differences is not None:
            products[BANDS] = differences @ differences.T
            counts[BANDS] = columns.shape[1] - self.modes
        return Bands(counts, layout.frequencies, products)

    def filtered(self, values: Floats, gains: Floats) -> Floats:
        """The values with each band of waves multiplied by its gain, in the order they came."""
        from scipy.fft import idct

        waves, differences = self._split(values)
        result: Floats = idct(waves * gains[_layout(self.modes).band_of_mode], norm="ortho")
        if differences is not None:
            result = differences + np.repeat(result / np.sqrt(self._counts), self._counts, axis=-1)
        if self.order is not None:
            result[..., self.order] = result.copy()
        return result

    def total(self, by_band: Floats) -> float:
        """The sum, over all waves, of a number that is given for each band."""
        return float(_layout(self.modes).counts[:BANDS] @ by_band)

    def _split(self, values: Floats) -> tuple[Floats, Floats | None]:
        from scipy.fft import dct

        ordered = values if self.order is None else values.take(self.order, axis=-1)
        if self._starts is None:
            return dct(ordered, norm="ortho"), None
        means = np.add.reduceat(ordered, self._starts, axis=-1) / self._counts
        differences = ordered - np.repeat(means, self._counts, axis=-1)
        return dct(means * np.sqrt(self._counts), norm="ortho"), differences


def orderings_of(inputs: Mapping[str, Floats], rows: int) -> dict[str | None, Ordering]:
    """Along each input, and under None along the rows, unless an input runs with them."""
    found: dict[str | None, Ordering] = {}
    for name, column in [*inputs.items(), (None, None)]:
        ordering = Ordering(rows, column)
        is_repeat = ordering.follows_rows and any(own.follows_rows for own in found.values())
        if ordering.modes >= _FEWEST_POSITIONS and not is_repeat:
            found[name] = ordering
    return found
