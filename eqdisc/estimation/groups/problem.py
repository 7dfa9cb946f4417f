"""`Groups`: an estimation whose rows fall into groups, and the best constants of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.estimation.conventions import conventional
from eqdisc.estimation.draws import Draws
from eqdisc.estimation.problem import Estimation, lineariser
from eqdisc.estimation.starts import best_constants
from eqdisc.noise import Residuals, Whitener
from eqdisc.noise.residuals import ROUNDING, spread_rows
from eqdisc.observation import RowObservation
from eqdisc.solvers.grouped import Blocks, minimise_groups, minimise_own
from eqdisc.solvers.levenberg import Optima, projected

PATIENCE = 4
"""Groups are looked into one by one, the worst first, until so many in a row were sound."""
QUICK, THOROUGH = (20, 1e-6), (200, 1e-14)
"""The steps and the tolerance of a descent: to compare fits, and to report one."""
_POOLED_ROWS, _DRAWS = 400, 50
_PANEL_GROUPS, _PANEL_ROWS = 16, 20_000


@dataclass(frozen=True, eq=False)
class Groups:
    """The rows of ``problem`` are sorted by group. Points are Floats[group, constant]."""

    problem: Estimation
    blocks: Blocks

    @property
    def rows(self) -> RowObservation:
        assert isinstance(self.problem.observation, RowObservation)
        return self.problem.observation

    @property
    def numbers(self) -> Indices:
        assert self.problem.numbers is not None
        return self.problem.numbers

    def take(self, rows: Indices | Flags) -> "Groups":
        """Some rows, in order. A group that has none left is gone."""
        problem = replace(
            self.problem, observation=self.rows.take(rows), numbers=self.numbers[rows]
        )
        return Groups(problem, Blocks(np.unique(self.blocks.of_row[rows], return_counts=True)[1]))

    def weighted(self, roots: Floats | None) -> "Groups":
        rows = replace(self.rows, roots=roots)
        return replace(self, problem=replace(self.problem, observation=rows))

    def over(self, deviations: Floats) -> "Groups":
        """With the rows divided by these, besides their weights."""
        return self.weighted(Whitener(self.rows.roots)(1 / deviations))

    def panels(self) -> list[Indices]:
        """The groups, dealt into sets so small that each constant can have a column of its own."""
        count = max(len(self.blocks) / _PANEL_GROUPS, len(self.numbers) / _PANEL_ROWS)
        count = max(min(int(np.ceil(count)), len(self.blocks) // 2), 1)
        return [np.arange(first, len(self.blocks), count) for first in range(count)]

    def residuals(self, points: Floats) -> Residuals:
        """The slopes on each row are those by its own group's constants."""
        by_row, rows = points[self.blocks.of_row].T, self.rows
        table = _table(rows, by_row, np.arange(len(by_row)))
        slopes, prediction = np.nan_to_num(table[:-1], posinf=0.0, neginf=0.0), table[-1]
        addends = np.abs(slopes * by_row)[rows.unknowns.linear].sum(axis=0)
        return Residuals(
            rows.observed,
            prediction,
            slopes,
            rows.inputs,
            self.numbers,
            np.maximum(addends, np.abs(prediction)),
            rows.roots,
            self.problem.is_declared,
        )

    def linearised(self, which: Indices, points: Floats, by: Indices) -> Floats:
        """See ``GroupLineariser``."""
        rows, blocks = self.rows, self.blocks
        if len(which) < len(blocks):
            rows, blocks = rows.take(blocks.rows(which)), Blocks(blocks.sizes[which])
        table = _table(rows, points[blocks.of_row].T, by)
        table[-1] = rows.observed - table[-1]
        return blocks.triangles(Whitener(rows.roots)(table)).mT

    def refined(self, points: Floats, is_shared: Flags, care: tuple[int, float] = QUICK) -> Optima:
        """The nearest joint optimum. A shared constant starts from the groups' median."""
        starts = np.where(is_shared, np.median(points, axis=0), points)
        return minimise_groups(self.linearised, starts, self.rows.unknowns, is_shared, *care)

    def own_refined(self, points: Floats, is_held: Flags) -> Optima:
        return minimise_own(self.linearised, points, self.rows.unknowns, is_held, *QUICK)

    def alone(self, group: int, values: Floats, is_held: Flags) -> Estimation:
        """One group as an ordinary problem in the constants that are not held."""
        own, model = self.take(self.blocks.rows(np.array([group]))), self.rows.model
        given = {
            **model.given,
            **dict(compress(zip(model.constants, values, strict=True), is_held)),
        }
        model = replace(model, constants=tuple(compress(model.constants, ~is_held)), given=given)
        rows = replace(own.rows, model=model)
        return replace(own.problem, observation=rows, start=values[~is_held], restrictions=())

    def pooled(self, is_rough: bool) -> Floats:
        """The points at which all groups have the constants of one curve through their rows.

        A rough one is refined from the best draw alone, as groups that it fails are searched later.
        """
        is_long = len(self.numbers) > _POOLED_ROWS
        some = self.take(spread_rows(self.numbers, _POOLED_ROWS)) if is_long else self
        problem, rows, whitener = some.problem, some.rows.explicit(), Whitener(some.rows.roots)
        if is_rough and np.isnan(problem.start).all():
            inner = np.flatnonzero(~rows.unknowns.linear).tolist()
            drawn = Draws(rows, problem.seed).redrawn(np.ones((_DRAWS, len(problem.start))), inner)
            points, costs = projected(lineariser(rows, whitener), drawn, rows.unknowns)
            problem = replace(problem, start=points[costs.argmin()], effort=0.0)
        values = best_constants(replace(problem, restrictions=()), whitener).values
        if is_rough:
            values = conventional(some.rows, values, self.problem.start)
        return np.tile(values, (len(self.blocks), 1))

    def searched(self, found: Optima, is_held: Flags) -> Optima:
        """With further starts tried for the groups that fit worst, as for any single fit."""
        if self.rows.unknowns.linear[~is_held].all():
            return found
        points, costs = found.points.copy(), found.costs.copy()
        failures = offers = 0
        for group in self._worst_first(costs):
            if failures >= PATIENCE * bool(self.problem.effort) and costs[group] < np.inf:
                break
            problem = self.alone(group, points[group], is_held)
            rows = problem.observation
            assert isinstance(rows, RowObservation)
            try:
                optimum = best_constants(problem, Whitener(rows.roots))
            except EqdiscError:  # The caller names the group.
                continue
            failures = 0 if optimum.cost < 0.95 * costs[group] else failures + 1
            if not failures:
                # Of the ways to write one curve, all groups should take the same.
                usual = np.median(points, axis=0)[~is_held]
                points[group, ~is_held] = conventional(rows, optimum.values, usual)
                costs[group], offers = optimum.cost, offers + 1
            if not failures and offers <= PATIENCE:
                anew = self.own_refined(np.tile(points[group], (len(points), 1)), is_held)
                is_better = anew.costs < 0.95 * costs
                points[is_better], costs[is_better] = anew.points[is_better], anew.costs[is_better]
        return Optima(points, costs, found.converged)

    def _worst_first(self, costs: Floats) -> Iterator[int]:
        """By the share of their variation that is left, which the caller lowers on the way."""
        blocks, observed = self.blocks, self.rows.observed
        weighted = Whitener(self.rows.roots)
        centred = observed - (blocks.sums(observed) / blocks.sizes)[blocks.of_row]
        rounding = ROUNDING**2 * blocks.sums(weighted(observed) ** 2) + 1e-300
        variations = blocks.sums(weighted(centred) ** 2) + rounding
        is_open = np.ones(len(blocks), dtype=bool)
        while (is_open := is_open & (costs > rounding)).any():
            group = int(np.where(is_open, costs / variations, 0.0).argmax())
            is_open[group] = False
            yield group


def _table(rows: RowObservation, by_row: Floats, by: Indices) -> Floats:
    """Constants that differ by row, Floats[constant, row], are columns like any other."""
    columns = {**rows.inputs, **dict(zip(rows.model.constants, by_row, strict=True))}
    return np.asarray(replace(rows, inputs=columns).linearised(by_row.T[:1], by)[0])
