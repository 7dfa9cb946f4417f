import numpy as np
import pytest
from scipy.special import lambertw

import eqdisc as eq
from eqdisc.equations import Constant
from eqdisc.noise import Uncertainty
from eqdisc.units import parse_unit

VOLTS = np.linspace(0.3, 0.9, 13)
VALUES = np.array([1e-6, 2.0, 0.03])
ERRORS = np.array([1e-8, 0.05, 1e-4])


def milliamps(volts, leak, ohms, thermal):
    leak = leak / 1000
    product = lambertw(leak * ohms / thermal * np.exp((volts + leak * ohms) / thermal)).real
    return 1000 * (thermal / ohms * product - leak)


@pytest.fixture(scope="module")
def diode():
    units = {"J0": "mA", "R": "ohm", "Vt": "V"}
    law = eq.equation(
        "J = J0*(exp((V - J*R)/Vt) - 1)",
        {"J": "mA", "V": "V"},
        {name: f"1 {unit}" for name, unit in units.items()},
    )
    constants = {
        name: Constant(value, parse_unit(unit), error)
        for (name, unit), value, error in zip(units.items(), VALUES, ERRORS, strict=True)
    }
    return law.replace(constants=constants, uncertainty=Uncertainty(np.diag(ERRORS), np.inf))


def test_predictions_scores_and_the_export_solve_each_row(diode):
    expected = milliamps(VOLTS, *VALUES)
    assert diode.variables == ("V",)
    np.testing.assert_allclose(diode.predict({"V [mV]": 1000 * VOLTS}).m, expected)
    assert diode.score({"V [V]": VOLTS, "J [mA]": expected + 2}).rmse.m == pytest.approx(2)
    assert np.isnan(diode.predict({"V [V]": [np.nan, 0.5]}).m).tolist() == [True, False]
    namespace = {}
    exec(diode.to_python(), namespace)
    np.testing.assert_allclose(namespace["predict"](VOLTS), expected)
    assert namespace["predict"](0.3) == pytest.approx(expected[0])


def test_intervals_follow_from_implicit_differentiation(diode):
    shifts = [
        (milliamps(VOLTS, *(VALUES + step)) - milliamps(VOLTS, *(VALUES - step))) * 500
        for step in np.diag(ERRORS) / 1000
    ]
    low, high = diode.interval({"V [V]": VOLTS})
    np.testing.assert_allclose((high - low).m / 2, 1.959964 * np.hypot.reduce(shifts), rtol=1e-5)


def test_a_row_without_a_solution_is_named():
    with pytest.raises(eq.EqdiscError, match=r"No value of y .* on row 2"):
        eq.equation("y = x + y**2").predict({"x": [0.1, 3]})


def test_a_second_solution_among_the_measurements_gives_a_warning():
    y = np.linspace(-2.5, 2.5, 21)
    law = eq.equation("y = x + 4*y - y**3").replace(metrics=eq.Metrics.of(y, 0 * y))
    with pytest.warns(eq.EqdiscWarning, match="On 1 of 2 rows more than one y"):
        assert law.predict({"x": [0, 18]}).m == pytest.approx([0, 3])
