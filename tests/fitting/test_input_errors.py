"""Errors in the inputs, by maximum likelihood."""

import numpy as np
import pytest
from scipy.optimize import least_squares

import eqdisc as eq

# Pearson's points (1901) with York's weights (1966).
PEARSON = {
    "x": [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4],
    "y": [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5],
}
DX = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1]) ** -0.5
DY = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5
DECLARED = {"sigma": DY, "input_sigma": {"x": DX}}


@pytest.mark.parametrize(
    "run",
    [
        lambda: eq.fit(PEARSON, "y", ["1", "x"], **DECLARED),
        lambda: eq.fit(PEARSON, "y", ["1", "x"], eq.LeastSquares(), **DECLARED),
        lambda: eq.fit_formula(PEARSON, "y", "a + b*x", **DECLARED),
        lambda: eq.fit_formula(eq.Dataset(PEARSON, sigma={"x": DX, "y": DY}), "y", "a + b*x"),
    ],
    ids=["fit", "named solver", "formula", "errors in the table"],
)
def test_yorks_line(run):
    intercept, slope = run().constants.values()
    assert (intercept.magnitude, slope.magnitude) == pytest.approx((5.47991, -0.480533), abs=2e-6)
    assert (intercept.error, slope.error) == pytest.approx((0.295, 0.0580), rel=1e-3)
    misses = PEARSON["y"] - (intercept.magnitude + slope.magnitude * np.array(PEARSON["x"]))
    assert np.sum(misses**2 / (DY**2 + (slope.magnitude * DX) ** 2)) == pytest.approx(11.866, 1e-4)


def test_the_diode(shared_data):
    arguments = shared_data / "known/diode.csv", "I", "I0*(exp(U/U0) - 1)"
    both = eq.fit_formula(*arguments, sigma="dI", input_sigma={"U": "dU"}).constants["U0"]
    assert (both.value.m_as("mV"), both.stderr.m_as("mV")) == pytest.approx(
        (32.28, 0.73), abs=0.005
    )
    alone = eq.fit_formula(*arguments, sigma="dI").constants["U0"]
    assert alone.value.m_as("mV") == pytest.approx(29.2, abs=0.05)


def test_a_curve_in_two_noisy_inputs_is_the_optimum_over_all_true_values():
    generator = np.random.default_rng(0)
    true = generator.uniform(1, 3, (2, 25))
    u, v = true + generator.normal(0, [[0.05], [0.1]], (2, 25))
    y = 2 * true[1] * np.exp(-0.8 * true[0]) + generator.normal(0, 0.02, 25)

    def misses(p):
        own_u, own_v = p[2:].reshape(2, -1)
        curve = p[0] * own_v * np.exp(-p[1] * own_u)
        return np.concatenate([(curve - y) / 0.02, (own_u - u) / 0.05, (own_v - v) / 0.1])

    reference = least_squares(misses, [2, 1, *u, *v], method="lm", xtol=1e-14, ftol=1e-14)
    covariance = np.linalg.inv(reference.jac.T @ reference.jac)[:2, :2]
    data, declared = {"u": u, "v": v, "y": y}, {"sigma": 0.02, "input_sigma": {"u": 0.05, "v": 0.1}}
    library = eq.Library(["v*exp(-k*u)"], parameters={"k": 1})
    for law in (
        eq.fit_formula(data, "y", "a*v*exp(-k*u)", **declared),
        eq.fit(data, "y", library, **declared),
    ):
        np.testing.assert_allclose(list(law.values.values()), reference.x[:2], rtol=1e-6)
        np.testing.assert_allclose(law.covariance, covariance, rtol=1e-4)


def test_the_scatter_of_the_target_need_not_be_declared():
    estimates, naive, hits = [], [], []
    for seed in range(30):
        generator = np.random.default_rng(seed)
        x = generator.uniform(-2, 2, 300)
        y = 1 + 2 * x - x**2 / 2 + generator.normal(0, 0.05, 300)
        data = {"x [cm]": x + generator.normal(0, 0.25, 300), "y": y}
        arguments = (data, "y", ["1", "x", "x**2"], eq.LeastSquares())
        law = eq.fit(*arguments, input_sigma={"x": "2.5 mm"})
        estimates.append(np.array(list(law.values.values())) - [1, 2, -0.5])
        naive.append(np.array(list(eq.fit(*arguments).values.values())) - [1, 2, -0.5])
        hits.append(abs(estimates[-1]) < 1.96 * law.covariance.diagonal() ** 0.5)
    assert abs(np.mean(estimates, axis=0)).max() < 0.025
    assert abs(np.mean(naive, axis=0)).min() > 0.07
    assert np.mean(hits) >= 0.92


def test_constraints_hold_with_input_errors():
    law = eq.fit(PEARSON, "y", ["1", "x"], constraints=["y(x=0) = 6"], **DECLARED)
    reference = eq.fit_formula(PEARSON, "y", "6 + b*x", **DECLARED)
    assert list(law.values.values()) == pytest.approx([6, reference.values["b"]], rel=1e-6)


@pytest.mark.parametrize("wrong", [-999.0, 20.0])
def test_a_wild_row_is_set_aside_beside_input_errors(wrong):
    generator, t = np.random.default_rng(0), np.linspace(0, 5, 80)
    y = 5 * np.exp(-0.7 * t) + generator.normal(0, 0.03, 80)
    y[35] = wrong
    data = {"t": t + generator.normal(0, 0.03, 80), "y": y}
    for sigma in (0.03, None):
        law = eq.fit_formula(data, "y", "a*exp(-k*t)", sigma=sigma, input_sigma={"t": 0.03})
        assert law.details.outliers == (35,)
        assert law.values == pytest.approx({"a": 5, "k": 0.7}, rel=0.03)
