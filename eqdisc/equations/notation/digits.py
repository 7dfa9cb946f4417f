"""The digits of one number, as its own error supports them."""

import math
import sys
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Protocol

import sympy as sp

from eqdisc.errors import EqdiscError
from eqdisc.units import Unit

_ALL_DIGITS = 17
_DIGITS_WITHOUT_ERROR = 13
_TYPED_DIGITS = 10
_ROUNDING_OF_A_FIT = 1e-11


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
    @property
    def is_noiseless(self) -> bool: ...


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
    share = _ROUNDING_OF_A_FIT if constant.is_noiseless else sys.float_info.epsilon
    return math.inf > constant.error > share * abs(constant.magnitude)


def without_dust(value: float, offset: float) -> float:
    """A converted number without what rounding left: 293.15 K is 20 °C."""
    size = Decimal(abs(value) + abs(offset)).adjusted()
    return round(value, _DIGITS_WITHOUT_ERROR - 1 - size)


def rounded_alone(constant: Measured, digits: int | None = None) -> Decimal:
    """A value at the digits that its own error supports."""
    if digits is not None:
        if not isinstance(digits, int) or not 1 <= digits <= _ALL_DIGITS:
            raise EqdiscError(f"digits must be a whole number from 1 to 17, not {digits!r}.")
        value = to_digits(constant.magnitude, digits)
        return value if has_error(constant) else value.normalize()
    if not has_error(constant):
        return to_digits(constant.magnitude, _DIGITS_WITHOUT_ERROR).normalize()
    place = last_place(rounded_error(constant.error))
    supported = Decimal(constant.magnitude).adjusted() - place + 1
    if supported < 0 or not constant.magnitude:
        return Decimal(0).scaleb(place)
    rounded = to_digits(constant.magnitude, max(2, supported))
    # A carry, as from 0.998 to 1.0, must not cost the last place.
    return rounded.quantize(Decimal(1).scaleb(min(place, last_place(rounded))))


def is_short(value: float) -> bool:
    """Whether a number has no more digits than someone might have typed."""
    return float(f"{value:.{_TYPED_DIGITS}g}") == value
