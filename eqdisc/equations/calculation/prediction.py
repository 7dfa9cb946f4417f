"""Evaluating an equation on rows: predictions, intervals and scores."""

import inspect
import math
import traceback
import warnings
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import takewhile
from typing import Any

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations.calculation.evaluation import Values, completed, outcome
from eqdisc.equations.calculation.propagation import error_rows
from eqdisc.equations.parts.constant import coverage_factor
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.errors import EqdiscError, EqdiscWarning
from eqdisc.noise import Uncertainty
from eqdisc.terms import compiled, conditions_of, evaluate, names_in, require
from eqdisc.units import ONE, Unit, convert, parse_quantity, quantity, split_quantity

# Converting the fitted rows to other units and back must not count as leaving their range.
_RANGE_SLACK = 1e-12
_DEVIATIONS_OF_A_RANGE = 2


def _table(law: EquationRecord, data: Any) -> Dataset:
    return as_dataset(data).respelled(law.symbol_units)


def inputs(law: EquationRecord, data: Dataset, names: Iterable[str]) -> dict[str, Floats]:
    """Columns in the units that the equation holds in."""
    values = {}
    for name in names:
        own, needed = data.unit(name), law.symbol_units[name]
        if own.dimension != needed.dimension or _is_guess(law, data, name):
            fitted = law.recorded.get(name, needed)
            raise EqdiscError(
                f"Column {name!r} {own.describe()}, but in the equation it {fitted.describe()}. "
                f"Give it a compatible unit, as in '{name} [{str(fitted) or '-'}]'."
            )
        values[name] = convert(data.values(name) + _head_start(law, data, name), own, needed)
    return values


def _is_guess(law: EquationRecord, data: Dataset, name: str) -> bool:
    """Whether a conversion that Pint allows might not be what was meant, as 1/min for rpm."""
    if name not in law.recorded and law.details is None and law.symbol_units[name] == ONE:
        return False  # Written by hand for pure numbers, such as sin(x).
    own, fitted = data.unit(name), law.recorded.get(name, law.symbol_units[name])
    if own.offset or fitted.offset:
        return any("delta_" in part for unit in (own, fitted) for part, _ in unit.powers)
    is_undeclared = not data.has_unit(name) or (fitted == ONE and name not in law.recorded)
    return (is_undeclared or own.angle != fitted.angle) and own.scale != fitted.scale


def _head_start(law: EquationRecord, data: Dataset, name: str) -> float:
    """The seconds between the first timestamp of the fitted table and that of this one."""
    fitted = law.details and law.details.origins.get(name)
    own = fitted and data.origins([name]).get(name)
    return (
        float((np.datetime64(own) - np.datetime64(fitted)) / np.timedelta64(1, "s"))
        if own and fitted
        else 0.0
    )


def right_side(law: EquationRecord, data: Dataset, values: dict[str, Floats]) -> Floats:
    """The prediction as plain numbers, after checking the domain."""
    symbols = completed(law, values, len(data))
    for condition in law.domain:
        require(condition, symbols, data, f"The equation for {law.target}")
    if law.unknown is not None:
        is_missing = np.isnan(sum(values[name] for name in law.variables))
        if len(unsolved := np.flatnonzero(np.isnan(symbols[law.unknown]) & ~is_missing)):
            raise EqdiscError(
                f"No value of {law.unknown} satisfies the equation on row "
                f"{data.row_numbers[unsolved[0]] + 1}. Leave that row out."
            )
    return compiled(outcome(law)).columns(symbols, len(data))[:, 0]


def left_side(law: EquationRecord, data: Dataset) -> Floats:
    """The observed target as plain numbers."""
    expr = law.left.expr
    if expr is None:
        return inputs(law, data, [law.target])[law.target]
    values = inputs(law, data, names_in(expr))
    for condition in conditions_of(expr):
        require(law.localise.condition(condition), values, data, f"The target {law.target}")
    return evaluate(law.localise.in_unit(expr, law.unit), values)


def predict(law: EquationRecord, data: Any) -> Any:
    return quantity(_announced(law, _table(law, data))[1], law.unit)


def extrapolates(law: EquationRecord, data: Any) -> Flags:
    dataset = _table(law, data)
    outside = _outside(law, inputs(law, dataset, law.variables))
    return reduce(np.logical_or, outside.values(), np.zeros(len(dataset), bool))


def score(law: EquationRecord, data: Any) -> Metrics:
    if law.left.is_dynamic:
        raise EqdiscError("A dynamic equation is scored by simulation: call the system's score.")
    dataset = _table(law, data).complete([*law.variables, *left_names(law)])
    if not len(dataset):
        raise EqdiscError("No row has a value in every column that the equation needs.")
    observed = left_side(law, dataset)
    predicted = right_side(law, dataset, inputs(law, dataset, law.variables))
    return Metrics.of(observed, observed - predicted, law.unit)


def interval(
    law: EquationRecord, data: Any, level: float, kind: str, sigma: Any
) -> tuple[Any, Any]:
    is_reading = is_for_a_reading(kind)
    known, dataset = require_uncertainty(law), _table(law, data)
    values, centre = _announced(law, dataset)
    spread = np.linalg.norm(error_rows(law, values, len(dataset)), axis=1)
    if is_reading and sigma is not None:
        spread = np.hypot(spread, deviations(sigma, dataset, law.unit, law.unit))
    elif is_reading:
        spread = np.hypot(spread, scatter_of(law, dataset, values, centre))
    reach = coverage_factor(level, known.dof) * spread
    return quantity(centre - reach, law.unit), quantity(centre + reach, law.unit)


def require_uncertainty(law: EquationRecord) -> Uncertainty:
    known = law.uncertainty
    if known is None or not np.isfinite(known.factor).all():
        raise EqdiscError(
            "This equation has no uncertainty: it was not fitted, or has as many constants as "
            "rows. Fit it to more rows, or declare sigma."
        )
    return known


def is_for_a_reading(kind: str) -> bool:
    if kind not in ("confidence", "prediction"):
        raise EqdiscError(f"kind is 'confidence' or 'prediction', not {kind!r}.")
    return kind == "prediction"


def scatter_of(law: EquationRecord, data: Dataset, values: Values, centre: Floats) -> Floats:
    """The standard deviation of a new measurement on each row."""
    scatter = law.uncertainty.scatter if law.uncertainty else None
    if scatter is None:
        raise EqdiscError("The scatter of a new measurement is unknown here; pass sigma.")
    along = [] if scatter.along is None or scatter.along in values else [scatter.along]
    return scatter.at({**values, **inputs(law, data, along)}, centre)


def left_names(law: EquationRecord) -> list[str]:
    """The columns that the left side is made of."""
    return [law.target] if law.left.expr is None else sorted(names_in(law.left.expr))


def deviations(
    sigma: Any, data: Dataset, recorded: Unit, working: Unit, may_be_zero: bool = False
) -> Floats:
    """Standard deviations for each row, from a column name, a quantity or plain numbers.

    Plain numbers, and a column without a unit, are in the ``recorded`` unit.
    """
    unit: Unit | None
    if isinstance(sigma, str) and (sigma in data.names or sigma.strip()[:1] not in "+-.0123456789"):
        values, unit = data.values(sigma), data.unit(sigma) if data.has_unit(sigma) else None
    else:
        given, unit = parse_quantity(sigma) if isinstance(sigma, str) else split_quantity(sigma)
        values = per_row(given, data, "sigma")
    if len(bad := np.flatnonzero((values < 0 if may_be_zero else values <= 0) | np.isinf(values))):
        raise EqdiscError(
            f"sigma must be positive and finite, but it is {values[bad[0]]:g} on row "
            f"{data.row_numbers[bad[0]] + 1}. Correct it, or leave that row out."
        )
    if str(unit) == "%" and unit != recorded:
        raise EqdiscError(
            "sigma is in %, but its column is not. For a relative error, pass the absolute one of "
            "each row, as in sigma=0.05 * abs(data['y'])."
        )
    if unit is not None and unit.dimension != working.dimension:
        raise EqdiscError(f"sigma {unit.describe()}, but its column {recorded.describe()}.")
    return convert(values, recorded if unit is None else unit, working, difference=True)


def per_row(given: Any, data: Dataset, what: str) -> Floats:
    """One number for each row, from one number or an array."""
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise EqdiscError(f"{what} must be a column name, a number or an array.") from None
    if values.ndim and values.shape != (len(data),):
        raise EqdiscError(f"{what} has {values.size} values, but the table has {len(data)} rows.")
    return np.broadcast_to(values, (len(data),))


def _announced(law: EquationRecord, data: Dataset) -> tuple[dict[str, Floats], Floats]:
    """Inputs and predictions, with a warning if any row extrapolates."""
    values = inputs(law, data, law.variables)
    result = right_side(law, data, values)
    announce(law, values)
    if law.unknown == law.target and law.metrics is not None:
        _announce_branches(law, law.metrics, values, result)
    return values, result


def _announce_branches(
    law: EquationRecord, metrics: Metrics, values: Values, found: Floats
) -> None:
    """Warn where an implicit equation has another solution among the measured values."""
    reach = _DEVIATIONS_OF_A_RANGE * math.sqrt(metrics.variation / metrics.rows)
    has_other = np.zeros(len(found), dtype=bool)
    for start in (metrics.mean - reach, metrics.mean + reach):
        other = completed(law, values, len(found), start)[law.target]
        has_other |= (np.abs(other - metrics.mean) <= reach) & ~np.isclose(
            other, found, atol=1e-6 * reach
        )
    if has_other.any():
        _warn(
            f"On {has_other.sum():,} of {len(found):,} rows more than one {law.target} satisfies "
            "the equation. The prediction is the one reached from the mean of the measurements."
        )


def announce(law: EquationRecord, values: Mapping[str, Floats], is_table: bool = True) -> None:
    """Warn of variables outside their observed range."""
    beyond = [
        f"{name} is outside the observed range, {span_text(law, name, *law.ranges[name])}"
        + f", on {rows.sum():,} of {len(rows):,} rows" * (is_table and len(rows) > 1)
        for name, rows in _outside(law, values).items()
    ]
    if beyond:
        _warn(f"Extrapolation: {'; '.join(beyond)}.")


def _warn(message: str) -> None:
    """The warning points at the first caller outside this package."""
    stack = traceback.walk_stack(inspect.currentframe())
    inside = takewhile(
        lambda entry: entry[0].f_globals.get("__name__", "").startswith("eqdisc."), stack
    )
    warnings.warn(message, EqdiscWarning, stacklevel=1 + len(list(inside)))


def span_text(law: EquationRecord, name: str, low: float, high: float) -> str:
    """Two values of a column, in the unit that it was recorded in."""
    held = law.symbol_units[name]
    own = law.recorded.get(name, held)
    return f"{convert(low, held, own):.6g} to {convert(high, held, own):.6g} {own}".rstrip()


def _outside(law: EquationRecord, values: Mapping[str, Floats]) -> dict[str, Flags]:
    outside = {}
    for name, column in values.items():
        if name in law.ranges:
            low, high = law.ranges[name]
            slack = _RANGE_SLACK * max(abs(low), abs(high))
            rows = (column < low - slack) | (column > high + slack)
            if rows.any():
                outside[name] = rows
    return outside
