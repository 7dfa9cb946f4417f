"""Selection from a library whose terms have adjustable constants inside them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.starts import trial_values
from eqdisc.solvers.nonlinear import Residuals, linear_part, promising_starts, refine
from eqdisc.terms import names_in

Select: TypeAlias = Callable[[Procedure], Selection]

_MOST_PRUNED = 12
_MOST_ROUNDS = 6
_STARTS = 3
_SEARCH_ROWS = 1000


def select_with_parameters(procedure: Procedure, data: Dataset, select: Select) -> Selection:
    """Alternate between choosing terms and refining parameters, from several starts."""
    if procedure.input_errors:
        raise EqdiscError("Errors in the inputs cannot be combined with a library's parameters.")
    bound = procedure.design.bound
    first = select(procedure)
    usable = procedure.allowed.copy()
    usable[list(first.excluded)] = False
    adjustable = np.array([bool(names_in(t).intersection(bound.parameters)) for t in bound.terms])
    candidates = [
        _alternate(procedure.with_values(values), data, select)
        for values in _starts(first, usable, adjustable)
    ]
    if first.solution.proved is None:  # Only a subset search trades terms against fit.
        return min(candidates, key=_description_length)
    if not (procedure.constraints or procedure.kept[adjustable].any()):
        candidates.append(select(replace(procedure, allowed=usable & ~adjustable[:, None])))
    best = _pruned(min(candidates, key=_description_length), data, select)
    return _alternate(best.procedure, data, select)


def _starts(first: Selection, usable: Flags, adjustable: Flags) -> Iterator[dict[str, float]]:
    """The user's start, and the best parameters for a large and a small choice of terms."""
    procedure, bound = first.procedure, first.procedure.design.bound
    names = bound.parameters
    rows = first.scan.rows.sample(_SEARCH_ROWS)
    start = np.array([bound.values[name] for name in names])
    trials = [trial_values(name, bound.local, rows.values, bound.values) for name in names]
    small = usable & ((adjustable | bound.is_constant)[:, None] | (first.coefficients != 0))
    yield {}
    for support in {own.tobytes(): own for own in (usable, small)}.values():
        if support.sum(axis=0).max() < len(rows):
            residuals = _projected(first, rows, support)
            points = [start, *promising_starts(residuals, start, trials, _STARTS, procedure.seed)]
            optima = [refine(residuals, point, steps=30, tolerance=1e-10) for point in points]
            lowest = min(optimum.cost for optimum in optima)
            # The user's start wins a tie, such as that between a frequency and its negative.
            best = next(
                optimum for optimum in optima if optimum.cost <= lowest * (1 + 1e-6) + 1e-20
            )
            yield dict(zip(names, best.values.tolist(), strict=True))


def _alternate(procedure: Procedure, data: Dataset, select: Select) -> Selection:
    selection = select(procedure)
    for _ in range(_MOST_ROUNDS):
        support = selection.coefficients != 0
        procedure, converged = _refined(selection, data, support)
        selection = select(procedure)
        if converged and np.array_equal(selection.coefficients != 0, support):
            return selection
    return replace(selection, solution=replace(selection.solution, converged=False))


def _refined(selection: Selection, data: Dataset, support: Flags) -> tuple[Procedure, bool]:
    """The procedure with the best parameters for these terms, and whether they converged."""
    procedure = selection.procedure
    names = procedure.design.bound.parameters
    residuals = _projected(selection, selection.scan.rows, support)
    if procedure.constraints:
        residuals = _constrained(selection, data, support)
    optimum = refine(residuals, np.array([procedure.design.values[name] for name in names]))
    values = dict(zip(names, optimum.values.tolist(), strict=True))
    return procedure.with_values(values), optimum.converged


def _pruned(selection: Selection, data: Dataset, select: Select) -> Selection:
    """Drop terms that are needed only because the parameters were tuned with them in place."""
    while True:
        support = selection.coefficients != 0
        candidates = [selection]
        for position in np.argwhere(support & ~selection.procedure.kept)[:_MOST_PRUNED]:
            smaller = support.copy()
            smaller[tuple(position)] = False
            candidates.append(select(_refined(selection, data, smaller)[0]))
        best = min(candidates, key=_description_length)
        if best is selection:
            return selection
        selection = min(best, _alternate(best.procedure, data, select), key=_description_length)


def _response_scales(selection: Selection) -> Floats:
    summary = selection.scan.summary
    sizes = summary.norms[summary.n_columns :]
    if selection.procedure.design.known_noise:
        return np.full(len(sizes), max(sizes.max(), 1e-300))
    return np.maximum(np.maximum(selection.residual_norms(), 1e-6 * sizes), 1e-300)


def _projected(selection: Selection, rows: Rows, support: Flags) -> Residuals:
    """Variable projection: the residuals of all responses as a function of the parameters."""
    design, scales = selection.procedure.design, _response_scales(selection)

    def residuals(point: Floats) -> Floats:
        values = {**design.values, **dict(zip(design.bound.parameters, point, strict=True))}
        moved = replace(design, values=values)
        parts = []
        for response, used in enumerate(support.T):
            columns = rows.weighted(response, moved.columns(rows, np.flatnonzero(used)))
            target = rows.weighted(response, rows.observed[response])
            parts.append(linear_part(columns, target)[1] / scales[response])
        return np.concatenate(parts)

    return residuals


def _constrained(selection: Selection, data: Dataset, support: Flags) -> Residuals:
    """As ``_projected``, with the coefficients solved for under the constraints."""
    inner, rows = selection.procedure.on_support(support), selection.scan.rows
    scales = _response_scales(selection)

    def residuals(point: Floats) -> Floats:
        values = dict(zip(inner.design.bound.parameters, point.tolist(), strict=True))
        try:
            fitted = inner.with_values(values).select(data)
        except EqdiscError:  # The constraints cannot hold at these parameters.
            return np.full(len(rows) * len(scales), np.nan)
        return np.concatenate([fitted.residuals(rows, i) / scale for i, scale in enumerate(scales)])

    return residuals


def _description_length(selection: Selection) -> float:
    """A parameter costs as much as two coefficients, because its value was searched for."""
    bound, summary = selection.procedure.design.bound, selection.scan.summary
    sizes = summary.norms[summary.n_columns :]
    errors = np.maximum(selection.residual_norms(), 1e-13 * sizes + 1e-300)
    used = names_in(*(bound.terms[term] for terms in selection.supports for term in terms))
    count = np.count_nonzero(selection.coefficients) + 2 * len(used.intersection(bound.parameters))
    # Outliers set aside by a robust loss count as rows of typical error.
    rows = summary.rows + len(selection.outliers)
    fit = rows * float(np.log(errors**2 / summary.rows + 1e-300).sum())
    return round(fit + count * (math.log(rows) + math.log(len(bound))), 3)
