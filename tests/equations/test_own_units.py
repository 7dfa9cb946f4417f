import pickle

import numpy as np
import pytest

import eqdisc as eq

X = np.linspace(15, 30, 31)
COOLING = 68 + 90 * np.exp(-X / 10)


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("a + b*exp(-t/tau)", {"a": "68 °F", "b": "90 °F"}),
        ("a + (b - a)*exp(-t/tau)", {"a": "68 °F", "b": "158 °F"}),
        ("b*exp(-t/tau) + a*(1 - exp(-t/tau))", {"a": "68 °F", "b": "158 °F"}),
    ],
)
def test_places_and_differences_in_fahrenheit(formula, shown):
    law = eq.fit_formula({"t [min]": X, "T [°F]": COOLING}, "T", formula)
    for own in (law, pickle.loads(pickle.dumps(law))):
        assert all(f"= {text}" in own.summary() for text in shown.values())
        assert "kelvin" not in str(own)
    assert law.constants["a"].value.m_as("K") == pytest.approx(293.15)
    assert "293.15" in law.text(units=False)
    assert "$a$ & $68$" in law.latex_table()
    assert "20 °C" in str(eq.convert_units(law, {"T": "°C"}))


@pytest.mark.parametrize(
    ("formula", "values", "text"),
    [
        ("a*exp(-((x - m)/w)**2)", np.exp(-(((X - 22.6) / 2) ** 2)), "(x - 22.6°)**2/(2°)**2"),
        ("a*exp(-k*(x - m)**2)", np.exp(-((X - 22.6) ** 2) / 4), "(0.25 deg⁻²)*(x - 22.6°)**2"),
        ("a*x", np.radians(X), "y = x   (x in radians)"),
    ],
)
def test_degrees(formula, values, text):
    assert text in str(eq.fit_formula({"x [deg]": X, "y": values}, "y", formula))


@pytest.mark.parametrize(
    ("formula", "constants", "text"),
    [
        ("exp(-B/T)", {"B": "7000 K"}, "exp(-(7000 K)/T)   (T in kelvin)"),
        ("(T - B)/B", {"B": "20 °C"}, "(T - 293.15 K)/(293.15 K)   (T in kelvin)"),
        ("exp(-B/(T + C))", {"B": "90 K", "C": "-293.15 K"}, "exp(-(90 °C)/(T - 20 °C))"),
    ],
)
def test_absolute_temperatures_are_plain(formula, constants, text):
    assert str(eq.equation(formula, {"T": "°C"}, constants)) == f"y = {text}"


@pytest.mark.parametrize(
    ("fitted", "new"),
    [
        ("rpm", "1/min"),
        ("%", None),
        ("deg", None),
        (None, "deg"),
        (None, "%"),
        ("delta_degC", "°C"),
    ],
)
def test_predict_does_not_guess_a_unit(fitted, new):
    law = eq.fit(eq.Dataset({"x": X, "y": 2 * X}, fitted and {"x": fitted}), "y", ["1", "x"])
    with pytest.raises(eq.EqdiscError, match="Give it a compatible unit"):
        law.predict(eq.Dataset({"x": [20]}, new and {"x": new}))


@pytest.mark.parametrize(
    ("fitted", "new", "value"),
    [("x [rad]", "x", 20), ("x [rad/s]", "x [1/s]", 20), ("x [%]", "x [-]", 0.2)],
)
def test_predict_converts_what_has_one_meaning(fitted, new, value):
    law = eq.fit({fitted: X, "y": 2 * X}, "y", ["x"])
    assert law.predict({new: [value]}).m == pytest.approx([40])


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("a + b", "158 °F"),
        ("b/2", "45 °F"),
        ("b/tau", "9 °F/min"),
        ("2*a", "586.3 K"),
        ("a - z", "20 K"),
    ],
)
def test_derived_places_and_differences(expression, shown):
    given = {"a": "68 °F", "b": "90 °F", "tau": "10 min"}
    law = eq.equation("T = a + b*exp(-t/tau)", {"T": "°F", "t": "min"}, given)
    assert str(law) == "T = 68 °F + (90 °F)*exp(-t/(10 min))"
    fitted = eq.fit_formula({"t [min]": X, "T [°F]": COOLING}, "T", "a + b*exp(-t/tau)")
    derived = fitted.derive(expression, {"z": "32 °F"}).as_shown()
    assert f"{derived.magnitude:.6g} {derived.unit}" == shown
