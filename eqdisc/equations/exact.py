"""`equation`: an exact Equation written by hand, without data."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.equations.calculation.outside import measurement, outside_constants
from eqdisc.equations.parts.constant import Constant, constant_names
from eqdisc.equations.parts.details import LeftSide
from eqdisc.equations.parts.record import split_formula
from eqdisc.equations.result import Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.noise import Uncertainty
from eqdisc.terms import Localiser, as_term, exact, names_in, parse
from eqdisc.units import ONE, convert, parse_unit


def equation(
    text: str | sp.Expr | sp.Eq,
    units: Mapping[str, Any] | None = None,
    constants: Mapping[str, Any] | None = None,
) -> Equation:
    """An exact equation. Without a left side, the target is called y (or f, if y is in use).

    Args:
        text: Such as ``"y = 2*x - x**2/2"``, or a SymPy expression or ``Eq``.
        units: The unit of each variable. If the target has one, each plain coefficient takes
            the unit that its term needs.
        constants: Named quantities, such as ``{"k": "50 N/m"}``. One may have an error: as text
            with ±, a ``Constant``, or a number of the ``uncertainties`` package.

    >>> print(equation("y = 2*x - x**2/2"))
    y = 2*x - x**2/2
    >>> print(equation("h = 45 - 4.9*t**2", units={"h": "m", "t": "s"}))
    h = 45 m - (4.9 m/s²)*t**2
    """
    units, constants = units or {}, constants or {}
    target, right = _sides(text)
    term = as_term(right, [*units, *constants])
    variables = sorted(term.names - constants.keys())
    target = target or ("f" if "y" in term.names else "y")
    for name in units.keys() - {target, *variables}:
        hint = suggestion(name, [target, *variables])
        raise EqdiscError(f"A unit is given for {name!r}, which is not in the equation.{hint}")
    symbol_units = {name: parse_unit(units.get(name)).working for name in variables}
    used = {name: value for name, value in constants.items() if name in term.names}
    named, factor = outside_constants(used, list(symbol_units.values()))
    localise = Localiser({**symbol_units, **{name: c.unit for name, c in named.items()}})
    terms, weights = split_formula(term.expr, list(named), variables)
    if target in units or target in variables:
        symbol_units[target] = parse_unit(units.get(target)).working
    else:
        symbol_units[target] = localise(term.expr)[1] if terms else ONE
    new_names = iter(constant_names(len(terms), {*symbol_units, *named}))
    symbols = []
    for part, weight in zip(terms, weights, strict=True):
        if not names_in(weight):
            name, own = next(new_names), localise(part)[1]
            fits = own.dimension == symbol_units[target].dimension
            named[name] = Constant.given(weight, ONE if fits else symbol_units[target] / own)
            weight = sp.Symbol(name)
        symbols.append(weight)
    factor = np.pad(factor, ((0, len(named) - len(factor)), (0, 0)))
    known = Uncertainty(factor, math.inf, basis="declared sigma") if factor.size else None
    law = Equation(
        LeftSide(target), terms, tuple(symbols), symbol_units, named, known, term.conditions
    )
    law = law.replace(recorded={name: parse_unit(unit) for name, unit in units.items()})
    law = _with_differences(law, used)
    law.form  # noqa: B018 - building it checks the dimensions now, not at the first use
    return law


def _with_differences(law: Equation, given: Mapping[str, Any]) -> Equation:
    """An amplitude or a width of "120 °F" is a difference, as it is where a law is printed."""
    constants = dict(law.constants)
    for name, value in given.items():
        size, unit, _ = measurement(value)
        old = constants[name]
        if unit and unit.offset and old.display and not old.display.offset:
            size = convert(size, unit, old.unit, difference=True)
            constants[name] = replace(old, magnitude=size, exact=old.exact and exact(size))
    return law.replace(constants=constants)


def _sides(text: str | sp.Expr | sp.Eq) -> tuple[str | None, str | sp.Expr]:
    if isinstance(text, sp.Eq):
        left, right = text.args
    elif isinstance(text, str) and "=" in text:
        written, _, right = text.replace("==", "=").partition("=")
        left = parse(written, ["e", "pi"])
    else:
        return None, text
    if not left.is_Symbol:
        raise EqdiscError("The left side of an equation must be one name, as in 'y = 2*x'.")
    return left.name, right.strip() if isinstance(right, str) else right
