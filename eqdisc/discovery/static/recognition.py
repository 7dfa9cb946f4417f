"""Recognises fitted values as simple numbers, multiples of π, and constants of nature."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from eqdisc.equations import Constant, Equation, split_formula
from eqdisc.errors import EqdiscError
from eqdisc.search.trees.numbers import nearest_number
from eqdisc.terms import exact, symbol, text_of
from eqdisc.units import Dimension, Unit, parse_unit

_ODDS_NEEDED = 2.5
"""The log odds against chance. About one arbitrary value in thirty reaches them."""
_ROUNDED = 3e-5
"""Constants of nature are customarily rounded to four or five digits."""


class Known(NamedTuple):
    name: str
    value: float
    unit: Unit
    cost: float = 1.0
    spread: float = _ROUNDED


class Reading(NamedTuple):
    """A number times powers of known constants."""

    number: sp.Expr
    powers: tuple[tuple[Known, sp.Rational], ...]
    odds: float

    @property
    def value(self) -> float:
        """In SI."""
        return float(self.number) * math.prod(k.value ** float(power) for k, power in self.powers)


@cache
def _known() -> tuple[Known, ...]:
    from scipy import constants

    return (
        # Gravity varies by this much over the Earth.
        Known("g", constants.g, parse_unit("m/s**2"), 0.0, 1.5e-3),
        Known("G", constants.G, parse_unit("m**3/(kg*s**2)")),
        Known("c", constants.c, parse_unit("m/s"), spread=4e-4),
        Known("k_B", constants.k, parse_unit("J/K")),
        Known("h", constants.h, parse_unit("J*s")),
        Known("R", constants.R, parse_unit("J/(mol*K)")),
        Known("e", constants.e, parse_unit("C")),
        Known("F", constants.e * constants.N_A, parse_unit("C/mol")),
        Known("N_A", constants.N_A, parse_unit("1/mol")),
        Known("sigma", constants.sigma, parse_unit("W/(m**2*K**4)")),
        Known("epsilon_0", constants.epsilon_0, parse_unit("F/m")),
        Known("mu_0", constants.mu_0, parse_unit("N/A**2")),
        Known("m_e", constants.m_e, parse_unit("kg")),
        Known("m_p", constants.m_p, parse_unit("kg")),
        Known("T_0", constants.zero_Celsius, parse_unit("K")),
    )


@cache
def _combinations() -> dict[Dimension, list[tuple[tuple[Known, sp.Rational], ...]]]:
    """Each known constant to a small power, and each product or ratio of two, by dimension."""
    powers = [sp.Rational(n, d) for n, d in ((1, 1), (-1, 1), (1, 2), (-1, 2), (2, 1), (-2, 1))]
    singles = [((known, power),) for known in _known() for power in powers]
    pairs = [
        ((first, p), (second, q))
        for first, second in itertools.combinations(_known(), 2)
        for p, q in itertools.product(powers[:2], repeat=2)
    ]
    listed: dict[Dimension, list[tuple[tuple[Known, sp.Rational], ...]]] = {Dimension(): [()]}
    for parts in (*singles, *pairs):
        dimensions = (known.unit.dimension ** float(power) for known, power in parts)
        dimension = math.prod(dimensions, start=Dimension())
        if not dimension.is_dimensionless:
            listed.setdefault(dimension, []).append(parts)
    return listed


def _readings(constant: Constant) -> Iterator[Reading]:
    dimension = constant.unit.dimension
    for parts in [()] if dimension.is_dimensionless else _combinations().get(dimension, []):
        rest = constant.magnitude * constant.unit.scale
        rest /= math.prod(known.value ** float(power) for known, power in parts)
        spreads = [known.spread * float(power) for known, power in parts]
        error = math.hypot(constant.error / constant.magnitude, 1e-12, *spreads)
        number, odds = nearest_number(rest, error)
        # A value with a unit could have had any order of magnitude, so a match says more.
        odds += 1.5 * bool(parts) - sum(known.cost for known, _ in parts)
        if abs(math.log(abs(rest) / number.value)) < 3 * error:
            value = sp.Rational(number.fraction) * sp.pi**number.power
            yield Reading(value if rest > 0 else -value, parts, odds)


def recognise(law: Equation) -> tuple[Equation | None, list[str]]:
    """The law with the recognised values in place of fitted ones, if there are any, and a note."""
    taken = {*law.symbol_units, *law.constants}
    replacements, constants = {}, dict(law.constants)
    values, covariance = np.array(list(law.values.values())), law.covariance
    for index, (name, constant) in enumerate(law.constants.items()):
        if constant.exact is not None or not abs(constant.magnitude) > 5 * constant.error:
            continue
        reading = max(_readings(constant), key=lambda reading: reading.odds, default=None)
        if reading is None or reading.odds < _ODDS_NEEDED:
            continue
        if (variance := covariance[index, index]) > (1e-13 * constant.magnitude) ** 2:
            # The other constants move with this one, as far as the data allow it to move.
            change = reading.value / constant.unit.scale - values[index]
            if not reading.powers and change**2 > 16 * variance:
                continue
            values = values + covariance[index] * change / variance
            covariance = covariance - np.outer(covariance[index], covariance[index] / variance)
        del constants[name]
        replacements[symbol(name)] = reading.number
        for known, power in reading.powers:
            own = known.name
            while own in taken:
                own += "_"
            constants[own] = Constant.given(exact(known.value), known.unit)
            replacements[symbol(name)] *= symbol(own) ** power
    for name, value in zip(law.constants, values.tolist(), strict=True):
        if name in constants:
            constants[name] = replace(constants[name], magnitude=value)
    return _rewritten(law, replacements, constants) if replacements else (None, [])


def _rewritten(
    law: Equation, replacements: dict[sp.Symbol, sp.Expr], constants: dict[str, Constant]
) -> tuple[Equation | None, list[str]]:
    summands = (weight * term for weight, term in zip(law.weights, law.terms, strict=True))
    form = sp.Add(*summands).xreplace(replacements)
    terms, weights = split_formula(form, list(constants), law.variables)
    recognised = Equation(
        law.left,
        terms,
        weights,
        law.symbol_units,
        constants,
        ranges=law.ranges,
        recorded=law.recorded,
    )
    values = ", ".join(f"{name} = {text_of(value)}" for name, value in replacements.items())
    try:
        recognised.form  # noqa: B018 - building it checks the units
    except EqdiscError:  # A plain number cannot turn radians into cycles.
        return None, [f"Within its uncertainty, {values}."]
    return recognised, [f"Within its uncertainty, {values}: {recognised.text(named=True)}."]
