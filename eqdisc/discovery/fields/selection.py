"""Choosing the terms: best subsets of the linearised problem propose, and the evidence decides."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.candidates import COMMON, Candidate
from eqdisc.discovery.fields.side import Side
from eqdisc.solvers import BestSubset, Problem, Summary, rivals

_MOST_TERMS, _MOST_ROUNDS, _RIVALS = 10, 8, 5
_TERM, _WITHIN_REACH = 3.0, 6.0
"""In nats: the least that the evidence charges for a term, and how far behind the leader a
proposal may be expected to come and still be fitted."""
_UNRESOLVED, _MISFIT = 2e-7, 0.01
"""The shares of the signal's squares, and of those that no equation explains, that count as the
variance of one row. A term then needs about 0.2 % of the signal, or a fifth of the misfit."""
_TELLING = 10.0
"""An equation must explain about seven times the chance variation of the squares."""


class Contest:
    """The equations that were fitted for one field, of either order, best first."""

    def __init__(self, blanks: Sequence[Side]) -> None:
        self.blanks, self.variance, self._inflation = blanks, 1.0, 1.0
        self._signal = max(side.squares for side in blanks) + 1
        self._sides: dict[tuple[int, frozenset[Candidate]], Side] = {}
        self.ranked: list[tuple[float, Side]] = []
        self._enter(blanks[:1])

    @property
    def best(self) -> Side:
        return self.ranked[0][1]

    def search(self, candidates: Sequence[Candidate]) -> None:
        if self.blanks[0].misfit:
            self._open(candidates)
            self.improve(candidates)

    def _open(self, candidates: Sequence[Candidate]) -> None:
        """Common terms and the first order come first, and may leave nothing to explain."""
        for offered in _tiers(candidates):
            for blank in self.blanks:
                wide = blank.among(offered)
                rows = wide.observation
                # Until there is an equation to whiten by, trust the waves that are mostly signal.
                trust = np.sqrt(1 - 1 / np.maximum(rows.weak.power / 4, 1) + 1e-6)[:, None]
                trust = trust / np.sqrt((rows.weak.hats.matrices[blank.order] ** 2).sum(axis=1))
                table = np.roll(rows.as_real(rows.sides * trust), -1, axis=0)
                self.screen(side for side, _ in _subsets(wide, table, range(1, _MOST_TERMS + 1)))
                if self.best.terms and not self.best.misfit:
                    return

    def improve(self, candidates: Sequence[Candidate]) -> None:
        """Linearise about the leader, and about that of the first order, until they stay."""
        expanded: set[Side] = set()
        for _ in range(_MOST_ROUNDS):
            has_rates = not all(term.suits(1) for term in self.best.terms)
            plainer = (side for _, side in self.ranked if has_rates and side.order == 1)
            leaders = [self.best, *islice(plainer, 1)]
            if not (leader := next((side for side in leaders if side not in expanded), None)):
                break
            expanded.add(leader)
            # Terms that cancel where a field is nearly steady can be shed only together.
            sizes = range(max(len(leader.point) - 3, 2), len(leader.point))
            shorter = [side for side, _ in _subsets(leader, leader.table, sizes)]
            self.screen([*shorter, *_without_inertia(leader, self.blanks[0])])
            if leader is self.best or leader.order < self.best.order:
                self.screen(self._near(leader, candidates))
        self._inflation = self.best.inflation
        self._enter(())

    def _near(self, leader: Side, candidates: Sequence[Candidate]) -> Iterator[Side]:
        """A linearisation can be trusted to rule out longer equations, but not shorter ones."""
        size, reach = len(leader.point), self._length(leader, leader.squares) + _WITHIN_REACH
        for offered in _tiers(candidates):
            wide = leader.among(offered)
            for side, squares in _subsets(
                wide, wide.table, range(max(size - 2, 1), size + 4), size
            ):
                if len(side.point) < size or self._length(side, squares) < reach:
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
        scored = [(side.score(self.variance, self._signal), side) for side in self._sides.values()]
        self.ranked = sorted(scored, key=lambda pair: -pair[0])


def _key(side: Side) -> tuple[int, frozenset[Candidate]]:
    return side.order, frozenset(side.terms)


def _tiers(candidates: Sequence[Candidate]) -> list[Sequence[Candidate]]:
    common = [term for term in candidates if term.cost <= COMMON]
    return [common, candidates] if 0 < len(common) < len(candidates) else [candidates]


def _subsets(
    wide: Side, table: Floats, sizes: range, contested: int = 0
) -> Iterator[tuple[Side, float]]:
    """The best of some sizes, and the rivals at the contested one, each with its squares."""
    if not (wide.terms and sizes):
        return
    complexity = np.array([1 + term.cost for term in wide.terms] + [1.0] * len(wide.inner))
    problem = Problem(Summary.of(np.nan_to_num(table[:-1]).T, table[-1]), complexity=complexity)
    for size in (size for size in sizes if size <= len(complexity)):
        solution = BestSubset(size, effort=0).solve(problem)
        others = rivals(problem, solution, _RIVALS)[0] if size == contested else []
        for values in (solution.coefficients[:, 0], *(rival.coefficients for rival in others)):
            squares = problem.summary.residual_norms(values[:, None])[0] ** 2
            yield wide.with_terms(wide.terms, values), squares


def _without_inertia(side: Side, first: Side) -> list[Side]:
    """An equation of first order passes for one of second order with heavy damping."""
    for term, damping in zip(side.terms, side.values, strict=True):
        if first.order == 1 and term.columns(side.inner) == first.empty.left:
            values = np.where([own.suits(1) for own in side.terms], -side.values / damping, 0.0)
            return [first.with_terms(side.terms, values)]
    return []
