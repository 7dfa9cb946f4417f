"""`fit`: choose terms from a library, and return the equation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any, Unpack, overload

import numpy as np
import sympy as sp

from eqdisc.data import Dataset, Source, as_dataset, as_source
from eqdisc.equations import Equation, Family, System
from eqdisc.errors import EqdiscError, list_of
from eqdisc.estimation import Settled, settle
from eqdisc.fitting.groups.library import family_from_terms
from eqdisc.fitting.groups.procedure import Labelled
from eqdisc.fitting.library.assembly import equation_of
from eqdisc.fitting.library.constraint_cost import ConstraintOutcome, constraint_outcomes
from eqdisc.fitting.library.finishing import finish
from eqdisc.fitting.library.planning import DEFAULT_DEGREE, Libraries, plan
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.fitting.library.review import review
from eqdisc.fitting.library.trial import LibraryTrial, select
from eqdisc.fitting.measurements.declared import input_deviations
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.measurements.rows import NoRowsError
from eqdisc.fitting.options import FitOptions, GroupFitOptions, check_options
from eqdisc.progress import progress_bar
from eqdisc.solvers import LeastSquares, Solver
from eqdisc.terms import polynomial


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
@overload
def fit(
    data: Any,
    target: str,
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[GroupFitOptions],
) -> Family: ...
def fit(
    data: Any,
    target: Target | Sequence[Target],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[GroupFitOptions],
) -> Equation | System | Family:
    """Fit a target as a weighted sum of a few terms.

    Args:
        data: A Dataset, a path, a DataFrame (pandas or Dask), or a mapping of arrays.
        target: A column, or an expression of columns such as ``"log(y)"``. A list of targets
            gives a System.
        library: The candidate terms, or a mapping from each target to its own. By default, the
            quadratic polynomial in the other columns that vary and are no target's uncertainty.
        solver: By default the best subset, with its size chosen from the data.
        **options: See ``FitOptions``, and ``GroupOptions`` for a ``Family`` of several groups.

    >>> spring = {"x [cm]": [1, 2, 3, 4], "F [N]": [0.5, 1.0, 1.5, 2.0]}
    >>> print(fit(spring, "F", ["1", "x", "x**2"]))
    F = (0.5 N/cm)*x
    """
    check_options(options, GroupFitOptions)
    plain: Any = {name: own for name, own in options.items() if name not in ("by", "shared")}
    if table := Labelled.of(data, options):
        with progress_bar("Fitting", options.get("progress")):
            return _family(table, list_of(target), library, solver, plain)
    source = as_source(data)
    procedure = plan(source, list_of(target), library, solver, **plain)
    with progress_bar("Fitting", options.get("progress")):
        laws = run(procedure, source)
    return laws[0] if isinstance(target, str | sp.Expr) else System(laws)


def _family(
    table: Labelled,
    targets: Sequence[Target],
    library: Libraries,
    solver: Solver | None,
    options: Any,
) -> Family:
    if len(targets) != 1:
        raise EqdiscError("Groups are fitted for one target at a time.")
    if library is None:
        library = polynomial(table.inputs(targets[0], options), DEFAULT_DEGREE)
    [target], pooled = targets, {**options, "errors": "classical", "progress": False}

    def select(rows: Dataset, solver: Solver | None = solver) -> Equation:
        return run(plan(rows, [target], library, solver, **pooled), rows)[0]

    whole = select(table.data, LeastSquares())
    return family_from_terms(
        table, Response.of(table.data, target), whole, select, options, solver is None
    )


def run(procedure: Procedure, source: Source) -> list[Equation]:
    """The equation of each response, in order."""
    found, outcomes = settled(procedure, source), cache(constraint_outcomes)
    laws = {
        law.target: law for own in found for law in _equations(own, outcomes(own.trial.selection))
    }
    return [laws[name] for name in procedure.names]


def settled(procedure: Procedure, source: Source) -> list[Settled[LibraryTrial]]:
    """The terms and the noise of each group of responses that must be fitted together."""
    source = as_dataset(source) if procedure.needs_all_rows else source
    found = []
    for selection in _selections(procedure, source):
        own, assumptions = selection.procedure, procedure.assumptions
        if own.input_errors:
            used = own.design.rows(as_dataset(source))[1]
            declared = {n: e for n, e in own.input_errors.items() if n in own.design.variables}
            assumptions = replace(assumptions, input_deviations=input_deviations(declared, used))
        found += [settle(LibraryTrial(selection, g, source), assumptions) for g in own.groups]
    return found


def equations_of(selection: Selection, source: Source) -> list[Equation]:
    """The equations of a selection as it stands, with the errors that its residuals call for."""
    trial = LibraryTrial(selection, range(len(selection.procedure.names)), source)
    assumptions = replace(selection.procedure.assumptions, sets_aside=False)
    noises = [
        assumptions.noise_of(fit, noise, trial.spectra(index))
        for index, (fit, noise) in enumerate(zip(trial.residuals, trial.applied, strict=True))
    ]
    return _equations(Settled(trial, noises, trial.applied), constraint_outcomes(selection))


def _selections(procedure: Procedure, source: Source) -> list[Selection]:
    """Responses share one pass only if they would use the same rows and weights on their own."""
    if len(procedure.groups) > 1 and procedure.design.copies == 1:
        with suppress(NoRowsError):
            found = procedure.read(source)
            if not found.dropped:
                return [procedure.solve(found)]
    return [_on_most_rows(procedure.for_responses(group), source) for group in procedure.groups]


def _on_most_rows(procedure: Procedure, source: Source) -> Selection:
    """A column that no chosen term uses must not cost the fit its rows."""
    selection = select(procedure, source)
    while selection.scan.gaps:
        design, chosen = procedure.design, np.flatnonzero(selection.coefficients.any(axis=1))
        used = set(procedure.reserved).union(*(design.bound.names_by_term[t] for t in chosen))
        if not (idle := selection.scan.gaps - used):
            break
        procedure = replace(procedure, design=replace(design, ignored=design.ignored | idle))
        try:
            wider = select(procedure, source)
        except EqdiscError:  # No term is left, or one that must be kept needs that column.
            break
        if wider.scan.summary.rows == selection.scan.summary.rows:
            break
        selection = wider
    return selection


def _equations(
    found: Settled[LibraryTrial], outcomes: Sequence[ConstraintOutcome]
) -> list[Equation]:
    """The finished equations, with errors, notes and rivals."""
    trial, laws = found.trial, []
    # A table in memory cannot change, so its review can wait, and need hold no residuals till then.
    is_lazy = isinstance(trial.source, Dataset)
    light = replace(found, trial=replace(trial)) if is_lazy else found
    for index, numbers in enumerate(finish(found)):
        outcome = outcomes[trial.responses[index]]
        law = equation_of(found, index, numbers, outcome)
        reviewer = partial(review, light, index, law, numbers, outcome.notes)
        laws.append(law.replace(review=reviewer if is_lazy else reviewer()))
    return laws
