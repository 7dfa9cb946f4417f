"""The best subset when nothing but the data constrains the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.solvers.linear import basic_fit
from eqdisc.solvers.part import Part
from eqdisc.solvers.subsets.contest import Contest, Design, Support
from eqdisc.solvers.subsets.criterion import (
    RESOLUTION,
    Criterion,
    by_evidence,
    contradicts_variance,
    within_size,
)
from eqdisc.solvers.subsets.local import Beam
from eqdisc.solvers.subsets.moves import Neighbours
from eqdisc.solvers.subsets.proof import branch, explore, gap, root

# Steps at an effort of 1. A size that the user chose is a request for the optimum, so it gets
# the most; where every term is beyond doubt and only chance additions are open, the least.
STEPS_GIVEN_SIZE = 30_000
STEPS_IN_DOUBT = 600
STEPS_WHEN_CLEAR = 60
STEPS_AT_ROOT = 50
BEAM_WIDTH = 6


class TooSmall(EqdiscError):
    """A size that cannot hold the terms that are required."""


@dataclass(frozen=True, eq=False)
class Choice:
    """Coefficients[column, target] in the scale of a part, and the optimality gap."""

    coefficients: Floats
    gap: float
    may_tie: bool = True


def choose_subset(part: Part, size: int | None, effort: float) -> Choice:
    """The best subset for one target, or for several that share it and allow the same columns."""
    candidates, design, kept = candidates_of(part)
    rows, targets = part.summary.rows, design.targets.shape[1]
    steps = effort * (STEPS_IN_DOUBT if size is None else STEPS_GIVEN_SIZE)

    def run(criterion: Criterion) -> tuple[Contest, float, bool]:
        contest = Contest(design.fit, criterion, kept)
        return contest, *search(design, contest, steps, is_sized=size is not None)

    if size is not None:
        check_size(size, len(kept))
        contest, remaining, may_tie = run(within_size(min(size, len(candidates)), rows))
    else:
        variance = trusted_variance(part, design, run)
        contest, remaining, may_tie = run(
            by_evidence(rows, len(candidates), len(kept), targets, variance)
        )
    if may_tie:
        _prefer_simple(design, contest, part.complexity[candidates])
    coefficients = np.zeros(part.allowed.shape)
    coefficients[candidates[list(contest.best.support)]] = contest.best.coefficients
    return Choice(coefficients, remaining, may_tie)


def candidates_of(part: Part) -> tuple[Indices, Design, Support]:
    """The columns that some target allows, their design, and the independent kept ones."""
    candidates = part.allowed.any(axis=1).nonzero()[0]
    design = Design(*part.compressed(candidates))
    kept = part.kept.any(axis=1)[candidates].nonzero()[0]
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


def trusted_variance(
    part: Part, design: Design, run: Callable[[Criterion], tuple[Contest, float, bool]]
) -> float | None:
    """The declared variance in the scale of the part, unless the residuals are too large for it."""
    if not part.problem.known_noise:
        return None
    rows, (width, targets) = part.summary.rows, (design.columns.shape[1], design.targets.shape[1])
    variance = declared_variance(part)
    if rows >= 2 * width or rows <= 10:
        used, fit = basic_fit(design.columns, design.targets)
        rss, size = fit.rss, len(used)
    else:
        best = run(by_evidence(rows, width, int(part.kept.any(axis=1).sum()), targets))[0].best
        rss, size = best.rss, len(best.support)
    return None if contradicts_variance(rss, targets * (rows - size), variance) else variance


def search(design: Design, contest: Contest, steps: float, *, is_sized: bool) -> tuple[float, bool]:
    """Find the best subset. Return the gap, and whether another subset might tie with it."""
    nodes = [root(design, contest.kept)]
    is_tall = len(design.columns) > design.columns.shape[1]
    is_clear = False
    if is_tall:
        contest.steps_left = STEPS_AT_ROOT
        contest.spend(0, -nodes[0].operations)
        nodes = branch(nodes[0], contest)
        is_clear = bool(nodes) and all(set(contest.best.support) <= set(n.chosen) for n in nodes)
    if nodes:
        if is_clear and not is_sized:
            steps *= STEPS_WHEN_CLEAR / STEPS_IN_DOUBT
        else:
            _search_locally(design, contest, steps, is_tall=is_tall)
        contest.steps_left = steps
        nodes = explore(nodes, contest)
    return gap(nodes, contest), True


def _search_locally(design: Design, contest: Contest, steps: float, *, is_tall: bool) -> None:
    beam = Beam(design, contest)
    beam.shrink(beam.grow())
    if is_tall:
        beam.shrink(tuple(range(design.columns.shape[1])))
    contest.steps_left = steps
    beam.improve(BEAM_WIDTH)


def _prefer_simple(design: Design, contest: Contest, complexity: Floats) -> None:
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
            entry = contest.entry((*support[:member], column, *support[member + 1 :]))
            if entry.rss <= same:
                contest.lead(entry)
                break
        else:
            return
