"""Polynomials in SymPy, when hundreds of them hold tens of thousands of addends.

SymPy's constructors would spend seconds looking for simplifications, of which there are none. So
each sum is put together directly, in the order that they would give.
"""

import gc
from bisect import bisect, insort
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache, cmp_to_key
from operator import itemgetter, sub

import sympy as sp

from eqdisc.bases.algebra.axis import Axis, Degrees, Namer, is_bare, product_function
from eqdisc.bases.algebra.rationals import as_rational
from eqdisc.equations import Constant
from eqdisc.terms import names_in, symbol
from eqdisc.units import Unit

_LONG_SUM = 10


@contextmanager
def without_collections() -> Iterator[None]:
    """Python's cycle collector would take a quarter of the time, going over nodes that all stay."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class SumWriter:
    """Writes weighted sums of the monomials of these ``degrees``, the first of which is 1."""

    def __init__(self, axes: Sequence[Axis], namer: Namer, degrees: Sequence[Degrees]) -> None:
        self._axes, self._namer, self._degrees = axes, namer, degrees
        # The origin of a linear part is folded into the constant.
        linear = ((position, own) for position, own in enumerate(degrees) if sum(own) == 1)
        self._origins = {position: axes[own.index(1)].origin for position, own in linear}
        self._inner_names: set[str] = set()
        self._unit, self._monomial = cache(self._unit_of), cache(self._monomial_at)

    def function(self, shares: Mapping[int, Fraction]) -> sp.Expr:
        """The sum, given the weight of the monomial at each position."""
        leading = max(shares)
        constant = shares.get(0, 0) - sum(shares.get(p, 0) * at for p, at in self._origins.items())
        shares = {p: share for p, share in shares.items() if p} | {0: Fraction(constant)}
        names, named, bare = [], [], []
        for position, share in shares.items():
            unit = self._unit(tuple(map(sub, self._degrees[leading], self._degrees[position])))
            factors, variables = self._monomial(position)
            if is_bare(share, unit):
                bare.append(as_rational(share) * sp.Mul(*factors))
                continue
            value = Constant(share.numerator / share.denominator, unit, exact=as_rational(share))
            weight = self._namer.fresh(f"q{leading}", value)
            # Products go by their length, and then by their symbols, which come first and by name.
            place = bisect(variables, weight.name)
            product = sp.Mul._from_args((*factors[:place], weight, *factors[place:]), True)
            named.append(((len(factors), *variables[:place], weight.name), product))
            names.append(weight.name)
        addends = [product for _, product in sorted(named, key=itemgetter(0))]
        if len(addends) < _LONG_SUM:
            return sp.Add(*addends, *bare)
        for addend in filter(None, bare):
            insort(addends, addend, key=cmp_to_key(sp.Basic.compare))
        total = sp.Add._from_args(addends, True)
        self._namer.sums[total] = self._unit(self._degrees[leading]), {*names, *self._inner_names}
        return total

    def _unit_of(self, powers: Degrees) -> Unit:
        return Unit.product(axis.unit**k for axis, k in zip(self._axes, powers, strict=True))

    def _monomial_at(self, position: int) -> tuple[tuple[sp.Expr, ...], list[str]]:
        """Its factors, and the names of those that are symbols."""
        degrees = self._degrees[position]
        if sum(degrees) == 1:
            product = symbol(self._axes[degrees.index(1)].name)
        else:
            product = product_function(self._axes, degrees, self._namer)
        self._inner_names |= names_in(product)
        factors = sp.Mul.make_args(product) if position else ()
        return factors, [factor.name for factor in factors if factor.is_Symbol]
