"""Predicting rows from a fit that never saw them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.analysis.procedures.repeatable import LibraryFit, Repeatable
from eqdisc.analysis.residuals import stretches
from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Equation, Metrics
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Rows, Split
from eqdisc.noise import Correlation
from eqdisc.noise.residuals import ROUNDING

_LARGEST_RESIDUAL = 1e150


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """Complete rows, divided by a split.

    Attributes:
        keys: The columns that rank the rows, so that their order in the file plays no part.
        correlation: If given, whole stretches along it are dealt in place of single rows.
    """

    data: Dataset
    keys: Sequence[str]
    split: Split
    seed: int
    correlation: Correlation | None = None

    @cached_property
    def parts(self) -> list[Indices]:
        parts = self.split.parts(self.data, [self.data.values(n) for n in self.keys], self.seed)
        if self.correlation is None:
            return parts
        part_of = stretches(self.data, self.correlation) % len(parts)
        return [np.flatnonzero(part_of == part) for part in range(part_of.max() + 1)]

    def __iter__(self) -> Iterator[tuple[Dataset, Indices]]:
        """The training rows of each fold, and the positions of its held-out rows."""
        for training, held in self.split.pairs(len(self.parts)):
            positions = np.concatenate([self.parts[part] for part in training])
            yield self.data.take(np.sort(positions)), self.parts[held]

    def within(self, training: Dataset) -> "FoldedRows":
        """Folds of the same kind inside some training rows; random ones if those are one group."""
        split = replace(self.split, folds=None)
        if split.column is not None and len(np.unique(training.labels(split.column))) < 2:
            split = Split()
        return replace(self, data=training, split=split)


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    """The held-out residuals of one procedure.

    Attributes:
        rows: The rows that were held out, and ``folds`` the fold of each.
        residuals: Floats[response, row].
        laws: The equations of each fold.
        is_undefined: The rows on which a fold's formula gave no value.
        power: 2 to judge by squared errors, 1 by absolute ones.
    """

    method: Repeatable
    rows: Rows
    folds: Indices
    residuals: Floats
    laws: Sequence[Sequence[Equation]]
    is_undefined: Flags
    power: int

    def take(self, chosen: Flags) -> "HeldOutErrors":
        return replace(
            self,
            rows=self.rows.take(chosen),
            folds=self.folds[chosen],
            residuals=self.residuals[:, chosen],
            is_undefined=self.is_undefined[chosen],
        )

    def without(self, numbers: Sequence[int]) -> "HeldOutErrors":
        return self.take(~np.isin(self.rows.numbers, numbers)) if numbers else self

    def metrics(self, response: int) -> Metrics:
        unit = self.method.responses[response].unit
        return Metrics.of(self.rows.observed[response], self.residuals[response], unit)

    @cached_property
    def losses(self) -> Floats:
        """Floats[response, row], of the weighted errors. Rounding errors all count alike."""
        rows, sizes = self.rows, []
        for response, residuals in enumerate(self.residuals):
            scale = np.abs(rows.weighted(response, rows.observed[response])).max() or 1.0
            sizes.append(np.maximum(np.abs(rows.weighted(response, residuals)) / scale, ROUNDING))
        losses: Floats = np.array(sizes) ** self.power
        return losses

    @property
    def score(self) -> float:
        """The sum of each response's log loss, in which units and sizes play no part."""
        return float(np.log(self.losses.sum(axis=1)).sum())

    @property
    def size(self) -> int:
        return sum(len(law.terms) + len(law.constants) for laws in self.laws for law in laws)


def best_of(candidates: Sequence[HeldOutErrors]) -> int:
    """The position of the lowest error. A tie goes to the shortest equations, then to the first."""
    lowest = min(errors.score for errors in candidates)
    tied = [index for index, errors in enumerate(candidates) if errors.score <= lowest + 1e-7]
    return min(tied, key=lambda index: candidates[index].size)


def cross_validated(
    method: Repeatable, folds: FoldedRows, power: int, on_fit: Callable[[], None]
) -> HeldOutErrors:
    """Fit the training rows of each fold, just as all rows would be, and predict the rest."""
    rows, by_fold, positions, residuals, undefined = method.rows(folds.data)[0], [], [], [], []
    for number, (training, held) in enumerate(folds, 1):
        try:
            laws = method.equations(training, folds.within(training).split)
        except EqdiscError as error:
            raise EqdiscError(
                f"The training rows of fold {number} cannot be fitted. {error}"
            ) from None
        own, is_undefined = _residuals(method, laws, rows.take(held))
        by_fold.append(laws)
        positions.append(held)
        residuals.append(own)
        undefined.append(is_undefined)
        on_fit()
    return HeldOutErrors(
        method,
        rows.take(np.concatenate(positions)),
        np.repeat(np.arange(len(positions)), [len(held) for held in positions]),
        np.hstack(residuals),
        by_fold,
        np.concatenate(undefined),
        power,
    )


def _residuals(method: Repeatable, laws: Sequence[Equation], rows: Rows) -> tuple[Floats, Flags]:
    """Floats[response, row]. Where a formula fails, the mean of its training rows stands in."""
    observed = np.array(rows.observed)
    residuals: Floats = observed - [method.predicted(law, rows) for law in laws]
    is_undefined = ~(np.abs(residuals) < _LARGEST_RESIDUAL)
    if isinstance(method, LibraryFit) and is_undefined.any():
        response, row = np.argwhere(is_undefined)[0]
        raise EqdiscError(
            f"A fold chose {laws[response]}, which overflows or is undefined on the held-out row "
            f"{rows.numbers[row] + 1}. Leave the term that fails there out of the library."
        )
    means = [[law.metrics.mean if law.metrics else 0.0] for law in laws]
    return np.where(is_undefined, observed - means, residuals), is_undefined.sum(axis=0) > 0
