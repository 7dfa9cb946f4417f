import math

import numpy as np
import pytest
from scipy.optimize import curve_fit

import eqdisc as eq
from benchmarks import accuracy

T = np.linspace(0, 10, 80)
NOISE = np.random.default_rng(0).normal(0, 0.01, 80)


def test_nist_nonlinear_sets_match_to_six_digits(shared_data):
    digits = accuracy.nist_digits(shared_data, "nonlinear")
    assert len(digits) == 27
    assert {name: pair for name, pair in digits.items() if pair[0] < 6 or pair[1] < 2.5} == {}


def test_values_and_covariance_match_curve_fit():
    y = 3 * (1 - np.exp(-0.4 * T)) + NOISE
    law = eq.fit_formula(
        {"t": T, "y": y}, "y", "y = a*(1 - exp(-k*t))", {"a": 1, "k": 1}, sigma=0.01
    )
    values, covariance = curve_fit(
        lambda t, a, k: a * (1 - np.exp(-k * t)), T, y, sigma=0.01, absolute_sigma=True
    )
    np.testing.assert_allclose(list(law.values.values()), values, rtol=1e-7)
    np.testing.assert_allclose(law.covariance, covariance, rtol=1e-4)


@pytest.mark.parametrize(
    ("formula", "true"),
    [
        ("a*sin(w*t + p)", lambda t: 2 * np.sin(7.3 * t + 1)),
        ("a*exp(-((t - m)/s)**2) + b", lambda t: 1 + 2 * np.exp(-(((t - 7) / 0.6) ** 2))),
        ("a*t/(K + t)", lambda t: 2 * t / (0.8 + t)),
        ("a/(1 + exp(-k*(t - m)))", lambda t: 2 / (1 + np.exp(-3 * (t - 6)))),
        ("a*exp(-t/u)*cos(2*pi*t/P)", lambda t: 2 * np.exp(-t / 4) * np.cos(2 * np.pi * t / 1.3)),
        ("a*t**n", lambda t: 0.1 * t**1.7),
    ],
)
@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_starts_come_from_the_data_at_any_scale(formula, true, scale):
    law = eq.fit_formula({"t [s]": T * scale, "y [V]": true(T) + NOISE}, "y", formula)
    assert law.metrics.rmse.m_as("V") < 0.011


def test_constants_take_the_units_that_the_formula_needs():
    data = {"t [min]": T, "T [°C]": 20 + 60 * np.exp(-0.1 * T)}
    law = eq.fit_formula(data, "T", "Ta + d*exp(-k*t)", {"Ta": "15 °C", "d": None, "k": "1/h"})
    assert law.constants["Ta"].value.m_as("degC") == pytest.approx(20)
    assert law.constants["d"].value.m_as("K") == pytest.approx(60)
    assert law.constants["k"].value.m_as("1/min") == pytest.approx(0.1)


def test_a_logarithm_of_a_quantity_gets_a_reference():
    law = eq.fit_formula({"P [day]": T + 1, "M": 15 - 2 * np.log(T + 1)}, "M", "a + b*log(P)")
    assert str(law) == "M = 15 - 2*log(P/(1 d))"
    assert law.predict({"P [h]": [48]}).magnitude == pytest.approx([15 - 2 * np.log(2)])


def test_e_is_a_constant_unless_it_has_an_exponent():
    data = {"t": T, "y": 3 * np.exp(-T)}
    assert eq.fit_formula(data, "y", "e*exp(-t)").values == pytest.approx({"e": 3})
    assert eq.fit_formula(data, "y", "a*e^(-1e0*t)").values == pytest.approx({"a": 3})


def test_constants_that_trade_off_are_reported():
    law = eq.fit_formula({"t": T, "y": 2 * T + 1 + NOISE}, "y", "a*b*t + c")
    assert math.isnan(law.constants["a"].error)
    assert law.constants["c"].error < 0.01
    assert any("do not determine" in note for note in law.notes)


@pytest.mark.parametrize(
    ("formula", "start", "message"),
    [
        ("a*tiem", None, "Did you mean 'time'"),
        ("a*tiem", {"a": 1}, "'tiem' in the formula is not a column"),
        ("a*time", {"a": 1, "z": 1}, "'z' has a start"),
        ("time", None, "no constant to fit"),
        ("a*y", None, "its own target"),
        ("a*exp(time)", None, "needs a pure number"),
        ("a*time", {"a": "1 kg"}, "cannot give y in its unit"),
        ("a*log(time - 5*time)", None, "undefined"),
    ],
)
def test_bad_formulas(formula, start, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit_formula({"time [s]": T, "y [m]": T}, "y", formula, start)


@pytest.mark.parametrize("start", ["1 ms", "1 s", "1 h"])
def test_a_library_parameter_is_fitted_with_the_selection(start):
    data = {"t [s]": T, "y [m]": 2 * np.exp(-T / 1.3) + 0.2 * T + NOISE}
    library = eq.polynomial("t", 2) + eq.Library(["exp(-t/tau)"], parameters={"tau": start})
    law = eq.fit(data, "y", library)
    assert set(law.coefficients) == set(eq.Library(["t", "exp(-t/tau)"]))
    reference = eq.fit_formula(data, "y", "a*t + b*exp(-t/tau)").constants["tau"]
    assert law.constants["tau"].value.m_as("s") == pytest.approx(reference.magnitude, rel=1e-6)
    assert law.constants["tau"].error == pytest.approx(reference.error, rel=1e-3)


def test_a_parameter_that_is_not_needed_is_left_out():
    library = eq.polynomial("t", 2) + eq.Library(["sin(w*t)"], parameters={"w": 1})
    law = eq.fit({"t": T, "y": 2 * T + NOISE}, "y", library)
    assert law.terms == eq.Library(["t"]).terms


def test_parameters_with_a_constraint():
    library = eq.Library(["1", "exp(-(t + 1)/tau)"], parameters={"tau": 1})
    data = {"t": T, "y": 3 * (1 - np.exp(-T / 2)) + NOISE}
    law = eq.fit(data, "y", library, constraints=["y(t=0) = 0"])
    reference = eq.fit_formula(data, "y", "a*(1 - exp(-t/tau))")
    assert law.values["tau"] == pytest.approx(reference.values["tau"], rel=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_signs_that_the_curve_leaves_open_are_the_usual_ones(seed):
    t = np.linspace(0, 10, 300)
    x = 3 * np.exp(-((t / 6) ** 2)) * np.sin(9 * t - 2.5) - 0.4
    law = eq.fit_formula({"t": t, "x": x}, "x", "A*exp(-(t/s)**2)*sin(w*t + phi) + c", seed=seed)
    assert law.values == pytest.approx({"A": 3, "s": 6, "w": 9, "phi": -2.5, "c": -0.4})


def test_a_formula_that_fails_on_unix_time_says_how_to_mend_it():
    t = np.linspace(0, 600, 61)
    table = {"t [s]": t + 1.7e9, "U [V]": 6 * np.exp(-t / 100)}
    failed = eq.fit_formula(table, "U", "U0*exp(-t/tau)")
    assert "constants={'start': '1700000000 s'}" in " ".join(failed.notes)
    law = eq.fit_formula(
        table, "U", "U0*exp(-(t - start)/tau)", constants={"start": "1700000000 s"}
    )
    assert law.values["tau"] == pytest.approx(100)
