"""Shorter ways to write a form: a series in closed form, and a ratio with its whole part apart."""

import itertools
from collections.abc import Iterator

from eqdisc.search.trees.tree import (
    BRACKET,
    Factor,
    Sum,
    TreeTerm,
    call,
    calls,
    product_shape,
    spliced,
    walk,
    with_sum,
)

_HIGHEST_POWER = 6.0


def resummed(model: Sum) -> Iterator[Sum]:
    """Replace t·(1 + a·u + b·u² + ...) by the binomial or exponential that starts that way."""
    for path, (_, terms) in walk(model):
        plain = [term for term in terms if all(isinstance(f.base, int) for f in term.factors)]
        by_shape = {_shape_of(_powers(term)): term for term in plain}
        for first, second in itertools.permutations(plain, 2):
            start, following = _powers(first), _powers(second)
            step = {v: following.get(v, 0.0) - start.get(v, 0.0) for v in start | following}
            shapes = (
                _shape_of({v: start.get(v, 0.0) + order * step[v] for v in step})
                for order in range(len(terms))
            )
            series = [by_shape[shape] for shape in itertools.takewhile(by_shape.get, shapes)]
            if len(series) > 2 and any(step.values()):
                rest = (term for term in terms if term not in series)
                yield with_sum(model, path, (*rest, _closed(series, step)))


def divided_out(model: Sum) -> Iterator[Sum]:
    """Replace (q·D + R)/D by q + R/D, wherever the numerator holds every term of some q·D."""
    for index, term in enumerate(model):
        brackets = {term.factors[place].power: (place, own) for place, own in calls(term)}
        if len(list(calls(term))) != 2 or brackets.keys() != {1.0, -1.0}:
            continue
        (place, above), (_, below) = brackets[1.0], brackets[-1.0]
        if above.function or below.function:
            continue
        outside = tuple(factor for factor in term.factors if isinstance(factor.base, int))
        shapes = [_shape_of(_powers(part)) for part in above.terms]
        for part in above.terms:
            whole = part.times(*(Factor(v, -p) for v, p in _powers(below.terms[0]).items()))
            covered = {_shape_of(_powers(whole.times(*own.factors))) for own in below.terms}
            rest = [own for own, key in zip(above.terms, shapes, strict=True) if key not in covered]
            if rest and covered.issubset(shapes):
                remainder = term.without(place).times(call(BRACKET, *rest))
                yield spliced(model, index, whole.times(*outside), remainder)


def _powers(term: TreeTerm) -> dict[int, float]:
    powers: dict[int, float] = {}
    for base, power, _ in term.factors:
        if isinstance(base, int):
            powers[base] = powers.get(base, 0.0) + power
    return powers


def _shape_of(powers: dict[int, float]) -> str:
    return product_shape(tuple(Factor(*pair) for pair in sorted(powers.items()) if pair[1]))


def _closed(series: list[TreeTerm], step: dict[int, float]) -> TreeTerm:
    """(1 + c·u)ᵖ begins 1 + p·c·u + p·(p − 1)·c²·u²/2, so 1/p = 1 − 2b/a²."""
    first, second, third = series[:3]
    a, b = second.coefficient / first.coefficient, third.coefficient / first.coefficient
    group = tuple(itertools.starmap(Factor, step.items()))
    reciprocal = 1 - 2 * b / a / a
    if abs(reciprocal) < 1 / _HIGHEST_POWER:
        return first.times(call("exp", TreeTerm(a, group)))
    binomial = call(BRACKET, TreeTerm(), TreeTerm(a * reciprocal, group), power=1 / reciprocal)
    return first.times(binomial._replace(fitted=True))
