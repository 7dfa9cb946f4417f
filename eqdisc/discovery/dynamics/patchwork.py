"""Recognising a model that approximates the runs with many small terms instead of explaining them.

That is the mark of an instrument's quirks, or of a law that is not among the candidates. Each patch
may be statistically significant, yet nobody would print it.
"""

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.linearisation import Estimate
from eqdisc.discovery.dynamics.fits.trajectory import Choice
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.sums import adjustable
from eqdisc.solvers.linear import linear_part

TOLERANCE = 0.01
"""The share of a signal below which a patch is not worth its place."""

# A minor term is faint unless it stands this far above the scatter that is left.
_CLEAR = 10.0


def is_patchwork(record: Record, choice: Choice) -> bool:
    """Whether some equation has several minor terms that do not amount to an exact law."""
    estimate, misfit = choice.fit.estimate, choice.misfit
    is_patterned = 2 * misfit.independent < record.coarse.rows * len(misfit.scatter)
    for equation, scatter in misfit.scatter.items():
        shares = _own_shares(record, estimate, equation)
        minor = np.sum(shares < TOLERANCE)
        is_faint = shares < min(TOLERANCE, _CLEAR * scatter)
        is_tuned = np.array([bool(adjustable([term])) for term in estimate.model[equation].terms])
        # Against a misfit, a faint term counts double, and double again if it has inner constants.
        patches = minor + is_faint.sum() + 2 * is_faint[np.flatnonzero(is_tuned)].sum()
        if patches >= 4 and (is_patterned or estimate.slack.drift.any()):
            return True
        if is_faint.sum() >= 3 and minor < len(shares):
            return True
    return False


def patched_equations(record: Record, estimate: Estimate) -> list[int]:
    """The equations of a patchwork that may be inexact."""
    return [
        equation
        for equation in record.roles.unknown
        if estimate.slack.drift[equation]
        or (_own_shares(record, estimate, equation) < TOLERANCE).any()
    ]


def _own_shares(record: Record, estimate: Estimate, equation: int) -> Floats:
    """For each term, the share of the right-hand side that the others could not make up for."""
    side = estimate.model[equation]
    columns = record.values(estimate.states).matrix(side.terms).T
    total = columns @ side.coefficients
    losses = [
        np.linalg.norm(linear_part(np.delete(columns, index, axis=1), total)[1])
        for index in range(len(side.terms))
    ]
    return np.array(losses) / float(np.linalg.norm(total))
