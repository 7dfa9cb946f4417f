"""The noise of each target, which puts coupled targets on one scale whatever their units."""

from dataclasses import replace

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.linear import basic_fit, column_norms
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import try_support
from eqdisc.solvers.subsets.plain import choose_subset

# Exact targets count as this noisy, relative to their size, so that weights stay finite.
QUIETEST = 1e-10
# Constraints that multiply a target's deviation by more than this contradict its data.
CONTRADICTION = 3.0
MOST_CHECKED = 2_000


def noise_scales(part: Part) -> Floats:
    """Each target's standard deviation about its own unconstrained fit, or the declared one.

    A target whose data contradict the constraints gets its deviation about the constrained fit.
    Otherwise its misfit, measured in a far smaller noise, would drown the other targets.
    """
    count, rows = len(part.target_indices), part.summary.rows
    if part.problem.known_noise:
        return np.ones(count)
    supports, deviations = zip(*(_own_fit(part.alone(each)) for each in range(count)), strict=True)
    scales: Floats = part.target_scales * np.maximum(deviations, QUIETEST)
    is_zero = ~part.targets.any(axis=0)
    if not is_zero.all():
        # A target of zeros has no size of its own, and is known exactly.
        scales[is_zero] = QUIETEST * scales[~is_zero].min()
    support = part.allowed & (np.hstack(supports).any(axis=1, keepdims=True) | part.demanded)
    if len(part.constraint_rows) and support.sum() <= MOST_CHECKED:
        weighted = replace(part, target_scales=scales)
        if fit := try_support(weighted, support):
            misfits = column_norms(weighted.residuals(fit.coefficients)) / np.sqrt(rows)
            return np.where(misfits > CONTRADICTION, misfits * scales, scales)
    return scales


def _own_fit(part: Part) -> tuple[Flags, float]:
    """The columns that one unconstrained target is fitted with, and its residual deviation.

    They are all the columns if those leave enough rows over, else the best subset.
    """
    rows, support = part.summary.rows, part.allowed
    if rows < support.sum() + max(5, support.sum() // 4):
        support = choose_subset(part, None, effort=0.0).coefficients != 0
    used, fit = basic_fit(part.columns[:, support[:, 0]], part.targets)
    return support, float(np.sqrt(fit.rss / max(rows - len(used), 1)))
