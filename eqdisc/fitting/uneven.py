"""Choosing terms when the scatter is uneven.

An unweighted search mistakes the noisiest rows for signal, and buys small terms to follow them.
So the terms are chosen again with rows weighted by the scatter that the residuals show. The
coefficients stay those of the fit that the user asked for, on these terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source
from eqdisc.equations import Equation, Scatter
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.scatter import scatter_profile
from eqdisc.solvers import BestSubset
from eqdisc.terms import compiled

_MOST_ROUNDS = 4
_WIDEST_RATIO = 1e4


@dataclass(frozen=True, eq=False)
class _Profile:
    """The scatter on any rows. It holds no rows itself, so it can travel to a Dask worker."""

    terms: tuple[sp.Expr, ...]
    coefficients: Floats
    constants: Mapping[str, float]
    variables: tuple[str, ...]
    scatter: Scatter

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
    if known is None or known.basis != "uneven scatter" or known.scatter is None:
        return False
    varies = len(known.scatter.knots) > 1
    return varies and [response] in procedure.groups and chooses_by_noise(procedure)


def reselect(selection: Selection, source: Source, response: int) -> Selection:
    """A selection for one response that is coupled to no other, chosen with estimated weights."""
    procedure = selection.procedure.for_responses([response])
    design, sample = procedure.design, selection.scan.rows.sample().of_responses([response])
    coefficients = selection.coefficients[:, response]
    for round_number in range(_MOST_ROUNDS):
        weighting = replace(design.weightings[0], profile=_profile(procedure, coefficients, sample))
        weighted = replace(procedure, design=replace(design, weightings=(weighting,))).select(
            source
        )
        previous, coefficients = coefficients, weighted.coefficients[:, 0]
        # The first profile came from an unweighted fit, whose own error hides the quietest rows.
        if round_number and np.array_equal(previous != 0, coefficients != 0):
            break
    is_whole = len(selection.procedure.names) == 1
    found = selection.scan if is_whole else procedure.read(source)
    final = procedure.on_support(weighted.coefficients != 0).solve(found)
    return replace(
        final,
        procedure=procedure,
        problem=procedure.problem(found)[0],
        solution=replace(weighted.solution, coefficients=final.solution.coefficients),
        chosen_by=weighted,
    )


def _positions(
    values: Mapping[str, Floats], columns: Floats, coefficients: Floats
) -> tuple[dict[str, Floats], Floats]:
    """What the scatter may follow. Rounded inputs make it follow the size of the summed terms."""
    return {**values, "": np.abs(columns) @ np.abs(coefficients)}, columns @ coefficients


def _profile(procedure: Procedure, coefficients: Floats, sample: Rows) -> _Profile:
    design, support = procedure.design, np.flatnonzero(coefficients)
    columns = design.columns(sample, support)
    values, prediction = _positions(sample.values, columns, coefficients[support])
    residuals = sample.weighted(0, sample.observed[0] - prediction)
    terms = tuple(design.bound.local[term] for term in support)
    scatter = scatter_profile(residuals, prediction, values)
    return _Profile(terms, coefficients[support], design.values, design.bound.variables, scatter)
