"""From a selection to Equations."""

import dataclasses
import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy as sp

from eqdisc.equations import Constant, Equation, FitDetails, constant_names
from eqdisc.fitting.estimation import Estimate
from eqdisc.fitting.procedure import Selection
from eqdisc.fitting.uncertainty import NoiseModel, with_linearised_uncertainty
from eqdisc.terms import exact, names_in
from eqdisc.units import Unit


def equation_of(selection: Selection, response: int, estimate: Estimate) -> Equation:
    """The equation of one response, without its notes."""
    design = selection.procedure.design
    bound, own = design.bound, design.responses[response]
    support, uncertainty = estimate.support.tolist(), estimate.uncertainty
    terms = tuple(bound.terms[term] for term in support)
    conditions = tuple(dict.fromkeys(c for term in support for c in bound.conditions[term]))
    units = {name: bound.units[name] for name in bound.variables}
    units |= {**own.column_units, own.name: own.unit}
    names = constant_names(len(terms), units.keys() | design.values.keys())
    constants = {
        name: Constant(
            value,
            _coefficient_unit(own.unit, bound.term_units[term]),
            math.hypot(*row),
            uncertainty.dof,
        )
        for name, term, value, row in zip(
            names, support, estimate.coefficients.tolist(), uncertainty.factor.tolist(), strict=True
        )
    }
    inner = _inner_constants(selection, [*terms, *(condition.expr for condition in conditions)])
    if inner:
        factor = np.pad(uncertainty.factor, ((0, len(inner)), (0, 0)))
        uncertainty = dataclasses.replace(uncertainty, factor=factor)
    law = Equation(
        own.left,
        terms,
        tuple(map(sp.Symbol, names)),
        units,
        {**constants, **inner},
        uncertainty,
        conditions,
        selection.scan.ranges,
        estimate.metrics,
        _details(selection, response),
    )
    if inner.keys() & set(bound.parameters) and estimate.metrics.squared_error:
        # Only a coefficient that constraints hold fixed has no error at all.
        fixed = [not constant.error for constant in constants.values()]
        fixed += [name not in bound.parameters for name in inner]
        noise = NoiseModel(
            design.weightings[response].sigma is not None, selection.procedure.errors
        )
        rows = selection.scan.rows.of_responses([response])
        law = with_linearised_uncertainty(law, rows, noise, fixed)[0]
    return law


@lru_cache(maxsize=4096)
def _coefficient_unit(target: Unit, term: Unit) -> Unit:
    return (target / term).reduced


def _inner_constants(selection: Selection, expressions: list[sp.Expr]) -> dict[str, Constant]:
    design = selection.procedure.design
    used = names_in(*expressions) if design.values else set()
    return {
        name: Constant(value, design.bound.units[name])
        if name in design.bound.parameters
        else Constant.given(exact(value), design.bound.units[name])
        for name, value in design.values.items()
        if name in used
    }


def _details(selection: Selection, response: int) -> FitDetails:
    procedure, solution = selection.procedure, selection.solution
    bound, solver = procedure.design.bound, solution.solvers[response]
    gap = None if solution.gaps is None else float(solution.gaps[response])
    excluded: Mapping[str, str] = {
        bound.name(term): reason
        for term, reason in sorted(selection.excluded.items())
        if procedure.allowed[term, response]
    }
    return FitDetails(
        rows=selection.scan.summary.rows,
        dropped=selection.scan.dropped,
        solver=type(solver).__name__,
        settings=dict(vars(solver)),
        converged=solution.converged,
        proved=None if gap is None else gap == 0,
        gap=gap,
        excluded=excluded,
        outliers=selection.outliers,
        origins=selection.scan.origins,
    )
