"""The records that an equation is made of, besides its terms and constants."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp

from eqdisc.equations.notation.plain import TextNotation
from eqdisc.units import Unit


@dataclass(frozen=True)
class LeftSide:
    """What an equation gives: a column, an expression of columns, a derivative or a next step."""

    target: str
    order: int = 0
    """The order of the derivative with respect to ``time``."""
    time: str | None = None
    discrete: bool = False
    """The target's value one step later."""
    expr: sp.Expr | None = None
    """Set when the target is an expression such as log(y); ``target`` is then its text."""
    space: tuple[str, ...] = ()
    """The other axes of a field, whose derivatives are then partial."""

    @property
    def axes(self) -> tuple[str, ...]:
        return (str(self.time), *self.space)

    @property
    def is_dynamic(self) -> bool:
        return self.discrete or self.order > 0

    def unit(self, units: Mapping[str, Unit]) -> Unit:
        if self.discrete or not self.order or self.time is None:
            return units[self.target]
        return units[self.target] / units[self.time] ** self.order

    def written(self, notation: TextNotation) -> str:
        if self.expr is not None:
            return notation.print(self.expr)
        if self.discrete:
            return f"{notation.name(self.target)}[n+1]"
        if self.space:
            return notation.partial(notation.name(self.target), {str(self.time): self.order}, True)
        if self.order:
            return notation.derivative(self.target, str(self.time), self.order)
        return notation.name(self.target)


@dataclass(frozen=True)
class ConstraintReport:
    """How one constraint stands in the fitted equations."""

    text: str
    residual: float
    """How far it is from holding, relative to the size of its parts."""
    active: bool
    """Whether it binds: always for an equality, and for a bound that the fit rests on."""

    def __str__(self) -> str:
        state = "active" if self.active else "not active"
        return f"{self.text}: {state}, residual {self.residual:.1g}"


@dataclass(frozen=True)
class FitDetails:
    """How an equation was obtained.

    Attributes:
        rows: The number of rows used.
        dropped: The number of rows left out for missing values.
        solver: The solver's name.
        settings: Its settings, including those chosen from the data.
        proved: Whether no better subset exists; None if no subsets were searched.
        gap: For an unproved search, how much better another subset might still be.
        excluded: Each term that was set aside before the fit, with the reason.
        outliers: The positions, from 0, of the rows that a robust loss or `discover` set aside.
        origins: For each column of timestamps, the instant that its seconds count from.
        constraint_cost: The squared error with the constraints, over that without them.
    """

    rows: int
    dropped: int = 0
    solver: str = ""
    settings: Mapping[str, float | str | bool | None] = field(default_factory=dict)
    converged: bool = True
    proved: bool | None = None
    gap: float | None = None
    excluded: Mapping[str, str] = field(default_factory=dict)
    outliers: tuple[int, ...] = ()
    constraints: tuple[ConstraintReport, ...] = ()
    constraint_cost: float | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
