"""Ordinary least squares."""

from dataclasses import dataclass

import numpy as np

from eqdisc.solvers.base import Outcome, Solver
from eqdisc.solvers.linear import basic_fit, drop_losses, rounding_level
from eqdisc.solvers.part import Part


@dataclass(frozen=True)
class LeastSquares(Solver):
    """Minimise ‖y − Dθ‖² over all the terms."""

    def solve_part(self, part: Part) -> Outcome:
        order = part.preference[part.allowed[part.preference, 0]]
        used, fit = basic_fit(part.columns[:, order], part.targets)
        real = drop_losses(fit.inverse, fit.projections) > rounding_level(
            fit.coefficients, part.targets
        )
        order = order[used[real]]
        coefficients = np.zeros(part.allowed.shape)
        coefficients[order] = basic_fit(part.columns[:, order], part.targets)[1].coefficients
        return Outcome(coefficients, (self,) * len(part.target_indices), least_squares=True)
