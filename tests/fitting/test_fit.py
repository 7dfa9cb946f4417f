import numpy as np
import pandas as pd
import pint
import pytest
import sympy as sp
from threadpoolctl import threadpool_info, threadpool_limits

import eqdisc as eq
from benchmarks import accuracy

Quantity = pint.get_application_registry().Quantity
WIDE = np.arange(-2.0, 3.0)
NARROW = np.linspace(0.9, 1.1, 5)


def parabola(x):
    return {"x": x, "y": 2 * x - x**2 / 2}


def numbers(law):
    return {str(term): constant.magnitude for term, constant in law.coefficients.items()}


def noted(law, *words):
    return any(all(word in note for word in words) for note in law.notes)


def test_exact_data_gives_exact_zeros():
    law = eq.fit(parabola(WIDE), "y", eq.polynomial("x", 3))
    assert numbers(law) == pytest.approx({"x": 2, "x**2": -0.5})
    assert str(law) == "y = 2*x - 0.5*x**2"
    assert law.details.proved
    assert law.notes == ()


def test_a_table_and_a_target_are_enough():
    assert str(eq.fit(pd.DataFrame(parabola(WIDE)), "y")) == "y = 2*x - 0.5*x**2"


def test_a_tiny_constant_keeps_its_digits_and_unit():
    m1, m2, r = np.random.default_rng(0).uniform(1, 9, (3, 30))
    data = {"m1 [kg]": m1, "m2 [kg]": m2, "r [m]": r, "F [N]": 6.674e-11 * m1 * m2 / r**2}
    law = eq.fit(data, "F", ["1", "m1*m2/r", "m1*m2/r**2", "m1/r**2"])
    assert str(law) == "F = (6.674e-11 N·m²/kg²)*m1*m2/r**2"
    assert r"6.674 \times 10^{-11}\,\mathrm{N\,m^{2}/kg^{2}}" in law.latex()
    assert law.text(digits=1) == "F = (7e-11 N·m²/kg²)*m1*m2/r**2"
    assert float(*law.expr.atoms(sp.Float)) == pytest.approx(6.674e-11, rel=1e-12, abs=0)


def test_small_lines_zero_targets_and_zero_columns():
    x, library = np.arange(1.0, 9), ["1", "x", "z"]
    law = eq.fit({"x": x, "z": 0 * x, "y": 0.02 * x + 0.01}, "y", library)
    assert str(law) == "y = 0.01 + 0.02*x"
    assert noted(law, "z was excluded", "zero")
    law = eq.fit({"x": x, "z": 0 * x, "y": 0 * x}, "y", library)
    assert (str(law), law.expr, law.metrics.r2) == ("y = 0", 0, 1)
    assert "nan" not in law.summary().lower()
    np.testing.assert_array_equal(law.predict({"x": [1, 2]}).magnitude, [0, 0])


@pytest.mark.parametrize("target", ["z", "x**2"])
def test_an_identity_among_the_terms_is_noted(target):
    t = np.linspace(0, 6, 50)
    data = {"x": np.sin(t), "y": np.cos(t), "z": np.sin(t) ** 2}
    law = eq.fit(data, target, eq.polynomial(["x", "y"], 2))
    assert numbers(law) == pytest.approx({"x**2": 1})
    assert noted(law, "x**2 + y**2 = 1 on these rows")


def test_the_best_pair_need_not_hold_the_best_single_term():
    data = {"A": [1, 0, 0], "B": [0, 1, 0], "C": [1, 1, 0.1], "y": [1, 1, 0]}
    supports = [set(numbers(eq.fit(data, "y", list("ABC"), eq.BestSubset(k)))) for k in (1, 2)]
    assert supports == [{"C"}, {"A", "B"}]


def test_missing_rows_are_dropped_and_an_undefined_term_is_excluded():
    x = np.linspace(-1, 5, 100)
    y = np.where(np.isin(np.arange(100), [3, 50, 70]), np.nan, 2 * x)
    law = eq.fit({"x": x, "y": y, "unused": np.nan * x}, "y", ["1", "x", "log(x)"])
    assert numbers(law) == pytest.approx({"x": 2})
    assert (law.details.rows, law.details.dropped, law.ranges["x"][0]) == (97, 3, -1)
    assert noted(law, "3 rows", "97")
    assert noted(law, "log(x) was excluded", "domain")


def test_an_overflowing_term_is_excluded():
    x = np.linspace(1, 1000, 30)
    law = eq.fit({"x": x, "y": 3 * x}, "y", ["x", "exp(x)"])
    assert str(law) == "y = 3*x"
    assert noted(law, "exp(x) was excluded", "overflows")


def test_units_of_coefficients_and_predictions():
    data = eq.Dataset({"x": [1, 2, 3], "F": [0.5, 1.0, 1.5]}, units={"x": "cm", "F": "N"})
    law = eq.fit(data, "F", ["1", "x"])
    assert law.coefficients["x"].value.m_as("N/m") == pytest.approx(50)
    assert law.units == {"x": Quantity(1, "cm").units, "F": Quantity(1, "N").units}
    with pytest.warns(eq.EqdiscWarning, match="x is outside the observed range, 1 to 3 cm"):
        assert law.predict({"x": Quantity(0.1, "m")}).m_as("N") == pytest.approx([5])
    with pytest.raises(eq.EqdiscError, match="'x' is in s, but in the equation it is in cm"):
        law.predict({"x [s]": [1]})


def test_temperatures_are_fitted_in_kelvin():
    celsius = np.linspace(-20, 80, 20)
    power = 2e-8 * (celsius + 273.15) ** 4
    for header, values in {"T [°C]": celsius, "T [°F]": celsius * 1.8 + 32}.items():
        law = eq.fit({header: values, "P [W]": power}, "P", ["1", "T", "T**4", "1/T"])
        assert str(law) == "P = (2e-8 W/K⁴)*T**4   (T in kelvin)"


def test_every_name_is_a_plain_variable():
    names = ["I", "N", "S", "Q", "e", "pi", "beta", "gamma", "lambda", "Body mass"]
    data = dict(zip(names, np.random.default_rng(0).uniform(1, 2, (10, 80)), strict=True))
    law = eq.fit(data | {"E": 2 * data["I"] * data["N"]}, "E", eq.polynomial(names, 2))
    assert str(law) == "E = 2*I*N"
    data["E"] = data["lambda"] * data["e"] + 3 * data["Body mass"] * data["pi"]
    law = eq.fit(data, "E", ["lambda*e", "`Body mass`*pi", "gamma"])
    assert law.latex() == r"E = e\,\lambda + 3\,\pi\,\mathrm{Body\ mass}"
    assert law.coefficients["pi*`Body mass`"].magnitude == pytest.approx(3)
    np.testing.assert_allclose(law.predict(data).magnitude, data["E"])


def test_an_offset_parabola_is_printed_in_full():
    x = np.linspace(999, 1001, 41)
    law = eq.fit(
        {"x": x, "y": 2 + 3 * (x - 1000) + (x - 1000) ** 2 / 2}, "y", eq.polynomial("x", 2)
    )
    assert str(law) == "y = 497002 - 997*x + 0.5*x**2"


def test_a_narrow_range_hides_curvature():
    law = eq.fit(parabola(NARROW), "y", ["x"])
    assert numbers(law)["x"] == pytest.approx(1.49502, abs=1e-5)
    assert law.metrics.rmse.magnitude == pytest.approx(0.03515, abs=1e-5)
    with pytest.warns(eq.EqdiscWarning, match="Extrapolation"):
        assert law.predict({"x": [2]}).magnitude == pytest.approx([2.99005], abs=1e-5)
    assert law.extrapolates({"x": [1, 2]}).tolist() == [False, True]
    assert str(eq.fit(parabola(NARROW), "y", ["x", "x**2"])) == "y = 2*x - 0.5*x**2"


def test_the_residuals_point_to_the_missing_term():
    law = eq.fit(parabola(WIDE), "y", ["1", "x", "x**3"], eq.LeastSquares())
    assert numbers(law) == pytest.approx({"1": -1, "x": 2})
    assert law.metrics.sse.magnitude == pytest.approx(3.5)
    assert law.missing_term == sp.Symbol("x") ** 2
    assert noted(law, "x**2", "hypothesis")


def test_an_odd_library_shows_the_even_term_by_default():
    law = eq.fit(parabola(WIDE), "y", eq.polynomial("x", 3).with_parity("x", "odd"))
    assert law.missing_term == sp.Symbol("x") ** 2


def test_a_target_may_be_given_as_its_whole_header():
    assert eq.fit({"x": WIDE, "F [N]": WIDE}, "F [N]").target == "F"


def test_pattern_notes_are_rare_when_the_model_is_right():
    alarms = 0
    for seed in range(100):
        x, z, noise = np.random.default_rng(seed).normal(size=(3, 60))
        law = eq.fit({"x": x, "z": z, "y": 1 + 2 * x + 0.1 * noise}, "y", ["1", "x", "z"])
        alarms += noted(law, "pattern") or noted(law, "dominate")
    assert alarms <= 3


def test_a_pattern_that_no_simple_term_explains_is_noted():
    x = np.linspace(0, 1, 300)
    law = eq.fit({"x [m]": x, "y": 5 * x + 0.1 * np.sin(200 * x)}, "y", ["x"])
    assert noted(law, "pattern along x")


def test_rivals_that_the_data_cannot_reject():
    generator = np.random.default_rng(1)
    x = generator.uniform(0, 0.3, 40)
    law = eq.fit(
        {"x": x, "y": np.sin(x) + generator.normal(0, 0.01, 40)}, "y", ["x", "sin(x)", "1"]
    )
    assert {*numbers(law), *numbers(law.alternatives[0])} == {"x", "sin(x)"}
    assert noted(law, "cannot reject")


def test_like_terms_are_printed_as_one():
    law = eq.fit({"x": WIDE, "y": 2 * WIDE}, "y", ["x", "100*x"], eq.Ridge(1e-9))
    assert len(law.coefficients) == 2
    assert law.text(digits=6) == "y = 2.00000*x"


def test_a_large_fit_leaves_the_thread_settings_as_they_were():
    with threadpool_limits(2):
        before = threadpool_info()
        eq.fit(
            dict(zip("abcy", np.random.default_rng(0).random((4, 200)), strict=True)),
            "y",
            eq.polynomial(list("abc"), 6),
        )
        assert threadpool_info()[: len(before)] == before


def test_more_terms_than_rows():
    columns = dict(zip("abcdefgh", np.random.default_rng(0).normal(size=(8, 40)), strict=True))
    data = columns | {"y": 2 * columns["a"] * columns["b"] - columns["c"] ** 3 + 0.5}
    assert str(eq.fit(data, "y", eq.polynomial(columns, 3))) == "y = 0.5 + 2*a*b - c**3"


def test_a_response_keeps_the_rows_that_only_another_lacks():
    x = np.arange(1.0, 11)
    system = eq.fit(
        {"x": x, "a": 2 * x, "b": np.where(x > 4, x**2, np.nan)}, ["a", "b"], ["x", "x**2"]
    )
    assert [law.details.rows for law in system.values()] == [10, 6]
    assert str(system) == "a = 2*x\nb = x**2"


def test_the_target_is_never_its_own_term():
    law = eq.fit(parabola(np.arange(9.0)), "y", eq.polynomial(["x", "y"], 2))
    assert str(law) == "y = 2*x - 0.5*x**2"


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, {"target": "Y"}, "no column 'Y'. Did you mean 'y'"),
        ({}, {"library": []}, "library is empty"),
        ({}, {"library": ["log(x)"]}, "No term of the library can be used"),
        ({}, {"solver": "lasso"}, "not a solver"),
        ({}, {"sigmas": 1}, "Did you mean 'sigma'"),
        ({}, {"sigma": 0}, "sigma must be positive"),
        ({}, {"sigma": [1, 2]}, "2 values, but the table has 5 rows"),
        ({}, {"sigma": "1 m"}, "sigma is in m"),
        ({}, {"sigma": "5 %"}, "relative error"),
        ({}, {"input_sigma": 0.1}, "maps names to values"),
        ({}, {"constraints": 5}, "A constraint is text"),
        ({"y": WIDE * 1e200}, {}, "Use another unit"),
        ({}, {"sigma": "dy"}, "no column 'dy'"),
        ({}, {"weights": -WIDE}, "row 4"),
        ({}, {"loss": "cauchy"}, "'huber'"),
        ({}, {"solver": eq.Lasso(), "folds": 9}, "9 folds need at least 9 rows"),
        ({"y": WIDE * np.nan}, {}, "no usable rows"),
        ({"x": [1, 2, np.inf, 4, 5]}, {}, "'x' is infinite in row 3"),
    ],
)
def test_bad_input(changes, arguments, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit(parabola(WIDE) | changes, **{"target": "y", "library": ["x"]} | arguments)


@pytest.mark.parametrize(
    "noise",
    [*map(accuracy.additive, (0, 0.01, 0.1)), accuracy.proportional, accuracy.five_digits],
    ids=["exact", "1 %", "10 %", "proportional", "five digits"],
)
def test_planted_cubics_are_recovered(noise):
    assert accuracy.recovered(noise) >= 95


def test_a_short_dilution_series_is_weighted_by_its_own_scatter():
    x = np.logspace(0, 4, 13)
    laws = [
        eq.fit({"x": x, "y": (5 + 3 * x) * noise}, "y", eq.polynomial("x", 3))
        for noise in np.random.default_rng(0).normal(1, 0.02, (30, 13))
    ]
    assert sum(numbers(law) == pytest.approx({"1": 5, "x": 3}, rel=0.1) for law in laws) >= 27
    assert noted(laws[0], "weighted")


def test_even_scatter_gets_plain_least_squares():
    x = np.linspace(1, 10, 30)
    for noise in np.random.default_rng(0).normal(0, 0.3, (100, 30)):
        law = eq.fit({"x": x, "y": 2 * x + noise}, "y", ["x"])
        assert numbers(law)["x"] == pytest.approx(2 + x @ noise / (x @ x), rel=1e-12)


def test_uneven_scatter_is_not_taken_for_outliers():
    x = np.random.default_rng(0).uniform(0, 10, 200)
    rounded = [float(f"{value:.4g}") for value in np.pi * x**2]
    assert not noted(eq.fit({"x": x, "y": rounded}, "y", ["x**2"], eq.LeastSquares()), "dominate")


@pytest.mark.parametrize("rows", [6, 10, 15])
def test_one_wild_row_in_a_small_table(rows):
    x = np.arange(1.0, rows + 1)
    y = (1 + 2 * x + np.random.default_rng(0).normal(0, 0.05, rows)) * np.where(x == 4, 10, 1)
    for loss in ("squared", "huber"):
        law = eq.fit({"x": x, "y": y}, "y", ["1", "x"], loss=loss)
        assert numbers(law) == pytest.approx({"1": 1, "x": 2}, abs=0.1)
        assert law.details.outliers == (3,)


def test_a_huge_offset_is_noted_with_its_mend():
    t = np.linspace(0, 600, 50)
    data = {"t [s]": 1.7e9 + t, "y": t**2}
    assert noted(eq.fit(data, "y", eq.polynomial("t", 2)), "Shifted({'t': '1700000000 s'})")
    assert eq.fit(data, "y", eq.Shifted({"t": "1700000000 s"})).metrics.rmse.m < 0.01


def test_pure_noise_rarely_gets_a_term():
    assert accuracy.invented() <= 5


def test_huber_finds_the_terms_among_gross_outliers():
    assert accuracy.recovered(accuracy.gross_outliers, loss="huber") >= 90
    data, library, _ = accuracy.planted_cubic(0, accuracy.gross_outliers)
    assert eq.fit(data, "y", library, loss="huber").details.outliers == tuple(range(0, 300, 20))


@pytest.mark.parametrize("loss", ["huber", "bisquare"])
def test_a_wild_row_that_is_kept_is_noted_and_set_aside_by_a_robust_loss(loss):
    x = np.arange(20.0)
    y = 1 + 2 * x + np.random.default_rng(0).normal(0, 0.1, 20) + 30 * (x == 7)
    assert noted(
        eq.fit({"x": x, "y": y}, "y", ["1", "x"], keep_outliers=True), "dominate", "row 8 "
    )
    law = eq.fit({"x": x, "y": y}, "y", ["1", "x", "x**2"], loss=loss)
    assert numbers(law) == pytest.approx({"1": 1, "x": 2}, abs=0.1)
    assert noted(law, "Outliers", "row 8")


def test_outliers_that_stand_together_do_not_mask_each_other():
    x = np.linspace(1, 2, 30)
    y = 2 * x + np.random.default_rng(0).normal(0, 0.01, 30) + 9 * (x > 1.92)
    law = eq.fit({"x": x, "y": y}, "y", ["1", "x"], loss="huber")
    assert (list(numbers(law)), law.details.outliers) == (["x"], (27, 28, 29))


def test_the_bowling_ball_falls_at_half_g(shared_data):
    law = eq.fit(shared_data / "measured/bowling_ball_drop.csv", "h", eq.polynomial("t", 2))
    assert law.coefficients["t**2"].value.m_as("m/s**2") == pytest.approx(-5.02, abs=0.005)


def test_pontius_is_a_quadratic(shared_data):
    law = eq.fit(shared_data / "nist/Pontius.csv", "y", eq.polynomial("x", 3))
    assert list(numbers(law)) == ["1", "x", "x**2"]
    assert "- 3.16e-15*x**2" in str(law)


def test_nist_linear_sets_match_their_certified_values(shared_data):
    digits = accuracy.nist_digits(shared_data, "linear")
    assert len(digits) == 11
    assert {name: pair for name, pair in digits.items() if pair[0] < 7 or pair[1] < 6} == {}


def test_two_readings_give_their_mean():
    mean = eq.fit({"y [m]": [9.5, 11.5]}, "y", ["1"]).coefficients["1"]
    assert (mean.magnitude, mean.error) == pytest.approx((10.5, 1.0))
