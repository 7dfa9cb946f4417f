"""The promises that hold for every solver, on generated problems."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import eqdisc as eq

SOLVERS = [
    None,
    eq.LeastSquares(),
    eq.BestSubset(2),
    eq.Ridge(),
    eq.Lasso(),
    eq.Lasso(refit=True),
    eq.ElasticNet(),
    eq.Thresholded(),
]
every_solver = pytest.mark.parametrize("solver", SOLVERS, ids=repr)
SEEDS = st.integers(0, 10_000)
POWERS = st.integers(-9, 9)


def problem(seed, noise=0.01, offset=0.0):
    generator = np.random.default_rng(seed)
    x, v = offset + generator.uniform(-2, 2, (2, 60))
    a, b = generator.choice([-1, 1], 2) * generator.uniform(1, 3, 2)
    return x, v, a * (x - offset) + b * (x - offset) * (v - offset) + generator.normal(0, noise, 60)


def support(law, names):
    renaming = {sp.Symbol(name): sp.Symbol(plain) for name, plain in zip(names, "xv", strict=True)}
    return {term.xreplace(renaming) for term in law.coefficients}


@pytest.mark.parametrize(
    "solver", [None, eq.BasisPursuit(), eq.Thresholded(), eq.Lasso(refit=True)], ids=repr
)
@settings(max_examples=15)
@given(SEEDS, POWERS, POWERS, POWERS)
def test_no_default_is_an_absolute_threshold(solver, seed, of_x, of_v, of_y):
    x, v, y = problem(seed, noise=0)
    data = {"x": x * 10.0**of_x, "v": v * 10.0**of_v, "y": y * 10.0**of_y}
    assert support(eq.fit(data, "y", solver=solver), "xv") == set(eq.Library(["x", "x*v"]))


@every_solver
@settings(max_examples=10)
@given(SEEDS, POWERS, POWERS, st.sampled_from([("mm", 1e3), ("km", 1e-3), ("inch", 1 / 0.0254)]))
def test_units_scale_order_and_names_do_not_change_the_answer(solver, seed, of_v, of_y, length):
    x, v, y = problem(seed)
    first = {"x [m]": x, "v [s]": v, "y [N]": y}
    order = np.random.default_rng(seed).permutation(60)
    second = {
        "force [kN]": y[order] * 10.0**of_y / 1000,
        "Body time [s]": v[order] * 10.0**of_v,
        f"lambda [{length[0]}]": x[order] * length[1],
    }
    names = ["lambda", "Body time"]
    one = eq.fit(first, "y", eq.polynomial(["x", "v"], 2), solver)
    other = eq.fit(second, "force", eq.polynomial(names, 2), solver)
    assert support(other, names) == support(one, "xv")
    expected = one.predict(first).m_as("N")[order] * 10.0**of_y
    np.testing.assert_allclose(other.predict(second).m_as("N"), expected, atol=1e-7 * 10.0**of_y)


@every_solver
@settings(max_examples=10)
@given(SEEDS, POWERS, st.sampled_from([0, 1e-9, 0.01, 1]), st.sampled_from([0, 300]))
def test_what_is_printed_is_what_was_fitted(solver, seed, power, noise, offset):
    x, v, y = problem(seed, noise, offset)
    data = {"x": x, "v": v, "y": y * 10.0**power}
    law = eq.fit(data, "y", eq.polynomial(["x", "v"], 2), solver)
    for digits in (None, 1, 12):
        printed = sp.sympify(law.text(digits=digits).partition("=")[2])
        assert set(printed.as_coefficients_dict()) == set(law.expr.as_coefficients_dict())
        signs = law.latex(digits=digits, width=None).count
        assert signs(" + ") + signs(" - ") == max(len(law.terms) - 1, 0)
    predicted = sp.lambdify(sp.symbols("x v"), sp.sympify(str(law).partition("=")[2]))(x, v)
    error = np.sqrt(np.mean((predicted - data["y"]) ** 2))
    assert error <= 1.11 * law.metrics.rmse.magnitude + 1e-9 * 10.0**power
    assert "+ -" not in str(law)
    assert " 1.0*" not in str(law)


@every_solver
@settings(max_examples=5)
@given(SEEDS, POWERS)
def test_constraints_hold_in_the_users_units(solver, seed, power):
    x, v, y = problem(seed)
    other = -y + np.random.default_rng(seed + 1).normal(0, 0.05, 60)
    data = {"x [m]": x * 10.0**power, "v": v, "a [N]": y, "b [kN]": other / 1000}
    constraints = ["a + b = 0", "coef(a, v) >= 0"]
    system = eq.fit(data, ["a", "b"], eq.polynomial(["x", "v"], 2), solver, constraints=constraints)
    a, b = system["a"].coefficients, system["b"].coefficients
    assert set(a) == set(b)
    for term in a:
        assert a[term].magnitude == pytest.approx(-1000 * b[term].magnitude, rel=1e-12, abs=0)
    assert "v" not in a or a["v"].magnitude > 0
