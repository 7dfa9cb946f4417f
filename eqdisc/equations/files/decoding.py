"""Results from plain JSON values. Every expression passes the checks that typed text does."""

import json
import math
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.data import column_of
from eqdisc.equations.files.encoding import OPERATIONS
from eqdisc.equations.files.versions import FORMAT, VERSION, migrated
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.declared import DeclaredSigma
from eqdisc.equations.parts.details import ConstraintReport, FitDetails, LeftSide
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.note import Note
from eqdisc.equations.parts.record import AnyEquation, Review
from eqdisc.equations.printing import rendering
from eqdisc.errors import EqdiscError
from eqdisc.noise import Scatter, Uncertainty
from eqdisc.terms import BY_NAME, Condition, checked
from eqdisc.units import Definition, Dimension, Unit, define_unit

_HEADS = {name: head for head, name in OPERATIONS.items()} | {
    name: function.head for name, function in BY_NAME.items()
}


def from_json(
    text: str | bytes, make: type[AnyEquation], origin: str = "The text"
) -> tuple[dict[str, Any], list[AnyEquation]]:
    """A saved document, and its equations."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise EqdiscError(f"{origin} is damaged, or is not a saved equation: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise EqdiscError(f"{origin} is not an equation saved by eqdisc.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise EqdiscError(
            f"{origin} has format version {version}, which is newer than this eqdisc reads "
            f"(up to {VERSION}). Upgrade eqdisc."
        )
    try:
        if not isinstance(version, int) or version < 1:
            raise ValueError(f"its version is {version!r}")
        _define_units(document["unit_definitions"])
        entries = [document] if document["kind"] == "equation" else document["equations"]

        def decoded(entries: list[Any]) -> list[AnyEquation]:
            return [_equation(entry, make, version) for entry in entries]

        if "runs" in document:
            document["observed"] = decoded(document["observed"])
            document["runs"] = [
                (str(run["label"]), float(run["first"]), float(run["last"]), decoded(run["starts"]))
                for run in document["runs"]
            ]
        laws = decoded(entries)
        if "family" in document:
            document["family"] = _family(document["family"], laws)
        return document, laws
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        detail = f"{error} is missing" if type(error) is KeyError else str(error).rstrip(".")
        raise EqdiscError(f"{origin} is damaged: {detail}.") from None


def _family(entry: dict[str, Any], laws: list[AnyEquation]) -> dict[str, Any]:
    """The fields of a family."""
    columns = {
        str(own["name"]): column_of(
            np.array(own["cells"]).reshape(len(laws)),
            None if own["unit"] is None else _unit(own["unit"]),
            bool(own["is_label"]),
        )
        for own in entry["columns"]
    }
    by, sharing = tuple(entry["by"]), tuple(map(tuple, entry["sharing"]))
    for law in laws:
        if law.form != laws[0].form or len(law.alternatives) != len(sharing) - 1:
            raise ValueError("its groups differ in their form")
    if not (by and {*by} <= columns.keys() and {*sharing[0]} <= laws[0].constants.keys()):
        raise ValueError("its labels or shared constants are missing")
    return {
        "equations": dict(zip(map(str, entry["equations"]), laws, strict=True)),
        "by": by,
        "sharing": sharing,
        "columns": columns,
        "left_out": {label: str(reason) for label, reason in entry["left_out"].items()},
        "differs": {name: float(chance) for name, chance in entry["differs"].items()},
    }


def _define_units(definitions: dict[str, Any]) -> None:
    for name, meaning in definitions.items():
        dimension = Dimension(tuple(sorted(_powers(meaning["dimension"]))))
        scale, offset, angle = float(meaning["scale"]), float(meaning["offset"]), meaning["angle"]
        define_unit(name, Definition(meaning["symbol"], scale, offset, dimension, _fraction(angle)))


def _fraction(text: str) -> Fraction:
    return Fraction(*map(int, text.split("/")))


def _powers(exponents: dict[str, str]) -> tuple[tuple[str, Fraction], ...]:
    return tuple((name, _fraction(power)) for name, power in exponents.items())


def _unit(exponents: dict[str, str]) -> Unit:
    unit = Unit(_powers(exponents))
    if not unit.scale > 0:
        raise ValueError(f"the unit {unit} has no size")
    return unit


def _unevaluated(tree: Any) -> sp.Expr:
    if isinstance(tree, str):
        return sp.Symbol(tree)
    if isinstance(tree, float):
        return sp.Float(tree)
    head, *arguments = tree
    if head == "ratio":
        numerator, denominator = arguments
        return sp.Rational(int(numerator), int(denominator))
    if head in ("pi", "e"):
        return sp.pi if head == "pi" else sp.E
    if head not in _HEADS:
        raise ValueError(f"{head!r} is not a known function")
    return _HEADS[head](*map(_unevaluated, arguments), evaluate=False)


def _expression(tree: Any) -> sp.Expr:
    """Built exactly as it was saved, once SymPy is known to be able to evaluate it quickly."""
    expr = _unevaluated(tree)
    checked(expr)
    return expr


def _optional(tree: Any) -> sp.Expr | None:
    return None if tree is None else _expression(tree)


def _constant(entry: dict[str, Any]) -> Constant:
    magnitude = float(entry["magnitude"])
    if not math.isfinite(magnitude):
        raise ValueError("a constant is not a finite number")
    error, dof = float(entry["error"]), float(entry["dof"])
    return Constant(magnitude, _unit(entry["unit"]), error, dof, _optional(entry["exact"]))


def _uncertainty(entry: dict[str, Any], constants: int) -> Uncertainty:
    factor = np.array(entry["factor"], dtype=float).reshape(constants, -1 if constants else 0)
    scatter = entry["scatter"]
    if scatter is not None:
        deviations, knots = (tuple(map(float, scatter[key])) for key in ("deviations", "knots"))
        scatter = Scatter(deviations, knots, scatter["along"])
    return Uncertainty(factor, float(entry["dof"]), scatter, entry["basis"])


def _metrics(entry: dict[str, Any]) -> Metrics:
    sums = (float(entry[key]) for key in ("squared_error", "absolute_error", "mean", "variation"))
    squared, absolute, mean, variation = sums
    return Metrics(int(entry["rows"]), squared, absolute, mean, variation, _unit(entry["unit"]))


def _details(entry: dict[str, Any]) -> FitDetails:
    converted: dict[str, Any] = {
        key: float(entry[key]) for key in ("gap", "constraint_cost") if entry[key] is not None
    }
    reports = tuple(ConstraintReport(**report) for report in entry["constraints"])
    converted.update(constraints=reports, outliers=tuple(entry["outliers"]))
    return FitDetails(**entry | converted)


def _equation(entry: dict[str, Any], make: type[AnyEquation], version: int) -> AnyEquation:
    entry = migrated(entry, version)
    notes = zip(entry["notes"], entry["note_kinds"], strict=True)
    # The covariance goes by position, and a tool for JSON may have sorted the keys.
    rank = {name: position for position, name in enumerate(entry["order"])}
    constants = {
        n: _constant(entry["constants"][n])
        for n in sorted(entry["constants"], key=rank.__getitem__)
    }
    left = entry["left"]
    law = make(
        left=LeftSide(**left | {"expr": _optional(left["expr"]), "space": tuple(left["space"])}),
        terms=tuple(map(_expression, entry["terms"])),
        weights=tuple(map(_expression, entry["weights"])),
        symbol_units={
            n: _unit(entry["units"][n]) for n in sorted(entry["units"], key=rank.__getitem__)
        },
        constants=constants,
        uncertainty=entry["uncertainty"] and _uncertainty(entry["uncertainty"], len(constants)),
        conditions=tuple(Condition(_expression(tree), sign) for tree, sign in entry["conditions"]),
        ranges={name: (float(low), float(high)) for name, (low, high) in entry["ranges"].items()},
        metrics=entry["metrics"] and _metrics(entry["metrics"]),
        details=entry["details"] and _details(entry["details"]),
        review=Review(
            tuple(Note(text, kind) for text, kind in notes),
            tuple(_equation(rival, make, version) for rival in entry["alternatives"]),
            _optional(entry["missing_term"]),
        ),
        recognised=entry["recognised"] and _equation(entry["recognised"], make, version),
        name=entry["name"] and str(entry["name"]),
        recorded={name: _unit(unit) for name, unit in entry["recorded"].items()},
        declared={
            name: DeclaredSigma(own["column"], tuple(map(float, own["values"])), _unit(own["unit"]))
            for name, own in entry["declared"].items()
        },
        share=entry["share"] and float(entry["share"]),
    )
    # Printing touches every part, so a fault shows now and not at some later use.
    rendering.text(law, units=False)
    return law
