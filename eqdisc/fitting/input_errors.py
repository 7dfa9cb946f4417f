"""Removing the bias that noise in the inputs puts in the coefficients.

Noise of variance s² smooths any function of an input by the operator exp(s²/2 d²/dx²). Applying
the inverse operator to each row's least-squares equations makes them unbiased again, which is
Nakamura's corrected score. The inverse is a difference formula, exact up to degree seven.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.errors import EqdiscError
from eqdisc.fitting.procedure import Selection
from eqdisc.terms import names_in

if TYPE_CHECKING:
    from eqdisc.fitting.estimation import Group

_NODES = np.arange(-3, 4) / 2
# The weights with the moments of a Gaussian of variance -1, less the identity.
_WEIGHTS = np.linalg.solve(np.vander(_NODES, increasing=True).T, [0, 0, -1, 0, 3, 0, -15])


def corrected_for_inputs(
    group: "Group", selection: Selection, data: Dataset
) -> tuple[Floats, Floats]:
    """The corrected coefficients of a group, and a factor of their covariance."""
    design, directions = group.design, group.directions
    rows, used = design.rows(data)
    in_use = names_in(*(design.bound.terms[term] for terms in group.supports for term in terms))
    declared = selection.procedure.input_errors
    sigmas = {name: declared[name].deviations(used) for name in declared if name in in_use}

    def equations(coefficients: Floats, shifts: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """Each row's score along the free directions, and the curvature of their sum."""
        moved = {name: rows.values[name] + shift for name, shift in shifts.items()}
        shifted = replace(rows, values={**rows.values, **moved})
        size = directions.basis.shape[1]
        scores, curvature = np.zeros((len(rows), size)), np.zeros((size, size))
        for index, own in enumerate(replace(group, coefficients=coefficients).fitted(shifted)):
            along = directions.project(index, own.columns)
            scores += along * (own.residuals * directions.weights[index])[:, None]
            curvature += along.T @ along
        return scores, curvature

    def corrected(coefficients: Floats) -> tuple[Floats, Floats]:
        scores, curvature = equations(coefficients, {})
        for weight, shifts in _stencil(sigmas):
            more_scores, more_curvature = equations(coefficients, shifts)
            scores += weight * more_scores
            curvature += weight * more_curvature
        return scores, curvature

    scores, curvature = corrected(group.coefficients)
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature).min(initial=1) <= 0:
        raise EqdiscError(
            f"The declared error of {', '.join(sigmas)} is too large to correct for: it is "
            "missing, reaches outside a term's domain, or is as large as the spread that "
            "separates the terms."
        )
    inverse = np.linalg.inv(curvature)
    # A penalised fit is off the least-squares optimum on purpose, and stays as far off.
    plain = equations(group.coefficients, {})[0].sum(axis=0)
    step = directions.basis @ (inverse @ scores.sum(axis=0) - plain)
    coefficients = group.coefficients + step * _feasible_share(group, selection, step)
    influence = corrected(coefficients)[0] @ inverse
    leverage = np.max(
        [directions.leverage(i, own.columns) for i, own in enumerate(group.fitted(rows))], axis=0
    )
    # Each row's influence as if it had been left out, as in HC3.
    influence = (influence - influence.mean(axis=0)) / np.maximum(1 - leverage, 1e-6)[:, None]
    return coefficients, directions.factor(influence.T @ influence)


def _stencil(sigmas: Mapping[str, Floats]) -> Iterator[tuple[float, dict[str, Floats]]]:
    """The correction for each noisy input and each pair of them; triples are of sixth order."""
    for count in (1, 2):
        for names in combinations(sigmas, count):
            for nodes in product(range(len(_NODES)), repeat=count):
                shifts = {n: _NODES[k] * sigmas[n] for n, k in zip(names, nodes, strict=True)}
                yield float(_WEIGHTS[list(nodes)].prod()), shifts


def _feasible_share(group: "Group", selection: Selection, step: Floats) -> float:
    """How much of a step can be taken before a bound that is not yet active stops it."""
    constraints, start = selection.problem.constraints, selection.solution.coefficients
    if constraints is None:
        return 1.0
    change = np.zeros_like(start)
    for index, response in enumerate(group.responses):
        positions = group.design.positions(response, group.supports[index])
        change[positions, response] = step[group.directions.slices[index]]
    values, rates = constraints.matrix @ start.T.ravel(), constraints.matrix @ change.T.ravel()
    moving = ~constraints.active(start) & (rates != 0)
    room = np.where(rates > 0, constraints.upper, constraints.lower) - values
    return float(np.min(room[moving] / rates[moving], initial=1.0))
