"""`discover` and `fit_formula` with the known laws, and with what the user knows."""

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import curve_fit

import eqdisc as eq
from benchmarks import short_tables
from benchmarks.recovery import recovered

DOSES = np.array([0, *np.geomspace(0.1, 50, 15)])


def hill(c, top, half, n):
    return top * c**n / (half**n + c**n)


def assay():
    noise = np.random.default_rng(0).normal(0, 0.03, len(DOSES))
    return {"c [uM]": DOSES, "y [V]": hill(DOSES, 2.0, 3.0, 2.8) + noise}


def test_short_tables_with_drift_mostly_give_their_law():
    found = 0
    for target, text, unit, *sampling in list(short_tables.LISTED.values())[::3]:
        formula = sp.sympify(text)
        x, y = short_tables.simulated(formula, *sampling, np.random.default_rng(0))
        law = eq.discover({f"x [{unit}]": x, target: y}, target.split()[0])
        found += bool(recovered(law.expr, formula, {}, {"x": np.linspace(*sampling[:2], 99)[1:]}))
    assert found >= 9  # Of 12.


def test_a_known_law_is_named_and_its_rivals_have_shares():
    law = eq.discover(assay(), "y")
    expected, _ = curve_fit(hill, *assay().values(), p0=[2, 3, 3])
    assert law.name == "Hill"
    assert [law.values[name] for name in ("Vmax", "K", "n")] == pytest.approx(expected, rel=1e-4)
    shares = [own.share for own in (law, *law.alternatives)]
    assert shares == sorted(shares, reverse=True)
    assert 0.5 < law.share < sum(shares) <= 1


def test_free_forms_alone_give_a_corner_frequency_and_not_its_square():
    f = np.geomspace(10, 1e4, 20)
    law = eq.discover({"f [Hz]": f, "U [V]": 1 / np.hypot(1, f / 200)}, "U", known_laws=False)
    assert law.name is None
    assert "(200 Hz)**2" in str(law)


def test_a_lens_has_one_focal_length():
    g = np.linspace(13, 40, 12)
    b = 1 / (1 / 10 - 1 / g) + np.random.default_rng(0).normal(0, 0.1, 12)
    law = eq.discover({"g [cm]": g, "b [mm]": 10 * b}, "b")
    assert (law.name, list(law.constants)) == ("Thin lens", ["f"])
    assert law.constants["f"].value.m_as("cm") == pytest.approx(10, abs=0.03)


def test_two_peaks_on_a_background():
    x = np.linspace(400, 500, 120)
    y = 5 + 40 * np.exp(-((x - 430) ** 2) / 50) + 25 * np.exp(-((x - 462) ** 2) / 98)
    law = eq.discover({"x [nm]": x, "y": y + np.random.default_rng(0).normal(0, 0.5, 120)}, "y")
    assert law.name == "Gaussian peak, sum of two with an offset"
    assert sorted([law.values["x01"], law.values["x02"]]) == pytest.approx([430, 462], abs=0.2)


def test_a_known_law_is_fitted_by_name():
    table = assay() | {"K [s]": np.arange(16.0) % 3}
    law = eq.fit_formula(table, "y", eq.laws["hill"].of("c"))
    expected, _ = curve_fit(hill, *assay().values(), p0=[2, 3, 3])
    assert law.name == "Hill"
    assert law.constants["K1"].value.m_as("uM") == pytest.approx(expected[1], rel=1e-5)
    with pytest.raises(eq.EqdiscError, match="which column is x"):
        eq.fit_formula(table, "y", eq.laws["Hill"])


@pytest.mark.parametrize(
    "fitter",
    [
        lambda table, **options: eq.fit(table, "y", eq.polynomial("c", 4), **options),
        lambda table, **options: eq.fit_formula(table, "y", "a + b*c + p*c**2 + q*c**3", **options),
        lambda table, **options: eq.discover(table, "y", effort=0.2, **options),
    ],
    ids=["fit", "fit_formula", "discover"],
)
def test_a_shape_holds_between_the_rows_and_over_a_declared_range(fitter):
    c = np.linspace(0, 10, 14)
    y = 5 * c / (1 + c) - 0.6 * (c > 7) + np.random.default_rng(0).normal(0, 0.1, 14) + 0.3
    shape = ["dy/dc >= 0 for 0 <= c <= 0.012 M", "d2y/dc2 <= 0", "y(c=0) = 0", "y <= 4.5 V"]
    law = fitter({"c [mM]": c, "y [V]": y}, constraints=shape)
    curve = law.predict({"c [mM]": np.linspace(0, 10, 10_001)}).m
    with pytest.warns(eq.EqdiscWarning):
        assert np.diff(law.predict({"c [mM]": np.linspace(0, 12, 10_001)}).m).min() > -1e-10
    assert abs(curve[0]) < 1e-10 and curve.max() < 4.5 + 1e-9
    assert np.diff(curve[::10], 2).max() < 1e-10
    assert law.metrics.r2 > 0.4


def test_a_partial_formula_keeps_its_constant_and_finds_its_function():
    generator = np.random.default_rng(0)
    x, v = generator.uniform(-2, 2, (2, 100))
    force = -3 * x - 0.5 * v * np.abs(v) + generator.normal(0, 0.02, 100)
    table = {"x [m]": x, "v [m/s]": v, "F [N]": force}
    law = eq.discover(table, "F", form="-k*x + f(v)", effort=0.3)
    expected = np.linalg.lstsq(np.transpose([-x, -v * np.abs(v)]), force)[0]
    assert list(law.values.values()) == pytest.approx(expected)
    assert law.constants["k"].value.units == "newton/meter"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"form": "a*c + b"}, "unknown function of some columns"),
        ({"form": "f(c) + g(c)"}, "only one function"),
        ({"form": "f(cc)"}, "names of columns"),
        ({"constraints": ["dy/dq >= 0"]}, "'q' is not a variable"),
        ({"constraints": ["y >= 0 for c > 1"]}, "for 0 <= x <= 5"),
        ({"known_laws": "no"}, "True or False"),
    ],
)
def test_what_the_user_knows_is_checked(options, words):
    with pytest.raises(eq.EqdiscError, match=words):
        eq.discover(assay(), "y", effort=0.1, **options)
