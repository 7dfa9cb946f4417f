"""The partial derivatives of each NumPy call that an expression compiles to."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Partial: TypeAlias = Callable[..., Any] | float | int
"""A function of the call's result and its operands; a float; or the position of one of those."""

_RESULT, _FIRST, _SECOND = range(3)
FLAT = 0.0


def _special() -> Any:
    import scipy.special

    return scipy.special


def _by_order(name: str) -> Partial:
    """Bessel functions have no closed form for it, so a central difference serves."""

    def partial(f: Any, order: Any, u: Any) -> Any:
        function, step = getattr(_special(), name), 1e-5
        return (function(order + step, u) - function(order - step, u)) / (2 * step)

    return partial


def _by_argument(name: str) -> Partial:
    return lambda f, order, u: getattr(_special(), f"{name}p")(order, u)


PARTIALS: dict[str, tuple[Partial, ...]] = {
    "add": (1.0, 1.0),
    "subtract": (1.0, -1.0),
    "multiply": (_SECOND, _FIRST),
    "divide": (lambda f, u, v: 1 / v, lambda f, u, v: -f / v),
    "reciprocal": (lambda f, u: -f * f,),
    "sqrt": (lambda f, u: 0.5 / f,),
    # The tiny addend makes 0**n flat in n, where the logarithm alone would make it undefined.
    "power": (lambda f, u, v: v * np.power(u, v - 1), lambda f, u, v: f * np.log(u + 1e-300)),
    "exp": (_RESULT,),
    "log": (lambda f, u: 1 / u,),
    "log10": (lambda f, u: 1 / (u * math.log(10)),),
    "log2": (lambda f, u: 1 / (u * math.log(2)),),
    "sin": (lambda f, u: np.cos(u),),
    "cos": (lambda f, u: -np.sin(u),),
    "tan": (lambda f, u: 1 + f * f,),
    "arcsin": (lambda f, u: 1 / np.sqrt(1 - u * u),),
    "arccos": (lambda f, u: -1 / np.sqrt(1 - u * u),),
    "arctan": (lambda f, u: 1 / (1 + u * u),),
    "arctan2": (lambda f, u, v: v / (u * u + v * v), lambda f, u, v: -u / (u * u + v * v)),
    "sinh": (lambda f, u: np.cosh(u),),
    "cosh": (lambda f, u: np.sinh(u),),
    "tanh": (lambda f, u: 1 - f * f,),
    "arcsinh": (lambda f, u: 1 / np.sqrt(u * u + 1),),
    "arccosh": (lambda f, u: 1 / np.sqrt(u * u - 1),),
    "arctanh": (lambda f, u: 1 / (1 - u * u),),
    "absolute": (lambda f, u: np.sign(u),),
    "sign": (FLAT,),
    "heaviside": (FLAT, FLAT),
    "maximum": (lambda f, u, v: 1.0 * (u >= v), lambda f, u, v: 1.0 * (u < v)),
    "minimum": (lambda f, u, v: 1.0 * (u <= v), lambda f, u, v: 1.0 * (u > v)),
    "erf": (lambda f, u: 2 / math.sqrt(math.pi) * np.exp(-u * u),),
    "erfc": (lambda f, u: -2 / math.sqrt(math.pi) * np.exp(-u * u),),
    "gamma": (lambda f, u: f * _special().digamma(u),),
    **{name: (_by_order(name), _by_argument(name)) for name in ("jv", "yv", "iv", "kv")},
}
