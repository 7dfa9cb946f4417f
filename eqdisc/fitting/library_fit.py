"""`fit`: choose terms from a library, and return the equation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Unpack, overload

import sympy as sp

from eqdisc.data import Dataset, Source, as_dataset, as_source
from eqdisc.equations import Equation, System
from eqdisc.errors import list_of
from eqdisc.fitting.assembly import equation_of
from eqdisc.fitting.constraint_cost import constraint_outcomes
from eqdisc.fitting.estimation import estimate
from eqdisc.fitting.parameters import select_with_parameters
from eqdisc.fitting.planning import FitOptions, Libraries, Target, plan
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.review import review
from eqdisc.fitting.robust import select_robustly
from eqdisc.fitting.rows import NoRowsError
from eqdisc.fitting.uneven import needs_reselection, reselect
from eqdisc.solvers import Solver


@overload
def fit(
    data: Any,
    target: str,
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[FitOptions],
) -> Equation: ...
@overload
def fit(
    data: Any,
    target: list[str] | tuple[str, ...],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[FitOptions],
) -> System: ...
def fit(
    data: Any,
    target: Target | Sequence[Target],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[FitOptions],
) -> Equation | System:
    """Fit a target as a weighted sum of a few terms.

    Args:
        data: A Dataset, a path, a DataFrame (pandas or Dask), or a mapping of arrays.
        target: A column, or an expression of columns such as ``"log(y)"``. A list of targets
            gives a System.
        library: The candidate terms, or a mapping from each target to its own. By default, the
            quadratic polynomial in the other columns that vary and are no target's uncertainty.
        solver: By default the best subset, with its size chosen from the data.
        **options: See ``FitOptions``.

    >>> spring = {"x [cm]": [1, 2, 3, 4], "F [N]": [0.5, 1.0, 1.5, 2.0]}
    >>> print(fit(spring, "F", ["1", "x", "x**2"]))
    F = (0.5 N/cm)*x
    """
    source = as_source(data)
    procedure = plan(source, targets_of(target), library, solver, **options)
    laws = run(procedure, source)
    return laws[0] if isinstance(target, str | sp.Expr) else System(laws)


def targets_of(target: Any) -> list[Target]:
    return list_of(target)


def run(procedure: Procedure, source: Source) -> list[Equation]:
    """The equation of each response, in order."""
    if procedure.loss != "squared" or procedure.input_errors or procedure.design.bound.parameters:
        source = as_dataset(source)
    laws = {}
    for selection in selections(procedure, source):
        for response, law in enumerate(equations_of(selection, source)):
            if needs_reselection(selection, response, law):
                [law] = equations_of(reselect(selection, source, response), source)
            laws[law.target] = law
    return [laws[name] for name in procedure.names]


def selections(procedure: Procedure, source: Source) -> list[Selection]:
    """The whole choice of terms, as one selection or one for each group of responses.

    Responses share one pass only if they would use the same rows and weights on their own.
    """
    if len(procedure.groups) == 1:
        return [_select(procedure, source)]
    if procedure.loss == "squared" and procedure.design.copies == 1:
        with suppress(NoRowsError):
            found = procedure.read(source)
            if not found.dropped:
                return [procedure.solve(found)]
    return [_select(procedure.for_responses(group), source) for group in procedure.groups]


def _select(procedure: Procedure, source: Source) -> Selection:
    def with_loss(current: Procedure) -> Selection:
        if current.loss == "squared":
            return current.select(source)
        return select_robustly(current, as_dataset(source))

    if procedure.design.bound.parameters:
        return select_with_parameters(procedure, as_dataset(source), with_loss)
    return with_loss(procedure)


def equations_of(selection: Selection, source: Source) -> list[Equation]:
    """The finished equations of a selection, with errors, notes and rivals."""
    laws = []
    outcomes = constraint_outcomes(selection)
    for response, numbers in enumerate(estimate(selection, source)):
        law, outcome = equation_of(selection, response, numbers), outcomes[response]
        law = law.recorded_in(source)
        if outcome.reports and law.details is not None:
            details = replace(
                law.details, constraints=outcome.reports, constraint_cost=outcome.cost
            )
            law = law.replace(details=details)
        reviewer = partial(review, selection, source, response, (law, numbers), outcome.notes)
        # A table in memory cannot change, so its review can wait until someone reads it.
        laws.append(law.replace(review=reviewer if isinstance(source, Dataset) else reviewer()))
    return laws
