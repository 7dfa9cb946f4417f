"""What is to be estimated, and the local optimum of that under given weights."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.model import Restriction
from eqdisc.noise import Residuals, Whitener
from eqdisc.noise.residuals import ROUNDING
from eqdisc.observation import Observation, RowObservation
from eqdisc.solvers.levenberg import PRECISE, Lineariser, Unknowns, minimise
from eqdisc.solvers.restricted import Limits, minimise_within


@dataclass(frozen=True, eq=False)
class Estimation:
    """An observation, and all that is known about its constants.

    Attributes:
        start: A value for each constant. For a ``RowObservation`` any may be NaN, to be found.
        restrictions: Constraints other than bounds, for a ``RowObservation``.
        effort: How widely further starts are sought, as a multiple of the usual; 0 for none.
        is_declared: Whether the observation's roots are the inverse of a known sigma.
        numbers: Each row's position in the table.
        others: See ``Residuals``.
        accuracy: The relative error of the predictions, if an integrator's exceeds rounding.
    """

    observation: Observation
    start: Floats
    restrictions: tuple[Restriction, ...] = ()
    effort: float = 1.0
    seed: int = 0
    is_declared: bool = False
    numbers: Indices | None = None
    others: Callable[[Indices], Floats] | None = field(default=None, repr=False)
    accuracy: float = 0.0

    def residuals(self, values: Floats) -> Residuals:
        observation = self.observation
        table = observation.linearised(values[None], np.arange(len(values)))[0]
        slopes, prediction = table[:-1], table[-1]
        if not np.isfinite(slopes.sum()):
            slopes[~np.isfinite(slopes)] = 0.0
        magnitudes = np.zeros(len(prediction))
        for linear in np.flatnonzero(observation.unknowns.linear):
            magnitudes += np.abs(values[linear] * slopes[linear])
        if self.accuracy:
            magnitudes += np.abs(prediction) * (self.accuracy / ROUNDING)
        return Residuals(
            observation.observed,
            prediction,
            slopes,
            observation.inputs,
            np.arange(len(prediction)) if self.numbers is None else self.numbers,
            np.maximum(magnitudes, np.abs(prediction), out=magnitudes),
            observation.roots,
            self.is_declared,
            self.others,
        )

    def limits(self, values: Floats) -> Limits:
        assert isinstance(self.observation, RowObservation)
        parts = [own.linearised(self.observation.model, values) for own in self.restrictions]
        kinds = [own.is_equality for own in self.restrictions]
        return Limits(
            np.concatenate([value for value, _ in parts]),
            np.concatenate([slopes for _, slopes in parts]),
            np.repeat(kinds, [len(value) for value, _ in parts]),
        )

    def refined(
        self, whitener: Whitener, values: Floats, unknowns: Unknowns | None = None
    ) -> "Optimum":
        """The nearest optimum that meets the bounds and the restrictions."""
        linearised = lineariser(self.observation, whitener)
        unknowns = unknowns or self.observation.unknowns
        found = minimise(linearised, values[None], unknowns, tolerance=self.accuracy or PRECISE)
        optimum = Optimum(found.points[0], float(found.costs[0]), bool(found.converged[0]))
        if not self.restrictions or optimum.cost == np.inf:
            return optimum
        limits = self.limits(optimum.values)
        if not limits.is_equality.any() and (limits.values >= 0).all():
            return optimum
        for start in (optimum.values, values):
            if within := minimise_within(linearised, start, unknowns, self.limits):
                return Optimum(*within)
        texts = " and ".join(dict.fromkeys(repr(own.text) for own in self.restrictions))
        raise Unattainable(
            f"No constants were found that meet {texts} within their bounds. If the constraints "
            "can hold together, give starts that meet them."
        )


class Unattainable(EqdiscError):
    """The restrictions could not be met from this start."""


class Optimum(NamedTuple):
    values: Floats
    cost: float
    """The sum of squared whitened residuals; infinite where the model is undefined."""
    converged: bool
    better: Floats | None = None
    """Constants that fit better, but not at the place that the user's start pointed to."""


def lineariser(observation: Observation, whitener: Whitener) -> Lineariser:
    def linearised(points: Floats, by: Indices) -> Floats:
        table = observation.linearised(points, by)
        np.subtract(observation.observed, table[:, -1], out=table[:, -1])
        return whitener(table)

    return linearised
