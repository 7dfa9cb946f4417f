"""Best-subset search against exhaustive search and planted laws."""

from itertools import combinations

import numpy as np
import pytest

from eqdisc.errors import EqdiscError
from eqdisc.solvers import BestSubset, LeastSquares, Problem, Summary, rivals, subsets_by_size

from .cases import (
    constraints_of,
    correlated,
    exhaustive,
    monomials,
    planted,
    problem_of,
    rss,
    solve,
    support_of,
)


@pytest.mark.parametrize("seed", range(8))
def test_every_size_agrees_with_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    columns = correlated(rng, [40, 8][seed % 2], 10, 0.9)
    if seed % 4 > 1:
        columns[:, 9], columns[:, 8] = -2 * columns[:, 0], columns[:, 1] + columns[:, 2]
    target, _ = planted(rng, columns, 5, 0.5)
    found = subsets_by_size(problem_of(columns, target), 6)
    assert list(found) == [1, 2, 3, 4, 5, 6]
    for size, solution in found.items():
        assert solution.proved
        least = exhaustive(columns, target, size)
        assert rss(columns, target, solution.coefficients[:, 0]) == pytest.approx(least, rel=1e-6)


def test_kept_terms_count_toward_the_size():
    rng = np.random.default_rng(0)
    columns, target = correlated(rng, 30, 9), rng.normal(size=30)
    kept = np.arange(9)[:, None] >= 7
    subsets = [columns[:, [*pair, 7, 8]] for pair in combinations(range(7), 2)]
    least = min(np.linalg.lstsq(subset, target)[1][0] for subset in subsets)
    assert rss(columns, target, solve(BestSubset(4), columns, target, kept=kept)) == pytest.approx(
        least
    )
    with pytest.raises(EqdiscError, match="cannot hold the 2 terms"):
        solve(BestSubset(1), columns, target, kept=kept)


def test_the_gap_of_an_unfinished_search_is_a_true_bound():
    rng = np.random.default_rng(0)
    columns, target = correlated(rng, 40, 14, 0.9), rng.normal(size=40)
    solution = BestSubset(5, effort=0).solve(problem_of(columns, target))
    found, least = rss(columns, target, solution.coefficients[:, 0]), exhaustive(columns, target, 5)
    assert solution.proved is False
    assert 0 < found * (1 - solution.gap) <= least
    assert LeastSquares().solve(problem_of(columns, target)).proved is None


@pytest.mark.parametrize("lowest", [-1, 0])
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_random_cubics_are_recovered(lowest, noise):
    rng, recovered = np.random.default_rng(0), 0
    for _ in range(100):
        columns = monomials(rng.uniform(lowest, 1, (300, 4)) * 10 ** rng.uniform(-6, 6, 4), 3)
        target, truth = planted(rng, columns, rng.integers(1, 6), noise)
        recovered += support_of(solve(BestSubset(), columns, target)) == support_of(truth)
    assert recovered >= (95 if noise else 100)


@pytest.mark.parametrize("shape", [(3, 2), (5, 4), (12, 8), (300, 35), (20, 40)])
def test_pure_noise_rarely_buys_a_term(shape):
    rng, trials = np.random.default_rng(0), 100 if shape[1] > 10 else 400
    solver = BestSubset(effort=0.1)
    found = [
        solve(solver, rng.normal(size=shape), rng.normal(size=shape[0])) for _ in range(trials)
    ]
    assert np.mean([each.any() for each in found]) <= 0.05


@pytest.mark.parametrize(
    ("rows", "variables", "size", "noise"), [(20, 5, 5, 0), (100, 16, 8, 0.01)]
)
def test_more_terms_than_rows(rows, variables, size, noise):
    rng = np.random.default_rng(0)
    for _ in range(3):
        columns = monomials(rng.uniform(-1, 1, (rows, variables)), 3)
        target, truth = planted(rng, columns, size, noise)
        assert support_of(solve(BestSubset(), columns, target)) == support_of(truth)


@pytest.mark.parametrize("rows", [12, 200, 20_000])
@pytest.mark.parametrize(("centre", "reach", "degree"), [(300, 20, 5), (1000, 1, 2)])
def test_cancellation_neither_hides_nor_invents_terms(rows, centre, reach, degree):
    x = np.linspace(centre - reach, centre + reach, rows)
    found = solve(BestSubset(), monomials(x, degree + 1), (x - centre) ** degree + 2)
    expected = np.polynomial.polynomial.polyfromroots([centre] * degree) + 2 * np.eye(degree + 1)[0]
    np.testing.assert_allclose(found, [*expected, 0], rtol=1e-6)


def test_a_term_far_smaller_than_the_others_is_found():
    columns = monomials(np.linspace(-1, 1, 50), 4)
    found = solve(BestSubset(), columns, columns @ [1, 0, 1e-11, 0, 0])
    np.testing.assert_allclose(found, [1, 0, 1e-11, 0, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ([2], [0, 2]),
        ([3, 5], [1, 2]),
        ([0.03, 0.05, 0.07], [0.01, 0.02]),
        ([2.1, 3.9, 6.0], [0, 27.9 / 14]),
    ],
)
def test_very_few_rows(target, expected):
    columns = monomials(np.arange(1.0, len(target) + 1), 1)
    found = solve(BestSubset(), columns, np.array(target), complexity=np.array([1.0, 0.0]))
    np.testing.assert_allclose(found, expected)


def test_terms_that_are_clear_only_together():
    x = np.arange(-2.0, 3.0)
    target = 2 * x + x**2 + 0.04 * np.array([1, -4, 6, -4, 1])
    assert support_of(solve(BestSubset(), monomials(x, 3), target)) == [1, 2]


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0]])
def test_of_equal_columns_the_simplest_wins(order):
    x = np.tile([-1.0, 0.0, 1.0], 4)
    complexity = np.arange(4.0)[order]
    problem = problem_of(monomials(x, 3)[:, order], 2 * x**3, complexity=complexity)
    for solver in (BestSubset(), BestSubset(2), LeastSquares()):
        solution = solver.solve(problem)
        assert support_of(solution.coefficients) == [order.index(1)]
        assert solution.ties == (tuple(sorted([order.index(1), order.index(3)])),)


def test_declared_noise_is_trusted_unless_the_residuals_are_too_large():
    x = np.array([1.0, 2.0, 3.0])
    sharp = solve(BestSubset(), 1e3 * monomials(x, 2), 1e3 * (1 + x + x**2), known_noise=True)
    np.testing.assert_allclose(sharp, 1)
    rng = np.random.default_rng(0)
    for rows in (40, 200):
        columns = correlated(rng, rows, 30)
        target = 100 * columns[:, 0] + 5 * rng.normal(size=rows)
        assert support_of(solve(BestSubset(), columns, target, known_noise=True)) == [0]


def test_a_shared_term_may_be_clear_in_one_target_only():
    rng = np.random.default_rng(0)
    columns, truth = correlated(rng, 100, 12), np.zeros((12, 20))
    truth[1], truth[5, 0] = 1, 0.2
    targets = columns @ truth + 0.1 * rng.normal(size=(100, 20))
    found = solve(BestSubset(), columns, targets, shared_support=True)
    assert support_of(found.all(axis=1)) == support_of(found.any(axis=1)) == [1, 5]


def rival_supports(columns, target, **options):
    problem = Problem(Summary.of(columns, target), **options)
    solution = BestSubset().solve(problem)
    return support_of(solution.coefficients), rivals(problem, solution)[0]


def test_a_clear_law_has_no_rivals():
    rng = np.random.default_rng(0)
    columns = monomials(rng.uniform(-1, 1, (200, 3)), 3)
    assert rival_supports(columns, planted(rng, columns, 4, 0.01)[0])[1] == []


def test_rivals_on_a_narrow_range_are_ranked_and_obey_constraints():
    rng = np.random.default_rng(0)
    x = rng.uniform(-0.1, 0.1, 40)
    columns = np.column_stack([x, np.sin(x), -np.tan(x), x**2])
    target = x + 0.01 * rng.normal(size=40)
    chosen, found = rival_supports(columns, target)
    assert sorted(chosen + [each.support.item() for each in found]) == [0, 1, 2]
    assert 0 < found[0].excess < found[1].excess
    least = exhaustive(columns, target, 1)
    excess = (rss(columns, target, found[1].coefficients) - least) / (least / 39)
    assert found[1].excess == pytest.approx(excess)
    sign = constraints_of([[0, 0, 1, 0]], [0], [np.inf])
    chosen, [only] = rival_supports(columns, target, constraints=sign)
    assert sorted([*chosen, *only.support]) == [0, 1]


def test_an_exact_identity_makes_a_rival_of_two_terms():
    t = np.linspace(0, 5, 30)
    columns = monomials(np.column_stack([np.sin(t), np.cos(t)]), 2)
    chosen, [rival] = rival_supports(columns, np.sin(t) ** 2)
    assert chosen == [3]
    np.testing.assert_allclose(rival.coefficients, [1, 0, 0, 0, 0, -1])


def test_an_idle_term_makes_a_rival_without_it():
    rng = np.random.default_rng(0)
    columns = correlated(rng, 50, 3)
    problem = problem_of(columns, columns @ [1, 0, 2] + 0.1 * rng.normal(size=50))
    [[rival]] = rivals(problem, LeastSquares().solve(problem))
    assert rival.support.tolist() == [0, 2]
