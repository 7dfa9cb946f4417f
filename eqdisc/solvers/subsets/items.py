"""What a constrained search chooses among, and the constrained fit of each choice."""

from collections.abc import Callable, Iterable
from functools import cached_property
from math import inf

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.solvers.constrained.constraints import linked_labels
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import SupportFit, try_support
from eqdisc.solvers.subsets.contest import Entry, SearchColumns, Support


class Items:
    """What is chosen among: single coefficients, or whole columns if the support is shared.

    ``on_fit`` is called for each fit that was not made before, so that a search can pay for it.
    """

    def __init__(self, part: Part, size: int | None) -> None:
        self.part, self.size = part, size
        offered = part.allowed.any(axis=1, keepdims=True) if part.is_shared else part.allowed
        self.owners, self.columns = np.nonzero(offered.T)
        self.count = len(self.columns)
        self.kept = self.of(part.kept)
        self.on_fit: Callable[[], None] = lambda: None
        self._fits: dict[Support, SupportFit | None] = {}

    def of(self, support: Flags) -> Support:
        return tuple(self.totals(support).nonzero()[0].tolist())

    def totals(self, table: Flags | Floats) -> Floats:
        """The sum, for each item, of a table[column, target]."""
        totals = table.sum(axis=1, keepdims=True) if self.part.is_shared else table
        return np.asarray(totals[self.columns, self.owners], dtype=np.float64)

    def flags(self, support: Support) -> Flags:
        flags = np.zeros(self.part.allowed.shape, dtype=bool)
        flags[self.columns[list(support)], self.owners[list(support)]] = True
        return self.part.spread(flags)

    def fit(self, support: Support) -> SupportFit | None:
        support = self._live(support)
        if support not in self._fits:
            self.on_fit()
            self._fits[support] = try_support(self.part, self.flags(support))
        return self._fits[support]

    def least_rss(self, support: Support) -> float:
        """The RSS that no subset of some items can go below."""
        fit = self.fit(support)
        return inf if fit is None else fit.rss

    def _live(self, support: Support) -> Support:
        """The members that are not zero through being alone in a balance. This saves many fits."""
        members = np.sort(np.array(support, dtype=np.intp))
        occurs = self._balances[:, members]
        is_alone = occurs[occurs.sum(axis=1) == 1].any(axis=0)
        return tuple(members[~is_alone].tolist())

    @cached_property
    def _balances(self) -> Flags:
        """Flags[row, item] of the equalities to zero, among single coefficients."""
        limits = self.part.limits
        is_balance = (limits.lower == 0) & (limits.upper == 0) & (not self.part.is_shared)
        variables = self.owners * len(self.part.norms) + self.columns
        return np.asarray(limits.matrix[is_balance][:, variables], dtype=bool)

    def entry(self, support: Support) -> Entry:
        """The fit of a subset, which is not charged for members that the constraints zero."""
        fit = self.fit(support)
        if fit is None:
            return Entry(support, inf, 0.0, np.zeros(0))
        used = self.of((fit.coefficients != 0) | self.part.kept)
        self._fits.setdefault(used, fit)
        rss = inf if self.excess(used).any() else fit.rss
        return Entry(used, rss, fit.rounding, fit.coefficients)

    def excess(self, support: Support) -> Flags:
        """The members whose target has more terms than the size allows."""
        owners = self.owners[list(support)]
        return np.bincount(owners)[owners] > (inf if self.size is None else self.size)

    @cached_property
    def relaxed(self) -> list[tuple[Indices, SearchColumns]]:
        """The items and the unconstrained design of each target, or of all if they share."""
        part, designs = self.part, []
        for owner in range(1 if part.is_shared else len(part.target_indices)):
            items = (self.owners == owner).nonzero()[0]
            source = part if part.is_shared else part.alone(owner)
            designs.append((items, SearchColumns(*source.compressed(self.columns[items]))))
        return designs

    @cached_property
    def families(self) -> Indices:
        """A label for each item, the same for those that constraints link, however indirectly."""
        matrix, shape = self.part.limits.matrix, self.part.allowed.T.shape
        occurs = (matrix != 0).reshape(len(matrix), *shape)
        occurs = occurs.any(axis=1, keepdims=True) if self.part.is_shared else occurs
        return linked_labels(occurs[:, self.owners, self.columns])

    def with_relatives(self, support: Support, items: Iterable[int]) -> Support:
        """The support with some items, and with their families unless it has a foot in those."""
        items, families = list(items), self.families
        strangers = np.setdiff1d(families[items], families[list(support)])
        return tuple(
            sorted({*support, *items, *np.isin(families, strangers).nonzero()[0].tolist()})
        )
