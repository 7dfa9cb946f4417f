"""Terms of a partial differential equation in their short form, such as ∇²(u**3)."""

import sympy as sp

from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.derivatives import Derivatives, Orders
from eqdisc.equations.parts.record import EquationRecord


def with_operators(law: EquationRecord, notation: TextNotation) -> dict[sp.Expr, sp.Expr]:
    """Teach the notation each derivative. Returns a symbol for each sum that has a short form."""
    names = Derivatives.among(law.left.axes, law.symbol_units)

    def partial(operand: str, orders: Orders) -> str:
        axes = names.suffix(orders)
        return notation.partial(operand, {axis: axes.count(axis) for axis in axes})

    for name, (field, orders) in names.used_by(*law.terms).items():
        if notation.name(field) != f"`{field}`":
            notation.spelled[name] = partial(notation.name(field), orders)
    symbols = {}
    for term in (term for term in law.terms if term.is_Add):
        parts = names.parts(term)
        factor, orders, function = parts[0]
        operand, power = notation.print(function), sum(orders) // 2
        operand = operand if function.is_Symbol else notation.bracketed(operand)
        if len(parts) == 1 == factor:
            text = partial(operand, orders)
        elif 0 < power <= 3 and set(parts) == set(names.laplacian(power, function)):
            text = notation.laplacian(operand, power)
        else:
            continue
        notation.spelled[text], symbols[term] = text, sp.Symbol(text)
    return symbols
