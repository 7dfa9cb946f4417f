"""The lasso paths of all the folds in step, which is several times faster than one by one.

Each fold's Gram matrix is swept on its active columns. Its target's column then holds their
least-squares coefficients and the others' overlaps with the residual, and its product with the
signed prices holds how both change with the penalty. That squares the condition number, so it
only scores penalties on well-conditioned folds; `path` gives the coefficients.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import lapack

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.penalised.path import STEPS_PER_COLUMN
from eqdisc.solvers.penalised.penalties import Penalties, on_share
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.summary import Summary

_LEAST_RECIPROCAL_CONDITION = 1e-5
"""Of the columns and the target together. The held-out errors then keep six digits or more."""
_MOST_ENTRIES = 200_000
"""Beyond about 200 columns in five folds, a sweep costs more than the steps that it replaces."""
_STEPS_AT_ONCE = 20


def lasso_scores(
    part: Part, scale: str, l1_values: Floats, l2: float, refit: bool
) -> Iterator[tuple[float, float]] | None:
    """For each ℓ1 penalty, the held-out error and the mean size; None if this way is unsafe."""
    if not part.is_plain or part.problem.folds is None or (refit and l2):
        return None
    folds, order = part.problem.folds(), np.flatnonzero(part.allowed[:, 0])
    if not 0 < len(folds) * len(order) ** 2 <= _MOST_ENTRIES:
        return None
    prepared = [_prepared(part, order, *fold, scale, l1_values, l2) for fold in folds]
    if not all(prepared):
        return None
    grams, held_out, prices, penalties = map(np.array, zip(*filter(None, prepared), strict=True))
    return _scores(_SweptGrams(grams, prices), held_out, penalties, refit)


def _prepared(
    part: Part,
    order: Indices,
    training: Summary,
    held_out: Summary,
    scale: str,
    l1_values: Floats,
    l2: float,
) -> Sequence[Floats] | None:
    """A fold's Gram matrix, its held-out factor, the price of each column, and its penalties."""
    fold, width = part.on(training), len(order)
    triangle = np.column_stack(fold.compressed(order))
    if len(triangle) <= width or not lapack.dtrcon(triangle)[0] > _LEAST_RECIPROCAL_CONDITION:
        return None
    share, penalties = training.total_weight / part.summary.total_weight, Penalties(fold, scale)
    l1_values, l2 = on_share(l1_values, l2, scale, share)
    gram = triangle.T @ triangle
    gram[range(width), range(width)] += l2 * penalties.l2_roots[order, 0] ** 2
    held = np.zeros((len(part.summary.sums), width + 1))
    held[: len(held_out.factor), :-1] = held_out.columns[:, order] / fold.norms[order]
    held[: len(held_out.factor), -1:] = (
        held_out.targets[:, part.target_indices] / part.target_scales
    )
    return gram[:-1], held, penalties.l1_weights[order, 0], l1_values[:, 0] / part.target_scales


def _scores(
    swept: "_SweptGrams", held_out: Floats, penalties: Floats, refit: bool
) -> Iterator[tuple[float, float]]:
    segments: list[tuple[Floats, Floats, Floats, Flags]] = []
    folds, done = np.arange(len(penalties))[:, None], 0
    while done < penalties.shape[1]:
        with np.errstate(all="ignore"):
            segments += [swept.advance() for _ in range(_STEPS_AT_ONCE)]
        ends, bases, slopes, active = map(np.array, zip(*segments, strict=True))
        if len(segments) > STEPS_PER_COLUMN * bases.shape[2]:
            ends[-1] = 0.0
        reached = int((penalties >= ends[-1][:, None]).all(axis=0).sum())
        own = penalties[:, done:reached]
        at = (ends[:, :, None] > own).sum(axis=0), folds
        coefficients = (bases[at] if refit else bases[at] + own[..., None] * slopes[at]) * active[
            at
        ]
        residuals = held_out[..., -1:] - held_out[..., :-1] @ coefficients.transpose(0, 2, 1)
        errors, sizes = (residuals**2).sum(axis=(0, 1)), active[at].sum(axis=2).mean(axis=0)
        yield from zip(errors.tolist(), sizes.tolist(), strict=True)
        done = reached


class _SweptGrams:
    """Floats[fold, column, column and then target], each swept on the columns that are active."""

    def __init__(self, grams: Floats, prices: Floats) -> None:
        self._grams, self._prices, self._folds = grams, prices, np.arange(len(grams))
        self._signed = np.zeros((*prices.shape, 1))
        self._is_active = np.zeros(prices.shape, dtype=bool)
        self._penalty = np.full(len(grams), np.inf)
        for column in np.flatnonzero(prices[0] == 0):
            self._sweep(np.full(len(grams), column))

    def advance(self) -> tuple[Floats, Floats, Floats, Flags]:
        """The end, base, slope and columns of the next segments. One enters or leaves at each."""
        base, is_active = self._grams[:, :, -1].copy(), self._is_active.copy()
        slope = (self._grams[:, :, :-1] @ self._signed)[:, :, 0]
        sides, size = np.sign(base), np.abs(base)
        # A column enters where its pull meets its price, and leaves where it would change sign.
        room = np.where(is_active, np.abs(slope), np.maximum(self._prices - sides * slope, 0.0))
        is_possible = np.where(is_active, sides * self._signed[:, :, 0] < 0, size > 0)
        events = np.where(is_possible, size / room, 0.0)
        columns = events.argmax(axis=1)
        chosen = self._folds, columns
        self._penalty = np.minimum(events[chosen], self._penalty)
        self._signed[:, :, 0][chosen] = (sides * self._prices * ~is_active)[chosen]
        self._sweep(columns)
        return self._penalty, base, slope, is_active

    def _sweep(self, columns: Indices) -> None:
        """The symmetric sweep, which a second one with the other sign undoes."""
        grams, folds = self._grams, self._folds
        rows = grams[folds, columns]
        pivots = rows[folds, columns]
        scaled = rows / pivots[:, None]
        grams -= rows[:, :-1, None] @ scaled[:, None]
        scaled *= np.sign(pivots)[:, None]
        scaled[folds, columns] = -1 / pivots
        grams[folds, columns], grams[folds, :, columns] = scaled, scaled[:, :-1]
        self._is_active[folds, columns] = pivots > 0
