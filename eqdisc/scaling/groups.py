"""Buckingham's Π theorem: the products of powers of some variables that have no dimension."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from typing import Any

import sympy as sp

from eqdisc.analysis.arguments import check_names
from eqdisc.data import as_source
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting import listed
from eqdisc.terms import Library, symbol
from eqdisc.units import Unit, parse_quantity, parse_unit, split_quantity

_CHOICES = 300
"""How many sets of repeating variables are tried for the one with the smallest exponents."""


def dimensionless_groups(
    variables: Any, target: str | None = None, *, repeating: Sequence[str] | None = None
) -> Library:
    """A complete, independent set of dimensionless groups, with small whole exponents.

    Args:
        variables: A mapping from names to units or quantities, a table, or an Equation.
        target: A variable that is to occur only in the first group, and to the first power.
        repeating: The variables that may occur in several groups. By default they are chosen
            to make the exponents small.

    >>> dimensionless_groups({"T": "s", "L": "m", "g": "m/s^2", "m": "kg"})
    Library(['T**2*g/L'])
    """
    units = _units_of(variables)
    check_names([target] * (target is not None), units, "The role of target")  # type: ignore[list-item]
    check_names(repeating or (), units, "The role of repeating variable")
    names = sorted(units, key=lambda name: name != target)
    exponents = [dict(units[name].dimension.exponents) for name in names]
    bases = sorted({base for own in exponents for base in own})
    matrix = sp.Matrix(
        len(bases), len(names), [own.get(base, 0) for base in bases for own in exponents]
    )
    rank, first = matrix.rank(), int(target is not None)
    if target is not None and matrix[:, 1:].rank() < rank:
        raise EqdiscError(
            f"No product of the other variables has the dimension of {target!r}. A variable or "
            "a dimensional constant is missing."
        )
    if repeating is None:
        independent = [first + position for position in matrix[:, first:].rref()[1]]
        others = islice(combinations(range(first, len(names)), rank), _CHOICES)
        choices = [independent, *map(list, others)]
    else:
        choices = [[names.index(name) for name in repeating if name != target]]
    found = [own for choice in choices if (own := _groups(matrix, choice, rank)) is not None]
    if not found:
        raise EqdiscError(
            f"{listed(list(repeating or ())) or 'Nothing'} cannot be the repeating variables. "
            f"Name {rank} whose dimensions are independent, and not the target."
        )
    best = min(found, key=lambda groups: sum(sum(map(abs, _whole(own))) for own in groups))
    rows = [own if position < first else _whole(own) for position, own in enumerate(best)]
    return Library([sp.Mul(*map(sp.Pow, map(symbol, names), row)) for row in rows])


def _units_of(variables: Any) -> dict[str, Unit]:
    if isinstance(variables, Equation):
        return dict(variables.symbol_units)
    if isinstance(variables, Mapping) and not any(map(_is_column, variables.values())):
        return {name: _unit_of(value) for name, value in variables.items()}
    source = as_source(variables)
    return {name: source.unit(name) for name in source.numeric_names}


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))


def _unit_of(value: Any) -> Unit:
    if isinstance(value, str):
        is_quantity = value.lstrip("+- ")[:1].isdigit() and not value.startswith("1/")
        return parse_unit(parse_quantity(value)[1] if is_quantity else value)
    unit = split_quantity(value)[1]
    return unit or parse_unit(None if isinstance(value, int | float) else value)


def _groups(matrix: sp.Matrix, repeating: list[int], rank: int) -> list[list[sp.Rational]] | None:
    """Each other variable over the product of the repeating ones that has its dimension."""
    others = [column for column in range(matrix.cols) if column not in repeating]
    reduced, pivots = matrix[:, repeating + others].rref()
    if len(repeating) != rank or pivots != tuple(range(rank)):
        return None
    groups = []
    for position, column in enumerate(others):
        powers = dict(zip(repeating, -reduced[:rank, rank + position], strict=True))
        groups.append([powers.get(own, sp.Integer(own == column)) for own in range(matrix.cols)])
    return groups


def _whole(exponents: list[sp.Rational]) -> list[sp.Rational]:
    """The power of a group that has whole exponents, most of them positive."""
    multiple = math.lcm(*(exponent.q for exponent in exponents))
    sign = -1 if sum(map(sp.sign, exponents)) < 0 else 1
    return [sign * multiple * exponent for exponent in exponents]
