"""How often each of some forms comes first when the rows are drawn again.

Each form keeps the noise model, the prior and the price of its constants that it had on all the
rows. A resample refits its constants, and moves its evidence by the change in its likelihood.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.analysis.procedures.repeatable import CalledFit
from eqdisc.analysis.procedures.request import RepeatRequest
from eqdisc.analysis.procedures.subjects import form_text
from eqdisc.analysis.resampling.blocks import RowBlocks
from eqdisc.analysis.resampling.whitened import WhitenedFit
from eqdisc.analysis.residuals import without_outliers
from eqdisc.analysis.results import equation_cell
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Indices
from eqdisc.equations import Equation, Note

_TIE = 1e-3
"""In nats. Where an optimiser stops must not decide between two spellings of one curve."""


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
    request: RepeatRequest,
    methods: Mapping[str, CalledFit],
    blocks: str | int | None,
    resamples: int,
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
    leaders = {name: WhitenedFit.of(law, first, data) for name, law in laws.items()}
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
        moved = np.array([scores[name] + leaders[name].gain(weights) for name in names])
        return int((moved >= moved.max() - _TIE).argmax())

    winners, own_notes = drawn.repeated(refit, resamples, request)
    shares = np.bincount(winners, minlength=len(names)) / len(winners)
    return FormStability(
        {name: laws[name] for name in names},
        dict(zip(names, shares.tolist(), strict=True)),
        len(winners),
        drawn.description,
        (*notes, *own_notes),
    )
