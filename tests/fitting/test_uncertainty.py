import numpy as np
import pint
import pytest

import eqdisc as eq

Quantity = pint.get_application_registry().Quantity
THREE = {"x": [1, 2, 3], "y [m]": [2.1, 3.9, 6.0], "dy [cm]": [10, 10, 10]}


@pytest.mark.parametrize("sigma", [0.1, "dy", [0.1] * 3, "100 mm", Quantity(10, "cm"), {"y": 0.1}])
def test_a_known_sigma_in_any_form(sigma):
    law = eq.fit(THREE, "y", ["x"], sigma=sigma)
    assert str(law.coefficients["x"]) == "(1.993 ± 0.027) m"
    assert law.coefficients["x"].error == pytest.approx(0.1 / np.sqrt(14))
    assert any("conditional on the chosen terms" in note for note in law.notes)


def test_a_sigma_in_degrees_is_a_difference():
    data = {"t": [1, 2, 3], "T [degF]": [70, 71, 73]}
    for sigma in ("0.5 degC", 0.9):
        law = eq.fit(data, "T", ["1"], sigma=sigma)
        assert law.coefficients["1"].stderr.m_as("K") == pytest.approx(0.5 / np.sqrt(3))


@pytest.mark.parametrize("kind", ["sigma", "weights"])
def test_weighted_fits_match_polyfit(kind):
    generator = np.random.default_rng(0)
    x, sigma = np.linspace(0, 1, 15), generator.uniform(0.1, 1, 15)
    y = 1 + x + generator.normal(0, sigma)
    option = {"sigma": sigma} if kind == "sigma" else {"weights": 7 / sigma**2}
    law = eq.fit({"x": x, "y": y}, "y", ["x**2", "x", "1"], eq.LeastSquares(), **option)
    values, covariance = np.polyfit(
        x, y, 2, w=1 / sigma, cov="unscaled" if kind == "sigma" else True
    )
    np.testing.assert_allclose(list(law.values.values()), values)
    np.testing.assert_allclose(law.covariance, covariance)


def test_robust_errors_are_hc3():
    generator = np.random.default_rng(0)
    x = generator.uniform(0, 1, 30)
    y, columns = x + generator.normal(0, x), np.column_stack([np.ones(30), x])
    influence = np.linalg.pinv(columns)
    hat = columns @ influence
    scaled = influence * (y - hat @ y) / (1 - hat.diagonal())
    law = eq.fit({"x": x, "y": y}, "y", ["1", "x"], eq.LeastSquares(), errors="robust")
    np.testing.assert_allclose(law.covariance, scaled @ scaled.T)


def test_a_sigma_that_the_residuals_contradict_is_noted():
    law = eq.fit(THREE, "y", ["x"], sigma=0.001)
    assert any("times the declared sigma" in note for note in law.notes)


@pytest.mark.parametrize(
    "deviation",
    [lambda x: 0.2 + 0 * x, lambda x: 0.03 * x**2, lambda x: 0.05 + 0.2 * abs(x - 2.5)],
    ids=["even", "growing", "bowl"],
)
def test_intervals_cover_as_often_as_they_say(deviation):
    hits, probe = [], np.array([1.0, 2.0, 4.5])
    for seed in range(500):
        generator = np.random.default_rng(seed)
        x = generator.uniform(0.5, 5, 200)
        data = {"x": x, "y": 2 + 3 * x + generator.normal(0, deviation(x))}
        law = eq.fit(data, "y", ["1", "x"])
        truth = 2 + 3 * probe
        new = generator.choice(x, 1)
        cases = [
            (law.coefficients["1"].interval(), 2),
            (law.coefficients["x"].interval(), 3),
            (law.interval({"x": probe}), truth),
            (
                law.interval({"x": new}, kind="prediction"),
                2 + 3 * new + generator.normal(0, deviation(new)),
            ),
        ]
        hits.append(np.hstack([(low.m < true) & (true < high.m) for (low, high), true in cases]))
    coverage = np.mean(hits, axis=0)
    assert ((coverage >= 0.92) & (coverage <= 0.98)).all(), coverage


@pytest.mark.parametrize("solver", [None, eq.LeastSquares()], ids=repr)
def test_intervals_hold_for_proportional_scatter_in_a_small_table(solver):
    x, hits = np.linspace(1, 10, 12), []
    for noise in np.random.default_rng(0).normal(1, 0.03, (300, 12)):
        low, high = (
            eq.fit({"x": x, "y": 2 * x**2 * noise}, "y", ["x**2"], solver)
            .constants["c0"]
            .interval()
        )
        hits.append(low.m < 2 < high.m)
    assert 0.92 <= np.mean(hits) <= 0.98


def test_no_errors_without_spare_rows():
    law = eq.fit({"x": [1, 2], "y": [1, 3]}, "y", ["1", "x"], eq.LeastSquares())
    assert str(law) == "y = -1 + 2*x"
    assert any("as many constants as rows" in note for note in law.notes)
    with pytest.raises(eq.EqdiscError, match="no uncertainty"):
        law.interval({"x": [1]})


def test_functions_of_constants_carry_units_and_errors():
    t = np.linspace(0, 2, 30)
    h = 20 - 4.9 * t**2 + np.random.default_rng(0).normal(0, 0.1, 30)
    law = eq.fit({"t [s]": t, "h [m]": h}, "h", ["1", "t**2"])
    g = law.derive("-2*c1")
    assert g.value.m_as("m/s^2") == pytest.approx(-2 * law.values["c1"])
    assert g.error == pytest.approx(2 * law.constants["c1"].error)
