"""Fits under changing weights: for errors in the inputs, for a robust loss, and for efficiency."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.estimation.trial import Assumptions, Trial, Tried
from eqdisc.noise import Loss, Noise, Residuals, nearest_points, robust_roots
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import squares

_MOST_STEPS = 200
_STEPS_OF_CHOICE = 2
"""How many of the steps towards the nearest points may still change the form."""
_NEAREST_SETTLED, _LOSS_SETTLED = 1e-7, 1e-5
"""The share of its scatter by which a curve may still move in the last step."""
WORTHWHILE = 4.0
"""The factor by which weights must lower some variance to be applied to the constants."""
_STILL_CLOSE = 1.5
"""The factor by which whitening may raise the squared error, so that the curve follows the rows."""


class Reweighted(NamedTuple, Generic[Tried]):
    trial: Tried
    applied: Sequence[Noise]
    converged: bool


def to_nearest_points(
    trial: Tried, applied: Sequence[Noise], assumptions: Assumptions
) -> Reweighted[Tried]:
    """York's iteration for errors in the inputs."""
    if not (deviations := assumptions.input_deviations):
        return Reweighted(trial, applied, True)
    for step in range(_MOST_STEPS):
        before, moved = trial.residuals, []
        for index, (fit, noise) in enumerate(zip(before, applied, strict=True)):
            nearest = nearest_points(fit, trial.curve(index), deviations, noise.keeps(fit.numbers))
            moved.append(replace(noise, nearest=nearest))
        trial, applied = trial.under(moved, afresh=step < _STEPS_OF_CHOICE), moved
        if step and _has_stopped(before, trial.residuals, applied, _NEAREST_SETTLED):
            return Reweighted(trial, applied, True)
    return Reweighted(trial, applied, False)


def under_loss(trial: Tried, applied: Sequence[Noise], loss: Loss) -> Reweighted[Tried]:
    """Iteratively reweighted least squares. Huber's convex loss leads the way for Tukey's."""
    converged = False
    for stage in dict.fromkeys(("huber", loss)):
        for _ in range(_MOST_STEPS):
            before = trial.residuals
            applied = [_pulled(stage, *pair) for pair in zip(before, applied, strict=True)]
            trial = trial.under(applied, afresh=False)
            if converged := _has_stopped(before, trial.residuals, applied, _LOSS_SETTLED):
                break
    return Reweighted(trial, applied, converged)


def worth_applying(trial: Trial, noise: Noise) -> Noise:
    """The parts of one response's noise whose weights would at least halve some error."""
    [fit], best = trial.residuals, noise.unweighted()
    choices = [replace(noise, correlation=None)] if noise.scatter else []
    # Whitening a misfit would match the slopes of the curve to the rows, and not its values.
    if noise.correlation and not noise.correlation.may_be_misfit and trial.spectra(0) is None:
        choices.append(noise)
    for weights in choices:
        old_variances, old_error = _outcome(fit, noise, best)
        new_variances, new_error = _outcome(fit, noise, weights)
        is_close = weights.correlation is None or new_error < _STILL_CLOSE * old_error
        if is_close and (old_variances > WORTHWHILE * new_variances).any():
            best = weights
    return best


def _outcome(fit: Residuals, noise: Noise, weights: Noise) -> tuple[Floats, float]:
    """Of a fit under some weights: the true variances of its constants, and its squared error."""
    whitener, kept = weights.whitener(fit), noise.weighed(fit)
    directions = Directions([whitener(fit.slopes).T])
    influence = directions.basis @ directions.images[0].T
    step = influence @ whitener(fit.observed - fit.prediction)
    left = kept.raw - step @ kept.weighted(kept.slopes)
    variances = squares(noise.whitener(fit).coloured(whitener.transposed(influence)).T)
    return variances, float(left @ left)


def _pulled(loss: Loss, fit: Residuals, noise: Noise) -> Noise:
    pulls = np.ones(len(fit))
    pulls[noise.keeps(fit.numbers)] = robust_roots(loss, replace(noise, pulls=None).weighed(fit))
    # Averaging damps the swings that a median scale can cause in small tables.
    return replace(noise, pulls=pulls if noise.pulls is None else (noise.pulls + 3 * pulls) / 4)


def _has_stopped(
    before: Sequence[Residuals], after: Sequence[Residuals], noises: Sequence[Noise], share: float
) -> bool:
    for old, new, noise in zip(before, after, noises, strict=True):
        old, new = noise.weighed(old), noise.weighed(new)
        moved = new.weighted(new.prediction - old.prediction)
        if not new.is_exact and moved @ moved > share**2 * (new.raw @ new.raw):
            return False
    return True
