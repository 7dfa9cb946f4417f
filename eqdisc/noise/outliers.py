"""Rows so wrong that they would choose the law: a slipped decimal point, or -999 for "no reading".

A row is wild if the other rows predict it far better than that. It is set aside only if it is also
lone: its neighbours are ordinary, no other column accounts for it, and it is not merely a place
that the law fails to reach.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.noise.residuals import SHORT_TABLE, Residuals, robust_deviation
from eqdisc.solvers.linear import squares

_FEWEST_ROWS = 6
_LARGEST_SHARE = 0.2
DEVIATIONS = 6.0
_FALSE_ALARM = 1e-3
"""The chance that a table with Gaussian scatter has a wild row. It decides on short tables."""
_IF_UNSEEN = 15.0
_SHOULDER = 3.5
"""The deviations from which a neighbour counts as departing too."""
_ABOVE_NEIGHBOURS = 5.0
_LIKELY_RATIO = 5.0
"""Less than the 10 of a slipped decimal point."""
_FAR = 0.25
"""How far an input lies beyond those of the other rows, as a share of their range."""
_MARKER = 30.0
"""How many times larger than all others an input is, if it is not a far but telling measurement."""
_MOST_TRENDS = 36
_PEELS = 5


class _Core(NamedTuple):
    """A linear fit to the rows that agree with one another."""

    is_out: Flags
    scores: Floats
    """Each row's residual, corrected for leverage; zero if rounding can explain it."""
    deviation: float


def wild_rows(fit: Residuals, lone: bool = True) -> Flags:
    """The outliers from a law, whose constants are refitted without them to first order."""
    if len(fit) < _FEWEST_ROWS or fit.is_exact or not _may_hide_one(fit):
        return np.zeros(len(fit), dtype=bool)
    core = _core(fit)
    if not core.is_out.any():
        return core.is_out
    return _lone(core, fit) if lone else core.is_out


def suspects(fit: Residuals) -> Flags:
    """The outliers from a polynomial for the target or its logarithm, whatever was fitted.

    A law may have bent to reach a wild row, or been wrecked by it.
    """
    sizes = np.abs(fit.observed[fit.observed != 0])
    if len(fit) < _FEWEST_ROWS or not len(sizes) or not fit.inputs:
        return np.zeros(len(fit), dtype=bool)
    count = min(max(len(fit) // 3, len(fit.inputs) + 1), len(fit) // 2, _MOST_TRENDS)
    zeros = np.zeros(len(fit))
    plain = replace(fit, prediction=zeros, magnitudes=zeros, slopes=trends(fit.inputs, count))
    # asinh is a logarithm that admits zero and either sign.
    knee = 0.5 * np.quantile(sizes, 0.05)
    stretch = np.hypot(fit.observed, knee)
    # Its residuals are stretched back to the target's unit, and weighted to undo that.
    logarithmic = replace(
        plain,
        prediction=fit.observed - stretch * np.arcsinh(fit.observed / knee),
        slopes=plain.slopes * stretch,
        roots=1 / stretch,
        is_declared=False,
    )

    def length(own: Residuals, core: _Core) -> float:
        logs = np.log(own.weighted(zeros + 1)[~core.is_out])
        return math.log(robust_deviation(core.scores) + 1e-300) - float(logs.mean())

    own, core = min(((own, _core(own)) for own in (plain, logarithmic)), key=lambda p: length(*p))
    return _mistyped(fit) | (_lone(core, own) if core.is_out.any() else core.is_out)


def _mistyped(fit: Residuals) -> Flags:
    """The rows with one input far larger than all the others, and yet an ordinary target."""
    is_far = np.zeros(len(fit), dtype=bool)
    for column in fit.inputs.values():
        sizes = np.abs(column)
        is_far |= sizes > _MARKER * (np.partition(sizes, -2)[-2] or np.inf)
    is_far &= (fit.observed.min() < fit.observed) & (fit.observed < fit.observed.max())
    return is_far


def trends(inputs: Mapping[str, Floats], count: int) -> Floats:
    """The first few monomials, by degree, of the inputs or the logarithms of the positive ones."""
    axes = np.array([np.log(x) if x.min() > 0 else x / np.abs(x).max() for x in inputs.values()])
    axes -= axes.mean(axis=1, keepdims=True)
    axes /= np.abs(axes).max(axis=1, keepdims=True) + 1e-300
    products = (
        list(product)
        for degree in range(7)
        for product in itertools.combinations_with_replacement(range(len(axes)), degree)
    )
    return np.array([axes[product].prod(axis=0) for product in itertools.islice(products, count)])


def could_bend(fit: Residuals) -> bool:
    """Whether one row may have had so much say in the fit that its residual does not show it."""
    return len(fit) <= SHORT_TABLE or fit.highest_leverage > 0.5 or not np.ptp(fit.prediction)


def reach_of_noise(rows: int) -> float:
    """The deviations that Gaussian scatter seldom exceeds, and that any wild row does."""
    return min(math.sqrt(2 * math.log(rows)) + 0.8, DEVIATIONS - 0.2)


def _may_hide_one(fit: Residuals) -> bool:
    reach = reach_of_noise(len(fit))
    some = np.sort(fit.misfit[:: max(len(fit) // 4999, 1)])
    # Wild rows of one sign shift all the others, so the quartiles give the deviation.
    deviation = (some[3 * len(some) // 4] - some[len(some) // 4]) / 1.349
    return could_bend(fit) or bool(np.abs(fit.misfit).max() > reach * deviation)


def _core(fit: Residuals) -> _Core:
    """Peel off the worst rows, so that none can hide another, then take back all that fit."""
    basis, rows, target = fit.basis, len(fit), fit.raw
    slack = np.maximum(1 - squares(basis), 1e-9)
    sizes = np.abs(fit.observed) + fit.magnitudes
    rounding = fit.weighted(1e-9 * (sizes + robust_deviation(sizes)))

    def without(is_out: Flags, least: Floats) -> _Core:
        outer = basis[:, is_out]
        inverse = np.linalg.inv((1 + 1e-13) * np.eye(len(basis)) - outer @ outer.T)
        residual = target - inverse @ (basis @ np.where(is_out, 0.0, target)) @ basis
        variances = slack.copy()
        variances[is_out] = 1 + np.abs(np.einsum("ij,ij->j", outer, inverse @ outer))
        inner = residual[~is_out]
        deviation = math.sqrt(inner @ inner / max(len(inner) - len(basis), 1))
        scores = np.where(np.abs(residual) > least, residual / np.sqrt(variances), 0.0)
        return _Core(is_out, scores, max(deviation, float(fit.is_declared)))

    def settled(core: _Core, least: Floats) -> _Core:
        while core.is_out.any():
            spare = rows - core.is_out.sum() - len(basis)
            limit = max(stdtrit(spare, 1 - _FALSE_ALARM / (2 * rows)), DEVIATIONS)
            still_out = core.is_out & (np.abs(core.scores) > limit * core.deviation)
            if still_out.sum() == core.is_out.sum():
                break
            core = without(still_out, least)
        return core

    core = without(np.zeros(rows, dtype=bool), rounding)
    most = min(int(_LARGEST_SHARE * rows), rows - len(basis) - 3)
    for count in sorted({round(most ** (n / _PEELS)) for n in range(_PEELS + 1) if most > 0}):
        scores = np.abs(core.scores)
        core = without(scores > np.partition(scores, -count - 1)[-count - 1], rounding)
    if not (core := settled(core, rounding)).is_out.any():
        return core
    least = rounding + fit.weighted(np.full(rows, 3 * _last_digit(fit.observed)))
    return settled(without(core.is_out, least), least)


def _last_digit(observed: Floats) -> float:
    """The step of the grid on which all values lie, in whatever unit they are; else zero."""
    gaps, usual = np.diff(np.unique(observed)), abs(float(np.median(observed)))
    gaps = gaps[gaps > 1e-9 * np.median(np.abs(observed))][:30]
    if len(gaps) < 2:  # A reading that flickers, or rare counts; not a constant with one marker.
        return float(gaps.sum()) if not usual or gaps.sum() < usual else 0.0
    multiples = gaps / gaps.min() * np.arange(1, 1001)[:, None]
    fits = np.flatnonzero((np.abs(multiples - multiples.round()) < 1e-5).all(axis=1))
    return float(gaps.min() / (fits[0] + 1)) if len(fits) else 0.0


def _lone(core: _Core, fit: Residuals) -> Flags:
    sizes = np.abs(core.scores)
    # A row that no plot would show as off may be where the law is slightly wrong.
    spread = fit.weighted(np.full(len(fit), np.std(fit.observed[~core.is_out])))
    is_lone = core.is_out & (sizes > np.minimum(spread / 4, _IF_UNSEEN * core.deviation))
    if fit.others is not None:
        is_lone &= ~_explained(core, fit, fit.others(fit.numbers))
    if fit.inputs and is_lone.any():
        wild = np.flatnonzero(is_lone)
        is_lone[wild] = _stand_alone(core, fit, wild)
    # Rows that neither dominate nor stand clear of the rest are the tail of the scatter or misfit.
    dominate = sizes[is_lone] @ sizes[is_lone] > sizes[~is_lone] @ sizes[~is_lone]
    is_clear = sizes > 2 * max(sizes[~is_lone].max(), DEVIATIONS * core.deviation)
    return is_lone if dominate else is_lone & is_clear


def _explained(core: _Core, fit: Residuals, columns: Floats) -> Flags:
    """The rows whose residuals some other column follows, as a switch that was on would."""
    is_explained = np.zeros(len(fit), dtype=bool)
    for column in columns:
        # A logger that fails writes its marker into every column.
        is_marker = np.isclose(column[core.is_out], fit.observed[core.is_out], atol=0).all()
        centred = column - np.median(column[~core.is_out])
        if centred.any() and not is_marker:
            centred = fit.weighted(centred / np.abs(centred).max())
            left = core.scores - centred * (centred @ core.scores) / (centred @ centred)
            is_explained |= np.abs(left) < np.abs(core.scores) / 2
    return is_explained


def _stand_alone(core: _Core, fit: Residuals, wild: Indices) -> Flags:
    from scipy.spatial import KDTree

    inputs = np.array(list(fit.inputs.values()))
    ranks = np.transpose([_ranks(column) for column in inputs])
    count = min(int(np.clip(len(fit) // 10, 5, 24)), len(fit) - 1)
    found = np.asarray(KDTree(ranks, balanced_tree=False).query(ranks[wild], count + 1)[1])
    is_self = found == wild[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    nearest = found[~is_self].reshape(len(wild), count)
    own, around = core.scores[wild], core.scores[nearest]
    usual = np.sort(np.abs(around), axis=1)[:, 2 * count // 3]
    towers = np.abs(own) > _ABOVE_NEIGHBOURS * usual

    # A neighbour that departs the same way makes a run, unless both hold the same marker.
    joins = around[:, :2] * np.sign(own)[:, None] > np.maximum(
        _SHOULDER * core.deviation, np.abs(own)[:, None] / 100
    )
    joins &= fit.observed[nearest[:, :2]] != fit.observed[wild, None]
    singles = int((towers & ~joins.any(axis=1)).sum())
    is_chance = singles > 1 and singles**2 > len(fit) / 20
    in_run = joins.any(axis=1) & (not is_chance)
    thirds = np.flatnonzero(fit.numbers[wild[2:]] - fit.numbers[wild[:-2]] == 2)
    is_varied = fit.observed[wild[thirds]] != fit.observed[wild[thirds + 1]]
    in_run[(thirds[is_varied, None] + np.arange(3)).ravel()] = not is_chance

    # Where the neighbours err alike the law is off, and only a value unlike theirs is wild.
    limited = around.clip(-usual[:, None], usual[:, None])  # Another wild row must not decide it.
    errs_alike = np.abs(limited.sum(axis=1)) > 0.9 * np.abs(limited).sum(axis=1)
    values = fit.observed[nearest]
    beyond = np.abs(fit.observed[wild] - np.median(values, axis=1))
    is_misfit = errs_alike & (beyond < np.ptp(values, axis=1)) & (count > 8)
    is_trend = _could_be_trend(fit.observed, inputs, core.is_out, wild, nearest[:, 0])
    is_trend &= ~_mistyped(fit)[wild]
    return np.asarray(towers & ~in_run & ~is_misfit & ~is_trend)


def _ranks(column: Floats) -> Floats:
    """Equal values share a rank, so that the order of the rows does not matter."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[level])


def _could_be_trend(
    observed: Floats, inputs: Floats, is_out: Flags, wild: Indices, neighbours: Indices
) -> Flags:
    """Which rows lie far beyond all others, where the curve may bend, and have a likely value."""

    def reach(axes: Floats) -> Floats:
        others, own = axes[:, ~is_out], axes[:, wild].T
        beyond = np.maximum(others.min(axis=1) - own, own - others.max(axis=1))
        return np.asarray((beyond / (np.ptp(others, axis=1) + 1e-300)).max(axis=1, initial=0.0))

    linear, own, rest = reach(inputs), observed[wild], observed[~is_out]
    farthest = np.maximum(linear, reach(np.log(inputs[inputs.min(axis=1) > 0])))
    likely = _LIKELY_RATIO * (1 + farthest)
    is_likely = np.abs(own - observed[neighbours]) < likely * np.ptp(rest)
    is_likely &= np.abs(own) < likely * np.abs(observed[neighbours])
    return np.asarray((farthest > _FAR) & is_likely)
