"""`fit_dynamics`: the constants of differential equations whose form the user knows."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.equations import FittedSystem, SystemFamily
from eqdisc.errors import EqdiscError, list_of, mapping_of, suggestion
from eqdisc.estimation import Estimation, Fit, estimate
from eqdisc.fitting.dynamics.problem import DynamicsFit
from eqdisc.fitting.dynamics.reading import Request, expression, written
from eqdisc.fitting.dynamics.result import DynamicsResult
from eqdisc.fitting.dynamics.starts import best_start
from eqdisc.fitting.dynamics.tables import labelled_runs
from eqdisc.fitting.formula.reading import held
from eqdisc.fitting.options import Options, assumptions_of, check_options
from eqdisc.observation.trajectories import Effort
from eqdisc.progress import progress_bar
from eqdisc.units import Unit, parse_quantity

# The errors of the integrator's steps add up to about so many of them.
_ACCUMULATION = 10.0
_FOR_EXACT_DATA = Effort(1e-12)
# Columns of one dimension count alike, as in plain least squares, unless their sizes or their
# scatters differ by more than these factors.
_LIKE_SIZE, _LIKE_SCATTER = 100.0, 5.0
_REWEIGHTINGS = 3
# From the user's starts, a fit that leaves this share of the variation is searched afresh.
_POOR = 0.05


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
    >>> print(fit_dynamics({"t [s]": t, "x [m]": 3 * np.exp(-t / 2)}, "t", "dx/dt = -x/tau"))
    dx/dt = -x/(2 s)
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
        fit = _fitted(planned, np.array([values.get(n, math.nan) for n in planned.names]), options)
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


def _fitted(planned: DynamicsFit, start: Floats, options: Options) -> Fit:
    plain, seed = planned.observation, options.get("seed", 0)
    scales = _scales(planned, plain.observed * plain.roots, _LIKE_SIZE)
    observation = replace(plain, roots=plain.roots / scales)
    assumptions = assumptions_of(options, reweights=False)

    def fitted_from(values: Floats) -> Fit:
        accuracy = _ACCUMULATION * observation.effort.tolerance
        problem = Estimation(
            observation, values, is_declared=planned.is_declared, accuracy=accuracy
        )
        return estimate(problem, assumptions)

    fit = None
    if not np.isnan(start).any():
        with suppress(EqdiscError):
            fit = fitted_from(start)
    variation = sum(
        np.var(own) * len(own)
        for own in _by_output(planned, observation.observed * observation.roots)
    )
    if fit is None or fit.optimum.cost > _POOR * variation:
        starts = [start, np.full(len(start), math.nan)] if np.isfinite(start).any() else [start]
        for own in (
            best_start(observation, given, seed) for given in starts if np.isnan(given).any()
        ):
            with suppress(EqdiscError):
                other = fitted_from(own)
                if fit is None or other.optimum.cost < 0.99 * fit.optimum.cost:
                    fit = other
            if fit is not None and fit.optimum.cost < _POOR * variation:
                break
    if fit is None:
        raise EqdiscError(
            "No values were found for which the equations can be solved over the whole run. Check "
            "their signs and the initial values, or give starts."
        )
    for _ in range(_REWEIGHTINGS):
        errors = (plain.observed - fit.residuals.prediction) * plain.roots
        wanted = _scales(planned, errors * fit.applied.keeps(fit.residuals.numbers), _LIKE_SCATTER)
        if np.ptp(np.log(wanted / scales)) < 0.1 or fit.residuals.is_exact:
            break
        scales, observation = wanted, replace(plain, roots=plain.roots / wanted)
        fit = fitted_from(fit.values)
    if fit.residuals.is_exact:
        observation = replace(observation, effort=_FOR_EXACT_DATA)
        with suppress(EqdiscError):
            fit = fitted_from(fit.values)
    return fit


def _by_output(planned: DynamicsFit, values: Floats) -> list[Floats]:
    return [values[planned.outputs == place] for place in range(len(planned.written.outputs))]


def _scales(planned: DynamicsFit, values: Floats, alike: float) -> Floats:
    """For each row, the size of its column's values, or one size for columns that are alike."""
    if planned.is_declared or len(planned.written.outputs) == 1:
        return np.ones(len(values))
    sizes = np.array(
        [math.sqrt(own @ own / max(len(own), 1)) for own in _by_output(planned, values)]
    )
    units = [law.unit for law in planned.written.outputs]
    for dimension in {unit.dimension for unit in units}:
        group = [place for place, unit in enumerate(units) if unit.dimension == dimension]
        factors = np.array([units[place].scale for place in group])
        common = sizes[group] * factors
        common[common == 0] = common.max() or 1.0
        sizes[group] = (common.max() if common.max() < alike * common.min() else common) / factors
    return np.asarray(sizes[planned.outputs])
