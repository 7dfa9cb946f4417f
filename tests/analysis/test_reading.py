"""Reading a fit: contributions, residuals and where to measure next."""

import numpy as np
import pytest

import eqdisc as eq

CUBIC = ["1", "x", "x**2", "x**3"]


def parabola(low=-2.0, high=2.0, noise=0.05, seed=0, rows=60):
    x = np.linspace(low, high, rows)
    y = 2 * x - x**2 / 2 + noise * np.random.default_rng(seed).normal(size=rows)
    return {"x [cm]": x, "y [N]": y}


def test_contributions_add_up_to_the_prediction_in_any_units():
    law, rows = eq.fit(parabola(noise=0), "y", CUBIC), {"x [mm]": [-20, -10, 0, 10, 20, np.nan]}
    found = eq.contributions(law, rows)
    assert found.values["x**2"].m_as("N") == pytest.approx([-2, -0.5, 0, -0.5, -2])
    assert sum(own.m_as("N") for own in found.values.values()) == pytest.approx(
        [-6, -2.5, 0, 1.5, 2]
    )
    assert found.rms["x"].m_as("N") == pytest.approx(8**0.5)
    assert found.share["x"] == pytest.approx(8**0.5 / (8**0.5 + 1.7**0.5))


def test_contributions_over_a_domain_are_its_integrals():
    law = eq.fit(parabola(noise=0), "y", CUBIC)
    observed, wider = eq.contributions(law), eq.contributions(law, domain={"x": ("0 m", "0.1 m")})
    assert observed.rms["x"].m_as("N") == pytest.approx(4 / 3**0.5, rel=1e-3)
    assert wider.rms["x**2"].m_as("N") == pytest.approx(50 / 5**0.5, rel=1e-3)
    both = eq.contributions("z = a*b + c + sqrt(a)", domain={"a": (-1, 1), "b": (0, 3), "c": 2})
    assert [float(both.rms[term]) for term in ("a*b", "c")] == pytest.approx([1, 2], rel=0.03)


def test_contributions_follow_a_temperature_in_celsius():
    warmth = np.linspace(0, 100, 9)
    law = eq.fit({"T [degC]": warmth, "p [kPa]": (warmth + 273.15) / 3}, "p", ["T"])
    assert eq.contributions(law, domain={"T": "26.85 degC"}).rms["T"].m == pytest.approx(100)
    with pytest.raises(eq.EqdiscError, match="with its unit"):
        eq.contributions(law, domain={"T": (0, 100)})


def test_a_true_law_passes_on_new_rows():
    passed = [
        eq.check_residuals(
            eq.fit(parabola(seed=seed), "y", CUBIC), parabola(seed=seed + 50, rows=200)
        )
        for seed in range(30)
    ]
    assert sum(found.passed for found in passed) >= 28
    assert eq.check_residuals(eq.fit(parabola(noise=0), "y", CUBIC), parabola(-9, 9, 0)).passed


def test_residuals_name_a_missing_term_in_another_column_and_other_units():
    law, new = eq.fit(parabola(), "y", CUBIC), parabola(seed=1)
    drift = np.random.default_rng(2).uniform(1, 2, 60)
    rows = {
        "x [m]": new["x [cm]"] / 100,
        "load [kg]": drift,
        "y [mN]": 1e3 * (new["y [N]"] + drift),
    }
    found = eq.check_residuals(law, rows)
    assert str(found.missing_term) == "load"
    assert found.residuals.m_as("N") == pytest.approx(drift, abs=0.2)
    assert found.metrics == law.score(rows)


def test_residuals_show_constants_that_have_changed():
    law, new = eq.fit(parabola(), "y", CUBIC), parabola(seed=1)
    new["y [N]"] *= 1.1
    found = eq.check_residuals(law, new)
    assert found.missing_term is None
    assert "constants do not suit" in found.notes[0]


def test_residuals_are_held_against_a_declared_sigma():
    law, new = eq.fit(parabola(), "y", CUBIC), parabola(seed=1)
    rows = {"x [cm]": new["x [cm]"], "y [mN]": 1e3 * new["y [N]"]}
    assert eq.check_residuals(law, rows, sigma=50).passed
    assert "times the declared sigma" in eq.check_residuals(law, rows, sigma="0.02 N").notes[0]


def test_the_next_measurement_is_where_rivals_part_most():
    found = eq.next_measurement(["y = x", "y = x**3"], {"x": (0, 1)}, sigma=0.1)
    assert float(found.point["x"]) == pytest.approx(3**-0.5, abs=1e-4)
    assert found.separation == pytest.approx(20 / 27**0.5)
    assert "about 2 there" in found.notes[1]
    rivals = ["y = a*b*(1 - a)*(2 - b) + log(c)", "y = log(c)"]
    inside = eq.next_measurement(rivals, {"a": (0, 1), "b": (0, 2), "c": (-1, 1)})
    assert [float(inside.point[name]) for name in "ab"] == pytest.approx([0.5, 1], abs=1e-3)
    assert float(inside.point["c"]) > 0


def test_the_next_measurement_avoids_the_noisy_end():
    x = np.linspace(1, 10, 400)
    data = {"x": x, "y": 2 * x + 0.02 * x**2 * np.random.default_rng(0).normal(size=400)}
    rivals = [eq.fit(data, "y", ["x"]), "y = 2.5*x"]
    assert float(eq.next_measurement(rivals).point["x"]) < 2
    assert float(eq.next_measurement(rivals, sigma=1).point["x"]) == 10


def test_measuring_there_settles_the_rivals():
    data = parabola(0.9, 1.1, noise=0.003, rows=30)
    law = eq.fit(data, "y", CUBIC)
    assert law.alternatives
    found = eq.next_measurement(law, {"x": ("9 mm", "50 mm")})
    x = found.point["x"].m_as("cm")
    assert x == pytest.approx(5)
    more = {"x [cm]": [*data["x [cm]"], x], "y [N]": [*data["y [N]"], 2 * x - x**2 / 2]}
    sums = [float(own.score(more).sse.m) for own in found.laws]
    assert max(sums) > 100 * min(sums)
    with pytest.warns(eq.EqdiscWarning, match="Extrapolation"):
        assert law.predict(found.point).m == pytest.approx(found.predictions[0].m)


def test_rivals_in_other_units_are_compared_physically():
    x = np.arange(1.0, 9.0)
    first = eq.fit({"x [cm]": x, "y [N]": 2 * x}, "y", ["x"])
    same, steeper = (eq.fit({"x [m]": x / 100, "y [kN]": k * x / 1e3}, "y", ["x"]) for k in (2, 3))
    assert eq.next_measurement([first, steeper]).spread.m_as("N") == pytest.approx(8)
    assert "agree all over" in eq.next_measurement([first, same]).notes[0]


def test_without_rivals_it_is_where_the_interval_is_widest():
    law = eq.fit(parabola(), "y", ["x", "x**2"], eq.LeastSquares(), sigma=0.05)
    found = eq.next_measurement(law, {"x": (-1, 2)})
    low, high = law.interval(found.point)
    assert found.point["x"].m_as("cm") == 2
    assert found.spread.m == pytest.approx((high - low).m[0] / 2 / 1.96, rel=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eq.contributions("y = x"), "No range of 'x'"),
        (lambda: eq.contributions("y = x", domain={"xx": (0, 1)}), "Did you mean 'x'"),
        (lambda: eq.contributions("y = x", domain={"x": (1, 0)}), "low to high"),
        (lambda: eq.contributions("y = x", domain={"x": (0, None)}), r"\(low, high\)"),
        (lambda: eq.contributions("y = x", domain={"x": ("0 s", "1 s")}), "dimensions differ"),
        (lambda: eq.contributions("y = x", {"x": [1]}, domain={}), "only one"),
        (lambda: eq.contributions("y = log(x)", {"x": [1, -1]}), "row 2"),
        (lambda: eq.contributions("y = log(x)", domain={"x": (-2, -1)}), "nowhere"),
        (lambda: eq.check_residuals("y = x", {"x": [1, 2]}), "no column 'y'"),
        (lambda: eq.check_residuals(3, {"x": [1, 2]}), "Equation"),
        (lambda: eq.next_measurement("y = x", {"x": (0, 1)}), "neither rivals"),
        (lambda: eq.next_measurement(["y = x", "z = x"], {"x": (0, 1)}), "same thing"),
        (lambda: eq.next_measurement(["y = x", "y = log(x)"], {"x": (-2, -1)}), "nowhere"),
        (lambda: eq.next_measurement(["y = x", "y = 1"], {"x": (0, 1)}, sigma=0), "positive"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call()
