"""The terms that are tried when the user names none, in widening tiers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, product
from math import comb
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides import shapes
from eqdisc.discovery.dynamics.sides.forcing import Forcing
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Term, variable_term

_MOST_MONOMIALS = 500
_MOST_PRODUCTS = 200
_MOST_MULTIPLIERS = 15
_MOST_IN_BASE = 20
_WAVES = (shapes.SCALED_SINE, shapes.SCALED_COSINE)


class SideCandidates(NamedTuple):
    """What one equation may use.

    `tiers` are nested lists of terms without inner constants. `seeds` end in a factor whose
    constants are starting values. Once a factor has proved useful, its `relatives` are tried too.
    `guesses` are whole right-hand sides, to be fitted and trimmed before the search.
    """

    tiers: Sequence[Sequence[Term]]
    seeds: Sequence[Term]
    relatives: Callable[[SideFactor], Sequence[Term]]
    guesses: Sequence[Sequence[Term]] = ()

    @property
    def terms(self) -> Sequence[Term]:
        return self.tiers[-1]


def monomials(variables: Sequence[int], degree: int, most: int = _MOST_MONOMIALS) -> list[Term]:
    """All monomials up to the highest degree, at least 1, at which there are at most `most`."""
    while degree > 1 and comb(len(variables) + degree, degree) > most:
        degree -= 1
    powers = (combinations_with_replacement(sorted(variables), k) for k in range(degree + 1))
    return [variable_term(*chosen) for of_degree in powers for chosen in of_degree]


def default_candidates(record: Record, equation: int) -> SideCandidates:
    """Polynomials, then sines and other plain functions, then those with inner constants."""
    roles, states = record.roles, record.smoothed
    variables = [v for v in roles.arguments if np.ptp(states[v]) > record.precision[v]]
    ordinary = [variable for variable in variables if variable != roles.clock]
    linear = monomials(ordinary, 1)
    multipliers = monomials(ordinary, 2, _MOST_MULTIPLIERS)
    angles = [v for v in ordinary if v in roles.pure and _is_resolved(record, v)]

    cubic = monomials(ordinary, 3)
    waves = [SideFactor(shape, (v,)) for v in angles for shape in (shapes.SINE, shapes.COSINE)]
    trigonometric = cubic + [(wave,) for wave in waves]
    quartic = trigonometric + monomials(ordinary, 4)[len(cubic) :]
    widest = trigonometric + monomials(ordinary, 5)[len(cubic) :]
    widest += _trigonometric_products(angles, waves, linear)
    widest += [(*term, f) for f in _plain_factors(record, ordinary, angles) for term in linear]
    widest += _radial_terms(record, ordinary)
    widest += [(wave, SideFactor(shapes.RECIPROCAL, (v,))) for wave in waves for v in ordinary][
        :_MOST_PRODUCTS
    ]
    seeds = [term for v in ordinary for term in _seeds(record, v, linear, multipliers)]
    seeds += _joint_logistics(states, ordinary)
    guesses: list[list[Term]] = []
    if roles.clock is not None:
        clock = SideFactor(shapes.VARIABLE, (roles.clock,))
        widest += [(*term, clock) for term in linear] + [(clock, clock)]
        forcing = Forcing(record, equation, roles.clock)
        drives = list(forcing.terms(linear, linear[1:_MOST_MULTIPLIERS]))
        further = forcing.terms(cubic[:_MOST_IN_BASE])
        seeds += _time_seeds(record, roles.clock, [*drives, *further], linear)
        # A drive often pays for itself only along with all the linear terms, or with another drive.
        guesses = [[*linear, drive] for drive in drives]
        guesses += [[*linear, *pair] for pair in combinations(drives[:3], 2)]
    widest = [term for term in dict.fromkeys(widest) if not _cancels(term)]
    tiers = [linear, monomials(ordinary, 2), cubic, trigonometric, quartic, widest]
    distinct = list({len(tier): tier for tier in tiers}.values())
    return SideCandidates(distinct, seeds, partial(_relatives, multipliers), guesses)


def _relatives(multipliers: Sequence[Term], factor: SideFactor) -> list[Term]:
    terms = [(*term, factor) for term in multipliers]
    if factor.shape is shapes.LOGISTIC:  # One minus it is a logistic function too.
        terms.append((factor._replace(constants=tuple(-c for c in factor.constants)),))
    return [*terms, (*variable_term(*factor.variables) * factor.shape.numerator, factor)]


def _is_resolved(record: Record, variable: int) -> bool:
    """Whether a pure number's sine is neither the number itself nor, between samples, noise."""
    values = record.smoothed[variable]
    is_slow = np.quantile(np.abs(np.diff(values))[record.linked], 0.9) < 1.5
    return bool(np.abs(values).max() > 1e-3 and (is_slow or not record.roles.is_flow))


def _cancels(term: Term) -> bool:
    """Whether the term is another in disguise, as x/x and x*sign(x) are."""
    return (
        bool(term)
        and term[-1].shape in (shapes.RECIPROCAL, shapes.SIGN)
        and (SideFactor(shapes.VARIABLE, term[-1].variables) in term)
    )


def _trigonometric_products(
    angles: Sequence[int], waves: Sequence[SideFactor], linear: Sequence[Term]
) -> list[Term]:
    pairs = list(combinations(angles, 2))
    ratios = [
        SideFactor(shape, (v,)) for v in angles for shape in (shapes.TANGENT, shapes.COTANGENT)
    ]
    groups: list[list[Term]] = [
        [(SideFactor(shapes.SINE_OF_DIFFERENCE, pair),) for pair in pairs],
        [(SideFactor(shapes.COSINE_OF_DIFFERENCE, pair),) for pair in pairs],
        list(combinations_with_replacement(waves, 2)),
        [(*term, wave) for wave in waves for term in linear[1:]],
        [(ratio,) for ratio in ratios],
        [(wave, ratio) for ratio in ratios for wave in waves if wave.variables != ratio.variables],
        list(combinations_with_replacement(waves, 3)),
    ]
    return [term for group in groups if len(group) <= _MOST_PRODUCTS for term in group]


def _plain_factors(
    record: Record, variables: Sequence[int], pure: Sequence[int]
) -> Iterator[SideFactor]:
    for variable in variables:
        chosen = [shapes.RECIPROCAL]
        chosen += [shapes.ROOT] if record.is_positive(variable) else [shapes.MAGNITUDE, shapes.SIGN]
        chosen += [shapes.PURE_GROWTH, shapes.PURE_DECAY] if variable in pure else []
        yield from (SideFactor(shape, (variable,)) for shape in chosen)


def _radial_terms(record: Record, variables: Sequence[int]) -> list[Term]:
    """Central forces and quadratic drag, for two or three variables that share a unit."""
    groups: dict[object, list[int]] = {}
    for variable in variables:
        groups.setdefault(record.roles.kinds[variable], []).append(variable)
    vectors: list[tuple[int, ...]] = [
        vector for group in groups.values() for vector in combinations(group, 2)
    ]
    vectors += [tuple(group) for group in groups.values() if len(group) == 3]
    return [
        (*variable_term(component), SideFactor(shape, vector))
        for vector in vectors[:_MOST_MULTIPLIERS]
        for shape in (shapes.NORM, shapes.INVERSE_CUBED_NORM)
        for component in vector
    ]


def _time_seeds(
    record: Record, clock: int, drives: Sequence[Term], linear: Sequence[Term]
) -> list[Term]:
    """Decays, and waves at the frequencies that the system may be driven at."""
    span = max(np.ptp(stretch.time) for stretch in record.stretches)
    factors = [
        SideFactor(shapes.EXPONENTIAL, (clock,), (-rate / span,)) for rate in (1.0, 4.0, 16.0)
    ]
    for *_, wave in drives:
        factors += [wave, *(SideFactor(shape, (clock,), wave.constants[:1]) for shape in _WAVES)]
    return [
        (*term, factor) for factor in dict.fromkeys(factors) for term in linear[:_MOST_MULTIPLIERS]
    ]


def _seeds(
    record: Record, variable: int, linear: Sequence[Term], multipliers: Sequence[Term]
) -> Iterator[Term]:
    """Functions of one variable, with starting constants spread over the range it covers."""
    own, values = variable_term(variable), record.smoothed[variable]
    reach, span = np.abs(values).max(), np.ptp(values)

    def seeds(shape: shapes.Shape, terms: Sequence[Term], starts: Floats) -> Iterator[Term]:
        for constants, term in product(starts.reshape(len(starts), -1).tolist(), terms):
            yield (*term, SideFactor(shape, (variable,), tuple(constants)))

    halfway = reach * np.array([0.015, 0.05, 0.15, 0.4, 1.0, 2.5])
    for power, shape in shapes.SATURATIONS.items():
        if power % 2 == 0 or record.is_positive(variable):
            # x**n/(K + x**n) is 1 - K/(K + x**n), so both forms are offered and the shorter wins.
            hill = [(), own * power] if power > 2 else multipliers
            yield from seeds(shape, hill, (halfway if power <= 2 else halfway[2:5]) ** power)
    rates = np.array([1.0, 3.0, 9.0]) / span
    yield from seeds(shapes.EXPONENTIAL, linear, np.concatenate([rates, -rates]))
    yield from seeds(shapes.HYPERBOLIC_TANGENT, [()], np.array([1.0, 3.0, 9.0]) / reach)
    frequencies = np.array([1.5, 3.0, 4.5, 6.5, 9.0, 12.0, 15.0]) / reach
    yield from seeds(shapes.SCALED_SINE, [()], frequencies)
    yield from seeds(shapes.SCALED_COSINE, [()], frequencies)
    centres = values.min() + span * np.array([0.05, 0.25, 0.5, 0.8])
    slopes = np.array([-40.0, -12.0, -3.0, 3.0, 12.0, 40.0]) / span
    logistic = np.array([(-slope * centre, slope) for slope in slopes for centre in centres])
    yield from seeds(shapes.LOGISTIC, [()], logistic)
    if record.is_positive(variable):
        yield from seeds(
            shapes.LOGARITHM,
            linear if values.min() > 0 else [own],
            np.array([0.1, 1.0, 10.0]) / reach,
        )
        yield from seeds(shapes.POWER, [()], np.array([-1.5, -0.5, 0.6, 1.5, 2.5]))


def _joint_logistics(states: Floats, variables: Sequence[int]) -> list[Term]:
    """Logistic functions of a weighted sum of two variables, as in neural and genetic switches."""
    seeds: list[Term] = []
    for pair in combinations(variables, 2):
        centres, spans = states[list(pair)].mean(axis=1), np.ptp(states[list(pair)], axis=1)
        for signs in product((-1.0, 1.0), repeat=2):
            slopes = 2.0 * np.array(signs) / spans
            constants = (-slopes @ centres, *slopes)
            seeds.append((SideFactor(shapes.LOGISTIC, pair, constants),))
    return seeds[:_MOST_PRODUCTS]
