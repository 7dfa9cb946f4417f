"""Turns the subsets that the beam search finds into sums and products."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.beam import Beam, Dictionary, Regression, Subset, coefficients, pruned, pursue

from .rounding import relaxed
from .space import ROOTS
from .tree import BRACKET, Call, Factor, Sum, Term, base_values
from .vocabulary import Vocabulary, log_magnitude

EVIDENCE = 40.0
"""How many rows' worth of evidence a fall in the residual counts for against a block's cost."""


class Proposal(NamedTuple):
    blocks: int
    score: float
    squares: float
    """The sum of squared residuals that the linearised fit promises."""
    build: Callable[[], Sum]
    """Most proposals are never fitted, so the expression is built on demand."""


def beam(vocabulary: Vocabulary, depth: int, width: int) -> Beam:
    sample = vocabulary.sample
    floor = sample.rounding + sample.unexplained * EVIDENCE / sample.rows
    return Beam(min(depth, max(len(sample) // 2, 1)), width, min(EVIDENCE, len(sample)), floor)


def sparse_subsets(dictionary: Dictionary, regression: Regression, settings: Beam) -> list[Subset]:
    """The two best subsets of each size, by growing, pruning and growing again.

    Growth alone starts with a compromise between the true terms and never lets go of it.
    """
    found = [subset for level in pursue(dictionary, regression, settings) for subset in level[:2]]
    if not found:
        return []
    best = min(found, key=lambda subset: subset.score)
    for members in pruned(dictionary, regression, best.members)[::-1][:4]:
        again = settings._replace(depth=1 + (best.squares > settings.floor), width=4)
        found += [level[0] for level in pursue(dictionary, regression, again, members)]
    found.sort(key=lambda subset: round(subset.score, 6))
    sizes = sorted({len(subset.members) for subset in found})
    distinct = {frozenset(subset.members): subset for subset in found}.values()
    return [s for size in sizes for s in [s for s in distinct if len(s.members) == size][:2]]


def with_logarithms(vocabulary: Vocabulary, regression: Regression) -> Regression:
    """Let a term's coefficient and exponents change freely, at the head of the forced rows."""
    logs = log_magnitude(vocabulary.sample.inputs[list(vocabulary.variables)])
    weights = regression.weights
    return regression._replace(forced=np.vstack([weights, weights * logs, regression.forced]))


def multiplied(
    vocabulary: Vocabulary, term: Term, regression: Regression, members: tuple[int, ...]
) -> Term:
    """`term` times the chosen factors, with the powers that fit the logarithm, all left free."""
    space, blocks = vocabulary.space, vocabulary.factors if members else None
    dictionary = blocks.dictionary if blocks else Dictionary(regression.forced[:0], np.zeros(0))
    powers, forced = coefficients(dictionary, regression, members)
    factors = [
        _with_power(blocks.factor(member), power, vocabulary)
        for member, power in zip(members, powers.tolist(), strict=True)
        if blocks
    ]
    return relaxed(term, space).times(*factors, *monomial(vocabulary, forced))


def monomial(vocabulary: Vocabulary, forced: Floats) -> Iterator[Factor]:
    """The powers of the variables, from the coefficients of the rows of `with_logarithms`."""
    space = vocabulary.space
    for variable, power in zip(vocabulary.variables, forced[1:].tolist(), strict=False):
        if space.positive[variable] or (space.never_negative[variable] and power > 0.2):
            yield Factor(variable, power, fitted=True)
        elif round(power) > 0 or space.never_zero[variable]:
            yield Factor(variable, float(round(power)))


def _with_power(factor: Factor, power: float, vocabulary: Vocabulary) -> Factor:
    """A fitted power needs a base that is never negative; any other base gets a whole power."""
    assert isinstance(factor.base, Call)
    function, terms = base = factor.base
    if function == "exp":
        return Factor(base, power)
    values = base_values(base, vocabulary.sample.inputs)
    if function == BRACKET and values.max() <= 0:
        base, values = Call(BRACKET, tuple(term.times(scale=-1.0) for term in terms)), -values
    if values.min() >= 0 and ROOTS in vocabulary.space.functions:
        return Factor(base, float(np.clip(power, -6.0, 6.0)), fitted=True)
    return Factor(base, float(np.clip(round(power), -4, 4) or np.sign(power)))


def product_subsets(vocabulary: Vocabulary, regression: Regression, depth: int) -> Iterator[Subset]:
    width = 8 if depth == 1 else 16
    for level in pursue(vocabulary.factors.dictionary, regression, beam(vocabulary, depth, width)):
        yield from level


def no_rows(like: Floats) -> Floats:
    return np.empty((0, len(like)))
