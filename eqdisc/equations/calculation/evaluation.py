"""An equation's value on plain numbers. An implicit one is solved row by row."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.solvers.roots import find_roots
from eqdisc.terms import compiled, derivative

Values: TypeAlias = Mapping[str, Floats | float]


def evaluated(law: EquationRecord, values: Values, rows: int) -> Floats:
    """The prediction in ``law.unit``; NaN where there is none."""
    symbols = completed(law, values, rows)
    result = sp.Symbol(law.target) if law.unknown == law.target else law.form
    return compiled(result).columns(symbols, rows)[:, 0]


def completed(law: EquationRecord, values: Values, rows: int) -> dict[str, Floats | float]:
    """The variables, with the constants and the solution of an implicit equation beside them."""
    symbols = {**values, **law.values}
    name = law.unknown
    if name is None:
        return symbols
    program = compiled(*mismatch(law))

    def value_and_slope(guess: Floats) -> tuple[Floats, Floats]:
        value, slope = program.columns(symbols | {name: guess}, rows).T
        return value, slope

    return symbols | {name: find_roots(value_and_slope, np.full(rows, first_guess(law)))}


def mismatch(law: EquationRecord) -> tuple[sp.Expr, sp.Expr]:
    """What is zero at the solution of an implicit equation, and its slope by the unknown."""
    assert law.unknown is not None
    difference = sp.Symbol(law.unknown) - law.form
    return difference, derivative(difference, law.unknown)


def first_guess(law: EquationRecord) -> float:
    """Starting amid the measurements finds their branch of an equation with several solutions."""
    return law.metrics.mean if law.metrics else 0.0


def feedback(law: EquationRecord, symbols: Values, rows: int) -> Floats | float:
    """What turns a slope of f into one of y, where y = f(y): 1/(1 - df/dy)."""
    if law.unknown is None:
        return 1.0
    with np.errstate(divide="ignore"):
        return 1 / compiled(mismatch(law)[1]).columns(symbols, rows)
