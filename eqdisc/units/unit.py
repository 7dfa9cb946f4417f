"""A light, hashable unit: a product of named units with rational exponents."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import pint
from pint.util import UnitsContainer, to_units_container

from eqdisc.units.dimension import Dimension, Powers, as_fraction, collect_powers

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_CLEARER_SYMBOLS = {"year": "yr"}
# Pint gives these the dimensions of the Gaussian system, in which they convert to nothing in SI.
_MAGNETIC = {"gauss": (1e-4, "T"), "oersted": (1e3 / (4 * math.pi), "A/m"), "maxwell": (1e-8, "Wb")}


def registry() -> Any:
    """Pint's application registry, so that results mix with the user's own quantities."""
    application = pint.get_application_registry().get()  # type: ignore[no-untyped-call]
    application.get_name("meter")  # It loads itself on first use, and `in` fails until it has.
    return application


@dataclass(frozen=True)
class Definition:
    """What one named unit means: SI value = value * scale + offset."""

    symbol: str
    scale: float
    offset: float
    dimension: Dimension
    angle: Fraction
    """The power of the radian in it, which Pint counts as dimensionless."""


def definition_in(source: Any, name: str) -> Definition:
    """The meaning of a named unit in the given Pint registry."""
    symbol = _CLEARER_SYMBOLS.get(name) or source.get_symbol(name)
    one = source.Quantity(1.0, UnitsContainer({name: 1}))
    for gaussian, (size, si) in _MAGNETIC.items():
        if name.endswith(gaussian) and si.partition("/")[0] in source:
            one = source.Quantity(one.m_as(gaussian) * size, si)
    zero, once, twice = (
        float(source.Quantity(n * one.magnitude, one.units).to_root_units().magnitude)
        for n in (0.0, 1.0, 2.0)
    )
    if not math.isclose(twice - once, once - zero, rel_tol=1e-6):
        # Levels such as dB are fitted as they stand: no factor converts them to anything else.
        base = "[decibel]" if name.startswith("decibel") else f"[{name}]"
        return Definition(symbol, 1.0, 0.0, Dimension(((base, Fraction(1)),)), Fraction(0))
    factor, root_units = source.get_root_units(one.units, check_nonmult=False)
    roots = powers_of(root_units)
    size = math.prod(_root_size(source, root) ** float(power) for root, power in roots)
    exponents = sorted((base, as_fraction(power)) for base, power in one.dimensionality.items())
    scale, angle = float(factor) * one.magnitude * size, dict(roots).get("radian", Fraction(0))
    return Definition(symbol, scale, zero * size, Dimension(tuple(exponents)), angle)


def is_reinterpreted(name: str) -> bool:
    """Whether a unit has another dimension here than in Pint."""
    return name.endswith(tuple(_MAGNETIC)) or name.startswith("decibel")


def powers_of(unit: Any) -> Powers:
    """The names and exponents in a ``pint.Unit``."""
    exponents: Any = to_units_container(unit)
    return tuple((name, as_fraction(power)) for name, power in exponents.items())


def _root_size(source: Any, root: str) -> float:
    """In SI units. Pint counts mass in grams, and a user's registry may count in anything."""
    if source is not registry() and root in registry():
        return definition(root).scale
    return 1e-3 if root == "gram" else 1.0


@cache
def definition(name: str) -> Definition:
    return definition_in(registry(), name)


@dataclass(frozen=True, eq=False)
class Unit:
    """A product of Pint's named units. The order is kept for printing and ignored by ``==``."""

    powers: Powers = ()

    @cached_property
    def _identity(self) -> frozenset[tuple[str, Fraction]]:
        return frozenset(self.powers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unit) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[type["Unit"], tuple[Powers]]:
        return Unit, (self.powers,)

    @staticmethod
    def product(units: Iterable["Unit"]) -> "Unit":
        return Unit(collect_powers(pair for unit in units for pair in unit.powers))

    def __mul__(self, other: "Unit") -> "Unit":
        return Unit(collect_powers(self.powers + other.powers)) if other.powers else self

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    def __pow__(self, power: float | Fraction) -> "Unit":
        if not self.powers:
            return self
        factor = as_fraction(power)
        return Unit(collect_powers((name, own * factor) for name, own in self.powers))

    @cached_property
    def scale(self) -> float:
        return math.prod(definition(name).scale ** float(power) for name, power in self.powers)

    @cached_property
    def offset(self) -> float:
        """Non-zero only for a bare °C or °F; in a product a degree is a difference."""
        if len(self.powers) == 1 and self.powers[0][1] == 1:
            return definition(self.powers[0][0]).offset
        return 0.0

    @property
    def difference(self) -> "Unit":
        """The unit of a difference between two values in this one: Δ°C for °C, dB for dBm."""
        if len(self.powers) == 1 and self.levels:
            return named("decibel") ** self.powers[0][1]
        return named(f"delta_{self.powers[0][0]}") if self.offset else self

    @cached_property
    def dimension(self) -> Dimension:
        parts = (definition(name).dimension ** power for name, power in self.powers)
        return math.prod(parts, start=Dimension())

    @cached_property
    def angle(self) -> Fraction:
        return sum((definition(name).angle * power for name, power in self.powers), Fraction(0))

    @property
    def plane_angle(self) -> Fraction:
        """The power of the radian, leaving out solid angles, which count no cycles."""
        return Unit(tuple(pair for pair in self.powers if definition(pair[0]).angle % 2)).angle

    @property
    def levels(self) -> set[str]:
        """Those of its names that count decibels from a reference, such as dBm."""
        return {name for name, _ in self.powers if name.startswith("decibel")} - {"decibel"}

    @property
    def is_angle(self) -> bool:
        return self.angle == 1 and self.dimension.is_dimensionless

    @cached_property
    def working(self) -> "Unit":
        """The unit that equations hold in: this one, with kelvin for °C and radians for angles."""
        working = Unit.product(_working_unit(name) ** power for name, power in self.powers)
        return self if working == self else working

    @cached_property
    def reduced(self) -> "Unit":
        """The same unit without parts that cancel, such as J/(N·m)."""
        cancels = self.dimension.is_dimensionless and math.isclose(self.scale, 1, rel_tol=1e-14)
        if not (self.powers and cancels) or (self.plane_angle and self.counts_cycles):
            return self
        return named("radian") ** max(self.angle, Fraction(0))

    @property
    def counts_cycles(self) -> bool:
        endings = ("hertz", "revolutions_per_minute", "revolutions_per_second", "turn")
        return any(name.endswith(endings) for name, _ in self.powers)

    @cached_property
    def pint(self) -> Any:
        """The same unit as a ``pint.Unit`` of the application registry."""
        exponents = {
            name: int(power) if power.denominator == 1 else float(power)
            for name, power in self.powers
        }
        return registry().Unit(UnitsContainer(exponents))

    def __str__(self) -> str:
        above = [_power_text(name, power) for name, power in self.powers if power > 0]
        below = [_power_text(name, -power) for name, power in self.powers if power < 0]
        if not (above and below):
            return "·".join(_power_text(name, power) for name, power in self.powers)
        denominator = below[0] if len(below) == 1 else f"({'·'.join(below)})"
        return f"{'·'.join(above)}/{denominator}"

    def __repr__(self) -> str:
        return f"Unit({str(self)!r})"

    def describe(self) -> str:
        """For messages: "is in m/s" or "has no unit"."""
        return f"is in {self}" if self.powers else "has no unit"


ONE = Unit()

_SI_BASES = {
    "[length]": "meter",
    "[mass]": "kilogram",
    "[time]": "second",
    "[current]": "ampere",
    "[temperature]": "kelvin",
    "[substance]": "mole",
    "[luminosity]": "candela",
}


def named(name: str) -> Unit:
    return Unit(((name, Fraction(1)),))


def si_unit(dimension: Dimension) -> Unit | None:
    """The product of SI base units with this dimension, unless it has a user's own base."""
    if any(base not in _SI_BASES for base, _ in dimension.exponents):
        return None
    return Unit(tuple((_SI_BASES[base], power) for base, power in dimension.exponents))


def _working_unit(name: str) -> Unit:
    meaning = definition(name)
    if meaning.offset or name.startswith("delta_"):
        return si_unit(meaning.dimension) or named(name)
    if meaning.angle == 1:
        return named("radian") * (si_unit(meaning.dimension) or ONE)
    return named(name)


def _power_text(name: str, power: Fraction) -> str:
    symbol = definition(name).symbol
    if power.denominator != 1:
        return f"{symbol}^({power})"
    return symbol if power == 1 else symbol + str(power).translate(_SUPERSCRIPTS)
