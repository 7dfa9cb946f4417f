"""From starts, if any, to the best fit of written equations, with a weight for each column."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Estimation, Fit, estimate
from eqdisc.fitting.dynamics.problem import DynamicsFit
from eqdisc.fitting.dynamics.starts import best_start
from eqdisc.fitting.options import Options, assumptions_of
from eqdisc.observation.trajectories import Effort, TrajectoryObservation

# The errors of the integrator's steps add up to about so many of them.
_ACCUMULATION = 10.0
_FOR_EXACT_DATA = Effort(1e-12)
# Columns of one dimension count alike, as in plain least squares, unless their sizes or their
# scatters differ by more than these factors.
_LIKE_SIZE, _LIKE_SCATTER = 100.0, 5.0
_REWEIGHTINGS = 3
# From the user's starts, a fit that leaves this share of the variation is searched afresh.
_POOR = 0.05


def best_fit(planned: DynamicsFit, start: Floats, options: Options) -> Fit:
    """`start` is NaN for each constant that has none."""
    plain, assumptions = planned.observation, assumptions_of(options, reweights=False)
    scales = _scales(planned, plain.observed * plain.roots, _LIKE_SIZE)
    observation = replace(plain, roots=plain.roots / scales)

    def fitted(own: TrajectoryObservation, values: Floats) -> Fit:
        accuracy = _ACCUMULATION * own.effort.tolerance
        problem = Estimation(own, values, is_declared=planned.is_declared, accuracy=accuracy)
        return estimate(problem, assumptions)

    columns = _by_output(planned, observation.observed * observation.roots)
    variation, fit = sum(np.var(column) * len(column) for column in columns if len(column)), None
    for values in _starts(observation, start, options.get("seed", 0)):
        with suppress(EqdiscError):
            other = fitted(observation, values)
            if fit is None or other.optimum.cost < 0.99 * fit.optimum.cost:
                fit = other
        if fit is not None and fit.optimum.cost <= _POOR * variation:
            break
    if fit is None:
        raise EqdiscError(
            "No values were found for which the equations can be solved over the whole run. Check "
            "their signs and the initial values, or give starts."
        )
    for _ in range(_REWEIGHTINGS):
        errors = (plain.observed - fit.residuals.prediction) * plain.roots
        wanted = _scales(planned, errors * fit.applied.keeps(fit.residuals.numbers), _LIKE_SCATTER)
        if np.ptp(np.log(wanted / scales)) < 0.1 or fit.residuals.is_exact:
            break
        scales, observation = wanted, replace(plain, roots=plain.roots / wanted)
        fit = fitted(observation, fit.values)
    if fit.residuals.is_exact:
        with suppress(EqdiscError):
            fit = fitted(replace(observation, effort=_FOR_EXACT_DATA), fit.values)
    return fit


def _starts(observation: TrajectoryObservation, given: Floats, seed: int) -> Iterator[Floats]:
    """The user's, completed if need be, and then the best that owes nothing to them."""
    yield best_start(observation, given, seed) if np.isnan(given).any() else given
    if np.isfinite(given).any():
        yield best_start(observation, np.full(len(given), math.nan), seed)


def _by_output(planned: DynamicsFit, values: Floats) -> list[Floats]:
    return [values[planned.outputs == place] for place in range(len(planned.written.outputs))]


def _scales(planned: DynamicsFit, values: Floats, alike: float) -> Floats:
    """For each row, the size of its column's values, or one size for columns that are alike."""
    if planned.is_declared or len(planned.written.outputs) == 1:
        return np.ones(len(values))
    sizes = np.array(
        [math.sqrt(own @ own / max(len(own), 1)) for own in _by_output(planned, values)]
    )
    units = [law.unit for law in planned.written.outputs]
    for dimension in {unit.dimension for unit in units}:
        group = [place for place, unit in enumerate(units) if unit.dimension == dimension]
        factors = np.array([units[place].scale for place in group])
        common = sizes[group] * factors
        common[common == 0] = common.max() or 1.0
        sizes[group] = (common.max() if common.max() < alike * common.min() else common) / factors
    return np.asarray(sizes[planned.outputs])
