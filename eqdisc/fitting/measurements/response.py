"""What is fitted: a column or an expression of columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source, column_named
from eqdisc.equations import LeftSide
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import Condition, Localiser, as_term, evaluate, require, symbol, text_of
from eqdisc.units import Unit, parse_unit

Target: TypeAlias = str | sp.Expr

_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Response:
    """A left side, tied to the units of a table.

    Attributes:
        local: Its value from plain numbers in working units.
        column_units: The working unit of each column that it is made of.
        recorded: The unit that plain numbers about it, such as a sigma, are taken in.
    """

    left: LeftSide
    local: sp.Expr
    column_units: Mapping[str, Unit]
    recorded: Unit
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, source: Source, target: str | sp.Expr) -> "Response":
        if not isinstance(target, str | sp.Expr):
            raise EqdiscError(f"A target is the name of a column, not {target!r}.")
        target = column_named(target, source.names) if isinstance(target, str) else target
        if isinstance(target, str) and target in source.names:
            unit = source.unit(target)
            return cls(LeftSide(target), symbol(target), {target: unit.working}, unit)
        name, _, written_unit = str(target).removesuffix("]").rpartition("[")
        if name.strip() in source.names and parse_unit(written_unit) == source.unit(name.strip()):
            return cls.of(source, name.strip())  # The whole header, such as "F [N]".
        try:
            term = as_term(target, source.names).respelled(source.names)
        except EqdiscError:
            hint = suggestion(str(target), source.names)
            if not hint:
                raise
            raise EqdiscError(f"There is no column {target!r}.{hint}") from None
        units = {name: source.unit(name).working for name in sorted(term.names)}
        if not units:
            raise EqdiscError(f"The target {str(target)!r} names no column of the table.")
        if term.expr.is_Symbol:
            return cls.of(source, term.expr.name)
        localise = Localiser(units)
        local, unit = localise(term.expr)
        left = LeftSide(target if isinstance(target, str) else text_of(term.expr), expr=term.expr)
        return cls(left, local, units, unit, tuple(map(localise.condition, term.conditions)))

    @property
    def name(self) -> str:
        return self.left.target

    @property
    def unit(self) -> Unit:
        return self.recorded.working

    def observed(self, data: Dataset) -> Floats:
        values = data.working(self.column_units)
        for condition in self.conditions:
            require(condition, values, data, f"The target {self.name}")
        observed = values[self.name] if self.left.expr is None else evaluate(self.local, values)
        largest = max(observed.max(initial=0.0), -observed.min(initial=0.0))
        require_usable_size(f"The target {self.name}", largest)
        return observed


def require_usable_size(what: str, largest: float) -> None:
    if largest and not 1 / _LARGEST <= largest <= _LARGEST:
        raise EqdiscError(
            f"{what} reaches {largest:.1e}, but squares can be summed only from "
            f"{1 / _LARGEST:g} to {_LARGEST:g}. Use another unit."
        )
