"""The directions in which a solution could move, from which its covariance follows."""

from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.base import Solution
from eqdisc.solvers.elimination import eliminate
from eqdisc.solvers.part import Part, split
from eqdisc.solvers.problem import Problem
from eqdisc.solvers.support import Stack


@dataclass(frozen=True, eq=False)
class Freedom:
    """The non-zero coefficients [columns[i], targets[i]] of a group of coupled targets.

    Adding ``basis @ z``, in users' units, keeps every active constraint for any z. A coefficient
    that they fix has a row of zeros.
    """

    columns: Indices
    targets: Indices
    basis: Floats


def solved_parts(problem: Problem, solution: Solution) -> list[Part]:
    """The parts of a problem, at the scales with which they were solved."""
    return list(split(problem, lambda part: 1 / solution.target_weights[part.target_indices]))


def free_directions(problem: Problem, solution: Solution) -> list[Freedom]:
    """For each group of coupled targets, the null space of the constraints that are active."""
    constraints, freedoms = problem.constraints, []
    active = np.zeros(0, bool) if constraints is None else constraints.active(solution.coefficients)
    for part in solved_parts(problem, solution):
        stack = Stack(part, solution.coefficients[:, part.target_indices] != 0)
        held = stack.limits.matrix[active[stack.limits.rows]]
        solved = eliminate(held, np.zeros(len(held)))
        units = stack.gathered(part.unscaled(np.ones(part.allowed.shape)))
        basis = units[:, None] * solved.expanded(np.eye(len(solved.free)))
        freedoms.append(Freedom(stack.columns, part.target_indices[stack.targets], basis))
    return freedoms
