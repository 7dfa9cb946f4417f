"""ℓ1 problems with constraints or a shared support, which have no simple path.

Clarabel's interior-point method finds the support and signs. It meets zeros and constraints only
approximately, so an active-set solve on that support gives the coefficients.
"""

from contextlib import suppress

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.constrained.constraints import Infeasible, PartLimits
from eqdisc.solvers.constrained.quadratic import Quadratic, minimise
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import Stack
from eqdisc.solvers.problems.tuning import ScaledFit

# An interior point leaves about this share of the target's size on a coefficient that is zero.
NEGLIGIBLE = 1e-7
# The weight, beside unit columns, of a pull toward the approximate coefficients.
PULL = 1e-5


def penalised(part: Part, l1: Floats, ridge: Floats | None, guess: Flags) -> ScaledFit:
    """Minimise ½ RSS + Σ l1 · |θ| + ½ Σ ridge · θ².

    With a shared support, the ℓ1 norm is over columns, of the Euclidean norm over targets. Only
    the guessed coefficients are free at first; those that then want to move are added.
    """
    from eqdisc.solvers.penalised.cone_program import ConeProgram

    working = part.spread(guess | (l1 == 0) | part.demanded)
    while True:
        stack = Stack(part, working, ridge)
        program = ConeProgram(stack, stack.gathered(l1))
        program.add_squares()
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
            slopes = None if part.is_shared else l1
            return ScaledFit(_exact(part, approximate, ridge, slopes), answer.converged)
        working = part.spread(working | wanted)


def pursued(part: Part, l1: Floats, radii: Floats) -> ScaledFit | None:
    """Minimise Σ l1 · |θ| with each target's residual norm within its radius; None if none is."""
    from eqdisc.solvers.penalised.cone_program import ConeProgram

    stack = Stack(part, part.allowed)
    program = ConeProgram(stack, stack.gathered(l1))
    program.bound_residuals(radii)
    answer = program.solve()
    if answer.is_infeasible:
        return None
    return ScaledFit(_exact(part, stack.scattered(answer.values), None, None), answer.converged)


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
    fallback = (support | part.demanded, np.where(support, signs, 0.0))
    for chosen, held in [(support, signs), fallback]:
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
    limits = PartLimits(
        np.vstack([limits.matrix, np.diag(held)[held != 0]]),
        np.append(limits.lower, np.zeros(count)),
        np.append(limits.upper, np.full(count, np.inf)),
        np.append(limits.rows, np.full(count, -1)),
    )
    squares = stack.objective()
    design = squares.design
    target = design @ start if l1 is None else squares.target
    if pull:
        design = np.vstack([design, pull * np.eye(len(start))])
        target = np.append(target, pull * start)
    slope = squares.slope if l1 is None else held * stack.gathered(l1)
    return stack.scattered(minimise(Quadratic(design, target, slope), limits).values)
