"""One form of differential equations, fitted to runs that have constants of their own."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sympy as sp

from eqdisc.data import Dataset
from eqdisc.equations.dynamics.fitted import FittedSystem
from eqdisc.equations.parts.note import Note
from eqdisc.errors import UnknownKeyError, suggestion


class SystemFamily(Mapping[str, FittedSystem]):
    """A mapping from each run's label to its system.

    Attributes:
        shared: The constants that have one value in all runs.
    """

    def __init__(self, systems: Mapping[str, FittedSystem], shared: Iterable[str], by: str) -> None:
        self.by = by
        self._systems, first = dict(systems), next(iter(systems.values()))
        self.shared = {name: first.constants[name] for name in shared}

    def __getitem__(self, label: Any) -> FittedSystem:
        if (label := str(label).removesuffix(".0")) not in self._systems:
            hint = suggestion(label, self._systems)
            raise UnknownKeyError(f"There is no run labelled {label!r}.{hint}")
        return self._systems[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._systems)

    def __len__(self) -> int:
        return len(self._systems)

    @property
    def form(self) -> dict[str, sp.Expr]:
        """Each state's right side, with named constants."""
        return {name: law.form for name, law in next(iter(self.values())).items()}

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys(note for system in self.values() for note in system.notes))

    def table(self) -> Dataset:
        """A row for each run, with every fitted constant and its error."""
        first = next(iter(self.values())).constants
        shown = {
            name: [system.constants[name].as_shown() for system in self.values()]
            for name, own in first.items()
            if own.exact is None
        }
        return Dataset(
            {self.by: list(self), **{n: [c.magnitude for c in own] for n, own in shown.items()}},
            {name: own[0].unit for name, own in shown.items()},
            sigma={name: [constant.error for constant in own] for name, own in shown.items()},
        )

    def summary(self) -> str:
        """The equations, each run's constants, and the notes."""
        lines = [next(iter(self.values())).text(named=True), ""]
        lines += [f"  {name} = {own} in all runs" for name, own in self.shared.items()]
        for label, system in self.items():
            own = (f"{n} = {c}" for n, c in system.constants.items() if n not in self.shared)
            lines.append(f"  {label}: {', '.join(own)}")
        notes = ["", "Notes:", *(f"  - {note}" for note in self.notes)] if self.notes else []
        return "\n".join([*lines, *notes])

    def __repr__(self) -> str:
        return self.summary()
