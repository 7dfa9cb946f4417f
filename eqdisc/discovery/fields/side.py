"""One candidate equation for a field: its terms, their fit, and its evidence."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.candidates import FieldTerm
from eqdisc.estimation import evidence, lineariser
from eqdisc.noise import Noise, Residuals, Whitener
from eqdisc.observation.field import FieldObservation
from eqdisc.observation.field_columns import FieldColumn, WeakFields
from eqdisc.solvers import Directions
from eqdisc.solvers.levenberg import minimise

_STEPS, _SETTLED = 12, 0.1
"""A fit stops when it could gain no more than this many noise variances."""
_CONSTANT, _SECOND_ORDER, _REPEAT = 1.5, 4.0, 6.0
"""In nats, the odds against any further constant, the second order in time, and u_xx beside ∇²u."""


@dataclass(frozen=True, eq=False)
class Side:
    """A coefficient for each term, and values for the constants inside the terms."""

    empty: FieldObservation
    terms: tuple[FieldTerm, ...] = ()
    values: Floats = field(default_factory=lambda: np.zeros(0))
    inner: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def blank(cls, weak: WeakFields, name: str, order: int) -> "Side":
        left = FieldColumn((order,) + (0,) * len(weak.waves), sp.Symbol(name))
        return cls(FieldObservation(weak, {left: 1.0}, (), weak.truncation(name, order)))

    def with_terms(self, terms: Iterable[FieldTerm], values: Floats) -> "Side":
        """Those of the terms whose coefficient is not zero."""
        used = tuple(term for term, value in zip(terms, values, strict=False) if value)
        inner = {n: self.inner.get(n, start) for term in used for n, start in term.starts.items()}
        return Side(self.empty, used, values[np.flatnonzero(values)[: len(used)]], inner)

    def among(self, candidates: Iterable[FieldTerm]) -> "Side":
        """The same equation, with a coefficient of zero for every other candidate."""
        known = dict(zip(self.terms, self.values, strict=True))
        terms = tuple(t for t in dict.fromkeys([*candidates, *known]) if t.suits(self.order))
        return replace(self, terms=terms, values=np.array([known.get(t, 0.0) for t in terms]))

    @property
    def order(self) -> int:
        return next(iter(self.empty.left)).orders[0]

    @property
    def rows(self) -> int:
        return len(self.empty.observed)

    @cached_property
    def observation(self) -> FieldObservation:
        """A small change in an inner constant acts as one more term."""
        slopes: dict[str, dict[FieldColumn, float]] = {
            name: defaultdict(float) for name in self.inner
        }
        for term, value in zip(self.terms, self.values, strict=True):
            for name in term.starts.keys() & slopes.keys():
                for column, weight in term.columns(self.inner, name).items():
                    slopes[name][column] += value * weight
        terms = [term.columns(self.inner) for term in self.terms]
        return replace(self.empty, terms=[*terms, *slopes.values()])

    @property
    def point(self) -> Floats:
        return np.append(self.values, np.zeros(len(self.inner)))

    @cached_property
    def table(self) -> Floats:
        """[each slope and then the left side, row] of the whitened problem near this point."""
        table = self.observation.linearised(self.point[None], np.arange(len(self.point)))[0]
        table[-1] = self.point @ table[:-1] - table[-1]
        return np.asarray(table)

    @cached_property
    def residual(self) -> Floats:
        return np.asarray(self.table[-1] - self.point @ self.table[:-1])

    @cached_property
    def squares(self) -> float:
        total = float(self.residual @ self.residual)
        return total if math.isfinite(total) else math.inf

    @cached_property
    def _directions(self) -> Directions:
        return Directions([self.table[:-1].T])

    @cached_property
    def forecast(self) -> float:
        """The squares that fitting is expected to leave."""
        if not self.terms or self.squares == math.inf:
            return self.squares
        left, basis = self.table[-1], self._directions.images[0]
        return float(np.sum((left - basis @ (left @ basis)) ** 2))

    @property
    def allowance(self) -> float:
        """The most squares that noise would leave, given that its level is an estimate too."""
        return 1.05 * self.rows + 4 * math.sqrt(2 * self.rows)

    @property
    def misfit(self) -> float:
        return max(self.squares - self.allowance, 0.0)

    @property
    def explained(self) -> float:
        """The squares of the right side, which are few if its terms add noise and no signal."""
        return float(np.sum((self.point @ self.table[:-1]) ** 2))

    def refined(self, rounds: int = _STEPS) -> "Side":
        rows, count = self.observation, len(self.terms)
        limits: dict[str, Any] = {"steps": _STEPS, "tolerance": _SETTLED / self.rows}
        found = minimise(lineariser(rows, Whitener()), self.point[None], rows.unknowns, **limits)
        values, steps = np.split(found.points[0], [count])
        # The slopes hold for small changes only.
        sizes = np.abs(list(self.inner.values()))
        steps = np.clip(steps, *np.outer([-0.4, 0.4], np.where(sizes > 0, sizes, np.inf)))
        inner = {name: v + step for (name, v), step in zip(self.inner.items(), steps, strict=True)}
        side = replace(self, values=values, inner=inner)
        is_open = inner and rounds and abs(self.squares - side.squares) > _SETTLED
        return side.refined(rounds - 1) if is_open and side.squares < math.inf else side

    @cached_property
    def score_covariance(self) -> Floats:
        return self.observation.score_covariance(self.point) if self.terms else np.zeros((0, 0))

    @cached_property
    def inflation(self) -> float:
        """How much the correlations between waves add to the variance of the coefficients."""
        if not self.terms:
            return 1.0
        basis = self._directions.basis
        return float(np.linalg.eigvalsh(basis.T @ self.score_covariance @ basis).max(initial=1.0))

    @property
    def cost(self) -> float:
        constants = _CONSTANT * len(self.point) + _SECOND_ORDER * (self.order - 1)
        parts = [part[1:] for term in self.terms for part in term.parts]
        repeats = _REPEAT * (len(parts) - len(set(parts)))
        return constants + repeats + sum(term.cost for term in self.terms)

    def luck(self, other: "Side") -> float:
        """How much of its lead in squares may be chance.

        Other powers of the field draw other noise, so that the squares of two equations differ even
        if both are right. The lead counts by its share of the residuals' whole difference.
        """
        lead, apart = other.squares - self.squares, np.sum((self.residual - other.residual) ** 2)
        return float(lead * (1 - lead / apart)) if 0 < lead < apart else 0.0

    def score(self, variance: float, signal: float) -> float:
        """The logarithm of its probability, given a row's variance and the left side's squares."""
        slopes, left = self.table[:-1], self.table[-1]
        rows, roots = np.arange(self.rows), np.full(self.rows, variance**-0.5)
        sizes = np.abs(self.point) @ np.abs(slopes)
        # Along orthogonal directions, a term that resembles another costs no less.
        directions = self._directions.images[0].T
        fit = Residuals(left, self.point @ slopes, directions, {}, rows, sizes, roots, True)
        return evidence(fit, Noise(), np.full(len(directions), np.sqrt(signal))) - self.cost
