"""The usable rows of a table, as plain numbers in working units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError
from eqdisc.fitting.measurements.response import Response, require_usable_size
from eqdisc.fitting.measurements.weighting import Weighting
from eqdisc.noise import Nearest
from eqdisc.noise.residuals import SAMPLE_ROWS, spread_rows


@dataclass(frozen=True, eq=False)
class Rows:
    """Complete rows of non-zero weight.

    Attributes:
        values: Each variable's column.
        observed: Each response's column.
        roots: For each response, what its rows are multiplied by, or None.
        numbers: Each row's position in the original table.
        dropped: How many rows were left out for a missing value.
        nearest: For each response, its rows' nearest points, if the inputs have errors.
    """

    values: Mapping[str, Floats]
    observed: Sequence[Floats]
    roots: Sequence[Floats | None]
    numbers: Indices
    dropped: int = 0
    nearest: Sequence[Nearest | None] = ()

    @classmethod
    def of(
        cls,
        data: Dataset,
        variables: Sequence[str],
        responses: Sequence[Response],
        weightings: Sequence[Weighting],
    ) -> tuple["Rows", Dataset]:
        """The rows, and the part of the table that they are."""
        used = data.complete([*variables, *(n for r in responses for n in r.column_units)])
        roots = {weighting: weighting.roots(used) for weighting in dict.fromkeys(weightings)}
        dropped = len(data) - len(used)
        if weighted := [own for own in roots.values() if own is not None]:
            smallest = np.min(weighted, axis=0)
            dropped += int(np.isnan(smallest).sum())
            if not (keep := smallest > 0).all():
                used = used.take(keep)
                roots = {key: own if own is None else own[keep] for key, own in roots.items()}
        observed = [response.observed(used) for response in responses]
        by_response = [roots[weighting] for weighting in weightings]
        return cls(used.working(variables), observed, by_response, used.row_numbers, dropped), used

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices | Flags | slice) -> "Rows":
        return Rows(
            {name: column[rows] for name, column in self.values.items()},
            [column[rows] for column in self.observed],
            [None if roots is None else roots[rows] for roots in self.roots],
            self.numbers[rows],
            nearest=[own and own.take(rows) for own in self.nearest],
        )

    def of_responses(self, responses: Sequence[int]) -> "Rows":
        observed = [self.observed[response] for response in responses]
        roots = [self.roots[response] for response in responses]
        return Rows(self.values, observed, roots, self.numbers, self.dropped)

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            {name: np.append(column, other.values[name]) for name, column in self.values.items()},
            [np.append(*pair) for pair in zip(self.observed, other.observed, strict=True)],
            [
                None if own is None or theirs is None else np.append(own, theirs)
                for own, theirs in zip(self.roots, other.roots, strict=True)
            ],
            np.append(self.numbers, other.numbers),
        )

    def sample(self, count: int = SAMPLE_ROWS) -> "Rows":
        """At most ``count`` evenly spread rows. A sample of samples is the sample of the whole."""
        return self if len(self) <= count else self.take(spread_rows(self.numbers, count))

    def inputs(self, response: int) -> Mapping[str, Floats]:
        """The variables at which one response's terms are evaluated."""
        if not (nearest := self.nearest and self.nearest[response]):
            return self.values
        return {**self.values, **{n: self.values[n] + own for n, own in nearest.shifts.items()}}

    def target(self, response: int) -> Floats:
        """What those terms are fitted to."""
        observed, nearest = self.observed[response], self.nearest and self.nearest[response]
        return self.weighted(response, observed - nearest.offsets if nearest else observed)

    def weighted(self, response: int, values: Floats) -> Floats:
        """A column, or a matrix of columns, as the fit of one response sees it."""
        roots = self.roots[response]
        return values if roots is None else (values.T * roots).T

    def ranges(self) -> dict[str, tuple[float, float]]:
        ranges = {name: (float(x.min()), float(x.max())) for name, x in self.values.items()}
        for name, (low, high) in ranges.items():
            require_usable_size(f"The column {name}", max(high, -low))
        return ranges


class NoRowsError(EqdiscError):
    """Not one row has all the values that a fit needs."""


def no_rows_error(dropped: int, columns: Sequence[str]) -> NoRowsError:
    if not dropped:
        return NoRowsError("There are no rows to fit: the table is empty, or every weight is zero.")
    return NoRowsError(
        f"There are no usable rows: each of the {dropped:,} rows lacks a value in one of the "
        f"columns {', '.join(columns)}, or its sigma. Leave out the terms that use an empty column."
    )
