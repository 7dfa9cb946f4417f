"""eqdisc beside its peers: from arrays to a fitted model, once both answers prove right."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import abess
import lmfit
import numpy as np
import pysindy
from scipy.integrate import odeint
from sklearn.linear_model import LassoCV
from sklearn.preprocessing import PolynomialFeatures

import eqdisc as eq
from benchmarks.speed.common import (
    TRUE_TERMS,
    duration,
    lorenz,
    names,
    print_header,
    print_row,
    seconds,
    sparse_problem,
    table,
)

Job = Callable[[], set[str]]
"""Fits a model and returns the terms that weigh in it."""


def ours(x: np.ndarray, y: np.ndarray, solver: Any = None, read_notes: bool = False) -> set[str]:
    law = eq.fit(table(x, y), "y", eq.polynomial(names(x.shape[1]), 3), solver)
    if isinstance(solver, eq.BestSubset):
        assert law.details.proved
    if read_notes:
        assert law.notes
    return weighty(law.terms, law.values.values())


def weighty(terms: Any, weights: Any) -> Any:
    """Lazy, so that naming the terms is not timed."""
    return (
        str(t).replace("^", "**").replace(" ", "*")
        for t, w in zip(terms, weights, strict=True)
        if abs(w) > 0.05
    )


def sindy(x: np.ndarray, y: np.ndarray, optimizer: Callable[[], Any]) -> set[str]:
    model = pysindy.SINDy(optimizer=optimizer(), feature_library=pysindy.PolynomialLibrary(3))
    model.fit(x, t=1.0, x_dot=y[:, None])
    return weighty(later(model.get_feature_names), model.coefficients()[0])


def on_columns(x: np.ndarray, y: np.ndarray, estimator: Callable[[], Any]) -> set[str]:
    features = PolynomialFeatures(3, include_bias=False, order="F")
    model = estimator().fit(features.fit_transform(x), y)
    return weighty(later(features.get_feature_names_out), model.coef_)


def later(listing: Callable[[], Any]) -> Any:
    yield from listing()


def stability(x: np.ndarray, y: np.ndarray) -> set[str]:
    found = eq.stability(table(x, y), "y", eq.polynomial(names(x.shape[1]), 3), resamples=100)
    return weighty(found.frequency, (share > 0.9 for share in found.frequency.values()))


def compare(
    job: str, own: Job, peers: dict[str, Job], expected: set[str] | None = TRUE_TERMS
) -> None:
    for run in (own, *peers.values()):
        answer = run()
        assert expected is None or set(answer) == expected, job
    own_time, *peer_times = seconds(own, *peers.values())
    for peer, peer_time in zip(peers, peer_times, strict=True):
        ratio = f"{peer_time / own_time:.3g}×"
        print_row([job, duration(own_time), peer, duration(peer_time), ratio])


def large_fits() -> None:
    x, y = sparse_problem(100_000, 10)
    peers = {
        "PySINDy STLSQ": partial(sindy, x, y, pysindy.STLSQ),
        # Told that few terms suffice; its default range of sizes takes many minutes here.
        "abess": partial(on_columns, x, y, partial(abess.LinearRegression, support_size=range(9))),
    }
    compare("Default `fit`, 100,000 × 286", partial(ours, x, y), peers)
    columns = PolynomialFeatures(3, order="F").fit_transform(x)
    compare(
        "The same", partial(ours, x, y), {"One Gram product": lambda: columns.T @ columns}, None
    )
    peers = {"scikit-learn `LassoCV`": partial(on_columns, x, y, LassoCV)}
    compare("Cross-validated lasso, same size", partial(ours, x, y, eq.Lasso()), peers)


def small_fits() -> None:
    x, y = sparse_problem(10_000, 5)

    def ensemble() -> Any:
        return pysindy.EnsembleOptimizer(pysindy.STLSQ(), bagging=True, n_models=100)

    peers = {"PySINDy ensemble of 100": partial(sindy, x, y, ensemble)}
    compare("`stability`, 100 resamples, 10,000 × 56", partial(stability, x, y), peers)
    x, y = sparse_problem(2000, 5)
    peers = {"PySINDy MIOSR on Gurobi": partial(sindy, x, y, partial(pysindy.MIOSR, 4))}
    compare("Proved best 4 terms, 2,000 × 56", partial(ours, x, y, eq.BestSubset(4)), peers)
    x, y = sparse_problem(200, 3)
    peers = {"PySINDy STLSQ": partial(sindy, x, y, pysindy.STLSQ)}
    compare("Default `fit`, 200 × 20", partial(ours, x, y), peers)
    compare("The same, reading its notes", partial(ours, x, y, read_notes=True), peers)


def decay(t: np.ndarray, a: float, k: float, b: float) -> np.ndarray:
    return a * np.exp(-k * t) + b


def formulas() -> None:
    model, start = lmfit.Model(decay), {"a": 1.0, "k": 1.0, "b": 0.5}
    for rows in (100, 1_000_000):
        t = np.linspace(0, 10, rows)
        y = decay(t, 3, 0.7, 1) + np.random.default_rng(1).normal(0, 0.05, rows)
        own = partial(eq.fit_formula, {"t": t, "y": y}, "y", "a*exp(-k*t) + b", start)
        peer = partial(model.fit, y, t=t, **start)
        np.testing.assert_allclose(own().values["k"], peer().params["k"].value, rtol=1e-5)
        job = f"`fit_formula`, a decay with starts, {rows:,} rows"
        compare(job, own, {"lmfit `Model.fit`": peer}, None)


def epidemic(state: np.ndarray, _: float, b: float, g: float) -> list[float]:
    well, ill = state
    return [-b * well * ill / 1000, b * well * ill / 1000 - g * ill]


def rate_equations() -> None:
    t, start = np.arange(15.0), {"b": 1.0, "g": 0.3}

    def ill(t: np.ndarray, b: float, g: float) -> np.ndarray:
        return odeint(epidemic, [998, 2], t, (b, g))[:, 1]

    y = ill(t, 1.5, 0.4) + np.random.default_rng(1).normal(0, 8, len(t))
    equations = ["dS/dt = -b*S*I/1000", "dI/dt = b*S*I/1000 - g*I"]
    data, initial = {"t": t, "I": y}, {"S": 998, "I": 2}
    own = partial(eq.fit_dynamics, data, "t", equations, initial=initial, start=start)
    peer = partial(lmfit.Model(ill).fit, y, t=t, **start)
    np.testing.assert_allclose(own().constants["b"].magnitude, peer().params["b"].value, rtol=1e-4)
    compare("`fit_dynamics`, an epidemic with starts", own, {"lmfit with `odeint`": peer}, None)


def simulation() -> None:
    run = lorenz(2000)
    times, states = run["t"], np.column_stack([run[name] for name in "xyz"])
    system = eq.discover_dynamics(run, time="t")
    model = pysindy.SINDy().fit(states, t=times)
    # The same integrator at the same tolerance; PySINDy's default tolerance is tighter and slower.
    settings = {"method": "LSODA", "rtol": 1e-9, "atol": 1e-9}
    own = partial(system.simulate, states[0], times)
    peer = partial(model.simulate, states[0], times, integrator_kws=settings)
    for x in (own().values("x"), peer()[:, 0]):
        np.testing.assert_allclose(x[:100], states[:100, 0], atol=0.3)
    compare("`simulate`, Lorenz", own, {"PySINDy `simulate`": peer}, None)


def commands() -> None:
    def command(*words: str) -> Job:
        return partial(subprocess.run, words, check=True, capture_output=True)

    program = str(Path(sys.executable).with_name("eqdisc"))
    peers = {"`import pysindy`": command(sys.executable, "-c", "import pysindy")}
    fit = command(program, "fit", "examples/spring.csv", "--target", "F", "--sigma", "dF")
    compare("`eqdisc fit` on a small file", fit, peers, None)
    compare("`eqdisc --help`", command(program, "--help"), peers, None)


def main() -> None:
    warnings.simplefilter("ignore")
    print_header("Job", "eqdisc", "Beside", "Its time", "Ratio")
    large_fits()
    small_fits()
    formulas()
    rate_equations()
    simulation()
    commands()
