"""Constraints other than bounds, which hold in every group."""

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.estimation.groups.problem import Groups
from eqdisc.solvers.levenberg import Optima, Unknowns
from eqdisc.solvers.restricted import Limits, minimise_within

_HOLDS = 1e-10
_MOST_TIED = 200
"""Shared constants tie the groups into one dense problem, whose time grows as its size cubed."""


def restricted(groups: Groups, found: Optima, is_shared: Flags) -> Optima:
    """The optimum near an unconstrained one at which every group meets the restrictions."""
    if not groups.problem.restrictions:
        return found
    points, converged = found.points.copy(), found.converged.copy()
    broken = np.flatnonzero([groups.problem.limits(p).misses(p).max() > _HOLDS for p in points])
    for which in [np.arange(len(points))] if is_shared.any() and len(broken) else broken[:, None]:
        points[which], converged[which] = _within(groups, which, points[which], is_shared)
    return found._replace(points=points, converged=converged)


def _within(
    groups: Groups, which: Indices, points: Floats, is_shared: Flags
) -> tuple[Floats, bool]:
    texts = " and ".join(dict.fromkeys(repr(own.text) for own in groups.problem.restrictions))
    every, unknowns = np.arange(len(is_shared)), groups.rows.unknowns
    numbers = np.where(is_shared, every, np.arange(points.size).reshape(points.shape))
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    if len(firsts) > _MOST_TIED:
        raise EqdiscError(
            f"With shared constants, {texts} can be imposed on {_MOST_TIED} constants in all, "
            f"and there are {len(firsts):,}. Use bounds, or write it into the formula."
        )
    spread = np.eye(len(firsts))[places]  # [group, constant, unknown]

    def lineariser(values: Floats, by: Indices) -> Floats:
        triangles = groups.linearised(which, values[0][places], every).mT
        table = np.concatenate([triangles[:, :, :-1] @ spread, triangles[:, :, -1:]], axis=2)
        return table.reshape(1, -1, len(firsts) + 1).mT

    def limits(values: Floats) -> Limits:
        own = [groups.problem.limits(point) for point in values[places]]
        value, slopes, kinds = map(np.array, zip(*own, strict=True))
        rows = np.column_stack([value.ravel(), kinds.ravel(), np.vstack([*slopes @ spread])])
        rows = np.unique(rows, axis=0)  # One on shared constants is the same in every group.
        return Limits(rows[:, 0], rows[:, 2:], rows[:, 1] > 0)

    kinds = firsts % len(every)
    bounds = Unknowns(unknowns.linear[kinds], unknowns.lower[kinds], unknowns.upper[kinds])
    if (found := minimise_within(lineariser, points.ravel()[firsts], bounds, limits)) is None:
        raise EqdiscError(f"No constants were found that meet {texts} in every group.")
    return found[0][places], found[2]
