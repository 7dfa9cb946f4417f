"""Functions of one group of variables, with starting constants taken from the group's values.

A motif is an expression in a placeholder u = scale * group + shift. Its grid proposes a few scales
and shifts, close enough for the fit to do the rest.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.search.trees.tree import BRACKET, Factor, Product, TreeTerm, call, substitute

Grid: TypeAlias = Sequence[tuple[float, float]]
"""Pairs of scale and shift."""


class Extent(NamedTuple):
    """How the values of a group are spread."""

    low: float
    high: float
    small: float
    """The tenth percentile of the magnitude."""
    large: float
    """The ninetieth."""
    pure: bool
    """The group has no unit, so that plain numbers are likely scales."""

    @property
    def width(self) -> float:
        return self.high - self.low


class Motif(NamedTuple):
    factor: Factor
    grid: Callable[[Extent], Grid]
    reach: float
    """The share of the groups, from the simplest on, to which it is applied."""
    cost: float
    nests: bool = False
    """Whether it is also applied to groups that hold a function."""

    def of(self, group: Product, scale: float, shift: float) -> Factor:
        argument = (TreeTerm(scale, group), TreeTerm(shift)) if shift else (TreeTerm(scale, group),)
        return substitute((self.factor,), 0, argument)[0]


def _scales(*scales: float) -> Grid:
    return [(scale, 0.0) for scale in scales]


def _between(first: float, last: float, count: int) -> list[float]:
    return [first * (last / first) ** (step / (count - 1)) for step in range(count)]


def _either_sign(grid: Callable[[Extent], Grid]) -> Callable[[Extent], Grid]:
    return lambda extent: [(s * scale, s * shift) for scale, shift in grid(extent) for s in (1, -1)]


def _unit(extent: Extent) -> Grid:
    return _scales(1.0) if extent.pure else ()


def _signed_unit(extent: Extent) -> Grid:
    return _scales(1.0, -1.0) if extent.pure else ()


def _if_signed(extent: Extent) -> Grid:
    return _scales(1.0) if extent.low < 0 < extent.high else ()


def _angles(extent: Extent) -> Grid:
    if not extent.pure or not 0.1 < extent.large < 100:
        return ()
    return _scales(1.0, 0.5, 2.0, math.pi, 2 * math.pi)


def _knees(extent: Extent) -> Grid:
    """The bend at u = 1 lies below, within or above the values."""
    return _scales(*_between(0.3 / extent.large, 3 / extent.small, 4))


def _roots(extent: Extent) -> Grid:
    """1 + u vanishes a little outside the values."""
    roots = [extent.high + share * extent.width for share in (0.03, 0.4)]
    roots += [extent.low - share * extent.width for share in (0.03, 0.3)]
    roots += [0.3 * extent.low] if extent.low > extent.width else []
    return _scales(*(-1 / root for root in roots if root))


def _decays(extent: Extent) -> Grid:
    return _scales(*(-scale for scale in _between(0.5 / extent.large, 2 / extent.small, 4)))


def _rates(extent: Extent) -> Grid:
    return [*_decays(extent), *_scales(-6 / extent.width, 2 / extent.large, 4 / extent.width)]


def _saturations(extent: Extent) -> Grid:
    return _scales(*_between(1 / extent.large, 1 / extent.small, 3))


def _slow_waves(extent: Extent) -> Grid:
    return _scales(*(turn / max(extent.high, -extent.low) for turn in (1.0, 1.5, 2.2, 3.0)))


def _within_one(extent: Extent) -> Grid:
    return _scales(0.9 / max(extent.high, -extent.low))


def _places(extent: Extent) -> Grid:
    """u = 0 lies within the values, and |u| = 1 at a few distances from there."""
    return [
        (sharpness / extent.width, -sharpness * (extent.low / extent.width + (place + 0.5) / count))
        for sharpness, count in ((4.0, 4), (12.0, 9))
        for place in range(count)
    ]


def _breaks(extent: Extent) -> Grid:
    """u = 1 lies within the values."""
    places = (extent.low + share * extent.width for share in (0.2, 0.4, 0.6, 0.8))
    return _scales(*(1 / place for place in places if place))


def _frequencies(extent: Extent) -> Grid:
    """Up to 40 cycles, with a phase, spaced so that no wave falls between two."""
    turns = np.arange(2.0, 250.0, 2.0).tolist()
    return [(turn / extent.width, phase) for turn in turns for phase in (math.pi / 4, -math.pi / 4)]


_U = TreeTerm(1.0, (Factor(0),))
_SQUARE = TreeTerm(1.0, (Factor(0, 2.0),))
_ONE = TreeTerm(1.0)
_EXP = TreeTerm(1.0, (call("exp", _U),))
_BINOMIAL = call(BRACKET, _ONE, _U)

_SHARED = (
    Motif(call("log", _U), _unit, 0.1, 2.5),
    Motif(call("log", _ONE, _U), _knees, 0.05, 5.0),
    Motif(call("sin", _U), _angles, 0.15, 3.0),
    Motif(call("cos", _U), _angles, 0.15, 3.0),
    Motif(call("tanh", _U), _saturations, 0.1, 6.0),
    Motif(call("atan", _U), _saturations, 0.03, 7.0),
    Motif(call("asin", _U), _within_one, 0.03, 7.0),
    Motif(call("cosh", _U), _saturations, 0.05, 7.0),
    Motif(call("max", _ONE, _U), _breaks, 0.01, 7.0),
    Motif(call("min", _ONE, _U), _breaks, 0.01, 7.0),
)
FACTORS = (
    Motif(call("exp", _U), _within_one, 1.0, 2.5, nests=True),
    Motif(call(BRACKET, _SQUARE), _if_signed, 0.01, 3.0),
    Motif(_BINOMIAL, _signed_unit, 1.0, 1.0, nests=True),
    Motif(_BINOMIAL, _knees, 0.5, 2.5, nests=True),
    Motif(_BINOMIAL, _roots, 0.25, 3.0, nests=True),
    Motif(call(BRACKET, TreeTerm(-1.0), _EXP), _either_sign(_decays), 0.15, 5.0),
    Motif(call(BRACKET, _ONE, _EXP), _either_sign(_decays), 0.03, 6.0),
    Motif(call(BRACKET, _ONE, _EXP), _either_sign(_places), 0.02, 6.5),
    Motif(call(BRACKET, TreeTerm(-1.0), _EXP), _either_sign(_places), 0.003, 7.0),
    Motif(call(BRACKET, _ONE, _SQUARE), _places, 0.02, 7.0),
    Motif(call("log", _U), lambda extent: _scales(3 / extent.small, 0.3 / extent.large), 0.05, 4.0),
    Motif(call("sin", _U), _slow_waves, 0.03, 5.0),
    Motif(call("cos", _U), _slow_waves, 0.03, 5.0),
    *_SHARED,
)
"""For multiplying a term. They enter by their logarithms, so each stands for all its powers."""

ADDENDS = (
    Motif(Factor(0), lambda extent: _scales(1.0), 3.0, 0.0, nests=True),
    Motif(call(BRACKET, _ONE, _U, power=-1.0), _knees, 0.12, 3.0),
    Motif(call(BRACKET, _ONE, _U, power=-1.0), _roots, 0.05, 4.0),
    Motif(call(BRACKET, _ONE, _U, power=0.5), _knees, 0.05, 4.5),
    Motif(call("exp", _U), _rates, 0.12, 3.5),
    Motif(call("log", _U), lambda extent: _scales(1 / extent.large), 0.05, 3.5),
    Motif(call("exp", TreeTerm(-1.0, _SQUARE.factors)), _places, 0.02, 7.0),
    Motif(call(BRACKET, _ONE, _SQUARE, power=-1.0), _places, 0.02, 7.0),
    Motif(call(BRACKET, _ONE, _EXP, power=-1.0), _places, 0.02, 6.5),
    *_SHARED,
)
"""For adding to a sum, alone or times one of its terms."""

WAVES = (Motif(call("sin", _U), _frequencies, 0.01, 7.0),)
