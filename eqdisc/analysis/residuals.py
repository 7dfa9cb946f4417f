"""What an equation leaves of any table, and the stretches of rows that it leaves independent."""

from collections.abc import Iterable

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Equation, inputs, left_side, right_side, sensitivities
from eqdisc.fitting import Weighting
from eqdisc.noise import Correlation, Residuals, noise_of

_FEWEST_STRETCHES, MOST_BLOCKS = 8, 120


def residuals_of(
    law: Equation, data: Dataset, roots: Floats | None, names: Iterable[str]
) -> Residuals:
    """On complete rows, with some columns along which their noise may be examined."""
    values = inputs(law, data, names)
    prediction = right_side(law, data, dict(values))
    slopes = np.nan_to_num(sensitivities(law, values, len(data)), posinf=0, neginf=0).T
    magnitudes = np.abs(list(law.values.values())) @ np.abs(slopes) + np.abs(prediction)
    return Residuals(
        left_side(law, data), prediction, slopes, values, data.row_numbers, magnitudes, roots
    )


def without_outliers(data: Dataset, *laws: Equation) -> Dataset:
    """Less the rows that the fit of some equation set aside."""
    aside = [row for law in laws if law.details for row in law.details.outliers]
    return data.take(~np.isin(data.row_numbers, aside)) if aside else data


def correlation_of(law: Equation, data: Dataset, weighting: Weighting) -> Correlation | None:
    """That of the noise on the rows that an equation was fitted to."""
    data = without_outliers(data, law)
    fit = residuals_of(law, data, weighting.roots(data), law.variables)
    return noise_of(fit, sets_aside=False).correlation


def stretches(data: Dataset, correlation: Correlation) -> Indices:
    """For each row, its stretch along the correlation. Replicates stay together."""
    rank = np.arange(len(data))
    if correlation.along is not None:
        rank = np.unique(data.values(correlation.along), return_inverse=True)[1]
    # A length of the cube root balances the bias of short stretches against the noise of few.
    wanted = int(correlation.independent_rows ** (2 / 3))
    places = int(rank.max()) + 1
    return rank * min(max(wanted, _FEWEST_STRETCHES), MOST_BLOCKS, places) // places
