"""How often each of some forms comes first when the rows are drawn again.

Each form keeps the noise model, the prior and the price of its constants that it had on all the
rows. A resample refits its constants, and moves its evidence by the change in its likelihood.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.analysis.repeatable import CalledFit
from eqdisc.analysis.resampling.blocks import RowBlocks
from eqdisc.analysis.residuals import without_outliers
from eqdisc.analysis.results import equation_cell
from eqdisc.analysis.subjects import Request, as_formula, form_text
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Equation, Note
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Fit
from eqdisc.estimation.fit import about
from eqdisc.fitting import Formula, FormulaFit, Options
from eqdisc.noise import Whitener
from eqdisc.noise.residuals import ROUNDING


@dataclass(frozen=True, eq=False, repr=False)
class FormStability(Tabular):
    """How often each form came first. It is not the probability that a form is true.

    Attributes:
        laws: Each form's fit to all the rows, by its name or formula, best first.
        frequency: Its share of the resamples.
        method: What was resampled, such as "rows".
    """

    laws: Mapping[str, Equation]
    frequency: Mapping[str, float]
    resamples: int
    method: str
    notes: tuple[Note, ...]

    @property
    def chosen(self) -> str:
        """The form that comes first on all the rows."""
        return next(iter(self.laws))

    @property
    def law(self) -> Equation:
        return self.laws[self.chosen]

    def table(self) -> Table:
        rows: list[list[Cell]] = [
            [name, self.frequency[name], equation_cell(law)] for name, law in self.laws.items()
        ]
        title = f"Forms of {self.law.target} in {self.resamples:,} resamples of {self.method}"
        return Table(("form", "frequency", "on all rows"), rows, title, self.notes)


def form_stability(
    request: Request, methods: Mapping[str, CalledFit], blocks: str | int | None, resamples: int
) -> FormStability:
    """Of several formulas, or of the leaders of one search."""
    first, notes = next(iter(methods.values())), []
    laws = {name: method.law for name, method in methods.items()}
    if first.is_search:
        laws = {}
        for law in (first.law, *first.law.alternatives):
            laws.setdefault(form_text(law) if law.name in (None, *laws) else str(law.name), law)
        text = (
            f"Each resample refits and ranks again the {len(laws)} leading forms of one search. It "
            "does not search anew, so other forms may deserve some of their share."
        )
        notes.append(Note(text if len(laws) > 1 else "The search left no rival to rank.", "rival"))
    used = {name for law in laws.values() for name in law.variables}
    variables = [name for name in request.table.names if name in used]
    sound = min(laws.values(), key=lambda law: law.metrics.typical_error if law.metrics else 0.0)
    complete = without_outliers(request.table, sound).complete(variables)
    rows, data = replace(first, variables=variables).rows(complete)
    leaders = {name: _Leader.of(law, first, data) for name, law in laws.items()}
    if first.is_search:
        scores = {name: math.log(law.share or 1e-300) for name, law in laws.items()}
    else:
        scores = {name: own.fit.evidence for name, own in leaders.items()}
    names = sorted(laws, key=lambda name: -scores[name])
    drawn = RowBlocks.chosen(data, blocks, request.split)
    if drawn is None:
        drawn = RowBlocks.unless_chosen(data, [*rows.observed, *rows.values.values()])
        if leaders[names[0]].fit.noise.correlation is not None:
            drawn = RowBlocks(drawn.of_row, "whitened rows", is_correlated=True)

    def refit(counts: Indices) -> int:
        weights = counts[drawn.of_row] * len(data) / counts[drawn.of_row].sum()
        return int(np.argmax([scores[name] + leaders[name].gain(weights) for name in names]))

    winners, own_notes = drawn.repeated(refit, resamples, request)
    shares = np.bincount(winners, minlength=len(names)) / len(winners)
    return FormStability(
        {name: laws[name] for name in names},
        dict(zip(names, shares.tolist(), strict=True)),
        len(winners),
        drawn.description,
        (*notes, *own_notes),
    )


@dataclass(frozen=True, eq=False)
class _Leader:
    fit: Fit

    @classmethod
    def of(cls, law: Equation, method: CalledFit, data: Dataset) -> "_Leader":
        given, again = method.options_for(data), as_formula(law)
        options: Any = {name: given[name] for name in given.keys() & Options.__annotations__}
        options |= {"constraints": again["constraints"], "keep_outliers": True}
        formula = Formula(law, {name: law.values[name] for name in again["start"]})
        planned = FormulaFit.of(
            data, method.responses[0], formula, options, effort=0.0, reweights=True
        )
        return cls(planned.run())

    def gain(self, counts: Floats) -> float:
        """The log likelihood of a resample of the whitened rows, less that of the rows."""
        try:
            return self._likelihood(counts) - self._on_all_rows
        except EqdiscError:  # The constraints cannot be met, so this form is out.
            return -math.inf

    @cached_property
    def _on_all_rows(self) -> float:
        return self._likelihood(np.ones(len(self.fit.residuals)))

    @cached_property
    def _whitener(self) -> Whitener:
        fit = self.fit
        noise = replace(fit.noise, nearest=fit.applied.nearest, pulls=fit.applied.pulls)
        return noise.whitener(fit.residuals)

    def _likelihood(self, counts: Floats) -> float:
        fit, whitener = self.fit, replace(self._whitener, counts=counts)
        cost = about(fit.problem, fit.applied.nearest).refined(whitener, fit.values).cost
        target = whitener(fit.residuals.observed)
        scales = 0.0 if whitener.roots is None else float(counts @ np.log(whitener.roots))
        return scales - len(counts) / 2 * math.log(cost + ROUNDING**2 * (target @ target) + 1e-300)
