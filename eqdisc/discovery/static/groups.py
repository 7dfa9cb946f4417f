"""One form for several groups: the search proposes, and their joint evidence decides."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.discovery.static.answer import NOTABLE_SHARE, verdict
from eqdisc.discovery.static.ranked_forms import RankedForms
from eqdisc.equations import Family, Note
from eqdisc.errors import EqdiscError
from eqdisc.estimation import joint_evidence
from eqdisc.fitting import (
    FamilyFit,
    FamilyPlan,
    Formula,
    FormulaFit,
    Labelled,
    Options,
    Response,
    family_of,
)
from eqdisc.observation import RowObservation
from eqdisc.search.ranking import Ranked, shares_of, tempered
from eqdisc.search.trees.sample import CONSTANT_COST

_JUDGING_GROUPS = 16
_FINALISTS = 8
"""The forms for which the evidence is also asked which constants are shared."""
_IF_SHARED = 2.0
"""About the nats that a constant saves by being shared, where it can be."""
_UNSEEN_TURN, _PLAIN_FALL = 3.0, 0.1
"""The nats against a turn that no row shows, and the share of its range by which a curve turns."""
_CLOSE = 12.0
"""The nats behind the best within which a form still speaks for how well laws fit here."""
_EFFORT = 0.3
_RIVALS = 2
_ALIKE = 1e-2
"""The share of the scatter within which two forms are one curve, written in two ways."""


def discovered_family(
    table: Labelled, response: Response, search: Callable[[Dataset], RankedForms], options: Options
) -> Family:
    """Pooled rows hide a form if the groups differ much, and one group does if it is short."""
    members = list(table.grouping.members().values())
    searches = [search(table.only(np.flatnonzero(table.grouping.of_row >= 0), response))]
    with suppress(EqdiscError):
        searches.insert(0, search(table.only(_typical(table, response, members), response)))
    judged = np.concatenate(members[:: math.ceil(len(members) / _JUDGING_GROUPS)])
    candidates = list(_candidates(table, response, searches, options))
    with np.errstate(all="ignore"):
        ranked = _ranked(candidates, judged)
    families = _families(ranked)
    if (first := next(families, None)) is None:
        raise EqdiscError(
            "No form that was found can be fitted to all groups"
            + (f" and has the constants {', '.join(table.shared)}." if table.shared else ".")
        )
    (best, candidate, found), rivals = first, []
    for _, _, rival in families if not best.is_exact else ():
        if rival.labels == found.labels and rival.planned.formula.law.variables:
            rivals.append(family_of(rival))
        if len(rivals) == _RIVALS:
            break
    notes = [*verdict(best, candidate.forms), *searches[-1].table.notes]
    close = [own for own in rivals if (own.share or 0.0) > NOTABLE_SHARE]
    if texts := [f"{own.text(named=True)} ({own.share:.0%} of the evidence)" for own in close]:
        notes.append(
            Note(f"These data cannot tell this law from {' or from '.join(texts)}.", "rival")
        )
    return family_of(found, [Note.of(own) for own in notes], rivals)


def _typical(table: Labelled, response: Response, members: Sequence[Indices]) -> Indices:
    """Of the longer groups, the one whose target spreads by the median amount."""
    column = table.data.values(next(iter(response.column_units)))
    measured = [rows[np.isfinite(column[rows])] for rows in members]
    least = max(0.8 * max(map(len, measured)), 1)
    longer = sorted((own for own in measured if len(own) >= least), key=lambda r: column[r].std())
    return longer[len(longer) // 2]


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A form, as a search on some of the rows found it."""

    found: Ranked
    forms: RankedForms
    table: Labelled
    planned: FormulaFit

    @cached_property
    def is_known(self) -> bool:
        """Whether its constants are just those of a known law, and in that order."""
        return bool(self.found.form.law) and self.found.form.size == len(self.planned.problem.start)

    def plan(
        self, rows: Indices | None = None, effort: float = _EFFORT, sets_aside: bool = True
    ) -> FamilyPlan:
        planned, table = self.planned, self.table
        problem = replace(planned.problem, effort=effort)
        assumptions = replace(
            planned.assumptions, sets_aside=sets_aside and planned.assumptions.sets_aside
        )
        planned = replace(planned, problem=problem, assumptions=assumptions)
        return FamilyPlan.of(table if rows is None else table.within(rows), planned)

    def scored(self, plan: FamilyPlan, chooses: bool) -> Ranked:
        """As the search scores a form, with the typical value of each constant for its prior."""
        opening, form, law = plan.opening, self.found.form, self.planned.formula.law
        points, is_shared = opening.weighed[0], opening.is_shared
        groups, noise, seen = opening.evened
        if self.table.shared is not None:
            is_shared = plan.is_shared
            points = groups.refined(points, is_shared).points
        elif chooses:
            is_shared, points, _ = opening.choice().best
        widths, surprise = None, 0.0
        if self.is_known:
            units = (law.constants[name].unit for name in self.planned.formula.starts)
            scales = np.array([self.forms.table.scale(unit) for unit in units])
            widths, surprise = form.prior_at(np.median(points, axis=0) * scales)
            widths = widths / scales
        surprise += _UNSEEN_TURN * _turns_unseen(opening.groups.rows, np.median(points, axis=0))
        fit = opening.groups.residuals(points)
        score = joint_evidence(groups, points, is_shared, noise, widths)
        error = np.std(fit.observed - fit.prediction) + 1e-11 * np.std(fit.observed) + 1e-300
        # What was known of the constants beforehand holds however little the evidence is trusted.
        form = replace(form, nats=form.nats + surprise) if math.isfinite(surprise) else form
        score -= (
            math.log(error)
            + (form.nats if math.isfinite(surprise) else math.inf)
            + CONSTANT_COST * form.size
        )
        return Ranked(form, points[0], fit, seen, score if math.isfinite(score) else -math.inf)


def _candidates(
    table: Labelled, response: Response, searches: Sequence[RankedForms], options: Options
) -> Iterator[_Candidate]:
    seen = set()
    for forms in searches:
        for found, law in forms.equations(forms.ranked):
            starts = {
                name: own.magnitude for name, own in law.constants.items() if own.exact is None
            }
            if law.form in seen or not starts.keys() >= {*(table.shared or ())}:
                continue
            seen.add(law.form)
            with suppress(EqdiscError):
                planned = FormulaFit.of(
                    table.data,
                    response,
                    Formula(law, starts),
                    options,
                    reweights=True,
                    is_found=True,
                )
                candidate = _Candidate(found, forms, table, planned)
                if candidate.is_known:
                    candidate = replace(candidate, planned=_in_its_range(planned, found))
                yield candidate


def _turns_unseen(rows: RowObservation, values: Floats) -> bool:
    """Whether a curve turns back just past the rows, as a peak that stands in for growth does."""
    if len(rows.inputs) != 1:
        return False
    [(name, x)], last = rows.inputs.items(), 60
    grid = x.min() + np.ptp(x) * np.arange(last * 3 // 2) / last
    curve = rows.model.slopes({**rows.model.named(values), name: grid})[0] + 0 * grid
    curve = curve * np.sign(curve[last // 2] - curve[0])
    falls = (np.maximum.accumulate(curve) - curve) / np.ptp(curve[:last])
    return bool(falls[last] < _PLAIN_FALL < falls[-1])


def _in_its_range(planned: FormulaFit, found: Ranked) -> FormulaFit:
    """A constant that a known law has positive stays so in every group."""
    rows = planned.problem.observation
    assert isinstance(rows, RowObservation)
    lower = np.maximum(rows.unknowns.lower, found.form.model.unknowns.lower)
    bounds = dict(
        zip(rows.model.constants, zip(lower, rows.unknowns.upper, strict=True), strict=True)
    )
    rows = replace(rows, model=replace(rows.model, bounds=bounds))
    return replace(planned, problem=replace(planned.problem, observation=rows))


def _ranked(candidates: Sequence[_Candidate], rows: Indices) -> list[tuple[Ranked, _Candidate]]:
    """All forms are judged on the same rows: those that are no outliers from the first."""
    for first in candidates[:1]:
        with suppress(EqdiscError):
            rows = np.setdiff1d(rows, first.table.data.positions(first.plan(rows).opening.aside))
    plans = {}
    for candidate in candidates:
        with suppress(EqdiscError):
            plans[candidate] = candidate.plan(rows, sets_aside=False)
    most = max((len(plan.opening.groups.numbers) for plan in plans.values()), default=0)
    plans = {own: plan for own, plan in plans.items() if len(plan.opening.groups.numbers) == most}
    if not plans:
        return []
    quick = [own.scored(plan, chooses=False) for own, plan in plans.items()]
    hopes = [own.score + _IF_SHARED * own.form.size for own in tempered(quick, True)]
    order = np.argsort(np.negative(hopes).round(6), kind="stable")[:_FINALISTS]
    finalists = [list(plans)[place] for place in order]
    scored = [own.scored(plans[own], chooses=True) for own in finalists]
    # So many rows reveal the least misfit, and a form that just escapes that verdict has one too.
    least = max(own.score for own in scored) - _CLOSE
    is_misfit = any(own.departs for own in scored if own.score > least)
    pairs = zip(tempered(scored, is_misfit), finalists, strict=True)
    return sorted(pairs, key=lambda pair: round(-pair[0].score, 6))


def _families(
    ranked: Sequence[tuple[Ranked, _Candidate]],
) -> Iterator[tuple[Ranked, _Candidate, FamilyFit]]:
    """Each form that can be fitted to the whole table, and that gives curves of its own."""
    curves: list[Floats] = []
    for (own, candidate), share in zip(
        ranked, shares_of([own.score for own, _ in ranked] or [0.0]), strict=False
    ):
        errors = own.fit.observed - own.fit.prediction
        if any(np.std(own.fit.prediction - curve) < _ALIKE * np.std(errors) for curve in curves):
            continue
        law = candidate.planned.formula.law.replace(share=float(share))
        planned = replace(candidate.planned, formula=replace(candidate.planned.formula, law=law))
        try:
            found = replace(candidate, planned=planned).plan(effort=1.0).run()
        except EqdiscError:
            continue
        curves.append(own.fit.prediction)
        yield own, candidate, found
