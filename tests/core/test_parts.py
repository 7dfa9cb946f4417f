"""The core's parts against independent references."""

import numpy as np
import pytest
import sympy as sp
from scipy.fft import dct
from scipy.integrate import quad
from scipy.optimize import least_squares

from eqdisc.estimation import Estimation, best_constants, estimate, evidence
from eqdisc.model import Model
from eqdisc.noise import Noise, Ordering, Residuals, Whitener, noise_of
from eqdisc.observation import RowObservation
from eqdisc.terms import BY_NAME, as_term, compiled, evaluate

X = np.linspace(0.1, 0.9, 9)
CALLS = [
    f"{name}(a*x + {2 if name == 'acosh' else 0.05})"
    for name, function in BY_NAME.items()
    if function.arity == 1
]


@pytest.mark.parametrize(
    "text",
    [
        *CALLS,
        *(f"{name}(a, x)" for name in ("atan2", "max", "min")),
        *(f"bessel{kind}(a, a*x)" for kind in "jyik"),
        "legendre(3, a*x)",
        "x**a + a**x + (a + x)**(3/2)/(a - 2*x)",
    ],
)
def test_slopes_match_differences(text):
    expr, values = as_term(text, ["a", "x"]).expr, {"a": 0.77, "x": X}
    for name, slope in zip("ax", compiled(expr).slopes(values, ("a", "x"))[1], strict=True):
        above, below = (evaluate(expr, values | {name: values[name] + h}) for h in (1e-6, -1e-6))
        np.testing.assert_allclose(slope + 0 * X, (above - below) / 2e-6, rtol=1e-5, atol=1e-8)


def test_a_bounded_optimum_is_that_of_scipy():
    t = np.linspace(0, 5, 40)
    y = 3 * np.exp(-1.3 * t) - 0.2 + np.random.default_rng(1).normal(0, 0.02, 40)
    a, k, b, time = sp.symbols("a k b t")
    model = Model(a * sp.exp(-k * time) + b, ("a", "k", "b"), {"b": (0, 1), "k": (0, 1.5)})
    problem = Estimation(RowObservation(model, {"t": t}, y), np.full(3, np.nan))
    reference = least_squares(
        lambda p: p[0] * np.exp(-p[1] * t) + p[2] - y,
        [1, 1, 0.5],
        bounds=([-np.inf, 0, 0], [np.inf, 1.5, 1]),
        gtol=1e-14,
        xtol=1e-14,
        ftol=1e-14,
    )
    np.testing.assert_allclose(best_constants(problem, Whitener()).values, reference.x, atol=1e-7)


def test_whitening_is_that_of_the_dense_covariance():
    generator = np.random.default_rng(0)
    x = generator.permutation(np.repeat(np.arange(30.0), 2))
    y = np.sin(x / 4) + generator.normal(0, 0.05, 60)
    fit = Residuals(y, 0 * y, np.ones((1, 60)), {"x": x}, np.arange(60), 0 * y)
    whitener = noise_of(fit).whitener(fit)
    assert whitener.correlation.along == "x"
    whitening, colouring = whitener(np.eye(60)), whitener.coloured(np.eye(60))
    np.testing.assert_allclose(whitening @ colouring, np.eye(60), atol=1e-10)
    assert whitener.log_determinant(60) == pytest.approx(-2 * np.linalg.slogdet(whitening)[1])
    assert np.std(whitener(y - y.mean())) == pytest.approx(0.05, rel=0.25)


def test_bands_hold_the_whole_sum_of_squares():
    values = np.random.default_rng(0).normal(size=(2, 500))
    bands = Ordering(500).bands(values)
    np.testing.assert_allclose(bands.products.sum(axis=0), values @ values.T)
    assert bands.products[0, 0, 0] == pytest.approx(np.sum(dct(values[0], norm="ortho")[354:] ** 2))


def test_evidence_is_the_integral_over_a_constant():
    x, sigma = np.linspace(1, 2, 12), 0.1
    y = 2 * x + np.random.default_rng(3).normal(0, 0.3 * sigma, 12)
    best = x @ y / (x @ x)
    fit = Residuals(y, best * x, x[None], {}, np.arange(12), best * x, np.full(12, 1 / sigma), True)

    def integral(width):
        def density(a):
            return np.exp(-np.sum((y - a * x) ** 2) / 2 / sigma**2 - (a - best) ** 2 / 2 / width**2)

        return np.log(quad(density, best - 1, best + 1, points=[best])[0] / width)

    narrow, wide = (evidence(fit, Noise(), np.array([width])) for width in (0.02, 5.0))
    assert narrow - wide == pytest.approx(integral(0.02) - integral(5.0), abs=1e-6)


def test_evidence_prefers_the_true_form_alike_in_any_units():
    t = np.linspace(0, 8, 40)
    y = 3 * np.exp(-0.5 * t) + np.random.default_rng(1).normal(0, 0.03, 40)

    def lead(t, y):
        forms = ("a*exp(-k*t)", "a*exp(-k*t) + b", "a/(1 + k*t)")
        exprs = [as_term(form, "abkt").expr for form in forms]
        models = [Model(e, tuple(n for n in "abk" if e.has(sp.Symbol(n)))) for e in exprs]
        starts = [np.full(len(model.constants), np.nan) for model in models]
        true, *others = (
            estimate(Estimation(RowObservation(model, {"t": t}, y), start)).evidence
            for model, start in zip(models, starts, strict=True)
        )
        return true - np.array(others)

    assert lead(t, y).min() > 1
    np.testing.assert_allclose(lead(1e6 * t, 1e-9 * y), lead(t, y), atol=1e-4)
