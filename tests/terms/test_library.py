import math

import numpy as np
import pint
import pytest
import sympy as sp

import eqdisc as eq

x, y = sp.symbols("x y")
UNITS = pint.get_application_registry()


def test_monomial_counts():
    assert len(eq.polynomial(["a", "b", "c"], 3)) == 20
    assert len(eq.polynomial([f"x{i}" for i in range(10)], 3)) == 286
    assert eq.polynomial(["x", "y"], 2, interactions=False, constant=False).terms == (
        x,
        y,
        x**2,
        y**2,
    )


def test_negative_and_fractional_powers_match_a_direct_listing():
    halves = [sp.Rational(k, 2) for k in range(-2, 5)]
    expected = {x**a * y**b for a in halves for b in halves if abs(a) + abs(b) <= 2}
    assert set(eq.polynomial(["x", "y"], 2, min_power=-1, step=0.5).terms) == expected


def test_variables_may_be_given_as_headers():
    assert eq.polynomial(["x [m/s]"], 2) == eq.polynomial("x", 2)


def test_sums_products_and_removal():
    library = eq.Library(["1", "x"]) * ["y", "sin(y)"] + ["y*x", x**2]
    assert library.terms == (y, sp.sin(y), x * y, x * sp.sin(y), x**2)
    assert (library - ["y", "z"]).without("x^2").terms == (sp.sin(y), x * y, x * sp.sin(y))
    with pytest.raises(eq.EqdiscError, match="no term 'x\\*\\*3'"):
        library.without("x**3")


def test_filters():
    library = eq.Library(["1", "x", "x**2*y", "sin(x)", "cos(x)", "abs(x)", "x*abs(x)", "exp(x)"])
    assert library.with_parity("x", "odd") == eq.Library(["x", "sin(x)", "x*abs(x)"])
    assert library.with_parity("x", "even") == eq.Library(["1", "x**2*y", "cos(x)", "abs(x)"])
    data = {"x [cm]": [1.0], "y [s]": [1.0]}
    speeds = eq.polynomial(["x", "y"], 2, min_power=-1).with_dimension("km/h", data)
    assert speeds.terms == (x / y,)


def test_trigonometric_terms_with_a_period():
    columns = eq.trigonometric("t", 1, period="1 day").columns({"t [h]": [6.0]})
    np.testing.assert_allclose(columns, [[1, 0]], atol=1e-15)


def test_equal_terms_are_one_full_length_column():
    library = eq.Library(["1", "x*y", "y*x", "t", "u*a + v*b"])
    data = {name: np.arange(3.0) + index for index, name in enumerate("xytuavb")}
    assert library.columns(data).shape == (3, 4)
    data = {name: np.random.default_rng(i).normal(size=20) for i, name in enumerate("xytuavb")}
    data["z"] = 2 * (data["u"] * data["a"] + data["v"] * data["b"])
    [coefficient] = eq.fit(data, "z", library).coefficients.values()
    assert coefficient.magnitude == pytest.approx(2)


def test_integer_columns_give_floats():
    columns = eq.Library(["sin(x)", "x**5"]).columns({"x": [1, 2, 3, 10_000]})
    assert columns.dtype == np.float64
    np.testing.assert_allclose(columns[:3, 0], np.sin([1.0, 2.0, 3.0]))
    assert columns[3, 1] == 1e20


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("L + g", r"L is in m but g is in m/s²"),
        ("sin(L)", r"sin needs a pure number, but L is in m\. Divide it by a reference length"),
        ("L**g", "variable power needs a pure number"),
        ("L + 1", "dimensions differ"),
        ("Lx", "no column 'Lx'. Did you mean 'L'"),
    ],
)
def test_inconsistent_terms_name_the_part_and_the_mend(term, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.Library([term]).columns({"L [m]": [1.0], "g [m/s^2]": [9.8]})


def test_rational_exponents_cancel_exactly():
    units = {"V": "m/s", "k": "W/(m*K)", "rho": "kg/m^3", "cp": "J/(kg*K)", "D": "m", "nu": "m^2/s"}
    data = eq.Dataset({name: [2.0] for name in units} | {"h [W/(m^2*K)]": [1.0]}, units=units)
    library = eq.Library(["V^0.8*k^0.6*(rho*cp)^0.4/(D^0.2*nu^0.4)"])
    assert len(library.with_dimension("W/(m^2*K)", data)) == 1
    [coefficient] = eq.fit(data, "h", library, eq.LeastSquares()).coefficients.values()
    assert coefficient.value.dimensionless


def test_degrees_rpm_and_percent():
    data = {"a [deg]": [30], "torque [N*m]": [10], "w [rpm]": [60], "p [%]": [5]}
    columns = eq.Library(["sin(a)", "torque*w", "p", "exp(p)"]).columns(data)
    np.testing.assert_allclose(columns[0], [0.5, 20 * math.pi, 0.05, math.exp(0.05)])


def test_mixed_units_and_constants_are_converted():
    library = eq.Library(["a + b", "a/L", "T - T0", "1/T"], constants={"L": "1 m", "T0": "68 degF"})
    columns = library.columns({"a [cm]": [50], "b [m]": [1], "T [degC]": [25]})
    np.testing.assert_allclose(columns[0], [150, 0.5, 5, 1 / 298.15])


def test_columns_win_over_built_in_names():
    library = eq.Library(["pi*x", "e"])
    np.testing.assert_allclose(library.columns({"x": [2]}), [[2 * math.pi, math.e]])
    np.testing.assert_allclose(library.columns({"x": [2], "pi": [5], "e": [7]}), [[10, 7]])


def test_sympy_input_loses_assumptions_and_floats():
    positive = sp.Symbol("x", positive=True)
    assert eq.Library([positive**0.5, "sqrt(x)"]).terms == (sp.sqrt(x),)
    with pytest.raises(eq.EqdiscError, match="cannot be used in a term"):
        eq.Library([sp.Function("f")(x)])


@pytest.mark.parametrize(
    ("term", "value"),
    [("log(x)", 0), ("sqrt(x)**2", -1), ("x/x", 0), ("asin(x)", 1.5), ("tan(x)", math.pi / 2)],
)
def test_domains_are_checked_on_the_rows(term, value):
    with pytest.raises(eq.EqdiscError, match="row 2"):
        eq.Library([term]).columns({"x": [0.5, value]})


@pytest.mark.parametrize(
    ("term", "domain", "is_excluded"),
    [
        ("1/x", (0, 5), True),
        ("1/x", (1e-15, 5), False),
        ("1/x", (0.1, None), False),
        ("1/(x - 3.3)", (1, 5), True),
        ("1/(1 + cos(x))", (1, 5), True),
        ("1/(x**2 - x + 1)", (-5, 5), False),
        ("sqrt(sin(x))", (0, 3), False),
        ("sqrt(sin(x))", (0, 7), True),
        ("tan(x/2)", (1, 4), True),
        ("log(x)", (0, 5), True),
        ("sqrt(x)", (0, 5), False),
        ("1/((x - 0.3)**2 + (y - 1.4)**2)", (0, 5), True),
    ],
)
def test_the_declared_domain_excludes_terms(term, domain, is_excluded):
    values = np.linspace(1, 2, 9)
    library = eq.Library(["1", term], domain={"x": domain})
    law = eq.fit({"x": values, "y": values[::-1], "z": values}, "z", library)
    assert bool(law.details.excluded) == is_excluded


def test_a_pole_in_the_declared_domain_is_named():
    library = eq.Library(["x", "1/x"], domain={"x": ("0 mm", "9 cm")})
    law = eq.fit({"x [m]": [0.01, 0.02, 0.03], "y": [100, 50, 33.3]}, "y", library)
    assert "1/x" not in law.coefficients
    assert any("1/x was excluded" in note and "pole at x = 0" in note for note in law.notes)


@pytest.mark.parametrize(
    ("build", "size"),
    [
        (lambda: eq.polynomial([f"x{i}" for i in range(30)], 10), "847,660,528"),
        (lambda: eq.polynomial("x", 10**9), "1,000,000,001"),
        (lambda: eq.polynomial(list("abcdefghij"), 6, min_power=-6), "134,245"),
        (lambda: eq.Library(["x"] * 30_000), "30,000"),
        (lambda: eq.polynomial(["x", "y"], 20) * eq.polynomial(["u", "v"], 20), "53,361"),
    ],
)
def test_an_oversized_library_is_refused_with_its_size(build, size):
    with pytest.raises(eq.EqdiscError, match=f"{size} terms; the limit is 20,000"):
        build()
