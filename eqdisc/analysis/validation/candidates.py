"""The libraries and solvers that a validation compares, planned on the same rows."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from eqdisc.analysis.repeats import without_undefined
from eqdisc.analysis.validation.held_out import FoldedRows, HeldOutErrors, cross_validated
from eqdisc.analysis.validation.results import ScoredCandidate
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError
from eqdisc.fitting import (
    FitOptions,
    Libraries,
    Procedure,
    Target,
    default_inputs,
    no_rows_error,
    plan,
    run,
)
from eqdisc.solvers import Solver
from eqdisc.terms import Library, polynomial

MOST_CANDIDATES = 1000


class Contender(NamedTuple):
    """A candidate before it is fitted."""

    name: str
    library: Libraries
    solver: Solver | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """Procedures, and the folds of the rows that all of them can use."""

    entries: Sequence[Contender]
    procedures: Sequence[Procedure]
    folds: FoldedRows

    @classmethod
    def of(
        cls, data: Dataset, targets: list[Target], entries: Sequence[Contender], options: FitOptions
    ) -> "Comparison":
        procedures = [plan(data, targets, own.library, own.solver, **options) for own in entries]
        first = procedures[0]
        names = [name for response in first.design.responses for name in response.column_units]
        variables = {name for own in procedures for name in own.design.bound.variables}
        keys = [*names, *(name for name in data.names if name in variables)]
        used = first.design.rows(data.complete(keys))[1]
        if not len(used):
            raise no_rows_error(len(data), keys)
        if len(used) < 3:
            raise EqdiscError(f"Validation needs three complete rows, but there are {len(used)}.")
        folds = FoldedRows(used, keys, first.split, first.seed)
        split = replace(first.split, folds=None)
        return cls(entries, [replace(own, split=split) for own in procedures], folds)

    @cached_property
    def for_folds(self) -> list[Procedure]:
        return [without_undefined(own, self.folds.data) for own in self.procedures]

    @cached_property
    def errors(self) -> list[HeldOutErrors]:
        return [cross_validated(procedure, self.folds) for procedure in self.for_folds]

    @cached_property
    def candidates(self) -> list[tuple[ScoredCandidate, ...]]:
        """For each response, every candidate."""
        data, by_entry = self.folds.data, []
        for entry, procedure, errors in zip(
            self.entries, self.procedures, self.errors, strict=True
        ):
            by_entry.append(
                [
                    ScoredCandidate(
                        entry.name,
                        entry.library,
                        procedure.solver,
                        law,
                        law.score(data),
                        errors.metrics(response),
                    )
                    for response, law in enumerate(run(procedure, data))
                ]
            )
        return list(zip(*by_entry, strict=True))


def by_degree(
    data: Dataset, targets: list[Target], library: Libraries, degrees: Any, options: FitOptions
) -> dict[Any, Library]:
    """The polynomial of each degree, in the library's variables or else in all the inputs."""
    if library is None:
        variables = default_inputs(data, targets, options).names
    else:
        variables = list(plan(data, targets, library, **options).design.bound.variables)
    return {degree: polynomial(variables, degree) for degree in several(degrees, "degrees")}


def crossed(
    libraries: Mapping[str, Libraries], solvers: Sequence[Solver | None]
) -> list[Contender]:
    """Every library with every solver, named by whichever of the two varies."""
    if len(libraries) * len(solvers) > MOST_CANDIDATES:
        raise EqdiscError(
            f"{len(libraries):,} libraries with {len(solvers):,} solvers are more than the "
            f"{MOST_CANDIDATES:,} candidates that can be compared. List fewer."
        )
    entries = []
    for (name, library), solver in product(libraries.items(), solvers):
        parts = [name] if name else []
        parts += [_solver_name(solver)] if len(solvers) > 1 or not name else []
        entries.append(Contender(", ".join(parts), library, solver))
    return entries


def several(values: Any, what: str) -> list[Any]:
    """The items of an argument that must list at least one, and not too many."""
    if isinstance(values, str | Library) or not isinstance(values, Iterable):
        raise EqdiscError(f"{what} must be a list of them, not {values!r}.")
    items = [value for value, _ in zip(values, range(MOST_CANDIDATES + 1), strict=False)]
    if not 1 <= len(items) <= MOST_CANDIDATES:
        raise EqdiscError(f"{what} must list from 1 to {MOST_CANDIDATES:,} choices.")
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def _solver_name(solver: Any) -> str:
    if not dataclasses.is_dataclass(solver):
        return "default fit"
    changed = (f for f in dataclasses.fields(solver) if getattr(solver, f.name) != f.default)
    settings = ", ".join(f"{field.name}={getattr(solver, field.name)!r}" for field in changed)
    return f"{type(solver).__name__}({settings})"
