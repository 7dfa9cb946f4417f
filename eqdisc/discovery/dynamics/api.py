"""`discover_dynamics` and `dynamics_stability`: differential equations from time series."""

from typing import Any, Unpack

import numpy as np

from eqdisc.analysis import ByTarget, Stability
from eqdisc.discovery.dynamics.fits.drift import is_like_random_walk, unexplained_shares
from eqdisc.discovery.dynamics.invariants import invariant_notes
from eqdisc.discovery.dynamics.patchwork import TOLERANCE
from eqdisc.discovery.dynamics.procedure import Procedure
from eqdisc.discovery.dynamics.records.reading import DynamicsOptions, read_runs
from eqdisc.discovery.dynamics.results import Outcome
from eqdisc.equations import DynamicalSystem, Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import excluded_notes, listed
from eqdisc.fitting.review.notes import dropped_notes
from eqdisc.solvers import BestSubset, Solver

# Below this share of a rate, a misfit is no more than a simulation's tolerance leaves.
_WORTH_A_NOTE = 1e-4
_WINDOWS = 30


def discover_dynamics(
    runs: Any,
    time: str | None = "t",
    library: Any = None,
    solver: Solver | None = None,
    **options: Unpack[DynamicsOptions],
) -> DynamicalSystem:
    """Find the differential equations, or the map, that time series obey.

    Terms are proposed on a whitened weak form, which needs no derivative of the data. The leading
    models are then fitted as trajectories, and the one with the shortest description wins: the
    residuals' code length plus a cost for each term and constant. Nothing needs tuning.

    Args:
        runs: A table, or a list of tables with the same columns. They may differ in length, in
            units and in sampling, and may have gaps.
        time: The name of the time column. A map can do without one.
        library: The candidate terms, or a mapping from each state to its own. By default
            polynomial, trigonometric, rational, exponential and saturating terms are tried.
        solver: Chooses the terms in place of the description length, such as ``eq.Lasso()``.

    Keyword Args:
        states: The columns to explain; by default all numeric ones without another role.
        inputs: Columns that drive the system and get no equation. They are taken as exact.
        run: A column whose values divide a table into runs.
        order: 2 finds x'' from positions alone, in terms of x and ``x_dot``. By default it is
            tried when no first-order system explains the runs.
        time_dependent: Whether terms may contain the time. By default, only if they must.
        discrete: Find a map from each row to the next.
        derivatives: The column that holds each state's measured derivative.
        constraints: As in ``fit``. A state's name stands for its right side, so ``"S + I + R = 0"``
            conserves the total.

    >>> t = np.linspace(0, 8, 100)
    >>> print(discover_dynamics({"t [s]": t, "x [m]": 3 * np.exp(-t / 2)}, time="t")["x"].expr.n(4))
    -0.5*x
    """
    read = read_runs(runs, time, options)
    with np.errstate(all="ignore"):
        outcome = Procedure(read, library, solver, options).outcome()
        shared = _shared_notes(outcome, options)
        return DynamicalSystem(_reviewed(outcome, e, shared) for e in outcome.layout.lefts)


def dynamics_stability(
    runs: Any,
    time: str | None = "t",
    library: Any = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    seed: int = 0,
    **options: Unpack[DynamicsOptions],
) -> ByTarget[Stability]:
    """For each state, how often each term is chosen when windows of the runs are resampled.

    The arguments are those of ``discover_dynamics``. Each resample repeats the choice of terms
    with ``solver``, best subset by default, and with the constraints. Without a library the
    candidates are the cubic monomials and the terms that ``discover_dynamics`` finds.

    >>> t = np.linspace(0, 8, 100)
    >>> run = {"t": t, "x": np.exp(-t) + np.random.default_rng(0).normal(0, 0.002, 100)}
    >>> dynamics_stability(run, "t", ["1", "x", "x**2"], resamples=20)["x"].frequency["x"]
    1.0
    """
    for name, value, least in (("resamples", resamples, 1), ("seed", seed, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise EqdiscError(f"{name} must be a whole number from {least} up, not {value!r}.")
    read = read_runs(runs, time, options)
    with np.errstate(all="ignore"):
        vocabulary, problem = Procedure(read, library, solver, options).library_problem()
        solver, random = solver or BestSubset(effort=0), np.random.default_rng(seed)
        windows = min(_WINDOWS, problem.rows)
        window_of_row = np.arange(problem.rows) * windows // problem.rows
        counts = random.multinomial(windows, np.full(windows, 1 / windows), resamples)
        # The last row is the limit of the data's precision, which every resample shares.
        weights = np.column_stack([counts[:, window_of_row[:-1]], np.ones(resamples)])
        draws = np.array([problem.coefficients(problem.solve(solver, row)) for row in weights])
        chosen = problem.coefficients(problem.solve(solver))

    layout, bound = vocabulary.layout, vocabulary.bound
    results = {}
    for place, (equation, left) in enumerate(layout.lefts.items()):
        own = list(vocabulary.allowed[equation])
        results[left.target] = Stability(
            left.target,
            tuple(bound.terms[term] for term in own),
            draws[:, place, own],
            [(left.unit(layout.units) / bound.term_units[term]).reduced for term in own],
            tuple(bound.terms[term] for term in np.flatnonzero(chosen[place])),
            method="windows of the runs",
            notes=(*read.notes, *excluded_notes(vocabulary.excluded)),
        )
    return ByTarget(results)


def _shared_notes(outcome: Outcome, options: DynamicsOptions) -> list[str]:
    layout, details = outcome.layout, outcome.details
    notes = [*layout.runs.notes, *dropped_notes(details.dropped, details.rows)]
    notes += excluded_notes(details.excluded) + invariant_notes(layout, outcome.record)
    if layout.order == 2 and options.get("order") is None:
        pairs = zip(layout.velocities, layout.runs.states, strict=True)
        meanings = listed([f"{velocity} is the rate of {state}" for velocity, state in pairs])
        notes.append(f"The equations are of second order; {meanings}.")
    if not details.converged:
        notes.append("The solver did not converge, so the numbers may be off the optimum.")
    return notes


def _reviewed(outcome: Outcome, equation: int, shared: list[str]) -> Equation:
    notes, rivals = list(shared), outcome.rivals(equation)
    record, estimate = outcome.record, outcome.choice.fit.estimate
    share = unexplained_shares(record, estimate)[equation]
    target = outcome.layout.lefts[equation].target
    varies = np.ptp(record.observed[outcome.layout.names.index(target)]) > 0
    if varies and not estimate.model[equation].terms:
        hint = " If the rows are steps of a map, pass discrete=True." * record.roles.is_flow
        notes.append(f"No term explains the changes in {target} better than chance would.{hint}")
    if is_like_random_walk(record, estimate, equation):
        notes.append(f"A random walk describes {target} as well, so its equation may be chance.")
    if share > _WORTH_A_NOTE:
        percent = float(f"{100 * min(share, 1):.2g}")
        notes.append(
            f"Measurement noise does not explain a misfit of about {percent:g}% of the signal. "
            "A term, a state or an input may be missing, or the system is randomly disturbed; "
            "simulations will drift away from the runs."
        )
    if rivals:
        notes.append(f"The runs do not rule out {rivals[0]}. Runs from other starts could decide.")
    if outcome.detailed is not None:
        rivals.append(outcome.detailed.equation(equation))
        notes.append(
            "No short equations fit to within the noise, so effects below about "
            f"{TOLERANCE:.0%} of the states' spread were left out. The last alternative has them."
        )
    return outcome.equation(equation).replace(notes=notes, alternatives=rivals)
