"""Constrained fits against an independent quadratic program and exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog, nnls

from eqdisc.errors import EqdiscError
from eqdisc.solvers import (
    BasisPursuit,
    BestSubset,
    ElasticNet,
    Infeasible,
    Lasso,
    LeastSquares,
    LinearConstraints,
    Problem,
    Summary,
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
    reference_qp,
    rss,
    solve,
    support_of,
)


def is_feasible(matrix, lower, upper):
    rows, bounds = np.vstack([matrix, -matrix]), np.concatenate([upper, -lower])
    finite = np.isfinite(bounds)
    return linprog(
        np.zeros(rows.shape[1]), rows[finite], bounds[finite], bounds=(None, None)
    ).success


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0, 0.3), (0.4, 0), (1e-4, 0), (0.2, 0.1)])
def test_penalised_fits_match_an_independent_program(seed, l1, l2):
    rng = np.random.default_rng(seed)
    columns = correlated(rng, [40, 6][seed % 3 == 2], 9, 0.8)
    target, _ = planted(rng, columns, 3, 0.2)
    rows = random_constraints(rng, 9, rng.integers(1, 14))
    norms = np.linalg.norm(columns, axis=0)
    expected = reference_qp(columns, target, *rows, l1 * norms, l2 * norms**2)
    found = solve(ElasticNet(l1, l2), columns, target, constraints=constraints_of(*rows))

    def objective(values):
        scaled = values * norms
        return rss(columns, target, values) / 2 + l1 * abs(scaled).sum() + l2 / 2 * scaled @ scaled

    assert_holds(constraints_of(*rows), found)
    assert objective(found) == pytest.approx(objective(expected), rel=1e-8, abs=1e-8)
    if len(columns) > 9:
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_signs_match_nonnegative_least_squares_on_hard_columns(seed):
    rng = np.random.default_rng(seed)
    columns = monomials(rng.uniform(1, 2, 50), 9) if seed % 2 else correlated(rng, 12, 30)
    target, width = planted(rng, columns, 4, 0.01)[0], columns.shape[1]
    signs = constraints_of(np.eye(width), np.zeros(width), np.full(width, np.inf))
    found = solve(LeastSquares(), columns, target, constraints=signs)
    assert found.min() >= 0
    assert rss(columns, target, found) == pytest.approx(nnls(columns, target)[1] ** 2, rel=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_best_subset_matches_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    columns = correlated(rng, 30, 7)
    target, _ = planted(rng, columns, 3, 0.3)
    matrix, lower, upper = random_constraints(rng, 7, 3)
    fits = [
        rss(columns[:, subset], target, found)
        for subset in map(list, combinations(range(7), 3))
        if is_feasible(matrix[:, subset], lower, upper)
        for found in [reference_qp(columns[:, subset], target, matrix[:, subset], lower, upper)]
    ]
    problem = problem_of(columns, target, constraints=constraints_of(matrix, lower, upper))
    solution = BestSubset(3).solve(problem)
    assert solution.proved
    assert rss(columns, target, solution.coefficients[:, 0]) == pytest.approx(min(fits), rel=1e-6)


@pytest.mark.parametrize("seed", range(15))
def test_a_conflict_is_irreducible(seed):
    rng = np.random.default_rng(seed)
    pair = random_constraints(rng, 6, 8), random_constraints(rng, 6, 8)
    matrix, lower, upper = map(np.concatenate, zip(*pair, strict=True))
    columns, constraints = correlated(rng, 20, 6), constraints_of(matrix, lower, upper)
    try:
        assert_holds(
            constraints, solve(LeastSquares(), columns, columns[:, 0], constraints=constraints)
        )
    except Infeasible as error:
        rows = list(error.rows)
        assert not is_feasible(matrix[rows], lower[rows], upper[rows])
        for fewer in map(list, combinations(rows, len(rows) - 1)):
            assert is_feasible(matrix[fewer], lower[fewer], upper[fewer])


def test_a_constraint_on_a_barred_term_can_conflict_alone():
    columns, fixed = np.eye(3), constraints_of([[0, 0, 1], [0, 1, 0]], [0, 2])
    allowed = np.array([[True], [False], [True]])
    with pytest.raises(Infeasible) as caught:
        solve(BestSubset(), columns, np.ones(3), constraints=fixed, allowed=allowed)
    assert caught.value.rows == (1,)


def test_a_size_too_small_for_the_constraints_is_an_error():
    columns = correlated(np.random.default_rng(0), 20, 4)
    with pytest.raises(EqdiscError, match="Raise the size"):
        solve(
            BestSubset(1), columns, columns[:, 3], constraints=constraints_of(np.eye(2, 4), [1, 1])
        )


def test_a_sign_that_the_data_contradict_is_an_active_bound():
    columns = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]] * 5)
    sign = constraints_of([[0, 1]], [0], [np.inf])
    for solver in (LeastSquares(), BestSubset(), Thresholded(0.1)):
        found = solver.solve(problem_of(columns, columns @ [3, -2], constraints=sign)).coefficients
        np.testing.assert_allclose(found[:, 0], [3, 0])
        assert sign.active(found).tolist() == [True]


@pytest.mark.parametrize("seed", range(5))
def test_selection_under_a_balance_recovers_a_reaction_network(seed):
    rng = np.random.default_rng(seed)
    columns, truth = monomials(rng.uniform(0, 1, (200, 3)), 3), np.zeros((20, 4))
    for term in rng.choice(20, 5, replace=False):
        truth[term, rng.choice(4, 2, replace=False)] = np.array([1, -1]) * rng.uniform(0.5, 2)
    targets = columns @ truth + rng.normal(size=(200, 4)) * [0.001, 0.01, 0.01, 0.05]
    balance = constraints_of(np.tile(np.eye(20), 4), np.zeros(20))
    found = solve(BestSubset(), columns, targets, constraints=balance)
    assert_holds(balance, found)
    assert support_of(found) == support_of(truth)


def test_a_small_system_is_proved_even_against_the_data():
    rng = np.random.default_rng(0)
    columns = monomials(rng.uniform(0.5, 2, (60, 2)), 2)
    targets = np.outer(columns @ [1, 2, -3, 0, 1, 0], [1, -1]) + 0.05 * rng.normal(size=(60, 2))
    matrix = np.vstack([np.tile(np.eye(6), 2), np.eye(1, 12, 2)])
    constraints = constraints_of(matrix, np.zeros(7), [0] * 6 + [np.inf])
    assert BestSubset().solve(problem_of(columns, targets, constraints=constraints)).proved


@pytest.mark.parametrize("solver", [BestSubset(), Lasso(refit=True), Thresholded()])
def test_a_contradicted_target_does_not_drown_the_one_it_is_tied_to(solver):
    rng = np.random.default_rng(0)
    columns, truth = rng.normal(size=(200, 4)), np.array([[1, 1], [-2, 0], [0, 0.5], [0, 0]])
    targets = columns @ truth + rng.normal(size=(200, 2)) * [1e-6, 0.1]
    matrix = [np.eye(8)[0] - np.eye(8)[4], np.eye(8)[1]]
    found = solve(solver, columns, targets, constraints=constraints_of(matrix, [0, 0], [0, np.inf]))
    np.testing.assert_allclose(found[:, 1], truth[:, 1], atol=0.03)


@pytest.mark.parametrize("solver", [LeastSquares(), BestSubset(), Thresholded(1e-6)])
def test_a_value_at_a_point_on_nearly_dependent_columns(solver):
    x = np.linspace(280, 320, 50)
    columns, target = monomials(x, 5), ((x - 300) / 20) ** 5 + 1e-3 * np.cos(40 * x)
    point = constraints_of(monomials(np.array([300.0]), 5), [0])
    found = solve(solver, columns, target, constraints=point)
    assert_holds(point, found)
    centred = monomials((x - 300) / 20, 5)[:, 1:]
    assert rss(columns, target, found) == pytest.approx(
        np.linalg.lstsq(centred, target)[1][0], rel=1e-4
    )


def test_a_precise_target_brings_a_hidden_term_into_a_noisy_one():
    rng = np.random.default_rng(0)
    columns, truth = monomials(rng.normal(size=100), 3), np.array([0, 2, 0.01, 0])
    targets = np.outer(columns @ truth, [1, -1]) + rng.normal(size=(100, 2)) * [1e-4, 0.5]
    balance = constraints_of(np.tile(np.eye(4), 2), np.zeros(4))
    assert support_of(solve(BestSubset(), columns, targets)[:, 1]) == [1]
    found = solve(BestSubset(), columns, targets, constraints=balance)
    np.testing.assert_allclose(found, np.outer(truth, [1, -1]), rtol=1e-2)


def test_coupled_targets_are_weighted_by_their_noise():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 400, 3)
    targets = (columns @ [1, 2, 3])[:, None] + rng.normal(size=(400, 3)) * [0.01, 1, 5]
    tie = np.eye(9)[[0]] - np.eye(9)[[3]]
    solution = LeastSquares().solve(
        problem_of(columns, targets, constraints=constraints_of(tie, [0]))
    )
    weights = solution.target_weights
    np.testing.assert_allclose(weights, [100, 1, 1], rtol=0.1)
    stacked = np.kron(np.diag(weights), columns), (targets * weights).T.ravel()
    expected = reference_qp(*stacked, tie, np.zeros(1), np.zeros(1))
    np.testing.assert_allclose(solution.coefficients.T.ravel(), expected, rtol=1e-6)


def test_one_tie_among_fifty_targets():
    rng = np.random.default_rng(0)
    columns, truth = rng.normal(size=(1000, 200)), np.eye(200, 50) + np.eye(200, 50, -60)
    targets = columns @ truth + 0.01 * rng.normal(size=(1000, 50))
    tie = sparse.csr_array(([1.0, -1.0], ([0, 0], [0, 201])), shape=(1, 10_000))
    constraints = LinearConstraints(tie, np.zeros(1), np.zeros(1))
    solution = BestSubset().solve(Problem(Summary.of(columns, targets), constraints=constraints))
    assert_holds(constraints, solution.coefficients)
    np.testing.assert_allclose(solution.coefficients, truth, atol=0.003)
    assert support_of(solution.target_weights != 1) == [0, 1]


def test_a_balance_over_thousands_of_coefficients():
    rng = np.random.default_rng(0)
    columns, truth = correlated(rng, 300, 90), rng.normal(size=(90, 50))
    targets = columns @ truth + rng.normal(size=(300, 50)) * rng.uniform(0.1, 3, 50)
    matrix = np.vstack([np.tile(np.eye(90), 50)[[*range(89), 0]], np.eye(1, 4500, 89)])
    constraints = constraints_of(matrix, [0] * 90 + [10], [0] * 90 + [np.inf])
    solution = LeastSquares().solve(problem_of(columns, targets, constraints=constraints))
    assert_holds(constraints, solution.coefficients)
    assert solution.coefficients[89, 0] == 10
    # At the minimum, the gradient is a combination of the rows, which are all active.
    pulls = columns.T @ (targets - columns @ solution.coefficients) * solution.target_weights**2
    leftover = np.linalg.lstsq(matrix.T, pulls.T.ravel())[0] @ matrix - pulls.T.ravel()
    assert np.abs(leftover).max() < 1e-9 * np.abs(pulls).max()


def test_thresholding_keeps_a_small_term_that_a_large_one_is_tied_to():
    columns = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 3)))[0]
    truth = np.array([[100, 0], [1, 1], [0.5, 0]])
    tie = constraints_of([[0, 1, 0, 0, -1, 0]], [0])
    found = solve(Thresholded(0.1), columns, columns @ truth, constraints=tie)
    np.testing.assert_allclose(found, [[100, 0], [1, 1], [0, 0]])


@pytest.mark.parametrize("seed", range(4))
def test_basis_pursuit_matches_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(10, 25))
    target = columns @ (rng.random(25) * (rng.random(25) < 0.4))
    signs = constraints_of(np.eye(25), np.zeros(25), np.full(25, np.inf))
    found = solve(BasisPursuit(scale="none"), columns, target, constraints=signs)
    np.testing.assert_allclose(found, linprog(np.ones(25), A_eq=columns, b_eq=target).x, atol=1e-9)
