"""`System`: several equations that were fitted together."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any, Unpack

import sympy as sp

from eqdisc.data import as_dataset
from eqdisc.equations.calculation.propagation import renamed
from eqdisc.equations.files import encoding
from eqdisc.equations.parts.details import ConstraintReport
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.note import Note
from eqdisc.equations.printing import python_source, rendering
from eqdisc.equations.printing.summary import summary
from eqdisc.equations.publishable import Publishable
from eqdisc.equations.result import Equation
from eqdisc.errors import UnknownKeyError, suggestion


class System(Mapping[str, Equation], Publishable):
    """An immutable mapping from each response's name to its Equation."""

    __slots__ = ("_equations",)

    def __init__(self, equations: Mapping[str, Equation] | Iterable[Equation]) -> None:
        listed = equations.values() if isinstance(equations, Mapping) else equations
        self._equations = {law.target: law for law in listed}

    def __getitem__(self, name: str) -> Equation:
        if name not in self._equations:
            hint = suggestion(name, self._equations)
            raise UnknownKeyError(f"The system has no equation for {name!r}.{hint}")
        return self._equations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._equations)

    def __len__(self) -> int:
        return len(self._equations)

    @property
    def notes(self) -> tuple[Note, ...]:
        """The notes of every equation. One that is not about all of them says which it is about."""
        owners: dict[Note, list[str]] = {}
        for name, law in self.items():
            for note in law.notes:
                owners.setdefault(note, []).append(name)
        return tuple(
            note if len(names) == len(self) else note.about(", ".join(names))
            for note, names in owners.items()
        )

    @property
    def constraints(self) -> tuple[ConstraintReport, ...]:
        """Each constraint, with its residual and whether it is active."""
        reports = (r for law in self.values() if law.details for r in law.details.constraints)
        return tuple(dict.fromkeys(reports))

    @property
    def units(self) -> dict[str, Any]:
        return {name: unit for law in self.values() for name, unit in law.units.items()}

    @property
    def metrics(self) -> dict[str, Metrics | None]:
        return {name: law.metrics for name, law in self.items()}

    @property
    def alternatives(self) -> dict[str, tuple[Equation, ...]]:
        return {name: law.alternatives for name, law in self.items()}

    def predict(self, data: Any) -> dict[str, Any]:
        """Each right side on new rows, as a quantity."""
        dataset = as_dataset(data)
        return {name: law.predict(dataset) for name, law in self.items()}

    def score(self, data: Any) -> dict[str, Metrics]:
        dataset = as_dataset(data)
        return {name: law.score(dataset) for name, law in self.items()}

    def text(self, **style: Unpack[rendering.TextStyle]) -> str:
        """One line for each equation."""
        return "\n".join(law.text(**style) for law in self.distinctly_named())

    def latex(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """The equations aligned at their equals signs, for LaTeX's math mode."""
        return rendering.latex(self.distinctly_named(), **style)

    def latex_table(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """A booktabs table of the constants, to go with ``latex(named=True)``."""
        return rendering.latex_table(self.distinctly_named(), **style)

    def summary(self) -> str:
        """The equations with their constants, metrics, notes and rivals."""
        return summary(self.distinctly_named(), self.constraints, self.notes)

    def to_python(self) -> str:
        """The source of one standalone NumPy function for each response."""
        names = python_source.identifiers_for([f"predict_{name}" for name in self])
        return python_source.module_source(dict(zip(names.values(), self.values(), strict=True)))

    def to_json(self) -> str:
        """The text that ``save`` writes."""
        return encoding.to_json(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._equations,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n    {self.text().replace(chr(10), chr(10) + '    ')}\n)"

    def distinctly_named(self) -> list[Equation]:
        """The equations with their constants renumbered, so that one name has one value."""
        columns = {name for law in self.values() for name in law.symbol_units}
        seen: dict[str, float] = {}
        laws = []
        for law in self.values():
            new_names = {}
            for name, value in law.values.items():
                is_shared = seen.get(name) == value and sp.Symbol(name) not in law.weights
                new_name = name
                if name in seen and not is_shared:
                    numbered = (f"{name.rstrip('0123456789')}{number}" for number in count(1))
                    new_name = next(n for n in numbered if n not in seen and n not in columns)
                seen[new_name], new_names[name] = value, new_name
            laws.append(renamed(law, new_names))
        return laws
