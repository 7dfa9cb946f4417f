"""Coefficients under linear maps, with their covariance and a bound on their rounding error."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import mul
from typing import Any, NamedTuple, TypeVar

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.bases.algebra.axis import Axis, Degrees
from eqdisc.bases.algebra.expansion import Expander
from eqdisc.bases.algebra.rationals import EPSILON, as_rational, fraction_of
from eqdisc.equations import Constant, Equation, completed, coverage_factor, derive
from eqdisc.errors import EqdiscError
from eqdisc.terms import compiled, evaluate, rescaled
from eqdisc.units import ONE, Unit

LEVEL = 0.95
"""A coefficient is indistinguishable from zero if its interval of this level holds zero."""
_EXACT_FIT = 1e-12

Key = TypeVar("Key")


class Slot(NamedTuple):
    """A product of the axes' polynomials, times a factor that passes through."""

    degrees: Degrees
    rest: sp.Expr


@dataclass(frozen=True, eq=False)
class Weight:
    """One coefficient, as a plain number in the equation's units.

    Attributes:
        value: Exact even for a float, so that sums which nearly cancel lose nothing more.
        row: Its row of the covariance factor.
        rounding: How far rounding alone may have moved it.
    """

    value: Fraction | sp.Expr
    exact: bool
    row: Floats
    rounding: float = 0.0

    @property
    def error(self) -> float:
        return math.hypot(*self.row)

    def constant(self, unit: Unit, dof: float) -> Constant:
        if self.exact:
            return Constant.given(as_rational(self.value), unit)
        return Constant(float(self.value), unit, self.error, dof)


@dataclass(frozen=True)
class ErrorScale:
    """What the standard errors of one equation measure.

    Attributes:
        is_rounding: The fit is exact, so its errors measure nothing but rounding.
        share: The relative rounding error of a fitted number, where the errors do not tell it.
    """

    is_rounding: bool
    share: float
    dof: float

    @classmethod
    def of(cls, law: Equation) -> "ErrorScale":
        known, metrics = law.uncertainty, law.metrics
        dof = known.dof if known else math.inf
        if known is None or metrics is None:
            return cls(False, 8 * EPSILON, dof)
        size = math.hypot(metrics.mean, math.sqrt(metrics.variation / metrics.rows))
        is_exact = metrics.typical_error <= _EXACT_FIT * size + 4 * EPSILON * summed_size(law)
        measured = known.basis != "declared sigma" and dof >= 1 and metrics.typical_error > 0
        return cls(is_exact and measured, 1e-13 if is_exact and not measured else 8 * EPSILON, dof)

    def is_zero(self, weight: Weight) -> bool:
        if weight.exact:
            return bool(weight.value == 0)
        # Rounding errors are not independent, and few rows can underrate them badly.
        reach = (10 + 100 / self.dof) * weight.error if self.is_rounding else 0.0
        return bool(abs(weight.value) <= weight.rounding + reach)

    def is_uncertain(self, weight: Weight) -> bool:
        """Whether its confidence interval holds zero."""
        if weight.exact or self.is_rounding or not weight.error > 0:
            return False
        return bool(abs(weight.value) <= coverage_factor(LEVEL, self.dof) * weight.error)

    def cleared(self, weights: Mapping[Key, Weight]) -> dict[Key, Weight]:
        """With rounding dust turned into true zeros. They stay, for their errors' sake."""
        return {
            key: replace(weight, value=Fraction(0)) if self.is_zero(weight) else weight
            for key, weight in weights.items()
        }


def summed_size(law: Equation) -> float:
    """How large the terms are before they cancel, at the ends of the observed ranges."""
    ends = {name: np.array(law.ranges.get(name, (math.nan,) * 2)) for name in law.variables}
    sizes = np.abs(compiled(*law.summands).columns(completed(law, ends, 2), 2))
    return float(sizes.sum(axis=1, where=np.isfinite(sizes)).max())


def mapped(
    rows: Mapping[Key, Mapping[int, Fraction | float]],
    weights: Sequence[Weight],
    doubt: float = 0.0,
) -> dict[Key, Weight]:
    """Each row's combination of the weights. ``doubt`` is the relative error of the rows."""
    if not weights:
        return {}
    try:
        numbers = [w.value if isinstance(w.value, Fraction) else _number(w.value) for w in weights]
        floats = np.array(numbers, dtype=float)
        bounds = np.array([weight.rounding for weight in weights]) + doubt * np.abs(floats)
        factor = np.array([weight.row for weight in weights])
        result = {}
        for key, row in rows.items():
            used, shares = list(row), np.array(list(row.values()), dtype=float)
            exact = not doubt and all(weights[index].exact for index in used)
            value: Any
            if isinstance(next(iter(row.values()), None), float):
                value = float(shares @ floats[used])
            else:
                values = [weights[index].value if exact else numbers[index] for index in used]
                value = sum(map(mul, row.values(), values))
            float(value)
            rounding = float(np.abs(shares) @ bounds[used])
            result[key] = Weight(_tidy(value), exact, shares @ factor[used], rounding)
    except OverflowError:
        raise EqdiscError(
            "A coefficient in this basis is beyond 1e308. Use a nearer origin or another scale."
        ) from None
    return result


def _number(expr: sp.Expr) -> Fraction:
    return Fraction(float(evaluate(expr, {})))


def _tidy(value: Fraction | float | sp.Expr) -> Fraction | sp.Expr:
    if isinstance(value, sp.Expr):
        return fraction_of(value) if value.is_Rational else value
    return Fraction(value)


def weights_along(law: Equation, axes: Sequence[Axis]) -> dict[Slot, Weight]:
    """The equation's coefficients on products of the axes' polynomials, some of them zero."""
    expand, noise = Expander(axes, law.symbol_units, law.constants), ErrorScale.of(law)
    sources: dict[tuple[sp.Expr, sp.Expr], int] = {}
    rows: dict[Slot, dict[int, Fraction]] = defaultdict(dict)
    for term, weight in zip(law.terms, law.weights, strict=True):
        unit = law.localise(weight)[1] * law.localise(term)[1]
        conversion = fraction_of(rescaled(sp.S.One, unit, law.unit))
        for (degrees, rest, factor), share in expand(term).items():
            index, row = (
                sources.setdefault((weight, factor), len(sources)),
                rows[Slot(degrees, rest)],
            )
            share = share if conversion == 1 else share * conversion
            row[index] = row[index] + share if index in row else share
    plain = law.replace(constants={n: replace(c, unit=ONE) for n, c in law.constants.items()})
    products = (law.localise(weight)[0] * factor for weight, factor in sources)
    weights = mapped(rows, [_source(*derive(plain, product), noise) for product in products])
    if not all(axis.exact for axis in axes):
        weights = {slot: _about_rounded_origin(slot, weights, axes) for slot in weights}
    return noise.cleared(weights)


def _source(constant: Constant, row: Floats, noise: ErrorScale) -> Weight:
    if constant.exact is not None:
        return Weight(_tidy(constant.exact), True, row)
    return Weight(Fraction(constant.magnitude), False, row, noise.share * abs(constant.magnitude))


def _about_rounded_origin(
    slot: Slot, weights: Mapping[Slot, Weight], axes: Sequence[Axis]
) -> Weight:
    """Moving an origin by d changes each coefficient by d times a multiple of the next one up."""
    weight, degrees = weights[slot], slot.degrees
    rounding = weight.rounding
    for position, axis in enumerate(axes):
        raised = (*degrees[:position], degrees[position] + 1, *degrees[position + 1 :])
        if not axis.exact and (above := weights.get(Slot(raised, slot.rest))):
            slack = 4 * EPSILON * abs(axis.origin / (axis.scale or 1))
            rounding += slack * (2 * raised[position]) * abs(float(above.value))
    value = weight.value if isinstance(weight.value, Fraction) else _number(weight.value)
    return Weight(value, False, weight.row, rounding)


def monomial_weights(law: Equation, variables: Sequence[str]) -> dict[Slot, Weight]:
    """The equation's non-zero coefficients on the monomials of some variables."""
    weights = weights_along(law, [Axis(name, law.symbol_units[name]) for name in variables])
    return {slot: weight for slot, weight in weights.items() if weight.value}


def total_degree(law: Equation, variables: Sequence[str]) -> int:
    return max((sum(slot.degrees) for slot in monomial_weights(law, variables)), default=0)
