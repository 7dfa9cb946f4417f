"""A fit near its optimum, which is all that the noise model needs to know of any model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import squares

ROUNDING = 1e-11
"""Residuals below this share of what was summed are the rounding of float64, not noise."""
SHORT_TABLE = 50
"""Up to this many rows, a fit can absorb the signs of a fault, so no quick screen is trusted."""
SAMPLE_ROWS = 5000
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, eq=False)
class Residuals:
    """Unweighted arrays over the rows of one response, in the order of the table.

    Attributes:
        slopes: Floats[constant, row], the slopes of the prediction.
        inputs: The columns along which the noise may vary or be correlated.
        numbers: Each row's position in the table.
        magnitudes: The summed sizes of the addends of each prediction.
        roots: What each row is multiplied by, such as the inverse of its sigma.
        is_declared: Whether the roots are absolute, and not just relative.
        others: Gives Floats[column, row] of the table's other columns, for some row numbers.
    """

    observed: Floats
    prediction: Floats
    slopes: Floats
    inputs: Mapping[str, Floats]
    numbers: Indices
    magnitudes: Floats
    roots: Floats | None = None
    is_declared: bool = False
    others: Callable[[Indices], Floats] | None = None

    def __len__(self) -> int:
        return len(self.observed)

    def take(self, rows: Indices | Flags | slice) -> "Residuals":
        return replace(
            self,
            observed=self.observed[rows],
            prediction=self.prediction[rows],
            slopes=self.slopes[:, rows],
            inputs={name: column[rows] for name, column in self.inputs.items()},
            numbers=self.numbers[rows],
            magnitudes=self.magnitudes[rows],
            roots=None if self.roots is None else self.roots[rows],
        )

    def sample(self) -> "Residuals":
        return self if len(self) <= SAMPLE_ROWS else self.take(spread_rows(self.numbers))

    def times(self, roots: Floats) -> "Residuals":
        return replace(self, roots=self.weighted(roots))

    def weighted(self, values: Floats) -> Floats:
        return values if self.roots is None else values * self.roots

    @cached_property
    def raw(self) -> Floats:
        """The weighted residuals."""
        return self.weighted(self.observed - self.prediction)

    @cached_property
    def directions(self) -> Directions:
        return Directions([self.weighted(self.slopes).T])

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal rows that span the weighted slopes."""
        return self.directions.images[0].T

    @cached_property
    def misfit(self) -> Floats:
        """The weighted residuals that no change of the constants would remove."""
        misfit: Floats = self.raw - (self.basis @ self.raw) @ self.basis
        return misfit

    @cached_property
    def highest_leverage(self) -> float:
        return float(squares(self.basis).max())

    @property
    def spare(self) -> int:
        return len(self) - len(self.basis)

    @cached_property
    def is_exact(self) -> bool:
        """Whether only rounding errors are left, which have patterns of their own."""
        sizes = self.weighted(self.magnitudes)
        return bool(self.misfit @ self.misfit <= ROUNDING**2 * (sizes @ sizes))


def robust_deviation(residuals: Floats) -> float:
    """The standard deviation of Gaussian residuals, from the middle of their sizes."""
    lower, upper = (len(residuals) - 1) // 2, len(residuals) // 2
    sizes = np.partition(np.abs(residuals), [lower, upper])
    return _MAD_TO_DEVIATION * float(sizes[lower] + sizes[upper]) / 2


def spread_rows(numbers: Indices, count: int = SAMPLE_ROWS) -> Indices:
    """The positions of ``count`` evenly spread rows. A sample of samples is that of the whole."""
    # Multiples of the golden ratio, modulo 1, in fixed point.
    priority = numbers.astype(np.uint32) * np.uint32(2654435769)
    likely = np.flatnonzero(priority < min(2 * count / len(numbers), 0.99) * 2**32)
    likely = likely if len(likely) > count else np.arange(len(numbers))
    return np.sort(likely[np.argpartition(priority[likely], count)[:count]])
