"""The roles that a constant of a known law can have, and the values that are likely in each.

Whoever took the data chose a range in which the law does something. So the likely values follow
from the input's own values, in whatever unit: a peak lies among them, a half-saturation point is
of their size, and a pole lies outside them by about their range.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats


class Likely(NamedTuple):
    """A constant as a function of a standard normal deviate.

    Without a `sign` it is normal. With one, its distance from `origin` is log-normal.
    """

    centre: float
    spread: float
    sign: float = 0.0
    origin: float = 0.0

    def at(self, deviates: Floats) -> tuple[Floats, Floats | float]:
        """The values, and their slopes by the deviate."""
        normal = self.centre + self.spread * deviates
        if not self.sign:
            return normal, self.spread
        distance = self.sign * np.exp(normal)
        return self.origin + distance, self.spread * distance

    def deviate(self, values: Floats) -> Floats:
        normal = np.log(self.sign * (values - self.origin)) if self.sign else values
        return np.asarray((normal - self.centre) / self.spread)


@dataclass(frozen=True, eq=False)
class InputAxis:
    """The distinct values of an input, in order."""

    values: Floats

    @cached_property
    def span(self) -> float:
        return float(self.values[-1] - self.values[0])

    @cached_property
    def between(self) -> Floats:
        """Some places in each gap."""
        shares = np.array([[0.11], [0.47], [0.89]])
        return np.ravel(self.values[:-1] + np.diff(self.values) * shares)

    @cached_property
    def scale(self) -> Likely:
        return _about(np.abs(self.values[self.values != 0]), 1.2)

    @cached_property
    def width(self) -> Likely:
        return _about((self.values[1:] - self.values[0]) / 2, 1.0)

    @property
    def rate(self) -> Likely:
        return self.width._replace(centre=-self.width.centre)

    @property
    def barrier(self) -> Likely:
        """B in exp(-B/x) makes the law change by a few factors of e over most of the values."""
        reciprocals = 1 / self.values[self.values != 0]
        return Likely(math.log(0.7 / (reciprocals.std() or reciprocals.max())), 1.3, 1.0)

    @property
    def period(self) -> Likely:
        return Likely(math.log(self.span / 3), 1.4, 1.0)

    @property
    def place(self) -> Likely:
        return Likely(float(np.median(self.values)), self.span / 3)

    @property
    def below(self) -> Likely:
        return Likely(self.width.centre, 1.8, -1.0, float(self.values[0]))

    @property
    def above(self) -> Likely:
        return Likely(self.width.centre, 1.8, 1.0, float(self.values[-1]))


def _about(sizes: Floats, doubt: float) -> Likely:
    logs = np.log(sizes)
    return Likely(float(logs.mean()), math.hypot(float(logs.std()), doubt), 1.0)


class Role(NamedTuple):
    """
    Attributes:
        allowed: Its range, in words.
        power: The power of the input's unit that it has.
        likely: None for a coefficient, which is solved for and takes its size from the target.
    """

    allowed: str
    power: int = 0
    likely: Callable[[InputAxis], Likely] | None = None

    @property
    def lower(self) -> float:
        return 0.0 if self.allowed == "positive" else -math.inf


ROLES = {
    "any": Role("any"),
    "positive": Role("positive"),
    "scale": Role("positive", 1, lambda axis: axis.scale),
    "width": Role("positive", 1, lambda axis: axis.width),
    "rate": Role("positive", -1, lambda axis: axis.rate),
    "barrier": Role("positive", 1, lambda axis: axis.barrier),
    "period": Role("positive", 1, lambda axis: axis.period),
    "place": Role("any", 1, lambda axis: axis.place),
    "below": Role("below the data", 1, lambda axis: axis.below),
    "above": Role("above the data", 1, lambda axis: axis.above),
    "power": Role("any", 0, lambda _: Likely(0.5, 1.5)),
    "shape": Role("positive", 0, lambda _: Likely(0.2, 0.7, 1.0)),
    "quality": Role("positive", 0, lambda _: Likely(1.3, 1.4, 1.0)),
    "phase": Role("any", 0, lambda _: Likely(0.0, 2.5)),
}
