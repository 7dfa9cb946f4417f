"""Other supports that fit about as well as the chosen one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import basic_fit, rounding_level
from eqdisc.solvers.methods.base import Solution
from eqdisc.solvers.problems.part import Part, split
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.problems.support import try_support
from eqdisc.solvers.subsets.contest import SearchColumns, Support
from eqdisc.solvers.subsets.contradiction import Unconstrained
from eqdisc.solvers.subsets.criterion import (
    Criterion,
    by_evidence,
    contradicts_variance,
    rejection_quantile,
    term_chances,
)
from eqdisc.solvers.subsets.local import lowest
from eqdisc.solvers.subsets.moves import Additions, Neighbours
from eqdisc.solvers.subsets.plain import choose_subset, declared_variance
from eqdisc.solvers.subsets.proof import dispensable

# A further term lost narrowly if its chance is within these multiples of the one it was allowed.
# One far below that was left out by a given size or penalty, and not for lack of evidence.
NARROW_LOSS = (0.1, 3.0)
# What a further term gains by chance, in noise variances, as in Akaike's criterion.
TERM_PRICE = 2.0
MOST_PAIRED = 300


@dataclass(frozen=True, eq=False)
class Rival:
    """Least-squares coefficients[column] of one target on another support, in users' units.

    ``excess`` is how much its RSS exceeds that of the chosen support, in noise variances.
    """

    coefficients: Floats
    excess: float

    @property
    def support(self) -> Indices:
        return self.coefficients.nonzero()[0]


def rivals(problem: Problem, solution: Solution, limit: int = 3) -> list[list[Rival]]:
    """For each target, the best few supports that an F test at 1 % does not reject.

    A rival lacks one chosen term and has none, one or two others in its place, with none to
    spare; or it has one more term, which narrowly failed to pay its price. It meets the
    constraints, with the supports of the other targets unchanged.
    """
    found: list[list[Rival]] = [[] for _ in range(problem.summary.n_targets)]
    for part in split(problem, lambda part: 1 / solution.target_weights[part.target_indices]):
        chosen = solution.coefficients[:, part.target_indices]
        for position, target in enumerate(() if part.is_shared else part.target_indices):
            found[target] = _rivals_of(part, chosen, position, limit)
    return found


def _rivals_of(part: Part, chosen: Floats, position: int, limit: int) -> list[Rival]:
    alone, rows = part.alone(position), part.summary.rows
    candidates = alone.allowed.nonzero()[0]
    design = SearchColumns(*alone.compressed(candidates))
    members = chosen[candidates, position].nonzero()[0]
    used, fit = basic_fit(design.columns[:, members], design.targets)
    members, spare = members[used], rows - len(used)
    if spare <= 0 or not design.targets.any():
        return []
    declared = declared_variance(part) if part.problem.known_noise else None
    if declared is not None and contradicts_variance(fit.rss, spare, declared):
        declared = None
    rounding = rounding_level(fit.coefficients, design.targets)
    variance = (declared or fit.rss / spare) + rounding
    allowance = variance * rejection_quantile(None if declared else spare)
    if len(part.constraint_rows) and (noise := _noise_beneath_misfit(alone, chosen[:, [position]])):
        variance, allowance = noise, noise * rejection_quantile(None)
    criterion = by_evidence(rows, len(candidates), variance=declared)
    larger = _near_misses(design, members, criterion, alone.complexity[candidates], rounding)
    ceiling = fit.rss + allowance
    replaceable = dispensable(design, ceiling) & ~alone.kept[candidates, 0]
    if not (larger or replaceable[members].any()):
        return []
    if (own := try_support(part, chosen != 0)) is None:
        return []
    proposals = [
        (rss + TERM_PRICE * variance * len(support), support)
        for member in members[replaceable[members]].tolist()
        for rss, support in _replacements(
            design, members, member, ceiling, TERM_PRICE * variance, limit
        )
    ]
    proposals += [(rss + TERM_PRICE * variance * len(support), support) for rss, support in larger]
    found: list[Rival] = []
    for _, support in sorted(proposals)[: 4 * limit]:
        flags = chosen != 0
        flags[:, position] = False
        flags[candidates[list(support)], position] = True
        other = try_support(part, flags)
        if other is None or other.rss > own.rss + allowance:
            continue
        coefficients = part.unscaled(other.coefficients)[:, position]
        if np.count_nonzero(coefficients) == len(support):
            found.append(Rival(coefficients, (other.rss - own.rss) / variance))
        if len(found) == limit:
            break
    return found


def _noise_beneath_misfit(alone: Part, chosen: Floats) -> float | None:
    """The unconstrained variance, if a constrained fit's residual holds more than noise."""
    reference = Unconstrained(alone, choose_subset(alone, None, effort=0.0).coefficients)
    scaled = chosen * alone.norms[:, None] / alone.target_scales
    return float(reference.variances[0]) if reference.contradicts(scaled) else None


def _near_misses(
    design: SearchColumns,
    members: Indices,
    criterion: Criterion,
    complexity: Floats,
    rounding: float,
) -> list[tuple[float, Support]]:
    """The simplest support with one more term that nearly paid its price, with its RSS."""
    support, size = tuple(members.tolist()), len(members) + 1
    if size > criterion.largest:
        return []
    neighbours, unused = Neighbours(design, support), np.delete(np.arange(len(complexity)), members)
    lowered = neighbours.additions()[unused].clip(max=neighbours.rss)
    gains = criterion.gain(neighbours.rss, lowered, rounding)
    chances = term_chances(criterion.observations, complexity[unused])
    most, least = (criterion.price_at(factor * chances, size) for factor in NARROW_LOSS)
    near = np.flatnonzero((least < gains) & (gains < most))
    near = near[np.lexsort((lowered[near], complexity[unused[near]]))]
    return [(lowered[each], (*support, int(unused[each]))) for each in near[:1]]


def _replacements(
    design: SearchColumns, members: Indices, member: int, ceiling: float, price: float, limit: int
) -> Iterator[tuple[float, Support]]:
    """Supports without one member whose RSS may be below the ceiling, each with that RSS."""
    rest = tuple(members[members != member].tolist())
    neighbours = Neighbours(design, rest)
    if neighbours.rss <= ceiling:
        yield neighbours.rss, rest
        return
    outside = np.delete(np.arange(design.columns.shape[1]), members)
    singles = neighbours.additions()[outside]
    is_enough = singles - 1e-14 * neighbours.rss <= ceiling
    for column in lowest(np.where(is_enough, singles, np.inf), limit).tolist():
        yield singles[column], (*rest, int(outside[column]))
    paired = outside[lowest(np.where(is_enough, np.inf, singles), MOST_PAIRED)]
    additions = Additions(neighbours.remainders(paired), neighbours.residuals)
    # The larger rival pays for its extra term.
    for rss, pair in islice(additions.pairs(ceiling - price), limit):
        yield rss, (*rest, *paired[pair].tolist())
