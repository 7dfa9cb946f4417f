"""Rearranges a law from the form that is shortest into the form that people write."""

import math

from eqdisc.search.trees.numbers import plain_coefficients
from eqdisc.search.trees.refine import TreeFit
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import (
    BRACKET,
    Call,
    Factor,
    Sum,
    TreeTerm,
    calls,
    factors_of,
    lone_variable,
    spliced,
    variables_of,
    walk,
    with_sum,
)


def arranged(fit: TreeFit, space: Space) -> Sum:
    return _multiplied_out(_sum(_with_ones(fit, space), space))


def _multiplied_out(model: Sum) -> Sum:
    """Take a monomial into the bracket beside it, if variables then cancel."""
    (term, *others), inner = model, [call for _, call in calls(model[0])]
    if others or len(inner) != 1 or inner[0].function:
        return model
    outside = [factor for factor in term.factors if factor != Factor(inner[0])]
    if (
        any(f.fitted or f.base == inner[0] for f in outside)
        or sum(not t.fitted for t in inner[0].terms) > 1
    ):
        return model
    terms = [part.times(scale=term.coefficient) for part in inner[0].terms]
    for base, power, _ in outside:
        terms = [_times_power(part, base, power) for part in terms]
    shorter = len(list(factors_of(tuple(terms)))) < len(list(factors_of(model))) - 1
    return tuple(terms) if shorter else model


def _with_ones(fit: TreeFit, space: Space) -> Sum:
    """Fix at ±1 the inner coefficients that the data show to be so, as in x − y or 1 − v²/c².

    Other plain numbers stay fitted, and are offered afterwards as recognised constants.
    """
    model = fit.model
    for path, index, number, error, saving in plain_coefficients(fit, space):
        terms = dict(walk(model))[path].terms
        # Where no units balance, a coefficient near 1 may be an accident of the scale.
        balanced = any(space.dimensions[v].any() for v in variables_of((terms[index],)))
        if path and number.value == 1 and saving > 2 and (balanced or error < 0.02):
            one = TreeTerm(
                math.copysign(1.0, terms[index].coefficient), terms[index].factors, False
            )
            model = with_sum(model, path, spliced(terms, index, one))
    return model


def _sum(terms: Sum, space: Space) -> Sum:
    return tuple(_term(term, space) for term in terms)


def _term(term: TreeTerm, space: Space) -> TreeTerm:
    result = term._replace(factors=())
    for base, power, fitted in term.factors:
        if isinstance(base, Call):
            base = Call(base.function, _sum(base.terms, space))
        result = result._replace(factors=(*result.factors, Factor(base, power, fitted)))
        if isinstance(base, Call) and term.fitted and not fitted:
            if base.function == "log" and power == 1:
                result = _upright_logarithm(result, base.terms)
            elif base.function in ("sin", "cos") and power == 1:
                result = _forward_wave(result, base)
            elif base.function == BRACKET and len(base.terms) > 1:
                result = _plain_bracket(result, base.terms, space)
    return result


def _with_last(term: TreeTerm, function: str, terms: Sum, scale: float, *more: Factor) -> TreeTerm:
    *others, last = term.factors
    factors = (*others, *more, last._replace(base=Call(function, terms)))
    return TreeTerm(term.coefficient * scale, factors)


def _upright_logarithm(term: TreeTerm, argument: Sum) -> TreeTerm:
    """Prefer log(b/a) to −log(a/b). The logarithm is the last factor."""
    first, *rest = argument
    signs = {factor.power > 0 for factor in first.factors}
    if rest or len(signs) < 2 or term.coefficient > 0:
        return term
    inverse = tuple(factor._replace(power=-factor.power) for factor in first.factors)
    return _with_last(term, "log", (TreeTerm(1 / first.coefficient, inverse, first.fitted),), -1.0)


def _forward_wave(term: TreeTerm, wave: Call) -> TreeTerm:
    """Give a wave with a phase a positive frequency and amplitude, and a phase within ±π."""
    offset, *rest = wave.terms
    if offset.factors or not offset.fitted or len(rest) != 1:
        return term
    direction = math.copysign(1.0, rest[0].coefficient)
    sign = math.copysign(1.0, term.coefficient)
    flipped = sign * (direction if wave.function == "sin" else 1.0) < 0
    phase = math.remainder(direction * offset.coefficient + math.pi * flipped, 2 * math.pi)
    forward = rest[0]._replace(coefficient=abs(rest[0].coefficient))
    return _with_last(term, wave.function, (TreeTerm(phase), forward), sign)


def _plain_bracket(term: TreeTerm, terms: Sum, space: Space) -> TreeTerm:
    """Prefer x/(K + x) to 1/(1 + K/x), T − b to 1 − c·T, and a − b to −(b − a)."""
    power, scale, outside = term.factors[-1].power, 1.0, []
    has_offset = not all(inner.factors for inner in terms)
    if has_offset and sum(not inner.fitted for inner in terms) == 1:
        powers = filter(None, map(lone_variable, terms))
        for variable, exponent in [pair for pair in powers if pair[1] < 0][:1]:
            cancels = Factor(variable, -power * exponent) in term.factors
            if space.never_negative[variable] and (power < 0 or cancels):
                terms = tuple(_times_power(inner, variable, -exponent) for inner in terms)
                outside = [Factor(variable, power * exponent)]
        lone = [inner for inner in terms if (own := lone_variable(inner)) and own[1] > 0]
        if len(terms) == 2 and lone:
            size = abs(lone[0].coefficient)
            terms = tuple(
                TreeTerm(t.coefficient / size, t.factors, t is not lone[0]) for t in terms
            )
            scale = size**power
    if term.coefficient < 0 and power % 2 == 1 and any(inner.coefficient < 0 for inner in terms):
        terms = tuple(inner._replace(coefficient=-inner.coefficient) for inner in terms)
        scale = -scale
    return _with_last(term, BRACKET, terms, scale, *outside)


def _times_power(term: TreeTerm, variable: int | Call, power: float) -> TreeTerm:
    own = [f for f in term.factors if f.base == variable and not f.fitted]
    power += sum(factor.power for factor in own)
    others = tuple(factor for factor in term.factors if factor not in own)
    return term._replace(factors=others + ((Factor(variable, power),) if power else ()))
