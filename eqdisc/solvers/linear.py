"""Dense kernels. LAPACK is called directly because its wrappers outweigh a small problem."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from eqdisc.arrays import Flags, Floats, Indices

EPSILON = float(np.finfo(np.float64).eps)
# Error of a sum, relative to the magnitudes summed, after evaluation and factorisation.
# Rounding errors of repeated values, as in a designed experiment, do not average out.
ROUNDING = 32 * EPSILON
# Columns are dependent when a combination of them cancels to this share of its magnitudes.
DEPENDENCE = 256 * EPSILON
PANEL = 16


def squares(matrix: Floats) -> Floats:
    """The sum of squares of each column."""
    total: Floats = np.einsum("ij,ij->j", matrix, matrix)
    return total


def column_norms(matrix: Floats) -> Floats:
    """Euclidean norms, also of columns whose squares overflow or underflow."""
    norms = np.sqrt(squares(matrix))
    extreme = (norms < 1e-140) | (norms > 1e140)
    if extreme.any():
        with np.errstate(over="ignore"):
            norms[extreme] = np.hypot.reduce(matrix[:, extreme], axis=0, initial=0.0)
    return norms


def nonzero_or_one(scales: Floats) -> Floats:
    """Scales that are safe to divide by: a column of zeros is left as it is."""
    return np.where(scales > 0, scales, 1.0)


@lru_cache(maxsize=256)
def _below_diagonal(rows: int, width: int) -> Flags:
    return np.tri(rows, width, -1, dtype=bool)


def triangular(matrix: Floats) -> Floats:
    """The R of a QR factorisation, with min(rows, columns) rows."""
    width = matrix.shape[1]
    height = min(matrix.shape)
    if height == 0:
        return np.zeros((0, width))
    # Searches often pass a factor again. Its first column shows that at next to no cost.
    if (
        height == len(matrix) > 1
        and not matrix[1, 0]
        and not matrix[_below_diagonal(*matrix.shape)].any()
    ):
        return matrix.copy()
    packed = lapack.dgeqrf(matrix)[0] if height < 48 else lapack.dgeqrt(PANEL, matrix)[0]
    if height * width > 10_000:
        return np.asarray(np.triu(packed[:height]))
    return np.where(_below_diagonal(height, width), 0.0, packed[:height])


def orthonormal(matrix: Floats) -> Floats:
    """The Q of a thin QR factorisation of a matrix that is not wide."""
    if matrix.shape[1] == 0:
        return matrix
    packed, reflectors = lapack.dgeqrf(matrix)[:2]
    basis: Floats = lapack.dorgqr(packed, reflectors)[0]
    return basis


def solve_upper(factor: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """Solve R x = b, or R' x = b, for an invertible upper triangle R."""
    if right.size == 0:
        return np.zeros(right.shape)
    solution: Floats = lapack.dtrtrs(factor, right, trans=int(transposed))[0]
    return solution


def invert_upper(factor: Floats) -> Floats:
    """The inverse of a triangle of unit-scale columns; a zero pivot counts as a rounding error."""
    if factor.size == 0:
        return factor
    inverse, singular = lapack.dtrtri(factor)
    if singular:
        return invert_upper(factor + np.diag(EPSILON * (factor.diagonal() == 0)))
    return np.asarray(inverse)


def is_independent(inverse: Floats) -> bool:
    """Whether unit columns are independent, given the inverse of their triangular factor.

    Column j of the inverse is the combination that leaves a unit remainder of column j, so
    this sees a dependence that holds only through cancellation, which the pivots do not show.
    """
    return bool(np.abs(inverse * DEPENDENCE).sum(axis=0).max(initial=0.0) < 1)


def drop_losses(inverse: Floats, projections: Floats) -> Floats:
    """How much the residual sum of squares grows when each column is left out alone."""
    with np.errstate(all="ignore"):
        losses = squares((inverse @ projections).T) / squares(inverse.T)
    return np.where(np.isfinite(losses), losses, 0.0)


@dataclass(frozen=True)
class LinearFit:
    """Least squares on independent unit columns; ``projections`` are the targets in their Q."""

    coefficients: Floats
    rss: float
    inverse: Floats
    projections: Floats


def fit_columns(columns: Floats, targets: Floats) -> LinearFit | None:
    """Least squares of each target on unit columns, or None if the columns are dependent."""
    size = columns.shape[1]
    if size > len(columns):
        return None
    factor = triangular(np.concatenate([columns, targets], axis=1))
    leading, projections, rest = factor[:size, :size], factor[:size, size:], factor[size:, size:]
    inverse = invert_upper(leading)
    if not is_independent(inverse):
        return None
    rss = float(np.vdot(rest, rest))
    return LinearFit(solve_upper(leading, projections), rss, inverse, projections)


def independent_columns(columns: Floats) -> Indices:
    """Positions of the unit columns that are not combinations of those before them."""
    height, width = columns.shape
    most = min(height, width)
    if is_independent(invert_upper(triangular(columns[:, :most]))):
        return np.arange(most)
    basis, inverse = np.zeros((most, height)), np.zeros((most, most))
    chosen: list[int] = []
    for index, column in enumerate(columns.T):
        rank = len(chosen)
        spanned = basis[:rank]
        along = spanned @ column
        remainder = column - along @ spanned
        # A second pass restores the orthogonality that cancellation cost the first.
        remainder -= (spanned @ remainder) @ spanned
        length = np.sqrt(remainder @ remainder)
        combination = inverse[:rank, :rank] @ along
        if length > DEPENDENCE * (1 + np.abs(combination).sum()):
            basis[rank] = remainder / length
            inverse[: rank + 1, rank] = np.append(-combination, 1.0) / length
            chosen.append(index)
            if rank + 1 == most:
                break
    return np.array(chosen, dtype=np.intp)


def basic_fit(columns: Floats, targets: Floats) -> tuple[Indices, LinearFit]:
    """Least squares on the earliest unit columns that span the rest, and their positions."""
    used = np.arange(columns.shape[1])
    fit = fit_columns(columns, targets)
    if fit is None:
        used = independent_columns(columns)
    # At the very edge of dependence two factorisations can disagree about the last column.
    while fit is None and (fit := fit_columns(columns[:, used], targets)) is None:
        inverse = invert_upper(triangular(columns[:, used]))
        used = np.delete(used, np.abs(inverse).sum(axis=0).argmax())
    return used, fit


def rounding_level(coefficients: Floats, targets: Floats) -> float:
    """The squared residual that rounding alone can put along one direction.

    It follows the magnitudes that are summed, which cancellation makes larger than the target.
    """
    magnitudes = np.abs(coefficients).sum(axis=0) + np.sqrt(squares(targets))
    return ROUNDING**2 * float(magnitudes @ magnitudes)


def linear_part(columns: Floats, target: Floats, rcond: float = 1e-13) -> tuple[Floats, Floats]:
    """The least-squares coefficients and residuals; NaN if any column is undefined."""
    with np.errstate(all="ignore"):
        norms = column_norms(columns)
        if not (np.isfinite(norms).all() and np.isfinite(target).all()):
            return np.full(columns.shape[1], np.nan), np.full(len(target), np.nan)
        norms = nonzero_or_one(norms)
        unit = columns / norms
        coefficients = np.linalg.lstsq(unit, target, rcond=rcond)[0]
        return coefficients / norms, target - unit @ coefficients
