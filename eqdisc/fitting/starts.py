"""Values worth trying for a constant inside a function, taken from the scales of the data."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.terms import derivative, evaluate, names_in

_PURE = np.array([0.1, 0.2, 0.35, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 30])
_MOST_CYCLES = 200


def trial_values(
    name: str,
    expressions: Sequence[sp.Expr],
    columns: Mapping[str, Floats],
    values: Mapping[str, float],
) -> Floats:
    """Places, widths and rates of the variables near a constant, and frequencies inside waves."""
    trials = [_PURE, -_PURE]
    for variable in _neighbours(name, expressions, columns):
        column = columns[variable]
        places = np.quantile(column, np.linspace(0, 1, 13))
        beyond = np.ptp(column) * np.array([0.1, 0.5, 2])
        outside = np.concatenate([places[0] - beyond, places[-1] + beyond])
        trials += [outside, -outside]
        sizes = np.concatenate([np.ptp(column) * _PURE / 5, np.median(np.abs(column)) * _PURE[::2]])
        sizes = sizes[sizes > 0]
        trials += [
            places,
            -places[::3],
            sizes,
            -sizes[::2],
            1 / sizes,
            -1 / sizes,
            sizes[::2] ** -2,
        ]
    for wave in (call for expr in expressions for call in expr.atoms(sp.sin, sp.cos)):
        trials.append(_frequencies(name, wave.args[0], columns, values))
    distinct: Floats = np.unique(np.concatenate(trials))
    usable: Floats = distinct[np.isfinite(distinct) & (distinct != 0)][::-1]
    return usable


def _neighbours(
    name: str, expressions: Sequence[sp.Expr], columns: Mapping[str, Floats]
) -> list[str]:
    """The variables in the smallest subexpressions that hold both the constant and a variable."""
    near: set[str] = set()

    def visit(node: sp.Expr) -> bool:
        names = names_in(node)
        if name not in names or not names & columns.keys():
            return False
        if not any([visit(part) for part in node.args]):  # noqa: C419 - every part is visited
            near.update(names & columns.keys())
        return True

    for expr in expressions:
        visit(expr)
    return sorted(near)


def _frequencies(
    name: str, phase: sp.Expr, columns: Mapping[str, Floats], values: Mapping[str, float]
) -> Floats:
    """Values for a rate or a period that put a quarter of a cycle more into the data each."""
    slope = derivative(phase, name)
    if not names_in(slope) & columns.keys():
        return np.zeros(0)
    swing = np.ptp(evaluate(slope, {**columns, **values, name: 1.0}))
    rows = len(next(iter(columns.values())))
    if not 0 < swing < np.inf:
        return np.zeros(0)
    rates = np.arange(1, 4 * min(rows // 2, _MOST_CYCLES)) * (np.pi / 2) / swing
    return 1 / rates if name in names_in(slope) else rates
