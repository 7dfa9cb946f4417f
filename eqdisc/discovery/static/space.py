"""What is known of the variables before any fit, and what each expression costs to write down."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats

from .tree import FUNCTIONS, Call, Factor, Sum, factors_of

ROOTS = "sqrt"
"""Stands for fractional and fitted powers among the allowed functions."""
ALL_FUNCTIONS = frozenset({*FUNCTIONS, ROOTS})

# Costs are in nats, so that they add to a negative log-likelihood.
TERM_COST = 1.0
BRACKET_COST = 0.5
NESTING_COST = 2.0
FITTED_POWER_COST = 1.5
IMPLIED_SHARE = 0.6
"""Where units balance, they tell much about which variables appear, and to what power."""
HIDDEN_CONSTANT_COST = 2.5
"""A constant that carries a unit stands for a quantity that the table lacks."""


class Complexity(NamedTuple):
    nats: float
    """The cost of the structure, without the digits of its constants."""
    constants: int

    @property
    def size(self) -> float:
        """The cost with each constant written to a digit or so."""
        return self.nats + 3.0 * self.constants


@lru_cache(maxsize=4096)
def power_cost(power: float) -> float:
    """Small integers are cheapest, then halves; the cost of a fraction grows with its digits."""
    fraction = Fraction(power).limit_denominator(60)
    size = 1.2 * math.log(max(abs(fraction.numerator), 1)) + 2.0 * math.log(fraction.denominator)
    return size + (0.3 if power < 0 else 0.0)


@dataclass(frozen=True, eq=False)
class Space:
    dimensions: Floats
    """Exponents of the base dimensions, one row a variable."""
    target_dimension: Floats
    positive: Flags
    never_negative: Flags
    never_zero: Flags
    """Of one sign on every row, so that dividing by the variable makes no pole."""
    functions: frozenset[str] = ALL_FUNCTIONS

    @cached_property
    def variable_cost(self) -> float:
        return 1.0 + 0.6 * math.log(len(self.dimensions))

    @cached_property
    def _signatures(self) -> list[float]:
        """Each dimension folded into one number, the target's last. Sums of these are fast."""
        irrational = np.exp(np.arange(len(self.target_dimension)) / math.pi)
        return list(map(float, np.vstack([self.dimensions, self.target_dimension]) @ irrational))

    def signature(self, factors: tuple[Factor, ...]) -> float:
        """A number that is equal for products of equal dimension, and zero for pure numbers."""
        total = 0.0
        for base, power, _ in factors:
            if isinstance(base, int):
                total += power * self._signatures[base]
            elif not base.function:
                total += power * self.signature(base.terms[0].factors)
        return total

    def is_pure(self, factors: tuple[Factor, ...], signature: float = 0.0) -> bool:
        """Whether the coefficient of `factors` has no unit, in a sum of the given signature."""
        return abs(self.signature(factors) - signature) < 1e-7

    def expected_signature(self, call: Call) -> float:
        """Functions take pure numbers, and a bracket has the dimension of its first term."""
        return 0.0 if call.function else self.signature(call.terms[0].factors)

    @property
    def target_signature(self) -> float:
        return self._signatures[-1]

    def complexity(self, model: Sum) -> Complexity:
        return self._sum_complexity(model, self.target_signature)

    def _sum_complexity(self, terms: Sum, signature: float, nested: bool = False) -> Complexity:
        nats, constants = TERM_COST * (len(terms) - 1), 0
        for term in terms:
            constants += term.fitted
            pure = self.is_pure(term.factors, signature)
            if not pure:
                # An offset has the unit of its sum and so needs no new kind of quantity.
                nats += HIDDEN_CONSTANT_COST * (1.0 if term.factors else 0.5)
            for base, power, fitted in term.factors:
                cost = FITTED_POWER_COST if fitted else power_cost(power)
                constants += fitted
                if isinstance(base, int):
                    implied = pure and self._signatures[base] != 0
                    nats += (self.variable_cost + cost) * (IMPLIED_SHARE if implied else 1.0)
                    continue
                nats += cost
                inner = self._sum_complexity(
                    base.terms, self.expected_signature(base), nested or bool(base.function)
                )
                nats += (
                    FUNCTIONS[base.function].cost + NESTING_COST * nested
                    if base.function
                    else BRACKET_COST
                )
                nats += inner.nats
                constants += inner.constants
        return Complexity(nats, constants)

    def allows(self, model: Sum) -> bool:
        """Whether `model` keeps to the allowed functions and divides by no variable that is zero."""
        for base, power, fitted in factors_of(model):
            if (fitted or power % 1) and ROOTS not in self.functions:
                return False
            if isinstance(base, int):
                if power < 0 and not self.never_zero[base]:
                    return False
            elif base.function and base.function not in self.functions:
                return False
        return True
