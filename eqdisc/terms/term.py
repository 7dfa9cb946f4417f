"""One candidate term: an expression, and the conditions under which it is defined."""

import numbers
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeAlias, TypeVar

import sympy as sp

from eqdisc.data import column_named
from eqdisc.errors import EqdiscError, UnknownKeyError, suggestion
from eqdisc.terms.algebra import names_in
from eqdisc.terms.building import checked, exact
from eqdisc.terms.conditions import Condition, conditions_of
from eqdisc.terms.parser import BUILT_IN_NUMBERS, Parser
from eqdisc.terms.printing import text_of

TermLike: TypeAlias = str | sp.Expr | float
Value = TypeVar("Value")


@dataclass(frozen=True)
class Term:
    """Terms with the same expression are equal, however they were written."""

    expr: sp.Expr
    conditions: tuple[Condition, ...] = field(default=(), compare=False)
    text: str | None = field(default=None, compare=False)
    """What the user wrote, kept because a column named ``e`` or ``pi`` changes its meaning."""

    def among(self, names: Collection[str]) -> "Term":
        """This term as it reads in a table with these columns."""
        shadowed = tuple(name for name in BUILT_IN_NUMBERS if name in names)
        return _parsed(self.text, shadowed) if shadowed and self.text else self

    def respelled(self, columns: Collection[str], kept: Collection[str] = ()) -> "Term":
        """This term with its names, but for those ``kept``, in the letter case of the columns."""
        meant = {name: column_named(name, columns) for name in self.names.difference(kept)}
        symbols = {sp.Symbol(old): sp.Symbol(new) for old, new in meant.items() if old != new}
        if not symbols:
            return self
        conditions = (Condition(c.expr.xreplace(symbols), c.relation) for c in self.conditions)
        return Term(self.expr.xreplace(symbols), tuple(conditions))

    @property
    def names(self) -> set[str]:
        return names_in(self.expr, *(condition.expr for condition in self.conditions))


def as_term(term: TermLike | Term, names: Collection[str] = ()) -> Term:
    """A term from text, a SymPy expression or a number. ``names`` win over ``pi`` and ``e``."""
    if isinstance(term, Term):
        return term.among(names)
    if isinstance(term, str):
        return _parsed(term, ()).among(names)
    if isinstance(term, sp.Expr):
        expr = checked(term)
        return Term(expr, conditions_of(expr))
    if isinstance(term, numbers.Real):
        return Term(exact(float(term)))
    raise EqdiscError(f"A term is text or a SymPy expression, not a {type(term).__name__}.")


@lru_cache(maxsize=4096)
def _parsed(text: str, names: tuple[str, ...]) -> Term:
    parser = Parser(text, names)
    expr = parser.sum()
    parser.finish()
    return Term(expr, tuple(dict.fromkeys(parser.conditions)), text)


class TermMap(Mapping[sp.Expr, Value], Generic[Value]):
    """A read-only mapping from terms, which also takes them as text: ``mapping["x**2"]``."""

    def __init__(self, values: Mapping[sp.Expr, Value]) -> None:
        self._values: dict[sp.Expr, Value] = dict(values)

    def __getitem__(self, term: TermLike) -> Value:
        if isinstance(term, sp.Expr) and term in self._values:
            return self._values[term]
        names = names_in(*self._values)
        try:
            key = sp.Symbol(term) if term in names else as_term(term, names).expr
        except EqdiscError:
            key = None
        if key not in self._values:
            hint = suggestion(str(term), map(text_of, self._values))
            raise UnknownKeyError(f"There is no term {str(term)!r} here.{hint}")
        return self._values[key]

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{text_of(term)}: {value!r}" for term, value in self.items()) + "}"
