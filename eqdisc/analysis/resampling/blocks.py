"""Drawing bootstrap resamples of rows or of blocks, and summarising one without its rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TypeVar

import numpy as np
from scipy.linalg import blas, lapack

from eqdisc.analysis.procedures.request import RepeatRequest
from eqdisc.analysis.residuals import stretches
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Split
from eqdisc.noise import Correlation
from eqdisc.progress import progress_bar
from eqdisc.solvers import Summary, column_norms, nonzero_or_one, orthonormal, triangular

Result = TypeVar("Result")

_FEW_BLOCKS = 10
# A resample whose triangle is this ill-conditioned, relative to the whole, goes through QR.
_LEAST_RECIPROCAL_CONDITION = 1e-3
_FAR_FROM_SINGULAR = 1e-9


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """The rows that are drawn together.

    Attributes:
        of_row: The block of each row, numbered from 0 in a way that the file's order leaves alone.
        description: Their name in a sentence.
        is_correlated: Whether they were chosen because the noise is.
    """

    of_row: Indices
    description: str
    is_correlated: bool = False

    @classmethod
    def unless_chosen(
        cls, data: Dataset, keys: Sequence[Floats], correlation: Correlation | None = None
    ) -> "RowBlocks":
        """Single rows by their rank in some columns, or stretches if their noise is correlated."""
        if correlation is None:
            return cls(np.argsort(np.lexsort(keys[::-1])), "rows")
        along = "rows" if correlation.along is None else correlation.along
        return cls(stretches(data, correlation), f"stretches of {along}", is_correlated=True)

    @classmethod
    def chosen(cls, data: Dataset, blocks: str | int | None, split: Split) -> "RowBlocks | None":
        """The blocks that the user named or that the split implies; None for separate rows."""
        if blocks is None and split.kind == "group":
            blocks = split.column
        if isinstance(blocks, str):
            labels = data.labels(blocks)
            if (labels == "" if labels.dtype.kind == "U" else np.isnan(labels)).any():
                raise EqdiscError(f"Column {blocks!r} names the blocks, so none may be missing.")
            return cls._checked(np.unique(labels, return_inverse=True)[1], f"groups by {blocks}")
        if blocks is None and split.kind != "time":
            return None
        position = np.arange(len(data))
        if split.kind == "time":
            position = np.unique(data.values(str(split.column)), return_inverse=True)[1]
        length = math.isqrt(position.max() + 1) if blocks is None else blocks
        if isinstance(length, bool) or not isinstance(length, Integral) or length < 1:
            raise EqdiscError(f"blocks is a column's name or a number of rows, not {blocks!r}.")
        what = f"values of {split.column}" if split.kind == "time" else "rows"
        return cls._checked(position // int(length), f"blocks of {length:,} consecutive {what}")

    @classmethod
    def _checked(cls, of_row: Indices, description: str) -> "RowBlocks":
        if not of_row.any():
            raise EqdiscError(
                f"The {description} make a single block, so there is nothing to resample. "
                "Use smaller blocks."
            )
        return cls(of_row, description)

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def draw(self, random: np.random.Generator) -> Indices:
        """How often each block is drawn, in as many draws as there are blocks."""
        return np.bincount(random.integers(self.count, size=self.count), minlength=self.count)

    def repeated(
        self, refit: Callable[[Indices], Result], resamples: int, request: RepeatRequest
    ) -> tuple[list[Result], list[Note]]:
        """What ``refit`` makes of each draw, and notes on the drawing."""
        results, failures, random = [], [], np.random.default_rng(request.seed)
        with progress_bar("Resampling", request.options.get("progress")) as report:
            for done in range(resamples):
                try:
                    results.append(refit(self.draw(random)))
                except EqdiscError as error:
                    failures.append(str(error))
                report((done + 1) / resamples)
        if not results:
            raise EqdiscError(f"No resample could be fitted. {failures[0]}")
        notes = list(request.notes)
        if failures:
            text = f"{len(failures):,} more resamples could not be fitted, and are not counted."
            notes.append(Note(f"{text} {failures[0]}", "unproved"))
        if self.is_correlated:
            text = f"The residuals are correlated, so {self.description} were drawn."
            notes.append(Note(text, "correlated noise"))
        if self.count < _FEW_BLOCKS:
            text = f"With only {self.count} {self.description}, the figures are rough."
            notes.append(Note(text, "data"))
        return results, notes


class BlockSummaries:
    """The summaries of separate blocks, ready to be added up with any weights.

    With the blocks' factors stacked as QR, a resample's Gram matrix is R' (Σ countᵢ Qᵢ'Qᵢ) R. The
    middle is near the identity however ill-conditioned the columns are, so its Cholesky factor
    loses no digits.
    """

    def __init__(self, summaries: Sequence[Summary], whole: Summary) -> None:
        """``whole`` summarises these blocks, and perhaps others like them."""
        self._first = summaries[0]
        self._heights = [len(summary.factor) for summary in summaries]
        self._stack = np.concatenate([summary.factor for summary in summaries])
        self._rows = np.array([summary.rows for summary in summaries])
        self._sums = np.array([[*summary.sums, summary.total_weight] for summary in summaries])
        self._products: Floats | None = None
        if len(self._stack) >= 2 * self._stack.shape[1]:
            basis, self._triangle = _factorised(self._stack, triangular(whole.factor))
            pieces = np.split(basis, np.cumsum(self._heights)[:-1])
            self._products = np.array([(piece.T @ piece).ravel() for piece in pieces])

    def weighted(self, counts: Floats) -> Summary:
        """The summary of the rows of the blocks that were drawn, each weighted by its count."""
        sums = counts @ self._sums
        return replace(
            self._first,
            factor=self._factor(counts),
            rows=int(self._rows[counts > 0].sum()),
            sums=sums[:-1],
            total_weight=float(sums[-1]),
        )

    def _factor(self, counts: Floats) -> Floats:
        width = self._stack.shape[1]
        if self._products is not None:
            middle, failed = lapack.dpotrf((counts @ self._products).reshape(width, width).T)
            if not failed and lapack.dtrcon(middle)[0] > _LEAST_RECIPROCAL_CONDITION:
                factor: Floats = middle @ self._triangle
                return factor
        roots = np.repeat(np.sqrt(counts), self._heights)
        rows = self._stack[roots > 0] * roots[roots > 0, None]
        return triangular(rows) if len(rows) >= width else rows


def _factorised(rows: Floats, triangle: Floats) -> tuple[Floats, Floats]:
    """Q and R. Dividing by a known R is far faster than forming Q, and orthogonal enough."""
    if lapack.dtrcon(triangle / nonzero_or_one(column_norms(triangle)))[0] > _FAR_FROM_SINGULAR:
        return blas.dtrsm(1.0, triangle, rows, side=1), triangle
    basis = orthonormal(rows)
    return basis, np.triu(basis.T @ rows)
