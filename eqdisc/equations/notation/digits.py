"""The digits of one number, as its own error supports them."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Protocol

import sympy as sp

from eqdisc.errors import EqdiscError
from eqdisc.units import Unit

_ALL_DIGITS = 17
_DIGITS_WITHOUT_ERROR = 13
_TYPED_DIGITS = 10


class Measured(Protocol):
    """What printing needs of a ``Constant``."""

    @property
    def magnitude(self) -> float: ...
    @property
    def error(self) -> float: ...
    @property
    def unit(self) -> Unit: ...
    @property
    def exact(self) -> sp.Expr | None: ...


def to_digits(value: float, digits: int) -> Decimal:
    """A number at so many significant digits, trailing zeros included."""
    context = Context(prec=digits, rounding=ROUND_HALF_UP)
    rounded = context.create_decimal(repr(float(value)))
    return context.quantize(rounded, Decimal(1).scaleb(rounded.adjusted() - digits + 1))


def rounded_error(error: float) -> Decimal:
    """Two digits up to 35, and one above that, as the Particle Data Group prints errors."""
    two = to_digits(error, 2)
    return two if two.scaleb(1 - two.adjusted()) <= 35 else to_digits(error, 1)


def last_place(number: Decimal) -> int:
    """The power of ten of the last digit."""
    return int(number.as_tuple().exponent)


def has_error(constant: Measured) -> bool:
    """Whether there is a standard error worth printing, and not only rounding."""
    return math.inf > constant.error > 1e-11 * abs(constant.magnitude)


def rounded_alone(constant: Measured, digits: int | None = None) -> Decimal:
    """A value at the digits that its own error supports."""
    if digits is not None:
        if not isinstance(digits, int) or not 1 <= digits <= _ALL_DIGITS:
            raise EqdiscError(f"digits must be a whole number from 1 to 17, not {digits!r}.")
        value = to_digits(constant.magnitude, digits)
        return value if has_error(constant) else value.normalize()
    if not has_error(constant):
        return to_digits(constant.magnitude, _DIGITS_WITHOUT_ERROR).normalize()
    return to_digits(constant.magnitude, _supported_digits(constant))


def _supported_digits(constant: Measured) -> int:
    place = last_place(rounded_error(constant.error))
    return max(2, Decimal(constant.magnitude).adjusted() - place + 1)


def is_short(value: float) -> bool:
    """Whether a number has no more digits than someone might have typed."""
    return float(to_digits(value, _TYPED_DIGITS)) == value
