"""Fitting differential equations that the user writes, against closed forms and SciPy."""

import pickle

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

import eqdisc as eq

T = np.linspace(0, 8, 25)


def noisy(values, deviation, seed=0):
    return np.random.default_rng(seed).normal(values, deviation)


def values(system, names):
    return [system.constants[name].magnitude for name in names]


def test_influenza(shared_data):
    system = eq.fit_dynamics(
        shared_data / "known" / "school_influenza.csv",
        "t",
        ["dS/dt = -b*S*I/763", "dI/dt = b*S*I/763 - g*I"],
        initial={"t": 0, "S": 762, "I": 1},
        observe={"in_bed": "I"},
        errors="classical",
    )
    b, g = system.constants["b"], system.constants["g"]
    assert (b.value.m_as("1/day"), g.value.m_as("1/day")) == pytest.approx((1.669, 0.4434), 3e-4)
    assert (b.error, g.error) == pytest.approx((0.026, 0.0156), rel=0.02)
    assert system.metrics["in_bed"].squared_error == pytest.approx(4121.9, abs=0.05)


def test_alpha_pinene(shared_data):
    equations = """pinene' = -(k1 + k2)*pinene; dipentene' = k1*pinene
        alloocimene' = k2*pinene - (k3 + k4)*alloocimene + k5*dimer
        pyronene' = k3*alloocimene; dimer' = k4*alloocimene - k5*dimer"""
    initial = {"pinene": 100, "dipentene": 0, "alloocimene": 0, "pyronene": 0, "dimer": 0}
    data = shared_data / "known" / "alpha_pinene.csv"
    system = eq.fit_dynamics(data, "t", equations, initial=initial)
    rates = [system.constants[f"k{n}"].value.m_as("1/min") * 1e5 for n in range(1, 6)]
    assert rates == pytest.approx([5.926, 2.963, 2.047, 27.45, 3.998], rel=5e-4)
    assert sum(m.squared_error for m in system.metrics.values()) == pytest.approx(19.872, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_values_errors_and_band_are_those_of_the_closed_form(seed):
    def curve(t, k, room, start):
        return room + (start - room) * np.exp(-k * t)

    t = np.linspace(0, 8, 8)
    y = noisy(curve(t, 0.5, 20, 90), 0.5, seed)
    expected, covariance = curve_fit(curve, t, y, [1, 10, 80])
    table = {"t [min]": t, "T [degC]": y}
    system = eq.fit_dynamics(table, "t", "dT/dt = -k*(T - room)", errors="classical")
    k, room, start = (system.constants[name] for name in ("k", "room", "T_0"))
    found = [k.value.m_as("1/min"), room.value.m_as("degC"), start.value.m_as("degC")]
    assert found == pytest.approx(expected, rel=1e-4)
    assert [k.error, room.error, start.error] == pytest.approx(np.diag(covariance) ** 0.5, 1e-3)
    band = system.band([0, 100])
    assert band["T_high"].m_as("degC") - band["T"].m_as("degC") == pytest.approx(
        2.5706 * np.diag(covariance)[[2, 1]] ** 0.5, rel=1e-3
    )


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("origin", [0.0, 1.7e9])
def test_second_order_over_many_swings_needs_no_starts_in_any_units(scale, origin):
    t = np.linspace(0, 20, 300)
    x = noisy(np.exp(-0.1 * t) * np.cos(7 * t + 1), 0.02)
    system = eq.fit_dynamics({"t [s]": t + origin, "x [m]": x * scale}, "t", "x'' = -k*x - c*x'")
    assert system.constants["k"].value.m_as("1/s^2") == pytest.approx(49.01, rel=1e-3)
    assert system.constants["c"].value.m_as("1/s") == pytest.approx(0.2, rel=0.03)
    assert system.initial["x"].value.m_as("m") == pytest.approx(np.cos(1) * scale, rel=0.03)


@pytest.fixture(scope="module")
def chain():
    b = 2 * 1.5 / (0.3 - 1.5) * (np.exp(-1.5 * T) - np.exp(-0.3 * T))
    table = {"t [h]": T, "signal [V]": noisy(4 * b + 0.5, 0.02)}
    system = eq.fit_dynamics(
        table,
        "t",
        ["dA/dt = -ka*A", "dB/dt = ka*A - ke*B"],
        initial={"A": "2 mM", "B": 0},
        observe={"signal": "gain*B + dark"},
        constraints=["ka > 1", "ke < 1"],
    )
    return table, system


def test_hidden_states_seen_through_an_expression(chain):
    table, system = chain
    assert values(system, ["ka", "ke", "dark"]) == pytest.approx([1.5, 0.3, 0.5], rel=0.05)
    assert system.constants["gain"].value.m_as("V/mM") == pytest.approx(4, rel=0.03)
    assert system.band([0, 1])["A"].m_as("mM") == pytest.approx([2, 2 * np.exp(-1.5)], rel=0.03)
    assert system.score(table)["signal"].r2 == pytest.approx(system.metrics["signal"].r2)
    assert "signal = " in system.summary()


def test_it_is_saved_pickled_plotted_and_reported_whole(chain, tmp_path):
    table, system = chain
    system.save(tmp_path / "chain.json")
    for copy in (eq.load(tmp_path / "chain.json"), pickle.loads(pickle.dumps(system))):
        assert copy.summary() == system.summary()
        assert copy.band().values("B_low") == pytest.approx(system.band().values("B_low"))
    [axes] = eq.plot.trajectories(system, table)
    assert "95 % band" in [text.get_text() for text in axes.get_legend().get_texts()]
    assert "signal, and a simulation" in eq.report(system, table)


def test_constants_that_cannot_be_separated_are_named():
    table = {"t": T, "x": noisy(3 * np.exp(-0.5 * T), 0.02)}
    system = eq.fit_dynamics(table, "t", "dx/dt = -a*b*x")
    assert np.prod(values(system, "ab")) == pytest.approx(0.5, rel=0.02)
    [note] = [note for note in system.notes if note.kind == "inseparable"]
    assert "a and b" in note and np.isnan(system.constants["a"].error)
    assert 0 < system.initial["x"].error < 0.03


def test_runs_share_or_separate_their_constants():
    x = [start * np.exp(-k * T) + 1 for start, k in ((3, 0.5), (6, 0.9))]
    table = {"cup": ["a"] * 25 + ["b"] * 25, "t": np.tile(T, 2), "x": noisy(np.ravel(x), 0.01)}
    family = eq.fit_dynamics(table, "t", "x' = -k*(x - c)", by="cup", shared=["c"])
    assert [family[cup].constants["k"].magnitude for cup in "ab"] == pytest.approx([0.5, 0.9], 0.02)
    assert family["a"].constants["c"] == family["b"].constants["c"] == family.shared["c"]
    assert family.table().values("k") == pytest.approx([0.5, 0.9], rel=0.02)
    assert "in all runs" in family.summary()
    together = eq.fit_dynamics(table, "t", "x' = -k*(x - c)", run="cup")
    assert 0.5 < together.constants["k"].magnitude < 0.9
    assert together.runs[1].initial["x"].magnitude > together.runs[0].initial["x"].magnitude + 1


def test_a_stiff_system_whose_columns_differ_by_five_decades():
    def robertson(t, y):
        a, b = -0.04 * y[0] + 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
        return [a, -a - b, b]

    t = np.geomspace(1e-4, 1e3, 20)
    y = solve_ivp(robertson, (0, 1e3), [1, 0, 0], "LSODA", t, rtol=1e-9, atol=1e-14).y
    table = {
        "t": t,
        **dict(zip("ABC", noisy(y, 0.003 * y.max(axis=1, keepdims=True)), strict=True)),
    }
    equations = ["A' = -k1*A + k3*B*C", "B' = k1*A - k3*B*C - k2*B^2", "C' = k2*B^2"]
    system = eq.fit_dynamics(table, "t", equations, initial={"t": 0, "A": 1, "B": 0, "C": 0})
    assert values(system, ["k1", "k2", "k3"]) == pytest.approx([0.04, 3e7, 1e4], rel=0.05)


def test_sigma_replicates_missing_cells_and_an_input():
    t = np.repeat(T, 2)[::-1]
    x = noisy(2 * (t - 1 + np.exp(-t)), 0.05)
    x[3] = np.nan
    table = {"t": t, "x": x, "u": t}
    fits = [eq.fit_dynamics(table, "t", "x' = a*u - k*x", sigma=s) for s in (0.05, 0.5)]
    assert values(fits[0], "ak") == pytest.approx([2, 1], rel=0.05)
    assert fits[1].constants["a"].error == pytest.approx(10 * fits[0].constants["a"].error, 1e-3)


def test_a_bound_holds_and_a_wild_row_is_named():
    x = noisy(3 * np.exp(-0.5 * T), 0.02)
    bounded = eq.fit_dynamics({"t": T, "x": x}, "t", "x' = -k*x", constraints=["k <= 0.4"])
    assert bounded.constants["k"].magnitude == 0.4
    x[9] = 5
    system = eq.fit_dynamics({"t": T, "x": x}, "t", "x' = -k*x")
    assert values(system, "k") == pytest.approx([0.5], rel=0.02)
    assert system["x"].details.outliers == (9,)


@pytest.mark.parametrize(
    ("equations", "options", "message"),
    [
        ("x = -k*x", {}, "left side"),
        ("dx/ds = -k*x", {}, "left side"),
        ("y' = -k*y", {}, "observe="),
        (["x' = -k*x", "x' = k"], {}, "exactly one equation"),
        ("x' = -k*x_dot", {}, "neither a state nor a column"),
        ("x' = -x", {}, "units do not agree"),
        ("x' = -k*x", {"initial": {"z": 1}}, "no state"),
        ("x' = -k*x", {"initial": {"x": "2 kg"}}, "initial x"),
        ("x' = -k*x", {"initial": {"t": 3}}, "before the initial values"),
        ("x' = -k*x", {"observe": {"y": "x"}}, "not a measured column"),
        ("x' = -k*x", {"start": {"q": 1}}, "not a constant to be fitted"),
        ("x' = -k*x", {"shared": ["q"]}, "not fitted"),
        ("x' = -a*x + b*x", {"constraints": ["a > b"]}, "not a bound"),
        ("x' = __import__('os')", {}, "__import__|Cannot"),
    ],
)
def test_bad_input(equations, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit_dynamics({"t [s]": T, "x [m]": np.exp(-T)}, "t", equations, **options)


def test_t_stands_for_a_time_column_of_another_name():
    time = np.linspace(0, 3, 20)
    fitted = eq.fit_dynamics({"time": time, "x": 2 * np.exp(-(time**2))}, "time", "dx/dt = -k*t*x")
    assert fitted.constants["k"].magnitude == pytest.approx(2)
