"""Turning a constraint into linear rows over the coefficients, with its dimensions checked."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting.constraints.places import Places, breaches, grid, joined, slope_of
from eqdisc.fitting.constraints.text import (
    Coefficient,
    Literal,
    PointValue,
    Statement,
    read_constraint,
)
from eqdisc.terms import (
    BoundLibrary,
    Box,
    Localiser,
    compiled,
    evaluate,
    exact,
    names_in,
    substitute,
    text_of,
)
from eqdisc.units import ONE, Unit, convert


@dataclass(frozen=True)
class ConstraintRow:
    """``lower <= sum of weight * coefficient[response, term] <= upper``."""

    weights: Mapping[tuple[str, int], float]
    lower: float
    upper: float


@dataclass(frozen=True)
class Context:
    """What constraints can refer to.

    Attributes:
        responses: The unit that each response was recorded in.
        recorded: The unit that each variable was recorded in.
        values: The library's constants and parameters.
        observed: Gives the observed range of each variable; only a shape constraint asks.
        places: For some inequalities, further places at which to impose them.
    """

    bound: BoundLibrary
    responses: Mapping[str, Unit]
    recorded: Mapping[str, Unit]
    values: Mapping[str, float] = field(default_factory=dict)
    observed: Callable[[], Box] = dict
    places: Mapping[tuple[str, int], Places] = field(default_factory=dict)
    _rows: dict[str, list[ConstraintRow]] = field(default_factory=dict, init=False)
    _shapes: dict[tuple[str, int], "_Shape"] = field(default_factory=dict, init=False)

    def rows_of(self, text: str) -> list[ConstraintRow]:
        """The rows of one constraint, which are worked out once."""
        if not isinstance(text, str):
            raise EqdiscError(f"A constraint is text such as 'a + b = 0', not {text!r}.")
        if text not in self._rows:
            statement = read_constraint(text, list(self.responses), self.bound.units)
            try:
                reader = _Reader(statement, self)
                self._rows[text] = [
                    row
                    for position, pair in enumerate(statement.comparisons)
                    for row in reader.rows((text, position), *pair)
                ]
            except EqdiscError as error:
                reason = str(error).replace("`", "")
                raise EqdiscError(f"The constraint {text!r} cannot be used. {reason}") from None
        return self._rows[text]

    def tightened(self, coefficients: Mapping[str, Floats]) -> "Context | None":
        """With the places added at which these coefficients break a shape constraint, if any."""
        places = dict(self.places)
        for key, shape in self._shapes.items():
            is_fitted = all(response in coefficients for response, _ in shape.parts)
            if is_fitted and (found := breaches(partial(shape.margin, coefficients), shape.box)):
                places[key] = joined(places.get(key, {}), found)
        is_same = all(places[key] is self.places.get(key) for key in places)
        return None if is_same else replace(self, places=places)

    @cached_property
    def numbers(self) -> dict[str, sp.Expr]:
        return {name: exact(value) for name, value in self.values.items()}

    @cached_property
    def terms(self) -> list[sp.Expr]:
        """The terms for plain numbers, with their constants filled in."""
        return [substitute(term, self.numbers) for term in self.bound.local]


@dataclass(frozen=True)
class _Shape:
    """``rest + sum of part * coefficient >= 0`` throughout a box."""

    parts: Mapping[tuple[str, int], sp.Expr]
    rest: sp.Expr
    box: Box

    def margin(self, coefficients: Mapping[str, Floats], places: Places) -> Floats:
        used = ((coefficients[name][term], part) for (name, term), part in self.parts.items())
        addends = (value * evaluate(part, places) for value, part in used if value)
        return np.asarray(sum(addends, start=evaluate(self.rest, places)))

    def rows(self, places: Places) -> Iterator[ConstraintRow]:
        count = len(next(iter(places.values())))
        table = compiled(self.rest, *self.parts.values()).columns(places, count)
        is_defined = np.asarray(np.isfinite(table).all(axis=0))
        keys = list(itertools.compress(self.parts, is_defined[1:]))
        yield from (ConstraintRow({key: 1.0}, 0.0, 0.0) for key in self.parts if key not in keys)
        for rest, *weights in np.unique(table[:, is_defined], axis=0).tolist():
            yield ConstraintRow(dict(zip(keys, weights, strict=True)), -rest, math.inf)


class _Reader:
    def __init__(self, statement: Statement, context: Context) -> None:
        self._context, self._bound = context, context.bound
        self._meanings, self._ranges = statement.meanings, statement.ranges
        self._units = {**self._bound.units, **{n: u.working for n, u in context.responses.items()}}
        self._numbers = dict(context.numbers)
        for name, meaning in self._meanings.items():
            if isinstance(meaning, Literal):
                self._units[name] = unit = meaning.unit.working
                self._numbers[name] = exact(convert(float(meaning.value), meaning.unit, unit))
            else:
                self._units[name] = context.responses[meaning.response].working
            for variable in meaning.by if isinstance(meaning, PointValue) else ():
                self._units[name] /= self._bound.units[variable]
            if isinstance(meaning, Coefficient):
                self._units[name] /= self._bound.term_units[self._bound.index[meaning.term]]
        self._localise = Localiser(self._units)

    def rows(
        self, place: tuple[str, int], difference: sp.Expr, relation: str
    ) -> Iterator[ConstraintRow]:
        names = names_in(difference)
        for name in sorted(names - self._units.keys()):
            hint = suggestion(name, self._units)
            raise EqdiscError(f"{name!r} is no fitted response, variable or constant.{hint}")
        unknowns = sorted(
            names & (self._context.responses.keys() | self._meanings.keys()) - self._numbers.keys()
        )
        if not unknowns:
            raise EqdiscError("It says nothing about a response or a coefficient.")
        if any(names_in(difference.diff(sp.Symbol(u))).intersection(unknowns) for u in unknowns):
            raise EqdiscError("It is not linear in the responses and coefficients.")
        local = substitute(self._in_one_unit(difference, unknowns), self._numbers)
        weights: dict[sp.Expr, dict[tuple[str, int], float]] = defaultdict(
            lambda: defaultdict(float)
        )
        for unknown in unknowns:
            multiplier = local.diff(sp.Symbol(unknown))
            for key, part in self._contributions(unknown):
                if part is None:
                    yield ConstraintRow({key: 1.0}, 0.0, 0.0)
                    continue
                for atom, weight in _atoms(multiplier * part).items():
                    weights[atom][key] += weight
        rest = _atoms(substitute(local, dict.fromkeys(unknowns, sp.S.Zero)))
        atoms = list(dict.fromkeys([*weights, *rest]))
        if relation != "=" and any(atom != 1 for atom in atoms):
            sign = -1 if relation.startswith("<") else 1
            parts: dict[tuple[str, int], sp.Expr] = defaultdict(int)
            for atom, own in weights.items():
                for key, weight in own.items():
                    parts[key] += sign * weight * atom
            free = sign * sp.Add(*(weight * atom for atom, weight in rest.items()))
            self._context._shapes[place] = shape = _Shape(parts, free, self._box(names_in(*atoms)))
            yield from shape.rows(joined(self._context.places.get(place, {}), grid(shape.box)))
            return
        for atom in atoms:
            if not weights[atom] and atom != 1:
                raise EqdiscError(f"It needs the term {text_of(atom)}; add that to the library.")
            limit = -rest.get(atom, 0.0)
            lower = -math.inf if relation.startswith("<") else limit
            yield ConstraintRow(
                dict(weights[atom]), lower, math.inf if relation.startswith(">") else limit
            )

    def _box(self, names: Collection[str]) -> Box:
        """The range that the constraint gives, or else the declared domain and the rows' range."""
        box = {}
        for name in sorted(names):
            ends = [*self._context.observed()[name], *self._bound.domain.get(name, ())]
            if name in self._ranges:
                ends = [float(self._coordinate(name, end)) for end in self._ranges[name]]
            ends = list(filter(math.isfinite, ends))
            box[name] = min(ends), max(ends)
        return box

    def _in_one_unit(self, difference: sp.Expr, unknowns: list[str]) -> sp.Expr:
        """For plain numbers. A bare number beside coefficients or values is in the data's units."""
        literals = [self._meanings.get(name) for name in names_in(difference)]
        if len(unknowns) > 1 and any(isinstance(m, Literal) and m.unit.offset for m in literals):
            raise EqdiscError("°C and °F are ambiguous in a sum or difference; write it in K.")
        number, rest = difference.as_independent(*difference.free_symbols, as_Add=True)
        if number == 0:
            return self._localise(difference)[0]
        local, unit = self._localise(rest)
        if self._context.responses.keys() & unknowns:
            if unit != ONE and unit.dimension.is_dimensionless:
                raise EqdiscError(
                    f"Its responses are not plain numbers, so give {abs(number)} a unit."
                )
            return self._localise(difference)[0]
        recorded = {self._recorded_unit(name) for name in unknowns}
        if recorded == {unit}:
            return local + number
        scale = local.diff(sp.Symbol(unknowns[0]))
        if len(unknowns) > 1 or rest != scale * sp.Symbol(unknowns[0]):
            raise EqdiscError(f"Its parts have different units, so give {abs(number)} one too.")
        if (own := recorded.pop()) is None:
            raise EqdiscError(
                f"The coefficient is in {unit}, not in the units of the table, so give "
                f"{abs(number)} its unit."
            )
        return local - scale * exact(convert(float(-number / scale), own, unit))

    def _recorded_unit(self, unknown: str) -> Unit | None:
        """The unit of a bare number beside an unknown; None where two units would be plausible."""
        meaning = self._meanings[unknown]
        assert not isinstance(meaning, Literal)
        response = self._context.responses[meaning.response]
        if isinstance(meaning, PointValue) and not meaning.by:
            return response
        recorded = self._context.recorded
        term = meaning.term if isinstance(meaning, Coefficient) else sp.Symbol(meaning.by[0])
        involved = [response, *(recorded[name] for name in names_in(term) & recorded.keys())]
        is_rescaled = any(unit.scale != unit.working.scale for unit in involved)
        return None if is_rescaled or (response.offset and term.is_number) else self._units[unknown]

    def _contributions(self, unknown: str) -> Iterator[tuple[tuple[str, int], sp.Expr | None]]:
        """What each coefficient adds to an unknown; None if its term is undefined there."""
        meaning = self._meanings.get(unknown)
        if isinstance(meaning, Coefficient):
            yield (meaning.response, self._bound.index[meaning.term]), sp.S.One
        elif isinstance(meaning, PointValue):
            point = {name: self._coordinate(name, value) for name, value in meaning.point.items()}
            for position, term in enumerate(self._context.terms):
                try:
                    value = substitute(slope_of(term, meaning.by), point)
                except EqdiscError:
                    value = sp.nan
                undefined = value.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I) or not all(
                    map(math.isfinite, _atoms(value).values())
                )
                yield (meaning.response, position), None if undefined else value
        else:
            yield from (
                ((unknown, position), term) for position, term in enumerate(self._context.terms)
            )

    def _coordinate(self, name: str, value: sp.Expr) -> sp.Expr:
        if name not in self._bound.variables:
            hint = suggestion(name, self._bound.variables)
            raise EqdiscError(f"{name!r} is not a variable of the library.{hint}")
        if not names_in(value) <= self._numbers.keys():
            raise EqdiscError(f"The point must give {name} as a number or a quantity.")
        recorded, working = self._context.recorded[name], self._bound.units[name]
        if value.is_number:
            return value if recorded == working else exact(convert(float(value), recorded, working))
        return substitute(self._localise.in_unit(value, working), self._numbers)


@lru_cache(maxsize=4096)
def _atoms(expr: sp.Expr) -> dict[sp.Expr, float]:
    """An expression as a sum of numbers times independent parts, such as x**2 or sin(x)."""
    if expr.has(sp.Add):
        expr = sp.expand(expr, power_exp=False, power_base=False, log=False)
    weights: dict[sp.Expr, float] = defaultdict(float)
    for addend in sp.Add.make_args(expr) if expr != 0 else ():
        factors = sp.Mul.make_args(addend)
        number = sp.Mul(*(factor for factor in factors if factor.is_number))
        atom = sp.Mul(*(factor for factor in factors if not factor.is_number))
        weights[atom] += float(number if number.is_Number else evaluate(number, {}))
    return dict(weights)
