"""Which constants are places or widths on an axis that was recorded in degrees, °C or °F.

An equation holds in radians and kelvin. A constant is a place if it is only ever set against the
column or another place, as in T - T0: moving the origin of the scale then changes nothing.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sympy as sp

from eqdisc.equations.parts.constant import Constant, Display
from eqdisc.equations.parts.details import LeftSide
from eqdisc.terms import names_in
from eqdisc.units import ONE, Unit

PERIODIC = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)


class OwnUnits(NamedTuple):
    displays: dict[str, Display]
    """For each constant that is not shown as it is held."""
    absolute: list[str]
    """The columns that a reader must put in as kelvin or radians, though recorded otherwise."""


def own_units(
    left: LeftSide, right: sp.Expr, recorded: Mapping[str, Unit], constants: Mapping[str, Unit]
) -> OwnUnits:
    """The constants follow the first column of each kind, or the target if it is of that kind."""
    scales: dict[Unit, Unit] = {}
    for name, unit in recorded.items():
        if unit != unit.working and (unit.working not in scales or name == left.target):
            scales[unit.working] = unit
    found = OwnUnits({}, [])
    for own in scales.values():
        displays, absolute = _on_scale(own, left, right, recorded, constants)
        found.displays.update(displays)
        found.absolute.extend(absolute)
    return found


def _on_scale(
    own: Unit,
    left: LeftSide,
    right: sp.Expr,
    recorded: Mapping[str, Unit],
    constants: Mapping[str, Unit],
) -> OwnUnits:
    working = own.working
    columns = [name for name, unit in recorded.items() if unit.working == working]
    like = [name for name, unit in constants.items() if unit == working]
    has_target = left.target in columns and not left.order
    whole = right - sp.Symbol(left.target) if has_target else right
    shifts = _places(whole, columns, like)
    if has_target and own.offset and not _is_difference(whole, shifts):
        gathered = _gathered(whole, like)
        if _is_difference(gathered, places := _places(gathered, columns, like)):
            whole, shifts = gathered, places
    loose = set(_loose_names(whole, shifts, own.is_angle))
    # A place that counts from absolute zero too, as in (T - T0)/T0, stays in kelvin; so does the
    # intercept of one temperature against another.
    if own.offset and any(has_target or name in like for name in loose & shifts.keys()):
        shifts = dict.fromkeys(columns, 1)
        loose = set(_loose_names(whole, shifts, False))
    absolute = [name for name in columns if name in loose and recorded[name] != working]
    if not own.offset:
        # The constants beside a target in degrees carry that unit, which says enough.
        absolute = [name for name in absolute if own.is_angle and name != left.target]

    hides_radians = own.is_angle and not has_target
    scaling = dict(_beside_differences(whole, shifts, constants, hides_radians))
    is_free_of_origin = not absolute and bool(own.offset or left.target in columns)
    displays = {}
    for name, unit in constants.items():
        if name in shifts or (name in like and not own.offset):
            displays[name] = Display.of(working, own, shifts.get(name, 0))
        elif name in scaling or is_free_of_origin:
            shown = _replaced(unit * working ** scaling.get(name, 0), working, own)
            if shown != unit:
                displays[name] = Display.of(unit, shown)
    return OwnUnits(displays, absolute)


def display_of_derived(
    unit: Unit, slopes: Mapping[str, float], constants: Mapping[str, Constant], right: sp.Expr
) -> Display | None:
    """For a function of places and widths in °C or °F, given its slope by each of its constants.

    It is a place if it moves with the origin of the scale, and a difference if it stays.
    """
    # Only its part in the equation tells which of the two a constant is.
    shown = {
        n: how for n in sorted(slopes.keys() & names_in(right)) if (how := constants[n].display)
    }
    for name, (own, _, _) in shown.items():
        held = constants[name].unit
        is_absolute = any(constants[n].unit == held and n not in shown for n in slopes)
        if not own.offset or is_absolute:
            continue
        zero = Display.of(held, own, 1).offset
        moves = [slopes[n] * display.offset / zero for n, display in shown.items()]
        if unit == held and math.isclose(sum(moves), 1):
            return Display.of(held, own, 1)
        is_still = abs(sum(moves)) <= 1e-9 * sum(map(abs, moves))
        if is_still and (replaced := _replaced(unit, held, own)) != unit:
            return Display.of(unit, replaced)
    return None


def _gathered(total: sp.Expr, like: list[str]) -> sp.Expr:
    """a*u + b*(1 - u) as b + (a - b)*u, which shows that a and b are places."""
    weight_of: dict[sp.Expr, sp.Expr] = {}
    for addend in sp.Add.make_args(
        sp.Add(*(sp.expand_mul(part, deep=False) for part in sp.Add.make_args(total)))
    ):
        shape, weight = addend.as_independent(*map(sp.Symbol, like), as_Add=False)
        number, shape = shape.as_coeff_Mul()
        weight_of[shape] = weight_of.get(shape, 0) + number * weight
    return sp.Add(*map(sp.Mul, weight_of, weight_of.values()))


def _addends(total: sp.Expr) -> list[tuple[sp.Expr, str]]:
    """The names that stand alone in a sum, each with its numerical factor."""
    parts = (addend.as_coeff_Mul() for addend in total.args)
    return [(factor, rest.name) for factor, rest in parts if rest.is_Symbol]


def _drift(total: sp.Expr, shifts: Mapping[str, int]) -> sp.Expr:
    """How far a sum moves when the origin of the scale moves by one."""
    return sum(factor * shifts.get(name, 0) for factor, name in _addends(total))


def _is_difference(expr: sp.Expr, shifts: Mapping[str, int]) -> bool:
    has_place = expr.is_Add and any(name in shifts for _, name in _addends(expr))
    return bool(has_place and _drift(expr, shifts) == 0)


def _places(whole: sp.Expr, columns: list[str], like: list[str]) -> dict[str, int]:
    """How each column and place moves with the origin: 1, or -1 for the c of T + c."""
    shifts = dict.fromkeys(columns, 1)
    sums = [node for node in sp.preorder_traversal(whole) if node.is_Add] if like else []
    # Twice, as the T0 of T0 - Ta is a place only once Ta is known to be one.
    for total in sums * 2:
        for factor, name in _addends(total):
            shift = -_drift(total, shifts) / factor
            if name in like and name not in shifts and abs(shift) == 1:
                shifts[name] = int(shift)
    return shifts


def _loose_names(expr: sp.Expr, shifts: Mapping[str, int], is_angle: bool) -> Iterator[str]:
    """The names that occur outside differences, and for an angle outside sines and cosines."""
    if expr.is_Symbol:
        yield expr.name
    elif not (is_angle and expr.func in PERIODIC):
        is_difference = _is_difference(expr, shifts)
        for part in expr.args:
            if not (is_difference and part.as_coeff_Mul()[1].is_Symbol):
                yield from _loose_names(part, shifts, is_angle)


def _beside_differences(
    expr: sp.Expr, shifts: Mapping[str, int], constants: Mapping[str, Unit], is_angle: bool
) -> Iterator[tuple[str, float]]:
    """The constants that scale a difference, each with the power of the radian that it hides."""
    if is_angle and expr.func in PERIODIC:
        return
    if expr.is_Mul and names_in(expr) & shifts.keys():
        powers = {base: p for base, p in expr.as_powers_dict().items() if p.is_Rational}
        degree = sum(p for base, p in powers.items() if _is_difference(base, shifts))
        beside = {b.name: p for b, p in powers.items() if b.is_Symbol and b.name in constants}
        # The k of exp(-k*(x - x0)**2) is held as a pure number, which means per square radian.
        is_hidden = is_angle and all(constants[name] == ONE for name in beside)
        for name, power in beside.items() if degree else ():
            yield name, float(-degree / power) if is_hidden and len(beside) == 1 else 0
    for part in expr.args:
        yield from _beside_differences(part, shifts, constants, is_angle)


def _replaced(unit: Unit, working: Unit, own: Unit) -> Unit:
    """A unit with the recorded one in place of the working one: K/min becomes °F/min."""
    (name, _), *others = working.powers
    power = 0 if others else dict(unit.powers).get(name, 0)
    return own**power * (unit / working**power)
