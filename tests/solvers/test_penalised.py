"""Penalised and thresholded solvers against scikit-learn and optimality conditions."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn import linear_model

from eqdisc.errors import EqdiscError
from eqdisc.solvers import (
    BasisPursuit,
    ElasticNet,
    Lasso,
    Problem,
    Ridge,
    Summary,
    Thresholded,
    lasso_path,
)

from .cases import correlated, monomials, planted, problem_of, rss, solve, support_of

SCALES = {
    "norm": lambda columns: np.linalg.norm(columns, axis=0),
    "std": lambda columns: columns.std(axis=0),
    "rms": lambda columns: np.sqrt((columns**2).mean(axis=0)),
    "none": lambda columns: np.ones(columns.shape[1]),
}


def on_path(path, penalty):
    """The coefficients are linear between the knots."""
    return np.array(
        [np.interp(penalty, path.penalties[::-1], c) for c in path.coefficients[::-1].T]
    )


def reference(columns, target, l1, l2, intercept=False):
    if not l1:
        return linear_model.Ridge(l2, fit_intercept=intercept).fit(columns, target)
    options = {"fit_intercept": intercept, "tol": 1e-14, "max_iter": 10**6}
    model = linear_model.ElasticNet((l1 + l2) / len(target), l1_ratio=l1 / (l1 + l2), **options)
    return model.fit(columns, target)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("shape", [(60, 12), (15, 30)])
@pytest.mark.parametrize(("l1", "l2"), [(0.3, 0), (0.2, 0.4), (0, 0.4)])
def test_agreement_with_scikit_learn(scale, shape, l1, l2):
    rng = np.random.default_rng(1)
    columns = (correlated(rng, *shape) + 0.5) * rng.uniform(0.5, 2, shape[1])
    target, scales = planted(rng, columns, 4, 0.2)[0] + 3, SCALES[scale](columns)
    solver = ElasticNet(l1, l2, scale=scale)
    solver = Ridge(l2, scale) if not l1 else solver if l2 else Lasso(l1, scale=scale)
    expected = reference(columns / scales, target, l1, l2).coef_ / scales
    np.testing.assert_allclose(solve(solver, columns, target), expected, rtol=1e-7, atol=1e-10)
    model = reference(columns / scales, target, l1, l2, intercept=True)
    with_constant = np.column_stack([columns, np.ones(shape[0])])
    found = solve(solver, with_constant, target, unpenalised=np.arange(shape[1] + 1) == shape[1])
    np.testing.assert_allclose(
        found, [*model.coef_ / scales, model.intercept_], rtol=1e-7, atol=1e-10
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_path_has_the_knots_of_lars(seed):
    rng = np.random.default_rng(seed)
    columns = correlated(rng, 40, 15, 0.9)
    columns /= np.linalg.norm(columns, axis=0)
    target, _ = planted(rng, columns, 6, 0.3)
    alphas, _, coefficients = linear_model.lars_path(columns, target, method="lasso")
    path = lasso_path(problem_of(columns, target))
    np.testing.assert_allclose(path.penalties, 40 * alphas, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(path.coefficients, coefficients.T, rtol=1e-6, atol=1e-9)
    between = path.knots[3:5].mean()
    np.testing.assert_allclose(on_path(path, between), solve(Lasso(between), columns, target))


@pytest.mark.parametrize("seed", range(20))
def test_the_path_is_optimal_through_ties_and_dependence(seed):
    rng = np.random.default_rng(seed)
    columns = rng.integers(-1, 2, (rng.integers(3, 9), 14)).astype(float)
    target = rng.integers(-2, 3, len(columns)).astype(float)
    path = lasso_path(problem_of(columns, target), "none")
    assert path.converged
    for penalty in [*path.penalties, *rng.uniform(0, 4, 5)]:
        values = on_path(path, penalty)
        pulls = (target - columns @ values) @ columns
        assert np.abs(pulls).max() <= penalty + 1e-9
        np.testing.assert_allclose(pulls * values, penalty * np.abs(values), atol=1e-9)


def test_the_path_reaches_a_quintic_on_a_narrow_range():
    x = np.linspace(280, 320, 60)
    path = lasso_path(problem_of(monomials(x, 5), (x - 300) ** 5))
    expected = np.polynomial.polynomial.polyfromroots([300.0] * 5)
    np.testing.assert_allclose(path.coefficients[-1], expected, rtol=1e-6)


def test_a_shared_support_gives_the_group_lasso():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 50, 8)
    targets = columns[:, :3] @ rng.normal(size=(3, 2)) + 0.3 * rng.normal(size=(50, 2))
    options = {"shared_support": True, "known_noise": True}
    found = solve(Lasso(8.0, scale="none"), columns, targets, **options)
    model = linear_model.MultiTaskLasso(8 / 50, fit_intercept=False, tol=1e-13, max_iter=10**5)
    np.testing.assert_allclose(found, model.fit(columns, targets).coef_.T, rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_basis_pursuit_matches_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    columns, target = rng.normal(size=(12, 40)), rng.normal(size=12)
    halves = linprog(np.ones(80), A_eq=np.hstack([columns, -columns]), b_eq=target).x
    found = solve(BasisPursuit(scale="none"), columns, target)
    np.testing.assert_allclose(found, halves[:40] - halves[40:], atol=1e-9)


def test_basis_pursuit_with_a_tolerance_is_the_lasso_with_that_residual():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 40, 10)
    target, _ = planted(rng, columns, 3, 0.1)
    lasso = solve(Lasso(0.5), columns, target)
    tolerance = np.sqrt(rss(columns, target, lasso))
    np.testing.assert_allclose(solve(BasisPursuit(tolerance), columns, target), lasso)
    assert not solve(BasisPursuit(1e3), columns, target).any()
    with pytest.raises(EqdiscError, match=r"infeasible.*larger tolerance"):
        solve(BasisPursuit(), columns, target)


def test_thresholding_repeats_until_no_term_is_small():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 40, 12, 0.9)
    target, _ = planted(rng, columns, 4, 0.5)
    unit, used, rounds = columns / np.linalg.norm(columns, axis=0), np.arange(12), 0
    while (
        small := abs(np.linalg.lstsq(unit[:, used], target)[0]) < 0.15 * np.linalg.norm(target)
    ).any():
        used, rounds = used[~small], rounds + 1
    assert rounds > 1
    assert support_of(solve(Thresholded(0.15), columns, target)) == used.tolist()


def test_the_chosen_penalty_minimises_the_error_of_the_whole_procedure():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 60, 20) * np.exp(rng.normal(size=(60, 1)))
    target, _ = planted(rng, columns, 3, 0.5)

    def held_out_error(penalty):
        error = 0.0
        for fold in range(5):
            train = np.arange(60) % 5 != fold
            norms = np.linalg.norm(columns[train], axis=0)
            model = reference(columns[train] / norms, target[train], penalty * np.sqrt(0.8), 0)
            error += rss(columns[~train], target[~train], model.coef_ / norms)
        return error

    chosen = Lasso().solve(problem_of(columns, target)).solver.penalty
    others = [held_out_error(chosen * 10 ** (step / 10)) for step in (-6, -2, -1, 1, 2, 6)]
    assert held_out_error(chosen) < min(others)


@pytest.mark.parametrize(
    "solver", [Lasso(), Lasso(scale="std"), Ridge(), ElasticNet(), Thresholded()]
)
def test_columns_that_are_zero_or_constant_in_a_fold(solver):
    rng = np.random.default_rng(0)
    x, spike = rng.normal(size=40), np.eye(40)[0]
    columns = np.column_stack([np.ones(40), x, spike, 1 + np.eye(40)[1]])
    target = 1 + 2 * x + 0.01 * rng.normal(size=40)
    found = solve(solver, columns, target, unpenalised=np.arange(4) == 0)
    np.testing.assert_allclose(found, [1, 2, 0, 0], atol=0.05)


def test_an_omitted_penalty_needs_folds():
    with pytest.raises(EqdiscError, match="Pass the setting"):
        Lasso().solve(Problem(Summary.of(np.eye(3), np.ones(3))))


@pytest.mark.parametrize("solver", [Lasso(), Lasso(refit=True), Lasso(scale="std"), ElasticNet()])
@pytest.mark.parametrize("seed", range(3))
def test_folds_in_step_choose_as_the_exact_paths_do(solver, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    columns = np.column_stack([np.ones(90), correlated(rng, 90, 24, 0.9)])
    problem = problem_of(columns, planted(rng, columns, 5, 0.1)[0], unpenalised=np.arange(25) == 0)
    with monkeypatch.context() as patch:
        patch.setattr("eqdisc.solvers.methods.elastic_net.cross_validate", None)
        in_step = solver.solve(problem).solver
    monkeypatch.setattr("eqdisc.solvers.methods.elastic_net.lasso_scores", lambda *_: None)
    assert in_step == solver.solve(problem).solver
