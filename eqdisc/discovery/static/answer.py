"""The best form as an equation, with its rivals and with what the data leave open."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eqdisc.discovery.static.inputs import standardised
from eqdisc.discovery.static.ranked_forms import RankedForms
from eqdisc.discovery.static.recognition import recognise
from eqdisc.discovery.static.table import SearchTable
from eqdisc.equations import Equation, Note, Review
from eqdisc.fitting import listed
from eqdisc.search.proposals.condensing import pattern_of
from eqdisc.search.ranking import Ranked, shares_of
from eqdisc.search.trees.refine import TreeFit
from eqdisc.search.trees.sample import UNMEASURABLE

_ENTANGLED = 3e-3
"""The share of its spread within which a column counts as determined by others."""
NOTABLE_SHARE = 0.05
_FEWEST_RIVALS, _MOST_RIVALS = 2, 5
_PATCHWORK = 30.0
"""The price, in nats for each column used, from which a free form is too long to be a law."""


def answer(forms: RankedForms) -> Equation:
    best, equation = next(forms.equations(forms.ranked), None) or (
        forms.best,
        forms.equation(forms.best),
    )
    ranked = forms.ranked[forms.ranked.index(best) :]
    shares = dict(zip(ranked, shares_of([own.score for own in ranked]).tolist(), strict=True))
    with np.errstate(all="ignore"):
        recognised, recognised_notes = recognise(equation) if best.form.variables else (None, [])

    def review() -> Review:
        others = forms.equations(_rivals(best, ranked[1:], shares))
        rivals = [law.replace(share=shares[own]) for own, law in others]
        notes = [*verdict(best, forms), *forms.table.notes, *recognised_notes]
        if best.form.variables:
            notes += [*_rival_notes(rivals), *_entanglement_notes(best, forms.table)]
        first = [note for note in equation.notes if note.kind == "outliers"]
        everything = dict.fromkeys((*first, *notes, *equation.notes))
        return Review(tuple(everything), tuple(rivals), equation.missing_term)

    details = equation.details and replace(equation.details, solver="discover")
    recognised = recognised and recognised.replace(recorded=equation.recorded)
    return equation.replace(
        review=review, recognised=recognised, details=details, share=shares[best]
    )


def _rivals(best: Ranked, others: Sequence[Ranked], shares: dict[Ranked, float]) -> list[Ranked]:
    """Those with a notable share, made up to two, since a systematic error can mislead.

    Such an error makes a longer form fit better, so a shorter one is the first to be added.
    """
    real: list[Ranked] = []
    for own in others if not best.is_exact else ():
        if own.form.variables and not any(_pads(own, other) for other in (best, *real)):
            real.append(own)
    notable = [own for own in real if shares[own] > NOTABLE_SHARE][:_MOST_RIVALS]
    shorter = [own for own in real if own.form.size < best.form.size][:1]
    chosen = list(dict.fromkeys([*notable, *shorter, *real]))[: max(len(notable), _FEWEST_RIVALS)]
    return [own for own in real if own in chosen]


def _pads(longer: Ranked, shorter: Ranked) -> bool:
    """Whether a form can move as a shorter one does, and gains nothing by its further constants."""
    own, other = (shorter.noise.weighed(each.fit) for each in (longer, shorter))
    spare = longer.form.size - shorter.form.size
    if spare < 1 or not np.isfinite(own.prediction).all():
        return False
    gain = other.spare * (1 - (own.misfit @ own.misfit) / (other.misfit @ other.misfit))
    is_nested = np.sum((own.basis @ other.basis.T) ** 2) > len(other.basis) - 1e-3
    return bool(is_nested and gain < spare)


def verdict(best: Ranked, forms: RankedForms) -> Iterator[Note]:
    name = forms.table.response.name
    if not best.form.variables and best.is_exact:
        rows = "every row but the outliers" if best.noise.aside else "every row"
        yield Note(f"{name} is the same on {rows}, so there is nothing to explain.", "no law")
    elif not best.form.variables:
        chance = "drift" if best.noise.correlation else "chance"
        yield Note(
            f"No law was found: nothing that was tried explains {name} better than {chance} "
            "would. The equation is only its mean.",
            "no law",
        )
    elif reason := _why_approximate(best):
        yield Note(f"This is only an approximation, {reason}.", "approximation")
    if best.form.has_pole:
        yield Note("The law has a pole or a gap between the rows; check where.", "unproved")
    if forms.stopped_by:
        cause = "its time limit" if forms.stopped_by == "time" else "an interrupt"
        text = f"The search was cut short by {cause}; this is the best law found until then."
        yield Note(text, "unproved")


def _why_approximate(best: Ranked) -> str | None:
    if best.is_exact:
        return None
    if np.std(best.errors) < UNMEASURABLE * np.std(best.fit.observed):
        return "or the table was rounded: it holds to eight digits, but not to all"
    is_patterned = best.departs
    if isinstance(source := best.form.source, TreeFit):
        with np.errstate(all="ignore"):
            pattern = pattern_of([source], best.form.variables)
        is_patterned |= pattern.is_real and pattern.share > NOTABLE_SHARE
    if is_patterned:
        return "or the errors drift: the residuals leave a pattern"
    if best.form.nats > _PATCHWORK * math.sqrt(len(best.form.variables) / 2):
        return "most likely: a form this long usually stands in for a law that was not found"
    return None


def _rival_notes(rivals: Sequence[Equation]) -> Iterator[Note]:
    close = [law for law in rivals if (law.share or 0.0) > NOTABLE_SHARE][:2]
    if texts := [f"{law} ({law.share:.0%} of the evidence)" for law in close]:
        yield Note(f"These data cannot tell this law from {' or from '.join(texts)}.", "rival")


def _entanglement_notes(best: Ranked, table: SearchTable) -> Iterator[Note]:
    """Name the first variable of the law that other columns determine."""
    for variable in best.form.variables:
        if others := _determining(variable, table):
            names = list(dict.fromkeys(table.names[other] for other in others))
            yield Note(
                f"On these rows {table.names[variable]} follows from {listed(names)}, so the "
                "data cannot tell which of them the law depends on. Vary them independently.",
                "inseparable",
            )
            return


def _determining(variable: int, table: SearchTable) -> list[int]:
    """The other inputs of which one is a linear function or a power law, if it is either."""
    inputs = table.rows.sample.inputs
    others = [other for other in range(len(inputs)) if table.names[other] != table.names[variable]]
    if not others or inputs.shape[1] <= len(inputs) + 2:
        return []
    for values in (inputs, np.log(inputs, out=inputs.copy(), where=table.space.positive[:, None])):
        scaled = np.array([standardised(row) for row in values])
        weights = np.linalg.lstsq(scaled[others].T, scaled[variable])[0]
        if np.std(scaled[variable] - weights @ scaled[others]) < _ENTANGLED:
            return [
                other for other, weight in zip(others, weights, strict=True) if abs(weight) > 0.05
            ]
    return []
