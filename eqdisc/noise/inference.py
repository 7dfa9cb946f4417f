"""Reading the noise from the residuals of a fit."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from eqdisc.noise.correlation import Finding, correlation_in, may_be_correlated
from eqdisc.noise.model import Noise
from eqdisc.noise.outliers import wild_rows
from eqdisc.noise.residuals import SHORT_TABLE, Residuals
from eqdisc.noise.scatter import OBSERVED, Growth, uneven_scatters
from eqdisc.noise.spectrum import Bands, orderings_of

Spectra: TypeAlias = Callable[[Noise], Mapping[str | None, Bands]]
"""The bands of the weighted residuals of a whole table, along each ordering."""

_FEWEST_SPARE = 6
_SLIGHT = 0.1
_MOST_RESTRICTED = 40
"""With more constants, allowing for what they absorb would take longer than fitting them."""


def noise_of(
    fit: Residuals,
    before: Noise | None = None,
    *,
    sets_aside: bool = True,
    lone: bool = True,
    is_modelled: bool = True,
    reweights: bool = True,
    spectra: Spectra | None = None,
) -> Noise:
    """The likeliest noise, given a fit on every row, including any that ``before`` sets aside.

    Args:
        sets_aside: Whether outliers are sought; if not, those of ``before`` stay as they are.
        lone: Whether only lone outliers are set aside, or all wild rows.
        is_modelled: Whether scatter may be uneven and rows correlated.
        reweights: Whether the scatter will weight the next fit, or only widen the errors.
        spectra: For a table of which ``fit`` holds only an excerpt.
    """
    before = before or Noise()
    noise = Noise(
        _outliers(fit, before, lone) if sets_aside else before.aside, nearest=before.nearest
    )
    even = noise.weighed(fit)
    level = math.sqrt(even.misfit @ even.misfit / even.spare) if even.spare > 0 else math.nan
    noise = replace(noise, level=level)
    if not is_modelled or even.is_exact or even.spare < 3:
        return noise
    choices = [(noise, even, 0.0)]
    for uneven in () if even.is_declared else uneven_scatters(even, before.scatter is None):
        scattered = replace(noise, scatter=uneven.scatter, cost=uneven.cost)
        weighed = scattered.weighed(fit)
        level = math.sqrt(weighed.misfit @ weighed.misfit / weighed.spare)
        # The scatter was judged on a sample, and a correlation is judged on every row.
        gain = (uneven.gain + uneven.cost) * len(even) / len(even.sample()) - uneven.cost
        choices.append((replace(scattered, level=level), weighed, gain))
    # A misfit is larger in some places than in others, so each choice gets its own correlation.
    best, most = noise, 0.0
    for own, weighed, gain in choices:
        if found := correlation_in(spectra(own)) if spectra else _correlation(weighed):
            level, cost = math.sqrt(found.variance), own.cost + found.cost
            own = replace(own, correlation=found.correlation, level=level, cost=cost)
            gain += found.gain
            if own.scatter and not _go_together(own, weighed, reweights):
                continue
        if gain > most:
            best, most = own, gain
    # New weights can clear a row among the noisy ones, and expose one among the quiet ones.
    is_new = sets_aside and best.scatter is not None and before.scatter is None
    if is_new and _outliers(fit, best, lone) != best.aside:
        return noise_of(fit, best, lone=lone, reweights=reweights, spectra=spectra)
    return best


def _go_together(noise: Noise, weighed: Residuals, reweights: bool) -> bool:
    """Whether uneven scatter can be believed beside a correlation.

    Residuals divided by the measured value are smooth wherever a law predicts nothing. And a
    misfit is no guide to weights, unless it is a small share of the target throughout.
    """
    assert noise.scatter is not None and noise.correlation is not None
    if noise.scatter.along == OBSERVED:
        return False
    is_slight = isinstance(noise.scatter, Growth) and misses_slightly(weighed)
    return is_slight or not reweights or not noise.correlation.may_be_misfit


def misses_slightly(fit: Residuals) -> bool:
    return bool(
        np.mean(np.abs(fit.misfit) > _SLIGHT * np.abs(fit.weighted(fit.observed))) < _SLIGHT
    )


def _outliers(fit: Residuals, noise: Noise, lone: bool) -> tuple[int, ...]:
    """A row on which the law is undefined can only be one that was set aside, and stays so."""
    undefined: tuple[int, ...] = ()
    if noise.aside:
        is_sound = np.abs(fit.prediction) < 1e12 * np.abs(fit.observed).max()
        undefined = tuple(fit.numbers[~is_sound & ~noise.keeps(fit.numbers)].tolist())
    rows = Noise(undefined, noise.scatter, nearest=noise.nearest).weighed(fit)
    return tuple(sorted([*undefined, *rows.numbers[wild_rows(rows, lone)].tolist()]))


def _correlation(fit: Residuals) -> Finding | None:
    orderings = orderings_of(fit.inputs, len(fit)) if fit.spare >= _FEWEST_SPARE else {}
    if not orderings:
        return None
    if len(fit) > SHORT_TABLE and not may_be_correlated(fit.misfit, orderings.values()):
        return None
    is_restricted = len(fit.basis) <= _MOST_RESTRICTED
    columns = np.vstack([fit.basis, fit.misfit]) if is_restricted else fit.misfit[None]
    return correlation_in({along: own.bands(columns) for along, own in orderings.items()})
