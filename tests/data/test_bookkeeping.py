"""Which columns a library that names no variables is built on."""

import io

import numpy as np
import pandas as pd
import pytest

import eqdisc as eq

X = np.arange(1.0, 9.0)
ERRORS = np.random.default_rng(0).uniform(0.1, 0.2, 8)


@pytest.mark.parametrize(
    "name", ["dF", "δF", "F_err", "Ferr", "sigma_F", "σF", "u(F)", "F (sd)", "Error in F"]
)
def test_the_uncertainty_of_the_target_is_no_input(name):
    data = {"x [cm]": X, "F [N]": 2 * X + 5 * ERRORS, f"{name} [mN]": ERRORS}
    law = eq.fit(data, "F", solver=eq.LeastSquares())
    assert law.variables == ("x",) and f"sigma={name!r}" in law.notes[0]
    assert name in eq.fit(data, "F", eq.polynomial(["x", name], 1)).variables


@pytest.mark.parametrize(
    ("header", "values"),
    [("dF [s]", ERRORS), ("dF [N]", ERRORS - 0.15), ("dx [N]", ERRORS), ("F0 [N]", ERRORS)],
)
def test_nothing_else_is_taken_for_an_uncertainty(header, values):
    data = {"x [cm]": X, "F [N]": 2 * X + 5 * values, header: values}
    assert set(eq.fit(data, "F").variables) == {"x", header[:2]}


def test_a_constant_column_is_no_input():
    law = eq.fit({"x": X, "y": 2 * X, "g": [9.8] * 7 + [np.nan]}, "y", solver=eq.LeastSquares())
    assert "g" not in law.variables and law.details.rows == 8
    assert law.notes[0].startswith("g was left out: it is constant")


def test_a_basis_that_names_a_column_uses_it():
    law = eq.fit({"x": X, "F": 5 * ERRORS, "dF": ERRORS}, "F", eq.Shifted({"dF": 0}))
    assert law.variables == ("dF",) and not any("left out" in note for note in law.notes)


def test_a_table_of_constants_gives_the_mean():
    assert float(eq.fit({"g": 9.8, "y": [2.0, 2.1, 1.9]}, "y").expr) == pytest.approx(2)


def test_a_column_that_is_constant_only_within_partitions_is_an_input():
    dask = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"x": X, "run": X > 4, "y": 2 * X + 3 * (X > 4)}).astype(float)
    assert eq.fit(dask.from_pandas(frame, npartitions=2), "y").variables == ("x", "run")


def test_a_saved_row_index_is_a_label():
    frame = pd.read_csv(io.StringIO(pd.DataFrame({"x": X, "y": 2 * X}).to_csv()))
    assert eq.Dataset(frame).numeric_names == ("x", "y")
    assert eq.read(io.StringIO(frame.to_csv())).numeric_names == ("x", "y")
    assert eq.Dataset({"Unnamed: 0": [0.5, 1.5]}).numeric_names == ("Unnamed: 0",)


@pytest.mark.parametrize("analyse", [eq.validate, eq.stability, eq.lasso_path])
def test_analyses_say_what_was_left_out(analyse):
    notes = analyse({"x": X, "F": 2 * X + ERRORS, "dF": ERRORS}, "F").notes
    assert any(note.startswith("dF was left out") for note in notes)
