"""A library tied to the units of one table, and so ready to evaluate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms.algebra import expression_size
from eqdisc.terms.conditions import Box, Condition
from eqdisc.terms.dimensions import Localiser
from eqdisc.terms.evaluation import Program
from eqdisc.terms.printing import text_of
from eqdisc.terms.term import Term, TermMap
from eqdisc.units import ONE, Unit, convert

Measure: TypeAlias = tuple[float, Unit | None]


@dataclass(frozen=True)
class Declarations:
    """What a library says besides its terms."""

    constants: Mapping[str, Measure] = field(default_factory=dict)
    parameters: Mapping[str, Measure] = field(default_factory=dict)
    domain: Mapping[str, tuple[Measure | None, Measure | None]] = field(default_factory=dict)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self.constants) | frozenset(self.parameters)


class BoundLibrary:
    """The terms with their units, their conversion factors and their compiled columns.

    Attributes:
        terms: The physical expressions, which hold in any units.
        local: The same with conversion factors, for plain numbers in ``units``.
        variables: The columns that the terms use, in the table's order.
        units: The working unit of every variable, constant and parameter.
        values: The value of every constant, and the starting value of every parameter.
        conditions: For each term, the conditions under which it is defined.
        domain: The declared range of variables, in working units.
    """

    def __init__(
        self, terms: Sequence[Term], recorded: Mapping[str, Unit], declared: Declarations
    ) -> None:
        used = set().union(*(term.names for term in terms))
        for name in sorted(used - recorded.keys() - declared.names):
            raise EqdiscError(f"There is no column {name!r}.{suggestion(name, recorded)}")
        self.terms: tuple[sp.Expr, ...] = tuple(term.expr for term in terms)
        self.variables = tuple(name for name in recorded if name in used)
        self.parameters = tuple(name for name in declared.parameters if name in used)
        self.units = {name: recorded[name].working for name in self.variables}
        self.values: dict[str, float] = {}
        column_units = list(self.units.values())
        for name, measure in {**declared.constants, **declared.parameters}.items():
            self.values[name], self.units[name] = in_table_units(
                measure, column_units, name in declared.parameters
            )
        localise = Localiser(self.units)
        localised = [localise(expr) for expr in self.terms]
        self.local: tuple[sp.Expr, ...] = tuple(expr for expr, _ in localised)
        self.term_units = tuple(unit for _, unit in localised)
        self.conditions = tuple(term.conditions for term in terms)
        self.domain: Box = {
            name: _working_interval(name, ends, recorded[name])
            for name, ends in declared.domain.items()
            if name in self.variables
        }

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def program(self) -> Program:
        return Program(self.local)

    @cached_property
    def index(self) -> TermMap[int]:
        """The position of each term."""
        return TermMap({term: position for position, term in enumerate(self.terms)})

    @cached_property
    def names_by_term(self) -> list[frozenset[str]]:
        return [frozenset(symbol.name for symbol in term.free_symbols) for term in self.terms]

    @cached_property
    def is_constant(self) -> Flags:
        return np.array([term.is_number for term in self.terms], dtype=bool)

    @cached_property
    def complexity(self) -> Floats:
        """How elaborate each term is, so that the simpler wins: 1, then x, then x**2, then x**3."""
        sizes = [expression_size(term) + _exponent_size(term) for term in self.terms]
        return np.where(self.is_constant, 0.5, sizes)

    @cached_property
    def terms_by_condition(self) -> dict[Condition, list[int]]:
        """Each condition, for plain numbers, with the positions of the terms that need it."""
        localise = Localiser(self.units)
        users: dict[Condition, list[int]] = {}
        for position, conditions in enumerate(self.conditions):
            for condition in conditions:
                users.setdefault(localise.condition(condition), []).append(position)
        return users

    def name(self, position: int) -> str:
        return text_of(self.terms[position], self.variables)

    def inputs(self, data: Dataset) -> dict[str, Floats | float]:
        """The values of every symbol in the terms."""
        return {**self.values, **data.working(self.variables)}

    def outside_domain(self, observed: Box) -> dict[int, str]:
        """The terms that fail in the declared domain. Other variables span their observed range."""
        excluded: dict[int, str] = {}
        box = {**observed, **self.domain}
        for condition, users in self.terms_by_condition.items() if self.domain else ():
            declared = any(s.name in self.domain for s in condition.expr.free_symbols)
            if declared and not condition.holds_on(box, self.values):
                reason = f"{condition.failure()}, which the declared domain does not avoid"
                excluded = dict.fromkeys(users, reason) | excluded
        return excluded

    def checked_columns(self, data: Dataset) -> Floats:
        values = self.inputs(data)
        for condition, users in self.terms_by_condition.items():
            require(condition, values, data, f"The term {self.name(users[0])}")
        scales = [u.scale if u.dimension.is_dimensionless else 1.0 for u in self.term_units]
        columns = self.program.columns(values, len(data))
        return columns if set(scales) <= {1.0} else columns * scales


def require(
    condition: Condition, values: Mapping[str, Floats | float], data: Dataset, subject: str
) -> None:
    """Raise an error that names the first row on which the condition fails."""
    rows = np.flatnonzero(condition.violated(values))
    if len(rows):
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise EqdiscError(
            f"{subject} {condition.failure()}, so it is undefined on row "
            f"{data.row_numbers[rows[0]] + 1}{others}. Leave those rows out."
        )


def in_table_units(
    measure: Measure, column_units: Sequence[Unit], is_fitted: bool = False
) -> tuple[float, Unit]:
    """A constant in the unit of a like column, so that x/L needs no conversion factor.

    One that is given, not fitted, keeps its own unit where converting would make it a long number.
    """
    value, unit = measure[0], measure[1] or ONE
    working = unit.working
    if not unit.dimension.is_dimensionless and working not in column_units:
        like = (u for u in column_units if (u.dimension, u.angle) == (unit.dimension, unit.angle))
        # A rate constant is not in counts per minute.
        other = next((u for u in like if not any("count" in name for name, _ in u.powers)), working)
        converted = convert(value, unit, other)
        if is_fitted or math.isclose(converted, float(f"{converted:.7g}"), rel_tol=1e-14):
            working = other
    return convert(value, unit, working), working


def working_value(measure: Measure, recorded: Unit, what: str) -> float:
    """A value of a column in its working unit. A plain number is in the column's own unit."""
    value, unit = measure
    try:
        return convert(value, recorded if unit is None else unit, recorded.working)
    except EqdiscError as error:
        raise EqdiscError(f"In {what}: {error}") from None


def _working_interval(
    name: str, ends: tuple[Measure | None, Measure | None], recorded: Unit
) -> tuple[float, float]:
    low, high = (
        side * math.inf if end is None else working_value(end, recorded, f"the domain of {name!r}")
        for side, end in zip((-1, 1), ends, strict=True)
    )
    if low > high:
        raise EqdiscError(f"The domain of {name!r} ends below its start; give it as (low, high).")
    return low, high


def _exponent_size(term: sp.Expr) -> float:
    """What makes x**3 as large as x*y*z, and a trifle that puts lower powers first."""
    factors = sp.Mul.make_args(term)
    powers = [abs(float(f.exp)) for f in factors if f.is_Pow and f.exp.is_Number]
    return sum(2 * max(power - 2, 0) + power / 1000 for power in powers)
