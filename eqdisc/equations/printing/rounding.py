"""How many digits to print: set by the uncertainty, but never so few that predictions suffer."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations.calculation.propagation import sensitivities
from eqdisc.equations.parts.constant import Constant
from eqdisc.errors import EqdiscError
from eqdisc.terms import names_in

if TYPE_CHECKING:
    from eqdisc.equations.result import Equation

_ALL_DIGITS = 17
_DIGITS_WITHOUT_ERROR = 13
_TYPED_DIGITS = 10
_PROBES = 65
_SHARE_OF_ERROR = 0.1
"""Rounding may move predictions by this share of the RMSE, which raises it by half a percent."""
_EXACT = 1e-13
_EPSILON = float(np.finfo(float).eps)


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


def has_error(constant: Constant) -> bool:
    """Whether there is a standard error worth printing, and not only rounding."""
    return math.inf > constant.error > 1e-11 * abs(constant.magnitude)


def rounded_alone(constant: Constant, digits: int | None = None) -> Decimal:
    """A value at the digits that its own error supports."""
    if digits is not None:
        if not isinstance(digits, int) or not 1 <= digits <= _ALL_DIGITS:
            raise EqdiscError(f"digits must be a whole number from 1 to 17, not {digits!r}.")
        value = to_digits(constant.magnitude, digits)
        return value if has_error(constant) else value.normalize()
    if not has_error(constant):
        return to_digits(constant.magnitude, _DIGITS_WITHOUT_ERROR).normalize()
    return to_digits(constant.magnitude, _supported_digits(constant))


def _supported_digits(constant: Constant) -> int:
    place = last_place(rounded_error(constant.error))
    return max(2, Decimal(constant.magnitude).adjusted() - place + 1)


def as_printed(law: "Equation") -> "Equation":
    """A noisy fit with the long numbers inside its terms, such as a computed origin, left to round.

    They are given, and so exact; but the data cannot tell their later digits from zeros.
    """
    constants = law.constants
    if law.metrics is None or not any(map(has_error, constants.values())):
        return law
    loosened = {
        name: Constant(constants[name].magnitude, constants[name].unit, math.nan)
        for name in names_in(*law.terms) & constants.keys()
        if constants[name].exact is not None
        and constants[name].number.is_Rational
        and not is_short(constants[name].magnitude)
    }
    return law.replace(constants={**constants, **loosened}) if loosened else law


def is_short(value: float) -> bool:
    """Whether a number has no more digits than someone might have typed."""
    return float(to_digits(value, _TYPED_DIGITS)) == value


def rounded_together(law: "Equation", digits: int | None = None) -> dict[str, Decimal]:
    """Every constant, with digits added until the printed equation predicts as the fit does."""
    constants = list(law.constants.values())
    rounded = [rounded_alone(constant, digits) for constant in constants]
    slopes = _probed_sensitivities(law) if digits is None else None
    if slopes is not None and law.metrics is not None:
        rounded = _enough_digits(constants, rounded, slopes, law.metrics.typical_error)
    return dict(zip(law.constants, rounded, strict=True))


def _probed_sensitivities(law: "Equation") -> Floats | None:
    """Sensitivities on points spread over the observed box, scaled so that a norm is an RMS."""
    if not law.constants or any(name not in law.ranges for name in law.variables):
        return None
    generator = np.random.default_rng(0)
    points = {n: generator.permutation(np.linspace(*law.ranges[n], _PROBES)) for n in law.variables}
    slopes = sensitivities(law, points, _PROBES)
    slopes = slopes[np.isfinite(slopes).all(axis=1)]
    return slopes / math.sqrt(len(slopes)) if len(slopes) else None


def _enough_digits(
    constants: list[Constant], rounded: list[Decimal], slopes: Floats, rmse: float
) -> list[Decimal]:
    values = np.array([constant.magnitude for constant in constants])
    reach = np.hypot.reduce(slopes, axis=0)
    noise_of_sum = _EPSILON * float(reach @ np.abs(values))
    is_exact = rmse <= 20 * noise_of_sum
    tolerance = max(_SHARE_OF_ERROR * rmse, noise_of_sum)
    if is_exact:
        # Errors at rounding level would ask for 497002.00001; start from the shortest numbers.
        tolerance = max(rmse / 2, 2 * noise_of_sum, _EXACT * float(np.linalg.norm(slopes @ values)))
    counts = [len(value.as_tuple().digits) for value in rounded]
    fitted = [index for index, constant in enumerate(constants) if constant.exact is None]
    for index in fitted:
        if is_exact and not constants[index].error > 1e-6 * abs(values[index]):
            counts[index] = 1
        elif not is_exact and math.isnan(constants[index].error):
            counts[index] = 3
        rounded[index] = to_digits(values[index], counts[index])
    shifts = np.array([float(value) for value in rounded]) - values
    while shifts.any() and np.linalg.norm(slopes @ shifts) > tolerance:
        worst = int(np.argmax(np.where(shifts != 0, reach * np.abs(shifts), -1)))
        counts[worst] += 1
        rounded[worst] = to_digits(values[worst], counts[worst])
        shifts[worst] = float(rounded[worst]) - values[worst]
    return rounded
