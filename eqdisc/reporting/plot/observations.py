"""An equation beside a table, as plain numbers in the table's own units."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import Equation, System, deviations, inputs, left_side, right_side
from eqdisc.errors import EqdiscError, EqdiscWarning
from eqdisc.reporting.labels import axis_label
from eqdisc.terms import evaluate, names_in
from eqdisc.units import Unit, convert

Band = Literal["confidence", "prediction"]


@dataclass(frozen=True, eq=False)
class Observations:
    """The complete rows of a table, with the target observed and predicted in ``unit``."""

    law: Equation
    data: Dataset
    unit: Unit
    observed: Floats
    sigma: Floats | None

    @classmethod
    def of(
        cls, law: Equation, data: Any, also: Sequence[str | None] = (), sigma: Any = None
    ) -> "Observations":
        check_static(law)
        table = as_dataset(data)
        is_column = law.left.expr is None
        unit = table.unit(law.target) if is_column else law.unit
        rows = table.complete([*needed_columns(law), *filter(None, also)])
        if not len(rows):
            raise EqdiscError("No row has a value in every column that the plot needs.")
        spread = None
        if sigma is not None:
            kept = np.isin(table.row_numbers, rows.row_numbers)
            spread = deviations(sigma, table, unit, unit)[kept]
        return cls(law, rows, unit, convert(left_side(law, rows), law.unit, unit), spread)

    @property
    def predicted(self) -> Floats:
        values = inputs(self.law, self.data, self.law.variables)
        return convert(right_side(self.law, self.data, values), self.law.unit, self.unit)

    def column(self, name: str) -> Floats:
        return column(self.law, self.data, name)

    def label(self, prefix: str = "") -> str:
        return axis_label(f"{prefix} {self.law.target}".lstrip(), self.unit)

    def curve(self, law: Equation, points: Mapping[str, Floats]) -> Floats:
        """An equation at points given in the table's units; NaN where it is undefined."""
        result, defined, rows = self._defined(law, points)
        values = right_side(law, rows, inputs(law, rows, law.variables))
        result[defined] = convert(values, law.unit, self.unit)
        return result

    def line(self, law: Equation, points: Mapping[str, Floats]) -> Floats:
        """As ``curve`` for points in order, with a gap wherever it steps over a pole."""
        result, symbols = self.curve(law, points), self._symbols(law, self._table(points))
        for condition in (each for each in law.domain if each.relation == "!="):
            signs = np.broadcast_to(np.sign(evaluate(condition.expr, symbols)), result.shape)
            result[1:][signs[1:] * signs[:-1] < 0] = np.nan
        return result

    def band(self, points: Mapping[str, Floats], level: float, kind: Band) -> list[Floats]:
        blank, defined, rows = self._defined(self.law, points)
        with warnings.catch_warnings():
            # A span beyond the data is asked for, and plain to see.
            warnings.simplefilter("ignore", EqdiscWarning)
            ends = self.law.interval(rows, level, kind)
        bounds = [blank, blank.copy()]
        for bound, end in zip(bounds, ends, strict=True):
            bound[defined] = convert(end.magnitude, self.law.unit, self.unit)
        return bounds

    def _defined(
        self, law: Equation, points: Mapping[str, Floats]
    ) -> tuple[Floats, Flags, Dataset]:
        grid = self._table(points)
        symbols, defined = self._symbols(law, grid), np.ones(len(grid), bool)
        for condition in law.domain:
            defined &= ~condition.violated(symbols)
        return np.full(len(grid), np.nan), defined, grid.take(defined)

    def _table(self, points: Mapping[str, Floats]) -> Dataset:
        return Dataset(points, {name: self.data.unit(name) for name in points})

    @staticmethod
    def _symbols(law: Equation, grid: Dataset) -> dict[str, Floats | float]:
        return {**inputs(law, grid, law.variables), **law.values}


def needed_columns(law: Equation) -> list[str]:
    """The columns of both sides."""
    left = [law.target] if law.left.expr is None else sorted(names_in(law.left.expr))
    return [*law.variables, *left]


def check_static(law: object) -> None:
    if isinstance(law, System) and not any(part.left.is_dynamic for part in law.values()):
        raise EqdiscError(f"Plot one equation of a system, such as system[{next(iter(law))!r}].")
    if isinstance(law, System) or (isinstance(law, Equation) and law.left.is_dynamic):
        raise EqdiscError("Plot a dynamical system with plot.trajectories(system, run).")
    if not isinstance(law, Equation):
        raise EqdiscError(f"The first argument must be an Equation, not a {type(law).__name__}.")


def can_compare(law: Equation, data: Dataset) -> bool:
    """Whether the table holds measurements of the target that the equation can be held against."""
    if law.left.is_dynamic:
        return False
    try:
        rows = data.complete(needed_columns(law))
        return len(left_side(law, rows)) > 0
    except EqdiscError:
        return False


def column(law: Equation, data: Dataset, name: str) -> Floats:
    """A column in its own unit. Timestamps count from where they did in the fitted table."""
    if name not in law.symbol_units:
        return data.values(name)
    return convert(inputs(law, data, [name])[name], law.symbol_units[name], data.unit(name))
