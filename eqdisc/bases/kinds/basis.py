"""What every basis can do, and what it needs to know about its variables."""

import math
import numbers
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp

from eqdisc.analysis.arguments import require_unit
from eqdisc.arrays import Floats
from eqdisc.bases.algebra.axis import Axis, Degrees, Namer, graded, product_function
from eqdisc.bases.algebra.expansion import polynomial_names
from eqdisc.bases.algebra.mixing import Mix
from eqdisc.data import Dataset, Source, as_source
from eqdisc.equations import Constant, Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting import DEFAULT_DEGREE
from eqdisc.terms import (
    MAX_EXPONENT,
    Library,
    LibraryLike,
    LibraryRecipe,
    check_size,
    working_value,
)
from eqdisc.units import ONE, Unit, convert, parse_quantity


@dataclass(frozen=True)
class Setting:
    """The variables that a basis is laid over.

    Attributes:
        variables: Those to use if the basis names none.
        recorded: For every known name, the unit that a plain number is taken to be in.
        observed: The observed ranges, or a table to find them in.
        is_of_equation: The units are an equation's, so perhaps not those that were recorded.
    """

    variables: tuple[str, ...]
    recorded: Mapping[str, Unit]
    observed: Mapping[str, tuple[float, float]] | Source
    is_of_equation: bool = False

    @classmethod
    def of(cls, law: Equation) -> "Setting":
        used = set().union(*map(polynomial_names, law.terms))
        variables = tuple(name for name in law.variables if name in used)
        units = {name: law.symbol_units[name] for name in law.variables}
        return cls(variables, units, law.ranges, is_of_equation=True)

    def unit(self, name: str) -> Unit:
        return self.recorded[name].working

    def number(self, name: str, given: Any, what: str, difference: bool = False) -> float:
        """A user's value of a variable, or a difference of two, in the working unit."""
        value, unit = parse_quantity(given)
        recorded, what = self.recorded[name], f"the {what} of {name!r}"
        if self.is_of_equation:
            require_unit(given, recorded, what)
        absolute = working_value((value, unit), recorded, what)
        return convert(value, unit or recorded, recorded.working, True) if difference else absolute

    def extent(self, name: str, data: Source | None = None) -> tuple[float, float] | None:
        """The range of a variable in ``data``, or else as observed; None if it is unknown."""
        source = self.observed if data is None else data
        if isinstance(source, Mapping):
            return source.get(name)
        parts = source.map(partial(_ends, name, self.unit(name)), [name])
        ends = [end for part in parts for end in part]
        if not ends:
            raise EqdiscError(f"Column {name!r} has no values to take a range from.")
        return min(ends), max(ends)

    def among(self, names: Collection[str]) -> list[str]:
        """Those of a basis's names that are known here. To know none of them is a mistake."""
        known = [name for name in self.recorded if name in names]
        if names and self.recorded and not known:
            first = next(iter(names))
            raise EqdiscError(
                f"The basis is for {first!r}, but the variables are {', '.join(self.recorded)}."
                f"{suggestion(first, self.recorded)}"
            )
        return known


def column_in(data: Dataset, name: str, unit: Unit) -> Floats:
    own = data.unit(name)
    if own.dimension != unit.dimension:
        raise EqdiscError(
            f"In the basis's data {name!r} {own.describe()}, but in the equation it "
            f"{unit.describe()}. Give both compatible units."
        )
    return convert(data.values(name), own, unit)


def _ends(name: str, unit: Unit, data: Dataset) -> list[float]:
    values = column_in(data.complete([name]), name, unit)
    return [float(values.min()), float(values.max())] if len(values) else []


class Basis(LibraryRecipe):
    """A set of functions to write polynomials in. It also serves as a library to fit with.

    Args:
        degree: The highest total degree when the basis is a library; 2 by default.
    """

    def __init__(self, degree: int | None = None) -> None:
        self.degree = checked_degree(degree)

    @property
    def name(self) -> str:
        """A short description, for tables."""
        return type(self).__name__

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables that the basis names; none if it applies to all."""
        return ()

    @property
    def data(self) -> Source | None:
        """The sample that the basis was made for, if any."""
        return None

    @abstractmethod
    def axes(self, setting: Setting) -> tuple[Axis, ...]:
        """The polynomials of each variable."""

    def mix(
        self, setting: Setting, namer: Namer, needed: Collection[Degrees], degree: int = 0
    ) -> Mix | None:
        """The functions, unless they are plain products of the axes' polynomials.

        They span the ``needed`` degrees, and as much up to a total ``degree`` as they can.
        """
        return None

    def functions(
        self, setting: Setting, namer: Namer, degree: int, strict: bool = True
    ) -> list[sp.Expr]:
        """The functions up to a total degree; unless ``strict``, only those that exist."""
        axes = self.axes(setting)
        check_size(math.comb(len(axes) + degree, degree))
        degrees = list(graded(len(axes), degree))
        mix = self.mix(setting, namer, degrees if strict else (), degree)
        if mix is None:
            return [product_function(axes, own, namer) for own in degrees]
        return [mix.term(position) for position in range(len(mix.functions))]

    def library(
        self, data: Any = None, variables: Iterable[str] | None = None, degree: int | None = None
    ) -> Library:
        """The functions as candidates for a fit.

        Args:
            data: The table that gives units, and ranges if the basis has none.
            variables: The columns to use if the basis names none; by default all of them.
            degree: The highest total degree, in place of the basis's own.
        """
        source = self.data if data is None else as_source(data)
        listed = [variables] if isinstance(variables, str) else variables
        names = self.variables or tuple(listed or (source.numeric_names if source else ()))
        if not names:
            raise EqdiscError(f"{self.name} names no variables. Call its library(data, variables).")
        units = {name: source.unit(name) if source else self.own_unit(name) for name in names}
        namer = Namer(source.names if source else names)
        degrees = (checked_degree(degree), self.degree, DEFAULT_DEGREE)
        highest = next(own for own in degrees if own is not None)
        terms = self.functions(Setting(names, units, source or {}), namer, highest)
        return library_of(terms, namer.constants)

    def own_unit(self, name: str) -> Unit:
        """A variable's unit as far as the basis's own numbers tell it."""
        return ONE

    def __add__(self, other: LibraryLike) -> Library:
        return self.library() + other

    def __mul__(self, other: LibraryLike) -> Library:
        return self.library() * other

    def __repr__(self) -> str:
        return f"<{self.name}>"


def library_of(terms: Sequence[sp.Expr], constants: Mapping[str, Constant]) -> Library:
    return Library(terms, {name: constant.value for name, constant in constants.items()})


def checked_degree(degree: int | None) -> int | None:
    if degree is None:
        return None
    if not isinstance(degree, numbers.Integral) or not 0 <= degree <= MAX_EXPONENT:
        raise EqdiscError(f"A degree is a whole number from 0 to {MAX_EXPONENT}, not {degree!r}.")
    return int(degree)
