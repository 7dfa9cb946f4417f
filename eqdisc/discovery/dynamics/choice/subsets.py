"""A floating beam search for the subsets of columns with the shortest description."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.solvers.linear import triangular

Support: TypeAlias = tuple[int, ...]

# A unit column adds nothing once less than this of its square lies outside the chosen ones.
_DEPENDENT = 1e-14
_SWEEPS = 3
_PATIENCE = 2


class SubsetSearch:
    """Keeps the best few supports of each size, and tries every step up and down from them.

    A support's length is `nats(sum of squares)` plus the `costs` of its unit-norm `columns`.
    """

    def __init__(
        self, columns: Floats, target: Floats, costs: Floats, nats: Callable[[Floats], Floats]
    ) -> None:
        self._columns, self._target, self._costs, self._nats = columns, target, costs, nats
        self._largest = min(14, max(len(target) // 3, 1))
        self._lengths: dict[int, dict[Support, float]] = {0: {(): float(nats(target @ target))}}
        self._expanded: set[Support] = set()

    def best(self, size: int, count: int) -> list[Support]:
        lengths = self._lengths.get(size, {})
        return sorted(lengths, key=lengths.__getitem__)[:count]

    def front(self, margin: float) -> list[Support]:
        """The best supports of each size, as far as they are within `margin` of the shortest."""
        shortest, winner = self._shortest()
        return [
            support
            for size in range(len(winner) + 2)
            for support in self.best(size, 3 if size >= len(winner) - 1 else 1)
            if self._lengths[size][support] < shortest + margin
        ]

    def offer(self, support: Support) -> None:
        self._record(support, self._factor(support)[-1, -1] ** 2)

    def prune(self, support: Support) -> None:
        """Backward elimination, which finds sets whose members are useless one by one."""
        if len(support) >= len(self._target) - 1:
            return
        triangle = self._factor(support)
        independent = np.abs(np.diag(triangle)[:-1]) > 1e-11
        support = tuple(np.array(support)[independent].tolist())
        triangle = self._factor(support)
        while len(support) > 1:
            squares = _squares_without_each(triangle[None])[0]
            dropped = int(np.argmin(self._nats(squares) - self._costs[list(support)]))
            support = support[:dropped] + support[dropped + 1 :]
            triangle = triangular(np.delete(triangle, dropped, axis=1))
            if len(support) <= self._largest:
                self._record(support, triangle[-1, -1] ** 2)

    def explore(self, width: int, available: int) -> None:
        """Sweep up and down the sizes, adding only the first `available` columns."""
        self._expanded.clear()
        for _ in range(_SWEEPS):
            before, size = len(self._expanded), 0
            while size <= min(max(len(self._shortest()[1]), 2) + _PATIENCE, self._largest):
                self._expand(size, width, available)
                size += 1
            for smaller in reversed(range(1, size - 1)):
                self._expand(smaller, width, available)
            if len(self._expanded) == before:
                break

    def _shortest(self) -> tuple[float, Support]:
        return min((v, s) for lengths in self._lengths.values() for s, v in lengths.items())

    def _expand(self, size: int, width: int, available: int) -> None:
        supports = [s for s in self.best(size, width) if s not in self._expanded]
        if not supports:
            return
        self._expanded.update(supports)
        chosen = np.array(supports, dtype=np.intp).reshape(len(supports), size)
        stacked = np.empty((len(supports), size + 1, len(self._target)))
        stacked[:, :size], stacked[:, size] = self._columns.T[chosen], self._target
        basis, triangles = np.linalg.qr(stacked.mT)
        paid = self._costs[chosen].sum(axis=1, keepdims=True)

        if size < self._largest:
            flat = basis.mT.reshape(-1, len(self._target))
            overlaps = (flat @ self._columns[:, :available]).reshape(len(supports), size + 1, -1)
            outside = 1 - np.einsum("bkp,bkp->bp", overlaps[:, :size], overlaps[:, :size])
            share = np.where(outside > _DEPENDENT, overlaps[:, size] ** 2 / outside, np.nan)
            # Rounding blurs a share near 1, so such a step gets its true length when expanded.
            left = np.maximum(1 - share, _DEPENDENT / np.abs(outside))
            squares = triangles[:, -1, -1:] ** 2 * np.minimum(left, 1.0)
            lengths = self._nats(squares) + paid + self._costs[:available]
            for row, column in _smallest(lengths, 3 * width):
                larger = tuple(sorted({*supports[row], column}))
                self._lengths.setdefault(len(larger), {}).setdefault(larger, lengths[row, column])
        if size > 1:
            lengths = self._nats(_squares_without_each(triangles)) + paid - self._costs[chosen]
            for row, place in _smallest(lengths, 2 * width):
                smaller = supports[row][:place] + supports[row][place + 1 :]
                self._lengths.setdefault(size - 1, {})[smaller] = lengths[row, place]
        for support, triangle in zip(supports, triangles, strict=True):
            self._record(support, triangle[-1, -1] ** 2)

    def _factor(self, support: Support) -> Floats:
        block = np.column_stack([self._columns[:, support], self._target])
        return triangular(block)

    def _record(self, support: Support, squares: Floats) -> None:
        length = float(self._nats(squares) + self._costs[list(support)].sum())
        self._lengths.setdefault(len(support), {})[support] = length


def _squares_without_each(triangles: Floats) -> Floats:
    """From stacked R factors of [columns | target], the sum of squares without each column."""
    size = triangles.shape[-1] - 1
    inverse = np.linalg.inv(triangles[:, :size, :size] + 1e-30 * np.eye(size))
    coefficients = (inverse @ triangles[:, :size, size:])[..., 0]
    squares: Floats = triangles[:, -1, -1:] ** 2 + coefficients**2 / (inverse**2).sum(axis=2)
    return squares


def _smallest(table: Floats, count: int) -> list[tuple[int, int]]:
    flat = table.ravel()
    places = np.argpartition(flat, count)[:count] if count < len(flat) else np.arange(len(flat))
    return [
        divmod(place, table.shape[1])
        for place in np.sort(places[np.isfinite(flat[places])]).tolist()
    ]
