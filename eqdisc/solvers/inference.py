"""Covariances and refinement of fitted coefficients, given which of them are non-zero."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from scipy.linalg import lapack

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.levenberg import triangles_of
from eqdisc.solvers.linear import DEPENDENCE, column_norms, nonzero_or_one, squares, triangular

_HALF_PRECISION = 2.0**32
_TALL = 500
"""From about so many rows, a QR before the SVD pays."""


class Directions:
    """The ways in which the coefficients of jointly fitted targets can move.

    With A the weighted columns in use, the directions B make A @ B orthonormal. In them, the
    coefficients move by the projection of the noise, so every covariance is B @ cov(score) @ B'.

    Args:
        columns: For each target, its weighted columns in use, or their summary's.
        weights: What each target's residual is multiplied by in the joint objective.
        fixed: Rows over the stacked coefficients whose values the constraints hold fixed.
    """

    def __init__(
        self, columns: Sequence[Floats], weights: Floats | None = None, fixed: Floats | None = None
    ) -> None:
        self.weights = np.ones(len(columns)) if weights is None else weights / weights.max()
        ends = list(accumulate(block.shape[1] for block in columns))
        self.slices = [slice(end - b.shape[1], end) for end, b in zip(ends, columns, strict=True)]
        # A column so small that its inverse would overflow is as good as zero.
        norms = [np.where((own := column_norms(block)) > 1e-280, own, 1.0) for block in columns]
        scales = np.concatenate([own * w for own, w in zip(norms, self.weights, strict=True)])
        if len(columns) == 1:
            stacked = columns[0] / norms[0]
        else:
            from scipy.linalg import block_diag

            units = (block / own for block, own in zip(columns, norms, strict=True))
            stacked = block_diag(*(triangular(block) for block in units))
        if fixed is None or not fixed.size:
            basis = _whitening(stacked)
            self.undetermined = len(scales) - basis.shape[1]
        else:
            free = _null_space(fixed / scales)
            basis = free @ _whitening(stacked @ free)
            self.undetermined = free.shape[1] - basis.shape[1]
        self._scales = scales
        self.basis: Floats = basis / scales[:, None]
        self.images = [self.project(target, block) for target, block in enumerate(columns)]

    def project(self, target: int, columns: Floats) -> Floats:
        """One target's weighted columns, along the directions."""
        # Transposed twice, so that each direction lies in one stretch of memory.
        along: Floats = ((self.basis[self.slices[target]] * self.weights[target]).T @ columns.T).T
        return along

    def leverage(self, target: int, columns: Floats) -> Floats:
        """For each row, the share of its fitted value that it decides itself."""
        return squares(self.project(target, columns).T)

    def is_undetermined(self) -> Flags:
        """The coefficients that can change without any effect, if nothing is constrained."""
        directions = self.basis * self._scales[:, None]
        return squares((directions / column_norms(directions)).T) < 1 - 1e-8

    def fitted_counts(self) -> Floats:
        """How many coefficients each target's rows pay for; tied targets share theirs."""
        return np.array([round(float(np.vdot(image, image)), 3) for image in self.images])

    def correction(self, gradient: Floats) -> Floats:
        """One step of iterative refinement towards the least-squares coefficients."""
        return self.basis @ (self.basis.T @ gradient)

    def even_factor(self, noise: Floats) -> Floats:
        """A factor of the covariance if every row's noise has this covariance between targets."""
        if len(noise) == 1:
            return self.basis * float(np.sqrt(noise[0, 0]))
        images = [image * weight for image, weight in zip(self.images, self.weights, strict=True)]
        stacked = np.array(images)
        mixed = np.tensordot(noise, stacked, axes=1)
        return self.factor(np.tensordot(stacked, mixed, axes=([0, 1], [0, 1])))

    def factor(self, score_covariance: Floats) -> Floats:
        """A factor of the coefficients' covariance, given that of the scores."""
        if not np.isfinite(score_covariance).all():
            return self.basis * np.nan
        values, vectors = np.linalg.eigh(score_covariance)
        root: Floats = vectors * np.sqrt(values.clip(0))
        return self.basis @ root


def _whitening(columns: Floats) -> Floats:
    """W such that columns @ W is an orthonormal basis of their span."""
    if not columns.size:
        return np.zeros((columns.shape[1], 0))
    if len(columns) > 4 * columns.shape[1] + _TALL:
        columns = triangles_of(columns.T[None])[0]
    _, values, right, _ = lapack.dgesvd(columns, full_matrices=0)
    rank = int((values > DEPENDENCE * values[0]).sum())
    whitening: Floats = right[:rank].T / values[:rank]
    return whitening


def _null_space(rows: Floats) -> Floats:
    from scipy.linalg import null_space

    basis: Floats = null_space(rows / nonzero_or_one(column_norms(rows.T))[:, None], rcond=1e-12)
    # A coefficient that is held fixed has no error at all, not one of rounding size.
    basis[column_norms(basis.T) < 1e-14] = 0.0
    return basis


def accurate_product(columns: Floats, residual: Floats) -> Floats:
    """columns' @ residual, which cancels almost wholly at the optimum, to twice the precision.

    Each side is split into a head of about 20 bits, whose products sum exactly, and a small rest.
    """
    head, residual_head = _head(columns), _head(residual)
    rest = residual @ (columns - head) + (residual - residual_head) @ head
    product: Floats = residual_head @ head + rest
    return product


def _head(values: Floats) -> Floats:
    shift = np.abs(values).max(axis=0, initial=0.0) * (4 * _HALF_PRECISION)
    head: Floats = (values + shift) - shift
    return head
