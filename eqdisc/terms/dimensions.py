"""The units of expressions, and the conversion factors that make them hold for plain numbers."""

from collections.abc import Collection, Mapping
from fractions import Fraction

import sympy as sp

from eqdisc.errors import EqdiscError
from eqdisc.terms.building import exact
from eqdisc.terms.conditions import Condition
from eqdisc.terms.functions import BY_HEAD, arguments_of
from eqdisc.terms.printing import text_of
from eqdisc.units import ONE, Unit, conversion_factor, si_unit


class Localiser:
    """Rewrites physical expressions so that they hold for numbers in the given units.

    With x in cm and y in m, x + y becomes x + 100*y, in cm, and sin(x/y) becomes sin(x/(100*y)).
    """

    def __init__(self, units: Mapping[str, Unit]) -> None:
        self._units = units
        self._known: dict[sp.Expr, tuple[sp.Expr, Unit]] = {}

    def __call__(self, expr: sp.Expr) -> tuple[sp.Expr, Unit]:
        if expr.is_Atom:
            return expr, self._units[expr.name] if expr.is_Symbol else ONE
        if expr not in self._known:
            local, unit = self._operation(expr)
            plain = _without_needless_fractions(unit)
            self._known[expr] = rescaled(local, unit, plain), plain
        return self._known[expr]

    def in_unit(self, expr: sp.Expr, unit: Unit) -> sp.Expr:
        local, own = self(expr)
        return rescaled(local, own, unit)

    def condition(self, condition: Condition) -> Condition:
        return Condition(self(condition.expr)[0], condition.relation)

    def _operation(self, expr: sp.Expr) -> tuple[sp.Expr, Unit]:
        arguments = arguments_of(expr)
        if expr.is_Mul:
            parts = [self(factor) for factor in arguments]
            local, unit = [part for part, _ in parts], Unit.product(unit for _, unit in parts)
        elif expr.is_Pow and expr.exp.is_Rational:
            base, base_unit = self(expr.base)
            local, unit = [base, expr.exp], base_unit ** Fraction(expr.exp.p, expr.exp.q)
        elif expr.is_Pow or (not expr.is_Add and BY_HEAD[expr.func].units == "pure"):
            local, unit = [self._pure(argument, expr) for argument in arguments], ONE
        else:
            unit = self._common_unit(expr)
            local = [self.in_unit(part, unit) if part != 0 else part for part in arguments]
            unit = unit if expr.is_Add or BY_HEAD[expr.func].units == "kept" else ONE
        return (expr if tuple(local) == arguments else rebuilt(expr.func, local)), unit

    def _pure(self, argument: sp.Expr, whole: sp.Expr) -> sp.Expr:
        local, unit = self(argument)
        if not unit.dimension.is_dimensionless:
            needs = "a variable power" if whole.is_Pow else BY_HEAD[whole.func].name
            raise EqdiscError(
                f"In {text_of(whole)}, {needs} needs a pure number, but {text_of(argument)} "
                f"is in {unit}. Divide it by a reference {_kind(unit)}, declared as in "
                f"constants={{'ref': '1 {unit}'}}."
            )
        return rescaled(local, unit, ONE)

    def _common_unit(self, expr: sp.Expr) -> Unit:
        parts = [(part, self(part)[1]) for part in arguments_of(expr) if part != 0]
        first, unit = next((pair for pair in parts if not pair[0].is_number), parts[0])
        for part, other in parts:
            if other.dimension != unit.dimension:
                raise EqdiscError(
                    f"In {text_of(expr)}, the dimensions differ: {text_of(first)} "
                    f"{unit.describe()} but {text_of(part)} {other.describe()}. Make them separate "
                    "terms, or declare a constant with a unit, as in "
                    f"constants={{'ref': '1 {unit if unit != ONE else other}'}}."
                )
        if unit.dimension.is_dimensionless and any(other != unit for _, other in parts):
            return ONE
        return unit


def _without_needless_fractions(unit: Unit) -> Unit:
    """SI units in place of W^0.6·J^0.4/s^0.4, in which Pint's float exponents would not cancel."""
    if all(power.denominator in (1, 2, 4) for _, power in unit.powers) or unit.angle:
        return unit
    is_whole = all(power.denominator == 1 for _, power in unit.dimension.exponents)
    return (si_unit(unit.dimension) if is_whole else None) or unit


def _kind(unit: Unit) -> str:
    exponents = unit.dimension.exponents
    return exponents[0][0].strip("[]") if [p for _, p in exponents] == [1] else "quantity"


def rescaled(expr: sp.Expr, source: Unit, target: Unit) -> sp.Expr:
    """An expression whose value is in ``source``, rewritten to give its value in ``target``."""
    factor = conversion_factor(source, target)
    if factor == 1:
        return expr
    inverse = conversion_factor(target, source)
    # 1/60 stays a fraction instead of becoming 0.016666666666666666.
    return expr * (exact(factor) if len(repr(factor)) <= len(repr(inverse)) else 1 / exact(inverse))


def rebuilt(head: type, arguments: list[sp.Expr]) -> sp.Expr:
    """``head(*arguments)`` without the rewrites that harm real formulas.

    SymPy would turn exp(x - 273.15) into 2.4e-119*exp(x), and multiply out 3.0*(x - 1000).
    """
    if head is sp.Mul:
        numbers = sp.Mul(*(factor for factor in arguments if factor.is_Number))
        rest = sp.Mul(*(factor for factor in arguments if not factor.is_Number))
        if rest.is_Add and numbers.is_Float and not numbers.is_zero:
            return sp.Mul(numbers, rest, evaluate=False)
        return numbers * rest
    has_float_addend = head is sp.exp and arguments[0].is_Add and arguments[0].has(sp.Float)
    if has_float_addend or head in (sp.Abs, sp.sign, sp.atan2):
        return head(*arguments, evaluate=False)
    return head(*arguments)


def infer_units(
    expr: sp.Expr, result: Unit, units: Mapping[str, Unit], unknown: Collection[str]
) -> dict[str, Unit]:
    """The units that the ``unknown`` constants need for ``expr`` to come out in ``result``.

    Each sum and function argument says that some product of units is 1. These equations are
    linear in the exponents, and are solved by elimination. A constant left free gets no unit.
    """
    placeholders = {name: Unit(((f"?{name}", Fraction(1)),)) for name in unknown}
    known = {**units, **placeholders}
    products: list[Unit] = []

    def unit_of(node: sp.Expr) -> Unit:
        if node.is_Atom:
            return known[node.name] if node.is_Symbol else ONE
        parts = [unit_of(part) for part in arguments_of(node) if part != 0]
        if node.is_Mul:
            return Unit.product(parts)
        if node.is_Pow and node.exp.is_Rational:
            return parts[0] ** Fraction(node.exp.p, node.exp.q)
        if node.is_Pow or (not node.is_Add and BY_HEAD[node.func].units == "pure"):
            products.extend(parts)
            return ONE
        products.extend(part / parts[0] for part in parts[1:])
        return parts[0] if node.is_Add or BY_HEAD[node.func].units == "kept" else ONE

    wanted = [unit_of(addend) / result for addend in sp.Add.make_args(expr)]
    solved = dict(placeholders)
    pending = [*products, *wanted]
    while pending:
        product = pending.pop(0)
        open_powers = {name: power for name, power in product.powers if name.startswith("?")}
        if not open_powers:
            continue
        pivot = next(f"?{name}" for name in unknown if f"?{name}" in open_powers)
        step = product ** (-1 / open_powers[pivot])
        pending = [unit * step ** dict(unit.powers).get(pivot, 0) for unit in pending]
        solved = {n: unit * step ** dict(unit.powers).get(pivot, 0) for n, unit in solved.items()}
    return {
        name: Unit(tuple(pair for pair in unit.powers if not pair[0].startswith("?"))).reduced
        for name, unit in solved.items()
    }
