"""Constraints on the constants of a formula, as bounds and restrictions for the estimator."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations import Constant, ConstraintReport, Display, Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting.constraints.text import Literal, PointValue, Statement, read_constraint
from eqdisc.fitting.formula.reading import held
from eqdisc.model import Model, Restriction
from eqdisc.solvers.restricted import Limits
from eqdisc.terms import Localiser, exact, names_in, substitute, working_value
from eqdisc.units import convert


@dataclass(frozen=True, eq=False)
class ConstantConstraints:
    """Every comparison as a restriction, and those of one constant with a number also as bounds."""

    everything: tuple[Restriction, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    """Those that are not bounds."""
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, texts: Iterable[str], law: Equation) -> "ConstantConstraints":
        everything = [own for text in texts for own in _restrictions(text, law)]
        bounds: dict[str, tuple[float, float]] = {}
        others = []
        for own in everything:
            name, *more = sorted(names_in(own.expr))
            if more or own.places or not (slope := own.expr.diff(sp.Symbol(name))).is_number:
                others.append(own)
                continue
            limit, (low, high) = (
                float(sp.Symbol(name) - own.expr / slope),
                bounds.get(name, (-math.inf, math.inf)),
            )
            low = max(low, limit) if own.is_equality or slope > 0 else low
            high = min(high, limit) if own.is_equality or slope < 0 else high
            if low > high:
                texts = dict.fromkeys(
                    repr(r.text) for r in everything if names_in(r.expr) == {name}
                )
                raise EqdiscError(f"No value of {name} can meet {' and '.join(texts)}. Loosen one.")
            bounds[name] = low, high
        return cls(tuple(everything), tuple(others), bounds)

    def reports(self, model: Model, values: Floats) -> tuple[ConstraintReport, ...]:
        states: dict[str, tuple[float, bool]] = {}
        for own in self.everything:
            value, slopes = own.linearised(model, values)
            limits = Limits(value, slopes, np.full(len(value), own.is_equality))
            miss, is_active = states.get(own.text, (0.0, False))
            miss = max(miss, float(limits.misses(values).max()))
            states[own.text] = miss, is_active or bool(limits.is_active(values).any())
        return tuple(ConstraintReport(text, *state) for text, state in states.items())


def _restrictions(text: str, law: Equation) -> Iterator[Restriction]:
    if not isinstance(text, str):
        raise EqdiscError(f"A constraint is text such as 'k > 0', not {text!r}.")
    statement = read_constraint(text, [law.target], [*law.constants, *law.variables])
    for difference, relation in statement.comparisons:
        try:
            expr = _for_plain_numbers(difference, statement, law)
        except EqdiscError as error:
            reason = str(error).replace("`", "")
            raise EqdiscError(f"The constraint {text!r} cannot be used. {reason}") from None
        yield Restriction(text, -expr if relation.startswith("<") else expr, relation == "=")


def _for_plain_numbers(difference: sp.Expr, statement: Statement, law: Equation) -> sp.Expr:
    """In the fitted constants alone. A bare number is in the unit that its neighbour shows."""
    given = {name: own.exact for name, own in law.constants.items() if own.exact is not None}
    units = {name: own.unit for name, own in law.constants.items()}
    values, subjects = dict(given), dict(law.constants)
    for name, meaning in statement.meanings.items():
        if isinstance(meaning, PointValue):
            units[name], values[name] = law.unit, _at_point(meaning, statement, law)
            subjects[name] = _like_target(law)
        elif not isinstance(meaning, Literal):
            raise EqdiscError("A formula's constants have names; use those, as in 'k > 0'.")
    names = names_in(difference)
    literals = {n: own for n in names if isinstance(own := statement.meanings.get(n), Literal)}
    for name in sorted(names - units.keys() - literals.keys()):
        raise EqdiscError(
            f"{name!r} is not a constant of the formula.{suggestion(name, law.constants)} For a "
            f"value of the curve, write {law.target}({next(iter(law.variables), 'x')}=0)."
        )
    if not (unknowns := sorted(names - given.keys() - literals.keys())):
        raise EqdiscError("It says nothing about a fitted constant.")
    lone = subjects[unknowns[0]] if len(unknowns) == 1 else None
    for name, literal in literals.items():
        is_width = lone is None or (lone.display is not None and not lone.display.offset)
        units[name] = unit = literal.unit.working
        values[name] = exact(convert(float(literal.value), literal.unit, unit, difference=is_width))
    number, rest = difference.as_independent(*difference.free_symbols, as_Add=True)
    local = Localiser(units)(rest)[0]
    scale = local / sp.Symbol(unknowns[0])
    if lone is not None and scale.is_number:
        number = -scale * exact(held((float(-number / scale), None), lone))
    expr = substitute(local + number, values)
    if not names_in(expr) or expr.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I):
        raise EqdiscError(
            "At that point the formula is undefined, or does not depend on a constant."
        )
    return expr


def _like_target(law: Equation) -> Constant:
    recorded = law.recorded.get(law.target, law.unit)
    return Constant(
        1.0, law.unit, display=Display.of(law.unit, recorded, 1) if recorded != law.unit else None
    )


def _at_point(meaning: PointValue, statement: Statement, law: Equation) -> sp.Expr:
    if law.unknown is not None:
        raise EqdiscError("An implicit formula takes constraints on its constants only.")
    if meaning.point.keys() != set(law.variables):
        raise EqdiscError(f"The point must give {', '.join(law.variables)}, and nothing else.")
    point = {name: own.exact for name, own in law.constants.items() if own.exact is not None}
    for name, written in meaning.point.items():
        factor, rest = written.as_coeff_Mul()
        literal = statement.meanings.get(rest.name) if rest.is_Symbol else None
        recorded = law.recorded.get(name, law.symbol_units[name])
        if isinstance(literal, Literal):
            point[name] = factor * exact(
                working_value((float(literal.value), literal.unit), recorded, name)
            )
        elif written.is_number:
            point[name] = exact(working_value((float(written), None), recorded, name))
        else:
            raise EqdiscError(f"The point must give {name} as a number or a quantity.")
    return substitute(law.form, point)
