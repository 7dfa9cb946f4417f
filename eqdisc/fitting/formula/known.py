"""A law of the catalogue as the formula of a fit."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.data import Dataset, column_named
from eqdisc.errors import EqdiscError
from eqdisc.fitting.measurements.inputs import default_inputs
from eqdisc.fitting.measurements.response import Response
from eqdisc.fitting.options import Options
from eqdisc.search.prior import KnownLaw
from eqdisc.search.prior.roles import ROLES, InputAxis
from eqdisc.terms import symbol
from eqdisc.units import quantity


class Applied(NamedTuple):
    """The formula in a table's columns, its constants' starts, mostly None, and their ranges."""

    expr: sp.Expr
    starts: Mapping[str, Any]
    ranges: list[str]


def applied(
    law: KnownLaw, data: Dataset, response: Response, fixed: Collection[str], options: Options
) -> Applied:
    columns = [column_named(name, data.names) for name in law.columns]
    for name in columns:
        data.unit(name)  # Raises if there is no such column.
    columns = columns or default_inputs(data, [response.left.expr or response.name], options).names
    if not law.columns and ((len(columns), len(law.inputs)) != (1, 1)):
        example = ", ".join(map(repr, itertools.islice(columns or ["x"], len(law.inputs))))
        raise EqdiscError(
            f"Say which column is {' and which is '.join(law.inputs)} in {law!r}, as in "
            f"eq.laws[{law.name!r}].of({example}), or with --inputs."
        )
    law = law.avoiding(data.names)
    free = {name: own for name, own in law.constants.items() if name not in fixed}
    names = {sp.Symbol(own): symbol(name) for own, name in zip(law.inputs, columns, strict=False)}
    ranges = [f"{name} >= 0" for name, own in free.items() if ROLES[own.role].lower == 0]
    starts = dict.fromkeys(free)
    for name in (name for name, own in free.items() if own.role in ("below", "above")):
        # No descent would carry a pole past the rows, so it starts on its own side of them.
        values = data.complete(columns).working(columns)[columns[0]]
        if len(axis := np.unique(values)) > 1:
            likely = InputAxis(axis).below if free[name].role == "below" else InputAxis(axis).above
            starts[name] = quantity(
                float(likely.at(np.array(-1.0))[0]), data.unit(columns[0]).working
            )
    return Applied(law.expr.xreplace(names), starts, ranges)
