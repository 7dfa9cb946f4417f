"""The best subset when nothing but the data constrains the coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.solvers.linear import basic_fit
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.subsets.contest import (
    OPERATIONS_PER_STEP,
    SearchColumns,
    SubsetContest,
    Support,
)
from eqdisc.solvers.subsets.criterion import (
    RESOLUTION,
    SMALL_TABLE,
    Criterion,
    by_evidence,
    by_joint_evidence,
    contradicts_variance,
    term_chances,
    within_size,
)
from eqdisc.solvers.subsets.local import LocalSearch
from eqdisc.solvers.subsets.moves import Neighbours
from eqdisc.solvers.subsets.proof import branch, dispensable, explore, gap, root
from eqdisc.solvers.subsets.simplest import Runoff, break_ties

# Steps at an effort of 1. A size that the user chose is a request for the optimum, so it gets
# the most; where every term is beyond doubt and only chance additions are open, the least.
STEPS_GIVEN_SIZE = 30_000
STEPS_IN_DOUBT = 600
STEPS_WHEN_CLEAR = 60
STEPS_AT_ROOT = 50
BEAM_WIDTH = 6
FEW_ROWS = 12
# So few columns are sooner searched in full than locally.
FEW_COLUMNS = 7


class TooSmall(EqdiscError):
    """A size that cannot hold the terms that are required."""


@dataclass(frozen=True, eq=False)
class ChosenSubset:
    """Coefficients[column, target] in the scale of a part, and the optimality gap."""

    coefficients: Floats
    gap: float
    may_tie: bool = True


def choose_subset(part: Part, size: int | None, effort: float) -> ChosenSubset:
    """The best subset for one target, or for several that share it and allow the same columns."""
    candidates, design, kept = candidates_of(part)
    complexity = part.complexity[candidates]
    if size is None:
        steps = effort * STEPS_IN_DOUBT
        result = _search_by_evidence(part, design, kept, steps)
        while criterion := _discounted(design, result.contest, complexity, part.summary.rows):
            result = _search(design, criterion, kept, steps)
        result = _simplest(design, result, complexity, steps)
    else:
        check_size(size, len(kept))
        criterion = within_size(min(size, len(candidates)), part.summary.rows)
        result = _search(design, criterion, kept, effort * STEPS_GIVEN_SIZE)
    may_tie = not design.is_independent
    if may_tie or size is not None:
        break_ties(design, result.contest, complexity)
    best, coefficients = result.contest.best, np.zeros(part.allowed.shape)
    coefficients[candidates[list(best.support)]] = best.coefficients
    return ChosenSubset(coefficients, result.gap, may_tie)


def candidates_of(part: Part) -> tuple[Indices, SearchColumns, Support]:
    """The columns that some target allows, their design, and the independent kept ones."""
    candidates = np.flatnonzero(part.allowed.any(axis=1))
    design = SearchColumns(*part.compressed(candidates))
    kept = np.flatnonzero(part.kept[candidates].any(axis=1))
    if len(kept):
        kept = kept[np.argsort(part.complexity[candidates[kept]], kind="stable")]
        kept = np.sort(kept[basic_fit(design.columns[:, kept], design.targets)[0]])
    return candidates, design, tuple(kept.tolist())


def check_size(size: int, kept: int) -> None:
    if size < kept:
        raise TooSmall(
            f"A subset of size {size} cannot hold the {kept} terms that must stay. "
            "Raise the size, or keep fewer terms."
        )


def declared_variance(part: Part) -> float:
    """The variance of rows that were divided by their sigma, in the scale of the part."""
    return float(np.clip(part.target_scales[0], 1e-150, 1e150)) ** -2


class _Result(NamedTuple):
    contest: SubsetContest
    gap: float


def _search_by_evidence(part: Part, design: SearchColumns, kept: Support, steps: float) -> _Result:
    """Search with the declared noise unless the residuals are too large for it."""
    rows, width, targets = part.summary.rows, design.columns.shape[1], design.targets.shape[1]
    shape = (rows, width, len(kept), targets)
    if part.problem.known_noise:
        if rows >= 2 * width or rows <= FEW_ROWS:
            used, fit = basic_fit(design.columns, design.targets)
            rss, size = fit.rss, len(used)
        else:
            best = _search(design, by_evidence(*shape), kept, steps).contest.best
            rss, size = best.rss, len(best.support)
        variance = declared_variance(part)
        if not contradicts_variance(rss, targets * (rows - size), variance):
            return _search(design, by_evidence(*shape, variance), kept, steps)
    result = _search(design, by_evidence(*shape), kept, steps)
    if result.contest.best.support == kept and rows <= FEW_ROWS:
        return _search(design, by_joint_evidence(*shape), kept, steps)
    return result


def _discounted(
    design: SearchColumns, contest: SubsetContest, complexity: Floats, rows: int
) -> Criterion | None:
    """The criterion with one more term made cheaper, if a simple term earns its larger share."""
    best, criterion, size = contest.best, contest.criterion, len(contest.best.support) + 1
    if rows > SMALL_TABLE or size > criterion.largest or not best.rss:
        return None
    unused = np.delete(np.arange(len(complexity)), best.support)
    prices = criterion.price_at(term_chances(rows, complexity[unused]), size)
    lowered = Neighbours(design, best.support).additions()[unused].clip(max=best.rss)
    earned = prices[criterion.gain(best.rss, lowered, best.rounding) > prices]
    discount = criterion.prices[size] - criterion.prices[size - 1] - earned.min(initial=np.inf)
    if discount <= RESOLUTION:
        return None
    is_larger = np.arange(len(criterion.prices)) >= size
    return criterion.with_prices(criterion.prices - discount * is_larger)


def _simplest(design: SearchColumns, first: _Result, complexity: Floats, steps: float) -> _Result:
    """Let simpler subsets that the data cannot tell from the winner of a search compete with it."""
    runoff = Runoff(first.contest, complexity)
    if not runoff.is_open or not dispensable(design, runoff.limit)[list(runoff.best.support)].any():
        return first
    runoff.follow(lambda support: Neighbours(design, support).swaps())
    # Without a row to spare, bounds are too weak to find what the swaps did not.
    runoff.steps_left = steps if design.is_tall or not first.gap else 0.0
    is_settled = not explore([root(design, runoff.kept)], runoff)
    return _Result(runoff, runoff.gap(first.gap, is_settled))


def _search(design: SearchColumns, criterion: Criterion, kept: Support, steps: float) -> _Result:
    """Try to settle the root; failing that search locally, then branch and bound."""
    contest, nodes = SubsetContest(design.fit, criterion, kept), [root(design, kept)]
    is_clear = False
    if design.is_tall:
        contest.steps_left = STEPS_AT_ROOT + nodes[0].operations / OPERATIONS_PER_STEP
        nodes = branch(nodes[0], contest)
        doubts = max((len({*contest.best.support} - {*node.chosen}) for node in nodes), default=0)
        # With no effort to spend, one doubtful term does not call for a search.
        is_clear = doubts <= (0 if steps else 1)
    if not nodes:
        return _Result(contest, 0.0)
    beam = LocalSearch(design, contest)
    if is_clear and not criterion.is_sized:
        steps *= STEPS_WHEN_CLEAR / STEPS_IN_DOUBT
    elif design.columns.shape[1] > FEW_COLUMNS or steps < STEPS_IN_DOUBT:
        beam.seed()
        contest.steps_left = steps
        beam.improve(BEAM_WIDTH)
    leader, contest.steps_left = contest.best, steps
    nodes = explore(nodes, contest)
    if nodes and contest.best is not leader:
        beam.improve(BEAM_WIDTH)
    return _Result(contest, gap(nodes, contest))
