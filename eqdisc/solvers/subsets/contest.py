"""The state of a search: the best subset so far, and the effort that is left."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import fit_columns, invert_upper, is_independent, rounding_level
from eqdisc.solvers.subsets.criterion import RESOLUTION, Criterion

Support: TypeAlias = tuple[int, ...]

# Effort is counted in steps: the fixed cost of one small factorisation, or this much arithmetic.
OPERATIONS_PER_STEP = 500_000


@dataclass(frozen=True, eq=False)
class Entry:
    """A fitted subset, with coefficients laid out as whoever fitted it chose.

    One that cannot be fitted has an infinite ``rss``.
    """

    support: Support
    rss: float
    rounding: float
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class SearchColumns:
    """Unit columns to choose from, and the targets that will share the choice."""

    columns: Floats
    targets: Floats

    @property
    def is_tall(self) -> bool:
        """Whether there is a row to spare, in which case the columns are a triangle."""
        return len(self.columns) > len(self.columns.T)

    @property
    def is_independent(self) -> bool:
        """Whether the columns are known to be independent, so that no two subsets span alike."""
        return self.is_tall and is_independent(invert_upper(self.columns[: self.columns.shape[1]]))

    def fit(self, support: Support) -> Entry:
        fit = fit_columns(self.columns[:, support], self.targets)
        if fit is None:
            return Entry(support, inf, 0.0, np.zeros((len(support), self.targets.shape[1])))
        rounding = rounding_level(fit.coefficients, self.targets)
        return Entry(support, fit.rss, rounding, fit.coefficients)


class SubsetContest:
    """Keeps the best of the subsets offered to it, all of which hold the ``kept`` columns.

    ``ceilings[size]`` is the RSS below which a subset of that size would take the lead.
    """

    def __init__(
        self, fit: Callable[[Support], Entry], criterion: Criterion, kept: Support
    ) -> None:
        self.criterion, self.kept = criterion, kept
        self.steps_left = 0.0
        self._fit = fit
        self._entries: dict[Support, Entry] = {}
        self.lead(self.entry(kept))

    def entry(self, columns: Iterable[int]) -> Entry:
        support = tuple(sorted(columns))
        if support not in self._entries:
            self.spend(1)
            self._entries[support] = self._fit(support)
        return self._entries[support]

    def spend(self, steps: float, operations: float = 0.0) -> None:
        self.steps_left -= steps + operations / OPERATIONS_PER_STEP

    def can_afford(self, operations: float) -> bool:
        return self.steps_left > operations / OPERATIONS_PER_STEP

    def lead(self, entry: Entry) -> None:
        self.best = entry
        self.objective = self._objective(entry, entry.rounding)
        self.ceilings = self.criterion.ceilings(self.objective, entry.rounding)

    def offer(self, columns: Iterable[int]) -> bool:
        """Fit a subset and say whether it took the lead."""
        entry = self.entry(columns)
        size = len(entry.support)
        if size > self.criterion.largest or not entry.rss < self.ceilings[size]:
            return False
        # A subset that cancels heavily must also win at its own, coarser, level of rounding.
        if entry.rounding > self.best.rounding:
            to_beat = self._objective(self.best, entry.rounding) * (1 - RESOLUTION)
            if self._objective(entry, entry.rounding) >= to_beat:
                return False
        self.lead(entry)
        return True

    def offer_prefixes(self, chosen: Support, order: Indices, rss: Floats) -> None:
        """Offer the best of ``chosen`` plus order[:i], whose RSS is at least rss[i]."""
        rss = rss[: self.criterion.largest + 1 - len(chosen)]
        sizes = slice(len(chosen), len(chosen) + len(rss))
        rounding = -1.0
        # A new leader brings its own level of rounding, at which a shorter prefix may do.
        while self.best.rounding > 2 * rounding and len(rss):
            rounding = self.best.rounding
            count = int(self.criterion.objective(rss, sizes, rounding).argmin())
            if rss[count] >= self.ceilings[sizes][count]:
                return
            if not self.offer((*chosen, *order[:count].tolist())):
                return

    def _objective(self, entry: Entry, rounding: float) -> float:
        return float(self.criterion.objective(entry.rss, len(entry.support), rounding))
