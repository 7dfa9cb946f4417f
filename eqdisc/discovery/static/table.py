"""From a user's table to the arrays that the search sees.

Base units are chosen to bring the values near 1, which keeps high powers from overflowing and
leaves pure numbers as they are. Rows and columns are put in an order that follows from the values.
So units, the order of rows and the names of columns cannot change the answer.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.discovery.static.inputs import (
    MOST_INPUTS,
    doubts_about,
    is_remote,
    likeness,
    most_telling,
    offered,
    set_aside_useless,
    standardised,
)
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Declared, Options, Response, Rows, input_deviations, listed
from eqdisc.search.measurements import Measurements, variable_name
from eqdisc.search.prior import kind_of
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.units import Unit

FEWEST_ROWS = 4
MOST_ROWS = 20_000
_GAP = 20
"""How many usual steps between rows make a gap about zero, and not a chance."""
_FEWEST_STEPS = 20
"""A target with fewer distinct levels is a count or a class, and was not rounded."""


@dataclass(frozen=True)
class SearchTable:
    data: Dataset
    response: Response
    names: tuple[str, ...]
    """The inputs, in the order of the rows of the sample. One may recur, with an origin."""
    origins: tuple[float, ...]
    """What each input is counted from, in its working unit."""
    base_logs: Mapping[str, float]
    """The logarithm of the size, in SI, of each base unit in which the sample is given."""
    space: Space
    rows: Measurements
    notes: tuple[str, ...]
    doubtful: tuple[str, ...]
    """The columns that were left out for only numbering the rows, or for copying the target."""
    input_deviations: Mapping[str, Floats]
    """The declared errors of inputs, by the names and in the row order that forms use."""
    taken: frozenset[str] = frozenset()
    """Names that no constant may have, besides those of the columns."""

    @cached_property
    def units(self) -> list[Unit]:
        return [self.data.unit(name).working for name in self.names]

    def scale(self, unit: Unit) -> float:
        """The size of a unit in the base units of the sample."""
        powers = unit.dimension.exponents
        return unit.scale * math.exp(-sum(self.base_logs[base] * power for base, power in powers))


def prepare(
    data: Dataset,
    response: Response,
    inputs: Sequence[str] | None,
    options: Options,
    functions: frozenset[str],
    admitted: Collection[str] = (),
) -> SearchTable:
    names, notes = offered(data, response, inputs, options)
    declared = Declared.of(data, [response], names, options)
    [weighting] = declared.weightings
    rows, used = Rows.of(data, names, [response], [weighting])
    if len(rows) < FEWEST_ROWS:
        raise EqdiscError(
            f"Finding a law takes at least {FEWEST_ROWS} complete rows, but there are "
            f"{len(rows)}. Measure more, or fit a formula that you know with fit_formula."
        )
    target = rows.observed[0] * response.unit.scale
    columns = {name: rows.values[name] * data.unit(name).working.scale for name in names}
    notes += set_aside_useless(columns, data)
    doubts = {} if inputs is not None else doubts_about(columns, target, rows.numbers, data)
    doubtful = [name for name in doubts if name not in admitted]
    notes += [
        f"{name} was left out: it {doubts[name]}. Name it in inputs to use it." for name in doubtful
    ]
    columns = {name: values for name, values in columns.items() if name not in doubtful}
    if not columns:
        raise EqdiscError(
            f"No column can explain {response.name!r}. {' '.join(notes)} "
            "A law needs at least one other numeric column that varies.".replace("  ", " ")
        )
    names = sorted(columns, key=lambda name: -round(likeness(columns[name], target), 9))
    values = np.array([columns[name] for name in names])
    chosen = _canonical_rows(values, target)
    if len(names) > MOST_INPUTS:
        kept = most_telling(values[:, chosen], target[chosen])
        left_out = listed([name for index, name in enumerate(names) if index not in kept])
        notes.append(
            f"Only the {MOST_INPUTS} columns that tell most about {response.name} were searched, "
            f"not {left_out}. Choose others with inputs=[...]."
        )
        names, values = [names[index] for index in kept], values[kept]
    origins = [0.0] * len(names)
    twins = {}
    for name in [name for name in names if is_remote(rows.values[name], data.unit(name))][:2]:
        twins[names.index(name)] = len(names)
        names.append(name)
        origins.append(float(rows.values[name].min()))
        counted = (rows.values[name] - origins[-1]) * data.unit(name).working.scale
        values = np.vstack([values, counted])
    units = [*(data.unit(name).working for name in names), response.unit]
    bases, dimensions = _dimensions(units)
    quantities = np.vstack([values, target])
    typical = [
        np.log(np.median(np.abs(q[q != 0]))) if q.any() else 0.0 for q in quantities[:, chosen]
    ]
    base_logs = np.linalg.lstsq(dimensions, typical)[0]
    scales = np.exp(-dimensions @ base_logs)
    quantities = quantities[:, chosen] * scales[:, None]
    low, high = values.min(axis=1), values.max(axis=1)
    # Rows that merely straddle zero would come far closer to it than this.
    gap = np.abs(values).min(axis=1) * len(target) > _GAP * np.median(np.abs(values), axis=1)
    clear_of_zero = (low > 0) | (high < 0) | (gap & (len(target) > 10 * _GAP))
    space = Space(
        dimensions[:-1],
        dimensions[-1],
        low > 0,
        low >= 0,
        clear_of_zero,
        np.asarray(values.all(axis=1)),
        functions,
        twins,
        tuple(map(kind_of, units[:-1])),
        kind_of(response.unit),
    )
    roots, deviations = rows.roots[0], input_deviations(declared.input_errors, used)
    sample = Sample(
        np.ascontiguousarray(quantities[:-1]),
        quantities[-1].copy(),
        np.ones(len(chosen)) if roots is None else roots[chosen] / scales[-1] / response.unit.scale,
        resolution=_last_digit(used.take(chosen), response) * scales[-1],
    )
    sizes = dict(zip(bases, base_logs.tolist(), strict=True))
    return SearchTable(
        data,
        response,
        tuple(names),
        tuple(origins),
        sizes,
        space,
        Measurements(sample, rows.numbers[chosen], roots is not None, weighting.sigma is not None),
        tuple(Note.of(note, "excluded") for note in notes),
        tuple(doubtful),
        {
            variable_name(v): deviations[name][np.sort(chosen)] * units[v].scale * scales[v]
            for v, name in enumerate(names)
            if name in deviations
        },
    )


def _last_digit(data: Dataset, response: Response) -> float:
    """The step, in SI, of the last decimal digit that the target was recorded to; else zero."""
    if response.left.expr is not None:
        return 0.0
    values = data.values(response.name)
    first = math.floor(math.log10(np.median(np.abs(values)) or 1.0))
    for step in 10.0 ** np.arange(first, first - 9, -1):
        if np.allclose(values / step, np.round(values / step), rtol=0.0, atol=1e-4):
            return float(step * response.recorded.scale * (np.ptp(values) >= _FEWEST_STEPS * step))
    return 0.0


def _canonical_rows(values: Floats, target: Floats) -> Indices:
    """Rows in an order set by their values: all, or an even selection with each column's ends."""
    inputs_key = np.zeros(len(target))
    for index, column in enumerate(values):
        inputs_key += np.exp(index / np.pi) * np.pi * standardised(column)
    key = inputs_key + standardised(target)
    order = np.argsort(key)
    # Exact repeats are no evidence against a curve that merely passes through every point.
    repeats = np.append(False, np.diff(key[order]) == 0)
    if repeats.any() and FEWEST_ROWS <= (~repeats).sum() == len(np.unique(inputs_key)):
        order = order[~repeats]
    if len(order) <= MOST_ROWS:
        return order
    chosen = np.zeros(len(order), dtype=bool)
    chosen[np.linspace(0, len(order) - 1, MOST_ROWS).astype(int)] = True
    ordered = values[:, order]
    chosen[ordered.argmin(axis=1)] = chosen[ordered.argmax(axis=1)] = True
    return order[chosen]


def _dimensions(units: Sequence[Unit]) -> tuple[list[str], Floats]:
    """The base dimensions, and their exponents in each unit."""
    exponents = [dict(unit.dimension.exponents) for unit in units]
    bases = sorted({base for own in exponents for base in own}) or [""]
    return bases, np.array([[float(own.get(base, 0)) for base in bases] for own in exponents])
