"""JSON for scripts: the saved format, opened by the fields that a script wants first."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eqdisc.equations import Constant, Equation, Family, Metrics, System


def as_json(document: Any) -> str:
    return json.dumps(document, indent=1, allow_nan=False)


def number(value: float) -> float | None:
    """JSON has no NaN."""
    return value if math.isfinite(value) else None


def result_document(result: "Equation | System | Family") -> dict[str, Any]:
    saved: dict[str, Any] = json.loads(result.to_json())
    if not isinstance(result, Mapping):
        return _opening(result) | saved
    entries = zip(result.values(), saved["equations"], strict=True)
    opening = {"equation": result.text(), "latex": result.latex(), "notes": result.notes}
    return opening | saved | {"equations": [_opening(law) | entry for law, entry in entries]}


def scores_document(metrics: "Metrics") -> dict[str, Any]:
    errors = {"rmse": metrics.typical_error, "mae": metrics.mae.magnitude, "r2": metrics.r2}
    return {name: number(value) for name, value in errors.items()} | {"unit": str(metrics.unit)}


def _opening(law: "Equation") -> dict[str, Any]:
    from eqdisc.terms import text_of

    return {
        "equation": law.text(),
        "target": law.target,
        "unit": str(law.unit),
        "expression": text_of(law.expr, law.variables),
        "variables": {name: str(law.symbol_units[name]) for name in law.variables},
        "coefficients": {
            text_of(term, law.variables): _measured(weight)
            for term, weight in law.coefficients.items()
        },
        "parameters": {name: _measured(constant) for name, constant in law.constants.items()},
        "notes": law.notes,
    }


def _measured(constant: "Constant") -> dict[str, Any]:
    return {
        "value": constant.magnitude,
        "stderr": number(constant.error),
        "unit": str(constant.unit),
    }
