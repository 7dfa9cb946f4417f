"""The second pass, over the chosen columns only: last digits, standard errors and metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Source, as_dataset
from eqdisc.equations import Metrics
from eqdisc.fitting.design import Design
from eqdisc.fitting.input_errors import corrected_for_inputs
from eqdisc.fitting.procedure import Selection
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.uncertainty import Fitted, NoiseModel, uncertainties
from eqdisc.noise import Uncertainty
from eqdisc.solvers.inference import Directions, Tally

_CHUNK_ENTRIES = 100_000
# Huber's and Tukey's usual constants keep this share of the efficiency of least squares.
_ROBUST_EFFICIENCY = 0.95


@dataclass(frozen=True, eq=False)
class Estimate:
    """The final numbers of one response."""

    support: Indices
    coefficients: Floats
    uncertainty: Uncertainty
    metrics: Metrics
    weighted_error: float
    undetermined: int


@dataclass(frozen=True, eq=False)
class Group:
    """Jointly fitted responses, each with its chosen terms and their coefficients."""

    design: Design
    responses: Sequence[int]
    supports: Sequence[Indices]
    coefficients: Floats
    directions: Directions

    def fitted(self, rows: Rows) -> list[Fitted]:
        results = []
        for index, response in enumerate(self.responses):
            columns = self.design.columns(rows, self.supports[index])
            prediction = columns @ self.coefficients[self.directions.slices[index]]
            residuals = rows.weighted(response, rows.observed[response] - prediction)
            results.append(Fitted(rows.weighted(response, columns), residuals, prediction))
        return results

    def sums(self, rows: Rows, fitted: Sequence[Fitted]) -> "_Sums":
        tally = self.directions.tally([f.columns for f in fitted], [f.residuals for f in fitted])
        metrics = []
        for response, own in zip(self.responses, fitted, strict=True):
            observed, unit = rows.observed[response], self.design.responses[response].unit
            metrics.append(Metrics.of(observed, observed - own.prediction, unit))
        return _Sums(tally, metrics)


@dataclass(frozen=True, eq=False)
class _Sums:
    tally: Tally
    metrics: Sequence[Metrics]


def estimate(selection: Selection, source: Source) -> list[Estimate]:
    """The final numbers of every response, in order."""
    procedure, found = selection.procedure, selection.scan
    groups = [
        _group(selection, responses) for responses in procedure.constraints.groups(procedure.names)
    ]
    input_factors: list[Floats | None] = [None] * len(groups)
    if procedure.input_errors:
        data = as_dataset(source)
        for index, group in enumerate(groups):
            moved, input_factors[index] = corrected_for_inputs(group, selection, data)
            groups[index] = replace(group, coefficients=moved)
    sample = found.rows.sample()
    on_sample = [group.fitted(sample) for group in groups]
    if len(sample) == found.summary.rows:
        sums = [group.sums(sample, own) for group, own in zip(groups, on_sample, strict=True)]
    elif isinstance(source, Dataset):
        sums = _sums_of_rows(groups, found.rows)
    else:
        needed = procedure.design.columns_needed(source)
        sums = reduce(_merged, source.map(partial(_sums_of_partition, groups), needed))
    estimates: dict[int, Estimate] = {}
    for parts in zip(groups, sums, on_sample, input_factors, strict=True):
        estimates |= _finished(selection, sample, *parts)
    return [estimates[response] for response in range(len(estimates))]


def _group(selection: Selection, responses: Sequence[int]) -> Group:
    design, summary = selection.procedure.design, selection.scan.summary
    supports = [selection.supports[response] for response in responses]
    positions = [design.positions(*pair) for pair in zip(responses, supports, strict=True)]
    fixed = None
    if (constraints := selection.problem.constraints) is not None:
        variables = [
            r * summary.n_columns + own for r, own in zip(responses, positions, strict=True)
        ]
        active = np.flatnonzero(constraints.active(selection.solution.coefficients))
        fixed = constraints.matrix[active][:, np.concatenate(variables)].toarray()
        fixed = fixed[fixed.any(axis=1)]
    directions = Directions(
        [summary.columns[:, own] for own in positions],
        selection.solution.target_weights[list(responses)],
        fixed,
    )
    stacked = [selection.coefficients[own, r] for r, own in zip(responses, supports, strict=True)]
    return Group(design, responses, supports, np.concatenate(stacked), directions)


def _finished(
    selection: Selection,
    sample: Rows,
    group: Group,
    sums: _Sums,
    fitted: Sequence[Fitted],
    input_factor: Floats | None,
) -> dict[int, Estimate]:
    procedure, directions = selection.procedure, group.directions
    is_declared = all(group.design.weightings[r].sigma is not None for r in group.responses)
    noise = NoiseModel(is_declared and input_factor is None, procedure.errors)
    own_sample = sample.of_responses(group.responses)
    rows = selection.scan.summary.rows
    found = uncertainties(directions, sums.tally, rows, own_sample, fitted, noise)
    coefficients = group.coefficients
    is_plain = procedure.loss == "squared" and input_factor is None and not procedure.constraints
    if is_plain and selection.solution.least_squares:
        coefficients = coefficients + directions.correction(sums.tally)
    estimates = {}
    for index, response in enumerate(group.responses):
        own, uncertainty = directions.slices[index], found[index]
        if input_factor is not None:
            uncertainty = replace(uncertainty, factor=input_factor[own], basis="uneven scatter")
        if procedure.loss != "squared":
            uncertainty = replace(uncertainty, factor=uncertainty.factor / _ROBUST_EFFICIENCY**0.5)
        estimates[response] = Estimate(
            group.supports[index],
            coefficients[own],
            uncertainty,
            sums.metrics[index],
            float(sums.tally.residual_products[index, index]),
            directions.undetermined,
        )
    return estimates


def _sums_of_partition(groups: Sequence[Group], partition: Dataset) -> list[_Sums]:
    return _sums_of_rows(groups, groups[0].design.rows(partition)[0])


def _sums_of_rows(groups: Sequence[Group], rows: Rows) -> list[_Sums]:
    height = max(1024, _CHUNK_ENTRIES // max(1, *(len(group.coefficients) for group in groups)))
    chunks = (rows.take(slice(start, start + height)) for start in range(0, len(rows) or 1, height))
    return reduce(_merged, ([g.sums(chunk, g.fitted(chunk)) for g in groups] for chunk in chunks))


def _merged(first: Sequence[_Sums], second: Sequence[_Sums]) -> list[_Sums]:
    return [
        _Sums(a.tally + b.tally, [x + y for x, y in zip(a.metrics, b.metrics, strict=True)])
        for a, b in zip(first, second, strict=True)
    ]
