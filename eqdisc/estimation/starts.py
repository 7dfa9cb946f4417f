"""The best constants of a row-by-row model, from the given starts and many drawn ones."""

import math
from dataclasses import replace

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.errors import EqdiscError
from eqdisc.estimation.conventions import conventional
from eqdisc.estimation.draws import Draws
from eqdisc.estimation.jumps import with_jumps_placed
from eqdisc.estimation.problem import Estimation, Optimum, Unattainable, lineariser
from eqdisc.model import anatomy_of
from eqdisc.noise import Whitener
from eqdisc.noise.outliers import trends
from eqdisc.observation import RowObservation
from eqdisc.solvers.levenberg import Lineariser, Optima, minimise, projected
from eqdisc.solvers.linear import linear_part
from eqdisc.terms import evaluate

_SCREENED_ROWS, _PILOT_ROWS = 400, 20_000
_DRAWS, _REDRAWS = 100, 40
"""For each constant inside a function: at first, and then beside the best point so far."""
_REFINED = 8
_MOST_ROUNDS = 10
_POLE = 3.0
"""The nats by which a fit with a pole between its rows must be the better."""
_ALIKE = 0.3
_SAME_PLACE = 0.1
"""The share of an axis within which a place counts as the one that the user pointed to."""


@np.errstate(all="ignore")
def best_constants(problem: Estimation, whitener: Whitener) -> Optimum:
    """The least-squares constants under these weights."""
    observation, start = problem.observation, problem.start
    if not isinstance(observation, RowObservation):
        return problem.refined(whitener, start)
    search = _Search(problem, observation, whitener)
    is_complete = not np.isnan(start[~observation.unknowns.linear]).any()
    if is_complete:
        own = search.finished(start)
        is_last_word = not problem.effort or not search.inner or search.leaves_only_noise(own)
        if own.cost < np.inf and is_last_word:
            return own
    search.explore(own.values if is_complete else None)
    return search.best()


class _Search:
    def __init__(self, problem: Estimation, rows: RowObservation, whitener: Whitener) -> None:
        self._problem, self._whole, self._whitener = problem, rows, whitener
        kept = rows if whitener.kept is None else rows.take(whitener.kept)
        self._kept = replace(kept, roots=whitener.roots)
        self._chances: Floats | None = None
        self._rows = self._some(_SCREENED_ROWS)
        self._unknowns = rows.unknowns
        self.inner = np.flatnonzero(~self._unknowns.linear).tolist()
        self._optima = np.zeros((0, len(problem.start)))
        self._costs = np.zeros(0)

    def _some(self, count: int) -> RowObservation:
        """Random rows, since a regular choice would alias. They are weighted to stand for all."""
        kept, rows, random = self._kept, len(self._kept.observed), np.random.default_rng(0)
        if rows <= count:
            return kept
        if self._chances is None:
            return kept.take(np.sort(random.choice(rows, count, replace=False)))
        chances = np.minimum(count * self._chances, 1.0)
        chosen = np.flatnonzero(random.random(rows) < chances)
        return replace(kept, roots=Whitener(kept.roots)(chances**-0.5)).take(chosen)

    def finished(self, values: Floats) -> Optimum:
        """The optimum on all rows near some values, of which the linear ones may be missing."""
        problem, whitener = self._problem, self._whitener
        if np.isnan(values).any():
            values = projected(_lineariser(self._rows), values[None], self._unknowns)[0][0]
        if len(self._kept.observed) > 2 * _PILOT_ROWS:
            pilot = minimise(_lineariser(self._some(_PILOT_ROWS)), values[None], self._unknowns)
            values = pilot.points[0]
        optimum = with_jumps_placed(problem, whitener, problem.refined(whitener, values))
        if not self._kept.domain_at(optimum.values[None])[0][0]:
            return optimum._replace(cost=np.inf)
        has_strayed = problem.effort and (optimum.values * problem.start < 0).any()
        is_open = has_strayed or np.isnan(problem.start).any()
        if is_open and not problem.restrictions and optimum.cost < np.inf:
            usual = conventional(self._rows, optimum.values, problem.start)
            return optimum._replace(values=usual)
        return optimum

    def leaves_only_noise(self, optimum: Optimum) -> bool:
        """Whether the residuals are no larger than the steps between neighbouring rows imply."""
        rows = self._rows
        if len(rows.inputs) != 1 or len(rows.observed) < 10 * len(optimum.values):
            return False
        if not optimum.converged or anatomy_of(rows.model).waves:
            return False
        ordered = _lineariser(rows)(optimum.values[None], np.arange(0))[0, 0]
        ordered = ordered[next(iter(rows.inputs.values())).argsort()]
        squares, spread = ordered @ ordered, np.var(Whitener(rows.roots)(rows.observed))
        is_white = ordered[1:] @ ordered[:-1] < 2.5 * squares / math.sqrt(len(ordered))
        return bool(is_white and squares < 0.1 * spread * len(ordered))

    def explore(self, started: Floats | None) -> None:
        """Random points, then rounds that redraw one part of the best point and keep the rest."""
        start, effort = self._problem.start, self._problem.effort
        explicit = self._kept.explicit()
        if self._rows is not self._kept and explicit.inputs:
            self._chances = _chances(explicit)
            self._rows = self._some(_SCREENED_ROWS)
        if started is not None:
            self._keep(*_screened(self._rows, started[None])[:2])
            if not effort:
                return
        draws = self._draws = Draws(explicit, self._problem.seed)
        inner = np.flatnonzero(~explicit.unknowns.linear).tolist()
        free = inner if effort else [p for p in inner if np.isnan(start[p])]
        count = max(round(_DRAWS * min(len(inner), 4) * (effort or 1)), _REFINED)
        points = np.tile(np.where(np.isnan(start), 1.0, start), (count, 1))
        if not np.isnan(start[inner]).all():
            self._develop(draws.redrawn(points, [p for p in inner if np.isnan(start[p])]), _REFINED)
        self._develop(draws.redrawn(points, free), _REFINED)
        random = np.random.default_rng(self._problem.seed)
        names, count = explicit.model.constants, max(round(_REDRAWS * (effort or 1)), 4)
        patience = len(inner) // 2
        for _ in range(_MOST_ROUNDS if len(inner) > 1 and len(self._costs) else 0):
            before = self._scores().min()
            best = self._optima[self._scores().argmin()]
            draws.aim_at(explicit.observed - explicit.linearised(best[None], np.arange(0))[0, 0])
            which = np.zeros((len(free), count, len(names)), dtype=bool)
            for own, position in zip(which, free, strict=True):
                partners = [name in draws.anatomy.partners[names[position]] for name in names]
                own[:] = partners & (random.random(own.shape) < 0.5)
                own[:, position] = True
            points = np.tile(best, (len(free) * count, 1))
            points = draws.redrawn(points, free, which.reshape(points.shape))
            self._develop(points, 2, parts=len(free))
            patience -= self._scores().min() > before - 0.1
            if not patience:
                break

    def _develop(self, points: Floats, count: int, parts: int = 1) -> None:
        """Refine the best few of each part of the points."""
        explicit = self._rows.explicit()
        points, costs = projected(_lineariser(explicit), points, explicit.unknowns)
        chosen = []
        for part in np.array_split(np.arange(len(points)), parts):
            # Points of equal cost are mirror images or lie on a plateau; one of them is enough.
            ranked = part[np.unique(np.log(costs[part] + 1e-300).round(6), return_index=True)[1]]
            # A change of sign usually crosses a pole, which no refinement would.
            signs = np.where(explicit.unknowns.linear, True, points[ranked] > 0)
            of_each_sign = ranked[np.sort(np.unique(signs, axis=0, return_index=True)[1])]
            chosen += [*ranked[:count], *of_each_sign[: count // 2]]
        found = _screened(explicit, points[np.unique(chosen)])
        if explicit is not self._rows:
            found = _screened(self._rows, found.points)
        self._keep(
            found.points, np.where(self._draws.is_aliased(found.points), np.inf, found.costs)
        )

    def _keep(self, points: Floats, costs: Floats) -> None:
        is_sound = np.isfinite(costs) & self._kept.domain_at(points)[0]
        points, costs = points[is_sound], costs[is_sound]
        order = np.argsort(costs, kind="stable")
        self._optima = np.concatenate([self._optima, points[order]])
        self._costs = np.concatenate([self._costs, costs[order]])

    def _scores(self) -> Floats:
        """Minus the log-likelihood of each optimum, and its handicaps, in nats."""
        rows = self._rows
        target = Whitener(rows.roots)(rows.observed)
        fit = len(target) / 2 * np.log(self._costs + 1e-22 * (target @ target) + 1e-300)
        return np.asarray(fit + _POLE * rows.domain_at(self._optima)[1])

    def best(self) -> Optimum:
        """Of equally good optima the earliest wins, so a start decides which term is which."""
        scores = self._scores() if len(self._costs) else np.zeros(0)
        is_there = self._is_where_started()
        finished: list[Optimum] = []
        failure = None
        # A sample, or a fit without the restrictions, may misjudge which optimum is the best.
        is_rough = self._problem.restrictions or self._rows is not self._kept
        wanted, tried = (_REFINED if self._problem.restrictions else 3) if is_rough else 1, set()
        for index in np.lexsort((np.arange(len(scores)), _levels(scores), ~is_there)):
            if finished and (len(finished) >= wanted or is_there[index] != is_there.any()):
                break
            if finished and round(scores[index], 2) in tried and not self._problem.restrictions:
                continue
            tried.add(round(scores[index], 2))
            try:
                optimum = self.finished(self._optima[index])
            except Unattainable as error:
                failure = error
                continue
            if optimum.cost < np.inf:
                is_outdone = is_there[index] and scores[index] > scores.min() + _POLE
                better = self._optima[scores.argmin()] if is_outdone else None
                finished.append(optimum._replace(better=better))
        if not finished:
            raise failure or EqdiscError(
                "The formula is undefined or overflows on these rows at every start that was "
                "tried. Give starts near the values that you expect."
            )
        lowest = min(optimum.cost for optimum in finished)
        return next(optimum for optimum in finished if optimum.cost <= lowest * (1 + 1e-8))

    def _is_where_started(self) -> Flags:
        """The optima that fit another feature than the best does, at a place that a start gave.

        Of two peaks, a start on the lower one asks for that one.
        """
        rows, start = self._rows.explicit(), self._problem.start
        moves = []
        for name, anchor in anatomy_of(rows.model).anchors.items():
            position = rows.model.constants.index(name)
            if anchor.is_place and not np.isnan(start[position]):
                axis = evaluate(anchor.value, {**rows.model.given, **rows.inputs})
                moves.append(np.abs(self._optima[:, position] - start[position]) / np.ptp(axis))
        is_there = np.zeros(len(self._costs), dtype=bool)
        if not moves or not len(is_there):
            return is_there
        is_there = (np.max(moves, axis=0) < _SAME_PLACE) & ~rows.domain_at(self._optima)[1]
        curves = rows.linearised(self._optima, np.arange(0))[:, 0]
        curves = Whitener(rows.roots)(curves - curves.mean(axis=1, keepdims=True))
        best, sizes = self._costs.argmin(), np.linalg.norm(curves, axis=1)
        is_other = curves @ curves[best] < _ALIKE * sizes * sizes[best]
        return np.asarray(is_there & (is_there[best] | is_other & (sizes > sizes[best] / 5)))


def _chances(rows: RowObservation) -> Floats:
    """A row is drawn more often if it leaves a smooth trend, so that no narrow peak is missed."""
    weigh = Whitener(rows.roots)
    columns = weigh(trends(rows.inputs, len(rows.inputs) + 3)).T
    squares = linear_part(columns, weigh(rows.observed))[1] ** 2
    shares = np.nan_to_num(squares / squares.sum()) + 1 / len(squares)
    return np.asarray(shares / shares.sum())


def _screened(rows: RowObservation, points: Floats) -> Optima:
    return minimise(_lineariser(rows), points, rows.unknowns, steps=40, tolerance=1e-9)


def _levels(scores: Floats) -> Floats:
    """The scores, with those that are all but the lowest made equal."""
    return np.asarray(np.maximum(scores, scores.min(initial=np.inf) + 1e-3))


def _lineariser(rows: RowObservation) -> Lineariser:
    return lineariser(rows, Whitener(rows.roots))
