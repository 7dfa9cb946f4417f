"""The rows of a table as the search sees them, in two orders."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.estimation import Estimation
from eqdisc.model import Model
from eqdisc.noise import Noise, Residuals
from eqdisc.observation import RowObservation
from eqdisc.search.trees.sample import Sample


def variable_name(variable: int) -> str:
    """What a form calls the input at this position."""
    return f"#{variable}"


@dataclass(frozen=True, eq=False)
class Measurements:
    """Proposals use the order of ``sample``; the noise model needs that of the table.

    Attributes:
        numbers: The position in the table of each row of the sample.
        is_weighted: Whether the sample's weights are the user's.
        is_declared: Whether they are the inverses of standard deviations, and not just relative.
    """

    sample: Sample
    numbers: Indices
    is_weighted: bool = False
    is_declared: bool = False

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.numbers, kind="stable")

    @cached_property
    def inputs(self) -> Mapping[str, Floats]:
        return {variable_name(v): x[self._order] for v, x in enumerate(self.sample.inputs)}

    @cached_property
    def observed(self) -> Floats:
        return self.sample.target[self._order]

    @cached_property
    def roots(self) -> Floats | None:
        return self.sample.weights[self._order] if self.is_weighted else None

    @cached_property
    def _numbers(self) -> Indices:
        return self.numbers[self._order]

    def problem(self, model: Model, start: Floats) -> Estimation:
        observation = RowObservation(model, self.inputs, self.observed, self.roots)
        return Estimation(
            observation,
            start,
            effort=0.0,
            is_declared=self.is_declared,
            numbers=self._numbers,
            others=self._columns,
        )

    def bare(self) -> Residuals:
        """Before anything is fitted."""
        return self.problem(Model(sp.S.Zero, ()), np.zeros(0)).residuals(np.zeros(0))

    def _columns(self, numbers: Indices) -> Floats:
        return self.sample.inputs[:, self._order[self._numbers.searchsorted(numbers)]]

    def weighted(self, noise: Noise, fit: Residuals) -> Sample:
        """The sample without the outliers, and weighted for the scatter about a fit."""
        sample = self.sample
        if (deviations := noise.deviations(fit)) is not None:
            weights = sample.weights.copy()
            weights[self._order] *= np.nanmedian(deviations) / deviations
            sample = replace(sample, weights=weights)
        return sample.take(noise.keeps(self.numbers))
