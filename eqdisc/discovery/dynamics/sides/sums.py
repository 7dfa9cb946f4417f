"""Right-hand sides as the search handles them: light tuples, evaluated on arrays of states."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.discovery.dynamics.sides.shapes import SIGN, VARIABLE, Shape

# The step of forward differences. Slopes only steer iterations and weights, so 1e-7 is ample.
_STEP = 1e-7
# Within this share of its spread, a variable is at rest.
_AT_REST = 3e-3


class SideFactor(NamedTuple):
    """A shape applied to some variables. Equal factors share their constants."""

    shape: Shape
    variables: tuple[int, ...]
    constants: tuple[float, ...] = ()

    @property
    def tie(self) -> tuple[object, ...]:
        """Equal for factors whose constants are the same ones."""
        return self.shape.family or (self.shape, self.variables), self.constants

    def moved(self, steps: Iterable[float]) -> "SideFactor":
        """The factor with each offset shifted by its step, and each scale by exp(step) times."""
        constants = tuple(
            float(constant + step if index in self.shape.offsets else constant * np.exp(step))
            for index, (constant, step) in enumerate(zip(self.constants, steps, strict=True))
        )
        return SideFactor(self.shape, self.variables, constants)

    def nudged(self, index: int) -> "SideFactor":
        return self.moved(_STEP * (other == index) for other in range(len(self.constants)))


Term: TypeAlias = tuple[SideFactor, ...]
"""A product of factors. The empty product is the term 1."""


class Sum(NamedTuple):
    """A weighted sum of terms: one right-hand side."""

    terms: tuple[Term, ...]
    coefficients: Floats

    def replaced(self, moves: Mapping[SideFactor, SideFactor]) -> "Sum":
        """The sum with new constants in the given factors and in those tied to them."""
        constants = {old.tie: new.constants for old, new in moves.items()}
        terms = tuple(
            tuple(
                SideFactor(*f[:2], constants.get(f.tie, f.constants)) if f.constants else f
                for f in term
            )
            for term in self.terms
        )
        return Sum(terms, self.coefficients)


Model: TypeAlias = tuple[Sum, ...]


def variable_term(*variables: int) -> Term:
    """The product of some variables."""
    return tuple(SideFactor(VARIABLE, (variable,)) for variable in variables)


def adjustable(terms: Iterable[Term], but: Iterable[SideFactor] = ()) -> list[SideFactor]:
    """One factor for each set of inner constants, in order of appearance."""
    factors = {factor.tie: factor for term in terms for factor in term if factor.constants}
    for factor in but:
        factors.pop(factor.tie, None)
    return list(factors.values())


def structure(terms: Iterable[Term]) -> frozenset[tuple[object, ...]]:
    """What is left of some terms when the values of their constants are ignored."""
    return frozenset(tuple(factor[:2] for factor in term) for term in terms)


def stepped(factors: Sequence[SideFactor], steps: Floats) -> dict[SideFactor, SideFactor]:
    """Each factor after its share of `steps`, which has one entry for each inner constant."""
    remaining = iter(steps)
    return {factor: factor.moved([next(remaining) for _ in factor.constants]) for factor in factors}


class Values:
    """Terms evaluated on (variables, samples) states, each factor once.

    A factor is NaN where it is undefined, and throughout if it has a pole between two samples
    that `linked` marks as consecutive. Along a flow, a sign is its mean around each sample, which
    moves smoothly with the instant at which it changes.
    """

    def __init__(self, states: Floats, linked: Flags, is_flow: bool) -> None:
        self.states = states
        self._linked, self._is_flow = linked, is_flow
        self._factors: dict[SideFactor, Floats] = {}

    def factor(self, factor: SideFactor) -> Floats:
        if factor not in self._factors:
            shape, variables, constants = factor
            arguments = [self.states[variable] for variable in variables]
            mirrored = [np.abs(x) for x in arguments] if shape.positive else arguments
            values = shape.formula(np, mirrored, constants)
            if shape is SIGN and self._is_flow:
                [x] = arguments
                values = np.tanh(x / np.hypot(np.gradient(x) / 2, _AT_REST * x.std()))
            if shape.pole is not None:
                positive = shape.pole(np, arguments, constants) > 0
                if ((positive[1:] != positive[:-1]) & self._linked).any():
                    values = values * np.nan
            self._factors[factor] = values
        return self._factors[factor]

    def matrix(self, terms: Sequence[Term]) -> Floats:
        """One row for each term."""
        rows = np.ones((len(terms), self.states.shape[1]))
        for row, term in zip(rows, terms, strict=True):
            for factor in term:
                row *= self.factor(factor)
        return rows

    def total(self, side: Sum) -> Floats:
        return side.coefficients @ self.matrix(side.terms)

    def tangents(self, side: Sum, factors: Sequence[SideFactor]) -> Floats:
        """One row for each constant of `factors`: the sum's slope along `Factor.moved`."""
        total = self.total(side)
        rows = [
            self.total(side.replaced({factor: factor.nudged(index)})) - total
            for factor in factors
            for index in range(len(factor.constants))
        ]
        return np.reshape(rows, (-1, len(total))) / _STEP

    def term_tangents(self, terms: Sequence[Term], index: int) -> Floats:
        """The slope of each term along one constant of its last factor."""
        nudged = [(*term[:-1], term[-1].nudged(index)) for term in terms]
        return (self.matrix(nudged) - self.matrix(terms)) / _STEP

    def slopes(self, sides: Sequence[Sum], steps: Floats) -> tuple[Floats, Floats]:
        """The sums (sides, samples) and their Jacobian (samples, sides, variables).

        `steps` is each variable's typical size; 0 marks a variable whose slope is not needed.
        """
        totals = np.array([self.total(side) for side in sides])
        jacobian = np.zeros((self.states.shape[1], len(sides), len(steps)))
        for variable in np.flatnonzero(steps):
            states = self.states.copy()
            step = _STEP * (np.abs(states[variable]) + 1e-3 * steps[variable])
            states[variable] += step
            nearby = Values(states, self._linked, self._is_flow)
            nearby._factors = {
                factor: values
                for factor, values in self._factors.items()
                if variable not in factor.variables
            }
            for index, side in enumerate(sides):
                if any(variable in factor.variables for term in side.terms for factor in term):
                    jacobian[:, index, variable] = (nearby.total(side) - totals[index]) / step
        return totals, jacobian
