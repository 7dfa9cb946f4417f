"""Finding differential equations. The runs come from SciPy's integrators or from closed forms."""

import runpy
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import eqdisc as eq


def simulated(field, start, times, names, noise=0.0, seed=0, time="t"):
    span = (times[0], times[-1])
    tolerance = 1e-13 * np.abs(start).max()
    states = solve_ivp(field, span, start, "DOP853", times, rtol=1e-11, atol=tolerance).y
    scatter = np.random.default_rng(seed).standard_normal(states.shape)
    states = states + noise * states.std(axis=1, keepdims=True) * scatter
    return {time: times, **dict(zip(names, states, strict=True))}


def weights(law):
    return {str(term): constant.magnitude for term, constant in law.coefficients.items()}


def lorenz(t, s):
    return [10 * (s[1] - s[0]), 28 * s[0] - s[1] - s[0] * s[2], s[0] * s[1] - 8 / 3 * s[2]]


def pendulum(t, s):
    return [s[1], -9.81 * np.sin(s[0])]


@cache
def epidemic():
    def field(t, s):
        return [-0.3 * s[0] * s[1], 0.3 * s[0] * s[1] - 0.1 * s[1], 0.1 * s[1]]

    return simulated(field, [0.98, 0.02, 0.0], np.linspace(0, 80, 200), "SIR", noise=0.01)


@pytest.mark.parametrize(("noise", "tolerance"), [(0.0, 1e-6), (0.05, 0.02)])
def test_lorenz(noise, tolerance):
    run = simulated(lorenz, [-8.0, 7.0, 27.0], np.linspace(0, 5, 500), "xyz", noise)
    system = eq.discover_dynamics(run)
    assert weights(system["x"]) == pytest.approx({"x": -10, "y": 10}, rel=tolerance)
    assert weights(system["y"]) == pytest.approx({"x": 28, "y": -1, "x*z": -1}, rel=3 * tolerance)
    assert weights(system["z"]) == pytest.approx({"z": -8 / 3, "x*y": 1}, rel=tolerance)


@pytest.mark.parametrize(
    ("unit", "offset", "scale"), [("degC", 0, 1), ("degF", 32, 1.8), ("K", 273.15, 1)]
)
def test_cooling_gives_one_rate_and_one_ambient_in_any_temperature_scale(unit, offset, scale):
    t = np.linspace(0, 40, 80)
    run = {"t [min]": t, f"T [{unit}]": offset + scale * (20 + 70 * np.exp(-0.1 * t))}
    law = eq.discover_dynamics(run)["T"]
    assert set(weights(law)) == {"1", "T"}
    rate = -law.coefficients["T"].value
    assert rate.m_as("1/min") == pytest.approx(0.1)
    assert (law.coefficients["1"].value / rate).m_as("K") == pytest.approx(293.15)


@pytest.mark.parametrize(("unit", "seconds"), [("s", 1), ("h", 3600)])
def test_badly_scaled_oscillator_in_any_time_unit(unit, seconds):
    t = np.linspace(0, 20, 200)
    run = {f"t [{unit}]": t / seconds, "x": np.cos(t), "y": -1e4 * np.sin(t)}
    system = eq.discover_dynamics(run)
    assert weights(system["x"]) == pytest.approx({"y": 1e-4 * seconds})
    assert weights(system["y"]) == pytest.approx({"x": -1e4 * seconds})
    assert system["y"].coefficients["x"].value.m_as("1/s") == pytest.approx(-1e4)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_rescaling_changes_neither_terms_nor_predictions(scale):
    times = np.linspace(0, 12, 200)
    run = simulated(lambda t, s: -1.5 * s / (2 + s), [9.0], times, ["c [M]"], 0.002, time="t [s]")
    plain = eq.discover_dynamics(run)["c"]
    scaled = eq.discover_dynamics({"t [s]": times / scale, "c [M]": run["c [M]"] * scale})["c"]
    assert plain.form == scaled.form
    assert plain.predict({"c [M]": [2.0]}).m_as("M/s") == pytest.approx(-0.75, rel=0.01)
    expected = plain.predict({"c [M]": [2.0]}).m * scale**2
    assert scaled.predict({"c [M]": [2.0 * scale]}).m == pytest.approx(expected, rel=1e-4)
    assert plain.constants["k0"].value.m_as("M") == pytest.approx(2, rel=0.03)


def test_each_equation_keeps_to_its_own_library():
    names = ["theta [rad]", "omega [rad/s]"]
    run = simulated(pendulum, [2.0, 0.0], np.linspace(0, 6, 200), names, time="t [s]")
    libraries = {"theta": ["omega"], "omega": ["theta", "sin(theta)", "omega"]}
    system = eq.discover_dynamics(run, "t", libraries)
    assert weights(system["theta"]) == pytest.approx({"omega": 1})
    assert weights(system["omega"]) == pytest.approx({"sin(theta)": -9.81})


def test_runs_on_different_grids_and_one_too_short():
    grids = [np.linspace(0, 5, 50), np.geomspace(1, 9, 200) - 1, np.array([0.0, 1.0])]
    runs = [{"t": t, "x": x * np.exp(-0.5 * t)} for t, x in zip(grids, [1, -7, 3], strict=True)]
    system = eq.discover_dynamics(runs)
    assert weights(system["x"]) == pytest.approx({"x": -0.5})
    assert any("Run 3 is too short" in note for note in system.notes)


def test_uneven_samples_with_a_gap_and_missing_values():
    t = np.sort(np.random.default_rng(1).uniform(0, 30, 500))
    t = t[(t < 11) | (t > 17)]
    run = simulated(lambda t, s: [s[1], -s[0] - 0.2 * s[1]], [1.0, 0.0], t, "xv", noise=0.02)
    run["v"][[5, 90]] = np.nan
    system = eq.discover_dynamics(run)
    assert weights(system["v"]) == pytest.approx({"x": -1, "v": -0.2}, rel=0.02)
    assert any("gap" in note for note in system.notes)
    assert any("2 rows with missing values" in note for note in system.notes)


def test_runs_in_one_table_and_in_different_units():
    t = np.linspace(0, 4, 40)
    table = {"trial": [1] * 40 + [2] * 40, "t [s]": [*t, *t], "x [m]": np.exp([*-t, *(1 - t)])}
    other = {"trial": [1] * 40, "t [ms]": 1000 * t, "x [cm]": 30 * np.exp(-t)}
    system = eq.discover_dynamics([table, other], run="trial")
    assert weights(system["x"]) == pytest.approx({"x": -1})


def test_control_input():
    def drive(t):
        return np.sin(1.3 * t) + np.cos(0.37 * t**1.2)

    t = np.linspace(0, 20, 300)
    run = simulated(lambda t, s: 2 * drive(t) - 0.7 * s, [1.0], t, "x", 0.02) | {"u": drive(t)}
    system = eq.discover_dynamics(run, inputs="u")
    assert list(system) == ["x"]
    assert weights(system["x"]) == pytest.approx({"x": -0.7, "u": 2}, rel=0.02)
    assert system.score(run)["x"].r2 > 0.999


def test_forcing_in_time_is_found_when_needed():
    def field(t, s):
        return [s[1], -s[0] - 0.3 * s[1] + 0.8 * np.cos(2.3 * t)]

    system = eq.discover_dynamics(simulated(field, [1.0, 0.0], np.linspace(0, 30, 400), "xv", 0.01))
    assert weights(system["v"]) == pytest.approx({"x": -1, "v": -0.3, "cos(k0*t)": 0.8}, rel=0.02)
    assert system["v"].values["k0"] == pytest.approx(2.3, rel=1e-3)


@pytest.mark.parametrize("options", [{"order": 2}, {}])
def test_second_order_from_positions_alone(options):
    run = simulated(
        pendulum, [2.5, 0.0], np.linspace(0, 8, 300), ["a [rad]", "w"], 0.01, time="t [s]"
    )
    del run["w"]
    system = eq.discover_dynamics(run, **options)
    assert weights(system["a"]) == pytest.approx({"sin(a)": -9.81}, rel=0.01)
    assert system["a"].coefficients["sin(a)"].value.check("1/[time]**2")
    assert system.states == ("a", "a_dot")
    assert system.score(run)["a"].r2 > 0.999


@pytest.mark.parametrize("noise", [0.0, 0.002])
def test_henon_map(noise):
    points = [(0.1, 0.1)]
    for _ in range(200):
        x, y = points[-1]
        points.append((1 - 1.4 * x**2 + y, 0.3 * x))
    x, y = (points + np.random.default_rng(0).normal(0, noise, (201, 2))).T
    system = eq.discover_dynamics({"x": x, "y": y}, discrete=True)
    assert weights(system["x"]) == pytest.approx({"1": 1, "y": 1, "x**2": -1.4}, rel=0.01)
    assert weights(system["y"]) == pytest.approx({"x": 0.3}, rel=0.01)
    assert system.simulate([0.1, 0.1], 3).values("x") == pytest.approx(
        np.array(points)[:4, 0], abs=0.01
    )


def test_measured_derivatives_need_no_fine_sampling():
    t = np.arange(40.0)
    x = np.random.default_rng(0).uniform(0, 3, 40)
    run = {"t [s]": t, "x [m]": x, "rate [cm/s]": 100 * (2 * x - x**2)}
    system = eq.discover_dynamics(run, derivatives={"x": "rate"})
    assert weights(system["x"]) == pytest.approx({"x": 2, "x**2": -1})


def test_conserved_total_is_reported_and_the_sparsest_form_returned():
    system = eq.discover_dynamics(epidemic())
    assert weights(system["I"]) == pytest.approx({"I": -0.1, "I*S": 0.3}, rel=0.02)
    assert [len(law.terms) for law in system.values()] == [1, 2, 1]
    assert any("conserved" in note and "R = " in note for note in system.notes)


@pytest.mark.parametrize("solver", [None, eq.Lasso(refit=True), eq.Thresholded()])
def test_constraints_hold_with_any_solver(solver):
    library = ["S", "I", "S*I", "I**2"]
    system = eq.discover_dynamics(epidemic(), "t", library, solver, constraints=["S + I + R = 0"])
    for term in ["S", "I", "I*S", "I**2"]:
        assert abs(sum(weights(law).get(term, 0) for law in system.values())) < 1e-12
    assert weights(system["S"])["I*S"] == pytest.approx(-0.3, rel=0.05)
    assert system.constraints[0].residual < 1e-12


def test_a_fixed_coefficient_has_no_error_and_needs_no_library():
    system = eq.discover_dynamics(epidemic(), constraints="coef(R, I) = 0.1")
    fixed = system["R"].coefficients["I"]
    assert (fixed.magnitude, fixed.error) == (pytest.approx(0.1, abs=1e-14), 0)


def test_a_penalty_shrinks_the_coefficient():
    t = np.linspace(0, 4, 60)
    run = {"t": t, "x": np.exp(-t) + np.random.default_rng(0).normal(0, 0.01, 60)}
    assert -0.95 < weights(eq.discover_dynamics(run, "t", ["x"], eq.Ridge(0.2))["x"])["x"] < -0.5


def test_library_parameters_are_fitted_and_shared():
    def field(t, s):
        flux = 3 * s[0] / (2 + s[0])
        return [-flux, flux - 0.2 * s[1]]

    run = simulated(field, [8.0, 0.0], np.linspace(0, 8, 150), ["a [mM]", "b [mM]"], 0.005)
    library = eq.Library(["a", "b", "a/(K + a)", "log(-a/K)"], parameters={"K": "0.001 M"})
    system = eq.discover_dynamics(run, "t", library)
    assert system["a"].constants["K"] == system["b"].constants["K"]
    assert system["a"].constants["K"].value.m_as("mM") == pytest.approx(2, rel=0.05)
    assert any("excluded" in note for note in system.notes)


def test_standard_errors_match_the_scatter_between_experiments():
    t = np.linspace(0, 10, 100)
    scores = []
    for seed in range(40):
        run = simulated(lambda t, s: s - s**2, [0.05], t, "x", noise=0.05, seed=seed)
        rate = eq.discover_dynamics(run, "t", ["x", "x**2"])["x"].coefficients["x"]
        scores.append((rate.magnitude - 1) / rate.error)
    assert abs(np.mean(scores)) < 0.5
    assert 0.7 < np.std(scores) < 1.3


@pytest.mark.parametrize("states", [["x", "v"], ["x"]])
@pytest.mark.parametrize(("stiffness", "damping", "frequency"), [(9.0, 0.4, 2.1), (18.7, 0.2, 2.5)])
def test_a_drive_that_the_state_itself_follows(states, stiffness, damping, frequency):
    def field(t, s):
        return [s[1], -stiffness * s[0] - damping * s[1] + 3 * np.sin(frequency * t + 0.8)]

    run = simulated(field, [0.1, 0.0], np.linspace(0, 25, 500), "xv", noise=0.01)
    law = eq.discover_dynamics(run, states=states)[states[-1]]
    found = sorted(abs(constant.magnitude) for constant in law.coefficients.values())
    assert found == pytest.approx([damping, 3, stiffness], rel=0.02)


def test_one_fall_with_drag_is_of_second_order():
    t = np.linspace(0, 6, 120)
    noise = np.random.default_rng(1).normal(0, 0.01, 120)
    z = 30**2 / 9.81 * np.log(np.cosh(9.81 * t / 30)) + noise
    law = eq.discover_dynamics({"t [s]": t, "z [m]": z})["z"]
    assert weights(law) == pytest.approx({"1": 9.81, "z_dot**2": -9.81 / 30**2}, rel=0.01)


def test_a_drive_that_scales_a_term():
    def field(t, s):
        return [s[1], -2 * s[0] - 0.1 * s[1] + 0.7 * s[0] * np.cos(1.9 * t)]

    run = simulated(field, [1.0, 0.0], np.linspace(0, 30, 600), "xv", noise=0.002)
    law = eq.discover_dynamics(run)["v"]
    assert len(law.coefficients) == 3
    assert law.predict({"t": 5, "x": 0.5, "v": 0.2}).m == pytest.approx(
        field(5, [0.5, 0.2])[1], rel=0.005
    )


def test_random_walks_seldom_have_a_law():
    walks = (np.random.default_rng(seed).normal(size=100).cumsum() for seed in range(10))
    runs = ({"t": np.linspace(0, 10, 100), "x": walk} for walk in walks)
    laws = [eq.discover_dynamics(run, order=1, time_dependent=False)["x"] for run in runs]
    assert sum(law.expr != 0 for law in laws) <= 1
    assert all(law.notes[0].kind == "no law" for law in laws if law.expr == 0)


def test_the_example_finds_both_equations_and_draws_them(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["dynamics.py", str(tmp_path / "runs.png")])
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "dynamics.py"))
    state = {"algae [mg/L]": 400, "grazers [mg/L]": 100}
    found = [law.predict(state).m for law in example["system"].values()]
    assert np.ravel(found) == pytest.approx(example["rates"](0, [400, 100]), rel=0.05)
    assert (tmp_path / "runs.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_term_is_admitted():
    run = simulated(pendulum, [3.0, 0.0], np.linspace(0, 10, 200), "aw")
    notes = eq.discover_dynamics(run, "t", ["a", "w"])["w"].notes
    assert any("may be missing" in note for note in notes)


def test_small_swings_leave_the_sine_as_a_rival():
    run = simulated(pendulum, [0.05, 0.0], np.linspace(0, 10, 200), "aw", noise=0.02)
    law = eq.discover_dynamics(run)["w"]
    assert set(weights(law)) == {"a"}
    assert {"sin(a)"} in [set(weights(rival)) for rival in law.alternatives]


@pytest.mark.parametrize("choices", [(), (["1", "x"], eq.BestSubset())])
def test_a_long_recording_is_fitted_on_every_row(choices):
    t = np.linspace(0, 10, 20_000)
    x = 2 * np.exp(-0.4 * t) + np.random.default_rng(0).normal(0, 0.02, len(t))
    law = eq.discover_dynamics({"t": t, "x": x}, "t", *choices)["x"]
    assert weights(law) == pytest.approx({"x": -0.4}, rel=2e-3)
    assert law.details.rows == 20_000
    assert law.coefficients["x"].error < 2e-4


def predation(t, s):
    return [1.1 * s[0] - 0.4 * s[0] * s[1], 0.1 * s[0] * s[1] - 0.4 * s[1]]


def test_spikes_are_left_out_and_named():
    run = simulated(predation, [10.0, 5.0], np.linspace(0, 30, 300), "xy", noise=0.01)
    run["x"][[40, 200]] += 8
    system = eq.discover_dynamics(run)
    assert weights(system["x"]) == pytest.approx({"x": 1.1, "x*y": -0.4}, rel=0.01)
    assert any("rows 41 and 201" in note for note in system.notes)


@pytest.mark.parametrize("rtol", [1e-3, 1e-6])
def test_an_integrators_errors_do_not_become_terms(rtol):
    t = np.linspace(0, 30, 300)
    x, y = solve_ivp(predation, (0, 30), [10, 5], t_eval=t, rtol=rtol).y
    system = eq.discover_dynamics({"t": t, "y": y, "x": x})
    assert [set(weights(system[name])) for name in "xy"] == [{"x", "x*y"}, {"y", "x*y"}]


def test_noise_in_proportion_to_a_state_that_spans_six_decades():
    t = np.linspace(0, 20, 200)
    x = 1e8 / (1 + 1e6 * np.exp(-t)) * np.random.default_rng(0).normal(1, 0.03, 200)
    law = eq.discover_dynamics({"t": t, "x": x})["x"]
    assert weights(law) == pytest.approx({"x": 1, "x**2": -1e-8}, rel=0.01, abs=0)


def test_an_input_that_is_held_between_steps():
    random = np.random.default_rng(0)
    u, x, decay = np.repeat(random.uniform(-1, 1, 15), 20), [0.0], np.exp(-0.7 * 0.05)
    for level in u[:-1]:
        x.append(x[-1] * decay + 2 * level * (1 - decay) / 0.7)
    exact = {"t": 0.05 * np.arange(300), "x": x, "u": u}
    system = eq.discover_dynamics(exact | {"x": random.normal(x, 0.02)}, inputs="u")
    assert weights(system["x"]) == pytest.approx({"x": -0.7, "u": 2}, rel=0.015)
    assert system.score(exact)["x"].r2 > 0.9999


def test_a_constant_state_has_a_zero_rate():
    t = np.linspace(0, 4, 50)
    system = eq.discover_dynamics({"t": t, "x": np.exp(-t), "m": np.full(50, 3.0), "z": 0 * t})
    assert (system["m"].expr, system["z"].expr) == (0, 0)
    assert weights(system["x"]) == pytest.approx({"x": -1})


def test_stability_keeps_true_terms_and_constraints():
    library = ["1", "S", "I", "S*I"]
    report = eq.dynamics_stability(
        epidemic(), "t", library, resamples=15, constraints="S + I + R = 0"
    )
    assert report["I"].frequency["S*I"] == 1
    assert report["S"].frequency["1"] < 0.4
    assert np.abs(sum(result.draws for result in report.values())).max() < 1e-12


@pytest.mark.parametrize("states", [["theta", "omega"], ["theta"]])
def test_real_pendulum(shared_data, states):
    data = eq.read(shared_data / "measured" / "pendulum_swing.csv")
    system = eq.discover_dynamics(data, time="t", states=states)
    law = system[states[-1]]
    assert weights(law)["sin(theta)"] == pytest.approx(64, rel=0.01)
    columns = {"theta": data["theta"], "omega": data["omega"], "theta_dot": data["omega"]}
    signal = weights(law)["sin(theta)"] * np.sin(data.values("theta"))
    rest = law.predict(columns).m - signal
    assert np.linalg.norm(rest) < 0.01 * np.linalg.norm(signal)
    assert len(law.terms) <= 3
    if "omega" in states:
        assert weights(system["theta"]) == pytest.approx({"omega": 1}, rel=0.01)


T = np.arange(20.0)
GOOD = {"t [s]": T, "x [m]": np.exp(-T / 9)}


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ([GOOD, {"t [s]": T, "y [m]": T}], {}, "no column 'x' in run 2"),
        ([GOOD, GOOD | {"y": T}], {}, "'y' is in run 2 but not in the first"),
        ([GOOD, {"t [s]": T, "x [kg]": T}], {}, "'x' of run 2 .* like m"),
        ({"t": T[:3], "x": T[:3]}, {}, "too few usable rows"),
        ({"t": T}, {}, "No numeric column"),
        ([], {}, "empty"),
        (GOOD, {"time": "time"}, "no column 'time'"),
        (GOOD, {"time": None}, "only a map"),
        (GOOD, {"order": 3}, "order is 1 or 2"),
        (GOOD, {"input": "x"}, "Did you mean 'inputs'"),
        (GOOD, {"states": ["x"], "inputs": ["x"]}, "named twice"),
        (GOOD, {"order": 2, "discrete": True}, "only one of"),
        (GOOD, {"library": {"y": ["x"]}}, "library for 'y'"),
        (GOOD, {"solver": "lasso"}, "such as eq.Lasso"),
        (
            GOOD,
            {"library": ["x"], "constraints": ["coef(x, x) > 1", "coef(x, x) < 0"]},
            "contradict",
        ),
    ],
)
def test_bad_input(runs, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.discover_dynamics(runs, **options)
