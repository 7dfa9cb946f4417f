"""Sequentially thresholded least squares."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.constrained.constraints import Infeasible
from eqdisc.solvers.methods.base import PartSolution, Solver, check_setting
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit, try_support
from eqdisc.solvers.problems.tuning import ScaledFit, cross_validate, descending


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

    validated = ("threshold",)

    def __post_init__(self) -> None:
        check_setting(self, "threshold")

    def solve_part(self, part: Part) -> PartSolution:
        threshold = self.threshold
        if threshold is None:
            values = 2 * descending(part, 10, 8)
            best, _ = cross_validate(part, lambda fold, _: _sweep(fold, values), prefer_sparse=True)
            # The largest that works may sit on the edge of a term that it needs, so step below.
            threshold = float(np.sqrt(values[best : best + 2].prod()))
        trial = next(_sweep(part, [threshold]))
        solvers = (replace(self, threshold=threshold),) * len(part.target_indices)
        return PartSolution(trial.coefficients, solvers, True, trial.converged)


class _Fits:
    """The fits of a part's supports, each made once however many thresholds lead to it."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self._known: dict[bytes, ScaledFit] = {}

    def __call__(self, support: Flags) -> ScaledFit:
        if (key := support.tobytes()) not in self._known:
            fit = clean_fit(self.part, support)
            self._known[key] = ScaledFit(fit.coefficients, fit.converged)
        return self._known[key]


def _sweep(part: Part, thresholds: Iterable[float]) -> Iterator[ScaledFit]:
    fits, start = _Fits(part), _start(part)
    for threshold in thresholds:
        support = start
        while True:
            trial = fits(support)
            shares = np.abs(trial.coefficients) / part.target_norms
            support = _survivors(fits, shares, threshold)
            if not (shares > 0)[~support].any():
                break
        yield trial


def _survivors(fits: _Fits, shares: Floats, threshold: float) -> Flags:
    """The large terms, and the small ones that constraints need, to hold or to keep those."""
    part, used = fits.part, shares > 0
    large = support = part.spread(used & (shares >= threshold)) | part.kept
    while len(part.constraint_rows) and (dropped := used & ~support).any():
        limits = part.limits
        try:
            lost = large & used & (fits(support).coefficients == 0)
            rows = limits.matrix[:, lost.T.ravel()].any(axis=1) & (limits.lower == limits.upper)
            needed = dropped & part.involved(rows)
        except Infeasible as error:
            needed = dropped & part.involved(np.isin(limits.rows, error.rows))
            needed = needed if needed.any() else dropped
        if not needed.any():
            break
        support = part.spread(support | (needed & (shares == shares[needed].max())))
    return support


def _start(part: Part) -> Flags:
    """The terms of the first fit: all of them, if the rows can tell them apart.

    With more terms than rows, the weaker half of the interpolant of least norm goes, again and
    again, until a fit has rows to spare.
    """
    rows, start = part.summary.rows, part.allowed.copy()
    goal = max(2 * rows // 3, min(rows, 8))
    for chosen, target in zip(start.T, part.targets.T, strict=True):
        used = chosen.nonzero()[0]
        if len(used) > rows:
            while len(used) > goal:
                sizes = np.abs(np.linalg.lstsq(part.columns[:, used], target)[0])
                used = used[np.argsort(-sizes, kind="stable")[: max(goal, len(used) // 2)]]
            chosen[:] = np.isin(np.arange(len(chosen)), used)
    start = part.spread(start | part.kept | part.demanded)
    return start if not part.demanded.any() or try_support(part, start) else part.allowed
