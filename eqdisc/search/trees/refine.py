"""Fits the constants of one expression, in about a millisecond.

Levenberg–Marquardt on the normal equations, with the root's coefficients solved exactly at each
step (variable projection). It ranks thousands of candidates; the few that are returned to the user
are fitted again by `fit_formula`, which is slower and more careful.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from eqdisc.arrays import Floats
from eqdisc.search.trees.program import TreeProgram
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.tree import Sum

RIDGE = 1e-14


@dataclass(frozen=True, eq=False)
class TreeFit:
    program: TreeProgram
    sample: Sample
    values: Floats
    residual: Floats
    """Weighted, as are the sum of its squares and the Jacobian."""
    squares: float

    @cached_property
    def model(self) -> Sum:
        return self.program.model(self.values)

    @cached_property
    def jacobian(self) -> Floats:
        """Reading this also leaves the values and slopes of this fit on the program's nodes."""
        self.program.predict(self.values)
        return finite(self.program.jacobian(self.values, self.sample.weights))

    @cached_property
    def covariance(self) -> Floats:
        gram, norms = _scaled_gram(self.jacobian)
        inverse = np.linalg.inv(gram + 10 * RIDGE * np.eye(len(gram)))
        variance = self.sample.variance(self.squares, len(self.values))
        return np.asarray(variance * inverse / norms / norms[:, None])

    @property
    def prediction(self) -> Floats:
        return self.sample.target - self.residual / self.sample.weights


def finite(values: Floats) -> Floats:
    """`values` with zero in place of infinities and NaN."""
    return values if math.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0.0)


def refine(model: Sum, sample: Sample, steps: int = 12, tolerance: float = 1e-3) -> TreeFit | None:
    """The least-squares fit nearest to `model`, or None if it is undefined on some row.

    It stops when a step would remove less than `tolerance` of the sum of squares. Steps that at
    least halve that sum are not counted, so that an exact law is always followed to the end.
    """
    program = TreeProgram(model, sample.columns)
    linear = [term.slot for term in program.root.terms if term.slot >= 0]
    fit = _project(program, sample, program.start.copy(), linear)
    if fit is None or len(linear) == len(fit.values):
        return fit
    damped = np.ones(len(fit.values))
    damped[linear] = 0.0
    damping = 1e-9
    while steps > 0 and fit.squares > 1e-4 * sample.rounding:
        jacobian = finite(program.jacobian(fit.values, sample.weights))
        gram, norms = _scaled_gram(jacobian)
        gradient = jacobian @ fit.residual / norms
        for _ in range(6):
            step = _solve(gram, gradient, damping * damped + RIDGE)
            if not step @ gradient > tolerance * fit.squares:
                return fit
            trial = _project(program, sample, fit.values + step / norms, linear)
            if trial and trial.squares < fit.squares:
                break
            damping = max(30 * damping, _damping_that_halves(gram, step, damped))
        else:
            return fit
        assert trial
        steps -= trial.squares > 0.5 * fit.squares
        fit, damping = trial, damping / 10
    return fit


def _damping_that_halves(gram: Floats, step: Floats, damped: Floats) -> float:
    """The curvature along a failed step; less damping than this would hardly change it."""
    return float(step @ gram @ step) / (float((step * step) @ damped) + 1e-300)


def _project(
    program: TreeProgram, sample: Sample, values: Floats, linear: list[int]
) -> TreeFit | None:
    """Complete `values` with the best coefficients for the terms of the root."""
    residual = sample.weighted_target
    columns = []
    for term, product in zip(program.root.terms, program.products(values), strict=True):
        if term.slot >= 0:
            columns.append(sample.weights * product)
        else:
            residual = residual - term.coefficient * sample.weights * product
    if len(columns) == 1:
        values[linear[0]] = coefficient = (columns[0] @ residual) / (columns[0] @ columns[0])
        residual = residual - coefficient * columns[0]
    elif columns:
        design = np.array(columns)
        gram, norms = _scaled_gram(design)
        values[linear] = 0.0
        # The second pass wins back the digits that the normal equations lose.
        for _ in range(2):
            correction = _solve(gram, design @ residual / norms, RIDGE) / norms
            values[linear] += correction
            residual = residual - correction @ design
    squares = float(residual @ residual)
    return TreeFit(program, sample, values, residual, squares) if math.isfinite(squares) else None


def _scaled_gram(rows: Floats) -> tuple[Floats, Floats]:
    gram = rows @ rows.T
    norms = np.sqrt(gram.diagonal()) + 1e-150
    return gram / norms / norms[:, None], norms


def _solve(gram: Floats, right: Floats, diagonal: Floats | float) -> Floats:
    matrix = gram.copy()
    matrix.flat[:: len(matrix) + 1] += diagonal
    _, solution, failed = dposv(matrix, right, overwrite_a=True)
    return np.full(len(right), np.nan) if failed else np.asarray(solution)
