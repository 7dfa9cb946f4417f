"""The candidates fitted on one sample, and the choice of which to develop next."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqdisc.search.budget import Budget
from eqdisc.search.proposals.subsets import EVIDENCE, Proposal
from eqdisc.search.trees.canonical import tidy, with_twins_equal
from eqdisc.search.trees.exponents import roundings, with_simple_powers, with_whole_powers
from eqdisc.search.trees.refine import TreeFit, refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Complexity, Space
from eqdisc.search.trees.tree import Sum, factors_of, is_power_law, shape, spliced, walk, with_sum

_FREE_ATTEMPTS = 3
_SIGNIFICANT = 3.0
"""Standard errors from zero, within which a term is also tried left out."""
_NEGLIGIBLE = 0.03
"""The share of its sum below which a term with a fixed coefficient is."""
_LARGEST_SIZE = 85.0


class Candidate(NamedTuple):
    model: Sum
    shape: str
    squares: float
    complexity: Complexity

    @property
    def size(self) -> float:
        return self.complexity.size

    def tempered_length(self, evidence: float, floor: float) -> float:
        """The description length as if there were only so many rows."""
        return self.size + 0.5 * evidence * math.log(self.squares + floor)


@dataclass
class _Record:
    attempts: int = 0
    squares: float = math.inf

    def deserves_another(self, promised: float) -> bool:
        """A shape gets another start only if that promises a better minimum than the one found."""
        excess = self.attempts - _FREE_ATTEMPTS
        needed = 0.7 if excess < 0 else 0.01 ** (excess + 1)
        return not self.attempts or promised < needed * self.squares


class Pool:
    def __init__(self, space: Space, sample: Sample, budget: Budget, final: bool = False) -> None:
        """A `final` pool holds all the rows, so it fits more closely and trusts its errors."""
        self.space, self.sample = space, sample
        self.candidates: dict[str, Candidate] = {}
        self._budget, self._final = budget, final
        self._tolerance = max(0.1 / len(sample), 1e-5) if final else 2e-3
        self._tried: dict[tuple[str, bool], _Record] = {}

    def length(self, candidate: Candidate) -> float:
        nats, constants = candidate.complexity
        return nats + self.sample.length(candidate.squares, constants)

    def ranked(self, evidence: float = math.inf) -> list[Candidate]:
        """Best first, as if there were only so many rows: fewer favour simpler candidates.

        On precise data the description length always prefers one more correction, and would lead
        the search down a series expansion. Ranking with little evidence keeps it at short laws.
        """
        sample = self.sample
        floor = sample.rounding + sample.unexplained * EVIDENCE / sample.rows

        def score(candidate: Candidate) -> float:
            if evidence >= sample.rows:
                return round(self.length(candidate), 6)
            return round(candidate.tempered_length(evidence, floor), 6)

        return sorted(self.candidates.values(), key=score)

    def adopt(self, candidate: Candidate) -> None:
        """Take in a candidate that was already fitted to this sample."""
        self.candidates[candidate.shape] = candidate
        for rounded in (True, False):
            self._tried[candidate.shape, rounded] = _Record(1, candidate.squares)

    def exact(self) -> list[Candidate]:
        """The candidates whose residual is rounding error, shortest first."""
        return sorted(filter(self.is_exact, self.candidates.values()), key=lambda c: c.size)

    def is_exact(self, candidate: Candidate) -> bool:
        return candidate.squares + self.sample.unexplained <= self.sample.rounding

    def try_each_size(self, proposals: Iterable[Proposal], counts: tuple[int, ...]) -> None:
        """Each number of blocks has its own quota, since more blocks always promise more."""
        proposals = list(proposals)
        for blocks, count in enumerate(counts, start=1):
            self.try_best((proposal for proposal in proposals if proposal.blocks == blocks), count)

    def try_best(self, proposals: Iterable[Proposal], count: int) -> None:
        """Fit the `count` most promising proposals that are new."""
        ordered = sorted(proposals, key=lambda proposal: round(proposal.score, 6))
        for proposal in ordered[: 4 * count]:
            count -= self.consider(proposal.build(), proposal.squares)
            if not count:
                return

    def consider(self, model: Sum, promised: float = math.inf) -> bool:
        """Fit `model`, round its free powers and keep the results. False if it is nothing new."""
        fit = self._fit(model, promised, rounded=False)
        if fit is None:
            return False
        if not any(factor.fitted for factor in factors_of(fit.model)):
            self._keep(fit)
            return True
        if self._final and is_power_law(fit.model):
            self._keep(self._fit(with_whole_powers(fit), fit.squares))
        # Early on the residual is mostly misfit, which does not average out as noise does.
        doubt = 1.0 if self.sample.evidence or self._final else max(len(self.sample) / EVIDENCE, 1)
        models = list(roundings(fit, self.space, doubt))
        if self._final:
            models += roundings(fit, self.space, 10.0)
        if staged := with_simple_powers(fit, self.space):
            self.consider(staged, fit.squares)
        else:
            models += roundings(fit, self.space, None)
        for rounded in models:
            self._keep(self._fit(rounded, fit.squares))
        return True

    def _fit(self, model: Sum, promised: float, rounded: bool = True) -> TreeFit | None:
        # Looking up the untidy shape first spares most repeats the cost of tidying.
        untidy = shape(model), rounded
        if untidy in self._tried and not self._tried[untidy].deserves_another(promised):
            return None
        try:
            model = tidy(model, self.space)
        except ArithmeticError:
            return None
        key = shape(model)
        record = self._tried.setdefault((key, rounded or "?" not in key), _Record())
        self._tried.setdefault(untidy, record)
        if not record.deserves_another(promised):
            return None
        record.attempts += 1
        parts = sum(1 + len(term.factors) / 4 for _, inner in walk(model) for term in inner.terms)
        # Longer models also take more steps to converge.
        self._budget.spend(1 + parts * (0.7 + parts / 25))
        fit = refine(model, self.sample, tolerance=self._tolerance) if model else None
        if fit:
            record.squares = min(record.squares, fit.squares)
        return fit

    def _keep(self, fit: TreeFit | None) -> None:
        if fit is None or not self.space.allows(fit.model):
            return
        complexity = self.space.complexity(fit.model)
        candidate = Candidate(fit.model, shape(fit.model), fit.squares, complexity)
        known = self.candidates.get(candidate.shape)
        affordable = complexity.constants <= self.space.most_constants(self.sample.rows)
        is_better = known is None or candidate.squares < known.squares
        if affordable and is_better and candidate.size < _LARGEST_SIZE:
            self.candidates[candidate.shape] = candidate
        for repaired, promised in _repairs(fit):
            self._keep(self._fit(repaired, promised))
        if merged := with_twins_equal(fit.model):
            with suppress(ArithmeticError):
                if shape(tidied := tidy(merged, self.space)) != candidate.shape:
                    self._tried.pop((shape(tidied), True), None)
                    self._keep(self._fit(tidied, fit.squares))


def _repairs(fit: TreeFit) -> Iterator[tuple[Sum, float]]:
    """Variants of a fit in which some term has all but vanished, with the squares they promise."""
    if all(len(node.terms) == 1 for node in fit.program.sums):
        return
    errors = np.sqrt(np.abs(fit.covariance.diagonal()))
    least, leaner, variants = _SIGNIFICANT, None, []
    for (path, inner), node in zip(walk(fit.model), fit.program.sums, strict=True):
        for index, term in enumerate(node.terms if len(node.terms) > 1 else ()):
            without = spliced(inner.terms, index)
            if term.slot >= 0:
                size = 1.0 if term.logarithmic else abs(fit.values[term.slot])
                if size < least * errors[term.slot]:
                    least, leaner = size / errors[term.slot], with_sum(fit.model, path, without)
            elif np.max(np.abs(term.product / node.total)) < _NEGLIGIBLE:
                # A fixed coefficient can neither vanish nor change sign, so the others run away.
                flipped = (*without, inner.terms[index].times(scale=-1.0))
                variants += [(with_sum(fit.model, path, without), fit.squares)]
                variants += [(with_sum(fit.model, path, flipped), 0.5 * fit.squares)]
    yield from variants[:2]
    if leaner:
        yield leaner, fit.squares
