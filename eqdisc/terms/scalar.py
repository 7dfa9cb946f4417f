"""Expressions as a function of one point, for integrators that call it thousands of times.

`Program` pays NumPy's overhead on every operation, which is right for columns and wrong for a
single point. Here the operations become straight-line Python on floats. Its source holds only
numbered slots and operators: names, numbers and functions are passed in, and never written out.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.terms.functions import BY_HEAD, arguments_of

PointFunction: TypeAlias = Callable[[Floats, float, Sequence[float]], list[float]]

_LARGEST_POWER_BY_MULTIPLICATION = 8
_SOURCE = """
def function(states, time, others):
    [{states}] = states.tolist()
    [{others}] = others
    try:
        {steps}
        return [{results}]
    except ZeroDivisionError:
        return undefined
"""


@lru_cache(maxsize=256)
def point_function(
    expressions: tuple[sp.Expr, ...], states: tuple[str, ...], time: str, others: tuple[str, ...]
) -> PointFunction:
    """The expressions as a function of the states, the time and the other names' values.

    >>> import numpy as np
    >>> x, k, t = sp.symbols("x k t")
    >>> point_function((k * x**2 + sp.cos(t),), ("x",), "t", ("k",))(np.array([3.0]), 0.0, [2.0])
    [19.0]
    """
    names = {name: f"given{place}" for place, name in enumerate((*states, *others))}
    writer = _Writer(names | {time: "time"})
    results = ", ".join(map(writer.slot, expressions))
    source = _SOURCE.format(
        states=", ".join(names[name] for name in states),
        others=", ".join(names[name] for name in others),
        steps="; ".join(writer.steps) or "pass",
        results=results,
    )
    scope = {"__builtins__": {}, "ZeroDivisionError": ZeroDivisionError, **writer.objects}
    scope["undefined"] = [math.nan] * len(expressions)
    exec(source, scope)
    function: PointFunction = scope["function"]
    return function


class _Writer:
    def __init__(self, names: dict[str, str]) -> None:
        self._names = names
        self._slots: dict[sp.Expr, str] = {}
        self.steps: list[str] = []
        self.objects: dict[str, Any] = {}

    def slot(self, expr: sp.Expr) -> str:
        if expr.is_Symbol:
            return self._names[expr.name]
        if expr.is_number:
            return self._object(float(expr))
        if expr not in self._slots:
            operation = self._operation(expr)
            self._slots[expr] = f"step{len(self.steps)}"
            self.steps.append(f"{self._slots[expr]} = {operation}")
        return self._slots[expr]

    def _object(self, value: Any) -> str:
        name = f"object{len(self.objects)}"
        self.objects[name] = value
        return name

    def _operation(self, expr: sp.Expr) -> str:
        if (
            expr.is_Pow
            and expr.exp.is_Integer
            and abs(expr.exp) <= _LARGEST_POWER_BY_MULTIPLICATION
        ):
            product = " * ".join([self.slot(expr.base)] * abs(int(expr.exp)))
            return product if expr.exp > 0 else f"1.0 / ({product})"
        operands = [self.slot(argument) for argument in arguments_of(expr)]
        if expr.is_Add or expr.is_Mul:
            return (" + " if expr.is_Add else " * ").join(operands)
        return f"{self._object(_scalar_version(expr))}({', '.join(operands)})"


def _scalar_version(expr: sp.Expr) -> Callable[..., float]:
    numeric: Any = math.pow
    is_reciprocal = False
    if not expr.is_Pow:
        function = BY_HEAD[expr.func]
        builtin = {"abs": abs, "max": max, "min": min, "heaviside": _heaviside}.get(function.name)
        numeric = builtin or getattr(math, function.ufunc_name, None) or function.ufunc
        is_reciprocal = function.reciprocal

    def call(*values: float) -> float:
        try:
            value = float(numeric(*values))
        except ValueError:
            return math.nan
        except OverflowError:
            value = math.inf
        return 1 / value if is_reciprocal else value

    return call


def _heaviside(value: float) -> float:
    return 0.5 if value == 0 else float(value > 0)
