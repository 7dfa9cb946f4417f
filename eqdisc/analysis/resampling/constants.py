"""The spread of a formula's constants over resamples."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.analysis.procedures.repeatable import CalledFit
from eqdisc.analysis.procedures.request import RepeatRequest
from eqdisc.analysis.procedures.subjects import as_formula
from eqdisc.analysis.resampling.blocks import RowBlocks
from eqdisc.analysis.resampling.whitened import WhitenedFit
from eqdisc.analysis.residuals import without_outliers
from eqdisc.analysis.results import terms_cell
from eqdisc.analysis.table import Cell, Math, Table, Tabular
from eqdisc.arrays import Floats, Indices
from eqdisc.equations import Equation, Note, unit_latex
from eqdisc.units import Unit, convert, quantity


@dataclass(frozen=True, eq=False, repr=False)
class ConstantStability(Tabular):
    """A formula's constants in each resample.

    Attributes:
        law: Its fit to all the rows.
        names: The constants that were fitted, and ``draws`` Floats[resample, constant].
        method: What was resampled, such as "rows".
    """

    law: Equation
    names: tuple[str, ...]
    draws: Floats
    method: str
    notes: tuple[Note, ...]

    @property
    def resamples(self) -> int:
        return len(self.draws)

    @property
    def constants(self) -> dict[str, Any]:
        """Each constant in every resample, as a quantity."""
        pairs = zip(self.names, self.draws.T, strict=True)
        return {name: quantity(own.copy(), self.law.constants[name].unit) for name, own in pairs}

    coefficients = constants

    @property
    def spread(self) -> dict[str, Any]:
        """The standard deviation of each constant, as a quantity."""
        return {name: own.std() for name, own in self.constants.items()}

    def table(self) -> Table:
        rows: list[list[Cell]] = []
        for name, draws in zip(self.names, self.draws.T, strict=True):
            fitted = self.law.constants[name]
            shown, spread = fitted.as_shown(), replace(fitted, error=draws.std()).as_shown().error
            ends = np.percentile(draws, [2.5, 97.5]).tolist()
            ends = sorted(replace(fitted, magnitude=end).as_shown().magnitude for end in ends)
            rows.append([_labelled(name, shown.unit), shown.magnitude, shown.error, spread, *ends])
        headers = ("constant", "value", "standard error", "spread", "2.5 %", "97.5 %")
        title = f"Constants of {self.law.target} in {self.resamples:,} resamples of {self.method}"
        return Table(headers, rows, title, self.notes)


def _labelled(name: str, unit: Unit) -> Math:
    cell = terms_cell(sp.Symbol(name))
    if not str(unit):
        return cell
    return Math(f"{cell.text} [{unit}]", rf"{cell.latex}\ [{unit_latex(unit)}]")


def constant_stability(
    request: RepeatRequest, method: CalledFit, blocks: str | int | None, resamples: int
) -> ConstantStability:
    law = method.law
    rows, data = method.rows(without_outliers(request.table, law))
    chosen = RowBlocks.chosen(data, blocks, request.split)
    drawn = chosen or RowBlocks.unless_chosen(data, [*rows.observed, *rows.values.values()])
    whitened = WhitenedFit.of(law, method, data)
    if chosen is None and whitened.fit.noise.correlation is not None:
        drawn = RowBlocks(drawn.of_row, "whitened residuals", is_correlated=True)
    random, by_rank = np.random.default_rng([request.seed, 1]), np.argsort(drawn.of_row)
    # Starting from the fit keeps each constant in its role. A noise model would not move them.
    start = as_formula(law)["start"]
    options = {**method.options, "start": start, "search": False, "errors": "classical"}
    nearby = replace(method, options=options)

    def refit(counts: Indices) -> list[float]:
        positions = np.repeat(by_rank, counts[drawn.of_row[by_rank]])
        if drawn.is_correlated:
            return list(whitened.constants(random.permutation(positions)[drawn.of_row]))
        found = nearby.equations(data.take(positions), request.split)[0].constants
        return [convert(found[n].magnitude, found[n].unit, law.constants[n].unit) for n in start]

    draws, notes = drawn.repeated(refit, resamples, request)
    return ConstantStability(law, tuple(start), np.array(draws), drawn.description, tuple(notes))
