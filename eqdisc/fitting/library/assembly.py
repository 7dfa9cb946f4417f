"""From a selection to Equations."""

import dataclasses
import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy as sp

from eqdisc.equations import Constant, Equation, FitDetails, constant_names
from eqdisc.estimation import Settled
from eqdisc.fitting.library.constraint_cost import ConstraintOutcome
from eqdisc.fitting.library.finishing import FinalNumbers
from eqdisc.fitting.library.procedure import Selection
from eqdisc.fitting.library.trial import LibraryTrial
from eqdisc.terms import exact, names_in
from eqdisc.units import Unit


def equation_of(
    found: Settled[LibraryTrial], index: int, estimate: FinalNumbers, outcome: ConstraintOutcome
) -> Equation:
    """The equation of one of a trial's responses, without its notes."""
    selection, response = found.trial.selection, found.trial.responses[index]
    design = selection.procedure.design
    bound, own = design.bound, design.responses[response]
    support, uncertainty = estimate.support.tolist(), estimate.uncertainty
    terms = tuple(bound.terms[term] for term in support)
    conditions = tuple(dict.fromkeys(c for term in support for c in bound.conditions[term]))
    units = {name: bound.units[name] for name in bound.variables}
    units |= {**own.column_units, own.name: own.unit}
    names = constant_names(len(terms), units.keys() | design.values.keys())
    fitted = {
        name: (value, _coefficient_unit(own.unit, bound.term_units[term]))
        for name, term, value in zip(
            names, support, estimate.terms.coefficients.tolist(), strict=True
        )
    }
    fitted |= {name: (design.values[name], bound.units[name]) for name in estimate.terms.parameters}
    constants = {
        name: Constant(value, unit, math.hypot(*row), uncertainty.dof)
        for (name, (value, unit)), row in zip(
            fitted.items(), uncertainty.factor.tolist(), strict=True
        )
    }
    used = names_in(*terms, *(own.expr for own in conditions)) if design.values else set()
    for name in (name for name in design.values if name in used and name not in constants):
        constants[name] = Constant.given(exact(design.values[name]), bound.units[name])
    if len(constants) > len(fitted):
        factor = np.pad(uncertainty.factor, ((0, len(constants) - len(fitted)), (0, 0)))
        uncertainty = dataclasses.replace(uncertainty, factor=factor)
    law = Equation(
        own.left,
        terms,
        tuple(map(sp.Symbol, names)),
        units,
        constants,
        uncertainty,
        conditions,
        selection.scan.ranges,
        estimate.metrics,
        _details(selection, response, found.converged, outcome),
    )
    declared = {own.name: design.weightings[response], **selection.procedure.input_errors}
    return law.recorded_in(found.trial.source, {name: w.given for name, w in declared.items()})


@lru_cache(maxsize=4096)
def _coefficient_unit(target: Unit, term: Unit) -> Unit:
    return (target / term).reduced


def _details(
    selection: Selection, response: int, converged: bool, outcome: ConstraintOutcome
) -> FitDetails:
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
        converged=solution.converged and converged,
        proved=None if gap is None else gap == 0,
        gap=gap,
        excluded=excluded,
        outliers=procedure.design.aside,
        constraints=outcome.reports,
        constraint_cost=outcome.cost,
        origins=selection.scan.origins,
    )
