"""What the residuals still hold: a missing term, a smooth pattern, or a few dominating rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset, Source
from eqdisc.equations import Equation, Note, Review
from eqdisc.fitting.measurements.inputs import other_columns
from eqdisc.fitting.review.notes import listed_rows
from eqdisc.noise import Correlation, Noise, Residuals, wild_rows
from eqdisc.solvers.grouped import Blocks
from eqdisc.solvers.linear import column_norms, nonzero_or_one, squares
from eqdisc.terms import compiled, expression_size, polynomial, text_of
from eqdisc.units import ONE, Unit

_FALSE_ALARMS = 0.002
_MOST_VARIABLES = 20
_MUCH = 0.25
"""The share of the squared error, beyond chance, from which groups are worth a note."""


def pattern_review(
    law: Equation,
    fit: Residuals,
    noise: Noise,
    source: Source,
    reserved: Collection[str],
    is_allowed_for: bool,
) -> Review:
    """Notes on the residuals of an equation, and whether its errors allow for their noise.

    Other columns of the table, except the ``reserved`` ones, may appear in a proposed term.
    """
    even = noise.unweighted().weighed(fit)
    if even.is_exact:
        return Review()
    notes, sample = [*_dominating_rows(even, noise.weighed(fit))], even.sample()
    notes += _grouping_notes(law, sample, source, {*reserved, law.target, *law.variables})
    others = other_columns(source, sample.numbers, {*reserved, law.target, *fit.inputs})
    units = {**{name: source.unit(name).working for name in others}, **law.symbol_units}
    inputs = {name: column for name, column in sample.inputs.items() if name != law.target}
    found = _missing_term(replace(sample, inputs=inputs | others), units, noise.scatter is not None)
    # Correlated noise follows any smooth term a little.
    term, share = found if found and (found[1] > 0.5 or not noise.correlation) else (None, 0.0)
    if term is not None:
        text = (
            f"The residuals have a pattern that the term {text_of(term)} would explain: it "
            f"accounts for {_percent(share)} of their sum of squares. This is a hypothesis to test "
            "on new data."
        )
        notes.append(Note(text, "pattern"))
    if noise.correlation is not None and share < 0.99:
        notes.append(correlation_note(noise.correlation, is_allowed_for))
    return Review(tuple(notes), missing_term=term)


def _grouping_notes(
    law: Equation, fit: Residuals, source: Source, taken: Collection[str]
) -> list[Note]:
    """The unused column whose groups, with constants of their own, would explain the most."""
    from scipy.special import fdtrc

    if not isinstance(source, Dataset) or law.left.is_dynamic:
        return []
    found, total = [], float(fit.misfit @ fit.misfit)
    names = [name for name in source.names if name not in taken and not name.startswith("±")]
    positions = source.positions(fit.numbers) if names else slice(0)
    for name in names:
        _, of_row, sizes = np.unique(
            source.labels(name)[positions], return_inverse=True, return_counts=True
        )
        count = (len(sizes) - 1) * len(fit.basis)
        if 0 < count < fit.spare and len(sizes) <= len(fit) / 3:
            table = np.vstack([fit.basis, fit.misfit])[:, of_row.argsort()]
            share = 1 - float((Blocks(sizes).triangles(table)[:, -1, -1] ** 2).sum()) / total
            ratio = share / count / (max(1 - share, 1e-14) / (fit.spare - count))
            is_real = fdtrc(count, fit.spare - count, ratio) < _FALSE_ALARMS / len(names)
            if is_real and share > _MUCH + (1 - _MUCH) * count / fit.spare:
                found.append((ratio, name, share))
    if not found:
        return []
    _, name, share = max(found)
    text = (
        f"The rows differ by {name}: separate constants for each would explain {_percent(share)} "
        f"of the squared error. Pass by={name!r} (--by) to fit them."
    )
    return [Note(text, "groups")]


def correlation_note(correlation: Correlation, is_allowed_for: bool) -> Note:
    count = float(f"{max(correlation.independent_rows, 2):.2g}")
    return Note(
        f"The residuals have a pattern along {correlation.along or 'the order of the rows'}: "
        "neighbouring rows err alike. The equation is an approximation, or the noise is "
        f"correlated. For a slow trend the rows count as about {count:,.0f} independent ones"
        + ("." if is_allowed_for else ", so the standard errors are too small."),
        "correlated noise",
    )


def _missing_term(
    fit: Residuals, units: Mapping[str, Unit], is_uneven: bool
) -> tuple[sp.Expr, float] | None:
    """The simplest term that explains the residuals about as well as any, and the share it does."""
    from scipy.special import stdtr

    basis, residuals, rows, dof = fit.basis.T, fit.misfit, len(fit), fit.spare - 1
    if dof < 1 or not residuals.any():
        return None
    terms = _hypotheses(fit.inputs, units)
    columns = compiled(*terms).columns(fit.inputs, rows)
    columns[:, ~(np.abs(columns) < 1e150).all(axis=0)] = 0.0
    columns = fit.weighted((columns / nonzero_or_one(column_norms(columns))).T).T
    columns /= nonzero_or_one(column_norms(columns))
    for _ in range(2):
        columns -= basis @ (basis.T @ columns)
    lengths = column_norms(columns)
    columns *= (lengths > 1e-9) / nonzero_or_one(lengths)
    gains, total = (residuals @ columns) ** 2, residuals @ residuals
    left = np.maximum(total - gains, 1e-14 * total)
    variances = left / dof
    if is_uneven:
        remainders = residuals[:, None] - columns * (residuals @ columns)
        variances = np.maximum(squares(columns * remainders) * rows / dof, variances)
    chances = 2 * stdtr(dof, -np.sqrt(gains / variances))
    # Simple terms get more of the allowed false alarms, as they are the likelier to be real.
    sizes = np.array([expression_size(term) for term in terms])
    allowance = _FALSE_ALARMS * (1 / sizes) / (1 / sizes).sum()
    costs = np.where(chances < allowance, rows * np.log(left) + 2 * sizes, np.inf)
    best = int(np.argmin(costs.round(6)))
    return (terms[best], float(gains[best] / total)) if costs[best] < np.inf else None


def _hypotheses(values: Mapping[str, Floats], units: Mapping[str, Unit]) -> list[sp.Expr]:
    names = [name for name, column in values.items() if np.ptp(column) > 0][:_MOST_VARIABLES]
    degree = 5 if len(names) <= 1 else 3 if len(names) <= 6 else 2
    terms = list(polynomial(names, degree).terms)
    for name in names:
        variable = sp.Symbol(name)
        if values[name].min() > 0 or values[name].max() < 0:
            terms += [1 / variable, variable**-2]
        terms += [sp.sqrt(variable), sp.Abs(variable)]
        if units[name] == ONE or units[name].is_angle:
            terms += [wave(variable) for wave in (sp.sin, sp.cos, sp.exp, sp.log)]
    return terms


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.99 else "over 99%"


def _dominating_rows(even: Residuals, weighed: Residuals) -> Iterator[Note]:
    """Wild rows that were fitted, by the user's wish or because they are not lone."""
    opening, wild = "A few rows dominate the fit", wild_rows(weighed, lone=False)
    share = float(even.misfit[wild] @ even.misfit[wild] / (even.misfit @ even.misfit))
    is_alone = squares(even.basis) > 0.9
    if share > 0.3:
        yield Note(
            f"{opening}: {listed_rows(even.numbers[wild])} of {len(even):,} "
            f"hold{'s' * int(wild.sum() == 1)} {_percent(share)} of the squared error. Check "
            "for outliers, or fit with loss='huber'.",
            "outliers",
        )
    elif is_alone.any() and len(even) >= max(10 * len(even.basis), 7):
        yield Note(
            f"{opening}: the curve at {listed_rows(even.numbers[is_alone])} rests on no other "
            "row, so an error there would go unseen.",
            "outliers",
        )
