"""What it costs, in nats, to write a model down. A term must save more than that in residual."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import comb, log
from typing import TypeAlias

import numpy as np

from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.shapes import VARIABLE, Shape
from eqdisc.discovery.dynamics.sides.sums import Factor, Term, adjustable

Form: TypeAlias = tuple[tuple[Shape, tuple[int, ...]], ...]

# The share of terms that have each polynomial degree.
_DEGREE_SHARES = (0.15, 0.4, 0.27, 0.13, 0.03, 0.02)
# The same for a monomial that multiplies another function.
_MULTIPLIER_SHARES = (0.45, 0.35, 0.15, 0.03, 0.01, 0.01)
# Pointing at a term or a factor that the model already has.
_REUSE = 1.2
_OWN_SHARE = 0.4
# Most laws do not depend on the time.
_CLOCK = 2.0
# Far from its zero, as a temperature in kelvin is, any function of a variable mimics a line.
_REMOTE = 2.0


class Costs:
    """Each number costs half the log of the sample size, and each term its rarity as well."""

    def __init__(self, record: Record) -> None:
        self._rows = record.fine.rows
        self.number = max(log(self._rows) / 2, 2.0)
        self._roles = roles = record.roles
        self._is_remote = np.ptp(record.smoothed, axis=1) < np.abs(record.smoothed).min(axis=1)
        self._variables = len(roles.arguments)
        self._form: Callable[[int, Form], float] = cache(self._form_cost)

    def term(self, equation: int, term: Term) -> float:
        """The cost of a term that is new to the model, without its inner constants."""
        return self.number + self._form(equation, tuple(factor[:2] for factor in term))

    def constants(self, factor: Factor) -> float:
        return self.number * len(factor.constants)

    def model(self, sides: Iterable[tuple[int, Sequence[Term]]]) -> float:
        """The cost of several equations. What is shared, as fluxes are, is paid for once."""
        prices: dict[Term, list[float]] = {}
        total = 0.0
        for equation, terms in sides:
            # Hurvich and Tsai's correction: few rows are fitted too well by many numbers.
            numbers = len(terms) + sum(len(factor.constants) for factor in adjustable(terms))
            total += 2 * numbers * (numbers + 1) / max(self._rows - numbers - 2, 0.1)
            for term in terms:
                prices.setdefault(term, []).append(self.term(equation, term))
        for first, *others in map(sorted, prices.values()):
            total += first + sum(min(price, self.number + _REUSE) for price in others)
        uses = Counter(factor.tie for term in prices for factor in term if factor.constants)
        for factor in adjustable(prices):
            total += self.constants(factor) - (uses[factor.tie] - 1) * max(
                factor.shape.cost - _REUSE, 0
            )
        return total

    @staticmethod
    def admits(terms: Sequence[Term]) -> bool:
        """False if a library's parameters would have two values at once."""
        return sum(factor.shape.family is not None for factor in adjustable(terms)) <= 1

    def _form_cost(self, equation: int, form: Form) -> float:
        functions = [(shape, variables) for shape, variables in form if shape is not VARIABLE]
        monomial = [variables[0] for shape, variables in form if shape is VARIABLE]
        cost = 0.0
        for shape, variables in functions:
            cost += shape.cost + log(comb(max(self._variables, len(variables)), len(variables)))
            # A Hill function's numerator is implied by its denominator.
            if shape.numerator and monomial == list(variables) * shape.numerator:
                monomial = monomial[:1]
        shares, degree = _MULTIPLIER_SHARES if functions else _DEGREE_SHARES, len(monomial)
        cost -= log(shares[min(degree, len(shares) - 1)])
        if degree:
            # Growth, decay and mass action all vanish with the equation's own state.
            chance = (1 - _OWN_SHARE) / comb(self._variables + degree - 1, degree)
            if self._roles.states[equation] in monomial:
                chance += _OWN_SHARE / comb(self._variables + degree - 2, degree - 1)
            cost -= log(chance)
        used = [variable for _, variables in form for variable in variables]
        if (degree > 1 or functions) and self._is_remote[used].any():
            cost += _REMOTE
        return cost + _CLOCK * (self._roles.clock in used)
