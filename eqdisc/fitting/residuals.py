"""What the residuals still hold: a missing term, a smooth pattern, or a few dominating rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.data import Dataset, Source
from eqdisc.equations import Equation, Review
from eqdisc.errors import EqdiscError
from eqdisc.fitting.notes import DOMINATED, listed_rows
from eqdisc.fitting.robust import outlier_limit, robust_deviation
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.uncertainty import linearised
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import EPSILON, column_norms, nonzero_or_one, squares
from eqdisc.terms import compiled, expression_size, polynomial, text_of
from eqdisc.units import ONE, Unit

_FALSE_ALARMS = 0.002
_MOST_VARIABLES = 20
_MOST_EXAMINED = 1000
_NEIGHBOURS = 11


def residual_review(law: Equation, rows: Rows, source: Source, reserved: Collection[str]) -> Review:
    """Notes on the residuals of an equation, given rows that hold its response alone.

    Other columns of the table, except the ``reserved`` ones, may appear in a proposed term.
    """
    whole = linearised(law, rows)
    magnitudes = np.abs(whole.columns) @ np.abs(list(law.values.values()))
    magnitudes += np.abs(rows.weighted(0, whole.prediction))
    if np.linalg.norm(whole.residuals) <= 1000 * EPSILON * np.linalg.norm(magnitudes):
        return Review()
    directions = Directions([whole.columns])
    notes = _dominating_rows(
        rows, whole.residuals, whole.prediction, directions.leverage(0, whole.columns)
    )
    sample = rows.sample()
    some = whole if sample is rows else linearised(law, sample)
    basis = Directions([some.columns]).project(0, some.columns)
    residuals = some.residuals - basis @ (basis.T @ some.residuals)
    if np.linalg.norm(residuals) <= 1e-9 * np.linalg.norm(some.residuals):
        return Review(tuple(notes))  # All that is left is the shrinkage of a penalty.
    taken = {*reserved, law.target, *law.symbol_units}
    values, units = _other_columns(source, sample.numbers, taken)
    inputs = {name: column for name, column in sample.values.items() if name != law.target}
    widened = replace(sample, values={**inputs, **values})
    is_uneven = law.uncertainty is not None and law.uncertainty.basis == "uneven scatter"
    found = _missing_term(widened, {**law.symbol_units, **units}, basis, residuals, is_uneven)
    term = None
    if found is not None:
        term, remainder = found
        share = 1 - float(remainder @ remainder) / float(residuals @ residuals)
        residuals = remainder
        notes.append(
            f"The residuals have a pattern that the term {text_of(term)} would explain: it "
            f"accounts for {_percent(share)} of their sum of squares. This is a hypothesis to test "
            "on new data."
        )
        if share > 0.5:
            return Review(tuple(notes), missing_term=term)
    if (along := smooth_pattern(residuals, inputs)) is not None:
        notes.append(
            f"The residuals have a pattern along {along}: neighbouring rows err alike. The "
            "equation is an approximation, or the errors are correlated; either way the standard "
            "errors are too small, and small terms may be spurious."
        )
    return Review(tuple(notes), missing_term=term)


def smooth_pattern(residuals: Floats, variables: Mapping[str, Floats]) -> str | None:
    """The variable along which neighbouring residuals agree beyond chance, if there is one."""
    strengths = {}
    for name, values in variables.items():
        if np.ptp(values) > 0:
            # Ties are put in a fixed scrambled order, so that the order of the file plays no part.
            scramble = np.modf(np.argsort(np.argsort(residuals)) ** 2 * 0.7548776662466927)[0]
            ordered = residuals[np.lexsort((scramble, values))]
            products = ordered[1:] * ordered[:-1]
            strengths[name] = products.sum() / (np.linalg.norm(products) or 1.0)
    if not strengths:
        return None
    strongest = max(strengths, key=strengths.__getitem__)
    limit = -NormalDist().inv_cdf(_FALSE_ALARMS / len(strengths))
    return strongest if strengths[strongest] > limit else None


def _missing_term(
    rows: Rows, units: Mapping[str, Unit], basis: Floats, residuals: Floats, is_uneven: bool
) -> tuple[sp.Expr, Floats] | None:
    """The simplest term that explains the residuals about as well as any, and what it leaves."""
    from scipy.special import stdtr

    dof = len(rows) - basis.shape[1] - 1
    if dof < 1:
        return None
    terms = _hypotheses(rows.values, units)
    columns = compiled(*terms).columns(rows.values, len(rows))
    columns[:, ~(np.abs(columns) < 1e150).all(axis=0)] = 0.0
    columns = rows.weighted(0, columns / nonzero_or_one(column_norms(columns)))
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
        variances = np.maximum(squares(columns * remainders) * len(rows) / dof, variances)
    chances = 2 * stdtr(dof, -np.sqrt(gains / variances))
    # Simple terms get more of the allowed false alarms, as they are the likelier to be real.
    sizes = np.array([expression_size(term) for term in terms])
    allowance = _FALSE_ALARMS * (1 / sizes) / (1 / sizes).sum()
    costs = np.where(chances < allowance, len(rows) * np.log(left) + 2 * sizes, np.inf)
    best = int(np.argmin(costs.round(6)))
    remainder = residuals - columns[:, best] * (columns[:, best] @ residuals)
    return (terms[best], remainder) if costs[best] < np.inf else None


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


def _other_columns(
    source: Source, numbers: Indices, taken: Collection[str]
) -> tuple[dict[str, Floats], dict[str, Unit]]:
    values: dict[str, Floats] = {}
    if isinstance(source, Dataset):
        order = np.argsort(source.row_numbers)
        positions = order[np.searchsorted(source.row_numbers, numbers, sorter=order)]
        for name in (name for name in source.numeric_names if name not in taken):
            try:
                column = source.working([name])[name][positions]
            except EqdiscError:  # The table's own notes report a column that cannot be read.
                continue
            if np.isfinite(column).all():
                values[name] = column
    return values, {name: source.unit(name).working for name in values}


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.99 else "over 99%"


def _dominating_rows(
    rows: Rows, residuals: Floats, prediction: Floats, leverage: Floats
) -> list[str]:
    fitted = leverage.sum()
    if len(rows) < fitted + 6:
        return []
    slack = np.maximum(1 - leverage, 1e-9)
    scores = np.abs(residuals) / np.sqrt(slack)
    limit = 1.25 * outlier_limit(len(rows), fitted)
    wild = scores > limit * robust_deviation(scores)
    # A row whose neighbours scatter as widely is no outlier; the scatter is uneven.
    for position in [np.abs(prediction), *rows.values.values()] if wild.any() else ():
        order = np.argsort(position, kind="stable")
        for place in np.flatnonzero(wild[order])[:_MOST_EXAMINED]:
            start = min(max(place - _NEIGHBOURS // 2, 0), max(len(rows) - _NEIGHBOURS, 0))
            nearby = robust_deviation(scores[order[start : start + _NEIGHBOURS]])
            wild[order[place]] = scores[order[place]] > limit * nearby
    share = float(residuals[wild] @ residuals[wild] / (residuals @ residuals))
    if share > 0.3 and wild.sum() <= min(len(rows) / 4, _MOST_EXAMINED):
        return [
            f"{DOMINATED}: {listed_rows(rows.numbers[wild])} of {len(rows):,} "
            f"hold{'s' * int(wild.sum() == 1)} {_percent(share)} of the squared error. Check "
            "for outliers, or fit with loss='huber'."
        ]
    alone = leverage > 0.9
    if alone.any() and len(rows) >= 10 * fitted:
        return [
            f"{DOMINATED}: the curve at {listed_rows(rows.numbers[alone])} rests "
            "on no other row, so an error there would go unseen."
        ]
    return []
