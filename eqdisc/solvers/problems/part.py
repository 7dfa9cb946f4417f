"""A problem split into the groups of targets that must be solved together, in unit scale."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.solvers.constrained.constraints import PartLimits
from eqdisc.solvers.linear import column_norms, nonzero_or_one, triangular
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.summary import Summary

MOST_CONSTRAINT_ENTRIES = 50_000_000


@dataclass(frozen=True, eq=False)
class Part:
    """Some targets of a problem, on unit columns.

    Column j is divided by ``norms[j]`` and target t by ``target_scales[t]``: its norm when it is
    alone, its noise when it is coupled to others. Flags and coefficients are indexed [column,
    target]; ``limits`` numbers them target by target. Columns of zeros are never allowed.
    """

    problem: Problem
    columns: Floats
    norms: Floats
    target_indices: Indices
    target_scales: Floats
    constraint_rows: Indices

    @property
    def summary(self) -> Summary:
        return self.problem.summary

    @property
    def is_shared(self) -> bool:
        return self.problem.shared_support and len(self.target_indices) > 1

    @property
    def is_plain(self) -> bool:
        """Whether each target could be solved alone, with no constraints."""
        return not self.is_shared and not len(self.constraint_rows)

    @cached_property
    def targets(self) -> Floats:
        return self.summary.targets[:, self.target_indices] / self.target_scales

    @cached_property
    def target_norms(self) -> Floats:
        """The norms of the scaled targets, with 1 for a target of zeros."""
        return nonzero_or_one(column_norms(self.targets))

    @cached_property
    def allowed(self) -> Flags:
        return _allowed(self.problem)[:, self.target_indices]

    @cached_property
    def kept(self) -> Flags:
        if self.problem.kept is None:
            return np.zeros(self.allowed.shape, dtype=bool)
        return self.spread(self.problem.kept[:, self.target_indices])

    @cached_property
    def complexity(self) -> Floats:
        given = self.problem.complexity
        return np.zeros(len(self.norms)) if given is None else given

    @cached_property
    def preference(self) -> Indices:
        """The columns in the order in which ties go to them: kept, then simple, then early."""
        return np.lexsort((self.complexity, ~self.kept.any(axis=1)))

    @cached_property
    def limits(self) -> PartLimits:
        constraints, rows, width = self.problem.constraints, self.constraint_rows, len(self.norms)
        if constraints is None or not len(rows):
            return PartLimits(np.zeros((0, self.allowed.size)), np.zeros(0), np.zeros(0), rows)
        if len(rows) * self.allowed.size > MOST_CONSTRAINT_ENTRIES:
            raise EqdiscError(
                f"{len(rows):,} constraints on {self.allowed.size:,} coupled coefficients are too "
                f"many: the product may be {MOST_CONSTRAINT_ENTRIES:,}. Use a smaller library."
            )
        variables = (self.target_indices[:, None] * width + np.arange(width)).ravel()
        matrix = constraints.matrix[rows][:, variables].toarray()
        matrix *= self.unscaled(self.allowed.astype(np.float64)).T.ravel()
        sizes = nonzero_or_one(np.abs(matrix).max(axis=1, initial=0.0))
        lower, upper = constraints.lower[rows] / sizes, constraints.upper[rows] / sizes
        return PartLimits(matrix / sizes[:, None], lower, upper, rows)

    def spread(self, support: Flags) -> Flags:
        """The allowed coefficients that a support brings in, given that it may be shared."""
        return self.allowed & (support.any(axis=1, keepdims=True) if self.is_shared else support)

    def unscaled(self, coefficients: Floats) -> Floats:
        """Scaled coefficients in the user's units."""
        return coefficients * self.target_scales / self.norms[:, None]

    def residuals(self, coefficients: Floats) -> Floats:
        return self.targets - self.columns @ coefficients

    def violates(self, coefficients: Floats) -> bool:
        """Whether scaled coefficients break a constraint."""
        has_rows = len(self.constraint_rows) > 0
        return has_rows and bool(self.limits.violated(coefficients.T.ravel()).any())

    def involved(self, rows: Flags) -> Flags:
        """The coefficients that occur in some rows of the limits."""
        return np.asarray(self.limits.matrix[rows].any(axis=0)).reshape(self.allowed.T.shape).T

    @property
    def demanded(self) -> Flags:
        """The coefficients in constraints that a model of zeros would break."""
        return self.involved(self.limits.excludes_zero)

    def alone(self, position: int) -> "Part":
        """One of the targets at the same scale, free of constraints."""
        if len(self.target_indices) == 1 and self.is_plain:
            return self
        return replace(
            self,
            target_indices=self.target_indices[[position]],
            target_scales=self.target_scales[[position]],
            constraint_rows=self.constraint_rows[:0],
        )

    def relaxed(self) -> "Part":
        """The same targets at the same scale, with no constraints and no shared support."""
        problem = replace(self.problem, shared_support=False)
        return replace(self, problem=problem, constraint_rows=self.constraint_rows[:0])

    def on(self, summary: Summary) -> "Part":
        """The same targets, scales and constraints on other rows, with those rows' norms."""
        columns, norms = _unit_columns(summary)
        problem = replace(self.problem, summary=summary)
        return replace(self, problem=problem, columns=columns, norms=norms)

    def compressed(self, columns: Indices) -> tuple[Floats, Floats]:
        """Some columns, ascending, and the targets, as a triangle if they have the rows for one."""
        count = len(columns)
        if self.summary.is_triangular and count == len(self.norms) and len(self.targets.T) == 1:
            # All the columns are a triangle already; only the rows of other targets must go.
            remainder = column_norms(self.targets[count:])
            return self.columns[: count + 1], np.vstack([self.targets[:count], remainder])
        block = np.concatenate([self.columns[:, columns], self.targets], axis=1)
        if len(block) > count:
            block = triangular(block)
        return block[:, :count], block[:, count:]


def split(problem: Problem, noise: Callable[[Part], Floats]) -> Iterator[Part]:
    """The independent parts of a problem; ``noise`` scales the targets that are coupled."""
    summary, constraints = problem.summary, problem.constraints
    everything, no_rows = np.arange(summary.n_targets), np.arange(0)
    if constraints is None:
        groups = [(everything[target : target + 1], no_rows) for target in everything]
    else:
        groups = constraints.groups(_allowed(problem))
    if problem.shared_support:
        groups = [(everything, np.concatenate([rows for _, rows in groups]))]
    columns, norms = _unit_columns(summary)
    target_norms = nonzero_or_one(summary.norms[summary.n_columns :])
    for targets, rows in groups:
        part = Part(problem, columns, norms, targets, target_norms[targets], rows)
        yield part if len(targets) == 1 else replace(part, target_scales=noise(part))


def single_part(problem: Problem) -> Part:
    """The only part of a problem with one target."""
    if problem.summary.n_targets != 1:
        raise EqdiscError("This takes one target at a time. Call it once for each.")
    return next(split(problem, lambda part: part.target_scales))


def _unit_columns(summary: Summary) -> tuple[Floats, Floats]:
    norms = nonzero_or_one(summary.norms[: summary.n_columns])
    return np.divide(summary.columns, norms, order="F"), norms


def _allowed(problem: Problem) -> Flags:
    summary = problem.summary
    nonzero = summary.norms[: summary.n_columns, None] > 0
    if problem.allowed is None:
        return nonzero.repeat(summary.n_targets, axis=1)
    return problem.allowed & nonzero
