"""Exact linear dependencies among columns."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import DEPENDENCE, basic_fit, nonzero_or_one, orthonormal, squares
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.summary import Summary

Ties: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Dependency:
    """On the summarised rows, ``column`` equals the sum of ``weights`` times ``others``."""

    column: int
    others: Indices
    weights: Floats


def dependencies(summary: Summary, complexity: Floats | None = None) -> list[Dependency]:
    """Each column that is a combination of simpler ones; the rank is the number of the rest.

    A column of zeros is a combination of none.

    >>> x = np.array([-1.0, 0.0, 1.0, 1.0])
    >>> [found] = dependencies(Summary.of(np.column_stack([x, x**2, 2 * x**3]), x))
    >>> found.column, found.others.tolist(), found.weights.round(9).tolist()
    (2, [0], [2.0])
    """
    norms = nonzero_or_one(summary.norms[: summary.n_columns])
    columns = summary.columns / norms
    order = np.arange(len(norms)) if complexity is None else np.argsort(complexity, kind="stable")
    basis = order[basic_fit(columns[:, order], columns[:, :0])[0]]
    rest = np.setdiff1d(order, basis)
    found = []
    for column, weights in zip(rest, _combinations(columns, basis, rest).T, strict=True):
        used = np.flatnonzero(weights)
        used = used[np.argsort(basis[used])]
        others = basis[used]
        found.append(Dependency(int(column), others, weights[used] * norms[column] / norms[others]))
    return found


def tied_columns(part: Part, coefficients: Floats) -> Ties:
    """Groups made of a column and the used columns that it is an exact combination of."""
    groups: set[tuple[int, ...]] = set()
    for used, allowed in zip(coefficients.T != 0, part.allowed.T, strict=True):
        support = part.preference[used[part.preference]]
        basis = support[basic_fit(part.columns[:, support], part.columns[:, :0])[0]]
        candidates = np.flatnonzero(allowed & ~np.isin(np.arange(len(used)), basis))
        spanned = spanned_columns(part.columns, basis, candidates)
        weights = _combinations(part.columns, basis, spanned)
        for column, others in zip(spanned.tolist(), weights.T != 0, strict=True):
            # As many columns as rows span everything, which says nothing about this column.
            if 0 < others.sum() < max(part.summary.rows, 2):
                groups.add(tuple(sorted([column, *basis[others].tolist()])))
    return tuple(sorted(groups))


def spanned_columns(columns: Floats, basis: Indices, candidates: Indices) -> Indices:
    """The candidates that are exact combinations of independent unit columns."""
    directions = orthonormal(columns[:, basis])
    near = candidates[squares(directions.T @ columns)[candidates] > 1 - 1e-8]
    if not len(near):
        return near
    weights = basic_fit(columns[:, basis], columns[:, near])[1].coefficients
    remainders = np.sqrt(squares(columns[:, near] - columns[:, basis] @ weights))
    return near.compress(remainders <= DEPENDENCE * (1 + np.abs(weights).sum(axis=0)))


def _combinations(columns: Floats, basis: Indices, spanned: Indices) -> Floats:
    """Weights[basis, spanned], with zeros for those that rounding alone could explain."""
    weights = np.zeros((len(basis), len(spanned)))
    if weights.size:
        used, fit = basic_fit(columns[:, basis], columns[:, spanned])
        magnitudes = 1 + np.abs(fit.coefficients).sum(axis=0)
        errors = DEPENDENCE * np.outer(np.sqrt(squares(fit.inverse.T)), magnitudes)
        weights[used] = np.where(np.abs(fit.coefficients) > errors, fit.coefficients, 0.0)
    return weights
