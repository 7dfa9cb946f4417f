"""What every solver does, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from math import isfinite
from numbers import Real
from typing import ClassVar

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.solvers.methods.target_noise import noise_scales
from eqdisc.solvers.problems.dependence import Ties, tied_columns
from eqdisc.solvers.problems.part import Part, split
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.problems.support import check_feasible


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients[column, target] in users' units, with exact zeros, and how they were found.

    Attributes:
        solvers: for each target, the solver with every setting filled in.
        converged: False if an iteration stopped at its limit.
        gaps: for each target of a subset search, the share by which a subset that was not
            examined might still lower the objective; 0 when the optimum is proved.
        least_squares: whether the coefficients are the least-squares ones on their support,
            under the constraints.
        ties: groups of columns that depend on each other exactly, so that one which is used
            could give way to another.
        target_weights: what each target's residual was multiplied by: the inverse of its noise
            if it was coupled to others, else 1.
    """

    coefficients: Floats
    solvers: tuple["Solver", ...]
    converged: bool
    gaps: Floats | None
    least_squares: bool
    ties: Ties
    target_weights: Floats

    @property
    def solver(self) -> "Solver":
        """The solver of the first target, with every setting filled in."""
        return self.solvers[0]

    @property
    def gap(self) -> float | None:
        return None if self.gaps is None else float(self.gaps.max())

    @property
    def proved(self) -> bool | None:
        """Whether a subset search proved its optimum; None for other solvers."""
        return None if self.gaps is None else not self.gaps.any()


@dataclass(frozen=True, eq=False)
class PartSolution:
    """The solution of one part, in its scale. ``ties`` is None unless already known."""

    coefficients: Floats
    solvers: tuple["Solver", ...]
    least_squares: bool
    converged: bool = True
    gap: float | None = None
    ties: Ties | None = None


class Solver(ABC):
    """A way to choose and fit coefficients. Solvers are immutable and hold only settings."""

    # The settings that cross-validation chooses when they are None.
    validated: ClassVar[tuple[str, ...]] = ()

    @property
    def needs_folds(self) -> bool:
        """Whether a setting was omitted and will be chosen by cross-validation."""
        return any(getattr(self, name) is None for name in self.validated)

    def solve(self, problem: Problem) -> Solution:
        """Solve each group of coupled targets on its own."""
        summary = problem.summary
        if problem.folds is not None:
            problem = replace(problem, folds=cache(problem.folds))
        coefficients = np.zeros((summary.n_columns, summary.n_targets))
        weights, gaps = np.ones(summary.n_targets), np.zeros(summary.n_targets)
        solvers: dict[int, Solver] = {}
        ties: set[tuple[int, ...]] = set()
        outcomes = []
        for part in split(problem, noise_scales):
            check_feasible(part)
            outcome, targets = self.solve_part(part), part.target_indices
            outcomes.append(outcome)
            coefficients[:, targets] = part.unscaled(outcome.coefficients) + 0.0
            gaps[targets] = outcome.gap or 0.0
            solvers.update(zip(targets.tolist(), outcome.solvers, strict=True))
            known = outcome.ties
            ties.update(tied_columns(part, outcome.coefficients) if known is None else known)
            if len(targets) > 1:
                weights[targets] = 1 / part.target_scales
        if problem.constraints is not None:
            coefficients = problem.constraints.snapped(coefficients)
        return Solution(
            coefficients,
            tuple(solvers[target] for target in range(summary.n_targets)),
            all(outcome.converged for outcome in outcomes),
            None if outcomes[0].gap is None else gaps,
            all(outcome.least_squares for outcome in outcomes),
            tuple(sorted(ties)),
            weights,
        )

    @abstractmethod
    def solve_part(self, part: Part) -> PartSolution:
        """Solve one group of targets."""


def check_setting(solver: Solver, name: str, *, optional: bool = True) -> None:
    """Refuse a setting that is not a finite number of at least zero."""
    value = getattr(solver, name)
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value) or value < 0:
        raise EqdiscError(
            f"The {name} of {type(solver).__name__} is {value!r}, but it must be a finite number, "
            "zero or more. Pass such a number, or leave it out."
        )
