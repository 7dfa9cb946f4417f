"""`sparsest_shift`: the origin about which a polynomial has the fewest terms.

The coefficients about an origin are the derivatives there, so a term vanishes only at a root of
a derivative. Those roots are screened in floats, and the best are counted in exact arithmetic.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, combinations, islice
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp
from numpy.polynomial import polynomial

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.arrays import Floats
from eqdisc.bases.algebra.axis import Axis
from eqdisc.bases.algebra.rationals import as_rational, fraction_of, meant, recognised
from eqdisc.bases.algebra.weights import ErrorScale, Slot, Weight, weights_along
from eqdisc.bases.kinds.basis import Setting
from eqdisc.bases.kinds.families import Shifted
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import ONE, quantity

MAX_DEGREE = 40
_NEAR_ZERO = 1e-9
_COUNTED = 3
"""How many of the best-screened origins are counted exactly at each step."""
_JOINT_SHIFTS = 12

Origin: TypeAlias = tuple[Fraction | float, ...]
"""A float stands for a number that is irrational, or fitted."""
Polynomial: TypeAlias = Mapping[Slot, Fraction]


class _Trial(NamedTuple):
    cost: tuple[int, int]
    """The number of terms that are distinguishable from zero, then of all terms."""
    origin: Origin
    polynomial: Polynomial


def sparsest_shift(law: LawLike, variables: str | Sequence[str] | None = None) -> Shifted:
    """The shifted basis in which an equation has the fewest terms. A tie keeps the origin at 0.

    In one variable every origin at which a term vanishes is considered. In several, the search is
    local: it moves one variable at a time, from 0 and from shifts that cancel next-to-top terms.
    For a noisy fit, terms that are indistinguishable from zero count last.

    >>> sparsest_shift("y = x**3 - 6*x**2 + 12*x - 5")
    <Shifted to x = 2>
    """
    law = as_equation(law)
    names = [variables] if isinstance(variables, str) else variables or Setting.of(law).variables
    for name in set(names) - set(law.variables):
        raise EqdiscError(
            f"The equation has no variable {name!r}.{suggestion(name, law.variables)}"
        )
    start = _trial(law, names, (Fraction(0),) * len(names))
    if any(degree > MAX_DEGREE for slot in start.polynomial for degree in slot.degrees):
        raise EqdiscError(f"The search for a shift is limited to degree {MAX_DEGREE}.")
    joint = [_trial(law, names, origin) for origin in _joint_shifts(start.polynomial, len(names))]
    starts = [start, *sorted(joint, key=lambda trial: trial.cost)[:1]]
    best = min((_descended(law, names, trial) for trial in starts), key=lambda trial: trial.cost)
    units = (law.symbol_units[name] for name in names)
    return Shifted(
        {
            name: value if unit == ONE else quantity(float(value), unit)
            for name, value, unit in zip(names, best.origin, units, strict=True)
        }
    )


def _trial(law: Equation, names: Sequence[str], origin: Origin) -> _Trial:
    places = ((value, True) if isinstance(value, Fraction) else meant(value) for value in origin)
    axes = [
        Axis(name, law.symbol_units[name], value, exact=exact)
        for name, (value, exact) in zip(names, places, strict=True)
    ]
    weights = {slot: w for slot, w in weights_along(law, axes).items() if w.value}
    uncertain = sum(map(ErrorScale.of(law).is_uncertain, weights.values()))
    cost = (len(weights) - uncertain, len(weights))
    return _Trial(cost, origin, {slot: _value(weight) for slot, weight in weights.items()})


def _value(weight: Weight) -> Fraction:
    return weight.value if isinstance(weight.value, Fraction) else Fraction(float(weight.value))


def _descended(law: Equation, names: Sequence[str], best: _Trial) -> _Trial:
    position, unmoved = 0, 0
    while unmoved < len(names):
        trials = (_trial(law, names, origin) for origin in _moves(best, position))
        better = min([best, *trials], key=lambda trial: trial.cost)
        unmoved = unmoved + 1 if better is best else 0
        best, position = better, (position + 1) % len(names)
    return best


def _moves(trial: _Trial, position: int) -> Iterator[Origin]:
    """Origins that differ in one variable, the most promising and the simplest first."""
    slices: dict[Slot, dict[int, Fraction]] = defaultdict(dict)
    for (degrees, rest), value in trial.polynomial.items():
        others = (*degrees[:position], *degrees[position + 1 :])
        slices[Slot(others, rest)][degrees[position]] = value
    length = 1 + max((max(own) for own in slices.values()), default=0)
    matrix = np.array([[float(own.get(k, 0)) for k in range(length)] for own in slices.values()])
    roots = sorted(_roots(list(slices.values())), key=lambda pair: len(pair[1]))
    ranked = sorted(roots, key=lambda pair: _screened(matrix, pair[0]))
    origin, here = trial.origin, Fraction(trial.origin[position])
    places = dict.fromkeys(
        _spellings(here + _polished(*pair), abs(pair[0])) for pair in ranked[: 8 * _COUNTED]
    )
    for place in chain.from_iterable(islice(places, _COUNTED)):
        yield (*origin[:position], place, *origin[position + 1 :])


def _roots(slices: list[dict[int, Fraction]]) -> Iterator[tuple[float, list[Fraction]]]:
    """The real roots of every derivative, each with that derivative's coefficients."""
    for own in slices:
        for order in range(top := max(own)):
            powers = range(order, top + 1)
            derivative = [math.comb(k, order) * own.get(k, Fraction(0)) for k in powers]
            # A multiple root may come out complex, but it is a simple root of a later derivative.
            roots = polynomial.polyroots([float(value) for value in derivative])
            yield from (
                (root.real, derivative) for root in roots.tolist() if root and not root.imag
            )


def _screened(matrix: Floats, shift: float) -> int:
    """About how many terms remain after a shift."""
    from scipy.special import binom

    old, new = np.ogrid[: matrix.shape[1], : matrix.shape[1]]
    with np.errstate(all="ignore"):
        change = binom(old, new) * shift ** np.maximum(old - new, 0)
        vanishes = np.abs(matrix @ change) <= _NEAR_ZERO * (np.abs(matrix) @ np.abs(change))
    return int((~vanishes).sum())


def _polished(root: float, coefficients: list[Fraction]) -> Fraction:
    """After one exact Newton step, which also solves a linear equation exactly."""
    point, value, slope = Fraction(root), Fraction(0), Fraction(0)
    for coefficient in reversed(coefficients):
        value, slope = value * point + coefficient, slope * point + value
    return point - value / slope if slope else point


def _spellings(value: Fraction, step: float) -> tuple[Fraction | float, ...]:
    """A simple number nearby, if there is one, and the value itself."""
    size = max(step, abs(float(value)))
    nearby = (recognised(float(value), share * size) for share in (1e-7, 1e-12))
    itself = value if value.denominator < 10**9 else float(value)
    return tuple(dict.fromkeys([*(near for near in nearby if near is not None), itself]))


def _joint_shifts(own: Polynomial, variables: int) -> list[Origin]:
    """The coefficients one degree below the top are linear in the origin; cancel some at once."""
    if variables < 2:
        return []
    tops: dict[sp.Expr, int] = defaultdict(int)
    for degrees, rest in own:
        tops[rest] = max(tops[rest], sum(degrees))
    rows: dict[Slot, list[Fraction]] = defaultdict(lambda: [Fraction(0)] * variables)
    for (degrees, rest), value in own.items():
        for position in np.flatnonzero(degrees).tolist() if sum(degrees) == tops[rest] else ():
            lowered = (*degrees[:position], degrees[position] - 1, *degrees[position + 1 :])
            rows[Slot(lowered, rest)][position] = degrees[position] * value
    equations = [[*row, -own.get(slot, Fraction(0))] for slot, row in rows.items()]
    # Each choice goes first, and the other equations fix whatever it leaves free.
    choices = islice(combinations(equations, min(variables, len(equations))), _JOINT_SHIFTS)
    origins = dict.fromkeys(_solved([*choice, *equations], variables) for choice in choices)
    return [origin for origin in origins if any(origin)]


def _solved(equations: list[list[Fraction]], variables: int) -> Origin:
    """A solution of the first independent equations, with 0 for what they leave free."""
    origin: list[Fraction | float] = [Fraction(0)] * variables
    if equations:
        system = sp.Matrix([list(map(as_rational, row)) for row in equations])
        reduced, pivots = system[list(system[:, :-1].T.rref()[1]), :].rref()
        for row, pivot in enumerate(pivots):
            value = fraction_of(reduced[row, -1])
            origin[pivot] = _spellings(value, 0.0)[0] if value else value
    return tuple(origin)
