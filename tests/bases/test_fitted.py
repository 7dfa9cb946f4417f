"""Changes of basis for fitted equations, comparisons, and the sparsest shift."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import sympy as sp

import eqdisc as eq

WIDE = {"x": np.arange(-2.0, 3.0), "y": [-6, -2.5, 0, 1.5, 2]}
CUBIC = eq.polynomial("x", 3)


@pytest.fixture(scope="module")
def bowl():
    generator = np.random.default_rng(0)
    x = generator.uniform(1, 9, 40)
    return {"x [cm]": x, "F [N]": 1 + (x - 3) ** 2 / 2 + generator.normal(0, 0.1, 40)}


def magnitudes(law):
    return [weight.magnitude for weight in law.coefficients.values()]


@pytest.mark.parametrize(
    "make",
    [
        lambda data: eq.Shifted({"x": "30 mm"}, {"x": "0.02 m"}, degree=3),
        lambda data: eq.Legendre({"x": ("0 m", "0.1 m")}, degree=3),
        lambda data: eq.Chebyshev(degree=3),
        lambda data: eq.Hermite(data, degree=3),
        lambda data: eq.Orthogonal(data, degree=3),
    ],
)
def test_changing_a_fit_equals_fitting_in_the_basis(bowl, make):
    plain = eq.fit(bowl, "F", CUBIC, eq.LeastSquares(), errors="classical")
    moved = eq.change_basis(plain, make(bowl))
    direct = eq.fit(bowl, "F", make(bowl), eq.LeastSquares(), errors="classical")
    assert moved.terms == direct.terms
    assert [c.unit for c in moved.coefficients.values()] == [
        c.unit for c in direct.coefficients.values()
    ]
    assert magnitudes(moved) == pytest.approx(magnitudes(direct), rel=1e-8)
    assert moved.covariance[:4, :4] == pytest.approx(direct.covariance[:4, :4], abs=1e-12)
    assert moved.interval(bowl)[0].magnitude == pytest.approx(plain.interval(bowl)[0].magnitude)
    assert magnitudes(eq.change_basis(direct, eq.Monomial())) == pytest.approx(magnitudes(plain))


@pytest.mark.parametrize("solver", [None, eq.LeastSquares()])
@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize("x", [np.linspace(-2, 2, 5), np.linspace(0.3, 7.7, 23)])
def test_rounding_dust_becomes_zero(x, sigma, solver):
    law = eq.fit({"x": x, "y": 2 * x - x**2 / 2}, "y", CUBIC, solver, sigma=sigma)
    assert magnitudes(eq.change_basis(law, eq.Shifted({"x": 2}))) == pytest.approx([2, -0.5])


def test_a_small_true_coefficient_is_not_dust():
    x = np.linspace(-2, 2, 9)
    law = eq.fit({"x": x, "y": 2 - (x - 2) ** 2 / 2 + 1e-9 * (x - 2)}, "y", CUBIC)
    moved = eq.change_basis(law, eq.Shifted({"x": 2}))
    assert moved.coefficients["x - 2"].magnitude == pytest.approx(1e-9, rel=1e-4)


def test_a_far_origin_loses_nothing():
    x = np.linspace(999, 1001, 41)
    data = {"x": x, "y": 2 + 3 * (x - 1000) + 0.5 * (x - 1000) ** 2}
    shifted = eq.change_basis(eq.fit(data, "y", eq.polynomial("x", 2)), eq.Shifted({"x": 1000}))
    assert magnitudes(shifted) == pytest.approx([2, 3, 0.5])
    data["y"] = np.exp(x - 1000) + np.random.default_rng(0).normal(0, 1e-6, len(x))
    law = eq.fit(data, "y", eq.Legendre(degree=8), eq.LeastSquares())
    moved = eq.change_basis(law, eq.Chebyshev())
    expected = np.polynomial.Chebyshev.fit(x, data["y"], 8).coef
    assert magnitudes(moved) == pytest.approx(expected, abs=1e-12)


def test_zero_is_told_from_indistinguishable_from_zero(bowl):
    law = eq.fit(bowl, "F", CUBIC)
    near = eq.change_basis(law, eq.Shifted({"x": "3 cm"}))
    assert len(near.coefficients) == 3 and "indistinguishable" in near.notes[-1]
    assert not any("indistinguishable" in n for n in eq.change_basis(near, eq.Monomial()).notes)
    vertex = eq.change_basis(law, eq.sparsest_shift(law))
    assert len(vertex.coefficients) == 2 and "comes out as zero" in vertex.notes[-1]
    assert vertex.constants["x_0"].value.m_as("cm") == pytest.approx(3, abs=0.05)


def test_the_printed_equation_predicts_as_the_fit_does(bowl):
    data = {"x": bowl["x [cm]"] + 1000, "y": bowl["F [N]"]}
    law = eq.fit(data, "y", eq.polynomial("x", 2))
    for row in eq.compare_bases(law, data=data):
        printed = eq.equation(str(row.equation))
        assert printed.score(data).rmse <= 1.01 * law.metrics.rmse


def test_fitted_constants_inside_terms_carry_their_errors(bowl):
    law = eq.fit_formula(bowl, "F", "a + b*(x - c)**2", start={"a": 1, "b": 1, "c": 2})
    direct = eq.fit(bowl, "F", eq.polynomial("x", 2), errors="classical")
    moved = eq.change_basis(law, eq.Monomial())
    assert magnitudes(moved) == pytest.approx(magnitudes(direct))
    assert moved.covariance == pytest.approx(direct.covariance, rel=1e-5)


def test_a_temperature_origin_and_scale():
    celsius = np.linspace(10, 40, 12)
    law = eq.fit({"T [degC]": celsius, "R [ohm]": 100 + 0.4 * (celsius - 20)}, "R", ["1", "T"])
    moved = eq.change_basis(law, eq.Shifted({"T": "68 °F"}, {"T": "10 °C"}))
    assert magnitudes(moved) == pytest.approx([100, 4])


def test_a_system_changes_as_a_whole():
    system = eq.System([eq.equation("a = x**2"), eq.equation("b = 2*y")])
    assert str(eq.change_basis(system, eq.Shifted({"x": 1}))).splitlines() == [
        "a = 1 + 2*(x - 1) + (x - 1)**2",
        "b = 2*y",
    ]


def test_a_basis_obeys_constraints():
    law = eq.fit(WIDE, "y", eq.Legendre(degree=3), constraints=["y(x=1) = 1"])
    assert law.predict({"x": [1.0]}).magnitude == pytest.approx([1], rel=1e-12)


def test_the_comparison():
    bases = [eq.Monomial(), eq.Shifted({"x": 2}), eq.Orthogonal(WIDE), eq.Legendre((-2, 2))]
    found = eq.compare_bases(eq.equation("y = 2*x - x**2/2"), bases, degree=3)
    assert [row.terms for row in found] == [2, 2, 3, 3]
    assert [found[0].coherence, found[2].coherence] == pytest.approx([0.94299, 0], abs=1e-5)
    columns = np.vander(WIDE["x"], 4)
    expected = np.linalg.cond(columns / np.linalg.norm(columns, axis=0))
    assert found[0].condition == pytest.approx(expected)
    assert "2 - (x - 2)**2/2" in str(found) and r"\mathit{P}_{2}" in found.latex()
    assert [row["terms"] for row in json.loads(found.to_json())["bases"]] == [2, 2, 3, 3]


def test_least_squares_predicts_the_same_in_every_basis_and_the_lasso_does_not(bowl):
    law = eq.fit(bowl, "F", CUBIC)
    for solver, is_same in ((eq.LeastSquares(), True), (eq.Lasso(0.5), False)):
        found = eq.compare_bases(law, data=bowl, solver=solver)
        predictions = [row.refit.predict(bowl).magnitude for row in found]
        assert len(found) == 5
        assert (np.ptp(predictions, axis=0).max() < 1e-9) == is_same
        assert ("predict the same" in found.notes[-1]) == is_same


@pytest.mark.parametrize("text", ["3", "0", "x*log(x)", "sin(x)", "a*b*c*d + x", "x/t"])
def test_any_equation_can_be_compared(text):
    found = eq.compare_bases(text)
    assert all(sp.expand(row.equation.expr - eq.equation(text).expr) == 0 for row in found)
    assert "Chebyshev" in str(found)


def test_the_default_bases_include_a_shift():
    assert [row.terms for row in eq.compare_bases("2*x - x**2/2")] == [2, 3, 3, 3]
    assert eq.compare_bases("x**2 - 6*x + 9")[1].name == "Shifted to x = 3"


def test_a_refit_needs_data():
    with pytest.raises(eq.EqdiscError, match="needs data"):
        eq.compare_bases("x**2", solver=eq.Lasso(1))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("2*x - x**2/2", 2),
        ("(x - 1/3)**7 + 2*(x - 1/3)", 2),
        ("(x - 1000.5)**5 + 1", 2),
        ("(x + 2)**6 + (x + 2)**5 + 3*(x + 2)**4", 3),
        ("(x**2 - 2)**3*(x + 1)", 5),
        ("(x - 1)**2 + (x - 1)*(y + 2) + (y + 2)**2", 3),
        ("(x - 1)**3*(y - 2)**2*(z + 0.5) + (y - 2)", 2),
        ("(x - 3)**2*sin(t) + (x - 3)*exp(t)", 2),
        ("7", 1),
    ],
)
def test_the_sparsest_shift(text, count):
    law = eq.change_basis(text, eq.Monomial())
    moved = eq.change_basis(law, eq.sparsest_shift(law))
    point = dict.fromkeys("xyzt", (0.7,))
    assert len(moved.coefficients) == count
    assert moved.predict(point).magnitude == pytest.approx(law.predict(point).magnitude)


def test_no_origin_beats_the_sparsest_shift():
    generator, x = np.random.default_rng(3), sp.Symbol("x")
    for _ in range(15):
        weights = [1, *(generator.integers(-3, 4, 5) * generator.integers(0, 2, 5)).tolist()]
        polynomial = sp.Poly(weights, x, domain=sp.QQ).shift(
            sp.Rational(int(generator.integers(-6, 7)), 2)
        )
        fewest = min(polynomial.shift(sp.Rational(n, 2)).length() for n in range(-12, 13))
        law = eq.equation(polynomial.as_expr())
        assert len(eq.change_basis(law, eq.sparsest_shift(law)).terms) <= fewest


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_sparsest_shift_of_a_fit_in_any_units(scale):
    x = np.linspace(0, 7, 30)
    law = eq.fit({"x [m]": scale * x, "y": (x - 2.5) ** 3 + 4}, "y", CUBIC)
    moved = eq.change_basis(law, eq.sparsest_shift(law))
    assert len(moved.terms) == 2
    assert moved.constants["x_0"].magnitude == pytest.approx(2.5 * scale)


@pytest.fixture(scope="module")
def platinum():
    celsius = np.linspace(0, 100, 21)
    resistance = 100 * (1 + 3.9083e-3 * celsius - 5.775e-7 * celsius**2)
    return {"T [°C]": celsius, "R [Ω]": resistance + np.random.default_rng(0).normal(0, 2e-3, 21)}


@pytest.mark.parametrize(
    "change",
    [
        lambda law: eq.change_basis(law, eq.Shifted({"T": 20})),
        lambda law: eq.change_basis(law, eq.Shifted({"T": "20 °C"}, 10)),
        lambda law: eq.change_basis(law, eq.Legendre({"T": (20, 80)})),
        lambda law: eq.compare_bases(law, [eq.Hermite({"T": (50, 10)})]),
        lambda law: eq.change_matrix(law, eq.Chebyshev(20, 80)),
        lambda law: eq.nondimensionalize(law, {"T": 20, "R": 100}),
    ],
)
def test_a_plain_temperature_is_refused_where_its_unit_is_unknown(platinum, change):
    with pytest.raises(eq.EqdiscError, match="of 'T' with its unit"):
        change(eq.fit(platinum, "R"))


def test_a_plain_angle_is_refused_unless_it_is_zero():
    law = eq.equation("y = a**2", units={"a": "deg"})
    with pytest.raises(eq.EqdiscError, match="might be meant in degrees"):
        eq.change_basis(law, eq.Shifted({"a": 30}))
    assert len(eq.change_basis(law, eq.Legendre(0, "90 deg")).terms) == 3


def test_a_plain_number_in_a_library_is_in_the_unit_of_its_column(platinum):
    direct = eq.fit(platinum, "R", eq.Shifted({"T": 20}))
    changed = eq.change_basis(eq.fit(platinum, "R"), eq.Shifted({"T": "20 °C"}))
    assert magnitudes(changed) == pytest.approx(magnitudes(direct), rel=1e-7)


def test_the_default_shift_stays_near_the_data(platinum, bowl):
    assert eq.compare_bases(eq.fit(platinum, "R"))[1].name == "Shifted to T = 50 °C"
    assert eq.compare_bases(eq.fit(bowl, "F"))[1].terms == 2


@pytest.mark.parametrize("family", [eq.Legendre, eq.Chebyshev])
def test_natural_ways_to_give_a_range(family):
    expected = eq.change_basis("y = x**2", family({"x": (-2, 3)})).terms
    for basis in (family(-2, 3), family(domain=(-2, 3)), family(domain={"x": [-2, 3]})):
        assert eq.change_basis("y = x**2", basis).terms == expected
    with pytest.raises(eq.EqdiscError, match="only one"):
        family((0, 1), domain=(0, 1))
    with pytest.raises(eq.EqdiscError, match="degree=3"):
        family((0, 1), 3)


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("headers", [("x [cm]", "F [N]"), ("x", "F")])
def test_computed_origins_and_weights_print_short_and_still_predict(headers, offset):
    generator = np.random.default_rng(1)
    x = generator.uniform(0, 8, 29).round(1)
    y = 2 + (x - 3) ** 2 + generator.normal(0, 0.05, 29)
    data = dict(zip(headers, (x + offset, y), strict=True))
    rows = eq.compare_bases(eq.fit(data, "F"), data=data, solver=eq.BestSubset())
    assert rows[1].terms == 2
    for law in (rows[1].equation, rows[1].refit, rows[2].equation, rows[2].refit):
        for text in (str(law), law.latex(), law.latex_table(), law.summary().split("Notes")[0]):
            assert not re.search(r"\.\d{7}|\d/\d\d|frac\{\d+\}\{\d\d", text)
        typed = eq.equation(law.text(units=False)).predict({"x": x + offset}).magnitude
        assert np.sqrt(np.mean((typed - y) ** 2)) < 1.02 * law.metrics.typical_error


def test_a_typed_origin_keeps_its_digits(bowl):
    assert "3.1415926 cm" in str(eq.fit(bowl, "F", eq.Shifted({"x": "3.1415926 cm"})))


@pytest.mark.parametrize(("headers", "centred"), [(("a", "y"), True), (("a [cm]", "y [s]"), False)])
def test_long_orthogonal_polynomials_are_those_that_sympy_would_build(headers, centred):
    a, y = np.random.default_rng(0).uniform(1, 3, (2, 80))
    a, y = (a - a.mean(), y - y.mean()) if centred else (a, y)
    data = {headers[0]: a, headers[1]: y, "w [N]": np.exp(a * y / 4) + np.cos(40 * a) / 100}
    law = eq.fit(data, "w", eq.polynomial(["a", "y"], 4), eq.LeastSquares())
    changed = eq.change_basis(law, eq.Orthogonal(data))
    for term in changed.terms:
        assert term == sp.Add(*(sp.Mul(*sp.Mul.make_args(part)) for part in sp.Add.make_args(term)))
    np.testing.assert_allclose(changed.predict(data).m, law.predict(data).m, rtol=1e-7)
    np.testing.assert_allclose(changed.interval(data)[0].m, law.interval(data)[0].m, rtol=1e-7)
    columns = np.column_stack(
        [sp.lambdify(["a", "y"], t.subs(changed.values))(a, y) + 0 * a for t in changed.terms[-3:]]
    )
    np.testing.assert_allclose(np.corrcoef(columns.T), np.eye(3), atol=1e-6)


@pytest.mark.parametrize(
    ("x", "degree"), [(1.7e9 + 3 * np.arange(200.0), 3), (np.arange(1980, 2025.0), 8)]
)
def test_a_basis_that_would_lose_the_fit_is_refused_and_another_is_named(x, degree):
    u = (x - x.mean()) / np.ptp(x)
    data = {
        "x [s]": x,
        "y": 1 + u - 3 * u**2 + 2 * u**3 + np.random.default_rng(0).normal(0, 2e-3, len(x)),
    }
    law = eq.fit(data, "y", eq.Chebyshev(degree=degree), eq.LeastSquares())
    with pytest.raises(eq.EqdiscError, match="cancel") as error:
        eq.change_basis(law, eq.Monomial())
    shifted = eq.change_basis(law, eq.Shifted({"x": str(error.value).split("'")[3]}))
    assert shifted.score(data).rmse.m == pytest.approx(law.metrics.rmse.m)
    comparison = eq.compare_bases(law)
    assert "left out" in comparison.notes[0]
    assert all(row.equation.score(data).rmse.m < 1.01 * law.metrics.rmse.m for row in comparison)


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not installed")
def test_a_comparison_fits_a_terminal_and_a_page(platinum, tmp_path):
    law = eq.fit(platinum, "R", eq.polynomial("T", 4), eq.LeastSquares())
    comparison = eq.compare_bases(law, None, platinum, eq.BestSubset())
    assert max(map(len, str(comparison).splitlines())) <= 80
    assert " ".join(str(comparison[0].equation).split()) in " ".join(str(comparison).split())
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}\noindent"
    (tmp_path / "a.tex").write_text(rf"{preamble} {comparison.latex()}\end{{document}}", "utf-8")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, text=True)
    assert "Overfull" not in log
