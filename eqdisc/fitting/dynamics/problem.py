"""Written equations and the tables of their runs, as one problem for the estimator."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.equations import Note, one_number, signal
from eqdisc.errors import EqdiscError, list_of
from eqdisc.fitting.constraints.constants import ConstantConstraints
from eqdisc.fitting.dynamics.reading import WrittenSystem
from eqdisc.fitting.dynamics.tables import LabelledRun, column_in, naming
from eqdisc.fitting.measurements.declared import Declared
from eqdisc.fitting.measurements.response import Response
from eqdisc.fitting.options import Options
from eqdisc.observation.trajectories import Run, TrajectoryObservation
from eqdisc.solvers.levenberg import Unknowns
from eqdisc.terms import Measure, names_in, working_value
from eqdisc.units import parse_quantity


@dataclass(frozen=True, eq=False)
class DynamicsFit:
    """Everything about the fit of some equations but its result.

    Attributes:
        names: The name in the equations of each constant of the observation.
        outputs: For each of the observation's rows, the place of its column among the outputs.
        owners: The place of its run.
        numbers: Its position in its table.
    """

    written: WrittenSystem
    tables: Sequence[LabelledRun]
    observation: TrajectoryObservation
    names: Sequence[str]
    constraints: ConstantConstraints
    outputs: Indices
    owners: Indices
    numbers: Indices
    is_declared: bool
    dropped: int
    notes: Sequence[Note]

    @classmethod
    def of(
        cls,
        written: WrittenSystem,
        tables: Sequence[LabelledRun],
        initial: Sequence[Mapping[str, Any]],
        shared: Collection[str],
        options: Options,
    ) -> "DynamicsFit":
        """The constants that are not `shared` get a value for each run."""
        dynamics, names, runs = written.dynamics, list(shared), []
        measured: list[_Measured] = []
        for table, values in zip(tables, initial, strict=True):
            separate = [name for name in dynamics.constants if name not in shared]
            places = [
                len(names) + separate.index(name) if name in separate else names.index(name)
                for name in dynamics.constants
            ]
            names += separate
            with naming(table.label):
                measured.append(_measured(written, table, options))
                runs.append(_run(written, measured[-1], values, np.array(places)))
        count = sum(len(rows) for run in runs for rows in run.rows)
        if count < len(names):
            raise EqdiscError(
                f"There are {len(names)} constants and initial values to fit, but only {count} "
                "measurements. Add rows, or fix some with constants={...} or initial={...}."
            )
        declared = [own for each in measured for own in each.is_declared]
        if any(declared) and not all(declared):
            raise EqdiscError("Give a sigma for every measured column of every run, or for none.")
        constraints = ConstantConstraints.of(
            list_of(options.get("constraints")), written.everything
        )
        if constraints.restrictions:
            raise EqdiscError(
                f"The constraint {constraints.restrictions[0].text!r} is not a bound such as "
                "'k > 0'. Write a relation between constants into the equations instead."
            )
        limits = [constraints.bounds.get(name, (-math.inf, math.inf)) for name in names]
        unknowns = Unknowns(np.zeros(len(names), dtype=bool), *np.array(limits).T)
        roots = np.concatenate([own for each in measured for own in each.roots])
        return cls(
            written,
            tables,
            TrajectoryObservation(dynamics, runs, unknowns, roots),
            names,
            constraints,
            np.concatenate([np.full(len(r), k) for run in runs for k, r in enumerate(run.rows)]),
            np.repeat(np.arange(len(runs)), [sum(map(len, run.rows)) for run in runs]),
            np.concatenate([own for each in measured for own in each.numbers]),
            all(declared),
            sum(each.dropped for each in measured),
            [note for each in measured for note in each.notes],
        )


@dataclass(frozen=True)
class _Measured:
    """One table's usable rows, and for each output those that have a value, in order of time."""

    columns: Mapping[str, Floats]
    rows: Sequence[Indices]
    numbers: Sequence[Indices]
    roots: Sequence[Floats]
    is_declared: Sequence[bool]
    dropped: int
    notes: Sequence[Note]


def _measured(written: WrittenSystem, run: LabelledRun, options: Options) -> _Measured:
    time, outputs = written.dynamics.time, written.outputs
    units = {name: unit for law in outputs for name, unit in law.symbol_units.items()}
    responses = [Response.of(run.table, law.target) for law in outputs]
    declared = Declared.of(run.table, responses, (), options)
    table = run.table.complete([time, *written.inputs])
    names = [time, *written.inputs, *(law.target for law in outputs)]
    columns = {name: column_in(table, name, units[name], run.label) for name in names}
    order = np.argsort(columns[time], kind="stable")
    rows, roots = [], []
    for law, weighting in zip(outputs, declared.weightings, strict=True):
        # A column may be measured less often than the others.
        own = order[np.isfinite(columns[law.target][order])]
        weights = np.ones(len(own))
        if weighting.sigma is not None or weighting.weights is not None:
            weights = np.array(weighting.roots(table.take(own)))
        if weighting.sigma is not None:
            weights *= units[law.target].scale / table.unit(law.target).working.scale
        rows.append(own[weights > 0])
        roots.append(weights[weights > 0])
    if len(np.unique(columns[time][np.concatenate(rows)])) < 2:
        raise EqdiscError("It needs measurements at two times or more.")
    return _Measured(
        columns,
        rows,
        [table.row_numbers[own] for own in rows],
        roots,
        [weighting.sigma is not None for weighting in declared.weightings],
        len(run.table) - len(np.unique(np.concatenate(rows))),
        declared.notes,
    )


def _run(
    written: WrittenSystem, measured: _Measured, initial: Mapping[str, Any], places: Indices
) -> Run:
    dynamics, columns, law = written.dynamics, measured.columns, written.rates[0]
    time, units = dynamics.time, law.symbol_units

    def number(name: str) -> float:
        measure: Measure = parse_quantity(initial[name])
        value = working_value(measure, law.recorded.get(name, units[name]), f"the initial {name}")
        if measure[1] is not None and name not in law.recorded:
            value = one_number(initial[name], units[name], f"the initial {name}")
        return one_number(value, units[name], f"the initial {name}")

    sampled, first = np.unique(columns[time], return_index=True)
    origin = number(time) if time in initial else float(sampled[0])
    if origin > sampled[0]:
        raise EqdiscError(
            f"It has rows from {time} = {sampled[0]:g}, before the initial values at {origin:g}."
        )
    times = np.union1d(sampled, [origin])
    given = {n: c.magnitude for n, c in written.everything.constants.items() if c.exact is not None}
    given |= {name: number(state) for state, name in written.given.items()}
    run = Run(
        times,
        [times.searchsorted(columns[time][rows]) for rows in measured.rows],
        [
            columns[out.target][rows]
            for out, rows in zip(written.outputs, measured.rows, strict=True)
        ],
        places,
        np.ones(len(dynamics.states)),
        given,
        {name: signal(columns[name][first], sampled, units[name], name) for name in written.inputs},
    )
    return replace(run, sizes=_sizes(written, run))


def _sizes(written: WrittenSystem, run: Run) -> Floats:
    """Of each state: that of its measurements or its start, or else of the like states."""
    dynamics, units = written.dynamics, written.rates[0].symbol_units
    sizes = {state: abs(run.given[name]) for state, name in written.given.items()}
    largest = [float(np.abs(values).max(initial=0.0)) for values in run.observed]
    for output, size in zip(dynamics.outputs, largest, strict=True):
        for state in names_in(output).intersection(dynamics.states):
            if output == sp.Symbol(state) or not sizes.get(state):
                sizes[state] = size
    for state, rate in zip(dynamics.states, dynamics.rates, strict=True):
        if rate.is_Symbol and rate.name in dynamics.states and not sizes.get(rate.name):
            sizes[rate.name] = 10 * sizes.get(state, 0.0) / float(np.ptp(run.times))
    known = {state: size for state, size in sizes.items() if size}
    for state in dynamics.states:
        alike = [size for other, size in known.items() if units[other] == units[state]]
        sizes[state] = known.get(state) or min(alike, default=1.0)
    return np.array([sizes[state] for state in dynamics.states])
