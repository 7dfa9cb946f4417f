"""Ridge regression."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.solvers.methods.base import PartSolution, Solver, check_setting
from eqdisc.solvers.penalised.penalties import Penalties, on_share
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.tuning import ScaledFit, cross_validate, descending
from eqdisc.solvers.summary import check_scale


@dataclass(frozen=True)
class Ridge(Solver):
    """Minimise ½‖y − Dθ‖² + ½·penalty·‖θ‖², where D is the columns divided by ``scale``.

    It keeps every term and tames large opposing coefficients. An omitted penalty is chosen by
    cross-validation.

    >>> import eqdisc as eq
    >>> law = eq.fit({"x": [1, 2, 3], "y": [2, 4, 6]}, "y", ["x"], eq.Ridge(1.0))
    >>> round(float(law.coefficients["x"].value), 9)
    1.0
    """

    penalty: float | None = None
    scale: str = "norm"

    validated = ("penalty",)

    def __post_init__(self) -> None:
        check_setting(self, "penalty")
        check_scale(self.scale)

    def solve_part(self, part: Part) -> PartSolution:
        penalties = Penalties(part, self.scale)
        penalty = self._choose(penalties) if self.penalty is None else self.penalty
        trial = next(penalties.ridge([penalty]))
        solvers = (replace(self, penalty=penalty),) * len(part.target_indices)
        return PartSolution(trial.coefficients, solvers, penalty == 0, trial.converged)

    def _choose(self, penalties: Penalties) -> float:
        roots = penalties.l2_roots[penalties.l2_roots > 0]
        if not len(roots):
            return 0.0
        # From where every column is shrunk to nothing, to where none is shrunk at all.
        decades = 18 + int(2 * np.log10(roots.max() / roots.min()))
        values = descending(penalties.part, decades, 4) * 1e3 * len(roots) / roots.min() ** 2

        def sweep(training: Part, share: float) -> Iterator[ScaledFit]:
            factor = on_share(values, 1.0, self.scale, share)[1]
            return Penalties(training, self.scale).ridge(values * factor)

        return float(values[cross_validate(penalties.part, sweep, prefer_sparse=False)[0]])
