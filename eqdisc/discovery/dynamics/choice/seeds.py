"""Scoring every seed term at once, as if its inner constants had already been refined."""

from collections.abc import Sequence

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.linearisation import least_squares
from eqdisc.discovery.dynamics.fits.regression import SideRegression, unit_columns
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Sum, Term

# A tangent speaks only for a change in its constant of up to this much.
_REACH = 1.5
_DEPENDENT = 1e-13


class Seeds:
    """The columns of the seeds and of their tangents along each inner constant."""

    def __init__(self, regression: SideRegression, terms: Sequence[Term]) -> None:
        self._regression = regression
        columns = regression.columns(terms)
        order = sorted(unit_columns(columns)[1], key=lambda i: -len(terms[i][-1].constants))
        self.terms = [terms[index] for index in order]
        # Layer 0 holds every column, and layer k the tangents of those with k constants or more.
        self._layers = [columns[:, order]]
        while owners := [t for t in self.terms if len(t[-1].constants) >= len(self._layers)]:
            tangents = regression.values.term_tangents(owners, len(self._layers) - 1)
            self._layers.append(np.nan_to_num(regression.whitened(tangents), posinf=0, neginf=0))
        self._products = {
            (a, b): np.einsum("mp,mp->p", first[:, : second.shape[1]], second)
            for a, first in enumerate(self._layers)
            for b, second in enumerate(self._layers)
            if a <= b
        }

    def squares(self, base: Sequence[Term], factors: Sequence[SideFactor]) -> Floats:
        """The sum of squares to expect from each seed with `base`, whose `factors` may move too."""
        regression = self._regression
        columns = regression.columns(base)
        if factors:
            side = Sum(tuple(base), least_squares(columns, regression.target)[0])
            columns = np.hstack([columns, regression.tangents(side, factors)])
        basis, triangle = np.linalg.qr(np.column_stack([columns, regression.target]))
        left: Floats = 1 - self._explained([basis.T @ layer for layer in self._layers])
        squares: Floats = triangle[-1, -1] ** 2 * np.maximum(left, 1e-10)
        return squares.clip(min=regression.target[-1] ** 2)

    def _explained(self, overlaps: Sequence[Floats]) -> Floats:
        """The share of the base's residual that each seed explains.

        `overlaps` hold each layer along an orthonormal basis of the base, and last of its residual.
        This is a Cholesky factorisation of each seed's small Gram matrix, for all seeds together.
        """
        explained = np.zeros(len(self.terms))
        lower: dict[tuple[int, int], Floats] = {}
        along: list[Floats] = []
        for b, overlap in enumerate(overlaps):
            own = slice(overlap.shape[1])
            for a in range(b + 1):
                inside = np.einsum("kp,kp->p", overlaps[a][:-1, own], overlap[:-1])
                entry = self._products[a, b] - inside
                entry -= sum(lower[c, a][own] * lower[c, b] for c in range(a))
                if a < b:
                    lower[a, b] = entry / lower[a, a][own]
            is_new = entry > _DEPENDENT * self._products[b, b]
            lower[b, b] = np.where(is_new, np.sqrt(np.abs(entry)), np.inf)
            earlier = sum(lower[c, b] * along[c][own] for c in range(b))
            along.append((overlap[-1] - earlier) / lower[b, b])
            step = np.abs(along[b] / lower[b, b] / (along[0] / lower[0, 0])[own])
            share = np.minimum(_REACH / np.nan_to_num(step, nan=np.inf), 1.0)
            explained[own] += along[b] ** 2 * share * (2 - share)
        return explained
