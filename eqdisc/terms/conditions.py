"""Where an expression is defined, checked on rows and on a box of ranges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags, Floats
from eqdisc.terms.evaluation import evaluate
from eqdisc.terms.functions import BY_HEAD, Relation, Requirements, arguments_of
from eqdisc.terms.printing import text_of

Box: TypeAlias = Mapping[str, tuple[float, float]]

_EPSILON = float(np.finfo(float).eps)
_UNBOUNDED = 1e30
_POINTS_PER_ROUND = 256
_ZOOM_ROUNDS = 150


@dataclass(frozen=True)
class Condition:
    """``expr`` must be above zero, not below it, or different from it."""

    expr: sp.Expr
    relation: Relation

    def __str__(self) -> str:
        return f"{text_of(self.expr)} {self.relation} 0"

    def failure(self) -> str:
        """What is wrong where the condition fails, to follow a term's name."""
        if self.relation == "!=":
            return f"has a pole at {text_of(self.expr)} = 0"
        return f"is outside its domain unless {self}"

    def violated(self, values: Mapping[str, Floats | float]) -> Flags:
        """The rows that break the condition. A missing value breaks nothing."""
        result = evaluate(self.expr, values)
        if self.relation == ">":
            return result <= 0
        if self.relation == ">=":
            return result < 0
        if self.expr.func in (sp.sin, sp.cos):
            # No float is exactly 90°, but tan must still have its pole there.
            return np.abs(result) <= 2 * _EPSILON * np.abs(evaluate(self.expr.args[0], values))
        return np.equal(result, 0)

    def holds_on(self, box: Box, constants: Mapping[str, float]) -> bool:
        """Whether the condition holds at every point of the box.

        It samples the box and zooms in on the worst point down to rounding error, which also
        finds poles that the expression only touches, as 1 + cos(x) does.
        """
        names = sorted(s.name for s in self.expr.free_symbols if s.name not in constants)
        if not names:
            return not self.violated(constants)
        bounds = np.clip([box[name] for name in names], -_UNBOUNDED, _UNBOUNDED)
        low, high = bounds.T
        grid = _unit_points(len(names))
        sign = 1.0
        for zoom in range(_ZOOM_ROUNDS):
            points = low * (1 - grid) + high * grid
            values = {**constants, **dict(zip(names, points.T, strict=True))}
            result = evaluate(self.expr, values)
            if zoom == 0 and self.relation == "!=":
                sign = np.sign(result[0])
            result = sign * result
            if np.isnan(result).any() or result.min() < 0 or self.violated(values).any():
                return False
            worst = points[np.argsort(result)[: 3 * len(names) + 1]]
            if result.min() > 1e3 * (result.max() - result.min()) and zoom > 0:
                return True
            if np.all(high - low <= 16 * _EPSILON * np.abs(worst[0])):
                break
            margin = np.ptp(worst, axis=0) / 2 + (high - low) / 100
            low = np.maximum(worst.min(axis=0) - margin, bounds[:, 0])
            high = np.minimum(worst.max(axis=0) + margin, bounds[:, 1])
        return self.relation == ">=" or bool(result.min() > result.max() - result.min())


def _unit_points(dimensions: int) -> Floats:
    """The centre, the corners and a fixed scatter of points in the unit cube."""
    if dimensions == 1:
        return np.linspace(0, 1, _POINTS_PER_ROUND + 1)[:, None]
    scatter = np.random.default_rng(0).random((_POINTS_PER_ROUND, dimensions))
    corners = list(product((0.0, 1.0), repeat=dimensions)) if dimensions <= 10 else scatter.round()
    return np.vstack([np.full(dimensions, 0.5), corners, scatter])


def conditions_for(head: Any, arguments: Sequence[sp.Expr]) -> list[Condition]:
    """The conditions that one operation puts on its arguments."""
    requirements: Requirements = ()
    if head is sp.Pow:
        base, exponent = arguments
        if not exponent.is_Number:
            requirements = [(base, ">=")]
        elif float(exponent).is_integer():
            requirements = [(base, "!=")] if exponent < 0 else ()
        else:
            requirements = [(base, ">" if exponent < 0 else ">=")]
    elif head in BY_HEAD:
        requirements = BY_HEAD[head].requires(*arguments)
    return [part for expr, relation in requirements for part in _simplest(expr, relation)]


def _simplest(expr: sp.Expr, relation: Relation) -> Iterable[Condition]:
    if expr.is_number:
        return
    if relation == "!=" and expr.is_Mul:
        for factor in expr.args:
            yield from _simplest(factor, relation)
    elif relation == "!=" and (expr.is_Pow or expr.func is sp.Abs):
        yield from _simplest(expr.args[0], relation)
    elif expr.func is not sp.exp:
        yield Condition(expr, relation)


def conditions_of(expr: sp.Expr) -> tuple[Condition, ...]:
    """The conditions of every operation in an expression, innermost first."""
    found: list[Condition] = []
    for node in sp.postorder_traversal(expr):
        if node.args:
            found += conditions_for(node.func, arguments_of(node))
    return tuple(dict.fromkeys(found))
