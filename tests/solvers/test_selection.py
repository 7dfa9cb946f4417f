"""The default choice of terms under contradicted constraints, on narrow ranges and small tables."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import eqdisc as eq
from eqdisc.solvers import BestSubset

from .cases import correlated, monomials, planted, problem_of, solve, support_of

CUBIC = eq.polynomial("x", 3)
NARROW = np.linspace(293.15, 303.15, 11)


def numbers(law):
    return {str(term): constant.magnitude for term, constant in law.coefficients.items()}


def names(law):
    return list(numbers(law))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 1, -1, -1], [1, -1, 1, -1]),
        ([1, 1], [1, -1]),
        ([1, 0], [0, 1]),
        ([1, 0, 0], [0, 1, 0]),
        ([1, 0, 1, 0], [0, 1, 0, 1]),
    ],
)
@pytest.mark.parametrize("sigma", [None, 0.1])
def test_a_contradicted_sign_does_not_hide_the_other_term(a, b, sigma):
    data = {"a": a, "b": b, "y": 3 * np.array(a) - 2 * np.array(b)}
    law = eq.fit(data, "y", ["a", "b"], constraints=["coef(b) >= 0"], sigma=sigma)
    assert numbers(law) == pytest.approx({"a": 3})
    assert any("is active" in note for note in law.notes)
    assert not law.alternatives


@pytest.mark.parametrize(("rows", "lowest", "noise"), [(12, -2, 0), (12, 1, 0), (200, 0, 0.01)])
def test_a_contradicted_value_neither_loses_terms_nor_buys_patches(rows, lowest, noise):
    rng = np.random.default_rng(0)
    x, y, z = rng.uniform(lowest, 2, (3, rows))
    data = {"x": x, "y": y, "z": z, "w": 27 * x - y - x * z + noise * rng.normal(size=rows)}
    law = eq.fit(data, "w", eq.polynomial(["x", "y", "z"], 2), constraints=["coef(x) = 28"])
    others = np.linalg.lstsq(np.column_stack([y, x * z]), data["w"] - 28 * x)[0]
    assert numbers(law) == pytest.approx({"x": 28, "y": others[0], "x*z": others[1]})


def test_a_barred_term_may_be_replaced_by_a_lesser_one():
    a, b, other = np.random.default_rng(0).normal(size=(3, 50))
    data = {"a": a, "b": b, "c": 0.5 * other - b, "y": 0.1 * a - 2 * b}
    law = eq.fit(data, "y", ["1", "a", "b", "c"], constraints=["coef(b) >= 0"])
    assert names(law) == ["a", "c"]


def test_terms_that_reconcile_a_constraint_with_the_data_are_bought():
    x = np.linspace(5, 6, 30)
    data = {"x": x, "y": 1 + x + 1e-4 * np.random.default_rng(0).normal(size=30)}
    law = eq.fit(data, "y", eq.polynomial("x", 4), constraints=["coef(1) = 0"])
    assert law.metrics.rmse < 1.5e-4 * law.units["y"]


def test_a_contradiction_in_one_of_two_tied_responses():
    x, z = np.random.default_rng(0).uniform(-2, 2, (2, 12))
    data = {"x": x, "z": z, "a": 27 * x - 0.2 * z, "b": -27 * x + 0.1 * x * z}
    constraints = ["coef(a, x) + coef(b, x) = 0", "coef(a, x) = 28"]
    system = eq.fit(data, ["a", "b"], eq.polynomial(["x", "z"], 2), constraints=constraints)
    assert (names(system["a"]), names(system["b"])) == (["x", "z"], ["x", "x*z"])


@pytest.mark.parametrize("options", [{}, {"sigma": 0.05}])
def test_a_line_on_a_narrow_range_is_a_line(options):
    noise = np.random.default_rng(0).normal(0, 0.05, (40, 11))
    laws = [eq.fit({"x": NARROW, "y": NARROW / 2 - 135 + e}, "y", CUBIC, **options) for e in noise]
    assert sum(names(law) == ["1", "x"] for law in laws) >= 36


def test_simple_terms_are_preferred_under_a_constraint_too():
    noise = np.random.default_rng(0).normal(0, 0.05, (10, 11))
    data = [{"x": NARROW, "y": NARROW / 2 - 135 + each} for each in noise]
    laws = [eq.fit(each, "y", CUBIC, constraints=["y(x=300) = 15"]) for each in data]
    assert sum(names(law) == ["1", "x"] for law in laws) >= 9


def test_a_power_that_the_data_can_tell_is_not_simplified():
    noise = np.random.default_rng(0).normal(0, 1e-3, 11)
    law = eq.fit({"x": NARROW, "y": NARROW**2 / 1000 + 50 + noise}, "y", CUBIC)
    assert names(law) == ["1", "x**2"]


def test_a_proved_subset_is_the_most_probable_of_its_size():
    rng, simplified = np.random.default_rng(0), 0
    for _ in range(25):
        columns, complexity = correlated(rng, 40, 9, 0.995), rng.choice([1.0, 3.0, 5.0], 9)
        target = planted(rng, columns, 3, 0.15)[0]
        solution = BestSubset().solve(problem_of(columns, target, complexity=complexity))
        found = tuple(support_of(solution.coefficients))
        subsets, spare = list(combinations(range(9), len(found))), 40 - len(found)
        rss = np.array([np.linalg.lstsq(columns[:, each], target)[1][0] for each in subsets])
        costs = spare * np.log(rss) + 6 * np.log1p(complexity)[subsets,].sum(axis=1)
        costs[rss > rss.min() * (1 + stats.f.isf(0.01, 1, spare) / spare)] = np.inf
        assert solution.proved
        assert found == subsets[costs.argmin()]
        simplified += costs.argmin() != rss.argmin()
    assert simplified >= 3


def test_a_trend_in_five_rows_is_kept():
    data = {"m": [1, 2, 3, 5, 8], "y": [200, 170, 150, 135, 118]}
    assert numbers(eq.fit(data, "y", ["1", "m"]))["m"] == pytest.approx(
        np.polyfit(data["m"], data["y"], 1)[0]
    )
    x, noise = np.arange(1.0, 6.0), np.random.default_rng(0).normal(0, 0.7, (40, 5))
    laws = [eq.fit({"x": x, "y": 50 + 2 * x + each}, "y", CUBIC) for each in noise]
    assert sum(names(law) == ["1"] for law in laws) <= 1
    assert sum(names(law) == ["1", "x"] for law in laws) >= 34


@pytest.mark.parametrize("library", [["x", "x**3"], ["1", "x", "x**3"]])
def test_the_main_term_is_found_when_the_library_lacks_the_other(library):
    x = np.arange(-2.0, 3.0)
    law = eq.fit({"x": x, "y": 2 * x - x**2 / 2}, "y", library)
    assert numbers(law) == pytest.approx({"x": 2})


@pytest.mark.parametrize("rows", [4, 6, 25])
def test_the_share_of_simple_terms_keeps_false_alarms_rare(rows):
    rng, columns = np.random.default_rng(0), monomials(np.linspace(-1, 2, rows), 3)
    complexity = np.array([0.5, 1, 3, 5])
    noise = rng.normal(size=(600, rows))
    found = [solve(BestSubset(), columns, each, complexity=complexity).any() for each in noise]
    assert np.mean(found) <= 0.05


def test_a_term_that_narrowly_lost_is_an_alternative():
    # Student's t gives this mean a probability of 0.07 under pure noise.
    [rival] = eq.fit({"y": [5.5, 10.5, 15.5]}, "y", ["1"]).alternatives
    assert numbers(rival) == pytest.approx({"1": 10.5})
    law = eq.fit({"m": [1, 2, 3, 5, 8], "y": [200, 160, 150, 135, 125]}, "y", ["1", "m"])
    assert [names(each) for each in (law, *law.alternatives)] == [["1"], ["1", "m"]]
    assert not eq.fit({"y": [-9.5, 11.5]}, "y", ["1"]).alternatives


def test_a_constraint_that_contradicts_a_target_of_zeros():
    data = {"x": [1, 2, 3, 4], "y": [0, 0, 0, 0]}
    assert numbers(eq.fit(data, "y", ["1", "x"], constraints=["coef(x) = 2"])) == {"x": 2}
