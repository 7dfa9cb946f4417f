"""The weak form of x' = f: rows of `left @ x - integral @ f`, and the covariance of their noise.

Between two samples, the change in x equals the integral of f. Weighting these identities by a test
function and adding them gives a row that needs no derivative of the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eqdisc.arrays import Floats, Indices
from eqdisc.observation.smoothing import neighbours, polynomial_weights

_STENCIL, _WIDE_STENCIL = 8, 12
# Noise may be magnified up to this share of the signal, and always as much as even sampling does.
_HARMLESS, _LEAST_MAGNIFICATION = 1e-3, 5.0
# A short, rough series gets half the order: it needs no more, and its ends would swing wildly.
_ROUGH, _SHORT = 0.02, 100


@dataclass(frozen=True)
class WeakForm:
    """Three sparse (rows, samples) operators. `error @ f` estimates the error of `integral @ f`."""

    left: sparse.csr_array
    integral: sparse.csr_array
    error: sparse.csr_array

    @property
    def rows(self) -> int:
        return int(self.left.shape[0])

    @cached_property
    def duration(self) -> Floats:
        """The time that each row integrates over."""
        return np.asarray(self.integral.sum(axis=1))

    @cached_property
    def gain(self) -> Floats:
        """The factor by which each row's left side scales the variance of white noise."""
        return np.asarray(self.left.multiply(self.left).sum(axis=1))

    def tested(self, functions: sparse.csr_array) -> "WeakForm":
        """The form whose rows are the given combinations of these rows."""
        return WeakForm(functions @ self.left, functions @ self.integral, functions @ self.error)

    def covariance(self, own: Floats, through: Floats) -> Floats:
        """The covariance of the rows of several equations, in LAPACK's lower band storage.

        Both arguments are (samples, equations, variables): how one deviation of each variable's
        noise moves an equation's own state, and its right-hand side. The equations of one row
        are adjacent, which keeps the band narrow.
        """
        samples, count, _ = own.shape
        mixed = -own @ through.mT
        products = np.concatenate([own @ own.mT, mixed, mixed.mT, through @ through.mT])
        blocks = self._overlaps @ products.reshape(4 * samples, count * count)
        # blocks[row, lag, e, f] pairs equation e of a row with equation f of a later row.
        blocks = blocks.reshape(self.rows, -1, count, count)
        depth = blocks.shape[1] * count
        band = np.zeros((self.rows, count, depth))
        for equation in range(count):
            below = blocks[:, :, equation].reshape(self.rows, depth)
            band[:, equation, : depth - equation] = below[:, equation:]
        return band.reshape(-1, depth).T

    @cached_property
    def _overlaps(self) -> sparse.csr_array:
        """Sample-by-sample products of each row's weights with those of the rows that follow."""
        touched = abs(self.left) + abs(self.integral)
        earlier, later = (touched @ touched.T).nonzero()
        lags = int((later - earlier).max()) + 1
        earlier = np.repeat(np.arange(self.rows), lags)
        later = earlier + np.tile(np.arange(lags), self.rows)
        padding = sparse.csr_array((lags, self.left.shape[1]))
        left, integral = (
            sparse.vstack([part, padding], format="csr") for part in (self.left, self.integral)
        )
        first, second = (
            sparse.hstack(parts, format="csr")
            for parts in ([left, left, integral, integral], [left, integral, left, integral])
        )
        return sparse.csr_array(first[earlier].multiply(second[later]))

    @cached_property
    def transposed(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        return self.left.T.tocsr(), self.integral.T.tocsr()


def joined(forms: Sequence[WeakForm]) -> WeakForm:
    """One form for several stretches, with no row that spans two of them."""
    parts = zip(*((form.left, form.integral, form.error) for form in forms), strict=True)
    return WeakForm(*(sparse.csr_array(sparse.block_diag(part, format="csr")) for part in parts))


def flow_form(time: Floats, noise: float) -> WeakForm:
    """One row for each interval, integrating a polynomial through the nearest samples.

    Where samples cluster, such a polynomial magnifies their relative `noise`. There it is fitted to
    more samples than it needs, and its degree is lowered until the magnification is harmless.
    """
    limit = max(_HARMLESS / noise, _LEAST_MAGNIFICATION)
    is_rough = noise > _ROUGH and len(time) < _SHORT
    size, step = min(_STENCIL // 2 if is_rough else _STENCIL, len(time)), np.diff(time)
    rules = [(size, size)] + [(_WIDE_STENCIL, terms) for terms in range(size, 2, -2)] + [(2, 2)]
    integral = error = sparse.csr_array((len(step), len(time)))
    pending = np.ones(len(step), dtype=bool)
    for width, terms in rules:
        weights = _quadrature(time, width, terms)
        taken = pending & (abs(weights).sum(axis=1) <= limit * step)
        finer = terms + 2 if terms + 2 <= len(time) else terms - 2
        rival = _quadrature(time, max(width, finer), finer)
        rows = sparse.diags_array(taken.astype(float), format="csr")
        integral, error = integral + rows @ weights, error + rows @ (rival - weights)
        if not (pending := pending & ~taken).any():
            break
    return WeakForm(_select(len(time), 1) - _select(len(time), 0), integral, error)


def map_form(time: Floats, noise: float) -> WeakForm:
    """Rows of x[n + 1] = f(x[n])."""
    now = _select(len(time), 0)
    return WeakForm(_select(len(time), 1), now, sparse.csr_array(now.shape))


def pointwise_form(time: Floats, noise: float) -> WeakForm:
    """Rows of v[n] = f(x[n]), for a measured derivative v."""
    identity = sparse.eye_array(len(time), format="csr")
    return WeakForm(identity, identity, sparse.csr_array(identity.shape))


def hat_functions(density: Floats) -> sparse.csr_array:
    """Overlapping triangles over a stretch's intervals, about `density` of them to an interval."""
    position = np.concatenate([[0.0], np.cumsum((density[1:] + density[:-1]) / 2)])
    last = int(position[-1])
    if last == 0:
        return sparse.csr_array(np.ones((1, len(density))))
    position *= last / position[-1]
    before = np.minimum(position.astype(np.intp), last - 1)
    share = position - before
    hats = _stencil_matrix(np.column_stack([1 - share, share]), before[:, None] + [0, 1], last + 1)
    hats.eliminate_zeros()
    return hats.T.tocsr()


def _quadrature(time: Floats, width: int, terms: int) -> sparse.csr_array:
    step = np.diff(time)[:, None]
    near = neighbours(np.arange(len(step)), width, len(time))
    offsets = (time[near] - time[:-1, None]) / step - 0.5
    orders = np.arange(1, terms + 1)
    weights = polynomial_weights(offsets, (0.5**orders - (-0.5) ** orders) / orders)
    return _stencil_matrix(weights * step, near, len(time))


def _select(samples: int, shift: int) -> sparse.csr_array:
    return sparse.eye_array(samples - 1, samples, k=shift, format="csr")


def _stencil_matrix(weights: Floats, columns: Indices, samples: int) -> sparse.csr_array:
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (len(weights), samples))
