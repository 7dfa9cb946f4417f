"""Converting values between units."""

from typing import Any, TypeVar

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.units.unit import Unit, named, registry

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
    if source.levels and target.levels and source.levels != target.levels:
        raise _different_references(source, target)
    if _trades_cycles_for_radians(source, target):
        raise EqdiscError(
            f"Converting {source} to {target} is ambiguous by a factor of 2π. Write an angular "
            "rate as rad/s, rpm or turn/s, and a frequency as Hz, on both sides."
        )
    ratio = source.scale / target.scale
    # Chained definitions leave dust: a foot comes out as 12.000000000000002 inches.
    short = float(f"{ratio:.12g}")
    return short if abs(short - ratio) <= 1e-15 * ratio else ratio


def _different_references(source: Unit, target: Unit) -> EqdiscError:
    return EqdiscError(f"Cannot convert {source} to {target}: their reference levels differ.")


def _trades_cycles_for_radians(source: Unit, target: Unit) -> bool:
    if source.plane_angle == target.plane_angle:
        return False
    plain, angular = sorted((source, target), key=lambda unit: abs(unit.plane_angle))
    if plain.counts_cycles and not plain.plane_angle and _rates_cancel(plain):
        # Hz·s is a plain number, so that 2π·f·t is in radians. It must not become 1/2π turns.
        return angular.counts_cycles
    if source.dimension.is_dimensionless:
        return False
    return source.counts_cycles or target.counts_cycles


def _rates_cancel(unit: Unit) -> bool:
    times = (
        pair
        for pair in unit.powers
        if dict(named(pair[0]).dimension.exponents).keys() == {"[time]"}
    )
    return Unit(tuple(times)).dimension.is_dimensionless


def convert(values: Values, source: Unit, target: Unit, difference: bool = False) -> Values:
    """Values in another unit. A ``difference``, such as an uncertainty, takes no offset."""
    if source == target:
        return values
    scaled = values * conversion_factor(source, target)
    if not difference and source.levels != target.levels:
        raise _different_references(source, target)
    if difference or source.offset == target.offset:
        return scaled
    return scaled + (source.offset - target.offset) / target.scale


def quantity(values: float | Floats, unit: Unit) -> Any:
    """A ``pint.Quantity`` of the application registry."""
    return registry().Quantity(values, unit.pint)
