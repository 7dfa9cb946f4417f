"""Choosing a setting by cross-validation of the whole procedure."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.solvers.constrained.constraints import Infeasible
from eqdisc.solvers.linear import rounding_level
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.summary import Summary

# A sweep ends once this many further terms, and as many as the best had, have not helped.
PATIENCE = 20
# A selection prefers a sparser setting whose held-out error is within this many noise variances.
SPARSITY_MARGIN = 6.0


@dataclass(frozen=True, eq=False)
class ScaledFit:
    """The scaled coefficients that one setting gives."""

    coefficients: Floats
    converged: bool = True


def descending(part: Part, decades: int, per_decade: int) -> Floats:
    """Factors from 1 down, then 0. They are fewer where each costs a constrained solve."""
    per_decade = per_decade if part.is_plain else min(per_decade, 3)
    return np.append(np.logspace(0, -decades, decades * per_decade + 1), 0.0)


def cross_validate(
    part: Part, sweep: Callable[[Part, float], Iterable[ScaledFit]], *, prefer_sparse: bool
) -> tuple[int, float]:
    """The position of the best of a series of settings, strongest first, and its held-out error.

    ``sweep(training, share)`` fits the series on a share of the rows, whose own norms it sees.
    A column that is zero on those rows has a zero coefficient there, and one that is constant
    gives way to a simpler one that is. A fold whose rows cannot meet the constraints is left out.
    """
    if part.problem.folds is None:
        raise EqdiscError("A setting can only be chosen from folds of the rows. Pass the setting.")
    sweeps = [_held_out(part, *fold, sweep) for fold in part.problem.folds()]
    first = [(next(each, None), each) for each in sweeps]
    feasible = [chain([result], each) for result, each in first if result is not None]
    if not feasible:
        raise EqdiscError(
            "No fold of the rows can meet the constraints, so cross-validation cannot choose a "
            "setting. Pass the setting."
        )
    scores = (
        (sum(error for error, _ in folds), fmean(size for _, size in folds))
        for folds in zip(*feasible, strict=False)
    )
    return best_setting(part, scores, prefer_sparse=prefer_sparse)


def best_setting(
    part: Part, scores: Iterable[tuple[float, float]], *, prefer_sparse: bool
) -> tuple[int, float]:
    """The same, from each setting's held-out error and size. It reads no more than it needs."""
    errors, least, best_size = [], np.inf, 0.0
    for error, size in scores:
        errors.append(error)
        if error < least:
            least, best_size = error, size
        if size > 2 * best_size + PATIENCE * len(part.target_indices):
            break
    observations = part.summary.rows * len(part.target_indices)
    margin = SPARSITY_MARGIN / observations if prefer_sparse else 1e-12
    return int((np.array(errors) <= least * (1 + margin)).argmax()), least


def _held_out(
    part: Part,
    training: Summary,
    held_out: Summary,
    sweep: Callable[[Part, float], Iterable[ScaledFit]],
) -> Iterator[tuple[float, int]]:
    """The held-out sum of squares and the number of terms, for each setting on one fold."""
    fold = part.on(training)
    columns = held_out.columns / fold.norms
    targets = held_out.targets[:, part.target_indices] / part.target_scales
    try:
        for trial in sweep(fold, training.total_weight / part.summary.total_weight):
            residuals = targets - columns @ trial.coefficients
            rounding = held_out.rows * rounding_level(trial.coefficients, fold.targets)
            yield (
                float(np.vdot(residuals, residuals)) + rounding,
                int(np.count_nonzero(trial.coefficients)),
            )
    except Infeasible:
        return
