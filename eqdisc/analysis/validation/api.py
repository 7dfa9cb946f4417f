"""`validate` and `validation_curve`: errors on rows that a fit never saw."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, Unpack, overload

import numpy as np

from eqdisc.analysis.procedures.repeatable import CalledFit
from eqdisc.analysis.procedures.request import RepeatOptions, RepeatRequest
from eqdisc.analysis.procedures.subjects import (
    Subject,
    SubjectLike,
    form_text,
    listed_subjects,
    several,
    subjects_in,
)
from eqdisc.analysis.results import ByTarget, is_single, one_target
from eqdisc.analysis.validation.candidates import Comparison, by_degree, crossed
from eqdisc.analysis.validation.held_out import HeldOutErrors
from eqdisc.analysis.validation.results import Validation, ValidationCurve
from eqdisc.equations import Metrics, Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting import FitOptions, Libraries, Target, dropped_notes, listed, listed_rows
from eqdisc.solvers import Lasso, LeastSquares, Solver

_SETTINGS = ("penalty", "l1", "threshold", "size")
# Gaussian errors give an RMSE of 1.25 times the MAE.
_WIDE_GAP = 2.0


class ValidationOptions(RepeatOptions, total=False):
    """What ``validate`` compares. Every library is tried with every solver.

    A list of libraries or of solvers may also stand in the place of the library or the solver.

    Attributes:
        libraries: A list of libraries or formulas, or a mapping from names to them.
        degrees: Degrees of the polynomial in the library's variables, or in all the inputs.
        solvers: A list of solvers.
        shared: With ``by``, each fit is a family that shares these constants, or ``"auto"``.
    """

    libraries: Iterable[SubjectLike] | Mapping[str, SubjectLike] | None
    degrees: Iterable[int] | None
    solvers: Iterable[Solver] | None
    shared: str | Iterable[str] | None


@overload
def validate(
    data: Any,
    target: str,
    library: SubjectLike = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> Validation: ...
@overload
def validate(
    data: Any,
    target: list[str] | tuple[str, ...],
    library: SubjectLike = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> ByTarget[Validation]: ...
def validate(
    data: Any,
    target: Target | Sequence[Target],
    library: SubjectLike = None,
    solver: Solver | None = None,
    **options: Unpack[ValidationOptions],
) -> Validation | ByTarget[Validation]:
    """The held-out Metrics of a whole procedure, including its choice of terms, penalty or form.

    In the library's place may stand a formula, a fitted equation, ``eq.discover``, or a list of
    them. Given several candidates (see ``ValidationOptions``), each fold picks one by
    cross-validation within its own training rows. So the result scores the choosing too, and does
    not flatter the winner. ``split`` and ``folds`` say how rows are held out; every other option
    is that of the procedure.

    >>> x = np.linspace(-2, 2, 30)
    >>> result = validate({"x": x, "y": 2 * x - x**2 / 2}, "y", degrees=[1, 2, 3])
    >>> result.best.name, round(result.r2, 9)
    ('degree 2', 1.0)
    """
    request = RepeatRequest.of(data, target, options, ValidationOptions)
    solvers = _solvers(solver, options.get("solvers"))
    comparison = Comparison.of(request, crossed(_subjects(request, library), solvers), True)
    best, results = comparison.best, {}
    for response in range(len(request.targets)):
        candidates = comparison.candidates(response)
        by_fold = (
            (own := comparison.errors[winner]).take(own.folds == fold)
            for fold, winner in enumerate(comparison.winners)
        )
        folds = tuple(errors.metrics(response) for errors in by_fold if len(errors.rows))
        whole = reduce(add, folds)
        results[candidates[best].law.target] = Validation(
            **vars(whole),
            split=request.split,
            in_stretches=comparison.folds.correlation is not None,
            folds=folds,
            candidates=candidates,
            best=candidates[best],
            winners=tuple(candidates[winner].name for winner in comparison.winners),
            notes=(*_row_notes(request, comparison, whole), *_choice_notes(comparison)),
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
    request = RepeatRequest.of(data, one_target(target), options, FitOptions)
    if degrees is not None:
        libraries = by_degree(request, library, degrees)
        setting, values = "degree", list(libraries)
        entries = [
            Subject(str(d), "library", own, solver or LeastSquares())
            for d, own in libraries.items()
        ]
    else:
        varied: Any = solver or Lasso()
        setting = next((name for name in _SETTINGS if hasattr(varied, name)), "")
        if not setting:
            raise EqdiscError(f"{varied!r} has no penalty. Pass a solver such as eqdisc.Lasso().")
        values = several(penalties, "penalties")
        solvers = [replace(varied, **{setting: value}) for value in values]
        names = ["chosen" if value is None else f"{value:g}" for value in values]
        entries = [
            Subject(name, "library", library, own) for name, own in zip(names, solvers, strict=True)
        ]
    comparison = Comparison.of(request, entries, is_nested=False)
    return ValidationCurve(
        setting, tuple(values), comparison.candidates(0), values[comparison.best]
    )


def _subjects(request: RepeatRequest, library: Any) -> list[Subject]:
    options, columns = request.options, request.table.names
    subjects = listed_subjects(options["libraries"], columns) if "libraries" in options else []
    if "degrees" in options:
        polynomials = by_degree(request, library, options["degrees"])
        subjects += [Subject(f"degree {n}", "library", own) for n, own in polynomials.items()]
        library = None
    if subjects and library is None and "formula" not in options:
        return subjects
    return [*subjects_in(library, options.get("formula"), columns), *subjects]


def _solvers(solver: Any, solvers: Any) -> list[Solver | None]:
    if isinstance(solver, list | tuple):
        return [*several(solver, "solver"), *(solvers or ())]
    if solvers is None:
        return [solver]
    return [*filter(None, [solver]), *several(solvers, "solvers")]


def _row_notes(request: RepeatRequest, comparison: Comparison, metrics: Metrics) -> Iterator[Note]:
    errors, folds = comparison.errors[comparison.best], comparison.folds
    yield from (*errors.method.notes, *request.notes)
    complete = request.table.complete(folds.keys)
    missing = len(request.table) - len(complete) + errors.method.rows(complete)[0].dropped
    yield from dropped_notes(missing, len(folds.data))
    if comparison.aside:
        rows = listed_rows(comparison.aside)
        yield Note(
            f"The figures leave out the outliers that the fit sets aside: {rows}.", "outliers"
        )
    if folds.correlation is not None:
        yield Note("The noise is correlated, so whole stretches were held out.", "correlated noise")
    if errors.is_undefined.any():
        rows = listed_rows(errors.rows.numbers[errors.is_undefined].tolist())
        text = f"A fold's equation is undefined on the held-out {rows}, so its mean stood in."
        yield Note(text, "pole")
    ratio = metrics.typical_error * metrics.rows / (metrics.absolute_error or np.inf)
    if ratio > _WIDE_GAP and metrics.r2 < 1:
        yield Note(
            f"The RMSE is {ratio:.2g} times the MAE, so a few rows hold most of the error: "
            "outliers, or rows that the fit reaches only by extrapolation.",
            "outliers",
        )


def _choice_notes(comparison: Comparison) -> Iterator[Note]:
    best, winners, errors = comparison.best, comparison.winners, comparison.errors
    if isinstance(method := errors[best].method, CalledFit) and method.is_search:
        form = form_text(comparison.laws[best][0])
        found = [form_text(law) for [law] in errors[best].laws]
        others = [own for own in dict.fromkeys(found) if own != form]
        text = f"Each fold searched anew, and {found.count(form)} of {len(found)} found {form}."
        yield Note(f"{text} Others found {listed(others)}." if others else text, "rival")
    if len(errors) == 1:
        return
    yield Note(
        f"Each fold chose a candidate from its own training rows; {winners.count(best)} of "
        f"{len(winners)} chose {comparison.subjects[best].name}. Quote the held-out figures, "
        "not the lowest validation error, which flatters the winner.",
        "rival",
    )
    close = [
        f"'{subject.name}'"
        for subject, own in zip(comparison.subjects, errors, strict=True)
        if own is not errors[best] and _is_close(own, errors[best])
    ]
    if close:
        yield Note(f"Within two standard errors of the best: {listed(close)}.", "rival")


def _is_close(errors: HeldOutErrors, best: HeldOutErrors) -> bool:
    """Whether the excess loss, row by row, is small beside both its scatter and the loss itself."""
    if errors.score - best.score > np.log(2) * len(best.losses):
        return False
    excess = ((errors.losses - best.losses) / best.losses.sum(axis=1)[:, None]).sum(axis=0)
    return bool(excess.sum() <= 2 * np.sqrt(len(excess)) * excess.std() + 1e-7)
