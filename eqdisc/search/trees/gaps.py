"""Finds poles, gaps and swings that lie between the rows, where no residual shows them."""

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.tree import Call, Sum, base_values, evaluate, factors_of, walk

_ROWS = 300
_STEPS = np.linspace(0.0, 1.0, 9)[1:-1]
_TOWERING = 30.0
"""How many times the largest observed value a prediction between two rows may be."""
_JUMP = 0.01
"""The share of a typical value by which a model may change across a zero of a divisor."""


class Gaps:
    """Points between each row and its nearest neighbours."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._ceiling = _TOWERING * float(np.abs(sample.target).max())
        inputs = sample.inputs[:, :: len(sample) // _ROWS + 1]
        ranks = inputs.argsort(axis=1).argsort(axis=1).astype(float)
        lengths = (ranks**2).sum(axis=0)
        distances = lengths[:, None] + lengths - 2 * ranks.T @ ranks
        neighbours = distances.argsort(axis=1, kind="stable")[:, 1:3]
        starts = inputs[:, :, None, None]
        between = starts + _STEPS * (inputs[:, neighbours, None] - starts)
        self._between = between.reshape(len(inputs), -1)

    def are_clear_for(self, model: Sum) -> bool:
        # Data that hug a curved edge of the domain leave a few of the chords outside it.
        if np.mean(~self._is_tame(model, self._between)) > 0.01 * (len(self._between) > 1):
            return False
        divisors = (f.base for f in factors_of(model) if f.power < 0)
        return not any(self._has_pole(model, divisor) for divisor in divisors)

    def _is_tame(self, model: Sum, points: Floats) -> Flags:
        return np.abs(evaluate(model, points)) <= self._ceiling

    def _has_pole(self, model: Sum, divisor: int | Call) -> bool:
        """Whether the model jumps where a divisor vanishes, as it does unless the zero cancels."""
        inputs = self._sample.inputs
        values = base_values(divisor, inputs)
        order = np.argsort(values)
        crossing = int(np.searchsorted(values[order], 0.0))
        count = min(crossing, len(values) - crossing, 4)
        below = inputs[:, order[crossing - count : crossing]]
        above = inputs[:, order[crossing : crossing + count]]
        for _ in range(24 if count else 0):
            middle = (below + above) / 2
            negative = base_values(divisor, middle) < 0
            below, above = np.where(negative, middle, below), np.where(negative, above, middle)
        jumps = np.abs(evaluate(model, above) - evaluate(model, below))
        return not (jumps <= _JUMP * np.median(np.abs(self._sample.target))).all()


def is_aliased(model: Sum, sample: Sample) -> bool:
    """Whether a wave in the model turns by over half a cycle from every row to the next."""
    waves = (call for _, call in walk(model) if call.function in ("sin", "cos"))
    angles = (np.unique(evaluate(wave.terms, sample.inputs)) for wave in waves)
    return any(np.diff(own).min(initial=np.inf) > np.pi for own in angles)
