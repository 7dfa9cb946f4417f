"""Least squares for constants that enter nonlinearly, from many starts at once.

Levenberg–Marquardt on the triangular factor of [slopes | residual]. Constants that enter linearly
are never damped, and are solved for afresh after a poor step (variable projection). SciPy's
routines take one start at a time, and their overhead exceeds the whole of a small fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.linear import DEPENDENCE, EPSILON, solve_upper, triangular

Lineariser: TypeAlias = Callable[[Floats, Indices], Floats]
"""From points[start, constant] and the positions of some constants to Floats[start, k, row]: the
slope of the prediction by each of those constants, then the residual, all whitened."""

PRECISE = 1e-18
"""The share of the cost that a last step may still promise; it leaves about nine digits."""
_CACHED_ROWS = 4096
_LARGEST = 1e150
_MOST_UNDAMPED = 20
_SETTLED = 1e-8
"""A step is the last if it changes the constants and the cost by less than this share."""


@dataclass(frozen=True, eq=False)
class Unknowns:
    """For each constant: whether it enters linearly, and its bounds."""

    linear: Flags
    lower: Floats
    upper: Floats

    @classmethod
    def free(cls, count: int) -> "Unknowns":
        """So many constants, none of them linear or bounded."""
        return cls(np.zeros(count, dtype=bool), np.full(count, -np.inf), np.full(count, np.inf))

    @cached_property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    def clipped(self, points: Floats) -> Floats:
        return np.clip(points, self.lower, self.upper) if self.is_bounded else points


class Optima(NamedTuple):
    """Where each start led."""

    points: Floats
    costs: Floats
    """The sums of squared residuals; infinite where the model is undefined."""
    converged: Flags


def triangles_of(columns: Floats) -> Floats:
    """The square R of each matrix[start, column, row]. Where a residual is undefined, it is NaN."""
    count, width, rows = columns.shape
    if rows > 2 * _CACHED_ROWS:
        pieces = np.array_split(columns, rows // _CACHED_ROWS, axis=2)
        return triangles_of(np.concatenate([triangles_of(p).mT for p in pieces], axis=2))
    if rows < width:
        columns = np.concatenate([columns, np.zeros((count, width, width - rows))], axis=2)
    triangles = np.asarray(np.linalg.qr(columns.mT, mode="r"))
    if not np.isfinite(triangles).all():
        # A slope may be infinite at the edge of a domain, as that of a root is.
        is_undefined = ~(np.abs(columns[:, -1]) < _LARGEST).all(axis=1)
        finite = np.where(np.abs(columns) < np.inf, columns, 0.0)
        triangles = np.asarray(np.linalg.qr(finite.mT, mode="r"))
        triangles[is_undefined | ~np.isfinite(triangles).all(axis=(1, 2))] = np.nan
    return triangles


def projected(lineariser: Lineariser, points: Floats, unknowns: Unknowns) -> tuple[Floats, Floats]:
    """The points with the best linear constants for their other ones, and their costs."""
    linear = np.flatnonzero(unknowns.linear)
    points = np.where(unknowns.linear, 0.0, points)
    with np.errstate(all="ignore"):
        triangles = triangles_of(lineariser(points, linear))
        is_defined = ~np.isnan(triangles[:, -1, -1])
        triangles[~is_defined] = 0.0
        columns, target = triangles[:, :, :-1], triangles[:, :, -1]
        if len(linear):
            scales = _norms(columns)
            points[:, linear] = _solved(columns / scales[:, None], target) / scales
            points = unknowns.clipped(points)
        rest = target - (columns @ points[:, linear, None])[:, :, 0]
        costs = np.vecdot(rest, rest)
    return points, np.where(is_defined & np.isfinite(costs), costs, np.inf)


def minimise(
    lineariser: Lineariser,
    starts: Floats,
    unknowns: Unknowns,
    *,
    steps: int = 500,
    tolerance: float = PRECISE,
) -> Optima:
    """The local optimum near each start. A step to where the model is undefined is turned down."""
    with np.errstate(all="ignore"):
        if len(starts) == 1 and starts.size:
            point, cost = _gauss_newton(
                lineariser, unknowns.clipped(starts[0]), unknowns, tolerance
            )
            if cost is not None:
                return Optima(point[None], np.array([cost]), np.ones(1, dtype=bool))
            starts = point[None]
    return minimise_each(lambda _: lineariser, starts, unknowns, steps, tolerance)


def minimise_each(
    lineariser_of: Callable[[Indices], Lineariser],
    starts: Floats,
    unknowns: Unknowns,
    steps: int,
    tolerance: float,
) -> Optima:
    """For starts that each have rows of their own. The lineariser is that of some of them."""
    with np.errstate(all="ignore"):
        return _Descent(lineariser_of, starts, unknowns).run(steps, tolerance)


def minimise_numerically(
    residuals: Callable[[Floats], Floats], start: Floats, steps: int = 100, tolerance: float = 1e-15
) -> Optima:
    """For residuals that have no exact slopes, by central differences."""
    shares = EPSILON ** (1 / 3) * np.eye(len(start))

    def lineariser(points: Floats, by: Indices) -> Floats:
        [point] = points
        sizes = np.where(point != 0, np.abs(point), 1.0)
        slopes = [
            (residuals(point - step) - residuals(point + step)) / (2 * step.sum())
            for step in (shares * sizes)[by]
        ]
        return np.array([[*slopes, residuals(point)]])

    unbounded = np.full(len(start), np.inf)
    unknowns = Unknowns(np.zeros(len(start), dtype=bool), -unbounded, unbounded)
    return minimise(lineariser, start[None], unknowns, steps=steps, tolerance=tolerance)


def _gauss_newton(
    lineariser: Lineariser, point: Floats, unknowns: Unknowns, tolerance: float
) -> tuple[Floats, float | None]:
    """Undamped steps from one start, which cost a third as much, for as long as they go well.

    The cost is None unless they reach the optimum.
    """
    count, is_inner = len(point), ~unknowns.linear
    every, last, before, promised, share = np.arange(count), point, np.inf, 0.0, 1.0
    blur, moved = 0.0, 0.0
    for _ in range(_MOST_UNDAMPED):
        columns = lineariser(point[None], every)
        is_long = columns.shape[2] > _CACHED_ROWS
        factor = triangles_of(columns)[0] if is_long else triangular(columns[0].T)
        cost = float(factor[:, -1] @ factor[:, -1])
        if not cost <= before + blur - share * promised / 4:
            if share < 0.3 or before == np.inf:
                return last, None
            point, share = (last + point) / 2, share / 2
            continue
        slopes, along = factor[:count, :-1], factor[:count, -1]
        scales = abs(slopes).max(axis=0)
        if len(slopes) < count or not (abs(slopes.diagonal()) > 1e-7 * scales).all():
            break
        step, promised = solve_upper(slopes, along), float(along @ along)
        changes = np.abs(step / point)
        share = min(1.0, 0.6 / changes.max(where=is_inner, initial=1e-300))
        last, before, point = point, cost, point + share * step
        if not share > 0.2 or (unknowns.is_bounded and (unknowns.clipped(point) != point).any()):
            return last, None
        # Steps shrink steadily, so the size of the next one is known without taking it.
        change = float(changes.max())
        rate = min(10 * change / moved, 1.0) if moved else 1.0
        if share == 1 and _is_last(change * rate, promised * rate**2, cost, tolerance):
            return point, max(cost - promised, 0.0)
        blur, moved = _blur(scales * point, cost), min(change, 1.0)
    return (last if before < np.inf else point), None


def _blur(effects: Floats, cost: Any) -> Any:
    """How much of a cost is rounding, given how far each constant moves the prediction."""
    return 8 * EPSILON * (np.abs(effects).max(axis=-1) * np.sqrt(cost) + cost)


def _is_last(change: Any, promised: Any, cost: Any, tolerance: float) -> Any:
    """For the largest relative change of a constant, and the fall in cost that a step promises."""
    is_negligible = (change <= _SETTLED) & (promised <= _SETTLED * cost)
    return is_negligible | (promised <= tolerance * cost) | (change <= 4 * EPSILON)


class _Descent:
    def __init__(
        self, lineariser_of: Callable[[Indices], Lineariser], starts: Floats, unknowns: Unknowns
    ) -> None:
        self._lineariser_of, self._unknowns = lineariser_of, unknowns
        self._all = np.arange(starts.shape[1])
        self._damped = np.diag(1.0 * ~unknowns.linear)
        self.points = unknowns.clipped(starts).copy()
        self.triangles, self.costs = self._evaluated(np.arange(len(starts)), self.points)
        self.damping = np.zeros(len(starts))
        self.scales = np.zeros(starts.shape)

    def run(self, steps: int, tolerance: float) -> Optima:
        is_open = np.isfinite(self.costs) & (self.costs > 0) & bool(len(self._all))
        for _ in range(steps):
            if not len(moving := np.flatnonzero(is_open)):
                break
            step, promised, curvature = self._proposed(moving)
            points, costs = self.points[moving], self.costs[moving]
            if (overreach := self._overreach(moving, step)).any():
                self.damping[moving] += overreach * (curvature + self.damping[moving])
                step, promised, curvature = self._proposed(moving)
            change = (np.abs(step) / (np.abs(points) + 1e-300)).max(axis=1)
            is_last = _is_last(change, promised, costs, tolerance)
            if is_last.any():
                is_open[moving[is_last]] = False
                is_safe = is_last & (change <= _SETTLED**0.5)
                self.points[moving[is_safe]] = self._unknowns.clipped(points + step)[is_safe]
            if not is_last.all():
                on = ~is_last
                self._attempt(moving[on], step[on], promised[on], curvature[on])
        return Optima(self.points, self.costs, ~is_open & np.isfinite(self.costs))

    def _overreach(self, moving: Indices, step: Floats) -> Floats:
        """By how much a step exceeds the constants themselves, and so may leap on to a plateau."""
        scales = self.scales[moving] @ self._damped
        step, points = step * scales, self.points[moving] * scales
        ratios = np.sqrt(np.vecdot(step, step) / np.vecdot(points, points))
        return np.where((ratios > 1) & (ratios < np.inf), np.minimum(2 * ratios, 1e3), 0.0)

    def _evaluated(self, which: Indices, points: Floats) -> tuple[Floats, Floats]:
        triangles = triangles_of(self._lineariser_of(which)(points, self._all))
        costs = np.vecdot(triangles[:, :, -1], triangles[:, :, -1])
        return triangles, np.where(np.isnan(costs), np.inf, costs)

    def _proposed(self, moving: Indices) -> tuple[Floats, Floats, Floats]:
        """Each damped step, the fall in cost that it promises, and the curvature along it."""
        slopes, residual = self.triangles[moving, :-1, :-1], self.triangles[moving, :-1, -1]
        # A scale that fell with its slope at once would let a constant run off along a plateau.
        remembered = self.scales[moving] * ~self._unknowns.linear / 2
        self.scales[moving] = scales = np.maximum(_norms(slopes), remembered)
        slopes = slopes / scales[:, None]
        damping = np.sqrt(self.damping[moving])[:, None, None] * self._damped
        padded = np.concatenate([residual, np.zeros_like(residual)], axis=1)
        step = _solved(np.concatenate([slopes, damping], axis=1), padded)
        if self._unknowns.is_bounded:
            points = self.points[moving]
            at_lower, at_upper = points <= self._unknowns.lower, points >= self._unknowns.upper
            is_held = np.zeros_like(at_lower)
            downhill = (residual[:, None] @ slopes)[:, 0]
            for direction in (downhill, None) if (at_lower | at_upper).any() else ():
                outward = step if direction is None else direction
                is_held |= (at_lower & (outward < 0)) | (at_upper & (outward > 0))
                free = slopes * ~is_held[:, None]
                step = _solved(np.concatenate([free, damping], axis=1), padded) * ~is_held
        moved = (slopes @ step[:, :, None])[:, :, 0]
        inner = step @ self._damped
        curvature = np.vecdot(moved, moved) / (np.vecdot(inner, inner) + 1e-300)
        return step / scales, np.vecdot(moved, 2 * residual - moved), np.minimum(curvature, 1e6)

    def _attempt(self, moving: Indices, step: Floats, promised: Floats, curvature: Floats) -> None:
        unknowns, before = self._unknowns, self.costs[moving]
        points = unknowns.clipped(self.points[moving] + step)
        triangles, costs = self._evaluated(moving, points)
        # Costs cannot be compared beyond their rounding, so the last steps are taken on trust.
        blur = _blur(_norms(self.triangles[moving, :, :-1]) * self.points[moving], before)
        is_fine = (promised < 10 * blur) & (costs < before + blur)
        is_poor = ~(before - costs > promised / 2) & ~is_fine
        if is_poor.any() and unknowns.linear.any():
            poor = np.flatnonzero(is_poor)
            solved, lower = projected(self._lineariser_of(moving[poor]), points[poor], unknowns)
            if (is_better := lower < np.minimum(costs, before)[poor]).any():
                better = poor[is_better]
                points[better] = solved[is_better]
                triangles[better], costs[better] = self._evaluated(
                    moving[better], solved[is_better]
                )
        is_taken = (costs < before) | is_fine
        taken = moving[is_taken]
        self.points[taken], self.costs[taken] = points[is_taken], costs[is_taken]
        self.triangles[taken] = triangles[is_taken]
        damping = self.damping[moving]
        # Less damping than the curvature along a failed step would hardly change that step.
        raised = np.maximum(np.where(is_taken, 2, 8) * damping, curvature / 2)
        is_good = before - costs > promised / 4
        eased = np.where(is_fine, np.maximum(2 * damping, curvature / 64), damping / 8)
        self.damping[moving] = np.where(is_good | is_fine, eased, raised)
        # With nothing left to damp, a failed step would only be proposed again.
        self.triangles[moving[~is_taken & (damping > 1e20)], :-1, -1] = 0.0


def _norms(matrices: Floats) -> Floats:
    largest = np.abs(matrices).max(axis=1)
    norms: Floats = np.where(largest > 0, largest, 1.0)
    return norms


def _solved(matrices: Floats, targets: Floats) -> Floats:
    """The shortest least-squares solution of each system, whose columns are of about unit size."""
    left, values, right = np.linalg.svd(matrices, full_matrices=False)
    inverse = np.where(values > DEPENDENCE * np.minimum(values[:, :1], 1), 1 / values, 0.0)
    solution: Floats = (((targets[:, None] @ left) * inverse[:, None]) @ right)[:, 0]
    return solution
