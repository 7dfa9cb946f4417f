"""Terms as exact sums of basis functions, on dictionaries of Fractions.

SymPy's ``expand`` would take seconds where this takes milliseconds.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from operator import add
from typing import NamedTuple, TypeAlias

import sympy as sp

from eqdisc.bases.algebra.axis import Axis, Degrees
from eqdisc.bases.algebra.rationals import fraction_of
from eqdisc.equations import Constant
from eqdisc.errors import EqdiscError
from eqdisc.terms import ClassicalPolynomial, Localiser, names_in, rescaled, substitute, symbol
from eqdisc.units import Unit

MAX_STEPS = 500_000


class AxisProduct(NamedTuple):
    """A polynomial of each axis, times what is not polynomial, times a constant factor."""

    degrees: Degrees
    rest: sp.Expr
    factor: sp.Expr
    """Fitted constants and irrational numbers, for plain numbers in the equation's units."""


Expansion: TypeAlias = dict[AxisProduct, Fraction]


def polynomial_names(expr: sp.Expr) -> set[str]:
    """The names that occur outside functions, roots and denominators."""
    if expr.is_Symbol:
        return {expr.name}
    if expr.is_Add or expr.is_Mul or _is_whole_power(expr) or isinstance(expr, ClassicalPolynomial):
        return set().union(*map(polynomial_names, expr.args))
    return set()


def _is_whole_power(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Integer and expr.exp.p > 0)


class Expander:
    """Expands physical expressions along some axes, for plain numbers in the given units."""

    def __init__(
        self, axes: Sequence[Axis], units: Mapping[str, Unit], constants: Mapping[str, Constant]
    ) -> None:
        self._axes = axes
        self._positions = {axis.name: position for position, axis in enumerate(axes)}
        self._constants = constants
        self._given = {name: c.exact for name, c in constants.items() if c.exact is not None}
        self._localise = Localiser({**units, **{name: c.unit for name, c in constants.items()}})
        self._one = AxisProduct((0,) * len(axes), sp.S.One, sp.S.One)
        self._in_powers: dict[sp.Expr, Expansion] = {}
        self._along_axes: dict[sp.Expr, Expansion] = {}
        self._steps = 0

    def __call__(self, term: sp.Expr) -> Expansion:
        """The term, in its own unit, as weights of products of the axes' polynomials."""
        factors = sp.Mul.make_args(term)
        used = [name for factor in factors for name in names_in(factor) & self._positions.keys()]
        # Factors with no variable in common convert one by one, and recur from term to term.
        separate = factors if len(used) == len(set(used)) else (term,)
        return reduce(self._product, map(self._converted, separate))

    def _converted(self, expr: sp.Expr) -> Expansion:
        if expr not in self._along_axes:
            expansion = self._regrouped(self._powers(expr))
            for position, axis in enumerate(self._axes):
                converted: Expansion = defaultdict(Fraction)
                for (degrees, rest, factor), weight in expansion.items():
                    shares = axis.power(degrees[position])
                    self._spend(len(shares))
                    for degree, share in shares.items():
                        moved = (*degrees[:position], degree, *degrees[position + 1 :])
                        converted[AxisProduct(moved, rest, factor)] += weight * share
                expansion = _without_zeros(converted)
            self._along_axes[expr] = expansion
        return self._along_axes[expr]

    def _regrouped(self, expansion: Expansion) -> Expansion:
        """With x times 1/x, or sqrt(x) times sqrt(x), multiplied out."""
        total: Expansion = defaultdict(Fraction)
        for part, weight in expansion.items():
            whole = {part: Fraction(1)}
            if names_in(part.rest) & self._positions.keys():
                powers = map(sp.Pow, map(symbol, self._positions), part.degrees)
                factor = {self._one._replace(factor=part.factor): Fraction(1)}
                whole = self._product(factor, self._powers(sp.Mul(part.rest, *powers)))
            _accumulate(total, whole, weight)
        return _without_zeros(total)

    def _powers(self, expr: sp.Expr) -> Expansion:
        if expr not in self._in_powers:
            self._in_powers[expr] = self._expanded(expr)
        return self._in_powers[expr]

    def _expanded(self, expr: sp.Expr) -> Expansion:
        if expr.is_Rational:
            return {self._one: fraction_of(expr)}
        if expr.is_Mul:
            return reduce(self._product, map(self._powers, expr.args))
        names = names_in(expr)
        if names <= self._constants.keys():
            number, factor = substitute(self._localise(expr)[0], self._given).as_coeff_Mul(True)
            return {self._one._replace(factor=factor): fraction_of(number)}
        if names & self._positions.keys():
            if expr.is_Symbol:
                degrees = tuple(int(axis.name == expr.name) for axis in self._axes)
                return {self._one._replace(degrees=degrees): Fraction(1)}
            if expr.is_Add:
                return self._sum(expr)
            if _is_whole_power(expr):
                return reduce(self._product, [self._powers(expr.base)] * int(expr.exp))
            if isinstance(expr, ClassicalPolynomial):
                return self._classical(expr)
        return {self._one._replace(rest=expr): Fraction(1)}

    def _sum(self, expr: sp.Expr) -> Expansion:
        total: Expansion = defaultdict(Fraction)
        unit = self._localise(expr)[1]
        for addend in expr.args:
            _accumulate(total, self._powers(addend), self._conversion(addend, unit))
        return _without_zeros(total)

    def _classical(self, expr: ClassicalPolynomial) -> Expansion:
        order, argument = expr.args
        variable, scale = self._powers(argument), self._conversion(argument, Unit())
        previous: Expansion = {}
        current = {self._one: Fraction(1)}
        for degree in range(int(order)):
            up, down = expr.recurrence(degree)
            following: Expansion = defaultdict(Fraction)
            _accumulate(following, self._product(variable, current), scale / up)
            _accumulate(following, previous, -down / up)
            previous, current = current, _without_zeros(following)
        return current

    def _conversion(self, expr: sp.Expr, unit: Unit) -> Fraction:
        return fraction_of(rescaled(sp.S.One, self._localise(expr)[1], unit))

    def _product(self, first: Expansion, second: Expansion) -> Expansion:
        self._spend(len(first) * len(second))
        product: Expansion = {}
        for (degrees, rest, factor), weight in first.items():
            for (others, other_rest, other_factor), other_weight in second.items():
                part = AxisProduct(
                    tuple(map(add, degrees, others)),
                    rest if other_rest is sp.S.One else rest * other_rest,
                    factor if other_factor is sp.S.One else factor * other_factor,
                )
                share = weight * other_weight
                product[part] = product[part] + share if part in product else share
        return _without_zeros(product)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise EqdiscError(
                f"Multiplying this equation out would take more than {MAX_STEPS:,} steps. "
                "Use a lower degree, or name fewer variables in the basis."
            )


def _accumulate(total: Expansion, addend: Expansion, times: Fraction) -> None:
    for part, weight in addend.items():
        total[part] += weight * times


def _without_zeros(expansion: Expansion) -> Expansion:
    return {part: weight for part, weight in expansion.items() if weight}
