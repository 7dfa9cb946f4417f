"""The noise of each target, which puts coupled targets on one scale whatever their units."""

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.linear import basic_fit
from eqdisc.solvers.part import Part
from eqdisc.solvers.subsets.plain import choose_subset

# Exact targets count as this noisy, relative to their size, so that weights stay finite.
QUIETEST = 1e-10


def noise_scales(part: Part) -> Floats:
    """Each target's standard deviation about its own unconstrained fit, or the declared one."""
    count = len(part.target_indices)
    if part.problem.known_noise:
        return np.ones(count)
    relative = np.array([relative_noise(part.alone(position)) for position in range(count)])
    scales: Floats = part.target_scales * np.maximum(relative, QUIETEST)
    is_zero = ~part.targets.any(axis=0)
    if not is_zero.all():
        # A target of zeros has no size of its own, and is known exactly.
        scales[is_zero] = QUIETEST * scales[~is_zero].min()
    return scales


def relative_noise(part: Part) -> float:
    """The residual deviation of one unconstrained target, in the scale of its part.

    It is that of all the columns if they leave enough rows over, else that of the best subset.
    """
    rows, used = part.summary.rows, np.flatnonzero(part.allowed)
    if rows < len(used) + max(5, len(used) // 4):
        used = np.flatnonzero(choose_subset(part, None, effort=0.0).coefficients)
    independent, fit = basic_fit(part.columns[:, used], part.targets)
    return float(np.sqrt(fit.rss / max(rows - len(independent), 1)))
