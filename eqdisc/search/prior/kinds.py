"""The kind of quantity that a column holds, judged by its unit alone and never by its name."""

from functools import cache

from eqdisc.units import Dimension, Unit, parse_unit

PURE = "pure"
"""A number without a unit. Its unit may merely have been left out, so it could be of any kind."""

_UNITS = {
    "time": "s",
    "length": "m",
    "mass": "kg",
    "volume": "m**3",
    "temperature": "K",
    "frequency": "1/s",
    "speed": "m/s",
    "flow": "m**3/s",
    "force": "N",
    "pressure": "Pa",
    "energy": "J J/mol",
    "power": "W",
    "voltage": "V",
    "current": "A A/m**2",
    "resistance": "ohm",
    "field": "T A/m",
    # A dose, or a density of anything, saturates as a concentration does.
    "concentration": "mol/m**3 kg/m**3 mol/kg mol kg/m**2 1/m**2 1/m**3 mol/(m**2*s) W/m**2 Gy",
}
KINDS = frozenset({*_UNITS, "angle", PURE, "other"})


@cache
def _by_dimension() -> dict[Dimension, str]:
    return {parse_unit(own).dimension: kind for kind in _UNITS for own in _UNITS[kind].split()}


def kind_of(unit: Unit) -> str:
    """One of `KINDS`.

    >>> [kind_of(parse_unit(text)) for text in ("degC", "mg/L", "deg", "%", "Pa*s")]
    ['temperature', 'concentration', 'angle', 'pure', 'other']
    """
    if unit.dimension.is_dimensionless:
        return "angle" if unit.is_angle else PURE
    return _by_dimension().get(unit.dimension, "other")
