"""Proposes the neighbours of a fitted expression.

A small change δ to any sum in the tree changes the prediction by slope·δ. So the gain from each of
thousands of possible addends or factors is a linear regression on the residual, after projecting
out whatever the existing constants could achieve by themselves.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.proposals.subsets import (
    Factoring,
    Proposal,
    beam,
    proposed,
    sparse_subsets,
)
from eqdisc.search.proposals.vocabulary import MotifColumns, Vocabulary, log_magnitude
from eqdisc.search.trees.exponents import relaxed
from eqdisc.search.trees.program import SumNode
from eqdisc.search.trees.refine import TreeFit, finite
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    Call,
    Path,
    Product,
    Sum,
    TreeTerm,
    call,
    calls,
    evaluate,
    spliced,
    substitute,
    variables_of,
    walk,
    with_sum,
)
from eqdisc.solvers.beam import Dictionary, Regression, Subset, coefficients, pursue

Host: TypeAlias = tuple[TreeTerm, Sum]
"""A term that is to be changed, and the rest of its sum."""


@dataclass(frozen=True)
class Site:
    """One sum of a fitted expression."""

    fit: TreeFit
    vocabulary: Vocabulary
    path: Path
    terms: Sum
    slope: Floats
    node: SumNode

    def values(self, *terms: TreeTerm) -> Floats:
        """The weighted change in the prediction from adding `terms` here, to first order."""
        return finite(self.slope * evaluate(terms, self.fit.sample.inputs))

    def replaced(self, terms: Sum) -> Sum:
        return with_sum(self.fit.model, self.path, terms)

    def matched(self, new: TreeTerm, old: TreeTerm) -> TreeTerm:
        """`new` with the coefficient that brings it nearest to `old`."""
        values = self.values(new)
        return new.times(scale=float(values @ self.values(old) / (values @ values)))

    def hosts(self) -> Iterator[Host]:
        """What a factor can multiply: each term, or all together."""
        for index, term in enumerate(self.terms):
            yield term, spliced(self.terms, index)
        if len(self.terms) > 1 and (self.node.function or not self.path):
            yield TreeTerm(1.0, (call(BRACKET, *self.terms),)), ()


def sites(fit: TreeFit, vocabulary: Vocabulary) -> list[Site]:
    fit.jacobian  # noqa: B018 - working it out leaves the slopes on the nodes
    return [
        Site(fit, vocabulary, path, inner.terms, finite(np.asarray(node.slope)), node)
        for (path, inner), node in zip(walk(fit.model), fit.program.sums, strict=True)
        if inner.function not in EXTREMES
    ]


def _monomial(term: TreeTerm) -> Product:
    return tuple(factor for factor in term.factors if isinstance(factor.base, int))


def additions(site: Site) -> Iterator[Proposal]:
    """Add a block times a term of the sum, times part of such a term, or alone."""
    bases: dict[Product, None] = {(): None} | {term.factors: None for term in site.terms}
    for term in site.terms:
        bases[_monomial(term)] = None
        # A function that appears once is likely to appear again.
        for factor in (term.factors[position] for position, inner in calls(term) if inner.function):
            bases[factor,] = bases[*term.factors, factor] = None
    for base in bases:
        yield from _added(site, base, site.vocabulary.addends)
        if not site.path:
            yield from _added(site, base, site.vocabulary.waves)


def _added(site: Site, base: Product, blocks: MotifColumns) -> Iterator[Proposal]:
    fit = site.fit
    weights = site.values(TreeTerm(1.0, base))
    regression = Regression(fit.residual, weights, fit.jacobian)
    # With the base itself free, a block's offset from zero does not count against it.
    offset = all(term.factors != base for term in site.terms)
    if offset:
        regression = regression._replace(forced=np.vstack([weights, fit.jacobian]))

    def build(members: tuple[int, ...]) -> Sum:
        (value,), forced = coefficients(blocks.dictionary, regression, members)
        new = [TreeTerm(float(value), (*base, blocks.factor(members[0])))]
        new += [TreeTerm(float(forced[0]), base)] if offset else []
        moved = fit.program.model(_moved(site, forced[offset:]))
        terms = dict(walk(moved))[site.path].terms
        return with_sum(moved, site.path, (*terms, *new))

    for level in pursue(blocks.dictionary, regression, beam(site.vocabulary, 1, 4)):
        for members, squares, score in level:
            yield Proposal(1, score + 2.0 * offset, squares, partial(build, members))


def _moved(site: Site, step: Floats) -> Floats:
    """The fit's values, with only the coefficients of this sum moved to make room for an addend."""
    values = site.fit.values.copy()
    slots = [term.slot for term in site.node.terms if term.slot >= 0 and not term.logarithmic]
    values[slots] += step[slots]
    return values


def multiplications(site: Site, loose: bool) -> Iterator[Proposal]:
    """Multiply a term by one more factor; if `loose`, its exponents may change as well."""
    variables = site.vocabulary.variables if loose else ()
    blocks = site.vocabulary.factors
    for host in site.hosts():
        regression = Regression(site.fit.residual, site.values(host[0]), site.fit.jacobian)
        factoring = Factoring(site.vocabulary, host[0], regression, variables)
        yield from _refactored(site, factoring, blocks, factoring.subsets(blocks, 1, 8), host)


def replacements(site: Site, loose: bool) -> Iterator[Proposal]:
    """Exchange a call for other factors."""
    vocabulary = site.vocabulary
    for index, term in enumerate(site.terms):
        for position, _ in calls(term):
            factoring = _without(site, index, {position}, vocabulary.variables if loose else ())
            subsets = factoring.subsets(vocabulary.factors, 1 if site.path else 2, 8)
            yield from _refactored(
                site, factoring, vocabulary.factors, subsets, (term, spliced(site.terms, index))
            )


def new_curves(site: Site) -> Iterator[Proposal]:
    """Exchange all that a term says about one variable for the best curve of each motif."""
    for index, term in enumerate(site.terms):
        held = [variables_of((TreeTerm(1.0, (factor,)),)) for factor in term.factors]
        curved = {
            v for position, _ in calls(term) for v in held[position] if len(held[position]) == 1
        }
        for variable in sorted(curved.intersection(site.vocabulary.variables)):
            positions = {position for position, own in enumerate(held) if own == {variable}}
            factoring, blocks = (
                _without(site, index, positions, ()),
                site.vocabulary.alone[variable].factors,
            )
            subsets = factoring.best_of_each(blocks)
            yield from _refactored(
                site, factoring, blocks, subsets, (term, spliced(site.terms, index))
            )


def _without(site: Site, index: int, positions: set[int], loose: tuple[int, ...]) -> Factoring:
    """The regression for what should stand in place of some factors of a term."""
    fit, term = site.fit, site.terms[index]
    removed = tuple(factor for place, factor in enumerate(term.factors) if place in positions)
    kept = tuple(factor for place, factor in enumerate(term.factors) if place not in positions)
    nodes = zip(calls(term), site.node.terms[index].calls, strict=True)
    slots = {
        slot
        for (place, _), node in nodes
        if place in positions
        for slot in (*node.slots, node.power_slot)
    }
    weights = site.values(term)
    logs = log_magnitude(evaluate((TreeTerm(1.0, removed),), fit.sample.inputs))
    forced = np.delete(fit.jacobian, sorted(slots - {-1}), axis=0)
    regression = Regression(fit.residual + finite(weights * logs), weights, forced)
    return Factoring(site.vocabulary, TreeTerm(term.coefficient, kept), regression, loose)


def _refactored(
    site: Site, factoring: Factoring, blocks: MotifColumns, subsets: Iterable[Subset], host: Host
) -> list[Proposal]:
    old, rest = host

    def build(members: tuple[int, ...]) -> Sum:
        return site.replaced((*rest, site.matched(factoring.multiplied(blocks, members), old)))

    return proposed(subsets, build)


def resolutions(site: Site) -> list[Proposal]:
    """Choose all the terms of a sum afresh, from its own and their multiples by groups."""
    fit, vocabulary = site.fit, site.vocabulary
    largest = sorted(site.terms, key=lambda term: -np.linalg.norm(site.values(term)))
    bases = list({term.factors: None for term in largest[:2]} | {(): None})
    own = [term.factors for term in site.terms] + [()]
    count = min(len(vocabulary.groups), 2 * vocabulary.size)
    own_values = [evaluate((TreeTerm(1.0, factors),), fit.sample.inputs) for factors in own]
    values = [own_values[own.index(base)] * vocabulary.group_values[:count] for base in bases]
    costs = [np.full(len(own), 2.0), *[vocabulary.groups.costs[:count] + 1.0] * len(bases)]
    dictionary = Dictionary(np.vstack([*own_values, *values]), np.concatenate(costs))
    # The coefficient outside a bracket would bring back the whole sum.
    whole = site.values(*site.terms)
    direction = whole / np.linalg.norm(whole)
    parallel = np.abs(fit.jacobian @ direction) > 0.999999 * np.linalg.norm(fit.jacobian, axis=1)
    parallel[[term.slot for term in site.node.terms if term.slot >= 0]] = True
    parallel[site.node.slots.start : site.node.slots.stop] = True
    regression = Regression(fit.residual + whole, site.slope, fit.jacobian[~parallel])

    def factors(member: int) -> Product:
        base, group = divmod(member - len(own), count)
        return own[member] if member < len(own) else bases[base] + vocabulary.groups.factors(group)

    def build(members: tuple[int, ...]) -> Sum:
        values = coefficients(dictionary, regression, members)[0].tolist()
        return site.replaced(tuple(map(TreeTerm, values, map(factors, members))))

    settings = beam(vocabulary, min(len(site.terms) + 1, 5), 6)
    return proposed(sparse_subsets(dictionary, regression, settings), build)


def removals(site: Site) -> Iterator[Sum]:
    """Leave out a term, a variable that a call beside it holds too, or a call."""
    for index, term in enumerate(site.terms):
        if len(site.terms) > 1:
            yield site.replaced(spliced(site.terms, index))
        others = variables_of(tuple(TreeTerm(1.0, (term.factors[p],)) for p, _ in calls(term)))
        for position, factor in enumerate(term.factors):
            if factor.base in others:
                yield site.replaced(
                    spliced(site.terms, index, site.matched(term.without(position), term))
                )
        for position, _ in calls(term):
            bare = relaxed(term.without(position), site.vocabulary.space, site.vocabulary.variables)
            bare = _with_free_powers(bare, site.fit)
            yield site.replaced(spliced(site.terms, index, site.matched(bare, term)))


def without_each_variable(fit: TreeFit) -> Iterator[Sum]:
    """Put a typical value in place of one variable throughout."""
    for variable in sorted(variables_of(fit.model)):
        typical = (TreeTerm(float(np.median(fit.sample.inputs[variable]))),)
        yield tuple(
            TreeTerm(t.coefficient, substitute(t.factors, variable, typical)) for t in fit.model
        )


def _with_free_powers(term: TreeTerm, fit: TreeFit) -> TreeTerm:
    """Free the power of each bracket that is positive on every row."""
    factors = list(term.factors)
    for position, inner in calls(term):
        if not inner.function and evaluate(inner.terms, fit.sample.inputs).min() > 0:
            factors[position] = factors[position]._replace(fitted=True)
    return term._replace(factors=tuple(factors))


def relaxed_model(fit: TreeFit, space: Space, variables: Sequence[int]) -> Sum:
    """Free the exponents. With `variables`, offer them to every term and free the powers too."""

    def loosened(function: str, terms: Sum) -> Iterator[TreeTerm]:
        for term in terms:
            factors = list(term.factors)
            for position, inner in calls(term):
                base = Call(inner.function, tuple(loosened(*inner)))
                factors[position] = factors[position]._replace(base=base)
            term = term._replace(factors=tuple(factors))
            term = _with_free_powers(term, fit) if variables else term
            # Exponents here would only repeat those outside the bracket, or the factor of a log.
            redundant = not term.fitted or (function == "log" and len(terms) == 1)
            yield term if redundant else relaxed(term, space, variables)

    return tuple(loosened(BRACKET, fit.model))
