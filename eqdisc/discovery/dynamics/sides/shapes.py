"""The functions that terms are built from.

A shape's formula is written once, against a namespace `m` that is NumPy for values and SymPy for
the printed equation. `x` holds its variables and `c` its inner constants.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Formula = Callable[[Any, Sequence[Any], Sequence[Any]], Any]


@dataclass(frozen=True, eq=False)
class Shape:
    """A function of some variables, and what it costs in nats to name it.

    `offsets` lists the constants that are pure numbers added to something. The others are scales:
    they keep their sign and move by factors, so that no step depends on the units. `pole` is a
    formula that must not cross zero along a run. `numerator` is the power of the variable that
    usually stands above it. Shapes of one `family`, a user's library, share their constants.
    A `positive` shape is mirrored below zero, where noise can take a state that is nearly zero.
    """

    formula: Formula
    cost: float = 0.0
    offsets: tuple[int, ...] = ()
    pole: Formula | None = None
    numerator: int = 0
    family: object = None
    positive: bool = False


def _saturation(power: int, cost: float) -> Shape:
    def denominator(m: Any, x: Sequence[Any], c: Sequence[Any]) -> Any:
        return c[0] + x[0] ** power

    return Shape(lambda m, x, c: 1 / denominator(m, x, c), cost, pole=denominator, numerator=power)


def _logistic(m: Any, x: Sequence[Any], c: Sequence[Any]) -> Any:
    return 1 / (1 + m.exp(c[0] + sum(k * v for k, v in zip(c[1:], x, strict=True))))


VARIABLE = Shape(lambda m, x, c: x[0])

# Without inner constants, for variables in any unit.
RECIPROCAL = Shape(lambda m, x, c: 1 / x[0], 4.0, pole=lambda m, x, c: x[0])
ROOT = Shape(lambda m, x, c: m.sqrt(x[0]), 4.5, positive=True)
MAGNITUDE = Shape(lambda m, x, c: abs(x[0]), 4.0)
SIGN = Shape(lambda m, x, c: m.sign(x[0]), 5.0)
NORM = Shape(lambda m, x, c: m.sqrt(sum(v**2 for v in x)), 5.0)
INVERSE_CUBED_NORM = Shape(lambda m, x, c: 1 / m.sqrt(sum(v**2 for v in x)) ** 3, 5.0)

# Without inner constants, for angles and pure numbers.
SINE = Shape(lambda m, x, c: m.sin(x[0]), 2.8)
COSINE = Shape(lambda m, x, c: m.cos(x[0]), 3.2)
SINE_OF_DIFFERENCE = Shape(lambda m, x, c: m.sin(x[0] - x[1]), 3.8)
COSINE_OF_DIFFERENCE = Shape(lambda m, x, c: m.cos(x[0] - x[1]), 4.8)
TANGENT = Shape(lambda m, x, c: m.tan(x[0]), 5.5, pole=lambda m, x, c: m.cos(x[0]))
COTANGENT = Shape(lambda m, x, c: 1 / m.tan(x[0]), 5.5, pole=lambda m, x, c: m.sin(x[0]))
PURE_GROWTH = Shape(lambda m, x, c: m.exp(x[0]), 5.0)
PURE_DECAY = Shape(lambda m, x, c: m.exp(-x[0]), 5.0)

# With inner constants.
SATURATIONS = {1: _saturation(1, 2.5), 2: _saturation(2, 3.0)} | {
    power: _saturation(power, 4.0) for power in (3, 4, 5, 6)
}
EXPONENTIAL = Shape(lambda m, x, c: m.exp(c[0] * x[0]), 3.5)
LOGARITHM = Shape(lambda m, x, c: m.log(c[0] * x[0]), 3.5, positive=True)
POWER = Shape(lambda m, x, c: x[0] ** c[0], 4.5, offsets=(0,), positive=True)
SCALED_SINE = Shape(lambda m, x, c: m.sin(c[0] * x[0]), 3.5)
SCALED_COSINE = Shape(lambda m, x, c: m.cos(c[0] * x[0]), 3.5)
WAVE = Shape(lambda m, x, c: m.sin(c[0] * x[0] + c[1]), 3.5, offsets=(1,))
HYPERBOLIC_TANGENT = Shape(lambda m, x, c: m.tanh(c[0] * x[0]), 4.0)
LOGISTIC = Shape(_logistic, 3.5, offsets=(0,))
