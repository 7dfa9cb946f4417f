"""Plain numbers that a fitted coefficient may stand for, and the nats saved if it does."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from .refine import Fit
from .rounding import Belief
from .sample import CONSTANT_COST
from .space import Space
from .tree import Path, walk

_SPREAD_OF_LOGARITHM = 8.0
"""The range over which the logarithm of an arbitrary pure number is taken to be spread."""


class Number(NamedTuple):
    """fraction * π**power"""

    fraction: Fraction
    power: float = 0.0

    @property
    def value(self) -> float:
        return float(float(self.fraction) * math.pi**self.power)

    @property
    def cost(self) -> float:
        """The chances exp(-cost) of all the listed numbers add up to about one."""
        digits = self.fraction.numerator * self.fraction.denominator
        return 1.0 + 1.7 * math.log(digits) + {0: 0.0, 1: 2.0}.get(abs(self.power), 3.5)


_FRACTIONS = {Fraction(n, d) for n in (*range(1, 9), 16, 32) for d in (*range(1, 9), 12, 16, 32)}
NUMBERS = sorted(
    (Number(fraction, power) for fraction in _FRACTIONS for power in (0, 1, -1, 2, -2)),
    key=lambda number: (number.cost, number),
)
_LOGARITHMS = np.log([number.value for number in NUMBERS])
_COSTS = np.array([number.cost for number in NUMBERS])


class Match(NamedTuple):
    path: Path
    index: int
    number: Number
    saving: float


def nearest_number(value: float, relative_error: float) -> tuple[Number, float]:
    """The likeliest number for |value|, and the log odds of that against an arbitrary number."""
    deviations = (_LOGARITHMS - math.log(abs(value))) / relative_error
    costs = _COSTS + 0.5 * deviations**2
    best = int(np.argmin(costs))
    return NUMBERS[best], math.log(_SPREAD_OF_LOGARITHM / (2.5 * relative_error)) - costs[best]


def plain_coefficients(fit: Fit, space: Space) -> Iterator[Match]:
    """The coefficients without a unit that are more likely plain numbers than not."""
    belief = Belief(fit)
    sample = fit.sample
    count = len(fit.values)
    charged = sample.length(fit.squares, count) - sample.length(fit.squares, count - 1)
    pure = []
    for (path, inner), node in zip(walk(fit.model), fit.program.sums, strict=True):
        signature = space.expected_signature(inner) if path else space.target_signature
        for index, term in enumerate(node.terms):
            if term.slot >= 0 and space.is_pure(inner.terms[index].factors, signature):
                pure.append((path, index, term))

    def match(path: Path, index: int, term) -> Match:
        value = fit.program.coefficient(term, belief.mean) or 1e-300
        error = math.sqrt(belief.variance(belief.axis(term.slot)))
        number, odds = nearest_number(
            value, max(error if term.logarithmic else error / abs(value), 1e-13)
        )
        return Match(path, index, number, min(odds, charged - CONSTANT_COST - number.cost + 1.0))

    while pure:
        best, entry = max(((match(*entry), entry) for entry in pure), key=lambda m: m[0].saving)
        if not best.saving > 0:
            return
        yield best
        pure.remove(entry)
        term = entry[2]
        value = math.copysign(best.number.value, belief.mean[term.slot])
        belief.impose(belief.axis(term.slot), math.log(abs(value)) if term.logarithmic else value)
