"""`stability`: repeat the whole fit on resamples of the rows."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Unpack, overload

from eqdisc.analysis.procedures.repeatable import CalledFit, LibraryFit
from eqdisc.analysis.procedures.request import RepeatOptions, RepeatRequest
from eqdisc.analysis.procedures.subjects import SubjectLike, subjects_in
from eqdisc.analysis.resampling.constants import ConstantStability, constant_stability
from eqdisc.analysis.resampling.forms import FormStability, form_stability
from eqdisc.analysis.resampling.frequencies import Stabilities, Stability
from eqdisc.analysis.resampling.terms import term_stability
from eqdisc.analysis.results import is_single
from eqdisc.errors import EqdiscError
from eqdisc.fitting import Libraries, Target
from eqdisc.solvers import Solver

MOST_RESAMPLES = 100_000


@overload
def stability(
    data: Any,
    target: str,
    library: SubjectLike = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[RepeatOptions],
) -> Any: ...
@overload
def stability(
    data: Any,
    target: list[str] | tuple[str, ...],
    library: Libraries = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[RepeatOptions],
) -> Stabilities: ...
def stability(
    data: Any,
    target: Target | Sequence[Target],
    library: SubjectLike = None,
    solver: Solver | None = None,
    *,
    resamples: int = 100,
    blocks: str | int | None = None,
    **options: Unpack[RepeatOptions],
) -> Stability | Stabilities | ConstantStability | FormStability:
    """What a procedure gives when the rows are drawn again, with replacement.

    For a library, a ``Stability`` tells how often ``fit`` chooses each term. For a formula, a
    ``ConstantStability`` gives the spread of each constant. For ``eq.discover`` or a list of
    formulas, a ``FormStability`` tells how often each form comes first. Every option of the
    procedure holds in each resample, and the rows that it sets aside stay aside.

    Args:
        resamples: How many times to repeat the fit.
        blocks: For rows that are not independent: a column whose groups are drawn whole, or a
            number of consecutive rows. A ``split`` by group or by time implies its own blocks.

    >>> import numpy as np
    >>> x = np.linspace(-2, 2, 40)
    >>> result = stability({"x": x, "y": 2 * x - x**2 / 2}, "y", ["1", "x", "x**2", "x**3"])
    >>> result.frequency
    {1: 0.0, x: 1.0, x**2: 1.0, x**3: 0.0}
    """
    if isinstance(resamples, bool) or not (
        isinstance(resamples, Integral) and 1 <= resamples <= MOST_RESAMPLES
    ):
        raise EqdiscError(
            f"resamples must be a whole number from 1 to {MOST_RESAMPLES:,}, not {resamples!r}."
        )
    request = RepeatRequest.of(data, target, options, RepeatOptions)
    subjects = subjects_in(library, options.get("formula"), request.table.names)
    methods = request.planned([subject._replace(solver=solver) for subject in subjects])
    called = [method for method in methods if isinstance(method, CalledFit)]
    if isinstance(first := methods[0], LibraryFit) and len(methods) == 1:
        results = term_stability(request, first.procedure, blocks, resamples)
        return next(iter(results.values())) if is_single(target) else Stabilities(results)
    if len(methods) == 1 and not called[0].is_search:
        return constant_stability(request, called[0], blocks, resamples)
    if len(methods) > 1 and (called != methods or any(own.is_search for own in called)):
        raise EqdiscError("stability compares formulas only. For other candidates, use validate.")
    named = {subject.name: method for subject, method in zip(subjects, called, strict=True)}
    return form_stability(request, named, blocks, resamples)
