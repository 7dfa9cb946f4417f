"""Using a discovered system: simulation, the plain callable, scores and saving."""

import pickle

import numpy as np
import pint
import pytest
from scipy.integrate import solve_ivp
from scipy.special import erfc

import eqdisc as eq

Quantity = pint.get_application_registry().Quantity


def lorenz(t, s):
    return [10 * (s[1] - s[0]), 28 * s[0] - s[1] - s[0] * s[2], s[0] * s[1] - 8 / 3 * s[2]]


def lorenz_run(start, times):
    states = solve_ivp(lorenz, times[[0, -1]], start, "DOP853", times, rtol=1e-11, atol=1e-11).y
    return {"t": times, **dict(zip("xyz", states, strict=True))}


@pytest.fixture(scope="module")
def chaotic():
    run = lorenz_run([-8.0, 7.0, 27.0], np.linspace(0, 4, 400))
    return eq.discover_dynamics(run, "t", eq.polynomial(["x", "y", "z"], degree=2))


@pytest.fixture(scope="module")
def cooling():
    t = np.linspace(0, 40, 60)
    return eq.discover_dynamics({"t [min]": t, "T [degC]": 20 + 70 * np.exp(-0.1 * t)})


@pytest.fixture(scope="module")
def driven():
    t = np.linspace(0, 10, 200)
    x = (np.sin(2 * t) - 2 * np.cos(2 * t)) / 5 + np.exp(-t)
    return eq.discover_dynamics({"t": t, "x": x, "u": np.sin(2 * t)}, "t", ["x", "u"], inputs=["u"])


def test_callable_and_jacobian_work_in_solve_ivp(chaotic):
    assert sum(len(law.terms) for law in chaotic.values()) == 7
    jacobian = [[-10, 10, 0], [25, -1, -1], [2, 1, -8 / 3]]
    assert chaotic.jacobian(0, [1, 2, 3]) == pytest.approx(np.array(jacobian), rel=1e-6)
    found = solve_ivp(chaotic.rhs, (0, 1), [1, 2, 3], "Radau", jac=chaotic.jacobian, rtol=1e-7)
    expected = lorenz_run([1, 2, 3], np.array([0.0, 1.0]))
    assert found.y[:, -1] == pytest.approx([expected[name][-1] for name in "xyz"], rel=1e-4)


@pytest.mark.parametrize("method", ["LSODA", "DOP853", "BDF"])
def test_simulate_takes_and_gives_units(cooling, method):
    result = cooling.simulate({"T": "212 degF"}, Quantity([0, 0.5], "hour"), method=method)
    assert result["t"].m_as("min") == pytest.approx([0, 30])
    assert result["T"].m_as("degC") == pytest.approx([100, 20 + 80 * np.exp(-3)], rel=1e-5)


def test_simulate_backward(cooling):
    assert cooling.simulate([294.15], [10, 0]).values("T")[-1] == pytest.approx(293.15 + np.e)


def test_stiff_system_over_a_long_time():
    t = np.geomspace(1e-6, 3, 300)
    run = {"t": t, "x": np.exp(-t), "y": 1e4 / 9999 * np.exp(-t) + np.exp(-1e4 * t)}
    system = eq.discover_dynamics(run, "t", ["x", "y"])
    assert system.simulate([1, 0], [0, 5, 1e6]).values("y") == pytest.approx(
        [0, 1e4 / 9999 * np.exp(-5), 0], abs=1e-7
    )


def test_blow_up_says_when():
    t = np.linspace(0, 0.8, 80)
    system = eq.discover_dynamics({"t [s]": t, "x": 1 / (1 - t)})
    with pytest.raises(eq.EqdiscError, match=r"blows up at t = 0\.5 s") as caught:
        system.simulate({"x": 2}, np.linspace(0, 10, 11))
    assert caught.value.time == pytest.approx(0.5, rel=1e-5)


@pytest.mark.parametrize("form", ["function", "samples"])
def test_inputs(driven, form):
    t = np.linspace(0, 3, 61)
    result = driven.simulate([0], t, {"u": t if form == "samples" else lambda time: time})
    assert result.values("x") == pytest.approx(t - 1 + np.exp(-t), abs=1e-6)
    assert driven.rhs(0, [2], 5) == pytest.approx([3])


def test_score_is_not_spoilt_by_a_noisy_first_row(chaotic):
    run = lorenz_run([2.0, 3.0, 20.0], np.linspace(0, 1.5, 300))
    noisy = run | {"x": run["x"] + np.r_[1.0, np.random.default_rng(0).normal(0, 0.05, 299)]}
    assert chaotic.score(noisy)["x"].r2 > 0.999
    assert chaotic.follow(noisy).values("z") == pytest.approx(run["z"], abs=0.5)


def test_score_exposes_another_system(cooling):
    t = np.linspace(0, 2400, 50)
    score = cooling.score({"t [s]": t, "T [degC]": 20 + 70 * np.exp(-0.02 * t / 60)})["T"]
    assert score.r2 < 0
    assert score.rmse.m_as("K") > 10


def test_saved_and_pickled_systems_still_simulate(cooling, tmp_path):
    cooling.simulate([350], [0, 1])
    cooling.save(tmp_path / "cooling.json")
    for copy in (eq.load(tmp_path / "cooling.json"), pickle.loads(pickle.dumps(cooling))):
        assert copy.simulate([393.15], [0, 10]).values("T")[-1] == pytest.approx(
            293.15 + 100 / np.e
        )


def test_latex_aligns_the_derivatives(chaotic):
    assert chaotic.latex().count("&=") == 3
    assert chaotic.latex().count(r"\frac{\mathrm{d}") == 3


@pytest.mark.parametrize(
    ("initial", "times", "inputs", "message"),
    [
        ({"y": 1}, [0, 1], {"u": 0}, "no use for 'y'"),
        ([1, 2], [0, 1], {"u": 0}, "Expected 1 values"),
        ({"x": "2 m"}, [0, 1], {"u": 0}, "the initial x"),
        ([np.nan], [0, 1], {"u": 0}, "finite"),
        ([1], [0, 2, 1], {"u": 0}, "only rises"),
        ([1], 5.0, {"u": 0}, "only rises"),
        ([1], [0, 1], None, "no value for 'u'"),
        ([1], [0, 1], {"u": [1, 2, 3]}, "one value for each time"),
    ],
)
def test_bad_input(driven, initial, times, inputs, message):
    with pytest.raises(eq.EqdiscError, match=message):
        driven.simulate(initial, times, inputs)


def test_a_pulse_in_the_equation_is_not_stepped_over():
    t = np.linspace(0, 100, 501)
    x = np.sqrt(np.pi) / 2 * np.exp(-0.1 * (t - 50) + 0.0025) * erfc(50.05 - t)
    system = eq.discover_dynamics({"t": t, "x": x}, "t", ["x", "exp(-(t-50)**2)"])
    assert system.simulate([0], [0, 60]).values("x")[-1] == pytest.approx(x[300], rel=1e-3)


def test_a_run_on_which_the_simulation_blows_up_scores_so():
    t = np.linspace(0, 0.8, 80)
    system = eq.discover_dynamics({"t": t, "x": 1 / (1 - t)}, "t", ["x**2"])
    assert system.score({"t": 5 * t, "x": 1 + 5 * t})["x"].r2 == -np.inf
