"""The elastic net, of which the lasso is a special case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.methods.base import PartSolution, Solver, check_setting
from eqdisc.solvers.penalised.fold_paths import lasso_scores
from eqdisc.solvers.penalised.penalties import Penalties, on_share
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit
from eqdisc.solvers.problems.tuning import ScaledFit, best_setting, cross_validate
from eqdisc.solvers.summary import check_scale

# The ℓ2 penalties on offer, for columns of unit norm.
L2_CHOICES = (1.0, 1e-1, 1e-2, 1e-3, 1e-5, 1e-8)


@dataclass(frozen=True)
class ElasticNet(Solver):
    """Minimise ½‖y − Dθ‖² + l1·‖θ‖₁ + ½·l2·‖θ‖², where D is the columns divided by ``scale``.

    Unlike the lasso, it shares the weight among correlated terms. An omitted penalty is chosen
    by cross-validation. With ``refit``, least squares then refits the terms that were chosen.

    >>> import eqdisc as eq
    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
    >>> law = eq.fit(data, "y", ["x", "x**2"], eq.ElasticNet(3.0, 1.0))
    >>> [round(float(constant.value), 5) for constant in law.coefficients.values()]
    [0.52566]
    """

    l1: float | None = None
    l2: float | None = None
    refit: bool = False
    scale: str = "norm"

    validated = ("l1", "l2")

    def __post_init__(self) -> None:
        check_setting(self, "l1")
        check_setting(self, "l2")
        check_scale(self.scale)

    def solve_part(self, part: Part) -> PartSolution:
        l1, l2 = self._penalties(part)
        trial = next(self._sweep(part, [l1], l2))
        solvers = tuple(replace(self, l1=value, l2=l2) for value in l1.tolist())
        return PartSolution(
            trial.coefficients, solvers, self.refit or not (l1.any() or l2), trial.converged
        )

    def _penalties(self, part: Part) -> tuple[Floats, float]:
        """The ℓ1 penalty of each target and the ℓ2 penalty, chosen where they were omitted."""
        penalties = Penalties(part, self.scale)
        if self.l2 is not None:
            l2_values = [float(self.l2)]
        elif part.is_plain:
            roots = penalties.l2_roots[penalties.l2_roots > 0]
            typical = float(np.median(roots)) if len(roots) else 1.0
            l2_values = [choice / typical**2 for choice in L2_CHOICES]
        else:
            # A constrained solve at every pair of penalties would take minutes.
            l2_values = [self._penalties(part.relaxed())[1]]
        if self.l1 is None:
            l1_values = penalties.l1_choices()
        else:
            l1_values = np.full((1, len(part.target_indices)), float(self.l1))
        if len(l1_values) == len(l2_values) == 1:
            return l1_values[0], l2_values[0]

        results = [self._cross_validated(part, l1_values, l2) for l2 in l2_values]
        best = int(np.argmin([error for _, error in results]))
        return l1_values[results[best][0]], l2_values[best]

    def _cross_validated(self, part: Part, l1_values: Floats, l2: float) -> tuple[int, float]:
        if scores := lasso_scores(part, self.scale, l1_values, l2, self.refit):
            return best_setting(part, scores, prefer_sparse=self.refit)

        def sweep(training: Part, share: float) -> Iterator[ScaledFit]:
            return self._sweep(training, *on_share(l1_values, l2, self.scale, share))

        return cross_validate(part, sweep, prefer_sparse=self.refit)

    def _sweep(self, part: Part, l1_values: Iterable[Floats], l2: float) -> Iterator[ScaledFit]:
        refits: dict[bytes, Floats] = {}
        for trial in Penalties(part, self.scale).lasso(l1_values, l2):
            if self.refit:
                support = part.spread(trial.coefficients != 0) | part.kept
                if (key := support.tobytes()) not in refits:
                    refits[key] = clean_fit(part, support).coefficients
                trial = replace(trial, coefficients=refits[key])
            yield trial
