"""The last pass, over the chosen columns only: last digits, standard errors and metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations import Metrics
from eqdisc.estimation import Covariance, Settled, Tally
from eqdisc.fitting.library.design import Design
from eqdisc.fitting.library.treatment import WeightedTerms, segments
from eqdisc.fitting.library.trial import LibraryTrial
from eqdisc.noise import Residuals, Uncertainty
from eqdisc.solvers import Directions, column_norms, nonzero_or_one

_CHUNK_ENTRIES = 100_000


@dataclass(frozen=True, eq=False)
class FinalNumbers:
    """The final numbers of one response. Its uncertainty has the coefficients, then parameters."""

    support: Indices
    terms: WeightedTerms
    uncertainty: Uncertainty
    metrics: Metrics
    weighted_error: float
    undetermined: int


class _Sums(NamedTuple):
    tally: Tally
    metrics: Sequence[Metrics]


def finish(found: Settled[LibraryTrial]) -> list[FinalNumbers]:
    """The final numbers of each of the trial's responses."""
    trial, selection = found.trial, found.trial.selection
    procedure, directions = selection.procedure, _directions(trial)
    is_declared = all(
        noise.declared(fit).is_declared
        for noise, fit in zip(found.applied, trial.residuals, strict=True)
    )
    rows, assumptions = selection.scan.summary.rows, procedure.assumptions
    covariance = Covariance(
        directions, found.noises, found.applied, assumptions, rows, is_declared, _mixing(trial)
    )
    is_plain = selection.solution.least_squares and not (
        procedure.needs_all_rows or procedure.constraints
    )
    summed = partial(_sums, covariance, procedure.design, trial.responses, is_plain)
    if trial.is_whole:
        fits = [_of_coefficients(*pair) for pair in zip(trial.residuals, trial.sums, strict=True)]
        measured = (
            [own.residuals(trial.rows, i) for i, own in enumerate(trial.sums)]
            if procedure.input_errors
            else fits
        )
        sums = summed(fits, measured)
    else:
        design = trial.plain.design
        visit = partial(_sums_of_partition, summed, covariance, design, trial.sums)
        sums = reduce(
            _merged, filter(None, trial.source.map(visit, design.columns_needed(trial.source)))
        )
    correction = (
        directions.correction(sums.tally.gradient) if is_plain else np.zeros(len(directions.basis))
    )
    estimates = []
    for index, uncertainty in enumerate(covariance.uncertainties(sums.tally, trial.residuals)):
        own, undetermined = trial.sums[index], directions.undetermined
        if own.parameters:
            uncertainty, undetermined = _with_parameters(covariance, index, trial, uncertainty)
        estimates.append(
            FinalNumbers(
                selection.supports[trial.responses[index]],
                replace(own, coefficients=own.coefficients + correction[directions.slices[index]]),
                uncertainty,
                sums.metrics[index],
                float(sums.tally.residual_products[index, index]),
                undetermined,
            )
        )
    return estimates


def _directions(trial: LibraryTrial) -> Directions:
    selection, responses = trial.selection, trial.responses
    design, summary = selection.procedure.design, selection.scan.summary
    is_free = selection.problem.constraints is None and not design.bound.parameters
    if is_free and trial.is_whole and len(responses) == 1 and not design.is_altered:
        return trial.residuals[0].directions
    positions = [design.positions(index, selection.supports[index]) for index in responses]
    fixed = None
    if (constraints := selection.problem.constraints) is not None:
        variables = [
            r * summary.n_columns + own for r, own in zip(responses, positions, strict=True)
        ]
        active = np.flatnonzero(constraints.active(selection.solution.coefficients))
        fixed = constraints.matrix[active][:, np.concatenate(variables)].toarray()
        fixed = fixed[fixed.any(axis=1)]
    columns = [summary.columns[:, own] for own in positions]
    if any(noise.pulls is not None for noise in trial.applied):
        # The errors of a robust fit are those of least squares on its rows.
        pairs = zip(trial.applied, trial.residuals, trial.sums, strict=True)
        columns = [
            replace(n, pulls=None).whitener(fit)(fit.slopes[: len(own.terms)]).T
            for n, fit, own in pairs
        ]
    return Directions(columns, selection.solution.target_weights[list(responses)], fixed)


def _mixing(trial: LibraryTrial) -> Floats | None:
    if len(trial.responses) == 1:
        return None
    residuals = np.array(
        [noise.weighed(fit).raw for noise, fit in zip(trial.applied, trial.residuals, strict=True)]
    ).T
    residuals /= nonzero_or_one(column_norms(residuals))
    return residuals.T @ residuals


def _of_coefficients(fit: Residuals, own: WeightedTerms) -> Residuals:
    return replace(fit, slopes=fit.slopes[: len(own.terms)]) if own.parameters else fit


def _with_parameters(
    covariance: Covariance, index: int, trial: LibraryTrial, fixed: Uncertainty
) -> tuple[Uncertainty, int]:
    """Each response's errors from its own rows alone, which is on the safe side."""
    fit, noise, applied = (
        trial.residuals[index],
        covariance.noises[index],
        covariance.applied[index],
    )
    # Only a coefficient that constraints hold has no error at all.
    is_held = ~fixed.factor.any(axis=1) & (not fit.is_exact)
    held = np.eye(len(fixed.factor), len(fit.slopes))[is_held]
    directions = Directions([applied.whitener(fit)(fit.slopes).T], fixed=held)
    alone = replace(
        covariance, directions=directions, noises=[noise], applied=[applied], mixing=None
    )
    return alone.of(fit), directions.undetermined


def _sums(
    covariance: Covariance,
    design: Design,
    responses: Sequence[int],
    with_gradient: bool,
    fits: Sequence[Residuals],
    measured: Sequence[Residuals],
) -> _Sums:
    """``measured`` predicts at the inputs as they were measured, and not at the nearest points."""
    metrics = []
    for response, fit, noise in zip(responses, measured, covariance.applied, strict=True):
        kept = fit.take(noise.keeps(fit.numbers)) if noise.aside else fit
        unit = design.responses[response].unit
        metrics.append(Metrics.of(kept.observed, kept.observed - kept.prediction, unit))
    return _Sums(covariance.tally(fits, with_gradient), metrics)


def _sums_of_partition(
    summed: "partial[_Sums]",
    covariance: Covariance,
    design: Design,
    sums: Sequence[WeightedTerms],
    data: Dataset,
) -> _Sums | None:
    rows, width = design.rows(data)[0], max(1, *(len(own.terms) for own in sums))
    rows = rows.take(covariance.applied[0].keeps(rows.numbers))
    correlation = next(
        (noise.correlation for noise in covariance.noises if noise.correlation), None
    )
    total = None
    for chunk in segments(rows, correlation, max(1024, _CHUNK_ENTRIES // width), width):
        fits = [own.residuals(chunk, index) for index, own in enumerate(sums)]
        total = summed(fits, fits) if total is None else _merged(total, summed(fits, fits))
    return total


def _merged(first: _Sums, second: _Sums) -> _Sums:
    metrics = [a + b for a, b in zip(first.metrics, second.metrics, strict=True)]
    return _Sums(first.tally + second.tally, metrics)
