"""Of constants that give the same curve, those that people write: positive, phases within ±π."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.estimation.problem import lineariser
from eqdisc.noise import Whitener
from eqdisc.observation import RowObservation
from eqdisc.solvers.levenberg import projected

_SAME = 1e-18
_UNSEEN = 1e-9
"""The shares of a curve's and of its residuals' sums of squares by which another may differ."""
_MOST_CHANGES = 8


def conventional(rows: RowObservation, values: Floats, start: Floats) -> Floats:
    """The equivalent constants with the fewest negative ones, nearest to any starts."""
    unknowns, is_free = rows.unknowns, np.isnan(start)
    has_waves = any(name in ("sin", "cos", "tan") for name in rows.model.program.functions)
    if unknowns.linear.all() or (is_free.all() and (values >= 0).all() and not has_waves):
        return values
    curve = rows.linearised(values[None], np.arange(0))[0, 0]
    same, misses = replace(rows, observed=curve), rows.observed - curve
    limit = _SAME * (curve @ curve) + _UNSEEN * (misses @ misses)
    linearised, axes = lineariser(same, Whitener()), np.eye(len(values))

    def is_same(points: Floats) -> Flags:
        return np.asarray((linearised(points, np.arange(0))[:, 0] ** 2).sum(axis=1) <= limit)

    is_phase = is_same(values + math.tau * axes) & ~is_same(values + axes) & has_waves
    # A squared sine repeats after half a turn.
    periods = np.where(is_same(values + math.pi * axes), math.pi, math.tau)
    centre = np.where(is_free, 0.0, start)

    def wrapped(points: Floats) -> Floats:
        turned = centre + (points - centre + periods / 2) % periods - periods / 2
        return np.where(is_phase & (unknowns.clipped(turned) == turned), turned, points)

    def oddness(points: Floats) -> Floats:
        distance = np.abs(points - centre) / (np.abs(points) + np.abs(centre) + 1e-300)
        negatives = (points < 0) * ~is_phase * (1.0 + unknowns.linear)
        return np.asarray(np.where(is_free, negatives, 8 * distance).sum(axis=-1))

    values = wrapped(values)
    for _ in range(_MOST_CHANGES):
        variants = wrapped(
            np.array(list(_variants(values, ~unknowns.linear, is_phase * periods / 2)))
        )
        variants, costs = projected(linearised, unknowns.clipped(variants), unknowns)
        scores = np.where(costs <= limit, oddness(variants), np.inf)
        if not scores.min() < oddness(values) - 1e-6:
            break
        values = variants[scores.argmin()]
    return values


def _variants(values: Floats, is_inner: Flags, turns: Floats) -> Iterator[Floats]:
    """One or two signs changed, with or without half a period of a phase; and exchanges."""
    axes, inner = np.eye(len(values)), np.flatnonzero(is_inner).tolist()
    pairs = [list(pair) for pair in combinations(inner, 2)]
    for flipped in [[], *([position] for position in inner), *pairs]:
        for turn in (0.0, *np.diag(turns)[turns > 0]):
            yield values * (1 - 2 * axes[flipped].sum(axis=0)) + turn
    for pair in pairs:
        swapped = values.copy()
        swapped[pair] = values[pair[::-1]]
        yield swapped
