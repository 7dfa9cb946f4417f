"""One set of a library's terms for all groups."""

import math
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.data import Dataset
from eqdisc.equations import Equation, Family, Review
from eqdisc.errors import EqdiscError, list_of
from eqdisc.estimation import joint_evidence, likeliest_sharing
from eqdisc.fitting.formula.procedure import FormulaFit
from eqdisc.fitting.formula.reading import Formula
from eqdisc.fitting.groups.procedure import FamilyPlan, Labelled
from eqdisc.fitting.groups.result import family_of
from eqdisc.fitting.measurements.response import Response
from eqdisc.noise import Noise
from eqdisc.terms import as_term, names_in

_ASKED_GROUPS = 8


def family_from_terms(
    table: Labelled,
    response: Response,
    whole: Equation,
    select: Callable[[Dataset], Equation],
    options: Any,
    may_change: bool,
) -> Family:
    """The terms that are chosen for the pooled rows or for some group, by their joint evidence.

    Args:
        whole: An equation with every term, whose weights are single constants.
        may_change: Whether terms may then be added and dropped, or only a solver's choices count.
    """

    def term_of(text: Any) -> sp.Expr | None:
        expr = as_term(text, [*table.data.names, *whole.constants]).expr
        return expr if expr in whole.terms else None

    # A coefficient is shared by naming its term, as its own name is not known beforehand.
    weight_of = dict(zip(whole.terms, whole.weights, strict=True))
    kept = frozenset(
        filter(None, map(term_of, [*list_of(options.get("keep")), *(table.shared or ())]))
    )
    if table.shared is not None:
        table = replace(table, shared=[str(weight_of.get(term_of(n), n)) for n in table.shared])

    def planned(terms: Set[sp.Expr], data: Dataset) -> FormulaFit:
        own = tuple(term for term in whole.terms if term in terms)
        weights = tuple(weight_of[term] for term in own)
        constants = {n: c for n, c in whole.constants.items() if n in names_in(*own, *weights)}
        law = whole.replace(
            terms=own, weights=weights, constants=constants, uncertainty=None, review=Review()
        )
        starts = {name: own.magnitude for name, own in constants.items() if own.exact is None}
        return FormulaFit.of(data, response, Formula(law, starts), options)

    # All sets of terms are judged on the same rows.
    numbers = table.data.complete(whole.variables).row_numbers
    complete = table.only(table.data.positions(numbers), response)

    @cache
    def score(terms: frozenset[sp.Expr]) -> float:
        with suppress(EqdiscError):
            plain = planned(terms, complete)
            quick = replace(plain, assumptions=replace(plain.assumptions, sets_aside=False))
            plan = FamilyPlan.of(replace(table, shared=None), quick)
            groups, found = plan.opening.groups, plan.opening.found.points
            if table.shared is None:
                own = likeliest_sharing(
                    groups, found, plan.opening.is_shared, Noise()
                ).best.evidence
            else:
                flags = np.isin(list(plain.formula.starts), table.shared)
                own = joint_evidence(groups, groups.refined(found, flags).points, flags, Noise())
            return round(own - math.log(math.comb(len(whole.terms), len(terms))), 6)
        return -math.inf

    choices = [kept | (own & {*whole.terms}) for own in _choices(table, response, select)]
    best = max(filter(None, choices), key=score, default=frozenset(whole.terms))
    while may_change and len(table.grouping.labels) > 1:
        free = [term for term in whole.terms if term not in kept]
        swaps = (
            best ^ {old, new} for old in free if old in best for new in free if new not in best
        )
        leader = max([best, *filter(None, (best ^ {term} for term in free))], key=score)
        if (leader := max([best, *swaps], key=score) if leader == best else leader) == best:
            break
        best = leader
    return family_of(FamilyPlan.of(table, planned(best, table.data)).run())


def _choices(
    table: Labelled, response: Response, select: Callable[[Dataset], Equation]
) -> Iterator[frozenset[sp.Expr]]:
    longest = sorted(table.grouping.members().values(), key=len, reverse=True)[:_ASKED_GROUPS]
    for rows in (np.arange(len(table.data)), *longest):
        with suppress(EqdiscError):
            yield frozenset(select(table.only(rows, response)).terms)
