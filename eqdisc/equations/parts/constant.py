"""A named number in an equation, with its unit and uncertainty."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations.notation.digits import has_error, rounded_alone, without_dust
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.errors import EqdiscError
from eqdisc.terms import exact
from eqdisc.units import ONE, Unit, conversion_factor, convert, quantity


class Display(NamedTuple):
    """How a number that is held in kelvin or radians is shown: times ``scale``, plus ``offset``."""

    unit: Unit
    scale: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, held: Unit, shown: Unit, place: int = 0) -> "Display":
        """``place`` is 1 for a place on the scale, -1 for minus one, and 0 for a difference."""
        return cls(shown, conversion_factor(held, shown), place * convert(0.0, held, shown))

    def held(self, shown: float) -> float:
        return (shown - self.offset) / self.scale


class Profile(NamedTuple):
    """Gives the ends of a profile-likelihood interval that reaches so many standard errors."""

    magnitude: float
    """The value that it belongs to, as a change of units or of basis leaves it behind."""
    ends: Callable[[float], tuple[float, float]]


@dataclass(frozen=True)
class Constant:
    """A fitted or given number. Its error is conditional on the equation's terms being right.

    Attributes:
        magnitude: The value as a plain number in ``unit``.
        error: Its standard error; NaN if there are too few rows to estimate one.
        dof: The degrees of freedom behind the error; infinite if sigma was declared.
        exact: The exact value, for a number that was given and not fitted.
        display: How it is printed, if that is not in ``unit``. Its equation sets this.
        is_noiseless: It comes from data without noise, so that a tiny error is mere rounding.
    """

    magnitude: float
    unit: Unit = ONE
    error: float = 0.0
    dof: float = math.inf
    exact: sp.Expr | None = None
    display: Display | None = field(default=None, compare=False)
    is_noiseless: bool = field(default=False, compare=False)
    profile: Profile | None = field(default=None, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "profile": None}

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

    def interval(
        self, level: float = 0.95, method: Literal["standard", "profile"] = "standard"
    ) -> tuple[Any, Any]:
        """The confidence interval, as a pair of quantities.

        With ``method="profile"`` it follows the likelihood, and may be lopsided or open. That
        needs the rows, so it is for the constants of a formula as they were fitted.
        """
        reach = coverage_factor(level, self.dof)
        if method == "standard":
            low, high = (self.magnitude + side * reach * self.error for side in (-1, 1))
        elif method != "profile":
            raise EqdiscError(f"method is 'standard' or 'profile', not {method!r}.")
        elif self.profile is None or self.profile.magnitude != self.magnitude:
            raise EqdiscError(
                "A profile needs the rows, which only the constants of a formula have, and only "
                "before it is saved or changed. Fit it again with fit_formula."
            )
        else:
            low, high = self.profile.ends(reach)
        return quantity(low, self.unit), quantity(high, self.unit)

    def as_shown(self) -> "Constant":
        """The numbers and the unit that are printed."""
        if self.display is None:
            return self
        unit, scale, offset = self.display
        value = self.magnitude * scale + offset
        if self.exact is not None:
            return Constant.given(exact(without_dust(value, offset)), unit)
        if not has_error(self):
            value = without_dust(value, offset)
        return Constant(value, unit, self.error * scale, self.dof, None, None, self.is_noiseless)

    def __str__(self) -> str:
        shown = self.as_shown()
        return TextNotation().alone(shown, rounded_alone(shown))

    def __repr__(self) -> str:
        return f"Constant({self})"


def coverage_factor(level: float, dof: float) -> float:
    """How many standard errors an interval of this level reaches on each side."""
    return float(coverage_factors(level, dof))


def coverage_factors(level: float, dof: Floats | float) -> Floats:
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise EqdiscError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
    return np.asarray(stdtrit(np.minimum(dof, 1e12), (1 + level) / 2))


def constant_names(count: int, taken: Collection[str]) -> list[str]:
    """c0, c1, ..., or another letter if one of those names is taken."""
    prefixes = ["c", "k", "a", "b"]
    while True:
        prefix = prefixes.pop(0)
        names = [f"{prefix}{index}" for index in range(count)]
        if not any(name in taken for name in names):
            return names
        prefixes.append(prefix + "c")
