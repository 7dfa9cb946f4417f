"""What it costs, in nats, to write a model down. A term must save more than that in residual."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, cached_property
from math import comb, log
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.shapes import VARIABLE, Shape
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Sum, Term, adjustable, variable_term
from eqdisc.discovery.dynamics.sides.textbook import laws_for, meanings
from eqdisc.units import Dimension

Form: TypeAlias = tuple[tuple[Shape, tuple[int, ...]], ...]

# The share of terms that have each polynomial degree.
_DEGREE_SHARES = (0.15, 0.4, 0.27, 0.13, 0.03, 0.02)
# The same for a monomial that multiplies another function.
_MULTIPLIER_SHARES = (0.45, 0.35, 0.15, 0.03, 0.01, 0.01)
# Pointing at a term or a factor that the model already has.
_REUSE = 1.2
_OWN_SHARE = 0.4
# Further rows make no number dearer, since the departure and not the noise then limits its digits.
_MOST_ROWS = 1000
# Most laws do not depend on the time.
_CLOCK = 2.0
# Far from its zero, as a temperature in kelvin is, any function of a variable mimics a line.
_REMOTE = 2.0
# For an equation that extends no textbook law.
_UNHEARD_OF = 2.0
# For each term that is added to one.
_EXTRA = 1.0
# Larger first-order systems are too various for the textbook laws to be likelier than others.
_MOST_IN_A_TEXTBOOK = 2
# For a clock in the system at all, since waves in time can follow any one run.
_DRIVEN = 6.0
# For the second order in a state that is no length or angle: one that swings by itself, a pure
# number that may be a position, and any other, such as a temperature or a voltage that only falls.
_INERT_SWINGING, _INERT_NUMBER, _INERT_OTHER = 2.0, 6.0, 14.0
# For any other term in the rate of a state whose rate, by its unit too, is a column.
_AGAINST_DEFINITION = 10.0
_LENGTH = Dimension((("[length]", Fraction(1)),))
# For a force that pushes a state away, or that speeds it up, where springs and friction oppose.
_RUNAWAY = 4.0
# A term pays 2 for each e-fold, up to so many, that it lies below this share of the largest.
_FAINT, _FAINTEST = 3e-4, 6.0


class _Reading(NamedTuple):
    """What a right-hand side costs as a whole, and what each of its terms adds."""

    cost: float
    prices: Sequence[float]


def _form(term: Term) -> Form:
    return tuple(factor[:2] for factor in term)


class Costs:
    """Each number costs half the log of the sample size, and each term its rarity as well."""

    def __init__(self, record: Record) -> None:
        self._rows = record.fine.rows
        self.number = max(log(min(self._rows, _MOST_ROWS)) / 2, 2.0)
        self._roles = roles = record.roles
        self._is_remote = np.ptp(record.smoothed, axis=1) < np.abs(record.smoothed).min(axis=1)
        self._variables = len(roles.arguments)
        self._form: Callable[[int, Form], float] = cache(self._form_cost)
        self._side: Callable[[int, tuple[Form, ...]], _Reading] = cache(self._cheapest_reading)
        self._record, self._values = record, record.values(record.smoothed)
        is_small = len(roles.states) - len(record.positions) <= _MOST_IN_A_TEXTBOOK
        self._laws = {
            e: laws_for(record, e) if is_small or roles.given else [] for e in roles.unknown
        }
        self._words = {
            equation: {
                _form(term): (word, log(len(terms)))
                for word, terms in meanings(record, equation).items()
                for term in terms
            }
            for equation in roles.unknown
        }

    @cached_property
    def kind(self) -> float:
        """The cost of the clock, of the second order, and of each run's starting velocities."""
        record, roles = self._record, self._roles
        cost = _DRIVEN * (roles.clock is not None)
        is_free = set(roles.arguments) <= {*roles.states, roles.clock}
        for state in roles.states[: len(roles.given)]:
            unit = roles.kinds[state]
            cost += self.number * record.runs
            if unit.is_angle or unit.dimension == _LENGTH:
                continue
            if record.swings(state) and (is_free or unit.dimension.is_dimensionless):
                cost += _INERT_SWINGING
            else:
                cost += _INERT_NUMBER if unit.dimension.is_dimensionless else _INERT_OTHER
        return cost

    def values(self, equation: int, side: Sum) -> float:
        """The cost of fitted coefficients that no textbook law has: faint, or of the wrong sign."""
        forces = side.coefficients[:, None] * self._values.matrix(side.terms)
        sizes = np.abs(np.nan_to_num(forces)).mean(axis=1) + 1e-300
        faintness = np.log(_FAINT * sizes.max(initial=0.0) / sizes).clip(0, _FAINTEST).sum()
        return 2 * float(faintness) + self._runaway(equation, side, forces)

    def _runaway(self, equation: int, side: Sum, forces: Floats) -> float:
        roles = self._roles
        count = len(roles.given)
        if not count:
            x, weights = roles.states[equation], dict(zip(*side, strict=True))
            growth, crowding = (weights.get(variable_term(*[x] * n), 0.0) for n in (1, 2))
            return _UNHEARD_OF * bool(growth < 0 < crowding)
        slopes = []
        for variable in roles.states[equation - count :: count]:
            is_own = [{v for f in term for v in f.variables} == {variable} for term in side.terms]
            values = self._record.smoothed[variable]
            slopes.append(forces[np.array(is_own, dtype=bool)] @ (values - values.mean()))
        springs, frictions = slopes
        # A spring's terms may correct each other, but each kind of friction must oppose.
        return _RUNAWAY * (int(springs.sum() > 0) + int((frictions > 0).any()))

    def is_textbook(self, equation: int, terms: Sequence[Term]) -> bool:
        words = {self._words[equation].get(_form(term), ("",))[0] for term in terms}
        return any({*law.needs} <= words <= {*law.needs, *law.may} for law in self._laws[equation])

    def term(self, equation: int, term: Term) -> float:
        """The cost of a term that is new to the model, without its inner constants."""
        return self.number + self._form(equation, _form(term))

    def constants(self, factor: SideFactor) -> float:
        return self.number * len(factor.constants)

    def model(self, sides: Iterable[tuple[int, Sequence[Term]]]) -> float:
        """The cost of several equations. What is shared, as fluxes are, is paid for once."""
        prices: dict[Term, list[float]] = {}
        total = 0.0
        for equation, terms in sides:
            # Hurvich and Tsai's correction: few rows are fitted too well by many numbers.
            numbers = len(terms) + sum(len(factor.constants) for factor in adjustable(terms))
            total += 2 * numbers * (numbers + 1) / max(self._rows - numbers - 2, 0.1)
            reading = self._side(equation, tuple(map(_form, terms)))
            total += reading.cost
            for term, price in zip(terms, reading.prices, strict=True):
                prices.setdefault(term, []).append(self.number + price)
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

    def _cheapest_reading(self, equation: int, forms: tuple[Form, ...]) -> _Reading:
        """A right-hand side as so many separate terms, or as a textbook law and further terms."""
        separate = [self._form(equation, form) for form in forms]
        words = [self._words[equation].get(form, ("", 0.0)) for form in forms]
        readings = [_Reading(_UNHEARD_OF * bool(forms), separate)]
        for law in self._laws[equation]:
            if set(law.needs) <= {word for word, _ in words}:
                listed = dict.fromkeys(law.needs, 0.0) | dict(law.may)
                prices = [
                    listed[word] + choice if word in listed else price + _EXTRA
                    for (word, choice), price in zip(words, separate, strict=True)
                ]
                readings.append(_Reading(law.cost, prices))
        return min(readings, key=lambda reading: reading.cost + sum(reading.prices))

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
        own = self._roles.states[equation]
        for rate, position in self._record.positions.items():
            is_defined = position == own and self._roles.kinds[rate] != self._roles.kinds[own]
            cost += _AGAINST_DEFINITION * (is_defined and used != [rate])
        return cost + _CLOCK * (self._roles.clock in used)
