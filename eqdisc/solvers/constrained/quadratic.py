"""Least squares under linear constraints, by an active-set method that meets them exactly.

Non-negative least squares on the dual proposes all the active bounds at once (Lawson and Hanson's
least-distance method). Primal steps then correct it, which is rarely needed.
"""

from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.constrained.constraints import Infeasible, PartLimits, linked_labels
from eqdisc.solvers.constrained.elimination import Elimination, eliminate
from eqdisc.solvers.linear import (
    DEPENDENCE,
    ROUNDING,
    basic_fit,
    column_norms,
    nonzero_or_one,
    solve_upper,
    squares,
    triangular,
)

# The ridge, on unit columns, that makes a singular problem definite while bounds are proposed.
PROPOSAL_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The objective ½‖target − design @ x‖² + slope @ x."""

    design: Floats
    target: Floats
    slope: Floats


@dataclass(frozen=True, eq=False)
class Minimum:
    """``variances`` are per unit of noise, and zero for a value that the constraints fix.

    ``sides`` is +1 for a row held at its lower bound, −1 at its upper bound, and 0 if not held.
    """

    values: Floats
    variances: Floats
    sides: Floats
    converged: bool = True


def minimise(objective: Quadratic, limits: PartLimits) -> Minimum:
    """The constrained minimum; of dependent variables, the earliest are used. May be Infeasible."""
    try:
        face = _feasible_face(objective, limits)
    except Infeasible:
        if (limits.lower == limits.upper).all():
            raise
        # The proposal can fail through the design's conditioning, so ask without the design.
        start = _feasible_face(distance_from_zero(limits), limits)
        face = _descend(objective, limits, start.sides, start.values)
    tried: set[bytes] = set()
    for _ in range(10 * len(limits.lower) + 1):
        sides = face.released()
        if sides is None or sides.tobytes() in tried:
            return Minimum(face.values, face.variances(), face.sides)
        tried.add(sides.tobytes())
        face = _descend(objective, limits, sides, face.values)
    return Minimum(face.values, face.variances(), face.sides, converged=False)


def conflict(limits: PartLimits) -> Infeasible | None:
    """The error that names an irreducible set of conflicting rows, if there is a conflict."""

    def conflicting(some: PartLimits) -> PartLimits | None:
        some = some.on(np.flatnonzero(some.matrix.any(axis=0)))
        try:
            _feasible_face(distance_from_zero(some), some)
        except Infeasible as error:
            return some.take(np.isin(some.rows, error.rows))
        return None

    # Zeros meet every family of linked rows that has no row which excludes them.
    occurs = limits.matrix != 0
    families = linked_labels(occurs)[occurs.argmax(axis=1)]
    suspects = conflicting(limits.take(np.isin(families, families[limits.excludes_zero])))
    if suspects is None:
        return None
    # Leave out ever smaller runs of rows, for as long as the rest still conflict.
    run = len(suspects.rows)
    while run > 1:
        run, rows = (run + 1) // 2, suspects.rows
        for start in range(0, len(rows), run):
            rest = suspects.take(~np.isin(suspects.rows, rows[start : start + run]))
            suspects = conflicting(rest) or suspects
    return Infeasible(suspects.rows)


class _Face:
    """The minimum with the rows that ``sides`` marks held as equalities."""

    def __init__(self, objective: Quadratic, limits: PartLimits, sides: Floats) -> None:
        self.objective, self.limits, self.sides = objective, limits, sides
        self.held = sides.nonzero()[0]
        bounds = limits.bounds_at(sides)
        try:
            self.solved: Elimination = eliminate(limits.matrix[self.held], bounds[self.held])
        except Infeasible:
            raise Infeasible(limits.rows[self.held]) from None
        design, solved = objective.design, self.solved
        reduced = solved.reduced(design)
        # Dividing by what was summed, not by what is left, keeps a cancelled column negligible.
        norms = column_norms(design)
        self.scales = nonzero_or_one(
            norms[solved.free] + norms[solved.pivots] @ np.abs(solved.coupling)
        )
        self.columns = reduced / self.scales
        self.target = objective.target - design[:, solved.pivots] @ solved.offsets
        self.slope = solved.reduced(objective.slope[None])[0] / self.scales
        self.used, fit = basic_fit(self.columns, self.target[:, None])
        self.inverse = fit.inverse
        free = np.zeros(len(solved.free))
        free[self.used] = fit.coefficients[:, 0] - fit.inverse @ (
            self.slope[self.used] @ fit.inverse
        )
        self.values = solved.point(free / self.scales)

    def variances(self) -> Floats:
        spread = np.zeros((len(self.scales), len(self.used)))
        spread[self.used] = self.inverse / self.scales[self.used, None]
        return squares(self.solved.expanded(spread).T)

    def proposed(self) -> Floats:
        """The sides with those bounds added that are active at the minimum on this face."""
        from scipy.optimize import nnls

        limits, count = self.limits, len(self.scales)
        is_singular = len(self.used) < count or squares(self.inverse).max(initial=0) > 1e14
        ridge = np.eye(count, count + 1) * (PROPOSAL_RIDGE if is_singular else 0.0)
        factor = triangular(np.vstack([np.column_stack([self.columns, self.target]), ridge]))
        triangle = factor[:count, :count]
        shifted = factor[:count, count] - solve_upper(triangle, self.slope, transposed=True)
        centre = self.solved.point(solve_upper(triangle, shifted) / self.scales)
        is_bound = np.isfinite([limits.lower, limits.upper]) & (self.sides == 0)
        is_upper, rows = is_bound.nonzero()
        signs = 1.0 - 2 * is_upper
        bounds = np.where(is_upper, limits.upper[rows], limits.lower[rows])
        shortfalls = signs * (bounds - limits.matrix[rows] @ centre)
        normals = signs[:, None] * self.solved.reduced(limits.matrix[rows]) / self.scales
        normals = solve_upper(triangle, normals.T, transposed=True)
        distances = shortfalls / nonzero_or_one(column_norms(normals))
        sides = self.sides.copy()
        if distances.max() > 0:
            dual = np.vstack([normals, shortfalls / distances.max()])
            dual /= nonzero_or_one(column_norms(dual))
            goal = np.append(np.zeros(count), 1.0)
            is_active = nnls(dual, goal, maxiter=50 * len(rows) + 100)[0] > 0
            sides[rows[is_active]] = signs[is_active]
        return sides

    def released(self) -> Floats | None:
        """The sides without the bound that pulls hardest the wrong way; None at the minimum."""
        limits, objective, pivots = self.limits, self.objective, self.solved.pivots
        rows = self.held[self.solved.rows]
        is_bound = limits.lower[rows] < limits.upper[rows]
        if not is_bound.any():
            return None
        design = objective.design
        gradient = (design @ self.values - objective.target) @ design + objective.slope
        summed = (np.abs(design) @ np.abs(self.values) + np.abs(objective.target)) @ np.abs(design)
        inverse = np.linalg.inv(limits.matrix[rows][:, pivots])
        pulls = self.sides[rows] * (gradient[pivots] @ inverse)
        pulls += ROUNDING * (summed + np.abs(objective.slope))[pivots] @ np.abs(inverse)
        pulls[~is_bound] = 0.0
        if pulls.min() >= 0:
            return None
        sides: Floats = self.sides * (limits.lower == limits.upper)
        sides[rows] = self.sides[rows]
        sides[rows[pulls.argmin()]] = 0.0
        return sides

    def broken(self) -> Flags:
        return np.where(self.sides == 0, self.limits.violated(self.values), False)

    def side_broken(self, row: int) -> float:
        return 1.0 if self.limits.matrix[row] @ self.values < self.limits.lower[row] else -1.0


def distance_from_zero(limits: PartLimits) -> Quadratic:
    count = limits.matrix.shape[1]
    return Quadratic(np.eye(count), np.zeros(count), np.zeros(count))


def _feasible_face(objective: Quadratic, limits: PartLimits) -> _Face:
    """Hold more and more bounds until none is broken."""
    face = _Face(objective, limits, (limits.lower == limits.upper).astype(np.float64))
    while (broken := face.broken()).any():
        sides = face.proposed()
        if (sides == face.sides).all():
            row = int(broken.argmax())
            sides[row] = face.side_broken(row)
        face = _Face(objective, limits, sides)
    return face


def _descend(objective: Quadratic, limits: PartLimits, sides: Floats, start: Floats) -> _Face:
    """From a feasible point, head for the minimum of a face and hold each bound in the way."""
    while (broken := (face := _Face(objective, limits, sides)).broken()).any():
        rows = broken.nonzero()[0]
        here, there = limits.matrix[rows] @ start, limits.matrix[rows] @ face.values
        room = np.abs(there.clip(limits.lower[rows], limits.upper[rows]) - here)
        shares = room / np.maximum(np.abs(there - here), room * (1 + DEPENDENCE) + 1e-300)
        row = int(rows[shares.argmin()])
        start = start + shares.min() * (face.values - start)
        sides = sides.copy()
        sides[row] = face.side_broken(row)
    return face
