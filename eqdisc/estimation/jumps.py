"""The place of a step, which no slope points to, by scans of the cost."""

from collections.abc import Iterator

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.estimation.draws import Draws
from eqdisc.estimation.problem import Estimation, Optimum, lineariser
from eqdisc.model import anatomy_of
from eqdisc.noise import Whitener
from eqdisc.observation import RowObservation
from eqdisc.solvers.levenberg import projected

_POINTS = 41
_MOST_SCANS = 16
_ENTRIES = 4_000_000
_LIKELY = 12.0
"""The nats within which the places of a scan still count."""


def with_jumps_placed(problem: Estimation, whitener: Whitener, optimum: Optimum) -> Optimum:
    """Each step in the middle of the gap between rows that suits it best."""
    for position in _jumps(problem) if optimum.cost < np.inf else ():
        places, costs = _scanned(problem, whitener, optimum.values, position)
        values = optimum.values.copy()
        is_best = costs <= costs.min() * (1 + 1e-9) + 1e-20 * costs[np.isfinite(costs)].max()
        values[position] = np.median(places[is_best])
        moved = problem.refined(whitener, values)
        optimum = (
            moved if moved.cost <= optimum.cost * (1 + 1e-9) + 1e-20 * costs.max() else optimum
        )
    return optimum


def jump_errors(
    problem: Estimation, whitener: Whitener, values: Floats, slopes: Floats, variance: float
) -> Iterator[tuple[int, float]]:
    """Each constant that has no slope, with the deviation of the places that the rows allow."""
    for position in _jumps(problem):
        if not slopes[position].any():
            places, costs = _scanned(problem, whitener, values, position)
            noise = 2 * variance + 1e-20 * costs[np.isfinite(costs)].max() + 1e-300
            shares = np.exp((costs.min() - costs) / noise)
            yield (
                position,
                float(np.average((places - values[position]) ** 2, weights=shares) ** 0.5),
            )


def _jumps(problem: Estimation) -> list[int]:
    rows = problem.observation
    if not isinstance(rows, RowObservation) or {"heaviside", "sign"}.isdisjoint(
        rows.model.program.functions
    ):
        return []
    return [rows.model.constants.index(name) for name in anatomy_of(rows.model).jumps]


def _scanned(
    problem: Estimation, whitener: Whitener, values: Floats, position: int
) -> tuple[Floats, Floats]:
    """Evenly spaced values of one constant and their costs, zoomed in until many are likely."""
    rows = problem.observation
    assert isinstance(rows, RowObservation)
    linearised, points = lineariser(rows, whitener), np.tile(values, (_POINTS, 1))
    drawn = Draws(rows.explicit(), 0).redrawn(np.tile(values, (200, 1)), [position])[:, position]
    centre, reach = values[position], float(np.ptp(np.quantile(drawn, [0.25, 0.75])))
    parts = min(_POINTS, 1 + _POINTS * len(rows.observed) // _ENTRIES)
    for _ in range(_MOST_SCANS):
        points[:, position] = centre + reach * np.linspace(-1, 1, _POINTS)
        points = rows.unknowns.clipped(points)
        found = [
            projected(linearised, part, rows.unknowns)[1] for part in np.array_split(points, parts)
        ]
        places, costs = points[:, position], np.concatenate(found)
        rounding = 1e-20 * costs[np.isfinite(costs)].max(initial=0.0)
        likely = places[costs <= costs.min() * (1 + 2 * _LIKELY / len(rows.observed)) + rounding]
        if np.ptp(likely) > reach:
            break
        centre, reach = places[costs.argmin()], np.ptp(likely) + 2.5 * reach / _POINTS
    return places, costs
