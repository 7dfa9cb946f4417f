"""Starting values for the constants of differential equations, from the data alone.

Some come from matching the right sides to the rates of smoothed states, which needs every state
to be measured. The others are drawn at the sizes that make each term matter within the run. The
best are refined on the beginning of the runs, and then on more and more of them, since over many
swings a wrong frequency gives a fit no slope to follow.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.estimation import Estimation, best_constants
from eqdisc.model import Model, anatomy_of
from eqdisc.noise import Whitener
from eqdisc.observation import RowObservation
from eqdisc.observation.smoothing import crossings, local_fit
from eqdisc.observation.trajectories import Effort, Run, TrajectoryObservation
from eqdisc.solvers.levenberg import minimise
from eqdisc.terms import names_in

_DRAWS_PER_CONSTANT, _REFINED, _ROUNDS = 30, 6, 4
# Drawn sizes spread over this many e-folds to each side, and this share of them is negative.
_SPREAD, _NEGATIVE = 1.2, 0.1
_ROUGH, _PATIENCE = 1e-5, 5000
# A search is over once this many starts have reached the best fit.
_CONFIRMATIONS = 3


def best_start(observation: TrajectoryObservation, given: Floats, seed: int) -> Floats:
    """The best optimum found, roughly. `given` is NaN for a constant that has no start."""
    rough = replace(observation, effort=Effort(_ROUGH, _PATIENCE))
    swings = max(crossings(values) for run in rough.runs for values in run.observed if len(values))
    shares = 2.0 ** -np.arange(int(np.log2(max(swings / 1.5, 1))), -1, -1)
    stages = [rough.beginning(share, len(given) + 3) for share in shares]
    guess, random = _read_off(rough, given), np.random.default_rng(seed)
    matched = [np.where(np.isnan(given), own, given) for own in _matched(rough, guess, seed)]
    found, costs = np.zeros((0, len(given))), np.zeros(0)
    for number in range(_ROUNDS):
        points = _drawn(rough, guess, max(swings, 1), random)
        misses = np.sum(stages[0].weighted(points, np.arange(0)) ** 2, axis=(1, 2))
        points = np.vstack([*matched[: 1 - number], points[np.argsort(misses)[:_REFINED]]])
        for position, stage in enumerate(stages):
            points, reached, _ = minimise(
                stage.weighted, points, rough.unknowns, steps=25, tolerance=_ROUGH
            )
            if position < len(stages) - 1:
                points = points[np.argsort(reached)[: max(len(points) - 2, _CONFIRMATIONS)]]
        found, costs = np.vstack([found, points]), np.r_[costs, reached]
        exact = _ROUGH**2 * 1e2 * np.sum((rough.observed * rough.roots) ** 2)
        is_best = costs <= 1.01 * costs.min() + exact
        if np.isfinite(costs.min()) and is_best.sum() >= _CONFIRMATIONS:
            break
    # Of equal fits, people write the one with positive constants.
    return np.asarray(found[np.lexsort([costs, (found < 0).sum(axis=1), ~is_best])[0]])


def _measured_states(observation: TrajectoryObservation, run: Run) -> dict[str, Floats]:
    """Smoothed at the run's times: the states that were measured, and the rates of all those."""
    dynamics = observation.dynamics
    found: dict[str, Floats] = {}
    rates = dict(zip(dynamics.states, dynamics.rates, strict=True))
    for output, rows, values in zip(dynamics.outputs, run.rows, run.observed, strict=True):
        places, groups = np.unique(rows, return_inverse=True)
        if output.is_Symbol and len(places) > 3:
            times, means = run.times[places], np.bincount(groups, values) / np.bincount(groups)
            width = max(len(times) // (4 * crossings(means) + 4), 5)
            value, rate = (local_fit(times, means, width, 3, order)[0] for order in (0, 1))
            series = {output.name: value, f"{output}'": rate}
            if str(velocity := rates[output.name]) in rates and velocity not in dynamics.outputs:
                series[str(velocity)] = rate
                series[f"{velocity}'"] = local_fit(times, rate, width, 3, 1)[0]
            found |= {name: np.interp(run.times, times, own) for name, own in series.items()}
    return found


def _read_off(observation: TrajectoryObservation, given: Floats) -> Floats:
    """The starts, with the initial values that the first rows show."""
    guess, dynamics = given.copy(), observation.dynamics
    for run in observation.runs:
        states = _measured_states(observation, run)
        for state, start in zip(dynamics.states, dynamics.starts, strict=True):
            if state in states and str(start) in dynamics.constants:
                place = run.places[dynamics.constants.index(str(start))]
                if np.isnan(guess[place]):
                    guess[place] = states[state][0]
                    is_positive = np.median(states[state]) > 0 and not crossings(states[state]) > 2
                    if (
                        is_positive
                        and guess[place] <= 0
                        and states[state].min() > -0.1 * states[state].max()
                    ):
                        guess[place] = 1e-3 * states[state].max()  # Growth needs a seed.
    return guess


def _balance(observation: TrajectoryObservation, equations: list[int]) -> Model:
    """Some right sides as one model, each times a weight that is named by its number."""
    dynamics = observation.dynamics
    addends = [(e, part) for e in equations for part in sp.Add.make_args(dynamics.rates[e])]
    expr = sp.Add(*(sp.Symbol(f"\n{equation}") * part for equation, part in addends))
    return Model(expr, tuple(name for name in dynamics.constants if name in names_in(expr)))


def _matched(observation: TrajectoryObservation, guess: Floats, seed: int) -> Iterator[Floats]:
    """The constants that give the smoothed rates, if that decides all that are open."""
    dynamics, point = observation.dynamics, guess.copy()
    for run in observation.runs:
        states = _measured_states(observation, run)
        hidden = set(dynamics.states) - states.keys()
        pairs = enumerate(zip(dynamics.states, dynamics.rates, strict=True))
        equations = [e for e, (s, rate) in pairs if s not in hidden and not hidden & names_in(rate)]
        model = _balance(observation, equations)
        places = run.places[[dynamics.constants.index(name) for name in model.constants]]
        if not np.isnan(point[places]).any():
            continue
        states |= {name: np.array([*map(f, run.times)]) for name, f in run.inputs.items()}
        states[dynamics.time] = run.times
        inputs = {name: np.tile(own, len(equations)) for name, own in states.items()}
        rates = np.array([states[f"{dynamics.states[equation]}'"] for equation in equations])
        scales = np.abs(rates).max(axis=1, keepdims=True) + 1e-300
        for equation, weights in zip(equations, np.eye(len(equations)) / scales, strict=True):
            inputs[f"\n{equation}"] = np.repeat(weights, len(run.times))
        limits = zip(
            *(own[places] for own in (observation.unknowns.lower, observation.unknowns.upper)),
            strict=True,
        )
        model = replace(
            model, bounds=dict(zip(model.constants, limits, strict=True)), given=run.given
        )
        inputs = {name: own for name, own in inputs.items() if name in names_in(model.expr)}
        problem = Estimation(
            RowObservation(model, inputs, (rates / scales).ravel()), point[places], seed=seed
        )
        point[places] = best_constants(problem, Whitener()).values
    if np.isfinite(point).all():
        yield point


def _drawn(
    observation: TrajectoryObservation, guess: Floats, swings: int, random: np.random.Generator
) -> Floats:
    """Points at which every term, on its own, would change its state by about its size."""
    dynamics, count = (
        observation.dynamics,
        _DRAWS_PER_CONSTANT * len(observation.dynamics.constants),
    )
    points = np.tile(guess, (count, 1))
    paces = np.log(swings) + random.uniform(0, 3, count)
    for run in observation.runs:
        span, sizes = np.ptp(run.times), dict(zip(dynamics.states, np.log(run.sizes), strict=True))
        model = _balance(observation, list(range(len(sizes))))
        expr = model.expr
        logs = {f"\n{e}": np.log(span) - paces - size for e, size in enumerate(sizes.values())}
        # An output, or an initial value, over its own size is about 1 too.
        ends = [
            *zip(
                dynamics.outputs,
                (np.abs(own).max(initial=1e-300) for own in run.observed),
                strict=True,
            )
        ]
        for number, (side, size) in enumerate(
            [*ends, *zip(dynamics.starts, run.sizes, strict=True)]
        ):
            expr += sp.expand_mul(sp.Symbol(f"\n\n{number}") * side, deep=False)
            logs[f"\n\n{number}"] = -np.log(size)
        logs |= sizes | {dynamics.time: np.log(span) - paces}
        logs |= {name: np.log(abs(value) or 1.0) for name, value in run.given.items()}
        for name, signal in run.inputs.items():
            logs[name] = np.log(max(abs(signal(time)) for time in run.times) or 1.0)
        anatomy = anatomy_of(Model(expr, dynamics.constants))
        known = np.array([np.broadcast_to(logs[name], count) for name in anatomy.others])
        values = (anatomy.sizes[:, :-2] @ known + anatomy.sizes[:, -1:]).T
        values = np.exp(values + _SPREAD * random.normal(size=values.shape))
        values *= np.where(random.random(values.shape) < _NEGATIVE, -1, 1)
        is_open = np.isnan(points[:, run.places])
        points[:, run.places] = np.where(is_open, values, points[:, run.places])
    lower, upper = observation.unknowns.lower, observation.unknowns.upper
    inside = lower + (upper - lower) * random.random(points.shape)
    beside = np.where(np.isfinite(lower), lower + np.abs(points), upper - np.abs(points))
    instead = np.where(np.isfinite(inside), inside, beside)
    return np.where((lower <= points) & (points <= upper), points, instead)
