"""The linear identities that separately fitted equations nearly obey, as constraints."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import as_dataset
from eqdisc.equations import Equation, System, inputs, sensitivities
from eqdisc.errors import EqdiscError
from eqdisc.solvers.linear import linear_part
from eqdisc.terms import Printer, SignedText, compiled, exact, names_in
from eqdisc.units import ONE, Unit, conversion_factor

_PROBES = 512
_ERRORS = 3
"""A mismatch within this many standard errors may be chance."""
_ROUNDING = 1e-10
_LARGEST_SHARE = 0.25
"""However noisy the fits, the mismatch must be this small beside each response in an identity."""
_SIMPLE_DENOMINATOR = 4
_NEARLY_WHOLE = 0.05
_GROWTH = 1.2
"""Rounding a weight may raise the mismatch by this factor."""


@dataclass(frozen=True, eq=False)
class _Member:
    """A response, or a term for the right side, on the probe points.

    Attributes:
        error: How far its errors, or rounding, may have moved it.
        slack: How far it may be off in an identity: that, or the scatter of its fit.
        terms: Those of a response's equation.
    """

    expr: sp.Expr
    unit: Unit
    values: Floats
    error: float = 0.0
    slack: float = 0.0
    terms: tuple[sp.Expr, ...] = ()


def near_identities(system: System, data: Any = None, *, tolerance: float = 0.0) -> list[str]:
    """Linear relations that a system obeys within its scatter, as text that ``constraints=`` takes.

    They are hypotheses: identities between responses, such as ``"a + b = 0"`` or
    ``"2*a - b = 3*x"``, and then single terms that pass from one response to another.

    Args:
        data: The rows to check them on. By default, points spread over the observed ranges.
        tolerance: Also accept a mismatch of this share of the responses' size.

    >>> from eqdisc import System, equation
    >>> rates = ["a = -3*x*y", "b = 3*x*y - y", "c = y"]
    >>> near_identities(System(map(equation, rates)))
    ['a + b + c = 0']
    """
    if not isinstance(system, System):
        raise EqdiscError(
            "Identities are between responses: fit a list of targets to get a System."
        )
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < 1:
        raise EqdiscError(f"The tolerance is a share from 0 to 1, such as 0.05, not {tolerance!r}.")
    laws = [law for law in system.values() if law.terms and law.left.expr is None]
    if len(laws) < 2:
        return []
    responses, terms = _members(laws, data, tolerance)
    found: list[dict[_Member, float]] = []
    independent: list[_Member] = []
    for response in responses:
        if (weights := _identity(response, independent, terms)) is None:
            independent.append(response)
        else:
            found.append(weights)
    covered = [{member.expr for member in weights if member.terms} for weights in found]
    return [*map(_text, found), *_transfers(laws, covered, tolerance)]


def _members(
    laws: Sequence[Equation], data: Any, tolerance: float
) -> tuple[list[_Member], list[_Member]]:
    """The responses, and the terms that they use, on the points where all are defined."""
    points, rows = _points(laws, data)
    columns = [compiled(law.form).columns({**points, **law.values}, rows)[:, 0] for law in laws]
    defined = np.isfinite(columns).all(axis=0)
    if not defined.any():
        raise EqdiscError("The equations are defined on none of the points; pass suitable data.")
    points, rows = {name: values[defined] for name, values in points.items()}, int(defined.sum())
    responses, terms = [], {sp.S.One: _Member(sp.S.One, ONE, np.ones(rows))}
    for law, column in zip(laws, columns, strict=True):
        values = column[defined]
        error, slack = _ROUNDING * _size(values), tolerance * _size(values)
        if law.uncertainty is not None and law.metrics is not None:
            spread = np.linalg.norm(sensitivities(law, points, rows) @ law.uncertainty.factor)
            error = max(error, _ERRORS * float(np.nan_to_num(spread)) / math.sqrt(rows))
            slack = max(slack, law.metrics.typical_error)
        target = sp.Symbol(law.target)
        responses.append(_Member(target, law.unit, values, error, max(slack, error), law.terms))
        for term in law.terms:
            if not names_in(term) & {*law.constants, *(own.target for own in laws)}:
                local, unit = law.localise(term)
                terms[term] = _Member(term, unit, compiled(local).columns(points, rows)[:, 0])
    return responses, list(terms.values())


def _points(laws: Sequence[Equation], data: Any) -> tuple[dict[str, Floats], int]:
    owners = {name: law for law in laws for name in law.variables}
    if any(law.symbol_units[n] != owners[n].symbol_units[n] for law in laws for n in law.variables):
        raise EqdiscError("The equations have their variables in different units; convert them.")
    if data is not None:
        table = as_dataset(data).complete(list(owners))
        return {name: inputs(law, table, [name])[name] for name, law in owners.items()}, len(table)
    generator = np.random.default_rng(0)
    ranges = {name: law.ranges.get(name, (0.5, 1.5)) for name, law in owners.items()}
    return {name: generator.uniform(*ends, _PROBES) for name, ends in ranges.items()}, _PROBES


def _size(values: Floats) -> float:
    return float(np.linalg.norm(values)) / math.sqrt(len(values))


def _identity(
    response: _Member, others: list[_Member], terms: list[_Member]
) -> dict[_Member, float] | None:
    """A shortest combination of a response with earlier ones that is zero, or one term."""
    for right in ([], *([term] for term in terms)) if others else ():
        members = [*others, *right]
        weights = _fitted(response, members)
        if not _holds(weights):
            continue
        for member in reversed(members):
            rest = [own for own in weights if own not in (member, response)]
            if rest and _holds(fewer := _fitted(response, rest)):
                weights = fewer
        if _is_telling(weights):
            return _simplified(weights)
    return None


def _fitted(response: _Member, members: Sequence[_Member]) -> dict[_Member, float]:
    return _refitted({**dict.fromkeys(members, 0.0), response: 1.0}, members)


def _refitted(weights: dict[_Member, float], free: Sequence[_Member]) -> dict[_Member, float]:
    """With the weights of some members set to make the sum least."""
    if not free:
        return weights
    fixed = np.sum([w * own.values for own, w in weights.items() if own not in free], axis=0)
    shares = linear_part(np.column_stack([member.values for member in free]), -fixed)[0]
    return weights | dict(zip(free, shares.tolist(), strict=True))


def _mismatch(weights: dict[_Member, float]) -> float:
    return _size(np.sum([weight * member.values for member, weight in weights.items()], axis=0))


def _holds(weights: dict[_Member, float]) -> bool:
    slack = math.hypot(*(weight * member.slack for member, weight in weights.items()))
    return _mismatch(weights) <= slack


def _is_telling(weights: dict[_Member, float]) -> bool:
    """With a free term on the right, any n responses that share n terms have an identity."""
    responses = [member for member in weights if member.terms]
    right = {member.expr for member in weights if not member.terms}
    uses = Counter(term for member in responses for term in member.terms if term not in right)
    cancelled = sum(count > 1 for count in uses.values())
    parts = [weights[member] * member.values for member in responses]
    smallest = min(float(np.std(part)) or _size(part) for part in parts)
    is_chance = bool(right - {sp.S.One}) and cancelled < len(responses)
    return len(responses) > 1 and not is_chance and _mismatch(weights) <= _LARGEST_SHARE * smallest


def _simplified(weights: dict[_Member, float]) -> dict[_Member, float]:
    """The first weight as 1, and each other as the simplest number that the fits allow."""
    lead, *others = sorted(weights, key=lambda member: not member.terms)
    simple = {member: weights[member] / weights[lead] for member in (lead, *others)}
    error = math.hypot(*(weight * member.error for member, weight in simple.items()))
    allowed = max(error, _GROWTH * _mismatch(simple))
    for position, member in enumerate(others):
        factor = _conversion(member.unit, lead.unit) or 1.0
        value = simple[member] / factor
        for number in _roundings(value):
            trial = _refitted({**simple, member: number * factor}, others[position + 1 :])
            # A penalty biases the weights beyond their errors, so a whole number gets more room.
            is_whole = float(number).is_integer() and abs(number / value - 1) < _NEARLY_WHOLE
            if _mismatch(trial) <= allowed or (is_whole and member.terms and _holds(trial)):
                simple, allowed = trial, max(allowed, _GROWTH * _mismatch(trial))
                break
    return simple


def _roundings(value: float) -> Iterator[float]:
    for denominator in range(1, _SIMPLE_DENOMINATOR + 1):
        if numerator := round(value * denominator):
            yield numerator / denominator
    yield from (float(f"{value:.{digits}g}") for digits in range(1, 14))


def _conversion(unit: Unit, common: Unit) -> float | None:
    is_alike = (unit.dimension, unit.angle) == (common.dimension, common.angle)
    return conversion_factor(unit, common) if is_alike else None


def _text(weights: dict[_Member, float]) -> str:
    lead = next(iter(weights))
    factors = {member: _conversion(member.unit, lead.unit) for member in weights}
    numbers = {member: weight / (factors[member] or 1) for member, weight in weights.items()}
    ratios = [Fraction(n).limit_denominator(_SIMPLE_DENOMINATOR) for n in numbers.values()]
    is_simple = all(map(math.isclose, ratios, numbers.values()))
    multiple = math.lcm(*(ratio.denominator for ratio in ratios)) if is_simple else 1
    left: list[SignedText] = []
    right: list[SignedText] = []
    for member, number in numbers.items():
        printer, signed = Printer(), number * multiple * (1 if member.terms else -1)
        size, parts = exact(f"{abs(signed):.13g}"), sp.Mul.make_args(member.expr)
        if factors[member] is None or (member.expr == 1 and lead.unit != ONE):
            literal = SignedText(f"{float(size):.13g} [{lead.unit / member.unit}]")
            printer, size = Printer(values={"[]": literal}), sp.Symbol("[]")
        piece = printer.product([size, *parts])._replace(negative=signed < 0)
        (left if member.terms else right).append(piece)
    return f"{Printer().joined(left)} = {Printer().joined(right)}"


def _transfers(
    laws: Sequence[Equation], covered: list[set[sp.Expr]], tolerance: float
) -> list[str]:
    """Terms whose coefficients in two responses are opposite, unless an identity has both."""
    printer, found = Printer(list(laws[0].symbol_units)), []
    for first, second in combinations(laws, 2):
        names = {sp.Symbol(first.target), sp.Symbol(second.target)}
        if _conversion(first.unit, second.unit) is None or any(names <= own for own in covered):
            continue
        for term in (term for term in first.terms if term in second.terms):
            own, other = first.coefficients[term], second.coefficients[term]
            factor = conversion_factor(other.unit, own.unit)
            size, error = abs(own.magnitude), _ERRORS * math.hypot(own.error, factor * other.error)
            slack = max(max(tolerance, _ROUNDING) * size, min(error, _LARGEST_SHARE * size / 2))
            if abs(own.magnitude + factor * other.magnitude) <= slack:
                a, b = (
                    f"coef({printer.name(law.target)}, {printer.print(term)})"
                    for law in (first, second)
                )
                found.append(f"{a} = -{b}")
    return found
