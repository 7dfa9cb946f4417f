"""What is known of the variables before any fit, and what each expression costs to write down."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.search.prior.prices import fitted_power_price, function_price, power_price
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    FUNCTIONS,
    Call,
    Factor,
    Sum,
    is_power_law,
    variables_of,
    walk,
)

ROOTS = "sqrt"
"""Stands for fractional and fitted powers among the allowed functions."""
ALL_FUNCTIONS = frozenset({*FUNCTIONS, *EXTREMES, ROOTS})

_HIGHEST_POWER = 16
MOST_CONSTANTS = 14

# Costs are in nats, so that they add to a negative log-likelihood.
NO_LAW_COST = 1.0
FREE_FORM_COST = 2.0
"""The prior is a mixture, and the known laws hold most of it."""
CHOICE_COST = 2.0
"""For each further column, and each inner sum: either opens so many forms that one will fit."""
TERM_COST = 1.5
BRACKET_COST = 0.3
NESTING_COST = 2.0
IMPLIED_SHARE = 0.6
"""Where units balance, they tell much about which variables appear, and to what power."""
REMOTE_COST = 1.5
"""Far from its zero, any function of a column mimics a constant or a line."""
HIDDEN_CONSTANT_COST = 1.5
"""A constant with a unit stands for a quantity that the table lacks. The first costs twice."""


class Complexity(NamedTuple):
    nats: float
    """The cost of the structure, without the digits of its constants."""
    constants: int

    @property
    def size(self) -> float:
        """The cost with each constant written to a digit or so."""
        return self.nats + 3.5 * self.constants


def _polynomial_saving(terms: Sum) -> float:
    """x² beside 1 and x needs no exponent spelled out: any shift of the origin gives all three."""
    products = {term.factors for term in terms}
    saving = 0.0
    for variable in {f[0].base for f in products if len(f) == 1} if () in products else ():
        degree = 1
        while (Factor(variable, degree),) in products:
            saving, degree = saving + power_price(degree) + 0.5 * (degree > 1), degree + 1
    return saving


@dataclass(frozen=True, eq=False)
class Space:
    dimensions: Floats
    """Exponents of the base dimensions, one row a variable."""
    target_dimension: Floats
    positive: Flags
    never_negative: Flags
    never_zero: Flags
    """Of one sign, or with a gap about zero, so that dividing by it makes no pole among rows."""
    nonzero: Flags
    """Zero on no row, so that dividing by it is at least defined on the rows."""
    functions: frozenset[str] = ALL_FUNCTIONS
    remote: Mapping[int, int] = field(default_factory=dict)
    """For each variable that is far from zero, its twin that counts from its lowest value."""
    kinds: tuple[str, ...] = ()
    """The kind of quantity that each variable is, if known laws are to be tried."""
    target_kind: str = ""

    @staticmethod
    def most_constants(rows: int) -> int:
        return min(MOST_CONSTANTS, max(rows // 2, 2))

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
            elif base.keeps_unit:
                total += power * self.signature(base.terms[0].factors)
        return total

    def is_pure(self, factors: tuple[Factor, ...], signature: float = 0.0) -> bool:
        """Whether the coefficient of `factors` has no unit, in a sum of the given signature."""
        return abs(self.signature(factors) - signature) < 1e-7

    def expected_signature(self, call: Call) -> float:
        """Functions take pure numbers, and a bracket has the dimension of its first term."""
        return self.signature(call.terms[0].factors) if call.keeps_unit else 0.0

    @property
    def target_signature(self) -> float:
        return self._signatures[-1]

    def price(self, model: Sum) -> float:
        """The negative logarithm of a free form's prior probability."""
        if not (variables := variables_of(model)):
            return NO_LAW_COST
        brackets = sum(len(inner.terms) > 1 for path, inner in walk(model) if path)
        nats = FREE_FORM_COST + CHOICE_COST * (len(variables) - 1 + brackets)
        return nats + self.complexity(model).nats

    def complexity(self, model: Sum) -> Complexity:
        nats, constants = self._sum_complexity(model, self.target_signature)
        if is_power_law(model):
            # Where one exponent is empirical others may be, and units are not meant to balance.
            powers = (0.0 if f.fitted else power_price(f.power) for f in model[0].factors)
            nats = fitted_power_price() + sum(self.variable_cost + price for price in powers)
            return Complexity(nats, constants)
        balanced = all(
            self.is_pure(
                term.factors, self.expected_signature(inner) if path else self.target_signature
            )
            for path, inner in walk(model)
            for term in inner.terms
        )
        return Complexity(nats + HIDDEN_CONSTANT_COST * (not balanced), constants)

    def _sum_complexity(self, terms: Sum, signature: float, within: str = BRACKET) -> Complexity:
        """`within` is the innermost function around the sum."""
        nats, constants = TERM_COST * (len(terms) - 1) - _polynomial_saving(terms), 0
        for term in terms:
            pure = self.is_pure(term.factors, signature)
            if not pure:
                # An offset, or the scale inside a logarithm, needs no new kind of quantity.
                is_offset = not term.factors or (within == "log" and len(terms) == 1)
                nats += HIDDEN_CONSTANT_COST * (0.5 if is_offset else 1.0)
            parts = [self._factor_complexity(factor, pure, within) for factor in term.factors]
            nats += sum(part.nats for part in parts)
            constants += term.fitted + sum(part.constants for part in parts)
        return Complexity(nats, constants)

    def _factor_complexity(self, factor: Factor, pure: bool, within: str) -> Complexity:
        base, power, fitted = factor
        nats = fitted_power_price() if fitted else power_price(power)
        if isinstance(base, int):
            share = IMPLIED_SHARE if pure and self._signatures[base] else 1.0
            remote = REMOTE_COST * (base in self.remote)
            return Complexity(share * (self.variable_cost + nats) + remote, int(fitted))
        if base.function:
            nats += function_price(base.function) + NESTING_COST * bool(within)
        else:
            # Square roots of sums are as common as squares of them.
            nats = BRACKET_COST + (nats - 1.5 if abs(power) == 0.5 and not fitted else nats)
        signature = self.expected_signature(base)
        inner = self._sum_complexity(base.terms, signature, base.function or within)
        return Complexity(nats + inner.nats, fitted + inner.constants)

    def allows(self, terms: Sum, dividing: bool = False) -> bool:
        """Whether a model keeps to the allowed functions and divides by no variable that is zero.

        Within a bracket that is itself `dividing`, a variable may reach zero without a pole.
        """
        for base, power, fitted in (factor for term in terms for factor in term.factors):
            is_root = fitted or power % 1
            if abs(power) > _HIGHEST_POWER or (is_root and ROOTS not in self.functions):
                return False
            if isinstance(base, int):
                if power < 0 and not (
                    self.nonzero[base] or (dividing and self.never_negative[base])
                ):
                    return False
                continue
            if base.function and base.function not in self.functions:
                return False
            if base.function in EXTREMES and len(base.terms) != 2:
                return False
            if not self.allows(base.terms, power < 0 and not fitted and not base.function):
                return False
        return True
