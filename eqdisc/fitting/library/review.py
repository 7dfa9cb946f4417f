"""The notes and rival equations of a library fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc import solvers
from eqdisc.equations import Equation, Note, Review
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Settled
from eqdisc.fitting.library.assembly import equation_of
from eqdisc.fitting.library.constraint_cost import ConstraintOutcome
from eqdisc.fitting.library.finishing import FinalNumbers, finish
from eqdisc.fitting.library.procedure import Selection
from eqdisc.fitting.library.trial import LibraryTrial
from eqdisc.fitting.review import notes as say
from eqdisc.fitting.review.findings import Findings
from eqdisc.terms import text_of

_MOST_TIES = 3
_MOST_EXAMINED = 1500


def review(
    found: Settled[LibraryTrial],
    index: int,
    law: Equation,
    numbers: FinalNumbers,
    constraint_notes: Sequence[Note],
) -> Review:
    """Of the ``index``-th of a trial's responses."""
    selection, response = found.trial.selection, found.trial.responses[index]
    notes = [
        *selection.procedure.notes,
        *_selection_notes(selection, response, law),
        *_tie_notes(selection, response),
        *constraint_notes,
    ]
    own = _findings(found, index, law, numbers).review(notes, _rivals(found, index))
    if law.terms or own.missing_term is not None or not selection.procedure.assumptions.reweights:
        return own
    # A term that falls just short alone may be clear once a missing one stands beside it.
    one = replace(selection.procedure, solver=solvers.BestSubset(1)).solve(selection.scan)
    other, single, numbers = _finished(found, index, one)
    beside = _findings(other, index, single, numbers).pattern()
    if beside.missing_term is None or not single.terms:
        return own
    [pattern] = (note for note in map(Note.of, beside.notes) if note.kind == "pattern")
    note = pattern.about(f"With the best single term, {text_of(single.terms[0])}")
    return Review((*own.notes, note), own.alternatives, beside.missing_term)


def _findings(
    found: Settled[LibraryTrial], index: int, law: Equation, numbers: FinalNumbers
) -> Findings:
    trial, procedure = found.trial, found.trial.selection.procedure
    return Findings(
        law,
        replace(
            trial.residuals[index], inputs={**trial.excerpt.values, **trial.residuals[index].inputs}
        ),
        found.noises[index],
        found.applied[index],
        procedure.assumptions,
        trial.source,
        (*procedure.reserved, *procedure.context.responses),
        numbers.weighted_error,
        numbers.undetermined,
    )


def _finished(
    found: Settled[LibraryTrial], index: int, selection: Selection
) -> tuple[Settled[LibraryTrial], Equation, FinalNumbers]:
    """Another choice of terms, under the same noise."""
    trial = replace(found.trial, selection=selection, first=found.trial.first or found.trial)
    other = replace(found, trial=trial)
    numbers = finish(other)[index]
    return other, equation_of(other, index, numbers, ConstraintOutcome()), numbers


def _selection_notes(selection: Selection, response: int, law: Equation) -> Iterator[Note]:
    procedure, details = selection.procedure, law.details
    assert details is not None
    if law.target in procedure.design.bound.variables and len(procedure.context.responses) == 1:
        yield Note(f"Terms that contain the target {law.target} were excluded.", "excluded")
    is_unexplained = not law.terms and selection.residual_norms()[response] > 0
    if is_unexplained and procedure.assumptions.reweights and not details.constraints:
        yield Note("No term of the library explains the target better than chance would.", "no law")
    if details.proved is False and details.gap is not None:
        reach = (
            f"no other can be over {details.gap:.1%} better"
            if details.gap < 0.5
            else "there are too many to rule out"
        )
        yield Note(
            f"This subset is the best that the search found, but not proved optimal: {reach}. "
            "BestSubset(effort=...) searches for longer.",
            "unproved",
        )
    if not selection.solution.least_squares and law.terms:
        yield Note(
            f"{details.solver} shrinks the coefficients. The standard errors are those of least "
            "squares on these terms, and leave that bias out.",
            "errors",
        )


def _tie_notes(selection: Selection, response: int) -> list[Note]:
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
        Note(
            f"{clause}, so rounding hides its higher powers. Fit in "
            f"eqdisc.Shifted({{{name!r}: '{start}'}}) to see them.",
            "scaling",
        )
        for name, clause, start in say.narrow_ranges(selection.scan.ranges, bound.units)
    ]
    return notes + hints if notes else []


def _rivals(found: Settled[LibraryTrial], index: int) -> tuple[Equation, ...]:
    selection, response = found.trial.selection, found.trial.responses[index]
    procedure, solution = selection.procedure, selection.solution
    if not solution.least_squares or isinstance(procedure.solver, solvers.LeastSquares):
        return ()
    rivals = []
    for other in selection.rivals[response]:
        support = selection.coefficients != 0
        support[:, response] = False
        support[other.support % len(support), response] = True
        try:
            law = _finished(found, index, procedure.on_support(support).solve(selection.scan))[1]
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
