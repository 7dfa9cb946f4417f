"""The building blocks on offer for one sample: groups of variables and functions of them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.search.prior.prices import function_price
from eqdisc.search.proposals import motifs
from eqdisc.search.proposals.motifs import Extent, Motif
from eqdisc.search.proposals.products import Lister, Ornament, Products, merged
from eqdisc.search.trees.canonical import tidy
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import ROOTS, Space
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    Factor,
    Product,
    Sum,
    TreeTerm,
    call,
    evaluate,
    walk,
)
from eqdisc.solvers.beam import Dictionary

_UNBALANCED_COST = 2.25
_MOST_PAIRS = 45


@dataclass(frozen=True)
class MotifColumns:
    """Motifs of groups, as columns for the beam search and as expressions on demand."""

    dictionary: Dictionary
    entries: Sequence[tuple[Motif, int, float, float]]
    groups: Products
    families: list[slice]
    """The entries of each motif."""

    def take(self, chosen: Indices) -> "MotifColumns":
        values = self.dictionary.values[chosen] * self.dictionary.scales[chosen, None]
        entries = [self.entries[index] for index in chosen]
        return MotifColumns(
            Dictionary(values, self.dictionary.costs[chosen]), entries, self.groups, []
        )

    def factor(self, index: int) -> Factor:
        motif, group, scale, shift = self.entries[index]
        return motif.of(self.groups.factors(group), scale, shift)

    def terms(self, coefficients: Floats, members: Sequence[int]) -> Sum:
        return tuple(
            map(TreeTerm, coefficients.tolist(), ((self.factor(member),) for member in members))
        )


@dataclass(frozen=True)
class Vocabulary:
    space: Space
    sample: Sample
    variables: tuple[int, ...]
    size: int
    """About how many groups to list."""
    learned: Sequence[Product] = ()
    """Monomials that good candidates use, to be listed among the first however long they are."""
    stretches: Sequence[float] = (1.0,)
    """Multiples of each scale, for a finer grid."""

    @cached_property
    def alone(self) -> dict[int, "Vocabulary"]:
        """For each variable, the functions of it alone, on a finer grid."""
        finer = partial(Vocabulary, self.space, self.sample, size=8, stretches=(0.7, 1.0, 1.4))
        return {variable: finer((variable,)) for variable in self.variables}

    @cached_property
    def lister(self) -> Lister:
        """Of products with at most one difference, sum, sine, cosine or logarithm."""
        pure = np.zeros_like(self.space.target_dimension)
        plain = Lister(
            self.space, self.variables, [Ornament((), pure, 0.0, "none"), *self._pairs()]
        )
        return Lister(self.space, self.variables, [*plain.ornaments, *self._functions(plain)])

    def _pairs(self) -> Iterator[Ornament]:
        dimensions = self.space.dimensions
        pairs = itertools.combinations(self.variables, 2)
        alike = [(a, b) for a, b in pairs if np.array_equal(dimensions[a], dimensions[b])]
        operands: list[tuple[Product, int]] = [((Factor(a),), b) for a, b in alike[:_MOST_PAIRS]]
        # A pure number of moderate size is also compared with 1.
        moderate = np.abs(self.sample.inputs).max(axis=1) < 30
        operands += [((), b) for b in self.variables if moderate[b] and not dimensions[b].any()]
        for variable in self.variables if ROOTS in self.space.functions else ():
            if self.sample.inputs[variable].min() < 0 < self.sample.inputs[variable].max():
                magnitude = call(BRACKET, TreeTerm(1.0, (Factor(variable, 2.0),)), power=0.5)
                yield Ornament((magnitude,), dimensions[variable], 1.0, "pair")
        for first, b in operands:
            for sign, power, cost in ((-1, 1, 0), (-1, 2, 0.5), (-1, -1, 2), (1, 1, 2), (1, -1, 2)):
                terms = TreeTerm(1.0, first), TreeTerm(float(sign), (Factor(b),))
                values = evaluate(terms, self.sample.inputs)
                if power > 0 or values.min() * values.max() > 0:
                    factor = call(BRACKET, *terms, power=float(power))
                    yield Ornament((factor,), power * dimensions[b], cost + (not first), "pair")
            # Where the two change places, the law may follow the greater or the lesser.
            both = TreeTerm(1.0, first), TreeTerm(1.0, (Factor(b),))
            gap = evaluate((both[0], both[1].times(scale=-1.0)), self.sample.inputs)
            if gap.min() < 0 < gap.max():
                for name in sorted(self.space.functions.intersection(EXTREMES)):
                    cost = function_price(name)
                    yield Ornament((call(name, *both),), dimensions[b], cost, "pair")

    def _functions(self, plain: Lister) -> Iterator[Ornament]:
        pure = np.zeros_like(self.space.target_dimension)
        count = 10 + self.size // 15
        groups = plain.nearest(pure, 4 * count).take(slice(1, None))
        # An angle is rarely a reciprocal or a root, and log(1/x) would repeat log(x).
        powers = groups.exponents
        uneven = ((powers != 0) & (np.abs(powers) != 1)).any(axis=1)
        rarity = 1.0 * (powers.sum(axis=1) < 0) + uneven
        values = groups.values(self.sample.columns)
        for rank, index in enumerate(np.argsort(groups.costs + 2 * rarity)[:count]):
            argument = TreeTerm(1.0, groups.factors(index))
            cost = 3.0 + 1.3 * math.log1p(rank)
            if 0.1 < np.abs(values[index]).max() < 200:
                for name, power in itertools.product(("cos", "sin"), (1.0, 2.0)):
                    if name in self.space.functions:
                        factor = call(name, argument, power=power)
                        yield Ornament((factor,), pure, cost + 1.5 * (power - 1), "function")
            if "log" in self.space.functions and values[index].min() > 0:
                yield Ornament((call("log", argument),), pure, cost + 1.0, "function")
        for variable in self.variables if "log" in self.space.functions else ():
            alone, has_unit = (
                TreeTerm(1.0, (Factor(variable),)),
                self.space.dimensions[variable].any(),
            )
            if self.space.never_negative[variable] and not has_unit:
                yield Ornament((call("log", TreeTerm(), alone),), pure, 6.0, "function")
            if self.space.positive[variable] and has_unit:
                yield Ornament((call("log", alone),), pure, 6.0, "function")

    @cached_property
    def groups(self) -> Products:
        """Products without a unit, then those whose unit a hidden constant would have to cancel."""
        pure = self.lister.nearest(np.zeros_like(self.space.target_dimension), 3 * self.size)
        others = self.lister.nearest(None, 3 * self.size)
        exponents = np.zeros((len(self.learned), len(self.space.dimensions)))
        for row, factors in zip(exponents, self.learned, strict=True):
            row[[factor.base for factor in factors]] = [factor.power for factor in factors]
        plain = np.zeros(len(exponents), dtype=np.intp)
        learned = Products(exponents, plain, np.zeros(len(exponents)), pure.ornaments)
        groups = merged((pure, 0.0), (learned, 1.0), (others, _UNBALANCED_COST))
        return groups.take(slice(1, 3 * self.size))

    @cached_property
    def group_values(self) -> Floats:
        return self.groups.values(self.sample.columns)

    @cached_property
    def _extents(self) -> list[Extent | None]:
        values = self.group_values
        magnitudes = np.sort(np.abs(values), axis=1)
        large = magnitudes[:, int(0.9 * len(self.sample))]
        small = np.maximum(magnitudes[:, int(0.1 * len(self.sample))], 1e-4 * large)
        own = np.array([ornament.dimension for ornament in self.groups.ornaments])
        dimensions = self.groups.exponents @ self.space.dimensions + own[self.groups.choices]
        bounds = np.column_stack([values.min(axis=1), values.max(axis=1), small, large]).tolist()
        extents = (
            Extent._make((*row, not own.any())) for row, own in zip(bounds, dimensions, strict=True)
        )
        return [e if 0 < e.width < math.inf and e.small > 0 else None for e in extents]

    @cached_property
    def addends(self) -> MotifColumns:
        return self._blocks(motifs.ADDENDS, self.stretches)

    @cached_property
    def waves(self) -> MotifColumns:
        return self._blocks(motifs.WAVES, (1.0,))

    @cached_property
    def factors(self) -> MotifColumns:
        """Its columns are the logarithms of the magnitudes."""
        return self._blocks(motifs.FACTORS, self.stretches, logarithmic=True)

    def _blocks(
        self, offered: Sequence[Motif], stretches: Sequence[float], logarithmic: bool = False
    ) -> MotifColumns:
        entries: list[tuple[Motif, int, float, float]] = []
        columns, costs = [np.zeros((0, len(self.sample)))], [np.zeros(0)]
        families = []
        for motif in offered:
            expression = (TreeTerm(1.0, (motif.factor,)),)
            eligible = range(len(self.groups)) if motif.nests else self._without_functions
            # The rarest motifs still meet each variable alone, wherever it ranks among the groups.
            reached = {*eligible[: math.ceil(motif.reach * self.size)], *self._single_variables}
            grid = [
                (motif, group, scale * stretch, shift * stretch)
                for group in sorted(reached)
                if (extent := self._extents[group])
                for scale, shift in motif.grid(extent)
                for stretch in stretches
            ]
            if not grid or not self.space.allows(expression):
                continue
            _, groups, scales, shifts = zip(*grid, strict=True)
            arguments = self.group_values[list(groups)] * np.array(scales)[:, None]
            values = evaluate(expression, [arguments + np.array(shifts)[:, None]])
            columns.append(log_magnitude(values) if logarithmic else values)
            costs.append(motif.cost + self.groups.costs[list(groups)])
            families.append(slice(len(entries), len(entries) + len(grid)))
            entries += grid
        dictionary = Dictionary(np.vstack(columns), np.concatenate(costs))
        return MotifColumns(dictionary, entries, self.groups, families)

    @cached_property
    def _without_functions(self) -> list[int]:
        kinds = [self.groups.ornaments[choice].kind for choice in self.groups.choices]
        return [index for index, kind in enumerate(kinds) if kind != "function"]

    @cached_property
    def _single_variables(self) -> list[int]:
        exponents = self.groups.exponents
        alone = (np.abs(exponents).sum(axis=1) == 1) & (exponents.max(axis=1, initial=0.0) == 1)
        return list(np.flatnonzero(alone & (self.groups.choices == 0)).tolist()[:8])


def groups_of(model: Sum, space: Space) -> Iterator[Product]:
    """The monomials inside the functions of a model and the ratios of its terms, both ways up."""
    for _, (function, terms) in walk(model):
        plain = [t.factors for t in terms if all(isinstance(f.base, int) for f in t.factors)]
        for upper, lower in itertools.permutations([*plain, ()] if function else plain, 2):
            ratio = (*upper, *(Factor(base, -power) for base, power, _ in lower))
            for root in (1.0, 0.5):
                rooted = tuple(Factor(base, power * root) for base, power, _ in ratio)
                (group,) = tidy((TreeTerm(1.0, rooted),), space)
                powers = [abs(factor.power) for factor in group.factors]
                simple = all(2 * power % 1 == 0 for power in powers) and max(powers, default=0) >= 1
                if simple and space.allows((group,)):
                    yield group.factors


def log_magnitude(values: Floats) -> Floats:
    """log|values|, kept finite where a value is zero."""
    magnitudes = np.abs(values)
    if not magnitudes.all():
        small = 1e-6 * magnitudes.mean(axis=-1, keepdims=True)
        magnitudes = np.where(magnitudes == 0, small, magnitudes)
    return np.log(magnitudes)
