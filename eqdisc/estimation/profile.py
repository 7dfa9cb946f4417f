"""Intervals from the profile of the likelihood, for constants whose errors are lopsided."""

import math
from dataclasses import replace

import numpy as np

from eqdisc.errors import EqdiscError
from eqdisc.estimation.fit import Fit, about
from eqdisc.estimation.problem import Unattainable

_MOST_DOUBLINGS = 40


def profile_interval(fit: Fit, position: int, reach: float) -> tuple[float, float]:
    """The values of one constant at which the refitted cost has risen by ``reach`` deviations.

    The rise is scaled so that a linear model gets the interval of its standard error, whatever the
    noise. An end that the rows do not close is the constant's bound, or infinite.
    """
    from scipy.optimize import brentq

    fit = replace(fit)  # What is worked out here is not kept with the equation.
    problem, best = about(fit.problem, fit.applied.nearest), fit.values[position]
    unknowns, is_own = problem.observation.unknowns, np.arange(len(fit.values)) == position
    error = float(np.linalg.norm(fit.uncertainty.factor[position]))
    if fit.applied.nearest is not None or fit.assumptions.loss != "squared":
        raise EqdiscError("A profile needs the squared loss, and inputs without errors.")
    free = fit.residuals.directions if fit.is_at_bound[position] else fit.directions
    step = float(np.linalg.norm(free.basis[position]))
    level = error / step if error > 0 else math.sqrt(fit.optimum.cost / fit.residuals.spare)
    if not level > 0 or not step > 0:
        return best, best
    known = {best: fit.values}

    def excess(value: float) -> float:
        held = replace(
            unknowns,
            linear=unknowns.linear & ~is_own,
            lower=np.where(is_own, value, unknowns.lower),
            upper=np.where(is_own, value, unknowns.upper),
        )
        start = known[min(known, key=lambda other: abs(other - value))]
        try:
            optimum = problem.refined(fit.whitener, np.where(is_own, value, start), held)
        except Unattainable:
            return 1e6
        rise = math.sqrt(max(optimum.cost - fit.optimum.cost, 0.0)) / level
        if rise < 2 * reach:
            known[value] = optimum.values
        return min(rise - reach, 1e6)

    def end(sign: float, bound: float) -> float:
        inner = best
        for doubling in range(_MOST_DOUBLINGS):
            outer = best + sign * min(step * level * 2.0 ** (doubling - 1), abs(bound - best))
            if excess(outer) > 0:
                return float(brentq(excess, inner, outer, xtol=1e-9 * step * level))
            inner = outer
        return bound

    return end(-1.0, unknowns.lower[position]), end(1.0, unknowns.upper[position])
