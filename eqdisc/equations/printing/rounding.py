"""How many digits to print: set by the uncertainty, but never so few that predictions suffer."""

import math
from decimal import Decimal

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations.calculation.evaluation import probe_points
from eqdisc.equations.calculation.propagation import sensitivities
from eqdisc.equations.notation.digits import has_error, is_short, rounded_alone, to_digits
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.record import AnyEquation, EquationRecord
from eqdisc.terms import names_in

SHARE_OF_ERROR = 0.1
"""Rounding may move predictions by this share of the RMSE, which raises it by half a percent."""
_MOST_LOOSENED = 500
"""Each needs a derivative, which for thousands of them would take minutes."""
_EXACT = 1e-13
_EPSILON = float(np.finfo(float).eps)


def as_printed(law: AnyEquation) -> AnyEquation:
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
        and not is_short(constants[name].as_shown().magnitude)
    }
    return (
        law.replace(constants={**constants, **loosened})
        if 0 < len(loosened) <= _MOST_LOOSENED
        else law
    )


def rounded_together(law: EquationRecord, digits: int | None = None) -> dict[str, Decimal]:
    """Every constant, with digits added until the printed equation predicts as the fit does."""
    constants = [constant.as_shown() for constant in law.constants.values()]
    rounded = [rounded_alone(constant, digits) for constant in constants]
    slopes = _probed_sensitivities(law) if digits is None else None
    if slopes is not None:
        rounded = _enough_digits(law, constants, rounded, slopes)
    return dict(zip(law.constants, rounded, strict=True))


def _probed_sensitivities(law: EquationRecord) -> Floats | None:
    """Sensitivities on points spread over the observed box, scaled so that a norm is an RMS."""
    if (
        not (law.metrics or law.uncertainty)
        or not law.constants
        or any(name not in law.ranges for name in law.variables)
    ):
        return None
    slopes = sensitivities(law, *probe_points(law.ranges, law.variables))
    slopes = slopes[np.isfinite(slopes).all(axis=1)]
    return slopes / math.sqrt(len(slopes)) if len(slopes) else None


def _enough_digits(
    law: EquationRecord, constants: list[Constant], rounded: list[Decimal], slopes: Floats
) -> list[Decimal]:
    # An equation that was derived from a fit has no residuals, but it has an error.
    rmse = float(np.linalg.norm(slopes @ law.covariance_factor))
    if law.metrics:
        # A rate's metrics are its simulation's, so the scatter of a rate follows from its error.
        rmse = rmse * math.sqrt(law.metrics.rows) if law.left.order else law.metrics.typical_error
    held = np.array(list(law.values.values()))
    noise_of_sum = _EPSILON * float(np.hypot.reduce(slopes, axis=0) @ np.abs(held))
    size = float(np.linalg.norm(slopes @ held))
    slopes = slopes / [c.display.scale if c.display else 1.0 for c in law.constants.values()]
    values = np.array([constant.magnitude for constant in constants])
    reach = np.hypot.reduce(slopes, axis=0)
    is_exact = rmse <= 20 * noise_of_sum
    tolerance = max(SHARE_OF_ERROR * rmse, noise_of_sum)
    if is_exact:
        # Errors at rounding level would ask for 497002.00001; start from the shortest numbers.
        tolerance = max(rmse / 2, 2 * noise_of_sum, _EXACT * size)
    counts = [len(value.as_tuple().digits) for value in rounded]
    fitted = [index for index, constant in enumerate(constants) if constant.exact is None]
    for index in fitted:
        if is_exact and not constants[index].error > 1e-6 * abs(values[index]):
            counts[index] = 1
        elif not is_exact and math.isnan(constants[index].error):
            counts[index] = 3
        if rounded[index]:
            rounded[index] = to_digits(values[index], counts[index])
    shifts = np.array([float(value) for value in rounded]) - values
    while shifts.any() and np.linalg.norm(slopes @ shifts) > tolerance:
        worst = int(np.argmax(np.where(shifts != 0, reach * np.abs(shifts), -1)))
        counts[worst] += 1
        rounded[worst] = to_digits(values[worst], counts[worst])
        shifts[worst] = float(rounded[worst]) - values[worst]
    return rounded
