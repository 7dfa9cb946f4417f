"""ℓ1 problems with constraints or a shared support, which have no simple path.

Clarabel's interior-point method finds the support and signs. It meets zeros and constraints only
approximately, so an active-set solve on that support gives the coefficients.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.constraints import Infeasible, Limits
from eqdisc.solvers.linear import nonzero_or_one
from eqdisc.solvers.part import Part
from eqdisc.solvers.quadratic import Quadratic, minimise
from eqdisc.solvers.support import Stack

ACCURACY = 1e-11
# An interior point leaves about this share of the target's size on a coefficient that is zero.
NEGLIGIBLE = 1e-7
# Bounds beyond this, in units of the target's size, only harm the scaling; they are met later.
FAR = 1e9
PULL = 1e-5


def penalised(part: Part, l1: Floats, ridge: Floats | None, guess: Flags) -> tuple[Floats, bool]:
    """Minimise ½ RSS + Σ l1 · |θ| + ½ Σ ridge · θ²; also say whether that converged.

    With a shared support, the ℓ1 norm is over columns, of the Euclidean norm over targets. Only
    the guessed coefficients are free at first; those that then want to move are added.
    """
    working = part.spread(guess | (l1 == 0) | part.demanded)
    while True:
        stack = Stack(part, working, ridge)
        program = _Program(stack, stack.gathered(l1), is_quadratic=True)
        answer = program.solve()
        if not answer.converged and (working != part.allowed).any():
            working = part.allowed
            continue
        approximate = stack.scattered(answer.values)
        rows = part.limits.matrix[np.isin(part.limits.rows, stack.limits.rows)]
        held_back = (answer.multipliers @ rows).reshape(approximate.T.shape).T
        pulls = part.columns.T @ part.residuals(approximate) - held_back
        strains = np.divide(pulls, l1, out=np.zeros(l1.shape), where=part.allowed & ~working) ** 2
        wanted = (strains.sum(axis=1, keepdims=True) if part.is_shared else strains) > 1 + 1e-7
        if not wanted.any():
            return _exact(
                part, approximate, ridge, None if part.is_shared else l1
            ), answer.converged
        working = part.spread(working | wanted)


def pursued(part: Part, l1: Floats, radii: Floats) -> tuple[Floats | None, bool]:
    """Minimise Σ l1 · |θ| with each target's residual norm within its radius; None if none is."""
    stack = Stack(part, part.allowed)
    program = _Program(stack, stack.gathered(l1) / (l1.max() or 1.0), is_quadratic=False)
    program.bound_residuals(radii)
    answer = program.solve()
    if answer.is_infeasible:
        return None, False
    return _exact(part, stack.scattered(answer.values), None, None), answer.converged


class _Answer(NamedTuple):
    """At the minimum, the objective's gradient is −multipliers @ the matrix of the limits."""

    values: Floats
    multipliers: Floats
    converged: bool
    is_infeasible: bool


class _Program:
    """A cone program over coefficients, each in units of its target's size, and their sizes."""

    def __init__(self, stack: Stack, l1: Floats, *, is_quadratic: bool) -> None:
        import clarabel
        from scipy import sparse

        self.stack, part, count = stack, stack.part, len(stack.columns)
        self.sizes = part.target_norms
        self.units = self.sizes[stack.targets]
        groups = stack.columns if part.is_shared else np.arange(count)
        penalised_groups, group_of = np.unique(groups[l1 > 0], return_inverse=True)
        self.width = count + len(penalised_groups)
        self.rows: list[Any] = []
        self.bounds: list[Floats] = []
        self.cones: list[Any] = []
        self._add_limits(stack.limits)
        # Each group gets a variable that bounds its norm: a second-order cone, or two signs.
        members, costs = (l1 > 0).nonzero()[0], (l1 * self.units)[l1 > 0]
        prices = np.zeros(len(penalised_groups))
        np.maximum.at(prices, group_of, costs)
        variables = np.concatenate([count + np.arange(len(prices)), members])
        factors = np.concatenate([np.ones(len(prices)), costs / prices[group_of]])
        order = np.argsort(np.concatenate([np.arange(len(prices)), group_of]), kind="stable")
        entries = (-factors[order], (np.arange(len(order)), variables[order]))
        self.rows.append(sparse.coo_array(entries, shape=(len(order), self.width)))
        self.bounds.append(np.zeros(len(order)))
        self.cones += [
            clarabel.SecondOrderConeT(1 + size) for size in np.bincount(group_of).tolist()
        ]
        self.slope = np.concatenate([np.zeros(count), prices])
        self.hessian = sparse.csc_array((self.width, self.width))
        if is_quadratic:
            self._add_squares()

    def bound_residuals(self, radii: Floats) -> None:
        import clarabel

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

    def solve(self) -> _Answer:
        import clarabel
        from scipy import sparse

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
        return _Answer(values, multipliers, "Solved" in status, "PrimalInfeasible" in status)

    def _add(self, rows: Floats, bounds: Floats, cone: Any) -> None:
        """Require bounds − rows @ x to lie in a cone; absent columns of ``rows`` are zero."""
        from scipy import sparse

        if len(rows):
            where = rows.nonzero()
            self.rows.append(sparse.coo_array((rows[where], where), shape=(len(rows), self.width)))
            self.bounds.append(bounds)
            self.cones.append(cone(len(rows)))

    def _add_limits(self, limits: Limits) -> None:
        import clarabel

        matrix = limits.matrix * self.units
        sizes = nonzero_or_one(np.abs(matrix).max(axis=1, initial=0.0))
        is_equality = limits.lower == limits.upper
        above, below = (~is_equality & (b / sizes < FAR) for b in (limits.upper, -limits.lower))
        # Each row of the program is one of the limits, times a factor that is negative for a floor.
        self.sources = np.concatenate([kind.nonzero()[0] for kind in (is_equality, above, below)])
        self.factors = np.concatenate([1 / sizes[is_equality], 1 / sizes[above], -1 / sizes[below]])
        rows = self.factors[:, None] * matrix[self.sources]
        ends = limits.take(self.sources).bounds_at(-self.factors)
        bounds, count = self.factors * ends, int(is_equality.sum())
        self._add(rows[:count], bounds[:count], clarabel.ZeroConeT)
        self._add(rows[count:], bounds[count:], clarabel.NonnegativeConeT)

    def _add_squares(self) -> None:
        from scipy import sparse

        grams, slopes = [], []
        for block, size in zip(self.stack.blocks, self.sizes, strict=True):
            design = block[:, :-1] * size
            grams.append(sparse.coo_array(np.triu(design.T @ design)))
            slopes.append(-block[:, -1] @ design)
        self.slope[: len(self.units)] = np.concatenate(slopes)
        grams.append(sparse.coo_array((self.width - len(self.units),) * 2))
        self.hessian = sparse.csc_array(sparse.block_diag(grams))


def _exact(part: Part, approximate: Floats, ridge: Floats | None, l1: Floats | None) -> Floats:
    """Coefficients with the signs of approximate ones, that meet the constraints exactly.

    Given ``l1`` they minimise the objective, which is quadratic for fixed signs. Otherwise they
    are the ones that predict most nearly the same.
    """
    shares = np.abs(approximate) / part.target_norms
    negligible = NEGLIGIBLE if l1 is None else NEGLIGIBLE / 100
    support = part.spread(shares > negligible) | part.kept
    signs: Floats = np.sign(approximate) if l1 is None else np.sign(approximate) * np.sign(l1)
    # A constraint may need a coefficient too small for the interior point to show.
    for chosen, held in [
        (support, signs),
        (support | part.demanded, np.where(support, signs, 0.0)),
    ]:
        with suppress(Infeasible):
            stack = Stack(part, chosen, ridge)
            if l1 is None or stack.is_independent:
                return _with_signs(stack, held, approximate, l1)
            # Dependent columns make the objective flat or unbounded for fixed signs. A slight pull
            # toward the approximation shows which are zero, and is dropped if that ends it.
            pulled = _with_signs(stack, held, approximate, l1, PULL)
            stack = Stack(part, pulled != 0, ridge)
            return _with_signs(stack, held, pulled, l1, 0.0 if stack.is_independent else PULL)
    return _with_signs(Stack(part, part.allowed, ridge), np.zeros_like(signs), approximate, None)


def _with_signs(
    stack: Stack, signs: Floats, approximate: Floats, l1: Floats | None, pull: float = 0.0
) -> Floats:
    held, start, limits = stack.gathered(signs), stack.gathered(approximate), stack.limits
    count = np.count_nonzero(held)
    limits = Limits(
        np.vstack([limits.matrix, np.diag(held)[held != 0]]),
        np.append(limits.lower, np.zeros(count)),
        np.append(limits.upper, np.full(count, np.inf)),
        np.append(limits.rows, np.full(count, -1)),
    )
    squares = stack.objective()
    design, target = squares.design, squares.design @ start if l1 is None else squares.target
    if pull:
        design, target = (
            np.vstack([design, pull * np.eye(len(start))]),
            np.append(target, pull * start),
        )
    slope = squares.slope if l1 is None else held * stack.gathered(l1)
    return stack.scattered(minimise(Quadratic(design, target, slope), limits).values)
