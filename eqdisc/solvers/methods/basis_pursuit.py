"""Basis pursuit: the least ℓ1 norm that explains the data."""

from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.solvers.linear import DEPENDENCE, column_norms
from eqdisc.solvers.methods.base import PartSolution, Solver, check_setting
from eqdisc.solvers.penalised import conic
from eqdisc.solvers.penalised.penalties import Penalties
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit
from eqdisc.solvers.problems.tuning import ScaledFit
from eqdisc.solvers.summary import check_scale

# A residual within this share of the target's size counts as none.
EXACT = 1e-9


@dataclass(frozen=True)
class BasisPursuit(Solver):
    """Minimise ‖θ‖₁ subject to ‖y − Dθ‖ ≤ tolerance, where D is the columns divided by ``scale``.

    The tolerance is a Euclidean norm over all the (weighted) rows: for noise of deviation σ, about
    σ·√rows. The default asks for an exact fit, and suits exact data with more terms than rows.

    >>> import eqdisc as eq
    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
    >>> law = eq.fit(data, "y", ["1", "x", "x**2", "x**3"], eq.BasisPursuit())
    >>> [round(float(constant.value), 9) for constant in law.coefficients.values()]
    [2.0, -0.5]
    """

    tolerance: float = 0.0
    scale: str = "norm"

    def __post_init__(self) -> None:
        check_setting(self, "tolerance", optional=False)
        check_scale(self.scale)

    def solve_part(self, part: Part) -> PartSolution:
        penalties, radii = Penalties(part, self.scale), self.tolerance / part.target_scales
        free = _along_paths(penalties, radii)
        self._check_reached(part, free.coefficients, radii)
        trial: ScaledFit | None = free
        if part.is_shared or part.violates(free.coefficients):
            trial = conic.pursued(part, penalties.l1_weights, radii)
        if trial is not None and not self.tolerance:
            exact = clean_fit(part, (trial.coefficients != 0) | part.kept).coefficients
            trial = ScaledFit(exact, trial.converged) if _is_within(part, exact, radii) else None
        if trial is None:
            # Either nothing fits, or the interior point missed a term far smaller than the others.
            trial = ScaledFit(clean_fit(part, part.allowed).coefficients, converged=False)
            self._check_reached(part, trial.coefficients, radii)
        solvers = (self,) * len(part.target_indices)
        return PartSolution(trial.coefficients, solvers, not self.tolerance, trial.converged)

    def _check_reached(self, part: Part, coefficients: Floats, radii: Floats) -> None:
        if not _is_within(part, coefficients, radii):
            least = (column_norms(part.residuals(coefficients)) * part.target_scales).max()
            raise EqdiscError(
                f"Basis pursuit is infeasible: the best fit leaves a residual norm of {least:.6g}, "
                f"above the tolerance of {self.tolerance:g}. The data are noisy, a term is missing "
                "or a constraint is in the way. Pass a larger tolerance, or use the default solver."
            )


def _is_within(part: Part, coefficients: Floats, radii: Floats) -> bool:
    slack = EXACT * part.target_norms + DEPENDENCE * np.abs(coefficients).sum(axis=0)
    return bool((column_norms(part.residuals(coefficients)) <= radii + slack).all())


def _along_paths(penalties: Penalties, radii: Floats) -> ScaledFit:
    """For each target, the point of its lasso path with the given residual norm, or its end."""
    coefficients, converged = np.zeros(penalties.part.allowed.shape), True
    for position, radius in enumerate(radii.clip(max=1e150)):
        for segment in penalties.path(position):
            if segment.rss + segment.end**2 * segment.curvature < radius**2:
                break
        room = max(radius**2 - segment.rss, 0.0)
        penalty = np.sqrt(room / segment.curvature) if segment.curvature else 0.0
        order = penalties.order(position)
        coefficients[order, position] = segment.at(penalty, len(order))
        converged &= segment.exact
    return ScaledFit(coefficients, converged)
