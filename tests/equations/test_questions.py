"""Solving, differentiating and integrating a law, against closed forms and simulation."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest
import uncertainties
from uncertainties import umath

import eqdisc as eq

pytestmark = pytest.mark.filterwarnings("ignore::eqdisc.EqdiscWarning")

WEIGHT_LOSS = Path(__file__).parents[3] / "shared/data/real/weight_loss.csv"
T = np.linspace(0.1, 12, 30)
NOISE = np.random.default_rng(0).normal(0, 0.05, 30)


@pytest.fixture(scope="module")
def dose():
    data = {"t [h]": T, "c [mg/L]": 10 * (np.exp(-0.2 * T) - np.exp(-1.5 * T)) + NOISE}
    return eq.fit_formula(data, "c", "A*(exp(-ke*t) - exp(-ka*t))", {"A": 9, "ke": 0.1, "ka": 1})


@pytest.fixture(scope="module")
def cooling():
    data = {"t [min]": T, "T [°C]": 20 + 60 * np.exp(-T / 4) + NOISE}
    return eq.fit_formula(data, "T", "a + b*exp(-k*t)")


def correlated(law, *names):
    numbers = uncertainties.correlated_values(list(law.values.values()), law.covariance)
    return [dict(zip(law.constants, numbers, strict=True))[name] for name in names]


def assert_same(constant, reference):
    assert (constant.magnitude, constant.error) == pytest.approx((reference.n, reference.s), 1e-6)


@pytest.mark.skipif(not WEIGHT_LOSS.exists(), reason="needs the public data")
def test_weight_loss():
    law = eq.fit_formula(WEIGHT_LOSS, "w", "a + b*exp(-k*t)", errors="classical")
    with pytest.warns(eq.EqdiscWarning, match="0 to 246 d") as caught:
        day = law.solve("t", {"w": "100 kg"})
    assert caught[0].filename == __file__
    rate, half = law.derivative("t").at({"t": "100 day"}), law.derive("log(2)/k")
    assert (day.value.m_as("day"), day.error) == pytest.approx((349.5, 8.2), abs=0.05)
    assert (rate.value.m_as("kg/day"), rate.error) == pytest.approx((-0.3077, 0.0018), abs=5e-5)
    assert (half.value.m_as("day"), half.error) == pytest.approx((141.9, 5.3), abs=0.05)


def test_value_inverse_and_slope(cooling):
    a, b, k = correlated(cooling, "a", "b", "k")
    t, reading = uncertainties.ufloat(3, 0.1), uncertainties.ufloat(323.15, 0.5)
    assert_same(cooling.at({"t": "180 s"}, {"t": 0.1}), a + b * umath.exp(-k * t))
    assert_same(cooling.at({"t": t}), a + b * umath.exp(-k * t))
    back = -umath.log((reading - a) / b) / k
    assert_same(cooling.solve("t", {"T": 50}, {"T": "0.9 °F"}), back)
    assert_same(cooling.solve("t").at({"T": "50 ± 0.5 °C"}), back)
    slope = pickle.loads(pickle.dumps(cooling.derivative("t")))
    assert_same(slope.at({"t": 3}), -b * k * umath.exp(-3 * k))
    assert_same(slope.solve("t", {"dT/dt": "-1 K/min"}), umath.log(b * k) / k)
    assert str(cooling.at({"t": 0})).endswith(" °C")


def test_peak_and_area(dose):
    size, ke, ka = correlated(dose, "A", "ke", "ka")
    place = umath.log(ka / ke) / (ka - ke)
    assert_same(dose.maximum().place, place)
    assert_same(dose.maximum().height, size * (umath.exp(-ke * place) - umath.exp(-ka * place)))
    assert_same(dose.integral("t", "0 s", math.inf), size / ke - size / ka)
    assert dose.integral("t", 5, 1).magnitude == -dose.integral("t", 1, "300 min").magnitude
    with pytest.raises(eq.EqdiscError, match="no minimum"):
        dose.minimum()


def test_every_solution_is_reported(dose):
    early, late = dose.solutions("t", {"c": 4})
    assert dose.predict({"t [h]": [early.magnitude, late.magnitude]}).m == pytest.approx([4, 4])
    with pytest.raises(eq.EqdiscError, match="2 values of t") as error:
        dose.solve("t", {"c": 4})
    assert str(early) in str(error.value) and str(late) in str(error.value)
    assert dose.solve("t", {"c": 4}, within=("2 h", "1 day")).magnitude == pytest.approx(
        late.magnitude
    )
    top = dose.maximum().height.magnitude
    assert len(dose.solutions("t", {"c": top * (1 - 1e-9)})) == 2
    with pytest.raises(eq.EqdiscError, match="No value of t"):
        dose.solve("t", {"c": top * 1.01})


def test_no_solution_is_taken_from_beyond_a_pole():
    law = eq.fit_formula({"c": T, "v": 3 * T / (2 + T)}, "v", "V*c/(K + c)")
    assert law.solve("c", {"v": 2.999}).magnitude == pytest.approx(5998)
    assert law.solutions("c", {"v": 3.5}) == ()
    with pytest.raises(eq.EqdiscError, match="does not exist"):
        law.integral("c", -5, 1)


@pytest.mark.parametrize(
    ("text", "level", "roots"),
    [
        ("x*(10 - x)", 9, [1, 9]),
        ("x**2", 0, [0]),
        ("1e8 + x", 1e8, [0]),
        ("log(x)", -12, [math.exp(-12)]),
        ("sqrt(x - 3)", 1e-3, [3.000001]),
        ("1/x", 1e-3, [1000]),
        ("1/x", 0, []),
        ("exp(-x)", 0, []),
    ],
)
def test_equations_without_data(text, level, roots):
    found = eq.equation(text).solutions("x", {"y": level})
    assert [root.magnitude for root in found] == pytest.approx(roots, rel=1e-9, abs=1e-8)


def test_a_narrow_peak_is_not_stepped_over():
    law = eq.equation("exp(-((x - m)/w)**2)", constants={"m": 731.37, "w": 0.001})
    assert law.maximum(within=(0, 1000)).place.magnitude == pytest.approx(731.37)
    assert law.integral("x", 0, 1000).magnitude == pytest.approx(0.001 * math.sqrt(math.pi))


def test_the_inverse_takes_the_branch_of_the_data():
    law = eq.fit({"x": -T, "y": 1 + T + T**2}, "y", ["1", "x", "x**2"])
    assert law.solve("x").predict({"y": 1 + T + T**2}).m == pytest.approx(-T)
    with pytest.raises(eq.EqdiscError, match="turns back"):
        law.solve("x", within=(-5, 5))


def test_questions_to_an_implicit_equation():
    law = eq.equation("y = x - a*y**3", constants={"a": "1 ± 0.1"})
    slope = pickle.loads(pickle.dumps(law.derivative("x")))
    # At x = 2, y = 1: dy/da = -1/4, and dy/dx = 1/(1 + 3*a*y**2).
    assert_same(law.at({"x": 2}), uncertainties.ufloat(1, 0.025))
    assert_same(slope.at({"x": 2}), uncertainties.ufloat(0.25, 0.1 * (3 - 6 / 4) / 16))
    assert_same(law.solve("x", {"y": 1}), uncertainties.ufloat(2, 0.1))
    assert law.integral("x", 0, 2).magnitude == pytest.approx(1.25)
    assert slope.variables == ("x",)


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_intervals_of_solve_cover_the_truth(kind):
    generator, x, covered = np.random.default_rng(0), np.linspace(0, 10, 12), 0
    for _ in range(500):
        data = {"x": x, "y": 1 + 2 * x - x**2 / 20 + generator.normal(0, 0.2, 12)}
        law = eq.fit(data, "y", ["1", "x", "x**2"], eq.LeastSquares(), errors="classical")
        reading = 11.2 + (kind == "prediction") * generator.normal(0, 0.2)
        low, high = law.solve("x", {"y": reading}, kind=kind).interval()
        covered += low.m <= 6 <= high.m
    assert 0.92 <= covered / 500 <= 0.98


def test_outside_quantities_and_the_uncertainties_package(dose):
    size, ke = correlated(dose, "A", "ke")
    clearance = dose.derive("D*ke/A", constants={"D": "300 ± 6 mg"})
    assert_same(clearance, uncertainties.ufloat(300, 6) * ke / size)
    assert clearance.value.check("[volume]/[time]")
    numbers = dose.to_uncertainties()
    matrix = uncertainties.covariance_matrix([number.m for number in numbers.values()])
    np.testing.assert_allclose(matrix, dose.covariance)
    again = eq.equation("c = A*(exp(-ke*t) - exp(-ka*t))", {"t": "h", "c": "mg/L"}, numbers)
    assert again.at({"t": 3}).error == pytest.approx(dose.at({"t": 3}).error)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda law: law.at({"time": 1}), "not an input"),
        (lambda law: law.at({}), "Give a value for t"),
        (lambda law: law.at({"t": "1 m"}), "is in m"),
        (lambda law: law.solve("x", {"c": 1}), "no variable 'x'"),
        (lambda law: law.solve("t"), "no closed form"),
        (lambda law: law.solve("t", {"c": 1}, within=3), "a pair"),
        (lambda law: law.derivative("x"), "no variable 'x'"),
        (lambda law: law.derive("A", {"A": 1}), "already"),
    ],
)
def test_bad_questions(dose, ask, message):
    with pytest.raises(eq.EqdiscError, match=message):
        ask(dose)


def test_every_root_of_a_fast_wave_is_found():
    law = eq.equation("y = sin(2*pi*512*x)")
    roots = law.solutions("x", {"y": 0.5}, within=(0, 1))
    assert len(roots) == 1024
    assert roots[0].magnitude == pytest.approx(1 / 12 / 512)


def test_values_and_ends_may_be_timestamps():
    days = np.datetime64("2025-03-01") + np.arange(10)
    law = eq.fit({"time": days, "m [g]": 50.0 - 2 * np.arange(10)}, "m")
    assert law.at({"time": "2025-03-03 12:00"}).magnitude == pytest.approx(45)
    assert law.integral("time", days[1], "2025-03-04").value.m_as("g*day") == pytest.approx(92)
    with pytest.raises(eq.EqdiscError, match="not fitted on timestamps"):
        eq.equation("y = t", {"t": "s"}).at({"t": days[3]})


def test_an_error_inside_a_sum_is_bracketed():
    law = eq.equation("y = sin(x - a)", constants={"a": "2.0 ± 0.3"})
    assert law.text(uncertainty=True) == "y = sin(x - (2.00 ± 0.30))"


@pytest.mark.parametrize(
    "right",
    [
        "b*tanh((x - a)/b)",
        "cos(x - a)**2",
        "sin(x - a)**3",
        "sqrt(sin(x - a))",
        "b/erf(x - a)",
        "-sin(x - a)",
        "b**sin(x - a)",
        "sin(x - a)**b",
    ],
)
def test_a_place_is_printed_after_its_variable(right):
    law = eq.equation(f"y = {right}", constants={"a": 2, "b": 3})
    assert "x - 2" in str(law)
    rows = {"x": [2.5, 3.0]}
    assert eq.equation(str(law)).predict(rows).m == pytest.approx(law.predict(rows).m)
