"""From the text of a formula to an equation whose constants have units, but no values yet."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.codegen.cfunctions import log2, log10

from eqdisc.data import Source
from eqdisc.equations import Constant, Equation, LeftSide, split_formula
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting.measurements.response import Response
from eqdisc.terms import (
    Condition,
    Localiser,
    Measure,
    arguments_of,
    as_term,
    evaluate,
    exact,
    in_table_units,
    infer_units,
    names_in,
    symbol,
)
from eqdisc.units import Unit, convert, parse_quantity

_E_AS_A_NAME = re.compile(r"(?<![\w.])e\b(?!\s*(\*\*|\^))")


@dataclass(frozen=True, eq=False)
class Formula:
    """An equation to be fitted.

    Attributes:
        starts: For each constant to fit, in the equation's order, its start or NaN.
    """

    law: Equation
    starts: Mapping[str, float]

    @classmethod
    def of(
        cls,
        source: Source,
        response: Response,
        formula: str | sp.Expr,
        start: Mapping[str, Any],
        constants: Mapping[str, Any],
    ) -> "Formula":
        if not isinstance(formula, str | sp.Expr):
            raise EqdiscError(f"A formula is text such as 'a*x + b', not {formula!r}.")
        given = {n: None if own is None else parse_quantity(own) for n, own in start.items()}
        table = _Table(
            tuple((name, source.unit(name)) for name in source.numeric_names),
            tuple(source.names),
            frozenset(name for name in source.numeric_names if source.has_unit(name)),
        )
        law = _unfitted(
            table,
            (response.left, response.unit, tuple(response.column_units.items())),
            formula,
            tuple((name, own and own[1]) for name, own in given.items()),
            tuple((name, parse_quantity(own)) for name, own in constants.items()),
        )
        starts = {name: math.nan for name, own in law.constants.items() if own.exact is None}
        for name, measure in given.items():
            if measure is not None:
                starts[name] = held(measure, law.constants[name])
                if not math.isfinite(starts[name]):
                    raise EqdiscError(f"The start of {name!r} must be a finite number, or None.")
        return cls(law, starts)


def held(measure: Measure, constant: Constant) -> float:
    """A value for a constant, as it is held. A plain number is in the unit in which it is shown."""
    (value, unit), display = measure, constant.display
    if unit is None:
        return value if display is None else display.held(value)
    is_width = display is not None and not display.offset
    return convert(value, unit, constant.unit, difference=is_width)


class _Table(NamedTuple):
    units: tuple[tuple[str, Unit], ...]
    names: tuple[str, ...]
    with_units: frozenset[str]


@lru_cache(maxsize=256)
def _unfitted(
    table: _Table,
    target: tuple[LeftSide, Unit, tuple[tuple[str, Unit], ...]],
    formula: str | sp.Expr,
    start: tuple[tuple[str, Unit | None], ...],
    constants: tuple[tuple[str, Measure], ...],
) -> Equation:
    """It is cached, as this takes longer than a small fit, and scripts repeat one formula."""
    (left, unit, target_columns), recorded = target, dict(table.units)
    started, fixed = dict(start), dict(constants)
    if isinstance(formula, str) and formula.partition("=")[0].strip(" `") == left.target:
        formula = formula.partition("=")[2] or formula
    # In a + b*x + ... + e*x**4 the last letter is a constant too; only e**x is the exponential.
    letter_e = ["e"] if isinstance(formula, str) and _E_AS_A_NAME.search(formula) else []
    term = as_term(formula, [*letter_e, *table.names, *started, *fixed])
    term = term.respelled(table.names, [*started, *fixed])
    variables = [name for name in table.names if name in term.names]
    unknown = sorted(term.names - {*variables, *fixed}, key=lambda name: (len(name), name))
    _check_names(table, left.target, variables, unknown, started, fixed)
    units = {name: recorded[name].working for name in variables}
    symbol_units = {**units, **dict(target_columns), left.target: unit}
    known: dict[str, Constant] = {}
    for name, own in started.items():
        if own is not None:
            units[name] = in_table_units((1.0, own), list(symbol_units.values()), True)[1]
    for name in (name for name in fixed if name in term.names):
        value, units[name] = in_table_units(fixed[name], list(symbol_units.values()))
        known[name] = Constant.given(exact(value), units[name])
    fitted = list(dict.fromkeys([*started, *unknown]))
    expr = as_ratios(term.expr, units, fitted)
    expr = with_references(expr, units, known, {*term.names, *table.names})
    units |= infer_units(expr, unit, units, [name for name in fitted if name not in units])
    everything = {name: Constant(1.0, units[name]) for name in fitted} | known
    terms, weights = split_formula(expr, list(everything), variables)
    conditions = term.conditions if expr == term.expr else _in_units(term.conditions, units)
    declared = {name: recorded[name] for name in symbol_units if name in table.with_units}
    try:
        law = Equation(
            left, terms, weights, symbol_units, everything, None, conditions, recorded=declared
        )
        for addend in sp.Add.make_args(expr):
            law.localise.in_unit(addend, unit)
    except EqdiscError as error:
        raise EqdiscError(f"The formula cannot give {left.target} in its unit. {error}") from None
    # Only the formula shows whether a fixed 120 °F is a temperature or a rise.
    rises = {
        name: Constant.given(exact(held(own, law.constants[name])), law.constants[name].unit)
        for name, own in fixed.items()
        if name in known and own[1] is not None and own[1].offset
    }
    return law.replace(constants={**law.constants, **rises}) if rises else law


def _check_names(
    table: _Table,
    target: str,
    variables: Sequence[str],
    unknown: Sequence[str],
    started: Collection[str],
    fixed: Collection[str],
) -> None:
    for name in variables:
        if name not in dict(table.units):
            raise EqdiscError(f"The column {name!r} does not hold numbers.")
    if list(variables) == [target]:
        raise EqdiscError(f"The formula has no column but its own target {target!r}.")
    for name in [*started, *fixed]:
        if name in table.names:
            raise EqdiscError(f"{name!r} is both a column and a constant; rename one.")
    for name in started:
        if name not in unknown:
            hint = suggestion(name, unknown)
            raise EqdiscError(f"{name!r} has a start but is not a constant to be fitted.{hint}")
    unused = [name for name in table.names if name not in (*variables, target)]
    for name in unknown:
        if name not in started and len(name) > 2 and get_close_matches(name, unused, cutoff=0.75):
            raise EqdiscError(
                f"{name!r} in the formula is not a column.{suggestion(name, unused)} If it is a "
                f"constant to fit, list it: start={{{name!r}: None}}."
            )
    if not unknown:
        raise EqdiscError("The formula has no constant to fit. Name one, as in 'a*x + b'.")


def as_ratios(expr: sp.Expr, units: Mapping[str, Unit], fitted: Sequence[str]) -> sp.Expr:
    """x**n/(k**n + x**n) as a function of x/k, so that k can have the unit of x."""
    powers = [own for own in expr.atoms(sp.Pow) if not own.exp.is_Rational and own.base.is_Symbol]
    for scale in sorted(
        (own for own in powers if own.base.name not in units or own.base.name in fitted), key=str
    ):
        alike = [own for own in powers if (own.exp / scale.exp).is_Rational]
        if any(
            own.base.name in units and not units[own.base.name].dimension.is_dimensionless
            for own in alike
        ):
            ratios = expr.xreplace({own: (own.base / scale.base) ** own.exp for own in alike})
            names = sorted(names_in(expr))
            trial = dict(
                zip(names, np.random.default_rng(0).uniform(1, 2, (len(names), 8)), strict=True)
            )
            if np.allclose(evaluate(ratios, trial), evaluate(expr, trial), rtol=1e-10, atol=0):
                return as_ratios(ratios, units, fitted)
    return expr


def with_references(
    expr: sp.Expr, units: dict[str, Unit], known: dict[str, Constant], taken: Collection[str]
) -> sp.Expr:
    """Divide by one unit where a logarithm or a fitted power is taken of a quantity.

    The new reference constants are added to ``units`` and ``known``.
    """
    if expr.is_Atom:
        return expr
    first, *rest = (with_references(part, units, known, taken) for part in arguments_of(expr))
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


def _in_units(conditions: Sequence[Condition], units: Mapping[str, Unit]) -> tuple[Condition, ...]:
    """The conditions as written, less those that make sense only in their rewritten form."""
    kept = []
    for condition in conditions:
        try:
            Localiser(units).condition(condition)
        except EqdiscError:
            continue
        kept.append(condition)
    return tuple(kept)
