"""Beam search for a few columns among thousands, when there are too many for a Gram matrix.

One dictionary serves many targets and row weights: the weights multiply the vectors that meet it,
so each step of the search is a single matrix product with the unchanged dictionary.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import linear_part

_COLLINEAR = 1e-11
"""A column with less than this share of its squared norm outside a span adds nothing to it."""


class Dictionary:
    """Candidate columns, one a row of `values`, with the cost of each in nats.

    Candidates that are not finite, or are all zero, are never chosen.
    """

    def __init__(self, values: Floats, costs: Floats) -> None:
        scales = np.maximum(values.max(axis=1, initial=0.0), -values.min(axis=1, initial=0.0))
        usable = np.isfinite(scales) & (scales > 0)
        self.scales = np.where(usable, scales, 1.0)
        self.values = values / self.scales[:, None]
        self.values[~usable] = 0.0
        self.squares = self.values**2
        self.costs = costs


class Regression(NamedTuple):
    """Explain `target` by the rows of `forced` and by a few candidates, each times `weights`."""

    target: Floats
    weights: Floats
    forced: Floats


class Beam(NamedTuple):
    """Subsets are ranked by `cost + evidence/2 * log(sum of squares + floor)`."""

    depth: int
    width: int
    evidence: float
    floor: float


class Subset(NamedTuple):
    members: tuple[int, ...]
    squares: float
    score: float


@dataclass(frozen=True)
class _States:
    """The subsets of one size that are still in the running, one a row of each array."""

    members: list[tuple[int, ...]]
    bases: Floats
    residuals: Floats
    norms: Floats
    """Of each candidate, squared, outside the span of the subset."""
    overlaps: Floats
    """Of each candidate with the residual."""


def orthonormal_rows(rows: Floats) -> Floats:
    """An orthonormal basis of the span of `rows`, which may be dependent."""
    norms = np.linalg.norm(rows, axis=1)
    usable = (norms > 0) & np.isfinite(norms)
    basis: Floats = rows[usable] / norms[usable, None]
    for _ in range(2 if len(basis) else 0):  # Twice, since the Gram matrix halves the digits.
        sizes, vectors = np.linalg.eigh(basis @ basis.T)
        kept = sizes > 1e-13 * sizes[-1]
        basis = (vectors[:, kept] / np.sqrt(sizes[kept])).T @ basis
    return basis


def pursue(
    dictionary: Dictionary, regression: Regression, beam: Beam, start: tuple[int, ...] = ()
) -> list[list[Subset]]:
    """The best subsets found of each size, best first, all containing `start`.

    >>> x = np.linspace(1, 2, 20)
    >>> powers = Dictionary(x ** np.arange(6.0)[:, None], costs=np.zeros(6))
    >>> problem = Regression(x + x**4, weights=np.ones(20), forced=np.empty((0, 20)))
    >>> sorted(pursue(powers, problem, Beam(2, 6, evidence=20, floor=1e-20))[-1][0].members)
    [1, 4]
    """
    weights, full_norms, states = _begin(dictionary, regression, start)
    found: list[list[Subset]] = []
    while len(found) < beam.depth:
        parents, columns, subsets = _best_extensions(states, dictionary, full_norms, beam)
        if not subsets:
            break
        found.append(subsets)
        if len(found) == beam.depth or subsets[0].squares < beam.floor:
            break
        bases = states.bases[parents]
        added = dictionary.values[columns] * weights
        for _ in range(2):
            added -= (np.matmul(bases, added[:, :, None]).transpose(0, 2, 1) @ bases)[:, 0]
        added /= np.linalg.norm(added, axis=1, keepdims=True)
        shares = np.einsum("ij,ij->i", added, states.residuals[parents])[:, None]
        products = (added * weights) @ dictionary.values.T
        states = _States(
            [subset.members for subset in subsets],
            np.concatenate([bases, added[:, None]], axis=1),
            states.residuals[parents] - shares * added,
            states.norms[parents] - products**2,
            states.overlaps[parents] - shares * products,
        )
    return found


def best_of_each(
    dictionary: Dictionary, regression: Regression, beam: Beam, families: list[slice]
) -> list[Subset]:
    """The best single column of each family."""
    _, full_norms, states = _begin(dictionary, regression, ())
    (squares,), (scores,) = _extensions(states, dictionary, full_norms, beam)
    best = [family.start + int(np.argmin(scores[family])) for family in families]
    return [Subset((i,), float(squares[i]), float(scores[i])) for i in best if scores[i] < np.inf]


def _begin(
    dictionary: Dictionary, regression: Regression, start: tuple[int, ...]
) -> tuple[Floats, Floats, _States]:
    """The row weights at a safe scale, each candidate's squared norm, and the first state."""
    weights = regression.weights / (np.abs(regression.weights).max() or 1.0)
    basis = orthonormal_rows(
        np.vstack([regression.forced, dictionary.values[list(start)] * weights])
    )
    residual = regression.target - basis @ regression.target @ basis
    products = (np.vstack([residual, basis]) * weights) @ dictionary.values.T
    full_norms = dictionary.squares @ weights**2
    norms = full_norms - np.einsum("ij,ij->j", products[1:], products[1:])
    return (
        weights,
        full_norms,
        _States([start], basis[None], residual[None], norms[None], products[:1]),
    )


def _extensions(
    states: _States, dictionary: Dictionary, full_norms: Floats, beam: Beam
) -> tuple[Floats, Floats]:
    """The sum of squares and the score of each subset with each further column."""
    before = np.einsum("ij,ij->i", states.residuals, states.residuals)[:, None]
    independent = states.norms > _COLLINEAR * full_norms
    squares = before - states.overlaps**2 / np.where(independent, states.norms, np.inf)
    # The subtraction leaves only rounding error once a column explains nearly everything.
    squares = np.maximum(squares, 1e-10 * before)
    spent = dictionary.costs[np.array(states.members, dtype=np.intp)].sum(axis=1)
    scores = 0.5 * beam.evidence * np.log(squares + beam.floor) + dictionary.costs + spent[:, None]
    return squares, np.where(independent & np.isfinite(scores), scores, np.inf)


def _best_extensions(
    states: _States, dictionary: Dictionary, full_norms: Floats, beam: Beam
) -> tuple[Indices, Indices, list[Subset]]:
    squares, scores = _extensions(states, dictionary, full_norms, beam)
    flat = scores.ravel()
    shortlist = np.argpartition(flat, min(4 * beam.width, len(flat) - 1))[: 4 * beam.width]
    chosen, subsets, seen = [], list[Subset](), set()
    for index in shortlist[np.lexsort((shortlist, flat[shortlist].round(6)))].tolist():
        if len(subsets) == beam.width or flat[index] == np.inf:
            break
        parent, column = divmod(index, scores.shape[1])
        left = float(squares[parent, column])
        # Subsets that span the same space, in any order, leave the same sum of squares.
        if (fingerprint := f"{left:.6e}") not in seen:
            seen.add(fingerprint)
            chosen.append((parent, column))
            subsets.append(Subset((*states.members[parent], column), left, float(flat[index])))
    parents, columns = np.array(chosen, dtype=np.intp).reshape(-1, 2).T
    return parents, columns, subsets


def coefficients(
    dictionary: Dictionary, regression: Regression, members: tuple[int, ...]
) -> tuple[Floats, Floats]:
    """Least-squares coefficients of `members`, as they were given, and of the forced rows."""
    chosen = list(members)
    design = np.vstack([dictionary.values[chosen] * regression.weights, regression.forced])
    solution = linear_part(design.T, regression.target, rcond=1e-11)[0]
    return solution[: len(chosen)] / dictionary.scales[chosen], solution[len(chosen) :]


def pruned(
    dictionary: Dictionary, regression: Regression, members: tuple[int, ...]
) -> list[tuple[int, ...]]:
    """Ever smaller subsets of `members`, each without the column that is missed least."""
    forced = orthonormal_rows(regression.forced)
    design = dictionary.values[list(members)] * regression.weights
    design -= design @ forced.T @ forced
    design /= np.linalg.norm(design, axis=1, keepdims=True)
    inverse = np.linalg.inv(design @ design.T + 1e-14 * np.eye(len(members)))
    solution = inverse @ (design @ regression.target)
    left, smaller = list(range(len(members))), []
    while len(left) > 1:
        weakest = min(left, key=lambda i: solution[i] ** 2 / inverse[i, i])
        left.remove(weakest)
        response = inverse[weakest] / inverse[weakest, weakest]
        solution = solution - response * solution[weakest]
        inverse = inverse - np.outer(response, inverse[weakest])
        smaller.append(tuple(members[i] for i in left))
    return smaller
