"""Whole laws proposed at once: power laws, products of factors, and sums for a transformed target.

A transformed fit is linearised about a guide g, which is the target itself or a smooth estimate:
T(y) ≈ T(g) + T′(g)·(y − g), with rows weighted by 1/T′(g). Its residual is then that of y to first
order, so that noise neither biases it nor makes it incomparable with other fits.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.proposals.products import Products, merged
from eqdisc.search.proposals.subsets import (
    Batch,
    Factoring,
    Proposal,
    beam,
    no_rows,
    proposed,
    sparse_subsets,
)
from eqdisc.search.proposals.vocabulary import MotifColumns, Vocabulary, log_magnitude
from eqdisc.search.trees.tree import BRACKET, Factor, Product, Sum, TreeTerm, call, evaluate
from eqdisc.solvers.beam import Dictionary, Regression, Subset, coefficients, pursue

_DEPTH = 7
_SIMPLEST = 20


class Transform(NamedTuple):
    """A function of the target that may be a sum, at the guide's values."""

    value: Floats
    slope: Floats
    power: float
    """The power of the target's unit that it has."""
    inverse: Callable[[Sum], Sum]
    ratios: bool = False
    """Whether to try a ratio of sums as well."""


def _factoring(vocabulary: Vocabulary, guide: Floats, loose: tuple[int, ...]) -> Factoring:
    sample = vocabulary.sample
    target = sample.weights * (guide * log_magnitude(guide) + sample.target - guide)
    regression = Regression(target, sample.weights * guide, no_rows(guide))
    return Factoring(vocabulary, TreeTerm(), regression, loose)


def power_law(vocabulary: Vocabulary, guide: Floats) -> Sum:
    factoring = _factoring(vocabulary, guide, vocabulary.variables)
    nothing = Dictionary(no_rows(guide), np.zeros(0))
    return (factoring.times(coefficients(nothing, factoring.regression, ())[1]),)


def _multiples(
    factoring: Factoring, blocks: MotifColumns, subsets: Iterable[Subset]
) -> list[Proposal]:
    return proposed(subsets, lambda members: (factoring.multiplied(blocks, members),))


def _exponentials(factoring: Factoring, blocks: MotifColumns) -> list[Proposal]:
    subsets = factoring.best_of_each(blocks)
    return proposed(subsets, lambda members: (factoring.exponentiated(blocks, members),))


def products(vocabulary: Vocabulary, guide: Floats) -> Iterator[Batch]:
    """A power law times factors, whose logarithms add up to that of the target."""
    factoring, blocks = _factoring(vocabulary, guide, vocabulary.variables), vocabulary.factors
    yield _multiples(factoring, blocks, factoring.subsets(blocks, 3, 16)), (6, 3, 1)
    # Factors that nearly cancel show only together, which takes a wide search of a short list.
    simplest = blocks.take(np.argsort(blocks.dictionary.costs, kind="stable")[:250])
    yield _multiples(factoring, simplest, factoring.subsets(simplest, 3, 120)), (0, 2, 1)


def single_factors(vocabulary: Vocabulary, guide: Floats) -> Iterator[Batch]:
    """A power law times one factor of each motif, or times the exponential of one."""
    factoring, blocks = _factoring(vocabulary, guide, vocabulary.variables), vocabulary.factors
    yield _multiples(factoring, blocks, factoring.best_of_each(blocks)), (14,)
    yield _exponentials(factoring, vocabulary.addends), (2,)


def curves(vocabulary: Vocabulary, guide: Floats) -> Iterator[Batch]:
    """A function of one variable, with no power of it in front, times a power law in the others.

    A free power lets almost any factor fit closely, which hides the one that needs none.
    """
    multiples, exponentials, added = [], [], []
    (law,) = power_law(vocabulary, guide)
    for variable, own in vocabulary.alone.items():
        factoring = _factoring(own, guide, tuple(v for v in vocabulary.variables if v != variable))
        pairs = (s for s in factoring.subsets(own.factors, 2, 40) if len(s.members) == 2)
        subsets = (*factoring.best_of_each(own.factors), *pairs)
        multiples += _multiples(factoring, own.factors, subsets)
        exponentials += _exponentials(factoring, own.addends)
        halves = {base: round(2 * power) / 2 for base, power, _ in law.factors if base != variable}
        host = tuple(Factor(base, power) for base, power in halves.items() if power)
        added += [*_added_curves(own, own.addends, host), *_added_curves(own, own.waves, host)]
    yield multiples, (8, 5)
    yield exponentials, (4,)
    yield added, (4, 4)


def _added_curves(own: Vocabulary, blocks: MotifColumns, host: Product) -> Iterator[Proposal]:
    """`host` times a constant plus one or two curves of a kind, such as two decays or two peaks."""
    sample = own.sample
    weights = sample.weights * evaluate((TreeTerm(1.0, host),), sample.inputs)
    regression = Regression(sample.weighted_target, weights, weights[None])

    def build(family: MotifColumns, members: tuple[int, ...]) -> Sum:
        values, (offset,) = coefficients(family.dictionary, regression, members)
        terms = family.terms(values, members)
        return (TreeTerm(1.0, (*host, call(BRACKET, TreeTerm(float(offset)), *terms))),)

    for entries in blocks.families if np.isfinite(weights).all() else ():
        family = blocks.take(np.arange(entries.start, entries.stop))
        levels = pursue(family.dictionary, regression, beam(own, 2, 12))
        yield from proposed((level[0] for level in levels), partial(build, family))


def sums(vocabulary: Vocabulary, guide: Floats) -> Iterator[Batch]:
    """For each transform of the target, the best sums of products and ratios of such sums."""
    sample = vocabulary.sample
    exponents = np.zeros(len(vocabulary.space.dimensions))
    for variable, power, _ in power_law(vocabulary, guide)[0].factors:
        exponents[variable] = power
    for transform in _transforms(guide, vocabulary):
        listed = _candidates(vocabulary, transform.power, exponents)
        weights = sample.weights / transform.slope
        target = weights * transform.value + sample.weights * (sample.target - guide)
        if np.isfinite(target).all():
            regression = Regression(target, weights, no_rows(guide))
            for proposals in _solved(vocabulary, transform, listed, regression):
                yield proposals, (1, 2, 1, 1, 1, 1, 1)


def _candidates(vocabulary: Vocabulary, power: float, exponents: Floats) -> Products:
    """Products near 1 and near the power law, with the right unit and without regard to it."""
    lister, size = vocabulary.lister, vocabulary.size
    dimension = power * vocabulary.space.target_dimension
    centre = np.clip(power * exponents, -8, 8).round()
    # A variable that multiplies the whole sum has a whole exponent in the power law too.
    common = np.where(np.abs(power * exponents - centre) < 0.06, centre, 0.0)
    return merged(
        (lister.nearest(dimension, size), 0.0),
        (lister.nearest(dimension, 2 * size, centre), 0.5),
        (lister.nearest(dimension, size, common), 0.5),
        (lister.nearest(None, size), 2.5),
        (lister.nearest(None, size // 2, common), 3.0),
        (lister.nearest(None, size // 2, centre), 3.0),
    )


def _solved(
    vocabulary: Vocabulary, transform: Transform, listed: Products, regression: Regression
) -> Iterator[list[Proposal]]:
    """Sums, then ratios. T(y)·(1 + Σ d·group) = Σ c·product is linear in both c and d."""
    count, groups = len(listed), vocabulary.groups.take(slice(vocabulary.size))

    def build(dictionary: Dictionary, members: tuple[int, ...]) -> Sum:
        """Members beyond the listed products are groups of the denominator."""
        values = coefficients(dictionary, regression, members)[0].tolist()
        pairs = list(zip(values, members, strict=True))
        above = (
            TreeTerm(value, listed.factors(member)) for value, member in pairs if member < count
        )
        below = (
            TreeTerm(value, groups.factors(member - count))
            for value, member in pairs
            if member >= count
        )
        ratio = call(BRACKET, *above), call(BRACKET, TreeTerm(), *below, power=-1.0)
        return transform.inverse((TreeTerm(1.0, ratio),))

    values = listed.values(vocabulary.sample.columns)
    explicit = Dictionary(values, listed.costs)
    subsets = sparse_subsets(explicit, regression, beam(vocabulary, _DEPTH, 10))
    yield proposed(subsets, partial(build, explicit))
    # Powers of one variable are so alike that only a near-exhaustive search tells them apart.
    simplest = Dictionary(values[:_SIMPLEST], listed.costs[:_SIMPLEST])
    levels = pursue(simplest, regression, beam(vocabulary, 5, 100))
    yield proposed((level[0] for level in levels), partial(build, explicit))
    if not transform.ratios:
        return
    divisors = -transform.value * vocabulary.group_values[: len(groups)]
    both = Dictionary(np.vstack([values, divisors]), np.concatenate([listed.costs, groups.costs]))
    subsets = sparse_subsets(both, regression, beam(vocabulary, _DEPTH - 2, 10))
    yield proposed((s for s in subsets if min(s.members) < count), partial(build, both))
    # A free denominator can fit by nearly vanishing. One group at a time cannot.
    singles = []
    for member in range(count, count + min(len(groups), vocabulary.size // 6)):
        forced = regression._replace(forced=(regression.weights * both.values[member])[None])
        levels = pursue(explicit, forced, beam(vocabulary, 3, 3))
        singles += [best._replace(members=(*best.members, member)) for best, *_ in levels]
    yield proposed(singles, partial(build, both))


def _transforms(guide: Floats, vocabulary: Vocabulary) -> Iterator[Transform]:
    def wrapped(function: str, power: float = 1.0) -> Callable[[Sum], Sum]:
        return lambda terms: (TreeTerm(1.0, (call(function, *terms, power=power),)),)

    yield Transform(guide, np.ones_like(guide), 1.0, lambda terms: terms, ratios=True)
    sign = np.sign(np.median(guide))
    # Noise may carry a few small values across zero.
    if np.mean(sign * guide < 0) < 0.1 and sign:
        size = np.maximum(np.abs(guide), 1e-6 * np.median(np.abs(guide)))
        for power in (2.0, -1.0, -2.0):
            slope = sign * power * size ** (power - 1)
            yield Transform(size**power, slope, power, wrapped(BRACKET, 1 / power), power == 2)
    elif guide.all():
        yield Transform(1 / guide, -(guide**-2), -1.0, wrapped(BRACKET, -1.0))
    if vocabulary.space.target_dimension.any():
        return
    # A target without a unit may be an angle.
    middle = np.quantile(guide, [0.05, 0.95])
    if np.abs(middle).max() < np.pi / 2:
        yield Transform(np.sin(guide), _away_from_zero(np.cos(guide)), 0.0, wrapped("asin"))
        yield Transform(np.tan(guide), np.cos(guide) ** -2, 0.0, wrapped("atan"), ratios=True)
    if middle[0] > 0 and middle[1] < np.pi:
        slope = -_away_from_zero(np.sin(guide))
        yield Transform(np.cos(guide), slope, 0.0, wrapped("acos"), ratios=True)


def _away_from_zero(values: Floats) -> Floats:
    return np.maximum(values, 0.05)
