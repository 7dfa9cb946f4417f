"""A table of measurements in memory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eqdisc.arrays import Floats, Indices
from eqdisc.data.column import SIGMA_MARK, Column, with_sigma_columns
from eqdisc.data.descriptions import column_notes, description, origin_of, unreadable_cell
from eqdisc.data.notation.headers import column_named, unit_in_header
from eqdisc.data.objects import columns_of
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import ONE, Unit, convert, quantity

if TYPE_CHECKING:
    import pandas as pd

Result = TypeVar("Result")


class RowOrigins(NamedTuple):
    """Where each row came from."""

    numbers: Indices
    lines: Indices | None = None
    file: str = ""

    def take(self, rows: Indices) -> "RowOrigins":
        return RowOrigins(
            self.numbers[rows], None if self.lines is None else self.lines[rows], self.file
        )

    def place(self, row: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[row]} of {self.file})"
        return f"row {self.numbers[row] + 1}{line}"


class Dataset:
    """An immutable table of named columns with units.

    ``columns`` is a mapping or a DataFrame, Arrow or Astropy table, and is copied. A column takes
    its unit from ``units``, from its name (``"x [mm]"``) or from its values, if they are
    quantities; otherwise it is dimensionless. Single values are repeated down the column. Missing
    values are kept as NaN, and a fit drops only the rows that lack a column it uses.

    ``sigma`` maps columns to their standard uncertainties, which fits then use: numbers in the
    column's unit, quantities, or another column's name. Text such as ``"667 ± 25"`` and arrays
    of the ``uncertainties`` package bring their own. Those of ``F`` are kept as the column ``±F``.

    >>> data = Dataset({"x": [1, 2, 3], "F [N]": [0.5, 1.0, 1.5]}, units={"x": "cm"})
    >>> data.names, len(data)
    (('x', 'F'), 3)
    >>> data["x"].m_as("mm")
    array([10., 20., 30.])
    """

    __slots__ = ("_columns", "_notes", "_rows")

    def __init__(
        self,
        columns: Any,
        units: Mapping[str, object] | None = None,
        sigma: Mapping[str, Any] | None = None,
    ) -> None:
        table = columns.to_frame() if isinstance(columns, Dataset) else columns
        found, self._notes = columns_of(table, units, sigma)
        self._columns = with_sigma_columns(found)
        self._rows = RowOrigins(np.arange(len(next(iter(self._columns.values())).values)))

    @classmethod
    def from_parts(
        cls, columns: Mapping[str, Column], rows: RowOrigins, notes: Iterable[str] = ()
    ) -> "Dataset":
        """For readers, which own their arrays and so need no copy."""
        data = cls.__new__(cls)
        data._columns, data._rows, data._notes = with_sigma_columns(columns), rows, tuple(notes)
        return data

    @property
    def names(self) -> tuple[str, ...]:
        """The names of all columns, without their units."""
        return tuple(self._columns)

    @property
    def numeric_names(self) -> tuple[str, ...]:
        """The columns of measurements. One with a bad cell is among them, and fails when used."""
        return tuple(
            name
            for name, column in self._columns.items()
            if not (column.is_label or column.is_empty() or name.startswith(SIGMA_MARK))
        )

    @property
    def row_numbers(self) -> Indices:
        """The position of each row in the original table, from 0."""
        return _read_only(self._rows.numbers)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on whatever was skipped, assumed or found unreadable."""
        return self._notes + tuple(
            note
            for name, column in self._columns.items()
            for note in column_notes(name, column, self._rows.place)
        )

    def __len__(self) -> int:
        return len(self._rows.numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, name: str) -> Any:
        """A copy of a column as a ``pint.Quantity``."""
        name = column_named(str(name), self._columns)
        return quantity(self.values(name).copy(), self.unit(name))

    def __repr__(self) -> str:
        return f"Dataset of {len(self):,} row{'s' * (len(self) != 1)}\n{self.describe()}"

    def describe(self) -> str:
        """How each column was read, one to a line."""
        return description(self._columns)

    def unit(self, name: str) -> Unit:
        """The unit of a column; dimensionless if it has none."""
        return self._trusted(name).unit or ONE

    def has_unit(self, name: str) -> bool:
        """Whether a unit was declared for the column, be it only "dimensionless"."""
        return self._trusted(name).unit is not None

    def sigma_of(self, name: str) -> str | None:
        """The name of the column that holds this column's standard uncertainty, if one does."""
        return SIGMA_MARK + name if SIGMA_MARK + name in self._columns else None

    def values(self, name: str) -> Floats:
        """The numbers of a column in its own unit, read-only, with NaN for those missing."""
        column = self._trusted(name)
        if column.words is not None and len(column.word_rows()):
            raise EqdiscError(unreadable_cell(name, column, self._rows.place))
        return _read_only(column.values)

    def working(self, names: Iterable[str]) -> dict[str, Floats]:
        """Columns in the units that equations hold in: kelvin for °C, radians for degrees."""
        columns = {}
        for name in names:
            values, unit = self.values(name), self.unit(name)
            columns[name] = values if unit.working == unit else convert(values, unit, unit.working)
        return columns

    def origins(self, names: Iterable[str]) -> dict[str, str]:
        """For those of the columns that hold timestamps, the instant that they count from."""
        found = ((name, origin_of(self.column(name))) for name in names)
        return {name: str(origin) for name, origin in found if origin is not None}

    def labels(self, name: str) -> NDArray[Any]:
        """Any column, for grouping rows: numbers, or else strings with "" for those missing."""
        column = self.column(name)
        if column.words is None:
            return _read_only(column.values)
        labels = column.words.copy()
        for row in np.flatnonzero(~np.isnan(column.values)):
            labels[row] = np.format_float_positional(column.values[row], trim="-")
        return labels.astype(str)

    def take(self, rows: ArrayLike | slice) -> "Dataset":
        """The rows chosen by positions, a mask or a slice."""
        selector: Any = rows if isinstance(rows, slice) else np.asarray(rows)
        try:
            chosen = np.arange(len(self))[selector if np.size(selector) else slice(0)].reshape(-1)
        except IndexError as error:
            raise EqdiscError(f"These rows cannot be taken from {len(self)}: {error}.") from None
        columns = {name: column.take(chosen) for name, column in self._columns.items()}
        return Dataset.from_parts(columns, self._rows.take(chosen), self._notes)

    def positions(self, numbers: Indices) -> Indices:
        """Where the rows stand that have these ``row_numbers``."""
        order = np.argsort(self._rows.numbers, kind="stable")
        return order[np.searchsorted(self._rows.numbers, numbers, sorter=order)]

    def with_values(self, columns: Mapping[str, Floats]) -> "Dataset":
        """The same table with other numbers, in their own units, in some of its columns."""
        replaced = {
            name: Column(np.array(values, np.float64).reshape(len(self)), self._trusted(name).unit)
            for name, values in columns.items()
        }
        return Dataset.from_parts(self._columns | replaced, self._rows, self._notes)

    def respelled(self, names: Collection[str]) -> "Dataset":
        """The same table, in which columns take the letter case that these names give them."""
        new = {column_named(name, self._columns): name for name in names}
        columns = {n if n in names else new.get(n, n): own for n, own in self._columns.items()}
        return Dataset.from_parts(columns, self._rows, self._notes)

    def complete(self, names: Iterable[str]) -> "Dataset":
        """The rows, perhaps none, that have a number in each of these columns."""
        keep = None
        for name in names:
            values = self.values(name)
            finite = np.isfinite(values)
            if finite.all():
                continue
            if len(infinite := np.flatnonzero(np.isinf(values))):
                raise EqdiscError(
                    f"Column {name!r} is infinite in {self._rows.place(infinite[0])}. "
                    "Correct the value, or leave it empty (NaN) to have the row dropped."
                )
            keep = finite if keep is None else keep & finite
        return self if keep is None else self.take(keep)

    def map(
        self, function: Callable[["Dataset"], Result], names: Iterable[str]
    ) -> Iterator[Result]:
        """``function`` of each partition, of which a table in memory has one."""
        yield function(self)

    def to_frame(self) -> "pd.DataFrame":
        """A pandas copy with ``name [unit]`` headers, which reads back as the same table."""
        import pandas as pd

        frame = {}
        for name, column in self._columns.items():
            if column.instants is not None and column.words is None:
                frame[name] = column.instants if column.cells is None else column.cells
            else:
                unit = column.unusable_unit if column.unit is None else unit_in_header(column.unit)
                frame[f"{name} [{unit}]" if unit else name] = (
                    self.labels(name) if column.cells is None else column.cells
                )
        return pd.DataFrame(frame, copy=True)

    def column(self, name: str) -> Column:
        """A column as it is held, with its words and faults."""
        name = str(name)
        if name not in self._columns:
            shown = ", ".join(self.names[:20]) + ", ..." * (len(self._columns) > 20)
            raise EqdiscError(
                f"There is no column {name!r}.{suggestion(name, self._columns)} "
                f"The columns are {shown}."
            )
        return self._columns[name]

    def _trusted(self, name: str) -> Column:
        column = self.column(name)
        if column.fault:
            raise EqdiscError(f"Column {name!r} {column.fault}")
        return column


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
