"""A model that gives the target on each row, explicitly or as the root of an equation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.model import Model
from eqdisc.solvers.levenberg import Unknowns
from eqdisc.solvers.roots import find_roots
from eqdisc.terms import compiled

_CACHED_ENTRIES = 16_384


@dataclass(frozen=True, eq=False)
class RowObservation:
    """See ``Observation``.

    Attributes:
        target: The name by which the model refers to its own result, if it is implicit.
        offsets: What is added to the prediction on each row.
    """

    model: Model
    inputs: Mapping[str, Floats]
    observed: Floats
    roots: Floats | None = None
    target: str | None = None
    offsets: Floats | None = None

    @cached_property
    def unknowns(self) -> Unknowns:
        own = self.model.unknowns
        return own if self.target is None else replace(own, linear=np.zeros_like(own.linear))

    def take(self, rows: Indices | Flags) -> "RowObservation":
        return replace(
            self,
            inputs={name: column[rows] for name, column in self.inputs.items()},
            observed=self.observed[rows],
            roots=None if self.roots is None else self.roots[rows],
            offsets=None if self.offsets is None else self.offsets[rows],
        )

    def explicit(self) -> "RowObservation":
        """With the measured target on the right side too: biased, but quick to search."""
        if self.target is None:
            return self
        return replace(self, inputs={**self.inputs, self.target: self.observed}, target=None)

    def linearised(self, points: Floats, by: Indices) -> Floats:
        names = tuple(self.model.constants[position] for position in by.tolist())
        # One point goes in as scalars, which NumPy broadcasts faster.
        constants = self.model.named(points[0] if len(points) == 1 else points)
        table = np.empty((len(points), len(by) + 1, len(self.observed)))
        height = max(_CACHED_ENTRIES // len(points), 256)
        for start in range(0, len(self.observed), height):
            rows = slice(start, start + height)
            inputs = {name: column[rows] for name, column in self.inputs.items()}
            value, slopes = self.curve({**constants, **inputs}, names, table[:, -1, rows], rows)
            for position, column in enumerate([*slopes, value]):
                table[:, position, rows] = column
        if self.offsets is not None:
            table[:, -1] += self.offsets
        return table

    def curve(
        self, values: Mapping[str, Any], by: tuple[str, ...], like: Floats, rows: slice
    ) -> tuple[Any, list[Any]]:
        """The prediction and its slopes. A root is sought near the measured target."""
        if (target := self.target) is None:
            return self.model.slopes(values, by)

        def imbalance(guess: Floats) -> tuple[Floats, Floats]:
            value, [slope] = self.model.slopes({**values, target: guess}, (target,))
            return value - guess, slope - np.ones_like(guess)

        root = find_roots(imbalance, np.broadcast_to(self.observed[rows], like.shape))
        *slopes, feedback = self.model.slopes({**values, target: root}, (*by, target))[1]
        with np.errstate(all="ignore"):
            return root, [slope / (1 - feedback) for slope in slopes]

    def domain_at(self, points: Floats) -> tuple[Flags, Flags]:
        """For each point: whether every row is in the domain, and whether a pole is among them."""
        values = {**self.model.named(points), **self.explicit().inputs}
        is_defined, has_pole = np.ones(len(points), bool), np.zeros(len(points), bool)
        for condition in self.model.domain:
            signs = np.sign(compiled(condition.expr).slopes(values)[0])
            if condition.relation == "!=":
                is_defined &= (signs != 0).all(axis=1)
                has_pole |= np.ptp(signs, axis=1) > 0
            else:
                is_defined &= (signs >= (condition.relation == ">")).all(axis=1)
        return is_defined, has_pole
