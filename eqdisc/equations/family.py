"""`Family`: one form, fitted to several groups of rows."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, Unpack

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Column, Dataset, Grouping, as_one_table, column_named, table_of
from eqdisc.equations.calculation.prediction import left_names
from eqdisc.equations.files import encoding
from eqdisc.equations.parts.family_record import FamilyRecord
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.printing import families, python_source, rendering
from eqdisc.equations.publishable import Publishable
from eqdisc.equations.result import Equation, Kind
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import quantity


class Family(FamilyRecord[Equation], Publishable):
    """An immutable mapping from each group's label to its Equation. All have one form."""

    def table(self, *constants: str) -> Dataset:
        """A row for each group: its ``columns``, and these or all fitted constants, with errors."""
        columns, fitted = dict(self.columns), (*self.own, *self.shared)
        for name in constants or fitted:
            if name not in fitted:
                raise EqdiscError(f"{name!r} is not a fitted constant.{suggestion(name, fitted)}")
            shown = [law.constants[name].as_shown() for law in self.values()]
            values, errors = np.array([(own.magnitude, own.error) for own in shown]).T
            columns[name] = Column(values, shown[0].unit, sigma=errors)
        return table_of(columns)

    def covariance(self, *labels: Any) -> Floats:
        """Of the shared constants, and then the ``own`` ones of these or all groups in turn."""
        names = list(self.first.constants)
        shared, own = ([names.index(name) for name in part] for part in (self.shared, self.own))
        blocks = [self[label].covariance_factor[own] for label in labels or self]
        common = np.vstack([self.first.covariance_factor[shared], *blocks])[:, : len(shared)]
        covariance: Floats = common @ common.T
        for index, block in enumerate(blocks):
            place = slice(len(shared) + index * len(own), len(shared) + (index + 1) * len(own))
            covariance[place, place] = block @ block.T
        return covariance

    def grouping(self, table: Dataset) -> Grouping:
        """The labels of a table's rows, known here or not."""
        by = {column_named(name, table.names): self.columns[name].unit for name in self.by}
        return Grouping.of(table, by)

    def parts(self, table: Dataset) -> Iterator[tuple[Equation, Indices, Dataset]]:
        """For each label in a table: its equation, the positions of its rows, and those rows."""
        grouping = self.grouping(table)
        if (grouping.of_row < 0).any():
            raise EqdiscError(
                f"Row {table.row_numbers[grouping.of_row.argmin()] + 1} has no "
                f"{' or '.join(self.by)}, so it is in no group. Give it one, or leave it out."
            )
        for label, rows in grouping.members().items():
            yield self[label], rows, table.take(rows)

    def predict(self, data: Any) -> Any:
        """Each row by the equation that its label names, as a quantity."""
        table = as_one_table(data)
        values = np.empty(len(table))
        for law, rows, part in self.parts(table):
            values[rows] = law.predict(part).magnitude
        return quantity(values, self.first.unit)

    def interval(
        self, data: Any, level: float = 0.95, kind: Kind = "confidence"
    ) -> tuple[Any, Any]:
        """As ``Equation.interval``, for each row by its label."""
        table = as_one_table(data)
        ends = np.empty((2, len(table)))
        for law, rows, part in self.parts(table):
            ends[:, rows] = [end.magnitude for end in law.interval(part, level, kind)]
        return quantity(ends[0], self.first.unit), quantity(ends[1], self.first.unit)

    def score(self, data: Any) -> Metrics:
        """The errors on rows that hold the target too."""
        rows = self.complete(as_one_table(data))
        scores = [law.score(part) for law, _, part in self.parts(rows)]
        return reduce(add, scores) if scores else self.first.score(rows)

    def complete(self, table: Dataset) -> Dataset:
        """The rows that have a label and every value of both sides, less the groups left out."""
        law = self.first
        rows = table.respelled(law.symbol_units).complete([*law.variables, *left_names(law)])
        labels, of_row = self.grouping(rows)
        return rows.take(np.array([*(own not in self.left_out for own in labels), False])[of_row])

    def text(self, **style: Unpack[rendering.TextStyle]) -> str:
        """The formula, and under it the constants; with ``named=True`` the formula alone."""
        is_alone, style["named"] = style.get("named"), True
        formula = self.first.text(**style)
        return formula if is_alone else f"{formula}\n{families.text_table(self, style)}"

    def latex(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """The same as ``text``, for LaTeX's math mode."""
        is_alone, style["named"] = style.get("named"), True
        formula = self.first.latex(**style)
        return formula if is_alone else families.latex_with(formula, self, style)

    def latex_table(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """A booktabs table of the constants, to go with ``latex(named=True)``."""
        return families.latex_table(self, style)

    def summary(self) -> str:
        """The formula with its constants, metrics, notes and rivals."""
        return families.summary(self)

    def to_python(self) -> str:
        """The source of one standalone NumPy function for each group."""
        names = python_source.identifiers_for([f"predict_{label}" for label in self])
        return python_source.module_source(dict(zip(names.values(), self.values(), strict=True)))

    def to_json(self) -> str:
        """The text that ``save`` writes."""
        return encoding.to_json(self, {"family": encoding.family_entry(self)})

    def __repr__(self) -> str:
        return f"Family of {len(self):,} by {', '.join(self.by)}\n{self}"
