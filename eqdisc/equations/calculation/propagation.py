"""Carrying the constants' covariance to functions of them, to first order."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations.calculation.evaluation import Values, slopes_by
from eqdisc.equations.parts.constant import Constant, Display, constant_names
from eqdisc.equations.parts.own_units import display_of_derived
from eqdisc.equations.parts.record import AnyEquation, EquationRecord
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import Condition, derivative, evaluate, names_in, substitute
from eqdisc.units import Unit


def sensitivities(law: EquationRecord, values: Values, rows: int) -> Floats:
    """The derivative of the prediction by each constant, on each row; zero for given constants."""
    is_fitted = [constant.exact is None for constant in law.constants.values()]
    return np.where(is_fitted, slopes_by(law, list(law.constants), values, rows), 0.0)


def error_rows(law: EquationRecord, values: Values, rows: int) -> Floats:
    """Each prediction's row of the covariance factor, whose norm is its standard error."""
    slopes = sensitivities(law, values, rows)
    # x**n does not depend on n at x = 0, though the formula for that slope is 0*log(0).
    return np.where(np.isnan(slopes), 0.0, slopes) @ law.covariance_factor


def freedom(law: EquationRecord, from_fit: Floats | float, added: Floats | float) -> Floats:
    """The degrees of freedom of a fitted error joined by a declared one (Welch-Satterthwaite)."""
    dof = law.uncertainty.dof if law.uncertainty else math.inf
    with np.errstate(all="ignore"):
        return np.where(
            np.asarray(added) > 0, dof * (1 + np.divide(added, from_fit) ** 2) ** 2, dof
        )


def measured(
    law: EquationRecord, value: float, unit: Unit, row: Floats, added: float = 0.0
) -> Constant:
    """A number that follows from the constants, and perhaps from inputs with an error too."""
    from_fit = math.hypot(*row)
    error, dof = math.hypot(from_fit, added), float(freedom(law, from_fit, added))
    is_noiseless = any(constant.is_noiseless for constant in law.constants.values())
    # Any angle may be shown in degrees, but a temperature could be a place or a difference.
    angles = [own for own in law.recorded.values() if own.is_angle and own != own.working == unit]
    display = Display.of(unit, angles[0]) if angles else None
    return Constant(float(value), unit, error, dof, None, display, is_noiseless)


def derive(law: EquationRecord, expr: sp.Expr) -> tuple[Constant, Floats]:
    """A function of the constants, and its row of the covariance factor."""
    factor, order = law.covariance_factor, list(law.constants)
    names = names_in(expr)
    for name in sorted(names - law.constants.keys()):
        raise EqdiscError(f"The equation has no constant {name!r}.{suggestion(name, order)}")
    if expr.is_Symbol:
        return law.constants[expr.name], factor[order.index(expr.name)]
    local, unit = law.localise(expr)
    row = np.zeros(factor.shape[1])
    fitted = [name for name in order if name in names and law.constants[name].exact is None]
    if not fitted:
        given = {name: law.constants[name].number for name in names}
        return Constant.given(substitute(local, given), unit), row
    slopes = {name: float(evaluate(derivative(local, name), law.values)) for name in sorted(names)}
    for name in fitted:
        row += slopes[name] * factor[order.index(name)]
    result = measured(law, float(evaluate(local, law.values)), unit, row)
    display = result.display or display_of_derived(unit, slopes, law.constants, law.physical)
    return replace(result, display=display), row


def reweighted(law: AnyEquation, weight_of: Mapping[sp.Expr, sp.Expr]) -> AnyEquation:
    """The equation with other terms, whose weights are given in the old constants.

    Each weight becomes one new constant. Constants inside the terms stay as they are.
    """
    inner = names_in(*weight_of, *(condition.expr for condition in law.conditions))
    kept = [name for name in law.constants if name in inner]
    names = constant_names(len(weight_of), {*law.symbol_units, *kept})
    derived = [derive(law, expr) for expr in (*weight_of.values(), *map(sp.Symbol, kept))]
    uncertainty = law.uncertainty
    if uncertainty is not None:
        shape = (len(derived), uncertainty.factor.shape[1])
        uncertainty = replace(uncertainty, factor=np.reshape([row for _, row in derived], shape))
    return law.replace(
        terms=tuple(weight_of),
        weights=tuple(map(sp.Symbol, names)),
        constants=dict(zip([*names, *kept], (constant for constant, _ in derived), strict=True)),
        uncertainty=uncertainty,
    )


def renamed(law: AnyEquation, new_names: Mapping[str, str]) -> AnyEquation:
    """The same equation with other names for some constants."""
    symbols = {old: sp.Symbol(new) for old, new in new_names.items()}
    return law.replace(
        terms=tuple(substitute(term, symbols) for term in law.terms),
        weights=tuple(substitute(weight, symbols) for weight in law.weights),
        constants={new_names.get(name, name): value for name, value in law.constants.items()},
        conditions=tuple(
            Condition(substitute(c.expr, symbols), c.relation) for c in law.conditions
        ),
    )
