"""Columns from Python objects: arrays, quantities, DataFrames, Arrow and Astropy tables."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eqdisc.data.column import SIGMA_MARK, Column, time_column
from eqdisc.data.notation.cells import (
    CellFormat,
    choose_formats,
    missing_markers,
    number_column,
    text_column,
)
from eqdisc.data.notation.headers import Header, parse_headers, under_header
from eqdisc.data.notation.timestamps import in_seconds_or_finer, utc
from eqdisc.data.notation.unit_rows import header_texts
from eqdisc.data.options import ReadOptions
from eqdisc.errors import EqdiscError, mapping_of, suggestion
from eqdisc.units import ONE, Unit, conversion_factor, convert, parse_unit, split_quantity

_SAMPLE_CELLS = 1000


DASK_REFUSAL = (
    "This needs all rows in memory, but the data is a Dask DataFrame. Pass frame.compute() if it "
    "fits in memory, or a sample such as frame.sample(frac=0.01).compute()."
)


class ColumnReader:
    """Copies columns. It keeps the format of text columns, so that all parts are read alike."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._formats: dict[str, CellFormat] = {}

    def read(self, values: Any, header: Header) -> Column:
        array, unit = _array(values, header.name)
        column = _typed_column(array.reshape(-1))
        if column is None:
            objects = array.astype(str) if array.dtype.kind == "S" else array
            column = self._mixed_column(objects.reshape(-1).tolist(), header.name)
        elif self._options.get("missing") is not None and column.unit is None:
            form = CellFormat(missing=missing_markers(self._options))
            # In the array's own precision: as a float32, -999.9 is another number.
            column = number_column(
                array.reshape(-1) if array.dtype.kind == "f" else column.values, form
            )
        return under_header(column if unit is None else column._replace(unit=unit), header)

    def _mixed_column(self, objects: list[Any], name: str) -> Column:
        """Objects of any type are spelled out, and read as the cells of a file are."""
        if any(map(_is_quantity, set(map(type, objects)))):
            return _quantity_column(objects)
        cells = list(map(spelled, objects))
        if name not in self._formats:
            filled = list(filter(None, cells))
            if not filled:
                return Column(np.full(len(cells), np.nan))
            sample = filled[:: len(filled) // _SAMPLE_CELLS + 1]
            self._formats[name] = choose_formats([sample], self._options)[0]
        return text_column(cells, self._formats[name])


def columns_of(
    table: Any, units: Mapping[str, object] | None, sigma: Mapping[str, Any] | None
) -> tuple[dict[str, Column], tuple[str, ...]]:
    """Copies of the columns of any table in memory, and notes on how their names were read."""
    if units is not None and not isinstance(units, Mapping):
        raise EqdiscError("units must map column names to units, as in units={'x': 'cm'}.")
    items = named_columns(table)
    if not items:
        raise EqdiscError("The table has no columns. Pass at least one, as in {'x': [1, 2, 3]}.")
    headers = parse_headers(header_texts([key for key, _ in items]), (), units)
    reader = ColumnReader({})
    columns, lengths = {}, {}
    for header, (_, values) in zip(headers, items, strict=True):
        column = columns[header.name] = reader.read(values, header)
        if len(column.values) != 1 or not _is_single(values):
            lengths[header.name] = len(column.values)
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise EqdiscError(f"The columns differ in length: {counts}. Pad the short ones with NaN.")
    if 0 < len(lengths) < len(columns):
        repeats = np.zeros(max(lengths.values()), np.intp)
        columns = {n: c if n in lengths else c.take(repeats) for n, c in columns.items()}
    for name, given in mapping_of(sigma, "sigma", "sigma={'F': [0.1, 0.2]}").items():
        if name not in columns:
            raise EqdiscError(
                f"sigma names {name!r}, which is no column.{suggestion(name, columns)}"
            )
        is_column = isinstance(given, str) and given in columns
        own = columns[given] if is_column else reader.read(given, Header(SIGMA_MARK + name))
        columns.pop(SIGMA_MARK + name, None)
        columns[name] = _with_sigma(columns[name], own, name)
    return columns, tuple(header.note for header in headers if header.note)


def _with_sigma(column: Column, sigma: Column, name: str) -> Column:
    is_right_length = len(sigma.values) in (1, len(column.values))
    if sigma.fault or sigma.words is not None or (sigma.values < 0).any() or not is_right_length:
        raise EqdiscError(
            f"The sigma of {name!r} must be one number, or one for each row, from 0 up."
        )
    factor = 1.0 if sigma.unit is None else conversion_factor(sigma.unit, column.unit or ONE)
    return column._replace(sigma=np.resize(sigma.values * factor, len(column.values)))


def _is_single(values: Any) -> bool:
    return not isinstance(values, list | tuple | range | Mapping) and not getattr(values, "ndim", 0)


def is_dask(table: Any) -> bool:
    return type(table).__module__.startswith("dask") and hasattr(table, "columns")


def named_columns(table: Any) -> list[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return _aligned(table)
    if is_dask(table):
        raise EqdiscError(DASK_REFUSAL)
    if hasattr(table, "iloc") and hasattr(table, "ndim"):
        return list(table.items()) if table.ndim == 1 else _frame_items(table)
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, map(arrow_array, table.columns), strict=True))
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return [(name, table[name]) for name in names]
    if hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        return named_columns(pa.table(table))
    if isinstance(table, Sequence) and table and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return [(name, [row.get(name) for row in table]) for name in names]
    raise EqdiscError(
        f"Data of type {type(table).__name__} has no named columns. Pass eq.read(path), a "
        "DataFrame, or a mapping such as {'x [cm]': [1, 2, 3], 'F [N]': [0.5, 1.0, 1.5]}."
    )


def _aligned(table: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """pandas pairs the values of Series by their index, not by their position."""
    series = {
        name: own for name, own in table.items() if hasattr(own, "reindex") and hasattr(own, "iloc")
    }
    first = next(iter(series), None)
    for name, own in series.items():
        index = series[first].index
        if own.index.equals(index):
            continue
        if not (index.is_unique and len(own) == len(index) and index.isin(own.index).all()):
            raise EqdiscError(
                f"The Series {first!r} and {name!r} have different indexes. To pair them by index, "
                "pass pd.DataFrame(columns); to pair them by position, pass each .to_numpy()."
            )
        series[name] = own.reindex(index)
    return list({**table, **series}.items())


def arrow_array(column: Any) -> NDArray[Any]:
    import pyarrow as pa

    if len(column) and (
        pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())
    ):
        # Unlike to_numpy, these two ways do not import pandas.
        if not column.null_count:
            chunks = [np.from_dlpack(own) for own in getattr(column, "chunks", [column])]
            return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        column = (
            column.cast(pa.float64(), safe=False) if pa.types.is_integer(column.type) else column
        )
        [batch] = pa.Table.from_arrays([column], [""]).combine_chunks().to_batches()
        return np.asarray(batch.to_tensor(null_to_nan=True))[:, 0]
    if pa.types.is_dictionary(column.type):
        return np.fromiter(column.to_pylist(), object, len(column))
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _frame_items(frame: Any) -> list[tuple[Any, Any]]:
    """The columns, after any index that holds data rather than row numbers."""
    items = []
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        is_time = index.dtype.kind in "mM" or hasattr(index, "to_timestamp")
        name = "time" if name is None and is_time else name
        if name is not None and name not in frame.columns:
            items.append((name, index))
    return items + list(frame.items())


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
    if isinstance(values, Mapping):
        values = values.values()
    if isinstance(values, list | tuple | Iterator | ValuesView):
        items = list(values)
        kinds = set(map(type, items))
        if kinds <= {int, float} or (len(kinds) == 1 and isinstance(items[0], np.generic)):
            return np.array(items), None
        # NumPy would strip the units from quantities, and turn numbers beside text into text.
        return np.fromiter(items, object, len(items)), None
    if type(values).__module__.startswith("pandas") and hasattr(values, "array"):
        values = values.array
    if hasattr(values, "to_timestamp"):
        values = values.to_timestamp()
    if hasattr(values, "tz_convert") and values.tz is not None:
        return np.asarray(values.tz_convert(None)), None
    # pint-pandas arrays and Astropy columns hold a quantity, which forgets Astropy's mask.
    mask = getattr(values, "mask", None)
    has_unit = getattr(values, "units", getattr(values, "unit", None)) is not None
    magnitudes, unit = split_quantity(getattr(values, "quantity", values) if has_unit else values)
    array = np.asarray(magnitudes)
    if isinstance(mask, np.ndarray) and mask.any():
        is_numeric = array.dtype.kind in "fiub"
        array = array.astype(np.float64 if is_numeric else object)
        array[mask] = np.nan
    return array, unit


def _is_quantity(kind: type) -> bool:
    return hasattr(kind, "magnitude") or hasattr(kind, "to_value")


def _typed_column(array: NDArray[Any]) -> Column | None:
    kind = array.dtype.kind
    if kind in "fiub":
        return Column(array.astype(np.float64))
    if kind == "M":
        return time_column(in_seconds_or_finer(array))
    if kind == "m":
        return Column(array / np.timedelta64(1, "s"), parse_unit("s"))
    if kind == "c":
        fault = "is complex. Pass its real and imaginary parts, or its modulus, as columns."
        return Column(np.full(len(array), np.nan), parse_unit(""), fault=fault)
    return None


def _quantity_column(objects: list[Any]) -> Column:
    """Separate quantities, in the unit of the first."""
    pairs = [(np.nan, None) if _is_absent(item) else split_quantity(item) for item in objects]
    unit = next((own for _, own in pairs if own is not None), ONE)
    values, sigma = np.full((2, len(objects)), np.nan)
    for row, (magnitude, own) in enumerate(pairs):
        try:
            if magnitude is not np.nan:
                value = getattr(magnitude, "nominal_value", magnitude)
                values[row] = convert(float(value), own or ONE, unit)
                sigma[row] = convert(getattr(magnitude, "std_dev", np.nan), own or ONE, unit, True)
        except (ValueError, TypeError):
            fault = f"{unit.describe()}, but row {row + 1} is {objects[row]}. Correct that value."
            return Column(values, fault=fault)
    return Column(values, unit, sigma=None if np.isnan(sigma).all() else sigma)


def _is_absent(item: Any) -> bool:
    is_nan = isinstance(item, float) and item != item
    return item is None or is_nan or type(item).__name__ in ("NAType", "NaTType")


def spelled(item: Any) -> str:
    """An object as the cell of a text file."""
    if isinstance(item, str):
        return item.strip()
    if _is_absent(item):
        return ""
    if isinstance(item, float | np.floating | Fraction | bool | np.bool_):
        return repr(float(item)).removesuffix(".0")
    if hasattr(item, "std_dev"):  # A number of the uncertainties package.
        return (
            f"{item.nominal_value!r}±{item.std_dev!r}"
            if item.nominal_value == item.nominal_value
            else ""
        )
    if isinstance(item, dt.datetime):
        return str(utc(item))
    if isinstance(item, dt.timedelta):
        return f"{item.total_seconds()!r} s"
    return str(item)
