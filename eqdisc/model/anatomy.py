"""What the structure of an expression says about its constants: sizes, places, waves and jumps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.model.model import Model
from eqdisc.terms import BY_HEAD, arguments_of, names_in, substitute


class Anchor(NamedTuple):
    """A constant that is added to a variable part, as in x - c or in c + b*x."""

    value: sp.Expr
    """The value of the constant at which the sum is zero."""
    is_place: bool
    """Whether no other fitted constant takes part, so that it marks a place on an axis."""


class Wave(NamedTuple):
    """A part of the phase of a sine: a rate, made of constants, times a carrier."""

    rate: sp.Expr
    carrier: sp.Expr


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The roles of a model's constants.

    Attributes:
        others: The names that are not fitted: columns and given values.
        sizes: Floats[constant, other]. A constant's natural logarithm of size is this combination
            of those of the others, of the target, and of e. It makes addends equally large and
            the argument of each function about 1, as dimensional analysis would.
        waves: For each constant that sets a frequency, the waves in which it does.
        jumps: The constants inside a step, where slopes tell nothing.
        partners: For each constant, the others in the same addend of the whole.
    """

    others: tuple[str, ...]
    sizes: Floats
    anchors: Mapping[str, Anchor]
    waves: Mapping[str, tuple[Wave, ...]]
    jumps: tuple[str, ...]
    partners: Mapping[str, frozenset[str]]


def anatomy_of(model: Model) -> Anatomy:
    return _anatomy(model.expr, model.constants, tuple(model.given))


@lru_cache(maxsize=1024)
def _anatomy(expr: sp.Expr, constants: tuple[str, ...], given: tuple[str, ...]) -> Anatomy:
    others = tuple(sorted(names_in(expr) - set(constants)))
    variables = [sp.Symbol(name) for name in others if name not in given]
    steps = names_in(*expr.atoms(sp.Heaviside, sp.sign))
    addends = [names_in(addend).intersection(constants) for addend in sp.Add.make_args(expr)]
    return Anatomy(
        others,
        _sizes(expr, constants, others),
        _anchors(expr, constants, variables),
        _waves(expr, constants, variables),
        tuple(name for name in constants if name in steps),
        {c: frozenset().union(*(own for own in addends if c in own)) - {c} for c in constants},
    )


def _sizes(expr: sp.Expr, constants: tuple[str, ...], others: tuple[str, ...]) -> Floats:
    *of_names, of_target, of_e = np.eye(len(constants) + len(others) + 2)
    size_of_name = dict(zip((*constants, *others), of_names, strict=True))
    balances = []

    def size(node: sp.Expr) -> Floats:
        if node.is_Symbol:
            return np.asarray(size_of_name[node.name])
        if node.is_Atom:
            return np.asarray(of_e * math.log(abs(float(node)) or 1.0))
        parts = [size(part) for part in arguments_of(node) if part != 0]
        if node.is_Mul:
            return np.asarray(np.sum(parts, axis=0))
        if node.is_Pow and node.exp.is_Number:
            return parts[0] * float(node.exp)
        if node.is_Pow:
            balances.append(parts[1])
            return parts[0] * (not node.base.is_number)
        units = "kept" if node.is_Add else BY_HEAD[node.func].units
        balances.extend(parts if units == "pure" else [part - parts[0] for part in parts])
        return parts[-1] * (units == "kept")

    whole = [size(addend) - of_target for addend in sp.Add.make_args(expr)]
    system = np.array([*balances, *whole])
    return np.asarray(np.linalg.lstsq(system[:, : len(constants)], -system[:, len(constants) :])[0])


def _anchors(
    expr: sp.Expr, constants: tuple[str, ...], variables: list[sp.Symbol]
) -> dict[str, Anchor]:
    anchors: dict[str, Anchor] = {}
    for node in sp.postorder_traversal(expr):
        if not node.is_Add or node is expr or not node.has(*variables):
            continue
        for addend in node.args:
            rest = node - addend
            for name in sorted(names_in(addend).intersection(constants) - names_in(rest)):
                multiplier = addend / sp.Symbol(name)
                if name not in names_in(multiplier) and not addend.has(*variables):
                    value = -rest / multiplier
                    anchors.setdefault(name, Anchor(value, names_in(value).isdisjoint(constants)))
    return anchors


def _waves(
    expr: sp.Expr, constants: tuple[str, ...], variables: list[sp.Symbol]
) -> dict[str, tuple[Wave, ...]]:
    waves: dict[str, tuple[Wave, ...]] = {}
    for call in sorted(expr.atoms(sp.sin, sp.cos, sp.tan), key=sp.default_sort_key):
        for addend in sp.Add.make_args(sp.expand_mul(call.args[0])):
            rate, carrier = addend.as_independent(*variables, as_Add=False)
            carrier = substitute(carrier, dict.fromkeys(constants, sp.S.One))
            if carrier.has(*variables):
                for name in sorted(names_in(rate).intersection(constants)):
                    waves[name] = (*waves.get(name, ()), Wave(rate, carrier))
    return waves
