"""The results of validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eqdisc.analysis.results import unit_header
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.equations import Equation, Metrics, Note
from eqdisc.fitting import Split
from eqdisc.solvers import Solver
from eqdisc.units import quantity

_FOLDS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    """One library and solver; or one formula or search, which has no solver.

    Attributes:
        law: Its fit to all the rows.
        training: The errors of that fit on those rows.
        validation: Its cross-validated errors. The lowest of several flatters the winner.
    """

    name: str
    library: Any
    solver: Solver | None
    law: Equation
    training: Metrics
    validation: Metrics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Tabular, Metrics):
    """The Metrics of a whole procedure, on rows that took no part in any of its choices.

    Attributes:
        folds: The same for each fold.
        candidates: Everything that was compared, in the order given.
        best: The candidate with the lowest validation error.
        in_stretches: Whether correlated noise called for stretches in place of random rows.
        winners: The name of the candidate that each fold's training rows chose.
    """

    split: Split
    folds: tuple[Metrics, ...]
    candidates: tuple[ScoredCandidate, ...]
    best: ScoredCandidate
    winners: tuple[str, ...]
    notes: tuple[Note, ...]
    in_stretches: bool = False

    @property
    def law(self) -> Equation:
        """The best candidate, fitted to all the rows."""
        return self.best.law

    def table(self) -> Table:
        by = "in stretches" if self.in_stretches else "at random"
        if self.split.column is not None:
            by = f"by {self.split.kind} ({self.split.column})"
        title = (
            f"{self.law.target}, held out {by} in {len(self.folds)} folds: {Metrics.__str__(self)}"
        )
        if len(self.candidates) > 1:
            return _comparison("candidate", self.candidates, self.best, title, self.notes)
        rows: list[list[Cell]] = [
            [number, fold.rows, fold.typical_error, fold.absolute_error / fold.rows]
            for number, fold in enumerate(self.folds[:_FOLDS_SHOWN], 1)
        ]
        errors = [unit_header(label, self.unit) for label in ("RMSE", "MAE")]
        more = [f"Only the first {len(rows)} folds are shown."] * (len(self.folds) > len(rows))
        return Table(("fold", "rows", *errors), rows, title, (*more, *self.notes))

    __str__ = Tabular.__repr__


@dataclass(frozen=True, eq=False, repr=False)
class ValidationCurve(Tabular):
    """Training and validation errors over one setting.

    Attributes:
        setting: What was varied, such as "degree" or "penalty".
        values: Its values, with one of ``candidates`` for each.
        best: The value with the lowest validation error.
    """

    setting: str
    values: tuple[float, ...]
    candidates: tuple[ScoredCandidate, ...]
    best: float

    @property
    def training(self) -> Any:
        """The RMSE on the fitted rows at each value, as a quantity."""
        return _errors([candidate.training for candidate in self.candidates])

    @property
    def validation(self) -> Any:
        """The cross-validated RMSE at each value, as a quantity."""
        return _errors([candidate.validation for candidate in self.candidates])

    def table(self) -> Table:
        best = self.candidates[self.values.index(self.best)]
        title = f"Errors of {best.law.target} by {self.setting}"
        note = "The lowest of several errors flatters the winner; eqdisc.validate scores it fairly."
        return _comparison(self.setting, self.candidates, best, title, (note,))


def _errors(metrics: list[Metrics]) -> Any:
    return quantity(np.array([own.typical_error for own in metrics]), metrics[0].unit)


def _comparison(
    label: str,
    candidates: tuple[ScoredCandidate, ...],
    best: ScoredCandidate,
    title: str,
    notes: tuple[str, ...],
) -> Table:
    errors = [
        unit_header(f"{kind} RMSE", best.training.unit) for kind in ("training", "validation")
    ]
    rows: list[list[Cell]] = [
        [
            own.name,
            len(own.law.terms),
            own.training.typical_error,
            own.validation.typical_error,
            "best" if own is best else None,
        ]
        for own in candidates
    ]
    return Table((label, "terms", *errors, None), rows, title, notes)
