"""What the constraints cost in fit, and whether the data contradict them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.equations import ConstraintReport
from eqdisc.fitting.notes import chi_square_chance, listed
from eqdisc.fitting.procedure import Selection

_FALSE_ALARMS = 1e-3


@dataclass(frozen=True)
class ConstraintOutcome:
    """For one response: its constraints, its error over that without them, and what to say."""

    reports: tuple[ConstraintReport, ...] = ()
    cost: float | None = None
    notes: tuple[str, ...] = ()


def constraint_outcomes(selection: Selection) -> list[ConstraintOutcome]:
    procedure, linear = selection.procedure, selection.problem.constraints
    outcomes = [ConstraintOutcome()] * len(procedure.names)
    if linear is None:
        return outcomes
    reports = procedure.constraints.reports(linear, selection.solution.coefficients)
    involved = procedure.constraints.responses_by_text()
    free = replace(procedure, constraint_texts=()).solve(selection.scan)
    # Least squares on the terms of both fits nests the constrained one, whatever the solver.
    either = (selection.coefficients != 0) | (free.coefficients != 0)
    nested = procedure.on_support(either)
    tied, untied = (
        nested.solve(selection.scan),
        replace(nested, constraint_texts=()).solve(selection.scan),
    )
    costs, nested_costs = _error_ratios(selection, free), _error_ratios(tied, untied)
    spare_rows = np.maximum(selection.scan.summary.rows - either.sum(axis=0), 0)
    in_play = abs(linear.matrix) @ procedure.design.spread(either).T.ravel() > 0
    binding = in_play & linear.active(tied.solution.coefficients)
    for group in procedure.constraints.groups(procedure.names):
        names = {procedure.names[response] for response in group}
        own = tuple(reports[text] for text, responses in involved.items() if responses & names)
        dof = int(np.isin(procedure.constraints.texts, [r.text for r in own])[binding].sum())
        statistic = float(spare_rows[group] @ np.log(nested_costs[group]))
        notes = [
            f"The bound {report.text!r} is active: the fit rests on it."
            for report in own
            if report.active and any(sign in report.text for sign in "<>≤≥")
        ]
        if dof and chi_square_chance(statistic, dof) < _FALSE_ALARMS:
            worst = group[int(np.argmax(costs[group]))]
            ratio = math.sqrt(costs[worst])
            change = f"{ratio:.3g} times worse" if ratio < 1e6 else "worse than an exact fit"
            notes.append(
                f"The data contradict {listed([repr(r.text) for r in own if r.active])}: under the "
                f"constraints, the RMSE of {procedure.names[worst]} is {change}."
            )
        for response in group if own else ():
            outcomes[response] = ConstraintOutcome(own, float(costs[response]), tuple(notes))
    return outcomes


def _error_ratios(constrained: Selection, free: Selection) -> Floats:
    summary = free.scan.summary
    rounding = 1e-12 * summary.norms[summary.n_columns :] + 1e-150
    with_them, without = (np.maximum(s.residual_norms(), rounding) for s in (constrained, free))
    ratios: Floats = np.minimum(with_them / without, 1e100) ** 2
    return ratios
