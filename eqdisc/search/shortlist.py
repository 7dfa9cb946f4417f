"""The leading free forms, fitted to all rows under diagonal weights.

Their order steers the rounds of the search. The answer is chosen by `ranking`.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.search.budget import Budget
from eqdisc.search.proposals.pool import Candidate, Pool
from eqdisc.search.trees.gaps import Gaps, is_aliased
from eqdisc.search.trees.numbers import plain_coefficients
from eqdisc.search.trees.refine import TreeFit, refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import Sum, TreeTerm, variables_of

_KEPT = 8
_RUNAWAY = 1e150
"""A constant that has run off so far, as c can in log(c*x), has no variance in float64."""
_SHARP = 3e-3
"""Without units, a looser match to a plain number may be an accident of the columns' scales."""
_REAL_POLE = 10.0
"""A pole among the rows is believed if the typical row then errs this many times less."""


class Leader(NamedTuple):
    """
    Attributes:
        nats: Its price under the prior, less what coefficients that are plain numbers save.
        has_pole: Whether it has a pole or a gap in its domain between the rows.
    """

    fit: TreeFit
    candidate: Candidate
    nats: float
    has_pole: bool

    @property
    def length(self) -> float:
        return round(self.nats + self.fit.sample.length(self.fit.squares, len(self.fit.values)), 6)

    @property
    def is_exact(self) -> bool:
        return self.fit.squares <= self.fit.sample.unmeasurable


class Shortlist:
    """The best few, the constant, and the front of accuracy against size; best first."""

    def __init__(self, space: Space, sample: Sample) -> None:
        self.sample = sample
        self.leaders: list[Leader] = []
        self._space, self._gaps = space, Gaps(sample)

    def add(self, models: Iterable[Sum]) -> None:
        pool = Pool(self._space, self.sample, Budget(), final=True)
        for earlier in self.leaders:
            pool.adopt(earlier.candidate)
        for model in ((TreeTerm(),), *models):
            pool.consider(model)
        known = {id(leader.candidate): leader for leader in self.leaders}
        ranked = _worth_keeping(pool.ranked(), 2 * _KEPT)
        found = list(filter(None, (known.get(id(own)) or self._leader(own) for own in ranked)))
        tame = min(_typical_error(leader) for leader in found if not leader.has_pole)
        sound = [
            own for own in found if not own.has_pole or _REAL_POLE * _typical_error(own) < tame
        ]
        sound.sort(key=lambda leader: leader.length)
        kept = set(map(id, _worth_keeping([leader.candidate for leader in sound], _KEPT)))
        self.leaders = [leader for leader in sound if id(leader.candidate) in kept]

    def _leader(self, candidate: Candidate) -> Leader | None:
        fit = refine(candidate.model, self.sample, steps=0)
        if fit is None or np.abs(fit.values).max(initial=0.0) > _RUNAWAY:
            return None
        if is_aliased(fit.model, self.sample):
            return None
        matches = plain_coefficients(fit, self._space)
        has_units = self._space.dimensions.any()
        saving = sum(own.saving for own in matches if has_units or own.error < _SHARP)
        nats = self._space.price(fit.model) - saving
        return Leader(fit, candidate, nats, not self._gaps.are_clear_for(fit.model))


def _typical_error(leader: Leader) -> float:
    return float(np.median(np.abs(leader.fit.residual)))


def _worth_keeping(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    def is_on_front(own: Candidate) -> bool:
        return not any(other.size < own.size and other.squares < own.squares for other in ranked)

    return [
        candidate
        for place, candidate in enumerate(ranked)
        if place < count or not variables_of(candidate.model) or is_on_front(candidate)
    ]
