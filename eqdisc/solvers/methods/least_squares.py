"""Ordinary least squares."""

from dataclasses import dataclass

from eqdisc.solvers.methods.base import PartSolution, Solver
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit


@dataclass(frozen=True)
class LeastSquares(Solver):
    """Minimise ‖y − Dθ‖² over all the terms.

    A coefficient that only fits rounding errors is zero. Of terms that depend on each other
    exactly, the simplest are used.

    >>> import eqdisc as eq
    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
    >>> law = eq.fit(data, "y", ["1", "x", "x**3"], eq.LeastSquares())
    >>> len(law.coefficients), round(float(law.coefficients["x"].value), 9)
    (2, 2.0)
    """

    def solve_part(self, part: Part) -> PartSolution:
        fit = clean_fit(part, part.allowed)
        solvers = (self,) * len(part.target_indices)
        return PartSolution(fit.coefficients, solvers, least_squares=True, converged=fit.converged)
