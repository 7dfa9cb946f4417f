"""Validating a family: its form and its shared constants, on groups that it never saw."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eqdisc.analysis.procedures.repeatable import CalledFit
from eqdisc.analysis.region import predicted
from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations import Constant, Equation, Family
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Formula, FormulaFit, Rows, Target
from eqdisc.solvers.linear import squares
from eqdisc.terms import exact


@dataclass(frozen=True, eq=False)
class FamilyCall(CalledFit):
    """Each family is known to the validation by its first equation, with the metrics of all."""

    families: dict[int, Family] = field(default_factory=dict)

    @classmethod
    def grouped(
        cls,
        function: Callable[..., Any],
        table: Dataset,
        target: Target,
        options: Mapping[str, Any],
    ) -> "FamilyCall":
        families: dict[int, Family] = {}

        def first(*arguments: Any, **keywords: Any) -> Equation:
            family: Family = function(*arguments, **keywords)
            aside = sorted(
                row for law in family.values() if law.details for row in law.details.outliers
            )
            details = family.first.details and replace(family.first.details, outliers=tuple(aside))
            law = family.first.replace(metrics=family.metrics, details=details)
            families[id(law)] = family
            return law

        return cls(**vars(CalledFit.of(first, table, target, options)), families=families)

    def predicted(self, law: Equation, rows: Rows) -> Floats:
        family, values = self.families[id(law)], np.full(len(rows), np.nan)
        held = self.table.take(self.table.positions(rows.numbers))
        for label, own in family.grouping(held).members().items():
            if label in family or not family.own:
                values[own] = predicted(family.get(label, law), rows.take(own).values, len(own))
            else:
                with suppress(EqdiscError), np.errstate(all="ignore"):
                    values[own] = self._from_the_others(family, held.take(own))
        return values

    def _from_the_others(self, family: Family, group: Dataset) -> Floats:
        """Each row of a new group, with its own constants fitted to its other rows."""
        law = family.first
        given = {n: Constant.given(exact(c.magnitude), c.unit) for n, c in family.shared.items()}
        typical = {n: float(np.median([e.values[n] for e in family.values()])) for n in family.own}
        formula = Formula(law.replace(constants={**law.constants, **given}), typical)
        options: Any = {
            n: own for n, own in self.options_for(group).items() if n in ("sigma", "weights")
        }
        planned = FormulaFit.of(
            group, self.responses[0], formula, options | {"errors": "classical"}
        )
        fit = planned.run().residuals
        slack = 1 - squares(fit.basis)
        return fit.observed - (fit.observed - fit.prediction) / np.where(
            slack > 1e-9, slack, np.nan
        )
