"""What a solver is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.constrained.constraints import LinearConstraints
from eqdisc.solvers.summary import Summary

Folds: TypeAlias = Sequence[tuple[Summary, Summary]]


@dataclass(frozen=True, eq=False)
class Problem:
    """A summary of p columns and q targets, with all that is known about the coefficients.

    Attributes:
        unpenalised: Flags[p], the columns that escape the ℓ1 and ℓ2 penalties.
        allowed: Flags[p, q], the coefficients that may differ from zero. All, if omitted.
        kept: Flags[p, q], the coefficients that selection may not remove.
        shared_support: whether a column is chosen for all targets or for none.
        constraints: hold during selection and in the result.
        complexity: Floats[p], 1 for a plain variable; of equally good columns the least complex,
            then the first, wins. A search for the size also favours simple columns.
        known_noise: whether the rows were divided by a declared standard deviation.
        folds: gives (training, held-out) summaries; called at most once, to choose a setting.
    """

    summary: Summary
    unpenalised: Flags | None = None
    allowed: Flags | None = None
    kept: Flags | None = None
    shared_support: bool = False
    constraints: LinearConstraints | None = None
    complexity: Floats | None = None
    known_noise: bool = False
    folds: Callable[[], Folds] | None = None
