"""From users' tables to checked runs of plain numbers in one set of units."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import require_increasing
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting import input_columns, listed
from eqdisc.fitting.review.notes import listed_rows
from eqdisc.observation.smoothing import neighbours, spikes
from eqdisc.units import Unit, convert

MOST_STATES = 30
_FEWEST_IN_STRETCH, _FEWEST_IN_ALL = 5, 10
# A step this many times longer than the usual one nearby is a gap.
_GAP = 6.0


class DynamicsOptions(TypedDict, total=False):
    """The keywords of ``discover_dynamics``, which describes them."""

    states: Sequence[str] | str | None
    inputs: Sequence[str] | str | None
    run: str | None
    order: int | None
    time_dependent: bool | None
    discrete: bool
    derivatives: Mapping[str, str] | None
    constraints: Sequence[str] | str | None


@dataclass(frozen=True)
class NamedRun:
    """A table that messages call by a name, such as that of the file it was read from."""

    name: str
    table: Dataset


class Piece(NamedTuple):
    """Rows of one run with no gap between them; `values` is (columns, rows)."""

    time: Floats
    values: Floats
    run: int


@dataclass(frozen=True)
class Runs:
    """The pieces hold `states`, then their measured `derivatives` if any, then `inputs`."""

    pieces: Sequence[Piece]
    time: str | None
    states: Sequence[str]
    derivatives: Sequence[str]
    inputs: Sequence[str]
    units: Mapping[str, Unit]
    discrete: bool
    dropped: int
    notes: Sequence[str]
    origins: Mapping[str, str]


def read_runs(given: Any, time: str | None, options: DynamicsOptions) -> Runs:
    _check(options, time)
    tables = dict(labelled_runs(given, options.get("run")))
    spelled = [*names_of(time), *names_of(options.get("states")), *names_of(options.get("inputs"))]
    tables = {label: table.respelled(spelled) for label, table in tables.items()}
    first_label, first = next(iter(tables.items()))
    discrete = options.get("discrete", False)
    if discrete and time == "t" and time not in first.names:
        time = None
    clock, inputs = names_of(time), names_of(options.get("inputs"))
    measured = dict(options.get("derivatives") or {})
    spoken_for = [*clock, *inputs, *measured.values(), options.get("run")]
    named = names_of(options.get("states")) or list(measured)
    states = named or input_columns(first, spoken_for)
    _check_roles(states, spoken_for, measured)
    names = [*clock, *states, *(measured[state] for state in states if measured), *inputs]
    for label, table in tables.items():
        _check_columns(table, label, names, () if named else [*names, *spoken_for])

    units = {name: first.unit(name).working for name in names}
    for state, rate in measured.items():
        units[rate] = units[state] / units[clock[0]]
    pieces, notes, dropped = [], list(first.notes), 0
    for run, (label, table) in enumerate(tables.items()):
        with _naming(label):
            complete = table.complete(names)
        dropped += len(table) - len(complete)
        values = np.array([_column(complete, n, units[n], label, first_label) for n in names])
        moments = values[0] if clock else complete.row_numbers.astype(float)
        require_increasing(moments, complete, label)
        values = values[len(clock) :]
        for place, name in enumerate(states):
            if units[name].is_angle and not discrete and _unwrap(values[place]):
                notes.append(f"{name} jumps by whole turns in {label}, so it was unwrapped.")
        if not (discrete or measured) and len(moments) > _FEWEST_IN_ALL:
            wild = spikes(moments, values[: len(states)])
            if wild.any():
                rows = listed_rows(complete.row_numbers[wild])
                notes.append(f"Isolated spikes in {label} were left out: {rows}.")
                moments, values = moments[~wild], values[:, ~wild]
        pieces += _cut(Piece(moments, values, run), label, discrete, notes)
    if sum(len(piece.time) for piece in pieces) < _FEWEST_IN_ALL:
        raise EqdiscError(
            f"There are too few usable rows in {listed(list(tables))}: at least {_FEWEST_IN_ALL} "
            f"are needed in all, in unbroken stretches of {_FEWEST_IN_STRETCH} or more."
        )
    rates = [measured[state] for state in states if measured]
    origins = first.origins(clock)
    return Runs(pieces, time, states, rates, inputs, units, discrete, dropped, notes, origins)


def names_of(given: Sequence[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _check(options: DynamicsOptions, time: str | None) -> None:
    for option in options.keys() - DynamicsOptions.__annotations__.keys():
        hint = suggestion(option, DynamicsOptions.__annotations__)
        raise EqdiscError(f"There is no option {option!r}.{hint}")
    if options.get("order") not in (None, 1, 2):
        raise EqdiscError(f"order is 1 or 2, not {options['order']!r}.")
    kinds = [options.get("order") == 2, options.get("discrete"), options.get("derivatives")]
    if sum(map(bool, kinds)) > 1:
        raise EqdiscError("Choose only one of order=2, discrete=True and derivatives.")
    if not isinstance(options.get("derivatives") or {}, Mapping):
        raise EqdiscError("derivatives maps each state to its column, as in {'x': 'dxdt'}.")
    if not isinstance(time, str) and not (time is None and options.get("discrete")):
        raise EqdiscError("time is the name of the time column; only a map can do without one.")


def labelled_runs(given: Any, run: str | None) -> Iterator[tuple[str, Dataset]]:
    """Each run with the words that name it in a message."""
    several = isinstance(given, list | tuple)
    if several and not given:
        raise EqdiscError("The list of runs is empty; pass at least one table.")
    for number, entry in enumerate(given if several else [given], 1):
        label = f"run {number}" if several else "the run"
        if isinstance(entry, str | PathLike):
            label = f"{label} ({Path(entry).name})"
        elif isinstance(entry, NamedRun):
            label, entry = f"{label} ({entry.name})", entry.table
        with _naming(label):
            table = as_dataset(entry)
        if run is None:
            yield label, table
            continue
        marks = table.labels(run).astype(str)
        for mark in dict.fromkeys(marks.tolist()):
            own = f"the run with {run} = {mark.removesuffix('.0')}"
            yield f"{own} in {label}" if several else own, table.take(np.flatnonzero(marks == mark))


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except EqdiscError as error:
        raise EqdiscError(f"Cannot use {label}. {error}") from None


def _check_roles(states: Sequence[str], others: Sequence[Any], measured: Mapping[str, str]) -> None:
    if not states:
        raise EqdiscError("No numeric column is left to be a state; add one besides the time.")
    if len(states) > MOST_STATES:
        raise EqdiscError(
            f"There are {len(states):,} states; the limit is {MOST_STATES}. Choose with states=."
        )
    names = [*states, *filter(None, others)]
    for name in (name for name in names if names.count(name) > 1):
        raise EqdiscError(f"{name!r} is named twice among time, states, inputs and derivatives.")
    if measured and set(measured) != set(states):
        raise EqdiscError(f"derivatives needs a column for each state: {listed(states)}.")


def _check_columns(table: Dataset, label: str, needed: Sequence[str], known: Sequence[Any]) -> None:
    """`known`, if given, lists every numeric column that the run may have."""
    for name in (name for name in needed if name not in table.names):
        raise EqdiscError(
            f"There is no column {name!r} in {label}, which has {listed(table.names)}."
            f"{suggestion(name, table.names)} Every run needs the time column, named by time=, "
            "and the same states and inputs."
        )
    for name in (name for name in table.numeric_names if known and name not in known):
        raise EqdiscError(
            f"The column {name!r} is in {label} but not in the first run. Give every run the same "
            "columns, or choose the common ones with states=."
        )


def _column(table: Dataset, name: str, unit: Unit, label: str, first_label: str) -> Floats:
    own = table.unit(name)
    if own.dimension != unit.dimension:
        raise EqdiscError(
            f"The column {name!r} of {label} {own.describe()}, but to agree with {first_label} it "
            f"needs a unit like {str(unit) or 'none'}. Correct its header."
        )
    return convert(table.values(name), own, unit)


def _unwrap(angle: Floats) -> bool:
    """Remove jumps of a whole turn in place, if the angle stays within one turn."""
    jumps = np.abs(np.diff(angle))
    wraps = bool((jumps > np.pi).any() and np.ptp(angle) < 2.2 * np.pi)
    if wraps:
        angle[:] = np.unwrap(angle)
    return wraps


def _cut(run: Piece, label: str, discrete: bool, notes: list[str]) -> list[Piece]:
    """The run's stretches between gaps, less those too short to use, which `notes` then names."""
    steps, gaps = np.diff(run.time), np.zeros(0, np.intp)
    if len(steps):
        nearby = steps[neighbours(np.arange(len(steps)), 21, len(steps))]
        usual = np.quantile(nearby, 0.5 if discrete else 0.75, axis=1)
        gaps = np.flatnonzero(steps > (1.5 if discrete else _GAP) * usual) + 1
    parts = zip(np.split(run.time, gaps), np.split(run.values, gaps, axis=1), strict=True)
    fewest = 2 if discrete else _FEWEST_IN_STRETCH
    kept = [Piece(time, values, run.run) for time, values in parts if len(time) >= fewest]
    unused = len(run.time) - sum(len(piece.time) for piece in kept)
    subject = label[0].upper() + label[1:]
    if not kept:
        notes.append(
            f"{subject} is too short and was left out: it has {len(run.time)} usable rows, and "
            f"{fewest} in a row are needed."
        )
    elif len(gaps):
        stranded = f"; {unused} rows between gaps were too few to use" if unused else ""
        count = f"{len(gaps)} gap{'s' * (len(gaps) > 1)}"
        notes.append(f"{subject} has {count} in time, and nothing was integrated across{stranded}.")
    return kept
