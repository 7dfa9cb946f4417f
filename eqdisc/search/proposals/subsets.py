"""Turns the subsets that the beam search finds into sums and products."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.proposals.vocabulary import MotifColumns, Vocabulary, log_magnitude
from eqdisc.search.trees.exponents import relaxed
from eqdisc.search.trees.space import ROOTS
from eqdisc.search.trees.tree import BRACKET, Call, Factor, Sum, TreeTerm, base_values, call
from eqdisc.solvers.beam import (
    Beam,
    Dictionary,
    Regression,
    Subset,
    best_of_each,
    coefficients,
    pruned,
    pursue,
)

EVIDENCE = 40.0
"""How many rows' worth of evidence a fall in the residual counts for against a block's cost."""


class Proposal(NamedTuple):
    blocks: int
    score: float
    squares: float
    """The sum of squared residuals that the linearised fit promises."""
    build: Callable[[], Sum]
    """Most proposals are never fitted, so the expression is built on demand."""


Batch: TypeAlias = tuple[list[Proposal], tuple[int, ...]]
"""Proposals, and how many to fit of those with one block, with two, and so on."""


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


@dataclass(frozen=True)
class Factoring:
    """A regression for the logarithm of one term, in which further factors are addends.

    The term's coefficient may change too, and so may the exponents of the `loose` variables.
    """

    vocabulary: Vocabulary
    term: TreeTerm
    plain: Regression
    loose: tuple[int, ...]

    @cached_property
    def regression(self) -> Regression:
        logs = log_magnitude(self.vocabulary.sample.inputs[list(self.loose)])
        _, weights, forced = self.plain
        return self.plain._replace(forced=np.vstack([weights, weights * logs, forced]))

    def subsets(self, blocks: MotifColumns, depth: int, width: int) -> Iterator[Subset]:
        for level in pursue(
            blocks.dictionary, self.regression, beam(self.vocabulary, depth, width)
        ):
            yield from level[:12]

    def best_of_each(self, blocks: MotifColumns) -> list[Subset]:
        """A coarse grid can hide which motif would be best once fitted, so each gets a turn."""
        settings = beam(self.vocabulary, 1, 1)
        return best_of_each(blocks.dictionary, self.regression, settings, blocks.families)

    def multiplied(self, blocks: MotifColumns, members: tuple[int, ...]) -> TreeTerm:
        """The term times the chosen factors, with the powers that fit best, all left free."""
        powers, forced = coefficients(blocks.dictionary, self.regression, members)
        pairs = zip(map(blocks.factor, members), powers.tolist(), strict=True)
        return self.times(forced, *(_with_power(*pair, self.vocabulary) for pair in pairs))

    def exponentiated(self, blocks: MotifColumns, members: tuple[int, ...]) -> TreeTerm:
        """The term times the exponential of the chosen addends."""
        values, forced = coefficients(blocks.dictionary, self.regression, members)
        return self.times(forced, call("exp", *blocks.terms(values, members)))

    def times(self, forced: Floats, *factors: Factor) -> TreeTerm:
        """The term times `factors` and the powers that the coefficients of the forced rows give."""
        space = self.vocabulary.space
        term = relaxed(self.term, space) if self.loose else self.term
        for variable, power in zip(self.loose, forced[1:].tolist(), strict=False):
            if space.positive[variable] or (space.never_negative[variable] and power > 0.2):
                term = term.times(Factor(variable, power, fitted=True))
            elif round(power) > 0 or space.nonzero[variable]:
                term = term.times(Factor(variable, float(round(power))))
        return term.times(*factors)


def proposed(subsets: Iterable[Subset], build: Callable[[tuple[int, ...]], Sum]) -> list[Proposal]:
    return [Proposal(len(m), score, squares, partial(build, m)) for m, squares, score in subsets]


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


def no_rows(like: Floats) -> Floats:
    return np.empty((0, len(like)))
