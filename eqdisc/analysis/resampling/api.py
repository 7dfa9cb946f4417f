"""`stability`: repeat the whole fit on resamples of the rows."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Unpack, overload

import numpy as np

from eqdisc.analysis.repeats import without_undefined
from eqdisc.analysis.resampling.frequencies import Stabilities, Stability
from eqdisc.analysis.resampling.refitting import Refit, joined, refitter, selections
from eqdisc.analysis.results import is_single
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, as_dataset
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting import (
    FitOptions,
    Libraries,
    Procedure,
    Selection,
    Target,
    listed,
    plan,
    tie_note,
)
from eqdisc.solvers import Solver

MOST_RESAMPLES = 100_000
_FEW_BLOCKS = 10


@overload
def stability(
    data: Any,
    target: str,
    library: Libraries = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[FitOptions],
) -> Stability: ...
@overload
def stability(
    data: Any,
    target: list[str] | tuple[str, ...],
    library: Libraries = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[FitOptions],
) -> Stabilities: ...
def stability(
    data: Any,
    target: Target | Sequence[Target],
    library: Libraries = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[FitOptions],
) -> Stability | Stabilities:
    """How often ``fit`` chooses each term when the rows are drawn again, with replacement.

    A row that is drawn twice counts as one row of twice the weight, so that it is no extra
    evidence and cannot stand on both sides of a fold. Every option of ``fit`` holds in each
    resample, and inputs with an ``input_sigma`` are moved by that much noise.

    Args:
        resamples: How many times to repeat the fit.
        blocks: For rows that are not independent: a column whose groups are drawn whole, or a
            number of consecutive rows. A ``split`` by group or by time implies its own blocks.

    >>> x = np.linspace(-2, 2, 40)
    >>> result = stability({"x": x, "y": 2 * x - x**2 / 2}, "y", ["1", "x", "x**2", "x**3"])
    >>> result.frequency
    {1: 0.0, x: 1.0, x**2: 1.0, x**3: 0.0}
    """
    if isinstance(resamples, bool) or not (
        isinstance(resamples, Integral) and 1 <= resamples <= MOST_RESAMPLES
    ):
        raise EqdiscError(
            f"resamples must be a whole number from 1 to {MOST_RESAMPLES:,}, not {resamples!r}."
        )
    table = as_dataset(data)
    planned = plan(table, list_of(target), library, solver, **options)
    procedure, whole = _as_it_selects(planned, table)
    numbers = np.concatenate([selection.scan.rows.numbers for selection in whole])
    outliers = [
        row
        for selection in whole
        for row in selection.procedure.design.aside
        if procedure.needs_all_rows
    ]
    used = table.take(np.isin(table.row_numbers, [*numbers, *outliers] if outliers else numbers))
    if len(used) < 2:
        raise EqdiscError("One row cannot be resampled. Give at least two complete rows.")
    random = np.random.default_rng(procedure.seed)
    drawn, refit = refitter(without_undefined(procedure, used), whole, used, blocks, random)
    draws, notes = _draws(refit, (drawn.draw(random) for _ in range(resamples)))
    if drawn.count < _FEW_BLOCKS:
        notes.append(f"With only {drawn.count} {drawn.description}, the frequencies are rough.")
    if procedure.input_errors:
        moved = listed(list(procedure.input_errors))
        notes.append(f"In each resample, {moved} got further noise of the declared size.")
    if any(own.noise.scatter for own in procedure.design.treatments):
        notes.append("The scatter is uneven, so the rows were weighted by its estimated profile.")
    bound, chosen = procedure.design.bound, joined(procedure, whole) != 0
    results = {
        response.name: Stability(
            response.name,
            bound.terms,
            draws[:, :, index],
            [response.unit / unit for unit in bound.term_units],
            tuple(bound.terms[term] for term in np.flatnonzero(chosen[:, index])),
            drawn.description,
            (*procedure.notes, *notes, *_tie_notes(whole, response.name)),
        )
        for index, response in enumerate(procedure.design.responses)
    }
    return results[procedure.names[0]] if is_single(target) else Stabilities(results)


def _as_it_selects(procedure: Procedure, data: Dataset) -> tuple[Procedure, list[Selection]]:
    """The procedure under the noise model by which ``fit`` chooses, and what it chooses."""
    whole = selections(procedure, data)
    if len(whole) > 1 or procedure.needs_all_rows:
        return procedure, whole
    chooser = whole[0].chosen_by or whole[0]
    return chooser.procedure, [chooser]


def _draws(refit: Refit, all_counts: Iterable[Indices]) -> tuple[Floats, list[str]]:
    draws, failures = [], []
    for counts in all_counts:
        try:
            draws.append(refit(counts))
        except EqdiscError as error:
            failures.append(str(error))
    if not draws:
        raise EqdiscError(f"No resample could be fitted. {failures[0]}")
    note = f"{len(failures):,} more resamples could not be fitted, and are not counted. "
    return np.array(draws), [note + failure for failure in failures[:1]]


def _tie_notes(whole: Sequence[Selection], target: str) -> list[str]:
    selection = next(own for own in whole if target in own.procedure.names)
    design, response = selection.procedure.design, selection.procedure.names.index(target)
    used = set(design.positions(response, selection.supports[response]).tolist())
    tied = {column for tie in selection.solution.ties if used.intersection(tie) for column in tie}
    names = [design.bound.name(column % len(design.bound)) for column in sorted(tied)]
    note = tie_note(f"{listed(names)} depend on each other exactly")
    return [f"{note} No resample can, whatever the frequencies."] if names else []
