"""Translating between the search's terms and physical SymPy expressions with named constants."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides import shapes
from eqdisc.discovery.dynamics.sides.candidates import SideCandidates, default_candidates
from eqdisc.discovery.dynamics.sides.sums import SideFactor, Term, adjustable, variable_term
from eqdisc.equations import Constant, constant_names
from eqdisc.errors import EqdiscError
from eqdisc.terms import (
    BoundLibrary,
    Library,
    Localiser,
    compiled,
    exact,
    infer_units,
    names_in,
    symbol,
)
from eqdisc.units import ONE

# Multiples of a parameter's starting value that are tried as well.
_START_MULTIPLES = (1.0, 0.5, 2.0, 0.2, 5.0)


class Spelling(NamedTuple):
    """Some terms in SymPy, their inner constants, and the names of each factor's fitted ones."""

    terms: Mapping[Term, sp.Expr]
    constants: Mapping[str, Constant]
    names: Mapping[object, Sequence[str]]


class SideVocabulary(Protocol):
    def candidates(self, record: Record, equation: int) -> SideCandidates: ...

    def spell(self, terms: Sequence[Term]) -> Spelling: ...


@dataclass(frozen=True)
class BuiltIn:
    """The terms that are tried when the user names none."""

    layout: Layout

    def candidates(self, record: Record, equation: int) -> SideCandidates:
        return default_candidates(record, equation)

    def spell(self, terms: Sequence[Term]) -> Spelling:
        columns, units = self.layout.names, self.layout.units
        spare = iter(inner_names(sum(len(f.constants) + 1 for f in adjustable(terms)), columns))
        constants: dict[str, Constant] = {}
        names: dict[object, Sequence[str]] = {}
        spelled: dict[SideFactor, sp.Expr] = {}
        variables: list[sp.Expr] = list(map(symbol, columns))
        if self.layout.origin:
            origin = f"{columns[-1]}_0" + "_" * (f"{columns[-1]}_0" in columns)
            constants[origin] = Constant.given(exact(self.layout.origin), units[columns[-1]])
            variables[-1] -= symbol(origin)
        for factor in dict.fromkeys(factor for term in terms for factor in term):
            arguments = [variables[variable] for variable in factor.variables]
            own = names[factor.tie] = [next(spare) for _ in factor.constants]
            if factor.shape is shapes.POWER and factor.variables[0] not in self.layout.roles.pure:
                # A fitted power needs a pure number.
                reference = next(spare)
                constants[reference] = Constant.given(sp.S.One, units[columns[factor.variables[0]]])
                arguments = [arguments[0] / symbol(reference)]
            spelled[factor] = factor.shape.formula(sp, arguments, list(map(symbol, own)))
            known = units | {name: constant.unit for name, constant in constants.items()}
            inferred = infer_units(sp.Symbol("?") * spelled[factor], ONE, known, ["?", *own])
            Localiser(known | inferred)(spelled[factor])
            for name, value in zip(own, factor.constants, strict=True):
                constants[name] = Constant(value, inferred[name])
        products = {term: sp.Mul(*(spelled[factor] for factor in term)) for term in terms}
        return Spelling(products, constants, names)


def inner_names(count: int, taken: Iterable[str]) -> list[str]:
    """k0, k1, ..., leaving c0, c1, ... to the coefficients."""
    return constant_names(count, {*taken, "c0"})


@dataclass(frozen=True)
class Listed:
    """The terms of users' libraries. `allowed` gives each equation's positions in `bound`."""

    layout: Layout
    bound: BoundLibrary
    allowed: Mapping[int, Sequence[int]]
    terms: Sequence[Term]
    excluded: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, layout: Layout, libraries: Mapping[str, Library]) -> "Listed":
        """From the library of each state."""
        first, *others = dict.fromkeys(libraries.values())
        bound = sum(others, first).bind(layout.units)
        allowed = {
            equation: [
                bound.index[term] for term in libraries[left.target].bind(layout.units).terms
            ]
            for equation, left in layout.lefts.items()
        }
        return cls(layout, bound, allowed, [_term(layout, bound, i) for i in range(len(bound))])

    def usable(self, record: Record, equation: int) -> list[int]:
        """The equation's terms that are defined on every row. `excluded` notes the others."""
        bound, columns = self.bound, self.layout.named(record.smoothed)
        values: dict[str, Floats | float] = {**columns, **bound.values}
        box = {name: (row.min(), row.max()) for name, row in columns.items()}
        reasons = bound.outside_domain(box)
        for condition, users in bound.terms_by_condition.items():
            if condition.violated(values).any():
                reasons = dict.fromkeys(users, f"{condition.failure()}, as on some rows") | reasons
        for position, row in enumerate(record.values(record.smoothed).matrix(self.terms)):
            if not (np.isfinite(row).all() and row.any()):
                reasons.setdefault(position, "is zero on every row, or not finite on some")
        self.excluded.update({bound.name(position): why for position, why in reasons.items()})
        usable = [position for position in self.allowed[equation] if position not in reasons]
        if not usable:
            state = self.layout.lefts[equation].target
            raise EqdiscError(f"No term of the library for {state!r} is defined on these runs.")
        return usable

    def candidates(self, record: Record, equation: int) -> SideCandidates:
        terms = [self.terms[position] for position in self.usable(record, equation)]
        plain = [term for term in terms if not adjustable([term])]
        tuned = [term[0] for term in terms if adjustable([term])]
        seeds = [
            (factor._replace(constants=tuple(multiple * c for c in factor.constants)),)
            for factor in tuned
            for multiple in _START_MULTIPLES
        ]

        def relatives(found: SideFactor) -> list[Term]:
            return [(factor._replace(constants=found.constants),) for factor in tuned]

        return SideCandidates([plain], seeds, relatives)

    def position(self, term: Term) -> int:
        """The place in `bound` of a term, whatever its parameters have become."""
        forms = [[factor[:2] for factor in own] for own in self.terms]
        return forms.index([factor[:2] for factor in term])

    def spell(self, terms: Sequence[Term]) -> Spelling:
        bound, factors = self.bound, adjustable(terms)
        expressions = {term: bound.terms[self.position(term)] for term in terms}
        fitted = dict(zip(bound.parameters, factors[0].constants, strict=True)) if factors else {}
        constants = {
            name: Constant(fitted[name], bound.units[name])
            if name in fitted
            else Constant.given(exact(value), bound.units[name])
            for name, value in bound.values.items()
            if name in names_in(*expressions.values())
        }
        return Spelling(expressions, constants, {f.tie: bound.parameters for f in factors})


def _term(layout: Layout, bound: BoundLibrary, position: int) -> Term:
    """A monomial as the built-in one, and anything else as a factor of its own."""
    local = bound.local[position]
    powers = {} if local == 1 else local.as_powers_dict()
    plain = [name for name in bound.variables if not (layout.origin and name == layout.runs.time)]
    if all(str(b) in plain and p.is_Integer and p > 0 for b, p in _sympy(powers)):
        places = sorted(layout.names.index(str(b)) for b, p in powers.items() for _ in range(p))
        return variable_term(*places)

    variables = [name for name in bound.variables if name in names_in(local)]
    parameters = bound.parameters if names_in(local) & set(bound.parameters) else ()

    def formula(m: Any, x: Sequence[Floats], c: Sequence[float]) -> Floats:
        values: dict[str, Floats | float] = dict(bound.values)
        values.update([*zip(variables, x, strict=True), *zip(parameters, c, strict=True)])
        if layout.runs.time in variables:
            values[layout.runs.time] = values[layout.runs.time] + layout.origin
        return compiled(local).columns(values, len(x[0]) if x else 1)[:, 0]

    starts = tuple(bound.values[name] for name in parameters)
    shape = shapes.Shape(
        formula,
        cost=float(np.log1p(bound.complexity[position])),
        offsets=tuple(index for index, start in enumerate(starts) if start == 0),
        family=bound,
    )
    return (SideFactor(shape, tuple(map(layout.names.index, variables)), starts),)


def _sympy(powers: Mapping[sp.Expr, Any]) -> list[tuple[sp.Expr, sp.Expr]]:
    return [(base, sp.S.One * power) for base, power in powers.items()]
