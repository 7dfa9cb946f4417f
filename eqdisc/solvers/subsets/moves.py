"""The residual sum of squares of every subset one or two moves from a given one."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import DEPENDENCE, EPSILON, invert_upper, orthonormal, squares
from eqdisc.solvers.subsets.contest import SearchColumns, Support

PAIRS_AT_ONCE = 250_000


class Neighbours:
    """Estimates for all additions, drops and swaps, good to rounding of the larger RSS.

    A move that would make the columns dependent, or repeat one, gets an infinite RSS.
    """

    def __init__(self, design: SearchColumns, support: Support) -> None:
        self.design, self.support = design, support
        self._basis = basis = orthonormal(design.columns[:, support])
        self._along = basis.T @ design.columns
        self._projections = basis.T @ design.targets
        residuals = design.targets - basis @ self._projections
        self.residuals = residuals - basis @ (basis.T @ residuals)
        self.rss = float(np.vdot(self.residuals, self.residuals))
        self._overlaps = design.columns.T @ self.residuals
        self._lengths = 1 - squares(self._along)
        # The difference above is cheap, but has no digits left for a column near the span.
        near = np.flatnonzero(self._lengths < 1e-6)
        remainders = self.remainders(near)
        self._lengths[near] = squares(remainders)
        self._overlaps[near] = remainders.T @ self.residuals

    def remainders(self, columns: Indices) -> Floats:
        """What is left of some columns outside the span of the support."""
        return self.design.columns[:, columns] - self._basis @ self._along[:, columns]

    @cached_property
    def _own_directions(self) -> Floats:
        """Row i is the unit direction, in the basis, that only member i of the support spans."""
        inverse = invert_upper(np.triu(self._along[:, self.support]))
        directions: Floats = inverse / np.sqrt(squares(inverse.T))[:, None]
        return directions

    def additions(self) -> Floats:
        """RSS[column] with that column added."""
        return self._after_gain(self.rss, squares(self._overlaps.T), self._lengths)

    def drops(self) -> Floats:
        """RSS[member] without that member of the support."""
        return self.rss + squares((self._own_directions @ self._projections).T)

    def swaps(self) -> Floats:
        """RSS[member, column] with that column in the member's place."""
        freed = self._own_directions @ self._projections
        shares = self._own_directions @ self._along
        losses = squares(freed.T)[:, None]
        # The squared norm, over the targets, of overlaps[column] + share * freed[member].
        overlaps = squares(self._overlaps.T) + shares * (
            2 * freed @ self._overlaps.T + shares * losses
        )
        return self._after_gain(self.rss + losses, overlaps, self._lengths + shares**2)

    def _after_gain(self, rss: Floats | float, overlaps: Floats, lengths: Floats) -> Floats:
        is_new = lengths > DEPENDENCE**2
        is_new[..., self.support] = False
        gains = overlaps / np.maximum(lengths, DEPENDENCE**2)
        return np.where(is_new, np.maximum(rss - gains, 0.0), np.inf)


class Additions:
    """Lower bounds on the RSS after adding one or two of the remainders of some columns."""

    def __init__(self, remainders: Floats, residuals: Floats) -> None:
        lengths = np.sqrt(squares(remainders))
        self._usable = np.flatnonzero(lengths > DEPENDENCE)
        self._directions = remainders[:, self._usable] / lengths[self._usable]
        self._overlaps = self._directions.T @ residuals
        self._gains = squares(self._overlaps.T)
        self._rss = float(np.vdot(residuals, residuals))
        self._error = 32 * EPSILON * self._rss

    def singles(self, ceiling: float) -> Iterator[tuple[float, Indices]]:
        """Each (bound, [position]) with a bound below the ceiling, lowest first."""
        bounds = self._rss - self._error - self._gains
        below = np.flatnonzero(bounds < ceiling)
        for position in below[np.argsort(bounds[below])]:
            yield max(bounds[position], 0.0), self._usable[[position]]

    def pairs(self, ceiling: float) -> Iterator[tuple[float, Indices]]:
        """Each (bound, two positions) with a bound below the ceiling, lowest first in batches."""
        count, needed = len(self._usable), self._rss - ceiling
        batch = max(1, PAIRS_AT_ONCE // max(count, 1))
        for start in range(0, count, batch):
            rows = slice(start, start + batch)
            cosines = self._directions[:, rows].T @ self._directions[:, start:]
            # A pair gains (g₁ + g₂ − 2 cos · o₁·o₂) / sin², where o are its overlaps.
            gains = (-2 * self._overlaps[rows]) @ self._overlaps[start:].T
            gains *= cosines
            gains += self._gains[rows, None]
            gains += self._gains[start:] + self._error
            cosines *= cosines
            gains /= np.maximum(1 - cosines, EPSILON)
            np.fill_diagonal(gains, -np.inf)
            first, second = np.nonzero(gains > needed)
            ordered = first < second
            first, second = first[ordered], second[ordered]
            bounds = np.maximum(self._rss - gains[first, second], 0.0)
            for pair in np.argsort(bounds):
                yield bounds[pair], self._usable[[start + first[pair], start + second[pair]]]
