"""Writes a law that the search found as a physicist would, in the table's names and units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy as sp

from eqdisc.equations import constant_names
from eqdisc.terms import symbol
from eqdisc.units import ONE, Unit, quantity

from .constants import plain_coefficients
from .refine import Fit
from .space import Space
from .table import Table
from .tree import BRACKET, Call, Factor, Sum, Term, call, spliced, variables_of, walk, with_sum


@dataclass(frozen=True)
class Formula:
    """What `fit_formula` takes."""

    form: sp.Expr
    starts: dict[str, Any]
    references: dict[str, Any]


def formula_of(fit: Fit, table: Table) -> Formula:
    model = _arranged(_with_ones(fit, table.space), table.space)
    writer = _Writer(table)
    form = writer.sum(_with_offset(model, table), table.response.unit)
    return Formula(form, writer.starts, writer.references)


def _with_ones(fit: Fit, space: Space) -> Sum:
    """Fix at ±1 the inner coefficients that the data show to be so, as in x − y or 1 − v²/c².

    Other plain numbers stay fitted, and are offered afterwards as recognised constants.
    """
    model = fit.model
    for path, index, number, error, saving in plain_coefficients(fit, space):
        terms = dict(walk(model))[path].terms
        # Where no units balance, a coefficient near 1 may be an accident of the scale.
        balanced = any(space.dimensions[v].any() for v in variables_of((terms[index],)))
        if path and number.value == 1 and saving > 2 and (balanced or error < 0.02):
            one = Term(math.copysign(1.0, terms[index].coefficient), terms[index].factors, False)
            model = with_sum(model, path, spliced(terms, index, one))
    return model


def _arranged(terms: Sum, space: Space) -> Sum:
    return tuple(_arranged_term(term, space) for term in terms)


def _arranged_term(term: Term, space: Space) -> Term:
    """Prefer x/(K + x) to 1/(1 + K/x), T − b to 1 − c·T, and a − b to −(b − a)."""
    coefficient, factors = term.coefficient, []
    for base, power, fitted in term.factors:
        if isinstance(base, Call):
            terms = _arranged(base.terms, space)
            if base.function == BRACKET and len(terms) > 1 and not fitted:
                if power < 0 and (divisor := _hidden_divisor(terms, space)):
                    terms = tuple(_times_power(inner, divisor) for inner in terms)
                    factors.append(Factor(divisor.base, -power * divisor.power))
                scale = _better_scale(terms, space) if term.fitted else None
                if scale is not None:
                    gauge, others = terms[scale], abs(terms[scale].coefficient)
                    terms = tuple(
                        Term(t.coefficient / others, t.factors, t is not gauge) for t in terms
                    )
                    coefficient *= others**power
                if coefficient < 0 and power % 2 == 1 and any(t.coefficient < 0 for t in terms):
                    terms = tuple(t._replace(coefficient=-t.coefficient) for t in terms)
                    coefficient = -coefficient
            if base.function == "log" and power == 1 and _is_upside_down(terms, coefficient):
                (inner,) = terms
                inverse = tuple(factor._replace(power=-factor.power) for factor in inner.factors)
                terms, coefficient = (
                    (Term(1 / inner.coefficient, inverse, inner.fitted),),
                    -coefficient,
                )
            base = Call(base.function, terms)
        factors.append(Factor(base, power, fitted))
    return Term(coefficient, tuple(factors), term.fitted)


def _is_upside_down(terms: Sum, coefficient: float) -> bool:
    """Whether c·log(terms) is log(1/x), or a negative multiple of the logarithm of a ratio."""
    signs = {factor.power > 0 for factor in terms[0].factors}
    return len(terms) == 1 and (signs == {False} or (len(signs) == 2 and coefficient < 0))


def _hidden_divisor(terms: Sum, space: Space) -> Factor | None:
    """The power of a variable by which a term of a bracket with a hidden constant divides."""
    divisors = [f for t in terms for f in t.factors if isinstance(f.base, int) and f.power < 0]
    is_hidden = any(term.fitted for term in terms) and any(not term.factors for term in terms)
    if not is_hidden or any(factor.fitted for term in terms for factor in term.factors):
        return None
    alone = [factor for factor in divisors if any(t.factors == (factor,) for t in terms)]
    alone = [
        factor for factor in alone if isinstance(factor.base, int) and space.positive[factor.base]
    ]
    return Factor(alone[0].base, -alone[0].power) if alone else None


def _times_power(term: Term, factor: Factor) -> Term:
    power = factor.power + sum(own.power for own in term.factors if own.base == factor.base)
    others = tuple(own for own in term.factors if own.base != factor.base)
    return term._replace(factors=others + ((Factor(factor.base, power),) if power else ()))


def _better_scale(terms: Sum, space: Space) -> int | None:
    """The position of a lone variable beside an offset, which should have no coefficient."""
    if sum(not term.fitted for term in terms) > 1 or all(term.factors for term in terms):
        return None
    for index, term in enumerate(terms):
        if len(term.factors) == 1 and term.fitted:
            base, power, fitted = term.factors[0]
            if isinstance(base, int) and power > 0 and not fitted:
                return index
    return None


def _with_offset(model: Sum, table: Table) -> Sum:
    """Write a·log(c·x) as a·log(x) + b, with x in its own unit."""
    offset, terms = [term.coefficient for term in model if not term.factors], []
    for term in (term for term in model if term.factors):
        base, power, _ = term.factors[0]
        is_log = len(term.factors) == 1 and power == 1 and isinstance(base, Call)
        if is_log and isinstance(base, Call) and base.function == "log" and len(base.terms) == 1:
            (inner,) = base.terms
            plain = all(isinstance(f.base, int) and not f.fitted for f in inner.factors)
            if inner.fitted and inner.coefficient > 0 and plain:
                scale = table.scale(_Writer(table).unit(inner.factors))
                offset.append(term.coefficient * math.log(inner.coefficient * scale))
                term = Term(term.coefficient, (call("log", Term(1.0, inner.factors, False)),))
        terms.append(term)
    return (*terms, Term(sum(offset))) if offset else tuple(terms)


def _rational(power: float) -> Fraction:
    return Fraction(power).limit_denominator(1000)


class _Writer:
    """Names each constant, and gives it the unit that its place needs and its value in that unit."""

    def __init__(self, table: Table) -> None:
        self._names, self._units, self._scale = table.names, table.units, table.scale
        self._taken = {*table.data.names}
        self._unused = iter(constant_names(40, self._taken))
        self.starts: dict[str, Any] = {}
        self.references: dict[str, Any] = {}

    def unit(self, factors: Sequence[Factor]) -> Unit:
        """Of a product as it is written, in which a fitted power is that of a pure number."""
        parts = (self._base_unit(f.base) ** _rational(f.power) for f in factors if not f.fitted)
        return Unit.product(parts)

    def _base_unit(self, base: int | Call) -> Unit:
        if isinstance(base, int):
            return self._units[base]
        gauge = next((term for term in base.terms if not term.fitted), base.terms[0])
        return ONE if base.function else self.unit(gauge.factors)

    def sum(self, terms: Sum, unit: Unit) -> sp.Expr:
        return sp.Add(*(self._term(term, unit) for term in terms))

    def _term(self, term: Term, unit: Unit) -> sp.Expr:
        value = abs(term.coefficient)
        for factor in term.factors:
            if factor.fitted:
                value *= self._scale(self._reference_unit(factor.base)) ** factor.power
        needed = unit / self.unit(term.factors)
        has_unit = not needed.dimension.is_dimensionless
        # A fixed coefficient outlasts a change of the unit beside it only as a fitted one.
        is_fitted = term.fitted or has_unit or not math.isclose(value, 1.0)
        coefficient = self._constant(value, needed) if is_fitted else sp.S.One
        product = sp.Mul(coefficient, *map(self._factor, term.factors))
        return -product if term.coefficient < 0 else product

    def _reference_unit(self, base: int | Call) -> Unit:
        unit = self._base_unit(base)
        return ONE if unit.dimension.is_dimensionless else unit

    def _factor(self, factor: Factor) -> sp.Expr:
        base, power, fitted = factor
        if isinstance(base, int):
            written = symbol(self._names[base])
        elif base.function == "log" and len(base.terms) == 1 and not base.terms[0].fitted:
            written = sp.log(self._pure(Call(BRACKET, base.terms)))
        elif base.function:
            written = getattr(sp, base.function)(self.sum(base.terms, ONE))
        else:
            written = self.sum(base.terms, self._base_unit(base))
        if not fitted:
            return written ** sp.Rational(_rational(power))
        exponent = self._constant(abs(power), ONE)
        return self._over_reference(written, base) ** (exponent if power > 0 else -exponent)

    def _pure(self, bracket: Call) -> sp.Expr:
        return self._over_reference(self._factor(Factor(bracket)), bracket)

    def _over_reference(self, written: sp.Expr, base: int | Call) -> sp.Expr:
        unit = self._reference_unit(base)
        if unit == ONE:
            return written
        variables = [name for name in self._names if written.has(symbol(name))]
        name = f"{min(variables)}_ref"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.references[name] = quantity(1, unit)
        return written / symbol(name)

    def _constant(self, value: float, unit: Unit) -> sp.Symbol:
        name = next(self._unused)
        unit = ONE if unit.dimension.is_dimensionless else unit
        self.starts[name] = quantity(value / self._scale(unit), unit)
        return symbol(name)
