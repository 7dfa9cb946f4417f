"""The polynomials of one variable: powers, or a classical family, of (x - origin)/scale."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, count, filterfalse
from typing import TypeAlias

import sympy as sp

from eqdisc.bases.algebra.rationals import as_rational
from eqdisc.equations import Constant, is_short
from eqdisc.terms import ClassicalPolynomial, symbol
from eqdisc.units import ONE, Unit

Degrees: TypeAlias = tuple[int, ...]

_SIMPLE_DENOMINATOR = 50


class Namer:
    """Names the quantities that stand inside basis functions, such as the 1 cm of x - 1 cm."""

    def __init__(self, taken: Collection[str]) -> None:
        self.constants: dict[str, Constant] = {}
        self._taken = set(taken)
        self._symbols: dict[tuple[str, sp.Expr, Unit], sp.Symbol] = {}
        self._spare: dict[str, Iterator[str]] = {}
        self.sums: dict[sp.Expr, tuple[Unit, set[str]]] = {}
        """The unit and the constants of long sums, which are slow to find out again."""

    def named(self, wish: str, value: Fraction | sp.Expr, unit: Unit) -> sp.Symbol:
        key = (wish, as_rational(value), unit)
        if key not in self._symbols:
            self._symbols[key] = self.fresh(wish, Constant.given(key[1], unit))
        return self._symbols[key]

    def fresh(self, wish: str, constant: Constant) -> sp.Symbol:
        """A name that nothing else has, though the value may be another's too."""
        if wish not in self._spare:
            self._spare[wish] = chain([wish], (f"{wish}_{number}" for number in count(1)))
        name = next(filterfalse(self._taken.__contains__, self._spare[wish]))
        self._taken.add(name)
        self.constants[name] = constant
        return symbol(name)

    def quantity(self, wish: str, value: Fraction, unit: Unit) -> sp.Expr:
        """A simple pure number stands as itself, so that "x - 1" works as a key.

        Any other gets a name, as only named numbers can be printed with fewer digits.
        """
        return as_rational(value) if is_bare(value, unit) else self.named(wish, value, unit)


def is_bare(value: Fraction, unit: Unit) -> bool:
    if not value or unit.powers:
        return not value
    return value.denominator <= _SIMPLE_DENOMINATOR or is_short(value.numerator / value.denominator)


@dataclass(frozen=True)
class Axis:
    """One variable's polynomials p_0, p_1, ... Origin and scale are plain numbers in ``unit``.

    Attributes:
        family: None for powers.
        scale: None leaves x - origin in its unit.
        exact: False if the origin or the scale is a rounded number.
    """

    name: str
    unit: Unit
    origin: Fraction = Fraction(0)
    scale: Fraction | None = None
    family: type[ClassicalPolynomial] | None = None
    exact: bool = True
    _powers: list[dict[int, Fraction]] = field(
        default_factory=lambda: [{0: Fraction(1)}], init=False, repr=False, compare=False
    )

    def power(self, exponent: int) -> dict[int, Fraction]:
        """x**exponent as weights of the p_k."""
        while len(self._powers) <= exponent:
            self._powers.append(self._times_x(self._powers[-1]))
        return self._powers[exponent]

    def _times_x(self, weights: dict[int, Fraction]) -> dict[int, Fraction]:
        product: dict[int, Fraction] = defaultdict(Fraction)
        for degree, weight in weights.items():
            up, down = (1, 0) if self.family is None else self.family.recurrence(degree)
            scaled = weight * (self.scale or 1)
            product[degree] += weight * self.origin
            product[degree + 1] += scaled * up
            product[degree - 1] += scaled * down
        return {degree: weight for degree, weight in product.items() if weight}

    def function(self, degree: int, namer: Namer) -> sp.Expr:
        """p_degree as a physical expression."""
        if not degree:
            return sp.S.One
        offset = symbol(self.name) - namer.quantity(f"{self.name}_0", self.origin, self.unit)
        if self.scale is not None and (self.scale != 1 or self.unit != ONE):
            # As a plain number, SymPy would fold the scale into the origin or the weight.
            stays_put = self.family is not None and not self.origin and self.scale.denominator == 1
            write = namer.quantity if stays_put else namer.named
            offset = offset / write(f"{self.name}_s", self.scale, self.unit)
        return offset**degree if self.family is None else self.family(degree, offset)


def product_function(axes: Sequence[Axis], degrees: Degrees, namer: Namer) -> sp.Expr:
    return sp.Mul(*(axis.function(k, namer) for axis, k in zip(axes, degrees, strict=True)))


def graded(variables: int, degree: int) -> Iterator[Degrees]:
    """All degrees up to a total, in the order 1, x, y, x**2, x*y, y**2."""

    def summing_to(total: int, length: int) -> Iterator[Degrees]:
        if length == 1:
            yield (total,)
            return
        for first in range(total, -1, -1):
            yield from ((first, *rest) for rest in summing_to(total - first, length - 1))

    if not variables:
        return iter([()])
    return chain.from_iterable(summing_to(total, variables) for total in range(degree + 1))


def graded_rank(degrees: Degrees) -> tuple[int, ...]:
    """A sort key for the order of ``graded``."""
    return (sum(degrees), *(-degree for degree in degrees))
