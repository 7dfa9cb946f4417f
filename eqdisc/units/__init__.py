"""Pint at the border: spellings come in; scale, offset and rational exponents are used inside."""

from eqdisc.units.conversion import conversion_factor, convert, quantity
from eqdisc.units.custom import define_unit
from eqdisc.units.dimension import Dimension
from eqdisc.units.parsing import AstropyText, is_unit, parse_quantity, parse_unit, split_quantity
from eqdisc.units.unit import ONE, Definition, Unit, definition, si_unit

__all__ = [
    "ONE",
    "AstropyText",
    "Definition",
    "Dimension",
    "Unit",
    "conversion_factor",
    "convert",
    "define_unit",
    "definition",
    "is_unit",
    "parse_quantity",
    "parse_unit",
    "quantity",
    "si_unit",
    "split_quantity",
]
