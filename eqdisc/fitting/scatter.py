"""Whether the scatter is even and, if it is not, how it varies."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.noise import Scatter
from eqdisc.solvers.linear import column_norms, nonzero_or_one, triangular
from eqdisc.solvers.nonlinear import linear_part

_FEWEST_ROWS = 20
_FALSE_ALARMS = 0.01
_ROWS_PER_BIN = 25
_MOST_BINS = 12
# Twice the log-likelihood by which each power of the target must beat even scatter.
_POWER_HANDICAPS = {0.0: 0.0, 0.5: 4.5, 1.0: 3.0}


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


class Growth(NamedTuple):
    """Scatter that grows with the target, and the fit that weighting by it would give."""

    scatter: Scatter
    step: Floats
    """What weighting adds to the coefficients."""
    prediction: Floats


def growth_with_target(columns: Floats, residuals: Floats, observed: Floats) -> Growth | None:
    """Scatter in proportion to a one-signed target, or to its root as for counts, if likelier.

    Comparing restricted likelihoods needs far fewer rows than a test of the residuals does.
    """
    low, high = sorted((abs(observed.min()), abs(observed.max())))
    spare = len(observed) - columns.shape[1]
    is_one_signed = observed.min() > 0 or observed.max() < 0
    if not is_one_signed or high < 2 * low or spare < 3 or not columns.size:
        return None
    sizes = np.abs(observed) / high
    unit = columns / nonzero_or_one(column_norms(columns))
    costs, errors = {}, {}
    for power, handicap in _POWER_HANDICAPS.items():
        deviations = sizes**power
        triangle = triangular(np.column_stack([unit, residuals]) / deviations[:, None])
        logs = np.log(np.abs(triangle.diagonal()) + 1e-300)
        errors[power] = math.exp(logs[-1]) / math.sqrt(spare)
        costs[power] = (
            2 * (spare * logs[-1] + logs[:-1].sum() + np.log(deviations).sum()) + handicap
        )
    power = min(costs, key=costs.__getitem__)
    # Rows that scatter by their own size say that the model is wrong, not how the noise grows.
    if not power or errors[power] * np.median(sizes ** (power - 1)) > 0.3 * high:
        return None
    step = linear_part(columns / sizes[:, None] ** power, residuals / sizes**power)[0]
    knots = np.sort(np.sign(observed[0]) * np.geomspace(low, high, 2 if power == 1 else _MOST_BINS))
    levels = errors[power] * (np.abs(knots) / high) ** power
    scatter = Scatter(tuple(levels.tolist()), tuple(knots.tolist()))
    return Growth(scatter, step, observed - residuals + columns @ step)


def scatter_profile(
    deviations: Floats, prediction: Floats, values: Mapping[str, Floats], known: bool = False
) -> Scatter:
    """The RMS of ``deviations`` in bins, along the quantity that explains it best.

    They are residuals, or else ``known`` standard deviations, which need less averaging.
    """
    squares = deviations**2
    best, best_cost = Scatter((math.sqrt(squares.mean()),)), math.inf
    bins = min(_MOST_BINS, max(2, round(math.sqrt(len(squares) / _ROWS_PER_BIN * 4))))
    if np.ptp(squares) == 0 or (len(squares) < 2 * bins and not known):
        return best
    for along, position in [*values.items(), (None, prediction)]:
        order = np.argsort(position, kind="stable")
        logs = np.log(squares[order]) if known else squares
        if known and np.abs(np.diff(logs)).sum() < 2.5 * np.ptp(logs):
            # They follow this quantity smoothly, so single rows can be the knots.
            parts = list(order[np.unique(np.linspace(0, len(order) - 1, 40).astype(int)), None])
        else:
            parts = np.array_split(order, bins)
        knots = np.array([position[part].mean() for part in parts])
        levels = np.sqrt([squares[part].mean() for part in parts])
        knots, first = np.unique(knots, return_index=True)
        profile = Scatter(tuple(levels[first].tolist()), tuple(knots.tolist()), along)
        variances = np.maximum(profile.at(values, prediction) ** 2, 1e-300)
        cost = float((np.log(variances) + squares / variances).sum())
        if cost < best_cost and len(knots) > 1:
            best, best_cost = profile, cost
    return best
