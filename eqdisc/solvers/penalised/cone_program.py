"""An ℓ1 problem in the form that Clarabel solves. Import this only when one has to be solved."""

from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.constrained.constraints import PartLimits
from eqdisc.solvers.linear import nonzero_or_one
from eqdisc.solvers.problems.support import Stack

ACCURACY = 1e-11
# Bounds beyond this, in units of the target's size, only harm the scaling; they are met later.
FAR = 1e9


class Answer(NamedTuple):
    """At the minimum, the objective's gradient is −multipliers @ the matrix of the limits."""

    values: Floats
    multipliers: Floats
    converged: bool
    is_infeasible: bool


class ConeProgram:
    """Minimise Σ l1 · |θ| over a stack's coefficients, under its limits.

    The variables are the coefficients, each in units of its target's size, and then one bound on
    the norm of each penalised group: a coefficient, or a column if the support is shared.
    """

    def __init__(self, stack: Stack, l1: Floats) -> None:
        self.stack, self.sizes = stack, stack.part.target_norms
        self.units = self.sizes[stack.targets]
        members = np.flatnonzero(l1)
        labels = stack.columns[members] if stack.part.is_shared else members
        groups, group_of = np.unique(labels, return_inverse=True)
        self.width = len(l1) + len(groups)
        self.slope = np.zeros(self.width)
        self.hessian = sparse.csc_array((self.width, self.width))
        self.rows: list[Any] = []
        self.bounds: list[Floats] = []
        self.cones: list[Any] = []
        self._add_limits(stack.limits)
        self._add_norms(members, group_of, (l1 * self.units)[members])

    def bound_residuals(self, radii: Floats) -> None:
        """Require each target's residual norm to be within its radius."""
        for position, block in enumerate(self.stack.blocks):
            size, radius = self.sizes[position], radii[position]
            rows = np.zeros((len(block) + 1, self.width))
            rows[1:, (self.stack.targets == position).nonzero()[0]] = block[:, :-1]
            bounds = np.append(radius, block[:, -1]) / size
            if radius:
                self._add(rows, bounds, clarabel.SecondOrderConeT)
            else:
                used = rows.any(axis=1)
                self._add(rows[used], bounds[used], clarabel.ZeroConeT)

    def solve(self) -> Answer:
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = ACCURACY
        scale = np.abs(self.slope).max(initial=0.0) or 1.0
        rows, bounds = sparse.vstack(self.rows, format="csc"), np.concatenate(self.bounds)
        result = clarabel.DefaultSolver(
            self.hessian / scale, self.slope / scale, rows, bounds, self.cones, settings
        ).solve()
        status = str(result.status)
        values = np.nan_to_num(np.array(result.x[: len(self.units)])) * self.units
        duals = scale * np.array(result.z[: len(self.sources)]) * self.factors
        multipliers = np.bincount(self.sources, duals, len(self.stack.limits.rows)).astype(float)
        return Answer(values, multipliers, "Solved" in status, "PrimalInfeasible" in status)

    def _add(self, rows: Floats, bounds: Floats, cone: Any) -> None:
        """Require bounds − rows @ x to lie in a cone; absent columns of ``rows`` are zero."""
        if len(rows):
            where = rows.nonzero()
            self.rows.append(sparse.coo_array((rows[where], where), shape=(len(rows), self.width)))
            self.bounds.append(bounds)
            self.cones.append(cone(len(rows)))

    def _add_limits(self, limits: PartLimits) -> None:
        """Add the limits as the first rows, so that their duals come first."""
        matrix = limits.matrix * self.units
        sizes = nonzero_or_one(np.abs(matrix).max(axis=1, initial=0.0))
        is_equality = limits.lower == limits.upper
        above = ~is_equality & (limits.upper / sizes < FAR)
        below = ~is_equality & (limits.lower / sizes > -FAR)
        # Each row of the program is one of the limits, times a factor that is negative for a floor.
        self.sources = np.concatenate([kind.nonzero()[0] for kind in (is_equality, above, below)])
        self.factors = np.concatenate([1 / sizes[is_equality], 1 / sizes[above], -1 / sizes[below]])
        rows = self.factors[:, None] * matrix[self.sources]
        ends = limits.take(self.sources).bounds_at(-self.factors)
        bounds, count = self.factors * ends, int(is_equality.sum())
        self._add(rows[:count], bounds[:count], clarabel.ZeroConeT)
        self._add(rows[count:], bounds[count:], clarabel.NonnegativeConeT)

    def _add_norms(self, members: Indices, group_of: Indices, costs: Floats) -> None:
        """One second-order cone a group: its bound first, then its members at relative cost."""
        prices = self.slope[len(self.units) :]
        np.maximum.at(prices, group_of, costs)
        groups = np.arange(len(prices))
        variables = np.concatenate([len(self.units) + groups, members])
        factors = np.concatenate([np.ones(len(groups)), costs / prices[group_of]])
        order = np.argsort(np.concatenate([groups, group_of]), kind="stable")
        entries = (-factors[order], (np.arange(len(order)), variables[order]))
        self.rows.append(sparse.coo_array(entries, shape=(len(order), self.width)))
        self.bounds.append(np.zeros(len(order)))
        self.cones += map(clarabel.SecondOrderConeT, (1 + np.bincount(group_of)).tolist())

    def add_squares(self) -> None:
        """Add ½ RSS, with the stack's ridge, to the objective."""
        grams, slopes = [], []
        for block, size in zip(self.stack.blocks, self.sizes, strict=True):
            design = block[:, :-1] * size
            grams.append(sparse.coo_array(np.triu(design.T @ design)))
            slopes.append(-block[:, -1] @ design)
        self.slope[: len(self.units)] = np.concatenate(slopes)
        grams.append(sparse.coo_array((self.width - len(self.units),) * 2))
        self.hessian = sparse.csc_array(sparse.block_diag(grams))
