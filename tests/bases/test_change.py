"""Changes of basis for exact equations, against SymPy's and NumPy's own polynomials."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import eqdisc as eq

x, y, z, t = sp.symbols("x y z t")
F = "y = 2*x - x**2/2"
WIDE = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2], "label": list("abcde")}
GRID = dict(zip("xy", np.transpose(list(product([-1, 0, 2, 3, 4], [0, 1, 2, 3, 4]))), strict=True))


def numbers(law):
    return [constant.number for constant in law.coefficients.values()]


@pytest.mark.parametrize(
    ("basis", "text", "expected"),
    [
        (eq.Monomial(), "2*x - x**2/2", "2 -1/2"),
        (eq.Shifted({"x": 1}), "3/2 + (x - 1) - (x - 1)**2/2", "3/2 1 -1/2"),
        (eq.Shifted({"x": 2}), "2 - (x - 2)**2/2", "2 -1/2"),
        (eq.Orthogonal(WIDE), "-1 + 2*x - (x**2 - 2)/2", "-1 2 -1/2"),
        (eq.Legendre({"x": (-2, 2)}), "-2/3 + 4*P_1(x/2) - 4*P_2(x/2)/3", "-2/3 4 -4/3"),
        (eq.Chebyshev({"x": (-2, 2)}), "-1 + 4*T_1(x/2) - T_2(x/2)", "-1 4 -1"),
        (eq.Hermite(), "-1/2 + 2*He_1(x) - He_2(x)/2", "-1/2 2 -1/2"),
    ],
)
def test_one_function_has_several_term_counts(basis, text, expected, tmp_path):
    law = eq.change_basis(eq.equation(F), basis)
    assert str(law) == f"y = {text}"
    assert numbers(law) == [sp.Rational(value) for value in expected.split()]
    assert sp.expand(law.expr) == sp.expand(eq.equation(str(law)).expr) == 2 * x - x**2 / 2
    total = sum(weight.number * term for term, weight in law.coefficients.items())
    assert sp.expand(total) == 2 * x - x**2 / 2
    assert sp.lambdify(x, total)(np.array(WIDE["x"])) == pytest.approx(WIDE["y"])
    assert law.predict(WIDE).magnitude == pytest.approx(WIDE["y"])
    law.save(tmp_path / "law.json")
    assert str(eq.load(tmp_path / "law.json")) == str(law)
    namespace = {}
    exec(law.to_python(), namespace)
    assert namespace["predict"](WIDE["x"]) == pytest.approx(WIDE["y"])


def test_the_monic_orthogonal_polynomials_of_five_points():
    terms = eq.Orthogonal(WIDE).library(variables="x", degree=3).terms
    assert terms == (1, x, x**2 - 2, x**3 - 17 * x / 5)


RATIOS = st.fractions(-5, 5, max_denominator=7)
POSITIVE = st.fractions(Fraction(1, 4), 5, max_denominator=7)
RANGES = st.builds(lambda low, width: (low, low + width), RATIOS, POSITIVE)
CUBICS = [x**i * y**j for i in range(4) for j in range(4 - i)]


def by_variable(values):
    return st.fixed_dictionaries({"x": values}, optional={"y": values})


BASES = st.one_of(
    st.just(eq.Monomial()),
    st.builds(eq.Shifted, by_variable(RATIOS), st.none() | by_variable(POSITIVE)),
    st.builds(eq.Legendre, by_variable(RANGES)),
    st.builds(eq.Chebyshev, by_variable(RANGES)),
    st.builds(eq.Hermite, by_variable(st.tuples(RATIOS, POSITIVE))),
    st.just(eq.Orthogonal(GRID)),
    st.just(eq.CustomBasis(CUBICS, np.tril(np.ones((10, 10), dtype=int)))),
)


@settings(max_examples=60)
@given(st.lists(RATIOS, min_size=10, max_size=10), BASES, BASES)
def test_a_round_trip_through_any_two_bases_is_exact(weights, first, second):
    polynomial = sp.expand(
        sum(sp.Rational(w) * term for w, term in zip(weights, CUBICS, strict=True))
    )
    law = eq.equation(sp.Eq(z, polynomial + x**2 * y * 11))
    there = eq.change_basis(eq.change_basis(law, first), second)
    assert sp.expand(there.expr) == law.expr
    assert eq.change_basis(there, eq.Monomial()).expr == law.expr


@pytest.mark.parametrize(
    ("basis", "kind", "domain"),
    [
        (eq.Legendre({"x": (0.5, 3)}), np.polynomial.Legendre, (0.5, 3)),
        (eq.Chebyshev((0.5, 3)), np.polynomial.Chebyshev, (0.5, 3)),
        (eq.Chebyshev({"x": [1, 3, 0.5]}), np.polynomial.Chebyshev, (0.5, 3)),
        (eq.Hermite({"x": (1, 2)}), np.polynomial.HermiteE, (-1, 3)),
        (eq.Hermite({"x": [-1, 3, -1, 3]}), np.polynomial.HermiteE, (-1, 3)),
        (eq.Shifted({"x": (1, 2)}), np.polynomial.Polynomial, (-1, 3)),
    ],
)
def test_coefficients_match_numpy(basis, kind, domain):
    weights = [3, -1, 4, 1, -5, 9, 2, 6]
    law = eq.equation(sum(weight * x**power for power, weight in enumerate(weights)))
    expected = np.polynomial.Polynomial(weights).convert(domain, kind).coef
    assert np.array(numbers(eq.change_basis(law, basis)), float) == pytest.approx(expected)


def test_degree_ten_in_three_variables():
    terms = eq.polynomial(["x", "y", "z"], 10)
    law = eq.equation(sp.Add(*(sp.Rational(n + 1, 7) * term for n, term in enumerate(terms))))
    moved = eq.change_basis(law, eq.Legendre({"x": (0, 3), "y": (-1, 2), "z": (-0.5, 1)}))
    points = dict(zip("xyz", np.random.default_rng(0).uniform(0.5, 1, (3, 5)), strict=True))
    assert len(moved.coefficients) == 286
    assert moved.predict(points).magnitude == pytest.approx(law.predict(points).magnitude)
    assert eq.change_basis(moved, eq.Monomial()).expr == law.expr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x*sin(t) + exp(-x)", {sp.sin(t): 1, (x - 1) * sp.sin(t): 1, sp.exp(-x): 1}),
        ("x/(x - 1)", {1: 1, 1 / (x - 1): 1}),
        ("(x + 1/x)*x", {1: 2, x - 1: 2, (x - 1) ** 2: 1}),
        ("pi*x + sqrt(2)", {1: sp.pi + sp.sqrt(2), x - 1: sp.pi}),
        ("x*(t - 3)**2", {(t - 3) ** 2: 1, (x - 1) * (t - 3) ** 2: 1}),
        ("0", {}),
    ],
)
def test_other_factors_pass_through(text, expected):
    law = eq.change_basis(text, eq.Shifted({"x": 1}))
    assert {term: weight.number for term, weight in law.coefficients.items()} == expected


def test_a_basis_of_the_users_own_functions():
    whole = eq.change_basis(F, ["2*x - x**2/2"])
    assert (len(whole.coefficients), whole.size) == (1, eq.equation(F).size)
    waves = eq.change_basis("2*t*sin(x)", ["sin(x) + cos(x)", "sin(x) - cos(x)"])
    assert numbers(waves) == [1, 1] and sp.expand(waves.expr) == 2 * t * sp.sin(x)
    rotated = eq.change_basis("x", ["(1 + x)/sqrt(2)", "(1 - x)/sqrt(2)"])
    assert np.array(numbers(rotated), float) == pytest.approx([0.5**0.5, -(0.5**0.5)])
    spring = eq.equation("F = 3*x", units={"F": "N", "x": "cm"})
    about = eq.CustomBasis(["1", "x - L"], constants={"L": "20 mm"})
    assert str(eq.change_basis(spring, about)) == "F = 6 N + (3 N/cm)*(x - 2 cm)"


def test_weighted_orthogonality_on_a_scattered_sample():
    generator = np.random.default_rng(1)
    data = {"x [m]": generator.uniform(999, 1001, 50), "y [s]": generator.normal(size=50)}
    data["w"] = generator.uniform(0.1, 3, 50)
    columns = eq.Orthogonal(data, "w", degree=4).library().columns(data)
    gram = columns.T @ (data["w"][:, None] * columns)
    norms = np.sqrt(gram.diagonal())
    assert gram / np.outer(norms, norms) == pytest.approx(np.eye(15), abs=1e-9)


@pytest.mark.parametrize("degree", [3, 8])
def test_a_round_trip_through_a_scattered_sample_leaves_no_dust(degree):
    data = dict(zip("xy", np.random.default_rng(2).uniform(-1, 2, (2, 200)), strict=True))
    there = eq.change_basis(f"z = 2*x*y - y**{degree}", eq.Orthogonal(data))
    back = eq.change_basis(there, eq.Monomial())
    assert back.terms == (x * y, y**degree)
    assert np.array(numbers(back), float) == pytest.approx([2, -1], rel=1e-10)


def test_the_matrix_and_its_inverse():
    change = eq.change_matrix(F, eq.Chebyshev({"x": (-2, 2)}), eq.Shifted({"x": 1}), degree=3)
    assert change.matrix * change.inverse == sp.eye(4)
    assert list(change.matrix * sp.Matrix([sp.Rational(3, 2), 1, -sp.S.Half, 0])) == [-1, 4, -1, 0]
    old = sp.Matrix([change.target]) * change.matrix
    assert sp.expand(old - sp.Matrix([change.source])).is_zero_matrix
    assert r"0 & \frac{1}{2}" in eq.change_matrix("x", eq.Legendre((-2, 2))).latex(inverse=True)
    assert eq.change_matrix(F, eq.Orthogonal(WIDE)).inverse[:, 2] == sp.Matrix([-2, 0, 1])
    assert eq.change_matrix("x", ["1 + x", "1 - x"]).inverse == sp.Matrix([[1, 1], [1, -1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eq.change_basis(F, ["1", "x", "2*x + 1", "x**2"]), "singular: 1 \\+ 2\\*x"),
        (lambda: eq.CustomBasis(["1", "x"], [[1, 1], [1, 1]]), "singular"),
        (lambda: eq.change_basis("x", eq.CustomBasis(["1", "x"], [[1, 1], [2, 2]])), "singular"),
        (lambda: eq.CustomBasis(["1", "x"], [[1, 1, 1]]), "needs 2 numbers"),
        (lambda: eq.change_basis(F, ["1", "x"]), "Add x\\*\\*2"),
        (lambda: eq.change_basis(F, ["x + x**2"]), "no combination"),
        (lambda: eq.change_basis(F, eq.Shifted({"x": 1}, {"x": 0})), "singular"),
        (lambda: eq.change_basis(F, eq.Legendre({"x": (2, 2)})), "is empty"),
        (lambda: eq.change_basis(F, eq.Shifted({"xx": 1})), "Did you mean 'x'"),
        (lambda: eq.change_basis(F, eq.Shifted({"x": "1 cm"})), "origin of 'x'"),
        (lambda: eq.change_basis("x**5", eq.Orthogonal(WIDE)), "x\\*\\*5: on its 5 distinct"),
        (lambda: eq.Orthogonal({"x": [1, 1, 2, 2]}).library(), "2 distinct points"),
        (lambda: eq.change_basis("t", eq.Orthogonal(WIDE)), "'t'"),
        (lambda: eq.Orthogonal(WIDE, [1, 1, -1, 1, 1]), "not negative"),
        (lambda: eq.Legendre({"x": 2}), "pair"),
        (lambda: eq.Shifted({"x": float("nan")}), "finite"),
        (lambda: eq.Monomial(degree=-1), "whole number"),
        (lambda: eq.change_basis(F, "legendre"), "not a basis"),
        (lambda: eq.change_basis(3, eq.Monomial()), "Expected an Equation"),
        (lambda: eq.change_basis("x**100", eq.Shifted(1e6)), "beyond 1e308"),
        (lambda: eq.change_basis("(x*y*z)**200", eq.Shifted(1)), "lower degree"),
        (lambda: eq.equation("legendre(1/2, x)"), "whole number"),
        (lambda: eq.change_matrix(F, ["2*x - x**2/2"]), "same number"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call()


@pytest.mark.parametrize(
    ("text", "basis", "expected"),
    [
        ("x**2", eq.Shifted({"x": -2}), "4 - 4*(x + 2) + (x + 2)**2"),
        ("x + 5", eq.Legendre((-9.87, -0.13)), "4.87*P_1((x + 5)/4.87)"),
        ("x**3", eq.Orthogonal(WIDE), "17*x/5 + (x**3 - 17*x/5)"),
        ("1313400*x/(1 + x)", eq.Monomial(), "1313400*x/(1 + x)"),
    ],
)
def test_functions_print_as_people_write_them(text, basis, expected):
    assert str(eq.change_basis(text, basis)) == f"y = {expected}"
