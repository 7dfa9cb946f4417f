"""The functions that a term may use: their spellings, numeric forms and domains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np
import sympy as sp
from sympy.codegen.cfunctions import log2, log10

from eqdisc.terms.classical import ChebyshevT, HermiteHe, LegendreP

Relation: TypeAlias = Literal[">", ">=", "!=", "=="]
Requirements: TypeAlias = Sequence[tuple[sp.Expr, Relation]]
"""Expressions, each with the relation to zero that it must have."""


def _anywhere(*arguments: sp.Expr) -> Requirements:
    return ()


def _positive(*arguments: sp.Expr) -> Requirements:
    return [(arguments[-1], ">")]


def _within_one(u: sp.Expr) -> Requirements:
    return [(1 - u, ">="), (1 + u, ">=")]


def _cosine_not_zero(u: sp.Expr) -> Requirements:
    return [(sp.cos(u, evaluate=False), "!=")]


def _sine_not_zero(u: sp.Expr) -> Requirements:
    return [(sp.sin(u, evaluate=False), "!=")]


def _bessel(order: sp.Expr, u: sp.Expr) -> Requirements:
    return () if order.is_Integer else [(u, ">=")]


@dataclass(frozen=True)
class Function:
    name: str
    head: Any
    ufunc_name: str
    requires: Callable[..., Requirements] = _anywhere
    arity: int = 1
    units: Literal["pure", "kept", "dropped"] = "pure"
    """Takes pure numbers; or takes like quantities, and its result keeps or drops their unit."""
    reciprocal: bool = False

    @property
    def ufunc(self) -> np.ufunc:
        module, _, name = self.ufunc_name.rpartition(".")
        function: np.ufunc = getattr(import_module(module or "numpy"), name)
        return function


_FUNCTIONS = (
    Function("exp", sp.exp, "exp"),
    Function("log", sp.log, "log", _positive),
    Function("log10", log10, "log10", _positive),
    Function("log2", log2, "log2", _positive),
    Function("sin", sp.sin, "sin"),
    Function("cos", sp.cos, "cos"),
    Function("tan", sp.tan, "tan", _cosine_not_zero),
    Function("cot", sp.cot, "tan", _sine_not_zero, reciprocal=True),
    Function("sec", sp.sec, "cos", _cosine_not_zero, reciprocal=True),
    Function("csc", sp.csc, "sin", _sine_not_zero, reciprocal=True),
    Function("asin", sp.asin, "arcsin", _within_one),
    Function("acos", sp.acos, "arccos", _within_one),
    Function("atan", sp.atan, "arctan"),
    Function("atan2", sp.atan2, "arctan2", arity=2, units="dropped"),
    Function("sinh", sp.sinh, "sinh"),
    Function("cosh", sp.cosh, "cosh"),
    Function("tanh", sp.tanh, "tanh"),
    Function("coth", sp.coth, "tanh", lambda u: [(u, "!=")], reciprocal=True),
    Function("sech", sp.sech, "cosh", reciprocal=True),
    Function("asinh", sp.asinh, "arcsinh"),
    Function("acosh", sp.acosh, "arccosh", lambda u: [(u - 1, ">=")]),
    Function("atanh", sp.atanh, "arctanh", lambda u: [(1 - u, ">"), (1 + u, ">")]),
    Function("abs", sp.Abs, "absolute", units="kept"),
    Function("sign", sp.sign, "sign", units="dropped"),
    Function("heaviside", sp.Heaviside, "heaviside", units="dropped"),
    Function("max", sp.Max, "maximum", arity=2, units="kept"),
    Function("min", sp.Min, "minimum", arity=2, units="kept"),
    Function("erf", sp.erf, "scipy.special.erf"),
    Function("erfc", sp.erfc, "scipy.special.erfc"),
    Function("gamma", sp.gamma, "scipy.special.gamma", _positive),
    Function("besselj", sp.besselj, "scipy.special.jv", _bessel, arity=2),
    Function("bessely", sp.bessely, "scipy.special.yv", _positive, arity=2),
    Function("besseli", sp.besseli, "scipy.special.iv", _bessel, arity=2),
    Function("besselk", sp.besselk, "scipy.special.kv", _positive, arity=2),
    Function("legendre", LegendreP, "scipy.special.eval_legendre", arity=2),
    Function("chebyshevt", ChebyshevT, "scipy.special.eval_chebyt", arity=2),
    Function("hermite_prob", HermiteHe, "scipy.special.eval_hermitenorm", arity=2),
)
BY_HEAD = {function.head: function for function in _FUNCTIONS}
BY_NAME = {function.name: function for function in _FUNCTIONS}

ALIASES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "arcsinh": "asinh",
    "arccosh": "acosh",
    "arctanh": "atanh",
    "Abs": "abs",
    "Heaviside": "heaviside",
    "Max": "max",
    "Min": "min",
}


def arguments_of(call: sp.Expr) -> tuple[sp.Expr, ...]:
    """The arguments as written; SymPy gives Heaviside a second one, its value at zero."""
    arguments: tuple[sp.Expr, ...] = call.args
    return arguments[:1] if call.func is sp.Heaviside else arguments
