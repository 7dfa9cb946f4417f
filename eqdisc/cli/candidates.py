"""The options that make a library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from eqdisc.cli.arguments import items, option, pairs, ranges
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from eqdisc.terms import Library

PANEL = "Terms"


@dataclass(frozen=True)
class LibraryFlags:
    degree: Annotated[
        int | None, option(PANEL, "All products of powers up to this total degree.", "N")
    ] = None
    terms: Annotated[
        list[str] | None, option(PANEL, "Terms to choose from, as in '1, x, x**2'.", "TERMS")
    ] = None
    constant: Annotated[
        list[str] | None, option(PANEL, "A fixed constant, as in 'L=2 cm'.", "NAME=VALUE")
    ] = None
    parameter: Annotated[
        list[str] | None, option(PANEL, "A constant to fit and its start: 'tau=1 s'.", "NAME=VALUE")
    ] = None
    domain: Annotated[
        list[str] | None, option(PANEL, "Where the model must be defined.", "NAME=LOW:HIGH")
    ] = None

    @property
    def constants(self) -> dict[str, str]:
        return pairs(items(self.constant), "--constant", "L=2 cm")

    @property
    def parameters(self) -> dict[str, str]:
        return pairs(items(self.parameter), "--parameter", "tau=1 s")

    def library(
        self, names: Sequence[str], variables: Callable[[], Sequence[str]]
    ) -> "Library | None":
        """The listed terms and the polynomial in ``variables``; None if neither was asked for."""
        from eqdisc.terms import Library, polynomial

        if self.terms is None and (self.constant or self.parameter):
            raise EqdiscError("--constant and --parameter belong to terms; list those in --terms.")
        if self.terms is None and self.degree is None:
            if self.domain:
                raise EqdiscError("--domain belongs to terms; give --degree or --terms too.")
            return None
        terms = [f"`{term}`" if term in names else term for term in items(self.terms, names)]
        listed = Library(terms, self.constants, self.parameters, ranges(self.domain, "--domain"))
        return listed if self.degree is None else polynomial(variables(), self.degree) + listed
