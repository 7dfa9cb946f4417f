"""`validate` and `stability` of formulas and of `discover`."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import curve_fit

import eqdisc as eq

DECAY = "a*exp(-k*t)"
T = np.linspace(0, 4, 40)
Y = 5 * np.exp(-0.8 * T) + 0.05 * np.random.default_rng(0).normal(size=40)
DATA = {"t [s]": T, "y [V]": Y}


def decay(t, a, k):
    return a * np.exp(-k * t)


def test_leaving_one_out_agrees_with_scipy_also_with_an_array_of_sigmas():
    t, y, sigma = T[::4], Y[::4], np.linspace(0.02, 0.2, 10)
    misses = []
    for row in range(10):
        rest = np.arange(10) != row
        fitted = curve_fit(decay, t[rest], y[rest], [5, 1], sigma[rest])[0]
        misses.append(y[row] - decay(t[row], *fitted))
    found = eq.validate({"t": t, "y": y}, "y", DECAY, sigma=sigma, folds=10, keep_outliers=True)
    assert float(found.rmse) == pytest.approx(np.sqrt(np.mean(np.square(misses))), rel=1e-5)


def test_every_spelling_of_a_formula_gives_the_same_figures():
    in_other_units = eq.fit_formula({"t [ms]": 1e3 * T, "y [mV]": 1e3 * Y}, "y", DECAY)
    found = [
        eq.validate(DATA, "y", formula=DECAY, start={"k": "1/s"}),
        eq.validate(DATA, "y", formula="a*exp(-k*t) + b", constants={"b": "0 V"}),
        eq.validate(DATA, "y", f"y = {DECAY}"),
        eq.validate(DATA, "y", eq.laws["Exponential decay"]),
        eq.validate(DATA, "y", eq.fit_formula(DATA, "y", DECAY)),
        eq.validate(DATA, "y", in_other_units),
    ]
    assert [own.typical_error for own in found] == pytest.approx([found[0].typical_error] * 6)
    assert found[0].rmse.m_as("V") == pytest.approx(0.045, rel=0.15)
    assert eq.validate(DATA, "y", "t").best.solver == eq.BestSubset()


def test_formulas_are_compared_with_each_other_and_with_libraries():
    compared = eq.validate(DATA, "y", ["a + b*t", DECAY, ["1", "t", "t**2"]], start={"k": 1})
    assert [own.name for own in compared.candidates] == ["a + b*t", DECAY, "library 3"]
    assert compared.winners == (DECAY,) * 5
    named = eq.validate(DATA, "y", formula={"line": "a + b*t", "decay": DECAY}, folds=2)
    assert named.best.name == "decay"


def test_an_implicit_formula_is_solved_on_the_held_out_rows():
    y = np.linspace(0.1, 2, 20)
    assert eq.validate({"x": y + 0.5 * y**3, "y": y}, "y", "x - b*y**3").r2 == pytest.approx(1)


def test_a_formula_that_fails_on_a_held_out_row_is_scored_by_its_mean():
    x = np.arange(10.0)
    data = {"x": x, "y": np.sqrt(np.maximum(x - 1.5, 0.01))}
    found = eq.validate(data, "y", "a*sqrt(x - c)", split="region:x", keep_outliers=True)
    assert "rows 1 and 2" in next(note for note in found.notes if note.kind == "pole")


def test_groups_are_held_out_whole():
    run = np.repeat(np.arange(4), 10)
    data = {**DATA, "y [V]": Y + 0.3 * (run % 2), "run": run}
    by, split = (
        eq.validate(data, "y", DECAY, **o) for o in ({"by": "run"}, {"split": "group:run"})
    )
    assert [fold.rows for fold in by.folds] == [10] * 4 and by.rmse == split.rmse
    assert eq.stability(data, "y", DECAY, by="run", resamples=5).method == "groups by run"


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "huber"}, {"sigma": "0.05 V", "input_sigma": {"t": np.full(200, 0.02)}}],
)
def test_the_spread_of_constants_is_their_standard_error_and_a_wild_row_stays_aside(options):
    random, t = np.random.default_rng(1), np.linspace(0, 4, 200)
    y = decay(t, 5, 0.8) + 0.05 * random.normal(size=200)
    t = t + 0.02 * random.normal(size=200) * ("input_sigma" in options)
    y[77] = -999
    result = eq.stability({"t [s]": t, "y [V]": y}, "y", DECAY, resamples=40, **options)
    for name, constant in result.law.constants.items():
        assert result.spread[name].m_as(constant.stderr.u) == pytest.approx(constant.error, rel=0.4)
    assert result.constants["k"].m_as("1/s").mean() == pytest.approx(0.8, abs=0.02)


def test_constants_keep_their_bounds_their_units_and_their_steps():
    bounded = eq.stability(DATA, "y", DECAY, constraints=["k <= 0.79"], resamples=10)
    assert bounded.constants["k"].m.max() <= 0.79
    heat = np.linspace(10, 50, 60)
    data = {"T [degC]": heat, "y": (heat > 31) + 0.05 * np.random.default_rng(0).normal(size=60)}
    step = eq.stability(data, "y", "a*heaviside(T - T0)", resamples=20)
    assert step.constants["T0"].m_as("degC") == pytest.approx(31, abs=2)
    assert step.spread["T0"].m > 0 and "T0 [°C]" in str(step) and "T_{0}" in step.latex()


def test_the_spread_is_the_same_in_other_units_and_row_order():
    order = np.random.default_rng(0).permutation(40)
    first = eq.stability(DATA, "y", DECAY, resamples=5)
    second = eq.stability(
        {"y [mV]": 1e3 * Y[order], "t [ms]": 1e3 * T[order]}, "y", DECAY, resamples=5
    )
    assert second.constants["k"].m_as("1/s") == pytest.approx(first.constants["k"].m_as("1/s"))


def test_formulas_that_the_rows_cannot_separate_share_the_resamples():
    t = np.linspace(0, 0.4, 30)
    y = (decay(t, 5, 0.8) + 5 / (1 + 0.92 * t)) / 2 + 0.03 * np.random.default_rng(1).normal(
        size=30
    )
    shares = eq.stability({"t": t, "y": y}, "y", [DECAY, "a/(1 + k*t)", "a*t"]).frequency
    assert 0.1 < shares[DECAY] < 0.9 and shares["a*t"] == 0
    assert eq.stability(DATA, "y", [DECAY, "a/(1 + k*t)"], resamples=20).frequency[DECAY] == 1


def test_discover_searches_in_each_fold_and_ranks_its_leaders_in_each_resample():
    held_out = eq.validate(DATA, "y", eq.discover, effort=0.1, folds=2)
    assert held_out.law.name == "Exponential decay" and held_out.r2 > 0.99
    assert "2 of 2 found" in held_out.notes[0]
    result = eq.stability(DATA, "y", "discover", effort=0.1, resamples=20)
    assert result.chosen == "Exponential decay" and result.frequency[result.chosen] > 0.8
    bars = eq.plot.stability(result).patches
    assert [bar.get_width() for bar in bars] == list(result.frequency.values())
    assert len(result.laws) > 2 and "does not search anew" in result.notes[0]


def test_any_function_from_rows_to_an_equation_can_be_validated():
    own = eq.validate(DATA, "y", partial(eq.fit_formula, formula=DECAY))
    assert own.rmse == eq.validate(DATA, "y", DECAY).rmse


@pytest.mark.parametrize(
    ("call", "arguments", "options", "message"),
    [
        (eq.validate, [DECAY, eq.Lasso()], {}, "A solver chooses"),
        (eq.validate, [["1", "t"]], {"start": {"a": 1}}, "'start' is for a formula"),
        (eq.validate, [DECAY], {"effort": 2}, "'effort' is for discover"),
        (eq.validate, [DECAY], {"keep": ["t"]}, "'keep' is for a library"),
        (eq.validate, [DECAY], {"start": {"q": 1}}, "'q' has a start"),
        (eq.validate, [[DECAY, "a*t"]], {"start": {"q": 1}}, "'q'"),
        (eq.validate, [["1", "t*z"]], {}, "z"),
        (eq.validate, [], {"formula": 3}, "A formula is text"),
        (eq.validate, [lambda data, target, **_: 3], {}, "not an Equation"),
        (eq.stability, [[DECAY, ["1", "t"]]], {}, "formulas only"),
        (eq.stability, [DECAY], {"by": "run"}, "no column 'run'"),
    ],
)
def test_bad_input(call, arguments, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call(DATA, "y", *arguments, **options)
