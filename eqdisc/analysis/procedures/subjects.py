"""What `validate` and `stability` are given to repeat: libraries, formulas or a search."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from eqdisc.data import column_named
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Libraries
from eqdisc.search.prior import KnownLaw
from eqdisc.solvers import Solver
from eqdisc.terms import Library, as_term

FormulaLike: TypeAlias = str | sp.Expr | KnownLaw | Equation
SubjectLike: TypeAlias = "Libraries | FormulaLike | Callable[..., Equation] | Sequence[Any]"
SubjectKind: TypeAlias = Literal["library", "formula", "search"]

MOST_CANDIDATES = 1000


class Subject(NamedTuple):
    """One procedure as the user gave it. A lone library has no name."""

    name: str
    kind: SubjectKind
    given: Any
    solver: Solver | None = None


def subjects_in(given: Any, formulas: Any, columns: Collection[str]) -> list[Subject]:
    """From what stands in the library's place, and from the option ``formula``."""
    if not isinstance(formulas, list | tuple | Mapping | None):
        formulas = [formulas]
    further = [] if formulas is None else listed_subjects(formulas, columns, "formula")
    if _is_several(given, columns):
        return [*listed_subjects(given, columns), *further]
    if given is None and further:
        return further
    kind = _kind_of(given, columns)
    return [Subject("" if kind == "library" else _name(given), kind, given), *further]


def listed_subjects(given: Any, columns: Collection[str], what: str = "libraries") -> list[Subject]:
    """From a list, or a mapping from names. No two get the same name."""
    subjects: dict[str, Subject] = {}
    for number, item in enumerate(several(given, what), 1):
        own = given[item] if isinstance(given, Mapping) else item
        kind = "formula" if what == "formula" else _kind_of(own, columns)
        if isinstance(given, Mapping):
            name = str(item)
        else:
            name = f"library {number}" if kind == "library" else _name(own)
        name = f"{name} ({number})" if name in subjects else name
        subjects[name] = Subject(name, kind, own)
    return list(subjects.values())


def names_in_formula(formula: Any, columns: Collection[str]) -> set[str]:
    if isinstance(formula, KnownLaw):
        return set(formula.constants)
    try:
        right = formula.rpartition("=")[2] if isinstance(formula, str) else formula
        return set(as_term(right, columns).names)
    except EqdiscError:  # The fit that takes it will say what is wrong.
        return set()


def as_formula(law: Equation) -> dict[str, Any]:
    """The arguments with which ``fit_formula`` fits an equation's constants again."""
    fitted = {name: own.value for name, own in law.constants.items() if own.exact is None}
    given = {name: own.value for name, own in law.constants.items() if name not in fitted}
    reports = law.details.constraints if law.details else ()
    constraints = [report.text for report in reports]
    return {"formula": law.form, "start": fitted, "constants": given, "constraints": constraints}


def several(values: Any, what: str) -> list[Any]:
    """The items of an argument that must list at least one, and not too many."""
    if isinstance(values, str | Library) or not isinstance(values, Iterable):
        raise EqdiscError(f"{what} must be a list of them, not {values!r}.")
    items = [value for value, _ in zip(values, range(MOST_CANDIDATES + 1), strict=False)]
    if not 1 <= len(items) <= MOST_CANDIDATES:
        raise EqdiscError(f"{what} must list from 1 to {MOST_CANDIDATES:,} choices.")
    return [item.item() if isinstance(item, np.generic) else item for item in items]


def form_text(law: Equation) -> str:
    return law.text(named=True).partition(" = ")[2]


def _kind_of(given: Any, columns: Collection[str]) -> SubjectKind:
    """Text is a formula if it has columns, and also names that are none."""
    if isinstance(given, KnownLaw | Equation):
        return "formula"
    if not isinstance(given, str | sp.Expr):
        return "search" if callable(given) and not isinstance(given, Library) else "library"
    if given == "discover" and given not in columns:
        return "search"
    names = [column_named(name, columns) for name in names_in_formula(given, columns)]
    has_column, has_constant = (
        any(n in columns for n in names),
        any(n not in columns for n in names),
    )
    return "formula" if has_column and has_constant else "library"


def _is_several(given: Any, columns: Collection[str]) -> bool:
    """A list of terms is one library, and so is a mapping from targets to libraries."""
    if isinstance(given, Mapping):
        return bool(given) and all(_kind_of(own, columns) != "library" for own in given.values())
    if not isinstance(given, list | tuple) or not given:
        return False
    return all(
        isinstance(own, Library | list | tuple) or _kind_of(own, columns) != "library"
        for own in given
    )


def _name(given: Any) -> str:
    if isinstance(given, Equation):
        return given.name or form_text(given)
    if isinstance(given, KnownLaw):
        return given.name
    return str(given) if isinstance(given, str | sp.Expr) else getattr(given, "__name__", "search")
