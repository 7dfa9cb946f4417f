"""Physical dimensions as exact vectors, because Pint's float exponents compare unequal."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

Powers: TypeAlias = tuple[tuple[str, Fraction], ...]


def collect_powers(powers: Iterable[tuple[str, Fraction]]) -> Powers:
    """Add the exponents of equal names, in order of first appearance, and drop the zeros."""
    totals: dict[str, Fraction] = {}
    for name, exponent in powers:
        totals[name] = totals[name] + exponent if name in totals else exponent
    return tuple((name, exponent) for name, exponent in totals.items() if exponent)


def as_fraction(exponent: float | Fraction) -> Fraction:
    """The exponent that a float stands for: 0.3333333333333333 is 1/3."""
    if isinstance(exponent, float):
        return Fraction(exponent).limit_denominator(1_000_000)
    return Fraction(exponent)


@dataclass(frozen=True)
class Dimension:
    """Rational exponents of base dimensions such as ``[length]``, sorted by name."""

    exponents: Powers = ()

    @property
    def is_dimensionless(self) -> bool:
        return not self.exponents

    def __mul__(self, other: "Dimension") -> "Dimension":
        return Dimension(tuple(sorted(collect_powers(self.exponents + other.exponents))))

    def __truediv__(self, other: "Dimension") -> "Dimension":
        return self * other**-1

    def __pow__(self, power: float | Fraction) -> "Dimension":
        factor = as_fraction(power)
        return Dimension(collect_powers((name, own * factor) for name, own in self.exponents))
