"""Columns from Python objects: arrays, quantities, DataFrames, Arrow and Astropy tables."""

import datetime as dt
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqdisc.data.cells import choose_formats, text_column
from eqdisc.data.column import Column, time_column
from eqdisc.data.headers import parse_headers, with_unit
from eqdisc.data.timestamps import utc
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit, convert, parse_unit, split_quantity

_SAMPLE_CELLS = 1000


def columns_of(
    table: Any, units: Mapping[str, object] | None = None
) -> tuple[dict[str, Column], tuple[str, ...]]:
    """Copies of the columns of any table in memory, and notes on how their names were read."""
    if units is not None and not isinstance(units, Mapping):
        raise EqdiscError("units must map column names to units, as in units={'x': 'cm'}.")
    items = _items(table)
    if not items:
        raise EqdiscError("The table has no columns. Pass at least one, as in {'x': [1, 2, 3]}.")
    headers = parse_headers([_header_text(key) for key, _ in items], (), units)
    columns, lengths = {}, {}
    for header, (_, values) in zip(headers, items, strict=True):
        array, unit = _array(values, header.name)
        if array.ndim:
            lengths[header.name] = len(array)
        columns[header.name] = with_unit(_column(array.reshape(-1), unit), header)
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise EqdiscError(f"The columns differ in length: {counts}. Pad the short ones with NaN.")
    if 0 < len(lengths) < len(columns):
        repeats = np.zeros(max(lengths.values()), np.intp)
        columns = {n: c if n in lengths else c.take(repeats) for n, c in columns.items()}
    return columns, tuple(header.note for header in headers if header.note)


def _items(table: Any) -> list[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return list(table.items())
    if hasattr(table, "iloc"):
        return list(table.items()) if table.ndim == 1 else _frame_items(table)
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, map(_from_arrow, table.columns), strict=True))
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return [(name, table[name]) for name in names]
    if hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        return _items(pa.table(table))
    if isinstance(table, Sequence) and table and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return [(name, [row.get(name) for row in table]) for name in names]
    raise EqdiscError(
        f"Data of type {type(table).__name__} has no named columns. Pass the path of a file, a "
        "DataFrame, or a mapping such as {'x [cm]': [1, 2, 3], 'F [N]': [0.5, 1.0, 1.5]}."
    )


def _frame_items(frame: Any) -> list[tuple[Any, Any]]:
    """The columns, after any index that holds data rather than row numbers."""
    items = []
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        name = "time" if name is None and index.dtype.kind in "mM" else name
        if name is not None and name not in frame.columns:
            items.append((name, index))
    return items + list(frame.items())


def _header_text(key: Any) -> str:
    """A two-level header is a name over a unit, as pint-pandas and ``read_csv`` make them."""
    if not (isinstance(key, tuple) and len(key) == 2):
        return str(key)
    name, unit = map(str, key)
    has_unit = unit and not unit.startswith(("Unnamed:", "No Unit"))
    return f"{name} [{unit.strip('[]')}]" if has_unit else name


def _from_arrow(column: Any) -> Any:
    # Arrow's own conversion imports pandas, which is slow and not needed for floats.
    if str(column.type) == "double" and not column.null_count:
        chunks = getattr(column, "chunks", [column])
        return np.concatenate([np.empty(0), *map(np.from_dlpack, chunks)])
    if hasattr(column.type, "value_type") and hasattr(column.type, "index_type"):
        column = column.cast(column.type.value_type)
    return column.to_numpy(zero_copy_only=False)


def _array(values: Any, name: str) -> tuple[NDArray[Any], Unit | None]:
    """The values as a plain array of at most one dimension, and the unit that they came with."""
    unit = None
    if type(values) is not np.ndarray:
        values, unit = _unwrapped(values)
    if values.ndim > 1 and values.size != len(values):
        raise EqdiscError(
            f"Column {name!r} has shape {values.shape}. Give each of its columns a name of its own."
        )
    return values, unit


def _unwrapped(values: Any) -> tuple[NDArray[Any], Unit | None]:
    if isinstance(values, list | tuple):
        if set(map(type, values)) <= {int, float}:
            return np.array(values, np.float64), None
        # NumPy would strip the units from quantities, and turn numbers beside text into text.
        return np.fromiter(values, object, len(values)), None
    if hasattr(values, "array") and hasattr(
        values, "index" if hasattr(values, "iloc") else "names"
    ):
        if hasattr(values.array, "quantity"):
            return _unwrapped(values.array.quantity)
        if getattr(values.dtype, "tz", None) is not None:
            return values.array.tz_convert(None).to_numpy(), None
        return values.to_numpy(), None
    unit = None
    if hasattr(values, "quantity") and getattr(values, "unit", None) is not None:
        unit = split_quantity(1.0 * values.unit)[1]  # An Astropy column, which may be masked.
    elif hasattr(values, "units") or hasattr(values, "unit"):
        values, unit = split_quantity(values) if _is_quantity(values) else (values, None)
    if hasattr(values, "mask") and np.any(values.mask):
        return np.where(values.mask, None, np.asarray(values).astype(object)), unit
    return np.asarray(values), unit


def _is_quantity(value: Any) -> bool:
    return hasattr(value, "magnitude") or hasattr(value, "to_value")


def _column(array: NDArray[Any], unit: Unit | None) -> Column:
    kind = array.dtype.kind
    if kind in "fiub":
        return Column(array.astype(np.float64), unit)
    if kind == "M":
        return time_column(array + np.timedelta64(0, "s"))
    if kind == "m":
        return Column(array / np.timedelta64(1, "s"), parse_unit("s"))
    if kind == "c":
        fault = "is complex. Pass its real and imaginary parts, or its modulus, as columns."
        return Column(np.full(len(array), np.nan), fault=fault)
    column = _mixed_column(array.astype(str).tolist() if kind == "S" else array.tolist())
    return column if unit is None else column._replace(unit=unit)


def _mixed_column(objects: list[Any]) -> Column:
    """Objects of any type are spelled out, and read as the cells of a file are."""
    first = next((item for item in objects if not _is_absent(item)), None)
    if _is_quantity(first):
        return _quantity_column(objects, split_quantity(first)[1])
    cells = [_spelled(item) for item in objects]
    sample = cells[:: len(cells) // _SAMPLE_CELLS + 1]
    return text_column(cells, choose_formats([sample], {})[0])


def _quantity_column(objects: list[Any], unit: Unit | None) -> Column:
    values = np.full(len(objects), np.nan)
    for row, item in enumerate(objects):
        if _is_absent(item):
            continue
        try:
            magnitude, own = split_quantity(item)
            values[row] = convert(magnitude, own or parse_unit(""), unit or parse_unit(""))
        except (ValueError, TypeError):
            return Column(values, fault=f"starts in {unit}, but row {row + 1} is {item}.")
    return Column(values, unit)


def _is_absent(item: Any) -> bool:
    return item is None or (isinstance(item, float) and item != item) or str(item) == "<NA>"


def _spelled(item: Any) -> str:
    if isinstance(item, str):
        return item.strip()
    if _is_absent(item):
        return ""
    if isinstance(item, numbers.Real | np.bool_):
        return repr(float(item)).removesuffix(".0")
    if isinstance(item, dt.datetime) and item == item:
        return str(utc(item))
    if isinstance(item, dt.timedelta):
        return f"{item.total_seconds()!r} s"
    return str(item)
