"""`convert_units`: the same physical law, for numbers in other units."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, overload

import sympy as sp

from eqdisc.analysis.arguments import as_equation, check_names, for_each
from eqdisc.equations import Equation, System
from eqdisc.errors import EqdiscError
from eqdisc.scaling.factors import Rescaled, with_constants, with_rivals, with_variables
from eqdisc.terms import Localiser, names_in, rescaled
from eqdisc.units import Dimension, Unit, parse_unit, si_unit

_SI_NAMED = ("N", "J", "W", "Pa", "V", "ohm", "C", "F", "T", "H")


@overload
def convert_units(law: Equation, units: Mapping[str, Any] | Literal["SI"]) -> Equation: ...
@overload
def convert_units(law: System, units: Mapping[str, Any] | Literal["SI"]) -> System: ...
def convert_units(
    law: Equation | System, units: Mapping[str, Any] | Literal["SI"]
) -> Equation | System:
    """The equation with its constants, errors, ranges and metrics in other units.

    Args:
        units: The new unit of some variables or of the target, or ``"SI"`` for all of them.
            With °C, °F or degrees it holds in kelvin or radians, and is printed in those.

    >>> from eqdisc import equation
    >>> spring = equation("F = x/2", units={"F": "N", "x": "cm"})
    >>> print(convert_units(spring, {"x": "m"}))
    F = (50 N/m)*x
    """
    laws = list(law.values()) if isinstance(law, System) else [as_equation(law)]
    known = {name: unit for own in laws for name, unit in own.symbol_units.items()}
    if isinstance(units, Mapping):
        check_names(units, known, "A unit")
        wanted = {name: parse_unit(unit) for name, unit in units.items()}
    elif units == "SI":
        wanted = {name: _in_si(unit) for name, unit in known.items()}
    else:
        raise EqdiscError(f"units is 'SI' or a mapping such as {{'x': 'm'}}, not {units!r}.")
    convert = partial(_converted, wanted=wanted, to_si=units == "SI")
    return for_each(law, convert) if isinstance(law, System) else convert(laws[0])


def _converted(law: Equation, wanted: Mapping[str, Unit], to_si: bool) -> Equation:
    changes = {}
    for name, old in law.symbol_units.items():
        try:
            new = wanted.get(name, old).working
            changes[name] = Rescaled(name, new, rescaled(sp.S.One, old, new))
        except EqdiscError as error:
            raise EqdiscError(f"For {name!r}: {error}") from None
    moved = with_variables(law, changes).replace(recorded={**law.recorded, **wanted})
    successors = _successors(changes.values(), law.symbol_units)
    units = {
        name: _in_si(constant.unit) if to_si else _following(constant.unit, successors)
        for name, constant in law.constants.items()
    }
    # A plain coefficient takes the unit that leaves its term without a conversion factor.
    localise, inner = Localiser({**moved.symbol_units, **units}), names_in(*law.terms)
    for term, weight in zip(law.terms, law.weights, strict=True):
        if weight.is_Symbol and weight.name not in inner:
            units[weight.name] = moved.unit / localise(term)[1]
    factors = {
        name: (rescaled(sp.S.One, law.constants[name].unit, unit), unit)
        for name, unit in units.items()
    }
    convert = partial(_converted, wanted=wanted, to_si=to_si)
    return with_rivals(with_constants(moved, factors), law, convert)


def _parts(unit: Unit) -> list[Unit]:
    return [Unit(((name, power / power),)) for name, power in unit.powers]


def _successors(changes: Iterable[Rescaled], old: Mapping[str, Unit]) -> dict[Dimension, Unit]:
    """The new unit for each dimension that changed, such as m for lengths after cm/s to m/s."""
    changed = [change.unit for change in changes if change.unit != old[change.name]]
    parts = [part for unit in changed for part in _parts(unit)]
    return {u.dimension: u for u in (*parts, *changed) if not u.dimension.is_dimensionless}


def _following(unit: Unit, successors: Mapping[Dimension, Unit]) -> Unit:
    pairs = zip(_parts(unit), unit.powers, strict=True)
    by_parts = Unit.product(successors.get(p.dimension, p) ** power for p, (_, power) in pairs)
    whole = successors.get(unit.dimension, by_parts)
    # Hz is not rad/s, though their dimensions agree.
    return whole if whole.angle == unit.angle else unit


def _in_si(unit: Unit) -> Unit:
    """Each named part in SI, by its own name if it has one: kN/cm becomes N/m."""
    named = {own.dimension: own for own in map(parse_unit, _SI_NAMED)}
    product = Unit()
    for part, (_, power) in zip(_parts(unit), unit.powers, strict=True):
        coherent = named.get(part.dimension) or si_unit(part.dimension)
        product *= (part if part.scale == 1 or coherent is None else coherent) ** power
    return product
