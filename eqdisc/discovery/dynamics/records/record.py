"""Time series as the numerical methods see them: arrays, noise levels and weak forms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from eqdisc.arrays import Flags, Floats
from eqdisc.discovery.dynamics.sides.sums import Sum, Values
from eqdisc.observation import weak_form

# Bounds on the number of test functions over all runs.
_FEWEST_TESTS, _MOST_TESTS = 150, 400
_TESTS_PER_WINDOW = 3.0
_BROAD = 1 / 6
_MOST_SEARCHED_JOINTLY = 8
_PRECISION = 1e-9
"""No state is trusted beyond this share of its size: simulated data are rarely better."""


class Stretch(NamedTuple):
    """Consecutive samples of one run. All but `time` and `window` are (variables, samples)."""

    time: Floats
    observed: Floats
    variance: Floats
    smoothed: Floats
    window: Floats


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
    kinds: Mapping[int, object]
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
    """All stretches end to end, with a weak form for each interval and a coarser one to search.

    Errors within `tolerance`, a share of each state's deviation, are not worth explaining.
    """

    def __init__(self, stretches: Sequence[Stretch], roles: Roles, tolerance: float = 0.0) -> None:
        self.stretches, self.roles, self.tolerance = stretches, roles, tolerance
        self.observed = np.hstack([stretch.observed for stretch in stretches])
        self.smoothed = np.hstack([stretch.smoothed for stretch in stretches])
        lengths = [len(stretch.time) for stretch in stretches]
        self.linked: Flags = np.diff(np.repeat(np.arange(len(lengths)), lengths)) == 0

        size = np.sqrt(np.mean(self.smoothed**2, axis=1))
        self.size: Floats = np.where(size > 0, size, 1.0)
        self.precision = np.maximum(_PRECISION * self.size, tolerance * self.smoothed.std(axis=1))
        variance = np.hstack([stretch.variance for stretch in stretches])
        self.noisy: Flags = np.isin(np.arange(len(size)), (*roles.states, *roles.targets))
        self.variance = (variance + self.precision[:, None] ** 2) * self.noisy[:, None]

        measured = list(roles.states[: len(roles.unknown)])
        noise = np.max((np.sqrt(self.variance.mean(axis=1)) / self.size)[measured])
        self.fine = weak_form.joined([roles.form(stretch.time, noise) for stretch in stretches])
        self.coarse = self.fine.tested(self._test_functions())

    def is_positive(self, variable: int) -> bool:
        """Whether the variable is nowhere below zero by more than its noise allows."""
        return bool((self.smoothed[variable] >= -3 * np.sqrt(self.variance[variable])).all())

    @cached_property
    def broad(self) -> weak_form.WeakForm:
        """Rows wide enough for a mean rate to be read from them."""
        if not self.roles.is_flow:
            return self.fine
        hats = [weak_form.hat_functions(np.full(len(s.time) - 1, _BROAD)) for s in self.stretches]
        return self.fine.tested(sparse.csr_array(sparse.block_diag(hats, format="csr")))

    def values(self, states: Floats) -> Values:
        return Values(states, self.linked)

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
