"""An equation's value and slopes on plain numbers. An implicit one is solved row by row."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.solvers.roots import find_roots
from eqdisc.terms import Box, compiled

Values: TypeAlias = Mapping[str, Floats | float]

_PROBES = 65


def evaluated(law: EquationRecord, values: Values, rows: int) -> Floats:
    """The prediction in ``law.unit``; NaN where there is none."""
    return compiled(outcome(law)).columns(completed(law, values, rows), rows)[:, 0]


def outcome(law: EquationRecord) -> sp.Expr:
    """The prediction, in the symbols that ``completed`` gives values to."""
    return sp.Symbol(law.target) if law.unknown and not law.left.order else law.form


def completed(
    law: EquationRecord, values: Values, rows: int, guess: float | None = None
) -> dict[str, Floats | float]:
    """The variables, with the constants and the solution of an implicit equation beside them."""
    symbols = {**values, **law.values}
    name = law.unknown
    if name is None:
        return symbols
    program = compiled(law.mismatch)

    def value_and_slope(trial: Floats) -> tuple[Floats, Floats]:
        value, [slope] = program.slopes(symbols | {name: trial}, (name,))
        return value, slope + np.zeros(rows)

    start = np.full(rows, first_guess(law) if guess is None else guess)
    start[np.isnan(start + sum(values[variable] for variable in law.variables))] = np.nan
    return symbols | {name: find_roots(value_and_slope, start)}


def first_guess(law: EquationRecord) -> float:
    """Starting amid the measurements finds their branch of an equation with several solutions."""
    return law.metrics.mean if law.metrics else sum(law.ranges.get(law.target, ())) / 2


def slopes_by(law: EquationRecord, names: Sequence[str], values: Values, rows: int) -> Floats:
    """The derivative of the prediction by some variables or constants: a column for each."""
    symbols = completed(law, values, rows)

    def partials(expr: sp.Expr, by: Sequence[str]) -> Floats:
        table = np.empty((len(by), rows))
        for column, slope in zip(table, compiled(expr).slopes(symbols, tuple(by))[1], strict=True):
            column[:] = slope
        return table.T

    if law.unknown is None:
        return partials(law.form, names)
    # The mismatch stays zero, so the unknown moves by minus its slope over that by the unknown.
    direct, mismatch = (partials(e, [*names, law.unknown]) for e in (outcome(law), law.mismatch))
    with np.errstate(all="ignore"):
        return direct[:, :-1] - direct[:, -1:] * mismatch[:, :-1] / mismatch[:, -1:]


def probe_points(box: Box, names: Sequence[str]) -> tuple[dict[str, Floats], int]:
    """Points spread over a box, always the same ones, and their number."""
    generator = np.random.default_rng(0)
    return {
        name: generator.permutation(np.linspace(*box[name], _PROBES)) for name in names
    }, _PROBES
