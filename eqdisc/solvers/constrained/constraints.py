"""Linear constraints on coefficients, and the targets that they couple."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A constraint is met, or a bound reached, within this share of the magnitudes in its row.
TOLERANCE = 2e-13


class Infeasible(EqdiscError):
    """Constraints that cannot all hold. Without any one of ``rows``, the others of them could."""

    def __init__(self, rows: Iterable[int]) -> None:
        self.rows = tuple(sorted(int(row) for row in rows))
        super().__init__(self.rows)

    def __str__(self) -> str:
        return (
            f"Constraint rows {', '.join(map(str, self.rows))} cannot hold together with the "
            "terms allowed. Remove or loosen one of them."
        )


@dataclass(frozen=True, eq=False)
class LinearConstraints:
    """``lower <= matrix @ θ <= upper``, where θ[target * n_columns + column] is in users' units.

    An equality has ``lower == upper``; an absent bound is infinite.
    """

    matrix: "csr_array"
    lower: Floats
    upper: Floats

    def __post_init__(self) -> None:
        from scipy.sparse import csr_array

        matrix = csr_array(self.matrix).astype(np.float64)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        object.__setattr__(self, "matrix", matrix)
        for name in ("lower", "upper"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.float64))
        if not np.isfinite(matrix.data).all() or np.isnan([self.lower, self.upper]).any():
            raise EqdiscError("A constraint holds a number that is not finite. Correct it.")
        empty = (self.lower > self.upper) | (self.lower == np.inf) | (self.upper == -np.inf)
        if empty.any():
            raise Infeasible([empty.argmax()])

    def active(self, coefficients: Floats) -> Flags:
        """The rows that coefficients[column, target] meet with equality."""
        flat = coefficients.T.ravel()
        values, slack = self.matrix @ flat, 8 * TOLERANCE * (abs(self.matrix) @ np.abs(flat))
        reached: Flags = np.minimum(values - self.lower, self.upper - values) <= slack
        reached |= self.lower == self.upper
        return reached

    def snapped(self, coefficients: Floats) -> Floats:
        """Coefficients that reach a bound of their own, set to it without the dust of scaling."""
        flat = coefficients.T.flatten()
        rows = np.flatnonzero((np.diff(self.matrix.indptr) == 1) & self.active(coefficients))
        entries = self.matrix.indptr[rows]
        positions, factors = self.matrix.indices[entries], self.matrix.data[entries]
        values, lower, upper = flat[positions] * factors, self.lower[rows], self.upper[rows]
        flat[positions] = np.where(values - lower <= upper - values, lower, upper) / factors + 0.0
        return flat.reshape(coefficients.T.shape).T

    def groups(self, allowed: Flags) -> list[tuple[Indices, Indices]]:
        """The sets of targets that must be solved together, each with its rows.

        Coefficients that are not allowed are zero, so they couple nothing.
        """
        n_columns, n_targets = allowed.shape
        entries = self.matrix.tocoo()
        live = allowed.T.ravel()[entries.col]
        occurs = np.zeros((len(self.lower), n_targets), dtype=bool)
        occurs[entries.row[live], entries.col[live] // max(n_columns, 1)] = True
        unmet = ~occurs.any(axis=1) & ((self.lower > 0) | (self.upper < 0))
        if unmet.any():
            raise Infeasible([int(unmet.argmax())])
        return [(own, np.flatnonzero(occurs[:, own].any(axis=1))) for own in linked_sets(occurs)]


def linked_sets(incidence: Flags) -> list[Indices]:
    """The sets of columns that share a row, however indirectly."""
    labels = linked_labels(np.unique(incidence, axis=0))
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def linked_labels(incidence: Flags) -> Indices:
    """A label for each column, the same for those that share a row, however indirectly."""
    labels = np.arange(incidence.shape[1])
    for row in incidence[incidence.sum(axis=1) > 1]:
        labels[np.isin(labels, labels[row])] = labels[row].min()
    return labels


@dataclass(frozen=True, eq=False)
class PartLimits:
    """Dense constraints on the scaled coefficients of one group; ``rows`` are their numbers."""

    matrix: Floats
    lower: Floats
    upper: Floats
    rows: Indices

    @property
    def excludes_zero(self) -> Flags:
        return (self.lower > 0) | (self.upper < 0)

    def bounds_at(self, sides: Floats) -> Floats:
        """Each row's lower bound where its side is positive, else its upper bound."""
        return np.where(sides > 0, self.lower, self.upper)

    def take(self, rows: Indices | Flags) -> "PartLimits":
        return PartLimits(self.matrix[rows], self.lower[rows], self.upper[rows], self.rows[rows])

    def on(self, variables: Indices | Flags) -> "PartLimits":
        """The constraints when all other variables are zero, less those that then say nothing."""
        matrix = self.matrix[:, variables]
        matters = matrix.any(axis=1) | self.excludes_zero
        return PartLimits(matrix, self.lower, self.upper, self.rows).take(matters)

    def violated(self, values: Floats) -> Flags:
        reached, slack = self.matrix @ values, TOLERANCE * (np.abs(self.matrix) @ np.abs(values))
        return np.asarray((reached < self.lower - slack) | (reached > self.upper + slack))
