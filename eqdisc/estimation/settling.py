"""Fitting and reading the noise in turn, until the two agree. Every entry point runs this loop.

The noise model always decides which terms are bought and how wide the errors are. The constants
themselves stay those of least squares, unless the model's weights would at least halve an error.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np

from eqdisc.errors import EqdiscError
from eqdisc.estimation.evidence import evidence
from eqdisc.estimation.reweighting import to_nearest_points, under_loss, worth_applying
from eqdisc.estimation.trial import Assumptions, Trial, Tried
from eqdisc.noise import (
    Noise,
    could_bend,
    proportional,
    suspects,
)
from eqdisc.noise.residuals import SAMPLE_ROWS

_MOST_ROUNDS = 6
_ABSORBING = 100
"""Up to this many rows, wrong terms can absorb every sign of relative scatter."""


@dataclass(frozen=True, eq=False)
class Settled(Generic[Tried]):
    """A fit, the noise that each response shows, and the part of it that the fit was made under."""

    trial: Tried
    noises: Sequence[Noise]
    applied: Sequence[Noise]
    converged: bool = True

    @property
    def evidence(self) -> float:
        return sum(map(evidence, self.trial.residuals, self.noises)) - self.trial.cost


def settle(first: Tried, assumptions: Assumptions) -> Settled[Tried]:
    """From a fit under the user's own weights to the final one."""
    plain = [Noise()] * len(first.residuals)
    best = _alternated(first, plain, assumptions)
    for opening in list(_other_openings(first, best, assumptions)):
        try:
            other = _alternated(first.under(opening, afresh=True), opening, assumptions)
        except EqdiscError:  # Without those rows, or under those weights, there is no fit.
            continue
        best = other if other.evidence > best.evidence + 1e-3 else best
    if not all(noise.is_white for noise in best.applied):
        applied = [own.unweighted() for own in best.applied]
        if len(applied) == 1:
            applied = [worth_applying(best.trial, best.noises[0])]
        if _kind(applied[0]) != _kind(best.applied[0]):
            best = replace(best, trial=best.trial.under(applied, afresh=False), applied=applied)
    if assumptions.loss == "squared":
        return best
    trial, _, converged = under_loss(best.trial, best.applied, assumptions.loss)
    return replace(best, trial=trial, converged=best.converged and converged)


def _alternated(trial: Tried, applied: Sequence[Noise], assumptions: Assumptions) -> Settled[Tried]:
    noises, previous = applied, None
    for round_number in range(_MOST_ROUNDS):
        trial, applied, converged = to_nearest_points(trial, applied, assumptions)
        noises = [
            assumptions.noise_of(fit, replace(before, nearest=own.nearest), trial.spectra(index))
            for index, (fit, before, own) in enumerate(
                zip(trial.residuals, noises, applied, strict=True)
            )
        ]
        wanted = _weights(noises, assumptions)
        is_same = all(_kind(new) == _kind(old) for new, old in zip(wanted, applied, strict=True))
        # The first scatter came from an unweighted fit, whose own error hides the quietest rows.
        is_ripe = trial.form == previous and (round_number > 1 or wanted[0].scatter is None)
        if (is_same and (wanted[0].is_white or is_ripe)) or round_number == _MOST_ROUNDS - 1:
            break
        if set(wanted[0].aside) - set(applied[0].aside):
            # A fit that wild rows have bent says little about the others' noise.
            noises = wanted = [Noise(noise.aside) for noise in wanted]
        previous, trial, applied = trial.form, trial.under(wanted, afresh=True), wanted
    if any(noise.aside != applied[0].aside for noise in noises):
        noises = [replace(noise, aside=applied[0].aside) for noise in noises]
    return Settled(trial, noises, applied, converged)


def _kind(noise: Noise) -> Hashable:
    along = noise.correlation and (noise.correlation.along,)
    return noise.aside, noise.scatter is None, along


def _weights(noises: Sequence[Noise], assumptions: Assumptions) -> list[Noise]:
    """Responses that share their rows lose the same ones, and are whitened alike."""
    if all(noise.is_white for noise in noises) and len(noises) == 1:
        return list(noises)
    aside = tuple(sorted({row for noise in noises for row in noise.aside}))
    if not assumptions.reweights:
        return [replace(noise.unweighted(), aside=aside) for noise in noises]
    correlations = [noise.correlation for noise in noises if noise.correlation]
    strongest = min(correlations, key=lambda own: own.independent_rows, default=None)
    alone = noises if len(noises) == 1 else [noise.unweighted() for noise in noises]
    return [replace(noise, aside=aside, correlation=strongest) for noise in alone]


def _other_openings(
    first: Trial, found: Settled[Tried], assumptions: Assumptions
) -> Iterator[list[Noise]]:
    """Accounts of the noise that a plain fit would hide, by bending to the rows that they blame."""
    fits, aside = first.residuals, found.applied[0].aside
    if assumptions.errors == "classical" or len(fits[0]) > SAMPLE_ROWS:
        return
    # A row can also hide by moving its inputs to where the curve is steep.
    may_hide = aside or assumptions.input_deviations or any(map(could_bend, fits))
    if assumptions.sets_aside and may_hide:
        is_suspect = np.any([suspects(fit) for fit in fits], axis=0)
        if (rows := tuple(fits[0].numbers[is_suspect].tolist())) and rows != aside:
            yield [Noise(rows)] * len(fits)
    [fit, *tied] = fits
    if assumptions.reweights and not tied and len(fit) < _ABSORBING and fit.roots is None:
        scatter = proportional(fit.observed[found.applied[0].keeps(fit.numbers)])
        if scatter and not fit.is_exact and not assumptions.input_deviations:
            yield [Noise(aside, scatter)]
