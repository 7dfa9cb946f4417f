"""Building SymPy expressions from outside input, within limits that keep SymPy quick.

SymPy evaluates numbers exactly as soon as it meets them, so 9**9**9 or 12**0.623456789 would
take hours. Every node from a user or a saved file goes through `apply`, which looks first.
"""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import sympy as sp

from eqdisc.errors import EqdiscError
from eqdisc.terms.evaluation import evaluate
from eqdisc.terms.functions import BY_HEAD, arguments_of

MAX_DEPTH = 40
MAX_EXPONENT = 200
MAX_NUMBER_BITS = 2200


def symbol(name: str) -> sp.Symbol:
    """The symbol of a column or constant. It has no assumptions, so users' own symbols equal it."""
    return sp.Symbol(name)


def exact(number: float | str) -> sp.Rational:
    """A decimal as the fraction it was written for, which SymPy never rewrites."""
    decimal = Decimal(number if isinstance(number, str) else repr(float(number)))
    if not decimal.is_finite() or (decimal and not -308 <= decimal.adjusted() <= 307):
        raise EqdiscError(f"The number {str(number)[:40]} is outside the range 1e-308 to 1e308.")
    if len(decimal.as_tuple().digits) > 308:
        raise EqdiscError("A number has more than 308 digits.")
    return sp.Rational(*decimal.as_integer_ratio()) if decimal else sp.S.Zero


def apply(head: Any, arguments: Sequence[sp.Expr]) -> sp.Expr:
    """``head(*arguments)``, refused if it is undefined or past a limit."""
    if head is sp.Pow:
        result = _power(*arguments)
    elif head in (sp.Add, sp.Mul):
        result = head(*arguments)
    else:
        result = _call(head, arguments)
    _check_numbers(result)
    return result


def checked(expr: sp.Expr, depth: int = 0) -> sp.Expr:
    """A user's SymPy expression with plain symbols and exact numbers, within the same limits."""
    if depth > 2 * MAX_DEPTH:
        raise EqdiscError(f"An expression is nested more than {MAX_DEPTH} levels deep.")
    if expr.is_Symbol:
        return symbol(expr.name)
    if expr.is_Float:
        return exact(float(expr))
    if expr.is_Rational or expr in (sp.pi, sp.E):
        _check_numbers(expr)
        return expr
    if expr.func not in BY_HEAD and expr.func not in (sp.Add, sp.Mul, sp.Pow):
        raise EqdiscError(
            f"{expr.func.__name__} cannot be used in a term. Terms are made of real numbers, "
            f"arithmetic and the functions {', '.join(f.name for f in BY_HEAD.values())}."
        )
    arguments = [checked(part, depth + 1) for part in arguments_of(expr)]
    if expr.func is sp.Heaviside and (at_zero := expr.args[1]) != sp.S.Half:
        if at_zero not in (0, 1):
            raise EqdiscError(f"A step is 0, 1/2 or 1 at zero, not {at_zero}.")
        arguments = [apply(sp.sign, arguments) + at_zero - sp.S.Half]
    return apply(expr.func, arguments)


def _value(number: sp.Expr) -> float:
    value = float(evaluate(number, {}))
    if not math.isfinite(value):
        raise EqdiscError("A part made of numbers alone is undefined or too large.")
    return value


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base is sp.E:
        return _call(sp.exp, [exponent])
    if not exponent.is_number:
        if base.is_number and _value(base) <= 0:
            raise EqdiscError("A number raised to a variable power must be positive.")
        return sp.Pow(base, exponent)
    if not exponent.is_Rational:
        exponent = exact(_value(exponent))
    if abs(exponent) > (308 if base == 10 else MAX_EXPONENT):
        raise EqdiscError(f"An exponent is {float(exponent):g}; the limit is {MAX_EXPONENT}.")
    if base.is_number:
        _value(sp.Pow(base, exponent, evaluate=False))
    if exponent.is_Integer:
        return sp.Pow(base, exponent)
    number, rest = base.as_independent(*base.free_symbols, as_Add=False)
    if base.is_number:
        number, rest = base, sp.S.One
    if abs(number) == 1 or (number.is_Rational and exponent.q <= 3 and _bits(number) < 64):
        return sp.Pow(base, exponent)
    sign = 1 if _value(number) >= 0 else -1
    size = exact(_value(sp.Pow(sign * number, exponent, evaluate=False)))
    return size * sp.Pow(sign * rest, exponent)


def _call(head: Any, arguments: Sequence[sp.Expr]) -> sp.Expr:
    if all(argument.is_number for argument in arguments):
        values = [_value(argument) for argument in arguments]
        if head in (sp.Max, sp.Min):
            return exact(max(values) if head is sp.Max else min(values))
        value = _value(head(*arguments, evaluate=False))
        if head in (sp.log, sp.exp) and arguments[0].is_Rational:
            return head(*arguments)
        return exact(value)
    if head is sp.exp:
        return _exponential(arguments[0])
    # These simplify by way of complex parts, which real columns do not have.
    return head(*arguments, evaluate=head not in (sp.Abs, sp.sign, sp.atan2))


def _exponential(argument: sp.Expr) -> sp.Expr:
    """SymPy turns exp(n*log(u)) into u**n unasked, so that step is taken here, with its checks."""
    powers, remaining = [], []
    for addend in sp.Add.make_args(argument):
        if addend.is_number:
            remaining.append(addend if addend.is_Rational else exact(_value(addend)))
            continue
        number, rest = addend.as_independent(*addend.free_symbols, as_Add=False)
        if rest.func is sp.log:
            powers.append(_power(rest.args[0], number))
        else:
            remaining.append(addend)
    return sp.Mul(*powers, sp.exp(sp.Add(*remaining)))


def _bits(number: sp.Rational) -> int:
    return int(max(abs(number.p), number.q).bit_length())


def _check_numbers(expr: sp.Expr) -> None:
    """Look as deep as one operation can change: the addends, and the factors of each."""
    for addend in sp.Add.make_args(expr):
        for factor in sp.Mul.make_args(addend):
            if factor in (sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
                raise EqdiscError("The expression is not a real number; is it divided by zero?")
            if factor.is_Rational and (_bits(factor) > MAX_NUMBER_BITS or abs(factor) > 10**308):
                raise EqdiscError("A number in the expression is too large or has too many digits.")
            if factor.is_Pow and factor.exp.is_Rational and abs(factor.exp) > MAX_EXPONENT:
                size = float(factor.exp)
                raise EqdiscError(f"An exponent is {size:g}; the limit is {MAX_EXPONENT}.")
