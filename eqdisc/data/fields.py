"""Fields on a regular grid, from arrays, an xarray Dataset, a long table or a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.data.dataset import Dataset
from eqdisc.data.reading import as_dataset
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import ONE, Unit, convert

Names: TypeAlias = str | Sequence[str] | None

_ARRAY_SUFFIXES = (".npz", ".nc", ".nc4", ".cdf")
_GEOGRAPHIC = ("degrees_east", "degrees_north", "degree_east", "degree_north")
_ROUNDED = 0.06
"""A point may be off the even grid by this share of a step, as one printed to few digits is."""
_SPARSEST_TABLE = 10
"""A long table whose grid has this many cells for each row holds scattered points."""


@dataclass(frozen=True)
class Fields:
    """Rising, even axes with the time first, and arrays over them with NaN for missing cells."""

    axes: dict[str, Floats]
    values: dict[str, Floats]
    units: dict[str, Unit]

    def in_units(self, units: Mapping[str, Unit]) -> "Fields":
        """Numbers without a unit are taken to be in the given one."""
        arrays = self.axes | self.values
        for name in (name for name in arrays if name in units):
            if self.units[name] not in (ONE, units[name]):
                arrays[name] = convert(arrays[name], self.units[name], units[name])
        axes, values = ({name: arrays[name] for name in own} for own in (self.axes, self.values))
        return Fields(axes, values, {name: units.get(name, self.units[name]) for name in arrays})


def read_fields(
    data: Any,
    time: str | None,
    space: Names = None,
    fields: Names = None,
    units: Mapping[str, object] | None = None,
) -> Fields:
    """Without a `time`, it is the fields at one instant."""
    if isinstance(data, Fields):
        return data
    if holds_arrays(data):
        data = _loaded(Path(data).expanduser())
    clock = [time] if time else []
    if hasattr(data, "dims"):
        data = data.to_dataset(name=data.name or "u") if hasattr(data, "to_dataset") else data
        space = space or [str(name) for name in data.dims if name != time and data.sizes[name] > 1]
        data, labelled = _from_xarray(data, [*clock, *listed_names(space)])
        units = labelled | dict(units or {})
    is_gridded = isinstance(data, Mapping) and any(np.ndim(a) > 1 for a in data.values())
    if isinstance(data, Mapping) and (is_gridded or not time):
        columns, shapes = _columns(data, units or {})
    else:
        table = Dataset(as_dataset(data), units) if units else as_dataset(data)
        columns, shapes = dict.fromkeys(table.numeric_names, table), {}
    lines = [name for name, shape in shapes.items() if len(shape) == 1]
    guess = lines if is_gridded and lines else [name for name in "xyz" if name in columns]
    axes = [*clock, *(listed_names(space) or (name for name in guess if name != time))]
    others = [name for name in columns if name not in axes and not (is_gridded and name in lines)]
    names = listed_names(fields) or others
    for name in (*axes, *names):
        if name not in columns:
            hint = suggestion(name, columns) or f" There are {', '.join(columns)}."
            raise EqdiscError(f"There is no axis or field {name!r}.{hint}")
    if (
        not names
        or not 1 <= len(axes) - len(clock) <= 3
        or len({*axes, *names}) < len(axes + names)
    ):
        raise EqdiscError(
            f"Found the axes {axes} and the fields {names}. Name the time, one to three other "
            "axes as space, and at least one other array or column as a field."
        )
    numbers = {name: columns[name].working([name])[name] for name in (*axes, *names)}
    if not shapes:
        is_placed = ~np.isnan([numbers[axis] for axis in axes]).any(axis=0)
        numbers = {name: own[is_placed] for name, own in numbers.items()}
    for name, own in numbers.items():
        if np.isinf(own).any() or (name in axes and np.isnan(own).any()):
            raise EqdiscError(f"{name!r} holds a value that is not finite. Correct it.")
    grid, values = _from_arrays(numbers, shapes, axes) if shapes else _from_rows(numbers, axes)
    return Fields(grid, values, {name: columns[name].unit(name).working for name in numbers})


def holds_arrays(file: Any) -> bool:
    return isinstance(file, str | os.PathLike) and Path(file).suffix.lower() in _ARRAY_SUFFIXES


def listed_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _loaded(path: Path) -> Any:
    try:
        path.open("rb").close()  # The readers below word a missing file badly.
        if path.suffix.lower() == ".npz":
            with np.load(path) as arrays:
                return dict(arrays)
        import xarray

        return xarray.load_dataset(path, decode_timedelta=False)
    except ImportError:
        raise EqdiscError("Reading NetCDF needs xarray: pip install 'eqdisc[fields]'.") from None
    except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
        reason = error.strerror if isinstance(error, OSError) and error.filename else None
        reason = reason or f"it is no {path.suffix} file of numbers"
        raise EqdiscError(f"Cannot read {path}: {reason}.") from error


def _from_xarray(data: Any, axes: list[str]) -> tuple[dict[str, Any], dict[str, object]]:
    data = data.squeeze([name for name in data.dims if name not in axes and data.sizes[name] == 1])
    for name in axes:
        if name not in data.coords or name not in data.dims:
            raise EqdiscError(
                f"There is no axis {name!r} with coordinates. The axes are "
                f"{', '.join(map(str, data.dims))}; name them as time and space."
            )
    arrays = {name: data[name] for name in axes}
    arrays |= {str(n): a.transpose(*axes) for n, a in data.items() if set(a.dims) == set(axes)}
    units = {name: a.attrs["units"] for name, a in arrays.items() if a.attrs.get("units")}
    units |= {name: "deg" for name, unit in units.items() if unit in _GEOGRAPHIC}
    return {name: array.data for name, array in arrays.items()}, units


def _columns(
    arrays: Mapping[str, Any], units: Mapping[str, object]
) -> tuple[dict[str, Dataset], dict[str, tuple[int, ...]]]:
    """Each array as a table of one column, so that names and units are read as in any table."""
    columns, shapes = {}, {}
    for header, array in arrays.items():
        if np.ndim(array):
            [name] = Dataset({header: [0.0]}).names
            unit = {name: units[name]} if name in units else None
            columns[name], shapes[name] = Dataset({header: np.ravel(array)}, unit), np.shape(array)
    for name in units.keys() - columns.keys():
        raise EqdiscError(f"A unit is given for {name!r}, which is no array.")
    return columns, shapes


def _from_arrays(
    numbers: dict[str, Floats], shapes: Mapping[str, tuple[int, ...]], axes: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    if len({shapes[name] for name in numbers}) == 1 and len(shapes[axes[0]]) > 1:
        return _from_rows(numbers, axes)  # The axes come from np.meshgrid.
    sizes = tuple(len(numbers[axis]) for axis in axes)
    names = [name for name in numbers if name not in axes]
    for name in names:
        if (shape := shapes[name]) != sizes:
            pairs = zip_longest(axes, sizes, shape[: len(axes)])
            wrong = " or ".join(repr(axis) for axis, size, own in pairs if size != own)
            misfit = f"does not match the axis {wrong}" if wrong else "needs another axis"
            raise EqdiscError(
                f"{name!r} has the shape {shape}, which {misfit}. An array "
                f"indexed [{', '.join(axes)}] has the shape {sizes}."
            )
    rising = tuple(slice(None, None, -1 if numbers[a][0] > numbers[a][-1] else 1) for a in axes)
    grid = {axis: _even(axis, numbers[axis][way]) for axis, way in zip(axes, rising, strict=True)}
    return grid, {name: numbers[name].reshape(sizes)[rising] for name in names}


def _from_rows(
    numbers: dict[str, Floats], axes: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    grid: dict[str, Floats] = {}
    places: list[Indices] = []
    for axis in axes:
        points, place = np.unique(numbers[axis], return_inverse=True)
        grid[axis] = _even(axis, points)
        places.append(place)
    shape = tuple(map(len, grid.values()))
    if np.prod(shape, dtype=float) > _SPARSEST_TABLE * len(places[0]):
        raise EqdiscError(f"The rows fill too little of a grid in {', '.join(axes)}.")
    cells = np.ravel_multi_index(places, shape)
    if (counts := np.bincount(cells)).max() > 1:
        row = int(np.argmax(counts[cells] > 1))
        place_text = ", ".join(f"{axis} = {numbers[axis][row]:g}" for axis in axes)
        raise EqdiscError(f"Several rows have {place_text}. Is an axis missing from space?")
    values = {name: np.full(shape, np.nan) for name in numbers if name not in axes}
    for name, array in values.items():
        array.flat[cells] = numbers[name]
    return grid, values


def _even(axis: str, points: Floats) -> Floats:
    if len(points) < 2 or points[0] == points[-1]:
        raise EqdiscError(f"The axis {axis!r} does not vary.")
    even, steps = np.linspace(points[0], points[-1], len(points)), np.diff(points)
    if np.abs(points - even).max() > _ROUNDED * (even[1] - even[0]):
        raise EqdiscError(
            f"The axis {axis!r} is uneven: its steps run from {steps.min():.4g} to "
            f"{steps.max():.4g}. Put the fields on an even grid, with NaN where they are missing."
        )
    return even
