"""`discover`: the law in a table, with no library."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Unpack, overload

import numpy as np

from eqdisc.data import as_dataset
from eqdisc.discovery.static.answer import answer
from eqdisc.discovery.static.groups import discovered_family
from eqdisc.discovery.static.partial import PartialFormula
from eqdisc.discovery.static.ranked_forms import RankedForms, fitted
from eqdisc.discovery.static.table import prepare
from eqdisc.equations import Equation, Family
from eqdisc.errors import EqdiscError, list_of, suggestion
from eqdisc.fitting import (
    GroupOptions,
    Labelled,
    Options,
    Response,
    Target,
    assumptions_of,
    check_options,
)
from eqdisc.progress import progress_bar
from eqdisc.search.rounds import Settings
from eqdisc.search.trees.space import ALL_FUNCTIONS

_DECISIVE = 5.0
"""The factor by which a column that numbers the rows must lower the error to be an input."""


@overload
def discover(
    data: Any,
    target: Target,
    *,
    inputs: Sequence[str] | None = None,
    form: str | None = None,
    known_laws: bool = True,
    functions: Iterable[str] | None = None,
    time_limit: float | None = 60.0,
    effort: float = 1.0,
    **options: Unpack[Options],
) -> Equation: ...
@overload
def discover(
    data: Any,
    target: Target,
    *,
    inputs: Sequence[str] | None = None,
    form: str | None = None,
    known_laws: bool = True,
    functions: Iterable[str] | None = None,
    time_limit: float | None = 60.0,
    effort: float = 1.0,
    **options: Unpack[GroupOptions],
) -> Family: ...
def discover(
    data: Any,
    target: Target,
    *,
    inputs: Sequence[str] | None = None,
    form: str | None = None,
    known_laws: bool = True,
    functions: Iterable[str] | None = None,
    time_limit: float | None = 60.0,
    effort: float = 1.0,
    **options: Unpack[GroupOptions],
) -> Equation | Family:
    """Find the likeliest equation for `target`, among the known laws and free forms.

    Constants get whatever units they need. `name` is that of the known law, if it is one. Read
    `notes` for what the data leave open, and `alternatives` for rivals, each with its `share`.

    Args:
        inputs: The columns that the law may use; by default every other numeric column.
        form: What is known of the formula, with one unknown function, as in ``"-k*x + f(v)"``.
        known_laws: Whether the forms of ``eq.laws`` take part.
        functions: The functions that it may use, of exp, log, sin, cos, tanh, cosh, sinh, asin,
            acos, atan, max, min and sqrt, which stands for all fractional and fitted powers.
        time_limit: A cap in seconds on the search, which then returns its best so far and says so.
        effort: How long to go on while no law is exact, as a multiple of the usual few seconds.
        **options: See ``Options``. Constraints may give a shape, as ``"dy/dx >= 0"`` does.
            With those of ``GroupOptions`` the result is a ``Family``: one form for all groups.

    >>> planets = {"a [au]": [0.387, 0.723, 1.0, 1.524, 5.203, 9.555],
    ...            "P [year]": [0.241, 0.615, 1.0, 1.881, 11.86, 29.46]}
    >>> law = discover(planets, "P")
    >>> law.name, law.form
    ("Kepler's third law", A*a**(3/2))
    """
    search = Search(form, known_laws, functions, time_limit, effort)
    check_options(options, GroupOptions)
    plain: Any = {name: own for name, own in options.items() if name not in ("by", "shared")}
    if (table := Labelled.of(data, options, default="auto")) is None:
        return answer(ranked_forms(data, target, inputs, search, plain))
    inputs = table.inputs(target, plain) if inputs is None and form is None else inputs
    halved = replace(search, time_limit=_settings(search, plain).time_limit / 2)
    forms_of = partial(ranked_forms, target=target, inputs=inputs, search=halved, options=plain)
    return discovered_family(table, Response.of(table.data, target), forms_of, plain)


@dataclass(frozen=True)
class Search:
    """The keywords of ``discover`` that steer the search."""

    form: str | None = None
    known_laws: bool = True
    functions: Iterable[str] | None = None
    time_limit: float | None = 60.0
    effort: float = 1.0


def ranked_forms(
    data: Any, target: Target, inputs: Sequence[str] | None, search: Search, options: Options
) -> RankedForms:
    """All that ``discover`` weighs: the known laws and free forms for a table, best first."""
    check_options(options, Options)
    settings = _settings(search, options)
    options = {**options, "constraints": list_of(options.get("constraints"))}
    dataset = as_dataset(data)
    response = Response.of(dataset, target)
    prepared = partial(prepare, functions=_allowed(search.functions))
    label = f"Searching for {response.name} (Ctrl-C keeps the best so far)"
    with progress_bar(label, options.get("progress")) as report:
        settings = replace(settings, on_progress=report)
        if search.form is not None:
            if inputs is not None:
                raise EqdiscError("A form names its own inputs, so leave out inputs.")
            return PartialFormula.of(dataset, response, options, search.form).search(
                prepared, settings
            )
        ranked = partial(
            RankedForms.of,
            settings=settings,
            fitter=partial(fitted, dataset, response, options),
            is_constrained=bool(options["constraints"]),
        )
        forms = ranked(table := prepared(dataset, response, inputs, options))
        if not table.doubtful or forms.best.is_exact:
            return forms
        wider = ranked(prepared(dataset, response, inputs, options, admitted=table.doubtful))
    return wider if _needs_doubtful_columns(forms, wider) else forms


def _needs_doubtful_columns(without: RankedForms, with_them: RankedForms) -> bool:
    """A count from 1 may be a true input, as the order of a harmonic is; a copy, a last resort."""
    if not without.best.form.variables:
        return bool(with_them.best.form.variables)
    if with_them.best.is_exact and with_them.best.form.size == 1 == len(
        with_them.best.form.variables
    ):
        return False
    before, after = (
        np.std(own.best.errors) / np.std(own.best.fit.observed) for own in (without, with_them)
    )
    return bool(_DECISIVE * after < before)


def _settings(search: Search, options: Options) -> Settings:
    limit = (
        math.inf if search.time_limit is None else _positive("time_limit", search.time_limit, "10")
    )
    if _positive("effort", search.effort, "2") > 1000:
        raise EqdiscError(f"effort can be at most 1000, not {search.effort!r}.")
    if not isinstance(search.known_laws, bool | np.bool_):
        raise EqdiscError(f"known_laws is True or False, not {search.known_laws!r}.")
    # Even if every row is to be fitted in the end, no term is bought to reach a lone wild one.
    assumptions = replace(assumptions_of(options, reweights=True), sets_aside=True)
    return Settings(limit, search.effort, options.get("seed", 0), search.known_laws, assumptions)


def _positive(option: str, value: object, example: str) -> float:
    if not isinstance(value, Real) or not float(value) > 0:
        raise EqdiscError(f"{option} must be a positive number, such as {example}, not {value!r}.")
    return float(value)


def _allowed(functions: Iterable[str] | None) -> frozenset[str]:
    if functions is None:
        return ALL_FUNCTIONS
    names = [functions] if isinstance(functions, str) else list(functions)
    for name in names:
        if name not in ALL_FUNCTIONS:
            raise EqdiscError(
                f"discover has no function {name!r}.{suggestion(name, ALL_FUNCTIONS)} Choose from "
                f"{', '.join(sorted(ALL_FUNCTIONS))}, or put it in a Library and call fit."
            )
    return frozenset(names)
