"""The equations of all fields as one linear problem, for a user's solver and constraints."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.candidates import FieldTerm
from eqdisc.discovery.fields.record import FieldRecord
from eqdisc.discovery.fields.selection import FieldContest
from eqdisc.discovery.fields.side import Side
from eqdisc.equations import ConstraintReport
from eqdisc.fitting import Constraints, Context
from eqdisc.solvers import Infeasible, Problem, Solver, Summary, fold_pairs, rivals
from eqdisc.terms import BoundLibrary, Library

_FOLDS, _ROUNDS = 5, 3


class FieldChoice(NamedTuple):
    """For each field its equation and then its rivals, with their shares of the evidence.

    `held` are rows over the coefficients of the equations, whose values the constraints fix.
    """

    sides: dict[str, list[tuple[float | None, Side]]]
    held: Floats | None = None
    reports: tuple[ConstraintReport, ...] = ()


def solve_jointly(
    record: FieldRecord,
    contests: Mapping[str, FieldContest],
    candidates: Sequence[FieldTerm],
    offers: Mapping[str, Sequence[FieldTerm]],
    solver: Solver,
    texts: Sequence[str],
    bound: BoundLibrary | None,
) -> FieldChoice:
    """Linearised about each contest's leader, and then about the answer."""
    sides, time = [own.best for own in contests.values()], record.units[record.names.axes[0]]
    terms = [term.term(record.names) for term in candidates] if texts else []
    units = record.names.with_units(record.units, *terms)
    bound = Library(terms).bind(units) if bound is None else bound
    rates = {name: units[name] / time**own.best.order for name, own in contests.items()}
    inner = {name: value for side in sides for name, value in side.inner.items()}
    constraints = Constraints.of(texts, Context(bound, rates, units, bound.values | inner))
    width = len(candidates)
    linear = constraints.linear(list(rates), width)
    allowed = np.array(
        [
            [term in offers[name] and term.suits(own.best.order) for term in candidates]
            for name, own in contests.items()
        ]
    )

    def split(flat: Floats) -> list[Side]:
        pairs = zip(sides, flat.reshape(allowed.shape), strict=True)
        return [side.with_terms(candidates, values) for side, values in pairs]

    for _ in range(_ROUNDS):
        blocks, lefts = [], []
        for side, own, contest in zip(sides, allowed, contests.values(), strict=True):
            table = side.among(compress(candidates, own)).table / np.sqrt(contest.variance)
            blocks.append(np.zeros((side.rows, width)))
            blocks[-1][:, own] = table[: own.sum()].T
            lefts.append(table[-1])
        columns, left = block_diag(*blocks), np.concatenate(lefts)
        folds = [Summary.of(columns[n::_FOLDS], left[n::_FOLDS]) for n in range(_FOLDS)]
        problem = Problem(
            sum(folds[1:], folds[0]),
            allowed=allowed.reshape(-1, 1),
            constraints=linear,
            complexity=np.tile([1 + term.cost for term in candidates], len(sides)),
            known_noise=True,
            folds=partial(fold_pairs, folds),
        )
        try:
            solution = solver.solve(problem)
        except Infeasible as error:
            raise constraints.conflict(error) from None
        sides = split(solution.coefficients)
    others = [split(rival.coefficients) for rival in rivals(problem, solution)[0]]
    found: dict[str, list[tuple[float | None, Side]]] = {
        name: [(None, side), *((None, own) for own in rest if own.terms != side.terms)]
        for name, side, *rest in zip(contests, sides, *others, strict=True)
    }
    if linear is None:
        return FieldChoice(found)
    chosen = solution.coefficients
    held = linear.matrix.toarray()[np.ix_(linear.active(chosen), chosen[:, 0] != 0)]
    return FieldChoice(found, held, tuple(constraints.reports(linear, chosen).values()))
