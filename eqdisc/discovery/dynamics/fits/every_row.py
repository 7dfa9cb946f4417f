"""Fitting a chosen model to every row of a long recording, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.trajectory import (
    StepSolver,
    TrajectoryFit,
    carried_over,
    free_factors,
    free_step,
    insist,
)
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.records.series import Piece
from eqdisc.discovery.dynamics.sides.sums import Model
from eqdisc.solvers.linear import triangular

# Rows times states squared in one block, which is what its memory grows with.
_BLOCK = 80_000
# The thinned fit steadies the first blocks, with too little weight to count its rows twice.
_STEADYING = 0.03


def fit_every_row(
    layout: Layout, thinned: Record, fit: TrajectoryFit, solve: StepSolver = free_step
) -> tuple[TrajectoryFit, Floats]:
    """A fit to thinned rows, moved to the optimum of all rows, and the triangle of their slopes."""
    known, model = _STEADYING * triangular(fit.sensitivities), fit.estimate.model
    squares, rows = 0.0, 0

    def step(known: Floats, centre: Model, model: Model, columns: Floats, target: Floats) -> Floats:
        pull = known @ (_constants(thinned, centre) - _constants(thinned, model))
        return solve(model, np.vstack([columns, known[:, : columns.shape[1]]]), np.r_[target, pull])

    for pieces in _blocks(layout.runs.pieces, block_rows(model)):
        record = layout.record(pieces)
        start = carried_over(record, replace(fit.estimate, model=model))
        block = insist(record, start, partial(step, known, model))
        known, model = triangular(np.vstack([known, block.sensitivities])), block.estimate.model
        squares, rows = squares + block.squares, rows + record.fine.rows
    # The errors will take their scale from the thinned fit's residual.
    scale = np.sqrt(fit.squares / thinned.fine.rows / (squares / rows))
    return replace(fit, estimate=replace(fit.estimate, model=model)), known * scale


def block_rows(model: Model) -> int:
    return max(_BLOCK // len(model) ** 2, 1000)


def _constants(record: Record, model: Model) -> Floats:
    """The model's constants, on the scales along which a fit steps."""
    inner = [
        constant if index in factor.shape.offsets else np.log(abs(constant))
        for factor in free_factors(record, model)
        for index, constant in enumerate(factor.constants)
    ]
    return np.concatenate([*(model[e].coefficients for e in record.roles.unknown), inner])


def _blocks(pieces: Sequence[Piece], most: int) -> Iterator[list[Piece]]:
    block: list[Piece] = []
    for piece in pieces:
        for rows in np.array_split(np.arange(len(piece.time)), -(-len(piece.time) // most)):
            if block and sum(len(other.time) for other in block) + len(rows) > most:
                yield block
                block = []
            block.append(piece.part(rows))
    yield block
