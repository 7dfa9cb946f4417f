"""A table with a model's predictions beside it, as CSV or LaTeX."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np

from eqdisc.analysis import Math, Table
from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset, unit_in_header
from eqdisc.equations import Equation, System, name_latex, unit_latex, write_atomically
from eqdisc.reporting.plot.observations import can_compare
from eqdisc.units import ONE, Unit, convert

_FORMULA_OPENING = re.compile(r"\s*[=+@-]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class Predictions:
    """The added ``columns``: each one's numbers and unit, by name."""

    laws: tuple[Equation, ...]
    data: Dataset
    columns: Mapping[str, tuple[Floats, Unit]]

    @classmethod
    def of(
        cls, result: Equation | System, data: Dataset, interval: Any = None, level: float = 0.95
    ) -> "Predictions":
        laws = tuple(result.values()) if isinstance(result, System) else (result,)
        columns = {}
        for law in laws:
            found = {"predicted": law.predict(data)}
            if interval is not None:
                found["low"], found["high"] = law.interval(data, level, interval)
            # Beside its measurements, a prediction is in their unit.
            is_beside = can_compare(law, data) and law.left.expr is None
            unit = data.unit(law.target) if is_beside else law.unit
            for role, values in found.items():
                name = f"{_left_name(law)}_{role}"
                while name in data.names:
                    name += "_new"
                columns[name] = convert(values.magnitude, law.unit, unit), unit
        return cls(laws, data, columns)

    def scores(self) -> list[str]:
        """A sentence on the errors, for each target that the table holds too."""
        return [
            f"Against {law.target}: {law.score(self.data)}"
            for law in self.laws
            if can_compare(law, self.data)
        ]

    def extrapolated(self) -> Flags:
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
        names = dict.fromkeys(name for law in self.laws for name in law.variables)
        columns = {name: (self.data.values(name), self.data.unit(name)) for name in names}
        columns |= self.columns
        headers = [
            Math(name, name_latex(name) + (rf"\;({unit_latex(unit)})" if unit != ONE else ""))
            for name, (_, unit) in columns.items()
        ]
        rows = zip(*(values.tolist() for values, _ in columns.values()), strict=True)
        return Table(headers, [[_cell(value) for value in row] for row in rows]).latex()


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
