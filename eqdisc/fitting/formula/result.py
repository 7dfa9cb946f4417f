"""From the fit of a formula to its Equation and review."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqdisc.equations import Constant, Equation, FitDetails, Metrics, Note, Profile, Review
from eqdisc.estimation import Fit, profile_interval
from eqdisc.fitting.formula.procedure import FormulaFit
from eqdisc.fitting.review import notes as say
from eqdisc.fitting.review.findings import Findings
from eqdisc.observation import RowObservation

_FEWEST_INDEPENDENT = 8


def equation_of_fit(planned: FormulaFit, fit: Fit) -> Equation:
    """Its review is worked out when first read."""
    template, rows, known = planned.formula.law, planned.rows, fit.uncertainty
    # An equation that is kept should not keep the slopes and residuals of every row alive.
    light, constants = replace(fit), dict(template.constants)
    for position, name in enumerate(planned.formula.starts):
        value, error = float(fit.values[position]), math.hypot(*known.factor[position])
        unit = constants[name].unit
        profile = Profile(value, partial(profile_interval, light, position))
        constants[name] = Constant(value, unit, error, known.dof, profile=profile)
    given = np.zeros((len(constants) - len(fit.values), known.factor.shape[1]))
    measured = fit.residuals if fit.applied.nearest is None else fit.problem.residuals(fit.values)
    if fit.applied.aside:
        is_kept = fit.applied.keeps(rows.numbers)
        measured, rows = measured.take(is_kept), rows.take(is_kept)
    observation = planned.problem.observation
    assert isinstance(observation, RowObservation)
    reports = planned.constraints.reports(observation.model, fit.values, fit.problem.restrictions)
    may_bind = fit.problem.restrictions or any(report.active for report in reports)
    details = FitDetails(
        len(rows),
        planned.rows.dropped,
        "fit_formula",
        converged=fit.optimum.converged,
        outliers=fit.applied.aside,
        constraints=reports,
        constraint_cost=(fit.constraint_cost if may_bind else 1.0) if reports else None,
        origins=planned.data.origins(template.variables),
    )
    reviewed: list[Equation] = []
    law = template.replace(
        constants=constants,
        uncertainty=replace(known, factor=np.vstack([known.factor, given])),
        ranges=rows.ranges() if fit.applied.aside else planned.ranges,
        metrics=Metrics.of(
            measured.observed, measured.observed - measured.prediction, template.unit
        ),
        details=details,
        review=lambda: review_of_fit(planned, replace(light), reviewed[0]),
    )
    declared = {law.target: planned.declared.weightings[0], **planned.declared.input_errors}
    if sigmas := {name: own.given for name, own in declared.items() if own.given is not None}:
        law = law.recorded_in(planned.data, sigmas)
    reviewed.append(law)
    return law


def review_of_fit(
    planned: FormulaFit,
    fit: Fit,
    law: Equation,
    own: Sequence[Note] = (),
    rivals: Sequence[Equation] = (),
) -> Review:
    """The notes on a fitted formula, with any that the caller has on how it was chosen."""
    weighted = fit.whitener(fit.residuals.observed - fit.residuals.prediction)
    findings = Findings(
        law,
        fit.residuals,
        fit.noise,
        fit.applied,
        fit.assumptions,
        planned.data,
        planned.reserved,
        float(weighted @ weighted),
        fit.directions.undetermined,
    )
    notes = [*own, *planned.declared.notes, *_constraint_notes(fit, law)]
    if findings.undetermined or not fit.optimum.converged:
        notes += say.remote_notes(law)
    if (better := fit.optimum.better) is not None:
        pairs = zip(planned.formula.starts, better.tolist(), strict=True)
        constants = {name: Constant(value, law.constants[name].unit) for name, value in pairs}
        other = planned.formula.law.replace(constants={**law.constants, **constants})
        text = f"This is the fit at the place of your start. {other.text(digits=3)} fits better."
        notes.append(Note(text, "rival"))
    return findings.review(notes, rivals)


def _constraint_notes(fit: Fit, law: Equation) -> Iterator[Note]:
    assert law.details is not None
    active = [report.text for report in law.details.constraints if report.active]
    yield from (say.bound_note(text) for text in active if say.is_bound(text))
    if active and (cost := law.details.constraint_cost):
        rows = (
            fit.noise.correlation.independent_rows if fit.noise.correlation else fit.residuals.spare
        )
        # The constraint may itself have made the residuals smooth.
        rows = max(rows, min(fit.residuals.spare, _FEWEST_INDEPENDENT))
        if say.chi_square_chance(rows * math.log(max(cost, 1)), len(active)) < say.FALSE_ALARMS:
            yield say.contradiction_note(active, law.target, cost)
