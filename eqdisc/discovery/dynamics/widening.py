"""When to try a wider kind of equation, with hidden velocities or time, and when to keep it."""

import numpy as np

from eqdisc.discovery.dynamics.fits.drift import is_like_random_walk, unexplained_shares
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.discovery.dynamics.sides.prior import Costs
from eqdisc.discovery.dynamics.sides.shapes import VARIABLE
from eqdisc.discovery.dynamics.sides.sums import adjustable

# The unexplained share of a rate above which a second order, or time, is tried.
_NEEDS_VELOCITY, _NEEDS_TIME = 0.1, 0.01
# Either is adopted only if it divides that share by this much.
_CLEARLY_BETTER = 3.0
# Nats by which a second order must shorten a curve fit, beyond paying for its starting velocities.
_CLEARLY_SHORTER = 6.0
# A miss below this share of a state's spread is an integrator's, and tells nothing.
_NEGLIGIBLE = 1e-6
_MOST_DRIVES = 2
_MOST_STATES_ON_A_CURVE = 3


def is_worth_trying(layout: Layout, best: Outcome) -> bool:
    shares = _unexplained(best)
    if layout.order <= best.layout.order:
        return layout.time_dependent and max(shares) > _NEEDS_TIME
    may_be_curve_fit = layout.time_dependent == best.layout.time_dependent and _is_contrived(best)
    # A velocity is missing only if no state's rate is explained without one.
    return min(shares) > _NEEDS_VELOCITY or may_be_curve_fit


def is_better(rival: Outcome, best: Outcome) -> bool:
    """Whether `rival` removes most of a misfit or is far shorter, and not merely by its freedom."""
    record, estimate = rival.record, rival.choice.fit.estimate
    walks = (is_like_random_walk(record, estimate, equation) for equation in record.roles.unknown)
    if not _is_resolved(rival) or any(walks):
        return False
    if _CLEARLY_BETTER * max(_unexplained(rival)) < max(_unexplained(best)):
        return True
    is_curve_fit = rival.layout.order > best.layout.order and _is_contrived(best)
    return is_curve_fit and _length(rival) < _length(best) - _CLEARLY_SHORTER


def _is_contrived(outcome: Outcome) -> bool:
    """Enough functions of the time, or of position on a single run, follow any motion."""
    record, model = outcome.record, outcome.choice.fit.estimate.model
    if record.roles.clock is not None:
        timed = (
            [f for f in adjustable(s.terms) if record.roles.clock in f.variables] for s in model
        )
        return max(map(len, timed)) > _MOST_DRIVES
    if len(outcome.layout.runs.pieces) > 1 or len(model) > _MOST_STATES_ON_A_CURVE:
        return False
    if max(_unexplained(outcome)) > _NEEDS_TIME:
        return False
    return any(
        len(side.terms) + len(adjustable(side.terms)) > 2
        and any(factor.shape is not VARIABLE for term in side.terms for factor in term)
        for side in model
    )


def _length(outcome: Outcome) -> float:
    """Nats for the equations, the starting velocities, and what the trajectories miss."""
    record, estimate, costs = outcome.record, outcome.choice.fit.estimate, Costs(outcome.record)
    nats = costs.model(
        (equation, estimate.model[equation].terms) for equation in record.roles.unknown
    )
    nats += costs.number * len(record.roles.given) * len(record.stretches)
    for state, share in zip(record.roles.states, _unexplained(outcome), strict=False):
        observed = record.observed[state]
        miss = np.mean((observed - estimate.states[state]) ** 2) + 1e-300
        miss += max(share, _NEGLIGIBLE) ** 2 * observed.var()
        # The two orders may have been thinned differently, so the whole row count serves both.
        nats += outcome.details.rows / 2 * np.log(miss)
    return float(nats)


def _unexplained(outcome: Outcome) -> list[float]:
    return list(unexplained_shares(outcome.record, outcome.choice.fit.estimate).values())


def _is_resolved(outcome: Outcome) -> bool:
    """False if hidden velocities settle within one sample, when they could explain anything."""
    record, estimate = outcome.record, outcome.choice.fit.estimate
    if not record.roles.given:
        return True
    _, jacobian = record.values(estimate.states).slopes(estimate.model, record.size * record.noisy)
    rates = np.abs(
        jacobian[:, record.roles.unknown, record.roles.states[len(record.roles.given) :]]
    )
    # Damping that changes sign in time can magnify noise into any shape, so it must be slower yet.
    fastest = 0.7 if outcome.layout.time_dependent else 2.0
    return bool(np.median(rates.max(axis=1)) * np.median(record.fine.duration) < fastest)
