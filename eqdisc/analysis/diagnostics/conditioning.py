"""How well unit columns can be told apart: arrays in, numbers out."""

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers import DEPENDENCE, fit_columns

_CHUNK = 512


def nearest_columns(columns: Floats) -> tuple[Floats, list[int]]:
    """For each column, the largest absolute cosine with another, and the first such other."""
    largest, nearest = [], []
    for start in range(0, columns.shape[1], _CHUNK):
        cosines = np.abs(columns[:, start : start + _CHUNK].T @ columns)
        np.fill_diagonal(cosines[:, start:], 0.0)
        # Rounding must not decide between equal pairs, nor part columns that are orthogonal.
        cosines[cosines < DEPENDENCE] = 0.0
        cosines[cosines > 1 - DEPENDENCE] = 1.0
        largest.append(cosines.max(axis=1))
        nearest += (cosines >= largest[-1][:, None] - DEPENDENCE).argmax(axis=1).tolist()
    return np.concatenate(largest), nearest


def irrepresentable_values(columns: Floats, active: Flags, signs: Floats) -> Floats:
    """|dⱼ' D (D'D)⁻¹ s| for the active columns D, and 0 for those; infinite if they are dependent.

    An unpenalised column has the sign 0. A sign that is NaN is taken at its worst.
    """
    values = np.zeros(len(active))
    fit = fit_columns(columns[:, active], columns[:, ~active])
    if fit is None:
        return values + np.inf
    known = ~np.isnan(signs[active])
    values[~active] = np.abs(signs[active][known] @ fit.coefficients[known])
    values[~active] += np.abs(fit.coefficients[~known]).sum(axis=0)
    return values
