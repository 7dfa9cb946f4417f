"""Robust losses, as weights for least squares."""

from typing import Literal, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.noise.residuals import ROUNDING, Residuals, robust_deviation

Loss: TypeAlias = Literal["squared", "huber", "bisquare"]

EFFICIENCY = 0.95
"""The share of the efficiency of least squares that these two usual constants keep."""
_HUBER_CORNER = 1.345
_BISQUARE_REACH = 4.685


def robust_roots(loss: Loss, fit: Residuals) -> Floats:
    """What to multiply each row by, so that least squares takes a step down the loss."""
    rounding = ROUNDING * robust_deviation(fit.weighted(fit.magnitudes))
    scores = np.abs(fit.raw) / max(robust_deviation(fit.raw), rounding, 1e-300)
    if loss == "huber":
        return np.sqrt(_HUBER_CORNER / np.maximum(scores, _HUBER_CORNER))
    return np.asarray(1 - np.minimum(scores / _BISQUARE_REACH, 1) ** 2)
