"""`diagnose`: rank, conditioning and coherence of the matrix that the solver sees."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias, Unpack

import numpy as np
import sympy as sp

from eqdisc.analysis.diagnostics.conditioning import irrepresentable_values, nearest_columns
from eqdisc.analysis.diagnostics.diagnosis import Diagnosis
from eqdisc.analysis.results import one_target
from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Source, as_dataset, as_source
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import (
    Context,
    Design,
    FitOptions,
    Libraries,
    Procedure,
    Response,
    Target,
    Weighting,
    check_options,
    dependency_text,
    plan,
    run,
    settled,
)
from eqdisc.solvers import BestSubset, Dependency, dependencies
from eqdisc.terms import BoundLibrary, TermLike, TermMap, as_library, derivative, evaluate
from eqdisc.units import ONE, Unit, parse_quantity, quantity, split_quantity

Support: TypeAlias = Equation | Mapping[TermLike, float] | Iterable[TermLike]

MOST_DEPENDENCIES = 100
_WITHOUT_TARGET = ("sigma", "weights", "input_sigma")


def diagnose(
    data: Any,
    library: Libraries = None,
    target: Target | None = None,
    *,
    support: Support | None = None,
    **options: Unpack[FitOptions],
) -> Diagnosis:
    """What these rows allow any method to decide about a library's terms.

    Args:
        target: If given, the rows are those that its fit would use, and ``support`` defaults to
            the terms of that fit.
        support: The terms for the irrepresentable condition: an equation, a mapping from terms
            to their signs, or a list of terms, whose signs are then taken at their worst.
        **options: ``sigma``, ``weights`` and ``input_sigma``; with a target, all those of ``fit``.

    >>> found = diagnose({"x": [-1, 0, 1, 1]}, ["1", "x", "x**2", "x**3"])
    >>> found.rank, found.coherence, found.dependencies
    (3, 1.0, ('x = x**3',))
    """
    source = as_source(data)
    if target is None:
        procedure = _plan_without_target(source, library, options)
        found = procedure.read(source)
    else:
        planned = plan(source, one_target(target), library, **options)
        fitted = settled(planned, source)[0].trial.selection
        procedure, found = fitted.procedure, fitted.scan
        support = run(planned, source)[0] if support is None else support
    bound, excluded = procedure.design.bound, procedure.problem(found)[1]
    usable = np.setdiff1d(np.flatnonzero(procedure.allowed), list(excluded)).astype(np.intp)
    reasons = {bound.name(term): reason for term, reason in sorted(excluded.items())}
    summary, terms = found.summary.select(usable, []), [bound.terms[term] for term in usable]
    columns = summary.columns / summary.norms
    dependent = dependencies(summary, bound.complexity[usable])
    cosines, nearest = nearest_columns(columns)
    first = int((cosines >= cosines.max() * (1 - 1e-13)).argmax())
    tested, value, intruder = None, None, None
    if support is not None:
        signs = _signs(support, bound, usable)
        free = (bound.is_constant | procedure.kept[:, 0])[usable]
        tested = tuple(terms[term] for term in np.flatnonzero(signs))
        value, intruder = _irrepresentable(columns, signs, free, terms)
    return Diagnosis(
        tuple(terms),
        reasons,
        summary.rows,
        found.dropped,
        TermMap(dict(zip(terms, summary.norms.tolist(), strict=True))),
        np.asarray(np.linalg.svd(columns, compute_uv=False), dtype=float),
        len(terms) - len(dependent),
        float(cosines.max()),
        (terms[first], terms[nearest[first]]) if cosines.any() else None,
        _relations(dependent, summary.rows, terms, bound),
        tested,
        value,
        intruder,
        _input_bias(procedure, source, usable),
        columns,
    )


def _plan_without_target(source: Source, library: Any, options: FitOptions) -> Procedure:
    """A procedure whose response is only there to carry the weights."""
    check_options(options)
    for option in options.keys() - _WITHOUT_TARGET:
        raise EqdiscError(f"The option {option!r} belongs to a fit, so pass a target too.")
    if library is None or isinstance(library, Mapping) or isinstance(options.get("sigma"), Mapping):
        raise EqdiscError("Without a target, pass one library and at most one sigma.")
    bound = as_library(library).bind_to(source)
    if not len(bound) or not source.numeric_names:
        raise EqdiscError("There is nothing to diagnose: give at least one term and one column.")
    sigma = options.get("sigma")
    unit = _sigma_unit(source, sigma)
    carrier = replace(
        Response.of(source, [*bound.variables, *source.numeric_names][0]), recorded=unit
    )
    weighting = Weighting.of(source, unit, sigma, options.get("weights"))
    allowed = np.ones((len(bound), 1), dtype=bool)
    input_errors = {
        name: Weighting.of(source, source.unit(name), own, None, True)
        for name, own in (options.get("input_sigma") or {}).items()
    }
    design = Design(bound, (carrier,), (weighting,), bound.values)
    context = Context(bound, {}, {}, bound.values)
    return Procedure(design, BestSubset(), allowed, ~allowed, context, input_errors=input_errors)


def _sigma_unit(source: Source, sigma: Any) -> Unit:
    if not isinstance(sigma, str):
        return split_quantity(sigma)[1] or ONE
    is_number = sigma not in source.names and sigma.strip()[:1] in "+-.0123456789"
    return (parse_quantity(sigma)[1] or ONE) if is_number else source.unit(sigma)


def _signs(support: Support, bound: BoundLibrary, usable: Indices) -> Floats:
    """For each usable term: 0 outside the support, else its sign, or NaN if that is unknown."""
    if isinstance(support, Equation):
        support = {term: weight.magnitude for term, weight in support.coefficients.items()}
    if isinstance(support, str | sp.Expr) or not isinstance(support, Iterable):
        support = [support]
    signs = np.zeros(len(bound))
    for term in support:
        sign = support[term] if isinstance(support, Mapping) else np.nan
        if not isinstance(sign, Real):
            raise EqdiscError(f"The sign of {term} must be a number such as 1 or -1, not {sign!r}.")
        if bound.index[term] not in usable:
            raise EqdiscError(f"{term} is excluded on these rows. Take it out of the support.")
        signs[bound.index[term]] = np.sign(float(sign))
    return signs[usable]


def _irrepresentable(
    columns: Floats, signs: Floats, free: Flags, terms: list[sp.Expr]
) -> tuple[float, sp.Expr | None]:
    """The lasso always holds the terms that it does not penalise, so they count as active."""
    values = irrepresentable_values(columns, (signs != 0) | free, np.where(free, 0.0, signs))
    largest = float(values.max())
    is_reached = 1e-13 < largest < np.inf
    return largest, terms[int((values >= largest * (1 - 1e-9)).argmax())] if is_reached else None


def _relations(
    dependent: list[Dependency], rows: int, terms: list[sp.Expr], bound: BoundLibrary
) -> tuple[str, ...]:
    # As many columns as rows span everything, which says nothing about any one column.
    telling = [own for own in dependent if len(own.others) < max(rows, 2)]
    shortest = sorted(telling, key=lambda own: len(own.others))[:MOST_DEPENDENCIES]
    return tuple(dependency_text(own, terms, bound.variables) for own in shortest)


def _input_bias(procedure: Procedure, source: Source, usable: Indices) -> TermMap[Any]:
    """Half of each column's curvature times the variance of the noise, averaged over the rows."""
    if not procedure.input_errors:
        return TermMap({})
    design, bound = procedure.design, procedure.design.bound
    rows, used = design.rows(as_dataset(source))
    values: dict[str, Floats | float] = {**design.values, **rows.values}
    variances = {name: own.deviations(used) ** 2 for name, own in procedure.input_errors.items()}
    biases = {}
    for term in usable:
        curvatures = {
            name: derivative(derivative(bound.local[term], name), name) for name in variances
        }
        if any(curvature != 0 for curvature in curvatures.values()):
            shifts = [evaluate(curvatures[name], values) * variances[name] for name in variances]
            bias = float(np.nanmean(np.sum(shifts, axis=0))) / 2
            biases[bound.terms[term]] = quantity(bias, bound.term_units[term])
    return TermMap(biases)
