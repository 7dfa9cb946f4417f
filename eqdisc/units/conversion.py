"""Converting values between units."""

from typing import Any, TypeVar

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.units.unit import Unit, registry

Values = TypeVar("Values", float, Floats)


def conversion_factor(source: Unit, target: Unit) -> float:
    """The number that turns a difference in ``source`` into one in ``target``."""
    if source == target:
        return 1.0
    if source.dimension != target.dimension:
        raise EqdiscError(
            f"Cannot convert {str(source) or 'a plain number'} to "
            f"{str(target) or 'a plain number'}: their dimensions differ."
        )
    if _trades_cycles_for_radians(source, target):
        raise EqdiscError(
            f"Converting {source} to {target} is ambiguous by a factor of 2π. Write an angular "
            "rate as rad/s, rpm or turn/s, and a frequency as Hz, on both sides."
        )
    ratio = source.scale / target.scale
    # Chained definitions leave dust: a foot comes out as 12.000000000000002 inches.
    short = float(f"{ratio:.12g}")
    return short if abs(short - ratio) <= 1e-15 * ratio else ratio


def _trades_cycles_for_radians(source: Unit, target: Unit) -> bool:
    if source.angle == target.angle or source.dimension.is_dimensionless:
        return False
    return source.counts_cycles or target.counts_cycles


def convert(values: Values, source: Unit, target: Unit, difference: bool = False) -> Values:
    """Values in another unit. A ``difference``, such as an uncertainty, takes no offset."""
    if source == target:
        return values
    scaled = values * conversion_factor(source, target)
    if difference or source.offset == target.offset:
        return scaled
    return scaled + (source.offset - target.offset) / target.scale


def quantity(values: float | Floats, unit: Unit) -> Any:
    """A ``pint.Quantity`` of the application registry."""
    return registry().Quantity(values, unit.pint)
