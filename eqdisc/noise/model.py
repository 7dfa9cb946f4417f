"""`Noise`: all that is known of how one response departs from its law, and the whitening by it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.noise.correlation import Correlation
from eqdisc.noise.input_errors import Nearest
from eqdisc.noise.residuals import Residuals
from eqdisc.noise.scatter import Growth, Scatter, positions_of
from eqdisc.noise.spectrum import Ordering


@dataclass(frozen=True, eq=False)
class Noise:
    """Beyond the user's own weights. The default is independent rows of even scatter.

    Attributes:
        aside: The numbers of the rows that are outliers.
        level: The deviation of a whitened row.
        cost: The nats that it takes to describe the scatter and the correlation.
        nearest: For errors in the inputs; it holds a value for every row, as ``pulls`` does.
        pulls: What a robust loss multiplies each row by.
    """

    aside: tuple[int, ...] = ()
    scatter: Growth | Scatter | None = None
    correlation: Correlation | None = None
    level: float = math.nan
    cost: float = 0.0
    nearest: Nearest | None = None
    pulls: Floats | None = None

    @property
    def is_white(self) -> bool:
        return self.scatter is None and self.correlation is None

    def unweighted(self) -> "Noise":
        """Without the parts that were estimated as weights."""
        return self if self.is_white else replace(self, scatter=None, correlation=None, cost=0.0)

    def keeps(self, numbers: Indices) -> Flags:
        return ~np.isin(numbers, self.aside) if self.aside else np.ones(len(numbers), dtype=bool)

    def deviations(self, fit: Residuals) -> Floats | None:
        """How the scatter of the weighted rows varies."""
        if self.scatter is None:
            return None
        positions = positions_of(fit.inputs, fit.observed, fit.magnitudes)
        return self.scatter.at(positions, fit.prediction)

    def declared(self, fit: Residuals) -> Residuals:
        """The rows, weighted for all that the user declared, errors of the inputs included."""
        if self.nearest is None:
            return fit
        return replace(fit, roots=self.nearest.roots, is_declared=True)

    def weighed(self, fit: Residuals) -> Residuals:
        """The rows that are kept, weighted for all but the correlation."""
        fit = self.declared(fit)
        if self.pulls is not None:
            fit = fit.times(self.pulls)
        if self.aside:
            fit = fit.take(self.keeps(fit.numbers))
        return fit if (deviations := self.deviations(fit)) is None else fit.times(1 / deviations)

    def whitener(self, fit: Residuals) -> "Whitener":
        """For the rows of a fit, whose prediction says how large the scatter of each is."""
        kept = np.flatnonzero(self.keeps(fit.numbers)) if self.aside else None
        weighed, positions = self.weighed(fit), None
        if self.correlation is not None and self.correlation.along is not None:
            positions = weighed.inputs[self.correlation.along]
        return Whitener(weighed.roots, self.correlation, positions, kept)


@dataclass(frozen=True, eq=False)
class Whitener:
    """Turns arrays over rows, on their last axis, into ones whose noise is even and independent.

    Attributes:
        kept: The positions of the rows that count; the other attributes are about those alone.
        counts: How often a resample has drawn each whitened row.
    """

    roots: Floats | None = None
    correlation: Correlation | None = None
    positions: Floats | None = None
    kept: Indices | None = None
    counts: Floats | None = None

    def __call__(self, values: Floats) -> Floats:
        values = values if self.kept is None else values.take(self.kept, axis=-1)
        whitened = self._filtered(values if self.roots is None else values * self.roots, -0.5)
        return whitened if self.counts is None else whitened * np.sqrt(self.counts)

    def transposed(self, values: Floats) -> Floats:
        """The weights on the kept rows that have the effect of ``values`` on whitened ones."""
        filtered = self._filtered(values, -0.5)
        return filtered if self.roots is None else filtered * self.roots

    def coloured(self, values: Floats) -> Floats:
        """B with B @ B.T the covariance of ``values`` @ noise, for values on the kept rows."""
        return self._filtered(values if self.roots is None else values / self.roots, 0.5)

    def log_determinant(self, rows: int) -> float:
        """Of the covariance of so many kept rows, at a level of 1."""
        total = 0.0 if self.roots is None else -2 * float(np.log(self.roots).sum())
        if self.correlation is not None:
            total += self._ordering(rows).total(np.log(self.correlation.powers))
        return total

    def _filtered(self, values: Floats, exponent: float) -> Floats:
        if self.correlation is None:
            return values
        return self._ordering(values.shape[-1]).filtered(values, self.correlation.powers**exponent)

    def _ordering(self, rows: int) -> Ordering:
        return Ordering(rows) if self.positions is None else self._along_positions

    @cached_property
    def _along_positions(self) -> Ordering:
        assert self.positions is not None
        return Ordering(len(self.positions), self.positions)
