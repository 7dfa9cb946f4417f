"""Equations as the arguments of an analysis."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias

import sympy as sp

from eqdisc.equations import Equation, System, equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import Unit, parse_quantity

LawLike: TypeAlias = Equation | str | sp.Expr


def as_equation(law: LawLike) -> Equation:
    if isinstance(law, Equation):
        return law
    if isinstance(law, str | sp.Expr | sp.Eq):
        return equation(law)
    pick = " Pick one of its equations, as in system['x']." * isinstance(law, System)
    raise EqdiscError(f"Expected an Equation or its text, not a {type(law).__name__}.{pick}")


def for_each(system: System, change: Callable[[Equation], Equation]) -> System:
    """A system of the same kind, with every equation changed."""
    return type(system)([change(law) for law in system.values()])


def require_unit(given: Any, working: Unit, what: str) -> None:
    """Refuse a plain number for a variable that may have been recorded in °C, °F or degrees.

    An equation knows only that it holds in kelvin or radians, so the number could mean either.
    """
    value, own = parse_quantity(given)
    is_thermal = "kelvin" in dict(working.powers)
    if own is None and (is_thermal or (working.angle and value)):
        others = "°C or °F" if is_thermal else "degrees or turns"
        raise EqdiscError(
            f"Give {what} with its unit, as in '{value:g} {working}'. The equation holds in "
            f"{working}, but a plain number might be meant in {others}."
        )


def check_names(given: Iterable[str], known: Collection[str], what: str) -> None:
    for name in given:
        if name not in known:
            hint = suggestion(str(name), known)
            raise EqdiscError(f"{what} is given for {name!r}, which is not a variable here.{hint}")
