"""The table and options of a `validate` or `stability`, and the planning of each subject."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import eqdisc
from eqdisc.analysis.procedures.families import FamilyCall
from eqdisc.analysis.procedures.repeatable import CalledFit, LibraryFit, Repeatable
from eqdisc.analysis.procedures.subjects import (
    FormulaLike,
    Subject,
    SubjectKind,
    as_formula,
    names_in_formula,
)
from eqdisc.analysis.results import one_target
from eqdisc.data import Dataset, as_dataset, column_named
from eqdisc.equations import Equation, Note
from eqdisc.errors import EqdiscError, list_of, mapping_of
from eqdisc.fitting import (
    FitOptions,
    GroupOptions,
    Options,
    Split,
    Target,
    check_options,
    default_inputs,
    fit,
    fit_formula,
    plan,
)

_OWN_OPTIONS: Mapping[SubjectKind, tuple[str, ...]] = {
    "library": ("keep", "shared_support"),
    "formula": ("start", "constants", "search"),
    "search": ("inputs", "form", "known_laws", "functions", "time_limit", "effort"),
}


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


@dataclass(frozen=True, eq=False)
class RepeatRequest:
    """A table, its targets and the options, ready for any subject."""

    table: Dataset
    targets: list[Target]
    options: Mapping[str, Any]
    split: Split
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, data: Any, target: Any, options: Mapping[str, Any], known: type) -> "RepeatRequest":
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

    def planned(self, subjects: Sequence[Subject]) -> list[Repeatable]:
        """Every option must be of use to some subject."""
        kinds = [subject.kind for subject in subjects]
        for kind, keywords in _OWN_OPTIONS.items():
            if kind not in kinds and (idle := [n for n in keywords if n in self.options]):
                owner = "discover" if kind == "search" else f"a {kind}"
                raise EqdiscError(f"The option {idle[0]!r} is for {owner}, and there is none.")
        if "library" not in kinds and any(subject.solver for subject in subjects):
            raise EqdiscError("A solver chooses among the terms of a library, and there is none.")
        has_rivals = kinds.count("formula") > 1
        methods = [self._planned(subject, has_rivals) for subject in subjects]
        for option in ("start", "constants") if has_rivals else ():
            called = (own.options.get(option, {}) for own in methods if isinstance(own, CalledFit))
            if strangers := sorted(set(self.options.get(option, ())).difference(*called)):
                raise EqdiscError(f"{option} names {strangers[0]!r}, which no formula has.")
        return methods

    def _planned(self, subject: Subject, has_rivals: bool) -> Repeatable:
        _, kind, given, solver = subject
        is_family = "shared" in self.options
        if kind == "library" and not is_family:
            options = self.taken_by(FitOptions)
            return LibraryFit.of(plan(self.table, self.targets, given, solver, **options))
        [target] = one_target(self.targets)
        options = self.taken_by(GroupOptions if is_family else Options) | {"progress": False}
        options |= {name: self.options[name] for name in _OWN_OPTIONS[kind] if name in self.options}
        function: Callable[..., Any]
        if kind == "library":
            function = partial(fit, library=given, solver=solver)
        elif kind == "formula":
            function, options = fit_formula, self._with_formula(given, options, has_rivals)
        else:
            # The search sits in a higher layer, and the package finds it by its name when asked.
            function = eqdisc.discover if isinstance(given, str) else given
            has_labels = (
                self.split.kind == "group" and self.split.column in self.table.numeric_names
            )
            if has_labels and not {"inputs", "form", "shared"} & options.keys():
                # The label of a group that is held out cannot be an input.
                options["inputs"] = default_inputs(self.table, [target], self.options).names
        called = FamilyCall.grouped if is_family else CalledFit.of
        return called(function, self.table, target, options)

    def _with_formula(self, formula: Any, options: Any, has_rivals: bool) -> dict[str, Any]:
        """Among rivals, each formula takes the starts and constants that it names."""
        own = as_formula(formula) if isinstance(formula, Equation) else {"formula": formula}
        for option in ("start", "constants"):
            given = mapping_of(options.get(option), option, "{'a': 1}")
            if has_rivals:
                names = names_in_formula(own["formula"], self.table.names)
                given = {name: value for name, value in given.items() if name in names}
            own[option] = own.get(option, {}) | given
        own["start"] = {n: value for n, value in own["start"].items() if n not in own["constants"]}
        return own | {n: value for n, value in options.items() if n not in ("start", "constants")}
