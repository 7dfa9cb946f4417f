"""The one rule for outliers, through `fit` and `fit_formula`."""

import numpy as np
import pandas as pd
import pytest

import eqdisc as eq

ENTRY_POINTS = {
    "fit": lambda data, **options: eq.fit(data, "y", ["1", "x"], **options),
    "fit_formula": lambda data, **options: eq.fit_formula(data, "y", "a + b*x", **options),
}
every_entry_point = pytest.mark.parametrize("run", ENTRY_POINTS.values(), ids=ENTRY_POINTS)


def line(rows, seed=0):
    x = np.linspace(1, 10, rows)
    return {"x": x, "y": 2 + 3 * x + np.random.default_rng(seed).normal(0, 0.1, rows)}


@every_entry_point
@pytest.mark.parametrize("rows", [8, 30, 3000])
@pytest.mark.parametrize("place", [0, 0.4, 1])
@pytest.mark.parametrize("wrong", [-999.0, 9.99e37, 400.0])
def test_a_lone_wild_row_is_set_aside_and_named(run, rows, place, wrong):
    data, row = line(rows), round(place * (rows - 1))
    slope, intercept = np.polyfit(*np.delete([data["x"], data["y"]], row, axis=1), 1)
    data["y"][row] = wrong
    law = run(data)
    assert (law.details.outliers, law.details.rows) == ((row,), rows - 1)
    assert list(law.values.values()) == pytest.approx([intercept, slope])
    assert (law.notes[0].kind, f"row {row + 1}." in law.notes[0]) == ("outliers", True)


@every_entry_point
def test_a_mistyped_input_is_set_aside(run):
    data = line(30)
    data["x"][12] = -999
    assert run(data).details.outliers == (12,)


@every_entry_point
@pytest.mark.parametrize("options", [{"keep_outliers": True}, {"errors": "classical"}])
def test_every_row_can_be_fitted(run, options):
    data = line(30)
    data["y"][7] += 20
    law = run(data, **options)
    assert (law.details.outliers, law.details.rows) == ((), 30)
    assert any("row 8 " in note and note.kind == "outliers" for note in law.notes)


def test_a_named_solver_fits_every_row_unless_told_not_to():
    data = line(30)
    data["y"][7] = -999
    assert eq.fit(data, "y", ["1", "x"], eq.LeastSquares()).details.outliers == ()
    law = eq.fit(data, "y", ["1", "x"], eq.LeastSquares(), keep_outliers=False)
    assert law.details.outliers == (7,)


@every_entry_point
@pytest.mark.parametrize("rows", [6, 12, 40, 400])
def test_sound_rows_are_kept(run, rows):
    assert not any(run(line(rows, seed)).details.outliers for seed in range(40))


@every_entry_point
@pytest.mark.parametrize("width", [0.6, 1, 2])
@pytest.mark.parametrize("centre", [80, 80.3, 80.5])
def test_a_narrow_line_is_kept(run, width, centre):
    data = line(200)
    data["y"] += 50 * np.exp(-(((np.arange(200) - centre) / width) ** 2) / 2)
    assert run(data).details.outliers == ()


@every_entry_point
@pytest.mark.parametrize("count", [2, 10])
@pytest.mark.parametrize("states", [(0, 1), ("off", "on")])
def test_rows_that_another_column_explains_are_kept(run, count, states):
    data, is_on = line(100), np.arange(100) % (100 // count) == 3
    data["y"] += 10 * is_on
    assert run(data).details.outliers == tuple(np.flatnonzero(is_on))
    assert run(data | {"heater": np.where(is_on, states[1], states[0])}).details.outliers == ()


@pytest.mark.parametrize("seed", range(5))
def test_exact_rows_that_the_law_fails_to_reach_are_kept(seed):
    a, b, c = np.random.default_rng(seed).uniform(0.05, 50, (3, 120))
    for y in (np.minimum(a, b) * c, a * c / b, np.exp(a / 5), c + np.maximum(a + b - 85, 0) ** 2):
        assert eq.fit({"a": a, "b": b, "c": c, "y": y}, "y").details.outliers == ()


def test_a_peak_is_not_moved_on_to_a_wild_row():
    x = np.linspace(0, 10, 60)
    y = 1 + 4 * np.exp(-((x - 6) ** 2)) + np.random.default_rng(0).normal(0, 0.05, 60)
    y[10] = 999
    law = eq.fit_formula({"x": x, "y": y}, "y", "b + a*exp(-((x - m)/w)**2)")
    assert law.details.outliers == (10,)
    assert law.values == pytest.approx({"b": 1, "a": 4, "m": 6, "w": 1}, abs=0.1)


def test_a_streamed_table_loses_the_same_row():
    frame = pd.DataFrame(line(40_000))
    frame.loc[27_777, "y"] = -999_900
    parts = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=4)
    streamed, whole = eq.fit(parts, "y"), eq.fit(frame, "y")
    assert streamed.details.outliers == whole.details.outliers == (27_777,)
    assert streamed.values == pytest.approx(dict(whole.values), rel=1e-9)


def test_tied_responses_lose_the_row_together():
    data = line(40)
    data["z"] = -line(40, 1)["y"]
    data["z"][5] = 999
    system = eq.fit(data, ["y", "z"], ["1", "x"], constraints=["y + z = 0"])
    assert [law.details.outliers for law in system.values()] == [(5,), (5,)]
    assert system["z"].coefficients["x"].magnitude == pytest.approx(-3, abs=0.02)


@pytest.mark.parametrize("library", [None, eq.polynomial(["x", "z"], 2)])
@pytest.mark.parametrize("present", [5, 40])
def test_an_unused_column_costs_no_rows(library, present):
    data = line(50) | {"z": np.random.default_rng(1).normal(size=50)}
    data["z"][np.arange(50) % 10 >= present // 5] = np.nan
    law = eq.fit(data, "y", library)
    assert (law.variables, law.details.rows, law.details.dropped) == (("x",), 50, 0)


def test_many_scattered_wild_rows_are_all_set_aside():
    generator = np.random.default_rng(0)
    a, b, noise = generator.normal(size=(3, 20_000))
    is_wild = generator.random(20_000) < 0.02
    law = eq.fit({"a": a, "b": b, "y": 2 * a * b + 0.1 * noise + 100 * is_wild}, "y")
    assert law.details.outliers == tuple(np.flatnonzero(is_wild))


def test_a_far_measurement_that_decides_the_law_is_kept():
    x = np.append(np.linspace(0.9, 1.1, 15), 3)
    law = eq.fit(
        {"x": x, "y": 2 * x - x**2 / 2 + np.random.default_rng(1).normal(0, 0.05, 16)}, "y"
    )
    assert (law.details.outliers, law.terms) == ((), eq.Library(["x", "x**2"]).terms)
