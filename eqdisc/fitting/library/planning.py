"""Checking the arguments of a fit against a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, TypeAlias, Unpack

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags
from eqdisc.data import Dataset, Inputs, Source
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting.constraints.rows import Context
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.procedure import Procedure
from eqdisc.fitting.measurements.declared import Declared, by_target
from eqdisc.fitting.measurements.inputs import default_inputs
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.measurements.splits import Split
from eqdisc.fitting.options import FitOptions, assumptions_of, check_options
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import (
    BoundLibrary,
    Box,
    Library,
    LibraryLike,
    LibraryRecipe,
    as_library,
    polynomial,
)

Libraries: TypeAlias = "LibraryLike | Mapping[str, LibraryLike] | None"

DEFAULT_DEGREE = 2


def plan(
    source: Source,
    targets: Sequence[Target],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[FitOptions],
) -> Procedure:
    """The procedure that ``fit`` would run on this table."""
    check_options(options)
    solver = BestSubset() if solver is None else solver
    if not isinstance(solver, Solver):
        raise EqdiscError(f"{solver!r} is not a solver. Pass one such as eqdisc.Lasso().")
    responses = tuple(Response.of(source, target) for target in targets)
    names = [response.name for response in responses]
    if not names or len(set(names)) < len(names):
        raise EqdiscError("Name at least one target, and each of them only once.")
    offered = Inputs([])
    if library is None:
        offered = default_inputs(source, targets, options)
        library = polynomial(offered.names, DEFAULT_DEGREE)
    elif isinstance(library, LibraryRecipe):
        offered = default_inputs(source, targets, options)
        library = library.library(source, offered.names)
    bound, allowed = _bind(source, library, names)
    declared = Declared.of(source, responses, bound.variables, options)
    recorded = {name: source.unit(name) for name in bound.variables}
    of_responses = {own.name: own.recorded for own in responses}
    is_default = isinstance(solver, BestSubset) and solver.size is None
    # A basis may have named variables of its own.
    left_out = offered.notes if set(bound.variables) == set(offered.names) else ()
    return Procedure(
        Design(bound, responses, declared.weightings, bound.values),
        solver,
        allowed,
        _kept(options.get("keep"), bound, names, allowed),
        Context(bound, of_responses, recorded, bound.values, _Ranges(source, bound.variables)),
        tuple(list_of(options.get("constraints"))),
        options.get("shared_support", False),
        Split.of(options.get("split"), options.get("folds")),
        assumptions_of(options, reweights=is_default, is_named=not is_default),
        declared.input_errors,
        options.get("seed", 0),
        (*(Note(text, "excluded") for text in left_out), *declared.notes),
        (*(name for own in responses for name in own.column_units), *declared.columns(source)),
    )


@dataclass(frozen=True, eq=False)
class _Ranges:
    """Gives the observed range of each variable, by one more pass when it is first asked."""

    source: Source
    names: Sequence[str]

    @cached_property
    def _box(self) -> Box:
        ends = np.array(list(self.source.map(partial(_ends, self.names), self.names)))
        lowest, highest = np.nanmin(ends[:, :, 0], axis=0), np.nanmax(ends[:, :, 1], axis=0)
        return dict(zip(self.names, zip(lowest, highest, strict=True), strict=True))

    def __call__(self) -> Box:
        return self._box


def _ends(names: Sequence[str], data: Dataset) -> list[list[float]]:
    columns = data.working(names).values()
    return [[end.reduce(x, initial=np.nan) for end in (np.fmin, np.fmax)] for x in columns]


def _bind(source: Source, library: Any, names: Sequence[str]) -> tuple[BoundLibrary, Flags]:
    """All the terms, and which of them each response may use."""
    if isinstance(library, Mapping):
        own = by_target(library, names, "A library")
        if None in own:
            raise EqdiscError(f"There is no library for {names[own.index(None)]!r}; add one.")
        libraries: list[Library] = [as_library(terms) for terms in own]
        bound = reduce(add, libraries).bind_to(source)
        listed = (set(terms.bind_to(source).terms) for terms in libraries)
        allowed = np.array([[term in terms for term in bound.terms] for terms in listed]).T
    else:
        bound = as_library(library).bind_to(source)
        allowed = np.ones((len(bound), len(names)), dtype=bool)
    if not len(bound):
        raise EqdiscError("The library is empty. Give it at least one term.")
    for position, name in enumerate(names):
        if name in bound.variables:
            allowed[[sp.Symbol(name) in term.free_symbols for term in bound.terms], position] = (
                False
            )
            if not allowed[:, position].any():
                raise EqdiscError(f"Every term contains the target {name!r}; add other terms.")
    return bound, allowed


def _kept(keep: Any, bound: BoundLibrary, names: Sequence[str], allowed: Flags) -> Flags:
    kept = np.zeros_like(allowed)
    for position, terms in enumerate(by_target(keep, names, "keep")):
        for term in list_of(terms):
            kept[bound.index[term], position] = True
    if isinstance(keep, Mapping) and (kept & ~allowed).any():
        raise EqdiscError("A term that must be kept is not in its response's library; add it.")
    return kept & allowed
