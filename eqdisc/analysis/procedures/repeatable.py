"""A way from rows to equations that can be repeated on folds and resamples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from eqdisc.analysis.region import predicted
from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, column_named
from eqdisc.equations import Equation, Note
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting import (
    Declared,
    Procedure,
    Response,
    Rows,
    Split,
    Target,
    Weighting,
    default_inputs,
    run,
)
from eqdisc.units import split_quantity

_BY_ROW = ("sigma", "weights", "input_sigma")


@dataclass(frozen=True, eq=False)
class Repeatable(ABC):
    """
    Attributes:
        variables: The columns that its equations may use.
        notes: What it left out when it was planned.
    """

    responses: Sequence[Response]
    weightings: Sequence[Weighting]
    variables: Sequence[str]
    notes: Sequence[Note]

    @abstractmethod
    def equations(self, data: Dataset, split: Split) -> list[Equation]:
        """One for each response. ``split`` is for choosing a penalty that was omitted."""

    def rows(self, data: Dataset) -> tuple[Rows, Dataset]:
        return Rows.of(data, self.variables, self.responses, self.weightings)

    def predicted(self, law: Equation, rows: Rows) -> Floats:
        """On rows that the equation was not fitted to."""
        return predicted(law, rows.values, len(rows))

    def for_parts_of(self, data: Dataset) -> Self:
        """Less any choice that these rows forbid, but which a part of them might allow."""
        return self


@dataclass(frozen=True, eq=False)
class LibraryFit(Repeatable):
    """``fit``, planned once."""

    procedure: Procedure

    @classmethod
    def of(cls, procedure: Procedure) -> "LibraryFit":
        design = procedure.design
        return cls(
            design.responses, design.weightings, design.variables, procedure.notes, procedure
        )

    def equations(self, data: Dataset, split: Split) -> list[Equation]:
        return run(replace(self.procedure, split=split), data)

    def for_parts_of(self, data: Dataset) -> Self:
        return replace(self, procedure=without_undefined(self.procedure, data))


@dataclass(frozen=True, eq=False)
class CalledFit(Repeatable):
    """``fit_formula``, ``discover`` or any function like them, called anew on each set of rows.

    Attributes:
        table: The rows that arrays among the options refer to.
        law: Its result on that table.
    """

    function: Callable[..., Equation]
    target: Target
    options: Mapping[str, Any]
    table: Dataset
    law: Equation

    @classmethod
    def of(
        cls, function: Callable[..., Equation], table: Dataset, target: Target, options: Any
    ) -> "CalledFit":
        law, response = function(table, target, **options), Response.of(table, target)
        if not isinstance(law, Equation):
            raise EqdiscError(f"The function returned {type(law).__name__}, not an Equation.")
        offered = list_of(options.get("inputs"))
        if not {"formula", "form", "inputs"} & options.keys():
            offered = default_inputs(table, [target], options).names
        names = {*law.variables, *(column_named(name, table.names) for name in offered)}
        variables = [name for name in table.names if name in names]
        declared = Declared.of(table, [response], table.names, options)
        return cls(
            [response], declared.weightings, variables, (), function, target, options, table, law
        )

    @property
    def is_search(self) -> bool:
        return "formula" not in self.options

    def equations(self, data: Dataset, split: Split) -> list[Equation]:
        if data is self.table:
            return [self.law]
        return [self.function(data, self.target, **self.options_for(data))]

    def options_for(self, data: Dataset) -> dict[str, Any]:
        """The options, with each array cut to some rows of the table."""
        positions = np.zeros(self.table.row_numbers.max() + 1, np.intp)
        positions[self.table.row_numbers] = np.arange(len(self.table))
        return {
            name: _taken(value, positions[data.row_numbers]) if name in _BY_ROW else value
            for name, value in self.options.items()
        }


def without_undefined(procedure: Procedure, data: Dataset) -> Procedure:
    """The procedure less the terms that some row forbids."""
    design, allowed = procedure.design, procedure.allowed.copy()
    allowed[list(design.undefined_terms(design.rows(data)[0]))] = False
    return replace(procedure, allowed=allowed)


def _taken(given: Any, positions: Indices) -> Any:
    if isinstance(given, Mapping):
        return {name: _taken(own, positions) for name, own in given.items()}
    if isinstance(given, list | tuple):
        return [given[position] for position in positions]
    numbers, unit = split_quantity(given)
    if not np.ndim(numbers):
        return given
    return np.asarray(given)[positions] if unit is None else given[positions]
