"""From fitted sides to Equations, with their errors and notes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.joint import FieldChoice
from eqdisc.discovery.fields.record import FieldRecord
from eqdisc.discovery.fields.side import Side
from eqdisc.equations import Constant, Equation, FitDetails, LeftSide, Metrics, Note, constant_names
from eqdisc.fitting import excluded_notes, listed
from eqdisc.noise import Uncertainty
from eqdisc.solvers import Directions
from eqdisc.terms import BoundLibrary, exact, names_in, symbol

_CLEAR = 100.0
"""A wave counts in the metrics if it has this many times the power of its noise."""
_COARSE = 1e-3
"""The share of a field's variance, changing from point to point, that marks an axis as coarse."""
_WORTH_A_NOTE = 0.01
"""A misfit below this share of the rate is no more than a simulation's grid leaves."""


def equations(
    record: FieldRecord, choice: FieldChoice, details: FitDetails, bound: BoundLibrary | None
) -> Iterator[Equation]:
    chosen = [ranked[0][1] for ranked in choice.sides.values()]
    factors = _factors(chosen, choice.held)
    for (name, [(share, side), *others]), factor in zip(choice.sides.items(), factors, strict=True):
        rivals = [
            _equation(record, name, own, _factors([own])[0], bound).replace(share=own_share)
            for own_share, own in others
        ]
        law = _equation(record, name, side, factor, bound)
        notes = [*_record_notes(record, details), *_notes(record, law, side, rivals)]
        share = share if rivals else None
        yield law.replace(share=share, details=details, notes=notes, alternatives=rivals)


def _factors(sides: Sequence[Side], held: Floats | None = None) -> list[Floats]:
    """For each side, its rows of a factor of the covariance."""
    counts = [len(side.point) for side in sides]
    if not sum(counts):
        return [np.zeros((0, 0))] * len(sides)
    if held is not None:
        ends = np.cumsum([len(side.terms) for side in sides])
        held = np.insert(held, np.repeat(ends, [len(side.inner) for side in sides]), 0.0, axis=1)
    directions = Directions([block_diag(*(side.table[:-1].T for side in sides))], fixed=held)
    scores = block_diag(*(side.score_covariance * side.squares / side.rows for side in sides))
    factor = directions.factor(directions.basis.T @ scores @ directions.basis)
    return np.split(factor, np.cumsum(counts)[:-1])


def _equation(
    record: FieldRecord, name: str, side: Side, factor: Floats, bound: BoundLibrary | None
) -> Equation:
    time, *space = record.names.axes
    terms = tuple(term.term(record.names) for term in side.terms)
    units = record.names.with_units(record.units, *terms)
    inner_units = {name: unit for term in side.terms for name, unit in term.units.items()}
    inner = {own: Constant(float(value), inner_units[own]) for own, value in side.inner.items()}
    for own in sorted(names_in(*terms) - units.keys() - inner.keys()):
        assert bound is not None, "Only a user's library holds given constants."
        inner[own] = Constant.given(exact(bound.values[own]), bound.units[own])
    names = constant_names(len(terms), {*units, *inner})
    left = LeftSide(name, side.order, time, space=tuple(space))
    law = Equation(left, terms, tuple(map(symbol, names)), units, inner)
    constants = {
        own: Constant(float(value), (law.unit / law.localise(term)[1]).reduced)
        for own, value, term in zip(names, side.values, terms, strict=True)
    } | inner
    for own, row in zip(constants, factor, strict=False):
        constants[own] = replace(constants[own], error=float(np.linalg.norm(row)))
    factor = np.pad(factor, ((0, len(constants) - len(factor)), (0, 0)))
    observed, *explained = _rates(side)
    return law.replace(
        constants=constants,
        uncertainty=Uncertainty(factor, np.inf, basis="correlated noise"),
        ranges=record.ranges,
        metrics=Metrics.of(
            observed, observed - side.point @ explained if terms else observed, law.unit
        ),
        name=next((term.name for term in side.terms if term.name), None),
    )


def _rates(side: Side) -> Floats:
    """The left side and each term as means over the hats, in the waves that are mostly signal."""
    rows = side.observation
    hats, power = rows.weak.hats, rows.weak.power
    is_kept = np.outer(power >= min(_CLEAR, power.max()), hats.is_whole)
    means = rows.as_real(rows.sides / hats.durations)[:, rows.as_real(is_kept * (1 + 1j)) != 0]
    return means * math.sqrt(means.shape[1] / hats.is_whole.sum() / math.prod(rows.weak.shape[1:]))


def _record_notes(record: FieldRecord, details: FitDetails) -> Iterator[str]:
    periodic = details.settings["periodic"]
    ends = f"periodic along {periodic}" if periodic else "not periodic"
    levels = [
        f"{np.sqrt(field.variance.mean()):.2g} {record.units[name]}".strip() + f" in {name}"
        for name, field in record.fields.items()
    ]
    yield Note(f"The fields were taken as {ends}, with noise of {listed(levels)}.", "data")
    if record.missing_share:
        pairs = zip(record.axes, record.usable, strict=True)
        skipped = [f"{np.sum(~own)} values of {axis}" for axis, own in pairs if not own.all()]
        wide = f"; to avoid wide ones, {listed(skipped)} were left out" if skipped else ""
        share = f"{100 * record.missing_share:.2g} % of the cells are missing"
        yield Note(f"{share}. Narrow gaps were filled in{wide}.", "data")
    for name, field in record.fields.items():
        if field.wild:
            yield Note(f"{field.wild:,} wild cells of {name} were set aside.", "outliers")
    yield from (Note.of(note, "excluded") for note in excluded_notes(details.excluded))


def _notes(
    record: FieldRecord, law: Equation, side: Side, rivals: Sequence[Equation]
) -> Iterator[Note]:
    if not side.terms:
        yield Note(f"No term explains the changes in {law.target} better than chance.", "no law")
    if (share := np.sqrt(side.misfit / np.sum(side.table[-1] ** 2))) > _WORTH_A_NOTE:
        shares = zip(record.axes, record.fields[law.target].unresolved, strict=True)
        coarse = [repr(axis) for axis, own in shares if _COARSE < own < math.inf]
        cause = "A term or a field may be missing, or the noise correlated in time."
        if coarse:
            cause = f"The grid is too coarse along {listed(coarse)} to follow the field."
        yield Note(
            f"Noise does not explain a misfit of about {100 * min(share, 1):.0f} % of the signal. "
            f"{cause}",
            "approximation",
        )
    functions = (part.function for term in side.terms for part in term.parts)
    if smoothed := list(record.names.used_by(*functions)):
        yield Note(
            f"A term in {listed(smoothed)} has no weak form, so it was taken from the smoothed "
            "field. Noise may bias its coefficient.",
            "approximation",
        )
    if rivals:
        yield Note(f"The fields do not rule out {rivals[0]}. Another start could decide.", "rival")
    if side.terms:
        yield Note("Standard errors are conditional on the chosen terms.", "basis")
