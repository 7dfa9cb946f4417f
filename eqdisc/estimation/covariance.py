"""The covariance of fitted constants under the noise that their residuals show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.estimation.trial import Assumptions
from eqdisc.noise import ErrorBasis, Noise, Residuals, Scatter, Uncertainty, profile_of
from eqdisc.noise.losses import EFFICIENCY
from eqdisc.solvers.inference import Directions, accurate_product
from eqdisc.solvers.linear import squares

# On few rows, or a narrow peak, HC3 rests on a few residuals; the scatter's model does better.
_ROWS_FOR_HC3, _LEVERAGE_FOR_HC3 = 100, 0.1


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums over whitened rows. Tallies of separate stretches add."""

    residual_products: Floats
    score_products: Floats
    gradient: Floats

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.residual_products + other.residual_products,
            self.score_products + other.score_products,
            self.gradient + other.gradient,
        )


@dataclass(frozen=True, eq=False)
class Covariance:
    """For one response, or several whose constants are tied.

    Attributes:
        directions: Those of the slopes, whitened by ``applied``.
        rows: The number of rows that were fitted.
        mixing: The correlation between the responses' residuals, if there are several.
    """

    directions: Directions
    noises: Sequence[Noise]
    applied: Sequence[Noise]
    assumptions: Assumptions
    rows: int
    is_declared: bool
    mixing: Floats | None = None
    highest_leverage: float = 0.0

    @cached_property
    def _dofs(self) -> Floats:
        return self.rows - self.directions.fitted_counts()

    @cached_property
    def basis(self) -> ErrorBasis:
        if any(noise.correlation for noise in self.noises):
            return "correlated noise"
        is_uneven = self.assumptions.errors == "robust" or any(n.scatter for n in self.noises)
        if is_uneven and self._dofs.min() > 0.01:
            return "uneven scatter"
        return "declared sigma" if self.is_declared else "even scatter"

    @cached_property
    def _is_empirical(self) -> bool:
        has_many = self.rows >= _ROWS_FOR_HC3 and self.highest_leverage < _LEVERAGE_FOR_HC3
        trusts_rows = has_many or self.assumptions.errors == "robust"
        return self.basis == "uneven scatter" and trusts_rows

    def of(self, fit: Residuals) -> Uncertainty:
        """Of one response, on all its rows. A constant that they do not determine gets NaN."""
        [found] = self.uncertainties(self.tally([fit]), [fit])
        if not self.directions.undetermined:
            return found
        is_lost = self.directions.is_undetermined()[:, None]
        return replace(found, factor=np.where(is_lost, math.nan, found.factor))

    def tally(self, fits: Sequence[Residuals], with_gradient: bool = False) -> Tally:
        """The sums over some rows of each response."""
        residuals, scores, gradient = [], [], []
        directions = self.directions
        for index, (fit, applied) in enumerate(zip(fits, self.applied, strict=True)):
            whitener, weight = replace(applied, pulls=None).whitener(fit), directions.weights[index]
            residuals.append(whitener(fit.observed - fit.prediction))
            if with_gradient:
                gradient.append(accurate_product(whitener(fit.slopes).T, residuals[-1]) * weight**2)
            if self.basis in ("even scatter", "declared sigma"):
                continue
            along, noise = directions.project(index, whitener(fit.slopes).T), self.noises[index]
            if self._is_empirical:
                # A row's residual as if it had been left out, as in MacKinnon and White's HC3.
                slack = np.maximum(1 - squares(along.T), 1e-6)
                scores.append(along.T * (residuals[-1] * weight / slack))
            else:
                coloured = noise.whitener(fit).coloured(whitener.transposed(along.T))
                scores.append(coloured * (self._level(noise) * weight))
        stacked = np.array(residuals)
        products = self._products(scores) if scores else np.zeros(())
        return Tally(stacked @ stacked.T, products, np.concatenate([[], *gradient]))

    def _products(self, scores: Sequence[Floats]) -> Floats:
        stacked = np.array(scores)
        mixing = (
            np.ones((len(scores),) * 2)
            if self._is_empirical or self.mixing is None
            else self.mixing
        )
        return np.tensordot(stacked, np.tensordot(mixing, stacked, axes=1), axes=([0, 2], [0, 2]))

    def _level(self, noise: Noise) -> float:
        """Of a whitened row. A declared sigma stays the least that a row can be trusted to."""
        if not self.is_declared:
            return noise.level
        return max(noise.level, noise.correlation.mean_power**-0.5) if noise.correlation else 1.0

    def uncertainties(self, tally: Tally, fits: Sequence[Residuals]) -> list[Uncertainty]:
        """From the sums over all rows, and each response on at least a sample of them."""
        directions, basis = self.directions, self.basis
        scales = np.array([1 / math.sqrt(dof) if dof > 0.01 else math.nan for dof in self._dofs])
        covariance = tally.residual_products * scales * scales[:, None]
        if basis == "declared sigma":
            factor = directions.even_factor(np.eye(len(fits)))
        elif basis == "even scatter":
            factor = directions.even_factor(covariance)
        else:
            factor = directions.factor(tally.score_products)
        if self.assumptions.loss != "squared":
            factor = factor / math.sqrt(EFFICIENCY)
        slow = min((n.correlation.dof for n in self.noises if n.correlation), default=math.inf)
        results = []
        for index, (fit, noise) in enumerate(zip(fits, self.noises, strict=True)):
            dof = math.inf if basis == "declared sigma" else min(float(self._dofs[index]), slow)
            is_even = noise.is_white and self.applied[index].is_white and not self.is_declared
            level = math.sqrt(covariance[index, index]) if is_even else self._level(noise)
            scatter = _of_new_row(fit, noise, level)
            results.append(Uncertainty(factor[directions.slices[index]], dof, scatter, basis))
        return results


def _of_new_row(fit: Residuals, noise: Noise, level: float) -> Scatter:
    level *= math.sqrt(noise.correlation.mean_power) if noise.correlation else 1.0
    if noise.nearest is not None:
        fit = replace(fit, roots=1 / noise.nearest.own)
    if fit.roots is None and noise.scatter is None:
        return Scatter((level,))
    some = replace(noise, nearest=None).weighed(fit.sample())
    assert some.roots is not None
    return profile_of(level / some.roots, some.prediction, some.inputs)
