"""Best-subset selection, the default solver."""

from dataclasses import dataclass, replace
from numbers import Integral

from eqdisc.errors import EqdiscError
from eqdisc.solvers.methods.base import PartSolution, Solution, Solver, check_setting
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.problem import Problem
from eqdisc.solvers.subsets.constrained import choose_constrained
from eqdisc.solvers.subsets.plain import TooSmall, choose_subset


@dataclass(frozen=True)
class BestSubset(Solver):
    """Minimise ‖y − Dθ‖² with at most ``size`` terms for each target.

    If the size is omitted, each term must gain more than the luckiest of the candidates would by
    chance, and simple terms are preferred among subsets that the data cannot separate. A fast
    search is followed by branch and bound, whose length ``effort`` multiplies; it counts
    arithmetic, not seconds, so the answer is the same on a slow machine. The result says whether
    the optimum was proved.

    >>> import eqdisc as eq
    >>> data = {"A": [1, 0, 0], "B": [0, 1, 0], "C": [1, 1, 0.1], "y": [1, 1, 0]}
    >>> for size in (1, 2):
    ...     print(list(eq.fit(data, "y", ["A", "B", "C"], eq.BestSubset(size)).coefficients))
    [C]
    [A, B]
    """

    size: int | None = None
    effort: float = 1.0

    def __post_init__(self) -> None:
        check_setting(self, "size")
        check_setting(self, "effort", optional=False)
        if self.size is not None and not isinstance(self.size, Integral):
            raise EqdiscError(
                f"The size of BestSubset is {self.size!r}, which counts terms. Use a whole number."
            )

    def solve_part(self, part: Part) -> PartSolution:
        is_alike = not part.is_shared or bool((part.allowed == part.allowed[:, :1]).all())
        is_free = is_alike and not len(part.constraint_rows)
        choice = (choose_subset if is_free else choose_constrained)(part, self.size, self.effort)
        sizes = (choice.coefficients != 0).sum(axis=0).tolist()
        solvers = tuple(replace(self, size=size) if self.size is None else self for size in sizes)
        ties = None if choice.may_tie else ()
        return PartSolution(choice.coefficients, solvers, True, gap=choice.gap, ties=ties)


def subsets_by_size(problem: Problem, largest: int, effort: float = 1.0) -> dict[int, Solution]:
    """The best subset of each size up to ``largest``, with its gap.

    A size is left out if the kept terms or the constraints need more, or if it is no better than
    the one before. The sizes share one effort.

    >>> import numpy as np
    >>> from eqdisc.solvers import Summary
    >>> columns = np.array([[1, 0, 1], [0, 1, 1], [0, 0, 0.1]])
    >>> best = subsets_by_size(Problem(Summary.of(columns, np.array([1, 1, 0]))), 3)
    >>> {size: found.coefficients.nonzero()[0].tolist() for size, found in best.items()}
    {1: [2], 2: [0, 1]}
    """
    solver = BestSubset(largest, effort)
    sizes = range(1, min(largest, problem.summary.n_columns, problem.summary.rows) + 1)
    found = {}
    for size in sizes:
        try:
            solution = replace(solver, size=size, effort=effort / len(sizes)).solve(problem)
        except TooSmall:
            continue
        if (solution.coefficients != 0).sum(axis=0).max() == size:
            found[size] = solution
    return found
