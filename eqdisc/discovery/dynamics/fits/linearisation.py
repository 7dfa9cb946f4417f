"""Weak residuals of a model, linearised about estimated states and made independent.

With y the observations, x the estimated states and J the model's Jacobian, the residual is

    r = left y - integral (f(x) + J (y - x)),    Cov r = L S L' + slack,    L = left - integral J,

where S holds the noise variances. The covariance is banded, so one Cholesky factor whitens it in
linear time. The whitened sum of squares is, to first order, that of the best simulated trajectory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import Model, SideFactor, Sum, Term
from eqdisc.observation.weak_form import WeakForm
from eqdisc.solvers.linear import linear_part

_QUADRATURE_MARGIN = 3.0
# Keeps the factorisation alive when the band is singular to rounding.
_JITTER = 1e-13


class Slack(NamedTuple):
    """Errors that are not measurement noise. Rival models are compared under the same slack.

    `drift` is each equation's variance per unit time from process noise or missing terms. `rates`
    are right-hand sides (equations, samples) from which the quadrature error is estimated. Given
    a `tightness`, it is at most what the model's own rates make, and its variance is divided so.
    """

    drift: Floats
    rates: Floats
    tightness: float | None = None


@dataclass(frozen=True)
class Estimate:
    """A model, with the states and the slack about which it is linearised."""

    model: Model
    states: Floats
    slack: Slack

    def with_side(self, equation: int, side: Sum) -> "Estimate":
        return replace(self, model=(*self.model[:equation], side, *self.model[equation + 1 :]))

    def with_drift(self, drift: Floats) -> "Estimate":
        return replace(self, slack=self.slack._replace(drift=drift))


class BandedWhitener:
    """Makes residuals of shape (rows, equations, ...) independent, with unit variance."""

    def __init__(self, band: Floats, extra: Floats) -> None:
        band = band.copy(order="F")
        band[0] = band[0] * (1 + _JITTER) + extra.ravel()
        self.factor, failed = lapack.dpbtrf(band, lower=1, overwrite_ab=1)
        if failed or not np.isfinite(self.factor[0]).all():
            raise FloatingPointError("the residuals' covariance is not positive definite")

    @property
    def deviations(self) -> Floats:
        """Each residual's deviation, given those before it."""
        return np.asarray(self.factor[0])

    def whiten(self, residuals: Floats, transposed: bool = False) -> Floats:
        rows = self.factor.shape[1]
        columns = residuals.reshape(rows, residuals.size // rows)
        if not columns.size:
            return columns
        solved, _ = lapack.dtbtrs(self.factor, columns, uplo="L", trans="T" if transposed else "N")
        return np.asarray(solved)


class Linearisation:
    """The residuals (rows, equations) of some of a model's equations under one weak form."""

    def __init__(
        self, record: Record, form: WeakForm, estimate: Estimate, equations: Sequence[int]
    ) -> None:
        self.record, self.form, self.estimate, self.equations = record, form, estimate, equations
        self.values = record.values(estimate.states)
        self.targets = [record.roles.targets[equation] for equation in equations]
        sides = [estimate.model[equation] for equation in equations]
        self.rates, self.jacobian = self.values.slopes(sides, record.size * record.noisy)
        departure = record.observed - estimate.states
        corrected = self.rates.T + np.einsum("nev,vn->ne", self.jacobian, departure)
        self.residual = form.left @ record.observed[self.targets].T - form.integral @ corrected
        if not np.isfinite(self.residual).all():
            raise FloatingPointError("the model is undefined at these states")

        deviation = np.sqrt(record.variance.T)[:, None, :]
        own = np.eye(len(record.size))[self.targets] * deviation
        self.band = form.covariance(own, self.jacobian * deviation)
        self.quadrature = _quadrature_variance(form, estimate.slack.rates[list(equations)])
        if estimate.slack.tightness:
            least = np.minimum(self.quadrature, _quadrature_variance(form, self.rates))
            self.quadrature = least / estimate.slack.tightness

    def whitener(self, drift: Floats | None = None) -> BandedWhitener:
        drift = self.estimate.slack.drift if drift is None else drift
        wander = np.outer(self.form.duration, drift[list(self.equations)])
        return BandedWhitener(self.band, self.quadrature + wander)

    def floor(self, whitener: BandedWhitener) -> float:
        """The whitened sum of squares that rounding and quadrature leave to a perfect model."""
        # Such errors are smooth, so a coarse form averages none of them away.
        gain = self.form.gain * (self.record.fine.rows / self.form.rows)
        rounding = np.outer(gain, self.record.precision[self.targets] ** 2)
        return float((self.quadrature + rounding).ravel() @ whitener.deviations**-2)

    def columns(self, equation: int, terms: Sequence[Term]) -> Floats:
        """What each term contributes to the residuals: (rows, equations, terms)."""
        placed = np.zeros((*self.residual.shape, len(terms)))
        placed[:, self.equations.index(equation)] = self.form.integral @ self.values.matrix(terms).T
        return placed

    def sensitivities(self, equations: Sequence[int], factors: Sequence[SideFactor]) -> Floats:
        """Columns for the coefficients of `equations`, then for the constants of `factors`."""
        model = self.estimate.model
        parts = [self.columns(equation, model[equation].terms) for equation in equations]
        inner = np.zeros((*self.residual.shape, sum(len(f.constants) for f in factors)))
        for equation in equations if factors else ():
            tangents = self.values.tangents(model[equation], factors)
            inner[:, self.equations.index(equation)] = self.form.integral @ tangents.T
        return np.concatenate([*parts, inner], axis=2)

    def nearest_states(self, whitener: BandedWhitener, whitened: Floats) -> Floats:
        """The states closest to the observations that remove a whitened residual."""
        multipliers = whitener.whiten(whitened, transposed=True).reshape(self.residual.shape)
        left, integral = self.form.transposed
        pull = -np.einsum("nev,ne->vn", self.jacobian, integral @ multipliers)
        pull[self.targets] += (left @ multipliers).T
        states: Floats = self.record.observed - self.record.variance * pull
        return states


def _quadrature_variance(form: WeakForm, rates: Floats) -> Floats:
    # The estimate passes through zero where the error does not, so neighbours lend it theirs.
    error = np.abs(form.error @ rates.T)
    spread = error.copy()
    spread[1:] = np.maximum(spread[1:], error[:-1])
    spread[:-1] = np.maximum(spread[:-1], error[1:])
    return np.asarray((_QUADRATURE_MARGIN * spread) ** 2)


def least_squares(columns: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Coefficients and residual, or an exception where the columns are undefined."""
    coefficients, residual = linear_part(columns, target)
    if np.isnan(residual[0]):
        raise FloatingPointError("a column is not finite")
    return coefficients, residual
