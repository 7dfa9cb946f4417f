"""Relations that hold between the states on every row, and so make some terms inseparable."""

import numpy as np
from scipy.linalg import eigh

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.candidates import monomials
from eqdisc.discovery.dynamics.sides.sums import Sum, Term
from eqdisc.discovery.dynamics.sides.vocabulary import BuiltIn
from eqdisc.fitting import dependency_text
from eqdisc.solvers import Dependency

# A relation holds if it scatters by no more than this times the variance that noise gives it.
_SCATTER = 1.4
# A term takes no part in it if its share of the variation is below this.
_NEGLIGIBLE = 0.03
_MOST_QUADRATIC_TERMS = 3


def invariant_notes(layout: Layout, record: Record) -> list[str]:
    """A sentence on a linear, or else a short quadratic, quantity that the runs conserve."""
    noise = np.sqrt(record.variance.mean(axis=1))
    states = [v for v in range(len(layout.runs.states)) if record.observed[v].std() > 3 * noise[v]]
    for degree in (1, 2) if len(states) > 1 else ():
        terms = monomials(states, degree, 30)[1:]
        weights = _relation(record, terms)
        if weights is None:
            continue
        shares = np.abs(weights) * record.values(record.observed).matrix(terms).std(axis=1)
        terms = [t for t, s in zip(terms, shares, strict=True) if s > _NEGLIGIBLE * shares.max()]
        weights = (
            _relation(record, terms) if degree == 1 or len(terms) <= _MOST_QUADRATIC_TERMS else None
        )
        if weights is not None and len(terms) > 1:
            relation = _text(layout, record, Sum(tuple(terms), weights / weights[0]))
            return [
                f"{relation} on every row, to within the noise. The data cannot separate terms "
                "that differ by this conserved quantity, so the sparsest form was chosen."
            ]
    return []


def _relation(record: Record, terms: list[Term]) -> Floats | None:
    """The weights of the sum of `terms` that varies least against its noise, if it is constant."""
    sides = [Sum((term,), np.ones(1)) for term in terms]
    columns, slopes = record.values(record.observed).slopes(sides, record.size * record.noisy)
    noise = np.einsum("nav,vn,nbv->ab", slopes, record.variance, slopes) / len(slopes)
    scale = columns.std(axis=1)
    if not scale.all():
        return None
    spread = np.atleast_2d(np.corrcoef(columns))
    # Rounding in the correlations acts as noise too.
    ratios, directions = eigh(spread, noise / np.outer(scale, scale) + 1e-13 * np.eye(len(terms)))
    return directions[:, 0] / scale if ratios[0] < _SCATTER else None


def _text(layout: Layout, record: Record, side: Sum) -> str:
    values = record.values(record.observed)
    level = values.total(side).mean()
    scale = np.abs(side.coefficients[:, None] * values.matrix(side.terms)).mean()
    weights = [*side.coefficients[1:], *([-level] if abs(level) > _NEGLIGIBLE * scale else [])]
    rounded = np.array([-float(f"{weight:.3g}") for weight in weights])
    terms = [*side.terms, ()]
    spelled = BuiltIn(layout).spell(terms).terms
    dependency = Dependency(0, np.arange(1, len(rounded) + 1), rounded)
    return dependency_text(dependency, [spelled[term] for term in terms], layout.names)
