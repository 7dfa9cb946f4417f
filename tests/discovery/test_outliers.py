"""`discover` on tables with grossly wrong rows, and on sound rows that only look so."""

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import curve_fit

import eqdisc as eq


def test_wrong_rows_are_named_and_the_rest_fitted():
    generator = np.random.default_rng(0)
    x = generator.uniform(1, 10, 120)
    y = 3 * x / (2 + x) + generator.normal(0, 0.02, 120)
    wrong = [5, 50, 90]
    y[wrong] = 10 * y[5], -999, y[90] / 10
    law = eq.discover({"x": x, "y": y}, "y", sigma=0.02, effort=0.3)
    (top, half), _ = curve_fit(lambda x, a, b: a * x / (b + x), *np.delete([x, y], wrong, axis=1))
    assert law.details.outliers == tuple(wrong)
    assert "rows 6, 51 and 91" in law.notes[0]
    assert law.predict({"x": [2.0, 9.0]}).m == pytest.approx(top / (half / np.array([2, 9]) + 1))


@pytest.mark.parametrize("wrong", [-999.0, 9.99e37, 0.0, 40.1])
@pytest.mark.parametrize("rows", [12, 30_000])
def test_an_exact_law_stays_exact(wrong, rows):
    x = np.linspace(1, 10, rows)
    y = 2.5 * x**1.5
    y[[7, 7 * rows // 12 + (rows > 12)]] = wrong
    law = eq.discover({"x [m]": x, "y [s]": y}, "y", effort=0.3)
    assert law.details.outliers == tuple(np.flatnonzero(y == wrong))
    assert law.coefficients["x**(3/2)"].magnitude == pytest.approx(2.5, rel=1e-12)


def test_outliers_do_not_depend_on_units_or_row_order():
    generator = np.random.default_rng(1)
    x = np.linspace(1, 10, 15)
    y = 2 + 3 * x + generator.normal(0, 0.2, 15)
    y[9] *= 10
    order = generator.permutation(15)
    law = eq.discover({"x [m]": x, "y [s]": y}, "y", effort=0.3)
    other = eq.discover({"x [inch]": x[order] / 0.0254, "y [h]": y[order] / 3600}, "y", effort=0.3)
    assert law.details.outliers == (9,) == tuple(order[list(other.details.outliers)])
    assert set(law.coefficients) == set(other.coefficients) == {1, sp.Symbol("x")}


def test_every_row_can_be_kept():
    x = np.linspace(1, 10, 30)
    y = np.where(np.arange(30) == 11, 0.0, 2.5 * x)
    law = eq.discover({"x": x, "y": y}, "y", keep_outliers=True, effort=0.1)
    assert (law.details.rows, law.details.outliers) == (30, ())


@pytest.mark.parametrize(
    ("x", "curve"),
    [
        (np.linspace(0, 10, 41), lambda x: 1 + 30 / (1 + 40 * (x - 5.1) ** 2)),
        (np.linspace(0.01, 10, 15), lambda x: 2 + 3 / x),
        (np.append(np.linspace(0.1, 1, 14), 100), lambda x: 5 * x / (30 + x)),
    ],
    ids=["narrow peak", "steep start", "far row"],
)
def test_the_most_telling_rows_are_kept(x, curve):
    y = curve(x) * (1 + np.random.default_rng(0).normal(0, 0.005, len(x)))
    law = eq.discover({"x": x, "y": y}, "y", effort=0.5)
    assert law.details.outliers == ()
    assert law.predict({"x": x}).m == pytest.approx(curve(x), rel=0.02)


def test_a_last_digit_is_no_outlier():
    y = [2.0, 4.0, 6.1, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0, 20.0]
    law = eq.discover({"x": np.arange(1, 11), "y": y}, "y", effort=0.1)
    assert law.details.outliers == ()
    assert law.coefficients["x"].error > 0


def test_no_law_has_a_pole_beside_a_kept_outlier():
    x = np.linspace(1, 10, 15)
    y = 2 + 3 * x + np.random.default_rng(0).normal(0, 0.2, 15)
    y[9] *= 10
    law = eq.discover({"x": x, "y": y}, "y", keep_outliers=True, effort=0.5)
    assert np.abs(law.predict({"x": np.linspace(1, 10, 100_001)}).m).max() < 2 * y.max()
