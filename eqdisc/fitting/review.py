"""The notes and rival equations of a library fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc import solvers
from eqdisc.data import Source
from eqdisc.equations import Equation, Review
from eqdisc.errors import EqdiscError
from eqdisc.fitting import notes as say
from eqdisc.fitting.assembly import equation_of
from eqdisc.fitting.estimation import Estimate, estimate
from eqdisc.fitting.procedure import Selection
from eqdisc.fitting.residuals import residual_review
from eqdisc.fitting.robust import outliers_of_simple_fit
from eqdisc.fitting.uneven import chooses_by_noise
from eqdisc.terms import text_of

_MOST_TIES = 3
_MOST_EXAMINED = 1500


def review(
    selection: Selection,
    source: Source,
    response: int,
    fitted: tuple[Equation, Estimate],
    constraint_notes: Sequence[str],
) -> Review:
    law, numbers = fitted
    procedure, details = selection.procedure, law.details
    assert details is not None
    reserved = [*procedure.context.responses, *procedure.design.columns_needed(source)]
    reserved += [name for own in procedure.input_errors.values() for name in own.columns(source)]
    rows = selection.scan.rows.of_responses([response])
    pattern = residual_review(law, rows, source, reserved)
    if not law.terms and not pattern.notes and procedure.solver == solvers.BestSubset():
        pattern = _beside_one_term(selection, source, response, reserved)
    rivals = _rivals(selection, source, response)
    notes = [
        *source.notes,
        *procedure.notes,
        *say.dropped_notes(details.dropped, details.rows),
        *say.excluded_notes(details.excluded),
        *_selection_notes(selection, response, law),
        *_tie_notes(selection, response),
        *say.pole_notes(law),
        *constraint_notes,
        *pattern.notes,
    ]
    if not any(note.startswith(say.DOMINATED) for note in notes):
        notes += _lone_outlier_notes(selection, response)
    if rivals:
        count = f"{len(rivals)} rival equations" if len(rivals) > 1 else "a rival equation"
        notes.append(f"The data cannot reject {count}, such as {rivals[0]}; see the alternatives.")
    notes += say.error_notes(law, numbers.weighted_error, numbers.undetermined)
    return Review(tuple(notes), rivals, pattern.missing_term)


def _beside_one_term(
    selection: Selection, source: Source, response: int, reserved: Sequence[str]
) -> Review:
    """A term that falls just short alone may be clear once a missing one stands beside it."""
    one = replace(selection.procedure, solver=solvers.BestSubset(1)).solve(selection.scan)
    law = equation_of(one, response, estimate(one, source)[response])
    found = residual_review(law, selection.scan.rows.of_responses([response]), source, reserved)
    if found.missing_term is None or not law.terms:
        return Review()
    opening = f"With the best single term, {text_of(law.terms[0])}, the"
    return replace(found, notes=(found.notes[-1].replace("The", opening, 1),))


def _lone_outlier_notes(selection: Selection, response: int) -> list[str]:
    """A wild row in a small table can hide every term, and so escape the test of the residuals."""
    rows, procedure = selection.scan.rows, selection.procedure
    if procedure.loss != "squared" or len(selection.supports[response]) > 1:
        return []
    wild = outliers_of_simple_fit(procedure, rows, response, 1e-4)
    if not wild.any():
        return []
    return [
        f"{say.DOMINATED}: the others agree far better without "
        f"{say.listed_rows(rows.numbers[wild])}. Check for outliers, or fit with loss='huber'."
    ]


def _selection_notes(selection: Selection, response: int, law: Equation) -> list[str]:
    procedure, details, notes = selection.procedure, law.details, []
    assert details is not None
    if law.target in procedure.design.bound.variables and len(procedure.context.responses) == 1:
        notes.append(f"Terms that contain the target {law.target} were excluded.")
    is_unexplained = not law.terms and selection.residual_norms()[response] > 0
    if is_unexplained and chooses_by_noise(procedure) and not details.constraints:
        notes.append("No term of the library explains the target better than chance would.")
    if details.proved is False and details.gap is not None:
        reach = (
            f"no other can be over {details.gap:.1%} better"
            if details.gap < 0.5
            else "there are too many to rule out"
        )
        notes.append(
            f"This subset is the best that the search found, but not proved optimal: {reach}. "
            "BestSubset(effort=...) searches for longer."
        )
    if procedure.design.weightings[response].profile is not None:
        notes.append(
            "The scatter is far from even, so each row was weighted by the scatter near it. "
            "Declare sigma, or pass errors='classical', to decide the weights yourself."
        )
    if not selection.solution.least_squares and law.terms:
        notes.append(
            f"{details.solver} shrinks the coefficients. The standard errors are those of least "
            "squares on these terms, and leave that bias out."
        )
    if details.outliers:
        notes.append(say.outlier_note(details.outliers))
    if noisy := [name for name in procedure.input_errors if name in law.variables]:
        notes.append(
            f"The coefficients are corrected for the declared error of {say.listed(noisy)}. "
            "The terms were chosen before that; eqdisc.stability shows whether the choice "
            "withstands it."
        )
    return notes


def _tie_notes(selection: Selection, response: int) -> list[str]:
    """The exact dependencies among the candidates that involve a chosen term."""
    design, summary, allowed = (
        selection.procedure.design,
        selection.scan.summary,
        selection.problem.allowed,
    )
    assert allowed is not None
    bound, candidates = design.bound, np.flatnonzero(allowed[:, response])
    used = design.positions(response, selection.supports[response])
    # With as many terms as rows every term depends on the rest, so only close ties are news.
    is_tall = len(candidates) < min(summary.rows, _MOST_EXAMINED)
    relations = []
    for columns in [candidates] if is_tall else map(np.array, selection.solution.ties[:_MOST_TIES]):
        terms = columns % len(bound)
        own = [bound.terms[term] for term in terms]
        relations += [
            say.dependency_text(found, own, bound.variables)
            for found in solvers.dependencies(summary.select(columns, []), bound.complexity[terms])
            if np.isin(columns[[found.column, *found.others]], used).any()
        ]
    notes = [say.tie_note(relation) for relation in list(dict.fromkeys(relations))[:_MOST_TIES]]
    hints = [
        f"{clause}, so rounding hides its higher powers. Fit in "
        f"eqdisc.Shifted({{{name!r}: '{start}'}}) to see them."
        for name, clause, start in say.narrow_ranges(selection.scan.ranges, bound.units)
    ]
    return notes + hints if notes else []


def _rivals(selection: Selection, source: Source, response: int) -> tuple[Equation, ...]:
    procedure, solution = selection.procedure, selection.solution
    if not solution.least_squares or isinstance(procedure.solver, solvers.LeastSquares):
        return ()
    rivals = []
    for other in selection.rivals[response]:
        support = selection.coefficients != 0
        support[:, response] = False
        support[other.support % len(support), response] = True
        try:
            rival = replace(procedure.on_support(support), loss="squared").solve(selection.scan)
            law = equation_of(rival, response, estimate(rival, source)[response])
        except EqdiscError:  # These terms cannot meet the constraints, so they are no rival.
            continue
        rivals.append(law)
    # x and 100*x are rivals to the solver, but print as the same equation.
    shapes: dict[frozenset[sp.Expr], Equation | None] = {
        _shape(
            selection.procedure.design.bound.terms[t] for t in selection.supports[response]
        ): None
    }
    for law in rivals:
        shapes.setdefault(_shape(law.terms), law)
    return tuple(law for law in shapes.values() if law is not None)


def _shape(terms: Iterable[sp.Expr]) -> frozenset[sp.Expr]:
    return frozenset(term.as_coeff_Mul()[1] for term in terms)
