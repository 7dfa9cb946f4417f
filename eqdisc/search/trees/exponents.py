"""Turns fitted exponents into simple ones.

Exponents are fixed one at a time, the best determined first, and after each the others move as the
fit's covariance says they would. That costs no refit, and finds the nearest point of the lattice
far more often than rounding each alone.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.prior.prices import fitted_power_price, power_price
from eqdisc.search.trees.program import SumNode, TermNode, TreeProgram
from eqdisc.search.trees.refine import TreeFit
from eqdisc.search.trees.space import ROOTS, Space
from eqdisc.search.trees.tree import BRACKET, FUNCTIONS, Call, Factor, Sum, TreeTerm

_FRACTIONS = {Fraction(n, d) for d in (1, 2, 3, 4, 5) for n in range(-8 * d, 8 * d + 1)}
_POWERS = np.array(sorted(float(f) for f in _FRACTIONS if f.denominator < 3 or abs(f) < 3))
_POWER_COSTS = np.array([power_price(power) for power in _POWERS])
_MISFIT = 0.12
"""How far an exponent may be off merely because the model is still incomplete."""
_MULTIPLES = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5)


class Belief:
    """A Gaussian over the parameters of a fit, narrowed by one linear equation after another."""

    def __init__(self, fit: TreeFit, doubt: float = 1.0) -> None:
        self.mean = fit.values.copy()
        self.covariance = doubt * fit.covariance
        self._initial = np.abs(self.covariance.diagonal())

    def variance(self, direction: Floats) -> float:
        """Zero if earlier equations have settled this combination."""
        variance = float(direction @ self.covariance @ direction)
        return variance if variance > 1e-11 * (direction**2 @ self._initial) else 0.0

    def axis(self, slot: int) -> Floats:
        direction = np.zeros(len(self.mean))
        direction[slot] = 1.0
        return direction

    def impose(self, direction: Floats, value: float) -> None:
        if variance := self.variance(direction):
            response = self.covariance @ direction
            self.mean += response * ((value - direction @ self.mean) / variance)
            self.covariance -= np.outer(response, response / variance)


def relaxed(term: TreeTerm, space: Space, variables: Sequence[int] = ()) -> TreeTerm:
    """`term` with the exponents of its variables free, and of `variables` from zero if absent."""
    factors = [
        Factor(base, power, fitted or (isinstance(base, int) and bool(space.never_negative[base])))
        for base, power, fitted in term.factors
    ]
    present = {factor.base for factor in factors}
    factors += [Factor(v, 0.0, True) for v in variables if v not in present and space.positive[v]]
    return TreeTerm(term.coefficient, tuple(factors), term.fitted)


def roundings(fit: TreeFit, space: Space, doubt: float | None) -> Iterator[Sum]:
    """Versions of a fit with simple exponents, with and without regard to units.

    An exponent stays free if the data demand it, when its variance is multiplied by `doubt`.
    With None, every exponent is rounded.
    """
    for balanced in (True, False) if space.dimensions.any() else (False,):
        yield _Rounding(fit, space, doubt).run(balanced)


def with_simple_powers(fit: TreeFit, space: Space) -> Sum | None:
    """The model with only the powers of calls rounded, if that is too far for a linear guess."""
    rounding = _Rounding(fit, space, None)
    moved = rounding.settle("power")
    return rounding.written() if moved > 0.05 else None


def with_whole_powers(fit: TreeFit) -> Sum:
    """A power law with the exponents fixed that may be whole numbers, and the others left free."""
    (term,), errors = fit.model, iter(np.sqrt(np.abs(fit.covariance.diagonal()))[1:])
    factors = (
        Factor(f.base, float(round(f.power)))
        if f.fitted and abs(f.power - round(f.power)) < 2.5 * next(errors)
        else f
        for f in term.factors
    )
    return (TreeTerm(term.coefficient, tuple(factors)),)


class _Rounding:
    def __init__(self, fit: TreeFit, space: Space, doubt: float | None) -> None:
        self._program, self._space, self._forced = fit.program, space, doubt is None
        self._belief = Belief(fit, doubt or 1.0)
        self._start = fit.values
        exact = fit.squares <= fit.sample.rounding
        self._slack = _MISFIT if doubt is None else 1e-7 if exact or doubt == 1 else _MISFIT / 10
        self._fixed: dict[int, float] = {}
        self._ties: dict[int, dict[int, float]] = {}
        """For an exponent, the multiples of free exponents that come on top of its fixed part."""
        self._free: list[int] = []

    def run(self, balanced: bool) -> Sum:
        """With `balanced`, the exponents must leave every coefficient without a unit."""
        self.settle("power")
        if balanced:
            for equation in _unit_equations(self._program, self._belief.mean, self._space):
                self._belief.impose(equation[:-1], -equation[-1])
        self.settle("exponent")
        return self.written()

    def settle(self, kind: str) -> float:
        """Round the parameters of one kind, and return how far any of them moved."""
        slots = [slot for slot, p in enumerate(self._program.parameters) if p.kind == kind]
        left = list(slots)
        while left:
            slot = min(left, key=lambda slot: self._belief.covariance[slot, slot])
            left.remove(slot)
            self._choose(slot)
        return float(np.abs(self._belief.mean - self._start)[slots].max(initial=0.0))

    def written(self) -> Sum:
        values = self._belief.mean.copy()
        parameters = self._program.parameters
        inner = [
            slot
            for slot, (kind, owner, _) in enumerate(parameters)
            if kind == "coefficient" and owner not in self._program.root.terms
        ]
        # A linear guess that changes a coefficient by most of its size has gone too far.
        if not (np.abs(values[inner] / self._start[inner] - 1) < 0.8).all():
            stale = [s for s, p in enumerate(parameters) if p.kind in ("coefficient", "logarithm")]
            values[stale] = self._start[stale]
        return self._written(self._program.root, self._program.model(values))

    def _choose(self, slot: int) -> None:
        belief = self._belief
        spread = math.sqrt(belief.variance(belief.axis(slot)))
        costs = _POWER_COSTS + self._space.variable_cost * (_POWERS != 0)
        if ROOTS not in self._space.functions:
            costs = np.where(_POWERS % 1, np.inf, costs)
        if self._forced and self._program.parameters[slot].kind == "power":
            costs = np.where(_POWERS * belief.mean[slot] > 0, costs, np.inf)
        cheapest, choice = math.inf, None
        if not self._forced:
            digits = math.log1p(3.0 / (spread + self._slack))
            cheapest = self._space.variable_cost + fitted_power_price() + digits
        for tie in self._possible_ties(slot):
            direction = belief.axis(slot)
            direction[list(tie)] = [-multiple for multiple in tie.values()]
            variance = belief.variance(direction)
            variance += self._slack**2 if variance else 1e-14
            totals = costs + (_POWERS - direction @ belief.mean) ** 2 / (2 * variance)
            best = int(np.argmin(totals))
            total = totals[best] + sum(
                self._space.variable_cost + power_price(m) for m in tie.values()
            )
            if total < cheapest:
                cheapest, choice = total, (direction, float(_POWERS[best]), tie)
        if choice is None:
            self._free.append(slot)
        else:
            direction, self._fixed[slot], self._ties[slot] = choice
            belief.impose(direction, self._fixed[slot])

    def _possible_ties(self, slot: int) -> Iterator[dict[int, float]]:
        """No tie, then each way to share up to two of the free exponents of the same term."""
        parameters = self._program.parameters
        peers = [free for free in self._free if parameters[free][:2] == parameters[slot][:2]]
        peers = peers[:2] if parameters[slot].kind == "exponent" else []
        for multiples in itertools.product(_MULTIPLES, repeat=len(peers)):
            yield {peer: m for peer, m in zip(peers, multiples, strict=True) if m}

    def _written(self, parent: SumNode, terms: Sum) -> Sum:
        return tuple(map(self._written_term, parent.terms, terms))

    def _written_term(self, node: TermNode, term: TreeTerm) -> TreeTerm:
        factors = []
        groups: dict[int, list[Factor]] = {}
        slots = itertools.count(node.exponent_slots.start if node.exponent_slots else 0)
        inner_nodes = iter(node.calls)
        for base, power, fitted in term.factors:
            if isinstance(base, Call):
                inner = next(inner_nodes)
                base = Call(base.function, self._written(inner, base.terms))
                slot = inner.power_slot
            else:
                slot = next(slots) if fitted else -1
            if slot in self._fixed:
                factors.append(Factor(base, self._fixed[slot]))
                for free, multiple in self._ties[slot].items():
                    groups.setdefault(free, []).append(Factor(base, multiple))
            elif fitted and isinstance(base, int):
                groups.setdefault(slot, []).append(Factor(base))
            else:
                factors.append(Factor(base, power, fitted))
        for free, group in groups.items():
            bracket = Call(BRACKET, (TreeTerm(1.0, tuple(group)),))
            factors.append(Factor(bracket, float(self._belief.mean[free]), fitted=True))
        return TreeTerm(term.coefficient, tuple(factors))


def _unit_equations(program: TreeProgram, values: Floats, space: Space) -> Iterator[Floats]:
    """Rows `e` with `e[:-1] @ parameters + e[-1] = 0` when no coefficient has a unit."""

    def dimension(term: TermNode) -> Floats:
        affine = np.zeros((len(space.target_dimension), len(values) + 1))
        for base, power, fitted in term.source.factors:
            if isinstance(base, int) and not fitted:
                affine[:, -1] += power * space.dimensions[base]
        for slot in range(len(values))[term.exponent_slots or slice(0)]:
            affine[:, slot] = space.dimensions[program.parameters[slot].variable]
        for inner in term.calls:
            if inner.function not in FUNCTIONS:
                power = values[inner.power_slot] if inner.power_slot >= 0 else inner.power
                affine += power * dimension(inner.terms[0])
        return affine

    for node in program.sums:
        for term in node.terms:
            affine = dimension(term)
            if not node.path:
                affine[:, -1] -= space.target_dimension
            elif node.function not in FUNCTIONS:
                affine -= dimension(node.terms[0])
            yield from affine[affine[:, :-1].any(axis=1)]
