"""The trade between size and error: the lasso's path, and the best equation of each size."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np
import sympy as sp

from eqdisc import solvers
from eqdisc.analysis.results import (
    by_term,
    equation_cell,
    one_target,
    terms_cell,
    unit_header,
)
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats
from eqdisc.data import Source, as_source
from eqdisc.equations import Equation, Note
from eqdisc.errors import EqdiscError, UnknownKeyError
from eqdisc.fitting import (
    FitOptions,
    Libraries,
    Procedure,
    Scan,
    Target,
    equations_of,
    excluded_notes,
    plan,
    settled,
)
from eqdisc.solvers import BestSubset, Lasso, PathPoints, TooSmall
from eqdisc.terms import TermMap

# How far beyond the default fit's size the best subsets go, unless told.
_FURTHER_SIZES = 3


class PathEvent(NamedTuple):
    """Below this penalty, the term ``enters`` the equation, or else leaves it."""

    penalty: float
    term: sp.Expr
    enters: bool


@dataclass(frozen=True, eq=False, repr=False)
class LassoPath(Tabular):
    """The lasso's coefficients at every penalty. They are linear between the knots."""

    _points: PathPoints
    _procedure: Procedure
    _scan: Scan
    _source: Source
    scale: str
    notes: tuple[Note, ...]

    @property
    def target(self) -> str:
        return self._procedure.names[0]

    @property
    def knots(self) -> Floats:
        """The penalties at which the support changes, descending."""
        return self._points.knots.copy()

    @property
    def penalties(self) -> Floats:
        """The knots, and then zero."""
        return self._points.penalties.copy()

    @property
    def coefficients(self) -> TermMap[Any]:
        """Each term's coefficient at each of ``penalties``, as a quantity."""
        design = self._procedure.design
        units = [design.responses[0].unit / unit for unit in design.bound.term_units]
        return by_term(design.bound.terms, self._points.coefficients, units)

    @property
    def scaled_coefficients(self) -> TermMap[Floats]:
        """The same times the columns' scales: the θ that is penalised, and comparable in size."""
        scaled = self._points.coefficients * solvers.column_scales(self._scan.summary, self.scale)
        return TermMap(dict(zip(self._procedure.design.bound.terms, scaled.T, strict=True)))

    @property
    def events(self) -> tuple[PathEvent, ...]:
        """Each term that enters or leaves, in order."""
        nonzero = self._points.coefficients != 0
        between = np.vstack([nonzero[:1], nonzero[:-1] | nonzero[1:]])
        terms, knots = self._procedure.design.bound.terms, self.knots
        return tuple(
            PathEvent(float(knots[knot]), terms[term], bool(between[knot + 1, term]))
            for knot, term in np.argwhere(between[1:] != between[:-1]).tolist()
        )

    def at(self, penalty: float, refit: bool = False) -> Equation:
        """The equation at one penalty; with ``refit``, least squares on its terms."""
        if penalty is None:
            raise EqdiscError("Give a penalty. eqdisc.fit with Lasso() chooses one from the data.")
        procedure = replace(self._procedure, solver=Lasso(penalty, refit, self.scale))
        return equations_of(procedure.solve(self._scan), self._source)[0]

    def table(self) -> Table:
        size = int(np.count_nonzero(self._points.coefficients[0]))
        rows: list[list[Cell]] = []
        for penalty, term, enters in self.events:
            size += 1 if enters else -1
            rows.append([penalty, terms_cell(term), "enters" if enters else "leaves", size])
        title = f"Lasso path of {self.target}"
        return Table(("penalty", "term", "change", "terms"), rows, title, self.notes)


def lasso_path(
    data: Any,
    target: Target,
    library: Libraries = None,
    scale: str = "norm",
    **options: Unpack[FitOptions],
) -> LassoPath:
    """The exact minimum of ½‖y − Dθ‖² + penalty·‖θ‖₁ at every penalty.

    >>> data = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
    >>> path = lasso_path(data, "y", ["x", "x**2"])
    >>> path.knots.round(5).tolist()
    [6.32456, 2.91548]
    >>> print(path.at(3, refit=True).terms)
    (x,)
    """
    source = as_source(data)
    procedure = plan(source, one_target(target), library, Lasso(0.0, scale=scale), **options)
    if procedure.needs_all_rows:
        raise EqdiscError(
            "The path is exact only for the squared loss on fixed columns, so it takes no robust "
            "loss, input_sigma or library parameters. Use validation_curve(penalties=...)."
        )
    if procedure.assumptions.sets_aside:
        procedure = settled(procedure, source)[0].trial.selection.procedure
    found, bound = procedure.read(source), procedure.design.bound
    problem, excluded = procedure.problem(found)
    points = solvers.lasso_path(problem, scale)
    notes = excluded_notes({bound.name(term): why for term, why in sorted(excluded.items())})
    if not points.converged:
        notes.append(
            Note("The path did not finish: below its last knot it is not exact.", "unproved")
        )
    return LassoPath(points, procedure, found, source, scale, (*procedure.notes, *notes))


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Tabular, Mapping[int, Equation]):
    """Maps a number of terms to the best equation that has so many.

    Attributes:
        chosen: The size that ``fit`` chooses from the data.
    """

    _laws: Mapping[int, Equation]
    target: str
    chosen: int

    def __getitem__(self, size: int) -> Equation:
        if size not in self._laws:
            raise UnknownKeyError(f"There is no size {size!r} here; the sizes are {list(self)}.")
        return self._laws[size]

    def __iter__(self) -> Iterator[int]:
        return iter(self._laws)

    def __len__(self) -> int:
        return len(self._laws)

    def table(self) -> Table:
        rows: list[list[Cell]] = []
        for size, law in self.items():
            assert law.metrics is not None and law.details is not None
            search = "proved" if law.details.proved else f"gap {law.details.gap:.0%}"
            mark = "chosen" if size == self.chosen else None
            rows.append(
                [size, law.size, law.metrics.typical_error, search, mark, equation_cell(law)]
            )
        error = next((unit_header("RMSE", law.unit) for law in self.values()), "RMSE")
        headers = ("terms", "size", error, "search", None, "equation")
        return Table(headers, rows, f"Best equation of each size for {self.target}")


def best_subsets(
    data: Any,
    target: Target,
    library: Libraries = None,
    largest: int | None = None,
    effort: float = 1.0,
    **options: Unpack[FitOptions],
) -> BestSubsets:
    """The equation of least squared error with 1, 2, ... ``largest`` terms.

    By default it goes three sizes beyond the one that ``fit`` chooses. A size is left out if it
    is no better than the one before, or too small for the constraints. The sizes share ``effort``.

    >>> data = {"A": [1, 0, 0], "B": [0, 1, 0], "C": [1, 1, 0.1], "y": [1, 1, 0]}
    >>> {size: law.terms for size, law in best_subsets(data, "y", ["A", "B", "C"]).items()}
    {1: (C,), 2: (A, B)}
    """
    asked = BestSubset(largest, effort)
    source = as_source(data)
    procedure = plan(source, one_target(target), library, BestSubset(effort=effort), **options)
    [found] = settled(procedure, source)
    default = found.trial.selection
    chosen = len(default.supports[0])
    most = chosen + _FURTHER_SIZES if asked.size is None else asked.size
    if procedure.needs_all_rows:
        by_size, most = {}, min(most, len(procedure.design.bound))
        for size in range(1, most + 1):
            with suppress(TooSmall):
                sized = replace(procedure, solver=BestSubset(size, effort / most))
                by_size[size] = settled(sized, source)[0].trial.selection
    else:
        subsets = solvers.subsets_by_size(default.procedure.problem(default.scan)[0], most, effort)
        by_size = {
            size: replace(default, solution=own, chosen_by=None) for size, own in subsets.items()
        }
    if chosen in by_size:
        # The noise model may prefer other terms than the squared error does.
        by_size[chosen] = default
    laws = {
        size: equations_of(own, source)[0]
        for size, own in by_size.items()
        if len(own.supports[0]) == size
    }
    return BestSubsets(laws, procedure.names[0], chosen)
