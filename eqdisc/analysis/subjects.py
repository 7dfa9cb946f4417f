"""What `validate` and `stability` are given to repeat: libraries, formulas or a search."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

import eqdisc
from eqdisc.analysis.families import FamilyCall
from eqdisc.analysis.repeatable import CalledFit, LibraryFit, Repeatable
from eqdisc.analysis.results import one_target
from eqdisc.data import Dataset, as_dataset, column_named
from eqdisc.equations import Equation, Note
from eqdisc.errors import EqdiscError, list_of, mapping_of
from eqdisc.fitting import (
    FitOptions,
    GroupOptions,
    Libraries,
    Options,
    Split,
    Target,
    check_options,
    default_inputs,
    fit,
    fit_formula,
    plan,
)
from eqdisc.search.prior import KnownLaw
from eqdisc.solvers import Solver
from eqdisc.terms import Library, as_term, text_of

FormulaLike: TypeAlias = str | sp.Expr | KnownLaw | Equation
Subject: TypeAlias = "Libraries | FormulaLike | Callable[..., Equation] | Sequence[Any]"

MOST_CANDIDATES = 1000
_OF_FORMULAS = ("start", "constants", "search")
_OF_SEARCHES = ("inputs", "form", "known_laws", "functions", "time_limit", "effort")
_OF_LIBRARIES = ("keep", "shared_support")


class RepeatOptions(FitOptions, total=False):
    """The options of ``fit``, ``fit_formula`` and ``discover``, each for those that take it.

    Attributes:
        formula: A formula, or a list of them to compare. It may also stand for the library.
        by: A column of labels. Its groups are held out, or drawn, whole.
    """

    formula: FormulaLike | Iterable[FormulaLike] | None
    start: Mapping[str, Any] | None
    constants: Mapping[str, Any] | None
    search: bool
    inputs: Sequence[str] | None
    form: str | None
    known_laws: bool
    functions: Iterable[str] | None
    time_limit: float | None
    effort: float
    by: str | None


@dataclass(frozen=True)
class GivenFormula:
    """Something that is known to be a formula, however it looks."""

    formula: Any


@dataclass(frozen=True, eq=False)
class Request:
    """A table, its targets and the options, ready for any subject."""

    table: Dataset
    targets: list[Target]
    options: Mapping[str, Any]
    split: Split
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, data: Any, target: Any, options: Mapping[str, Any], known: type) -> "Request":
        check_options(options, known)
        given = {n: own for n, own in options.items() if own is not None or n == "time_limit"}
        table, targets, notes = as_dataset(data), list_of(target), []
        if (by := given.get("by")) is None and "shared" in given:
            raise EqdiscError("shared= needs groups: name their column, as in by='run'.")
        if by is not None:
            if not isinstance(by, str):
                raise EqdiscError(f"Rows are held out by one column of labels, not by {by!r}.")
            given.setdefault("split", f"group:{column_named(by, table.names)}")
            text = (
                f"A new {by} keeps the form and the shared constants. Each of its rows is "
                "predicted with its own constants fitted to its other rows."
                if "shared" in given
                else f"Each fit pools its groups, as a new {by} has no constants of its own yet."
            )
            notes.append(Note(text, "groups"))
        return cls(
            table, targets, given, Split.of(given.get("split"), given.get("folds")), (*notes,)
        )

    @property
    def seed(self) -> int:
        return int(self.options.get("seed", 0))

    def taken_by(self, known: type) -> Any:
        return {name: own for name, own in self.options.items() if name in known.__annotations__}

    def subjects(self, given: Any) -> dict[str, Any]:
        """By name, what stands in the library's place, and any ``formula``."""
        formulas = self.options.get("formula")
        if isinstance(formulas, list | tuple | Mapping):
            named = self.named(formulas, "formula")
        else:
            named = {} if formulas is None else self.named([formulas], "formula")
        named = {name: GivenFormula(own) for name, own in named.items()}
        if self._is_several(given):
            return self.named(given, "libraries") | named
        if given is None and named:
            return named
        if self.is_library(given):
            return {"library" if named else "": given} | named
        return self.named([given]) | named

    def named(self, subjects: Any, what: str = "libraries") -> dict[str, Any]:
        given = several(subjects, what)
        if isinstance(subjects, Mapping):
            return {str(name): subjects[name] for name in given}
        named: dict[str, Any] = {}
        for number, own in enumerate(given, 1):
            is_formula = what == "formula" or self._is_formula(own)
            name = _name(own) if is_formula or _is_search(own) else f"library {number}"
            named[f"{name} ({number})" if name in named else name] = own
        return named

    def planned(self, pairs: Sequence[tuple[Any, Solver | None]]) -> list[Repeatable]:
        """Each subject with its solver. Every option must be of use to some of them."""
        kinds = [self._keywords(subject) for subject, _ in pairs]
        for keywords, owner in (
            (_OF_FORMULAS, "a formula"),
            (_OF_SEARCHES, "discover"),
            (_OF_LIBRARIES, "a library"),
        ):
            if keywords not in kinds and (idle := [n for n in keywords if n in self.options]):
                raise EqdiscError(f"The option {idle[0]!r} is for {owner}, and there is none.")
        if _OF_LIBRARIES not in kinds and any(solver for _, solver in pairs):
            raise EqdiscError("A solver chooses among the terms of a library, and there is none.")
        is_shared = kinds.count(_OF_FORMULAS) > 1
        methods = [self._planned(subject, solver, is_shared) for subject, solver in pairs]
        for option in ("start", "constants") if is_shared else ():
            called = (own.options.get(option, {}) for own in methods if isinstance(own, CalledFit))
            if strangers := sorted(set(self.options.get(option, ())).difference(*called)):
                raise EqdiscError(f"{option} names {strangers[0]!r}, which no formula has.")
        return methods

    def _planned(self, subject: Any, solver: Solver | None, is_shared: bool) -> Repeatable:
        keywords = self._keywords(subject)
        groups = self.taken_by(GroupOptions) if "shared" in self.options else {}
        called = FamilyCall.grouped if groups else CalledFit.of
        if keywords == _OF_LIBRARIES and not groups:
            options = self.taken_by(FitOptions)
            return LibraryFit.of(plan(self.table, self.targets, subject, solver, **options))
        [target] = one_target(self.targets)
        options = (groups or self.taken_by(Options)) | {
            n: self.options[n] for n in keywords if n in self.options
        }
        options["progress"] = False
        if keywords == _OF_LIBRARIES:
            return called(partial(fit, library=subject, solver=solver), self.table, target, options)
        if keywords == _OF_FORMULAS:
            formula = subject.formula if isinstance(subject, GivenFormula) else subject
            options = self._with_formula(formula, options, is_shared)
            return called(fit_formula, self.table, target, options)
        if self.split.kind == "group" and not groups and not {"inputs", "form"} & options.keys():
            # The label of a group that is held out cannot be an input.
            inputs = default_inputs(self.table, [target], self.options).names
            is_number = self.split.column in self.table.numeric_names
            options |= {"inputs": inputs} if is_number else {}
        function = eqdisc.discover if subject == "discover" else subject
        return called(function, self.table, target, options)

    def _with_formula(self, formula: Any, options: Any, is_shared: bool) -> dict[str, Any]:
        own = as_formula(formula) if isinstance(formula, Equation) else {"formula": formula}
        for option in ("start", "constants"):
            given = mapping_of(options.get(option), option, "{'a': 1}")
            if is_shared:
                names = self._names_in(own["formula"])
                given = {name: value for name, value in given.items() if name in names}
            own[option] = own.get(option, {}) | given
        own["start"] = {n: value for n, value in own["start"].items() if n not in own["constants"]}
        return own | {n: value for n, value in options.items() if n not in ("start", "constants")}

    def is_library(self, subject: Any) -> bool:
        return self._keywords(subject) == _OF_LIBRARIES

    def _keywords(self, subject: Any) -> tuple[str, ...]:
        if _is_search(subject) and not (isinstance(subject, str) and subject in self.table.names):
            return _OF_SEARCHES
        return _OF_FORMULAS if self._is_formula(subject) else _OF_LIBRARIES

    def _is_formula(self, given: Any) -> bool:
        """Text is one if it has columns, and also names that are none."""
        if not isinstance(given, str | sp.Expr):
            return isinstance(given, KnownLaw | Equation | GivenFormula)
        columns = {
            column_named(n, self.table.names) in self.table.names for n in self._names_in(given)
        }
        return columns == {True, False}

    def _is_several(self, given: Any) -> bool:
        if isinstance(given, Mapping):
            return bool(given) and not any(map(self.is_library, given.values()))
        if not isinstance(given, list | tuple) or not given:
            return False
        return all(
            isinstance(own, Library | list | tuple) or not self.is_library(own) for own in given
        )

    def _names_in(self, formula: Any) -> set[str]:
        if isinstance(formula, KnownLaw):
            return set(formula.constants)
        try:
            right = formula.rpartition("=")[2] if isinstance(formula, str) else formula
            return set(as_term(right, self.table.names).names)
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
    return text_of(law.form, law.variables)


def _is_search(given: Any) -> bool:
    if isinstance(given, str):
        return given == "discover"
    return callable(given) and not isinstance(given, Equation | KnownLaw | sp.Basic | Library)


def _name(subject: Any) -> str:
    if isinstance(subject, Equation):
        return subject.name or form_text(subject)
    if isinstance(subject, KnownLaw):
        return subject.name
    return (
        str(subject)
        if isinstance(subject, str | sp.Expr)
        else getattr(subject, "__name__", "search")
    )
