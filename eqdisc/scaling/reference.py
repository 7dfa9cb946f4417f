"""An equation in reference scales, and back in physical units."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import sympy as sp

from eqdisc.analysis.arguments import as_equation, check_names, for_each, require_unit
from eqdisc.bases.algebra.axis import Namer
from eqdisc.bases.algebra.rationals import as_rational, meant
from eqdisc.equations import Equation, Note, System, reweighted
from eqdisc.errors import EqdiscError
from eqdisc.fitting import listed
from eqdisc.scaling.factors import (
    Rescaled,
    is_rate,
    left_factor,
    with_constants,
    with_given,
    with_rivals,
    with_variables,
)
from eqdisc.terms import (
    BY_HEAD,
    Condition,
    apply,
    arguments_of,
    infer_units,
    names_in,
    rebuilt,
    rescaled,
    symbol,
    working_value,
)
from eqdisc.units import ONE, Unit, parse_quantity, parse_unit

Result = TypeVar("Result", Equation, System)

_OPENING = "In this form, "


def nondimensionalize(law: Result, scales: Mapping[str, Any], suffix: str = "_hat") -> Result:
    """The equation between x_hat = x/scale and the like, in which every constant is a pure number.

    Args:
        scales: A positive quantity for the target and for each variable that has a unit.
        suffix: Added to the name of each scaled variable.

    >>> from eqdisc import equation
    >>> fall = equation("h = 45 - 5*t**2", units={"h": "m", "t": "s"})
    >>> print(nondimensionalize(fall, {"h": "45 m", "t": "3 s"}))
    h_hat = 1 - t_hat**2
    """
    check_names(scales, _all_names(law), "A scale")
    return _applied(law, partial(_without_units, scales=scales, suffix=suffix))


def dimensionalize(law: Result, scales: Mapping[str, Any], suffix: str = "_hat") -> Result:
    """The inverse of ``nondimensionalize``: an equation in the units of the scales.

    Args:
        scales: By the physical names. The equation may call each variable x_hat, or just x.

    >>> from eqdisc import equation
    >>> print(dimensionalize(equation("h = 1 - t**2"), {"h": "45 m", "t": "3 s"}))
    h = 45 m - (5 m/s²)*t**2
    """
    known = _all_names(law)
    if not any(name + suffix in known for name in scales):
        check_names(scales, known, "A scale")
    return _applied(law, partial(_with_units, scales=scales, suffix=suffix))


def _all_names(law: Equation | System) -> set[str]:
    laws = law.values() if isinstance(law, System) else [as_equation(law)]
    return {name for own in laws for name in own.symbol_units}


def _applied(law: Result, change: Callable[[Equation], Equation]) -> Result:
    return for_each(law, change) if isinstance(law, System) else change(as_equation(law))


def _needed(law: Equation) -> list[str]:
    if law.left.expr is not None:
        raise EqdiscError(
            f"The left side, {law.target}, is an expression. Scales need an equation for a column."
        )
    return [law.target, *[str(law.left.time)] * is_rate(law.left), *law.variables]


def _scale(name: str, given: Any, unit: Unit | None) -> tuple[sp.Expr, Unit]:
    """A scale as an exact number in the working form of ``unit``, or else of its own."""
    value, own = parse_quantity(given)
    unit = unit or own or ONE
    size = working_value((value, own), unit, f"the scale of {name!r}")
    if size <= 0:
        raise EqdiscError(f"The scale of {name!r} must be positive, not {given}.")
    return as_rational(meant(size)[0]), unit.working


def _without_units(law: Equation, scales: Mapping[str, Any], suffix: str) -> Equation:
    needed, changes, meanings = _needed(law), {}, []
    for name, unit in law.symbol_units.items():
        if name in scales:
            require_unit(scales[name], unit, f"the scale of {name!r}")
            size = _scale(name, scales[name], unit)[0]
            changes[name] = Rescaled(name + suffix, ONE, 1 / size)
            meanings.append(f"{name}{suffix} = {name}/({f'{float(size):.12g} {unit}'.strip()})")
        elif unit.dimension.is_dimensionless:
            changes[name] = Rescaled(name, ONE, rescaled(sp.S.One, unit, ONE))
        elif name in needed:
            raise EqdiscError(f"{name!r} is in {unit}, so it needs a scale, such as '1 {unit}'.")
    _check_distinct(law, changes)
    sizes = {name: 1 / change.factor for name, change in changes.items()}
    inner = {name: _product(sizes, powers) for name, powers in _powers_of_constants(law).items()}
    local = law.replace(
        terms=tuple(law.localise(term)[0] for term in law.terms),
        weights=tuple(map(partial(_local_weight, law), law.weights, law.terms)),
        conditions=tuple(map(law.localise.condition, law.conditions)),
    )
    plain = with_constants(local, {n: (1 / inner.get(n, sp.S.One), ONE) for n in law.constants})
    scaled = _substituted(plain, changes, sizes | inner, left_factor(law.left, changes))
    change = partial(_rival, partial(_without_units, scales=scales, suffix=suffix))
    return with_rivals(
        scaled, law, change, *[Note(f"{_OPENING}{listed(meanings)}.", "scaling")] * bool(meanings)
    )


def _local_weight(law: Equation, weight: sp.Expr, term: sp.Expr) -> sp.Expr:
    return law.localise.in_unit(weight, law.unit / law.localise(term)[1])


def _with_units(law: Equation, scales: Mapping[str, Any], suffix: str) -> Equation:
    _needed(law)
    changes = {name: Rescaled(name, unit, sp.S.One) for name, unit in law.symbol_units.items()}
    namer = Namer({*law.symbol_units, *law.constants, *scales})
    references: dict[str, sp.Expr] = defaultdict(lambda: sp.S.One)
    for physical, given in scales.items():
        name = physical + suffix if physical + suffix in changes else physical
        if name in changes:
            if law.symbol_units[name] != ONE:
                raise EqdiscError(f"{name!r} already has a unit; use convert_units instead.")
            size, unit = _scale(physical, given, None)
            changes[name] = Rescaled(physical, unit, size)
            references[name] = namer.named(f"{physical}_ref", size, unit)
    _check_distinct(law, changes)
    factors = {name: change.factor for name, change in changes.items()}
    units = {n: change.unit if n in references else ONE for n, change in changes.items()}
    powers = _powers_of_constants(law)
    inner = {
        name: (
            _product(factors, own),
            law.constants[name].unit * Unit.product(units[n] ** p for n, p in own.items()),
        )
        for name, own in powers.items()
    }
    plain = with_given(with_constants(law, inner), namer.constants)
    sizes = {name: 1 / size for name, size in references.items()}
    sizes |= {name: 1 / _product(references, own) for name, own in powers.items()}
    named = {name: change._replace(factor=references[name]) for name, change in changes.items()}
    scaled = _substituted(plain, changes, sizes, left_factor(law.left, named))
    notes = tuple(note for note in law.notes if note.kind != "scaling")
    change = partial(_rival, partial(_with_units, scales=scales, suffix=suffix))
    return with_rivals(scaled, law.replace(notes=notes), change)


def _rival(change: Callable[[Equation], Equation], rival: Equation) -> Equation | None:
    """A rival may use a variable that has no scale."""
    with suppress(EqdiscError):
        return change(rival)
    return None


def _check_distinct(law: Equation, changes: Mapping[str, Rescaled]) -> None:
    names = [*(change.name for change in changes.values()), *law.constants]
    for name in (name for name in names if names.count(name) > 1):
        raise EqdiscError(f"The name {name!r} is already in use; pass another suffix.")


def _powers_of_constants(law: Equation) -> dict[str, dict[str, Fraction]]:
    """How each constant inside a term scales with the variables: L as x, in sin(x/L)."""
    used = names_in(*law.terms)
    powers: dict[str, dict[str, Fraction]] = {name: {} for name in law.constants if name in used}
    free = [sp.Dummy(f"{position} weight") for position in range(len(law.terms))]
    whole = sp.Add(*map(sp.Mul, free, law.terms))
    unknown = [*(weight.name for weight in free), *powers]
    for variable in law.variables if powers else ():
        # Were this variable alone a length, each constant would be a length to the power sought.
        marks = dict.fromkeys(law.symbol_units, ONE) | {variable: parse_unit("m")}
        found = infer_units(whole, ONE, marks, unknown)
        for name, own in powers.items():
            own.update((variable, power) for _, power in found[name].powers)
    return powers


def _product(sizes: Mapping[str, sp.Expr], powers: Mapping[str, Fraction]) -> sp.Expr:
    return sp.Mul(*(apply(sp.Pow, [sizes[name], sp.Rational(p)]) for name, p in powers.items()))


def _substituted(
    law: Equation, changes: Mapping[str, Rescaled], sizes: Mapping[str, sp.Expr], factor: sp.Expr
) -> Equation:
    """Each old symbol is its size times the new one; the right side grows by ``factor``."""
    split = partial(_split, sizes=sizes, names={old: new.name for old, new in changes.items()})
    weight_of: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term, weight in zip(law.terms, law.weights, strict=True):
        size, shape = split(term)
        weight_of[shape] += factor * size * sp.Mul(*split(weight))
    conditions = tuple(Condition(split(c.expr)[1], c.relation) for c in law.conditions)
    return reweighted(with_variables(law, changes).replace(conditions=conditions), weight_of)


def _split(
    expr: sp.Expr, sizes: Mapping[str, sp.Expr], names: Mapping[str, str]
) -> tuple[sp.Expr, sp.Expr]:
    """An expression as a positive size times an expression of the new symbols."""
    if expr.is_Symbol:
        return sizes.get(expr.name, sp.S.One), symbol(names.get(expr.name, expr.name))
    if expr.is_number:
        return sp.S.One, expr
    parts = [_split(part, sizes, names) for part in arguments_of(expr)]
    if expr.is_Mul:
        return sp.Mul(*(size for size, _ in parts)), sp.Mul(*(shape for _, shape in parts))
    if expr.is_Pow and expr.exp.is_Rational:
        return apply(sp.Pow, [parts[0][0], expr.exp]), parts[0][1] ** expr.exp
    kind = "kept" if expr.is_Add else "pure" if expr.is_Pow else BY_HEAD[expr.func].units
    common = sp.S.One if kind == "pure" else _leading_size(parts, names.values())
    arguments = [size / common * shape for size, shape in parts]
    return common if kind == "kept" else sp.S.One, rebuilt(expr.func, arguments)


def _leading_size(parts: list[tuple[sp.Expr, sp.Expr]], variables: Iterable[str]) -> sp.Expr:
    """That of the first part with a variable, so that x - 1 keeps x bare."""
    known = set(variables)
    return next((size for size, shape in parts if names_in(shape) & known), parts[0][0])
