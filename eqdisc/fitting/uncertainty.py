"""Choosing the kind of standard error that the residuals call for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import Constant, Equation, sensitivities
from eqdisc.fitting.procedure import Errors
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.scatter import growth_with_target, is_uneven, scatter_profile
from eqdisc.noise import ErrorBasis, Scatter, Uncertainty
from eqdisc.solvers.inference import Directions, Tally
from eqdisc.solvers.linear import squares
from eqdisc.terms import evaluate

_ROUNDING = 1e-11
# With fewer rows, errors rest on a few residuals, so a model of the scatter does better.
_ROWS_FOR_HC3 = 100


class Fitted(NamedTuple):
    """One response on some rows. ``columns`` and ``residuals`` are weighted."""

    columns: Floats
    residuals: Floats
    prediction: Floats


@dataclass(frozen=True)
class NoiseModel:
    """What the user said about the noise."""

    is_declared: bool
    errors: Errors = "auto"


def uncertainties(
    directions: Directions,
    tally: Tally,
    row_count: int,
    sample: Rows,
    fitted: Sequence[Fitted],
    noise: NoiseModel,
) -> list[Uncertainty]:
    """The uncertainty of each of some jointly fitted responses, which ``sample`` holds alone."""
    dofs = row_count - directions.fitted_counts()
    scales = np.array([1 / math.sqrt(dof) if dof > 0.01 else math.nan for dof in dofs])
    covariance = tally.residual_products * scales * scales[:, None]
    found = [
        _estimated_scatter(directions, sample, index, own)
        if noise.errors != "classical" and not noise.is_declared
        else None
        for index, own in enumerate(fitted)
    ]
    basis: ErrorBasis
    if (any(found) or noise.errors == "robust") and dofs.min() > 0.01:
        products, basis = tally.score_products, "uneven scatter"
        if noise.errors == "auto" and row_count < _ROWS_FOR_HC3 and len(found) == 1 and found[0]:
            along = directions.project(0, fitted[0].columns) * found[0].deviations[:, None]
            products = along.T @ along
        factor = directions.factor(products)
    elif noise.is_declared:
        factor, basis = directions.even_factor(np.eye(len(fitted))), "declared sigma"
    else:
        factor, basis = directions.even_factor(covariance), "even scatter"
    results = []
    for index, (own, estimated) in enumerate(zip(fitted, found, strict=True)):
        roots = sample.roots[index]
        level = 1.0 if noise.is_declared else math.sqrt(covariance[index, index])
        scatter = Scatter((level,)) if estimated is None else estimated.scatter
        if estimated is None and roots is not None:
            scatter = scatter_profile(level / roots, own.prediction, sample.values, known=True)
        dof = math.inf if basis == "declared sigma" else float(dofs[index])
        results.append(Uncertainty(factor[directions.slices[index]], dof, scatter, basis))
    return results


class _Estimated(NamedTuple):
    scatter: Scatter
    deviations: Floats
    """Of each weighted row."""


def _estimated_scatter(
    directions: Directions, sample: Rows, response: int, own: Fitted
) -> _Estimated | None:
    """How the scatter of one response varies, or None if its weights leave it even."""
    if is_rounding(own, sample.weighted(response, own.prediction)):
        return None
    roots, along = sample.roots[response], directions.project(response, own.columns)
    leverage = squares(along.T)
    is_alone = roots is None and len(directions.slices) == 1
    growth = (
        growth_with_target(along, own.residuals, sample.observed[response]) if is_alone else None
    )
    if growth is not None and len(sample) < _ROWS_FOR_HC3:
        return _Estimated(growth.scatter, growth.scatter.at({}, growth.prediction))
    if growth is None and not is_uneven(own.residuals, leverage, own.prediction, sample.values):
        return None
    sizes = own.residuals / np.maximum(1 - leverage, 1e-6)
    unweighted = sizes * np.sqrt(np.maximum(1 - leverage, 1e-6)) / (1 if roots is None else roots)
    return _Estimated(scatter_profile(unweighted, own.prediction, sample.values), sizes)


def is_rounding(fitted: Fitted, weighted_prediction: Floats) -> bool:
    """Whether the residuals are only rounding errors, which have patterns of their own."""
    size = weighted_prediction @ weighted_prediction
    return bool(fitted.residuals @ fitted.residuals <= _ROUNDING**2 * size)


def linearised(law: Equation, rows: Rows, response: int = 0) -> Fitted:
    """An equation on some rows, with a column for each constant: the slope by that constant."""
    prediction = evaluate(law.form, {**rows.values, **law.values}) + np.zeros(len(rows))
    slopes = np.nan_to_num(sensitivities(law, rows.values, len(rows)), posinf=0, neginf=0)
    residuals = rows.weighted(response, rows.observed[response] - prediction)
    return Fitted(rows.weighted(response, slopes), residuals, prediction)


def with_linearised_uncertainty(
    law: Equation, rows: Rows, noise: NoiseModel, fixed: Sequence[bool]
) -> tuple[Equation, int]:
    """An equation with errors on all but the ``fixed`` constants, given rows of one response.

    Also the number of combinations of constants that the rows do not determine at all.
    """
    free = ~np.array(fixed, dtype=bool)
    whole, sample = linearised(law, rows), rows.sample()
    some = whole if sample is rows else linearised(law, sample)
    whole, some = (own._replace(columns=own.columns[:, free]) for own in (whole, some))
    directions = Directions([whole.columns])
    tally = directions.tally([whole.columns], [whole.residuals])
    [found] = uncertainties(directions, tally, len(rows), sample, [some], noise)
    factor = np.zeros((len(free), found.factor.shape[1]))
    factor[free] = found.factor
    if directions.undetermined:
        factor[np.flatnonzero(free)[directions.is_undetermined()]] = math.nan
    constants = {
        name: Constant(old.magnitude, old.unit, math.hypot(*row), found.dof, old.exact)
        for (name, old), row in zip(law.constants.items(), factor, strict=True)
    }
    law = law.replace(constants=constants, uncertainty=replace(found, factor=factor))
    return law, directions.undetermined
