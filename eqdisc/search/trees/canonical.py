"""One way to write each expression, so that the search meets it once and prices it fairly.

Like factors and terms are merged, needless brackets are dissolved, common factors are pulled out of
sums wherever that is shorter, and the first coefficient of a bracket is fixed at ±1, because the
coefficient outside already sets its scale. All other coefficients come out free.
"""

import math

import numpy as np

from eqdisc.search.prior.prices import power_price
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    Call,
    Factor,
    Product,
    Sum,
    TreeTerm,
    base_values,
    call,
    factor_shape,
    lone_variable,
    product_shape,
    shape,
    spliced,
    walk,
    with_sum,
)


def tidy(model: Sum, space: Space) -> Sum:
    """The canonical form; raises ArithmeticError if a constant overflows or a bracket is empty."""
    terms = _flat_sum(model, space)
    if len(terms) > 1:
        factored = _product(1.0, _factor_out([call(BRACKET, *terms)], 0, space))
        if len(factored.factors) > 1:
            return (factored,)
    return terms


def with_twins_equal(model: Sum) -> Sum | None:
    """The model with one call made equal to another of nearly the same constants, if it has any."""
    seen: dict[str, Sum] = {}
    for path, (function, terms) in walk(model):
        twin = seen.setdefault(function + shape(terms), terms)
        if twin != terms and all(
            math.isclose(a, b, rel_tol=0.02)
            for a, b in zip(_numbers(twin), _numbers(terms), strict=True)
        ):
            return with_sum(model, path, twin)
    return None


def _numbers(terms: Sum) -> list[float]:
    return [term.coefficient for _, inner in walk(terms) for term in inner.terms]


def _flat_sum(terms: Sum, space: Space) -> Sum:
    totals: dict[Product, float] = {}
    for term in terms:
        for part in _spread(_tidy_term(term, space)):
            totals[part.factors] = totals.get(part.factors, 0.0) + part.coefficient
    _absorb_into_logarithms(totals)
    return _ordered([TreeTerm(total, factors) for factors, total in totals.items() if total])


def _absorb_into_logarithms(totals: dict[Product, float]) -> None:
    """Rewrite a·P + b·P·log(c·x), which has a constant too many, as b·P·log(c′·x)."""
    for factors, slope in list(totals.items()) if len(totals) > 1 else ():
        for position, (base, power, fitted) in enumerate(factors):
            if (
                isinstance(base, int)
                or base.function != "log"
                or (len(base.terms), power, fitted) != (1, 1, False)
            ):
                continue
            offset = totals.get(others := spliced(factors, position))
            if offset and factors in totals and abs(offset) < 100 * abs(slope):
                del totals[others], totals[factors]
                scaled = call("log", base.terms[0].times(scale=math.exp(offset / slope)))
                totals[spliced(factors, position, scaled)] = slope


def _ordered(terms: list[TreeTerm]) -> Sum:
    return tuple(sorted(terms, key=lambda term: (len(term.factors), product_shape(term.factors))))


def _spread(term: TreeTerm) -> Sum:
    """The terms of a bracket that stands alone, or else the term itself."""
    if len(term.factors) == 1:
        base, power, fitted = term.factors[0]
        if isinstance(base, Call) and not base.function and power == 1 and not fitted:
            return tuple(inner.times(scale=term.coefficient) for inner in base.terms)
    return (term,)


def _tidy_term(term: TreeTerm, space: Space) -> TreeTerm:
    coefficient = term.coefficient
    factors: list[Factor] = []
    exponent: list[TreeTerm] = []
    pending = list(term.factors)
    while pending:
        base, power, fitted = factor = pending.pop()
        if isinstance(base, int):
            factors.append(factor)
        elif base.function == "exp":
            exponent += [inner.times(scale=power) for inner in base.terms]
        elif power or fitted:
            terms = (_flat_sum if base.keeps_unit else tidy)(base.terms, space)
            if not terms:
                raise ArithmeticError("an empty bracket")
            if len(terms) == 1 and not terms[0].factors:
                (value,) = base_values(Call(base.function, terms), np.zeros((1, 1))).tolist()
                coefficient *= _real_power(value, power)
            elif len(terms) == 1 and base.keeps_unit and _dissolves(terms[0], factor, space):
                coefficient *= _real_power(terms[0].coefficient, power)
                pending += [Factor(b, p * power, f or fitted) for b, p, f in terms[0].factors]
            elif base.function in EXTREMES and power < 0 and _are_positive(terms, space):
                opposite = "min" if base.function == "max" else "max"
                factors.append(Factor(Call(opposite, _reciprocals(terms)), -power, fitted))
            elif base.function == "log" and not (fitted or power % 1):
                multiple, argument = _with_power_outside(terms, space)
                coefficient *= multiple**power
                factors.append(call("log", *argument, power=power))
            else:
                factors.append(Factor(Call(base.function, terms), power, fitted))
    if exponent:
        terms = _flat_sum(tuple(exponent), space)
        coefficient *= math.exp(sum(inner.coefficient for inner in terms if not inner.factors))
        if varying := tuple(inner for inner in terms if inner.factors):
            factors.append(call("exp", *tidy(varying, space)))
    for position in range(len(factors)):
        factors = _factor_out(factors, position, space)
    return _product(coefficient, factors)


def _are_positive(terms: Sum, space: Space) -> bool:
    bases = [factor.base for term in terms for factor in term.factors]
    is_plain = all(isinstance(base, int) and space.positive[base] for base in bases)
    return is_plain and all(term.coefficient > 0 for term in terms)


def _reciprocals(terms: Sum) -> Sum:
    return tuple(
        TreeTerm(1 / term.coefficient, tuple(f._replace(power=-f.power) for f in term.factors))
        for term in terms
    )


def _with_power_outside(argument: Sum, space: Space) -> tuple[float, Sum]:
    """Write log(c·xᵖ) as p·log(c′·x): the multiple, and the new argument."""
    lone = lone_variable(argument[0]) if len(argument) == 1 else None
    if lone is None or not space.positive[lone[0]]:
        return 1.0, argument
    variable, power = lone
    return power, (TreeTerm(abs(argument[0].coefficient) ** (1 / power), (Factor(variable),)),)


def _dissolves(inner: TreeTerm, outer: Factor, space: Space) -> bool:
    """A group under a fitted power stays together, and so does √(x²), which is not x."""
    if outer.fitted or outer.power % 1:
        signed = (
            isinstance(f.base, int) and not space.never_negative[f.base] for f in inner.factors
        )
        return not any(signed) and (not outer.fitted or len(inner.factors) == 1)
    return True


def _real_power(value: float, power: float) -> float:
    return float((abs(value) if power % 1 else value) ** power)


def _product(coefficient: float, factors: list[Factor]) -> TreeTerm:
    """Move the scale of each bracket to the coefficient, and merge and sort the factors."""
    merged: dict[int | Call, Factor] = {}
    for base, power, fitted in factors:
        if isinstance(base, Call) and base.keeps_unit:
            first, *rest = base.terms
            scale = abs(first.coefficient)
            coefficient *= scale**power
            gauge = TreeTerm(first.coefficient / scale, first.factors, fitted=False)
            others = (TreeTerm(term.coefficient / scale, term.factors) for term in rest)
            base = Call(base.function, (gauge, *others))
        if earlier := merged.get(base):
            power, fitted = power + earlier.power, fitted or earlier.fitted
        merged[base] = Factor(base, power if fitted else round(power, 12), fitted)
    kept = (factor for factor in merged.values() if factor.fitted or abs(factor.power) > 1e-9)
    return TreeTerm(coefficient, tuple(sorted(kept, key=factor_shape)))


def _factor_out(factors: list[Factor], position: int, space: Space) -> list[Factor]:
    """Move powers between the bracket at `position` and its neighbours, to write fewest."""
    bracket, outer_power, fitted = factors[position]
    if isinstance(bracket, int) or not bracket.keeps_unit or fitted or len(bracket.terms) < 2:
        return factors
    inner = [{factor.base: factor for factor in term.factors} for term in bracket.terms]
    pulled = []
    for base in {base: None for powers in inner for base in powers}:
        found = [powers.get(base, Factor(base, 0.0)) for powers in inner]
        if any(factor.fitted for factor in found):
            if len(set(found)) == 1:
                pulled.append(found[0])
            continue
        powers = [factor.power for factor in found]
        outside = sum(f.power for f in factors if f.base == base and not f.fitted) / outer_power
        saturates = outer_power < 0 and outside < 0 and -outside == max(powers)
        if isinstance(base, int) and space.positive[base]:
            shift = _cheapest_shift(powers, outside, outer_power, space)
        elif bracket.function:
            shift = 0.0
        elif isinstance(base, int) and space.never_negative[base] and saturates:
            shift = -outside  # x/(K + x) as 1/(K/x + 1), which holds at x = 0 too.
        else:
            shift = 0.0 if outer_power % 1 else max(min(powers), 0.0) + min(max(powers), 0.0)
        if shift:
            pulled.append(Factor(base, shift))
    if not pulled:
        return factors
    terms: list[TreeTerm] = []
    for term, present in zip(bracket.terms, inner, strict=True):
        for base, shift, shared in pulled:
            left = round(present.pop(base, Factor(base, 0.0)).power - shift, 12)
            if abs(left) > 1e-9 and not shared:
                present[base] = Factor(base, left)
        terms += _spread(
            TreeTerm(term.coefficient, tuple(sorted(present.values(), key=factor_shape)))
        )
    result = list(factors)
    result[position] = Factor(Call(bracket.function, _ordered(terms)), outer_power)
    return result + [Factor(base, shift * outer_power, shared) for base, shift, shared in pulled]


def _cheapest_shift(powers: list[float], outside: float, outer_power: float, space: Space) -> float:
    def cost(shift: float) -> float:
        written = [power - shift for power in powers] + [(outside + shift) * outer_power]
        return sum(space.variable_cost + power_price(p) for p in written if abs(p) > 1e-9)

    return min(sorted({*powers, -outside}), key=lambda shift: round(cost(shift), 6))
