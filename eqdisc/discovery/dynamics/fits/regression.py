"""One equation's whitened weak form as a small regression, in which any term can be tried."""

from collections.abc import Sequence

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.discovery.dynamics.fits.linearisation import Linearisation, least_squares
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Sum, Term, adjustable, stepped
from eqdisc.solvers.linear import triangular

_MOST_STEPS = 25


class SideRegression:
    """`target` is to be explained by `columns(terms)`, with the other equations free to adjust.

    The last row holds what no term can explain, so the sum of squares never falls below the
    precision of the data.
    """

    def __init__(self, linear: Linearisation, equation: int, independent: float) -> None:
        self.values, self.independent = linear.values, independent
        self.is_patterned = 2 * independent < linear.form.rows
        self._integral = linear.form.integral
        model, place = linear.estimate.model, linear.equations.index(equation)
        others = [
            e for e in linear.equations if e != equation and e not in linear.record.roles.given
        ]
        factors = adjustable(term for other in others for term in model[other].terms)
        nuisance = linear.sensitivities(others, factors)

        rows = linear.form.rows
        slots = np.zeros((*linear.residual.shape, rows + 1))
        slots[np.arange(rows), place, np.arange(rows)] = 1.0
        slots[..., -1] = linear.residual
        slots[:, place, -1] += self._integral @ linear.rates[place]
        whitener = linear.whitener()
        whitened = whitener.whiten(np.concatenate([nuisance, slots], axis=2))
        if len(linear.equations) > 1:
            skipped = nuisance.shape[2]
            whitened = triangular(whitened)[skipped:, skipped:]
        reduced = np.zeros((rows + 1, rows + 1))
        reduced[: len(whitened)] = whitened
        self._mixing = reduced[:, :-1].copy()
        self.target = reduced[:, -1].copy()
        self.target[-1] = np.sqrt(self.target[-1] ** 2 + linear.floor(whitener))

    def whitened(self, samples: Floats) -> Floats:
        """The columns of functions that are given as one row of samples each."""
        return np.asarray(self._mixing @ (self._integral @ samples.T))

    def tangents(self, side: Sum, factors: Sequence[SideFactor]) -> Floats:
        return self.whitened(self.values.tangents(side, factors))

    def columns(self, terms: Sequence[Term]) -> Floats:
        return self.whitened(self.values.matrix(terms))

    def nats(self, squares: Floats | float) -> Floats:
        """The code length of a residual with this sum of squares."""
        return np.asarray(self.independent / 2 * np.log(squares))

    def fit(self, terms: Sequence[Term], held: Sequence[SideFactor] = ()) -> tuple[Sum, float]:
        """The fitted sum and its sum of squares. The constants of `held` factors stay put."""
        side, columns, residual = self._solve(tuple(terms))
        for _ in range(_MOST_STEPS):
            factors = adjustable(side.terms, but=held)
            if not factors:
                break
            tangents = self.tangents(side, factors)
            steps, promised = least_squares(np.hstack([columns, tangents]), residual)
            squares = residual @ residual
            if self.nats(squares) - self.nats(promised @ promised) < 0.05:
                break
            steps = steps[len(terms) :]
            steps /= max(1.0, np.abs(steps).max())
            for share in (1.0, 0.3, 0.05):
                try:
                    trial = self._solve(side.replaced(stepped(factors, share * steps)).terms)
                except FloatingPointError:
                    continue
                if trial[2] @ trial[2] < squares:
                    side, columns, residual = trial
                    break
            if self.nats(squares) - self.nats(residual @ residual) < 0.1:
                break
        return side, float(residual @ residual)

    def _solve(self, terms: tuple[Term, ...]) -> tuple[Sum, Floats, Floats]:
        columns = self.columns(terms)
        coefficients, residual = least_squares(columns, self.target)
        return Sum(terms, coefficients), columns, residual


def unit_columns(columns: Floats) -> tuple[Floats, Indices]:
    """The finite, non-zero columns scaled to unit norm, and their positions."""
    norms = np.linalg.norm(columns, axis=0)
    usable = np.flatnonzero(np.isfinite(norms) & (norms > 0))
    return columns[:, usable] / norms[usable], usable
