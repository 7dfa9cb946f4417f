"""The usable rows of a table, as plain numbers in working units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError
from eqdisc.fitting.response import Response
from eqdisc.fitting.weighting import Weighting

SAMPLE_ROWS = 5000
_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True, eq=False)
class Rows:
    """Complete rows of non-zero weight.

    Attributes:
        values: Each variable's column.
        observed: Each response's column.
        roots: For each response, what its rows are multiplied by, or None.
        numbers: Each row's position in the original table.
        dropped: How many rows were left out for a missing value.
    """

    values: Mapping[str, Floats]
    observed: Sequence[Floats]
    roots: Sequence[Floats | None]
    numbers: Indices
    dropped: int = 0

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
        if len(self) <= count:
            return self
        priority = np.modf(self.numbers * _GOLDEN_RATIO)[0]
        return self.take(np.sort(np.argpartition(priority, count)[:count]))

    def weighted(self, response: int, values: Floats) -> Floats:
        """A column, or a matrix of columns, as the fit of one response sees it."""
        roots = self.roots[response]
        return values if roots is None else (values.T * roots).T

    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: (float(x.min()), float(x.max())) for name, x in self.values.items()}


class NoRowsError(EqdiscError):
    """Not one row has all the values that a fit needs."""


def no_rows_error(dropped: int, columns: Sequence[str]) -> NoRowsError:
    if not dropped:
        return NoRowsError("There are no rows to fit: the table is empty, or every weight is zero.")
    return NoRowsError(
        f"There are no usable rows: each of the {dropped:,} rows lacks a value in one of the "
        f"columns {', '.join(columns)}, or its sigma. Leave out the terms that use an empty column."
    )
