"""The weak form and its whitening, against closed forms and dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import expm

from eqdisc.discovery.dynamics.fits.linearisation import Estimate, Linearisation, Slack
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.reading import read_runs
from eqdisc.discovery.dynamics.sides.sums import Sum, variable_term
from eqdisc.observation import weak_form


def uneven_times(seed, count=60):
    return np.cumsum(np.random.default_rng(seed).uniform(0.5, 1.5, count)) / count


@pytest.mark.parametrize("seed", range(4))
def test_rows_are_exact_for_a_polynomial_under_any_test_functions(seed):
    t = uneven_times(seed)
    x = np.polynomial.Polynomial(np.random.default_rng(seed).normal(size=8))
    fine = weak_form.flow_form(t, noise=1e-9)
    hats = weak_form.hat_functions(np.full(len(t) - 1, 0.2))
    assert hats.sum(axis=0) == pytest.approx(1)
    for form in (fine, fine.tested(hats)):
        assert form.left @ x(t) == pytest.approx(form.integral @ x.deriv()(t), abs=1e-11)


def test_the_estimate_of_the_quadrature_error_is_near_the_true_one():
    t = np.arange(60) * 0.6
    form = weak_form.flow_form(t, noise=1e-9)
    true = form.left @ np.sin(t) - form.integral @ np.cos(t)
    assert np.linalg.norm(form.error @ np.cos(t) - true) < 0.5 * np.linalg.norm(true)


@pytest.mark.parametrize("seed", range(4))
def test_the_band_is_the_dense_covariance(seed):
    form = weak_form.flow_form(uneven_times(seed, 20), noise=0.01)
    own, through = np.random.default_rng(seed).normal(size=(2, 20, 2, 3))
    rows = np.einsum("rn,nev->renv", form.left.toarray(), own)
    rows = (rows - np.einsum("rn,nev->renv", form.integral.toarray(), through)).reshape(38, -1)
    for lag, diagonal in enumerate(form.covariance(own, through)):
        assert diagonal[: 38 - lag] == pytest.approx(np.diag(rows @ rows.T, -lag), abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_whitened_squares_are_those_of_the_nearest_solution(seed):
    matrix, t = np.array([[0.0, 1.0], [-40.0, -1.0]]), uneven_times(seed, 120)
    solutions = np.array([expm(matrix * time) for time in t]).transpose(1, 0, 2)
    x, v = solutions @ [1, 0] + np.random.default_rng(seed).normal(0, [[0.02], [0.1]], (2, 120))
    runs = read_runs({"t": t, "x": x, "v": v}, "t", {})
    record = Layout(runs).record(runs.pieces)
    model = tuple(Sum((variable_term(0), variable_term(1)), row) for row in matrix)
    estimate = Estimate(model, record.smoothed, Slack(np.zeros(2), np.zeros((2, 120))))
    linear = Linearisation(record, record.fine, estimate, [0, 1])
    whitened = linear.whitener().whiten(linear.residual)[:, 0]

    roots = record.variance[:2] ** -0.5
    columns = (solutions * roots[..., None]).reshape(-1, 2)
    start, [squares], *_ = np.linalg.lstsq(columns, (np.array([x, v]) * roots).ravel())
    assert whitened @ whitened == pytest.approx(squares, rel=1e-4)
    nearest = linear.nearest_states(linear.whitener(), whitened)[:2]
    assert nearest == pytest.approx(solutions @ start, abs=1e-4)
