"""From the joint fit of a formula to its Family and review."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress, islice

import numpy as np
from scipy.special import expit

from eqdisc.data import described, table_of
from eqdisc.equations import Constant, Equation, Family, FitDetails, Metrics, Note, Review
from eqdisc.estimation import in_panel
from eqdisc.fitting.groups.procedure import FamilyFit
from eqdisc.fitting.review import notes as say
from eqdisc.fitting.review.findings import Findings
from eqdisc.noise import ErrorBasis, Noise, Scatter, Uncertainty, profile_of

_MOST_NAMED = 8


def family_of(found: FamilyFit, own: Sequence[Note] = (), rivals: Sequence[Family] = ()) -> Family:
    """Its review is worked out when first read. ``own`` are notes on how the form was chosen."""
    fit, table = found.fit, found.table
    joint = cache(lambda: _review(found, laws, own))

    def review(label: str) -> Review:
        return replace(joint(), alternatives=tuple(rival[label] for rival in rivals))

    laws = list(_equations(found, review))
    names, positions = list(found.planned.formula.starts), table.data.positions(fit.groups.numbers)
    chances = expit(found.choice.odds).tolist() if found.choice else []
    return Family(
        dict(zip(found.labels, laws, strict=True)),
        table.by,
        (tuple(compress(names, fit.is_shared)), *(rival.sharing[0] for rival in rivals)),
        described(
            table.data, positions, fit.groups.blocks.starts, table.by, found.planned.reserved
        ),
        found.left_out,
        dict(zip(names, chances, strict=False)),
    )


def _equations(found: FamilyFit, review: Callable[[str], Review]) -> Iterator[Equation]:
    fit, planned, table = found.fit, found.planned, found.table
    blocks, rows, template = fit.groups.blocks, fit.groups.rows, planned.formula.law
    sigmas = {template.target: planned.declared.weightings[0], **planned.declared.input_errors}
    given = {name: own.given for name, own in sigmas.items() if np.ndim(own.given) == 0}
    template = template.recorded_in(table.data, given) if any(given.values()) else template
    inputs = found.opening.groups.rows.inputs
    errors = rows.observed - fit.linearised.fit.prediction
    lows, highs = (
        {name: end.reduceat(x, blocks.starts).tolist() for name, x in inputs.items()}
        for end in (np.minimum, np.maximum)
    )
    owners = np.array(table.grouping.labels)[
        table.grouping.of_row[table.data.positions(found.opening.aside)]
    ]
    origins, scatter_of, basis = (
        table.data.origins(template.variables),
        _scatters(found),
        _basis(found),
    )
    names, dofs = list(planned.formula.starts), fit.noise.dofs.tolist()
    factors = np.pad(fit.factors, [(0, 0), (0, len(template.constants) - len(names)), (0, 0)])
    stderrs, common = np.hypot.reduce(factors, axis=2).tolist(), fit.noise.shared_dof
    for group, (label, own) in enumerate(zip(found.labels, blocks.slices(), strict=True)):
        values, constants = fit.found.points[group], dict(template.constants)
        for place, name in enumerate(names):
            dof = common if fit.is_shared[place] else dofs[group]
            constants[name] = Constant(
                float(values[place]), constants[name].unit, stderrs[group][place], dof
            )
        details = FitDetails(
            own.stop - own.start,
            solver="fit_formula",
            converged=bool(fit.found.converged[group]),
            outliers=tuple(found.opening.aside[owners == label].tolist()),
            constraints=planned.constraints.reports(rows.model, values),
            origins=origins,
        )
        yield template.replace(
            constants=constants,
            uncertainty=Uncertainty(factors[group], dofs[group], scatter_of(group), basis),
            ranges={name: (lows[name][group], highs[name][group]) for name in lows},
            metrics=Metrics.of(rows.observed[own], errors[own], template.unit),
            details=details,
            review=partial(review, label),
        )


def _basis(found: FamilyFit) -> ErrorBasis:
    noise = found.fit.noise.noise
    if noise.correlation:
        return "correlated noise"
    if noise.scatter or found.fit.assumptions.errors == "robust":
        return "uneven scatter"
    return "declared sigma" if found.fit.groups.problem.is_declared else "even scatter"


def _scatters(found: FamilyFit) -> Callable[[int], Scatter]:
    """That of a new row in each group: one profile, at the group's own height."""
    fit, blocks, noise = found.fit.linearised.fit, found.fit.groups.blocks, found.fit.noise
    power = noise.noise.correlation.mean_power if noise.noise.correlation else 1.0
    deviations = (
        noise.deviations * found.fit.weights * math.sqrt(power) / fit.weighted(np.ones(len(fit)))
    )
    heights = np.sqrt(blocks.sums(deviations**2) / blocks.sizes)
    heights = heights if noise.noise.scatter is None else noise.levels
    shape = np.nan_to_num(deviations / heights[blocks.of_row], nan=1.0).round(12)
    profile = profile_of(shape, fit.prediction, fit.inputs)
    return lambda g: replace(
        profile, deviations=tuple(float(heights[g] * own) for own in profile.deviations)
    )


def _review(found: FamilyFit, laws: Sequence[Equation], own: Sequence[Note]) -> Review:
    """Patterns are sought in one panel of groups, and the rest is about all of them."""
    fit, planned, first = found.fit, found.planned, laws[0]
    groups, linear, aside = fit.groups, fit.linearised, tuple(found.opening.aside.tolist())
    evened = groups.residuals(fit.found.points).times(
        1 / np.nan_to_num(fit.noise.levels, nan=1.0)[groups.blocks.of_row]
    )
    assert first.uncertainty is not None
    fitted = round(len(evened) - linear.spares.sum())
    whole = first.replace(
        uncertainty=replace(first.uncertainty, factor=np.zeros((0, fitted))),
        details=FitDetails(
            len(evened),
            planned.rows.dropped,
            converged=bool(fit.found.converged.all()),
            outliers=aside,
        ),
    )
    is_weighted = bool(np.ptp(fit.weights))
    findings = Findings(
        whole,
        in_panel(evened, groups.blocks, groups.panels()[0], fit.is_shared),
        fit.noise.noise,
        Noise(
            scatter=fit.noise.noise.scatter if is_weighted and fit.assumptions.reweights else None
        ),
        fit.assumptions,
        planned.data,
        (*planned.reserved, *found.table.by),
        float(linear.fit.raw @ linear.fit.raw),
        0,
    )
    notes = [
        *own,
        *found.table.notes,
        *planned.declared.notes,
        *_group_notes(found, laws, is_weighted),
    ]
    review = findings.review(notes)
    of_labels = table_of({name: found.table.data.column(name) for name in found.table.by}).notes
    return replace(review, notes=tuple(note for note in review.notes if note not in of_labels))


def _group_notes(found: FamilyFit, laws: Sequence[Equation], is_weighted: bool) -> Iterator[Note]:
    fit, left_out = found.fit, found.left_out
    yield from (Note(reason, "groups") for reason in islice(left_out.values(), _MOST_NAMED))
    if len(left_out) > _MOST_NAMED:
        yield Note(f"{len(left_out):,} groups were left out in all; see left_out.", "groups")
    if fit.noise.is_uneven:
        levels = fit.noise.levels
        quietest, noisiest = (found.labels[int(at)] for at in (levels.argmin(), levels.argmax()))
        yield Note(
            f"The groups differ in their noise: {noisiest!r} scatters "
            f"{levels.max() / levels.min():.1f} times as much as {quietest!r}. "
            + ("Each was weighted for its own." if is_weighted else "The errors allow for that."),
            "uneven scatter",
        )
    about: dict[Note, list[str]] = {}
    for label, law, is_lost in zip(found.labels, laws, fit.linearised.is_lost, strict=True):
        assert law.details is not None
        notes = [say.bound_note(own.text) for own in law.details.constraints if own.active]
        if lost := list(compress(found.planned.formula.starts, is_lost)):
            notes.append(Note(f"The rows do not determine {say.listed(lost)}.", "inseparable"))
        for note in (*notes, *say.pole_notes(law)):
            about.setdefault(note, []).append(label)
    for note, labels in about.items():
        yield (
            note
            if len(labels) == len(laws)
            else note.about(f"In {say.listed(list(map(repr, labels)))}")
        )
