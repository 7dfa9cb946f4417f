"""Many targets under few constraints, without forming one matrix of all their coefficients.

In coordinates z = Rθ the objective is the distance from the unconstrained fit, so the constraints
move it only along their own normals: the problem has no more unknowns than there are constraints.
"""

from collections.abc import Sequence

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.constrained.constraints import Infeasible, PartLimits
from eqdisc.solvers.constrained.elimination import eliminate
from eqdisc.solvers.constrained.quadratic import Minimum, distance_from_zero, minimise
from eqdisc.solvers.linear import column_norms, fit_columns, nonzero_or_one, orthonormal, squares

# Normals lose about as many digits as the columns' condition number has.
WORST_CONDITION = 1e7


def minimise_blocks(blocks: Sequence[Floats], limits: PartLimits) -> Minimum | None:
    """The constrained minimum for blocks of [columns | target]; None if this way cannot find it."""
    fits = [fit for block in blocks if (fit := fit_columns(block[:, :-1], block[:, -1:]))]
    if len(fits) < len(blocks):
        return None
    variances = np.concatenate([squares(fit.inverse.T) for fit in fits])
    if variances.max() > WORST_CONDITION**2:
        return None
    inverses, centre = (
        [fit.inverse for fit in fits],
        np.vstack([f.coefficients for f in fits])[:, 0],
    )
    ends = np.cumsum([len(inverse) for inverse in inverses])[:-1]

    def times(matrices: Sequence[Floats], right: Floats) -> Floats:
        return np.vstack([a @ b for a, b in zip(matrices, np.split(right, ends), strict=True)])

    try:
        needed = _without_implied_equalities(limits)
        normals = times([inverse.T for inverse in inverses], needed.matrix.T)
        lengths, basis = nonzero_or_one(column_norms(normals)), orthonormal(normals)
        lower, upper = (np.array([needed.lower, needed.upper]) - needed.matrix @ centre) / lengths
        small = PartLimits((normals / lengths).T @ basis, lower, upper, needed.rows)
        step = minimise(distance_from_zero(small), small)
        held = step.sides != 0
        solved = eliminate(needed.matrix[held], needed.bounds_at(step.sides)[held])
    except Infeasible:
        return None
    moves = times(inverses, basis)
    values = solved.point((centre + moves @ step.values)[solved.free])
    if limits.violated(values).any():
        return None
    fixed = times(inverses, orthonormal(normals[:, held][:, solved.rows]))
    return Minimum(values, (variances - squares(fixed.T)).clip(0), step.sides, step.converged)


def _without_implied_equalities(limits: PartLimits) -> PartLimits:
    is_needed = limits.lower < limits.upper
    equalities = (~is_needed).nonzero()[0]
    is_needed[equalities[eliminate(limits.matrix[equalities], limits.lower[equalities]).rows]] = (
        True
    )
    return limits.take(is_needed)
