"""Ready-made families of terms."""

import math
import numbers
import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp

from eqdisc.errors import EqdiscError, list_of
from eqdisc.terms.building import MAX_EXPONENT, symbol
from eqdisc.terms.conditions import conditions_for
from eqdisc.terms.library import MAX_TERMS, Library, check_size
from eqdisc.terms.term import Term, as_term
from eqdisc.units import parse_quantity

_UNIT_IN_NAME = re.compile(r" +\[[^\]]*\]$")


def polynomial(
    variables: str | Iterable[str | sp.Expr],
    degree: float = 2,
    *,
    min_power: float = 0,
    step: float = 1,
    constant: bool = True,
    interactions: bool = True,
) -> Library:
    """Every product of powers of the variables whose absolute exponents sum to at most ``degree``.

    Args:
        variables: Column names, which may carry their ``[unit]``, or SymPy expressions.
        degree: The highest total degree.
        min_power: The lowest exponent; -1 admits 1/x and y/x.
        step: Exponents are multiples of this; 0.5 admits square roots.
        constant: Whether to include the term 1.
        interactions: Whether a term may have more than one variable.

    >>> polynomial(["x", "y"], degree=2).terms
    (1, x, y, x**2, x*y, y**2)
    >>> polynomial("x", degree=1, min_power=-1, step=0.5).terms
    (1, sqrt(x), 1/sqrt(x), x, 1/x)
    """
    degree_, lowest, step_ = map(_fraction, (degree, min_power, step))
    if degree_ < 0 or step_ <= 0 or lowest > 0:
        raise EqdiscError("polynomial needs degree >= 0, step > 0 and min_power <= 0.")
    bases = _bases(variables)
    highest, deepest = int(degree_ / step_), min(int(-lowest / step_), int(degree_ / step_))
    check_size(_count(len(bases), highest, deepest, interactions))
    if degree_ > MAX_EXPONENT:
        raise EqdiscError(f"The degree is {degree}; the limit is {MAX_EXPONENT}.")
    return _polynomial(bases, highest, deepest, step_, constant, interactions)


def trigonometric(
    variables: str | Iterable[str | sp.Expr], harmonics: int = 1, *, period: Any = None
) -> Library:
    """Sines and cosines of 1 to ``harmonics`` times each variable.

    The variables are angles, unless a ``period`` such as ``"24 h"`` is given.

    >>> trigonometric("x", harmonics=2).terms
    (sin(x), cos(x), sin(2*x), cos(2*x))
    """
    if not isinstance(harmonics, numbers.Integral) or harmonics < 1:
        raise EqdiscError(f"harmonics must be a whole number from 1, not {harmonics!r}.")
    bases = _bases(variables)
    check_size(2 * len(bases) * harmonics)
    terms, constants = [], {}
    for base in bases:
        angle = base.expr
        if period is not None:
            name = f"period_{base.expr}"
            constants[name] = period
            angle = 2 * sp.pi * angle / symbol(name)
        for multiple in range(1, harmonics + 1):
            terms += [Term(wave(multiple * angle), base.conditions) for wave in (sp.sin, sp.cos)]
    if any(value <= 0 for value, _ in map(parse_quantity, constants.values())):
        raise EqdiscError(f"The period must be positive, not {period}.")
    return Library(terms, constants=constants)


def _bases(variables: str | Iterable[str | sp.Expr]) -> tuple[Term, ...]:
    terms = (
        Term(symbol(_UNIT_IN_NAME.sub("", base))) if isinstance(base, str) else as_term(base)
        for base in list_of(variables)
    )
    return tuple(dict.fromkeys(terms))


def _fraction(number: float) -> Fraction:
    if not isinstance(number, numbers.Real) or not math.isfinite(number):
        raise EqdiscError(f"A degree, power or step must be a number, not {number!r}.")
    if isinstance(number, int):
        return Fraction(number)
    return Fraction(float(number)).limit_denominator(1000)


def _count(variables: int, highest: int, deepest: int, interactions: bool) -> int:
    """How many exponent vectors there are, in steps, without listing them."""
    if not interactions or variables < 2:
        return 1 + variables * (highest + deepest)
    # Negative powers only add to this, so past the limit it is enough to know.
    non_negative = math.comb(variables + highest, min(variables, highest))
    if not deepest or non_negative > MAX_TERMS:
        return non_negative
    ways = [1] + [0] * highest
    for _ in range(variables):
        ways = [
            sum(ways[: total + 1]) + sum(ways[max(0, total - deepest) : total])
            for total in range(highest + 1)
        ]
    return sum(ways)


@lru_cache(maxsize=32)
def _polynomial(
    bases: tuple[Term, ...],
    highest: int,
    deepest: int,
    step: Fraction,
    constant: bool,
    interactions: bool,
) -> Library:
    def power(base: Term, steps: int) -> Term:
        arguments = [base.expr, sp.Rational(steps * step)]
        return Term(sp.Pow(*arguments), base.conditions + tuple(conditions_for(sp.Pow, arguments)))

    allowed = [*range(1, highest + 1), *range(-deepest, 0)]
    powers = [{steps: power(base, steps) for steps in allowed} for base in bases]

    def products(first: int, total: int) -> Iterator[Sequence[Term]]:
        for position in range(first, len(bases)):
            for size in range(total, 0 if interactions else total - 1, -1):
                for factor in (powers[position][s] for s in (size, -size) if s >= -deepest):
                    if size == total:
                        yield [factor]
                    else:
                        yield from (
                            [factor, *rest] for rest in products(position + 1, total - size)
                        )

    terms = [Term(sp.S.One)] if constant else []
    for total in range(1, highest + 1 if bases else 0):
        for factors in products(0, total):
            conditions = tuple(condition for factor in factors for condition in factor.conditions)
            terms.append(Term(sp.Mul(*(factor.expr for factor in factors)), conditions))
    return Library(terms)
