import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize

import eqdisc as eq

SOLVERS = [None, eq.LeastSquares(), eq.Lasso(0.1, refit=True), eq.Ridge(0.1), eq.Thresholded()]
X = np.linspace(0, 4, 40)
NOISE = np.random.default_rng(0).normal(0, 0.05, (3, 40))


def numbers(law):
    return {str(term): constant.magnitude for term, constant in law.coefficients.items()}


def epidemic():
    generator = np.random.default_rng(0)
    s, i = generator.uniform(0, 1, (2, 200))
    rates = {"dS": -0.3 * s * i, "dI": 0.3 * s * i - 0.1 * i, "dR": 0.1 * i}
    noisy = {name: r + generator.normal(0, 0.01 * r.std(), 200) for name, r in rates.items()}
    return {"S": s, "I": i} | noisy


@pytest.mark.parametrize("solver", SOLVERS, ids=repr)
@pytest.mark.parametrize("reverse", [1, -1])
def test_rates_that_sum_to_zero(solver, reverse):
    terms = list(eq.polynomial(["S", "I"], 2))[::reverse]
    targets = ["dS", "dI", "dR"][::reverse]
    system = eq.fit(epidemic(), targets, terms, solver, constraints=["dS + dI + dR = 0"])
    for term in terms:
        own = [
            law.coefficients[term].magnitude for law in system.values() if term in law.coefficients
        ]
        assert abs(sum(own)) <= 1e-12 * sum(map(abs, own))
    assert system.constraints[0].residual <= 1e-12
    if solver is None:
        assert numbers(system["dI"]) == pytest.approx({"I*S": 0.3, "I": -0.1}, rel=0.01)
        assert not any("contradict" in note for note in system.notes)


@pytest.mark.parametrize("solver", [None, eq.LeastSquares(), eq.Lasso(0.1, refit=True)], ids=repr)
@pytest.mark.parametrize("value", ["28", "2800 N/m", "28 [N/cm]"])
def test_a_fixed_coefficient_with_the_rest_refitted(solver, value):
    y = 5 + 27.9 * X + NOISE[0]
    law = eq.fit(
        {"x [cm]": X, "y [N]": y},
        "y",
        ["1", "x"],
        solver,
        constraints=[f"coef(y, x) = {value}"],
        errors="classical",
    )
    assert numbers(law) == pytest.approx({"1": np.mean(y - 28 * X), "x": 28}, rel=1e-12)
    assert law.coefficients["x"].error == 0
    assert law.coefficients["1"].error == pytest.approx(np.std(y - 28 * X, ddof=1) / 40**0.5)


def test_a_rate_may_be_written_as_one_over_a_unit():
    law = eq.fit({"t [min]": X, "y": X}, "y", ["t"], constraints=["coef(t) <= 0.01 1/s"])
    assert numbers(law) == pytest.approx({"t": 0.6})


def test_an_active_bound_and_a_contradiction():
    a, b = np.array([1, 1, -1, -1.0]), np.array([1, -1, 1, -1.0])
    arguments = ({"a": a, "b": b, "y": 3 * a - 2 * b}, "y", ["a", "b"], eq.LeastSquares())
    law = eq.fit(*arguments, constraints=["coef(b) ≥ 0", "0 <= coef(a) <= 5"])
    assert numbers(law) == pytest.approx({"a": 3})
    assert [report.active for report in law.details.constraints] == [True, False]
    with pytest.raises(eq.EqdiscError, match=r"'coef\(b\) >= 0' and 'coef\(b\) <= -1' contradict"):
        eq.fit(*arguments, constraints=["coef(b) >= 0", "coef(a) > 0", "coef(b) <= -1"])


def test_a_constrained_fit_matches_an_independent_solver():
    y, columns = np.exp(X / 2) + NOISE[0], np.vander(X, 4, increasing=True)
    constraints = ["y(x=0) = 1.2", "coef(x) + coef(x**2) <= 0.3", "coef(x**3) >= 0"]
    law = eq.fit(
        {"x": X, "y": y}, "y", eq.polynomial("x", 3), eq.LeastSquares(), constraints=constraints
    )
    reference = minimize(
        lambda c: np.mean((columns @ c - y) ** 2),
        np.zeros(4),
        jac=lambda c: 2 * columns.T @ (columns @ c - y) / 40,
        method="SLSQP",
        constraints=[
            {"type": "eq", "fun": lambda c: c[0] - 1.2},
            {"type": "ineq", "fun": lambda c: [0.3 - c[1] - c[2], c[3]]},
        ],
        tol=1e-15,
    )
    np.testing.assert_allclose(list(law.values.values()), reference.x, atol=1e-6)


def test_an_identity_with_a_variable_and_a_library_for_each_response():
    data = {"x": X, "a": 2 * X + X**2 + NOISE[0], "b": X + 2 * X**2 + NOISE[1]}
    libraries = {"a": ["x", "x**2"], "b": eq.polynomial("x", 3)}
    system = eq.fit(data, ["a", "b"], libraries, constraints=["2*a - b = 3*x"])
    predicted = system.predict(data)
    np.testing.assert_allclose((2 * predicted["a"] - predicted["b"]).m, 3 * X, atol=1e-12)


def test_tied_responses_with_their_own_sigma_give_the_weighted_mean():
    sigma = np.linspace(0.05, 0.2, 40)
    data = {"x": X, "a": X + NOISE[0], "b": -X + NOISE[1], "db": sigma}
    system = eq.fit(
        data,
        ["a", "b"],
        ["x"],
        sigma={"a": 0.1, "b": "db"},
        constraints=["coef(a, x) = -coef(b, x)"],
    )
    precision = X @ X / 0.01 + X @ (X / sigma**2)
    expected = (X @ data["a"] / 0.01 - X @ (data["b"] / sigma**2)) / precision
    slope = system["a"].coefficients["x"]
    assert (slope.magnitude, slope.error) == pytest.approx((expected, precision**-0.5))


def test_a_tie_adds_no_certainty_when_the_responses_share_their_noise():
    data = {"x": X, "a": X + NOISE[0], "b": -X - NOISE[0]}
    tied = eq.fit(data, ["a", "b"], ["x"], constraints=["a + b = 0"])["a"]
    alone = eq.fit(data, "a", ["x"])
    assert tied.coefficients["x"].error == pytest.approx(alone.coefficients["x"].error, rel=0.02)


@pytest.mark.parametrize("text", ["T(t=60) = -5", "T(t=1 min) = -5 °C", "T(t=60 s) = 268.15 K"])
def test_a_value_at_a_point_in_any_unit(text):
    data = {"t [s]": X * 30, "T [°C]": X - 7 + NOISE[0]}
    law = eq.fit(data, "T", ["1", "t"], constraints=[text])
    assert law.predict({"t [s]": [60]}).m_as("degC") == pytest.approx([-5])


def test_a_value_on_a_line_holds_for_every_other_variable():
    z = np.random.default_rng(1).uniform(1, 2, 40)
    data = {"x": X + 0.1, "z": z, "y": X * z + NOISE[0]}
    library = [*eq.polynomial(["x", "z"], 2), "1/x"]
    law = eq.fit(data, "y", library, eq.LeastSquares(), constraints=["y(x=0) = 0"])
    assert set(numbers(law)) == {"x", "x**2", "x*z"}


def test_kept_terms_and_a_shared_support():
    data = {"x": X, "a": 2 * X + NOISE[0], "b": X**2 + NOISE[1]}
    library = eq.polynomial("x", 3)
    assert set(numbers(eq.fit(data, "a", library, keep=["1"]))) == {"1", "x"}
    system = eq.fit(data, ["a", "b"], library, shared_support=True)
    assert set(numbers(system["a"])) == set(numbers(system["b"])) == {"x", "x**2"}


def test_the_contradicted_constraint_is_named_with_its_cost():
    data = {"x": X, "a": 2 * X + NOISE[0], "b": -X + NOISE[1]}
    system = eq.fit(data, ["a", "b"], ["1", "x"], constraints=["a + b = 0", "a(x=0) = 0"])
    [note] = [note for note in system.notes if "contradict" in note]
    assert "contradict 'a + b = 0':" in note
    assert max(law.details.constraint_cost for law in system.values()) > 100


def test_constraints_hold_under_a_robust_loss_and_input_errors():
    data = {"x": X, "a": 1 + 2 * X + NOISE[0] + 9 * (X == 0), "b": -1 - 2 * X + NOISE[1]}
    for options in ({"loss": "huber"}, {"input_sigma": {"x": 0.02}}):
        system = eq.fit(data, ["a", "b"], ["1", "x"], constraints=["a + b = 0"], **options)
        assert numbers(system["a"])["x"] == pytest.approx(-numbers(system["b"])["x"], rel=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a*b = 0", "not linear"),
        ("coef(a, x)**2 = 1", "not linear"),
        ("a + b = x", "dimensions differ"),
        ("a + b = 3", "dimensions differ"),
        ("coef(a, x) = coef(b, 1)", "dimensions differ"),
        ("coef(a, x) = 2 s", "dimensions differ"),
        ("coef(a, x) + coef(b, x) = 2", "different units"),
        ("coef(a, x**5) = 0", "no term"),
        ("coef(c, x) = 0", "not among the fitted responses"),
        ("coef(x) = 0", "whose coefficient"),
        ("a + c = 0", "'c' is no fitted response"),
        ("a + b", "compares nothing"),
        ("a = 2 N/m^2 * x**2", "needs the term x"),
        ("a(z=0) = 0", "'z' is not a variable"),
    ],
)
def test_bad_constraints(text, message):
    data = {"x [m]": X, "a [N]": X, "b [kN]": -X}
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit(data, ["a", "b"], ["1", "x"], constraints=[text])


@pytest.mark.parametrize(
    ("headers", "texts", "message"),
    [
        (("x", "a", "b"), ["a + b = 0", "a - b = 0"], "every coefficient must be zero"),
        (("x", "a [%]", "b [%]"), ["a + b = 100"], "give 100 a unit"),
        (("x", "a [°C]", "b"), ["coef(a, 1) = 20"], "is in K"),
        (("x [deg]", "a", "b"), ["coef(a, x) = 2"], "give 2 its unit"),
    ],
)
def test_constraints_that_would_mislead_are_refused(headers, texts, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.fit(
            dict(zip(headers, (X, X, -X), strict=True)), ["a", "b"], ["1", "x"], constraints=texts
        )


def test_relative_noise_does_not_contradict_a_true_balance():
    for seed in range(20):
        generator = np.random.default_rng(seed)
        x = generator.uniform(0, 1, 100)
        a, b = x**3 * generator.normal(1, 0.01, (2, 100))
        system = eq.fit(
            {"x": x, "a": a, "b": -b}, ["a", "b"], eq.polynomial("x", 3), constraints=["a + b = 0"]
        )
        assert not any("contradict" in note for note in system.notes)


def test_fifty_responses_with_one_tie_need_little_memory():
    generator = np.random.default_rng(0)
    inputs = {f"x{i}": column for i, column in enumerate(generator.normal(size=(20, 10_000)))}
    library = list(eq.polynomial(inputs, 2))[:200]
    targets = {
        f"y{i}": inputs[f"x{i % 2}"] * (i + 1) + generator.normal(size=10_000) for i in range(50)
    }
    data = eq.Dataset(inputs | targets)
    tracemalloc.start()
    system = eq.fit(data, list(targets), library, constraints=["coef(y2, x0) = 3*coef(y0, x0)"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numbers(system["y2"])["x0"] == pytest.approx(3 * numbers(system["y0"])["x0"], rel=1e-12)
    assert peak < 48e6
