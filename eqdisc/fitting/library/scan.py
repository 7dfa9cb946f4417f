"""The one pass over a table that selection needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import zip_longest
from operator import add

import numpy as np

from eqdisc.data import Dataset, Source, as_dataset
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.measurements.rows import Rows, no_rows_error
from eqdisc.fitting.measurements.splits import Split
from eqdisc.solvers import Summary, fold_pairs, total


@dataclass(frozen=True, eq=False)
class Scan:
    """What a pass found. Scans of separate partitions add.

    Attributes:
        parts: The summary of each part of a split, or of all rows as one part.
        rows: All the rows of a table in memory; a sample of those of a streamed one.
        excluded: The terms that are undefined on some row, with the reason.
        gaps: The variables that lack a value on some row.
    """

    parts: Sequence[Summary]
    rows: Rows
    ranges: dict[str, tuple[float, float]]
    excluded: dict[int, str]
    dropped: int
    gaps: frozenset[str] = frozenset()
    origins: dict[str, str] = field(default_factory=dict)

    @cached_property
    def summary(self) -> Summary:
        return total(self.parts)

    def __add__(self, other: "Scan") -> "Scan":
        ranges = self.ranges | other.ranges
        for name in self.ranges.keys() & other.ranges.keys():
            ends = (*self.ranges[name], *other.ranges[name])
            ranges[name] = (min(ends), max(ends))
        return Scan(
            [total(filter(None, pair)) for pair in zip_longest(self.parts, other.parts)],
            (self.rows + other.rows).sample(),
            ranges,
            other.excluded | self.excluded,
            self.dropped + other.dropped,
            self.gaps | other.gaps,
        )

    def folds(self, split: Split) -> list[tuple[Summary, Summary]]:
        """The training and held-out summary of each fold."""
        if split.kind in ("random", "group"):
            return fold_pairs(self.parts)
        return [
            (total(self.parts[part] for part in training), self.parts[held])
            for training, held in split.pairs(len(self.parts))
        ]


def scan(design: Design, source: Source, split: Split | None = None, seed: int = 0) -> Scan:
    """Summarise a table, in the parts of a split if one is given."""
    if split is not None and split.kind != "random":
        source = as_dataset(source)
    visit = partial(_scan_partition, design, split, seed, isinstance(source, Dataset))
    needed = design.columns_needed(source)
    scans = iter(source.map(visit, needed))
    first = next(scans, None)
    found = None if first is None else reduce(add, scans, first)
    if found is None or not found.parts:
        raise no_rows_error(found.dropped if found else 0, needed)
    origins = source.origins(needed)
    return replace(found, origins=origins) if origins else found


def _scan_partition(
    design: Design, split: Split | None, seed: int, is_whole: bool, partition: Dataset
) -> Scan:
    rows, used = design.rows(partition)
    suspects = design.variables if rows.dropped else ()
    gaps = frozenset(name for name in suspects if np.isnan(partition.values(name)).any())
    if not len(rows):
        return Scan([], rows, {}, {}, rows.dropped, gaps)
    excluded = design.undefined_terms(rows)
    if split is None or (not is_whole and len(rows) < (split.folds or 2)):
        parts = [design.summary(rows, excluded)]
    else:
        positions = split.parts(used, [*rows.observed, *rows.values.values()], seed)
        parts = [design.summary(rows.take(part), excluded) for part in positions]
    held = rows if is_whole else rows.sample()
    return Scan(parts, held, rows.ranges(), excluded, rows.dropped, gaps)
