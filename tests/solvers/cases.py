"""Planted problems and independent references for the solver tests."""

from itertools import combinations, combinations_with_replacement

import clarabel
import numpy as np
from scipy import sparse

from eqdisc.solvers import LinearConstraints, Problem, Summary, fold_pairs


def monomials(variables, degree):
    variables = variables.reshape(len(variables), -1)
    indices = range(variables.shape[1])
    factors = [f for d in range(degree + 1) for f in combinations_with_replacement(indices, d)]
    return np.column_stack([variables[:, list(f)].prod(axis=1) for f in factors])


def correlated(rng, rows, width, correlation=0.6):
    shared = np.sqrt(correlation) * rng.normal(size=(rows, 1))
    return shared + np.sqrt(1 - correlation) * rng.normal(size=(rows, width))


def planted(rng, columns, size, noise):
    """A target of ``size`` terms of like strength, with noise as a share of its RMS."""
    truth = np.zeros(columns.shape[1])
    support = rng.choice(len(truth), size, replace=False)
    strengths = rng.uniform(0.5, 2, size) * rng.choice([-1, 1], size)
    truth[support] = strengths / np.sqrt((columns[:, support] ** 2).mean(axis=0))
    clean = columns @ truth
    return clean + noise * np.sqrt((clean**2).mean()) * rng.normal(size=len(clean)), truth


def problem_of(columns, targets, **options):
    def folds():
        count = min(5, len(columns))
        return fold_pairs([Summary.of(columns[i::count], targets[i::count]) for i in range(count)])

    return Problem(Summary.of(columns, targets), folds=folds, **options)


def solve(solver, columns, targets, **options):
    """The coefficients, in the shape that the targets suggest."""
    coefficients = solver.solve(problem_of(columns, targets, **options)).coefficients
    return coefficients[:, 0] if targets.ndim == 1 else coefficients


def support_of(coefficients):
    return np.flatnonzero(coefficients).tolist()


def constraints_of(matrix, lower, upper=None):
    upper = lower if upper is None else upper
    return LinearConstraints(sparse.csr_array(np.array(matrix, float)), lower, upper)


def rss(columns, target, coefficients):
    return float(((target - columns @ coefficients) ** 2).sum())


def exhaustive(columns, target, size):
    """The least RSS over all subsets of a size."""
    subsets = (columns[:, subset] for subset in combinations(range(columns.shape[1]), size))
    return min(rss(some, target, np.linalg.lstsq(some, target)[0]) for some in subsets)


def reference_qp(columns, target, matrix, lower, upper, l1=0.0, l2=0.0):
    """Minimise ½ RSS + Σ l1·|θ| + ½ Σ l2·θ² over θ = u − v with u, v ≥ 0; None if infeasible."""
    width = columns.shape[1]
    both = np.hstack([np.eye(width), -np.eye(width)])
    hessian = both.T @ (columns.T @ columns + np.eye(width) * l2) @ both
    slope = -target @ columns @ both + np.tile(l1 * np.ones(width), 2)
    rows, equal = np.asarray(matrix) @ both, lower == upper
    above, below = ~equal & np.isfinite(upper), ~equal & np.isfinite(lower)
    stacked = np.vstack([rows[equal], rows[above], -rows[below], -np.eye(2 * width)])
    bounds = np.concatenate([upper[equal], upper[above], -lower[below], np.zeros(2 * width)])
    cones = [clarabel.ZeroConeT(equal.sum()), clarabel.NonnegativeConeT(len(bounds) - equal.sum())]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    triangle, stacked = sparse.csc_array(np.triu(hessian)), sparse.csc_array(stacked)
    result = clarabel.DefaultSolver(triangle, slope, stacked, bounds, cones, settings).solve()
    return None if "Infeasible" in str(result.status) else both @ result.x


def random_constraints(rng, width, count):
    """Sparse equalities, bounds and ranges that some point meets."""
    matrix = np.zeros((count, width))
    for row in matrix:
        used = rng.choice(width, rng.integers(1, 4), replace=False)
        row[used] = rng.choice([-2.0, -1.0, 1.0, 0.3], len(used))
    centre = matrix @ (rng.integers(-2, 3, width) * (rng.random(width) < 0.4))
    kinds = rng.integers(0, 5, count)
    lower = centre - np.array([0, 0, np.inf, 0.5, 0.2])[kinds]
    upper = centre + np.array([0, np.inf, 0, 0.5, np.inf])[kinds]
    return matrix, lower, upper


def assert_holds(constraints, coefficients):
    flat = coefficients.T.ravel()
    values, slack = constraints.matrix @ flat, 1e-12 * (abs(constraints.matrix) @ np.abs(flat))
    assert (values >= constraints.lower - slack).all()
    assert (values <= constraints.upper + slack).all()
