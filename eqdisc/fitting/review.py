"""The notes and rival equations of a library fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdisc import solvers
from eqdisc.data import Source
from eqdisc.equations import Equation, Review
from eqdisc.errors import EqdiscError
from eqdisc.fitting import notes as say
from eqdisc.fitting.assembly import equation_of
from eqdisc.fitting.estimation import Estimate, estimate
from eqdisc.fitting.procedure import Selection
from eqdisc.fitting.residuals import residual_review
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
        *say.dropped_notes(details.dropped, details.rows),
        *say.excluded_notes(details.excluded),
        *_selection_notes(selection, response, law),
        *_tie_notes(selection, response),
        *say.pole_notes(law),
        *constraint_notes,
        *pattern.notes,
    ]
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


def _selection_notes(selection: Selection, response: int, law: Equation) -> list[str]:
    procedure, details, notes = selection.procedure, law.details, []
    assert details is not None
    if law.target in procedure.design.bound.variables and len(procedure.context.responses) == 1:
        notes.append(f"Terms that contain the target {law.target} were excluded.")
    if not law.terms and selection.residual_norms()[response] > 0 and chooses_by_noise(procedure):
        notes.append("No term of the library explains the target better than chance would.")
    if details.proved is False:
        notes.append(
            "These terms are the best that the search found, but not proved optimal; "
            "BestSubset(effort=...) searches for longer."
        )
    if not selection.solution.least_squares and law.terms:
        notes.append(
            f"{details.solver} shrinks the coefficients. The standard errors are those of least "
            "squares on these terms, and leave that bias out."
        )
    if details.outliers:
        notes.append(
            "Outliers were set aside, and are not in the metrics: "
            f"{say.listed_rows(details.outliers)}."
        )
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
    return [
        f"{relation} on these rows, so these terms tie: the data cannot tell them apart."
        for relation in list(dict.fromkeys(relations))[:_MOST_TIES]
    ]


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
    return tuple(rivals)
