"""Ways to divide rows into those that train and those that are held out."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError, suggestion

_KINDS = ("random", "group", "time", "region")
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """How rows are held out. Every ``split`` argument also takes text such as ``"group:run"``.

    Attributes:
        kind: ``"random"``; ``"group"`` keeps rows with one label together; ``"time"`` always
            predicts later rows from earlier ones; ``"region"`` predicts the lowest and the
            highest values of a column from the rest, which tests extrapolation.
        column: The column of labels, times or positions.
        folds: The number of held-out parts; for a region, the inverse of its share of the rows.
            By default 5, or fewer if there are too few rows or groups.
    """

    kind: Literal["random", "group", "time", "region"] = "random"
    column: str | None = None
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            hint = suggestion(self.kind, _KINDS) or f" Use one of {', '.join(_KINDS)}."
            raise EqdiscError(f"There is no split {self.kind!r}.{hint}")
        if (self.column is None) != (self.kind == "random"):
            raise EqdiscError(
                "A random split takes no column and every other needs one, as in 'group:run'."
            )
        if self.folds is not None and not (
            isinstance(self.folds, numbers.Integral) and self.folds >= 2
        ):
            raise EqdiscError(f"folds must be a whole number from 2, not {self.folds!r}.")

    @classmethod
    def of(cls, split: "Split | str | None", folds: int | None = None) -> "Split":
        if not isinstance(split, Split):
            kind: Any
            kind, _, column = str(split or "random").partition(":")
            split = cls(kind.strip(), column.strip() or None)
        return split if folds is None else replace(split, folds=folds)

    def parts(self, data: Dataset, keys: Sequence[Floats], seed: int) -> list[Indices]:
        """The positions of the rows of each part.

        Rows are ranked by ``keys`` before they are dealt, so their order in the file is immaterial.
        """
        if self.kind == "random":
            count = self._count(len(data), "rows")
            order = np.argsort(keys[0])
            if not np.diff(keys[0][order]).all():
                order = np.lexsort(keys[::-1])
            part_of = np.empty(len(data), np.intp)
            part_of[order] = np.random.default_rng(seed).permutation(len(data)) % count
        else:
            part_of, count = self._by_column(data, seed)
        return [np.flatnonzero(part_of == part) for part in range(count)]

    def pairs(self, parts: int) -> list[tuple[list[int], int]]:
        """For each fold, the parts that train and the part that is held out."""
        if self.kind == "time":
            return [(list(range(held)), held) for held in range(1, parts)]
        held_out = (0, parts - 1) if self.kind == "region" else range(parts)
        return [([part for part in range(parts) if part != held], held) for held in held_out]

    def _by_column(self, data: Dataset, seed: int) -> tuple[Indices, int]:
        name = str(self.column)
        labels = data.labels(name) if self.kind == "group" else data.values(name)
        if (labels == "" if labels.dtype.kind == "U" else np.isnan(labels)).any():
            raise EqdiscError(f"Column {name!r} splits the rows, so it cannot have missing values.")
        _, level_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        what = "groups" if self.kind == "group" else f"distinct values of {name!r}"
        count = self._count(len(sizes), what, extra=int(self.kind == "time"))
        if self.kind == "group":
            return np.random.default_rng(seed).permutation(len(sizes))[level_of] % count, count
        # Equal values stay together, and no part is left empty.
        rank = np.arange(len(sizes))
        return (rank * count // len(sizes))[level_of], count

    def _count(self, available: int, what: str, extra: int = 0) -> int:
        if self.folds is None and available >= 2:
            return min(_DEFAULT_FOLDS + extra, available)
        if self.folds is None or self.folds + extra > available:
            needed = 2 if self.folds is None else self.folds + extra
            raise EqdiscError(
                f"{self.folds or 2} folds need at least {needed} {what}, "
                f"but there are only {available}. Use fewer folds, or give the solver its penalty."
            )
        return self.folds + extra
