"""A table with a model's predictions beside it, as CSV or LaTeX."""

import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from eqdisc.analysis import Math, Table
from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.data import Dataset, unit_in_header
from eqdisc.equations import (
    Equation,
    Family,
    System,
    left_names,
    name_latex,
    solve_rows,
    unit_latex,
    write_atomically,
)
from eqdisc.errors import EqdiscError, EqdiscWarning
from eqdisc.reporting.plot.observations import can_compare
from eqdisc.units import ONE, Unit, convert, quantity

_FORMULA_OPENING = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class Predictions:
    """The added ``columns``: each one's numbers and unit, by name."""

    laws: tuple[Equation, ...]
    data: Dataset
    columns: Mapping[str, tuple[Floats, Unit]]
    solved_for: str | None = None
    family: Family | None = None

    @classmethod
    def of(
        cls,
        result: Equation | System | Family,
        data: Dataset,
        interval: Any = None,
        level: float = 0.95,
    ) -> "Predictions":
        if isinstance(result, Family):
            return cls._by_group(result, data, partial(cls.of, interval=interval, level=level))
        laws = tuple(result.values()) if isinstance(result, System) else (result,)
        columns = {}
        for law in laws:
            found = {"predicted": law.predict(data)}
            if interval is not None:
                found["low"], found["high"] = law.interval(data, level, interval)
            # Beside its measurements, a prediction is in their unit.
            is_beside = can_compare(law, data) and law.left.expr is None
            own = law.unit if law.left.order else law.recorded.get(law.target, law.unit)
            unit = data.unit(law.target) if is_beside else own
            for role, values in found.items():
                name = _unused(f"{_left_name(law)}_{role}", data)
                columns[name] = convert(values.magnitude, law.unit, unit), unit
        return cls(laws, data, columns)

    @classmethod
    def solving(
        cls,
        result: Equation | System | Family,
        data: Dataset,
        name: str,
        within: Any,
        interval: Any,
        level: float,
    ) -> "Predictions":
        """The equation read backwards. A row's further solutions go in further columns."""
        if isinstance(result, Family):
            solve = partial(cls.solving, name=name, within=within, interval=interval, level=level)
            return replace(cls._by_group(result, data, solve), solved_for=name)
        laws = list(result.values()) if isinstance(result, System) else [result]
        if len(laws) > 1 or laws[0].left.is_dynamic:
            raise EqdiscError("--solve needs one equation for a column, not a system or a rate.")
        (law,) = laws
        known = (n for n in (*law.variables, *left_names(law)) if n != name and n in data.names)
        sigma = {n: own for n in known if (own := data.sigma_of(n))}
        found = solve_rows(law, name, data, sigma, within, interval == "prediction")
        parts = {"solved": found.places}
        if interval is not None:
            reach = found.reach(law, level)
            parts |= {"low": found.places - reach, "high": found.places + reach}
        held = law.symbol_units[name]
        unit, columns = law.recorded.get(name, held), {}
        counts = np.bincount(found.rows, minlength=len(data))
        ranks = np.arange(len(found.rows)) - np.searchsorted(found.rows, found.rows)
        for rank, (role, values) in product(range(counts.max(initial=1)), parts.items()):
            column = np.full(len(data), np.nan)
            column[found.rows[ranks == rank]] = convert(values[ranks == rank], held, unit)
            columns[_unused(f"{name}_{role}" + f"_{rank + 1}" * (rank > 0), data)] = column, unit
        _warn_of_counts(name, law, data, counts)
        return cls((law,), data, columns, name)

    @classmethod
    def _by_group(
        cls, family: Family, data: Dataset, make: Callable[[Equation, Dataset], "Predictions"]
    ) -> "Predictions":
        columns: dict[str, tuple[Floats, Unit]] = {}
        for law, rows, part in family.parts(data):
            for name, (values, unit) in make(law, part).columns.items():
                if name not in columns:
                    columns[name] = np.full(len(data), np.nan), unit
                columns[name][0][rows] = values
        return cls((family.first,), data, columns, family=family)

    def scores(self) -> list[str]:
        """A sentence on the errors, for each target that the table holds too."""
        return [
            f"Against {law.target}: {(self.family or law).score(self.data)}"
            for law in self.laws
            if can_compare(law, self.data)
        ]

    def extrapolated(self) -> Flags:
        if self.family is not None:
            flags = np.zeros(len(self.data), dtype=bool)
            for law, rows, part in self.family.parts(self.data):
                columns = {name: (own[rows], unit) for name, (own, unit) in self.columns.items()}
                flags[rows] = Predictions((law,), part, columns, self.solved_for).extrapolated()
            return flags
        if self.solved_for is not None:
            (law,), (values, unit) = self.laws, next(iter(self.columns.values()))
            given = {name: self.data[name] for name in law.variables if name != self.solved_for}
            return law.extrapolates(given | {self.solved_for: quantity(values, unit)})
        return reduce(np.logical_or, (law.extrapolates(self.data) for law in self.laws))

    def csv(self) -> str:
        frame = self.data.to_frame()
        for header in frame.select_dtypes(exclude=["number", "datetime"]):
            frame[header] = frame[header].map(_inert)
        for name, (values, unit) in self.columns.items():
            frame[name if unit == ONE else f"{name} [{unit_in_header(unit)}]"] = values
        headers = [_inert(header) for header in frame.columns]
        return frame.to_csv(index=False, header=headers, lineterminator="\n", float_format=_exact)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, self.csv())

    def latex(self) -> str:
        """The variables and the predictions as a booktabs table."""
        given = [name for law in self.laws for name in law.variables if name != self.solved_for]
        names = dict.fromkeys(given + (left_names(self.laws[0]) if self.solved_for else []))
        columns = {name: (self.data.values(name), self.data.unit(name)) for name in names}
        columns |= self.columns
        headers = [
            Math(name, name_latex(name) + (rf"\;({unit_latex(unit)})" if unit != ONE else ""))
            for name, (_, unit) in columns.items()
        ]
        rows = zip(*(values.tolist() for values, _ in columns.values()), strict=True)
        return Table(headers, [[_cell(value) for value in row] for row in rows]).latex()


def _unused(name: str, data: Dataset) -> str:
    while name in data.names:
        name += "_new"
    return name


def _warn_of_counts(name: str, law: Equation, data: Dataset, counts: Indices) -> None:
    needed = [other for other in (*law.variables, *left_names(law)) if other != name]
    is_complete = np.isin(data.row_numbers, data.complete(needed).row_numbers)
    for amount, rows in {
        "No value": is_complete & (counts == 0),
        "More than one value": counts > 1,
    }.items():
        if rows.any():
            message = (
                f"{amount} of {name} gives the {law.target} of {rows.sum():,} of {len(data):,} "
                f"rows, first row {data.row_numbers[rows][0] + 1}. --within sets where to look."
            )
            warnings.warn(message, EqdiscWarning, stacklevel=3)


def _left_name(law: Equation) -> str:
    left = law.left
    if left.discrete:
        return f"{left.target}_next"
    power = left.order if left.order > 1 else ""
    return f"d{power}{left.target}_d{left.time}{power}" if left.order else left.target


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that opens like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA_OPENING.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _exact(value: Any) -> str:
    return repr(float(value)).removesuffix(".0")


def _cell(value: float) -> Math | None:
    """With more digits than a Table gives a float: 1000.5 and 1000.7 are different rows."""
    if math.isnan(value):
        return None
    digits, _, power = f"{value:.8g}".partition("e")
    return Math(digits, rf"{digits} \times 10^{{{int(power)}}}" if power else digits)
