"""Selection under resampling."""

import numpy as np
import pytest
import sympy as sp

import eqdisc as eq
from eqdisc.analysis.resampling.blocks import BlockSummaries
from eqdisc.solvers import Summary

CUBIC = ["1", "x", "x**2", "x**3"]
# A long table is resampled through summaries, a short one through its rows.
both_lengths = pytest.mark.parametrize("rows", [120, 2400])


def parabola(rows, noise=0.1):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, rows)
    return {"x": x, "y": 2 * x - x**2 / 2 + noise * random.normal(size=rows)}


@both_lengths
def test_clear_terms_are_always_chosen_and_spread_by_their_standard_error(rows):
    data = {"x [cm]": parabola(rows)["x"], "y [N]": parabola(rows)["y"]}
    result = eq.stability(data, "y", CUBIC, resamples=200)
    assert (result.frequency["x"], result.frequency["x**2"]) == (1, 1)
    assert max(result.frequency["1"], result.frequency["x**3"]) < 0.15
    assert next(iter(result.supports)) == result.chosen == (sp.Symbol("x"), sp.Symbol("x") ** 2)
    assert sum(result.supports.values()) == pytest.approx(1)
    assert not result.stand_ins
    fixed = eq.stability(data, "y", ["x", "x**2"], eq.LeastSquares(), resamples=200)
    error = eq.fit(data, "y", CUBIC).coefficients["x**2"].stderr.m_as("N/m**2")
    assert fixed.coefficients["x**2"].m_as("N/m**2").std() == pytest.approx(error, rel=0.25)
    assert "not the probability" in str(result)


@both_lengths
@pytest.mark.parametrize("solver", [None, eq.Lasso(), eq.Thresholded(0.05), eq.Ridge()])
def test_the_answer_is_the_same_in_other_units_and_row_order(rows, solver):
    data, order = parabola(rows, noise=rows**0.5 / 4), np.random.default_rng(1).permutation(rows)
    first = eq.stability({"x [m]": data["x"], "y": data["y"]}, "y", CUBIC, solver, resamples=8)
    other = {"y": 1e-9 * data["y"][order], "x [nm]": 1e9 * data["x"][order]}
    second = eq.stability(other, "y", CUBIC, solver, resamples=8)
    assert first.supports == second.supports
    assert 1e9 * second.coefficients["x"].m_as("1/m") == pytest.approx(first.coefficients["x"].m)


def test_the_seed_decides_the_resamples():
    draws = [eq.stability(parabola(50), "y", CUBIC, resamples=5, seed=s).draws for s in (3, 3, 4)]
    assert np.array_equal(draws[0], draws[1])
    assert not np.array_equal(draws[0], draws[2])


@both_lengths
def test_near_twins_stand_in_for_each_other(rows):
    a, gap, c, noise = np.random.default_rng(0).normal(size=(4, rows))
    noise -= gap * (gap @ noise) / (gap @ gap)
    data = {"a": a - gap / 500, "b": a + gap / 500, "c": c, "y": a + c + noise / 2}
    result = eq.stability(data, "y", ["a", "b", "c"])
    assert 0.2 < result.frequency["a"] < 0.8 and result.frequency["c"] == 1
    [found] = result.stand_ins
    assert {str(found.term), str(found.substitute)} == {"a", "b"} and found.share == 1
    assert "stands in for" in str(result)


def test_exact_twins_are_named_although_one_always_wins():
    x = np.tile([-1.0, 0.0, 1.0], 10)
    result = eq.stability({"x": x, "y": 2 * x}, "y", CUBIC, resamples=10)
    assert result.frequency["x"] == 1
    assert "x and x**3 depend on each other exactly" in result.notes[0]


@both_lengths
def test_a_resample_of_groups_is_the_fit_weighted_by_their_counts(rows):
    data = {**parabola(rows), "run": np.repeat(["a", "b"], rows // 2)}
    result = eq.stability(data, "y", CUBIC, eq.Lasso(0.5), blocks="run", resamples=20)
    expected = set()
    for counts in ([2, 0], [1, 1], [0, 2]):
        law = eq.fit(data, "y", CUBIC, eq.Lasso(0.5), weights=np.repeat(counts, rows // 2))
        expected.add(round(law.coefficients["x"].magnitude, 9))
    assert {round(value, 9) for value in result.coefficients["x"].m.tolist()} == expected
    assert "only 2 groups" in result.notes[0]


@both_lengths
@pytest.mark.parametrize(
    "options", [{"blocks": "run"}, {"split": "group:run"}, {"split": "time:run"}, "length"]
)
def test_blocks_show_the_doubt_that_correlated_rows_hide(rows, options):
    random = np.random.default_rng(0)
    run = np.repeat(np.arange(30), rows // 30)
    data = {"run": run, "y": random.normal(size=30)[run] + 0.01 * random.normal(size=rows)}
    options = {"blocks": rows // 30} if options == "length" else options
    by_blocks = eq.stability(data, "y", ["1"], eq.LeastSquares(), **options)
    by_rows = eq.stability(data, "y", ["1"], eq.LeastSquares(), errors="classical")
    assert by_blocks.draws.std() > 1.4 * by_rows.draws.std()
    assert by_rows.draws.std() == pytest.approx(data["y"].std() / rows**0.5, rel=0.3)


@both_lengths
@pytest.mark.parametrize("solver", [None, eq.Lasso(1e-6, refit=True)])
def test_a_balance_holds_in_every_resample(rows, solver):
    random = np.random.default_rng(0)
    well, ill = random.uniform(0.1, 1, (2, rows))
    rates = np.array([-0.3 * well * ill, 0.3 * well * ill - 0.1 * ill, 0.1 * ill])
    rates += 0.01 * rates.std(axis=1, keepdims=True) * random.normal(size=rates.shape)
    data = {
        "S": well,
        "I": ill,
        "a [1/s]": rates[0],
        "b [1/s]": rates[1],
        "c [1/ms]": rates[2] / 1e3,
    }
    library = eq.polynomial(["S", "I"], 2)
    result = eq.stability(
        data, ["a", "b", "c"], library, solver, constraints=["a + b + c = 0"], resamples=6
    )
    for term in library:
        total = sum(own.coefficients[term].m_as("1/s") for own in result.values())
        assert np.abs(total).max() < 1e-12
    assert result["b"].frequency["S*I"] == result.frequency["c"]["I"] == 1


@both_lengths
def test_kept_and_fixed_terms_hold_in_every_resample(rows):
    options = {"keep": ["x**3"], "constraints": ["coef(x) = 2.5"], "sigma": 0.1}
    result = eq.stability(parabola(rows), "y", CUBIC, resamples=5, **options)
    assert result.coefficients["x"].m == pytest.approx(2.5, abs=1e-12)
    assert result.frequency["x**3"] == 1


def test_a_robust_loss_holds_in_every_resample():
    data = parabola(100)
    data["y"][:5] += 200
    robust, plain = (
        eq.stability(data, "y", CUBIC, resamples=20, **options)
        for options in ({"loss": "huber"}, {"keep_outliers": True})
    )
    assert robust.frequency["x**2"] == 1 and plain.frequency["x**2"] < 0.5
    assert robust.coefficients["x"].m == pytest.approx(2, abs=0.15)


def test_parameters_are_refitted_in_every_resample():
    t = np.linspace(0, 5, 40)
    data = {"t": t, "y": 3 * np.exp(-t / 2) + 0.01 * np.random.default_rng(0).normal(size=40)}
    library = eq.Library(["t", "exp(-t/tau)"], parameters={"tau": 1})
    result = eq.stability(data, "y", library, resamples=4)
    assert result.coefficients["exp(-t/tau)"].m == pytest.approx(3, abs=0.05)


def test_declared_noise_in_an_input_shows_which_terms_it_threatens():
    x = np.linspace(-2, 2, 100)
    data = {"x [cm]": x, "y": 2 * x + 0.02 * x**2}
    fine, coarse = (
        eq.stability(data, "y", ["x", "x**2"], resamples=30, input_sigma={"x": sigma})
        for sigma in ("1 um", "2 mm")
    )
    assert fine.frequency["x**2"] == coarse.frequency["x"] == 1
    assert coarse.frequency["x**2"] < 0.3


def test_uneven_scatter_is_weighted_as_in_the_fit():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 400)
    data = {"x": x, "y": 0.05 + 2 * x + 0.05 * x**2 * random.normal(size=400)}
    result = eq.stability(data, "y", CUBIC, resamples=20)
    assert result.chosen == eq.fit(data, "y", CUBIC).terms
    assert "uneven" in result.notes[0]


@both_lengths
def test_a_term_that_rests_on_one_row_goes_with_it_and_an_undefined_one_stays_out(rows):
    x, spike = np.linspace(1, 2, rows), 1.0 * (np.arange(rows) == 7)
    data = {"x": x, "z": np.where(spike, -1, x), "spike": spike, "y": np.log(x) + 50 * spike}
    data["y"][0] = np.nan
    result = eq.stability(data, "y", ["log(z)", "log(x)", "spike"])
    assert result.frequency["spike"] == pytest.approx(1 - 1 / np.e, abs=0.15)
    assert (result.frequency["log(z)"], result.frequency["log(x)"]) == (0, 1)


def test_summaries_keep_the_digits_of_ill_conditioned_columns():
    x = np.linspace(280, 320, 2400)
    y = np.polyval([1e-6, 1e-5, 1e-3, 0.1, 1, 5], x - 300)
    result = eq.stability({"x": x, "y": y}, "y", eq.polynomial("x", 5), resamples=10)
    assert result.coefficients["x**5"].m == pytest.approx(1e-6, rel=1e-6)


@pytest.mark.parametrize("counts", [[1, 2, 0, 3, 1, 1], [0, 0, 0, 0, 0, 4], [0, 5, 0, 0, 0, 0]])
def test_weighted_block_summaries_equal_the_weighted_rows(counts):
    rows, sizes = np.random.default_rng(0).normal(size=(42, 5)), [8, 8, 8, 8, 8, 2]
    blocks = np.split(rows, np.cumsum(sizes)[:-1])
    parts = [Summary.of(block[:, :4], block[:, 4]) for block in blocks]
    summaries = BlockSummaries(parts, Summary.of(rows[:, :4], rows[:, 4]))
    found, weights = summaries.weighted(np.array(counts, float)), np.repeat(counts, sizes)
    assert found.factor.T @ found.factor == pytest.approx(rows.T * weights @ rows)
    assert found.sums == pytest.approx(weights @ rows)
    assert (found.rows, found.total_weight) == (np.count_nonzero(weights), weights.sum())


def test_resamples_that_cannot_be_fitted_are_reported():
    data = {"x": [1, 2, 3, 4], "z": [0, 0, 0, 1], "y": [2, 4, 6, 9]}
    result = eq.stability(data, "y", ["x", "z"], keep="z", resamples=30)
    assert 10 < result.resamples < 30
    assert "could not be fitted" in result.notes[0] and "must be kept" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resamples": 0}, "whole number"),
        ({"resamples": 2.5}, "whole number"),
        ({"resamples": 10**9}, "whole number"),
        ({"blocks": 0}, "number of rows"),
        ({"blocks": 50}, "single block"),
        ({"blocks": "run"}, "no column 'run'"),
        ({"sigma": -1}, "positive"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.stability(parabola(20), "y", CUBIC, **options)
