"""The test of whether a discovered expression has the structure of the true law.

Each Float of the expression is freed (an exponent only where the true law has a fitted one) and
refitted to clean data over a box a quarter wider on each side. The law is recovered if the relative
RMS error falls below 1e-8, no constant is idle, and the expression has at most three times the true
operation count plus ten. The test shares no code with the package that it judges.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import sympy
from scipy.optimize import least_squares

from eqdisc.arrays import Floats

Box = Mapping[str, tuple[float, float]]
Residual = Callable[[Floats], Floats]

TOLERANCE = 1e-8
ROWS = 600


@dataclass(frozen=True)
class Verdict:
    """True if the law was recovered; otherwise `reason` says why not."""

    recovered: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.recovered


def recovered(
    found: sympy.Expr, truth: sympy.Expr, box: Box, rows: Mapping[str, Floats] | None = None
) -> Verdict:
    """Judge `found` against `truth`. Both hold in the units of `box`, which maps names to ranges.

    A Float exponent in `truth` counts as fitted; write an exact one as a Rational. Given `rows`,
    it is judged on those and not on a box.
    """
    if sympy.count_ops(found) > 3 * sympy.count_ops(truth) + 10:
        return Verdict(False, "too long")
    fitted_exponent = any(power.exp.is_Float for power in truth.atoms(sympy.Pow))
    starts: dict[sympy.Symbol, float] = {}
    form = _free_floats(found, starts, fitted_exponent)
    scales = np.array(list(starts.values()))
    generator = np.random.default_rng(0)

    # The original box comes first, because noisy constants may leave the domain on the wider one.
    multiples = np.ones(len(scales))
    with np.errstate(all="ignore"):
        for margin in (0.0, 0.25):
            points = rows or {
                name: generator.uniform(
                    low - margin * (high - low), high + margin * (high - low), ROWS
                )
                for name, (low, high) in box.items()
            }
            residual = _residual(form, starts, truth, points)
            multiples = _refit(residual, multiples)
        error = np.linalg.norm(residual(multiples))
        if not error < TOLERANCE:
            return Verdict(False, f"error {error:.1e}")
        if any(_is_idle(residual, multiples, index) for index in range(len(multiples))):
            return Verdict(False, "idle constant")
    return Verdict(True)


def _free_floats(
    expression: sympy.Expr, starts: dict[sympy.Symbol, float], exponents: bool
) -> sympy.Expr:
    """Replace each occurrence of a Float by a new symbol, whose value is recorded in `starts`."""
    if expression.is_Float:
        constant = sympy.Dummy()
        starts[constant] = float(expression)
        return constant
    if expression.is_Pow and expression.exp.is_Float and not exponents:
        return _free_floats(expression.base, starts, exponents) ** expression.exp
    if not expression.args:
        return expression
    return expression.func(*(_free_floats(part, starts, exponents) for part in expression.args))


def _residual(
    form: sympy.Expr,
    starts: Mapping[sympy.Symbol, float],
    truth: sympy.Expr,
    points: Mapping[str, Floats],
) -> Residual:
    """The relative residual where the law is defined, given each constant over its start."""
    variables = [sympy.Symbol(name) for name in points]
    exact = sympy.lambdify(variables, truth, dummify=True)(*points.values()) + np.zeros(
        len(points[variables[0].name])
    )
    defined = np.isfinite(exact)
    columns = [values[defined] for values in points.values()]
    function = sympy.lambdify([*variables, *starts], form, dummify=True)
    scales = np.array(list(starts.values()))
    size = np.linalg.norm(exact[defined]) or 1.0

    def residual(multiples: Floats) -> Floats:
        difference = (function(*columns, *(multiples * scales)) - exact[defined]) / size
        return np.asarray(
            np.nan_to_num(difference, nan=1.0, posinf=1.0, neginf=1.0).clip(-1e9, 1e9)
        )

    return residual


def _refit(residual: Residual, start: Floats) -> Floats:
    if not len(start):
        return start
    tolerances = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
    return least_squares(residual, start, method="lm", max_nfev=100 * len(start), **tolerances).x


def _is_idle(residual: Residual, multiples: Floats, index: int) -> bool:
    """Whether the others can make up for this constant being zero, or being another number."""
    for value in (0.0, 1.1 * multiples[index]):

        def without(others: Floats, value: float = value) -> Floats:
            return residual(np.insert(others, index, value))

        if np.linalg.norm(without(_refit(without, np.delete(multiples, index)))) < TOLERANCE:
            return True
    return False
