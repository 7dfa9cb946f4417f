"""The minimum of ½ RSS + λ₁‖θ‖₁ + ½λ₂‖θ‖² on a part, for one penalty after another."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import basic_fit, column_norms, orthonormal
from eqdisc.solvers.penalised import conic
from eqdisc.solvers.penalised.path import Segment, segments
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit, fit_support
from eqdisc.solvers.problems.tuning import ScaledFit, descending
from eqdisc.solvers.summary import column_scales


class Penalties:
    """The penalties of a part, for columns divided by ``scale``.

    An ℓ1 penalty is given for each target in its own units. The objectives of coupled targets
    are added with the weights of the part, so a constraint that does not bind changes nothing.
    """

    def __init__(self, part: Part, scale: str) -> None:
        self.part = part
        weights = column_scales(part.summary, scale) / part.norms
        if part.problem.unpenalised is not None:
            weights = np.where(part.problem.unpenalised, 0.0, weights)
        self.l1_weights = weights[:, None] * (part.allowed & ~part.kept)
        self.l2_roots = weights[:, None] * part.allowed

    def order(self, position: int) -> Indices:
        """The columns of one target, preferred ones first."""
        return self.part.preference.compress(self.part.allowed[self.part.preference, position])

    def path(self, position: int, l2: float = 0.0) -> Iterator[Segment]:
        """One target's unconstrained path over ``order(position)``, in the scale of the part."""
        order, part = self.order(position), self.part
        columns, target = part.columns[:, order], part.targets[:, position]
        ridge = l2 * self.l2_roots[order, position] ** 2 if l2 else None
        return segments(columns, target, self.l1_weights[order, position], ridge)

    def l1_choices(self) -> Floats:
        """Descending ℓ1 penalties[choice, target], in one proportion to each target's noise.

        They start where no penalised term is left. Where each costs a constrained solve, they
        skip to zero from well below the last knot of the unconstrained paths.
        """
        part = self.part
        choices = descending(part, 10, 10) * self._largest_l1()
        if not part.is_plain and len(part.norms) < part.summary.rows:
            paths = map(self.path, range(len(part.target_indices)))
            last = min((s.end for path in paths for s in path if s.end), default=0.0)
            choices = np.append(choices[:-1][choices[:-1] > last / 10], 0.0)
        return np.outer(choices, part.target_scales)

    def _largest_l1(self) -> float:
        part, largest = self.part, np.zeros(self.l1_weights.shape)
        for position, weights in enumerate(self.l1_weights.T):
            free = part.allowed[:, position] & (weights == 0)
            residual = self._outside(free.nonzero()[0], part.targets[:, [position]])[:, 0]
            np.divide(residual @ part.columns, weights, out=largest[:, position], where=weights > 0)
        largest = column_norms(largest.T) if part.is_shared else np.abs(largest)
        return float(largest.max(initial=0.0))

    def lasso(self, l1_values: Iterable[Floats], l2: float = 0.0) -> Iterator[ScaledFit]:
        """The minimum at each of a descending series of ℓ1 penalties."""
        part, count = self.part, len(self.part.target_indices)
        paths = [self.path(position, l2) for position in range(count)]
        orders = [self.order(position) for position in range(count)]
        current = [next(path) for path in paths]
        previous = np.zeros(part.allowed.shape, dtype=bool)
        for l1 in l1_values:
            scaled, coefficients = l1 / part.target_scales, np.zeros(part.allowed.shape)
            if not scaled.any():
                yield next(self.ridge([l2]))
                continue
            for position, order in enumerate(orders):
                while current[position].end > scaled[position]:
                    current[position] = next(paths[position])
                coefficients[order, position] = current[position].at(scaled[position], len(order))
            if part.is_shared or part.violates(coefficients):
                ridge = l2 * self.l2_roots**2 if l2 else None
                guess = (coefficients != 0) | previous
                trial = conic.penalised(part, scaled * self.l1_weights, ridge, guess)
                previous = trial.coefficients != 0
                yield trial
            else:
                yield ScaledFit(coefficients, all(segment.exact for segment in current))

    def ridge(self, l2_values: Iterable[float]) -> Iterator[ScaledFit]:
        """The minimum at each ℓ2 penalty, with no ℓ1 penalty."""
        part = self.part
        for l2 in l2_values:
            if l2 and not part.violates(coefficients := self._unconstrained_ridge(l2)):
                yield ScaledFit(coefficients)
                continue
            ridge = l2 * self.l2_roots**2
            fit = fit_support(part, part.allowed, ridge) if l2 else clean_fit(part, part.allowed)
            yield ScaledFit(fit.coefficients, fit.converged)

    def _unconstrained_ridge(self, l2: float) -> Floats:
        part, coefficients = self.part, np.zeros(self.part.allowed.shape)
        for position, (free, shrunk, directions, singular, along) in enumerate(self._spectra):
            scaled = (along * singular / (singular**2 + l2)) @ directions
            coefficients[shrunk, position] = scaled / self.l2_roots[shrunk, position]
            if len(free):
                rest = part.residuals(coefficients)[:, [position]]
                used, fit = basic_fit(part.columns[:, free], rest)
                coefficients[free[used], position] = fit.coefficients[:, 0]
        return coefficients

    @cached_property
    def _spectra(self) -> list[tuple[Indices, Indices, Floats, Floats, Floats]]:
        """For each target, the SVD of its penalised columns outside the span of the others."""
        part, spectra = self.part, []
        for position, roots in enumerate(self.l2_roots.T):
            order = self.order(position)
            free, shrunk = order[roots[order] == 0], order[roots[order] > 0]
            design = self._outside(free, part.columns[:, shrunk]) / roots[shrunk]
            left, singular, directions = np.linalg.svd(design, full_matrices=False)
            along = self._outside(free, part.targets[:, [position]])[:, 0] @ left
            spectra.append((free, shrunk, directions, singular, along))
        return spectra

    def _outside(self, columns: Indices, matrix: Floats) -> Floats:
        spanning = self.part.columns[:, columns]
        basis = orthonormal(spanning[:, basic_fit(spanning, spanning[:, :0])[0]])
        return matrix - basis @ (basis.T @ matrix)


def on_share(l1: Floats, l2: float, scale: str, share: float) -> tuple[Floats, float]:
    """The penalties that shrink as much on a share of the rows as the given ones do on all.

    The objective is not divided by the row count, and norms grow with the root of it.
    """
    return (l1 * np.sqrt(share), l2) if scale == "norm" else (l1 * share, l2 * share)
