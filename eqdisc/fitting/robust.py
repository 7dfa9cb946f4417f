"""Selection and fitting that a few wild rows cannot drag."""

from dataclasses import replace

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset
from eqdisc.fitting.procedure import Procedure, Selection
from eqdisc.fitting.rows import Rows
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import squares

_MOST_ROUNDS = 30
_SMALL_TABLE = 60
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


def lone_outliers(columns: Floats, target: Floats, chance: float) -> Flags:
    """The rows that least squares on all the others rejects, worst first, at this overall chance.

    In a small table one wild row spoils every residual, so no robust scale of them can find it.
    """
    from scipy.special import stdtr

    kept = np.ones(len(target), dtype=bool)
    while kept.sum() > 0.75 * len(target):
        basis = Directions([columns[kept]]).project(0, columns[kept])
        residuals = target[kept] - basis @ (basis.T @ target[kept])
        gains = residuals**2 / np.maximum(1 - squares(basis.T), 1e-9)
        dof, total = len(residuals) - basis.shape[1] - 1, residuals @ residuals
        if dof < 2 or total <= 1e-22 * (target @ target):
            break
        statistic = np.sqrt(gains.max() * dof / max(total - gains.max(), 1e-14 * total))
        if 2 * stdtr(dof, -statistic) * len(residuals) > chance:
            break
        kept[np.flatnonzero(kept)[gains.argmax()]] = False
    return ~kept


def outliers_of_simple_fit(procedure: Procedure, rows: Rows, response: int, chance: float) -> Flags:
    """The lone outliers of a small table, judged by as many simple terms as its rows can carry."""
    if len(rows) > _SMALL_TABLE:
        return np.zeros(len(rows), dtype=bool)
    design = procedure.design
    terms = np.flatnonzero(procedure.allowed[:, response])
    terms = terms[np.argsort(design.bound.complexity[terms], kind="stable")][
        : max(2, len(rows) // 3)
    ]
    columns = rows.weighted(response, design.columns(rows, terms))
    defined = np.isfinite(columns).all(axis=0)
    return lone_outliers(
        columns[:, defined], rows.weighted(response, rows.observed[response]), chance
    )


def select_robustly(procedure: Procedure, data: Dataset) -> Selection:
    """Choose terms without the gross outliers, then fit them under the robust loss.

    Huber's loss alone lets a wild row pull with constant force, and lets it inflate the noise that
    selection measures terms against. So rows beyond the outlier limit get no weight at all.
    """
    rows = procedure.design.rows(data)[0]
    suspects = [outliers_of_simple_fit(procedure, rows, i, 0.05) for i in range(len(rows.observed))]
    inliers = ~np.any(suspects, axis=0)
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
