"""Choosing the terms: best subsets of the linearised problem propose, and the evidence decides."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np
from scipy import ndimage

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.candidates import COMMON, FieldTerm
from eqdisc.discovery.fields.side import Side
from eqdisc.observation.field import FieldObservation
from eqdisc.solvers import BestSubset, Problem, Summary, rivals

_MOST_TERMS, _MOST_ROUNDS, _RIVALS = 10, 8, 5
_TERM, _WITHIN_REACH, _OUT_OF_SIGHT = 3.0, 6.0, 40.0
"""In nats: the least that the evidence charges for a term; how far behind the leader a proposal
may be expected to come and still be fitted; and how far it may come and still be ranked."""
_UNRESOLVED, _MISFIT = 2e-7, 0.01
"""The shares of the signal's squares, and of those that no equation explains, that count as the
variance of one row. A term then needs about 0.2 % of the signal, or a fifth of the misfit."""
_MOST_WORK = 1.5e7
"""Rows times terms squared, over all fits: some seconds, which only a patchwork uses up."""
_TRUSTED = 4.0
"""Rows count in the opening from this many times the power of noise."""
_GUESSED_DAMPING = 3.0
"""Per length of the record."""
_TELLING = 10.0
"""An equation must explain about seven times the chance variation of the squares."""


class FieldContest:
    """The equations that were fitted for one field, of either order, best first."""

    def __init__(self, blanks: Sequence[Side]) -> None:
        self.blanks, self.variance, self._inflation = blanks, 1.0, 1.0
        self._signal = max(side.squares for side in blanks) + 1
        self._sides: dict[tuple[int, frozenset[FieldTerm]], Side] = {}
        self.ranked: list[tuple[float, Side]] = []
        self._work = 0
        self._enter(blanks[:1])

    @property
    def is_spent(self) -> bool:
        return self._work > _MOST_WORK

    @property
    def best(self) -> Side:
        return self.ranked[0][1]

    @property
    def leaders(self) -> list[Side]:
        """The best, and the best of the first order if that is another and explains much."""
        half = self.blanks[0].squares / 2
        plainer = [
            s for s in self._sides.values() if s.order < self.best.order and s.squares < half
        ]
        return [self.best, *sorted(plainer, key=lambda side: self._length(side, side.squares))[:1]]

    def search(self, candidates: Sequence[FieldTerm]) -> None:
        if self.blanks[0].misfit:
            self._open(candidates)
            self.improve(candidates)

    def _open(self, candidates: Sequence[FieldTerm]) -> None:
        """Common terms and the first order come first, and may leave nothing to explain."""
        for offered, blank in product(_tiers(candidates), self.blanks):
            wide = blank.among(offered)
            rows = wide.observation
            for trust in _trusts(rows, blank.order):
                table, sides = np.roll(rows.as_real(rows.sides * trust), -1, axis=0), []
                for side, _ in _subsets(wide, table, offered, range(1, _MOST_TERMS + 1)):
                    sides.append(side)
                    if side.forecast < side.allowance and self._is_telling(side):
                        break
                self.screen(sides)
                if self.best.terms and not self.best.misfit:
                    return

    def improve(self, candidates: Sequence[FieldTerm]) -> None:
        """Linearise about the leaders until they stay the same."""
        expanded: set[Side] = set()
        for _ in range(_MOST_ROUNDS):
            leader = next((side for side in self.leaders if side not in expanded), None)
            if leader is None or self.is_spent:
                break
            expanded.add(leader)
            # Terms that cancel where a field is nearly steady can be shed only together.
            sizes = range(max(len(leader.point) - 3, 2), len(leader.point))
            found = _subsets(leader, leader.table, leader.terms, sizes)
            shorter = [side for side, squares in found if _is_close(squares, leader)]
            self.screen([*shorter, *_without_inertia(leader, self.blanks[0])])
            if leader is self.best or leader.order < self.best.order:
                self.screen(self._near(leader, candidates))
        self._inflation = self.best.inflation
        self._enter(())

    def _near(self, leader: Side, candidates: Sequence[FieldTerm]) -> Iterator[Side]:
        """A linearisation can be trusted to rule out longer equations, but not shorter ones."""
        size, reach = len(leader.point), self._length(leader, leader.squares) + _WITHIN_REACH
        wide, sizes = leader.among(candidates), range(max(size - 2, 1), size + 3)
        for offered in _tiers(candidates):
            for side, squares in _subsets(wide, wide.table, offered, sizes, size):
                is_shorter = len(side.point) < size and _is_close(squares, leader)
                if is_shorter or self._length(side, squares) < reach:
                    yield side

    def screen(self, sides: Iterable[Side]) -> None:
        """Fit the new ones that promise most. None is tried if even a perfect fit would lose."""
        least = min(side.squares for side in self._sides.values())
        perfect = min(least, self.best.rows - 2 * math.sqrt(2 * self.best.rows))
        shortest, lengths = self._length(self.best, self.best.squares), {}
        for key, side in {_key(side): side for side in sides}.items():
            is_hopeful = self._length(side, perfect) < shortest + _WITHIN_REACH
            if is_hopeful and key not in self._sides and self._is_telling(side):
                lengths[side] = self._length(side, side.forecast)
                shortest = min(shortest, lengths[side])
        order = sorted(lengths, key=lengths.__getitem__)
        near = [side for side in order[1:] if lengths[side] < shortest + _WITHIN_REACH]
        self._work += sum(side.rows * len(side.point) ** 2 for side in [*order[:1], *near])
        self._enter(side.refined() for side in [*order[:1], *near])

    def _length(self, side: Side, squares: float) -> float:
        """A quick stand-in for minus the score."""
        return squares / self.variance / 2 + side.cost + _TERM * len(side.point)

    def _is_telling(self, side: Side) -> bool:
        """Terms so noisy that they drown the left side would fit any field."""
        needed = min(_TELLING * math.sqrt(side.rows), self._signal / 10)
        return side.squares < math.inf and (not side.terms or side.explained > needed)

    def _enter(self, sides: Iterable[Side]) -> None:
        self._sides = self._sides | {_key(side): side for side in sides if self._is_telling(side)}
        closest = min(self._sides.values(), key=lambda side: side.squares)
        self.variance = self._inflation + _MISFIT * closest.misfit + _UNRESOLVED * self._signal
        lengths = {side: self._length(side, side.squares) for side in self._sides.values()}
        limit = min(lengths.values()) + _OUT_OF_SIGHT
        near = [side for side, length in lengths.items() if length < limit]
        scores = {side: side.score(self.variance, self._signal) for side in near}
        leader = max(near, key=scores.__getitem__)
        for side in near:
            if _is_common(side) and not _is_common(leader) and side.order == leader.order:
                scores[side] += leader.luck(side) / self.variance / 2
        self.ranked = sorted(((scores[side], side) for side in near), key=lambda pair: -pair[0])


def _key(side: Side) -> tuple[int, frozenset[FieldTerm]]:
    return side.order, frozenset(side.terms)


def _trusts(rows: FieldObservation, order: int) -> Iterator[Floats]:
    """Weights for when there is no equation to whiten by, under which noise shrinks terms least.

    First the waves that are mostly signal; then, for a field that settles, the rows where it moves.
    """
    deviations = np.sqrt((rows.weak.hats.matrices[order] ** 2).sum(axis=1))
    rates = ndimage.uniform_filter(np.abs(rows.sides[0] / deviations) ** 2, 3)
    for power in (rows.weak.power[:, None], rates / np.quantile(rates, 0.25)):
        yield np.sqrt(1 - 1 / np.maximum(power / _TRUSTED, 1) + 1e-6) / deviations


def _is_close(squares: float, leader: Side) -> bool:
    return squares < leader.squares + leader.explained / 2


def _is_common(side: Side) -> bool:
    return all(term.cost <= COMMON for term in side.terms)


def _tiers(candidates: Sequence[FieldTerm]) -> list[Sequence[FieldTerm]]:
    common = [term for term in candidates if term.cost <= COMMON]
    return [common, candidates] if 0 < len(common) < len(candidates) else [candidates]


def _subsets(
    wide: Side, table: Floats, offered: Sequence[FieldTerm], sizes: range, contested: int = 0
) -> Iterator[tuple[Side, float]]:
    """The best of some sizes, and the rivals at the contested one, each with its squares."""
    if not (wide.terms and sizes):
        return
    complexity = np.array([1 + term.cost for term in wide.terms] + [1.0] * len(wide.inner))
    allowed = np.array(
        [bool(t in offered or t.starts) for t in wide.terms] + [True] * len(wide.inner)
    )
    summary = Summary.of(np.nan_to_num(table[:-1]).T, table[-1])
    problem = Problem(summary, allowed=allowed[:, None], complexity=complexity)
    for size in (size for size in sizes if size <= allowed.sum()):
        solution = BestSubset(size, effort=0).solve(problem)
        others = rivals(problem, solution, _RIVALS)[0] if size == contested else []
        for values in (solution.coefficients[:, 0], *(rival.coefficients for rival in others)):
            squares = problem.summary.residual_norms(values[:, None])[0] ** 2
            yield wide.with_terms(wide.terms, values), squares


def _without_inertia(side: Side, first: Side) -> list[Side]:
    """An equation of first order passes for one of second order with heavy damping.

    Where the field is nearly steady it does so without; the damping is then only guessed.
    """
    if side.order == first.order:
        return []
    weak, pairs = first.empty.weak, zip(side.terms, side.values, strict=True)
    rates = (-value for term, value in pairs if term.columns(side.inner) == first.empty.left)
    damping = next(rates, _GUESSED_DAMPING / weak.shape[0] / weak.steps[0])
    values = np.where([own.suits(1) for own in side.terms], side.values / damping, 0.0)
    return [first.with_terms(side.terms, values)]
