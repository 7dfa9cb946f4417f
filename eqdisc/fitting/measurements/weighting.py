"""How much each row counts in a fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Source, as_dataset, column_named
from eqdisc.equations import deviations, per_row
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit, split_quantity


@dataclass(frozen=True, eq=False)
class Weighting:
    """Declared deviations and plain weights, for a column recorded in some unit.

    An array is indexed by row number, so that it follows its rows through folds and resamples.
    A column's name or a single value is kept as the user gave it.
    """

    recorded: Unit
    sigma: Any = None
    weights: Any = None
    may_be_zero: bool = False
    """Whether some rows may be exact, as those of an input may."""
    given: Any = None
    """The sigma as the user gave it."""

    @classmethod
    def of(
        cls, source: Source, recorded: Unit, sigma: Any, weights: Any, may_be_zero: bool = False
    ) -> "Weighting":
        sigma, weights = (
            column_named(own, source.names) if isinstance(own, str) else own
            for own in (sigma, weights)
        )
        given = sigma
        if _is_array(sigma):
            data = as_dataset(source)
            sigma = by_row_number(
                deviations(sigma, data, recorded, recorded.working, may_be_zero), data
            )
        if _is_array(weights):
            data = as_dataset(source)
            weights = by_row_number(per_row(split_quantity(weights)[0], data, "weights"), data)
        return cls(recorded, sigma, weights, may_be_zero, given)

    def columns(self, source: Source) -> list[str]:
        given = (self.sigma, self.weights)
        return [name for name in given if isinstance(name, str) and name in source.names]

    def deviations(self, data: Dataset) -> Floats:
        """The declared deviation of each row, in the working unit."""
        if isinstance(self.sigma, np.ndarray) and self.sigma.ndim:
            return self.sigma[data.row_numbers]
        return deviations(self.sigma, data, self.recorded, self.recorded.working, self.may_be_zero)

    def plain_weights(self, data: Dataset) -> Floats:
        if isinstance(self.weights, np.ndarray) and self.weights.ndim:
            weights = self.weights[data.row_numbers]
        elif isinstance(self.weights, str):
            weights = data.values(self.weights)
        else:
            weights = per_row(1.0 if self.weights is None else self.weights, data, "weights")
        if len(bad := np.flatnonzero((weights < 0) | np.isinf(weights))):
            raise EqdiscError(
                f"Weights must be finite and not negative, but row {data.row_numbers[bad[0]] + 1} "
                f"has {weights[bad[0]]:g}. Give it the weight 0 to leave it out."
            )
        return weights

    def roots(self, data: Dataset) -> Floats | None:
        """What each row is multiplied by, or None if all rows count alike."""
        if self.weights is None and self.sigma is None:
            return None
        roots = np.sqrt(self.plain_weights(data))
        return roots if self.sigma is None else roots / self.deviations(data)

    def times(self, weights: Floats, numbers: Indices, data: Dataset) -> "Weighting":
        """This weighting with further weights for the rows of ``data`` that have these numbers."""
        combined = by_row_number(self.plain_weights(data), data)
        combined[numbers] *= weights
        return replace(self, weights=combined)


def _is_array(given: Any) -> bool:
    return isinstance(given, list | tuple) or np.ndim(split_quantity(given)[0]) > 0


def by_row_number(values: Floats, data: Dataset) -> Floats:
    indexed = np.full(data.row_numbers.max(initial=0) + 1, np.nan)
    indexed[data.row_numbers] = values
    return indexed
