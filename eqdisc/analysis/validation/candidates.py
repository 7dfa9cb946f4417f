"""The procedures that a validation compares, on the same folds of the same rows."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

from eqdisc.analysis.procedures.repeatable import CalledFit, LibraryFit, Repeatable
from eqdisc.analysis.procedures.request import RepeatRequest
from eqdisc.analysis.procedures.subjects import MOST_CANDIDATES, Subject, several
from eqdisc.analysis.residuals import correlation_of, without_outliers
from eqdisc.analysis.validation.held_out import FoldedRows, HeldOutErrors, best_of, cross_validated
from eqdisc.analysis.validation.results import ScoredCandidate
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import FitOptions, Libraries, default_inputs, no_rows_error, plan
from eqdisc.progress import progress_bar
from eqdisc.solvers import Solver
from eqdisc.terms import Library, polynomial


@dataclass(frozen=True, eq=False)
class Comparison:
    """
    Attributes:
        laws: For each method, its equations on all the rows.
        aside: The numbers of the rows that are outliers, and so score no candidate.
        winners: For each fold, the method that its own training rows prefer.
    """

    subjects: Sequence[Subject]
    folds: FoldedRows
    laws: Sequence[Sequence[Equation]]
    errors: Sequence[HeldOutErrors]
    aside: Sequence[int]
    winners: Sequence[int]

    @classmethod
    def of(
        cls, request: RepeatRequest, subjects: Sequence[Subject], is_nested: bool
    ) -> "Comparison":
        with progress_bar("Validating", request.options.get("progress")) as report:
            methods = request.planned(subjects)
            folds = _folds(request, methods)
            laws = [own.equations(folds.data, replace(folds.split, folds=None)) for own in methods]
            folds = _by_stretches(folds, request, methods, laws)
            methods = [own.for_parts_of(folds.data) for own in methods]
            inner = [folds.within(rows) for rows, _ in folds] if is_nested and methods[1:] else []
            fits = len(methods) * sum(len(own.parts) for own in (folds, *inner))
            done, power = count(1), 2 if request.options.get("loss", "squared") == "squared" else 1

            def on_fit() -> None:
                report(next(done) / fits)

            def errors_in(own: FoldedRows) -> list[HeldOutErrors]:
                return [cross_validated(method, own, power, on_fit) for method in methods]

            errors = errors_in(folds)
            # Absolute errors find a sound candidate even beside wild rows, and its fit names them.
            sound = laws[best_of([replace(own, power=1) for own in errors])]
            aside = sorted({row for law in sound if law.details for row in law.details.outliers})
            winners = [best_of([e.without(aside) for e in errors_in(own)]) for own in inner]
        errors = [own.without(aside) for own in errors]
        return cls(subjects, folds, laws, errors, aside, winners or [0] * len(errors[0].laws))

    @cached_property
    def best(self) -> int:
        return best_of(self.errors)

    def candidates(self, response: int) -> tuple[ScoredCandidate, ...]:
        data, candidates = without_outliers(self.folds.data, *self.laws[self.best]), []
        for subject, laws, errors in zip(self.subjects, self.laws, self.errors, strict=True):
            law, method = laws[response], errors.method
            solver = method.procedure.solver if isinstance(method, LibraryFit) else None
            training = law.metrics if isinstance(method, CalledFit) else None
            scores = training or law.score(data), errors.metrics(response)
            candidates.append(ScoredCandidate(subject.name, subject.given, solver, law, *scores))
        return tuple(candidates)


def _folds(request: RepeatRequest, methods: Sequence[Repeatable]) -> FoldedRows:
    """Of the rows that every method can use."""
    data, first = request.table, methods[0]
    names = [name for response in first.responses for name in response.column_units]
    variables = {name for own in methods for name in own.variables}
    keys = [*names, *(name for name in data.names if name in variables)]
    used = first.rows(data.complete(keys))[1]
    if not len(used):
        raise no_rows_error(len(data), keys)
    if len(used) < 3:
        raise EqdiscError(f"Validation needs three complete rows, but there are {len(used)}.")
    return FoldedRows(data if len(used) == len(data) else used, keys, request.split, request.seed)


def _by_stretches(
    folds: FoldedRows,
    request: RepeatRequest,
    methods: Sequence[Repeatable],
    laws: Sequence[Sequence[Equation]],
) -> FoldedRows:
    """Under correlated noise a row's neighbours give it away, and reward the fit that drifts."""
    options = request.options
    if "split" in options or options.get("errors") == "classical":
        return folds
    errors = [own[0].metrics.typical_error if own[0].metrics else 0.0 for own in laws]
    closest = errors.index(min(errors))
    correlation = correlation_of(laws[closest][0], folds.data, methods[closest].weightings[0])
    if correlation is None or correlation.may_be_misfit:
        return folds
    stretched = replace(folds, correlation=correlation)
    return stretched if len(stretched.parts) == len(folds.parts) else folds


def by_degree(request: RepeatRequest, library: Libraries, degrees: Any) -> dict[Any, Library]:
    """The polynomial of each degree, in the library's variables or else in all the inputs."""
    data, targets, options = request.table, request.targets, request.taken_by(FitOptions)
    if library is None:
        variables = default_inputs(data, targets, options).names
    else:
        variables = list(plan(data, targets, library, **options).design.bound.variables)
    return {degree: polynomial(variables, degree) for degree in several(degrees, "degrees")}


def crossed(subjects: Sequence[Subject], solvers: Sequence[Solver | None]) -> list[Subject]:
    """Every library with every solver, named by whichever of the two varies."""
    if len(subjects) * len(solvers) > MOST_CANDIDATES:
        raise EqdiscError(
            f"{len(subjects):,} libraries with {len(solvers):,} solvers are more than the "
            f"{MOST_CANDIDATES:,} candidates that can be compared. List fewer."
        )
    candidates = []
    for subject in subjects:
        name = subject.name or ("library" if len(subjects) > 1 else "")
        own = solvers if subject.kind == "library" else solvers[:1]
        for solver in own:
            parts = [name] if name else []
            parts += [_solver_name(solver)] if len(own) > 1 or not name else []
            candidates.append(subject._replace(name=", ".join(parts), solver=solver))
    return candidates


def _solver_name(solver: Any) -> str:
    if not dataclasses.is_dataclass(solver):
        return "default fit"
    changed = (f for f in dataclasses.fields(solver) if getattr(solver, f.name) != f.default)
    settings = ", ".join(f"{field.name}={getattr(solver, field.name)!r}" for field in changed)
    return f"{type(solver).__name__}({settings})"
