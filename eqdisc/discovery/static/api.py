"""`discover`: the law in a table, with no library."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

from eqdisc.data import as_dataset
from eqdisc.discovery.static.answer import Answer
from eqdisc.discovery.static.table import prepare
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting import Response, Target, Weighting, check_options
from eqdisc.progress import progress_bar
from eqdisc.search.rounds import Settings, search
from eqdisc.search.trees.space import ALL_FUNCTIONS


def discover(
    data: Any,
    target: Target,
    *,
    inputs: Sequence[str] | None = None,
    functions: Iterable[str] | None = None,
    sigma: Any = None,
    keep_outliers: bool = False,
    time_limit: float | None = 60.0,
    effort: float = 1.0,
    seed: int = 0,
    progress: bool | None = None,
) -> Equation:
    """Find the equation for `target` that minimises the description length of the table.

    That length counts the equation's symbols, the digits of its constants and its residuals.
    Constants get whatever units they need. Read `notes` for what the data leave open, and
    `alternatives` for rivals and for simpler or closer equations.

    Args:
        inputs: The columns that the law may use; by default every other numeric column.
        functions: The functions that it may use, of exp, log, sin, cos, tanh, cosh, sinh, asin,
            acos, atan and sqrt, which stands for all fractional and fitted powers.
        sigma: The standard deviation of the target: a column's name, one value, or one a row.
        keep_outliers: Whether to fit every row. By default, lone rows that are so far off as to
            dominate the error are set aside, and named in the notes.
        time_limit: A cap in seconds on the search, which then returns its best so far and says so.
        effort: How long to go on while no law is exact, as a multiple of the usual few seconds.
        seed: Chooses the rows on which candidates are screened.
        progress: Whether long searches show a bar on standard error; by default, in a terminal.

    >>> planets = {"a [au]": [0.387, 0.723, 1.0, 1.524, 5.203, 9.555],
    ...            "P [year]": [0.241, 0.615, 1.0, 1.881, 11.86, 29.46]}
    >>> discover(planets, "P").form
    a**(3/2)*c0
    """
    check_options({"seed": seed})
    limit = math.inf if time_limit is None else _positive("time_limit", time_limit, "10")
    if _positive("effort", effort, "2") > 1000:
        raise EqdiscError(f"effort can be at most 1000, not {effort!r}.")
    dataset = as_dataset(data)
    response = Response.of(dataset, target)
    weighting = Weighting.of(dataset, response.recorded, sigma, None)
    table = prepare(dataset, response, inputs, weighting, _allowed(functions))
    with progress_bar(
        f"Searching for {response.name} (Ctrl-C keeps the best so far)", progress
    ) as report:
        settings = Settings(limit, effort, seed, sigma is not None, keep_outliers, report)
        outcome = search(table.space, table.sample, settings)
    return Answer(table, outcome, sigma, keep_outliers).equation()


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
