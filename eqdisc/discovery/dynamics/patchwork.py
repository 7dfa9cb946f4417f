"""Recognising a model that approximates the runs with many small terms instead of explaining them.

That is the mark of an instrument's quirks, or of a law that is not among the candidates. Each patch
may be statistically significant, yet nobody would print it.
"""

import numpy as np

from eqdisc.discovery.dynamics.record import Record
from eqdisc.discovery.dynamics.trajectory import Choice
from eqdisc.discovery.dynamics.whitening import Estimate
from eqdisc.solvers.nonlinear import linear_part

TOLERANCE = 0.01
"""The share of a signal below which a patch is not worth its place."""

_PATCHES = 4


def is_patchwork(record: Record, choice: Choice) -> bool:
    """Whether some equation has many minor terms, and yet more than noise is left."""
    estimate, unknown = choice.fit.estimate, record.roles.unknown
    is_patterned = 2 * choice.coarse_independent < record.coarse.rows * len(unknown)
    if not (is_patterned or estimate.slack.drift.any()):
        return False
    return any(_minor_terms(record, estimate, equation) >= _PATCHES for equation in unknown)


def patched_equations(record: Record, estimate: Estimate) -> list[int]:
    """The equations of a patchwork that may be inexact."""
    drift = estimate.slack.drift
    return [e for e in record.roles.unknown if drift[e] or _minor_terms(record, estimate, e) > 1]


def _minor_terms(record: Record, estimate: Estimate, equation: int) -> int:
    """How many of an equation's terms the others could make up for, to within the tolerance."""
    side = estimate.model[equation]
    columns = record.values(estimate.states).matrix(side.terms).T
    total = columns @ side.coefficients
    losses = [
        np.linalg.norm(linear_part(np.delete(columns, index, axis=1), total)[1])
        for index in range(len(side.terms))
    ]
    return int(np.sum(np.array(losses) < TOLERANCE * np.linalg.norm(total)))
