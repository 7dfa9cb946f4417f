"""What holds for every solver."""

import dataclasses
import pickle

import numpy as np
import pytest

from eqdisc.errors import EqdiscError
from eqdisc.solvers import (
    BasisPursuit,
    BestSubset,
    ElasticNet,
    Infeasible,
    Lasso,
    LeastSquares,
    Ridge,
    Thresholded,
)

from .cases import (
    assert_holds,
    constraints_of,
    correlated,
    monomials,
    planted,
    problem_of,
    random_constraints,
    solve,
    support_of,
)

UNIT_FREE = [
    LeastSquares(),
    BestSubset(),
    BestSubset(5),
    Ridge(),
    Ridge(0.01),
    Lasso(),
    Lasso(refit=True),
    Lasso(scale="std"),
    ElasticNet(l2=0.001),
    Thresholded(),
    Thresholded(0.05),
]
SOLVERS = [*UNIT_FREE, Lasso(0.1), Lasso(0.1, refit=True), ElasticNet(0.1, 0.01, scale="rms")]
every_solver = pytest.mark.parametrize("solver", [*SOLVERS, BasisPursuit(3.0)], ids=repr)
unit_free = pytest.mark.parametrize("solver", UNIT_FREE, ids=repr)


def noisy(seed=0, rows=60, width=7):
    rng = np.random.default_rng(seed)
    columns = correlated(rng, rows, width)
    return columns, *planted(rng, columns, 3, 0.03)


def epidemic(noise=0.01, seed=0):
    rng = np.random.default_rng(seed)
    columns = monomials(rng.uniform(0.1, 1, (120, 2)), 2)  # 1, S, I, S², S·I, I²
    truth = np.zeros((6, 3))
    truth[4, :2], truth[2, 1:] = [-0.3, 0.3], [-0.1, 0.1]
    rates = columns @ truth
    return columns, rates + noise * rates.std(axis=0) * rng.normal(size=rates.shape), truth


@every_solver
def test_clear_terms_are_found_and_the_filled_in_solver_repeats_them(solver):
    columns, target, truth = noisy()
    solution = solver.solve(problem_of(columns, target))
    assert solution.converged
    assert set(support_of(truth)) <= set(support_of(solution.coefficients))
    assert np.linalg.norm(columns @ solution.coefficients[:, 0] - target) < 3.001
    assert None not in dataclasses.astuple(solution.solver)
    again = solve(pickle.loads(pickle.dumps(solution.solver)), columns, target)
    np.testing.assert_allclose(again, solution.coefficients[:, 0], rtol=1e-9)
    if solution.least_squares:
        used = support_of(again)
        np.testing.assert_allclose(again[used], np.linalg.lstsq(columns[:, used], target)[0])


@unit_free
@pytest.mark.parametrize("decades", [9, 140])
def test_units_and_column_order_do_not_matter(solver, decades):
    columns, target, _ = noisy(1)
    rng = np.random.default_rng(decades)
    scales, order = 10 ** rng.uniform(-decades, decades, 7), rng.permutation(7)
    moved = solve(solver, (columns * scales)[:, order], target * 10.0**-decades)
    expected = solve(solver, columns, target)[order]
    np.testing.assert_allclose(moved * scales[order] * 10.0**decades, expected, rtol=1e-7)


@pytest.mark.parametrize("solver", [*(s for s in UNIT_FREE if s != Ridge(0.01)), BasisPursuit()])
def test_exact_data_give_exact_zeros(solver):
    columns, _, truth = noisy(2)
    solver = dataclasses.replace(solver, l2=0.0) if isinstance(solver, ElasticNet) else solver
    np.testing.assert_allclose(solve(solver, columns, columns @ truth), truth, rtol=1e-9)


@every_solver
def test_zero_targets_zero_columns_and_no_columns(solver):
    columns, target, _ = noisy()
    assert not solve(solver, columns, 0 * target).any()
    padded = solve(solver, np.column_stack([0 * target, columns]), target)
    np.testing.assert_allclose(padded, [0, *solve(solver, columns, target)], rtol=1e-7)
    assert not solve(solver, columns, 1e-3 * target, allowed=np.zeros((7, 1), bool)).any()


@every_solver
def test_a_copied_column_is_reported_as_a_tie(solver):
    columns, target, truth = noisy()
    copied = support_of(truth)[0]
    wider = np.column_stack([columns, -100 * columns[:, copied]])
    assert solver.solve(problem_of(wider, target)).ties == ((copied, 7),)
    assert solver.solve(problem_of(columns, target)).ties == ()


@every_solver
def test_more_terms_than_rows(solver):
    columns, target, _ = noisy(3, rows=30, width=60)
    residual = target - columns @ solve(solver, columns, target)
    assert np.linalg.norm(residual) < max(0.3 * np.linalg.norm(target), 3.001)


@every_solver
def test_separate_targets_are_solved_as_if_alone(solver):
    columns, targets, _ = epidemic()
    targets = 30 * targets
    together = solve(solver, columns, targets)
    alone = np.column_stack([solve(solver, columns, target) for target in targets.T])
    np.testing.assert_allclose(together, alone, rtol=1e-7)


@every_solver
def test_kept_and_allowed_terms(solver):
    columns, target, truth = noisy()
    barred, kept = np.flatnonzero(truth == 0)[:2]
    flags = np.arange(7)[:, None]
    found = solve(solver, columns, target, allowed=flags != barred, kept=flags == kept)
    assert found[barred] == 0
    assert found[kept] != 0


@every_solver
def test_a_shared_support(solver):
    columns, targets, _ = epidemic()
    used = solve(solver, columns, 30 * targets, shared_support=True) != 0
    assert (used == used[:, :1]).all()
    assert used[4].all()


@every_solver
@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_balance_holds_term_by_term(solver, noise):
    columns, targets, _ = epidemic(noise)
    balance = constraints_of(np.tile(np.eye(6), 3), np.zeros(6))
    found = solve(solver, columns, 100 * targets, constraints=balance)
    assert_holds(balance, found)
    assert np.abs(columns @ found - 100 * targets).max() < 0.1 * np.abs(100 * targets).max()


@unit_free
def test_units_of_coupled_targets_do_not_matter(solver):
    columns, targets, _ = epidemic()
    units, scales = np.array([1e-9, 1.0, 1e9]), 10.0 ** np.array([0, 8, -8, 16, 0, -16])
    plain = constraints_of(np.tile(np.eye(6), 3), np.zeros(6))
    balance = constraints_of(np.kron(1 / units, np.eye(6)), np.zeros(6))
    found = solve(solver, columns * scales, targets * units, constraints=balance)
    assert_holds(balance, found)
    expected = solve(solver, columns, targets, constraints=plain)
    np.testing.assert_allclose(found / units * scales[:, None], expected, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("solver", SOLVERS, ids=repr)
@pytest.mark.parametrize("seed", range(2))
def test_random_constraints_hold_at_any_column_scale(solver, seed):
    columns, target, _ = noisy(seed)
    rng = np.random.default_rng(seed)
    matrix, lower, upper = random_constraints(rng, 7, 4)
    scales = 10 ** rng.uniform(-12, 12, 7)
    for rows in (matrix * scales, matrix):
        constraints = constraints_of(rows, lower, upper)
        assert_holds(constraints, solve(solver, columns * scales, target, constraints=constraints))


@every_solver
def test_a_fixed_coefficient_stays_even_if_it_is_tiny(solver):
    columns, target, truth = noisy()
    idle = np.flatnonzero(truth == 0)[0]
    fixed = constraints_of(np.eye(7)[[idle]], [2.8e-11])
    assert solve(solver, columns, target, constraints=fixed)[idle] == 2.8e-11


@every_solver
def test_conflicting_constraints_are_named(solver):
    columns, target, _ = noisy()
    clash = constraints_of(np.eye(7)[[1, 0, 1]], [0, 1, -np.inf], [np.inf, 2, -1])
    with pytest.raises(Infeasible) as caught:
        solve(solver, columns, target, constraints=clash)
    assert caught.value.rows == (0, 2)


@pytest.mark.parametrize(
    "kind", [Ridge, Lasso, ElasticNet, BasisPursuit, Thresholded, BestSubset], ids=repr
)
@pytest.mark.parametrize("setting", [-1, float("nan"), float("inf"), "1", True])
def test_bad_settings_are_refused(kind, setting):
    with pytest.raises(EqdiscError, match="finite number, zero or more"):
        kind(setting)


def test_unknown_scales_and_fractional_sizes_are_refused():
    for kind in (Ridge, Lasso, ElasticNet, BasisPursuit):
        with pytest.raises(EqdiscError, match="'norm', 'std'"):
            kind(scale="max")
    with pytest.raises(EqdiscError, match="whole number"):
        BestSubset(2.5)
