"""The smooth part of a residual, and a small sample that carries the evidence of a large one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.noise.outliers import trends
from eqdisc.search.trees.refine import TreeFit, finite
from eqdisc.search.trees.sample import Sample
from eqdisc.solvers.beam import orthonormal_rows

_MOST_TRENDS = 70


class Pattern(NamedTuple):
    """The smooth part of the residual of a fit."""

    span: Floats
    """An orthonormal basis for the ways in which the truth may differ from the fit."""
    share: float
    """Of the residual's sum of squares that lies in the span."""

    @property
    def is_suspected(self) -> bool:
        """Whether noise would put less there, 49 times in 50."""
        size, rows = map(int, self.span.shape)
        return bool(self.share * rows > size + 2 * (2 * size) ** 0.5)

    @property
    def is_real(self) -> bool:
        """Whether that is clearly more than noise would put there."""
        size, rows = map(int, self.span.shape)
        return self.share * rows > min(2 * size + 20, (size + 2 * rows) / 3 + 2)


def pattern_of(fits: Sequence[TreeFit], variables: Sequence[int]) -> Pattern:
    """For the first of `fits`, along low-order trends and the slopes of all the fits."""
    best = fits[0]
    sample, columns = best.sample, {str(v): x for v, x in enumerate(best.sample.inputs)}
    lines, level = trends(columns, 1 + len(columns)), sample.weights * best.prediction
    count = min(_MOST_TRENDS, len(sample) // 5 + 1)
    curves = trends({str(v): sample.inputs[v] for v in variables}, count)
    slopes = (fit.jacobian for fit in fits)
    rows = np.vstack([sample.weights * lines, level * lines, level * curves, *slopes])
    span = orthonormal_rows(finite(rows))
    return Pattern(span, float(np.sum((span @ best.residual) ** 2)) / (best.squares or 1.0))


def condensed(best: TreeFit, span: Floats, rows: int, generator: np.random.Generator) -> Sample:
    """A few rows of the smoothed target, weighted to stand for all.

    For a candidate within `span`, the sum of squares on all rows is what smoothing removed plus its
    distance from the smoothed target, and that distance needs few rows. Rows are drawn more often
    where they have more leverage.
    """
    sample = best.sample
    noise = best.residual - span @ best.residual @ span
    leverage = np.einsum("ij,ij->j", span, span)
    chances = np.minimum(rows * (0.3 / len(sample) + 0.7 * leverage / leverage.sum()), 1.0)
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum([generator.random(), *chances]))))
    smoothed = sample.target - noise / sample.weights
    weights = sample.weights[chosen] / np.sqrt(chances[chosen])
    return Sample(
        sample.inputs[:, chosen], smoothed[chosen], weights, len(sample), float(noise @ noise)
    )
