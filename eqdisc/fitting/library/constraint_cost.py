"""What the constraints cost in fit, and whether the data contradict them."""

from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import ConstraintReport, Note
from eqdisc.errors import EqdiscError
from eqdisc.fitting.library.procedure import Procedure, Selection
from eqdisc.fitting.library.scan import Scan
from eqdisc.fitting.review.notes import (
    FALSE_ALARMS,
    bound_note,
    chi_square_chance,
    contradiction_note,
    is_bound,
    listed,
)


@dataclass(frozen=True)
class ConstraintOutcome:
    """For one response: its constraints, its error over that without them, and what to say."""

    reports: tuple[ConstraintReport, ...] = ()
    cost: float | None = None
    notes: tuple[Note, ...] = ()


def constraint_outcomes(selection: Selection) -> list[ConstraintOutcome]:
    procedure, linear = selection.procedure, selection.problem.constraints
    outcomes = [ConstraintOutcome()] * len(procedure.names)
    if linear is None:
        return outcomes
    reports = procedure.constraints.reports(linear, selection.solution.coefficients)
    involved = procedure.constraints.responses_by_text()
    free = replace(procedure, constraint_texts=()).solve(selection.scan)
    costs = _error_ratios(selection, free)
    # Least squares on the terms of both fits nests the constrained one, whatever the solver.
    nested = procedure.on_support((selection.coefficients != 0) | (free.coefficients != 0))
    for group in procedure.constraints.groups(procedure.names):
        names = {procedure.names[response] for response in group}
        own = tuple(reports[text] for text, responses in involved.items() if responses & names)
        if not own:
            continue
        notes = [
            bound_note(report.text) for report in own if report.active and is_bound(report.text)
        ]
        _refuse_zeros(nested, selection, group, [report.text for report in own])
        active = [report.text for report in own if report.active]
        if culprits := _contradicted(nested, selection.scan, group, active):
            worst = group[int(np.argmax(costs[group]))]
            notes.append(contradiction_note(culprits, procedure.names[worst], costs[worst]))
        for response in group:
            outcomes[response] = ConstraintOutcome(own, float(costs[response]), tuple(notes))
    return outcomes


def _contradicted(nested: Procedure, found: Scan, group: list[int], texts: list[str]) -> list[str]:
    """The constraints that a likelihood-ratio test rejects, each alone or else all together."""
    untied = replace(nested, constraint_texts=()).solve(found)
    spare_rows = np.maximum(found.summary.rows - nested.allowed.sum(axis=0), 0)[group]

    def is_rejected(*some: str) -> bool:
        tied = replace(nested, constraint_texts=some).solve(found)
        linear = tied.problem.constraints
        assert linear is not None
        in_play = abs(linear.matrix) @ nested.design.spread(nested.allowed).T.ravel() > 0
        dof = int((in_play & linear.active(tied.solution.coefficients)).sum())
        evidence = spare_rows * np.log(_error_ratios(tied, untied)[group])
        statistic = float((evidence / [_noise_ratio(tied, untied, r) for r in group]).sum())
        return dof > 0 and chi_square_chance(statistic, dof) < FALSE_ALARMS

    if not texts or not is_rejected(*texts):
        return []
    return [text for text in texts if len(texts) > 1 and is_rejected(text)] or texts


def _noise_ratio(tied: Selection, untied: Selection, response: int) -> float:
    """The variance of the rows on which two fits differ, over that of all rows; at least 1."""
    rows = tied.scan.rows.sample()
    residuals = untied.residuals(rows, response)
    change = (tied.residuals(rows, response) - residuals) ** 2
    overall = float(change.sum() * np.mean(residuals**2))
    return max(float(change @ residuals**2) / overall, 1.0) if overall else 1.0


def _refuse_zeros(
    nested: Procedure, selection: Selection, group: list[int], texts: list[str]
) -> None:
    """Equalities that only zeros can meet contradict each other, unless one asks for just that."""
    equalities = tuple(text for text in texts if not is_bound(text))
    if selection.coefficients[:, group].any() or len(equalities) * len(group) < 2:
        return
    everything = replace(
        nested.on_support(selection.procedure.allowed), constraint_texts=equalities
    )
    has_signal = nested.allowed[:, group].any()
    if has_signal and not everything.solve(selection.scan).coefficients[:, group].any():
        raise EqdiscError(
            f"Under {listed(list(map(repr, equalities)))}, every coefficient must be zero. Remove "
            "a constraint, or give the responses terms in common."
        )


def _error_ratios(constrained: Selection, free: Selection) -> Floats:
    summary = free.scan.summary
    rounding = 1e-12 * summary.norms[summary.n_columns :] + 1e-150
    with_them, without = (np.maximum(s.residual_norms(), rounding) for s in (constrained, free))
    ratios: Floats = np.minimum(with_them / without, 1e100) ** 2
    return ratios
