"""Fitting and reading the noise in turn, until the two agree. Every entry point runs this loop.

The noise model always decides which terms are bought and how wide the errors are. The constants
themselves stay those of least squares, unless the model's weights would at least halve an error.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.estimation.evidence import evidence
from eqdisc.noise import (
    Curve,
    Loss,
    Noise,
    Residuals,
    Spectra,
    could_bend,
    nearest_points,
    noise_of,
    proportional,
    robust_roots,
    suspects,
)
from eqdisc.noise.residuals import SAMPLE_ROWS
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import squares

Errors: TypeAlias = Literal["auto", "classical", "robust"]

_MOST_ROUNDS = 6
_MOST_REWEIGHTINGS = 200
_ROUNDS_OF_CHOICE = 2
"""How many of the steps towards the nearest points may still change the form."""
_WORTHWHILE = 4.0
"""The factor by which weights must lower some variance to be applied to the constants."""
_STILL_CLOSE = 1.5
"""The factor by which whitening may raise the squared error, so that the curve follows the rows."""
_ABSORBING = 100
"""Up to this many rows, wrong terms can absorb every sign of relative scatter."""


@dataclass(frozen=True)
class Assumptions:
    """What the user said about the noise.

    Attributes:
        sets_aside: Whether outliers are left out.
        reweights: Whether the objective is eqdisc's to choose, and not that of a named method.
        input_deviations: The standard deviation of some inputs, on every row.
    """

    errors: Errors = "auto"
    loss: Loss = "squared"
    sets_aside: bool = True
    reweights: bool = False
    input_deviations: Mapping[str, Floats] = field(default_factory=dict)

    def noise_of(self, fit: Residuals, before: Noise, spectra: Spectra | None = None) -> Noise:
        is_modelled = self.errors != "classical"
        return noise_of(
            fit,
            before,
            sets_aside=self.sets_aside and is_modelled,
            lone=self.loss == "squared",
            is_modelled=is_modelled,
            spectra=spectra,
        )


class Trial(Protocol):
    """A fit of one response, or of several that share their rows, which can be made again."""

    @property
    def residuals(self) -> Sequence[Residuals]:
        """On every row, with the user's own weights, whatever the fit was made under."""

    @property
    def form(self) -> Hashable:
        """What was chosen, apart from the values of the constants."""

    @property
    def cost(self) -> float:
        """The odds against that form, in nats."""

    def under(self, noises: Sequence[Noise], afresh: bool) -> Self:
        """Fitted with these weights: from the beginning, or else only its constants."""

    def curve(self, response: int) -> Curve: ...

    def spectra(self, response: int) -> Spectra | None: ...


Tried = TypeVar("Tried", bound=Trial)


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
            applied = [
                _worth_applying(best.trial, replace(best.noises[0], nearest=applied[0].nearest))
            ]
        if _kind(applied[0]) != _kind(best.applied[0]):
            best = replace(best, trial=best.trial.under(applied, afresh=False), applied=applied)
    return best if assumptions.loss == "squared" else _under_loss(best, assumptions)


def _alternated(trial: Tried, applied: Sequence[Noise], assumptions: Assumptions) -> Settled[Tried]:
    noises, previous = applied, None
    for round_number in range(_MOST_ROUNDS):
        trial, applied, converged = _to_nearest_points(trial, applied, assumptions)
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
            noises = wanted = [noise.unweighted() for noise in wanted]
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
    if assumptions.sets_aside and (aside or any(map(could_bend, fits))):
        is_suspect = np.any([suspects(fit) for fit in fits], axis=0)
        if (rows := tuple(fits[0].numbers[is_suspect].tolist())) and rows != aside:
            yield [Noise(rows)] * len(fits)
    [fit, *tied] = fits
    if assumptions.reweights and not tied and len(fit) < _ABSORBING and fit.roots is None:
        scatter = proportional(fit.observed[found.applied[0].keeps(fit.numbers)])
        if scatter and not fit.is_exact and not assumptions.input_deviations:
            yield [Noise(aside, scatter)]


def _to_nearest_points(
    trial: Tried, applied: Sequence[Noise], assumptions: Assumptions
) -> tuple[Tried, Sequence[Noise], bool]:
    """York's iteration for errors in the inputs."""
    if not (deviations := assumptions.input_deviations):
        return trial, applied, True
    for step in range(_MOST_REWEIGHTINGS):
        before = trial.residuals
        applied = [
            replace(
                noise,
                nearest=nearest_points(
                    fit, trial.curve(index), deviations, noise.keeps(fit.numbers)
                ),
            )
            for index, (fit, noise) in enumerate(zip(before, applied, strict=True))
        ]
        trial = trial.under(applied, afresh=step < _ROUNDS_OF_CHOICE)
        if step and _has_stopped(before, trial.residuals, applied):
            return trial, applied, True
    return trial, applied, False


def _under_loss(start: Settled[Tried], assumptions: Assumptions) -> Settled[Tried]:
    """Iteratively reweighted least squares. Huber's convex loss leads the way for Tukey's."""
    trial, applied, converged = start.trial, start.applied, False
    for loss in dict.fromkeys(("huber", assumptions.loss)):
        for _ in range(_MOST_REWEIGHTINGS):
            before = trial.residuals
            applied = [_pulled(loss, *pair) for pair in zip(before, applied, strict=True)]
            trial = trial.under(applied, afresh=False)
            if converged := _has_stopped(before, trial.residuals, applied, 1e-5):
                break
    return replace(start, trial=trial, converged=start.converged and converged)


def _pulled(loss: Loss, fit: Residuals, noise: Noise) -> Noise:
    pulls = np.ones(len(fit))
    pulls[noise.keeps(fit.numbers)] = robust_roots(loss, replace(noise, pulls=None).weighed(fit))
    # Averaging damps the swings that a median scale can cause in small tables.
    return replace(noise, pulls=pulls if noise.pulls is None else (noise.pulls + 3 * pulls) / 4)


def _has_stopped(
    before: Sequence[Residuals],
    after: Sequence[Residuals],
    noises: Sequence[Noise],
    share: float = 1e-7,
) -> bool:
    """Whether each curve moved by a negligible share of its scatter."""
    for old, new, noise in zip(before, after, noises, strict=True):
        old, new = noise.weighed(old), noise.weighed(new)
        moved = new.weighted(new.prediction - old.prediction)
        if not new.is_exact and moved @ moved > share**2 * (new.raw @ new.raw):
            return False
    return True


def _worth_applying(trial: Trial, noise: Noise) -> Noise:
    [fit], plain = trial.residuals, noise.unweighted()
    best, scattered = plain, replace(noise, correlation=None)
    # Whitening a misfit would match the slopes of the curve to the rows, and not its values.
    is_noise = noise.correlation is not None and not noise.correlation.may_be_misfit
    for weights in (scattered, noise) if is_noise and trial.spectra(0) is None else (scattered,):
        if _kind(weights) != _kind(best):
            (old, old_squares), (new, new_squares) = (
                _outcome(fit, noise, own) for own in (best, weights)
            )
            is_close = weights.correlation is None or new_squares < _STILL_CLOSE * old_squares
            best = weights if is_close and (old > _WORTHWHILE * new).any() else best
    return best


def _outcome(fit: Residuals, noise: Noise, weights: Noise) -> tuple[Floats, float]:
    """Of a fit under some weights: the true variances of its constants, and its squared error."""
    whitener, kept = weights.whitener(fit), noise.weighed(fit)
    directions = Directions([whitener(fit.slopes).T])
    influence = directions.basis @ directions.images[0].T
    step = influence @ whitener(fit.observed - fit.prediction)
    left = kept.raw - step @ kept.weighted(kept.slopes)
    return squares(noise.whitener(fit).coloured(whitener.transposed(influence)).T), float(
        left @ left
    )
