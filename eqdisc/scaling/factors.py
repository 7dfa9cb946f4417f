"""Multiplying all the numbers that an equation carries by the factors of a change of scale."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from eqdisc.equations import Constant, Equation, LeftSide, Review
from eqdisc.units import Unit


class Rescaled(NamedTuple):
    """What becomes of a variable: its numbers are multiplied by ``factor``."""

    name: str
    unit: Unit
    factor: sp.Expr


def with_constants(law: Equation, changes: Mapping[str, tuple[sp.Expr, Unit]]) -> Equation:
    """Some constants, and their covariance, multiplied by a factor and given a new unit."""
    constants = dict(law.constants)
    for name, (factor, unit) in changes.items():
        old, size = constants[name], float(factor)
        constants[name] = (
            Constant(old.magnitude * size, unit, old.error * size, old.dof)
            if old.exact is None
            else Constant.given(old.exact * factor, unit)
        )
    known = law.uncertainty
    if known is not None:
        sizes = [float(changes[name][0]) if name in changes else 1.0 for name in constants]
        known = replace(known, factor=known.factor * np.array(sizes)[:, None])
    return law.replace(constants=constants, uncertainty=known)


def with_given(law: Equation, given: Mapping[str, Constant]) -> Equation:
    """With more constants, which have no error."""
    known = law.uncertainty
    if known is not None:
        known = replace(known, factor=np.pad(known.factor, ((0, len(given)), (0, 0))))
    return law.replace(constants={**law.constants, **given}, uncertainty=known)


def with_variables(law: Equation, changes: Mapping[str, Rescaled]) -> Equation:
    """The left side, units, ranges, metrics and scatter after a change of the variables.

    Variables that are not among the changes are forgotten. The terms are the caller's to change.
    """
    old = law.left
    time = None if old.time not in changes else changes[str(old.time)]
    left = LeftSide(
        changes[old.target].name, old.order, time.name if time else old.time, old.discrete, old.expr
    )
    units = {change.name: change.unit for change in changes.values()}
    factor = float(left_factor(old, changes))
    metrics, known = law.metrics, law.uncertainty
    if metrics is not None:
        metrics = replace(
            metrics,
            squared_error=metrics.squared_error * factor**2,
            absolute_error=metrics.absolute_error * factor,
            mean=metrics.mean * factor,
            variation=metrics.variation * factor**2,
            unit=left.unit(units),
        )
    if known is not None and (scatter := known.scatter) is not None:
        along = changes.get(scatter.along or "")
        stretch = float(along.factor) if along else factor
        moved = replace(
            scatter,
            deviations=tuple(value * factor for value in scatter.deviations),
            knots=tuple(value * stretch for value in scatter.knots),
            along=along.name if along else None,
        )
        known = replace(known, scatter=moved if along or not scatter.along else None)
    ranges = {
        changes[name].name: (low * float(changes[name].factor), high * float(changes[name].factor))
        for name, (low, high) in law.ranges.items()
        if name in changes
    }
    return law.replace(
        left=left, symbol_units=units, ranges=ranges, metrics=metrics, uncertainty=known
    )


def left_factor(left: LeftSide, changes: Mapping[str, Rescaled]) -> sp.Expr:
    factor = changes[left.target].factor
    return factor / changes[str(left.time)].factor ** left.order if is_rate(left) else factor


def is_rate(left: LeftSide) -> bool:
    return bool(left.order) and left.time is not None and not left.discrete


def with_rivals(
    new: Equation, old: Equation, change: Callable[[Equation], Equation | None], *notes: str
) -> Equation:
    """The changed equation with the old one's notes, and with its rivals changed alike."""

    def review() -> Review:
        rivals = tuple(rival for rival in map(change, old.alternatives) if rival is not None)
        same_names = new.symbol_units.keys() == old.symbol_units.keys()
        return Review((*notes, *old.notes), rivals, old.missing_term if same_names else None)

    return new.replace(review=review, recognised=old.recognised and change(old.recognised))
