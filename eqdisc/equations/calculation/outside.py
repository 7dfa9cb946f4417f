"""Quantities from outside a fit, and the `uncertainties` package in both directions."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.record import AnyEquation, EquationRecord
from eqdisc.errors import EqdiscError
from eqdisc.noise import Uncertainty
from eqdisc.terms import exact, in_table_units
from eqdisc.units import ONE, Unit, conversion_factor, parse_quantity, quantity, split_quantity

_WITH_ERROR = re.compile(r"\s*\(?([^\s(±]+?)\s*(?:±|\+/?-)\s*([^\s)]+)\)?(.*)")


def measurement(given: Any) -> tuple[float, Unit | None, dict[object, float]]:
    """A value, its unit, and how far each independent source of error moves it."""
    if isinstance(given, Constant):
        return given.magnitude, given.unit, {id(given): given.error} if given.error else {}
    if isinstance(given, str) and (match := _WITH_ERROR.fullmatch(given)):
        (value, unit), (error, _) = (parse_quantity(match[part] + match[3]) for part in (1, 2))
        return value, unit, {object(): abs(error)} if error else {}
    number, unit = split_quantity(given)
    if hasattr(number, "derivatives"):
        parts = {source: slope * source.std_dev for source, slope in number.derivatives.items()}
        return parse_quantity(number.nominal_value)[0], unit, parts
    return *parse_quantity(given), {}


def outside_constants(
    given: Mapping[str, Any], column_units: Sequence[Unit]
) -> tuple[dict[str, Constant], Floats]:
    """Named quantities as constants, and the factor of their covariance."""
    measurements = {name: measurement(value) for name, value in given.items()}
    sources = list(dict.fromkeys(s for _, _, parts in measurements.values() for s in parts))
    constants, factor = {}, np.zeros((len(given), len(sources)))
    for row, (name, (value, own, parts)) in zip(factor, measurements.items(), strict=True):
        value, unit = in_table_units((value, own), column_units)
        row += [parts.get(source, 0.0) * conversion_factor(own or ONE, unit) for source in sources]
        error = math.hypot(*row)
        constants[name] = (
            Constant(value, unit, error) if parts else Constant.given(exact(value), unit)
        )
    return constants, factor


def with_outside(law: AnyEquation, given: Mapping[str, Any]) -> AnyEquation:
    """With more constants, whose errors are independent of the fit."""
    if taken := sorted(given.keys() & law.constants.keys()):
        raise EqdiscError(f"The equation has a constant {taken[0]!r} already; use another name.")
    units = [*law.symbol_units.values(), *(constant.unit for constant in law.constants.values())]
    constants, added = outside_constants(given, units)
    own = law.covariance_factor
    factor = np.pad(own, ((0, len(added)), (0, added.shape[1])))
    factor[len(own) :, own.shape[1] :] = added
    known = replace(law.uncertainty or Uncertainty(factor, math.inf), factor=factor)
    return law.replace(constants={**law.constants, **constants}, uncertainty=known)


def to_uncertainties(law: EquationRecord) -> dict[str, Any]:
    try:
        from uncertainties import ufloat
    except ImportError:
        raise EqdiscError("This needs another package: pip install uncertainties") from None

    factor = law.covariance_factor
    sources = [ufloat(0, 1) for _ in factor.T]
    return {
        name: quantity(sum(map(math.prod, zip(row, sources, strict=True)), c.magnitude), c.unit)
        for (name, c), row in zip(law.constants.items(), factor.tolist(), strict=True)
    }
