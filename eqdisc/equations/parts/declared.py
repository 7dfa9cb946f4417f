"""The errors that were declared for a column, kept so that plots can show them."""

from typing import Any, NamedTuple

import numpy as np

from eqdisc.data import Dataset, Source
from eqdisc.units import Unit, parse_quantity, quantity, split_quantity

MOST_ERROR_BARS = 500


class DeclaredSigma(NamedTuple):
    """A column's name; or else one number, or one for each row of the table that was fitted."""

    column: str | None
    values: tuple[float, ...]
    unit: Unit

    @classmethod
    def of(cls, given: Any, table: Source, recorded: Unit) -> "DeclaredSigma | None":
        """None for more numbers than a plot would show."""
        if isinstance(given, str) and given in table.names:
            return cls(given, (), recorded)
        values, unit = parse_quantity(given) if isinstance(given, str) else split_quantity(given)
        if np.size(values) > MOST_ERROR_BARS:
            return None
        return cls(None, tuple(np.ravel(values).astype(float).tolist()), unit or recorded)

    def for_table(self, table: Dataset) -> Any:
        """As the argument ``sigma``; None if it is about another table."""
        if self.column is not None:
            return self.column if self.column in table.names else None
        if len(self.values) == 1:
            return quantity(self.values[0], self.unit)
        return (
            quantity(np.array(self.values), self.unit) if len(self.values) == len(table) else None
        )
