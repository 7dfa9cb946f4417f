"""The one evidence by which forms, and accounts of their noise, are compared."""

import math

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.noise import Noise, Residuals
from eqdisc.noise.residuals import ROUNDING
from eqdisc.solvers.linear import triangular

_OUTLIER = 3.0
"""The odds, in nats, against a table having any one more wild row."""


def evidence(
    fit: Residuals, noise: Noise, widths: Floats | None = None, step: float = 0.0
) -> float:
    """The logarithm of the probability density of every row, with the constants integrated out.

    It is Laplace's approximation about the fit. Differences between fits to the same rows are the
    same in any units. Add the logarithm of a form's prior probability to rank forms.

    Args:
        widths: The prior standard deviation of each constant. By default, or where it is NaN,
            it is the change that would move the curve by the spread of the target.
        step: That of the target's last digit. No form earns anything by fitting more closely.
    """
    whitener, kept = noise.whitener(fit), noise.weighed(fit)
    rows = len(kept)
    roots = kept.weighted(np.ones(rows))
    centre = np.average(kept.observed, weights=(roots / roots.max()) ** 2)
    spread = _norm(roots * (kept.observed - centre))
    rounding = (
        ROUNDING * _norm(roots * kept.observed) + step / math.sqrt(12) * _norm(roots) + 1e-150
    )
    moves = _prior_moves(kept, max(spread, rounding), widths)
    count, changes = len(moves), np.zeros((len(moves), len(fit)))
    changes[:, noise.keeps(fit.numbers)] = moves / roots
    table = triangular(whitener(np.vstack([changes, fit.observed - fit.prediction])).T)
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
    excess = float(np.std(kept.magnitudes) / (np.std(kept.observed) + rounding))
    return -(length + 2 * math.log(max(excess, 1.0)) + noise.cost + _outlier_length(fit, noise))


def _prior_moves(fit: Residuals, spread: float, widths: Floats | None) -> Floats:
    """How far one prior deviation of each constant moves the weighted curve.

    Each counts only for what those without a width cannot do. The prior is then the same however
    they are written, from whatever origin, and a constant cannot be cheap by resembling another.
    """
    if widths is None:
        return spread * fit.basis
    is_open = np.isnan(widths)
    slopes, opened = fit.weighted(fit.slopes), int(is_open.sum())
    axes, sizes = np.linalg.qr(np.vstack([slopes[is_open], slopes[~is_open]]).T)
    rest = axes[:, opened:] @ sizes[opened:, opened:] * widths[~is_open]
    return np.vstack([spread * axes[:, :opened].T, rest.T])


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
