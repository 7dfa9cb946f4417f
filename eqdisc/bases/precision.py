"""The check that an equation in another basis still predicts what it did."""

import numpy as np

from eqdisc.bases.algebra.rationals import EPSILON, rounded
from eqdisc.bases.algebra.weights import summed_size
from eqdisc.equations import SHARE_OF_ERROR, Equation, evaluated, probe_points
from eqdisc.errors import EqdiscError

_SHARE_OF_SPREAD = 1e-6
"""How far the predictions of an equation without noise may move."""


class LostDigitsError(EqdiscError):
    """The terms of a basis cancel beyond what floating-point numbers can hold."""


def require_same_predictions(old: Equation, new: Equation, basis: str) -> None:
    if not old.variables or not all(name in old.ranges for name in old.variables):
        return
    points, count = probe_points(old.ranges, old.variables)
    before = evaluated(old, points, count)
    is_defined = np.isfinite(before)
    if not is_defined.any():
        return
    gaps = (evaluated(new, points, count) - before)[is_defined]
    gap = float(np.hypot.reduce(np.nan_to_num(gaps, nan=0)) / np.sqrt(len(gaps)))
    allowed = _SHARE_OF_SPREAD * float(np.std(before[is_defined]))
    if old.metrics and not old.metrics.is_noiseless:
        allowed = SHARE_OF_ERROR * old.metrics.typical_error
    if gap > allowed + 16 * EPSILON * summed_size(old):
        origins = {}
        for name in old.variables:
            low, high = old.ranges[name]
            middle = float(rounded((low + high) / 2, (high - low or 1) / 10))
            unit = old.symbol_units[name]
            origins[name] = f"{middle:.15g} {unit}" if str(unit) else middle
        amount = f"{gap:.2g} {old.unit}".strip()
        raise LostDigitsError(
            f"In the basis {basis} the terms cancel so closely on the observed range that "
            f"predictions would be off by {amount}. Use a basis near the data, such as "
            f"Shifted({origins})."
        )
