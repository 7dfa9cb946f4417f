"""Fast searches that find a good subset without proving it best."""

from bisect import insort
from collections import defaultdict
from itertools import islice

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.penalised.path import segments
from eqdisc.solvers.subsets.contest import SearchColumns, SubsetContest, Support
from eqdisc.solvers.subsets.moves import Neighbours
from eqdisc.solvers.subsets.proof import rank_columns, reordered, root

# How many sizes beyond the leader's are searched, for terms that only help together.
LOOK_AHEAD = 2


class LocalSearch:
    """The few best subsets of each size, improved by additions, drops and swaps of each other."""

    def __init__(self, design: SearchColumns, contest: SubsetContest) -> None:
        self.design, self.contest = design, contest
        self._ranked: defaultdict[int, list[tuple[float, Support]]] = defaultdict(list)
        self._seen: set[Support] = set()
        self._expanded: set[Support] = set()

    def seed(self) -> None:
        """Start from supersets that are likely to hold the answer, and shrink them."""
        self._shrink(self._grow())
        if self.design.is_tall:
            self._shrink(tuple(range(self.design.columns.shape[1])))
        elif self.design.targets.shape[1] == 1:
            self._shrink(self._relaxed())

    def _relaxed(self) -> Support:
        """The columns late on the lasso's path, which finds some that a greedy search cannot."""
        contest, design = self.contest, self.design
        weights = np.ones(design.columns.shape[1])
        weights[list(contest.kept)] = 0.0
        most = min(len(design.columns) - 1, 4 * len(contest.best.support) + 30)
        active = contest.kept
        for segment in islice(segments(design.columns, design.targets[:, 0], weights), 3 * most):
            if len(segment.active) > most:
                break
            active = tuple(segment.active.tolist())
        return active

    def _grow(self) -> Support:
        """Add the best column until long after that has stopped paying; return where it ends."""
        contest, support = self.contest, self.contest.kept
        while len(support) < min(contest.criterion.largest, 2 * len(contest.best.support) + 12):
            rss = self._neighbours(support).additions()
            column = int(rss.argmin())
            if rss[column] == np.inf or contest.ceilings[len(support) + 1] <= 0:
                break
            support = (*support, column)
            self._note(support, rss[column])
        return support

    def _shrink(self, columns: Support) -> None:
        """Drop the weakest of some columns, many at a time while there are many."""
        contest, kept = self.contest, self.contest.kept
        free = np.array([column for column in columns if column not in kept], dtype=np.intp)
        some = SearchColumns(self.design.columns[:, [*kept, *free]], self.design.targets)
        block = root(some, tuple(range(len(kept)))).block
        while len(free):
            order = rank_columns(block, len(free))[0][: len(free) - 1 - len(free) // 12]
            contest.spend(2, block.size * len(free))
            block, rss = reordered(block, order, len(free))
            free = free[order]
            contest.offer_prefixes(kept, free, rss)
            self._note((*kept, *free.tolist()), rss[-1])

    def improve(self, width: int) -> None:
        """Expand the best ``width`` subsets of each size until none is new or the effort ends."""
        contest = self.contest
        while True:
            self._note(contest.best.support, contest.best.rss)
            leading = len(contest.best.support)
            waiting = [
                (rank + abs(size - leading), support)
                for size, ranked in self._ranked.items()
                if size <= leading + LOOK_AHEAD
                for rank, (_, support) in enumerate(ranked[:width])
                if support not in self._expanded
            ]
            # The leader is always expanded, so that no single move can improve the result.
            if contest.best.support not in self._expanded:
                self._expand(contest.best.support, width)
            elif waiting and contest.steps_left > 0:
                self._expand(min(waiting)[1], width)
            else:
                return

    def _expand(self, support: Support, width: int) -> None:
        self._expanded.add(support)
        neighbours = self._neighbours(support)
        additions = neighbours.additions()
        for column in lowest(additions, width).tolist():
            self._note((*support, column), additions[column])
        is_kept = [column in self.contest.kept for column in support]
        if all(is_kept):
            return
        with np.errstate(all="ignore"):
            drops, swaps = neighbours.drops(), neighbours.swaps()
        drops[is_kept] = swaps[is_kept] = np.inf
        for member in lowest(drops, width).tolist():
            self._note(support[:member] + support[member + 1 :], drops[member])
        for move in lowest(swaps.ravel(), width + 1).tolist():
            member, column = divmod(move, len(additions))
            self._note((*support[:member], column, *support[member + 1 :]), swaps[member, column])

    def _neighbours(self, support: Support) -> Neighbours:
        self.contest.spend(3, self.design.columns.size * (len(support) + 8))
        return Neighbours(self.design, support)

    def _note(self, columns: Support, rss: float) -> None:
        support, size = tuple(sorted(columns)), len(columns)
        if size >= len(self.contest.ceilings):
            return
        if rss < self.contest.ceilings[size]:
            self.contest.offer(support)
        if support not in self._seen:
            self._seen.add(support)
            insort(self._ranked[size], (rss, support))


def lowest(values: Floats, count: int) -> Indices:
    """Positions of the lowest finite values."""
    lowest = np.argpartition(values, count)[:count] if len(values) > count else values.argsort()
    return lowest[np.isfinite(values[lowest])]
