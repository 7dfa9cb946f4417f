"""From users' tables to checked runs of plain numbers in one set of units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, error_columns
from eqdisc.discovery.dynamics.records.series import (
    FEWEST_IN_ALL,
    FEWEST_IN_STRETCH,
    Piece,
    SeriesTreatment,
    stretches_of,
)
from eqdisc.equations import Note
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting import (
    Declared,
    Options,
    Response,
    check_options,
    column_in,
    input_columns,
    labelled_runs,
    listed,
    naming,
)
from eqdisc.units import Unit

MOST_STATES = 30


class DynamicsOptions(Options, total=False):
    """The keywords of ``discover_dynamics``, which describes them."""

    states: Sequence[str] | str | None
    inputs: Sequence[str] | str | None
    run: str | None
    order: int | None
    time_dependent: bool | None
    discrete: bool
    derivatives: Mapping[str, str] | None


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
    notes: Sequence[Note]
    origins: Mapping[str, str]
    rows: int
    recorded: Mapping[str, Unit]


def read_runs(given: Any, time: str | None, options: DynamicsOptions) -> Runs:
    _check(options, time)
    spelled = [*names_of(time), *names_of(options.get("states")), *names_of(options.get("inputs"))]
    runs = labelled_runs(given, options.get("run"))
    tables = {label: table.respelled(spelled) for label, table, _ in runs}
    first = next(iter(tables.values()))
    discrete = options.get("discrete", False)
    if discrete and time == "t" and time not in first.names:
        time = None
    clock, inputs = names_of(time), names_of(options.get("inputs"))
    measured = dict(options.get("derivatives") or {})
    spoken_for = [*clock, *inputs, *measured.values(), options.get("run")]
    for declared in (options.get("sigma"), options.get("weights")):
        each = declared.values() if isinstance(declared, Mapping) else [declared]
        spoken_for += dict.fromkeys(own for own in each if isinstance(own, str))
    named = names_of(options.get("states")) or list(measured)
    states, errors = named, {}
    if not named:
        states = input_columns(first, spoken_for)
        errors = error_columns(first, states, [*clock, *states, *inputs])
        # A signed column such as dx is a rate or a displacement.
        errors = {name: of for name, of in errors.items() if not (first.values(name) < 0).any()}
        states = [name for name in states if name not in errors]
    _check_roles(states, spoken_for, measured)
    names = [*clock, *states, *(measured[state] for state in states if measured), *inputs]
    for label, table in tables.items():
        _check_columns(table, label, names, () if named else [*names, *spoken_for, *errors])

    units = {name: first.unit(name).working for name in names}
    for state, rate in measured.items():
        units[rate] = units[state] / units[clock[0]]
    pieces: list[Piece] = []
    notes, dropped, used = [Note.of(note, "data") for note in first.notes], 0, 0
    for name, of in errors.items():
        notes.append(Note(f"{name} was left out: it looks like the uncertainty of {of}.", "data"))
    treatment = SeriesTreatment(
        {name: place for place, name in enumerate(states) if units[name].is_angle and not discrete},
        discrete,
        is_smooth=not (discrete or measured),
        keeps_spikes=bool(options.get("keep_outliers")) or options.get("errors") == "classical",
    )
    for run, (label, table) in enumerate(tables.items()):
        with naming(label):
            complete, weights = _weighted(
                table, names, names[len(clock) : len(names) - len(inputs)], options
            )
        dropped += len(table) - len(complete)
        values = np.array([column_in(complete, name, units[name], label) for name in names])
        moments = values[0] if clock else complete.row_numbers.astype(float)
        whole = Piece(moments, values[len(clock) :], weights, run)
        own, rows = stretches_of(whole, complete.row_numbers, label, treatment, notes)
        pieces, used = pieces + own, used + rows
    if sum(len(piece.time) for piece in pieces) < FEWEST_IN_ALL:
        raise EqdiscError(
            f"There are too few usable rows in {listed(list(tables))}: at least {FEWEST_IN_ALL} "
            f"are needed in all, in unbroken stretches of {FEWEST_IN_STRETCH} or more."
        )
    pieces = [piece._replace(number=number) for number, piece in enumerate(pieces)]
    recorded = {name: first.unit(name) for name in names if first.has_unit(name)}
    rates = [measured[state] for state in states if measured]
    origins = first.origins(clock)
    return Runs(
        pieces,
        time,
        states,
        rates,
        inputs,
        units,
        discrete,
        dropped,
        notes,
        origins,
        used,
        recorded,
    )


def _weighted(
    table: Dataset, names: Sequence[str], measured: Sequence[str], options: Options
) -> tuple[Dataset, Floats]:
    """The complete rows that have any weight, and the precision of each measured column there."""
    responses = [Response.of(table, name) for name in measured]
    weightings, table = Declared.of(table, responses, (), options).weightings, table.complete(names)
    roots = (weighting.roots(table) for weighting in weightings)
    weights = np.array([np.ones(len(table)) if own is None else own**2 for own in roots])
    is_used = (weights > 0).all(axis=0)
    return (table, weights) if is_used.all() else (table.take(is_used), weights[:, is_used])


def names_of(given: Iterable[str] | str | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _check(options: DynamicsOptions, time: str | None) -> None:
    check_options(options, DynamicsOptions)
    if options.get("input_sigma") or options.get("loss", "squared") != "squared":
        raise EqdiscError(
            "discover_dynamics takes no input_sigma and no loss; spikes are left out."
        )
    if options.get("order") not in (None, 1, 2):
        raise EqdiscError(f"order is 1 or 2, not {options['order']!r}.")
    kinds = [options.get("order") == 2, options.get("discrete"), options.get("derivatives")]
    if sum(map(bool, kinds)) > 1:
        raise EqdiscError("Choose only one of order=2, discrete=True and derivatives.")
    if not isinstance(options.get("derivatives") or {}, Mapping):
        raise EqdiscError("derivatives maps each state to its column, as in {'x': 'dxdt'}.")
    if not isinstance(time, str) and not (time is None and options.get("discrete")):
        raise EqdiscError("time is the name of the time column; only a map can do without one.")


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
