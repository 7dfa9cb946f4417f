"""Least squares for constants that enter nonlinearly."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.linear import column_norms, nonzero_or_one

Residuals: TypeAlias = Callable[[Floats], Floats]
Separable: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From the nonlinear constants to the columns, and the target, of a linear problem."""

_TOLERANCE = 1e-15
_RANDOM_STARTS = 200


@dataclass(frozen=True, eq=False)
class Optimum:
    values: Floats
    cost: float
    """The sum of squared residuals; infinite where the model is undefined."""
    converged: bool


def cost_of(residuals: Floats) -> float:
    with np.errstate(all="ignore"):
        cost = float(np.vdot(residuals, residuals))
    return cost if np.isfinite(cost) else np.inf


def refine(
    residuals: Residuals,
    start: Floats,
    jacobian: Callable[[Floats], Floats] | None = None,
    *,
    steps: int = 200,
    tolerance: float = _TOLERANCE,
) -> Optimum:
    """Levenberg-Marquardt from a start. A step to where the model is undefined is turned down."""
    from scipy.optimize import leastsq

    first = residuals(start)
    cost = cost_of(first)
    if not len(start) or not 0 < cost < np.inf or len(first) < len(start):
        return Optimum(start, cost, cost < np.inf)
    scales, size = nonzero_or_one(np.abs(start)), math.sqrt(cost)

    def scaled_residuals(point: Floats) -> Floats:
        values = residuals(point * scales) / size
        return values if cost_of(values) < 1e100 else np.full(len(first), 1e10)

    def scaled_jacobian(point: Floats) -> Floats:
        assert jacobian is not None
        return np.nan_to_num(jacobian(point * scales) * (scales / size), posinf=0, neginf=0)

    with np.errstate(all="ignore"):
        point, _, report, _, status = leastsq(
            scaled_residuals,
            start / scales,
            Dfun=jacobian and scaled_jacobian,
            full_output=True,
            ftol=tolerance,
            xtol=tolerance,
            maxfev=steps * (1 if jacobian else len(start) + 1),
            factor=1.0,
        )
    return Optimum(point * scales, cost_of(report["fvec"]) * cost, status != 5)


def linear_part(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The least-squares coefficients and residuals; NaN if any column is undefined."""
    with np.errstate(all="ignore"):
        norms = column_norms(columns)
        if not (np.isfinite(norms).all() and np.isfinite(target).all()):
            return np.full(columns.shape[1], np.nan), np.full(len(target), np.nan)
        norms = nonzero_or_one(norms)
        unit = columns / norms
        coefficients = np.linalg.lstsq(unit, target, rcond=1e-13)[0]
        return coefficients / norms, target - unit @ coefficients


def projected(problem: Separable) -> Residuals:
    """Variable projection: the residuals once the linear coefficients have been solved for."""
    return lambda values: linear_part(*problem(values))[1]


def promising_starts(
    residuals: Residuals, start: Floats, trials: Sequence[Floats], count: int, seed: int
) -> list[Floats]:
    """The best few points found by trying values for each constant, alone and in combination."""
    generator = np.random.default_rng(seed)

    def ranked(points: Floats) -> Floats:
        # Points of equal cost are mirror images or lie on a plateau; one of them is enough.
        costs = [float(f"{cost_of(residuals(point)):.9g}") for point in points]
        return points[np.unique(costs, return_index=True)[1]]

    def varied(point: Floats, position: int) -> Floats:
        points = np.tile(point, (len(trials[position]) + 1, 1))
        points[1:, position] = trials[position]
        return points

    if len(start) == 1:
        return list(ranked(varied(start, 0))[:count])
    drawn = ranked(np.column_stack([generator.choice(values, _RANDOM_STARTS) for values in trials]))
    points = [start, *drawn[: count - 1]]
    for position in range(len(start)):
        points = [ranked(varied(point, position))[0] for point in points]
    # A change of sign usually crosses a pole, which no refinement would.
    best_of_each_sign = np.sort(np.unique(drawn > 0, axis=0, return_index=True)[1])
    return [*points, *drawn[best_of_each_sign[1:count]]]
