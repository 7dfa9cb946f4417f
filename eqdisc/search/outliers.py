"""Rows so wrong that they would choose the law: a slipped decimal point, or -999 for "no reading".

A row is an outlier only if it is far from what the other rows predict, and its neighbours are not.
Misfit and uneven scatter both fail the second test. Outliers that do not dominate are left alone.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.search.proposals.condensing import axes_of, monomials
from eqdisc.search.trees.program import Program
from eqdisc.search.trees.refine import finite
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import Sum, variables_of
from eqdisc.solvers.beam import orthonormal_rows

_FEWEST_ROWS = 7
_LARGEST_SHARE = 0.2
_DEVIATIONS = 6.0
_FALSE_ALARM = 1e-3
"""The chance that a table with Gaussian scatter has an outlier. It decides on short tables."""
_ABOVE_NEIGHBOURS = 5.0
_LIKELY_RATIO = 5.0
"""Less than the 10 of a slipped decimal point."""
_MOST_TRENDS = 36
_PEELS = 5
_MOST_RETURNS = 12


class _Core(NamedTuple):
    """A linear fit to the rows that agree with one another."""

    is_out: Flags
    scores: Floats
    """The size of each row's residual, corrected for leverage."""
    deviation: float


def suspects(space: Space, sample: Sample) -> Flags:
    """Before any law is known: the outliers from a polynomial for the target or its logarithm."""
    sizes = np.abs(sample.target[sample.target != 0])
    if len(sample) < _FEWEST_ROWS or not len(sizes):
        return np.zeros(len(sample), dtype=bool)
    variables = range(len(sample.inputs))
    count = min(max(len(sample) // 3, len(variables) + 1), len(sample) // 2, _MOST_TRENDS)
    trends = np.array(monomials(axes_of(sample, space), variables, count))
    # asinh is a logarithm that admits zero and either sign.
    knee = 0.5 * np.quantile(sizes, 0.05)
    slopes = 1 / np.hypot(sample.target, knee)
    least = _least(sample)
    plain = _core(trends * sample.weights, sample.weighted_target, least * sample.weights)
    logarithmic = _core(trends, np.arcsinh(sample.target / knee), least * slopes)
    stretch = np.exp(np.mean(np.log(slopes / sample.weights)[~logarithmic.is_out]))
    is_plain = np.median(plain.scores) * stretch < np.median(logarithmic.scores)
    return _lone(plain if is_plain else logarithmic, sample, variables)


def outliers_of(model: Sum, sample: Sample) -> Flags:
    """The outliers from a law, whose constants are refitted without them to first order."""
    variables = sorted(variables_of(model))
    core = _core_of(model, sample) if variables and len(sample) >= _FEWEST_ROWS else None
    return _lone(core, sample, variables) if core else np.zeros(len(sample), dtype=bool)


def explained_by(model: Sum, sample: Sample) -> Flags:
    """The rows that agree with a law. If it is undefined on some, it vouches for none."""
    core = _core_of(model, sample)
    return ~core.is_out if core else np.zeros(len(sample), dtype=bool)


def _core_of(model: Sum, sample: Sample) -> _Core | None:
    program = Program(model, sample.columns)
    prediction = program.predict(program.start)
    if not np.isfinite(prediction).all():
        return None
    slopes = finite(program.jacobian(program.start, sample.weights))
    residual, sizes = sample.target - prediction, np.abs(prediction) + 1e-300
    # The other rows cannot show that scatter is even up to a value far above theirs.
    is_high = sizes > 2 * np.quantile(sizes, 0.8)
    proportional = _DEVIATIONS * 1.4826 * np.median(np.abs(residual / sizes)) * sizes
    least = _least(sample) + is_high * np.minimum(proportional, sizes / 2)
    return _core(slopes, sample.weights * residual, sample.weights * least)


def _least(sample: Sample) -> Floats:
    """The residuals that rounding can explain, in the table or in float64."""
    sizes = np.abs(sample.target)
    return np.asarray(3 * sample.resolution + 1e-9 * (sizes + np.median(sizes)))


def _core(columns: Floats, target: Floats, least: Floats) -> _Core:
    """Peel off the worst rows, so that none can hide another, then take back all that fit."""
    basis, rows = orthonormal_rows(columns), len(target)
    slack = np.maximum(1 - np.einsum("ij,ij->j", basis, basis), 1e-9)

    def without(is_out: Flags) -> _Core:
        outer = basis[:, is_out]
        inverse = np.linalg.inv((1 + 1e-13) * np.eye(len(basis)) - outer @ outer.T)
        residual = target - inverse @ (basis @ np.where(is_out, 0.0, target)) @ basis
        variances = slack.copy()
        variances[is_out] = 1 + np.abs(np.einsum("ij,ij->j", outer, inverse @ outer))
        inner = residual[~is_out]
        deviation = math.sqrt(inner @ inner / max(len(inner) - len(basis), 1))
        scores = np.abs(residual) / np.sqrt(variances)
        return _Core(is_out, np.where(np.abs(residual) > least, scores, 0.0), deviation)

    core = without(np.zeros(rows, dtype=bool))
    most = min(int(_LARGEST_SHARE * rows), rows - len(basis) - 3)
    for count in np.unique(np.geomspace(1, most, _PEELS).round()) if most > 0 else ():
        core = without(core.scores > np.partition(core.scores, -int(count) - 1)[-int(count) - 1])
    for _ in range(_MOST_RETURNS):
        spare = rows - core.is_out.sum() - len(basis)
        limit = max(stdtrit(spare, 1 - _FALSE_ALARM / (2 * rows)), _DEVIATIONS)
        still_out = core.is_out & (core.scores > limit * core.deviation)
        if still_out.sum() == core.is_out.sum():
            break
        core = without(still_out)
    return core


def _lone(core: _Core, sample: Sample, variables: Sequence[int]) -> Flags:
    """Those of the rows left out that tower over their neighbours, if they dominate the error."""
    is_lone = core.is_out.copy()
    if _dominate(core, is_lone):
        from scipy.spatial import KDTree

        ranks = np.transpose([_shared_ranks(sample.inputs[variable]) for variable in variables])
        count = int(np.clip(len(sample) // 10, 5, 24))
        nearest = np.asarray(KDTree(ranks).query(ranks[is_lone], count + 1)[1])
        # The row itself is among them, and so may be a few other outliers.
        usual = np.sort(core.scores[nearest], axis=1)[:, 2 * count // 3]
        is_lone[core.is_out] = core.scores[core.is_out] > _ABOVE_NEIGHBOURS * usual
        is_lone[core.is_out] &= ~_could_be_trend(sample, variables, core.is_out, nearest[:, 1])
    return is_lone & _dominate(core, is_lone)


def _could_be_trend(
    sample: Sample, variables: Sequence[int], rows: Flags, neighbours: Indices
) -> Flags:
    """Which of `rows` lie beyond all others, where the curve may bend, and have a likely value."""
    inputs = sample.inputs[list(variables)]
    others, own = inputs[:, ~rows], inputs[:, rows].T
    beyond = np.maximum(others.min(axis=1) - own, own - others.max(axis=1))
    reach = (beyond / np.ptp(others, axis=1)).max(axis=1)
    likely = _LIKELY_RATIO * (1 + reach)
    ratios = sample.target[rows] / sample.target[neighbours]
    steps = np.abs(sample.target[rows] - sample.target[neighbours]) / np.ptp(sample.target[~rows])
    return np.asarray((reach > 0) & (steps < likely) & (1 / likely < ratios) & (ratios < likely))


def _dominate(core: _Core, rows: Flags) -> bool:
    squares = core.scores**2
    return bool(squares[rows].sum() > squares[~rows].sum())


def _shared_ranks(values: Floats) -> Floats:
    """Ranks that equal values share, so that the order of the rows does not matter."""
    return np.searchsorted(np.sort(values), values).astype(float)
