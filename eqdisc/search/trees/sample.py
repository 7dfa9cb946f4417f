"""The rows on which candidates are fitted, and the description length that ranks them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.search.trees.program import Columns

EXACT = 1e-24
"""The share of the target's sum of squares that rounding in float64 can account for."""
UNMEASURABLE = 1e-8
"""The share of its spread to which no table of measurements gives a target."""
CONSTANT_COST = 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    inputs: Floats
    """One row a variable."""
    target: Floats
    weights: Floats
    """The reciprocal of each row's scatter, up to a common factor."""
    evidence: int = 0
    """The number of rows for which these stand, if they summarise more."""
    unexplained: float = 0.0
    """The sum of squares that was smoothed away in summarising."""
    resolution: float = 0.0
    """The step of the last digit to which the target was rounded, if it was."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Indices | Flags) -> "Sample":
        columns = self.inputs[:, rows], self.target[rows], self.weights[rows]
        return Sample(*columns, resolution=self.resolution)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.inputs)

    @cached_property
    def weighted_target(self) -> Floats:
        return self.weights * self.target

    @cached_property
    def rows(self) -> int:
        return self.evidence or len(self)

    @cached_property
    def rounding(self) -> float:
        """The sum of squared residuals below which a fit is exact."""
        return EXACT * float(self.weighted_target @ self.weighted_target) + 1e-300

    @cached_property
    def floor(self) -> float:
        """The sum of squares below which a closer fit only follows the last digit."""
        last_digit = self.resolution**2 / 12 * float(self.weights @ self.weights)
        return self.unmeasurable + last_digit

    @cached_property
    def unmeasurable(self) -> float:
        return self.rounding + UNMEASURABLE**2 * self.variation

    @cached_property
    def variation(self) -> float:
        """The sum of squares that the best constant leaves."""
        mean = np.average(self.target, weights=(self.weights / self.weights.max()) ** 2)
        deviations = self.weighted_target - self.weights * mean
        return float(deviations @ deviations) + self.unexplained + self.rounding

    def variance(self, squares: float, constants: int) -> float:
        """Of one weighted row, given the sum of squared residuals."""
        return max(squares + self.unexplained, self.floor) / max(self.rows - constants, 1)

    def length(self, squares: float, constants: int) -> float:
        """Nats to describe the constants and the residuals, counted from a model of nothing.

        This is the negative log marginal likelihood under a unit-information prior: each constant
        costs the logarithm of its range over its uncertainty, in any units.
        """
        share = max(squares + self.unexplained, self.floor) / self.variation
        digits = constants * (CONSTANT_COST + 0.5 * math.log(self.rows))
        return digits + 0.5 * (self.rows - constants) * math.log(share)
