"""The matrix of a fit, which is produced in chunks and never held whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Source
from eqdisc.fitting.library.treatment import Treatment, segments, treated
from eqdisc.fitting.measurements.response import Response
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.fitting.measurements.weighting import Weighting
from eqdisc.noise import Correlation, Whitener
from eqdisc.solvers import Summary, summarise
from eqdisc.terms import BoundLibrary, compiled

_BLOCK_ENTRIES = 600_000


@dataclass(frozen=True, eq=False)
class Design:
    """A library's columns beside the responses, weighted.

    Responses with different weightings each get their own copy of the columns. ``values`` holds
    the library's constants and the current values of its parameters.

    Attributes:
        treatments: For each response, the noise that it is fitted under; none for plain fits.
        ignored: Variables that no chosen term uses, and whose gaps therefore cost no rows.
    """

    bound: BoundLibrary
    responses: tuple[Response, ...]
    weightings: tuple[Weighting, ...]
    values: Mapping[str, float]
    treatments: tuple[Treatment, ...] = ()
    ignored: frozenset[str] = frozenset()

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.bound.variables if name not in self.ignored)

    @property
    def aside(self) -> tuple[int, ...]:
        return self.treatments[0].noise.aside if self.treatments else ()

    @property
    def correlation(self) -> Correlation | None:
        return self.treatments[0].noise.correlation if self.treatments else None

    @property
    def is_altered(self) -> bool:
        """Whether the treatments change any row."""
        is_weighted = any(own.has_own_weights for own in self.treatments)
        return bool(is_weighted or self.aside or self.correlation)

    @cached_property
    def copy_of(self) -> list[int]:
        """For each response, which copy of the columns it uses."""
        keys: list[object] = list(self.weightings)
        for response, own in enumerate(self.treatments):
            keys[response] = own if own.has_own_weights else keys[response]
        distinct = list(dict.fromkeys(keys))
        return [distinct.index(key) for key in keys]

    @property
    def copies(self) -> int:
        return max(self.copy_of) + 1

    @property
    def known_noise(self) -> bool:
        if self.correlation is not None:
            return False
        has_nearest = any(own.noise.nearest for own in self.treatments)
        return has_nearest or all(weighting.sigma is not None for weighting in self.weightings)

    @cached_property
    def _fixed(self) -> dict[str, float]:
        return {**self.values, **dict.fromkeys(self.ignored, np.nan)}

    def columns_needed(self, source: Source) -> list[str]:
        names = [*self.variables, *(n for r in self.responses for n in r.column_units)]
        names += [name for weighting in self.weightings for name in weighting.columns(source)]
        return list(dict.fromkeys(names))

    def rows(self, data: Dataset) -> tuple[Rows, Dataset]:
        rows, used = Rows.of(data, self.variables, self.responses, self.weightings)
        if not self.treatments or not len(rows):
            return rows, used
        rows = treated(rows, self.treatments)
        if self.aside:
            is_kept = self.treatments[0].noise.keeps(rows.numbers)
            rows, used = replace(rows.take(is_kept), dropped=rows.dropped), used.take(is_kept)
        return rows, used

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

    def whitened(self, rows: Rows, response: int, terms: Indices) -> tuple[Floats, Floats]:
        """The columns of a few terms, and the target, as the fit of one response sees them."""
        moved = replace(rows, values=rows.inputs(response))
        columns = rows.weighted(response, self.columns(moved, terms))
        table = self._filtered(np.column_stack([columns, rows.target(response)]), rows)
        return table[:, :-1], table[:, -1]

    def _filtered(self, block: Floats, rows: Rows) -> Floats:
        if (correlation := self.correlation) is None:
            return block
        positions = None if correlation.along is None else rows.inputs(0)[correlation.along]
        return Whitener(None, correlation, positions)(block.T).T

    def undefined_terms(self, rows: Rows) -> dict[int, str]:
        """The terms whose domain some row is outside of, with the reason."""
        values: dict[str, Floats | float] = {**self._fixed, **rows.values}
        excluded: dict[int, str] = {}
        for name in sorted(self.ignored):
            reason = f"was not chosen on the rows that have {name}, and would cost the others"
            users = [term for term, own in enumerate(self.bound.names_by_term) if name in own]
            excluded |= dict.fromkeys(users, reason)
        for condition, users in self.bound.terms_by_condition.items():
            if len(bad := np.flatnonzero(condition.violated(values))):
                reason = f"{condition.failure()}, as on row {rows.numbers[bad[0]] + 1}"
                excluded = dict.fromkeys(users, reason) | excluded
        return excluded

    def summary(self, rows: Rows, excluded: dict[int, str]) -> Summary:
        """Fold the rows into a summary. Terms that overflow are added to ``excluded``.

        The columns of excluded terms hold nothing of use, and must not be allowed in a fit.
        """
        return summarise(lambda: self.blocks(rows, excluded), len(self.responses))

    def blocks(
        self, rows: Rows, excluded: dict[int, str]
    ) -> Iterator[tuple[Floats, Floats | None]]:
        """The whitened [columns | targets] chunk by chunk, in one buffer, with their roots."""
        terms = len(self.bound)
        width = terms * self.copies + len(self.responses)
        height, buffer = max(512, min(16_384, _BLOCK_ENTRIES // width)), np.empty(0)
        for number, chunk in enumerate(segments(rows, self.correlation, height, width)):
            buffer = np.empty(len(chunk) * width) if not number else buffer
            block = buffer[: len(chunk) * width].reshape((len(chunk), width), order="F")
            plain = block[:, :terms]
            for order, copy in enumerate(reversed(range(self.copies))):
                response = self.copy_of.index(copy)
                if not order or any(chunk.nearest):
                    self.bound.program.fill(plain, {**self._fixed, **chunk.inputs(response)})
                    _neutralise(plain, excluded, number)
                if (roots := chunk.roots[response]) is not None or copy:
                    own = block[:, copy * terms : (copy + 1) * terms]
                    np.multiply(plain, 1.0 if roots is None else roots[:, None], out=own)
            for response in range(len(self.responses)):
                block[:, terms * self.copies + response] = chunk.target(response)
            yield self._filtered(block, chunk), chunk.roots[0]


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
