"""What users of lmfit expect of `fit_formula`."""

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import brentq, curve_fit, minimize_scalar
from scipy.special import gamma, stdtrit

import eqdisc as eq

T = np.linspace(0, 10, 60)
NOISE = np.random.default_rng(1).normal(0, 0.02, 60)
DECAY = {"t [s]": T, "V [V]": 3 * np.exp(-0.5 * T) + 0.3 + NOISE}


def decay(*constraints):
    return eq.fit_formula(DECAY, "V", "a*exp(-k*t) + b", constraints=constraints)


@pytest.mark.parametrize(
    ("constraints", "held"),
    [
        (["k > 0", "b <= 100 mV"], lambda a, k: (a, k, 0.1)),
        (["0.6 <= k <= 60 [1/min]"], lambda a, b: (a, 0.6, b)),
        (["k = 30 [1/min]"], lambda a, b: (a, 0.5, b)),
        (["a + b = 3 V"], lambda a, k: (a, k, 3 - a)),
        (["V(t=0) = 3"], lambda a, k: (a, k, 3 - a)),
        (["V(t=2000 ms) >= 1.5 V"], lambda a, k: (a, k, 1.5 - a * np.exp(-2 * k))),
        (["a*k <= 1"], lambda a, b: (a, 1 / a, b)),
    ],
)
def test_a_binding_constraint_gives_the_fit_with_a_constant_fewer(constraints, held):
    def curve(t, *free):
        a, k, b = held(*free)
        return a * np.exp(-k * t) + b

    free = curve_fit(curve, T, DECAY["V [V]"], [3, 0.5], xtol=1e-14, ftol=1e-14)[0]
    law = decay(*constraints)
    assert [law.values[name] for name in "akb"] == pytest.approx(held(*free), rel=1e-6)
    assert law.details.constraints[-1].active and law.details.constraints[-1].residual < 1e-12
    assert np.linalg.matrix_rank(law.covariance, tol=1e-12) == 2


def test_an_idle_constraint_changes_nothing_and_a_wrong_one_is_noted():
    assert decay("k > 0", "a > b").values == pytest.approx(dict(decay().values))
    assert any("contradict 'b <= 0'" in note for note in decay("b <= 0").notes)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["k > 1", "k < 0.5"], "'k > 1' and 'k < 0.5'"),
        (["a + b = 1", "a + b = 2"], "No constants were found"),
        (["kk > 0"], "Did you mean 'k'"),
        (["k > 1 V"], "dimensions differ"),
        (["V(x=0) = 1"], "not a variable"),
        ([5], "A constraint is text"),
    ],
)
def test_bad_constraints(constraints, message):
    with pytest.raises(eq.EqdiscError, match=message):
        decay(*constraints)


def test_plain_starts_and_bounds_are_in_the_units_of_the_column():
    angle = np.linspace(15, 30, 300)
    peaks = sum(height * np.exp(-(((angle - at) / 0.3) ** 2)) for height, at in ((5, 20), (9, 26)))
    data = {"angle [deg]": angle, "y": peaks + np.random.default_rng(0).normal(0, 0.05, 300)}
    arguments = data, "y", "a*exp(-((angle - m)/w)**2)"
    started = eq.fit_formula(*arguments, {"m": 20.2})
    for law in (started, eq.fit_formula(*arguments, constraints=["m < 23", "w < 1"])):
        assert law.constants["m"].value.m_as("deg") == pytest.approx(20, abs=0.02)
    assert any("fits better" in note for note in started.notes)
    assert eq.fit_formula(*arguments).constants["m"].value.m_as("deg") == pytest.approx(
        26, abs=0.02
    )


@pytest.mark.parametrize("loss", ["huber", "bisquare"])
def test_a_robust_loss_resists_a_run_of_wrong_rows(loss):
    data = {"t": T, "V": DECAY["V [V]"] + 2 * (np.arange(60) // 8 == 3)}
    law = eq.fit_formula(data, "V", "a*exp(-k*t) + b", loss=loss)
    assert law.values == pytest.approx({"a": 3, "b": 0.3, "k": 0.5}, abs=0.02)


def test_an_implicit_diode():
    junction = np.linspace(0, 0.61, 60)
    current = 30 - 1e-6 * np.expm1(junction / 0.035) - junction / 0.5
    data = {"V": junction - 0.002 * current, "J": current}
    law = eq.fit_formula(data, "J", "a - b*(exp((V + J*d)/c) - 1) - (V + J*d)/f")
    assert law.values == pytest.approx({"a": 30, "b": 1e-6, "c": 0.035, "d": 0.002, "f": 0.5}, 1e-6)


def test_an_implicit_formula_is_fitted_in_its_target():
    def solved(x, a, b):
        return np.array([brentq(lambda y, x=x: a * x - b * y**3 - y, 0, 50, xtol=1e-14) for x in x])

    y = solved(T, 2, 0.3) + NOISE
    values, covariance = curve_fit(solved, T, y, [2, 0.3])
    law = eq.fit_formula({"x": T, "y": y}, "y", "a*x - b*y**3", errors="classical")
    np.testing.assert_allclose(list(law.values.values()), values, rtol=1e-5)
    np.testing.assert_allclose(law.covariance, covariance, rtol=1e-3)


@pytest.mark.parametrize("rows", [40, 20_000])
@pytest.mark.parametrize("start", [None, {"x0": 3.0}])
def test_the_place_of_a_step(rows, start):
    x = np.linspace(2, 10, rows)
    y = np.where(x < 5.3, 1, 4) + np.random.default_rng(0).normal(0, 0.05, rows)
    place = eq.fit_formula({"x": x, "y": y}, "y", "a + b*heaviside(x - x0)", start).constants["x0"]
    gap = x[1] - x[0]
    assert place.magnitude == pytest.approx(x[x < 5.3].max() + gap / 2, abs=gap / 10)
    assert place.error == pytest.approx(gap / 12**0.5, rel=0.2)


@pytest.mark.parametrize("formula", ["a + b*max(t - p, 0)", "a + b*(t - p)*heaviside(t - p)"])
def test_the_place_of_a_break(formula):
    law = eq.fit_formula({"t": T, "y": 1 + 2 * np.maximum(T - 7.7, 0) + NOISE}, "y", formula)
    assert law.values == pytest.approx({"a": 1, "b": 2, "p": 7.7}, abs=0.03)


@pytest.mark.parametrize("rows", [100, 20_000])
@pytest.mark.parametrize("period", [2.05, 3.3, 7.9, 21.0, 60.0])
@pytest.mark.parametrize("origin", [0, 1.7e9])
def test_any_frequency_below_the_sampling_limit_and_no_alias(rows, period, origin):
    x = np.arange(float(rows))
    y = 3 + 2 * np.sin(2 * np.pi * x / period + 4) + np.random.default_rng(0).normal(0, 0.1, rows)
    law = eq.fit_formula({"x": x + origin, "y": y}, "y", "c + A*sin(2*pi*x/P + p)")
    assert (law.values["P"], law.values["A"]) == pytest.approx((period, 2), rel=0.03)
    assert law.metrics.rmse.m < 0.11


def test_the_hill_form_takes_units():
    c = np.geomspace(0.1, 100, 12)
    law = eq.fit_formula(
        {"c [mM]": c, "v [V]": 4 * c**2 / (25 + c**2)}, "v", "a*c**n/(k**n + c**n)"
    )
    assert law.constants["k"].value.m_as("uM") == pytest.approx(5000)
    assert law.predict({"c [uM]": [5000]}).m_as("V") == pytest.approx([2])


def test_a_result_is_defined_on_its_rows():
    data = {"x": np.arange(8.0), "y": [0, 5, 5.1, 4.9, 5, 5, 4.9, 5]}
    for formula in ("a*atan(x/k)", "a*x**n/(k**n + x**n)"):
        law = eq.fit_formula(data, "y", formula)
        assert law.predict(data).m == pytest.approx(data["y"], abs=0.15)


@pytest.mark.parametrize("seed", range(4))
def test_of_two_equal_solutions_the_positive_or_the_started_one(seed):
    data = {"t": T, "c": 10 * (np.exp(-0.1 * T) - np.exp(-1.2 * T)) + NOISE}
    arguments, usual = (data, "c", "A*(exp(-ke*t) - exp(-ka*t))"), {"A": 10, "ke": 0.1, "ka": 1.2}
    assert eq.fit_formula(*arguments, seed=seed).values == pytest.approx(usual, rel=0.02)
    swapped = eq.fit_formula(*arguments, {"ke": 2}, seed=seed)
    assert swapped.values == pytest.approx({"A": -10, "ke": 1.2, "ka": 0.1}, rel=0.02)


def test_theophylline(shared_data):
    table = eq.read(shared_data / "real/theophylline_subjects.csv")
    rows = table.take(table.values("subject") == 4)
    law = eq.fit_formula(rows, "c", "A*(exp(-ke*t) - exp(-ka*t))")
    assert law.values == pytest.approx({"A": 11.12, "ke": 0.0875, "ka": 1.171}, rel=1e-3)


def test_a_constant_inside_gamma():
    x = np.linspace(0.4, 3, 20)
    law = eq.fit_formula({"x": x, "y": 2 * gamma(1.3 * x)}, "y", "a*gamma(k*x)")
    assert str(law) == "y = 2*gamma(1.3*x)"


def test_a_profile_interval_follows_the_likelihood():
    c = np.array([0.5, 1, 2, 3, 4, 5])
    v = 10 * c / (8 + c) + np.random.default_rng(1).normal(0, 0.12, 6)
    half = eq.fit_formula({"c": c, "v": v}, "v", "V*c/(K + c)", errors="classical").constants["K"]

    def squares(K):
        return np.linalg.lstsq((c / (K + c))[:, None], v)[1][0]

    least = minimize_scalar(squares, (5, 10), tol=1e-12).fun
    low, high = (end.m for end in half.interval(method="profile"))
    limit = least * (1 + stdtrit(4, 0.975) ** 2 / 4)
    assert (squares(low), squares(high)) == pytest.approx((limit, limit), rel=1e-6)
    assert high - half.magnitude > 1.5 * (half.magnitude - low)


def test_a_profile_may_be_open_and_needs_the_rows(tmp_path):
    data = {"c": T + 1, "v": 0.2 * (T + 1) + 5 * NOISE}
    law = eq.fit_formula(data, "v", "V*c/(K + c)", {"K": 100}, constraints=["K > 0"])
    assert law.constants["K"].interval(method="profile")[1].m == np.inf
    law.save(tmp_path / "law.json")
    with pytest.raises(eq.EqdiscError, match="needs the rows"):
        eq.load(tmp_path / "law.json").constants["K"].interval(method="profile")


@pytest.mark.parametrize("at_zero", [0, 1])
def test_a_sympy_step_keeps_its_value_at_zero(at_zero):
    x = np.arange(-3.0, 4)
    data = {"x": x, "y": 2 * np.heaviside(x, at_zero)}
    law = eq.fit(data, "y", [sp.Heaviside(sp.Symbol("x"), at_zero)], eq.LeastSquares())
    assert law.predict(data).m == pytest.approx(data["y"])


@pytest.mark.parametrize("scale", [1e-160, 1e300])
def test_extreme_scales_are_refused_by_name(scale):
    data = {"x": (T + 1) * scale, "y": T + NOISE}
    for run in (lambda: eq.fit(data, "y"), lambda: eq.fit_formula(data, "y", "a + b*x")):
        with pytest.raises(eq.EqdiscError, match="column x reaches"):
            run()


def test_deeply_nested_roots_are_printed():
    nested = "sqrt(1 + " * 19 + "x" + ")" * 19
    law = eq.fit({"x": T, "y": 2 * T}, "y", ["1", nested], eq.LeastSquares())
    assert nested[:60] in law.summary()


def test_the_phase_of_a_squared_wave_is_within_a_quarter_turn():
    law = eq.fit_formula({"t": T, "y": 2 * np.cos(T - 0.1) ** 2 + NOISE}, "y", "a*cos(t - p)**2")
    assert law.values["p"] == pytest.approx(0.1, abs=0.01)


def test_plain_numbers_and_rises_are_in_the_degrees_of_the_table():
    t = np.linspace(0, 90, 31)
    table = {"t [min]": t, "T [°F]": 68 + 120 * np.exp(-t / 25)}
    law = eq.fit_formula(table, "T", "Ta + (T0 - Ta)*exp(-t/tau)", constraints=["T0 - Ta <= 110"])
    rise = law.constants["T0"].magnitude - law.constants["Ta"].magnitude
    assert rise == pytest.approx(110 / 1.8)
    law = eq.fit_formula(table, "T", "Ta + D*exp(-t/tau)", constants={"D": "120 °F"})
    assert law.constants["tau"].magnitude == pytest.approx(25)


def test_an_upper_bound_on_a_width_is_not_met_by_its_mirror_image():
    x = np.linspace(10, 60, 26)
    table = {"x": x, "y": 8 * np.exp(-((x - 37) ** 2) / 128)}
    law = eq.fit_formula(table, "y", "A*exp(-(x - m)**2/(2*w**2))", constraints=["w <= 7"])
    assert law.constants["w"].magnitude == pytest.approx(7)
