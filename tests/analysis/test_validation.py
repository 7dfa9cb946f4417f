"""Held-out errors: against scikit-learn, against refitting by hand, and without leaks."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    cross_val_predict,
    train_test_split,
)

import eqdisc as eq

CUBIC = ["1", "x", "x**2", "x**3"]


def parabola(rows=48, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, rows)
    y = 2 * x - x**2 / 2 + 0.1 * random.normal(size=rows)
    return {"x": x, "y": y, "run": np.arange(rows) % 4, "t": np.arange(rows) * 1.0}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def part(data, rows):
    return {name: column[rows] for name, column in data.items()}


@pytest.mark.parametrize(
    ("options", "splitter"),
    [({"folds": 24}, LeaveOneOut()), ({"split": "group:run"}, LeaveOneGroupOut())],
)
def test_least_squares_agrees_with_scikit_learn(options, splitter):
    data = parabola(24)
    columns = np.vander(data["x"], 4)[:, :3]
    folds = list(splitter.split(columns, groups=data["run"] if "split" in options else None))
    errors = data["y"] - cross_val_predict(LinearRegression(), columns, data["y"], cv=folds)
    result = eq.validate(data, "y", CUBIC, eq.LeastSquares(), **options)
    assert isinstance(result, eq.Metrics)
    assert float(result.sse) == pytest.approx(errors @ errors)
    assert float(result.mse) == pytest.approx(np.mean(errors**2))
    assert float(result.rmse) == pytest.approx(rms(errors))
    assert float(result.mae) == pytest.approx(np.abs(errors).mean())
    assert result.r2 == pytest.approx(1 - np.mean(errors**2) / data["y"].var())
    assert len(result.folds) == len(folds)


def test_a_time_split_predicts_only_the_future_and_a_region_split_only_the_ends():
    data = parabola(40)
    x, y = data["x"], data["y"]

    def errors(training, held):
        return y[held] - np.polyval(np.polyfit(x[training], y[training], 3), x[held])

    later = [errors(slice(end), slice(end, end + 10)) for end in (10, 20, 30)]
    by_time = eq.validate(data, "y", CUBIC, eq.LeastSquares(), split="time:t", folds=3)
    assert [float(fold.rmse) for fold in by_time.folds] == pytest.approx([*map(rms, later)])
    order = np.argsort(x)
    ends = [errors(order[8:], order[:8]), errors(order[:-8], order[-8:])]
    by_region = eq.validate(data, "y", CUBIC, eq.LeastSquares(), split=eq.Split("region", "x"))
    assert float(by_region.rmse) == pytest.approx(rms(ends))


@pytest.mark.parametrize(
    ("library", "solver", "options"),
    [
        (CUBIC, None, {}),
        (CUBIC, eq.Lasso(0.5), {}),
        (CUBIC, eq.Lasso(refit=True), {}),
        (CUBIC, None, {"loss": "huber"}),
        (CUBIC, None, {"weights": "t"}),
        (CUBIC, None, {"input_sigma": {"x": 0.05}}),
        (CUBIC, eq.Ridge(), {"constraints": ["coef(x) = 1.5"]}),
        (eq.Library(["1", "exp(k*x)"], parameters={"k": -0.5}), None, {}),
    ],
)
def test_each_fold_is_the_whole_fit_of_its_training_rows(library, solver, options):
    data = parabola(32)
    data["t"] += 1
    result = eq.validate(data, "y", library, solver, split="group:run", **options)
    expected = []
    for run in range(4):
        training = part(data, data["run"] != run)
        law = eq.fit(training, "y", library, solver, split="group:run", **options)
        expected.append(float(law.score(part(data, data["run"] == run)).sse))
    assert sorted(float(fold.sse) for fold in result.folds) == pytest.approx(sorted(expected))


def test_the_winner_is_scored_on_rows_that_did_not_choose_it():
    lowest, honest = [], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        noise = {f"x{index}": random.normal(size=20) for index in range(25)}
        data = {**noise, "y": random.normal(size=20)}
        libraries = [[name] for name in noise]
        result = eq.validate(data, "y", libraries=libraries, solver=eq.LeastSquares(), folds=4)
        lowest.append(float(result.best.validation.mse) / np.mean(data["y"] ** 2))
        honest.append(float(result.mse) / np.mean(data["y"] ** 2))
    assert max(lowest) < 1 < np.mean(honest)


def test_held_out_rows_cannot_change_the_choice_of_their_own_fold():
    data = parabola(40)
    spoiled = {**data, "y": np.where(data["t"] >= 30, data["y"] + 9 * data["x"] ** 3, data["y"])}
    first, second = (
        eq.validate(own, "y", ["x"], degrees=[1, 2, 3], split="time:t", folds=3)
        for own in (data, spoiled)
    )
    assert first.winners == second.winners
    assert first.folds[:2] == second.folds[:2]
    assert second.folds[2].rmse > 10 * first.folds[2].rmse


def test_libraries_degrees_and_solvers_are_crossed():
    solvers = [eq.LeastSquares(), eq.Lasso(20.0)]
    libraries = {"true": ["x", "x**2"]}
    result = eq.validate(parabola(), "y", ["x"], libraries=libraries, degrees=[1], solvers=solvers)
    assert [candidate.name for candidate in result.candidates] == [
        "true, LeastSquares()",
        "true, Lasso(penalty=20.0)",
        "degree 1, LeastSquares()",
        "degree 1, Lasso(penalty=20.0)",
    ]
    assert result.best is result.candidates[0]
    assert result.law == eq.fit(parabola(), "y", ["x", "x**2"], eq.LeastSquares())
    assert "5 of 5 chose true, LeastSquares()" in " ".join(result.notes)


def test_lists_may_stand_in_the_place_of_the_library_and_the_solver():
    result = eq.validate(
        parabola(), "y", [["x"], CUBIC], [eq.Lasso(20.0), eq.BestSubset()], folds=2
    )
    assert (len(result.candidates), result.best.name) == (4, "library 2, BestSubset()")


def test_a_term_that_overflows_on_a_held_out_row_is_named():
    x = np.append(np.linspace(0, 1, 19), 900)
    data = {"x": x, "y": np.exp(np.minimum(x, 1))}
    with pytest.raises(eq.EqdiscError, match=r"exp\(x\).*held-out row 20"):
        eq.validate(data, "y", ["1", "exp(x)"])


def test_the_answer_is_the_same_in_other_units_and_row_order():
    data = parabola()
    order = np.random.default_rng(1).permutation(48)
    plain = {"x [m]": data["x"], "y [N]": data["y"]}
    other = {"force [kN]": data["y"][order] / 1e3, "gap [nm]": data["x"][order] * 1e9}
    choices = {"degrees": [1, 2, 3], "solvers": [eq.Thresholded(), eq.BestSubset()], "folds": 2}
    first, second = eq.validate(plain, "y", **choices), eq.validate(other, "force", **choices)
    assert first.winners == second.winners
    assert second.rmse.m_as("N") == pytest.approx(first.rmse.m_as("N"))
    assert second.mse.m_as("N**2") == pytest.approx(first.mse.m_as("N**2"))


def test_candidates_share_their_rows_and_lose_terms_that_any_row_forbids():
    data = parabola()
    data["x"] = np.abs(data["x"])
    data["y"] = np.log(data["x"])
    data["x"][0], data["t"][1:4] = -1.0, np.nan
    result = eq.validate(data, "y", libraries=[["1", "x", "log(x)"], ["t"]])
    assert [candidate.validation.rows for candidate in result.candidates] == [45, 45]
    assert np.isfinite(float(result.rmse))
    assert "3 rows with missing values" in result.notes[0]


def test_a_column_that_is_zero_in_the_training_rows_gets_no_weight_there():
    data = parabola()
    data["switch"] = 1.0 * (data["run"] == 0)
    data["y"] = 2 * data["x"] + 5 * data["switch"]
    result = eq.validate(data, "y", ["x", "switch"], eq.LeastSquares(), split="group:run")
    assert sorted(float(fold.rmse) for fold in result.folds) == pytest.approx([0, 0, 0, 5])


def test_two_groups_are_enough_to_choose_a_penalty():
    data = parabola()
    data["run"] = data["run"] % 2
    assert eq.validate(data, "y", CUBIC, eq.Lasso(), split="group:run").r2 > 0.99


def test_several_targets_are_validated_together():
    data = parabola()
    data["z"] = -data["y"]
    result = eq.validate(data, ["y", "z"], CUBIC, constraints=["y + z = 0"])
    assert list(result) == ["y", "z"]
    assert float(result["y"].rmse) == pytest.approx(float(result["z"].rmse))
    with pytest.raises(eq.EqdiscError, match="no target 'w'"):
        result["w"]


@pytest.mark.parametrize(("residual", "total", "r2"), [(22.6, 68.6, 0.67), (30, 25, -0.2)])
def test_r2_is_not_clipped(residual, total, r2):
    y = np.array([-1, 1]) * np.sqrt(total / 2)
    metrics = eq.equation("y = x").score({"x": y + np.sqrt(residual / 2), "y": y})
    assert float(metrics.sse) == pytest.approx(residual)
    assert metrics.r2 == pytest.approx(r2, abs=0.001)


def test_rmse_exceeds_mae_and_a_wide_gap_hints_at_outliers():
    x, y = parabola()["x"], parabola()["y"]
    clean = eq.validate({"x": x, "y [mV]": y}, "y", CUBIC)
    y[3] += 8
    wild = eq.validate({"x": x, "y [mV]": y}, "y", CUBIC)
    assert clean.mae.m_as("mV") <= clean.rmse.m_as("mV") < 1.5 * clean.mae.m_as("mV")
    assert not clean.notes
    assert "outliers" in wild.notes[0]


def test_the_diabetes_data():
    frame = load_diabetes(as_frame=True).frame
    training, test = train_test_split(frame, test_size=0.25, random_state=0)
    law = eq.fit(training, "target", ["1", *frame.columns[:-1]], eq.LeastSquares())
    assert float(law.score(test).rmse) == pytest.approx(56.4, abs=0.05)
    assert law.score(test).r2 == pytest.approx(0.36, abs=0.005)
    ranked = sorted(frame.columns[:-1], key=lambda name: law.coefficients[name].magnitude)
    assert (ranked[0], ranked[-2:]) == ("s1", ["bmi", "s5"])


def test_the_product_term_repairs_a_plane():
    x1, x2, noise = np.random.default_rng(0).normal(size=(3, 400))
    data = {"x1": x1, "x2": x2, "y": x1 * x2 + 0.1 * noise}
    result = eq.validate(data, "y", solver=eq.LeastSquares(), degrees=[1, 2])
    assert abs(result.candidates[0].validation.r2) < 0.1
    assert (result.best.name, result.r2 > 0.98) == ("degree 2", True)
    assert str(eq.fit(data, "y", ["1", "x1", "x2"]).missing_term) == "x1*x2"


def test_a_sine_is_overfitted_by_high_degrees_which_ridge_tames():
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 1, 14))
    data = {"x": x, "y": np.sin(2 * np.pi * x) + 0.2 * random.normal(size=14)}
    curve = eq.validation_curve(data, "y", degrees=range(1, 10))
    training, validation = curve.training.magnitude, curve.validation.magnitude
    assert (np.diff(training) < 0).all()
    assert 3 <= curve.best <= 5
    assert min(validation[0], validation[-1]) > 1.5 * validation.min()
    highest = curve.candidates[-1]
    weights = [own.magnitude for own in highest.law.coefficients.values()]
    assert min(weights) < -1e3 and max(weights) > 1e3
    assert eq.contributions(highest.law, data).cancellation > 1e3
    ridge = eq.fit(data, "y", highest.library.without("1"), eq.Ridge(1e-3, scale="none"))
    columns = np.vander(x, 10, increasing=True)[:, 1:]
    expected = np.linalg.solve(columns.T @ columns + 1e-3 * np.eye(9), columns.T @ data["y"])
    assert [own.magnitude for own in ridge.coefficients.values()] == pytest.approx(expected)
    assert np.abs(expected).max() < 20


def test_demand_fitted_by_a_line_and_split_by_time_asks_for_the_square():
    day = np.arange(200.0)
    warmth = 15 + 12 * np.sin(day / 20)
    demand = 50 + 0.2 * (warmth - 17) ** 2 + np.random.default_rng(0).normal(size=200)
    data = {"day": day, "temperature": warmth, "demand [MW]": demand}
    law = eq.fit(part(data, day < 150), "demand", ["1", "temperature"], eq.LeastSquares())
    assert str(law.missing_term) == "temperature**2"
    assert str(eq.check_residuals(law, part(data, day >= 100)).missing_term) == "temperature**2"
    result = eq.validate(data, "demand", ["temperature"], degrees=[1, 2], split="time:day")
    assert result.best.name == "degree 2"


@pytest.mark.parametrize(
    ("solver", "setting", "values", "best"),
    [
        (None, "penalty", [10, 1, 0.01], 0.01),
        (eq.Thresholded(), "threshold", [0.9, 0.1], 0.1),
        (eq.BestSubset(), "size", np.arange(1, 3), 2),
    ],
)
def test_a_curve_over_a_setting_repeats_validate(solver, setting, values, best):
    curve = eq.validation_curve(parabola(), "y", CUBIC, solver, penalties=values)
    assert (curve.setting, curve.best) == (setting, best)
    alone = eq.validate(parabola(), "y", CUBIC, curve.candidates[0].solver)
    assert float(curve.validation[0]) == pytest.approx(float(alone.rmse))


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (eq.validate, {"folds": 49}, "49 folds need at least 49 rows"),
        (eq.validate, {"folds": 1}, "whole number from 2"),
        (eq.validate, {"split": "group:rum"}, "Did you mean 'run'"),
        (eq.validate, {"degrees": 3}, "must be a list"),
        (eq.validate, {"degrees": []}, "from 1 to"),
        (eq.validate, {"degrees": range(10**9)}, "from 1 to"),
        (eq.validate, {"degree": [1]}, "Did you mean 'degrees'"),
        (eq.validate, {"solvers": ["lasso"]}, "not a solver"),
        (eq.validate, {"solver": eq.BasisPursuit()}, "Basis pursuit is infeasible"),
        (eq.validation_curve, {}, "varies one thing"),
        (eq.validation_curve, {"penalties": [-1]}, "zero or more"),
        (eq.validation_curve, {"penalties": [1], "solver": eq.LeastSquares()}, "has no penalty"),
    ],
)
def test_bad_input(call, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call(parabola(), "y", CUBIC, **options)
