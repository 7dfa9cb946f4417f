"""Closes a sum that has begun to spell out a power series."""

import itertools
from collections.abc import Iterator

from eqdisc.search.trees.tree import BRACKET, Factor, Sum, Term, call, product_shape, walk, with_sum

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


def _powers(term: Term) -> dict[int, float]:
    return {base: power for base, power, _ in term.factors if isinstance(base, int)}


def _shape_of(powers: dict[int, float]) -> str:
    return product_shape(tuple(Factor(*pair) for pair in sorted(powers.items()) if pair[1]))


def _closed(series: list[Term], step: dict[int, float]) -> Term:
    """(1 + c·u)ᵖ begins 1 + p·c·u + p·(p − 1)·c²·u²/2, so 1/p = 1 − 2b/a²."""
    first, second, third = series[:3]
    a, b = second.coefficient / first.coefficient, third.coefficient / first.coefficient
    group = tuple(itertools.starmap(Factor, step.items()))
    reciprocal = 1 - 2 * b / a / a
    if abs(reciprocal) < 1 / _HIGHEST_POWER:
        return first.times(call("exp", Term(a, group)))
    binomial = call(BRACKET, Term(), Term(a * reciprocal, group), power=1 / reciprocal)
    return first.times(binomial._replace(fitted=True))
