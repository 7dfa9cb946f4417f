"""`Model`: an expression for plain numbers, with exact slopes by its constants and variables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.solvers.levenberg import Unknowns
from eqdisc.terms import Condition, Program, compiled, conditions_of, names_in


@dataclass(frozen=True, eq=False)
class Model:
    """A constant that appears in several places is one constant. Every other name is given.

    Attributes:
        bounds: The lowest and highest value of some constants.
        given: The values of names that are neither fitted nor columns.
        conditions: Domain conditions besides those that the expression shows.

    >>> a, k, t = sp.symbols("a k t")
    >>> Model(a * sp.exp(-k * t), ("a", "k")).unknowns.linear.tolist()
    [True, False]
    """

    expr: sp.Expr
    constants: tuple[str, ...]
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    given: Mapping[str, float] = field(default_factory=dict)
    conditions: tuple[Condition, ...] = ()

    @cached_property
    def program(self) -> Program:
        return compiled(self.expr)

    @cached_property
    def unknowns(self) -> Unknowns:
        linear = _linear(self.program, self.constants)
        limits = [self.bounds.get(name, (-math.inf, math.inf)) for name in self.constants]
        lower, upper = np.reshape(limits, (-1, 2)).T
        is_linear = np.array([name in linear for name in self.constants], dtype=bool)
        return Unknowns(is_linear & (lower < upper), lower, upper)

    @cached_property
    def domain(self) -> tuple[Condition, ...]:
        """The conditions that the constants can break."""
        return _domain(self.expr, self.constants, self.conditions)

    def named(self, points: Floats) -> dict[str, Any]:
        """The given values, and one point's constants, or columns for points[start, constant]."""
        values = points if points.ndim == 1 else points.T[..., None]
        return {**self.given, **dict(zip(self.constants, values, strict=True))}

    def slopes(self, values: Mapping[str, Any], by: tuple[str, ...] = ()) -> tuple[Any, list[Any]]:
        """The value and its slope by some names. Constants too may be arrays, as of rows."""
        return self.program.slopes(values, by)


@dataclass(frozen=True, eq=False)
class Restriction:
    """An expression of the constants that must be zero, or at least zero, at each of some places.

    Attributes:
        text: What the user wrote.
        places: A column for each variable of the expression, if it has any.
    """

    text: str
    expr: sp.Expr
    is_equality: bool
    places: Mapping[str, Floats] = field(default_factory=dict)

    def linearised(self, model: Model, values: Floats) -> tuple[Floats, Floats]:
        """Its value at each place, and Floats[place, constant] of slopes."""
        named = {**model.named(values), **self.places}
        value, slopes = compiled(self.expr).slopes(named, model.constants)
        table = np.array(np.broadcast_arrays(np.atleast_1d(value), *slopes))
        return table[0], table[1:].T


@lru_cache(maxsize=1024)
def _linear(program: Program, constants: tuple[str, ...]) -> frozenset[str]:
    """Of a*b*x, only the first is linear, as they are to be solved for together."""
    linear: list[str] = []
    for name in constants:
        if program.is_linear_in([*linear, name]):
            linear.append(name)
    return frozenset(linear)


@lru_cache(maxsize=1024)
def _domain(
    expr: sp.Expr, constants: tuple[str, ...], further: tuple[Condition, ...]
) -> tuple[Condition, ...]:
    every = dict.fromkeys((*conditions_of(expr), *further))
    return tuple(own for own in every if names_in(own.expr).intersection(constants))
