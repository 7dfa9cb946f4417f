"""The best subset when constraints bind the coefficients or couple several targets.

Every subset is judged by its constrained fit. The unconstrained fit, which is never worse and
far cheaper, proposes the moves and gives the bounds of the proof.
"""

from collections.abc import Iterator
from math import inf

import numpy as np
from scipy.linalg import block_diag

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import basic_fit
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit
from eqdisc.solvers.subsets.contest import SearchColumns, SubsetContest, Support
from eqdisc.solvers.subsets.contradiction import Unconstrained
from eqdisc.solvers.subsets.criterion import (
    Criterion,
    by_evidence,
    contradicts_variance,
    within_size,
)
from eqdisc.solvers.subsets.items import Items
from eqdisc.solvers.subsets.local import lowest
from eqdisc.solvers.subsets.moves import Neighbours
from eqdisc.solvers.subsets.plain import (
    STEPS_GIVEN_SIZE,
    ChosenSubset,
    TooSmall,
    check_size,
    choose_subset,
    declared_variance,
)
from eqdisc.solvers.subsets.proof import Node, explore, gap, root
from eqdisc.solvers.subsets.simplest import Runoff

STEPS_CONSTRAINED = 4_800
STEPS_PER_FIT = 12
MOVES_PER_ROUND = 8
# Beyond this many candidates, nothing is done that needs them all in one matrix.
MOST_STACKED = 600


def choose_constrained(part: Part, size: int | None, effort: float) -> ChosenSubset:
    """The best subset of a part's coefficients, with at most ``size`` for each target."""
    count = len(part.target_indices)
    alone = [choose_subset(part.alone(position), size, effort) for position in range(count)]
    unconstrained = np.hstack([choice.coefficients for choice in alone])
    is_violated = part.violates(unconstrained)
    if not part.is_shared and not is_violated:
        return ChosenSubset(unconstrained, max(choice.gap for choice in alone))
    items = Items(part, size)
    start = items.of(unconstrained != 0)
    if size is not None:
        rows, _, _, targets = _shape(items)
        check_size(size, int(part.kept.sum(axis=0).max()))
        criterion = within_size(min(size * count // targets, items.count), rows)
        return _ConstrainedSearch(items, criterion, effort * STEPS_GIVEN_SIZE).run(start)
    steps, reference = effort * STEPS_CONSTRAINED, Unconstrained(part, unconstrained)
    choice = _choose_by_evidence(items, start, steps)
    if not is_violated or not reference.contradicts(choice.coefficients):
        return choice
    items = reference.items()
    criterion = reference.against_patches(items, by_evidence(*_shape(items)))
    choice = _ConstrainedSearch(items, criterion, steps).run(items.kept)
    return ChosenSubset(reference.pruned(choice.coefficients), choice.gap)


def _shape(items: Items) -> tuple[int, int, int, int]:
    """The rows, candidates, kept terms and targets that a criterion is made for."""
    count, rows = len(items.part.target_indices), items.part.summary.rows
    # A shared column has a coefficient in every target; otherwise the targets are laid end to end.
    rows, targets = (rows, count) if items.part.is_shared else (rows * count, 1)
    return rows, items.count, len(items.kept), targets


def _choose_by_evidence(items: Items, start: Support, steps: float) -> ChosenSubset:
    """Search with the declared noise unless the residuals are too large for it."""
    part, shape = items.part, _shape(items)
    rows, _, _, targets = shape
    if part.problem.known_noise:
        variance = declared_variance(part)
        search = _ConstrainedSearch(items, by_evidence(*shape, variance), steps)
        choice, best = search.run(start), search.contest.best
        if not contradicts_variance(best.rss, targets * (rows - len(best.support)), variance):
            return choice
    return _ConstrainedSearch(items, by_evidence(*shape), steps).run(start)


class _ConstrainedSearch:
    """Backward elimination from a few starts, then local moves, then branch and bound."""

    def __init__(self, items: Items, criterion: Criterion, steps: float) -> None:
        self.items, self.steps = items, steps
        self.contest = SubsetContest(items.entry, criterion, items.kept)
        items.on_fit = lambda: self.contest.spend(STEPS_PER_FIT)

    def run(self, start: Support) -> ChosenSubset:
        items, contest = self.items, self.contest
        smallest = self._descend_from_starts(start)
        contest.steps_left = self.steps
        improved = None
        while contest.best is not improved and contest.best.rss < inf:
            improved = contest.best
            self._descend(improved.support)
            for support in self._moves(improved.support):
                self._descend(support, below=1)
        contest.steps_left = self.steps
        remaining = gap(self._prove(contest), contest)
        if contest.best.rss < inf and items.size is None:
            runoff = Runoff(contest, items.part.complexity[items.columns])
            if runoff.is_open:
                self.contest = contest = runoff
                runoff.follow(self._swap_bounds)
                runoff.steps_left = 0.0 if remaining else self.steps
                remaining = runoff.gap(remaining, not self._prove(runoff))
        support = contest.best.support
        if contest.best.rss == inf:
            if items.size is not None:
                raise TooSmall(
                    f"No subset of size {items.size} was found that meets the constraints. "
                    "Raise the size, or leave it out."
                )
            # The constraints need more terms than the rows can be evidence for.
            support, remaining = smallest, 1.0
        return ChosenSubset(clean_fit(items.part, items.flags(support)).coefficients, remaining)

    def _descend_from_starts(self, start: Support) -> Support:
        """Shrink the unconstrained choice and its supersets; return the smallest feasible end."""
        items, families = self.items, self.items.families
        everything = tuple(range(items.count))
        # A lone member of a family is often zeroed by its constraints, and some need a member.
        members = np.bincount(families[list(start)], minlength=items.count)[families]
        needed = items.of(items.part.demanded)
        grown = items.with_relatives((), [*(members == 1).nonzero()[0].tolist(), *needed])
        starts = [start, tuple(sorted({*start, *grown}))]
        if items.count <= MOST_STACKED:
            starts.append(everything)
        ends = [end for support in starts if (end := self._descend(support)) is not None]
        return min(ends, key=len, default=everything)

    def _descend(self, support: Support, below: int = 2) -> Support | None:
        """Offer a subset and what is left as its weakest members go; return the last feasible.

        It ends with ``below`` fewer members than the leader has.
        """
        items, contest = self.items, self.contest
        if (fit := items.fit(support)) is None:
            return None
        while True:
            contest.offer(support)
            support = contest.entry(support).support
            leading = len(contest.best.support) if contest.best.rss < inf else 0
            excess = items.excess(support)
            if len(support) <= leading - below and not excess.any():
                return support
            losses = items.totals(fit.losses)[list(support)]
            weakest = [support[member] for member in np.lexsort((losses, ~excess))]
            weakest = [item for item in weakest if item not in items.kept]
            drops = [[item] for item in weakest]
            if len(support) > leading + MOVES_PER_ROUND:
                drops.insert(0, weakest[: (len(support) - leading) // 4])
            for dropped in drops:
                smaller = tuple(item for item in support if item not in dropped)
                if dropped and (lighter := items.fit(smaller)) is not None:
                    support, fit = smaller, lighter
                    break
            else:
                return support

    def _moves(self, support: Support) -> Iterator[Support]:
        """The additions and swaps that look best without the constraints, while effort lasts."""
        items, contest = self.items, self.contest
        residuals = items.part.residuals(contest.best.coefficients)
        pulls = items.totals((items.part.columns.T @ residuals) ** 2)
        gains, relaxed_rss = np.zeros(items.count), 0.0
        swaps: list[tuple[float, int, int]] = []
        for owned, members, neighbours in self._relaxed_fits(support):
            relaxed_rss += neighbours.rss
            gains[owned] = (neighbours.rss - neighbours.additions()).clip(0)
            changes = neighbours.swaps() - neighbours.rss
            for move in lowest(changes.ravel(), 4 * MOVES_PER_ROUND).tolist():
                member, column = divmod(move, len(owned))
                swaps.append((changes[member, column], owned[members[member]], owned[column]))
        outside = np.delete(np.arange(items.count), support)
        # A constraint that the data contradict leaves a residual that only ``pulls`` can see.
        for merits in (gains, pulls):
            for item in outside[lowest(-merits[outside], MOVES_PER_ROUND)].tolist():
                if contest.steps_left > 0:
                    yield items.with_relatives(support, [item])
        for change, leaving, entering in sorted(swaps):
            may_lead = relaxed_rss + change < contest.ceilings[len(support)]
            if may_lead and leaving not in items.kept and contest.steps_left > 0:
                rest = tuple(item for item in support if item != leaving)
                yield items.with_relatives(rest, [int(entering)])

    def _relaxed_fits(self, support: Support) -> Iterator[tuple[Indices, Indices, Neighbours]]:
        """For each design, its items, the independent members among them, and their fit."""
        for owned, design in self.items.relaxed:
            members = np.isin(owned, support).nonzero()[0]
            members = members[basic_fit(design.columns[:, members], design.targets)[0]]
            yield owned, members, Neighbours(design, tuple(members.tolist()))

    def _swap_bounds(self, support: Support) -> Floats:
        """The unconstrained RSS[member, item] of each swap within a target."""
        changes, rss = np.full((len(support), self.items.count), inf), 0.0
        for owned, members, neighbours in self._relaxed_fits(support):
            positions = np.searchsorted(support, owned[members])
            changes[np.ix_(positions, owned)] = neighbours.swaps() - neighbours.rss
            rss += neighbours.rss
        return np.asarray(changes + rss)

    def _prove(self, contest: SubsetContest) -> list[Node]:
        """The nodes that branch and bound leaves open."""
        items, designs = self.items, [design for _, design in self.items.relaxed]
        if items.count > MOST_STACKED:
            rss = sum(basic_fit(design.columns, design.targets)[1].rss for design in designs)
            return [Node(items.kept, np.arange(0), np.zeros((0, 0)), np.array([rss]))]
        columns = block_diag(*(design.columns for design in designs))
        stacked = SearchColumns(columns, np.vstack([design.targets for design in designs]))
        return explore([root(stacked, items.kept)], contest, items.least_rss)
