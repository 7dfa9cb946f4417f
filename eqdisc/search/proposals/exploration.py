"""One round of the search, on one small sample: seed a pool, then edit its best candidates."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from eqdisc.arrays import Floats
from eqdisc.search.budget import Budget
from eqdisc.search.proposals import edits, seeds
from eqdisc.search.proposals.pool import Candidate, Pool
from eqdisc.search.proposals.rewrites import divided_out, resummed
from eqdisc.search.proposals.subsets import Proposal
from eqdisc.search.proposals.vocabulary import Vocabulary
from eqdisc.search.trees.refine import refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.tree import Sum, is_rational

Move: TypeAlias = tuple[Callable[[edits.Site], Iterable[Proposal]], tuple[int, ...]]
"""A kind of edit, and how many of its proposals to fit with one block, with two, and so on."""

_EXCHANGES: tuple[Move, ...] = (
    (partial(edits.replacements, loose=True), (3, 1)),
    (partial(edits.replacements, loose=False), (2, 1)),
    (edits.new_curves, (3,)),
    (edits.resolutions, (0, 2, 1, 1, 1)),
)
_GROWTHS: tuple[Move, ...] = (
    (partial(edits.multiplications, loose=False), (3,)),
    (partial(edits.multiplications, loose=True), (3,)),
    (edits.additions, (4,)),
)


def is_conclusive(candidate: Candidate, sample: Sample) -> bool:
    """Whether an exact fit is the law. With many constants it may be a converged series."""
    constants = candidate.complexity.constants
    return constants <= 4 or (constants <= 8 and candidate.squares < 1e-3 * sample.rounding)


class Exploration:
    def __init__(self, vocabulary: Vocabulary, budget: Budget) -> None:
        self._vocabulary, self._budget = vocabulary, budget
        self.pool = Pool(vocabulary.space, vocabulary.sample, budget)

    def _exact(self) -> list[Candidate]:
        """The shortest exact law, if there is one."""
        return [c for c in self.pool.exact()[:1] if is_conclusive(c, self.pool.sample)]

    def leaders(self, count: int) -> list[Sum]:
        """The best few at each rate of exchange between size and accuracy."""
        # In rounded data an exact fit may be a fit to the rounding, so its rivals are needed too.
        if self._exact() and not self.pool.sample.resolution:
            enough = self.pool.sample.unmeasurable
            close = [c for c in self.pool.candidates.values() if c.squares <= enough]
            return [c.model for c in (*self.pool.exact()[:3], min(close, key=lambda c: c.size))]
        rankings = map(self.pool.ranked, (2.0, 5.0, 15.0, math.inf))
        rational = [c for c in self.pool.ranked(5.0) if is_rational(c.model)]
        lists = (*rankings, rational)
        return list({c.shape: c.model for ranked in lists for c in ranked[:count]}.values())

    def seed(self, guide: Floats) -> None:
        self._budget.spend(self._vocabulary.size * (2 + 0.7 * len(self._vocabulary.variables)))
        for source in (seeds.products, seeds.sums, seeds.curves, seeds.single_factors):
            for proposals, counts in source(self._vocabulary, guide):
                self.pool.try_each_size(proposals, counts)
                if self._exact():
                    return

    def develop(self, allowances: Sequence[float], edited: set[str]) -> None:
        """Edit the best candidate within each size in turn, or shorten an exact one.

        Without the limits on size the search would keep correcting its first approximation.
        """
        space, variables = self._vocabulary.space, self._vocabulary.variables
        smallest = min((candidate.size for candidate in self._within(math.inf, 5.0)), default=0.0)
        plainest = max(3.0 + space.variable_cost * len(variables), smallest - 10)
        for candidate in [] if self._exact() else self._within(plainest + 25, 5.0)[:8]:
            if fit := refine(candidate.model, self.pool.sample, steps=0):
                self.pool.consider(edits.relaxed_model(fit, space, range(len(space.dimensions))))
        for candidate in [] if self._exact() else self.pool.ranked(12.0)[:6]:
            for model in resummed(candidate.model):
                self.pool.consider(model, 0.1 * candidate.squares)
        # The last turns admit no candidate but an exact one.
        for allowance in (*allowances, -math.inf, -math.inf):
            choices = self._exact() or self._within(plainest + allowance, 12.0)
            if parent := next((c for c in choices if c.shape not in edited), None):
                edited.add(parent.shape)
                self._edit(parent)

    def _within(self, size: float, evidence: float) -> list[Candidate]:
        """The candidates up to a size that explain at least half of what the closest does."""
        ranked, sample = self.pool.ranked(evidence), self.pool.sample
        closest = min((candidate.squares for candidate in ranked), default=0.0)
        worst = (closest + sample.variation - sample.unexplained) / 2
        return [c for c in ranked if c.size <= size and c.squares <= worst]

    def _edit(self, parent: Candidate) -> None:
        pool, space = self.pool, self._vocabulary.space
        if (fit := refine(parent.model, pool.sample)) is None:
            return
        sites = edits.sites(fit, self._vocabulary)
        self._budget.spend(0.3 * self._vocabulary.size * len(sites))
        for model in itertools.chain(
            divided_out(fit.model), resummed(fit.model), *map(edits.removals, sites)
        ):
            pool.consider(model)
        for variables in (range(0), range(len(space.dimensions))):
            pool.consider(edits.relaxed_model(fit, space, variables))
        for move, counts in _EXCHANGES if pool.is_exact(parent) else (*_EXCHANGES, *_GROWTHS):
            pool.try_each_size(itertools.chain(*map(move, sites)), counts)
            if self._exact() and not pool.is_exact(parent):
                return
