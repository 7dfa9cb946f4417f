"""Records as they come, from instruments that follow no law exactly."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import eqdisc as eq
from benchmarks import imperfect_records


def weights(law):
    return {str(term): constant.magnitude for term, constant in law.coefficients.items()}


def decay(seed, times):
    return 5 * np.exp(-0.4 * times) + np.random.default_rng(seed).normal(0, 0.03, len(times))


@pytest.mark.parametrize("kind", ["spring", "thrown_ball", "cooling", "capacitor", "culture"])
def test_the_textbook_law_is_found_in_imperfect_records(kind):
    records = [getattr(imperfect_records, kind)(np.random.default_rng(seed)) for seed in range(3)]
    assert all(record.is_right(eq.discover_dynamics(record.table)) for record in records)


def test_weak_damping_counts_over_many_cycles():
    t = np.arange(0, 100, 0.1)
    x = np.exp(-0.003 * t) * np.cos(3 * t)
    x += 0.01 * x**2 + np.random.default_rng(0).normal(0, 0.002, len(t))
    found = weights(eq.discover_dynamics({"t [s]": t, "x [m]": x})["x"])
    assert found == pytest.approx({"x": -9, "x_dot": -0.006}, rel=0.02)


def test_dry_friction_is_found_and_sticks():
    t = np.linspace(0, 9, 300)
    rates = lambda t, s: [s[1], -16 * s[0] - 0.6 * np.tanh(1e3 * s[1])]  # noqa: E731
    x = solve_ivp(rates, (0, 9), [1, 0], "LSODA", t, rtol=1e-7).y[0]
    system = eq.discover_dynamics({"t [s]": t, "x [m]": np.random.default_rng(0).normal(x, 0.003)})
    assert weights(system["x"]) == pytest.approx({"x": -16, "sign(x_dot)": -0.6}, rel=0.02)
    at_rest = system.simulate([1, 0], [0, 15, 30]).values("x")[1:]
    assert abs(at_rest[0]) < 0.6 / 16 and at_rest[1] == pytest.approx(at_rest[0], abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_replicates_in_any_order_and_a_column_of_errors(seed):
    t = np.repeat(np.linspace(0, 8, 15), 3)
    table = {"t": t, "x": decay(seed, t), "x_err": np.linspace(0.02, 0.04, 45)}
    order = np.random.default_rng(seed).permutation(45)
    system = eq.discover_dynamics({name: column[order] for name, column in table.items()})
    assert list(system) == ["x"] and system["x"].details.rows == 45
    assert weights(system["x"]) == pytest.approx({"x": -0.4}, rel=0.03)
    assert weights(system["x"]) == pytest.approx(weights(eq.discover_dynamics(table)["x"]))
    assert system.score(table)["x"].r2 > 0.998


def test_runs_that_are_stacked_without_a_label_are_not_averaged():
    t = np.linspace(0, 8, 40)
    x = np.concatenate([1 / (1 + start * np.exp(-t)) for start in (20, -0.5)])
    system = eq.discover_dynamics({"t": np.tile(t, 2), "x": x})
    assert weights(system["x"]) == pytest.approx({"x": 1, "x**2": -1}, rel=1e-3)
    assert any("2 runs" in note for note in system.notes)


def test_a_declared_sigma_discounts_bad_rows():
    t = np.linspace(0, 8, 60)
    sigma = np.where((t > 2) & (t < 3.5), 1.0, 0.01)
    x = 5 * np.exp(-0.4 * t) + np.random.default_rng(0).normal(0, sigma)
    law = eq.discover_dynamics({"t": t, "x": x, "s": sigma}, sigma="s")["x"]
    assert weights(law) == pytest.approx({"x": -0.4}, rel=0.005)


def test_a_drive_at_unix_time():
    t = np.linspace(0, 20, 200)
    x = 2 * np.exp(-t) + np.sin(2 * t + 0.3) + np.random.default_rng(0).normal(0, 0.005, 200)
    system = eq.discover_dynamics({"t [s]": t + 1.7e9, "x": x}, order=1)
    assert sorted(map(abs, weights(system["x"]).values())) == pytest.approx([1, 5**0.5], rel=0.01)
    assert system.simulate([x[0]], t + 1.7e9).values("x") == pytest.approx(x, abs=0.03)


def test_coarse_sampling_is_named():
    t = np.arange(40) * 1.1
    system = eq.discover_dynamics({"t": t, "x": np.cos(t), "v": -np.sin(t)}, "t", ["x", "v"])
    assert any("too coarse" in note for note in system.notes)


def test_metrics_are_those_of_the_simulation():
    t = np.linspace(0, 8, 50)
    x = decay(0, t)
    law = eq.discover_dynamics({"t [s]": t, "x [m]": x})["x"]
    curve = np.exp(weights(law)["x"] * t)
    errors = x - curve * (curve @ x) / (curve @ curve)
    assert law.metrics.rmse.m_as("m") == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)


@pytest.mark.parametrize(("time", "state"), [(1, 1e149), (1, 1e-149), (1e100, 1e-100)])
def test_scales_beyond_floating_point_are_refused(time, state):
    t = np.linspace(0, 5, 50)
    with pytest.raises(eq.EqdiscError, match="range of floating-point"):
        eq.discover_dynamics({"t": t * time, "x": decay(0, t) * state})


def test_a_right_side_outside_the_tiers_comes_from_the_static_search():
    def rates(t, s):
        return [s[1], -1.3 * s[0] / np.sqrt(1 + 0.8 * s[0] ** 2)]

    t = np.linspace(0, 15, 200)
    x, v = solve_ivp(rates, (0, 15), [4, 0], "DOP853", t, rtol=1e-11, atol=1e-12).y
    law = eq.discover_dynamics({"t": t, "x": x, "v": v})["v"]
    assert float(law.expr.subs("x", 40)) == pytest.approx(rates(0, [40, 0])[1], rel=1e-5)


def test_white_noise_on_ten_rows_is_not_called_a_misfit():
    t = np.array([0, 2, 5, 10, 15, 20, 30, 45, 60, 90.0])
    for seed in range(4):
        c = np.exp(-0.05 * t) + np.random.default_rng(seed).normal(0, 0.01, 10)
        notes = eq.discover_dynamics({"t": t, "c": c}, "t")["c"].notes
        assert "approximation" not in {note.kind for note in notes}
