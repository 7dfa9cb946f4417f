"""Choosing terms in each resample: from the summaries of blocks if possible, else from its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eqdisc.analysis.procedures.repeatable import without_undefined
from eqdisc.analysis.procedures.request import RepeatRequest
from eqdisc.analysis.resampling.blocks import BlockSummaries, RowBlocks
from eqdisc.analysis.resampling.frequencies import Stability
from eqdisc.analysis.residuals import MOST_BLOCKS
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting import (
    Procedure,
    Selection,
    Split,
    Weighting,
    by_row_number,
    listed,
    settled,
    tie_note,
)
from eqdisc.noise import Correlation
from eqdisc.solvers import BestSubset, LeastSquares, Ridge, Summary, total
from eqdisc.units import convert

Refit: TypeAlias = Callable[[Indices], Floats]
"""From how often each block was drawn to Floats[term, response]."""
Summarised: TypeAlias = list[tuple[Indices, BlockSummaries]]
"""For each part of a split, the blocks that have rows in it, and the summaries of those rows."""

_LONG_TABLE = 2000
_MOST_SUMMARY_ENTRIES = 15_000_000


def term_stability(
    request: RepeatRequest, procedure: Procedure, blocks: str | int | None, resamples: int
) -> dict[str, Stability]:
    table, notes = request.table, list(procedure.notes)
    whole, correlation = _selections(procedure, table)
    if len(whole) == 1 and not procedure.needs_all_rows:
        # Resamples choose under the noise model by which the fit chose.
        whole = [whole[0].chosen_by or whole[0]]
        procedure = whole[0].procedure
    numbers = np.concatenate([selection.scan.rows.numbers for selection in whole])
    used = table.take(np.isin(table.row_numbers, numbers))
    if len(used) < 2:
        raise EqdiscError("One row cannot be resampled. Give at least two complete rows.")
    procedure = without_undefined(procedure, used)
    drawn, refit = _refitter(procedure, whole, used, blocks, correlation)
    draws, own_notes = drawn.repeated(refit, resamples, request)
    notes += [*own_notes, *_noise_notes(procedure)]
    is_selective = not isinstance(procedure.solver, LeastSquares | Ridge)
    if correlation is not None and is_selective and not procedure.assumptions.reweights:
        text = (
            "This solver takes the rows as independent, so drift can buy it a term in every "
            "resample. The default solver allows for the correlation."
        )
        notes.append(Note(text, "correlated noise"))
    bound, chosen = procedure.design.bound, _joined(procedure, whole) != 0
    return {
        response.name: Stability(
            response.name,
            bound.terms,
            np.array(draws)[:, :, index],
            [response.unit / unit for unit in bound.term_units],
            tuple(bound.terms[term] for term in np.flatnonzero(chosen[:, index])),
            drawn.description,
            (*notes, *_tie_notes(whole, response.name)),
        )
        for index, response in enumerate(procedure.design.responses)
    }


def _selections(procedure: Procedure, data: Dataset) -> tuple[list[Selection], Correlation | None]:
    """The selection behind each equation, one that serves several first; the widest correlation."""
    found = settled(procedure, data)
    correlations = [noise.correlation for own in found for noise in own.noises]
    widest = min(filter(None, correlations), key=lambda own: own.independent_rows, default=None)
    selections = dict.fromkeys(own.trial.selection for own in found)
    return sorted(selections, key=lambda selection: -len(selection.procedure.names)), widest


def _joined(procedure: Procedure, found: Sequence[Selection]) -> Floats:
    """Floats[term, response] of all the selections of one fit."""
    coefficients = np.zeros(procedure.allowed.shape)
    for selection in found:
        responses = [procedure.names.index(name) for name in selection.procedure.names]
        coefficients[:, responses] = selection.coefficients
    return coefficients


def _refitter(
    procedure: Procedure,
    whole: Sequence[Selection],
    data: Dataset,
    blocks: str | int | None,
    correlation: Correlation | None,
) -> tuple[RowBlocks, Refit]:
    """What is drawn, and the cheapest way to fit a draw."""
    first, design = whole[0], procedure.design
    keys = [data.values(name) for name in reversed(design.columns_needed(data))]
    drawn = RowBlocks.chosen(data, blocks, procedure.split)
    entries = (MOST_BLOCKS if drawn is None else drawn.count) * first.scan.summary.factor.size
    is_fixed = len(whole) == 1 and not procedure.needs_all_rows
    has_summaries = is_fixed and entries <= _MOST_SUMMARY_ENTRIES
    if is_fixed and first.problem.kept is not None:
        # Beside a misfit the fit keeps its essential terms, and so must each resample.
        procedure = replace(procedure, kept=design.gathered(first.problem.kept.astype(float)) > 0)
    if drawn is None and has_summaries and design.correlation is not None:
        drawn = RowBlocks(np.arange(min(len(data), MOST_BLOCKS)), "whitened rows", True)
        return drawn, _on_summaries(procedure, first, _whitened(first, drawn.count))
    if drawn is None and correlation is not None:
        drawn = RowBlocks.unless_chosen(data, keys, correlation)
    if has_summaries and len(data) >= _LONG_TABLE:
        drawn = drawn or _random_blocks(data, keys, procedure.seed)
        return drawn, _on_summaries(procedure, first, _by_block(first, data, drawn, keys))
    if len(whole) == 1:
        # The outliers are gone, and a row that is drawn often must not pass for one.
        assumptions = replace(procedure.assumptions, sets_aside=False)
        procedure = replace(procedure, assumptions=assumptions)
    singles = RowBlocks.unless_chosen(data, keys)
    drawn, random = drawn or singles, np.random.default_rng([procedure.seed, 1])

    def refit(counts: Indices) -> Floats:
        weights = counts[drawn.of_row].astype(float)
        own, moved = _perturbed(procedure, data, weights, singles.of_row, random)
        rows = moved.take(weights > 0)
        weighted = own.times(weights[weights > 0], rows.row_numbers, rows)
        if procedure.needs_all_rows or len(procedure.groups) > 1:
            return _joined(weighted, _selections(weighted, rows)[0])
        return weighted.select(rows).coefficients

    return drawn, refit


def _random_blocks(data: Dataset, keys: Sequence[Floats], seed: int) -> RowBlocks:
    """They stand for the rows of a long table. Each usual number of folds divides their number."""
    of_row = np.empty(len(data), np.intp)
    for block, positions in enumerate(Split(folds=MOST_BLOCKS).parts(data, keys, seed)):
        of_row[positions] = block
    return RowBlocks(of_row, "rows")


def _by_block(
    whole: Selection, data: Dataset, drawn: RowBlocks, keys: Sequence[Floats]
) -> Summarised:
    procedure, rows = whole.procedure, whole.scan.rows
    parts = [np.arange(len(data))]
    if procedure.solver.needs_folds:
        parts = procedure.split.parts(data, keys, procedure.seed)
    summarised = []
    for part in parts:
        ordered = part[np.argsort(drawn.of_row[part], kind="stable")]
        present, starts = np.unique(drawn.of_row[ordered], return_index=True)
        cells = (rows.take(positions) for positions in np.split(ordered, starts[1:]))
        summaries = [procedure.design.summary(cell, dict(whole.scan.excluded)) for cell in cells]
        summarised.append((present, BlockSummaries(summaries, whole.scan.summary)))
    return summarised


def _whitened(whole: Selection, count: int) -> Summarised:
    """The rows are independent once they have been whitened together, and are dealt only then.

    Whitening leaves what is known of a smooth term in a few rows at the ends, which a resample
    would often miss. A random rotation spreads it over all, and keeps the noise white.
    """
    from scipy.fft import dct

    procedure, targets = whole.procedure, len(whole.procedure.names)
    random, summaries = np.random.default_rng([procedure.seed, 1]), list[Summary]()
    for block, _ in procedure.design.blocks(whole.scan.rows, dict(whole.scan.excluded)):
        signs = random.choice([-1.0, 1.0], (len(block), 1))
        rotated = dct(block[np.argsort(block[:, -1])] * signs, axis=0, norm="ortho")
        cells = (rotated[start::count] for start in range(count))
        own = [Summary.of(cell[:, :-targets], cell[:, -targets:]) for cell in cells]
        summaries = [*map(total, zip(summaries, own, strict=True))] if summaries else own
    return [(np.arange(count), BlockSummaries(summaries, whole.scan.summary))]


def _on_summaries(procedure: Procedure, whole: Selection, summarised: Summarised) -> Refit:
    quick = replace(procedure, solver=BestSubset(effort=0))

    def refit(counts: Indices) -> Floats:
        parts = [
            summaries.weighted(counts[present].astype(float))
            for present, summaries in summarised
            if counts[present].any()
        ]
        found = replace(whole.scan, parts=parts)
        if procedure.solver == BestSubset():
            # When a quick search finds the same terms again, the rest would only try to prove it.
            coefficients = quick.solve(found).coefficients
            if np.array_equal(coefficients != 0, whole.coefficients != 0):
                return coefficients
        return procedure.solve(found).coefficients

    return refit


def _perturbed(
    procedure: Procedure,
    data: Dataset,
    counts: Floats,
    ranks: Indices,
    random: np.random.Generator,
) -> tuple[Procedure, Dataset]:
    """The inputs with their declared noise added once more, which doubles its variance.

    A row that is drawn twice counts twice in its inputs too, as it does in its target.
    """
    if not procedure.input_errors:
        return procedure, data
    moved, declared = {}, {}
    for name in (name for name in data.names if name in procedure.input_errors):
        sigma, unit = procedure.input_errors[name].deviations(data), data.unit(name)
        noise = sigma * random.standard_normal(len(data))[ranks]
        moved[name] = data.values(name) + convert(noise, unit.working, unit, difference=True)
        widened = sigma * np.sqrt(2 / np.maximum(counts, 1))
        declared[name] = Weighting(unit, by_row_number(widened, data))
    return replace(procedure, input_errors=declared), data.with_values(moved)


def _noise_notes(procedure: Procedure) -> Iterator[Note]:
    if procedure.input_errors:
        moved = listed(list(procedure.input_errors))
        yield Note(f"In each resample, {moved} got further noise of the declared size.", "errors")
    if any(own.noise.scatter for own in procedure.design.treatments):
        text = "The scatter is uneven, so the rows were weighted by its estimated profile."
        yield Note(text, "uneven scatter")


def _tie_notes(whole: Sequence[Selection], target: str) -> list[Note]:
    selection = next(own for own in whole if target in own.procedure.names)
    design, response = selection.procedure.design, selection.procedure.names.index(target)
    used = set(design.positions(response, selection.supports[response]).tolist())
    tied = {column for tie in selection.solution.ties if used.intersection(tie) for column in tie}
    names = [design.bound.name(column % len(design.bound)) for column in sorted(tied)]
    text = tie_note(f"{listed(names)} depend on each other exactly")
    note = Note(f"{text} No resample can, whatever the frequencies.", "inseparable")
    return [note] if names else []
