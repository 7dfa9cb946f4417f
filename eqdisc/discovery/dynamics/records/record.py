"""Time series as the numerical methods see them: arrays, noise levels and weak forms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eqdisc.arrays import Flags, Floats
from eqdisc.discovery.dynamics.sides.sums import Sum, Values
from eqdisc.observation import weak_form
from eqdisc.observation.smoothing import crossings
from eqdisc.units import Unit

# Bounds on the number of test functions over all runs.
_FEWEST_TESTS, _MOST_TESTS = 150, 400
_TESTS_PER_WINDOW = 3.0
_MOST_SEARCHED_JOINTLY = 8
# A state is the rate of another if it accounts for all but this share of its changes.
_RATE = 0.4
_PRECISION = 1e-9
"""No state is trusted beyond this share of its size: simulated data are rarely better."""


class Stretch(NamedTuple):
    """Consecutive samples of one run. `observed` to `smoothed` are (variables, samples)."""

    time: Floats
    observed: Floats
    variance: Floats
    smoothed: Floats
    window: Floats
    number: int


@dataclass(frozen=True)
class Roles:
    """What the variables, known here by their positions, are to the equations.

    Equation e explains variable `targets[e]`, using any of `arguments`. `given` holds equations
    that are known beforehand, such as position' = velocity. `pure` variables are angles or pure
    numbers, and variables with equal `kinds` have the same unit.
    """

    targets: tuple[int, ...]
    arguments: tuple[int, ...]
    states: tuple[int, ...]
    pure: frozenset[int]
    kinds: Mapping[int, Unit]
    clock: int | None = None
    given: Mapping[int, Sum] = field(default_factory=dict)
    form: Callable[[Floats, float], weak_form.WeakForm] = weak_form.flow_form

    @property
    def unknown(self) -> list[int]:
        return [equation for equation in range(len(self.targets)) if equation not in self.given]

    @property
    def is_wide(self) -> bool:
        """Whether work that grows as the fourth power of the equations' number takes too long."""
        return len(self.unknown) > _MOST_SEARCHED_JOINTLY

    def with_given(self, equation: int) -> list[int]:
        return sorted([*self.given, equation])

    @property
    def is_flow(self) -> bool:
        return self.form is weak_form.flow_form


class Record:
    """All stretches end to end, with a weak form for each interval and a coarser one to search."""

    def __init__(self, stretches: Sequence[Stretch], roles: Roles) -> None:
        self.stretches, self.roles = stretches, roles
        self.observed = np.hstack([stretch.observed for stretch in stretches])
        self.smoothed = np.hstack([stretch.smoothed for stretch in stretches])
        lengths = [len(stretch.time) for stretch in stretches]
        self.linked: Flags = np.diff(np.repeat(np.arange(len(lengths)), lengths)) == 0

        size = np.sqrt(np.mean(self.smoothed**2, axis=1))
        self.size: Floats = np.where(size > 0, size, 1.0)
        self.precision = _PRECISION * self.size
        variance = np.hstack([stretch.variance for stretch in stretches])
        self.noisy: Flags = np.isin(np.arange(len(size)), (*roles.states, *roles.targets))
        self.variance = (variance + self.precision[:, None] ** 2) * self.noisy[:, None]

        measured = list(roles.states[: len(roles.unknown)])
        noise = np.max((np.sqrt(self.variance.mean(axis=1)) / self.size)[measured])
        self.fine = weak_form.joined([roles.form(stretch.time, noise) for stretch in stretches])
        self.coarse = self.fine.tested(self._test_functions())

    def is_positive(self, variable: int) -> bool:
        """Whether the variable is nowhere below zero by more than its noise allows."""
        values = self.smoothed[variable]
        # A hidden velocity's variance is overstated on purpose, and must not excuse its swings.
        allowed = np.minimum(3 * np.sqrt(self.variance[variable]), np.abs(values).max() / 4)
        return bool((values >= -allowed).all())

    @cached_property
    def positions(self) -> dict[int, int]:
        """For each state that is the rate of another, whether hidden or measured, that other."""
        roles, count = self.roles, len(self.roles.given)
        if count or not roles.is_flow:
            return dict(zip(roles.states[count:], roles.states[:count], strict=False))
        states, found = self.smoothed[list(roles.states)].T, {}
        changes, integrals = self.coarse.left @ states, self.coarse.integral @ states
        for x, v in permutations(range(len(roles.states)), 2):
            change, integral = changes[:, x], integrals[:, v]
            ratio = (roles.kinds[x] / roles.kinds[v]).dimension
            is_rate = dict(ratio.exponents) == {"[time]": Fraction(1)}
            factor = change @ integral / (integral @ integral) if is_rate else 1.0
            is_close = np.linalg.norm(change - factor * integral) < _RATE * np.linalg.norm(change)
            if is_close and factor > 0 and (is_rate or ratio.is_dimensionless):
                found[v] = x
        return found

    @property
    def runs(self) -> int:
        """The number of separate beginnings, not counting restarts."""
        return len({stretch.number for stretch in self.stretches})

    @cached_property
    def _crossings(self) -> Floats:
        """Floats[stretch, variable]."""
        return np.array([list(map(crossings, own.smoothed)) for own in self.stretches], float)

    @property
    def turns(self) -> Floats:
        """About how often each measured state turns back, or an input does."""
        states = list(self.roles.states[: len(self.roles.unknown)])
        turns = np.maximum(self._crossings - 1, 0).sum(axis=0)
        return np.asarray(turns[states] + turns[~self.noisy].max(initial=0))

    def swings(self, variable: int) -> bool:
        return bool(self._crossings[:, variable].max() >= 2)

    def values(self, states: Floats) -> Values:
        return Values(states, self.linked, self.roles.is_flow)

    def _test_functions(self) -> sparse.csr_array:
        """Narrow where the signal changes fast against its noise, wide where it does not."""
        if self.roles.given:  # Only the fine rows tie a hidden velocity to its position.
            return sparse.eye_array(self.fine.rows, format="csr")
        if not self.roles.is_flow:
            rows = np.arange(self.fine.rows)[:: -(-self.fine.rows // _MOST_TESTS)]
            return sparse.eye_array(self.fine.rows, format="csr")[rows]
        wanted = [np.minimum(_TESTS_PER_WINDOW / s.window[1:], 1.0) for s in self.stretches]
        total = sum(density.sum() for density in wanted)
        budget = np.clip(
            total, _FEWEST_TESTS, max(_FEWEST_TESTS, min(self.fine.rows / 4, _MOST_TESTS))
        )
        hats = [
            weak_form.hat_functions(np.minimum(density * budget / total, 1.0)) for density in wanted
        ]
        return sparse.csr_array(sparse.block_diag(hats, format="csr"))
