"""What the noise model needs of a table too long to hold, beyond a sample of its rows."""

from collections.abc import Mapping
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.treatment import WeightedTerms
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.noise import Bands, Noise, orderings_of, robust_deviation

_STRETCH = 65_536
_EXTREME, _MOST_EXTREMES = 5.0, 500
"""The deviations from which a row is kept for the outlier rule, and the most that are."""


class Survey(NamedTuple):
    """The rows that lie furthest off, how far, and the bands of all residuals by ordering."""

    extremes: Rows
    sizes: Floats
    spectra: Mapping[str | None, Bands]


def survey(
    source: Source, design: Design, sample: Rows, own: WeightedTerms, response: int, noise: Noise
) -> Survey:
    """Of one response, in one pass."""
    limit = _EXTREME * robust_deviation(own.residuals(sample.sample(), response).raw)
    visit = partial(_survey_partition, design, own, response, noise, limit)
    return reduce(_merged, source.map(visit, design.columns_needed(source)))


def _survey_partition(
    design: Design, own: WeightedTerms, response: int, noise: Noise, limit: float, data: Dataset
) -> Survey:
    rows = design.rows(data)[0]
    if not len(rows):
        return Survey(rows, np.zeros(0), {})
    sizes, weighted = [], []
    for start in range(0, len(rows), _STRETCH):
        fit = own.residuals(rows.take(slice(start, start + _STRETCH)), response)
        sizes.append(np.abs(fit.raw))
        weighted.append(noise.weighed(fit).raw)
    is_kept, residuals = noise.keeps(rows.numbers), np.concatenate(weighted)[None]
    inputs = {name: rows.values[name][is_kept] for name in own.inputs}
    orderings = orderings_of(inputs, residuals.shape[1])
    spectra = {along: ordering.bands(residuals) for along, ordering in orderings.items()}
    worst = np.flatnonzero(~(np.concatenate(sizes) <= limit))
    return _worst(Survey(rows.take(worst), np.concatenate(sizes)[worst], spectra))


def _merged(first: Survey, second: Survey) -> Survey:
    spectra = {**first.spectra, **second.spectra}
    for along in first.spectra.keys() & second.spectra.keys():
        spectra[along] = first.spectra[along] + second.spectra[along]
    sizes = np.append(first.sizes, second.sizes)
    return _worst(Survey(first.extremes + second.extremes, sizes, spectra))


def _worst(survey: Survey) -> Survey:
    worst = np.argsort(-survey.sizes)[:_MOST_EXTREMES]
    return Survey(survey.extremes.take(worst), survey.sizes[worst], survey.spectra)
