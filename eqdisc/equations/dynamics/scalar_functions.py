"""Expressions as functions of one point, for integrators that call them thousands of times.

`Program` pays NumPy's overhead on every operation, which is right for columns and wrong for a
single point. These closures work on Python floats, and no source text is ever generated or run.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import sympy as sp

from eqdisc.terms import BY_HEAD, arguments_of

PointFunction: TypeAlias = Callable[[Sequence[float]], float]

_LARGEST_POWER_BY_MULTIPLICATION = 8


def point_function(expr: sp.Expr, places: Mapping[str, int]) -> PointFunction:
    """`expr` as a function of a list that holds each symbol's value at its place.

    >>> x, y = sp.symbols("x y")
    >>> point_function(2 * x * y**2 + sp.cos(x - 1), {"x": 0, "y": 1})([1.0, 3.0])
    19.0
    """
    products = [_product(addend, places) for addend in sp.Add.make_args(expr)]

    def total(point: Sequence[float]) -> float:
        result = 0.0
        for value, indices, functions in products:
            for index in indices:
                value *= point[index]
            for function in functions:
                value *= function(point)
            result += value
        return result

    return total


def _product(
    expr: sp.Expr, places: Mapping[str, int]
) -> tuple[float, list[int], list[PointFunction]]:
    """A product as a number, the places of its plain factors, and its other factors."""
    number, indices, functions = 1.0, [], []
    for factor in sp.Mul.make_args(expr):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if factor.is_number:
            number *= float(factor)
        elif base.is_Symbol and power.is_Integer and 0 < power <= _LARGEST_POWER_BY_MULTIPLICATION:
            indices += [places[base.name]] * int(power)
        elif factor.is_Add:
            functions.append(point_function(factor, places))
        else:
            functions.append(_call(factor, places))
    return number, indices, functions


def _call(expr: sp.Expr, places: Mapping[str, int]) -> PointFunction:
    arguments = [point_function(argument, places) for argument in arguments_of(expr)]
    function = math.pow if expr.is_Pow else _scalar_version(expr)

    def call(point: Sequence[float]) -> float:
        try:
            return function(*[argument(point) for argument in arguments])
        except (ValueError, ZeroDivisionError):
            return math.nan
        except OverflowError:
            return math.inf

    return call


def _scalar_version(expr: sp.Expr) -> Callable[..., float]:
    function = BY_HEAD[expr.func]
    builtin = {"abs": abs, "max": max, "min": min, "heaviside": _heaviside}.get(function.name)
    numeric: Any = builtin or getattr(math, function.ufunc_name, None) or function.ufunc
    if function.reciprocal:
        return lambda value: 1 / float(numeric(value))
    return lambda *values: float(numeric(*values))


def _heaviside(value: float) -> float:
    return 0.5 if value == 0 else float(value > 0)
