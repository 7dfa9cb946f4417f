"""Fitting a model's trajectories to the observations.

Each step solves the whitened weak form for the constants and then moves the states onto the
model's nearest trajectory (a Gauss-Helmert iteration). At convergence this is the least-squares fit
of simulated trajectories with free initial states, but as every sample anchors the solution it also
converges on chaotic, unstable and stiff systems, where shooting does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.drift import Misfit
from eqdisc.discovery.dynamics.fits.linearisation import (
    Estimate,
    Linearisation,
    Slack,
    least_squares,
)
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import Model, SideFactor, Sum, adjustable, stepped
from eqdisc.errors import EqdiscError

StepSolver: TypeAlias = Callable[[Model, Floats, Floats], Floats]
"""From a model and its whitened sensitivities and residual, the change in its constants."""

_MOST_STEPS, _TIGHTENINGS = 12, 3
_ROUGHLY = 0.1
# A step in an inner constant longer than this leaves the range of the linearisation.
_LONGEST_STEP = 0.5
# Drift to add until a fit converges, in multiples of the noise variance per sample.
_EXTRA_DRIFT = (1e-3, 1e-1, 1e1, 1e3, 1e6, 1e12, 1e18, 1e24)


@dataclass(frozen=True)
class TrajectoryFit:
    """`squares` is that of the whitened `residual`, with what the data's precision adds to it."""

    estimate: Estimate
    squares: float
    sensitivities: Floats
    residual: Floats


@dataclass(frozen=True)
class Choice:
    """A fitted model, and the fits of its close rivals.

    `misfit` describes the coarse weak form. Each of its rows stands for `detail` rows of the fit.
    """

    fit: TrajectoryFit
    misfit: Misfit
    detail: float
    rivals: Sequence[TrajectoryFit] = ()

    @property
    def evidence(self) -> float:
        return self.misfit.evidence * self.detail


def free_factors(record: Record, model: Model) -> list[SideFactor]:
    return adjustable(term for equation in record.roles.unknown for term in model[equation].terms)


def row_errors(record: Record, model: Model) -> tuple[Floats, Floats]:
    """For a map or measured derivatives: the left sides (equations, rows), and their errors."""
    values, form = record.values(record.observed), record.fine
    left = form.left @ record.observed[list(record.roles.targets)].T
    return left.T, (left - form.integral @ np.array([values.total(side) for side in model]).T).T


def free_step(model: Model, columns: Floats, target: Floats) -> Floats:
    return least_squares(columns, target)[0]


def no_step(model: Model, columns: Floats, target: Floats) -> Floats:
    return np.zeros(columns.shape[1])


def fit_trajectories(
    record: Record, start: Estimate, give_up: float = np.inf, solve: StepSolver = free_step
) -> TrajectoryFit | None:
    """The converged fit, or None if it fails or its sum of squares will stay above `give_up`."""
    estimate, previous = start, np.inf
    rows = record.fine.rows * len(record.roles.unknown)
    for _ in range(_MOST_STEPS):
        try:
            fit = _step(record, estimate, solve)
        except FloatingPointError:
            return None
        change = abs(previous - fit.squares)
        if fit.squares - 3 * change > give_up:
            return None
        if change < 0.1 * fit.squares / rows:
            break
        estimate, previous = fit.estimate, fit.squares
    allowed = 5 * fit.squares / rows
    if start.slack.tightness:  # A miss far above the noise need only be known roughly.
        allowed += _ROUGHLY * max(fit.squares - 2 * rows, 0.0)
    return fit if change < allowed and _is_sound(record, fit.estimate) else None


def fit_simulations(
    record: Record, start: Estimate, give_up: float = np.inf
) -> TrajectoryFit | None:
    """A fit with no drift, and no more error of quadrature than there is: one of simulated runs."""
    slack = Slack(0 * start.slack.drift, start.slack.rates, tightness=1.0)
    fit, tightness = fit_trajectories(record, replace(start, slack=slack), give_up), 1.0
    # A miss far above the noise would spread into the slack as well, unless that shrinks with it.
    for _ in range(_TIGHTENINGS):
        if fit is None:
            break
        errors = (record.observed - fit.estimate.states)[record.noisy]
        is_simulated = np.sum(errors**2 / record.variance[record.noisy]) > 0.9 * fit.squares
        level = fit.squares / (record.fine.rows * len(record.roles.unknown))
        if is_simulated or level < 4 * tightness:
            break
        tightness = level
        start = replace(fit.estimate, slack=slack._replace(tightness=tightness))
        fit = fit_trajectories(record, start)
    return fit


def carried_over(record: Record, start: Estimate, like: TrajectoryFit | None = None) -> Estimate:
    """An estimate that may come from a record with other rows, and with the drift of `like`."""
    if like is not None:
        start = start.with_drift(like.estimate.slack.drift)
    if start.states.shape == record.smoothed.shape:
        return start
    values = record.values(record.smoothed)
    rates = np.nan_to_num([values.total(side) for side in start.model])
    return Estimate(start.model, record.smoothed, Slack(start.slack.drift, rates))


def insist(record: Record, start: Estimate, solve: StepSolver = free_step) -> TrajectoryFit:
    """A fit with as much extra drift as it takes. The more there is, the less the states move."""
    noise = record.variance[list(record.roles.targets)].mean(axis=1)
    noise[list(record.roles.given)] = 0.0
    unit = noise / np.median(record.fine.duration)
    for extra in (0.0, *_EXTRA_DRIFT):
        if fit := fit_trajectories(
            record, start.with_drift(start.slack.drift + extra * unit), solve=solve
        ):
            return fit
    try:
        return replace(_step(record, start, no_step), estimate=start)
    except FloatingPointError:
        raise EqdiscError(
            "The chosen terms are undefined on some rows, so no trajectory could be fitted. Pass "
            "a library of terms that are defined on every row."
        ) from None


def _is_sound(record: Record, estimate: Estimate) -> bool:
    """False where the model is undefined, or so steep that any residual would pass for noise."""
    form, values, targets = record.fine, record.values(estimate.states), list(record.roles.targets)
    rates = np.array([values.total(side) for side in estimate.model])
    defect = form.left @ estimate.states[targets].T - form.integral @ rates.T
    changes = np.linalg.norm(form.left @ record.observed[targets].T, axis=0)
    rounding = record.precision[targets] * np.sqrt(form.rows)
    return bool((np.linalg.norm(defect, axis=0) <= 2 * changes + rounding).all())


def _step(record: Record, estimate: Estimate, solve: StepSolver) -> TrajectoryFit:
    model, unknown = estimate.model, record.roles.unknown
    linear = Linearisation(record, record.fine, estimate, range(len(model)))
    whitener, factors = linear.whitener(), free_factors(record, model)
    columns = whitener.whiten(linear.sensitivities(unknown, factors))
    target = whitener.whiten(linear.residual)[:, 0]
    change = solve(model, columns, target)

    ends = np.cumsum([len(model[equation].terms) for equation in unknown])
    *outer, inner = np.split(change, ends)
    if (longest := np.abs(inner).max(initial=0.0)) > _LONGEST_STEP:
        inner *= _LONGEST_STEP / longest
        rest = target - columns[:, ends[-1] :] @ inner
        change[: ends[-1]] = solve(model, columns[:, : ends[-1]], rest)
    residual = target - columns @ change
    sides, moved = list(model), stepped(factors, inner)
    for equation, part in zip(unknown, outer, strict=True):
        terms, coefficients = model[equation]
        sides[equation] = Sum(terms, coefficients + part).replaced(moved)
    states = linear.nearest_states(whitener, residual)
    squares = float(residual @ residual) + linear.floor(whitener)
    return TrajectoryFit(Estimate(tuple(sides), states, estimate.slack), squares, columns, residual)
