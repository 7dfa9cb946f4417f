"""`fit_formula`: the constants of a formula whose shape the user knows."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import log2, log10

from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import Constant, Equation, FitDetails, Metrics, Review, split_formula
from eqdisc.errors import EqdiscError, mapping_of, suggestion
from eqdisc.fitting.formula_search import best_constants
from eqdisc.fitting.notes import dropped_notes, error_notes, pole_notes, remote_notes
from eqdisc.fitting.planning import Target, check_options
from eqdisc.fitting.procedure import Errors
from eqdisc.fitting.residuals import residual_review
from eqdisc.fitting.response import Response
from eqdisc.fitting.rows import Rows, no_rows_error
from eqdisc.fitting.uncertainty import NoiseModel, linearised, with_linearised_uncertainty
from eqdisc.fitting.weighting import Weighting
from eqdisc.terms import (
    Localiser,
    arguments_of,
    as_term,
    exact,
    in_table_units,
    infer_units,
    names_in,
    require,
    symbol,
)
from eqdisc.units import Unit, parse_quantity

_E_AS_A_NAME = re.compile(r"(?<![\w.])e\b(?!\s*(\*\*|\^))")


def fit_formula(
    data: Any,
    target: Target,
    formula: str | sp.Expr,
    start: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    sigma: Any = None,
    weights: Any = None,
    errors: Errors = "auto",
    search: bool = True,
    seed: int = 0,
) -> Equation:
    """Minimise the weighted squared error of a formula over its constants.

    Every name that is not a column is a constant to fit, and takes the unit that the formula needs.
    A logarithm or fitted power of a quantity is taken of its ratio to one of the data's units.

    Args:
        start: A starting number or quantity for every fitted constant; None for one whose start
            should come from the data. If it is omitted, all starts come from the data.
        constants: Names with fixed values, such as ``{"g": "9.81 m/s^2"}``.
        sigma: As for ``fit``, as are ``weights`` and ``errors``.
        search: Whether to try starts from the data too when all starts are given.

    >>> import numpy as np
    >>> t = np.linspace(0, 10, 20)
    >>> print(fit_formula({"t [s]": t, "U [V]": 5 * np.exp(-t / 2)}, "U", "U0*exp(-t/tau)"))
    U = (5 V)*exp(-t/(2 s))
    """
    check_options({"errors": errors, "seed": seed})
    start = mapping_of(start, "start", "{'a': 1}")
    constants = mapping_of(constants, "constants", "{'g': '9.81 m/s^2'}")
    dataset = as_dataset(data)
    response = Response.of(dataset, target)
    law, starts = _unfitted(dataset, response, formula, start, constants)
    weighting = Weighting.of(dataset, response.recorded, sigma, weights)
    rows, used = Rows.of(dataset, law.variables, [response], [weighting])
    if not len(rows):
        raise no_rows_error(rows.dropped, [*law.variables, response.name])
    if len(rows) < len(starts):
        raise EqdiscError(
            f"The formula has {len(starts)} constants to fit, but there are only {len(rows)} "
            "usable rows. Add rows, or fix some constants with constants={...}."
        )
    for condition in law.domain:
        if not names_in(condition.expr) & starts.keys():
            require(condition, {**rows.values, **law.values}, used, "The formula")
    values, converged = best_constants(law, rows, starts, search, seed)
    fitted = {name: Constant(value, law.constants[name].unit) for name, value in values.items()}
    law = law.replace(constants={**law.constants, **fitted}, ranges=rows.ranges())
    fixed = [name not in starts for name in law.constants]
    noise = NoiseModel(sigma is not None, errors)
    law, undetermined = with_linearised_uncertainty(law, rows, noise, fixed)
    own = linearised(law, rows)
    law = law.replace(
        metrics=Metrics.of(rows.observed[0], rows.observed[0] - own.prediction, law.unit),
        details=FitDetails(
            len(rows),
            rows.dropped,
            "fit_formula",
            converged=converged,
            origins=dataset.origins(law.variables),
        ),
    )

    weighted_error = float(own.residuals @ own.residuals)

    def review() -> Review:
        # Taken afresh, so that an equation holds no copy of the rows until its notes are read.
        rows, _ = Rows.of(dataset, law.variables, [response], [weighting])
        pattern = residual_review(law, rows, dataset, weighting.columns(dataset))
        notes = [*dataset.notes, *dropped_notes(rows.dropped, len(rows)), *pole_notes(law)]
        notes += remote_notes(law) if undetermined or not converged else []
        notes += error_notes(law, weighted_error, undetermined)
        return Review((*notes, *pattern.notes), (), pattern.missing_term)

    return law.replace(review=review).recorded_in(dataset)


def _unfitted(
    data: Dataset,
    response: Response,
    formula: str | sp.Expr,
    start: Mapping[str, Any],
    constants: Mapping[str, Any],
) -> tuple[Equation, dict[str, float | None]]:
    """The equation with the units of all its constants, and the start of each one to be fitted."""
    if isinstance(formula, str) and formula.partition("=")[0].strip(" `") == response.name:
        formula = formula.partition("=")[2] or formula
    # In a + b*x + ... + e*x**4 the last letter is a constant too; only e**x is the exponential.
    letter_e = ["e"] if isinstance(formula, str) and _E_AS_A_NAME.search(formula) else []
    term = as_term(formula, [*letter_e, *data.names, *start, *constants])
    variables = [name for name in data.names if name in term.names]
    unknown = sorted(term.names - {*variables, *constants}, key=lambda name: (len(name), name))
    _check_names(data, response, variables, unknown, start, constants)
    units = {name: data.unit(name).working for name in variables}
    symbol_units = {**units, **response.column_units, response.name: response.unit}
    known: dict[str, Constant] = {}
    starts: dict[str, float | None] = dict.fromkeys(start or unknown)
    for name, given in {**start, **constants}.items():
        if given is not None and name in term.names:
            value, unit = parse_quantity(given)
            if unit is not None or name in constants:
                value, units[name] = in_table_units(
                    (value, unit), list(symbol_units.values()), name in starts
                )
            if name in constants:
                known[name] = Constant.given(exact(value), units[name])
            else:
                starts[name] = value
    expr = _with_references(term.expr, units, known, {*term.names, *data.names})
    open_units = [name for name in starts if name not in units]
    units |= infer_units(expr, response.unit, units, open_units)
    everything = {name: Constant(1.0, units[name]) for name in starts} | known
    terms, weights = split_formula(expr, list(everything), variables)
    law = Equation(response.left, terms, weights, symbol_units, everything, None, term.conditions)
    try:
        law.form  # noqa: B018 - building it checks the dimensions
    except EqdiscError as error:
        raise EqdiscError(f"The formula cannot give {response.name} in its unit. {error}") from None
    return law, starts


def _check_names(
    data: Dataset,
    response: Response,
    variables: Sequence[str],
    unknown: Sequence[str],
    start: Mapping[str, Any],
    constants: Mapping[str, Any],
) -> None:
    if response.name in variables:
        raise EqdiscError(f"The formula contains its own target {response.name!r}; solve for it.")
    for name in [*start, *constants]:
        if name in data.names:
            raise EqdiscError(f"{name!r} is both a column and a constant; rename one.")
    for name in start:
        if name not in unknown:
            hint = suggestion(name, unknown)
            raise EqdiscError(f"{name!r} has a start but is not a constant to be fitted.{hint}")
    unused = [name for name in data.names if name not in (*variables, response.name)]
    for name in unknown:
        is_typo = len(name) > 2 and get_close_matches(name, unused, cutoff=0.75)
        if name not in start if start else is_typo:
            raise EqdiscError(
                f"{name!r} in the formula is not a column.{suggestion(name, unused)} If it is a "
                f"constant to fit, list it: start={{{name!r}: None}}."
            )
    if not unknown:
        raise EqdiscError("The formula has no constant to fit. Name one, as in 'a*x + b'.")


def _with_references(
    expr: sp.Expr, units: dict[str, Unit], known: dict[str, Constant], taken: Collection[str]
) -> sp.Expr:
    """Divide by one unit where a logarithm or a fitted power is taken of a quantity.

    The new reference constants are added to ``units`` and ``known``.
    """
    if expr.is_Atom:
        return expr
    first, *rest = (_with_references(part, units, known, taken) for part in arguments_of(expr))
    needs_pure = expr.func in (sp.log, log10, log2) or (expr.is_Pow and not expr.exp.is_Rational)
    if needs_pure and names_in(first) <= units.keys():
        unit = Localiser(units)(first)[1]
        if not unit.dimension.is_dimensionless:
            name = f"{min(names_in(first))}_ref"
            while name in taken or units.get(name, unit) != unit:
                name += "_"
            units[name], known[name] = unit, Constant.given(sp.S.One, unit)
            first /= symbol(name)
    return expr if (first, *rest) == arguments_of(expr) else expr.func(first, *rest)
