"""Equality constraints, solved for some of their variables.

Elimination is used rather than an orthogonal null space because it keeps zeros exact and makes
each equality hold relative to its own terms, however small they are beside the others.
"""

from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.constrained.constraints import TOLERANCE, Infeasible


@dataclass(frozen=True, eq=False)
class Elimination:
    """The solutions of ``matrix @ x = values``: x[pivots] = offsets − coupling @ x[free].

    ``rows`` are the independent equalities, one for each pivot.
    """

    matrix: Floats
    values: Floats
    rows: Indices
    pivots: Indices
    free: Indices
    coupling: Floats
    offsets: Floats

    def reduced(self, matrix: Floats) -> Floats:
        """What a matrix that acts on all the variables does to the free ones."""
        return matrix[:, self.free] - matrix[:, self.pivots] @ self.coupling

    def expanded(self, changes: Floats) -> Floats:
        """Changes[free variable, ...] as changes of all the variables."""
        full = np.empty((self.matrix.shape[1], *changes.shape[1:]))
        full[self.free], full[self.pivots] = changes, -self.coupling @ changes
        return full

    def point(self, free_values: Floats) -> Floats:
        """The solution with the given values of the free variables."""
        point = self.expanded(free_values)
        point[self.pivots] += self.offsets
        rows = self.matrix[self.rows]
        errors = self.values[self.rows] - rows @ point
        is_off = np.abs(errors) > TOLERANCE / 8 * (np.abs(rows) @ np.abs(point))
        if is_off.any():
            # Cancellation in one row has spoilt another, whose terms are smaller.
            point[self.pivots] += eliminate(rows, errors * is_off).offsets
        return point


def eliminate(matrix: Floats, values: Floats) -> Elimination:
    """Gauss–Jordan elimination, shortest rows first. Raises Infeasible if they conflict."""
    width = matrix.shape[1]
    work = np.column_stack([matrix, values])
    magnitudes = np.abs(work)
    rows, pivots = [], []
    for row in np.argsort(np.count_nonzero(matrix, axis=1), kind="stable").tolist():
        sizes = np.abs(work[row, :width])
        if not sizes.any():
            if work[row, width]:
                raise Infeasible(range(len(matrix)))
            continue
        pivot = int(sizes.argmax())
        magnitudes[row] /= sizes[pivot]
        work[row] /= work[row, pivot]
        others = work[:, pivot].nonzero()[0]
        if len(others) > 1:
            others = others[others != row]
            factors = work[others, pivot, None]
            changed = work[others] - factors * work[row]
            summed = np.maximum(magnitudes[others], np.abs(factors) * magnitudes[row])
            is_left = np.abs(changed) > TOLERANCE / 4 * summed
            work[others], magnitudes[others] = changed * is_left, summed * is_left
        rows.append(row)
        pivots.append(pivot)
    solved = np.array([rows, pivots], dtype=np.intp)
    free = np.delete(np.arange(width), solved[1])
    work = work[solved[0]]
    return Elimination(matrix, values, solved[0], solved[1], free, work[:, free], work[:, width])
