"""Everything about a fit except its rows, so that it can be repeated on folds and resamples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset, Source
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Assumptions
from eqdisc.fitting.constraints.linear import Constraints
from eqdisc.fitting.constraints.places import MOST_EXCHANGES
from eqdisc.fitting.constraints.rows import Context
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.scan import Scan, scan
from eqdisc.fitting.library.treatment import Treatment
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.fitting.measurements.splits import Split
from eqdisc.fitting.measurements.weighting import Weighting
from eqdisc.solvers import (
    Infeasible,
    LeastSquares,
    LinearConstraints,
    Problem,
    Rival,
    Solution,
    Solver,
    rivals,
)
from eqdisc.solvers.threads import one_thread_pool

_SMALLEST = 1e-280


@dataclass(frozen=True, eq=False)
class Procedure:
    """The settings of a fit, checked against the columns and units of one table.

    Attributes:
        allowed: Flags[term, response], the terms in each response's library.
        kept: Flags[term, response], the terms that selection may not remove.
        context: What constraints refer to. It has every response of the call, also when this
            procedure fits only some.
        input_errors: The declared deviation of some variables.
        reserved: The columns that are targets, errors or weights.
        notes: Which columns the default library left out, and why.
    """

    design: Design
    solver: Solver
    allowed: Flags
    kept: Flags
    context: Context
    constraint_texts: tuple[str, ...] = ()
    shared_support: bool = False
    split: Split = field(default_factory=Split)
    assumptions: Assumptions = field(default_factory=Assumptions)
    input_errors: Mapping[str, Weighting] = field(default_factory=dict)
    seed: int = 0
    notes: tuple[Note, ...] = ()
    reserved: tuple[str, ...] = ()

    @property
    def needs_all_rows(self) -> bool:
        """Whether the fit needs more of the rows than their summary."""
        is_robust = self.assumptions.loss != "squared"
        return bool(is_robust or self.input_errors or self.design.bound.parameters)

    @cached_property
    def names(self) -> list[str]:
        return [response.name for response in self.design.responses]

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints.of(self.constraint_texts, self.context)

    @cached_property
    def linear_constraints(self) -> LinearConstraints | None:
        terms = len(self.design.bound)
        offsets = [copy * terms for copy in self.design.copy_of]
        return self.constraints.linear(self.names, terms * self.design.copies, offsets)

    @cached_property
    def groups(self) -> list[list[int]]:
        """The sets of responses that must be fitted together."""
        if len(self.names) == 1 or self.shared_support or self.design.bound.parameters:
            return [list(range(len(self.names)))]
        return self.constraints.groups(self.names)

    def for_responses(self, group: Sequence[int]) -> "Procedure":
        """The procedure for one of the ``groups``."""
        if len(group) == len(self.names):
            return self
        design = replace(
            self.design,
            responses=tuple(self.design.responses[index] for index in group),
            weightings=tuple(self.design.weightings[index] for index in group),
        )
        names = {self.names[index] for index in group}
        involved = self.constraints.responses_by_text()
        texts = tuple(text for text, responses in involved.items() if responses & names)
        allowed, kept = self.allowed[:, group], self.kept[:, group]
        return replace(self, design=design, allowed=allowed, kept=kept, constraint_texts=texts)

    def treated(self, treatments: Sequence[Treatment]) -> "Procedure":
        if not treatments and not self.design.treatments:
            return self
        return replace(self, design=replace(self.design, treatments=tuple(treatments)))

    def read(self, source: Source) -> Scan:
        """The one pass over the rows, straight into folds if the solver needs them."""
        split = self.split if self.solver.needs_folds else None
        with one_thread_pool(len(self.design.bound)):
            return scan(self.design, source, split, self.seed)

    def select(self, source: Source) -> "Selection":
        """Read the rows once and choose the terms, with squared loss and parameters as they are."""
        return self.solve(self.read(source))

    def solve(self, found: Scan) -> "Selection":
        """Choose the terms from a scan, which may be of a fold or a resample."""
        selection = self._solved(found)
        for _ in range(MOST_EXCHANGES if self.constraint_texts else 0):
            by_name = dict(zip(self.names, selection.coefficients.T, strict=True))
            if (context := selection.procedure.context.tightened(by_name)) is None:
                break
            selection = replace(self, context=context)._solved(found)
        return selection

    def _solved(self, found: Scan) -> "Selection":
        try:
            with one_thread_pool(len(self.design.bound)):
                problem, excluded = self.problem(found)
                solution = self.solver.solve(problem)
        except Infeasible as error:
            raise self.constraints.conflict(error) from None
        return Selection(self, found, problem, solution, excluded)

    def problem(self, found: Scan) -> tuple[Problem, dict[int, str]]:
        """What the solver is given, and the terms that are withheld from it, with the reason."""
        design, bound = self.design, self.design.bound
        if self.shared_support and design.copies > 1:
            raise EqdiscError(
                "A shared support needs one sigma or one set of weights for all responses. "
                "Leave sigma out, and each response's noise is estimated from the data."
            )
        ranges = dict.fromkeys(design.ignored, (1.0, 1.0)) | found.ranges
        excluded = bound.outside_domain(ranges) | found.excluded
        norms, target = found.summary.norms[: len(bound)], float(found.summary.norms[-1]) or 1.0
        is_lost = (norms < _SMALLEST * max(target, 1)) | (norms * _SMALLEST > min(target, 1))
        for term in np.flatnonzero(is_lost).tolist():
            reason = "needs a coefficient beyond float64" if norms[term] else "is zero on every row"
            excluded.setdefault(term, reason)
        allowed = self.allowed.copy()
        allowed[list(excluded)] = False
        for term in excluded:
            if self.kept[term].any():
                raise EqdiscError(f"{bound.name(term)} must be kept, but it {excluded[term]}.")
        if len(excluded) == len(bound):
            term, reason = min(excluded.items())
            raise EqdiscError(
                f"No term of the library can be used: {bound.name(term)} {reason}. Add other terms."
            )
        problem = Problem(
            found.summary,
            unpenalised=np.tile(bound.is_constant, design.copies),
            allowed=design.spread(allowed),
            kept=design.spread(self.kept) if self.kept.any() else None,
            shared_support=self.shared_support,
            constraints=self.linear_constraints,
            complexity=np.tile(bound.complexity, design.copies),
            known_noise=design.known_noise,
            folds=(lambda: found.folds(self.split)) if len(found.parts) > 1 else None,
        )
        return problem, excluded

    def on_support(self, support: Flags) -> "Procedure":
        """Least squares on the given terms, under the same constraints."""
        kept = np.zeros_like(support)
        return replace(
            self, solver=LeastSquares(), allowed=support, kept=kept, shared_support=False
        )

    def times(self, weights: Floats, numbers: Indices, data: Dataset) -> "Procedure":
        """The procedure with further weights for the rows of ``data`` that have these numbers."""
        old = self.design.weightings
        new = {own: own.times(weights, numbers, data) for own in dict.fromkeys(old)}
        return replace(
            self, design=replace(self.design, weightings=tuple(map(new.__getitem__, old)))
        )

    def with_values(self, values: Mapping[str, float]) -> "Procedure":
        design = replace(self.design, values={**self.design.values, **values})
        return replace(self, design=design, context=replace(self.context, values=design.values))


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen terms and their coefficients, before errors and notes are worked out."""

    procedure: Procedure
    scan: Scan
    problem: Problem
    solution: Solution
    excluded: Mapping[int, str]
    chosen_by: "Selection | None" = None
    """The reweighted selection that chose these terms, if there was one."""

    @cached_property
    def coefficients(self) -> Floats:
        """Floats[term, response]."""
        return self.procedure.design.gathered(self.solution.coefficients)

    @cached_property
    def supports(self) -> list[Indices]:
        """The positions of each response's chosen terms."""
        return [np.flatnonzero(column) for column in self.coefficients.T]

    @cached_property
    def rivals(self) -> list[list[Rival]]:
        """For each response, other supports that the data cannot reject."""
        judge = self.chosen_by or self
        return rivals(judge.problem, judge.solution)

    def residuals(self, rows: Rows, response: int) -> Floats:
        """The weighted residuals of one response on some rows."""
        support = self.supports[response]
        columns, target = self.procedure.design.whitened(rows, response, support)
        return np.asarray(target - columns @ self.coefficients[support, response])

    def residual_norms(self) -> Floats:
        return self.scan.summary.residual_norms(self.solution.coefficients)
