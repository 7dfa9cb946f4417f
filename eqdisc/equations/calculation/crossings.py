"""Where along one variable an equation takes a given value, for many rows at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.equations.calculation.evaluation import Values, evaluated, slopes_by
from eqdisc.equations.parts.own_units import PERIODIC
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.solvers.roots import find_roots
from eqdisc.terms import compiled, names_in

_EVEN_POINTS, _MOST_EVEN_POINTS = 257, 1_000_000
_POINTS_PER_TURN = 8
_POINTS_PER_DECADE = 16
_DECADES = 9
"""How far a search goes beyond the observed range, and how near it comes to a pole or an edge."""
_CELLS_AT_ONCE = 2_000_000
_BISECTIONS = 64
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Section:
    """An equation along the variable ``name``. Each other one has a number, or one for each row."""

    law: EquationRecord
    name: str
    held: Values

    def heights(self, places: Floats) -> Floats:
        return evaluated(self.law, {**self.held, self.name: places}, len(places))

    def slopes(self, places: Floats) -> Floats:
        values = {**self.held, self.name: places}
        return slopes_by(self.law, [self.name], values, len(places))[:, 0]

    def on(self, rows: Indices) -> "Section":
        held = {name: np.take(v, rows) if np.ndim(v) else v for name, v in self.held.items()}
        return Section(self.law, self.name, held)

    @property
    def is_one_curve(self) -> bool:
        return not any(map(np.ndim, self.held.values()))

    def edges(self, grid: Floats) -> Floats:
        """The poles and the ends of the domain that all rows share."""
        fixed = {n: v for n, v in self.held.items() if not np.ndim(v)} | dict(self.law.values)

        def values(expr: sp.Expr, places: Floats) -> Floats:
            return compiled(expr).columns({**fixed, self.name: places}, len(places))[:, 0]

        shared = (c.expr for c in self.law.domain if names_in(c.expr) - fixed.keys() == {self.name})
        # A pole of even order, as in 1/(x - a)**2 multiplied out, is left to the turning points.
        found = [sign_changes(partial(values, expr), grid) for expr in shared]
        return np.concatenate([[], *found])

    def grid(self, low: float, high: float, beyond: bool = False) -> Floats:
        """Points from low to high, or far beyond too, between which a curve only rises or falls."""
        steps = np.logspace(-_DECADES, 0, _DECADES * _POINTS_PER_DECADE + 1)
        width = high - low or abs(low) or 1.0
        # Shapes gather near zero on an axis that spans decades.
        parts = [self._even(low, high), high * steps, low * steps]
        if beyond:
            away = width * np.concatenate([steps[len(steps) // 2 :], 1 / steps])
            parts += [low - away, high + away]
            low, high = low - away.max(), high + away.max()
        points = _between(np.concatenate([*parts, self._constants_like()]), low, high)
        near = width * np.concatenate([-steps, [0], steps])
        points = _between(np.append(points, np.add.outer(self.edges(points), near)), low, high)
        if self.is_one_curve:
            points = np.union1d(points, sign_changes(self.slopes, points))
        return points

    def _even(self, low: float, high: float) -> Floats:
        """Even steps, fine enough for a wave. Turns are counted at random, which cannot alias."""
        count, first = _EVEN_POINTS, self.on(np.zeros(1, dtype=int))
        while count * _POINTS_PER_TURN < _MOST_EVEN_POINTS and self.law.form.has(*PERIODIC):
            places = np.sort(np.random.default_rng(0).uniform(low, high, count))
            signs = np.sign(first.slopes(places))
            if np.sum(signs[1:] * signs[:-1] < 0) * _POINTS_PER_TURN < count:
                break
            count *= _POINTS_PER_TURN
        return np.linspace(low, high, count)

    def _constants_like(self) -> Floats:
        """Each place, give or take each width, so that no narrow peak falls between two points."""
        law = self.law
        if not any(self.name in names_in(total) for total in law.form.atoms(sp.Add) - {law.form}):
            return np.zeros(0)
        unit, inner = law.symbol_units[self.name], names_in(*law.terms)
        like = [c.magnitude for n, c in law.constants.items() if c.unit == unit and n in inner]
        places = np.array(like[:_EVEN_POINTS])
        sums = np.add.outer(places, np.concatenate([places, [0], -places])).ravel()
        return np.concatenate([sums, -places])


def _between(points: Floats, low: float, high: float) -> Floats:
    return np.unique(points[(points >= low) & (points <= high)])


def sign_changes(function: Callable[[Floats], Floats], grid: Floats) -> Floats:
    """Where a function changes sign, be it through zero, at a corner or at a pole."""
    signs = np.sign(function(grid))
    points, signs = grid[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    cells = np.flatnonzero(signs[1:] != signs[:-1])
    low, high = points[cells], points[cells + 1]
    for _ in range(_BISECTIONS if len(cells) else 0):
        middle = (low + high) / 2
        is_before = np.sign(function(middle)) == signs[cells]
        low, high = np.where(is_before, middle, low), np.where(is_before, high, middle)
    return np.asarray(high)


def crossings(
    section: Section, levels: Floats, low: float, high: float, beyond: bool
) -> tuple[Indices, Floats]:
    """Every place where a row's curve meets its level: the row and the place, both in order.

    With ``beyond``, a row that has none from low to high is followed outward from both ends, for
    as long as its curve keeps its direction. Past a pole or a turn lies another branch.
    """
    grid = section.grid(low, high, beyond)
    if beyond and section.name not in section.law.ranges:
        low, high = grid[0], grid[-1]
    first, last = np.flatnonzero((grid >= low) & (grid <= high))[[0, -1]]
    shared = section.heights(grid)[None] if section.is_one_curve else None
    batch = max(_CELLS_AT_ONCE // len(grid), 1)
    found = []
    for rows in np.split(np.arange(len(levels)), range(batch, len(levels), batch)):
        heights = shared
        if heights is None:
            repeated = section.on(np.repeat(rows, len(grid)))
            heights = repeated.heights(np.tile(grid, len(rows))).reshape(-1, len(grid))
        row, cell = _brackets(heights, levels[rows], _unbroken(heights, first, last), beyond)
        found.append((rows[row], cell))
    row, cell = map(np.concatenate, zip(*found, strict=True))
    chosen = section.on(row)

    def miss(places: Floats) -> tuple[Floats, Floats]:
        return chosen.heights(places) - levels[row], chosen.slopes(places)

    left, right = grid[cell], grid[cell + 1]
    is_hit = [chosen.heights(end) == levels[row] for end in (left, right)]
    places = np.select(is_hit, [left, right], find_roots(miss, left, right))
    is_inside = (places >= low) & (places <= high)
    kept = is_inside | (~np.isnan(places) & ~np.isin(row, row[is_inside]))
    return row[kept], places[kept]


def _unbroken(heights: Floats, first: int, last: int) -> Flags:
    """The cells from the point first to last, and those beyond until the curve turns or ends."""
    with np.errstate(all="ignore"):
        rises = np.diff(heights)
        rises = np.sign(np.where(np.abs(rises) < _ROUNDING * np.abs(heights[:, 1:]), 0, rises))
    unbroken = np.ones(rises.shape, dtype=bool)
    for outward in (np.arange(first - 1, -1, -1), np.arange(last, rises.shape[1])):
        own = rises[:, outward]
        has_turned = np.maximum.accumulate(own, axis=1) - np.minimum.accumulate(own, axis=1)
        unbroken[:, outward] = has_turned < 2
    return unbroken


def _brackets(
    heights: Floats, levels: Floats, usable: Flags, beyond: bool
) -> tuple[Indices, Indices]:
    """The row and the cell of each crossing."""
    lowest = np.where(usable, np.minimum(heights[:, 1:], heights[:, :-1]), np.nan)
    highest = np.maximum(heights[:, 1:], heights[:, :-1])
    row, cell = np.nonzero((lowest <= levels[:, None]) & (levels[:, None] <= highest))
    own = np.broadcast_to(heights, (len(levels), heights.shape[1]))
    starts_on_level, ends_on_level = (own[row, cell + end] == levels[row] for end in (0, 1))
    follows = (np.diff(row, prepend=-1) == 0) & (np.diff(cell, prepend=-1) == 1)
    # A curve that has levelled off, as exp(-x) does, reaches its limit only by rounding.
    is_limit = (own[row, 0] == levels[row]) | (own[row, -1] == levels[row])
    is_spurious = (starts_on_level & follows) | (
        beyond & is_limit & (starts_on_level | ends_on_level)
    )
    return row[~is_spurious], cell[~is_spurious]
