"""Fitting a resample: from the summaries of blocks where that is possible, else from its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eqdisc.analysis.resampling.blocks import BlockSummaries, RowBlocks
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.fitting import (
    Procedure,
    Selection,
    Split,
    Weighting,
    by_row_number,
    settled,
)
from eqdisc.solvers import BestSubset
from eqdisc.units import convert

# From how often each block was drawn to Floats[term, response].
Refit: TypeAlias = Callable[[Indices], Floats]

# Random blocks of a long table stand for its rows. Each usual number of folds divides 120.
_RANDOM_BLOCKS = 120
_LONG_TABLE = 2000
_MOST_SUMMARY_ENTRIES = 15_000_000


def refitter(
    procedure: Procedure,
    whole: Sequence[Selection],
    data: Dataset,
    blocks: str | int | None,
    random: np.random.Generator,
) -> tuple[RowBlocks, Refit]:
    """What is drawn, and the cheapest way to fit a draw."""
    keys = [data.values(name) for name in reversed(procedure.design.columns_needed(data))]
    drawn = RowBlocks.chosen(data, blocks, procedure.split)
    entries = (_RANDOM_BLOCKS if drawn is None else drawn.count) * whole[0].scan.summary.factor.size
    is_long = len(data) >= _LONG_TABLE and entries <= _MOST_SUMMARY_ENTRIES
    if is_long and len(whole) == 1 and not procedure.needs_all_rows:
        if drawn is None:
            parts = Split(folds=_RANDOM_BLOCKS).parts(data, keys, procedure.seed)
            drawn = RowBlocks(np.empty(len(data), np.intp), "rows")
            for block, positions in enumerate(parts):
                drawn.of_row[positions] = block
        return drawn, _on_summaries(procedure, whole[0], data, drawn, keys)
    # Draws go by rank, so that the order of the file plays no part.
    ranks = np.argsort(np.lexsort(keys[::-1]))
    drawn = drawn or RowBlocks(ranks, "rows")
    return drawn, lambda counts: _on_rows(
        *_perturbed(procedure, data, ranks, random), counts[drawn.of_row]
    )


def joined(procedure: Procedure, found: Sequence[Selection]) -> Floats:
    """Floats[term, response] of all the selections of one fit."""
    coefficients = np.zeros(procedure.allowed.shape)
    for selection in found:
        responses = [procedure.names.index(name) for name in selection.procedure.names]
        coefficients[:, responses] = selection.coefficients
    return coefficients


def selections(procedure: Procedure, data: Dataset) -> list[Selection]:
    """The selection behind each equation of a fit. One that serves several comes first."""
    found = dict.fromkeys(own.trial.selection for own in settled(procedure, data))
    return sorted(found, key=lambda selection: -len(selection.procedure.names))


def _on_summaries(
    procedure: Procedure, whole: Selection, data: Dataset, drawn: RowBlocks, keys: Sequence[Floats]
) -> Refit:
    design, rows = procedure.design, whole.scan.rows
    parts = [np.arange(len(data))]
    if procedure.solver.needs_folds:
        parts = procedure.split.parts(data, keys, procedure.seed)
    prepared = []
    for part in parts:
        ordered = part[np.argsort(drawn.of_row[part], kind="stable")]
        present, starts = np.unique(drawn.of_row[ordered], return_index=True)
        cells = (rows.take(positions) for positions in np.split(ordered, starts[1:]))
        summaries = [design.summary(cell, dict(whole.scan.excluded)) for cell in cells]
        prepared.append((present, BlockSummaries(summaries, whole.scan.summary)))

    quick = replace(procedure, solver=BestSubset(effort=0))

    def refit(counts: Indices) -> Floats:
        drawn_parts = [
            summaries.weighted(counts[present].astype(float))
            for present, summaries in prepared
            if counts[present].any()
        ]
        found = replace(whole.scan, parts=drawn_parts)
        if procedure.solver == BestSubset():
            # When a quick search finds the same terms again, the rest would only try to prove it.
            coefficients = quick.solve(found).coefficients
            if np.array_equal(coefficients != 0, whole.coefficients != 0):
                return coefficients
        return procedure.solve(found).coefficients

    return refit


def _on_rows(procedure: Procedure, data: Dataset, counts: Indices) -> Floats:
    data, weights = data.take(counts > 0), counts[counts > 0].astype(float)
    weighted = procedure.times(weights, data.row_numbers, data)
    if procedure.needs_all_rows or len(procedure.groups) > 1:
        return joined(weighted, selections(weighted, data))
    return weighted.select(data).coefficients


def _perturbed(
    procedure: Procedure, data: Dataset, ranks: Indices, random: np.random.Generator
) -> tuple[Procedure, Dataset]:
    """The inputs with their declared noise added once more, which doubles its variance."""
    if not procedure.input_errors:
        return procedure, data
    moved, declared = {}, {}
    for name in (name for name in data.names if name in procedure.input_errors):
        sigma, unit = procedure.input_errors[name].deviations(data), data.unit(name)
        noise = sigma * random.standard_normal(len(data))[ranks]
        moved[name] = data.values(name) + convert(noise, unit.working, unit, difference=True)
        declared[name] = Weighting(unit, by_row_number(sigma * np.sqrt(2), data))
    return replace(procedure, input_errors=declared), data.with_values(moved)
