"""Other units, reference scales and dimensionless groups."""

import numpy as np
import pytest
import sympy as sp

import eqdisc as eq

LIBRARY = eq.Library(["1", "x", "x**2", "sin(x/L)"], constants={"L": "2 cm"})
SCALES = {"x": "40 mm", "F": "2 N"}
X = np.linspace(1, 9, 60)
FORCE = 1 + (X - 3) ** 2 / 2 + np.sin(X / 2) + np.random.default_rng(0).normal(0, 0.002 * X**2)
DATA = {"x [cm]": X, "F [N]": FORCE}


def assert_same_fit(law, expected, data):
    for own, other in zip(law.coefficients.values(), expected.coefficients.values(), strict=True):
        assert own.unit == other.unit
        assert (own.magnitude, own.error) == pytest.approx((other.magnitude, other.error))
    assert law.metrics.rmse.units == expected.metrics.rmse.units
    assert law.metrics.rmse.magnitude == pytest.approx(expected.metrics.rmse.magnitude)
    assert all(law.ranges[name] == pytest.approx(ends) for name, ends in expected.ranges.items())
    bounds = [own.interval(data, kind="prediction")[1].magnitude for own in (law, expected)]
    assert bounds[0] == pytest.approx(bounds[1])


def fit(data, target, library):
    return eq.fit(data, target, library, eq.LeastSquares())


def test_converting_equals_fitting_converted_data():
    converted = {"x [in]": X / 2.54, "F [kN]": FORCE / 1000}
    law = eq.convert_units(fit(DATA, "F", LIBRARY), {"x": "in", "F": "kN"})
    assert_same_fit(law, fit(converted, "F", LIBRARY), converted)


def test_si_units():
    law = eq.equation("F = k*x + v/2", {"F": "kN", "x": "cm", "v": "km/h"}, {"k": "3 kN/cm"})
    assert str(eq.convert_units(law, "SI")) == "F = (1800 N·s/m)*v + (300000 N/m)*x"


def test_scales_equal_fitting_scaled_data_and_go_back():
    law, scaled = fit(DATA, "F", LIBRARY), {"x_hat": X / 4, "F_hat": FORCE / 2}
    plain = eq.nondimensionalize(law, SCALES)
    assert_same_fit(plain, fit(scaled, "F_hat", ["1", "x_hat", "x_hat**2", "sin(2*x_hat)"]), scaled)
    assert plain.notes[0] == "In this form, x_hat = x/(4 cm) and F_hat = F/(2 N)."
    back = eq.dimensionalize(plain, {"x": "4 cm", "F": "2 N"})
    assert_same_fit(back, law, DATA)
    assert (str(back), back.notes) == (str(law), law.notes)


@pytest.mark.parametrize(
    "text",
    [
        "p*sqrt(x + y)",
        "(x - L)**2/y",
        "abs(x - y)*exp(-x/L)",
        "atan2(x, y)*x**0.37",
        "max(x, y, L)",
    ],
)
def test_any_formula_predicts_the_same_in_scales(text):
    units = {
        n: u
        for n, u in {"x": "cm", "y": "m", "p": "%"}.items()
        if sp.Symbol(n) in eq.equation(text).expr.free_symbols
    }
    law = eq.equation(f"z = 3*{text}", {**units, "z": "N"}, {"L": "5 mm"})
    scales = {"x": "2 cm", "y": "3 m", "z": "0.5 kN"}
    plain = eq.nondimensionalize(law, scales)
    point = {"x [cm]": [7.0], "y [m]": [0.06], "p [%]": [30.0]}
    expected = law.predict(point).m_as("N")
    scaled = plain.predict({"x_hat": [3.5], "y_hat": [0.02], "p": [0.3]})
    assert 500 * scaled.magnitude == pytest.approx(expected)
    assert all(not str(constant.unit) for constant in plain.constants.values())
    assert eq.dimensionalize(plain, scales).predict(point).m_as("N") == pytest.approx(expected)


def test_a_fitted_time_constant_scales_with_time():
    data = {"t [s]": X, "V [mV]": 5 * (1 - np.exp(-X / 3))}
    law = eq.fit_formula(data, "V", "a*(1 - exp(-t/tau))")
    plain = eq.nondimensionalize(law, {"t": "6 s", "V": "0.005 V"})
    assert list(plain.values.values()) == pytest.approx([1, 0.5])


def test_a_dynamic_system_scales_its_time_too():
    t = np.linspace(0, 8, 200)
    system = eq.discover_dynamics({"t [s]": t, "x [m]": 3 * np.exp(-t / 2)}, time="t")
    plain = eq.nondimensionalize(system, {"t": "2 s", "x": "3 m"})
    assert type(plain) is type(system)
    assert plain["x_hat"].coefficients["x_hat"].magnitude == pytest.approx(-1, rel=1e-4)
    rate = eq.convert_units(system, {"t": "min"})["x"].coefficients["x"]
    assert (rate.magnitude, str(rate.unit)) == (pytest.approx(-30, rel=1e-4), "min⁻¹")


def test_the_groups_of_drag():
    units = {"F": "N", "rho": "kg/m^3", "v": "km/h", "D": "2 cm", "mu": "Pa*s"}
    groups = eq.dimensionless_groups(units, "F", repeating=["rho", "v", "D"])
    assert groups == eq.Library(["F/(rho*v**2*D**2)", "rho*v*D/mu"])
    table = {f"{name} [{unit.lstrip('2 ')}]": [1.0] for name, unit in units.items()}
    chosen = eq.dimensionless_groups(table)
    assert len(chosen) == 2 and all(unit.dimensionless for unit in chosen.units(table).values())


def test_pure_numbers_are_groups_and_lone_dimensions_are_in_none():
    assert eq.dimensionless_groups({"a": "%", "m": "kg", "f": "1/s"}) == eq.Library(["a"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda law: eq.convert_units(law, {"x": "s"}), "For 'x'.*dimensions differ"),
        (lambda law: eq.convert_units(law, {"X": "m"}), "not a variable"),
        (lambda law: eq.convert_units(law, "cgs"), "'SI' or a mapping"),
        (lambda law: eq.nondimensionalize(law, {"x": "1 m"}), "'F' is in N, so it needs a scale"),
        (lambda law: eq.nondimensionalize(law, {**SCALES, "x": "0 m"}), "positive"),
        (lambda law: eq.nondimensionalize(law, {**SCALES, "x": "1 s"}), "scale of 'x'"),
        (lambda law: eq.dimensionalize(law, SCALES), "already has a unit"),
        (lambda law: eq.dimensionless_groups(law, "F"), "constant is missing"),
        (lambda law: eq.dimensionless_groups(law, repeating=["x"]), "Name 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call(eq.equation("F = x/2", units={"F": "N", "x": "cm"}))
