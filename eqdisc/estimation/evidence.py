"""The one evidence by which forms, and accounts of their noise, are compared."""

import math

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.noise import Noise, Residuals
from eqdisc.noise.residuals import ROUNDING
from eqdisc.solvers.linear import column_norms, nonzero_or_one, triangular

_OUTLIER = 3.0
"""The odds, in nats, against a table having any one more wild row."""


def evidence(fit: Residuals, noise: Noise, widths: Floats | None = None) -> float:
    """The logarithm of the probability density of every row, with the constants integrated out.

    It is Laplace's approximation about the fit. Differences between fits to the same rows are the
    same in any units. Add the logarithm of a form's prior probability to rank forms.

    Args:
        widths: The prior standard deviation of each constant. By default it is the change that
            would move the curve by the spread of the target.
    """
    whitener, kept = noise.whitener(fit), noise.weighed(fit)
    rows, count = len(kept), len(fit.slopes)
    roots = kept.weighted(np.ones(rows))
    centre = np.average(kept.observed, weights=(roots / roots.max()) ** 2)
    spread = _norm(roots * (kept.observed - centre))
    rounding = ROUNDING * _norm(roots * kept.observed) + 1e-150
    if widths is None:
        widths = max(spread, rounding) / nonzero_or_one(column_norms(kept.weighted(kept.slopes).T))
    table = triangular(
        whitener(np.vstack([fit.slopes * widths[:, None], fit.observed - fit.prediction])).T
    )
    spare = max(rows - len(kept.basis), 1)
    level = max(_norm(table[count:, -1]), rounding) / math.sqrt(spare)
    if kept.is_declared and noise.correlation is None:
        level = max(level, 1.0)
    # The prior is one more row for each constant, which also keeps the refit within its reach.
    pivots = triangular(np.vstack([table / level, np.eye(count, count + 1)])).diagonal()
    misfit = float(pivots[count] ** 2) if len(pivots) > count else 0.0
    length = rows * math.log(level * math.sqrt(math.tau)) + (misfit + math.log(spare)) / 2
    length += whitener.log_determinant(rows) / 2 + float(np.log(np.abs(pivots[:count])).sum())
    # Addends that far exceed their sum need constants that nobody would expect.
    excess = _norm(roots * kept.magnitudes) / (_norm(roots * kept.observed) + rounding)
    return -(length + 2 * math.log(max(excess, 1.0)) + noise.cost + _outlier_length(fit, noise))


def _outlier_length(fit: Residuals, noise: Noise) -> float:
    """Which rows they are, and their values under a Cauchy law as wide as the other rows."""
    if not noise.aside:
        return 0.0
    is_kept = noise.keeps(fit.numbers)
    others, wild = fit.observed[is_kept], fit.observed[~is_kept]
    width = float(np.std(others)) or float(np.abs(fit.observed).max())
    values = np.log(math.pi * width) + 2 * np.log(np.hypot(1, (wild - np.median(others)) / width))
    return float(values.sum()) + len(wild) * (math.log(len(fit) / max(len(wild), 1)) + _OUTLIER)


def _norm(values: Floats) -> float:
    return float(np.linalg.norm(values))
