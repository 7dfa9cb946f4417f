"""The values that a user gives to a question, as numbers in the equation's units."""

import math
import re
from datetime import date
from typing import Any

import numpy as np

from eqdisc.data import Dataset
from eqdisc.equations.calculation.crossings import Section
from eqdisc.equations.calculation.outside import measurement
from eqdisc.equations.calculation.prediction import (
    announce,
    inputs,
)
from eqdisc.equations.calculation.rearranging import require_variable
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.errors import EqdiscError, mapping_of, suggestion
from eqdisc.terms import working_value
from eqdisc.units import Unit, convert, parse_quantity

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _own_unit(law: EquationRecord, name: str, unit: Unit | None) -> Unit:
    """The given unit, or for a plain number the one that the column was recorded in."""
    held = law.symbol_units[name]
    if unit is None and name not in law.recorded and (held.angle or "kelvin" in dict(held.powers)):
        raise EqdiscError(f"Give {name} with its unit, such as {held}.")
    return law.recorded.get(name, held) if unit is None else unit


def _is_instant(law: EquationRecord, name: str, given: Any) -> bool:
    is_text = isinstance(given, str) and _ISO_DATE.match(given)
    if not (is_text or isinstance(given, np.datetime64 | date)):
        return False
    if not (law.details and name in law.details.origins):
        raise EqdiscError(f"{name} was not fitted on timestamps, so it cannot be {given}.")
    return True


def place_of(law: EquationRecord, name: str, given: Any) -> float:
    if isinstance(given, float) and math.isinf(given):
        return given
    if _is_instant(law, name, given):
        return float(inputs(law, Dataset({name: [given]}), [name])[name][0])
    value, unit = parse_quantity(given)
    return working_value((value, _own_unit(law, name, unit)), law.symbol_units[name], name)


def limits_of(law: EquationRecord, name: str, within: Any) -> tuple[float, float]:
    if within is None:
        return law.ranges.get(name, (-1.0, 1.0))
    if not isinstance(within, tuple | list) or len(within) != 2:
        raise EqdiscError(f"within is a pair (low, high), not {within!r}.")
    low, high = sorted(place_of(law, name, end) for end in within)
    if not 0 < high - low < math.inf:
        raise EqdiscError("within needs two different, finite ends.")
    return low, high


def section_of(law: EquationRecord, name: str, given: Any) -> Section:
    require_variable(law, name)
    others = [other for other in law.variables if other != name]
    values = inputs(law, one_row(law, given, None, others)[0], others)
    announce(law, values)
    return Section(law, name, {other: float(column[0]) for other, column in values.items()})


def one_row(
    law: EquationRecord, given: Any, input_sigma: Any, needed: list[str] | tuple[str, ...]
) -> tuple[Dataset, dict[str, Any]]:
    """The values of a question as a table, and the errors given beside them or in them."""
    given = mapping_of(given, "values", "{'t': '100 day'}")
    sigma = mapping_of(input_sigma, "input_sigma", "{'t': '1 day'}")
    for name in [*given, *sigma]:
        if name not in needed and (name in sigma or name not in law.symbol_units):
            raise EqdiscError(
                f"{name!r} is not an input of this question.{suggestion(name, needed)}"
            )
    if missing := [name for name in needed if name not in given]:
        raise EqdiscError(f"Give a value for {', '.join(missing)}, as in {{{missing[0]!r}: ...}}.")
    # A table needs a column, even for an equation without variables.
    columns, units = {} if needed else {"row": [0.0]}, {}
    for name in needed:
        if _is_instant(law, name, given[name]):
            columns[name] = [given[name]]
            continue
        value, unit, error = measurement(given[name])
        columns[name], own = [value], _own_unit(law, name, unit)
        if unit is not None or name in law.recorded or own.powers:
            units[name] = own
        if error and name not in sigma:
            sigma[name] = math.hypot(*error.values())
        elif name in sigma:
            # A plain sigma is in the column's own unit, whatever the value was given in.
            size, of_sigma = parse_quantity(sigma[name])
            sigma[name] = (
                sigma[name] if of_sigma else convert(size, law.recorded.get(name, own), own, True)
            )
    return Dataset(columns, units), sigma
