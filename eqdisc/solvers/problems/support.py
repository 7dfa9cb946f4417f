"""Least squares on a given support, under the constraints of a part."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.solvers.constrained.blocks import minimise_blocks
from eqdisc.solvers.constrained.constraints import Infeasible
from eqdisc.solvers.constrained.quadratic import Minimum, Quadratic, conflict, minimise
from eqdisc.solvers.linear import basic_fit, drop_losses, fit_columns, rounding_level, triangular
from eqdisc.solvers.problems.part import Part

SOONER_BY_BLOCKS = 600
MOST_COUPLED = 4_000


@dataclass(frozen=True, eq=False)
class SupportFit:
    """Scaled coefficients[column, target], and what the RSS would gain without each of them."""

    coefficients: Floats
    losses: Floats
    rss: float
    rounding: float
    converged: bool = True


class Stack:
    """The coefficients of a support as one vector, target by target and preferred columns first.

    ``design`` and ``target`` state their least-squares problem, with ½ Σ ridge · θ² if given.
    """

    def __init__(self, part: Part, support: Flags, ridge: Floats | None = None) -> None:
        self.part = part
        self.targets, ranks = support[part.preference].T.nonzero()
        self.columns: Indices = part.preference[ranks]
        self.limits = part.limits.on(self.targets * len(support) + self.columns)
        self.blocks = []
        for position, target in enumerate(part.targets.T):
            used = self.columns[self.targets == position]
            block = np.column_stack([part.columns[:, used], target])
            if ridge is not None:
                roots = np.append(np.sqrt(ridge[used, position]), 0.0)
                block = np.vstack([block, np.diag(roots)])
            self.blocks.append(triangular(block))

    @property
    def is_independent(self) -> bool:
        return all(fit_columns(block[:, :-1], block[:, -1:]) for block in self.blocks)

    def objective(self) -> Quadratic:
        count = len(self.columns)
        if count > MOST_COUPLED and len(self.blocks) > 1:
            raise EqdiscError(
                f"The constraints couple {count:,} coefficients that the rows do not determine or "
                f"that are mostly constrained; at most {MOST_COUPLED:,} such can be fitted "
                "together. Use a smaller library, or the default solver."
            )
        designs = [block[:, :-1] for block in self.blocks]
        design = designs[0] if len(designs) == 1 else block_diag(*designs)
        target = np.concatenate([block[:, -1] for block in self.blocks])
        return Quadratic(design, target, np.zeros(count))

    def minimum(self) -> Minimum:
        is_large = len(self.columns) > max(SOONER_BY_BLOCKS, 2 * len(self.limits.rows))
        found = minimise_blocks(self.blocks, self.limits) if is_large else None
        return found or minimise(self.objective(), self.limits)

    def gathered(self, table: Floats) -> Floats:
        return table[self.columns, self.targets]

    def scattered(self, values: Floats) -> Floats:
        table = np.zeros(self.part.allowed.shape)
        table[self.columns, self.targets] = values
        return table


def fit_support(part: Part, support: Flags, ridge: Floats | None = None) -> SupportFit:
    """Minimise the RSS with all other coefficients at zero. Raises Infeasible if they cannot be."""
    stack, converged = Stack(part, support, ridge), True
    values, losses = np.zeros((2, len(stack.columns)))
    if len(stack.limits.rows):
        minimum = stack.minimum()
        values, converged = minimum.values, minimum.converged
        with np.errstate(divide="ignore", over="ignore"):
            np.divide(values**2, minimum.variances, out=losses, where=values != 0)
    else:
        for position, block in enumerate(stack.blocks):
            used, fit = basic_fit(block[:, :-1], block[:, -1:])
            used = (stack.targets == position).nonzero()[0][used]
            values[used] = fit.coefficients[:, 0]
            losses[used] = drop_losses(fit.inverse, fit.projections)
    coefficients = stack.scattered(values)
    present = np.unique(stack.columns)
    residuals = part.targets - part.columns[:, present] @ coefficients[present]
    rss, rounding = float(np.vdot(residuals, residuals)), rounding_level(coefficients, part.targets)
    return SupportFit(coefficients, stack.scattered(losses), rss, rounding, converged)


def clean_fit(part: Part, support: Flags) -> SupportFit:
    """The fit on a support, with true zeros for the coefficients that are only rounding errors."""
    fit, doubted = fit_support(part, support), ~part.kept
    allowance = 2 * np.sqrt(fit.rss * fit.rounding) + fit.rounding
    most = support.size
    while (dust := doubted & (fit.coefficients != 0) & (fit.losses <= fit.rounding)).any():
        # Near-copies can each be spared but not all, so on failure try the weaker half.
        weakest = np.argsort(np.where(dust, fit.losses, np.inf), axis=None)[: min(most, dust.sum())]
        dropped = np.zeros(support.shape, dtype=bool)
        dropped.flat[weakest] = True
        lighter = try_support(part, (fit.coefficients != 0) & ~dropped)
        if lighter is not None and lighter.rss <= fit.rss + len(weakest) * allowance:
            fit = lighter
        elif len(weakest) > 1:
            most = len(weakest) // 2
        else:
            doubted = doubted & ~dropped
    return fit


def try_support(part: Part, support: Flags) -> SupportFit | None:
    """The fit on a support, or None if the constraints need other coefficients."""
    try:
        return fit_support(part, support)
    except Infeasible:
        return None


def check_feasible(part: Part) -> None:
    """Raise an error that names conflicting constraints, if the part has any."""
    has_rows = len(part.constraint_rows) > 0
    if has_rows and part.limits.excludes_zero.any() and (error := conflict(part.limits)):
        raise error
