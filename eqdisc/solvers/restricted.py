"""Nonlinear least squares under smooth constraints, by SciPy's SLSQP."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.levenberg import Lineariser, Unknowns, triangles_of
from eqdisc.solvers.linear import column_norms, nonzero_or_one

_MOST_ROUNDS = 6
_PARALLEL = 1e-7
_HOLDS = 1e-11
"""A constraint holds if it misses by less than this share of its parts."""


class Limits(NamedTuple):
    """Constraints at one point: each value must be zero, or at least zero."""

    values: Floats
    slopes: Floats
    """Floats[constraint, constant]."""
    is_equality: Flags

    def misses(self, point: Floats) -> Floats:
        """How far each is from holding, relative to the size of its parts."""
        wrong = np.where(self.is_equality, self.values, np.minimum(self.values, 0))
        return np.abs(wrong) / self._sizes(point)

    def is_active(self, point: Floats) -> Flags:
        return self.is_equality | (self.values < 1e-8 * self._sizes(point))

    def binding(self, point: Floats) -> Floats:
        """The slopes of the active ones, of which those at neighbouring places count as one."""
        slopes = self.slopes[self.is_active(point)]
        scaled = slopes * nonzero_or_one(np.abs(point))
        scaled /= nonzero_or_one(column_norms(scaled.T))[:, None]
        return np.asarray(slopes[~np.tril(scaled @ scaled.T > 1 - _PARALLEL, -1).any(axis=1)])

    def _sizes(self, point: Floats) -> Floats:
        return nonzero_or_one(np.abs(self.slopes) @ np.abs(point) + np.abs(self.values))


def minimise_within(
    lineariser: Lineariser, start: Floats, unknowns: Unknowns, limits: Callable[[Floats], Limits]
) -> tuple[Floats, float, bool] | None:
    """The constrained optimum near a start, its cost and whether it converged; None if none is."""

    def triangle(point: Floats) -> Floats:
        return np.asarray(triangles_of(lineariser(point[None], np.arange(len(point))))[0])

    def all_limits(point: Floats) -> Limits:
        own, axes = limits(point), np.eye(len(point))
        values = np.concatenate([own.values, point - unknowns.lower, unknowns.upper - point])
        kinds = np.append(own.is_equality, np.zeros(2 * len(point), dtype=bool))
        is_set = np.isfinite(
            np.concatenate([np.zeros(len(own.values)), unknowns.lower, unknowns.upper])
        )
        return Limits(values[is_set], np.vstack([own.slopes, axes, -axes])[is_set], kinds[is_set])

    point, cost = start, np.inf
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ROUNDS):
            if not np.isfinite(triangle(point)).all():
                return None
            point = unknowns.clipped(_round(triangle, all_limits, point))
            before, cost = cost, float(np.sum(triangle(point)[:, -1] ** 2))
            holds = bool(all_limits(point).misses(point).max() <= _HOLDS)
            if holds and abs(before - cost) <= 1e-10 * cost:
                return point, cost, True
    return (point, cost, False) if holds and np.isfinite(cost) else None


def _round(
    triangle: Callable[[Floats], Floats], limits: Callable[[Floats], Limits], start: Floats
) -> Floats:
    """SLSQP in coordinates in which the cost is round at the start, as that method assumes."""
    from scipy.optimize import minimize

    first, near = triangle(start), limits(start)
    scales = nonzero_or_one(column_norms(first[:, :-1]))
    _, values, right = np.linalg.svd(first[:, :-1] / scales, full_matrices=False)
    axes = right.T / np.maximum(values, 1e-7) / scales[:, None]
    rates = nonzero_or_one(column_norms((near.slopes @ axes).T))
    needed = np.where(near.is_equality, near.values, np.minimum(near.values, 0)) / rates
    size = float(np.linalg.norm(first[:, -1]) + np.abs(needed).max())
    if not 0 < size < np.inf:
        return start
    axes, rates = axes * size, rates * size

    def cost(step: Floats) -> tuple[float, Floats]:
        factor = triangle(start + axes @ step) / size
        if not np.isfinite(factor).all():
            return 1e10, np.zeros(len(step))
        return float(factor[:, -1] @ factor[:, -1]) / 2, -factor[:, -1] @ factor[:, :-1] @ axes

    def constraint(kind: str, rows: Flags) -> Any:
        return {
            "type": kind,
            "fun": lambda step: (limits(start + axes @ step).values / rates)[rows],
            "jac": lambda step: (limits(start + axes @ step).slopes @ axes / rates[:, None])[rows],
        }

    kinds = (("eq", near.is_equality), ("ineq", ~near.is_equality))
    constraints = [constraint(kind, rows) for kind, rows in kinds if rows.any()]
    found = minimize(
        cost, np.zeros(len(start)), jac=True, method="SLSQP", constraints=constraints, tol=1e-15
    )
    point: Floats = start + axes @ found.x
    # Newton steps on to the constraints make them hold to the last digit.
    for _ in range(3):
        own = limits(point)
        system, wanted = own.slopes @ axes / rates[:, None], -own.values / rates
        is_equality = own.is_equality
        step = _shortest_step(
            np.vstack([system, -system[is_equality]]), np.append(wanted, -wanted[is_equality])
        )
        point = point + axes @ step
    return point


def _shortest_step(system: Floats, wanted: Floats) -> Floats:
    """With ``system @ step >= wanted``, by Lawson and Hanson's reduction; zero if there is none."""
    from scipy.optimize import nnls

    size, none = wanted.max(), np.zeros(system.shape[1])
    is_near = wanted > -1e6 * size
    if not (0 < size < np.inf and np.isfinite(system[is_near]).all()):
        return none
    matrix, last = np.vstack([system[is_near].T, wanted[is_near] / size]), np.append(none, 1.0)
    try:
        rest = matrix @ nnls(matrix, last)[0] - last
    except RuntimeError:
        return none
    return none if rest[-1] > -1e-14 else np.asarray(-size * rest[:-1] / rest[-1])
