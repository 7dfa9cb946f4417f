"""Chooses among the ranked laws, fits them to the whole table, and says what is left open."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.static.inputs import standardised
from eqdisc.discovery.static.recognition import recognise
from eqdisc.discovery.static.table import Table
from eqdisc.discovery.static.writing import formula_of
from eqdisc.equations import Equation, Review
from eqdisc.errors import EqdiscError
from eqdisc.fitting import fit_formula, listed, outlier_notes
from eqdisc.search.leaders import Law, beats_chance, front, independent_rows
from eqdisc.search.outliers import outliers_of
from eqdisc.search.proposals.condensing import ADDITIVE, pattern_of
from eqdisc.search.rounds import Outcome
from eqdisc.search.trees.tree import is_rational, variables_of
from eqdisc.terms import text_of

_ENTANGLED = 3e-3
"""The share of its spread within which a column counts as determined by others."""
_NOTABLE_SHARE = 0.05
_MOST_ALTERNATIVES = 6
_SKEPTICAL_EVIDENCE = 6.0
_RIVAL_MARGIN = 3.0
"""In nats: odds of 20 to 1."""


class _RowUse(NamedTuple):
    weights: Floats | None
    outliers: tuple[int, ...]


@dataclass(frozen=True)
class Answer:
    table: Table
    outcome: Outcome
    sigma: Any
    keep_outliers: bool

    def equation(self) -> Equation:
        laws, evidence, lawless = self._laws, self._evidence, self._is_lawless
        if lawless:
            laws = sorted(laws, key=lambda law: bool(variables_of(law.fit.model)))
        best, equation = next(self._fitted(laws))
        outliers = self._row_use.outliers
        with np.errstate(all="ignore"):
            recognised, recognised_notes = (None, []) if lawless else recognise(equation)

        def review() -> Review:
            others = list(self._fitted(_alternatives(best, laws, evidence)))
            notes = [*self._verdict(best), *outlier_notes(outliers), *self.table.notes]
            if not lawless:
                notes += recognised_notes
                notes += _rival_notes(best, others, evidence)
                notes += [*self._entanglement_notes(best), *self._scatter_notes()]
            alternatives = tuple(other for _, other in others)
            return Review((*notes, *equation.notes), alternatives, equation.missing_term)

        details = equation.details and replace(
            equation.details, solver="discover", outliers=outliers
        )
        return equation.replace(review=review, recognised=recognised, details=details)

    @cached_property
    def _evidence(self) -> float:
        return independent_rows(self.outcome.ranking.laws[0])

    @cached_property
    def _laws(self) -> list[Law]:
        laws = self.outcome.ranking.laws
        return sorted(laws, key=lambda law: round(law.length(self._evidence), 6))

    @cached_property
    def _is_lawless(self) -> bool:
        return not beats_chance(self._laws[0])

    def _fitted(self, laws: Sequence[Law]) -> Iterator[tuple[Law, Equation]]:
        """The laws that are defined on every row, including rows that the search did not see."""
        data, response = self.table.data, self.table.response
        options = {"sigma": self.sigma, "weights": self._row_use.weights, "keep_outliers": True}
        for law in laws:
            try:
                form, starts, references = formula_of(law.fit, self.table)
                target = response.left.expr or response.name
                with np.errstate(all="ignore"):
                    equation = fit_formula(
                        data, target, form, starts, constants=references, search=False, **options
                    )
            except (EqdiscError, ArithmeticError):
                if not variables_of(law.fit.model):
                    raise
            else:
                yield law, equation

    @cached_property
    def _row_use(self) -> _RowUse:
        """Decided on every row of the table, as the search may have seen only some."""
        ranking, data = self.outcome.ranking, self.table.data
        model, weights = ranking.laws[0].fit.model, np.ones(len(data))
        is_complete, sample = self.table.every_row(variables_of(model))
        is_outlier = np.isin(data.row_numbers, self.table.numbers[self.outcome.outliers])
        with np.errstate(all="ignore"):
            if self._is_uneven:
                sample = ranking.weighted(sample, model)
                weights[is_complete] = sample.weights**2
            if not self.keep_outliers and len(sample) > len(self.table.sample):
                is_unseen = ~np.isin(data.row_numbers[is_complete], self.table.numbers)
                is_outlier[is_complete] |= is_unseen & outliers_of(model, sample)
        if not (self._is_uneven or is_outlier.any()):
            return _RowUse(None, ())
        return _RowUse(weights * ~is_outlier, tuple(data.row_numbers[is_outlier].tolist()))

    @property
    def _is_uneven(self) -> bool:
        ranking = self.outcome.ranking
        return not (ranking.floor == ADDITIVE or ranking.laws[0].is_exact or self._is_lawless)

    def _leaves_pattern(self, law: Law) -> bool:
        with np.errstate(all="ignore"):
            pattern = pattern_of([law.fit], self.table.space, sorted(variables_of(law.fit.model)))
        return not law.is_exact and pattern.is_real and pattern.share > _NOTABLE_SHARE

    def _verdict(self, best: Law) -> Iterator[str]:
        name = self.table.response.name
        if self._is_lawless and best.is_exact:
            rows = "every row but the outliers" if self._row_use.outliers else "every row"
            yield f"{name} is the same on {rows}, so there is nothing to explain."
        elif self._is_lawless:
            yield (
                f"No law was found: nothing that was tried explains {name} better than chance "
                "would. The equation is only its mean."
            )
        elif self._evidence < math.inf or self._leaves_pattern(best):
            yield (
                "This is only an approximation, or the errors drift: the residuals leave a "
                "pattern. Longer and closer fits, if any, are among the alternatives."
            )
        if self.outcome.stopped_by:
            cause = "its time limit" if self.outcome.stopped_by == "time" else "an interrupt"
            yield f"The search was cut short by {cause}; this is the best law found until then."
        singular, limit = self.outcome.ranking.singular, best.length() - _RIVAL_MARGIN
        if singular and singular.length() < limit and beats_chance(singular):
            with suppress(ArithmeticError):
                yield (
                    f"{name} = {text_of(formula_of(singular.fit, self.table).form)} fits better, "
                    "but was rejected: it has a pole or is undefined between the rows. If that is "
                    "real, fit it with fit_formula."
                )

    def _entanglement_notes(self, best: Law) -> Iterator[str]:
        """Name the first variable of the law that other columns determine."""
        table = self.table
        for variable in sorted(variables_of(best.fit.model)):
            if others := _determining(variable, table):
                names = list(dict.fromkeys(table.names[other] for other in others))
                yield (
                    f"On these rows {table.names[variable]} follows from {listed(names)}, so the "
                    "data cannot tell which of them the law depends on. Vary them independently."
                )
                return

    def _scatter_notes(self) -> Iterator[str]:
        if self._is_uneven:
            name = self.table.response.name
            yield f"The scatter grows with the size of {name}, and the rows were weighted for that."


def _determining(variable: int, table: Table) -> list[int]:
    """The other inputs of which one is a linear function or a power law, if it is either."""
    inputs = table.sample.inputs
    others = [other for other in range(len(inputs)) if table.names[other] != table.names[variable]]
    logs = np.log(inputs, out=inputs.copy(), where=table.space.positive[:, None])
    for values in (inputs, logs) if others and len(table.sample) > len(inputs) + 2 else ():
        scaled = np.array([standardised(row) for row in values])
        weights = np.linalg.lstsq(scaled[others].T, scaled[variable])[0]
        if np.std(scaled[variable] - weights @ scaled[others]) < _ENTANGLED:
            return [
                other for other, weight in zip(others, weights, strict=True) if abs(weight) > 0.05
            ]
    return []


def _alternatives(best: Law, laws: Sequence[Law], evidence: float) -> list[Law]:
    """The close rivals and the front of accuracy against size.

    Real tables often hold a plain law and a systematic error. So two plainer laws come first,
    even if they fit worse.
    """
    others: list[Law] = []
    for law in laws:
        is_repeat = any(_fit_alike(law, other) for other in (best, *others))
        if variables_of(law.fit.model) and not is_repeat:
            others.append(law)
    limit = best.length(evidence) + _RIVAL_MARGIN
    rivals = [law for law in others if law.length(evidence) < limit][:2]
    frontier = [law for law in front([best, *others]) if law is not best]
    simpler = [law for law in frontier if law.candidate.size < best.candidate.size]
    closer = [law for law in frontier if law.candidate.size >= best.candidate.size][:2]
    ordered = (*_plainest(best, others)[:2], *rivals, *closer, *simpler)
    return list({id(law): law for law in ordered}.values())[:_MOST_ALTERNATIVES]


def _plainest(best: Law, others: Sequence[Law]) -> list[Law]:
    """The best law with each smaller number of constants and the best rational one, best first."""
    kinds: dict[int | str, Law] = {}
    wants_rational = not is_rational(best.fit.model)
    for law in sorted(others, key=lambda law: law.tempered_length(_SKEPTICAL_EVIDENCE)):
        if law.constants < best.constants:
            kinds.setdefault(law.constants, law)
        if wants_rational and law.constants <= best.constants and is_rational(law.fit.model):
            kinds.setdefault("rational", law)
    return list({id(law): law for law in kinds.values()}.values())


def _fit_alike(first: Law, second: Law) -> bool:
    """Whether two laws are one function, written in two ways."""
    if variables_of(first.fit.model) != variables_of(second.fit.model):
        return False
    difference = first.fit.residual - second.fit.residual
    allowed = 0.01 * first.fit.squares / len(difference) + 4 * first.fit.sample.rounding
    return float(difference @ difference) <= allowed


def _rival_notes(
    best: Law, others: Sequence[tuple[Law, Equation]], evidence: float
) -> Iterator[str]:
    limit = best.length(evidence) + _RIVAL_MARGIN
    if rivals := [str(equation) for law, equation in others if law.length(evidence) < limit]:
        yield f"These data cannot tell this law from {' or from '.join(rivals[:2])}."
