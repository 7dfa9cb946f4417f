"""Reference values for f(x) = 2x − x²/2, and public data, through ``eq.fit``."""

import numpy as np
import pytest

import eqdisc as eq

WIDE, NARROW = np.arange(-2.0, 3.0), np.linspace(0.9, 1.1, 5)


def fitted(x, library, solver=None):
    return eq.fit({"x": x, "y": 2 * x - x**2 / 2}, "y", library, solver)


def values(law):
    return {str(term): constant.value.magnitude for term, constant in law.coefficients.items()}


@pytest.mark.parametrize("solver", [None, eq.LeastSquares(), eq.BasisPursuit()])
def test_the_zeros_are_exact(solver):
    law = fitted(WIDE, ["1", "x", "x**2", "x**3"], solver)
    assert values(law) == pytest.approx({"x": 2, "x**2": -0.5})


@pytest.mark.parametrize(
    ("penalty", "shrunk", "refitted"),
    [
        (0.5, {"x": 1.84189, "x**2": -0.41425}, {"x": 2, "x**2": -0.5}),
        (3, {"x": 1.05132}, {"x": 2}),
    ],
)
def test_the_lasso_and_its_refit(penalty, shrunk, refitted):
    assert values(fitted(WIDE, ["x", "x**2"], eq.Lasso(penalty))) == pytest.approx(shrunk, abs=1e-5)
    law = fitted(WIDE, ["x", "x**2"], eq.Lasso(penalty, refit=True))
    assert values(law) == pytest.approx(refitted)


def test_each_shrunk_term_costs_the_square_of_the_penalty():
    assert fitted(WIDE, ["x", "x**2"], eq.Lasso(0.5)).metrics.sse == pytest.approx(0.5)


def test_least_squares_with_the_square_missing():
    law = fitted(WIDE, ["1", "x", "x**3"], eq.LeastSquares())
    assert values(law) == pytest.approx({"1": -1, "x": 2})
    assert law.metrics.sse == pytest.approx(3.5)
    assert law.metrics.rmse == pytest.approx(0.83666, abs=1e-5)


def test_a_narrow_range():
    line = fitted(NARROW, ["x"])
    assert values(line) == pytest.approx({"x": 1.49502}, abs=1e-5)
    assert line.metrics.rmse == pytest.approx(0.03515, abs=1e-5)
    assert values(fitted(NARROW, ["x", "x**2"])) == pytest.approx({"x": 2, "x**2": -0.5})


def test_a_column_and_its_multiple():
    def copies(solver):
        return eq.fit({"x": WIDE, "y": 2 * WIDE}, "y", ["x", "100*x"], solver)

    assert values(copies(eq.BasisPursuit(scale="none"))) == pytest.approx({"100*x": 0.02})
    tied = copies(eq.BasisPursuit())
    assert values(tied) == pytest.approx({"x": 2})
    assert any("100" in note for note in tied.notes)
    shared = copies(eq.ElasticNet(0.1, 0.1))
    assert values(shared)["x"] == pytest.approx(100 * values(shared)["100*x"])
    assert len(shared.expr.as_ordered_terms()) == 1


def test_the_best_pair_lacks_the_best_single_term():
    data = {"A": [1, 0, 0], "B": [0, 1, 0], "C": [1, 1, 0.1], "y": [1, 1, 0]}
    laws = [eq.fit(data, "y", ["A", "B", "C"], eq.BestSubset(size)) for size in (1, 2)]
    assert [list(values(law)) for law in laws] == [["C"], ["A", "B"]]


def test_the_default_size_on_measured_data(shared_data):
    load_cell = eq.fit(shared_data / "nist" / "Pontius.csv", "y", eq.polynomial(["x"], 3))
    assert list(values(load_cell)) == ["1", "x", "x**2"]
    assert values(load_cell)["x**2"] == pytest.approx(-3.16e-15, rel=1e-3, abs=0)
    drop = eq.fit(shared_data / "measured" / "bowling_ball_drop.csv", "h", eq.polynomial(["t"], 2))
    assert list(values(drop)) == ["1", "t", "t**2"]
    assert values(drop)["t**2"] == pytest.approx(-5.02, abs=0.005)
