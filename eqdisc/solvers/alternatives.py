"""Other supports that fit about as well as the chosen one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import special

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.base import Solution
from eqdisc.solvers.linear import basic_fit, rounding_level
from eqdisc.solvers.part import Part, split
from eqdisc.solvers.problem import Problem
from eqdisc.solvers.subsets.contest import Design, Support
from eqdisc.solvers.subsets.criterion import contradicts_variance
from eqdisc.solvers.subsets.local import lowest
from eqdisc.solvers.subsets.moves import Additions, Neighbours
from eqdisc.solvers.subsets.plain import declared_variance
from eqdisc.solvers.subsets.proof import rank_columns
from eqdisc.solvers.support import try_support

REJECTION_LEVEL = 0.01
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
    spare. It meets the constraints, with the supports of the other targets unchanged.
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
    design = Design(*alone.compressed(candidates))
    members = chosen[candidates, position].nonzero()[0]
    used, fit = basic_fit(design.columns[:, members], design.targets)
    members, spare = members[used], rows - len(used)
    if spare <= 0 or not design.targets.any():
        return []
    variance, quantile = fit.rss / spare, special.fdtri(1, spare, 1 - REJECTION_LEVEL)
    if part.problem.known_noise:
        declared = declared_variance(part)
        if not contradicts_variance(fit.rss, spare, declared):
            variance, quantile = declared, special.chdtri(1, REJECTION_LEVEL)
    variance += rounding_level(fit.coefficients, design.targets)
    allowance = float(quantile * variance)
    # No subset without a column does better than all the other columns together.
    order, bounds = rank_columns(np.hstack([design.columns, design.targets]), len(candidates))
    replaceable = np.zeros(len(candidates), dtype=bool)
    replaceable[order] = bounds[:-1] <= fit.rss + allowance
    replaceable &= ~alone.kept[candidates, 0]
    if not replaceable[members].any() or (own := try_support(part, chosen != 0)) is None:
        return []
    ceiling = fit.rss + allowance
    proposals = [
        (rss + TERM_PRICE * variance * len(support), support)
        for member in members[replaceable[members]].tolist()
        for rss, support in _replacements(
            design, members, member, ceiling, TERM_PRICE * variance, limit
        )
    ]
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


def _replacements(
    design: Design, members: Indices, member: int, ceiling: float, price: float, limit: int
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
