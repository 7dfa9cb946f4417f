"""The weak form of one partial differential equation, as an observation.

The residual r = left − Σ c·term has noise from every term, so its covariance C depends on the
coefficients. Minimising rᴴC⁻¹r with C kept up to date is the likelihood of errors in variables,
and noise in the terms then does not shrink their coefficients. Its slopes are the terms less the
part of their noise that the residual reveals. C is banded along time for each wave; correlations
between waves are left out of the fit, and are counted in its errors.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from eqdisc.arrays import Floats, Indices
from eqdisc.observation.field_columns import FieldColumn, WeakFields
from eqdisc.solvers.levenberg import Unknowns

Sum: TypeAlias = Mapping[FieldColumn, float]
_JITTER = 1e-10


@dataclass(frozen=True, eq=False)
class FieldObservation:
    """Its rows are whitened already, and should be zero. It has a coefficient for each term.

    Attributes:
        truncation: [wave, hat], a variance of the left side besides that of its noise.
    """

    weak: WeakFields
    left: Sum
    terms: Sequence[Sum]
    truncation: Floats
    roots = None

    @property
    def inputs(self) -> dict[str, Floats]:
        return {}

    @property
    def unknowns(self) -> Unknowns:
        free = np.full(len(self.terms), np.inf)
        return Unknowns(np.zeros(len(free), dtype=bool), -free, free)

    @cached_property
    def observed(self) -> Floats:
        return np.zeros_like(self.as_real(self.sides[0]))

    @cached_property
    def _columns(self) -> list[FieldColumn]:
        return list(dict.fromkeys(column for own in (self.left, *self.terms) for column in own))

    @cached_property
    def _weights(self) -> Floats:
        """[left and each term, column], with the steps of the grid."""
        table = [[own.get(c, 0.0) for c in self._columns] for own in (self.left, *self.terms)]
        steps = np.prod(self.weak.steps ** np.array([c.orders for c in self._columns]), axis=1)
        return np.asarray(table / steps)

    @cached_property
    def sides(self) -> Any:
        """[left and each term, wave, hat]."""
        return np.tensordot(self._weights, self.weak.columns(self._columns), 1)

    def as_real(self, rows: Any) -> Floats:
        """[..., row] from [..., wave, hat], so that complex unit noise becomes real unit noise."""
        waves = np.sqrt(2) * rows[..., ~self.weak.is_real, :]
        parts = [rows[..., self.weak.is_real, :].real, waves.real, waves.imag]
        return np.concatenate(parts, axis=-2).reshape(*rows.shape[:-2], -1)

    def linearised(self, points: Floats, by: Indices) -> Floats:
        return np.array([self.as_real(self._whitened(own)[0][[*by, -1]]) for own in points])

    def score_covariance(self, values: Floats) -> Floats:
        """That of slopes @ residual, with the correlations between waves."""
        table, root = self._whitened(values)
        pulls = _solved(root, table[:-1], "C") * np.where(self.weak.is_real, 1, 2)[:, None]
        totals: dict[object, Any] = defaultdict(float)
        for column, weight in self._active(values).items():
            cells = weight * self.weak.spread(pulls, column.orders)
            for key, response in self.weak.responses(column.function).items():
                totals[key] += (cells * response).reshape(len(values), -1)
        return np.asarray(sum(total @ total.T for total in totals.values()))

    def _active(self, values: Floats) -> dict[FieldColumn, float]:
        weights = np.append(1.0, -values) @ self._weights
        return {column: w for column, w in zip(self._columns, weights, strict=True) if w}

    def _root(self, active: Sum) -> Any:
        """The Cholesky factor of C, in LAPACK's lower band storage."""
        weak, pairs = self.weak, defaultdict(list)
        for a in active:
            for b in active:
                overlap = active[a] * active[b] * weak.overlap(a.orders[1:], b.orders[1:])
                pairs[a.orders[0], b.orders[0]].append(
                    (weak.moment(a.function, b.function), overlap)
                )
        band: Any = 0
        for orders, own in pairs.items():
            moments, overlaps = map(np.array, zip(*own, strict=True))
            band = band + (weak.hats.overlaps(*orders) @ moments.T) @ overlaps
        band = band.reshape(weak.hats.lags, weak.hats.count, -1).mT.reshape(weak.hats.lags, -1)
        band[0] += _JITTER * band[0] + (self.truncation * self._weights[0, 0] ** 2).ravel()
        root, failed = lapack.zpbtrf(band, lower=1)
        return root * np.nan if failed else root

    def _whitened(self, values: Floats) -> tuple[Any, Any]:
        """[each slope and then the prediction, wave, hat], and the factor that whitened them."""
        weak, active = self.weak, self._active(values)
        root = self._root(active)
        residual = _solved(root, self.sides[:1] - np.tensordot(values, self.sides[1:], 1))
        pull = _solved(root, residual, "C")[0].T
        revealed = np.zeros((len(self._columns), *pull.shape), complex)
        in_frames = {n: weak.hats.transposed[n] @ pull for n in {b.orders[0] for b in active}}

        @cache
        def in_hats(order: int, function: Any, other_order: int, other: Any) -> Any:
            noise = weak.moment(function, other)[:, None] * in_frames[other_order]
            return (weak.hats.matrices[order] @ noise.view(float)).view(complex)

        for (place, a), b in product(enumerate(self._columns), active):
            overlap = active[b] * weak.overlap(a.orders[1:], b.orders[1:])
            revealed[place] += overlap * in_hats(a.orders[0], a.function, b.orders[0], b.function)
        slopes = self.sides[1:] - np.tensordot(self._weights[1:], revealed, 1).mT
        return np.concatenate([_solved(root, slopes), -residual]), root


def _solved(root: Any, rows: Any, transposed: str = "N") -> Any:
    if not len(rows):
        return rows
    flat = rows.reshape(len(rows), -1).T
    return lapack.ztbtrs(root, flat, uplo="L", trans=transposed)[0].T.reshape(rows.shape)
