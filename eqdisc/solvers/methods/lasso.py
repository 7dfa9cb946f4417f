"""The lasso and its exact path."""

from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.solvers.methods.base import PartSolution, Solver, check_setting
from eqdisc.solvers.methods.elastic_net import ElasticNet
from eqdisc.solvers.penalised.penalties import Penalties
from eqdisc.solvers.problems.part import Part, single_part
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.summary import check_scale


@dataclass(frozen=True)
class Lasso(Solver):
    """Minimise ½‖y − Dθ‖² + penalty·‖θ‖₁, where D is the columns divided by ``scale``.

    An omitted penalty is chosen by cross-validation. With ``refit``, least squares then refits
    the terms that were chosen, which undoes their shrinkage.

    >>> import eqdisc as eq
    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
    >>> law = eq.fit(data, "y", ["x", "x**2"], eq.Lasso(0.5))
    >>> [round(float(constant.value), 5) for constant in law.coefficients.values()]
    [1.84189, -0.41425]
    """

    penalty: float | None = None
    refit: bool = False
    scale: str = "norm"

    validated = ("penalty",)

    def __post_init__(self) -> None:
        check_setting(self, "penalty")
        check_scale(self.scale)

    def solve_part(self, part: Part) -> PartSolution:
        outcome = ElasticNet(self.penalty, 0.0, self.refit, self.scale).solve_part(part)
        chosen = [net.l1 for net in outcome.solvers if isinstance(net, ElasticNet)]
        return replace(outcome, solvers=tuple(replace(self, penalty=l1) for l1 in chosen))


@dataclass(frozen=True, eq=False)
class PathPoints:
    """Coefficients[point, column], in users' units, at the knots of a lasso and then at zero."""

    penalties: Floats
    coefficients: Floats
    converged: bool

    @property
    def knots(self) -> Floats:
        """The penalties at which the support changes, descending."""
        return self.penalties[:-1]


def lasso_path(problem: Problem, scale: str = "norm") -> PathPoints:
    """The exact lasso path of a problem with one target and no constraints.

    >>> from eqdisc.solvers import Summary
    >>> x = np.arange(-2.0, 3.0)
    >>> summary = Summary.of(np.column_stack([x, x**2]), 2 * x - x**2 / 2)
    >>> lasso_path(Problem(summary)).knots.round(5).tolist()
    [6.32456, 2.91548]
    """
    part = single_part(problem)
    if not part.is_plain:
        raise EqdiscError(
            "The exact path takes no constraints. Fit Lasso(penalty) at each penalty."
        )
    penalties = Penalties(part, scale)
    order, path = penalties.order(0), list(penalties.path(0))
    scaled = np.zeros((len(part.norms), len(path)))
    scaled[order] = np.column_stack([segment.at(segment.end, len(order)) for segment in path])
    ends = np.array([segment.end for segment in path]) * part.target_scales
    return PathPoints(ends, part.unscaled(scaled).T + 0.0, path[-1].exact)
