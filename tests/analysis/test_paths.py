"""The lasso path against scikit-learn, and the best subsets against exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import lars_path

import eqdisc as eq

WIDE = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}
NAMES = [f"x{index}" for index in range(7)]


def correlated(seed):
    random = np.random.default_rng(seed)
    columns = random.normal(size=(30, 7)) @ random.normal(size=(7, 7))
    y = columns[:, :3] @ [1, -2, 1] + random.normal(size=30)
    return {**dict(zip(NAMES, columns.T, strict=True)), "y": y}, columns, y


def test_the_worked_example():
    path = eq.lasso_path(WIDE, "y", ["x", "x**2"])
    assert path.knots == pytest.approx([6.32456, 2.91548], abs=5e-6)
    assert [(str(own.term), own.enters) for own in path.events] == [("x", True), ("x**2", True)]
    assert path.coefficients["x"].m == pytest.approx([0, 2 - 2.91548 / 10**0.5, 2], abs=1e-5)
    assert path.at(0.5) == eq.fit(WIDE, "y", ["x", "x**2"], eq.Lasso(0.5))
    assert path.at(3, refit=True).values == pytest.approx({"c0": 2})
    assert path.at(7).terms == ()


@pytest.mark.parametrize("seed", range(4))
def test_the_path_agrees_with_scikit_learn(seed):
    data, columns, y = correlated(seed)
    norms = np.linalg.norm(columns, axis=0)
    penalties, _, expected = lars_path(columns / norms, y, method="lasso")
    path = eq.lasso_path(data, "y", NAMES)
    assert path.penalties == pytest.approx(30 * penalties, abs=1e-7)
    assert np.array([*path.scaled_coefficients.values()]) == pytest.approx(expected, abs=1e-7)
    active = set()
    for event, below in zip(path.events, path.penalties[1:], strict=True):
        (active.add if event.enters else active.remove)(event.term)
        assert set(path.at((event.penalty + below) / 2).terms) == active


def test_the_path_has_units_and_takes_sigma():
    data = {"x [cm]": WIDE["x"], "y [N]": WIDE["y"]}
    path = eq.lasso_path(data, "y", ["1", "x", "x**2"])
    assert path.coefficients["x"].m_as("N/m")[-1] == pytest.approx(200)
    weighted = eq.lasso_path(data, "y", ["1", "x", "x**2"], sigma="100 mN")
    assert weighted.knots == pytest.approx(10 * path.knots)


def test_the_best_subsets_agree_with_exhaustive_search():
    data, columns, y = correlated(0)
    found = eq.best_subsets(data, "y", NAMES, largest=99)
    assert list(found) == [1, 2, 3, 4, 5, 6, 7]
    for size, law in found.items():
        errors = [np.linalg.lstsq(columns[:, own], y)[1][0] for own in combinations(range(7), size)]
        assert float(law.metrics.sse) == pytest.approx(min(errors))
        assert law.details.proved
    assert found[found.chosen].terms == eq.fit(data, "y", NAMES).terms


def test_the_best_subsets_keep_the_options_of_a_fit():
    data = correlated(0)[0]
    fixed = eq.best_subsets(data, "y", NAMES, 3, constraints=["coef(x5) = 1"], keep="x6")
    assert list(fixed) == [2, 3]
    assert [law.coefficients["x5"].magnitude for law in fixed.values()] == pytest.approx([1, 1])
    clean = eq.best_subsets(data, "y", NAMES, 3)[3].terms
    data["y"][0] += 1000
    assert eq.best_subsets(data, "y", NAMES, 3, loss="huber")[3].terms == clean


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eq.lasso_path(WIDE, "y", ["x"], loss="huber"), "squared loss"),
        (lambda: eq.lasso_path(WIDE, "y", ["x"], constraints=["coef(x) = 1"]), "constraints"),
        (lambda: eq.lasso_path(WIDE, "y", ["x"], scale="max"), "scale"),
        (lambda: eq.lasso_path(WIDE, ["x", "y"], ["1"]), "one target"),
        (lambda: eq.lasso_path(WIDE, "y", ["x"]).at(-1), "zero or more"),
        (lambda: eq.best_subsets(WIDE, "y", ["x"], -1), "zero or more"),
        (lambda: eq.best_subsets(WIDE, "y", ["x"])[2], r"the sizes are \[1\]"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(eq.EqdiscError, match=message):
        call()
