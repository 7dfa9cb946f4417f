"""Plain numbers that a fitted coefficient may stand for, and the nats saved if it does."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from eqdisc.search.trees.exponents import Belief
from eqdisc.search.trees.program import TermNode
from eqdisc.search.trees.refine import TreeFit
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import Path, walk

_SPREAD_OF_LOGARITHM = 8.0
"""The range over which the logarithm of an arbitrary pure number is taken to be spread."""


class Number(NamedTuple):
    """fraction * π**power"""

    fraction: Fraction
    power: int = 0

    @property
    def value(self) -> float:
        return float(float(self.fraction) * math.pi**self.power)

    @property
    def cost(self) -> float:
        """The chances exp(-cost) of all the listed numbers add up to about one."""
        digits = self.fraction.numerator * self.fraction.denominator
        return 1.0 + 1.7 * math.log(digits) + (0.0, 2.0, 3.5)[abs(self.power)]


_FRACTIONS = {Fraction(n, d) for n in (*range(1, 9), 16, 32) for d in (*range(1, 9), 12, 16, 32)}
NUMBERS = sorted(
    (Number(fraction, power) for fraction in _FRACTIONS for power in (0, 1, -1, 2, -2)),
    key=lambda number: (number.cost, number),
)
_LOGARITHMS = np.log([number.value for number in NUMBERS])
_COSTS = np.array([number.cost for number in NUMBERS])
_INNER_COSTS = np.where(_LOGARITHMS == 0, 0.4, _COSTS + 1.0)


class Match(NamedTuple):
    """A coefficient, by its place in the model, and the number that it may be."""

    path: Path
    position: int
    number: Number
    error: float
    """The coefficient's relative standard error."""
    saving: float


def nearest_number(value: float, error: float, inner: bool = False) -> tuple[Number, float]:
    """The likeliest number for |value|, and the log odds of that against an arbitrary number.

    `error` is relative. An `inner` coefficient, one in a bracket, is far more often 1.
    """
    deviations = (_LOGARITHMS - math.log(abs(value))) / error
    costs = (_INNER_COSTS if inner else _COSTS) + 0.5 * deviations**2
    best = int(np.argmin(costs))
    return NUMBERS[best], math.log(_SPREAD_OF_LOGARITHM / (2.5 * error)) - costs[best]


def plain_coefficients(fit: TreeFit, space: Space) -> Iterator[Match]:
    """The coefficients without a unit that are more likely plain numbers than not."""
    belief = Belief(fit)
    count = len(fit.values)
    charged = fit.sample.length(fit.squares, count) - fit.sample.length(fit.squares, count - 1)
    places = {}
    for (path, inner), node in zip(walk(fit.model), fit.program.sums, strict=True):
        signature = space.expected_signature(inner) if path else space.target_signature
        for position, term in enumerate(node.terms):
            if term.slot >= 0 and space.is_pure(inner.terms[position].factors, signature):
                places[term] = path, position, bool(path) and inner.keeps_unit

    def match(term: TermNode) -> Match:
        path, position, inner = places[term]
        value = fit.program.coefficient(term, belief.mean) or 1e-300
        spread = math.sqrt(belief.variance(belief.axis(term.slot)))
        error = min(max(spread if term.logarithmic else spread / abs(value), 1e-13), 10.0)
        number, odds = nearest_number(value, error, inner)
        # A number cannot save more than the constant was charged.
        return Match(path, position, number, error, min(odds, charged - number.cost))

    while places:
        best, term = max(((match(term), term) for term in places), key=lambda pair: pair[0].saving)
        if not best.saving > 0:
            return
        yield best
        del places[term]
        value = math.copysign(best.number.value, belief.mean[term.slot])
        belief.impose(belief.axis(term.slot), math.log(abs(value)) if term.logarithmic else value)
