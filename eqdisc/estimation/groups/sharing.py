"""The joint evidence for one form in all groups, and the constants that it says they share.

The values that a constant takes in the groups are normal about a typical one, with the spread that
makes them likeliest. So a constant that differs pays in each group for the digits that it needs
there, and little if it hardly differs.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from eqdisc.arrays import Flags, Floats
from eqdisc.estimation.evidence import evidence
from eqdisc.estimation.groups.problem import Groups
from eqdisc.noise import Noise, Residuals
from eqdisc.noise.residuals import ROUNDING
from eqdisc.solvers.grouped import Blocks

_ROUNDS = 8
_DIFFERS = 3.0
"""The nats that it takes to say by how much a constant differs between groups."""


def joint_evidence(
    groups: Groups, points: Floats, is_shared: Flags, noise: Noise, widths: Floats | None = None
) -> float:
    """See ``evidence``. The widths are those of the constants' typical values."""
    fit, blocks = groups.residuals(points), groups.blocks
    if not np.isfinite(fit.prediction).all():
        return -math.inf
    # Amplitudes and rates differ by factors, so those of one sign count by their logarithms.
    is_scale = (points * points[0] > 0).all(axis=0)
    rates = np.where(is_scale, points, 1.0)
    places = np.where(is_scale, np.log(np.abs(rates)), points)[:, ~is_shared]
    fit = replace(fit, slopes=fit.slopes * rates[blocks.of_row].T)
    typical = np.full(len(is_shared), np.nan) if widths is None else widths
    typical = typical / np.abs(np.median(rates, axis=0))
    centre, spreads = _population(fit, blocks, places, is_shared)
    total = -_DIFFERS * places.shape[1]
    for panel in groups.panels():
        some, sizes = fit.take(blocks.rows(panel)), blocks.sizes[panel]
        own = some.slopes[~is_shared]
        departures = np.repeat(places[panel] - centre, sizes, axis=0).T
        contrasts = own[:, None] * np.repeat(helmert(len(panel)), sizes, axis=1)
        alike: Residuals = replace(
            some,
            prediction=some.prediction - (own * departures).sum(axis=0),
            slopes=np.vstack([some.slopes, contrasts.reshape(-1, len(some))]),
        )
        if len(some) <= len(alike.slopes):
            return -math.inf
        total += evidence(alike, noise, np.append(typical, np.repeat(spreads, len(panel) - 1)))
    return total if math.isfinite(total) else -math.inf


def _population(
    fit: Residuals, blocks: Blocks, places: Floats, is_shared: Flags
) -> tuple[Floats, Floats]:
    """The centre and the spread of places[group, constant], less what their errors add to it.

    It is MacKay's fixed point for the restricted likelihood, in units of the plain spread. A group
    whose constants have run off along a ridge then counts for as little as it tells.
    """
    mean, plain = places.mean(axis=0), places.std(axis=0, ddof=1) + 1e-300
    variance = fit.raw @ fit.raw / max(len(fit) - places.size - is_shared.sum(), 1)
    level = (
        math.sqrt(max(float(variance), float(fit.is_declared)))
        + ROUNDING * np.abs(fit.weighted(fit.observed)).max()
    )
    if not places.size or not level:
        return mean, plain
    roots = blocks.triangles(fit.weighted(fit.slopes[~is_shared]) * plain[:, None]) / level
    scores, spreads = ((places - mean) / plain)[:, :, None], np.ones(len(mean))
    for _ in range(_ROUNDS):
        axes, sizes, _ = np.linalg.svd(roots * spreads)
        halves = axes.mT @ roots / np.hypot(1, sizes)[:, :, None]
        precisions = halves.mT @ halves
        doubt = np.linalg.pinv(precisions.sum(axis=0), hermitian=True)
        centre = doubt @ (precisions @ scores).sum(axis=0)
        seen = ((precisions @ (scores - centre)) ** 2).sum(axis=0)[:, 0]
        expected = (precisions - precisions @ doubt @ precisions).sum(axis=0).diagonal()
        spreads = np.clip(spreads * np.sqrt(seen / np.maximum(expected, 1e-300)), 1e-6, 1.0)
    return mean + plain * centre[:, 0], plain * spreads


class Sharing(NamedTuple):
    is_shared: Flags
    points: Floats
    evidence: float


@dataclass(frozen=True, eq=False)
class SharingChoice:
    """The likeliest sharing, and for each constant the odds in nats that it differs."""

    best: Sharing
    odds: Floats


def likeliest_sharing(
    groups: Groups, points: Floats, is_shared: Flags, noise: Noise
) -> SharingChoice:
    """From this sharing, the best change of one constant is made until none gains."""
    tried: dict[bytes, Sharing] = {}

    def judged(start: Floats, flags: Flags) -> Sharing:
        if flags.tobytes() not in tried:
            found = groups.refined(start, flags).points
            own = joint_evidence(groups, found, flags, noise)
            tried[flags.tobytes()] = Sharing(flags, found, own)
        return tried[flags.tobytes()]

    best, changes = judged(points, is_shared), np.eye(len(is_shared), dtype=bool)
    while True:
        others = [judged(best.points, best.is_shared ^ change) for change in changes]
        leader = max(others, key=lambda own: round(own.evidence, 6))
        if leader.evidence <= best.evidence:
            gains = np.nan_to_num([own.evidence - best.evidence for own in others])
            return SharingChoice(best, np.where(best.is_shared, gains, -gains))
        best = leader
