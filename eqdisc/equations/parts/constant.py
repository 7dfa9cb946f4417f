"""A named number in an equation, with its unit and uncertainty."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sympy as sp

from eqdisc.equations.notation.digits import rounded_alone
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.errors import EqdiscError
from eqdisc.units import ONE, Unit, quantity


@dataclass(frozen=True)
class Constant:
    """A fitted or given number. Its error is conditional on the equation's terms being right.

    Attributes:
        magnitude: The value as a plain number in ``unit``.
        error: Its standard error; NaN if there are too few rows to estimate one.
        dof: The degrees of freedom behind the error; infinite if sigma was declared.
        exact: The exact value, for a number that was given and not fitted.
    """

    magnitude: float
    unit: Unit = ONE
    error: float = 0.0
    dof: float = math.inf
    exact: sp.Expr | None = None

    @classmethod
    def given(cls, value: sp.Expr, unit: Unit = ONE) -> "Constant":
        return cls(float(value), unit, exact=value)

    @property
    def value(self) -> Any:
        """The value as a ``pint.Quantity``."""
        return quantity(self.magnitude, self.unit)

    @property
    def stderr(self) -> Any:
        """The standard error as a ``pint.Quantity``."""
        return quantity(self.error, self.unit)

    @property
    def number(self) -> sp.Expr:
        """The value as it stands in a SymPy expression."""
        return sp.Float(self.magnitude) if self.exact is None else self.exact

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The confidence interval, as a pair of quantities."""
        reach = coverage_factor(level, self.dof) * self.error
        return quantity(self.magnitude - reach, self.unit), quantity(
            self.magnitude + reach, self.unit
        )

    def __str__(self) -> str:
        return TextNotation().alone(self, rounded_alone(self))

    def __repr__(self) -> str:
        return f"Constant({self})"


def coverage_factor(level: float, dof: float) -> float:
    """How many standard errors an interval of this level reaches on each side."""
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise EqdiscError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
    return float(stdtrit(min(dof, 1e12), (1 + level) / 2))


def constant_names(count: int, taken: Collection[str]) -> list[str]:
    """c0, c1, ..., or another letter if one of those names is taken."""
    prefixes = ["c", "k", "a", "b"]
    while True:
        prefix = prefixes.pop(0)
        names = [f"{prefix}{index}" for index in range(count)]
        if not any(name in taken for name in names):
            return names
        prefixes.append(prefix + "c")
