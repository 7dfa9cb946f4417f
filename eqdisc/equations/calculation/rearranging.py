"""New equations from a law, with its covariance: its derivative, and its inverse."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.equations.calculation.evaluation import evaluated, first_guess, probe_points, slopes_by
from eqdisc.equations.calculation.propagation import reweighted
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.details import FitDetails, LeftSide
from eqdisc.equations.parts.record import AnyEquation, EquationRecord, split_formula
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import BY_NAME, Condition, checked, derivative, expression_size, substitute
from eqdisc.units import Unit

_WAY_BACK = 1e-6
"""An inverse must lead back to where it came from, within this share of the range."""
_LARGEST_TO_INVERT = 200
_INVERSES = {
    sp.exp: lambda y: [sp.log(y)],
    sp.log: lambda y: [sp.exp(y)],
    sp.sin: lambda y: [sp.asin(y), sp.pi - sp.asin(y)],
    sp.cos: lambda y: [sp.acos(y), -sp.acos(y)],
    sp.tan: lambda y: [sp.atan(y)],
    sp.asin: lambda y: [sp.sin(y)],
    sp.acos: lambda y: [sp.cos(y)],
    sp.atan: lambda y: [sp.tan(y)],
    sp.sinh: lambda y: [sp.asinh(y)],
    sp.cosh: lambda y: [sp.acosh(y), -sp.acosh(y)],
    sp.tanh: lambda y: [sp.atanh(y)],
    sp.asinh: lambda y: [sp.sinh(y)],
    sp.atanh: lambda y: [sp.tanh(y)],
    sp.Abs: lambda y: [y, -y],
    BY_NAME["log10"].head: lambda y: [10**y],
    BY_NAME["log2"].head: lambda y: [2**y],
}


def require_variable(law: EquationRecord, name: str) -> None:
    if name not in law.variables:
        hint = (
            " For its value, call at()." if name == law.target else suggestion(name, law.variables)
        )
        raise EqdiscError(
            f"The equation has no variable {name!r}.{hint} "
            f"Its variables are: {', '.join(law.variables) or 'none'}."
        )


def differentiated(law: AnyEquation, name: str) -> AnyEquation:
    if name not in law.symbol_units or name == law.unknown:
        require_variable(law, name)
    left, units = law.left, dict(law.symbol_units)
    slope, conditions, ranges = derivative(law.physical, name), law.conditions, dict(law.ranges)
    if law.unknown is not None:
        mismatch = law.physical_mismatch
        follows = -derivative(mismatch, name) / derivative(mismatch, law.unknown)
        slope = slope + derivative(law.physical, law.unknown) * follows if left.order else follows
        conditions = tuple(dict.fromkeys([*conditions, Condition(mismatch, "==")]))
        ranges[law.unknown] = (first_guess(law),) * 2
    is_repeated = left.time == name and left.order and left.target not in law.variables
    if left.is_dynamic and not is_repeated:
        if law.unknown is not None:
            raise EqdiscError("An implicit equation can be differentiated by one variable only.")
        left = LeftSide(left.written(TextNotation()))
        units[left.target] = law.unit
    # The slope of (x - m)**2 comes as 2*x - 2*m, in which m is no longer seen to be a place.
    slope = sp.Add(*map(_with_numbers_outside, sp.Add.make_args(slope)))
    rate = LeftSide(left.target, left.order + 1, name)
    result = _unfitted(law, rate, slope, units, conditions).replace(ranges=ranges)
    return reweighted(result, dict(zip(result.terms, result.weights, strict=True)))


def _with_numbers_outside(product: sp.Expr) -> sp.Expr:
    factors = (f.primitive() if f.is_Add else (f,) for f in sp.Mul.make_args(product))
    return sp.Mul(*(part for factor in factors for part in factor))


def _unfitted(
    law: AnyEquation,
    left: LeftSide,
    right: sp.Expr,
    units: Mapping[str, Unit],
    conditions: tuple[Condition, ...] = (),
) -> AnyEquation:
    """Another equation in the same constants, which no measurement is compared with."""
    checked(right)
    terms, weights = split_formula(right, list(law.constants), law.variables)
    return type(law)(
        left,
        terms,
        weights,
        units,
        law.constants,
        law.uncertainty and replace(law.uncertainty, scatter=None),
        conditions,
        law.ranges,
        # Timestamps still count from the same instant.
        details=law.details and FitDetails(law.details.rows, origins=law.details.origins),
        recorded=law.recorded,
    )


def inverted(law: AnyEquation, name: str, span: tuple[float, float] | None) -> AnyEquation:
    """The equation for a variable in closed form, on the branch that holds over ``span``."""
    require_variable(law, name)
    if law.left.is_dynamic:
        raise EqdiscError("Only an equation for a column, not for a rate, can be rearranged.")
    numerically = f"Give values to solve it numerically, as in solve({name!r}, {{...}})."
    is_small = expression_size(law.physical) <= _LARGEST_TO_INVERT
    branches = list(_isolated(law.physical, sp.Symbol(law.target), name)) if is_small else []
    if not branches:
        raise EqdiscError(f"The equation has no closed form for {name}. {numerically}")
    # Without data, the variables are taken to be positive.
    box = {other: law.ranges.get(other, (0.01, 1.0)) for other in law.variables}
    box[name] = span or box[name]
    points, count = probe_points(box, law.variables)
    heights = evaluated(law, points, count)
    # Where the curve is flat, rounding leaves no way back.
    rises = np.abs(slopes_by(law, [name], points, count)[:, 0]) * np.ptp(box[name])
    is_telling = np.isfinite(heights) & (rises > _WAY_BACK * np.abs(heights))
    for branch in branches if is_telling.any() else ():
        inverse = _unfitted(law, LeftSide(name), branch, law.symbol_units)
        misses = evaluated(inverse, points | {law.target: heights}, count) - points[name]
        if (np.abs(misses[is_telling]) <= _WAY_BACK * np.ptp(box[name])).all():
            if law.left.expr is not None:
                branch = substitute(branch, {law.target: law.left.expr})
                return _unfitted(law, LeftSide(name), branch, law.symbol_units)
            reached = (float(np.nanmin(heights)), float(np.nanmax(heights)))
            is_curve = list(box) == [name] and name in law.ranges
            return (
                inverse.replace(ranges={**law.ranges, law.target: reached}) if is_curve else inverse
            )
    raise EqdiscError(
        f"No single formula gives {name} over its whole range, as where a curve turns back. "
        f"Choose a stretch with within=(low, high). {numerically}"
    )


def _isolated(expr: sp.Expr, value: sp.Expr, name: str) -> Iterator[sp.Expr]:
    """Each way to undo an expression. SymPy's ``solve`` may take minutes, and ignores units."""
    if expr.is_Symbol:
        yield value
        return
    for inner, inner_value in _peeled(expr, value, sp.Symbol(name)):
        yield from _isolated(inner, inner_value, name)


def _peeled(expr: sp.Expr, value: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """A part of the expression that holds x, with each value that it may have."""
    holding = [part for part in expr.args if part.has(x)]
    if len(holding) == 1 and expr.func in _INVERSES:
        return [(holding[0], own) for own in _INVERSES[expr.func](value)]
    if len(holding) == 1 and (expr.is_Add or expr.is_Mul):
        rest = expr.func(*(part for part in expr.args if not part.has(x)))
        return [(holding[0], value - rest if expr.is_Add else value / rest)]
    if expr.is_Pow and holding == [expr.exp]:
        return [(expr.exp, sp.log(value) / sp.log(expr.base))]
    if expr.is_Pow and holding == [expr.base]:
        roots = [value ** (1 / expr.exp)]
        if expr.exp.is_Integer and abs(expr.exp) > 1:
            roots.append(-((value if expr.exp.is_even else -value) ** (1 / expr.exp)))
        return [(expr.base, root) for root in roots]
    # It occurs more than once: perhaps as a ratio of polynomials, of degree 2 at most, in one part.
    unknown = sp.Dummy()
    for inner in dict.fromkeys(part for part in sp.preorder_traversal(expr) if part.has(x)):
        ratio = expr.xreplace({inner: unknown})
        if inner != expr and not ratio.has(x) and ratio.is_rational_function(unknown):
            match sp.Poly((ratio - value).as_numer_denom()[0], unknown).all_coeffs():
                case [b, c]:
                    return [(inner, -c / b)]
                case [a, b, c]:
                    root = sp.sqrt(b**2 - 4 * a * c)
                    return [(inner, (-b + sign * root) / (2 * a)) for sign in (1, -1)]
    return []
