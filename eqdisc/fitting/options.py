"""The options that mean the same in every entry point."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, get_args

import numpy as np

from eqdisc.errors import EqdiscError, suggestion
from eqdisc.estimation import Assumptions, Errors
from eqdisc.fitting.measurements.splits import Split
from eqdisc.noise import Loss
from eqdisc.terms import TermLike


class Options(TypedDict, total=False):
    """The keyword options that every fit and search takes.

    Attributes:
        sigma: The standard deviation of the target: a column's name, a number, a quantity or an
            array. A mapping gives one for each target; it may name inputs too. By default, that
            which the table holds, as in cells such as ``667 ± 25``.
        weights: Relative row weights: a column's name or an array, or a mapping by target.
        input_sigma: The standard deviation of some inputs, by name. The fit is then that of
            maximum likelihood, or orthogonal distance regression.
        loss: ``"huber"`` or ``"bisquare"`` for a fit that many outliers cannot drag.
        keep_outliers: Whether to fit every row. By default a lone wild row is set aside and named,
            except by a named solver.
        errors: ``"auto"`` models uneven scatter and correlated noise. ``"classical"`` takes the
            rows as independent and of even scatter, and fits them all. ``"robust"`` gives HC3
            errors even where the scatter looks even.
        constraints: Text such as ``"k > 0"``, ``"coef(a, x) >= 0"`` or ``"y(x=0) = 0"``.
        seed: The seed of every random choice.
        progress: Whether a long run shows a bar on standard error; by default, in a terminal.
    """

    sigma: Any
    weights: Any
    input_sigma: Mapping[str, Any] | None
    loss: Loss
    keep_outliers: bool | None
    errors: Errors
    constraints: Iterable[str] | None
    seed: int
    progress: bool | None


class GroupOptions(Options, total=False):
    """The options of a fit to several groups of rows, whose result is a ``Family``.

    Attributes:
        by: One or more columns of labels. A list of tables needs none.
        shared: The names of the constants that all groups have in common, or ``"auto"`` to let
            the evidence decide. That is the default of ``discover``; elsewhere none is shared.
    """

    by: str | Sequence[str] | None
    shared: str | Iterable[str] | None


class FitOptions(Options, total=False):
    """The keyword options of ``fit``, which ``validate`` and ``stability`` take too.

    Attributes:
        keep: Terms that must stay, or a mapping from targets to such terms.
        shared_support: Whether all targets must use the same terms.
        split: How rows are held out to choose an omitted penalty; see ``Split``.
        folds: The number of folds.
    """

    keep: Iterable[TermLike] | Mapping[str, Iterable[TermLike]] | None
    shared_support: bool
    split: Split | str | None
    folds: int | None


class GroupFitOptions(FitOptions, GroupOptions, total=False):
    """The options of ``fit`` for several groups. ``shared`` names terms."""


def check_options(options: Mapping[str, Any], known: type = FitOptions) -> None:
    for option in options:
        if option not in known.__annotations__:
            hint = suggestion(option, known.__annotations__)
            raise EqdiscError(f"There is no option {option!r}.{hint}")
    for option, kind in (("loss", Loss), ("errors", Errors)):
        if option in options and options[option] not in get_args(kind):
            choices = ", ".join(map(repr, get_args(kind)))
            raise EqdiscError(f"{option} is one of {choices}, not {options[option]!r}.")
    for option in ("keep_outliers", "progress"):
        if not isinstance(options.get(option), bool | np.bool_ | None):
            raise EqdiscError(f"{option} is True or False, not {options[option]!r}.")
    if not isinstance(seed := options.get("seed", 0), int | np.integer) or seed < 0:
        raise EqdiscError(f"seed must be a whole number, zero or more, not {seed!r}.")


def assumptions_of(options: Options, *, reweights: bool, is_named: bool = False) -> Assumptions:
    """What the options say about the noise. A named solver fits every row unless told not to."""
    loss, keeps = options.get("loss", "squared"), options.get("keep_outliers")
    sets_aside = (not is_named or loss != "squared") if keeps is None else not keeps
    return Assumptions(options.get("errors", "auto"), loss, sets_aside, reweights)
