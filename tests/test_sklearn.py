import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import eqdisc as eq
from eqdisc.sklearn import EquationRegressor

GENERATOR = np.random.default_rng(0)
X = GENERATOR.uniform(1, 3, (60, 2))
NOISE = GENERATOR.normal(0, 0.01, 60)


@pytest.mark.filterwarnings("ignore::eqdisc.errors.EqdiscWarning")
def test_it_passes_every_estimator_check():
    outcomes = check_estimator(EquationRegressor(), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 45


def test_least_squares_agrees_with_scikit_learn():
    y, sigma = X @ [2, -1] + 3 + NOISE, X[:, 0]
    ours = EquationRegressor(degree=1, solver=eq.LeastSquares()).fit(X, y, sigma=sigma)
    theirs = LinearRegression().fit(X, y, sample_weight=sigma**-2)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), rel=1e-10)


@pytest.mark.filterwarnings("error")
def test_a_grid_search_over_a_pipeline_finds_the_degree():
    pipeline = make_pipeline(FunctionTransformer(np.log), EquationRegressor())
    grid = {"equationregressor__degree": [1, 2, 3]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(np.exp(X), X[:, 0] ** 2 * X[:, 1] + NOISE)
    assert search.best_params_ == {"equationregressor__degree": 3}
    assert list(map(str, search.best_estimator_[-1].equation_.coefficients)) == ["x0**2*x1"]


def test_headers_give_names_and_units_and_predictions_keep_the_unit_of_y():
    frame = pd.DataFrame({"t [min]": X[:, 0], "P": X[:, 1]})
    y = pd.Series(20 + 4 * X[:, 0] * X[:, 1], name="T [°C]")
    model = EquationRegressor(units={"P": "W"}).fit(frame, y)
    assert model.equation_.coefficients["t*P"].value.m_as("K/J") == pytest.approx(4 / 60)
    assert model.predict(frame) == pytest.approx(y.to_numpy())
    with pytest.warns(eq.EqdiscWarning, match="Extrapolation"):
        model.predict(frame * 2)


def test_several_outputs_keep_a_constraint():
    y = np.column_stack([X[:, 0] + NOISE, -X[:, 0] + NOISE[::-1]])
    model = EquationRegressor(["1", "x0", "x1"], constraints=["y0 + y1 = 0"])
    predicted = model.fit(X, y, sigma=np.full(y.shape, 0.01)).predict(X)
    assert predicted.sum(axis=1) == pytest.approx(0, abs=1e-12)
    assert predicted == pytest.approx(y, abs=0.05)


def test_it_can_search_without_a_library():
    model = EquationRegressor("discover").fit(X, 3 * X[:, 0] / np.sqrt(X[:, 1]))
    assert str(model.equation_) == "y = 3*x0/sqrt(x1)"


def test_a_feature_called_y_is_not_taken_for_the_target():
    frame = pd.DataFrame(X, columns=["x", "y"])
    assert str(EquationRegressor().fit(frame, 2 * X[:, 1]).equation_) == "target = 2*y"


def test_without_scikit_learn_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "eqdisc.sklearn")
    with pytest.raises(ImportError, match="pip install 'scikit-learn"):
        importlib.import_module("eqdisc.sklearn")


def test_a_factor_in_a_header_holds_for_predictions_and_sigma():
    x = np.linspace(1, 9, 20)
    X, y = pd.DataFrame({"V [10^-3 m^3]": x}), pd.Series(2 * x, name="p [10^5 Pa]")
    model = EquationRegressor(["V"]).fit(X, y, sigma=0.1)
    assert model.predict(X) == pytest.approx(2 * x)
    assert model.equation_.coefficients["V"].error == pytest.approx(1e7 / np.linalg.norm(x))
