"""Results as plain JSON values. docs/saving.md describes the format."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.equations.files.versions import FORMAT, VERSION
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.family_record import FamilyRecord
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.equations.printing import rendering
from eqdisc.terms import BY_HEAD, arguments_of
from eqdisc.units import Unit, definition

OPERATIONS = {sp.Add: "+", sp.Mul: "*", sp.Pow: "**"}


def to_json(
    result: EquationRecord | Mapping[str, EquationRecord], more: Mapping[str, Any] | None = None
) -> str:
    """`more` are further entries of a system, in which equations may stand at any depth."""
    encoder = _Encoder()
    if isinstance(result, EquationRecord):
        body = {"kind": "equation", **encoder.equation(result)}
    else:
        body = {"kind": "system", "equations": [encoder.equation(law) for law in result.values()]}
        body |= encoder.nested(more or {})
    document = {
        "format": FORMAT,
        "version": VERSION,
        **body,
        "unit_definitions": encoder.definitions,
    }
    return json.dumps(_plain(document), indent=1, ensure_ascii=False, allow_nan=False)


def family_entry(family: FamilyRecord[Any]) -> dict[str, Any]:
    """What a family holds besides its equations."""
    columns = [
        {
            "name": name,
            "cells": own.values if own.words is None else own.words,
            "unit": own.unit,
            "is_label": own.is_label,
        }
        for name, own in family.columns.items()
    ]
    return _fields(family) | {"equations": list(family), "columns": columns}


def _plain(value: Any) -> Any:
    """Built-in types only. JSON has no NaN or infinity, so they are written as text."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _tree(expr: sp.Expr | None) -> Any:
    """A name is a string; anything else is a list that starts with its operation."""
    if expr is None:
        return None
    if expr.is_Symbol:
        return expr.name
    if expr.is_Rational:
        return ["ratio", str(expr.p), str(expr.q)]
    if expr.is_Float:
        return float(expr)
    if expr.is_NumberSymbol:
        return ["pi"] if expr is sp.pi else ["e"]
    return [OPERATIONS.get(expr.func) or BY_HEAD[expr.func].name, *map(_tree, arguments_of(expr))]


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


class _Encoder:
    def __init__(self) -> None:
        self.definitions: dict[str, Any] = {}

    def unit(self, unit: Unit) -> dict[str, str]:
        for name, _ in unit.powers:
            meaning = definition(name)
            exponents = {base: str(power) for base, power in meaning.dimension.exponents}
            self.definitions[name] = _fields(meaning) | {
                "dimension": exponents,
                "angle": str(meaning.angle),
            }
        return {name: str(power) for name, power in unit.powers}

    def nested(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.nested(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.nested(item) for item in value]
        if isinstance(value, Unit):
            return self.unit(value)
        return self.equation(value) if isinstance(value, EquationRecord) else value

    def constant(self, constant: Constant) -> dict[str, Any]:
        return {
            "magnitude": constant.magnitude,
            "error": constant.error,
            "dof": constant.dof,
            "unit": self.unit(constant.unit),
            "exact": _tree(constant.exact),
        }

    def equation(self, law: EquationRecord) -> dict[str, Any]:
        known, metrics, details = law.uncertainty, law.metrics, law.details
        return {
            "text": rendering.text(law),
            "latex": rendering.latex([law]),
            "left": _fields(law.left) | {"expr": _tree(law.left.expr)},
            "terms": [_tree(term) for term in law.terms],
            "weights": [_tree(weight) for weight in law.weights],
            "order": [*law.symbol_units, *law.constants],
            "units": {name: self.unit(unit) for name, unit in law.symbol_units.items()},
            "recorded": {name: self.unit(unit) for name, unit in law.recorded.items()},
            "declared": {
                name: own._asdict() | {"unit": self.unit(own.unit)}
                for name, own in law.declared.items()
            },
            "constants": {name: self.constant(value) for name, value in law.constants.items()},
            "uncertainty": known and asdict(known),
            "conditions": [[_tree(c.expr), c.relation] for c in law.conditions],
            "ranges": law.ranges,
            "metrics": metrics
            and _fields(metrics)
            | {"unit": self.unit(metrics.unit), "rmse": metrics.typical_error, "r2": metrics.r2},
            "details": details
            and _fields(details) | {"constraints": [asdict(c) for c in details.constraints]},
            "notes": law.notes,
            "note_kinds": [note.kind for note in law.notes],
            "name": law.name,
            "share": law.share,
            "missing_term": _tree(law.missing_term),
            "alternatives": [self.equation(rival) for rival in law.alternatives],
            "recognised": law.recognised and self.equation(law.recognised),
        }
