"""`validate` and `validation_curve`: errors on rows that a fit never saw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, TypedDict, Unpack, cast, overload

import numpy as np

from eqdisc.analysis.results import ByTarget, is_single, one_target
from eqdisc.analysis.validation.candidates import Comparison, Contender, by_degree, crossed, several
from eqdisc.analysis.validation.held_out import HeldOutErrors, best_of, cross_validated
from eqdisc.analysis.validation.results import Validation, ValidationCurve
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import Metrics
from eqdisc.errors import EqdiscError, list_of, suggestion
from eqdisc.fitting import FitOptions, Libraries, Target, dropped_notes, listed
from eqdisc.solvers import Lasso, LeastSquares, Solver
from eqdisc.terms import Library

_SETTINGS = ("penalty", "l1", "threshold", "size")
# Gaussian errors give an RMSE of 1.25 times the MAE.
_WIDE_GAP = 2.0


class Choices(TypedDict, total=False):
    """What ``validate`` compares. Every library is tried with every solver.

    A list of libraries or of solvers may also stand in the place of the library or the solver.

    Attributes:
        libraries: A list of libraries, or a mapping from names to libraries.
        degrees: Degrees of the polynomial in the library's variables, or in all the inputs.
        solvers: A list of solvers.
    """

    libraries: Iterable[Libraries] | Mapping[str, Libraries] | None
    degrees: Iterable[int] | None
    solvers: Iterable[Solver] | None


class ValidationOptions(Choices, FitOptions, total=False):
    """The keyword options of ``validate``."""


@overload
def validate(
    data: Any,
    target: str,
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> Validation: ...
@overload
def validate(
    data: Any,
    target: list[str] | tuple[str, ...],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> ByTarget[Validation]: ...
def validate(
    data: Any,
    target: Target | Sequence[Target],
    library: Libraries = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> Validation | ByTarget[Validation]:
    """The held-out Metrics of the whole of ``fit``, including its choice of terms and penalty.

    Given several candidates (see ``Choices``), each fold picks one by cross-validation within its
    own training rows. So the result scores the choosing too, and does not flatter the winner.
    ``split`` and ``folds`` say how rows are held out; every other option is that of ``fit``.

    >>> x = np.linspace(-2, 2, 30)
    >>> result = validate({"x": x, "y": 2 * x - x**2 / 2}, "y", degrees=[1, 2, 3])
    >>> result.best.name, round(result.r2, 9)
    ('degree 2', 1.0)
    """
    _check_names(options)
    table, targets = as_dataset(data), list_of(target)
    rest = cast(FitOptions, {k: v for k, v in options.items() if k not in Choices.__annotations__})
    libraries = _named(options.get("libraries"))
    if (degrees := options.get("degrees")) is not None:
        polynomials = by_degree(table, targets, library, degrees, rest)
        libraries |= {f"degree {degree}": own for degree, own in polynomials.items()}
    elif _is_several(library) and not libraries:
        libraries = _named(library)
    elif library is not None or not libraries:
        libraries = {"library" if libraries else "": library, **libraries}
    entries = crossed(libraries, _solvers(solver, options.get("solvers")))
    comparison = Comparison.of(table, targets, entries, rest)
    best, winners = best_of(comparison.errors), _winners(comparison)
    results = {}
    for response, candidates in enumerate(comparison.candidates):
        folds = _by_fold(comparison, winners, response)
        whole = reduce(add, folds)
        notes = [
            *comparison.procedures[best].notes,
            *dropped_notes(_missing(comparison, table), len(comparison.folds.data)),
            *_choice_notes(comparison, best, winners),
            *_outlier_notes(whole),
        ]
        results[candidates[best].law.target] = Validation(
            **vars(whole),
            split=comparison.folds.split,
            folds=folds,
            candidates=candidates,
            best=candidates[best],
            winners=tuple(candidates[winner].name for winner in winners),
            notes=tuple(notes),
        )
    return next(iter(results.values())) if is_single(target) else ByTarget(results)


def validation_curve(
    data: Any,
    target: Target,
    library: Libraries = None,
    solver: Solver | None = None,
    *,
    degrees: Iterable[int] | None = None,
    penalties: Iterable[float] | None = None,
    **options: Unpack[FitOptions],
) -> ValidationCurve:
    """Training and cross-validated errors at each of some degrees, or of some penalties.

    Args:
        degrees: Degrees of the polynomial in the library's variables, or in all the inputs. The
            default solver is then ``LeastSquares()``.
        penalties: Values of the solver's penalty, ℓ1 penalty, threshold or size. The default
            solver is then ``Lasso()``.

    >>> x = np.linspace(-2, 2, 30)
    >>> validation_curve({"x": x, "y": x**3}, "y", degrees=range(1, 6)).best
    3
    """
    if (degrees is None) == (penalties is None):
        raise EqdiscError("A curve varies one thing. Pass either degrees=[...] or penalties=[...].")
    table, targets = as_dataset(data), one_target(target)
    if degrees is not None:
        libraries = by_degree(table, targets, library, degrees, options)
        setting, values = "degree", list(libraries)
        entries = [Contender(str(d), own, solver or LeastSquares()) for d, own in libraries.items()]
    else:
        varied: Any = solver or Lasso()
        setting = next((name for name in _SETTINGS if hasattr(varied, name)), "")
        if not setting:
            raise EqdiscError(f"{varied!r} has no penalty. Pass a solver such as eqdisc.Lasso().")
        values = several(penalties, "penalties")
        solvers = [replace(varied, **{setting: value}) for value in values]
        names = ["chosen" if value is None else f"{value:g}" for value in values]
        entries = [Contender(name, library, own) for name, own in zip(names, solvers, strict=True)]
    comparison = Comparison.of(table, targets, entries, options)
    best = values[best_of(comparison.errors)]
    return ValidationCurve(setting, tuple(values), comparison.candidates[0], best)


def _check_names(options: Iterable[str]) -> None:
    known = ValidationOptions.__annotations__
    for option in (option for option in options if option not in known):
        raise EqdiscError(f"There is no option {option!r}.{suggestion(option, known)}")


def _named(libraries: Any) -> dict[str, Libraries]:
    given = [] if libraries is None else several(libraries, "libraries")
    if isinstance(libraries, Mapping):
        return {str(name): libraries[name] for name in given}
    return {f"library {number}": own for number, own in enumerate(given, 1)}


def _is_several(library: Any) -> bool:
    is_list = isinstance(library, list | tuple) and len(library) > 0
    return is_list and all(isinstance(own, Library | list | tuple) for own in library)


def _solvers(solver: Any, solvers: Any) -> list[Solver | None]:
    if isinstance(solver, list | tuple):
        return [*several(solver, "solver"), *(solvers or ())]
    if solvers is None:
        return [solver]
    return [*filter(None, [solver]), *several(solvers, "solvers")]


def _winners(comparison: Comparison) -> list[int]:
    """The candidate that each fold's training rows prefer."""
    folds, procedures = comparison.folds, comparison.for_folds
    if len(procedures) == 1:
        return [0] * len(folds.held_out)
    inner = (folds.within(training) for training, _ in folds)
    return [best_of([cross_validated(each, own) for each in procedures]) for own in inner]


def _by_fold(comparison: Comparison, winners: Sequence[int], response: int) -> tuple[Metrics, ...]:
    ends = np.cumsum([0, *map(len, comparison.folds.held_out)])
    return tuple(
        comparison.errors[winner].metrics(response, slice(ends[fold], ends[fold + 1]))
        for fold, winner in enumerate(winners)
    )


def _missing(comparison: Comparison, table: Dataset) -> int:
    complete = table.complete(comparison.folds.keys)
    return len(table) - len(complete) + comparison.procedures[0].design.rows(complete)[0].dropped


def _choice_notes(comparison: Comparison, best: int, winners: Sequence[int]) -> list[str]:
    if len(comparison.entries) == 1:
        return []
    name, errors = comparison.entries[best].name, comparison.errors
    notes = [
        f"Each fold chose a candidate from its own training rows; {winners.count(best)} of "
        f"{len(winners)} chose {name}. Quote the held-out figures, not the lowest validation "
        "error, which flatters the winner."
    ]
    close = [
        f"'{entry.name}'"
        for entry, own in zip(comparison.entries, errors, strict=True)
        if own is not errors[best] and _is_close(own, errors[best])
    ]
    if close:
        notes.append(f"Within two standard errors of the best: {listed(close)}.")
    return notes


def _is_close(errors: HeldOutErrors, best: HeldOutErrors) -> bool:
    """Whether the excess loss, row by row, is small beside both its scatter and the loss itself."""
    if errors.score - best.score > np.log(2) * len(best.losses):
        return False
    excess = ((errors.losses - best.losses) / best.losses.sum(axis=1)[:, None]).sum(axis=0)
    return bool(excess.sum() <= 2 * np.sqrt(len(excess)) * excess.std() + 1e-7)


def _outlier_notes(metrics: Metrics) -> list[str]:
    ratio = metrics.typical_error * metrics.rows / (metrics.absolute_error or np.inf)
    if ratio > _WIDE_GAP and metrics.r2 < 1:
        return [
            f"The RMSE is {ratio:.2g} times the MAE, so a few rows hold most of the error: "
            "outliers, or rows that the fit reaches only by extrapolation."
        ]
    return []
