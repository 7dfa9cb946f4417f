"""The matrix of a fit, which is produced in chunks and never held whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Source
from eqdisc.fitting.response import Response
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.weighting import Weighting
from eqdisc.solvers import Summary, summarise
from eqdisc.terms import BoundLibrary, compiled

_BLOCK_ENTRIES = 600_000


@dataclass(frozen=True, eq=False)
class Design:
    """A library's columns beside the responses, weighted.

    Responses with different weightings each get their own copy of the columns. ``values`` holds
    the library's constants and the current values of its parameters.
    """

    bound: BoundLibrary
    responses: tuple[Response, ...]
    weightings: tuple[Weighting, ...]
    values: Mapping[str, float]

    @cached_property
    def copy_of(self) -> list[int]:
        """For each response, which copy of the columns it uses."""
        distinct = list(dict.fromkeys(self.weightings))
        return [distinct.index(weighting) for weighting in self.weightings]

    @property
    def copies(self) -> int:
        return max(self.copy_of) + 1

    @property
    def known_noise(self) -> bool:
        return all(weighting.sigma is not None for weighting in self.weightings)

    def columns_needed(self, source: Source) -> list[str]:
        names = [*self.bound.variables, *(n for r in self.responses for n in r.column_units)]
        names += [name for weighting in self.weightings for name in weighting.columns(source)]
        return list(dict.fromkeys(names))

    def rows(self, data: Dataset) -> tuple[Rows, Dataset]:
        return Rows.of(data, self.bound.variables, self.responses, self.weightings)

    def spread(self, by_term: NDArray[Any]) -> NDArray[Any]:
        """An array [term, response] as [column, response], with zeros in the other copies."""
        if self.copies == 1:
            return by_term
        own = np.arange(self.copies)[:, None, None] == np.array(self.copy_of)
        return np.reshape(own * by_term, (-1, len(self.responses)))

    def gathered(self, by_column: Floats) -> Floats:
        """The inverse of ``spread``."""
        stacked = by_column.reshape(self.copies, len(self.bound), len(self.responses))
        gathered: Floats = stacked.sum(axis=0)
        return gathered

    def positions(self, response: int, terms: Indices) -> Indices:
        """Where a response's terms stand among the summary's columns."""
        return terms + self.copy_of[response] * len(self.bound)

    def columns(self, rows: Rows, terms: Indices) -> Floats:
        """The unweighted columns of a few terms."""
        program = compiled(*(self.bound.local[term] for term in terms))
        return program.columns({**self.values, **rows.values}, len(rows))

    def undefined_terms(self, rows: Rows) -> dict[int, str]:
        """The terms whose domain some row is outside of, with the reason."""
        values: dict[str, Floats | float] = {**self.values, **rows.values}
        excluded: dict[int, str] = {}
        for condition, users in self.bound.terms_by_condition.items():
            if len(bad := np.flatnonzero(condition.violated(values))):
                reason = f"{condition.failure()}, as on row {rows.numbers[bad[0]] + 1}"
                excluded = dict.fromkeys(users, reason) | excluded
        return excluded

    def summary(self, rows: Rows, excluded: dict[int, str]) -> Summary:
        """Fold the rows into a summary. Terms that overflow are added to ``excluded``.

        The columns of excluded terms hold nothing of use, and must not be allowed in a fit.
        """
        return summarise(lambda: self._blocks(rows, excluded), len(self.responses))

    def _blocks(
        self, rows: Rows, excluded: dict[int, str]
    ) -> Iterator[tuple[Floats, Floats | None]]:
        terms = len(self.bound)
        width = terms * self.copies + len(self.responses)
        height = min(len(rows), max(512, min(16_384, _BLOCK_ENTRIES // width)))
        buffer = np.empty(height * width)
        for start in range(0, len(rows), height):
            chunk = rows if height == len(rows) else rows.take(slice(start, start + height))
            block = buffer[: len(chunk) * width].reshape((len(chunk), width), order="F")
            plain = block[:, :terms]
            self.bound.program.fill(plain, {**self.values, **chunk.values})
            _neutralise(plain, excluded, start)
            for copy in reversed(range(self.copies)):
                roots = chunk.roots[self.copy_of.index(copy)]
                if copy or roots is not None:
                    own = block[:, copy * terms : (copy + 1) * terms]
                    np.multiply(plain, 1.0 if roots is None else roots[:, None], out=own)
            for response, observed in enumerate(chunk.observed):
                block[:, terms * self.copies + response] = chunk.weighted(response, observed)
            yield block, chunk.roots[0]


def _neutralise(columns: Floats, excluded: dict[int, str], seed: int) -> None:
    """Fill excluded columns with noise: zeros would be singular, and so slow the summary down."""
    with np.errstate(all="ignore"):
        totals = np.ones(len(columns)) @ columns
    if not np.isfinite(totals).all():
        for term in np.flatnonzero(~np.isfinite(totals)).tolist():
            excluded.setdefault(term, "overflows or is undefined on these rows")
    if excluded:
        columns[:, list(excluded)] = (
            np.random.default_rng(seed).random((len(columns), len(excluded))) - 0.5
        )
