"""From a user's table to the arrays that the search sees.

Base units are chosen to bring the values near 1, which keeps high powers from overflowing and
leaves pure numbers as they are. Rows and columns are put in an order that follows from the values.
So units, the order of rows and the names of columns cannot change the answer.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset
from eqdisc.discovery.static.inputs import (
    MOST_INPUTS,
    is_remote,
    likeness,
    most_telling,
    offered,
    set_aside_useless,
    standardised,
)
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Response, Rows, Weighting, listed
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.units import Unit

FEWEST_ROWS = 4
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Table:
    data: Dataset
    response: Response
    weighting: Weighting
    names: tuple[str, ...]
    """The inputs, in the order of the rows of the sample. One may recur, with an origin."""
    origins: tuple[float, ...]
    """What each input is counted from, in its working unit."""
    base_logs: Mapping[str, float]
    """The logarithm of the size, in SI, of each base unit in which the sample is given."""
    space: Space
    sample: Sample
    numbers: Indices
    """The position in the original table of each row of the sample."""
    notes: tuple[str, ...]

    @cached_property
    def units(self) -> list[Unit]:
        return [self.data.unit(name).working for name in self.names]

    def scale(self, unit: Unit) -> float:
        """The size of a unit in the base units of the sample."""
        powers = unit.dimension.exponents
        return unit.scale * math.exp(-sum(self.base_logs[base] * power for base, power in powers))

    def every_row(self, variables: Iterable[int]) -> tuple[Flags, Sample]:
        """Which rows of the data are complete in some inputs, and all those rows as a sample."""
        needed = [self.names[variable] for variable in variables]
        rows, used = Rows.of(self.data, needed, [self.response], [self.weighting])
        values = used.working(self.names)
        described = zip(self.names, self.origins, self.units, strict=True)
        inputs = [(values[name] - origin) * self.scale(unit) for name, origin, unit in described]
        target = rows.observed[0] * self.scale(self.response.unit)
        sample = Sample(np.array(inputs), target, _weights(rows), resolution=self.sample.resolution)
        return np.isin(self.data.row_numbers, rows.numbers), sample


def prepare(
    data: Dataset,
    response: Response,
    inputs: Sequence[str] | None,
    weighting: Weighting,
    functions: frozenset[str],
) -> Table:
    names, notes = offered(data, response, inputs, weighting)
    rows, used = Rows.of(data, names, [response], [weighting])
    if len(rows) < FEWEST_ROWS:
        raise EqdiscError(
            f"Finding a law takes at least {FEWEST_ROWS} complete rows, but there are "
            f"{len(rows)}. Measure more, or fit a formula that you know with fit_formula."
        )
    target = rows.observed[0] * response.unit.scale
    columns = {name: rows.values[name] * data.unit(name).working.scale for name in names}
    notes += set_aside_useless(columns, target, data, response)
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
    one_sign = (low > 0) | (high < 0)
    space = Space(
        dimensions[:-1],
        dimensions[-1],
        low > 0,
        low >= 0,
        one_sign,
        functions,
        twins,
    )
    sample = Sample(
        np.ascontiguousarray(quantities[:-1]),
        quantities[-1].copy(),
        _weights(rows)[chosen],
        resolution=_last_digit(used.take(chosen), response) * scales[-1],
    )
    sizes = dict(zip(bases, base_logs.tolist(), strict=True))
    return Table(
        data,
        response,
        weighting,
        tuple(names),
        tuple(origins),
        sizes,
        space,
        sample,
        rows.numbers[chosen],
        tuple(notes),
    )


def _weights(rows: Rows) -> Floats:
    roots = rows.roots[0]
    return np.ones(len(rows)) if roots is None else roots / np.median(roots)


def _last_digit(data: Dataset, response: Response) -> float:
    """The step, in SI, of the last decimal digit that the target was recorded to; else zero."""
    if response.left.expr is not None:
        return 0.0
    values = data.values(response.name)
    first = math.floor(math.log10(np.median(np.abs(values)) or 1.0))
    for step in 10.0 ** np.arange(first, first - 9, -1):
        if np.allclose(values / step, np.round(values / step), rtol=0.0, atol=1e-4):
            return float(step * response.recorded.scale)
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
