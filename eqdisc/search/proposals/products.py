"""Lists the simplest products of variables that have a given dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.search.prior.prices import power_price
from eqdisc.search.trees.program import Columns
from eqdisc.search.trees.space import IMPLIED_SHARE, REMOTE_COST, ROOTS, Space
from eqdisc.search.trees.tree import Factor, Product, TreeTerm, evaluate

_LATTICE_SIZE = 4000
_LARGEST_POWER = 8
_SURCHARGES = {"none": 0.0, "pair": 1.0, "function": 1.0}
_HALVES = np.arange(-2 * _LARGEST_POWER, 2 * _LARGEST_POWER + 1) / 2
_HALF_COSTS = np.array([2.0 + power_price(p) if p else 0.0 for p in _HALVES])


class Ornament(NamedTuple):
    """A factor beyond the monomial, such as a difference of like quantities or a cosine."""

    factors: Product
    dimension: Floats
    cost: float
    kind: Literal["none", "pair", "function"]


@dataclass(frozen=True)
class Products:
    """Monomials, each times one of `ornaments`, in order of cost."""

    exponents: Floats
    choices: Indices
    costs: Floats
    ornaments: Sequence[Ornament]

    def __len__(self) -> int:
        return len(self.costs)

    def take(self, rows: Indices | slice) -> "Products":
        return Products(self.exponents[rows], self.choices[rows], self.costs[rows], self.ornaments)

    def factors(self, index: int) -> Product:
        powers = enumerate(self.exponents[index].tolist())
        monomial = tuple(Factor(variable, power) for variable, power in powers if power)
        return monomial + self.ornaments[int(self.choices[index])].factors

    def values(self, columns: Columns) -> Floats:
        values = np.exp(self.exponents @ columns.logs)
        for variable in np.flatnonzero((columns.values <= 0).any(axis=1)):
            powers = self.exponents[:, variable]
            values[powers % 2 == 1] *= np.sign(columns.values[variable])
            values[powers != 0] *= columns.values[variable] != 0
        used, positions = np.unique(self.choices, return_inverse=True)
        terms = (TreeTerm(1.0, self.ornaments[choice].factors) for choice in used)
        if len(used):
            values *= np.array([evaluate((term,), columns.values) for term in terms])[positions]
        return values


def merged(*lists: tuple[Products, float]) -> Products:
    """The union of lists that share their ornaments, each with a surcharge.

    The new cost is that of naming a product by its rank in the list where it comes first.
    """
    exponents = np.vstack([products.exponents for products, _ in lists])
    choices = np.concatenate([products.choices for products, _ in lists])
    costs = np.concatenate([extra + 1.3 * np.log1p(np.arange(len(p))) for p, extra in lists])
    order = np.argsort(costs, kind="stable")
    fingerprints = exponents @ np.exp(np.arange(exponents.shape[1]) / 7.3) + 1e3 * np.pi * choices
    _, first = np.unique(fingerprints[order].round(7), return_index=True)
    return Products(exponents, choices, costs, lists[0][0].ornaments).take(order[np.sort(first)])


@dataclass(frozen=True)
class Lister:
    space: Space
    variables: tuple[int, ...]
    ornaments: Sequence[Ornament]

    def nearest(
        self, dimension: Floats | None, limit: int, centre: Floats | None = None
    ) -> Products:
        """The `limit` cheapest products of a dimension, or of any, counted from a monomial.

        Each kind of ornament is ranked apart, so that none crowds out the others.
        """
        origin = np.zeros(len(self.space.dimensions)) if centre is None else centre
        monomials: dict[bytes, tuple[Floats, Floats]] = {}
        alike: dict[str, dict[bytes, list[int]]] = {}
        for index, (_, own, _, kind) in enumerate(self.ornaments):
            key = b"" if dimension is None else (own + 0.0).tobytes()
            alike.setdefault(kind, {}).setdefault(key, []).append(index)
            if key not in monomials:
                monomials[key] = self._monomials(
                    None if dimension is None else dimension - own, origin
                )
        lists = [
            (
                self._ornamented(
                    [(own, *monomials[key]) for key, own in alike[kind].items()], limit
                ),
                extra,
            )
            for kind, extra in _SURCHARGES.items()
            if kind in alike
        ]
        return merged(*lists).take(slice(limit))

    def _ornamented(self, pairings: list[tuple[list[int], Floats, Floats]], limit: int) -> Products:
        """The cheapest pairings of ornaments with the monomials that suit them."""
        parts = []
        for indices, exponents, costs in pairings:
            totals = np.add.outer([self.ornaments[i].cost for i in indices], costs[:limit])
            best = np.argsort(totals, axis=None, kind="stable")[:limit]
            which, rows = np.unravel_index(best, totals.shape) if len(best) else (best, best)
            parts.append((exponents[rows], np.array(indices)[which], totals[which, rows]))
        exponents, choices, costs = map(np.concatenate, zip(*parts, strict=True))
        listed = Products(exponents, choices, costs, self.ornaments)
        return listed.take(np.argsort(costs, kind="stable")[:limit])

    def _monomials(self, dimension: Floats | None, origin: Floats) -> tuple[Floats, Floats]:
        """Walk the lattice in the variables that units leave free, and solve for the others."""
        space = self.space
        solved = [] if dimension is None else _independent(space.dimensions, self.variables)
        free = [variable for variable in self.variables if variable not in solved]
        lattice = _lattice(len(free))
        steps = np.zeros((len(lattice), len(origin)))
        steps[:, free] = lattice
        if dimension is not None:
            missing = dimension - (origin + steps) @ space.dimensions
            if solved:
                steps[:, solved] = (
                    np.round(2 * missing @ np.linalg.pinv(space.dimensions[solved])) / 2
                )
            error = np.abs(missing - steps[:, solved] @ space.dimensions[solved]).sum(axis=1)
            steps = steps[(error < 1e-9) & (np.abs(steps).max(axis=1) <= _LARGEST_POWER)]
        exponents = origin + steps
        rootless = ~space.never_negative | (ROOTS not in space.functions)
        undefined = (exponents[:, rootless] % 1).any(axis=1)
        undefined |= (exponents[:, ~space.never_zero] < 0).any(axis=1)
        shares = np.where(
            space.dimensions.any(axis=1) & (dimension is not None), IMPLIED_SHARE**2, 1
        )
        costs = _HALF_COSTS[(2 * (steps[~undefined] + _LARGEST_POWER)).astype(int)] @ shares
        costs += REMOTE_COST * (exponents[~undefined][:, sorted(space.remote)] != 0).sum(axis=1)
        order = np.argsort(costs.round(9), kind="stable")
        return exponents[~undefined][order], costs[order]


def _independent(dimensions: Floats, variables: tuple[int, ...]) -> list[int]:
    """Variables whose dimensions span those of all."""
    chosen, basis = [], np.empty((0, dimensions.shape[1]))
    for variable in variables:
        rest = dimensions[variable] - basis @ dimensions[variable] @ basis
        if (size := np.linalg.norm(rest)) > 1e-9:
            chosen.append(variable)
            basis = np.vstack([basis, rest / size])
    return chosen


@lru_cache(maxsize=64)
def _lattice(length: int) -> Floats:
    """The cheapest vectors of whole and half exponents."""
    vectors, costs = np.zeros((1, 0)), np.zeros(1)
    for _ in range(length):
        totals = np.add.outer(costs, _HALF_COSTS).round(9)
        best = np.argsort(totals, axis=None, kind="stable")[:_LATTICE_SIZE]
        rows, last = np.unravel_index(best, totals.shape)
        vectors, costs = np.column_stack([vectors[rows], _HALVES[last]]), totals[rows, last]
    return vectors
