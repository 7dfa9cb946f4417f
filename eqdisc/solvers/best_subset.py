"""Best-subset selection, the default solver."""

from dataclasses import dataclass, replace
from numbers import Integral

from eqdisc.errors import EqdiscError
from eqdisc.solvers.base import Outcome, Solver, check_setting
from eqdisc.solvers.part import Part
from eqdisc.solvers.subsets.plain import choose_subset


@dataclass(frozen=True)
class BestSubset(Solver):
    """Minimise ‖y − Dθ‖² with at most ``size`` non-zero coefficients for each target."""

    size: int | None = None
    effort: float = 1.0

    def __post_init__(self) -> None:
        check_setting(self, "size")
        check_setting(self, "effort", optional=False)
        if self.size is not None and not isinstance(self.size, Integral):
            raise EqdiscError(
                f"The size of BestSubset is {self.size!r}, but it counts terms. Pass a whole number."
            )

    def solve_part(self, part: Part) -> Outcome:
        choice = choose_subset(part, self.size, self.effort)
        sizes = (choice.coefficients != 0).sum(axis=0).tolist()
        solvers = tuple(replace(self, size=size) if self.size is None else self for size in sizes)
        ties = None if choice.may_tie else ()
        return Outcome(choice.coefficients, solvers, True, gap=choice.gap, ties=ties)
