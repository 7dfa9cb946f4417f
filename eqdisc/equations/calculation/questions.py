"""Questions to a law: its value, its inverse, its area and its peaks, each with an error."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset
from eqdisc.equations.calculation.arguments import limits_of, one_row, place_of, section_of
from eqdisc.equations.calculation.crossings import Section, crossings, sign_changes
from eqdisc.equations.calculation.evaluation import Values, evaluated, slopes_by
from eqdisc.equations.calculation.prediction import (
    announce,
    deviations,
    inputs,
    left_names,
    left_side,
    require_uncertainty,
    right_side,
    scatter_of,
    span_text,
)
from eqdisc.equations.calculation.propagation import error_rows, freedom, measured
from eqdisc.equations.calculation.rearranging import differentiated, inverted, require_variable
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.constant import Constant, Display, coverage_factors
from eqdisc.equations.parts.details import LeftSide
from eqdisc.equations.parts.record import AnyEquation, EquationRecord
from eqdisc.errors import EqdiscError
from eqdisc.terms import derivative, evaluate, names_in

_MOST_LISTED = 6
_INTEGRAL_ACCURACY = 1e-10
_MOST_TURNS_TO_SPLIT_AT = 100


class Extremum(NamedTuple):
    """Where a maximum or a minimum lies, and the equation's value there."""

    place: Constant
    height: Constant


class Solutions(NamedTuple):
    """Values of a variable, each with the row that it belongs to and the parts of its error."""

    rows: Indices
    places: Floats
    from_fit: Floats
    """Rows of the covariance factor."""
    from_inputs: Floats
    """The standard error that the given values add."""

    def reach(self, law: EquationRecord, level: float) -> Floats:
        """Half the width of each interval."""
        require_uncertainty(law)
        from_fit = np.linalg.norm(self.from_fit, axis=1)
        factor = coverage_factors(level, freedom(law, from_fit, self.from_inputs))
        return np.asarray(factor * np.hypot(from_fit, self.from_inputs))


def at(law: EquationRecord, given: Any, input_sigma: Any) -> Constant:
    row, sigma = one_row(law, given, input_sigma, law.variables)
    values = inputs(law, row, law.variables)
    (height,) = right_side(law, row, values)
    if not math.isfinite(height):
        raise EqdiscError(f"{law.target} is too large to compute, or undefined, at these values.")
    announce(law, values)
    added = _input_error(law, values, _sigmas(law, row, sigma), 1)
    return _answer(law, None, height, error_rows(law, values, 1)[0], added[0])


def solutions(
    law: EquationRecord, name: str, given: Any, input_sigma: Any, within: Any, is_reading: bool
) -> tuple[Constant, ...]:
    require_variable(law, name)
    others = [other for other in law.variables if other != name]
    if law.left.is_dynamic:
        law = _rate_as_column(law)
    row, sigma = one_row(law, given, input_sigma, [*others, *left_names(law)])
    found = solve_rows(law, name, row, sigma, within, is_reading)
    return tuple(_answer(law, name, *parts) for parts in zip(*found[1:], strict=True))


def _rate_as_column(law: EquationRecord) -> EquationRecord:
    """An equation for a rate, with a left side that can be given by its name, such as "dw/dt"."""
    if law.unknown is not None:
        raise EqdiscError("The derivative of an implicit equation cannot be solved for a variable.")
    name = law.left.written(TextNotation())
    units = {**law.symbol_units, name: law.unit}
    return law.replace(
        left=LeftSide(name), symbol_units=units, recorded={name: law.unit, **law.recorded}
    )


def only_solution(
    law: EquationRecord, name: str, found: tuple[Constant, ...], within: Any
) -> Constant:
    if len(found) > 1:
        listed = ", ".join(map(str, found[:_MOST_LISTED])) + ", ..." * (len(found) > _MOST_LISTED)
        raise EqdiscError(
            f"{len(found)} values of {name} give this {law.target}: {listed}. Choose one with "
            "within=(low, high), or get them all from solutions()."
        )
    if not found:
        where = f" from {span_text(law, name, *limits_of(law, name, within))}"
        if within is None:
            where = f"{where}, nor where the curve goes on from there" * (name in law.ranges)
        raise EqdiscError(
            f"No value of {name} gives this {law.target}{where}. "
            "Check the value and its unit, or search elsewhere with within=(low, high)."
        )
    return found[0]


def inverse(law: AnyEquation, name: str, within: Any) -> AnyEquation:
    require_variable(law, name)
    return inverted(law, name, None if within is None else limits_of(law, name, within))


def solve_rows(
    law: EquationRecord,
    name: str,
    data: Dataset,
    input_sigma: Mapping[str, Any],
    within: Any = None,
    is_reading: bool = False,
) -> Solutions:
    """Solve each row for a variable. ``is_reading`` adds the scatter of one new measurement."""
    require_variable(law, name)
    others = inputs(law, data, [other for other in law.variables if other != name])
    held = {other: float(v[0]) if len(data) == 1 else v for other, v in others.items()}
    section, levels = Section(law, name, held), left_side(law, data)
    rows, places = crossings(section, levels, *limits_of(law, name, within), within is None)
    values = {other: column[rows] for other, column in others.items()} | {name: places}
    announce(law, values, is_table=len(data) > 1)
    sigmas = {key: sigma[rows] for key, sigma in _sigmas(law, data, input_sigma).items()}
    observed = inputs(law, data.take(rows), left_names(law))
    added = _input_error(law, values | observed, sigmas, len(rows))
    parts = error_rows(law, values, len(rows))
    if is_reading and not sigmas.keys() & observed.keys():
        # The scatter was estimated with the constants, and shares their degrees of freedom.
        parts = np.column_stack([parts, scatter_of(law, data.take(rows), values, levels[rows])])
    with np.errstate(all="ignore"):
        slopes = section.on(rows).slopes(places)
        from_fit = -parts / slopes[:, None]
        return Solutions(rows, places, from_fit, np.where(added, added / np.abs(slopes), 0))


def extremum(law: EquationRecord, sign: int, name: str | None, given: Any, within: Any) -> Extremum:
    """The highest peak for the sign 1, and the lowest trough for -1."""
    kind = "maximum" if sign > 0 else "minimum"
    if name is None and len(law.variables) != 1:
        raise EqdiscError(f"Name the variable along which to find the {kind}, and give the others.")
    section = section_of(law, name or law.variables[0], given)
    name, (low, high) = section.name, limits_of(law, section.name, within)
    grid = section.grid(low, high, beyond=within is None and name not in law.ranges)
    turns = sign_changes(section.slopes, grid)
    # Either neighbour is lower than a peak, and a pole is none.
    middles = np.convolve(np.concatenate([grid[:1], turns, grid[-1:]]), [0.5, 0.5], "valid")
    tops, sides = sign * section.heights(turns), sign * section.heights(middles)
    is_peak = (tops > sides[:-1]) & (tops > sides[1:]) & np.isfinite(tops)
    for edge in section.edges(grid):
        is_peak &= ~np.isclose(turns, edge, rtol=1e-12, atol=1e-12 * (high - low))
    if not is_peak.any():
        where = f" from {span_text(law, name, low, high)}" * bool(within or name in law.ranges)
        raise EqdiscError(
            f"{law.target} has no {kind} along {name}{where}, other than at an end. "
            "To look elsewhere, pass within=(low, high)."
        )
    best = np.flatnonzero(is_peak)[np.argmax(tops[is_peak])]
    values = {**section.held, name: turns[best : best + 1]}
    announce(law, {name: turns[best : best + 1]})
    height = _answer(law, None, sign * tops[best], error_rows(law, values, 1)[0])
    return Extremum(_answer(law, name, turns[best], _turn_error(law, name, values)), height)


def _turn_error(law: EquationRecord, name: str, values: Values) -> Floats:
    """A turn moves so that the slope stays zero there, or with the corner that makes it."""
    for corner in (call.args[0] for call in law.form.atoms(sp.Abs)):
        symbols = {**values, **law.values}
        along, *by = (evaluate(derivative(corner, n), symbols)[0] for n in (name, *law.constants))
        if along and abs(evaluate(corner, symbols)[0]) <= 1e-12 * abs(along * symbols[name]):
            return np.asarray(-np.array(by) @ law.covariance_factor / along)
    slope = differentiated(law, name)
    with np.errstate(all="ignore"):
        return np.asarray(-error_rows(slope, values, 1)[0] / slopes_by(slope, [name], values, 1)[0])


def integral(law: EquationRecord, name: str, start: Any, end: Any, given: Any) -> Constant:
    from scipy.integrate import quad_vec

    section = section_of(law, name, given)
    ends = [place_of(law, name, limit) for limit in (start, end)]
    announce(law, {name: np.array(ends)}, is_table=False)
    finite = [x for x in (*ends, *law.ranges.get(name, ())) if math.isfinite(x)] or [0.0]
    # In steps of the data's own width, so that the answer does not depend on the unit.
    origin, width = min(finite), max(finite) - min(finite) or 1.0
    grid = section.grid(origin, origin + width)
    turns = sign_changes(section.slopes, grid)
    is_wavy = len(turns) > _MOST_TURNS_TO_SPLIT_AT
    turns = np.append(turns[:: 1 + len(turns) // _MOST_TURNS_TO_SPLIT_AT], section.edges(grid))
    near = np.add.outer(turns, np.outer([-width, width], np.logspace(-6, -1, 6))).ravel()
    breaks = np.concatenate([turns, near, finite])

    def integrand(step: float) -> Floats:
        values = {**section.held, name: origin + step * width}
        return np.append(evaluated(law, values, 1), error_rows(law, values, 1))

    low, high = sorted((x - origin) / width for x in ends)
    with np.errstate(all="ignore"):
        total, doubt = quad_vec(
            integrand,
            low,
            high,
            epsrel=_INTEGRAL_ACCURACY,
            limit=200 + len(breaks),
            points=(breaks - origin) / width,
        )
        size = np.nanmedian(np.abs(section.heights(np.linspace(origin, origin + width))))
    if not (np.isfinite(total[0]) and doubt <= 1e-6 * max(np.linalg.norm(total), size)):
        raise EqdiscError(
            f"The integral of {law.target} from {span_text(law, name, *ends)} does not exist: the "
            "equation is undefined on the way, has a pole there, or does not fall off."
            + " Or it has too many turns: integrate it in parts."
            * is_wavy
        )
    total *= math.copysign(width, ends[1] - ends[0])
    return measured(law, total[0], (law.unit * law.symbol_units[name]).reduced, total[1:])


def _answer(
    law: EquationRecord, name: str | None, value: float, row: Floats, added: float = 0.0
) -> Constant:
    """A value of a variable, or for None of the left side, shown as its column was recorded."""
    is_rate = name is None and law.left.order > 0
    held = law.unit if name is None else law.symbol_units[name]
    own = law.recorded.get(name or law.target, law.symbol_units[name or law.target])
    if is_rate:
        own = law.left.unit({**law.symbol_units, law.target: own})
    answer = measured(law, value, held, row, added)
    return answer if own == held else replace(answer, display=Display.of(held, own, not is_rate))


def _sigmas(law: EquationRecord, data: Dataset, given: Mapping[str, Any]) -> dict[str, Floats]:
    return {n: deviations(s, data, data.unit(n), law.symbol_units[n]) for n, s in given.items()}


def _input_error(
    law: EquationRecord, values: Values, sigmas: Mapping[str, Floats], rows: int
) -> Floats:
    """The standard error of the right side minus the left that independent inputs cause."""
    total = np.zeros(rows)
    left = (
        sp.Symbol(law.target)
        if law.left.expr is None
        else law.localise.in_unit(law.left.expr, law.unit)
    )
    for name, sigma in sigmas.items():
        slope = slopes_by(law, [name], values, rows)[:, 0] if name in law.variables else 0.0
        if names_in(left) <= values.keys() and not law.left.is_dynamic:
            slope = slope - evaluate(derivative(left, name), values)
        total = np.hypot(total, slope * sigma)
    return total
