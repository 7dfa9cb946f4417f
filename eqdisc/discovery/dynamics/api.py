"""`discover_dynamics` and `dynamics_stability`: differential equations from time series."""

from typing import Any, Unpack

import numpy as np

from eqdisc.analysis import ByTarget, Stability
from eqdisc.discovery.dynamics.procedure import DynamicsProcedure
from eqdisc.discovery.dynamics.records.reading import DynamicsOptions, read_runs
from eqdisc.discovery.dynamics.review import reviewed
from eqdisc.equations import DynamicalSystem
from eqdisc.errors import EqdiscError
from eqdisc.fitting import excluded_notes
from eqdisc.progress import progress_bar
from eqdisc.solvers import BestSubset, Solver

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
    models and the textbook laws are then simulated, and the one with the shortest description
    wins: its miss, allowing for a small systematic departure, plus a cost for each term.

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
        sigma: As in ``Options``, as are ``weights``, ``keep_outliers`` and ``progress``. It sets
            the weights of the rows; the level of the noise is read from the runs.

    >>> t = np.linspace(0, 8, 100)
    >>> print(discover_dynamics({"t [s]": t, "x [m]": 3 * np.exp(-t / 2)}, time="t")["x"].expr.n(4))
    -0.5*x
    """
    read = read_runs(runs, time, options)
    with progress_bar("Searching", options.get("progress")), np.errstate(all="ignore"):
        outcome = DynamicsProcedure(read, library, solver, options).outcome()
        return reviewed(outcome, options.get("order") is None)


def dynamics_stability(
    runs: Any,
    time: str | None = "t",
    library: Any = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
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
    if not isinstance(resamples, int | np.integer) or resamples < 1:
        raise EqdiscError(f"resamples must be a whole number from 1 up, not {resamples!r}.")
    read = read_runs(runs, time, options)
    with np.errstate(all="ignore"):
        vocabulary, problem = DynamicsProcedure(read, library, solver, options).library_problem()
        solver, random = (
            solver or BestSubset(effort=0),
            np.random.default_rng(options.get("seed", 0)),
        )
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
