"""The content of a family. Printing and saving work from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from types import MappingProxyType
from typing import Any, Self

import sympy as sp

from eqdisc.data import Column, label_of
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.note import Note
from eqdisc.equations.parts.record import AnyEquation
from eqdisc.errors import UnknownKeyError, suggestion


@dataclass(frozen=True, eq=False, repr=False)
class FamilyRecord(Mapping[str, AnyEquation]):
    """What a ``Family`` holds.

    The first columns of each equation's covariance factor, one for each shared constant, are
    common to all groups. So the equations hold the joint covariance between them.

    Attributes:
        by: The columns of labels.
        sharing: The names of the shared constants: of this family, and then of each rival.
        columns: For each group its label, and what else differs only between groups.
        left_out: For each group that could not be fitted, the reason.
        differs: Where the evidence decided, the probability that each constant differs.
    """

    equations: Mapping[str, AnyEquation]
    by: tuple[str, ...]
    sharing: tuple[tuple[str, ...], ...]
    columns: Mapping[str, Column]
    left_out: Mapping[str, str] = field(default_factory=dict)
    differs: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("equations", "columns", "left_out", "differs"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))

    def __getitem__(self, label: Any) -> AnyEquation:
        if (label := label_of(label)) in self.equations:
            return self.equations[label]
        try:  # A table reads the label 007 as a number.
            return self.equations[label_of(float(label))]
        except (ValueError, KeyError):
            hint = suggestion(label, self) or f" Its first is {next(iter(self))!r}."
            reason = self.left_out.get(label, f"The family has no group {label!r}.{hint}")
            raise UnknownKeyError(reason) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.equations)

    def __len__(self) -> int:
        return len(self.equations)

    def __reduce__(self) -> tuple[Any, ...]:
        rest = (self.columns, self.left_out, self.differs)
        return type(self), (dict(self), self.by, self.sharing, *map(dict, rest))

    @property
    def first(self) -> AnyEquation:
        return next(iter(self.equations.values()))

    @property
    def target(self) -> str:
        return self.first.target

    @property
    def form(self) -> sp.Expr:
        """The right side with named constants."""
        return self.first.form

    @property
    def name(self) -> str | None:
        """That of the known law that it is, if any."""
        return self.first.name

    @property
    def share(self) -> float | None:
        """Its share of the evidence among itself and its rivals."""
        return self.first.share

    @property
    def notes(self) -> tuple[Note, ...]:
        """They are about the joint fit, and each equation has them too."""
        return self.first.notes

    @property
    def metrics(self) -> Metrics:
        """Over the fitted rows of all groups."""
        return reduce(add, (law.metrics for law in self.values() if law.metrics))

    @property
    def shared(self) -> dict[str, Constant]:
        """The constants that have one value in all groups."""
        return {name: self.first.constants[name] for name in self.sharing[0]}

    @property
    def own(self) -> tuple[str, ...]:
        """The names of the constants that each group has its own value of."""
        fitted = (name for name, own in self.first.constants.items() if own.exact is None)
        return tuple(name for name in fitted if name not in self.sharing[0])

    @cached_property
    def alternatives(self) -> tuple[Self, ...]:
        """Rival families, best first."""
        return tuple(
            replace(
                self,
                equations={label: law.alternatives[place] for label, law in self.items()},
                sharing=(names,),
                differs={},
            )
            for place, names in enumerate(self.sharing[1:])
        )
