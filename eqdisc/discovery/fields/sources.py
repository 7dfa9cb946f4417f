"""Known laws in place of a polynomial source term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.discovery.fields.candidates import FieldTerm, written_candidate
from eqdisc.discovery.fields.record import FieldRecord
from eqdisc.discovery.fields.side import Side
from eqdisc.estimation import lineariser
from eqdisc.model import Model
from eqdisc.noise import Whitener
from eqdisc.observation import RowObservation
from eqdisc.search.prior import laws
from eqdisc.solvers.levenberg import projected
from eqdisc.terms import evaluate, names_in, substitute, symbol

_LAWS = {
    "Sine wave": ("P", 1),
    "Hyperbolic tangent": ("K", 1),
    "Hyperbolic sine": ("K", 1),
    "Exponential growth": ("k", -1),
}
"""Each with the constant inside it, and the power of the field's unit that this has."""
_FOR_AMOUNTS = {"Michaelis–Menten": ("K", 1), "Holling type III": ("K", 1), "Arrhenius": ("B", 1)}
_SINE, _LAW = 8.0, 13.0
"""Their costs in nats. Over a short range, two powers follow any of them as well."""
_SCALES = np.geomspace(0.03, 30, 60)


def angle_candidates(record: FieldRecord) -> Iterator[FieldTerm]:
    """The sine of each field that is a pure number, and spans from a radian to a few turns."""
    for name, field in record.fields.items():
        unit = record.units[name]
        if unit.dimension.is_dimensionless and unit.scale == 1 and 1 < np.ptp(field.smooth) < 50:
            yield written_candidate(record.names, sp.sin(symbol(name)), _SINE)


def with_known_sources(
    side: Side, record: FieldRecord, plain: Sequence[FieldTerm]
) -> Iterator[Side]:
    """The laws that best follow a source of several powers: alone, and with a constant or line."""
    for name, field in record.fields.items():
        own = [term for term in plain if _is_source(term, name)]
        others = dict(zip(side.terms, side.values, strict=True))
        source = [others.pop(term) * term.term(record.names) for term in own if term in others]
        if len(source) < 2 or (curve := sp.Add(*source)).diff(symbol(name), 2) == 0:
            continue
        sample = field.smooth.ravel()[:: field.smooth.size // 20_000 + 1]
        nodes = np.quantile(sample, np.linspace(0.005, 0.995, 50))
        target, size = evaluate(curve, {name: nodes}), np.abs(nodes).max()
        offered = _LAWS | _FOR_AMOUNTS if nodes[0] > -0.02 * size else _LAWS
        shapes = {
            _shape(law, inner, power, name, record): (size * _SCALES) ** power
            for law, (inner, power) in offered.items()
        }
        for backgrounds in ([own[:0]], [own[:1], own[1:2]]):
            fits = [
                _followed([shape, *background], starts, {name: nodes}, target, record)
                for shape, starts in shapes.items()
                for background in backgrounds
            ]
            for _, found in sorted(fits, key=lambda fit: fit[0])[:2]:
                found = others | found
                yield side.with_terms(found, np.array([*found.values()]))


def _is_source(term: FieldTerm, name: str) -> bool:
    return all(not any(p.orders) and names_in(p.function) <= {name} for p in term.parts)


def _shape(law: str, inner: str, power: int, name: str, record: FieldRecord) -> FieldTerm:
    """The law in a field, without its amplitude and phase."""
    own = inner if inner not in record.units else f"{inner}_{name}"
    fixed = {other: sp.Integer(int(other != "phi")) for other in laws[law].constants}
    shape = substitute(laws[law].expr, fixed | {"x": symbol(name), inner: symbol(own)})
    term = written_candidate(record.names, shape, _LAW)
    return replace(term, units={own: record.units[name] ** power}, name=f"{law} source")


def _followed(
    terms: list[FieldTerm],
    starts: Floats,
    nodes: dict[str, Floats],
    target: Floats,
    record: FieldRecord,
) -> tuple[float, dict[FieldTerm, float]]:
    """The misfit and weights of a sum of terms, at the best start for the constant in the first."""
    [inner], weights = terms[0].units, [f"weight {place}" for place in range(len(terms))]
    addends = (symbol(w) * term.term(record.names) for w, term in zip(weights, terms, strict=True))
    rows = RowObservation(Model(sp.Add(*addends), (inner, *weights)), nodes, target)
    points = np.pad(starts[:, None], ((0, 0), (0, len(terms))))
    points, costs = projected(lineariser(rows, Whitener()), points, rows.unknowns)
    start, *values = points[costs.argmin()]
    terms = [replace(terms[0], starts={inner: float(start)}), *terms[1:]]
    return costs.min(), dict(zip(terms, values, strict=True))
