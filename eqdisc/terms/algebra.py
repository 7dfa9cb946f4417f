"""Small symbolic jobs, each far cheaper than SymPy's general version."""

from collections.abc import Mapping
from functools import lru_cache

import sympy as sp

from eqdisc.terms.dimensions import rebuilt
from eqdisc.terms.functions import arguments_of


def names_in(*expressions: sp.Expr) -> set[str]:
    return {symbol.name for expr in expressions for symbol in expr.free_symbols}


def expression_size(expr: sp.Expr) -> int:
    """The number of variables, numbers and operations in an expression; signs are free.

    >>> x = sp.Symbol("x")
    >>> expression_size(2 * x - x**2 / 2)
    9
    """
    parts = [part for part in arguments_of(expr) if not (expr.is_Mul and part == -1)]
    operations = len(parts) - 1 if expr.is_Add or expr.is_Mul else 1
    return operations + sum(expression_size(part) for part in parts)


def substitute(expr: sp.Expr, values: Mapping[str, sp.Expr]) -> sp.Expr:
    """Replace symbols by name, keeping the shape of the expression."""
    if expr.is_Atom:
        return values.get(expr.name, expr) if expr.is_Symbol else expr
    arguments = [substitute(part, values) for part in arguments_of(expr)]
    return expr if tuple(arguments) == arguments_of(expr) else rebuilt(expr.func, arguments)


@lru_cache(maxsize=1024)
def derivative(expr: sp.Expr, name: str) -> sp.Expr:
    """The partial derivative for real variables, with steps taken as flat."""
    factors = list(sp.Mul.make_args(expr))
    if sp.Symbol(name) in factors:
        # A plain coefficient needs no product rule, which is slow in SymPy.
        factors.remove(sp.Symbol(name))
        if name not in names_in(*factors):
            return sp.Mul(*factors)
    if not expr.has(sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min):
        return expr.diff(sp.Symbol(name))
    stand_ins = {call: sp.Dummy(real=True) for call in expr.atoms(sp.Abs, sp.sign, sp.Heaviside)}
    flat = expr.xreplace(stand_ins)
    total = flat.diff(sp.Symbol(name))
    for call, stand_in in stand_ins.items():
        if call.func is sp.Abs and flat.has(stand_in):
            inner = call.args[0]
            total += flat.diff(stand_in) * sp.sign(inner, evaluate=False) * derivative(inner, name)
    return total.xreplace({stand_in: call for call, stand_in in stand_ins.items()})


def parity(expr: sp.Expr, name: str) -> int | None:
    """1 if the expression is even in the variable, -1 if it is odd, and None if it is neither."""
    variable = sp.Symbol(name)
    expr = expr.replace(sp.Abs, sp.Abs).replace(sp.sign, sp.sign)
    mirrored = expr.xreplace({variable: -variable})
    for sign in (1, -1):
        if mirrored == sign * expr:
            return sign
    if expr.has(sp.Add):
        for sign in (1, -1):
            if sp.signsimp(mirrored - sign * expr) == 0:
                return sign
    return None
