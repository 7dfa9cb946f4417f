"""How noise varies from row to row, and a small sample that carries the evidence of a large one."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.trees.refine import Fit, finite
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.solvers.beam import orthonormal_rows

ADDITIVE = math.inf
_MOST_TRENDS = 70


def scatter_weights(prediction: Floats, floor: float) -> Floats:
    """Weights for scatter that is even below a size of `floor` and proportional above it."""
    if floor == ADDITIVE:
        return np.ones(len(prediction))
    scatter = np.hypot(prediction, floor)
    return np.asarray(np.median(scatter) / scatter)


def scatter_floor(target: Floats, prediction: Floats) -> float:
    """The likeliest of additive scatter, proportional scatter, and mixtures of the two."""
    smallest, small, middle, large = np.quantile(np.abs(prediction), [0.0, 0.1, 0.5, 0.9]).tolist()
    mixtures = dict.fromkeys((smallest, 0.2 * small, small, middle, large), 3.0)
    costs: dict[float, float] = {ADDITIVE: 0.0, **mixtures, 0.0: 1.0}

    def length(floor: float) -> float:
        weights = scatter_weights(prediction, floor)
        misfit = 0.5 * len(target) * np.log(np.mean(((target - prediction) * weights) ** 2))
        total = float(misfit - np.log(weights).sum()) + costs[floor]
        return total if math.isfinite(total) else math.inf

    return min(costs, key=length)


class Pattern(NamedTuple):
    """The smooth part of the residual of a fit."""

    span: Floats
    """An orthonormal basis for the ways in which the truth may differ from the fit."""
    share: float
    """Of the residual's sum of squares that lies in the span."""

    @property
    def is_real(self) -> bool:
        """Whether that is clearly more than noise would put there."""
        size, rows = map(int, self.span.shape)
        return self.share * rows > min(2 * size + 20, (size + 2 * rows) / 3 + 2)


def axes_of(sample: Sample, space: Space) -> Floats:
    """The inputs, or the logarithms of the positive ones, standardised."""
    axes = np.where(space.positive[:, None], sample.columns.logs, sample.inputs)
    spreads = axes.std(axis=1, keepdims=True)
    return np.asarray((axes - axes.mean(axis=1, keepdims=True)) / np.where(spreads, spreads, 1.0))


def monomials(axes: Floats, variables: Sequence[int], count: int) -> list[Floats]:
    """The first few products of some axes, by degree."""
    products = (
        combination
        for degree in range(7)
        for combination in itertools.combinations_with_replacement(variables, degree)
    )
    return [axes[list(product)].prod(axis=0) for product in itertools.islice(products, count)]


def pattern_of(fits: Sequence[Fit], space: Space, variables: Sequence[int]) -> Pattern:
    """For the first of `fits`, along low-order trends and the slopes of all the fits."""
    best = fits[0]
    sample = best.sample
    axes, level = axes_of(sample, space), sample.weights * best.prediction
    count = min(_MOST_TRENDS, len(sample) // 5)
    trends = [level * monomial for monomial in monomials(axes, variables, count)]
    slopes = (fit.jacobian for fit in fits)
    rows = np.vstack([sample.weights, sample.weights * axes, level * axes, *trends, *slopes])
    span = orthonormal_rows(finite(rows))
    return Pattern(span, float(np.sum((span @ best.residual) ** 2)) / (best.squares or 1.0))


def condensed(best: Fit, span: Floats, rows: int, generator: np.random.Generator) -> Sample:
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
