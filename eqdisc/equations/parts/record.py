"""The content of an equation. Printing, calculation and saving all work from it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, TypeVar, cast

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Source
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.declared import DeclaredSigma
from eqdisc.equations.parts.details import FitDetails, LeftSide
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.note import Note
from eqdisc.equations.parts.own_units import OwnUnits, own_units
from eqdisc.noise import Uncertainty
from eqdisc.terms import (
    Box,
    Condition,
    Localiser,
    Printer,
    SignedText,
    conditions_of,
    expression_size,
    names_in,
    substitute,
    written_out,
)
from eqdisc.units import Unit

AnyEquation = TypeVar("AnyEquation", bound="EquationRecord")


@dataclass(frozen=True)
class Review:
    """What the data cannot decide. A note that is a plain string has the kind "other"."""

    notes: tuple[str, ...] = ()
    alternatives: tuple["EquationRecord", ...] = ()
    missing_term: sp.Expr | None = None


@dataclass(frozen=True, eq=False, repr=False)
class EquationRecord:
    """What an ``Equation`` holds, and what follows from that by algebra alone.

    Weights and terms are physical expressions, true in any units. ``form`` and ``expr`` add the
    conversion factors that make them hold for plain numbers in ``units``.

    Attributes:
        terms: Expressions of variables and, inside functions, of constants.
        weights: For each term, an expression of constants alone; usually one symbol.
        symbol_units: The working unit of each variable and of the target.
        constants: Every named number, fitted or given.
        conditions: Domain conditions besides those that the terms show.
        ranges: The observed range of each variable.
        metrics: The errors on the rows that were fitted; None for an equation made without data.
        review: The notes and rivals, or a function that works them out when first asked.
        recognised: The same equation with fitted values replaced by known constants, if any.
        name: The name of the known law that it is, if any.
        share: Its share of the evidence, from 0 to 1, among itself and its rivals.
        recorded: The unit that each column was declared in, such as °C where this holds in K.
        declared: The sigma that was declared for the target and for inputs.
    """

    left: LeftSide
    terms: tuple[sp.Expr, ...]
    weights: tuple[sp.Expr, ...]
    symbol_units: Mapping[str, Unit]
    constants: Mapping[str, Constant]
    uncertainty: Uncertainty | None = None
    conditions: tuple[Condition, ...] = ()
    ranges: Box = field(default_factory=dict)
    metrics: Metrics | None = None
    details: FitDetails | None = None
    review: Review | Callable[[], Review] = field(default_factory=Review)
    recognised: "EquationRecord | None" = None
    name: str | None = None
    share: float | None = None
    recorded: Mapping[str, Unit] = field(default_factory=dict)
    declared: Mapping[str, DeclaredSigma] = field(default_factory=dict)

    def __post_init__(self) -> None:
        units = self.symbol_units
        recorded = {n: unit for n, unit in self.recorded.items() if unit.working == units.get(n)}
        object.__setattr__(self, "recorded", recorded)
        object.__setattr__(self, "constants", self._constants_to_show())
        for name in ("symbol_units", "constants", "ranges", "recorded", "declared"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))
        if self.uncertainty is not None:
            self.uncertainty.factor.setflags(write=False)

    def _constants_to_show(self) -> dict[str, Constant]:
        """The constants, each knowing what it needs to print itself as this equation prints it."""
        constants, displays = dict(self.constants), self.own_units.displays
        is_declared = self.uncertainty is not None and self.uncertainty.basis == "declared sigma"
        is_noiseless = bool(self.metrics and self.metrics.is_noiseless and not is_declared)
        for name, old in self.constants.items():
            flag = is_noiseless if self.metrics and old.error else old.is_noiseless
            if old.display is not None or name in displays or flag != old.is_noiseless:
                new = dataclasses.replace(old, display=displays.get(name), is_noiseless=flag)
                constants[name] = new
        return constants

    @cached_property
    def own_units(self) -> OwnUnits:
        if all(unit == unit.working for unit in self.recorded.values()):
            return OwnUnits({}, [])
        units = {name: constant.unit for name, constant in self.constants.items()}
        return own_units(self.left, self.physical, self.recorded, units)

    @cached_property
    def physical(self) -> sp.Expr:
        """The right side without conversion factors."""
        return sp.Add(*map(sp.Mul, self.weights, self.terms))

    def recorded_in(self, table: Source, sigma: Mapping[str, Any] | None = None) -> Self:
        """A copy that knows how its table's columns were declared: their units and their sigma."""
        names = [name for name in self.symbol_units if name in table.names]
        declared = {
            name: DeclaredSigma.of(given, table, table.unit(name) if name in names else self.unit)
            for name, given in (sigma or {}).items()
            if given is not None and name in self.symbol_units
        }
        recorded = {name: table.unit(name) for name in names if table.has_unit(name)}
        if not (recorded or declared or self.recorded or self.declared):
            return self
        known = {name: own for name, own in declared.items() if own is not None}
        return self.replace(recorded=recorded, declared=known)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed; ``notes`` and ``alternatives`` count as fields."""
        reviewed = {
            key: tuple(changes.pop(key)) for key in ("notes", "alternatives") if key in changes
        }
        if reviewed:
            changes["review"] = dataclasses.replace(self._review, **reviewed)
        return dataclasses.replace(self, **changes)

    @property
    def target(self) -> str:
        return self.left.target

    @cached_property
    def unit(self) -> Unit:
        """The unit of the right side."""
        return self.left.unit(self.symbol_units)

    @property
    def units(self) -> dict[str, Any]:
        """The ``pint.Unit`` in which ``expr`` holds, for each variable and the target."""
        return {name: unit.pint for name, unit in self.symbol_units.items()}

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        used = names_in(*self.terms, *(condition.expr for condition in self.conditions))
        return tuple(name for name in self.symbol_units if name in used and name != self.unknown)

    @cached_property
    def unknown(self) -> str | None:
        """The target, if the terms hold it too, so that each row must be solved for it."""
        is_implicit = not self.left.is_dynamic and self.target in names_in(*self.terms)
        return self.target if is_implicit or self._equalities else None

    @property
    def _equalities(self) -> list[sp.Expr]:
        """The derivative of an implicit equation keeps that equation among its conditions."""
        return [condition.expr for condition in self.conditions if condition.relation == "=="]

    @cached_property
    def physical_mismatch(self) -> sp.Expr:
        """What is zero where the unknown has its value."""
        return self._equalities[0] if self._equalities else sp.Symbol(self.target) - self.physical

    @cached_property
    def mismatch(self) -> sp.Expr:
        """The same, for plain numbers in ``units``."""
        return self.localise(self.physical_mismatch)[0]

    @cached_property
    def localise(self) -> Localiser:
        own = {name: constant.unit for name, constant in self.constants.items()}
        return Localiser({**self.symbol_units, **own})

    @cached_property
    def summands(self) -> tuple[sp.Expr, ...]:
        """Each weight times its term, for plain numbers in ``units``."""
        pairs = zip(self.weights, self.terms, strict=True)
        return tuple(self.localise.in_unit(weight * term, self.unit) for weight, term in pairs)

    @cached_property
    def form(self) -> sp.Expr:
        """The right side with named constants."""
        return sp.Add(*self.summands)

    @cached_property
    def expr(self) -> sp.Expr:
        """The right side in SymPy, with a Float for each fitted number."""
        return substitute(written_out(self.form), self._numbers)

    @cached_property
    def _numbers(self) -> dict[str, sp.Expr]:
        return {name: constant.number for name, constant in self.constants.items()}

    @cached_property
    def domain(self) -> tuple[Condition, ...]:
        """The conditions, on plain numbers, under which the right side is defined."""
        shown = (condition for term in self.terms for condition in conditions_of(term))
        given = (condition for condition in self.conditions if condition.relation != "==")
        return tuple(dict.fromkeys(map(self.localise.condition, (*given, *shown))))

    @cached_property
    def values(self) -> Mapping[str, float]:
        """Each constant as a plain number."""
        return MappingProxyType({name: c.magnitude for name, c in self.constants.items()})

    @property
    def size(self) -> int:
        """The number of variables, numbers and operations, with P_2(x) and the like written out."""
        # One by one, because SymPy would multiply out 3*(x - 1) and merge it with the other terms.
        sizes = []
        for summand in self.summands:
            parts = [substitute(written_out(p), self._numbers) for p in sp.Mul.make_args(summand)]
            factors = [factor for part in parts for factor in sp.Mul.make_args(part)]
            number = sp.Mul(*(factor for factor in factors if factor.is_Number))
            rest = [expression_size(factor) for factor in factors if not factor.is_Number]
            sizes += rest + [1] * (abs(number) != 1 or not rest)
        return sum(sizes) + len(sizes) - 1 if sizes else 1

    @property
    def covariance_factor(self) -> Floats:
        known = self.uncertainty
        return np.zeros((len(self.constants), 0)) if known is None else known.factor

    @property
    def covariance(self) -> Floats:
        """The covariance of ``constants``, in their order and units, given the terms."""
        return self.covariance_factor @ self.covariance_factor.T

    @cached_property
    def _review(self) -> Review:
        review = self.review() if callable(self.review) else self.review
        object.__setattr__(self, "review", review)  # Lets go of the rows that it needed.
        return review

    @property
    def notes(self) -> tuple[Note, ...]:
        """Sentences on what was left out, and on what the data cannot decide."""
        return tuple(map(Note.of, self._review.notes))

    @property
    def alternatives(self) -> tuple[Self, ...]:
        """Rival equations, best first."""
        return cast(tuple[Self, ...], self._review.alternatives)

    @property
    def missing_term(self) -> sp.Expr | None:
        """A term that the residuals point to, as a hypothesis."""
        return self._review.missing_term


def split_formula(
    formula: sp.Expr, constants: Sequence[str], order: Sequence[str] = ()
) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]:
    """A formula as terms and weights, from simple to complex."""
    variables = [symbol for symbol in formula.free_symbols if symbol.name not in constants]
    weight_of: dict[sp.Expr, sp.Expr] = {}
    printer = Printer(order, {name: SignedText(name) for name in constants})
    for addend in printer.addends(formula) if formula != 0 else ():
        weight, term = addend.as_independent(*variables, as_Add=False)
        weight_of[term] = weight_of.get(term, 0) + weight
    return tuple(weight_of), tuple(weight_of.values())
