"""Constraints on the constants of a formula, as bounds and restrictions for the estimator."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations import Constant, ConstraintReport, Display, Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting.constraints.places import breaches, grid, joined, slope_of
from eqdisc.fitting.constraints.text import Literal, PointValue, read_constraint
from eqdisc.model import Model, Restriction
from eqdisc.solvers.restricted import Limits
from eqdisc.terms import Localiser, evaluate, exact, names_in, substitute, working_value
from eqdisc.terms.algebra import parity
from eqdisc.units import Unit, convert


@dataclass(frozen=True, eq=False)
class ConstantConstraints:
    """Every comparison as a restriction, and those of one constant with a number also as bounds."""

    everything: tuple[Restriction, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    """Those that are not bounds."""
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, texts: Iterable[str], law: Equation, rows: Dataset | None = None
    ) -> "ConstantConstraints":
        """With the ``rows``, a constraint may also give the shape of the curve over their range."""
        everything = [own for text in texts for own in _Reader(text, law, rows).restrictions()]
        bounds: dict[str, tuple[float, float]] = {}
        others = []
        for own in everything:
            name, *more = sorted(names_in(own.expr))
            if more or own.places or not (slope := own.expr.diff(sp.Symbol(name))).is_number:
                others.append(own)
                continue
            limit = float(sp.Symbol(name) - own.expr / slope)
            low, high = bounds.get(name, (-math.inf, math.inf))
            low = max(low, limit) if own.is_equality or slope > 0 else low
            high = min(high, limit) if own.is_equality or slope < 0 else high
            if low > high:
                texts = dict.fromkeys(
                    repr(r.text) for r in everything if names_in(r.expr) == {name}
                )
                raise EqdiscError(f"No value of {name} can meet {' and '.join(texts)}. Loosen one.")
            bounds[name] = low, high
        for name, (low, high) in bounds.items():
            # The mirror image of a width would meet any upper bound.
            if low == -math.inf and high > 0 and parity(law.form, name) == 1:
                bounds[name] = 0.0, high
        return cls(tuple(everything), tuple(others), bounds)

    def reports(
        self, model: Model, values: Floats, imposed: Iterable[Restriction] = ()
    ) -> tuple[ConstraintReport, ...]:
        states: dict[str, tuple[float, bool]] = {}
        for own in (*self.everything, *imposed):
            value, slopes = own.linearised(model, values)
            limits = Limits(value, slopes, np.full(len(value), own.is_equality))
            miss, is_active = states.get(own.text, (0.0, False))
            miss = max(miss, float(limits.misses(values).max()))
            states[own.text] = miss, is_active or bool(limits.is_active(values).any())
        return tuple(ConstraintReport(text, *state) for text, state in states.items())


def tightened(restriction: Restriction, model: Model, values: Floats) -> Restriction:
    """With the places added at which these constants break it; itself if there are none."""
    box = {name: (own.min(), own.max()) for name, own in restriction.places.items()}
    constants = {**model.given, **dict(zip(model.constants, values.tolist(), strict=True))}
    found = breaches(lambda places: evaluate(restriction.expr, {**constants, **places}), box)
    return replace(restriction, places=joined(restriction.places, found)) if found else restriction


class _Reader:
    """One constraint. It may name a column of the rows on which the formula does not depend."""

    def __init__(self, text: str, law: Equation, rows: Dataset | None) -> None:
        if not isinstance(text, str):
            raise EqdiscError(f"A constraint is text such as 'k > 0', not {text!r}.")
        self._law, self._rows = law, rows
        columns = [name for name in rows.numeric_names if name != law.target] if rows else []
        self._recorded = {name: rows.unit(name) for name in columns} if rows else {}
        self._recorded |= {n: law.recorded.get(n, law.symbol_units[n]) for n in law.variables}
        self._given = {name: c.exact for name, c in law.constants.items() if c.exact is not None}
        self._statement = read_constraint(text, [law.target], [*law.constants, *self._recorded])

    def restrictions(self) -> list[Restriction]:
        try:
            return [own for pair in self._statement.comparisons for own in self._compared(*pair)]
        except EqdiscError as error:
            reason, text = str(error).replace("`", ""), self._statement.text
            raise EqdiscError(f"The constraint {text!r} cannot be used. {reason}") from None

    def _compared(self, difference: sp.Expr, relation: str) -> Iterator[Restriction]:
        text, is_equality = self._statement.text, relation == "="
        expr = self._for_plain_numbers(difference) * (-1 if relation.startswith("<") else 1)
        # A fitted power of zero is zero, as long as it is positive.
        for power in (own for own in expr.atoms(sp.Pow) if own.base == 0):
            expr = expr.xreplace({power: sp.S.Zero})
            yield Restriction(text, power.exp, False)
        if expr.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
            raise EqdiscError("At that point the formula is undefined.")
        variables = sorted(names_in(expr) & self._recorded.keys())
        for part in _coefficients(expr, variables) if is_equality else [expr]:
            if not part.is_number:
                places = (
                    {} if is_equality else grid({name: self._range(name) for name in variables})
                )
                yield Restriction(text, part, is_equality, places)
            elif part.is_negative or (is_equality and part.is_positive):
                raise EqdiscError("The formula cannot meet it, whatever its constants are.")

    def _for_plain_numbers(self, difference: sp.Expr) -> sp.Expr:
        """A bare number is in the unit that its neighbour shows."""
        law, meanings = self._law, self._statement.meanings
        values, subjects = dict(self._given), dict(law.constants)
        for name, meaning in meanings.items():
            if isinstance(meaning, PointValue):
                values[name], subjects[name] = self._at_point(meaning), self._like(meaning)
            elif not isinstance(meaning, Literal):
                raise EqdiscError("A formula's constants have names; use those, as in 'k > 0'.")
        units = {name: unit.working for name, unit in self._recorded.items()}
        units |= {name: own.unit for name, own in subjects.items()}
        names = names_in(difference)
        literals = {n: own for n in names if isinstance(own := meanings.get(n), Literal)}
        if strangers := sorted(names - units.keys() - literals.keys()):
            raise EqdiscError(
                f"{strangers[0]!r} is not a constant of the formula."
                f"{suggestion(strangers[0], law.constants)} For a value of the curve, write "
                f"{law.target}({next(iter(self._recorded), 'x')}=0)."
            )
        if not (unknowns := sorted((names & subjects.keys()) - self._given.keys())):
            raise EqdiscError("It says nothing about a fitted constant or the curve.")
        number, rest = difference.as_independent(*difference.free_symbols, as_Add=True)
        shown = _display_of_sum(rest, {name: subjects[name] for name in unknowns})
        for name, literal in literals.items():
            is_width = not shown.offset if shown else len(unknowns) > 1
            units[name] = unit = literal.unit.working
            values[name] = exact(
                convert(float(literal.value), literal.unit, unit, difference=is_width)
            )
        if shown and not literals:
            number = -exact(shown.held(-float(number)))
        elif number and any(subjects[name].display for name in unknowns):
            raise EqdiscError(f"Give {abs(number)} its unit.")
        return substitute(Localiser(units)(rest)[0] + number, values)

    def _like(self, meaning: PointValue) -> Constant:
        """A stand-in with the unit, and the display, of a value or a slope of the curve."""
        law = self._law
        if meaning.by:
            return Constant(
                1.0, law.unit / Unit.product(self._recorded[n].working for n in meaning.by)
            )
        recorded = law.recorded.get(law.target, law.unit)
        display = Display.of(law.unit, recorded, 1) if recorded != law.unit else None
        return Constant(1.0, law.unit, display=display)

    def _at_point(self, meaning: PointValue) -> sp.Expr:
        if self._law.unknown is not None:
            raise EqdiscError("An implicit formula takes constraints on its constants only.")
        point = {name: self._coordinate(name, own) for name, own in meaning.point.items()}
        return substitute(slope_of(self._law.form, meaning.by), {**self._given, **point})

    def _coordinate(self, name: str, written: sp.Expr) -> sp.Expr:
        if name not in self._recorded:
            raise EqdiscError(f"{name!r} is not a variable.{suggestion(name, self._recorded)}")
        factor, rest = written.as_coeff_Mul()
        literal = self._statement.meanings.get(rest.name) if rest.is_Symbol else None
        if isinstance(literal, Literal):
            measure = float(literal.value), literal.unit
            return factor * exact(working_value(measure, self._recorded[name], name))
        if not written.is_number:
            raise EqdiscError(f"The point must give {name} as a number or a quantity.")
        return exact(working_value((float(written), None), self._recorded[name], name))

    def _range(self, name: str) -> tuple[float, float]:
        if declared := self._statement.ranges.get(name):
            low, high = sorted(float(self._coordinate(name, end)) for end in declared)
            return low, high
        if self._rows is None:
            raise EqdiscError(f"Give its range, as in 'for 0 <= {name} <= 5'.")
        values = self._rows.working([name])[name]
        return float(np.nanmin(values)), float(np.nanmax(values))


def _display_of_sum(expr: sp.Expr, subjects: Mapping[str, Constant]) -> Display | None:
    """How a sum of multiples of constants is shown, if they are all shown on one other scale."""
    displays = [own.display for own in subjects.values() if own.display]
    factors = [expr.diff(sp.Symbol(name)) for name in subjects]
    if len(displays) < len(subjects) or not all(factor.is_number for factor in factors):
        return None
    offset = sum(float(factor) * own.offset for factor, own in zip(factors, displays, strict=True))
    is_alike = len({own.scale for own in displays}) == 1
    return displays[0]._replace(offset=offset) if is_alike else None


def _coefficients(expr: sp.Expr, variables: Sequence[str]) -> list[sp.Expr]:
    """What must vanish for an expression to be zero at every value of the variables."""
    parts: dict[sp.Expr, sp.Expr] = {}
    for addend in sp.Add.make_args(sp.expand_mul(expr)) if variables else ():
        factor, rest = addend.as_independent(*map(sp.Symbol, variables), as_Add=False)
        parts[rest] = parts.get(rest, sp.S.Zero) + factor
    return list(parts.values()) or [expr]
