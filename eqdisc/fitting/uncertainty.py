"""Choosing the kind of standard error that the residuals call for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import Constant, Equation, ErrorBasis, Scatter, Uncertainty, sensitivities
from eqdisc.fitting.procedure import Errors
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.scatter import is_uneven, scatter_profile
from eqdisc.solvers.inference import Directions, Tally
from eqdisc.terms import evaluate

_ROUNDING = 1e-11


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
    leverages = [directions.leverage(index, own.columns) for index, own in enumerate(fitted)]
    uneven = [
        noise.errors != "classical"
        and not noise.is_declared
        and not is_rounding(own, sample.weighted(index, own.prediction))
        and is_uneven(own.residuals, leverages[index], own.prediction, sample.values)
        for index, own in enumerate(fitted)
    ]
    basis: ErrorBasis
    if (any(uneven) or noise.errors == "robust") and dofs.min() > 0.01:
        factor, basis = directions.factor(tally.score_products), "uneven scatter"
    elif noise.is_declared:
        factor, basis = directions.even_factor(np.eye(len(fitted))), "declared sigma"
    else:
        factor, basis = directions.even_factor(covariance), "even scatter"
    results = []
    for index, own in enumerate(fitted):
        roots = sample.roots[index]
        level = 1.0 if noise.is_declared else math.sqrt(covariance[index, index])
        scatter = Scatter((level,))
        if uneven[index] or roots is not None:
            slack = np.sqrt(np.maximum(1 - leverages[index], 1e-6))
            sizes = own.residuals / slack if uneven[index] else np.full(len(sample), level)
            scatter = scatter_profile(
                sizes if roots is None else sizes / roots, own.prediction, sample.values
            )
        dof = math.inf if basis == "declared sigma" else float(dofs[index])
        results.append(Uncertainty(factor[directions.slices[index]], dof, scatter, basis))
    return results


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
