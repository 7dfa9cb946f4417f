"""Noise that neighbouring rows share widens the errors, and buys no terms."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import eqdisc as eq


def autoregressive(rows, generator):
    return lfilter([(1 - 0.85**2) ** 0.5], [1, -0.85], generator.normal(size=rows + 50))[50:]


def filtered(rows, generator):
    return np.convolve(generator.normal(size=rows + 9), np.ones(10) / 10**0.5, "valid")


# The variance of a long mean, over that of independent rows.
INFLATION = {autoregressive: 1.85 / 0.15, filtered: 10.0}
every_noise = pytest.mark.parametrize("noise", INFLATION, ids=lambda noise: noise.__name__)


def line(noise, rows, seed):
    t = np.linspace(0, 10, rows)
    return {"t": t, "y": 5 + 2 * t + 0.3 * noise(rows, np.random.default_rng(seed))}


def covers(constant, value):
    low, high = constant.interval()
    return low.m < value < high.m


@every_noise
@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize(
    "slope",
    [
        lambda data: eq.fit(data, "y", ["1", "t"]).coefficients["t"],
        lambda data: eq.fit_formula(data, "y", "a + b*t").constants["b"],
    ],
    ids=["fit", "fit_formula"],
)
def test_intervals_cover(noise, rows, slope):
    assert np.mean([covers(slope(line(noise, rows, seed)), 2) for seed in range(100)]) >= 0.88


@every_noise
@pytest.mark.parametrize("how", ["in order", "shuffled", "streamed"])
def test_the_error_of_a_long_record_is_the_true_one(noise, how):
    rows = 200_000
    frame = pd.DataFrame(line(noise, rows, 0))
    data = frame.sample(frac=1, random_state=0) if how == "shuffled" else frame
    if how == "streamed":
        data = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=7)
    law = eq.fit(data, "y", eq.polynomial("t", 3))
    true_error = 0.3 * (INFLATION[noise] / rows) ** 0.5 / frame["t"].std()
    assert law.terms == eq.Library(["1", "t"]).terms
    assert law.coefficients["t"].error == pytest.approx(true_error, rel=0.3)


@every_noise
def test_no_terms_are_bought(noise):
    laws = [eq.fit(line(noise, 200, seed), "y", eq.polynomial("t", 5)) for seed in range(40)]
    assert sum(law.terms == eq.Library(["1", "t"]).terms for law in laws) >= 37
    assert "correlated noise" in {note.kind for note in laws[0].notes}


def test_two_walks_give_no_law():
    walks = np.random.default_rng(0).normal(size=(50, 2, 100)).cumsum(axis=2)
    assert sum(bool(eq.fit({"x": 50 + x, "y": 100 + y}, "y").variables) for x, y in walks) <= 5


@pytest.mark.parametrize("solver", [eq.LeastSquares(), eq.Ridge(0.01), eq.Lasso(0.1)], ids=repr)
def test_a_named_solver_keeps_its_objective_and_gets_honest_errors(solver):
    data = line(autoregressive, 1000, 0)
    law, classical = (
        eq.fit(data, "y", ["1", "t"], solver, errors=errors) for errors in ("auto", "classical")
    )
    assert law.values == pytest.approx(dict(classical.values), rel=1e-12)
    assert 2 < law.coefficients["t"].error / classical.coefficients["t"].error < 5
    assert any("too small" in note for note in classical.notes)


def test_a_small_effect_is_found_under_drift():
    generator = np.random.default_rng(0)
    x, drift = generator.normal(size=400), generator.normal(size=400).cumsum()
    slope = eq.fit({"x": x, "y": 100 + 0.5 * x + drift}, "y", ["1", "x"]).coefficients["x"]
    assert covers(slope, 0.5) and slope.error < 0.06


def test_a_declared_sigma_does_not_hide_correlation():
    data = line(autoregressive, 1000, 0)
    declared, estimated = (eq.fit(data, "y", ["1", "t"], sigma=sigma) for sigma in (0.3, None))
    assert declared.coefficients["t"].error == pytest.approx(estimated.coefficients["t"].error, 0.2)


def test_tied_responses_share_the_correlation():
    hits = []
    for seed in range(40):
        data = line(autoregressive, 300, seed)
        data["z"] = -line(autoregressive, 300, 100 + seed)["y"]
        system = eq.fit(data, ["y", "z"], ["1", "t"], constraints=["y + z = 0"])
        hits.append(covers(system["y"].coefficients["t"], 2))
    assert np.mean(hits) >= 0.88


@pytest.mark.parametrize("curve", [np.sqrt, lambda x: 1 + x / (1 + x), lambda x: 45 - 4.9 * x**2])
@pytest.mark.parametrize("terms", [["1", "x"], ["1", "x", "x**2"]])
def test_a_misfit_leaves_the_best_approximation(curve, terms):
    x = np.linspace(0, 4, 40)
    data = {"x": x, "y": curve(x) + np.random.default_rng(0).normal(0, 0.002, 40)}
    best = eq.fit(data, "y", terms, eq.LeastSquares())
    assert eq.fit(data, "y", terms).metrics.rmse < 1.1 * best.metrics.rmse
