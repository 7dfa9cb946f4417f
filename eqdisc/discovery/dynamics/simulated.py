"""A discovered system run through an integrator: the last word on its constants and its errors."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.trajectory import row_errors
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.equations import DynamicalSystem, Metrics, signal
from eqdisc.observation.trajectories import Dynamics, Effort, Run, TrajectoryObservation
from eqdisc.solvers.levenberg import Unknowns, minimise

# Up to this many rows, the error of quadrature can matter, and a fit by simulation is quick.
_MOST_REFITTED = 400
# A simulation with up to this many times the squares of the fitted trajectories is as good.
_AS_GOOD = 1.2
_EFFORT = Effort(1e-10, 30_000_000)


def simulated_system(outcome: Outcome) -> DynamicalSystem:
    """The equations, each with the errors of its state's simulation from a fitted start."""
    system = DynamicalSystem(map(outcome.equation, outcome.layout.lefts))
    laws, record = list(system.values()), outcome.record
    if not record.roles.is_flow:
        pairs = zip(laws, *row_errors(record, outcome.fit.estimate.model), strict=True)
        return DynamicalSystem(
            law.replace(metrics=Metrics.of(left, miss, law.unit)) for law, left, miss in pairs
        )

    observation, names, point = _observation(outcome, system)
    every, nothing = np.arange(len(point)), np.arange(0)
    predicted = observation.linearised(point[None], nothing)[0, 0]
    squares = np.sum(((observation.observed - predicted) * observation.roots) ** 2)
    is_free = outcome.details.solver == "description length"
    if (
        is_free
        and len(predicted) <= _MOST_REFITTED
        and not squares < _AS_GOOD * outcome.fit.squares
    ):
        rough = replace(observation, effort=Effort())
        [found], [cost], _ = minimise(
            rough.weighted, point[None], rough.unknowns, steps=20, tolerance=1e-6
        )
        if cost < 2 * _AS_GOOD * outcome.fit.squares:
            predicted = observation.linearised(found[None], every)[0, -1]
            values = dict(zip(names, found.tolist(), strict=False))
            for place, renamed in enumerate(system.distinctly_named()):
                old = zip(laws[place].constants.items(), renamed.constants, strict=True)
                constants = {
                    name: replace(own, magnitude=values.get(new, own.magnitude))
                    for (name, own), new in old
                }
                laws[place] = laws[place].replace(constants=constants)

    errors = np.nan_to_num(
        observation.observed - predicted, nan=np.inf, posinf=np.inf, neginf=np.inf
    )
    states = np.concatenate(
        [np.repeat(np.arange(len(laws)), len(run.times)) for run in observation.runs]
    )
    for place, law in enumerate(laws):
        own, unit = states == place, law.symbol_units[law.target]
        laws[place] = law.replace(metrics=Metrics.of(observation.observed[own], errors[own], unit))
    return DynamicalSystem(laws)


def _observation(
    outcome: Outcome, system: DynamicalSystem
) -> tuple[TrajectoryObservation, list[str], Floats]:
    """The runs as far as the record goes, the fitted constants, and their values and the starts."""
    layout, record, laws = outcome.layout, outcome.record, system.distinctly_named()
    constants = {name: own for law in laws for name, own in law.constants.items()}
    names = [name for name, own in constants.items() if own.exact is None]
    given = {name: own.magnitude for name, own in constants.items() if own.exact is not None}
    starts = [f"{state}\n0" for state in system.states]
    dynamics = Dynamics(
        system.states,
        system.time,
        tuple(system.first_order({law.target: law.form for law in laws})),
        tuple(map(sp.Symbol, starts)),
        tuple(map(sp.Symbol, system)),
        (*names, *starts),
    )
    point, states = [constants[name].magnitude for name in names], list(record.roles.states)
    runs, roots, firsts = [], [], np.flatnonzero(np.r_[True, ~record.linked])
    for number, group in groupby(zip(record.stretches, firsts, strict=True), lambda p: p[0].number):
        stretches, [first, *_] = zip(*group, strict=True)
        piece, judged = layout.runs.pieces[number], np.concatenate([s.time for s in stretches])
        piece = piece.part((judged[0] <= piece.time) & (piece.time <= judged[-1]))
        columns = dict(zip(layout.names, piece.values, strict=False))
        inputs = {n: signal(columns[n], piece.time, layout.units[n], n) for n in system.inputs}
        places = np.r_[: len(names), len(point) : len(point) + len(states)]
        rows, observed = [np.arange(len(piece.time))] * len(laws), list(piece.values[: len(laws)])
        runs.append(Run(piece.time, rows, observed, places, record.size[states], given, inputs))
        variances = np.hstack([stretch.variance[: len(laws)] for stretch in stretches])
        roots += [np.interp(piece.time, judged, own + 1e-300) ** -0.5 for own in variances]
        point += outcome.fit.estimate.states[states, first].tolist()
    unknowns = Unknowns.free(len(point))
    observation = TrajectoryObservation(dynamics, runs, unknowns, np.concatenate(roots), _EFFORT)
    return observation, names, np.array(point)
