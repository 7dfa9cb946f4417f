"""`RankedForms`: the forms that may explain a table, and the way from each to an equation."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eqdisc.data import Dataset
from eqdisc.discovery.static.table import SearchTable
from eqdisc.discovery.static.writing import Written, formula_of
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Formula, FormulaFit, Options, Response, equation_of_fit
from eqdisc.search.forms import with_offsets
from eqdisc.search.ranking import BREADTH, Ranked, rank
from eqdisc.search.rounds import Settings, Stop, propose

_FLAT = 1e-6
_OUT_OF_REACH = 8.0
"""The nats behind the best from which a form is not tried under constraints, given three others."""


@dataclass(frozen=True, eq=False)
class RankedForms:
    """
    Attributes:
        ranked: Known laws and free forms together, best first. The mean is always among them.
        fitter: Fits a form, as ``formula_of`` writes it, to the whole table.
    """

    table: SearchTable
    ranked: Sequence[Ranked]
    stopped_by: Stop | None
    fitter: Callable[[Written], Equation]
    _fitted: dict[int, Equation] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        table: SearchTable,
        settings: Settings,
        fitter: Callable[[Written], Equation],
        is_constrained: bool = False,
    ) -> "RankedForms":
        candidates = propose(table.space, table.rows, settings)
        if is_constrained:
            candidates = candidates._replace(forms=with_offsets(candidates.forms, table.space))
        assumptions = replace(settings.assumptions, input_deviations=table.input_deviations)
        ranked = rank(candidates, table.rows, assumptions, BREADTH * (3 if is_constrained else 1))
        forms = cls(table, ranked, candidates.stopped_by, fitter)
        return forms._under_constraints() if is_constrained else forms

    @property
    def best(self) -> Ranked:
        return self.ranked[0]

    def equation(self, ranked: Ranked) -> Equation:
        if (key := id(ranked.form)) not in self._fitted:
            with np.errstate(all="ignore"):
                self._fitted[key] = self.fitter(formula_of(ranked, self.table))
        return self._fitted[key]

    def equations(self, ranked: Sequence[Ranked]) -> Iterator[tuple[Ranked, Equation]]:
        """Those that can be fitted, also on rows that the search did not see."""
        for own in ranked:
            try:
                yield own, self.equation(own)
            except (EqdiscError, ArithmeticError):
                continue

    def _under_constraints(self) -> "RankedForms":
        """Each form pays the likelihood that meeting the constraints costs it."""
        met: list[Ranked] = []
        correlation = self.best.noise.correlation
        rows = correlation.independent_rows if correlation else len(self.best.fit)
        for own, law in self.equations(self.ranked):
            if len(met) > 2 and own.score < met[0].score - _OUT_OF_REACH:
                break
            assert law.details is not None and law.metrics is not None
            loss = rows / 2 * math.log(max(law.details.constraint_cost or 1.0, 1.0))
            loss += _OUT_OF_REACH * max(len(law.details.outliers) - len(own.noise.aside), 0)
            if own.form.variables and not law.metrics.r2 > _FLAT:
                continue  # The constraints have flattened it, and the mean says that better.
            met = sorted([*met, replace(own, score=own.score - loss)], key=lambda r: -r.score)
        if not met:
            self.equation(self.best)  # Raises the reason.
        return replace(self, ranked=met)


def fitted(data: Dataset, response: Response, options: Options, written: Written) -> Equation:
    """A form that was found, fitted to every row under the user's options."""
    formula = Formula.of(data, response, written.form, written.starts, written.references)
    plan = FormulaFit.of(
        data, response, formula, options, effort=0.0, reweights=True, is_found=True
    )
    return equation_of_fit(plan, plan.run()).replace(name=written.name)
