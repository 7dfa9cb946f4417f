"""An equation beside a table, as plain numbers in the table's own units."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import (
    Equation,
    Family,
    FitDetails,
    System,
    completed,
    deviations,
    evaluated,
    inputs,
    left_names,
    left_side,
    right_side,
    slopes_by,
)
from eqdisc.errors import EqdiscError, EqdiscWarning
from eqdisc.reporting.labels import axis_label
from eqdisc.terms import evaluate
from eqdisc.units import Unit, convert

Band = Literal["confidence", "prediction"]


@dataclass(frozen=True, eq=False)
class Observations:
    """The complete rows of a table, with the target observed and predicted in ``unit``."""

    law: Equation
    data: Dataset
    unit: Unit
    observed: Floats
    sigma: Mapping[str, Floats]
    """The declared errors of the target and of other columns, in their own units."""
    is_aside: Flags
    """The rows that the fit set aside."""
    reach: float = 3.0
    """How far beyond the other rows, in their ranges, such a row is still drawn in its place."""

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
        kept, spread = np.isin(table.row_numbers, rows.row_numbers), {}
        for name in dict.fromkeys([law.target, *filter(None, also), *law.variables]):
            own = unit if name == law.target else table.unit(name)
            given = (
                sigma
                if name == law.target and sigma is not None
                else declared_sigma(law, table, name)
            )
            if given is not None and given is not False:
                spread[name] = _deviations(given, table, own)[kept]
        observed = convert(left_side(law, rows), law.unit, unit)
        return cls(law, rows, unit, observed, spread, _is_aside(law, table, rows))

    @property
    def predicted(self) -> Floats:
        values = inputs(self.law, self.data, self.law.variables)
        return convert(right_side(self.law, self.data, values), self.law.unit, self.unit)

    @property
    def residual_sigma(self) -> Floats | None:
        """The target's error, with what the errors of the inputs add to a residual."""
        law = self.law
        parts = [self.sigma[law.target]] if law.target in self.sigma else []
        values = inputs(law, self.data, law.variables)
        for name in self.sigma.keys() & values.keys():
            sigma = convert(self.sigma[name], self.data.unit(name), law.symbol_units[name], True)
            slopes = slopes_by(law, [name], values, len(self.data))[:, 0]
            parts.append(convert(slopes * sigma, law.unit, self.unit, difference=True))
        return np.hypot.reduce(np.abs(parts), axis=0) if parts else None

    def is_far(self, *axes: Floats) -> Flags:
        """The rows set aside that would flatten all others, as a -999 does."""
        is_far = np.zeros(len(self.data), dtype=bool)
        for values in axes:
            kept = values[~self.is_aside & np.isfinite(values)]
            if len(kept):
                room = self.reach * float(np.ptp(kept))
                is_far |= (values < kept.min() - room) | (values > kept.max() + room)
        return is_far

    def column(self, name: str) -> Floats:
        return column(self.law, self.data, name)

    def label(self, prefix: str = "") -> str:
        return axis_label(f"{prefix} {self.law.target}".lstrip(), self.unit)

    def curve(self, law: Equation, points: Mapping[str, Floats]) -> Floats:
        """An equation at points given in the table's units; NaN where it is undefined."""
        values, defined, _ = self._defined(law, points)
        return np.where(defined, convert(values, law.unit, self.unit), np.nan)

    def line(self, law: Equation, points: Mapping[str, Floats]) -> Floats:
        """As ``curve`` for points in order, with a gap wherever it steps over a pole."""
        result, symbols = self.curve(law, points), self._symbols(law, self._table(points))
        for condition in (each for each in law.domain if each.relation == "!="):
            signs = np.broadcast_to(np.sign(evaluate(condition.expr, symbols)), result.shape)
            result[1:][signs[1:] * signs[:-1] < 0] = np.nan
        return result

    def band(self, points: Mapping[str, Floats], level: float, kind: Band) -> list[Floats]:
        _, defined, rows = self._defined(self.law, points)
        with warnings.catch_warnings():
            # A span beyond the data is asked for, and plain to see.
            warnings.simplefilter("ignore", EqdiscWarning)
            ends = self.law.interval(rows, level, kind)
        bounds = [np.full(len(defined), np.nan) for _ in ends]
        for bound, end in zip(bounds, ends, strict=True):
            bound[defined] = convert(end.magnitude, self.law.unit, self.unit)
        return bounds

    def _defined(
        self, law: Equation, points: Mapping[str, Floats]
    ) -> tuple[Floats, Flags, Dataset]:
        grid = self._table(points)
        symbols = self._symbols(law, grid)
        values = evaluated(law, symbols, len(grid))
        defined = np.isfinite(values)
        for condition in law.domain:
            defined &= ~condition.violated(symbols)
        return values, defined, grid.take(defined)

    def _table(self, points: Mapping[str, Floats]) -> Dataset:
        return Dataset(
            points, {name: self.data.unit(name) for name in points if self.data.has_unit(name)}
        )

    @staticmethod
    def _symbols(law: Equation, grid: Dataset) -> dict[str, Floats | float]:
        return completed(law, inputs(law, grid, law.variables), len(grid))


def needed_columns(law: Equation) -> list[str]:
    """The columns of both sides."""
    return [*law.variables, *left_names(law)]


def declared_sigma(law: Equation, table: Dataset, name: str) -> Any:
    """The sigma that a column had in the fit, or else the one that the table brings."""
    given = law.declared[name].for_table(table) if name in law.declared else None
    return table.sigma_of(name) if given is None else given


def _deviations(sigma: Any, table: Dataset, unit: Unit) -> Floats:
    """A column's own errors may be zero, for a value that is exact."""
    if isinstance(sigma, str) and sigma in table.names:
        own = table.unit(sigma) if table.has_unit(sigma) else unit
        if own.dimension == unit.dimension and (table.values(sigma) == 0).any():
            return convert(table.values(sigma), own, unit, difference=True)
    return deviations(sigma, table, unit, unit)


def _is_aside(law: Equation, table: Dataset, rows: Dataset) -> Flags:
    """Row numbers mean something only in the table that was fitted."""
    details = law.details or FitDetails(0)
    sizes = (details.rows, details.rows + len(details.outliers))
    is_fitted = len(rows) in sizes or len(table) - details.dropped in sizes
    return np.isin(rows.row_numbers, details.outliers if is_fitted else ())


def check_static(law: object) -> None:
    if isinstance(law, Family):
        raise EqdiscError(f"This plot is of one group, such as family[{next(iter(law))!r}].")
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
