"""Checking the arguments of a fit against a table."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, TypeAlias, TypedDict, Unpack, get_args

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags
from eqdisc.data import Inputs, Source, without_bookkeeping
from eqdisc.errors import EqdiscError, list_of, mapping_of, suggestion
from eqdisc.fitting.constraint_rows import Context
from eqdisc.fitting.design import Design
from eqdisc.fitting.procedure import Errors, Loss, Procedure
from eqdisc.fitting.response import Response
from eqdisc.fitting.splits import Split
from eqdisc.fitting.weighting import Weighting
from eqdisc.solvers import BestSubset, Solver
from eqdisc.terms import (
    BoundLibrary,
    Library,
    LibraryLike,
    LibraryRecipe,
    TermLike,
    as_library,
    polynomial,
)

Target: TypeAlias = str | sp.Expr
Libraries: TypeAlias = "LibraryLike | Mapping[str, LibraryLike] | None"

DEFAULT_DEGREE = 2


class FitOptions(TypedDict, total=False):
    """The keyword options of ``fit``, which ``validate`` and ``stability`` take too.

    Attributes:
        sigma: The standard deviation of the target: a column's name, a number, a quantity or an
            array. A mapping gives one for each target; it may name inputs too.
        weights: Relative row weights: a column's name or an array, or a mapping by target.
        input_sigma: The standard deviation of some inputs, by name. The coefficients are
            corrected for the bias that noisy inputs cause.
        loss: ``"huber"`` or ``"bisquare"`` for a fit that outliers cannot drag.
        errors: ``"classical"`` standard errors assume even scatter; ``"robust"`` ones (HC3) do
            not. The default, ``"auto"``, tests the residuals and chooses.
        constraints: Text such as ``"a + b = 0"``, ``"coef(a, x) >= 0"`` or ``"y(x=0) = 0"``.
        keep: Terms that must stay, or a mapping from targets to such terms.
        shared_support: Whether all targets must use the same terms.
        split: How rows are held out to choose an omitted penalty; see ``Split``.
        folds: The number of folds.
        seed: The seed of the split.
    """

    sigma: Any
    weights: Any
    input_sigma: Mapping[str, Any] | None
    loss: Loss
    errors: Errors
    constraints: Iterable[str] | None
    keep: Iterable[TermLike] | Mapping[str, Iterable[TermLike]] | None
    shared_support: bool
    split: Split | str | None
    folds: int | None
    seed: int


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
    sigma, input_sigma = (
        options.get("sigma"),
        mapping_of(options.get("input_sigma"), "input_sigma", "{'x': 0.1}"),
    )
    if isinstance(sigma, Mapping):
        input_sigma |= {name: value for name, value in sigma.items() if name not in names}
        sigma = {name: value for name, value in sigma.items() if name in names}
    weightings = _weightings(source, responses, sigma, options.get("weights"))
    split = Split.of(options.get("split"), options.get("folds"))
    offered = Inputs([])
    if library is None:
        offered = default_inputs(source, targets, options)
        library = polynomial(offered.names, DEFAULT_DEGREE)
    elif isinstance(library, LibraryRecipe):
        offered = default_inputs(source, targets, options)
        library = library.library(source, offered.names)
    bound, allowed = _bind(source, library, names)
    _check_names(input_sigma, bound.variables, "sigma is given for", "a target or an input")
    recorded = {name: source.unit(name) for name in bound.variables}
    return Procedure(
        Design(bound, responses, weightings, bound.values),
        solver,
        allowed,
        _kept(options.get("keep"), bound, names, allowed),
        Context(bound, {own.name: own.recorded for own in responses}, recorded, bound.values),
        tuple(list_of(options.get("constraints"))),
        options.get("shared_support", False),
        split,
        options.get("loss", "squared"),
        options.get("errors", "auto"),
        {n: Weighting.of(source, source.unit(n), own, None) for n, own in input_sigma.items()},
        options.get("seed", 0),
        # A basis may have named variables of its own.
        offered.notes if set(bound.variables) == set(offered.names) else (),
    )


def default_inputs(source: Source, targets: Sequence[Target], options: FitOptions) -> Inputs:
    """The numeric columns that vary, and are not targets, errors, weights or group labels."""
    split = Split.of(options.get("split"))
    spoken_for: list[Any] = [split.column] if split.kind == "group" else []
    for given in (options.get("sigma"), options.get("weights"), options.get("input_sigma")):
        spoken_for += given.values() if isinstance(given, Mapping) else [given]
    measured = [name for target in targets for name in Response.of(source, target).column_units]
    return without_bookkeeping(source, input_columns(source, spoken_for + measured), measured)


def input_columns(source: Source, spoken_for: Iterable[Any]) -> list[str]:
    """The numeric columns that have no other role."""
    taken = {name for name in spoken_for if isinstance(name, str)}
    return [name for name in source.numeric_names if name not in taken]


def check_options(options: Mapping[str, Any]) -> None:
    for option in options:
        if option not in FitOptions.__annotations__:
            hint = suggestion(option, FitOptions.__annotations__)
            raise EqdiscError(f"There is no option {option!r}.{hint}")
    for option, kind in (("loss", Loss), ("errors", Errors)):
        if option in options and options[option] not in get_args(kind):
            choices = ", ".join(map(repr, get_args(kind)))
            raise EqdiscError(f"{option} is one of {choices}, not {options[option]!r}.")
    if not isinstance(seed := options.get("seed", 0), int | np.integer) or seed < 0:
        raise EqdiscError(f"seed must be a whole number, zero or more, not {seed!r}.")


def _check_names(given: Iterable[str], known: Sequence[str], opening: str, role: str) -> None:
    for name in given:
        if name not in known:
            hint = suggestion(name, known)
            raise EqdiscError(f"{opening} {name!r}, which is not {role} of this fit.{hint}")


def _by_target(given: Any, names: Sequence[str], what: str) -> list[Any]:
    if not isinstance(given, Mapping):
        return [given] * len(names)
    _check_names(given, names, f"{what} is given for", "a target")
    return [given.get(name) for name in names]


def _weightings(
    source: Source, responses: Sequence[Response], sigma: Any, weights: Any
) -> tuple[Weighting, ...]:
    """Responses that are weighted alike get one and the same object, and so share columns."""
    names = [response.name for response in responses]
    sigmas, all_weights = _by_target(sigma, names, "sigma"), _by_target(weights, names, "weights")
    made: dict[Any, Weighting] = {}
    weightings = []
    for response, own_sigma, own_weights in zip(responses, sigmas, all_weights, strict=True):
        unit = response.recorded
        key = (None if own_sigma is None else unit, id(own_sigma), id(own_weights))
        if key not in made:
            made[key] = Weighting.of(source, unit, own_sigma, own_weights)
        weightings.append(made[key])
    return tuple(weightings)


def _bind(source: Source, library: Any, names: Sequence[str]) -> tuple[BoundLibrary, Flags]:
    """All the terms, and which of them each response may use."""
    if isinstance(library, Mapping):
        own = _by_target(library, names, "A library")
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
    for position, terms in enumerate(_by_target(keep, names, "keep")):
        for term in list_of(terms):
            kept[bound.index[term], position] = True
    if isinstance(keep, Mapping) and (kept & ~allowed).any():
        raise EqdiscError("A term that must be kept is not in its response's library; add it.")
    return kept & allowed
