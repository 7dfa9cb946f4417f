"""Equations as the arguments of an analysis."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

import sympy as sp

from eqdisc.equations import Equation, System, equation
from eqdisc.errors import EqdiscError, suggestion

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


def check_names(given: Iterable[str], known: Collection[str], what: str) -> None:
    for name in given:
        if name not in known:
            hint = suggestion(str(name), known)
            raise EqdiscError(f"{what} is given for {name!r}, which is not a variable here.{hint}")
