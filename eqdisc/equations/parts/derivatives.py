"""Symbols such as u_xx, and terms in them as derivatives of functions of the fields."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from math import factorial, prod
from typing import NamedTuple, TypeAlias

import sympy as sp

from eqdisc.terms import derivative, names_in, symbol
from eqdisc.units import Unit

Orders: TypeAlias = tuple[int, ...]
"""How often to differentiate along each axis, the time first."""


class DerivativePart(NamedTuple):
    """A number times a derivative of a function. A term is a sum of parts."""

    factor: sp.Expr
    orders: Orders
    function: sp.Expr


@dataclass(frozen=True)
class Derivatives:
    """The derivatives of some fields along some axes, of which the time is the first."""

    axes: tuple[str, ...]
    fields: tuple[str, ...]

    @classmethod
    def among(cls, axes: tuple[str, ...], names: Collection[str]) -> "Derivatives":
        """For names that hold the axes, the fields and some of their derivatives."""
        every = cls(axes, tuple(name for name in names if name not in axes))
        return cls(axes, tuple(name for name in every.fields if not every.meaning(name)))

    def suffix(self, orders: Orders) -> list[str]:
        letters = [axis for axis, n in zip(self.axes, orders, strict=True) for _ in range(n)]
        return letters[orders[0] :] + letters[: orders[0]]

    def name(self, field: str, orders: Orders) -> str:
        return f"{field}_{''.join(self.suffix(orders))}" if any(orders) else field

    def meaning(self, name: str) -> tuple[str, Orders] | None:
        """The field and the orders of a name such as u_xx; None for any other name."""
        pattern = "|".join(map(re.escape, sorted(self.axes, key=len, reverse=True)))
        for field in (field for field in self.fields if name.startswith(f"{field}_")):
            letters = re.findall(pattern, name[len(field) :])
            orders = tuple(letters.count(axis) for axis in self.axes)
            if self.name(field, orders) == name:
                return field, orders
        return None

    def used_by(self, *terms: sp.Expr) -> dict[str, tuple[str, Orders]]:
        return {name: own for name in sorted(names_in(*terms)) if (own := self.meaning(name))}

    def with_units(self, units: Mapping[str, Unit], *terms: sp.Expr) -> dict[str, Unit]:
        """The units of the fields and axes, and those of the derivatives in some terms."""
        known = {name: units[name] for name in (*self.fields, *self.axes)}
        for name, (field, orders) in self.used_by(*terms).items():
            known[name] = units[field]
            for axis in self.suffix(orders):
                known[name] /= units[axis]
        return known

    def laplacian(self, power: int, function: sp.Expr) -> tuple[DerivativePart, ...]:
        choices = product(range(power, -1, -1), repeat=len(self.axes) - 1)
        return tuple(
            DerivativePart(
                sp.Integer(factorial(power) // prod(map(factorial, counts))),
                (0, *(2 * count for count in counts)),
                function,
            )
            for counts in choices
            if sum(counts) == power
        )

    def written_out(self, *parts: DerivativePart) -> sp.Expr:
        total = sp.S.Zero
        for factor, orders, function in parts:
            for axis in self.suffix(orders):
                function = self._slope(function, axis)
            total += factor * function
        return sp.expand_mul(total)

    def _slope(self, expr: sp.Expr, axis: str) -> sp.Expr:
        total = derivative(expr, axis)
        for name in names_in(expr):
            field, orders = self.meaning(name) or (name, (0,) * len(self.axes))
            if field in self.fields:
                higher = tuple(n + (own == axis) for n, own in zip(orders, self.axes, strict=True))
                total += derivative(expr, name) * symbol(self.name(field, higher))
        return sp.expand_mul(total)

    def parts(self, term: sp.Expr) -> tuple[DerivativePart, ...]:
        """The term with derivatives moved outside, as far as they go: u*u_x is (u**2)_x / 2."""
        rest = sp.expand_mul(term)
        parts: list[DerivativePart] = []
        used = self.used_by(rest)
        for name in sorted(used, key=lambda name: -sum(used[name][1])):
            (field, orders), inner = used[name], derivative(rest, name)
            if inner == 0 or self.used_by(inner) or not inner.is_polynomial(symbol(field)):
                continue
            integral = sp.Poly(inner, symbol(field)).integrate().as_expr()
            own = _split(orders, sp.expand_mul(integral))
            left = rest - self.written_out(*own)
            # Turning v*u_x into -u*v_x would gain nothing.
            if all(n in used or sum(o) < sum(orders) for n, (_, o) in self.used_by(left).items()):
                rest, parts = left, [*parts, *own]
        return (*parts, *_split((0,) * len(self.axes), rest))


def _split(orders: Orders, total: sp.Expr) -> list[DerivativePart]:
    pairs = (addend.as_coeff_Mul() for addend in sp.Add.make_args(total) if addend != 0)
    return [DerivativePart(factor, orders, function) for factor, function in pairs]
