"""`Library`: the candidate terms of a fit, with their constants and declared domain."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, TypeAlias, TypeVar

import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Source, as_dataset, as_source, column_named
from eqdisc.errors import EqdiscError, mapping_of, suggestion
from eqdisc.terms.algebra import parity
from eqdisc.terms.bound import BoundLibrary, Declarations, Measure
from eqdisc.terms.parser import BUILT_IN_NUMBERS
from eqdisc.terms.printing import text_of
from eqdisc.terms.term import Term, TermLike, TermMap, as_term
from eqdisc.units import Unit, parse_quantity, parse_unit

MAX_TERMS = 20_000
_BINDINGS_KEPT = 8

LibraryLike: TypeAlias = "Library | LibraryRecipe | Iterable[TermLike]"
Value = TypeVar("Value")


class LibraryRecipe(ABC):
    """Something that makes its library once the table is known, as a basis does."""

    @abstractmethod
    def library(self, data: Any = None, variables: Iterable[str] | None = None) -> "Library":
        """The terms for these columns of this table."""

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter(self.library())


class Library:
    """An immutable, ordered set of candidate terms.

    Args:
        terms: Text or SymPy expressions. Equal terms are kept once.
        constants: Fixed quantities that the terms name, such as ``{"L": "2 cm"}``.
        parameters: Constants inside terms that the fit adjusts, each with a starting value.
        domain: The range ``(low, high)`` of each variable in which the model will be used;
            None leaves a side open. A term that is undefined anywhere in it is excluded.

    >>> library = Library(["1", "x", "sin(x/L)"], constants={"L": "2 cm"})
    >>> library.columns({"x [mm]": [0, 20]}).round(3)
    array([[ 1.   ,  0.   ,  0.   ],
           [ 1.   , 20.   ,  0.841]])
    """

    _terms: tuple[Term, ...]
    _declared: Declarations

    def __init__(
        self,
        terms: Iterable[TermLike | Term],
        constants: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        domain: Mapping[str, tuple[Any, Any]] | None = None,
    ) -> None:
        constants = mapping_of(constants, "constants", "{'L': '2 cm'}")
        parameters = mapping_of(parameters, "parameters", "{'tau': '1 s'}")
        domain = mapping_of(domain, "domain", "{'x': (0, 9)}")
        declared = Declarations(
            {name: parse_quantity(value) for name, value in constants.items()},
            {name: parse_quantity(value) for name, value in parameters.items()},
            {name: _interval(name, ends) for name, ends in domain.items()},
        )
        terms = terms.library() if isinstance(terms, LibraryRecipe) else terms
        if isinstance(terms, Library):
            declared, terms = _merged(terms._declared, declared), terms._terms
        elif isinstance(terms, str | sp.Expr):
            terms = [terms]
        elif not isinstance(terms, Iterable):
            raise EqdiscError(f"A library is a list of terms, not a {type(terms).__name__}.")
        self._set(terms, declared)

    def _set(self, terms: Iterable[TermLike | Term], declared: Declarations) -> None:
        listed = []
        for count, term in enumerate(terms, 1):
            if count > MAX_TERMS:
                check_size(len(terms) if isinstance(terms, list | tuple) else count)
            listed.append(term)
        both = declared.constants.keys() & declared.parameters.keys()
        if both:
            raise EqdiscError(f"{min(both)!r} is both a constant and a parameter; keep one.")
        unique: dict[Term, Term] = {}
        for term in (as_term(term, declared.names) for term in listed):
            # 1 and x/x are one term, which is defined wherever either is.
            if term not in unique or len(term.conditions) < len(unique[term].conditions):
                unique[term] = term
        self._terms = tuple(unique.values())
        self._declared = declared
        self._names = frozenset().union(*(term.names for term in self._terms)) - declared.names
        self._bindings: dict[Any, BoundLibrary] = {}

    def _with(self, terms: Iterable[Term], other: "Library | None" = None) -> "Library":
        library = Library.__new__(Library)
        library._set(terms, _merged(self._declared, other._declared) if other else self._declared)
        return library

    @property
    def terms(self) -> tuple[sp.Expr, ...]:
        return tuple(term.expr for term in self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter(self.terms)

    def __contains__(self, term: TermLike) -> bool:
        return as_term(term, self._names | self._declared.names) in self._terms

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Library):
            return NotImplemented
        return (self._terms, self._declared) == (other._terms, other._declared)

    def __hash__(self) -> int:
        return hash(self._terms)

    def __repr__(self) -> str:
        shown = [text_of(term.expr) for term in self._terms[:12]]
        more = f" and {len(self) - len(shown):,} more" if len(self) > len(shown) else ""
        return f"Library({shown}{more})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_bindings": {}}

    def __add__(self, other: LibraryLike) -> "Library":
        """The terms of both libraries."""
        other = as_library(other)
        return self._with(self._terms + other._terms, other)

    def __radd__(self, other: LibraryLike) -> "Library":
        return as_library(other) + self

    def __mul__(self, other: LibraryLike) -> "Library":
        """Every product of a term of this library with a term of the other."""
        other = as_library(other)
        check_size(len(self) * len(other))
        return self._with((_times(a, b) for a in self._terms for b in other._terms), other)

    def __rmul__(self, other: LibraryLike) -> "Library":
        return as_library(other) * self

    def __sub__(self, other: LibraryLike) -> "Library":
        """The terms that the other library lacks."""
        names = self._names | self._declared.names
        removed = {term.among(names) for term in as_library(other)._terms}
        return self._with(term for term in self._terms if term not in removed)

    def without(self, *terms: TermLike) -> "Library":
        """This library less the given terms, each of which must be in it."""
        own = TermMap({term.expr: term for term in self._terms})
        return self - Library([own[term] for term in terms])

    def where(self, keep: Callable[[sp.Expr], bool]) -> "Library":
        """The terms for which ``keep`` is true."""
        return self._with(term for term in self._terms if keep(term.expr))

    def with_parity(self, variable: str, kind: Literal["even", "odd"]) -> "Library":
        """The terms that are even, or odd, in one variable."""
        if kind not in ("even", "odd"):
            raise EqdiscError(f"Parity is 'even' or 'odd', not {kind!r}.")
        terms = [term.among([variable]) for term in self._terms]
        if not any(variable in term.names for term in terms):
            hint = suggestion(variable, self._names)
            raise EqdiscError(f"No term of the library has the variable {variable!r}.{hint}")
        sign = 1 if kind == "even" else -1
        return self._with(term for term in terms if parity(term.expr, variable) == sign)

    def with_dimension(self, unit: Any, data: Any) -> "Library":
        """The terms that have the dimension of ``unit`` when their variables are ``data``'s."""
        wanted = parse_unit(unit).dimension
        bound = self.bind_to(as_source(data))
        pairs = zip(self._terms, bound.term_units, strict=True)
        return self._with(term for term, own in pairs if own.dimension == wanted)

    def units(self, data: Any) -> TermMap[Any]:
        """The ``pint.Unit`` of each term when its variables are ``data``'s."""
        bound = self.bind_to(as_source(data))
        return TermMap(
            {t: unit.pint for t, unit in zip(bound.terms, bound.term_units, strict=True)}
        )

    def columns(self, data: Any) -> Floats:
        """One float64 column for each term, in the data's own units.

        Temperatures are in kelvin, angles in radians, and dimensionless terms are pure numbers.
        A term that is undefined on a row is an error; a row with a missing value gives NaN.
        """
        dataset = as_dataset(data)
        return self.bind_to(dataset).checked_columns(dataset)

    def bind_to(self, source: Source) -> BoundLibrary:
        """This library for the columns of one table."""
        names = self._names | self._declared.domain.keys()
        if clash := self._declared.names.intersection(source.names):
            raise EqdiscError(f"{min(clash)!r} is both a column and a constant; rename one.")
        if any(column_named(name, source.names) != name for name in self._names):
            terms = (term.among(source.names) for term in self._terms)
            return self._with(
                t.respelled(source.names, self._declared.names) for t in terms
            ).bind_to(source)
        for name in names.difference(source.names):
            source.unit(name)  # Raises the table's own message, with a suggestion.
        used = [name for name in source.names if name in names or name in BUILT_IN_NUMBERS]
        return self.bind({name: source.unit(name) for name in used})

    def bind(self, units: Mapping[str, Unit]) -> BoundLibrary:
        """This library for variables that are recorded in the given units."""
        key = tuple(units.items())
        if key not in self._bindings:
            if len(self._bindings) >= _BINDINGS_KEPT:
                self._bindings.clear()
            terms = [term.among(units.keys() | self._declared.names) for term in self._terms]
            self._bindings[key] = BoundLibrary(terms, units, self._declared)
        return self._bindings[key]


def as_library(library: LibraryLike) -> Library:
    if isinstance(library, list | tuple) and all(isinstance(t, str | sp.Expr) for t in library):
        return _listed_library(tuple(library))
    return library if isinstance(library, Library) else Library(library)


@lru_cache(maxsize=16)
def _listed_library(terms: tuple[str | sp.Expr, ...]) -> Library:
    """Kept so that repeated fits with one list compile it once."""
    return Library(terms)


def check_size(count: int) -> None:
    if count > MAX_TERMS:
        size = f"{count:,}" if count < 10**15 else f"about 1e{math.log10(count):.0f}"
        raise EqdiscError(
            f"The library would have {size} terms; the limit is {MAX_TERMS:,}. "
            "Use a lower degree or fewer variables."
        )


def _times(first: Term, second: Term) -> Term:
    text = None
    if first.text or second.text:
        text = "*".join(f"({term.text or text_of(term.expr)})" for term in (first, second))
    conditions = tuple(dict.fromkeys(first.conditions + second.conditions))
    return Term(first.expr * second.expr, conditions, text)


def _interval(name: str, ends: Any) -> tuple[Measure | None, Measure | None]:
    if isinstance(ends, str) or not hasattr(ends, "__len__") or len(ends) != 2:
        raise EqdiscError(f"The domain of {name!r} must be a pair (low, high), not {ends!r}.")
    low, high = (
        None if end is None or (isinstance(end, float) and math.isinf(end)) else parse_quantity(end)
        for end in ends
    )
    return low, high


def _merged(first: Declarations, second: Declarations) -> Declarations:
    def union(kind: str, a: Mapping[str, Value], b: Mapping[str, Value]) -> dict[str, Value]:
        for name in a.keys() & b.keys():
            if a[name] != b[name]:
                raise EqdiscError(f"The two libraries disagree on the {kind} {name!r}.")
        return {**a, **b}

    return Declarations(
        union("constant", first.constants, second.constants),
        union("parameter", first.parameters, second.parameters),
        union("domain of", first.domain, second.domain),
    )
