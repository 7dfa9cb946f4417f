"""Which columns of a table the search may use."""

from collections.abc import Sequence

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, column_named
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting import Options, Response, default_inputs
from eqdisc.solvers.beam import orthonormal_rows
from eqdisc.units import ONE, Unit, parse_unit

MOST_INPUTS = 12
_REMOTE = 10.0


def offered(
    data: Dataset, response: Response, inputs: Sequence[str] | None, options: Options
) -> tuple[list[str], list[str]]:
    """The columns that may be inputs, and notes on the others."""
    if inputs is None:
        names, notes = default_inputs(data, [response.left.expr or response.name], options)
        return names, list(notes)
    names = list(dict.fromkeys(column_named(name, data.names) for name in list_of(inputs)))
    if shared := [name for name in names if name in response.column_units]:
        raise EqdiscError(f"{shared[0]!r} is the target, so it cannot be among the inputs.")
    return names, []


def set_aside_useless(columns: dict[str, Floats], data: Dataset) -> list[str]:
    """Remove constant columns and copies from `columns`, and say which."""
    reasons = {}
    for name, values in list(columns.items()):
        earlier = list(columns)[: list(columns).index(name)]
        dimension = data.unit(name).dimension
        for other in earlier:
            if _is_copy(values, columns[other], data.unit(other).dimension == dimension):
                reasons[name] = f"duplicates {other}"
        if np.ptp(values) <= 1e-13 * np.abs(values).max():
            reasons[name] = "is constant, so its effect is part of the fitted constants"
        if name in reasons:
            del columns[name]
    return [f"{name} was left out: it {reason}." for name, reason in reasons.items()]


def doubts_about(
    columns: dict[str, Floats], target: Floats, numbers: Indices, data: Dataset
) -> dict[str, str]:
    """The columns that would explain the target for no good reason, unless there is no other."""
    doubts = {}
    for name, values in columns.items():
        steps = np.diff(values)
        is_whole = data.unit(name) == ONE and not (values % 1).any()
        # Rows may have been dropped since they were numbered.
        if is_whole and (np.array_equal(steps, np.diff(numbers)) or _mostly_ones(steps)):
            doubts[name] = "only numbers the rows"
        elif _is_copy(values, target, scaled=False):
            doubts[name] = "duplicates the target"
    return doubts if len(doubts) < len(columns) else {}


def _mostly_ones(steps: Floats) -> bool:
    return bool(steps.min() >= 1 and np.mean(steps == 1) > 0.8)


def _is_copy(values: Floats, original: Floats, scaled: bool) -> bool:
    largest = int(np.argmax(np.abs(values[:100])))
    ratio = values[largest] / original[largest] if scaled and original[largest] else 1.0
    return all(
        np.allclose(values[rows], ratio * original[rows], rtol=1e-12, atol=0.0)
        for rows in (slice(100), slice(None))
    )


def standardised(values: Floats) -> Floats:
    scaled = values / (np.abs(values).max() or 1.0)
    return np.asarray((scaled - scaled.mean()) / (scaled.std() or 1.0))


def likeness(values: Floats, target: Floats) -> float:
    return abs(float(standardised(values) @ standardised(target))) / len(target)


def most_telling(values: Floats, target: Floats) -> list[int]:
    """Forward selection by cubics in the ranks, on the rank of the target and on its square."""
    ranks = [standardised(row.argsort().argsort().astype(float)) for row in (*values, target)]
    residuals = np.array([ranks[-1], 0.5 * standardised(ranks[-1] ** 2)])
    curves = [np.array([standardised(rank**power) for power in (1, 2, 3)]) for rank in ranks[:-1]]
    bases = dict(enumerate(map(orthonormal_rows, curves)))
    chosen = []
    for _ in range(MOST_INPUTS):
        chosen.append(max(bases, key=lambda i: float(np.sum((bases[i] @ residuals.T) ** 2))))
        basis = bases.pop(chosen[-1])
        residuals = residuals - residuals @ basis.T @ basis
    return sorted(chosen)


def is_remote(values: Floats, unit: Unit) -> bool:
    """Whether a column's zero is so far off that it may be a convention, as a calendar's is."""
    is_temperature = unit.dimension == parse_unit("K").dimension
    return bool(np.abs(values).min() > _REMOTE * np.ptp(values)) and not is_temperature
