"""The analyses under correlated noise, and beside a wild row."""

import numpy as np
import pytest
from scipy.signal import lfilter

import eqdisc as eq

LIBRARY = ["1", "x", "x**2", "x**3", "sin(3*x)", "cos(5*x)"]


def drifting(rows, seed):
    """A line with AR(0.85) noise of deviation 0.3."""
    white, x = np.random.default_rng(seed).normal(size=rows + 50), np.linspace(-2, 2, rows)
    return {"x": x, "y": 2 * x + 0.3 * lfilter([np.sqrt(1 - 0.85**2)], [1, -0.85], white)[50:]}


def with_wild_row():
    x = np.linspace(-2, 2, 60)
    y = 2 * x - x**2 / 2 + 0.1 * np.random.default_rng(0).normal(size=60)
    return {"x": x, "y": np.where(np.arange(60) == 55, -999, y)}


def spurious(rows, seeds, **options):
    """The frequency of the steadiest wrong term, on average."""
    found = [eq.stability(drifting(rows, s), "y", LIBRARY, resamples=10, **options) for s in seeds]
    assert all(own.frequency["x"] == 1 for own in found)
    return np.mean([max(own.frequency[t] for t in LIBRARY if t != "x") for own in found])


@pytest.mark.parametrize("rows", [200, 3000])
def test_drift_does_not_make_wrong_terms_look_stable(rows):
    assert spurious(rows, range(5)) < 0.25 < 0.5 < spurious(rows, range(5), errors="classical")


@pytest.mark.parametrize(
    "options", [{"loss": "huber"}, {"input_sigma": {"x": 0.002}, "sigma": 0.3}]
)
def test_nor_under_a_robust_loss_or_errors_in_the_inputs(options):
    assert spurious(200, range(2), **options) < 0.4


def test_a_named_solver_draws_stretches_and_says_that_it_ignores_the_drift():
    result = eq.stability(drifting(200, 0), "y", LIBRARY, eq.Lasso(), resamples=3)
    assert result.method == "stretches of x" and "as independent" in result.notes[-1]


def test_tied_responses_keep_their_balance_under_drift():
    data = drifting(200, 0) | {"z": -drifting(200, 1)["y"]}
    both = eq.stability(data, ["y", "z"], LIBRARY, constraints=["y + z = 0"], resamples=10)
    assert both["y"].draws == pytest.approx(-both["z"].draws)
    assert both["y"].frequency["x"] == 1 and both["y"].notes[0].kind == "correlated noise"


@pytest.mark.parametrize("subject", [("a*x",), (["x"], eq.LeastSquares()), (["x"],)])
def test_a_slope_spreads_as_theory_says_under_drift(subject):
    data = drifting(3000, 0)
    expected = 0.3 * np.sqrt(1.85 / 0.15) / np.linalg.norm(data["x"])
    assert eq.stability(data, "y", *subject).draws.std() == pytest.approx(expected, rel=0.3)


def test_validation_holds_out_stretches_so_that_drift_buys_no_degree():
    def degrees(**options):
        tables = (drifting(200, seed) for seed in range(5))
        found = (eq.validation_curve(own, "y", degrees=[1, 8], **options) for own in tables)
        return [curve.best for curve in found]

    assert degrees().count(1) >= 4 and degrees(split="random") == [8] * 5
    assert eq.validate(drifting(200, 0), "y", LIBRARY).in_stretches


def test_true_constants_and_a_true_sigma_pass_the_check_of_residuals_under_drift():
    law = eq.fit(drifting(100_000, 99), "y", ["1", "x"], eq.LeastSquares())
    for seed in range(8):
        checked = eq.check_residuals(law, drifting(200, seed), sigma=0.3)
        assert [note.kind for note in checked.notes] == ["correlated noise"]


def test_the_chosen_subset_is_that_of_the_fit_under_drift():
    for seed in range(6):
        sizes = eq.best_subsets(data := drifting(200, seed), "y", LIBRARY)
        assert sizes[sizes.chosen].terms == eq.fit(data, "y", LIBRARY).terms


@pytest.mark.parametrize("rivals", [[["x"], ["x", "x**2"]], ["a*x**2", "a*x + b*x**2", "a*x"]])
def test_a_wild_held_out_row_chooses_no_candidate(rivals):
    compared = eq.validate(with_wild_row(), "y", rivals)
    assert set(compared.winners) == {compared.candidates[1].name} == {compared.best.name}
    assert float(compared.rmse) == pytest.approx(0.1, rel=0.2) and compared.rows == 59
    assert compared.notes[0].kind == "outliers" and "row 56" in compared.notes[0]
    assert eq.validate(with_wild_row(), "y", rivals[1], keep_outliers=True).rows == 60


@pytest.mark.parametrize("options", [{}, {"loss": "bisquare"}, {"input_sigma": {"x": 0.001}}])
def test_a_wild_row_stays_aside_in_every_resample(options):
    result = eq.stability(with_wild_row(), "y", LIBRARY, resamples=10, **options)
    assert result.coefficients["x**2"].m == pytest.approx(-0.5, abs=0.06)


def test_the_lasso_path_sets_a_wild_row_aside_when_told_to():
    data = with_wild_row()
    clean = {name: np.delete(column, 55) for name, column in data.items()}
    told = eq.lasso_path(data, "y", LIBRARY, keep_outliers=False)
    assert told.knots == pytest.approx(eq.lasso_path(clean, "y", LIBRARY).knots)
    assert told.at(1).details.outliers == (55,)
