"""How well predictions match observations."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.units import ONE, Unit, quantity

_ROUNDING = 1e-13
_NOISELESS = 1e-8
"""No instrument resolves this share of the spread of its readings."""
_LAST_BITS = 4e-15


@dataclass(frozen=True)
class Metrics:
    """Unweighted errors, as quantities in the target's unit. Metrics of separate rows add up.

    >>> metrics = Metrics.of(np.array([1.0, 2.0, 6.0]), residuals=np.array([1.0, -1.0, 1.0]))
    >>> float(metrics.rmse), round(metrics.r2, 3)
    (1.0, 0.786)
    """

    rows: int
    squared_error: float
    absolute_error: float
    mean: float
    variation: float
    """The sum of the squared deviations of the observations from their mean."""
    unit: Unit = ONE

    @classmethod
    def of(cls, observed: Floats, residuals: Floats, unit: Unit = ONE) -> "Metrics":
        rows = len(observed)
        mean = float(observed.sum()) / max(rows, 1)
        deviations = observed - mean
        squared, absolute = float(residuals @ residuals), float(np.abs(residuals).sum())
        return cls(rows, squared, absolute, mean, float(deviations @ deviations), unit)

    def __add__(self, other: "Metrics") -> "Metrics":
        rows = self.rows + other.rows
        share = other.rows / max(rows, 1)
        gap = other.mean - self.mean
        return Metrics(
            rows,
            self.squared_error + other.squared_error,
            self.absolute_error + other.absolute_error,
            self.mean + share * gap,
            self.variation + other.variation + gap * gap * self.rows * share,
            self.unit,
        )

    @property
    def typical_error(self) -> float:
        """The RMSE as a plain number."""
        return math.sqrt(self.squared_error / self.rows)

    @property
    def is_noiseless(self) -> bool:
        """Whether the residuals are only the rounding of numbers that were computed."""
        noise = _NOISELESS * math.sqrt(self.variation / self.rows) + _LAST_BITS * abs(self.mean)
        return self.typical_error <= noise

    @property
    def sse(self) -> Any:
        return quantity(self.squared_error, self.unit**2)

    @property
    def mse(self) -> Any:
        return quantity(self.squared_error / self.rows, self.unit**2)

    @property
    def rmse(self) -> Any:
        return quantity(self.typical_error, self.unit)

    @property
    def mae(self) -> Any:
        return quantity(self.absolute_error / self.rows, self.unit)

    @property
    def r2(self) -> float:
        """1 - SSE/SST, never clipped. For a constant target, 1 if the fit is exact and else 0."""
        rounding = self.rows * (_ROUNDING * self.mean) ** 2
        if self.variation <= rounding:
            return float(self.squared_error <= rounding)
        return 1 - self.squared_error / self.variation

    def __str__(self) -> str:
        unit = f" {self.unit}".rstrip()
        # Enough digits to tell a close fit from a perfect one.
        shortfall = 1 - self.r2
        r2 = (
            f"{self.r2:.{max(3, 1 - math.floor(math.log10(shortfall)))}f}"
            if shortfall > 1e-10
            else "1"
        )
        mae = self.absolute_error / self.rows
        errors = f"RMSE {self.typical_error:.3g}{unit}, MAE {mae:.3g}{unit}"
        return f"{errors}, R² {r2} on {self.rows:,} rows"

    def __repr__(self) -> str:
        return f"Metrics({self})"
