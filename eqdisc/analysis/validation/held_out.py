"""Predicting rows from a fit that never saw them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.analysis.region import predicted
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Equation, Metrics
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Procedure, Rows, Split, run

# Residuals below this share of the target are rounding, and decide nothing.
_ROUNDING = 1e-11
_LARGEST_RESIDUAL = 1e150
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """Complete rows, divided by a split.

    Attributes:
        keys: The columns that rank the rows, so that their order in the file plays no part.
    """

    data: Dataset
    keys: Sequence[str]
    split: Split
    seed: int

    @cached_property
    def parts(self) -> list[Indices]:
        return self.split.parts(self.data, [self.data.values(n) for n in self.keys], self.seed)

    def __iter__(self) -> Iterator[tuple[Dataset, Indices]]:
        """The training rows of each fold, and the positions of its held-out rows."""
        for training, held in self.split.pairs(len(self.parts)):
            positions = np.concatenate([self.parts[part] for part in training])
            yield self.data.take(np.sort(positions)), self.parts[held]

    @property
    def held_out(self) -> list[Indices]:
        return [self.parts[held] for _, held in self.split.pairs(len(self.parts))]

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
        rows: The rows that were held out, fold after fold.
        residuals: Floats[response, row].
        sizes: How many terms each fold chose.
    """

    procedure: Procedure
    rows: Rows
    residuals: Floats
    sizes: Sequence[int]

    def metrics(self, response: int, rows: slice = _ALL) -> Metrics:
        unit = self.procedure.design.responses[response].unit
        return Metrics.of(self.rows.observed[response][rows], self.residuals[response, rows], unit)

    @cached_property
    def losses(self) -> Floats:
        """Floats[response, row]: the weighted squared errors, or absolute ones for a robust fit."""
        rows, sizes = self.rows, []
        for response, residuals in enumerate(self.residuals):
            observed = rows.weighted(response, rows.observed[response])
            scale = np.abs(observed).max() or 1.0
            sizes.append(np.maximum(np.abs(rows.weighted(response, residuals)) / scale, _ROUNDING))
        losses: Floats = np.array(sizes) ** (
            2 if self.procedure.assumptions.loss == "squared" else 1
        )
        return losses

    @property
    def score(self) -> float:
        """The sum of each response's log loss, in which units and sizes play no part."""
        return float(np.log(self.losses.sum(axis=1)).sum())


def best_of(candidates: Sequence[HeldOutErrors]) -> int:
    """The position of the lowest error. A tie goes to the fewest terms, then to the first."""
    lowest = min(errors.score for errors in candidates)
    tied = [index for index, errors in enumerate(candidates) if errors.score <= lowest + 1e-7]
    return min(tied, key=lambda index: sum(candidates[index].sizes))


def cross_validated(procedure: Procedure, folds: FoldedRows) -> HeldOutErrors:
    """Fit on the training rows of each fold, just as ``fit`` would, and predict the rest."""
    rows, residuals, sizes = procedure.design.rows(folds.data)[0], [], []
    for number, (training, held) in enumerate(folds, 1):
        try:
            laws = run(replace(procedure, split=folds.within(training).split), training)
        except EqdiscError as error:
            raise EqdiscError(
                f"The training rows of fold {number} cannot be fitted. {error}"
            ) from None
        residuals.append(_residuals(laws, rows.take(held)))
        sizes.append(sum(len(law.terms) for law in laws))
    return HeldOutErrors(
        procedure, rows.take(np.concatenate(folds.held_out)), np.hstack(residuals), sizes
    )


def _residuals(laws: Sequence[Equation], rows: Rows) -> Floats:
    """Floats[response, row]."""
    predictions = [predicted(law, rows.values, len(rows)) for law in laws]
    residuals: Floats = np.array(rows.observed) - predictions
    for response, row in np.argwhere(~(np.abs(residuals) < _LARGEST_RESIDUAL)):
        raise EqdiscError(
            f"A fold chose {laws[response]}, which overflows or is undefined on the held-out row "
            f"{rows.numbers[row] + 1}. Leave the term that fails there out of the library."
        )
    return residuals
