"""Whether the scatter is even and, if it is not, how it varies."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import Scatter

_FEWEST_ROWS = 20
_FALSE_ALARMS = 0.01
_ROWS_PER_BIN = 25
_MOST_BINS = 12


def is_uneven(
    residuals: Floats, leverage: Floats, prediction: Floats, values: Mapping[str, Floats]
) -> bool:
    """Glejser's test: whether the size of the residuals follows the inputs or the prediction."""
    rows = len(residuals)
    if rows < _FEWEST_ROWS:
        return False
    base = np.array([prediction, *values.values()])
    base -= base.mean(axis=1, keepdims=True)
    sizes = np.abs(residuals) / np.sqrt(np.maximum(1 - leverage, 1e-6))
    trends = np.concatenate([base, np.abs(base), [np.abs(prediction), leverage, sizes]])
    trends -= trends.mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        products = trends @ trends[-1]
        strengths = products[:-1] ** 2 / np.einsum("ij,ij->i", trends, trends)[:-1] / products[-1]
    limit = NormalDist().inv_cdf(_FALSE_ALARMS / (2 * len(strengths))) ** 2
    return bool((rows * strengths > limit).any())


def scatter_profile(
    deviations: Floats, prediction: Floats, values: Mapping[str, Floats]
) -> Scatter:
    """The RMS of ``deviations`` in bins, along the quantity that explains it best."""
    squares = deviations**2
    even = Scatter((math.sqrt(squares.mean()),))
    bins = min(_MOST_BINS, max(2, round(math.sqrt(len(squares) / _ROWS_PER_BIN * 4))))
    if len(squares) < 2 * bins or np.ptp(squares) == 0:
        return even
    best, best_cost = even, math.inf
    positions: dict[str | None, Floats] = {**values, None: prediction}  # type: ignore[dict-item]
    for along, position in positions.items():
        parts = np.array_split(np.argsort(position, kind="stable"), bins)
        knots = np.array([position[part].mean() for part in parts])
        levels = np.sqrt([squares[part].mean() for part in parts])
        # The Gaussian likelihood of the bins, which have equal numbers of rows.
        cost = np.log(np.maximum(levels, 1e-300)).sum()
        if cost < best_cost and (np.diff(knots) > 0).all():
            best, best_cost = Scatter(tuple(levels.tolist()), tuple(knots.tolist()), along), cost
    return best
