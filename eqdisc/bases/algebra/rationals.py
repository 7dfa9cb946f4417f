"""Finding the fraction that a float stands for."""

import math
import sys
from fractions import Fraction

import sympy as sp

EPSILON = sys.float_info.epsilon
_MARGIN = 1000
"""A match counts only if a random number would have had one chance in this many of it."""


def rounded(value: float | Fraction, step: float) -> Fraction:
    """The value to the decimal place of the first digit of ``step``."""
    return round(Fraction(value), -math.floor(math.log10(step)))


def recognised(value: float, tolerance: float) -> Fraction | None:
    """A short decimal or a simple fraction that is too near the value for chance.

    >>> recognised(0.1 + 0.2, 1e-15), recognised(2 / 3, 1e-15), recognised(2**0.5, 1e-15)
    (Fraction(3, 10), Fraction(2, 3), None)
    """
    if abs(value) <= tolerance:
        return Fraction(0)
    largest_denominator = int(min(1 / math.sqrt(_MARGIN * tolerance), 1e9))
    decimal = rounded(value, 3 * _MARGIN * tolerance)
    ratio = Fraction(value).limit_denominator(max(largest_denominator, 1))
    matches = (decimal, ratio) if largest_denominator else (decimal,)
    return next((match for match in matches if abs(match - Fraction(value)) <= tolerance), None)


def meant(value: float) -> tuple[Fraction, bool]:
    """The number that was meant by a float, and whether it is known exactly."""
    match = recognised(value, 2 * math.ulp(value))
    if match is None:
        return Fraction(repr(float(value))), float(value).is_integer()
    return match, True


def fraction_of(number: sp.Rational) -> Fraction:
    return Fraction(number.p, number.q)


def as_rational(number: Fraction | sp.Expr) -> sp.Expr:
    if isinstance(number, Fraction):
        return sp.Rational.from_coprime_ints(*number.as_integer_ratio())
    return number
