"""Selection from a library whose terms have adjustable constants inside them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset
from eqdisc.equations import constant_names
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Estimation, best_constants
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.model import Model
from eqdisc.noise import Whitener
from eqdisc.observation import RowObservation
from eqdisc.solvers.levenberg import minimise_numerically
from eqdisc.solvers.linear import linear_part
from eqdisc.terms import names_in

_MOST_PRUNED = 12
_MOST_ROUNDS = 6
_MOST_SEARCHED = 60
"""Terms; with more, the parameters are searched for beside a small choice of terms only."""


def select_with_parameters(procedure: Procedure, data: Dataset) -> Selection:
    """Alternate between choosing terms and refining parameters, from several starts."""
    bound, first = procedure.design.bound, procedure.select(data)
    usable = procedure.allowed.copy()
    usable[list(first.excluded)] = False
    adjustable = np.array([not own.isdisjoint(bound.parameters) for own in bound.names_by_term])
    candidates = [
        refitted(procedure.with_values(values), data)
        for values in _starts(first, usable, adjustable)
    ]
    if first.solution.proved is None:  # Only a subset search trades terms against fit.
        return min(candidates, key=_description_length)
    if not (procedure.constraints or procedure.kept[adjustable].any()):
        without = replace(procedure, allowed=usable & ~adjustable[:, None]).select(data)
        candidates.append(without)
    best = _pruned(min(candidates, key=_description_length), data)
    final = refitted(best.procedure, data)
    return replace(final, procedure=replace(final.procedure, allowed=procedure.allowed))


def refitted(procedure: Procedure, data: Dataset) -> Selection:
    """Choose terms and refine their parameters in turn, until the terms settle."""
    selection = procedure.select(data)
    for _ in range(_MOST_ROUNDS):
        support = selection.coefficients != 0
        procedure, converged = _refined(selection, data, support)
        selection = procedure.select(data)
        if converged and np.array_equal(selection.coefficients != 0, support):
            return selection
    return replace(selection, solution=replace(selection.solution, converged=False))


def _starts(first: Selection, usable: Flags, adjustable: Flags) -> Iterator[dict[str, float]]:
    """The user's start, and each response's best parameters for many terms and for few."""
    design, rows = first.procedure.design, first.scan.rows
    bound = design.bound
    small = usable & ((adjustable | bound.is_constant)[:, None] | (first.coefficients != 0))
    yield {}
    for response in range(len(design.responses)):
        choices = {tuple(np.flatnonzero(own[:, response])) for own in (usable, small)}
        for support in sorted(own for own in choices if len(own) < min(len(rows), _MOST_SEARCHED)):
            weights = constant_names(len(support), bound.units)
            expr = sp.Add(
                *(sp.Symbol(c) * bound.local[t] for c, t in zip(weights, support, strict=True))
            )
            names = [name for name in bound.parameters if name in names_in(expr)]
            given = {name: value for name, value in design.values.items() if name not in names}
            model = Model(expr, (*weights, *names), given=given)
            observation = RowObservation(
                model, rows.values, rows.observed[response], rows.roots[response]
            )
            start = np.array([*(math.nan for _ in weights), *(design.values[n] for n in names)])
            with suppress(EqdiscError):  # These terms are undefined wherever they were tried.
                problem = Estimation(observation, start, seed=first.procedure.seed)
                optimum = best_constants(problem, Whitener(observation.roots))
                values = optimum.values if optimum.better is None else optimum.better
                yield dict(zip(names, values[len(weights) :].tolist(), strict=True))


def _refined(selection: Selection, data: Dataset, support: Flags) -> tuple[Procedure, bool]:
    """The procedure with the best parameters for these terms, and whether they converged."""
    procedure, rows = selection.procedure, selection.scan.rows
    names, inner = procedure.design.bound.parameters, procedure.on_support(support)
    scales = _response_scales(selection)

    def residuals(point: Floats) -> Floats:
        """Of all responses, with the coefficients solved for."""
        moved, solved = inner.with_values(dict(zip(names, point.tolist(), strict=True))), None
        if procedure.constraints:
            try:
                solved = moved.select(data).coefficients
            except EqdiscError:  # The constraints cannot hold at these parameters.
                return np.full(len(rows) * len(scales), np.nan)
        parts = []
        for response, used in enumerate(support.T):
            columns, target = moved.design.whitened(rows, response, np.flatnonzero(used))
            left = (
                linear_part(columns, target)[1]
                if solved is None
                else target - columns @ solved[used, response]
            )
            parts.append(left / scales[response])
        return np.concatenate(parts)

    found = minimise_numerically(residuals, np.array([procedure.design.values[n] for n in names]))
    values = dict(zip(names, found.points[0].tolist(), strict=True))
    return procedure.with_values(values), bool(found.converged[0])


def _pruned(selection: Selection, data: Dataset) -> Selection:
    """Drop terms that are needed only because the parameters were tuned with them in place."""
    while True:
        support = selection.coefficients != 0
        candidates = [selection]
        for position in np.argwhere(support & ~selection.procedure.kept)[:_MOST_PRUNED]:
            smaller = support.copy()
            smaller[tuple(position)] = False
            candidates.append(_refined(selection, data, smaller)[0].select(data))
        best = min(candidates, key=_description_length)
        if best is selection:
            return selection
        selection = min(best, refitted(best.procedure, data), key=_description_length)


def _response_scales(selection: Selection) -> Floats:
    summary = selection.scan.summary
    sizes = summary.norms[summary.n_columns :]
    if selection.procedure.design.known_noise:
        return np.full(len(sizes), max(sizes.max(), 1e-300))
    return np.maximum(np.maximum(selection.residual_norms(), 1e-6 * sizes), 1e-300)


def _description_length(selection: Selection) -> float:
    """A parameter costs as much as two coefficients, because its value was searched for."""
    bound, summary = selection.procedure.design.bound, selection.scan.summary
    sizes = summary.norms[summary.n_columns :]
    errors = np.maximum(selection.residual_norms(), 1e-13 * sizes + 1e-300)
    used = names_in(*(bound.terms[term] for terms in selection.supports for term in terms))
    count = np.count_nonzero(selection.coefficients) + 2 * len(used.intersection(bound.parameters))
    fit = summary.rows * float(np.log(errors**2 / summary.rows + 1e-300).sum())
    return round(fit + count * (math.log(summary.rows) + math.log(len(bound))), 3)
