"""Least squares for groups of rows that have some constants of their own, and share the others.

Given the shared constants the groups are separate fits, which descend side by side. What their own
constants cannot absorb (the Schur complement) is then an ordinary problem in the shared ones. So
time and memory grow in proportion to the number of groups.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.levenberg import (
    Optima,
    Unknowns,
    minimise,
    minimise_each,
    projected,
    triangles_of,
)
from eqdisc.solvers.linear import DEPENDENCE, nonzero_or_one

GroupLineariser: TypeAlias = Callable[[Indices, Floats, Indices], Floats]
"""As a ``Lineariser``, after the positions of the groups that the points belong to."""


class Blocks:
    """Consecutive runs of rows, none of them empty. Arrays have rows on the last axis."""

    def __init__(self, sizes: Indices) -> None:
        self.sizes, self.starts = sizes, np.cumsum(sizes) - sizes
        self.of_row = np.repeat(np.arange(len(sizes)), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self, which: Indices) -> Indices:
        sizes = self.sizes[which]
        shifts = self.starts[which] - (np.cumsum(sizes) - sizes)
        rows: Indices = np.arange(sizes.sum()) + np.repeat(shifts, sizes)
        return rows

    def slices(self) -> list[slice]:
        return list(map(slice, self.starts.tolist(), (self.starts + self.sizes).tolist()))

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def products(self, left: Floats, right: Floats) -> Floats:
        """Floats[block, i, j]: the sum over each block's rows of left[i]*right[j]."""
        return np.array([self.sums(own * right) for own in left]).transpose(2, 0, 1)

    def mixed(self, columns: Floats, matrices: Floats) -> Floats:
        """Floats[j, row]: each row of columns[i, row] times its block's matrix[i, j]."""
        return np.asarray(np.einsum("ir,rij->jr", columns, matrices[self.of_row]))

    def triangles(self, columns: Floats) -> Floats:
        """The square R of each block. Those within a factor of two are padded to one size."""
        triangles = np.empty((len(self), len(columns), len(columns)))
        octaves = np.frexp(self.sizes)[1]
        for octave in np.unique(octaves):
            which = np.flatnonzero(octaves == octave)
            places = np.arange(self.sizes[which].max())
            stacked = columns.take(self.starts[which, None] + places, axis=1, mode="clip")
            stacked[:, places >= self.sizes[which, None]] = 0.0
            triangles[which] = triangles_of(stacked.transpose(1, 0, 2))
        return triangles


def whitenings(matrices: Floats) -> Floats:
    """For each matrix, W such that the columns of matrix @ W are orthonormal or zero."""
    scales = nonzero_or_one(np.abs(matrices).max(axis=1))
    scales[scales < 1e-280] = np.inf
    _, values, right = np.linalg.svd(matrices / scales[:, None], full_matrices=False)
    inverses = np.divide(1.0, values, out=np.zeros_like(values), where=values > DEPENDENCE)
    return np.asarray(right.mT * inverses[:, None] / scales[:, :, None])


def minimise_own(
    lineariser: GroupLineariser,
    starts: Floats,
    unknowns: Unknowns,
    is_shared: Flags,
    steps: int,
    tolerance: float,
) -> Optima:
    """Each group's optimum near starts[group, constant], with the shared constants held."""
    own = np.flatnonzero(~is_shared)

    def of_own(which: Indices, points: Floats, by: Indices) -> Floats:
        whole = starts[which]
        whole[:, own] = points
        return lineariser(which, whole, own[by])

    free = Unknowns(unknowns.linear[own], unknowns.lower[own], unknowns.upper[own])
    solved = projected(partial(of_own, np.arange(len(starts))), starts[:, own], free)[0]
    found = minimise_each(lambda which: partial(of_own, which), solved, free, steps, tolerance)
    points = starts.copy()
    points[:, own] = found.points
    return found._replace(points=points)


def minimise_groups(
    lineariser: GroupLineariser,
    starts: Floats,
    unknowns: Unknowns,
    is_shared: Flags,
    steps: int,
    tolerance: float,
) -> Optima:
    """The joint optimum. The columns of the shared constants hold one value each."""
    shared, groups = np.flatnonzero(is_shared), np.arange(len(starts))
    best = minimise_own(lineariser, starts, unknowns, is_shared, steps, tolerance)
    if not len(shared) or best.costs.sum() == np.inf:
        return best

    def reduced(values: Floats, by: Indices) -> Floats:
        nonlocal best
        found = best
        if (values[0] != best.points[0, shared]).any():
            moved = best.points.copy()
            moved[:, shared] = values
            found = minimise_own(lineariser, moved, unknowns, is_shared, steps, tolerance)
        if found.costs.sum() == np.inf:
            return np.full((1, len(by) + 1, 1), np.nan)
        best = found if found.costs.sum() <= best.costs.sum() * (1 + 1e-12) else best
        triangles = lineariser(groups, found.points, np.arange(len(is_shared))).mT
        is_free = ~is_shared & (found.points > unknowns.lower) & (found.points < unknowns.upper)
        own = triangles[:, :, :-1] * is_free[:, None]
        basis, rest = own @ whitenings(own), triangles[:, :, [*shared[by], -1]]
        left = rest - basis @ (basis.mT @ rest)
        # What the groups' own constants absorb wholly leaves only rounding, which is no slope.
        left *= np.abs(left).max(axis=(0, 1)) > 1e-13 * np.abs(rest).max(axis=(0, 1))
        return left.reshape(1, -1, len(by) + 1).mT

    outer = Unknowns(np.zeros(len(shared), bool), unknowns.lower[shared], unknowns.upper[shared])
    found = minimise(reduced, best.points[:1, shared], outer, steps=steps, tolerance=tolerance)
    reduced(found.points, np.arange(0))  # The last step may have been taken unseen.
    return best._replace(converged=best.converged & found.converged[0])
