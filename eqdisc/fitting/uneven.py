"""Choosing terms when the scatter is uneven.

An unweighted search mistakes the noisiest rows for signal, and buys small terms to follow them.
So the terms are chosen again with rows weighted by the scatter that the residuals show. The
coefficients are weighted too only where the evidence for that scatter is overwhelming.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source
from eqdisc.equations import Equation
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.residuals import smooth_pattern
from eqdisc.fitting.response import Response
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.scatter import growth_with_target, is_uneven, scatter_profile
from eqdisc.noise import Scatter
from eqdisc.solvers import BestSubset
from eqdisc.terms import compiled

_MOST_ROUNDS = 4
_SHORT_TABLE = 100
_WIDEST_RATIO = 1e12
# Twice the log-likelihood that weights must gain, beyond 3 for each knot of their profile.
_OVERWHELMING = 20.0


@dataclass(frozen=True, eq=False)
class _Profile:
    """The scatter on any rows. It holds no rows itself, so it can travel to a Dask worker."""

    terms: tuple[sp.Expr, ...]
    coefficients: Floats
    constants: Mapping[str, float]
    variables: tuple[str, ...]
    scatter: Scatter
    grows_with_target: bool

    def __call__(self, data: Dataset) -> Floats:
        values = data.working(self.variables)
        columns = compiled(*self.terms).columns({**self.constants, **values}, len(data))
        largest = max(self.scatter.deviations)
        relative = self.scatter.at(*_positions(values, columns, self.coefficients)) / largest
        return np.maximum(relative, 1 / _WIDEST_RATIO)


def chooses_by_noise(procedure: Procedure) -> bool:
    """Whether the number of terms rests on one noise level estimated from the residuals."""
    solver, design = procedure.solver, procedure.design
    is_plain = procedure.loss == "squared" and not (
        procedure.input_errors or design.bound.parameters
    )
    return is_plain and isinstance(solver, BestSubset) and solver.size is None


def needs_reselection(selection: Selection, response: int, law: Equation) -> bool:
    known, procedure = law.uncertainty, selection.procedure
    if known is None or known.scatter is None or procedure.errors == "classical":
        return False
    is_uneven = known.basis == "uneven scatter" and len(known.scatter.knots) > 1
    is_suspect = is_uneven or _spans_decades(selection, response)
    return is_suspect and [response] in procedure.groups and chooses_by_noise(procedure)


def _spans_decades(selection: Selection, response: int) -> bool:
    """In a short table over decades, wrong terms can absorb every sign of relative scatter."""
    rows = selection.scan.rows
    if len(rows) >= _SHORT_TABLE or rows.roots[response] is not None:
        return False
    low, high = sorted((rows.observed[response].min(), rows.observed[response].max()), key=abs)
    is_exact = selection.residual_norms()[response] <= 1e-11 * abs(high)
    return bool(low * np.sign(high) > 0 and high / low > 10 and not is_exact)


def reselect(selection: Selection, source: Source, response: int) -> Selection:
    """A selection for one response that is coupled to no other, chosen with estimated weights."""
    procedure = selection.procedure.for_responses([response])
    design, sample = procedure.design, selection.scan.rows.sample().of_responses([response])
    found = selection.scan if len(selection.procedure.names) == 1 else procedure.read(source)

    def select(deviations: Callable[[Dataset], Floats]) -> Selection:
        weighting = replace(design.weightings[0], profile=deviations)
        return replace(procedure, design=replace(design, weightings=(weighting,))).select(source)

    coefficients = selection.coefficients[:, response]
    if _spans_decades(selection, response):
        relative = select(partial(_size_of, design.responses[0])).coefficients[:, 0]
        if _profile(procedure, relative, sample).grows_with_target:
            coefficients = relative
        elif not _shows_uneven_scatter(selection, response):
            return procedure.solve(found)
    for round_number in range(_MOST_ROUNDS):
        profile = _profile(procedure, coefficients, sample)
        weighted = select(profile)
        previous, coefficients = coefficients, weighted.coefficients[:, 0]
        # The first profile came from an unweighted fit, whose own error hides the quietest rows.
        if round_number and np.array_equal(previous != 0, coefficients != 0):
            break
    # A systematic error, or one wild row, is no guide to weights.
    is_systematic = smooth_pattern(_residuals(weighted), weighted.scan.rows.sample().values)
    unweighted = procedure.solve(found)
    if is_systematic or not coefficients.any() or _length(weighted) > _length(unweighted):
        return unweighted
    plain = procedure.on_support(weighted.coefficients != 0).solve(found)
    gain = _noise_cost(plain) - _noise_cost(weighted)
    if gain > _OVERWHELMING + 3 * len(profile.scatter.knots):
        if len(sample) < _SHORT_TABLE and profile.grows_with_target:
            return weighted
        # Estimated weights are rough, so the errors must not take them at their word.
        return replace(weighted, procedure=replace(weighted.procedure, errors="robust"))
    return replace(
        plain,
        procedure=procedure,
        problem=unweighted.problem,
        solution=replace(weighted.solution, coefficients=plain.solution.coefficients),
        chosen_by=weighted,
    )


def _size_of(response: Response, data: Dataset) -> Floats:
    return np.abs(response.observed(data))


def _shows_uneven_scatter(selection: Selection, response: int) -> bool:
    rows = selection.scan.rows
    residuals = selection.residuals(rows, response)
    return is_uneven(residuals, 0 * residuals, rows.observed[response] - residuals, rows.values)


def _residuals(selection: Selection) -> Floats:
    return selection.residuals(selection.scan.rows.sample(), 0)


def _length(selection: Selection) -> float:
    """The extended Bayesian information criterion, on the sample."""
    price = np.log(len(selection.scan.rows.sample()) * len(selection.coefficients))
    return _noise_cost(selection) + float(price) * len(selection.supports[0])


def _noise_cost(selection: Selection) -> float:
    """Minus twice the log-likelihood of a selection's sample, but for a constant."""
    [roots], residuals = selection.scan.rows.sample().roots, _residuals(selection)
    fit = len(residuals) * np.log(residuals @ residuals + 1e-300)
    return float(fit if roots is None else fit - 2 * np.log(roots).sum())


def _positions(
    values: Mapping[str, Floats], columns: Floats, coefficients: Floats
) -> tuple[dict[str, Floats], Floats]:
    """What the scatter may follow. Rounded inputs make it follow the size of the summed terms."""
    return {**values, "": np.abs(columns) @ np.abs(coefficients)}, columns @ coefficients


def _profile(procedure: Procedure, coefficients: Floats, sample: Rows) -> _Profile:
    """Scatter that grows with the target if that accounts for it, and else a profile in bins."""
    design, support = procedure.design, np.flatnonzero(coefficients)
    columns, used = design.columns(sample, support), coefficients[support]
    values, prediction = _positions(sample.values, columns, used)
    residuals = sample.weighted(0, sample.observed[0] - prediction)
    growth = None
    if sample.roots[0] is None:
        growth = growth_with_target(columns, residuals, sample.observed[0])
    if growth is not None:
        scaled = (sample.observed[0] - growth.prediction) / growth.scatter.at({}, growth.prediction)
        if is_uneven(scaled, np.zeros(len(sample)), growth.prediction, values):
            growth = None
    if growth is not None:
        used, scatter = used + growth.step, growth.scatter
    else:
        scatter = scatter_profile(residuals, prediction, values)
    terms = tuple(design.bound.local[term] for term in support)
    return _Profile(terms, used, design.values, design.bound.variables, scatter, growth is not None)
