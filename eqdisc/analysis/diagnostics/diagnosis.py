"""`Diagnosis`: what a library's columns allow any method to decide on some rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp

from eqdisc.analysis.results import terms_cell
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats
from eqdisc.equations import Note
from eqdisc.fitting import dropped_notes, excluded_notes, listed
from eqdisc.terms import TermMap, text_of

_DEPENDENCIES_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Tabular):
    """Properties of D: the weighted columns, each divided by its norm, and not centred.

    Attributes:
        terms: The terms that the solver may use.
        excluded: The others, each with the reason.
        norms: The Euclidean norm of each weighted column, in working units.
        singular_values: Those of D, descending.
        coherence: μ, the largest absolute cosine between two columns.
        coherent_pair: Two columns that reach it; None if all are orthogonal.
        dependencies: Exact relations among the columns on these rows, shortest first.
        support: The terms for which the irrepresentable condition was tested, if any.
        irrepresentable: Zhao and Yu's value. The lasso can find that support only below 1.
        intruder: The term outside the support that reaches that value.
        input_bias: How far the declared ``input_sigma`` shifts each column on average.
    """

    terms: tuple[sp.Expr, ...]
    excluded: Mapping[str, str]
    rows: int
    dropped: int
    norms: TermMap[float]
    singular_values: Floats
    rank: int
    coherence: float
    coherent_pair: tuple[sp.Expr, sp.Expr] | None
    dependencies: tuple[str, ...]
    support: tuple[sp.Expr, ...] | None
    irrepresentable: float | None
    intruder: sp.Expr | None
    input_bias: TermMap[Any]
    _columns: Floats

    def __post_init__(self) -> None:
        self.singular_values.setflags(write=False)

    @property
    def full_rank(self) -> bool:
        """Whether the least-squares solution is unique, however many terms it has."""
        return self.rank == len(self.terms)

    @property
    def condition(self) -> float:
        """The largest singular value over the smallest; infinite without full rank."""
        largest, smallest = self.singular_values[[0, -1]].tolist()
        return largest / smallest if self.full_rank and smallest else math.inf

    @property
    def sparsity_bound(self) -> float:
        """Donoho and Elad's (1 + 1/μ)/2: an exact fit with fewer terms is the sparsest there is."""
        return (1 + 1 / self.coherence) / 2 if self.coherence else math.inf

    @property
    def cosines(self) -> Floats:
        """D'D: the cosine between each two of ``terms``."""
        return self._columns.T @ self._columns

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the figures mean for a fit."""
        notes = [*dropped_notes(self.dropped, self.rows), *excluded_notes(self.excluded)]
        notes.append(Note(self._uniqueness(), "other" if self.full_rank else "inseparable"))
        for relation in self.dependencies[:_DEPENDENCIES_SHOWN]:
            text = f"{relation} on these rows, so the data cannot tell these terms apart."
            notes.append(Note(text, "inseparable"))
        if self.irrepresentable is not None:
            notes.append(Note(self._recovery(self.irrepresentable)))
        for term, bias in list(self.input_bias.items())[:_DEPENDENCIES_SHOWN]:
            text = f"Noise in the inputs shifts the column {text_of(term)} by {bias:.3g~P}"
            notes.append(Note(f"{text} on average.", "errors"))
        return tuple(notes)

    def table(self) -> Table:
        pair = self.coherent_pair and terms_cell(*self.coherent_pair)
        rows: list[list[Cell]] = [
            ["rank", self.rank, None],
            ["condition number", self.condition, None],
            ["coherence", self.coherence, pair or None],
            ["sparsity bound", self.sparsity_bound, None],
        ]
        if self.irrepresentable is not None:
            intruder = None if self.intruder is None else terms_cell(self.intruder)
            rows.append(["irrepresentable value", self.irrepresentable, intruder])
        title = f"{len(self.terms):,} terms on {self.rows:,} rows"
        return Table(("measure", "value", "reached by"), rows, title, self.notes)

    def _uniqueness(self) -> str:
        if self.coherence:
            count = math.ceil(self.sparsity_bound - 1e-9) - 1
            size = f"at most {count:,} term{'s' * (count > 1)}"
            guarantee = f"Coherence alone guarantees the recovery of equations of {size}"
            if not count:
                guarantee = "Coherence is too high to guarantee the recovery of even one term"
        else:
            guarantee = "The columns are orthogonal"
        if self.full_rank:
            return f"{guarantee}. The rank is full, so the solution is unique at any size."
        return (
            f"{guarantee}. The rank is {self.rank:,}, below the {len(self.terms):,} terms, so "
            "different equations can fit equally well. New rows at other values would help."
        )

    def _recovery(self, value: float) -> str:
        support = listed([*map(text_of, self.support or ())]) or "no terms"
        if value < 1 - 1e-9:
            return f"The irrepresentable condition holds: the lasso can select exactly {support}."
        return (
            f"The irrepresentable condition fails: the lasso cannot be relied on to select exactly "
            f"{support}, however small the noise. The default best subset does not need it."
        )
