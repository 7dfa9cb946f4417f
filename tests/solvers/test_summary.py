"""Summaries against least squares on the rows themselves."""

import pickle

import numpy as np
import pytest

from eqdisc.errors import EqdiscError
from eqdisc.solvers import (
    BestSubset,
    LeastSquares,
    Problem,
    Summary,
    column_scales,
    dependencies,
    fold_pairs,
    summarise,
    total,
)

from .cases import correlated, monomials, support_of

ROWS = 6000


def summary_in_blocks(block, n_targets=1, height=700):
    """A summary through one reused buffer, and how many passes it took."""
    passes = []

    def blocks():
        passes.append(None)
        buffer = np.empty((height, block.shape[1]), order="F")
        for start in range(0, len(block), height):
            rows = block[start : start + height]
            buffer[: len(rows)] = rows
            yield buffer[: len(rows)], None

    return summarise(blocks, n_targets), len(passes)


def assert_stands_for(summary, block):
    norms = np.linalg.norm(block, axis=0)
    factor, unit = summary.factor / norms, block / norms
    assert summary.rows == len(block)
    np.testing.assert_allclose(factor.T @ factor, unit.T @ unit, atol=1e-13)
    np.testing.assert_allclose(summary.sums / norms, unit.sum(axis=0), atol=1e-10)


def hard_columns(kind):
    rng = np.random.default_rng(0)
    columns = monomials(rng.uniform(-1, 1, (ROWS, 2)), 2)
    if kind == "sorted":
        return monomials(np.linspace(0, 1, ROWS), 5)
    if kind == "narrow":
        return monomials(rng.uniform(280, 320, ROWS), 5)
    if kind == "late giant":
        columns[-1] = 1e9
    if kind == "late column":
        columns[:3000, 3] = 0
    if kind == "extreme":
        columns *= [1e-150, 1e150, 1, 1e-90, 1e90, 1e120]
    return columns


@pytest.mark.parametrize(
    "kind", ["easy", "sorted", "narrow", "late giant", "late column", "extreme"]
)
@pytest.mark.parametrize("noise", [0, 1e-11, 0.1])
def test_residuals_keep_their_digits(kind, noise):
    columns = hard_columns(kind)
    truth = np.array([1.0, 0, -2, 0, 0, 1.5]) / np.abs(columns).max(axis=0)
    clean = columns @ truth
    errors = noise * clean.std() * np.random.default_rng(1).normal(size=ROWS)
    summary, passes = summary_in_blocks(np.column_stack([columns, clean + errors]))
    expected = pytest.approx(np.linalg.norm(errors), rel=1e-6, abs=5e-15 * np.linalg.norm(clean))
    assert summary.residual_norms(truth[:, None])[0] == expected
    assert passes == 1 or kind in ("late giant", "sorted")
    if not noise:
        assert support_of(BestSubset().solve(Problem(summary)).coefficients) == [0, 2, 5]


def test_a_pilot_that_misleads_costs_no_digits():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(ROWS, 3))
    columns[:700, 2] *= 1e-9
    target = columns @ [1, 2, 3] + 1e-3 * rng.normal(size=ROWS)
    summary, _ = summary_in_blocks(np.column_stack([columns, target]))
    assert summary.factor[-1, -1] ** 2 == pytest.approx(
        np.linalg.lstsq(columns, target)[1][0], rel=1e-9
    )


def test_targets_may_be_zero_or_depend_on_each_other():
    rng = np.random.default_rng(0)
    columns, noise = correlated(rng, ROWS, 4), rng.normal(size=ROWS)
    block = np.column_stack([columns, noise, -2 * noise, columns[:, 0]])
    assert_stands_for(summary_in_blocks(block, 3)[0], block)
    summary, passes = summary_in_blocks(np.column_stack([columns, 0 * noise]))
    assert not summary.targets.any()
    assert passes == 1


@pytest.mark.parametrize("rows", [3, 9, 200])
def test_sums_selections_and_folds_stand_for_their_rows(rows):
    block = correlated(np.random.default_rng(0), rows, 6)
    parts = [Summary.of(block[i::3, :4], block[i::3, 4:]) for i in range(3)]
    whole = pickle.loads(pickle.dumps(total(parts)))
    assert_stands_for(whole, block)
    assert_stands_for(whole.select([3, 0], [False, True]), block[:, [3, 0, 5]])
    for index, (training, held_out) in enumerate(fold_pairs(parts)):
        assert_stands_for(training, block[np.arange(rows) % 3 != index])
        assert held_out is parts[index]


def test_scales_are_weighted():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(5, 2, 30), rng.uniform(0.1, 3, 30)
    summary = Summary.of(np.column_stack([x, 0 * x + 3, 0 * x]), x, np.sqrt(weights))
    deviation = np.sqrt(np.cov(x, aweights=weights, ddof=0))
    np.testing.assert_allclose(column_scales(summary, "std"), [deviation, 3, 1])
    rms = np.sqrt(np.average(x**2, weights=weights))
    np.testing.assert_allclose(column_scales(summary, "rms"), [rms, 3, 1])


def test_no_rows_is_an_error():
    with pytest.raises(EqdiscError, match="no rows"):
        Summary.of(np.zeros((0, 2)), np.zeros(0))


@pytest.mark.parametrize("rows", [30, 100_000])
def test_dependencies_are_sparse_and_keep_the_simplest_columns(rows):
    t = np.random.default_rng(0).uniform(0, 6, rows)
    x, y, far = np.sin(t), np.cos(t), 1000 + t / 6
    columns = np.column_stack([y**2, 0 * t + 1, x, x**2, 0 * t, far, far**2, (far - 1000) ** 2])
    found = dependencies(Summary.of(columns, t), complexity=np.array([3, 0, 1, 2, 1, 1, 2, 4]))
    assert [(each.column, each.others.tolist()) for each in found] == [
        (0, [1, 3]),
        (4, []),
        (7, [1, 5, 6]),
    ]
    np.testing.assert_allclose(found[0].weights, [1, -1])
    np.testing.assert_allclose(found[2].weights, [1e6, -2000, 1], rtol=1e-6)


def test_nearly_dependent_columns_are_not_called_dependent():
    x = np.linspace(280, 320, 50)
    assert dependencies(Summary.of(monomials(x, 6), x)) == []


@pytest.mark.parametrize("rows", [1000, 5000])
def test_repeated_rows_leave_no_dust(rows):
    rng = np.random.default_rng(0)
    for _ in range(30):
        columns = monomials(0.1 * rng.integers(0, 4, rows), 5)
        summary = Summary.of(columns, columns[:, [0, 2]] @ rng.uniform(0.5, 2, 2))
        assert support_of(LeastSquares().solve(Problem(summary)).coefficients) == [0, 2]
        assert [each.column for each in dependencies(summary)] == [4, 5]
