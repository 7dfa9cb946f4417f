"""A small factor that stands in for all the rows of a least-squares problem."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate
from operator import add
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from eqdisc.arrays import Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.solvers.linear import (
    EPSILON,
    PANEL,
    column_norms,
    nonzero_or_one,
    solve_upper,
    triangular,
)

Block: TypeAlias = tuple[Floats, Floats | None]

SCALES = ("norm", "std", "rms", "none")
# A Gram matrix gives sums of squares to EPSILON * condition**2, here to about seven digits.
GRAM_CONDITION = 3e4
PIECE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Summary:
    """All that least squares needs of a weighted block A = [columns | targets].

    ``factor`` is an R with R'R = A'A: an upper triangle, or the rows themselves while there are
    fewer of them than A has columns. ``sums`` holds the weighted sum of each column of A, and
    ``total_weight`` the sum of the weights. Summaries of separate rows add.

    >>> x = np.arange(4.0)[:, None]
    >>> both = Summary.of(x[:2], 2 * x[:2]) + Summary.of(x[2:], 2 * x[2:])
    >>> both.rows, (both.factor.T @ both.factor).round(9).tolist()
    (4, [[14.0, 28.0], [28.0, 56.0]])
    """

    factor: Floats
    rows: int
    n_targets: int
    sums: Floats
    total_weight: float

    @staticmethod
    def of(columns: Floats, targets: Floats, root_weights: Floats | None = None) -> "Summary":
        """Summarise unweighted arrays that are in memory; ``targets`` may be one vector."""
        block = np.asfortranarray(np.column_stack([columns, targets]), dtype=np.float64)
        if root_weights is not None:
            block *= root_weights[:, None]
        return summarise(lambda: [(block, root_weights)], block.shape[1] - columns.shape[1])

    @property
    def n_columns(self) -> int:
        return len(self.sums) - self.n_targets

    @property
    def is_triangular(self) -> bool:
        return len(self.factor) == len(self.sums)

    @property
    def columns(self) -> Floats:
        """The part of the factor that stands in for the columns."""
        return self.factor[:, : self.n_columns]

    @property
    def targets(self) -> Floats:
        """The part of the factor that stands in for the targets."""
        return self.factor[:, self.n_columns :]

    @cached_property
    def norms(self) -> Floats:
        """The Euclidean norm of each column, then of each target."""
        return column_norms(self.factor)

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(
            _stack(self.factor, other.factor, is_triangle=other.is_triangular),
            self.rows + other.rows,
            self.n_targets,
            self.sums + other.sums,
            self.total_weight + other.total_weight,
        )

    def select(
        self, columns: ArrayLike | None = None, targets: ArrayLike | None = None
    ) -> "Summary":
        """The summary of some columns and targets, given as positions or flags; None is all."""
        of_targets = _positions(targets, self.n_targets)
        chosen = np.concatenate([_positions(columns, self.n_columns), self.n_columns + of_targets])
        factor = _compressed(self.factor[:, chosen])
        return Summary(factor, self.rows, len(of_targets), self.sums[chosen], self.total_weight)

    def residual_norms(self, coefficients: Floats) -> Floats:
        """The norm of each target's weighted residual under coefficients[column, target]."""
        return column_norms(self.targets - self.columns @ coefficients)


def summarise(blocks: Callable[[], Iterable[Block]], n_targets: int) -> Summary:
    """Fold weighted blocks of [columns | targets] into a summary, without changing or keeping any.

    Rows go through QR until they show that the columns are well conditioned, and the rest through
    the faster Gram product. If the whole belies its first rows, ``blocks`` is read again by QR.
    """
    summary = _read(blocks(), n_targets, allow_gram=True)
    summary = summary or _read(blocks(), n_targets, allow_gram=False)
    if summary is None:
        raise EqdiscError("There are no rows to fit. Pass a table with at least one complete row.")
    return summary


def fold_pairs(parts: Sequence[Summary]) -> list[tuple[Summary, Summary]]:
    """Each of two or more parts as (the sum of the others, itself), in 3 merges a part."""
    before = list(accumulate(parts[:-1]))
    after = list(accumulate(parts[:0:-1]))[::-1]
    others = [after[0], *map(add, before, after[1:]), before[-1]]
    return list(zip(others, parts, strict=True))


def total(parts: Iterable[Summary]) -> Summary:
    """The summary of the rows of one or more summaries."""
    return reduce(add, parts)


def column_scales(summary: Summary, scale: str = "norm") -> Floats:
    """What each column is divided by before a penalty applies.

    A constant column has no deviation, so "std" gives it its RMS. A column of zeros gets 1.

    >>> summary = Summary.of(np.array([[1.0, 3.0], [1.0, 4.0]]), np.zeros(2))
    >>> column_scales(summary, "std").round(9).tolist()
    [1.0, 0.5]
    """
    check_scale(scale)
    norms = summary.norms[: summary.n_columns]
    if scale == "none":
        return np.ones_like(norms)
    if scale == "norm":
        return nonzero_or_one(norms)
    rms = nonzero_or_one(norms / np.sqrt(summary.total_weight or 1.0))
    if scale == "rms":
        return rms
    variance_share = 1 - (summary.sums[: len(rms)] / (summary.total_weight or 1.0) / rms) ** 2
    return rms * np.sqrt(np.where(variance_share > 1024 * EPSILON, variance_share, 1.0))


def check_scale(scale: str) -> None:
    if scale not in SCALES:
        raise EqdiscError(f"Unknown scale {scale!r}. Use one of {', '.join(map(repr, SCALES))}.")


def _positions(selection: ArrayLike | None, count: int) -> Indices:
    if selection is None:
        return np.arange(count)
    chosen = np.asarray(selection)
    return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)


def _compressed(rows: Floats) -> Floats:
    return triangular(rows) if len(rows) >= rows.shape[1] else rows


def _stack(factor: Floats, rows: Floats, *, is_triangle: bool = False) -> Floats:
    """The factor of the rows behind ``factor`` together with further rows."""
    width = factor.shape[1]
    if len(factor) < width or len(rows) == 0:
        return _compressed(np.concatenate([factor, rows]) if len(factor) else rows.copy("K"))
    merged: Floats = lapack.dtpqrt(width if is_triangle else 0, min(PANEL, width), factor, rows)[0]
    return merged


def _pieces(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, cut to fit the cache, and with a first piece just tall enough for a pilot."""
    is_first = True
    for block, root_weights in blocks:
        start = 0
        while start < len(block):
            pilot_rows = max(512, 4 * block.shape[1])
            is_pilot = is_first and len(block) >= 2 * pilot_rows
            rows = slice(start, start + (pilot_rows if is_pilot else PIECE_ROWS))
            yield block[rows], None if root_weights is None else root_weights[rows]
            start, is_first = rows.stop, False


def _read(blocks: Iterable[Block], n_targets: int, *, allow_gram: bool) -> Summary | None:
    """One pass over the blocks; None if they are empty or the Gram product proved unsafe."""
    summary, gram, next_trial = None, None, 0
    for piece, root_weights in _pieces(blocks):
        width = piece.shape[1]
        if summary is None:
            summary = Summary(np.zeros((0, width)), 0, n_targets, np.zeros(width), 0.0)
        elif allow_gram and gram is None and summary.rows >= max(next_trial, 2 * width):
            gram, next_trial = _Gram.after(summary), 2 * summary.rows
        weights = np.ones(len(piece)) if root_weights is None else root_weights
        if gram is not None:
            gram.add(piece)
        summary = Summary(
            _stack(summary.factor, piece) if gram is None else summary.factor,
            summary.rows + len(piece),
            n_targets,
            summary.sums + weights @ piece,
            summary.total_weight + float(weights @ weights),
        )
    if summary is None or gram is None:
        return summary
    factor = gram.factor()
    return None if factor is None else replace(summary, factor=factor)


def _is_well_conditioned(triangle: Floats) -> bool:
    """Whether a Gram product of these columns keeps its digits and stays within float64."""
    norms = column_norms(triangle)
    if not (len(norms) and 1e-100 < norms.min() <= norms.max() < 1e100):
        return False
    unit = triangle / norms
    # The geometric mean of the two estimates bounds the spectral condition number.
    inverse_square = lapack.dtrcon(unit, norm="1")[0] * lapack.dtrcon(unit, norm="I")[0]
    return bool(inverse_square * GRAM_CONDITION**2 > 1)


class _Gram:
    """The Gram matrix of [columns | targets − columns @ pilot].

    A Gram matrix holds a residual only to the square root of EPSILON times the target. Taking
    away a pilot fit first leaves a target that is itself about as small as the residual.
    """

    def __init__(self, summary: Summary) -> None:
        size = summary.n_columns
        triangle = summary.columns[:size]
        self.pilot = solve_upper(triangle, summary.targets[:size])
        self.target_scales = nonzero_or_one(summary.norms[size:])
        rest = summary.targets[size:] / self.target_scales
        self.columns = triangle.T @ triangle
        self.cross = np.zeros_like(self.pilot)
        self.residuals = rest.T @ rest

    @staticmethod
    def after(summary: Summary) -> "_Gram | None":
        """A Gram matrix that continues the summary, if its rows show that to be safe."""
        is_safe = _is_well_conditioned(summary.columns[: summary.n_columns])
        return _Gram(summary) if is_safe and summary.norms.all() else None

    def add(self, piece: Floats) -> None:
        size = len(self.pilot)
        columns = piece[:, :size]
        with np.errstate(all="ignore"):
            residuals = (piece[:, size:] - columns @ self.pilot) / self.target_scales
            self.columns += columns.T @ columns
            self.cross += columns.T @ residuals
            self.residuals += residuals.T @ residuals

    def factor(self) -> Floats | None:
        """The triangular factor of [columns | targets], or None if digits were lost."""
        triangle, failed = lapack.dpotrf(self.columns)
        if failed or not np.isfinite(self.residuals).all() or not _is_well_conditioned(triangle):
            return None
        along = solve_upper(triangle, self.cross, transposed=True)
        rest = self.residuals - along.T @ along
        # A pilot that extrapolated badly leaves a remainder lost in the difference above.
        projections = along + triangle @ self.pilot / self.target_scales
        resolved = rest.diagonal() + EPSILON**2 * column_norms(projections) ** 2
        if (self.residuals.diagonal() > 1e4 * resolved).any():
            return None
        # Targets may depend on each other, so their remainder needs a semidefinite root.
        lengths = nonzero_or_one(np.sqrt(self.residuals.diagonal()))
        values, vectors = np.linalg.eigh(rest / lengths / lengths[:, None])
        corner = triangular(np.sqrt(values.clip(0))[:, None] * vectors.T * lengths)
        right = np.vstack([projections, corner]) * self.target_scales
        return np.hstack([np.vstack([triangle, np.zeros(along.T.shape)]), right])
