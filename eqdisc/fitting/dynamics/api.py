"""`fit_dynamics`: the constants of differential equations whose form the user knows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import sympy as sp

from eqdisc.data import Dataset
from eqdisc.equations import FittedSystem, SystemFamily
from eqdisc.errors import EqdiscError, list_of, mapping_of, suggestion
from eqdisc.fitting.dynamics.problem import DynamicsFit
from eqdisc.fitting.dynamics.procedure import best_fit
from eqdisc.fitting.dynamics.reading import Request, expression, written
from eqdisc.fitting.dynamics.result import DynamicsResult
from eqdisc.fitting.dynamics.tables import labelled_runs
from eqdisc.fitting.formula.reading import held
from eqdisc.fitting.options import Options, check_options
from eqdisc.progress import progress_bar
from eqdisc.units import Unit, parse_quantity


def fit_dynamics(
    runs: Any,
    time: str,
    equations: str | Sequence[str],
    start: Mapping[str, Any] | None = None,
    *,
    initial: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    observe: Mapping[str, str] | None = None,
    constants: Mapping[str, Any] | None = None,
    run: str | None = None,
    by: str | None = None,
    shared: Sequence[str] | str | None = None,
    **options: Unpack[Options],
) -> FittedSystem | SystemFamily:
    """Fit the constants of differential equations, so that their solution follows the runs.

    A name that is neither a state nor a column is a constant, and takes the unit that it needs.
    A column with the name of a state measures it, and any other in the equations is an input.

    Args:
        runs: A table, or a list of tables.
        equations: Such as ``"dx/dt = -k*x"``, or ``"x'' = -k*x - c*x'"`` for the second order.
        start: Starting values for some constants, and for an initial value such as ``x_0``.
        initial: The initial values of some states, and the time at which they hold; by default
            that of the first row. Each is a number, a quantity or an expression of constants.
            Those left out are fitted. A list gives them for each run.
        observe: For some columns, the expression of the states that they measure.
        constants: Names with fixed values, such as ``{"g": "9.81 m/s^2"}``.
        run: A column whose values divide a table into runs, which share all constants.
        by: The same, but each run has constants of its own, and the result maps it to its system.
        shared: The constants that runs still share then. It gives a list of tables that meaning.
        **options: See ``Options``. Constraints are bounds on constants.

    >>> t = np.linspace(0, 8, 20)
    >>> system = fit_dynamics({"t [s]": t, "x [m]": 3 * np.exp(-t / 2)}, "t", "dx/dt = -x/tau")
    >>> round(system.constants["tau"].magnitude, 6)
    2.0
    """
    check_options(options, Options)
    if options.get("input_sigma"):
        raise EqdiscError("fit_dynamics takes times and inputs as exact, so has no input_sigma.")
    if run is not None and by is not None:
        raise EqdiscError("Give run= for runs that share their constants or by=, not both.")
    tables = list(labelled_runs(runs, run or by))
    tables = [own._replace(table=own.table.respelled([time, *(observe or ())])) for own in tables]
    each: list[Any] = (
        list(initial) if isinstance(initial, list | tuple) else [initial] * len(tables)
    )
    initials = [mapping_of(own, "initial", "{'t': 0, 'x': 1}") for own in each]
    if len(initials) != len(tables) or any(own.keys() != initials[0].keys() for own in initials):
        raise EqdiscError(f"initial needs one mapping, or {len(tables)} that have the same names.")
    starts = mapping_of(start, "start", "{'k': 1}")
    given = {name: None if own is None else parse_quantity(own) for name, own in starts.items()}
    fixed = mapping_of(constants, "constants", "{'g': '9.81 m/s^2'}")
    texts = [equations] if isinstance(equations, str) else list_of(equations)
    observed = mapping_of(observe, "observe", "{'signal': 'a*x + b'}")
    if not texts or not all(isinstance(text, str) for text in (*texts, *observed.values())):
        raise EqdiscError("Equations, and what columns observe, are text such as 'dx/dt = -k*x'.")
    model = written(
        Request(
            time,
            tuple(
                line
                for text in texts
                for line in text.replace(";", "\n").splitlines()
                if line.strip()
            ),
            tuple(observed.items()),
            _columns(tables[0].table, time),
            tuple((name, _kind_of(own)) for name, own in initials[0].items() if name != time),
            tuple((name, own and own[1]) for name, own in given.items()),
            tuple((name, parse_quantity(own)) for name, own in fixed.items()),
        )
    )
    is_family, names = by is not None or shared is not None, model.dynamics.constants
    common = list_of(shared) if is_family else [n for n in names if n not in model.own.values()]
    for name in set(common) - set(names):
        raise EqdiscError(f"shared names {name!r}, which is not fitted.{suggestion(name, names)}")
    planned = DynamicsFit.of(model, tables, initials, list(dict.fromkeys(common)), options)
    values = {n: held(own, model.everything.constants[n]) for n, own in given.items() if own}
    with progress_bar("Fitting", options.get("progress")), np.errstate(all="ignore"):
        fit = best_fit(planned, np.array([values.get(n, math.nan) for n in planned.names]), options)
    result = DynamicsResult(planned, fit)
    if not is_family:
        return result.system(range(len(tables)))
    return SystemFamily(
        {t.key: result.system([n]) for n, t in enumerate(tables)}, common, by or "run"
    )


def _columns(table: Dataset, time: str) -> tuple[tuple[str, Unit | None], ...]:
    if time not in table.numeric_names:
        hint = suggestion(str(time), table.numeric_names)
        raise EqdiscError(f"There is no numeric column {time!r} to be the time.{hint}")
    return tuple((n, table.unit(n) if table.has_unit(n) else None) for n in table.numeric_names)


def _kind_of(initial: Any) -> sp.Expr | Unit | None:
    """The unit of an initial value that is given, or its expression if it is not."""
    try:
        return parse_quantity(initial)[1]
    except EqdiscError:
        if not isinstance(initial, str):
            raise
    return expression(initial)
