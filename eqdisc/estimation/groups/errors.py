"""The noise of each group, and the joint covariance that follows from it."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
from scipy.special import gammaln

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.estimation.groups.problem import Groups
from eqdisc.estimation.trial import Assumptions
from eqdisc.noise import Bands, Noise, Ordering, Residuals, Whitener, orderings_of
from eqdisc.noise.correlation import may_be_correlated
from eqdisc.noise.residuals import ROUNDING, SHORT_TABLE
from eqdisc.solvers.grouped import Blocks, whitenings
from eqdisc.solvers.inference import Directions
from eqdisc.solvers.linear import column_norms, squares

_LIKENESS = 2.0 ** np.arange(-1, 7)[:, None]
"""Candidates for how many rows' worth the other groups tell about one group's variance."""
_UNEVEN = 1.0
"""The prior odds, in nats, against groups differing in their noise."""


class Linearised:
    """A grouped fit near its optimum, under the weights of its residuals.

    Attributes:
        own: Floats[k, row], orthonormal within each group, spanning its own constants' slopes.
        common: Floats[k, row], orthonormal, spanning what the shared constants add to those.
        spares: Each group's rows, less the constants that it pays for.
        is_lost: Flags[group, constant] of the constants that the rows do not determine.
    """

    def __init__(self, groups: Groups, points: Floats, is_shared: Flags, fit: Residuals) -> None:
        self.blocks, self.fit, self.is_shared = (blocks := groups.blocks), fit, is_shared
        is_free = (points > groups.rows.unknowns.lower) & (points < groups.rows.unknowns.upper)
        slopes = fit.weighted(fit.slopes) * is_free[blocks.of_row].T
        own, shared = slopes * ~is_shared[:, None], slopes * is_shared[:, None]
        triangles = blocks.triangles(own)
        self._whitenings = whitenings(triangles)
        self.own = blocks.mixed(own, self._whitenings)
        self._couplings = blocks.products(self.own, shared)
        rest = shared - blocks.mixed(self.own, self._couplings)
        rest[column_norms(rest.T) < 1e-10 * column_norms(shared.T)] = 0.0
        self._directions = Directions([rest.T])
        self.common = self._directions.images[0].T
        absorbed = blocks.mixed(self.own, blocks.products(self.own, fit.raw[None]))[0]
        self.misfit = fit.raw - absorbed
        self.leverages = squares(self.own) + squares(self.common)
        self.spares = np.maximum(blocks.sizes - blocks.sums(self.leverages), 0.0).round(6)
        scaled = self._whitenings * np.abs(triangles).max(axis=1)[:, :, None]
        norms = np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-300
        is_lost = ((scaled / norms) ** 2).sum(axis=2) < 1 - 1e-8
        is_loose = is_free & is_shared & self._directions.is_undetermined()
        follows = np.abs(self._whitenings @ self._couplings * (points * is_loose)[:, None])
        is_lost |= follows.max(axis=2) > 1e-6 * np.abs(points)
        self.is_lost = np.where(is_shared, is_loose, is_free & is_lost)

    def factors(self, deviations: Floats, noise: Noise) -> Floats:
        """Floats[group, constant, k], for weighted rows that have these deviations.

        Each group's covariance is its factor times its transpose. The first columns, one for each
        shared constant, are common to all groups, and so give the covariance between any two.
        """
        blocks, count = self.blocks, len(self.common)
        scores = np.vstack([self.common, self.own]) * deviations
        if (correlation := noise.correlation) is not None:
            places = None if correlation.along is None else self.fit.inputs[correlation.along]
            for rows in blocks.slices():
                whitener = Whitener(None, correlation, None if places is None else places[rows])
                scores[:, rows] = whitener.coloured(scores[:, rows])
        axes, sizes = np.linalg.qr(np.nan_to_num(scores[:count].T))
        along = blocks.products(scores[count:], axes.T)
        rest = blocks.products(scores[count:], scores[count:]) - along @ along.mT
        values, vectors = np.linalg.eigh(np.nan_to_num(rest))
        shared = self._directions.basis @ sizes.T
        common = self._whitenings @ (along - self._couplings @ shared) + shared
        roots = (vectors * np.sqrt(values.clip(0))[:, None])[:, :, self.is_shared.sum() :]
        padding = np.zeros((*common.shape[:2], self.is_shared.sum() - count))
        factors = np.concatenate([common, padding, self._whitenings @ roots], axis=2)
        factors[:, self.is_shared] = 0.0
        factors[:, self.is_shared, :count] = shared[self.is_shared]
        factors[self.is_lost | np.isnan(blocks.sums(deviations))[:, None]] = math.nan
        return factors


@dataclass(frozen=True, eq=False)
class GroupNoise:
    """Each group scatters at a level of its own, or all alike, in one way.

    Attributes:
        noise: What the rows show once each is divided by its group's level.
        dofs: The degrees of freedom with which each level is known.
        deviations: Of each row after the user's weights; of the white part, if there is another.
        cost: The nats that it takes to describe the levels and the scatter.
    """

    noise: Noise
    levels: Floats
    dofs: Floats
    deviations: Floats
    cost: float

    @property
    def length(self) -> float:
        """The nats that the residuals take, up to a constant."""
        power = self.noise.correlation.mean_power if self.noise.correlation else 1.0
        return float(np.log(self.deviations * math.sqrt(power)).sum()) + self.cost

    @property
    def shared_dof(self) -> float:
        """A shared constant rests on every group's level."""
        is_apart = self.is_uneven and self.noise.correlation is None
        return float(self.dofs.sum() if is_apart else self.dofs[0])

    @property
    def is_uneven(self) -> bool:
        return bool(np.ptp(self.levels) > 0)


def noise_of_groups(
    groups: Groups, points: Floats, is_shared: Flags, assumptions: Assumptions
) -> GroupNoise:
    """The levels come from all groups, and how the noise varies within them from one panel."""
    fit, blocks, panel = groups.residuals(points), groups.blocks, groups.panels()[0]
    noise, shape, is_modelled = Noise(), np.ones(len(fit)), assumptions.errors != "classical"
    linear = Linearised(groups, points, is_shared, fit)
    levels, dofs, cost = _levels(linear, is_modelled)
    for _ in range(2 if is_modelled and np.isfinite(levels).all() else 0):
        some = in_panel(fit.times(1 / levels[blocks.of_row]), blocks, panel, is_shared)
        spectra = partial(_spectra, some, Blocks(blocks.sizes[panel]))
        noise = replace(assumptions, sets_aside=False).noise_of(some, noise, spectra)
        if (found := noise.deviations(fit)) is None:
            shape = np.ones(len(fit))
            levels, dofs, cost = _levels(linear, is_modelled)
            break
        shape = found
        levels, dofs, cost = _levels(Linearised(groups, points, is_shared, fit.times(1 / shape)))
    if noise.correlation is not None:
        whole = noise.correlation.mean_power**-0.5
        white = max(noise.level, whole) if fit.is_declared else noise.level
        levels, dofs = levels * white, np.minimum(dofs, noise.correlation.dof)
    cost += noise.cost
    return GroupNoise(noise, levels, dofs, levels[blocks.of_row] * shape, cost)


def in_panel(fit: Residuals, blocks: Blocks, panel: Indices, is_shared: Flags) -> Residuals:
    """Some groups as an ordinary fit, with a slope for each constant of each."""
    some = fit.take(blocks.rows(panel))
    is_member = np.repeat(np.eye(len(panel)), blocks.sizes[panel], axis=1)
    own = (some.slopes[~is_shared, None] * is_member).reshape(-1, len(some))
    return replace(some, slopes=np.vstack([some.slopes[is_shared], own]))


def _spectra(fit: Residuals, blocks: Blocks, noise: Noise) -> dict[str | None, Bands]:
    """Groups are separate stretches of one noise, so their bands add."""
    fit, spectra = noise.weighed(fit), defaultdict(list)
    ranks = (np.lexsort((x, blocks.of_row)).argsort() for x in fit.inputs.values())
    orderings = [Ordering(len(fit)), *(Ordering(len(fit), own.astype(float)) for own in ranks)]
    if len(fit) > SHORT_TABLE and not may_be_correlated(fit.misfit, orderings):
        return {}
    columns = np.vstack([fit.basis, fit.misfit])
    for rows in blocks.slices():
        inputs = {name: column[rows] for name, column in fit.inputs.items()}
        for along, ordering in orderings_of(inputs, rows.stop - rows.start).items():
            spectra[along].append(ordering.bands(columns[:, rows]))
    return {along: reduce(add, own) for along, own in spectra.items() if len(own) == len(blocks)}


def _levels(linear: Linearised, may_differ: bool = True) -> tuple[Floats, Floats, float]:
    """Each group's deviation, its degrees of freedom, and the cost of describing them.

    If the variances differ, they are taken as drawn from an inverse gamma law that is fitted to
    them, so that a short group borrows from the others (Smyth's moderated variance, 2004).
    """
    fit, spares, ones = linear.fit, linear.spares, np.ones(len(linear.spares))
    if fit.is_declared or not (spare := spares.sum()) > 0.01:
        return (ones, ones * math.inf, 0.0) if fit.is_declared else (ones * math.nan, spares, 0.0)
    sums = linear.blocks.sums(linear.misfit**2)
    pooled = max(sums.sum() / spare, 1e-300)
    is_exact = sums.sum() <= ROUNDING**2 * squares(fit.weighted(fit.magnitudes)[:, None])[0]
    if may_differ and not is_exact:
        sums, typical = np.maximum(sums / pooled, 1e-12 * spares), np.ones_like(_LIKENESS)
        dofs = _LIKENESS + spares
        for _ in range(20):
            typical = 1 / np.mean(dofs / (_LIKENESS * typical + sums), axis=1, keepdims=True)
        totals = _LIKENESS * typical + sums
        prior = _LIKENESS / 2 * np.log(_LIKENESS * typical / 2) - gammaln(_LIKENESS / 2)
        gains = (prior + gammaln(dofs / 2) - dofs / 2 * np.log(totals / 2)).sum(axis=1) + spare / 2
        if gains[best := gains.argmax()] > _UNEVEN:
            variances = totals[best] / dofs[best]
            fitted = (spare - spares @ np.log(variances) - (sums / variances).sum()) / 2
            return np.sqrt(pooled * variances), dofs[best], float(fitted - gains[best]) + _UNEVEN
    return ones * math.sqrt(pooled), ones * spare, 0.0
