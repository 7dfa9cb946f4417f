"""Of the subsets of one size that the data cannot separate, the simplest."""

from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.subsets.contest import Entry, SearchColumns, SubsetContest, Support
from eqdisc.solvers.subsets.criterion import RESOLUTION, UNAFFORDABLE, rejection_quantile
from eqdisc.solvers.subsets.local import lowest
from eqdisc.solvers.subsets.moves import Neighbours

# For a support, a lower bound on RSS[member, column] with that column in the member's place.
Swaps: TypeAlias = Callable[[Support], Floats]

# A term's prior odds fall as this power of 1 + its complexity: x is 8 times as likely as x**2.
PRIOR_POWER = 3.0
MOST_EXPANDED = 16
SWAPS_PER_SUBSET = 8


class Runoff(SubsetContest):
    """A contest among the subsets of a winner's size that a test against it does not reject.

    The most probable leads: misfit and complexity are both counted as −2 log probability.
    """

    def __init__(self, first: SubsetContest, complexity: Floats) -> None:
        self._closest = closest = first.best
        self._tolls = 2 * PRIOR_POWER * np.log1p(complexity)
        criterion, size = first.criterion, len(closest.support)
        spare = max(criterion.observations - criterion.targets * size, 1)
        self._spare = spare if criterion.variance is None else None
        self._variance = (criterion.variance or closest.rss / spare) + closest.rounding
        self.limit = closest.rss + self._variance * rejection_quantile(self._spare)
        self._least_toll = float(np.sort(self._tolls)[:size].sum())
        self.criterion, self.kept, self.steps_left = criterion, first.kept, 0.0
        self._fit, self._entries = first.entry, {}
        self.lead(closest)

    @property
    def is_open(self) -> bool:
        """Whether a simpler subset of the leader's size exists."""
        return self._toll(self.best) > self._least_toll + RESOLUTION

    def lead(self, entry: Entry) -> None:
        self.best, self.objective = entry, self._cost(entry)
        excess = self.objective - self._least_toll
        if self._spare is not None:
            excess = self._spare * np.expm1(min(excess / self._spare, UNAFFORDABLE))
        self.ceilings = np.full(len(entry.support) + 1, -np.inf)
        self.ceilings[-1] = min(self._closest.rss + self._variance * excess, self.limit)

    def offer(self, columns: Iterable[int]) -> bool:
        entry = self.entry(columns)
        if leads := self._admits(entry) and self._cost(entry) < self.objective - RESOLUTION:
            self.lead(entry)
        return leads

    def offer_prefixes(self, chosen: Support, order: Indices, rss: Floats) -> None:
        count = len(self.best.support) - len(chosen)
        if count < len(rss) and rss[count] < self.ceilings[-1]:
            self.offer((*chosen, *order[:count].tolist()))

    def follow(self, swaps: Swaps) -> None:
        """Offer swaps best first, also from subsets that are less probable than the leader."""
        waiting, seen = [(self.objective, self.best.support)], {self.best.support}
        for _ in range(MOST_EXPANDED):
            support = heappop(waiting)[1]
            bounds = swaps(support)
            bounds[[column in self.kept for column in support]] = np.inf
            bounds[bounds > self.limit] = np.inf
            costs = (bounds - self.limit) / self._variance
            costs += self._tolls - self._tolls[list(support), None]
            for move in lowest(costs.ravel(), SWAPS_PER_SUBSET).tolist():
                entry = self.entry(_swapped(support, *divmod(move, len(self._tolls))))
                if self._admits(entry) and entry.support not in seen:
                    seen.add(entry.support)
                    heappush(waiting, (self._cost(entry), entry.support))
                    self.offer(entry.support)
            if not waiting:
                return

    def gap(self, first_gap: float, is_settled: bool) -> float:
        """Zero if both contests were settled; else it includes the RSS given up for simplicity."""
        closest, best = self._closest, self.best
        if (is_settled and not first_gap) or best.rss <= closest.rss + closest.rounding:
            return first_gap
        return 1 - (1 - first_gap) * closest.rss / best.rss

    def _admits(self, entry: Entry) -> bool:
        return len(entry.support) == len(self.best.support) and entry.rss <= self.limit

    def _toll(self, entry: Entry) -> float:
        return float(self._tolls[list(entry.support)].sum())

    def _cost(self, entry: Entry) -> float:
        excess = max(entry.rss - self._closest.rss, 0.0) / (self._variance or 1.0)
        misfit = excess if self._spare is None else self._spare * np.log1p(excess / self._spare)
        return float(misfit) + self._toll(entry)


def break_ties(design: SearchColumns, contest: SubsetContest, complexity: Floats) -> None:
    """Swap in simpler, then earlier, columns for as long as the fit stays the same."""
    rank = np.argsort(np.argsort(complexity, kind="stable"))
    while support := contest.best.support:
        best, neighbours = contest.best, Neighbours(design, support)
        same = best.rss * (1 + RESOLUTION) + 2 * np.sqrt(best.rss * best.rounding) + best.rounding
        savings = rank[list(support), None] - rank
        savings[[column in contest.kept for column in support]] = 0
        might_tie = neighbours.swaps() <= same + RESOLUTION * neighbours.drops()[:, None]
        moves = np.argwhere(might_tie & (savings > 0))
        for member, column in sorted(moves.tolist(), key=lambda move: -savings[*move]):
            entry = contest.entry(_swapped(support, member, column))
            if entry.rss <= same:
                contest.lead(entry)
                break
        else:
            return


def _swapped(support: Support, member: int, column: int) -> Support:
    return (*support[:member], column, *support[member + 1 :])
