"""What the results of several analyses have in common."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import sympy as sp

from eqdisc.analysis.table import Math, Tabular
from eqdisc.arrays import Floats
from eqdisc.equations import Equation, LatexNotation, unit_latex
from eqdisc.errors import EqdiscError, UnknownKeyError, list_of, suggestion
from eqdisc.fitting import Target
from eqdisc.terms import TermMap, text_of
from eqdisc.units import Unit, quantity

Result = TypeVar("Result", bound=Tabular)


class ByTarget(Mapping[str, Result], Generic[Result]):
    """One result for each of several targets."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self._results = dict(results)

    def __getitem__(self, target: str) -> Result:
        if target not in self._results:
            raise UnknownKeyError(f"There is no target {target!r}.{suggestion(str(target), self)}")
        return self._results[target]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))

    def _repr_html_(self) -> str:
        return "".join(result.table().html() for result in self.values())


def is_single(target: Any) -> bool:
    """Whether the user named one target, and not a list, which may hold only one."""
    return isinstance(target, str | sp.Expr)


def one_target(target: Any) -> list[Target]:
    targets = list_of(target)
    if len(targets) != 1:
        raise EqdiscError("This takes one target at a time. Call it once for each.")
    return targets


def by_term(terms: Sequence[sp.Expr], columns: Floats, units: Sequence[Unit]) -> TermMap[Any]:
    """Each term's own copy of its column, as a quantity."""
    triples = zip(terms, columns.T, units, strict=True)
    return TermMap({term: quantity(column.copy(), unit) for term, column, unit in triples})


def terms_cell(*terms: sp.Expr, order: Sequence[str] = ()) -> Math:
    latex = r",\ ".join(map(LatexNotation(order).print, terms))
    return Math(", ".join(text_of(term, order) for term in terms), latex or "{}")


def equation_cell(law: Equation) -> Math:
    return Math(str(law), law.latex())


def unit_header(label: str, unit: Unit) -> str | Math:
    """A fixed label with a unit in brackets."""
    if not str(unit):
        return label
    return Math(f"{label} [{unit}]", rf"\text{{{label}}}\ [{unit_latex(unit)}]")
