"""A library's whitened weak form as a `Problem`, for users' solvers and constraints."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from eqdisc.arrays import Floats, Indices
from eqdisc.discovery.dynamics.fits.drift import assess
from eqdisc.discovery.dynamics.fits.linearisation import Estimate, Linearisation
from eqdisc.discovery.dynamics.fits.regression import SideRegression
from eqdisc.discovery.dynamics.fits.trajectory import Choice, StepSolver, free_step, no_step
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import Model, Sum, Term, adjustable
from eqdisc.discovery.dynamics.sides.vocabulary import Listed
from eqdisc.equations import ConstraintReport
from eqdisc.fitting import Constraints, Context
from eqdisc.solvers import (
    Infeasible,
    LeastSquares,
    LinearConstraints,
    Problem,
    Solution,
    Solver,
    Summary,
    fold_pairs,
)

_FOLDS = 5


class LibraryProblem:
    """Every equation has its own whitening, and so its own rows and its own copy of the columns.

    `choice` supplies the states, the Jacobian and the parameters at which the columns are taken.
    """

    def __init__(
        self, record: Record, listed: Listed, choice: Choice, texts: Sequence[str]
    ) -> None:
        self._listed, self._choice = listed, choice
        self._unknown = record.roles.unknown
        estimate, bound = choice.fit.estimate, listed.bound
        found = adjustable(term for side in estimate.model for term in side.terms)[:1]
        self._terms: list[Term] = [
            tuple(
                f._replace(constants=found[0].constants) if found and f.constants else f
                for f in term
            )
            for term in listed.terms
        ]
        self.usable = np.zeros((len(self._unknown), len(bound)), dtype=bool)
        columns, targets, independent = [], [], []
        for usable, equation in zip(self.usable, self._unknown, strict=True):
            usable[listed.usable(record, equation)] = True
            linear = Linearisation(
                record, record.coarse, estimate, record.roles.with_given(equation)
            )
            independent.append(assess(linear, ()).evidence)
            regression = SideRegression(linear, equation, independent[-1])
            columns.append(np.where(usable, regression.columns(self._terms), 0.0))
            targets.append(regression.target[:, None])
        self._columns, self._targets = block_diag(*columns), block_diag(*targets)
        self._independent = min(independent)
        self.rows = len(targets[0])

        layout = listed.layout
        rates = {left.target: left.unit(layout.units) for left in layout.lefts.values()}
        values = bound.values | (
            dict(zip(bound.parameters, found[0].constants, strict=True)) if found else {}
        )
        self._constraints = Constraints.of(texts, Context(bound, rates, layout.units, values))
        self._responses = list(rates)

    def solve(self, solver: Solver, counts: Floats | Indices | None = None) -> Solution:
        """The solver's answer when each weak row counts so many times."""
        counts = np.ones(self.rows) if counts is None else counts
        bound, equations = self._listed.bound, len(self._unknown)
        folds = np.arange(self.rows) % _FOLDS
        problem = Problem(
            self._summary(counts),
            unpenalised=np.tile(bound.is_constant, equations),
            allowed=block_diag(*self.usable).T.astype(bool),
            constraints=self._constraints.linear(
                self._responses, self.usable.size, range(0, self.usable.size, len(bound))
            ),
            complexity=np.tile(bound.complexity, equations),
            folds=lambda: fold_pairs([self._summary(counts * (folds == k)) for k in range(_FOLDS)]),
        )
        try:
            return solver.solve(problem)
        except Infeasible as error:
            raise self._constraints.conflict(error) from None

    def coefficients(self, solution: Solution) -> Floats:
        """The solution as (equations, terms)."""
        return np.asarray(solution.coefficients.sum(axis=1).reshape(self.usable.shape))

    def start(self, solution: Solution) -> Estimate:
        start = self._choice.fit.estimate
        for equation, row in zip(self._unknown, self.coefficients(solution), strict=True):
            support = np.flatnonzero(row)
            side = Sum(tuple(self._terms[term] for term in support), row[support])
            start = start.with_side(equation, side)
        return start

    def step(self, solution: Solution) -> StepSolver:
        """How the solution's trajectories are fitted. What a penalty has shrunk stays so."""
        if not solution.least_squares:
            return no_step
        return self._constrained_step if self._constraints else free_step

    def held(self, model: Model) -> Floats | None:
        """The constraint rows that bind, over the model's coefficients."""
        if self._linear is None:
            return None
        active = self._linear.active(self._table(model))
        return np.asarray(self._linear.matrix[active][:, self._places(model)].toarray())

    def reports(self, model: Model) -> tuple[ConstraintReport, ...]:
        if self._linear is None:
            return ()
        return tuple(self._constraints.reports(self._linear, self._table(model)).values())

    @cached_property
    def _linear(self) -> LinearConstraints | None:
        return self._constraints.linear(self._responses, len(self._terms))

    def _summary(self, counts: Floats | Indices) -> Summary:
        weights = np.sqrt(np.tile(counts, len(self._unknown)))
        summary = Summary.of(self._columns, self._targets, weights)
        return replace(summary, rows=max(round(self._independent * counts.mean()), 1))

    def _places(self, model: Model) -> list[int]:
        return [
            place * len(self._terms) + self._listed.position(term)
            for place, equation in enumerate(self._unknown)
            for term in model[equation].terms
        ]

    def _flat(self, model: Model) -> Floats:
        return np.concatenate([model[equation].coefficients for equation in self._unknown])

    def _table(self, model: Model) -> Floats:
        table = np.zeros(self.usable.size)
        table[self._places(model)] = self._flat(model)
        return table.reshape(self.usable.shape).T

    def _constrained_step(self, model: Model, columns: Floats, target: Floats) -> Floats:
        """Parameters stay where they are, because the constraint rows were worked out there."""
        assert self._linear is not None
        current = self._flat(model)
        change = np.zeros(columns.shape[1])
        if len(current):
            own = columns[:, : len(current)]
            matrix = self._linear.matrix[:, self._places(model)]
            limits = LinearConstraints(matrix, self._linear.lower, self._linear.upper)
            problem = Problem(Summary.of(own, target + own @ current), constraints=limits)
            change[: len(current)] = LeastSquares().solve(problem).coefficients[:, 0] - current
        return change
