"""Selection and fitting that a few wild rows cannot drag."""

from dataclasses import replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.rows import Rows
from eqdisc.solvers.inference import Directions

_MOST_ROUNDS = 30
_MOST_REWEIGHTINGS = 100
_MAD_TO_DEVIATION = 1.4826
_MAD_EFFICIENCY = 0.37
_HUBER_CORNER = 1.345
_BISQUARE_REACH = 4.685


def outlier_limit(rows: int, fitted: float) -> float:
    """The robust z-score that a Gaussian table exceeds on some row about once in fifty times."""
    from scipy.special import stdtrit

    return float(stdtrit(max(_MAD_EFFICIENCY * (rows - fitted), 1.0), 1 - 0.01 / rows))


def robust_deviation(residuals: Floats) -> float:
    return _MAD_TO_DEVIATION * float(np.median(np.abs(residuals)))


def select_robustly(procedure: Procedure, data: Dataset) -> Selection:
    """Choose terms without the gross outliers, then fit them under the robust loss.

    Huber's loss alone lets a wild row pull with constant force, and lets it inflate the noise that
    selection measures terms against. So rows beyond the outlier limit get no weight at all.
    """
    rows = procedure.design.rows(data)[0]
    inliers = np.ones(len(rows), dtype=bool)
    tried = set()
    for _ in range(_MOST_ROUNDS):
        tried.add(inliers.tobytes())
        selection = procedure.times(inliers * 1.0, rows.numbers, data).select(data)
        limit = outlier_limit(len(rows), max(map(len, selection.supports)))
        following = _scores(selection, rows, inliers * 1.0) <= limit
        if following.tobytes() in tried or len(tried) == _MOST_ROUNDS:
            # Outliers that stand together mask each other until the robust loss has had its turn.
            selection = _reweighted(selection, data)
            following = inliers & (_scores(selection, rows, inliers * 1.0) <= limit)
            if following.tobytes() in tried:
                break
        inliers = following
    outliers = rows.numbers[~np.isin(rows.numbers, selection.scan.rows.numbers)]
    return replace(selection, outliers=tuple(outliers.tolist()))


def _reweighted(selection: Selection, data: Dataset) -> Selection:
    """Iteratively reweighted least squares on the rows and terms of a selection."""
    procedure, solution = selection.procedure, selection.solution
    rows = procedure.design.rows(data)[0]
    inner = replace(procedure, solver=solution.solver)
    if solution.least_squares:
        inner = procedure.on_support(selection.coefficients != 0)
    weights, latest, converged = np.ones(len(rows)), selection, False
    for _ in range(_MOST_REWEIGHTINGS):
        scores = _scores(latest, rows, None)
        if procedure.loss == "huber":
            following = _HUBER_CORNER / np.maximum(scores, _HUBER_CORNER)
        else:
            following = np.maximum(1 - (scores / _BISQUARE_REACH) ** 2, 0) ** 2
        if converged := bool(np.abs(following - weights).max() < 1e-4):
            break
        # Averaging damps the swings that a median scale can cause in small tables.
        weights = (weights + 3 * following) / 4
        latest = inner.times(weights, rows.numbers, data).select(data)
    coefficients = latest.solution.coefficients
    solution = replace(
        solution, coefficients=coefficients, converged=solution.converged and converged
    )
    return replace(selection, solution=solution)


def _scores(selection: Selection, rows: Rows, inliers: Floats | None) -> Floats:
    """Each row's largest residual over the responses, in robust standard deviations.

    Given which rows were fitted, it allows for leverage: a fitted row draws the curve to itself,
    and a row left out may lie where the curve is uncertain.
    """
    design, worst = selection.procedure.design, np.zeros(len(rows))
    for response, support in enumerate(selection.supports):
        columns = rows.weighted(response, design.columns(rows, support))
        coefficients = selection.coefficients[support, response]
        residuals = rows.weighted(response, rows.observed[response]) - columns @ coefficients
        if inliers is not None:
            summarised = selection.scan.summary.columns[:, design.positions(response, support)]
            leverage = Directions([summarised]).leverage(0, columns)
            residuals /= np.sqrt(np.maximum(1 + leverage * (1 - 2 * inliers), 1e-6))
        residuals = np.nan_to_num(residuals, nan=np.inf)
        rounding = 1e-11 * float(np.nanmedian(np.abs(columns) @ np.abs(coefficients)))
        deviation = max(robust_deviation(residuals), rounding, 1e-300)
        with np.errstate(over="ignore"):
            worst = np.maximum(worst, np.abs(residuals) / deviation)
    return worst
