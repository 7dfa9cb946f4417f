"""Sequentially thresholded least squares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.base import Outcome, Solver, check_setting
from eqdisc.solvers.constraints import Infeasible
from eqdisc.solvers.linear import column_norms, nonzero_or_one
from eqdisc.solvers.part import Part
from eqdisc.solvers.support import clean_fit
from eqdisc.solvers.tuning import Trial, cross_validate, descending


@dataclass(frozen=True)
class Thresholded(Solver):
    """Fit by least squares, drop the small terms, and repeat until none is small.

    A term is small if ‖θⱼ·columnⱼ‖ < threshold·‖y‖, so the threshold is a share of the target and
    means the same in any units. An omitted one is chosen by cross-validation.

    >>> import eqdisc as eq
    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-3.96, -1.99, 0, 2.01, 4.04]}
    >>> law = eq.fit(data, "y", ["x", "x**2"], eq.Thresholded(0.05))
    >>> [round(float(constant.value), 9) for constant in law.coefficients.values()]
    [2.0]
    """

    threshold: float | None = None

    def __post_init__(self) -> None:
        check_setting(self, "threshold")

    @property
    def needs_folds(self) -> bool:
        return self.threshold is None

    def solve_part(self, part: Part) -> Outcome:
        threshold = self.threshold
        if threshold is None:
            values = 2 * descending(part, 10, 8)
            best, _ = cross_validate(part, lambda fold, _: _sweep(fold, values), prefer_sparse=True)
            threshold = _middle_of_plateau(part, values[best:])
        trial = next(_sweep(part, [threshold]))
        solvers = (replace(self, threshold=threshold),) * len(part.target_indices)
        return Outcome(trial.coefficients, solvers, True, trial.converged)


def _middle_of_plateau(part: Part, thresholds: Floats) -> float:
    """A threshold just below the first, which may sit on the edge of a term that it needs."""
    return float(thresholds[0] if len(thresholds) < 3 else np.sqrt(thresholds[0] * thresholds[1]))


def _sweep(part: Part, thresholds: Iterable[float]) -> Iterator[Trial]:
    sizes = nonzero_or_one(column_norms(part.targets))
    fits: dict[bytes, Trial] = {}

    def fit(support: Flags) -> Trial:
        if (key := support.tobytes()) not in fits:
            result = clean_fit(part, support)
            fits[key] = Trial(result.coefficients, result.converged)
        return fits[key]

    start = _least_norm(part) if part.is_plain and part.allowed.sum() > part.summary.rows else None
    for threshold in thresholds:
        support = part.allowed
        if start is not None:
            support = (np.abs(start) >= threshold * np.abs(start).max()) & support | part.kept
        while True:
            trial = fit(support)
            shares = np.abs(trial.coefficients) / sizes
            strong = part.spread((shares >= threshold) & (shares > 0)) | part.kept
            weak, smaller = (shares > 0) & ~strong, strong
            # Bring back what the constraints need, to be met at all or to leave the strong terms.
            while (weak & ~smaller).any():
                try:
                    lost = strong & (shares > 0) & (fit(smaller).coefficients == 0)
                    rows = part.limits.matrix[:, lost.T.ravel()].any(axis=1)
                    rows &= part.limits.lower == part.limits.upper
                    needed = part.involved(rows) & weak & ~smaller
                except Infeasible as error:
                    needed = part.involved(np.isin(part.limits.rows, error.rows)) & weak & ~smaller
                    needed = needed if needed.any() else weak & ~smaller
                if not needed.any():
                    break
                smaller = part.spread(smaller | (needed & (shares == shares[needed].max())))
            if not (weak & ~smaller).any():
                break
            support = smaller
        yield trial


def _least_norm(part: Part) -> Floats:
    """The interpolant of least norm, which unlike a basic one favours no column by its position."""
    coefficients = np.zeros(part.allowed.shape)
    allowed = part.allowed[:, 0]
    coefficients[allowed] = np.linalg.lstsq(part.columns[:, allowed], part.targets)[0]
    return coefficients
