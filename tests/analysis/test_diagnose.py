"""Diagnostics: the worked examples, and the same figures from NumPy."""

import math

import numpy as np
import pytest

import eqdisc as eq

CUBIC = ["1", "x", "x**2", "x**3"]
WIDE = {"x": [-2, -1, 0, 1, 2], "y": [-6, -2.5, 0, 1.5, 2]}


def test_the_wide_example():
    found = eq.diagnose(WIDE, CUBIC, support={"x": 1, "x**2": -1})
    assert (found.rank, found.full_rank, found.dependencies) == (4, True, ())
    assert found.coherence == pytest.approx(0.94299, abs=5e-6)
    assert [*map(str, found.coherent_pair)] == ["x", "x**3"]
    assert found.sparsity_bound == pytest.approx(1.03023, abs=5e-6)
    assert found.irrepresentable == pytest.approx(0.94299, abs=5e-6)
    assert str(found.intruder) == "x**3"
    assert (found.norms["x"], found.norms["x**2"]) == pytest.approx((10**0.5, 34**0.5))
    assert "at most 1 term" in found.notes[0] and "unique" in found.notes[0]


def test_the_support_may_come_from_a_fit():
    for options in ({"target": "y"}, {"support": eq.fit(WIDE, "y", CUBIC)}):
        assert eq.diagnose(WIDE, CUBIC, **options).irrepresentable == pytest.approx(
            0.94299, abs=1e-5
        )
    assert eq.diagnose(WIDE, CUBIC).irrepresentable is None


@pytest.mark.parametrize("library", [["1", "x", "x**2 - 2", "x**3 - 17*x/5"], ["x"]])
def test_orthogonal_columns(library):
    found = eq.diagnose(WIDE, library)
    assert (found.coherence, found.sparsity_bound, found.coherent_pair) == (0, math.inf, None)
    assert found.condition == pytest.approx(1)
    assert "orthogonal" in str(found)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_three_levels_cannot_part_x_from_its_cube(repeats):
    x = np.tile([-1.0, 0.0, 1.0], repeats)
    found = eq.diagnose({"x": x}, CUBIC)
    assert (found.rank, found.coherence, found.condition) == (3, 1, math.inf)
    assert found.dependencies == ("x = x**3",)
    law = eq.fit({"x": x, "y": 2 * x + x**3}, "y", CUBIC)
    assert sum(own.magnitude for own in law.coefficients.values()) == pytest.approx(3)
    assert float(eq.next_measurement(law, {"x": (-1, 2)}).point["x"]) == 2
    assert eq.diagnose({"x": [*x, 2]}, CUBIC).rank == 4


def test_a_circle_is_written_as_an_equation():
    t = np.linspace(0, 6, 50)
    found = eq.diagnose({"x": np.sin(t), "y": np.cos(t)}, eq.polynomial(["x", "y"], 2))
    assert (found.rank, found.dependencies) == (5, ("x**2 + y**2 = 1",))


def test_the_narrow_example():
    found = eq.diagnose({"x": [0.9, 0.95, 1, 1.05, 1.1]}, ["x", "x**2"])
    assert found.coherence == pytest.approx(0.99760, abs=5e-6)


@pytest.mark.parametrize("given", ["column", "array", "quantity", "weights", "target"])
def test_the_matrix_is_the_weighted_one(given):
    x, sigma = np.random.default_rng(0).uniform(0.1, 2, (2, 30))
    data = eq.Dataset({"x [cm]": x, "dy [N]": sigma, "y [N]": x})
    options = {
        "column": {"sigma": "dy"},
        "array": {"sigma": sigma},
        "quantity": {"sigma": data["dy"]},
        "weights": {"weights": sigma**-2},
        "target": {"sigma": data["dy"].to("mN"), "target": "y"},
    }[given]
    found = eq.diagnose(data, CUBIC, **options)
    columns = np.vander(x, 4, increasing=True) / sigma[:, None]
    norms = np.linalg.norm(columns, axis=0)
    cosines = columns.T @ columns / np.outer(norms, norms)
    assert list(found.norms.values()) == pytest.approx(norms)
    assert found.cosines == pytest.approx(cosines)
    assert found.coherence == pytest.approx(np.triu(cosines, 1).max())
    assert found.condition == pytest.approx(np.linalg.cond(columns / norms))


def test_the_irrepresentable_value_foretells_the_lasso():
    a, b, own = np.random.default_rng(0).normal(size=(3, 500))
    data = {"a": a, "b": b, "c": 2 * a + 2 * b + own}
    columns = np.array(list(data.values())).T
    columns /= np.linalg.norm(columns, axis=0)
    weights = np.linalg.lstsq(columns[:, :2], columns[:, 2])[0]
    for sign in (1, -1):
        data["y"] = 2 * a + 3 * sign * b
        found = eq.diagnose(data, ["a", "b", "c"], "y")
        assert found.irrepresentable == pytest.approx(abs(weights @ [1, sign]))
        path = eq.lasso_path(data, "y", ["a", "b", "c"])
        intrudes = "c" in path.at(path.knots[-1] / 2).coefficients
        assert intrudes == (found.irrepresentable > 1) == ("fails" in found.notes[-1]) == (sign > 0)
    worst = eq.diagnose(data, ["a", "b", "c"], support=["a", "b"])
    assert worst.irrepresentable == pytest.approx(np.abs(weights).sum())


def test_noise_in_an_input_biases_its_square_by_the_variance():
    random = np.random.default_rng(0)
    true = random.uniform(-2, 2, 20_000)
    data = {"x [cm]": true + 0.3 * random.normal(size=len(true)), "y": true**2}
    found = eq.diagnose(data, ["x", "x**2"], input_sigma={"x": "3 mm"})
    assert [*map(str, found.input_bias)] == ["x**2"]
    assert found.input_bias["x**2"].m_as("cm**2") == pytest.approx(0.09)
    assert np.mean(eq.Library(["x**2"]).columns(data)[:, 0] - true**2) == pytest.approx(
        0.09, abs=0.015
    )
    as_response, as_input = (
        eq.fit(data, "y", ["1", "x**2"], eq.LeastSquares(), **options)
        .coefficients["x**2"]
        .magnitude
        for options in ({"sigma": 0.3}, {"input_sigma": {"x": 0.3}})
    )
    assert as_response < 0.8 and as_input == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("variables", "terms"), [(3, 20), (10, 286)])
def test_the_size_and_rank_of_a_cubic_library(variables, terms):
    random = np.random.default_rng(0)
    data = {f"x{index}": random.normal(size=100) for index in range(variables)}
    found = eq.diagnose(data, eq.polynomial(list(data), 3))
    assert (len(found.terms), found.rank, found.dependencies) == (terms, min(terms, 100), ())


def test_an_odd_library_leaves_the_square_in_the_residuals():
    library = eq.polynomial("x", 3).with_parity("x", "odd")
    assert [*map(str, eq.diagnose(WIDE, library).terms)] == ["x", "x**3"]
    x = np.linspace(-2, 2, 9)
    for data, solver in ((WIDE, eq.LeastSquares()), ({"x": x, "y": 2 * x - x**2 / 2}, None)):
        law = eq.fit(data, "y", library, solver)
        assert str(law.missing_term) == str(eq.check_residuals(law, data).missing_term) == "x**2"


def test_the_answer_is_the_same_in_other_units_and_row_order():
    x = np.linspace(280, 320, 40)
    first, second = (
        eq.diagnose({"x": own}, eq.polynomial("x", 5), support=["x"]) for own in (x, 1e-9 * x[::-1])
    )
    assert (first.rank, first.coherent_pair) == (6, second.coherent_pair) and second.rank == 6
    for name in ("coherence", "condition", "irrepresentable"):
        assert getattr(first, name) == pytest.approx(getattr(second, name), rel=1e-5)


def test_unusable_terms_and_rows_are_named():
    found = eq.diagnose({"x": [-1, 1, 2, np.nan], "z": 0}, ["x", "log(x)", "z", "x**2"])
    assert ([*found.excluded], found.rank, found.rows) == (["log(x)", "z"], 2, 3)
    assert "1 row with a missing value" in found.notes[0]


@pytest.mark.parametrize(
    ("library", "options", "message"),
    [
        (None, {}, "pass one library"),
        ([], {}, "at least one term"),
        (["log(x)"], {}, "No term of the library can be used"),
        (CUBIC, {"sigma": 0}, "positive"),
        (CUBIC, {"sigma": "dy"}, "no column 'dy'"),
        (CUBIC, {"loss": "huber"}, "pass a target"),
        (CUBIC, {"support": ["x**4"]}, "no term"),
        (CUBIC, {"support": {"x": "up"}}, "must be a number"),
        (CUBIC, {"target": ["x", "y"]}, "one target"),
    ],
)
def test_bad_input(library, options, message):
    with pytest.raises(eq.EqdiscError, match=message):
        eq.diagnose(WIDE, library, **options)


def test_identical_columns_guarantee_nothing():
    notes = eq.diagnose({"x": [1, 2, 3], "z": [2, 4, 6]}, ["x", "z"]).notes
    assert any("too high to guarantee the recovery of even one term" in note for note in notes)
