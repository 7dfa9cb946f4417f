"""Writes a law in SymPy with the table's names, and its constants with units and starts."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.discovery.static.table import SearchTable
from eqdisc.equations import constant_names
from eqdisc.errors import EqdiscError
from eqdisc.search.prior import KnownLaw
from eqdisc.search.prior.roles import ROLES
from eqdisc.search.ranking import Ranked
from eqdisc.search.trees.arranging import arranged
from eqdisc.search.trees.refine import TreeFit
from eqdisc.search.trees.space import MOST_CONSTANTS
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    Call,
    Factor,
    Sum,
    TreeTerm,
    call,
    calls,
    lone_variable,
    spliced,
)
from eqdisc.terms import symbol
from eqdisc.terms.functions import BY_NAME
from eqdisc.units import ONE, Unit, conversion_factor, quantity

_FAR_FROM_ONE = 10.0
"""The logarithm of a coefficient beyond which it is better written as a shift."""


class Written(NamedTuple):
    """What `fit_formula` takes."""

    form: sp.Expr
    starts: dict[str, Any]
    references: dict[str, Any]
    name: str | None = None


def formula_of(ranked: Ranked, table: SearchTable) -> Written:
    writer, source = _Writer(table), ranked.form.source
    with np.errstate(all="ignore"):
        if isinstance(source, TreeFit):
            form = writer.root(arranged(source, table.space))
        else:
            form = writer.known(source.trial.law, source.trial.variables, ranked.values)
    return Written(
        form, writer.starts, writer.references, law.name if (law := ranked.form.law) else None
    )


def _rational(power: float) -> Fraction:
    return Fraction(power).limit_denominator(1000)


def _lone_call(term: TreeTerm, function: str) -> TreeTerm | None:
    """The argument, if the term is a multiple of this function of a single term."""
    for _, (name, terms) in calls(term):
        if (name, len(terms), len(term.factors), term.factors[0][1:]) == (
            function,
            1,
            1,
            (1, False),
        ):
            return terms[0]
    return None


def _signed(term: TreeTerm, magnitude: sp.Expr) -> sp.Expr:
    return -magnitude if term.coefficient < 0 else magnitude


class _Writer:
    """Names each constant, and gives it the unit that its place needs."""

    def __init__(self, table: SearchTable) -> None:
        self._table = table
        self._taken = {*table.data.names, *table.taken}
        self._unused = iter(constant_names(3 * MOST_CONSTANTS, self._taken))
        self.starts: dict[str, Any] = {}
        self.references: dict[str, Any] = {}

    def known(self, law: KnownLaw, variables: Sequence[int], values: Floats) -> sp.Expr:
        """A known law in its own terms. Its coefficients need no starts."""
        law, columns = law.avoiding(self._taken), dict(zip(law.inputs, variables, strict=True))
        for (name, constant), value in zip(law.constants.items(), values.tolist(), strict=True):
            role = ROLES[constant.role]
            unit = self._table.units[columns[constant.of]] ** role.power
            start = quantity(value / self._table.scale(unit), unit) if role.power else value
            self.starts[name] = start if role.likely else None
        inputs = {sp.Symbol(name): self._variable(variable) for name, variable in columns.items()}
        return law.expr.xreplace(inputs)

    def root(self, model: Sum) -> sp.Expr:
        """The whole law, with a·log(c·x) as a·log(x) + b."""
        offsets, terms = [term.coefficient for term in model if not term.factors], []
        for term in (term for term in model if term.factors):
            inner = _lone_call(term, "log")
            if (
                inner
                and inner.fitted
                and inner.coefficient > 0
                and not any(f.fitted for f in inner.factors)
            ):
                scale = self._table.scale(self._reference_unit(self._unit(inner.factors)))
                offsets.append(term.coefficient * math.log(inner.coefficient * scale))
                term = TreeTerm(
                    term.coefficient, (call("log", TreeTerm(1.0, inner.factors, False)),)
                )
            terms.append(term)
        terms += [TreeTerm(sum(offsets))] if offsets else []
        return sp.Add(*(self._term(term, self._table.response.unit) for term in terms))

    def _unit(self, factors: Sequence[Factor]) -> Unit:
        """Of a product as it is written, in which a fitted power is that of a pure number."""
        parts = (self._base_unit(f.base) ** _rational(f.power) for f in factors if not f.fitted)
        return Unit.product(parts)

    def _base_unit(self, base: int | Call) -> Unit:
        if isinstance(base, int):
            return self._table.units[base]
        gauge = next((term for term in base.terms if not term.fitted), base.terms[0])
        return self._unit(gauge.factors) if base.keeps_unit else ONE

    @staticmethod
    def _reference_unit(unit: Unit) -> Unit:
        return ONE if unit.dimension.is_dimensionless else unit

    def _inner_terms(self, terms: Sum, unit: Unit) -> list[sp.Expr]:
        terms, pure = self._without_origin(terms), unit.dimension.is_dimensionless
        rewrite = self._absorbed if pure else partial(self._as_power, terms)
        shorter = (rewrite(term) if term.fitted else None for term in terms)
        return [
            self._term(term, unit) if short is None else _signed(term, short)
            for term, short in zip(terms, shorter, strict=True)
        ]

    def _without_origin(self, terms: Sum) -> Sum:
        """(x − x₀) + c as x + c′, since an offset needs no origin beside it."""
        table = self._table
        match sorted(terms, key=lambda term: len(term.factors)):
            case [
                TreeTerm(offset, ()),
                TreeTerm(sign, (Factor(int(variable), 1.0, False),), False),
            ] if table.origins[variable]:
                origin = table.origins[variable] * table.scale(table.units[variable])
                column = Factor(table.names.index(table.names[variable]))
                return TreeTerm(sign, (column,), False), TreeTerm(offset - sign * origin)
        return terms

    def _as_power(self, terms: Sum, term: TreeTerm) -> sp.Expr | None:
        """The constant beside x² as K², so that a corner is 200 Hz and not 40000 Hz²."""
        gauge = next((lone_variable(own) for own in terms if not own.fitted), None)
        if term.factors or not gauge or gauge[1] < 2:
            return None
        scale = self._constant(abs(term.coefficient) ** (1 / gauge[1]), self._table.units[gauge[0]])
        return scale ** sp.Rational(_rational(gauge[1]))

    def _absorbed(self, term: TreeTerm) -> sp.Expr | None:
        """c·xⁿ as (x/K)ⁿ, and c·exp(k·x) as exp(k·(x − x₀)) if c is extreme."""
        size = abs(term.coefficient)
        if len(term.factors) != 1 or not size:
            return None
        base, power, fitted = term.factors[0]
        if fitted and abs(math.log(size)) < _FAR_FROM_ONE * abs(power) * 10:
            scale = self._constant(
                size ** (-1 / power), self._reference_unit(self._base_unit(base))
            )
            ratio, exponent = self._base(base) / scale, self._constant(abs(power), ONE)
            return ratio ** (exponent if power > 0 else -exponent)
        unit = self._reference_unit(self._base_unit(base))
        if not fitted and abs(power) >= 2 and unit != ONE:
            ratio = self._base(base) / self._constant(size ** (-1 / power), unit)
            return ratio ** sp.Rational(_rational(power))
        rate = _lone_call(term, "exp")
        if rate and not any(f.fitted for f in rate.factors):
            lone = lone_variable(rate)
            has_origin = lone and lone[1] == 1 and self._table.origins[lone[0]]
            if not has_origin and abs(math.log(size)) <= _FAR_FROM_ONE:
                return None
            shift = TreeTerm(math.log(size) / rate.coefficient)
            shifted = call(BRACKET, TreeTerm(1.0, rate.factors, fitted=False), shift)
            return sp.exp(self._term(TreeTerm(rate.coefficient, (shifted,)), ONE))
        return None

    def _term(self, term: TreeTerm, unit: Unit) -> sp.Expr:
        value = abs(term.coefficient)
        for base, power, _ in (factor for factor in term.factors if factor.fitted):
            value *= self._table.scale(self._reference_unit(self._base_unit(base))) ** power
        own = self._unit(term.factors)
        try:
            conversion_factor(own, unit)
            # A percentage is written in percent, and an offset to an angle in radians.
            takes_unit = own == ONE and term.fitted and not (unit.is_angle and term.factors)
            needed = unit if takes_unit else ONE
        except EqdiscError:  # The dimensions differ, or one side counts cycles and one radians.
            needed = unit / own
        is_fitted = term.fitted or needed != ONE or not math.isclose(value, 1.0)
        coefficient = self._constant(value, needed) if is_fitted else sp.S.One
        return _signed(term, sp.Mul(coefficient, *map(self._factor, term.factors)))

    def _factor(self, factor: Factor) -> sp.Expr:
        base, power, fitted = factor
        if fitted:
            exponent = self._constant(abs(power), ONE)
            return self._over_reference(base) ** (exponent if power > 0 else -exponent)
        exponent = sp.Rational(_rational(power))
        if isinstance(base, int) or base.function:
            return self._base(base) ** exponent
        terms = self._inner_terms(base.terms, self._base_unit(base))
        if len(terms) == 1 and terms[0].is_Pow and terms[0].exp == 2:
            return sp.Abs(terms[0].base, evaluate=False) ** (2 * exponent)
        # 1/(1 + K/x) is defined at x = 0 only once it is written as x/(x + K).
        divisors = {
            part for term in terms for part in sp.Mul.make_args(term) if self._may_be_infinite(part)
        }
        common = 1 / sp.Mul(*divisors)
        return sp.Add(*(term * common for term in terms)) ** exponent * common**-exponent

    def _may_be_infinite(self, part: sp.Expr) -> bool:
        base, exponent = part.as_base_exp()
        vanishing = set(map(self._variable, np.flatnonzero(~self._table.space.never_zero).tolist()))
        is_power = part.is_Pow and exponent.could_extract_minus_sign()
        return bool(is_power and vanishing.intersection(sp.Mul.make_args(base)))

    def _base(self, base: int | Call) -> sp.Expr:
        if isinstance(base, int):
            return self._variable(base)
        function, terms = base
        if function == "log" and len(terms) == 1 and not terms[0].fitted:
            return sp.log(self._over_reference(Call(BRACKET, terms)))
        for position, inner in calls(terms[0]) if function == "exp" and len(terms) == 1 else ():
            if inner.function == "log" and terms[0].factors[position][1:] == (1, False):
                exponent = terms[0]._replace(factors=spliced(terms[0].factors, position))
                return sp.Add(*self._inner_terms(inner.terms, ONE)) ** self._term(exponent, ONE)
        parts = self._inner_terms(terms, self._base_unit(base))
        if function in EXTREMES:
            return BY_NAME[function].head(*parts, evaluate=False)
        argument = sp.Add(*parts)
        return getattr(sp, function)(argument) if function else argument

    def _variable(self, variable: int) -> sp.Expr:
        name, origin = self._table.names[variable], self._table.origins[variable]
        if not origin:
            return symbol(name)
        start = f"{name}_0"
        while start in self._taken:
            start += "_"
        self.references[start] = quantity(origin, self._table.units[variable])
        return symbol(name) - symbol(start)

    def _over_reference(self, base: int | Call) -> sp.Expr:
        """A base as a pure number, divided if need be by one of its own unit."""
        written, unit = self._base(base), self._reference_unit(self._base_unit(base))
        if unit == ONE:
            return written
        name = min(name for name in self._table.names if written.has(symbol(name))) + "_ref"
        while (
            name in self._taken or self.references.get(name, quantity(1, unit)).units != unit.pint
        ):
            name += "_"
        self.references[name] = quantity(1, unit)
        return written / symbol(name)

    def _constant(self, value: float, unit: Unit) -> sp.Symbol:
        name = next(self._unused)
        self.starts[name] = quantity(value / self._table.scale(unit), unit)
        return symbol(name)
