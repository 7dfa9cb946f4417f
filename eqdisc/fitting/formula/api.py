"""`fit_formula`: the constants of a formula whose shape the user knows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, overload

import sympy as sp

from eqdisc.data import as_dataset
from eqdisc.equations import Equation, Family
from eqdisc.errors import list_of, mapping_of
from eqdisc.fitting.formula.known import applied
from eqdisc.fitting.formula.procedure import FormulaFit
from eqdisc.fitting.formula.reading import Formula
from eqdisc.fitting.formula.result import equation_of_fit
from eqdisc.fitting.groups.procedure import FamilyPlan, Labelled
from eqdisc.fitting.groups.result import family_of
from eqdisc.fitting.measurements.response import Response, Target
from eqdisc.fitting.options import GroupOptions, Options, check_options
from eqdisc.progress import progress_bar
from eqdisc.search.prior import KnownLaw


@overload
def fit_formula(
    data: Any,
    target: Target,
    formula: str | sp.Expr | KnownLaw,
    start: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    search: bool = True,
    **options: Unpack[Options],
) -> Equation: ...
@overload
def fit_formula(
    data: Any,
    target: Target,
    formula: str | sp.Expr | KnownLaw,
    start: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    search: bool = True,
    **options: Unpack[GroupOptions],
) -> Family: ...
def fit_formula(
    data: Any,
    target: Target,
    formula: str | sp.Expr | KnownLaw,
    start: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    search: bool = True,
    **options: Unpack[GroupOptions],
) -> Equation | Family:
    """Minimise the weighted squared error of a formula over its constants.

    Every name that is not a column is a constant to fit, and takes the unit that the formula needs.
    A logarithm or fitted power of a quantity is taken of its ratio to one of the data's units.
    The target may appear in the formula too, which is then solved for it on each row.

    Args:
        formula: Text, a SymPy expression, or one of ``eq.laws``.
        start: Starting numbers or quantities for some constants. The others come from the data.
        constants: Names with fixed values, such as ``{"g": "9.81 m/s^2"}``.
        search: Whether to try starts from the data for the constants that have one, too.
        **options: See ``Options``, and ``GroupOptions`` for a ``Family`` of several groups.

    >>> import numpy as np
    >>> t = np.linspace(0, 10, 20)
    >>> print(fit_formula({"t [s]": t, "U [V]": 5 * np.exp(-t / 2)}, "U", "U0*exp(-t/tau)"))
    U = (5 V)*exp(-t/(2 s))
    """
    check_options(options, GroupOptions)
    start = mapping_of(start, "start", "{'a': 1}")
    constants = mapping_of(constants, "constants", "{'g': '9.81 m/s^2'}")
    table = Labelled.of(data, options)
    dataset = table.data if table else as_dataset(data)
    response = Response.of(dataset, target)
    name = None
    if isinstance(formula, KnownLaw):
        if table and not formula.columns and len(inputs := table.inputs(target, options)) == 1:
            formula = formula.of(*inputs)
        name, known = formula.name, applied(formula, dataset, response, constants, options)
        formula, start = known.expr, {**known.starts, **start}
        options["constraints"] = [*known.ranges, *list_of(options.get("constraints"))]
    parsed = Formula.of(dataset, response, formula, start, constants)
    planned = FormulaFit.of(dataset, response, parsed, options, effort=float(search))
    with progress_bar("Fitting", options.get("progress")):
        if table:
            named = replace(parsed, law=parsed.law.replace(name=name))
            return family_of(FamilyPlan.of(table, replace(planned, formula=named)).run())
        return equation_of_fit(planned, planned.run()).replace(name=name)
