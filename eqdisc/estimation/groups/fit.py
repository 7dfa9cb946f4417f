"""`estimate_groups`: the constants of every group, with their noise and joint covariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats, Indices
from eqdisc.errors import EqdiscError
from eqdisc.estimation.evidence import evidence
from eqdisc.estimation.fit import about, curve_of, estimate
from eqdisc.estimation.groups.errors import GroupNoise, Linearised, in_panel, noise_of_groups
from eqdisc.estimation.groups.problem import PATIENCE, THOROUGH, Groups
from eqdisc.estimation.groups.restricted import restricted
from eqdisc.estimation.groups.sharing import SharingChoice, likeliest_sharing
from eqdisc.estimation.reweighting import WORTHWHILE
from eqdisc.estimation.settling import settle
from eqdisc.estimation.trial import Assumptions
from eqdisc.noise import (
    Curve,
    Growth,
    Nearest,
    Noise,
    Residuals,
    noise_of,
    proportional,
    robust_deviation,
)
from eqdisc.noise.inference import misses_slightly
from eqdisc.noise.losses import EFFICIENCY
from eqdisc.noise.outliers import DEVIATIONS, reach_of_noise
from eqdisc.noise.residuals import ROUNDING
from eqdisc.noise.scatter import OBSERVED
from eqdisc.solvers.levenberg import Optima

_AS_GOOD = 1.2
"""The factor by which sharing may raise the squared error before another start is tried."""


@dataclass(frozen=True, eq=False)
class Opening:
    """The freest fit that the groups' rows allow, without their outliers.

    Attributes:
        pooled: The points of one curve through all groups, which is a second start.
        aside: The numbers of the rows that are no longer in ``groups``.
    """

    groups: Groups
    assumptions: Assumptions
    found: Optima
    is_shared: Flags
    pooled: Floats
    aside: Indices

    @classmethod
    def of(cls, groups: Groups, assumptions: Assumptions, if_short: Flags) -> "Opening":
        """``if_short`` are the constants to share if most groups are too short for their own."""
        is_shared = if_short & (np.median(groups.blocks.sizes) <= len(if_short))
        is_simple = (~groups.rows.unknowns.linear).sum() == 1 and not is_shared.any()
        pooled = groups.pooled(is_rough=is_simple and len(groups.blocks) > PATIENCE)
        starts = [pooled]
        if not np.isnan(groups.problem.start).any():
            starts.append(np.tile(groups.problem.start, (len(pooled), 1)))
        trials = (groups.refined(start, is_shared) for start in starts)
        found = groups.searched(min(trials, key=lambda own: own.costs.sum()), is_shared)
        aside = np.zeros(0, np.intp)
        if assumptions.sets_aside and assumptions.errors != "classical" and not is_shared.all():
            points = found.points.copy()
            if np.isfinite(found.costs).all() and (
                rows := _outliers(groups, points, is_shared, assumptions)
            ):
                aside = _confirmed(groups, points, is_shared, rows, assumptions)
                groups = groups.take(~np.isin(groups.numbers, aside))
                found = groups.refined(points, is_shared)
        return cls(groups, assumptions, found, is_shared, pooled, aside)

    @cached_property
    def weighed(self) -> tuple[Floats, GroupNoise]:
        """The noise of a fit that is weighted for it, and the points of that fit."""
        groups, points, assumptions = self.groups, self.found.points, self.assumptions
        noise = noise_of_groups(groups, points, self.is_shared, assumptions)
        fit, accounts = groups.residuals(points), [(points, noise)]
        if noise.noise.scatter:
            accounts = [self._under(noise.deviations)]
        # A plain fit can miss the small rows by so much that it hides their small scatter.
        is_open = assumptions.errors != "classical" and fit.roots is None
        if is_open and (relative := proportional(fit.observed)):
            accounts.append(self._under(relative.at({OBSERVED: fit.observed}, fit.prediction)))
        return min(accounts, key=lambda account: account[1].length)

    def _under(self, deviations: Floats) -> tuple[Floats, GroupNoise]:
        points = self.groups.over(deviations).refined(self.found.points, self.is_shared).points
        return points, noise_of_groups(self.groups, points, self.is_shared, self.assumptions)

    @cached_property
    def evened(self) -> tuple[Groups, Noise, Noise]:
        """The groups weighted for their noise, the correlation to allow for, and the one seen.

        That may be a departure from the law that all groups have in common, which more groups do
        not average out.
        """
        (points, own), plain = self.weighed, self.groups
        if not np.isfinite(own.deviations).all() or self.assumptions.errors == "classical":
            return plain, Noise(), Noise()

        def read(groups: Groups, points: Floats) -> tuple[Residuals, Noise]:
            fit = in_panel(
                groups.residuals(points), groups.blocks, groups.panels()[0], self.is_shared
            )
            # Declared weights leave only the correlation to be sought.
            return fit, noise_of(replace(fit, is_declared=True), sets_aside=False)

        fit, noise = read(groups := plain.over(own.deviations), points)
        is_common = noise.correlation is not None and noise.correlation.along is not None
        if not (is_common and isinstance(own.noise.scatter, Growth)) or misses_slightly(fit):
            return groups, replace(noise, cost=noise.cost + own.cost), noise
        # A gross departure in proportion to the curve would let any form pass for the law.
        white, (even_fit, even) = Noise(cost=own.cost), read(plain, self.found.points)
        is_white = evidence(fit, white) > evidence(even_fit, even)
        return (groups, white, noise) if is_white else (plain, even, noise)

    def choice(self) -> SharingChoice:
        groups, noise, _ = self.evened
        return likeliest_sharing(groups, self.weighed[0], self.is_shared, noise)


@dataclass(frozen=True, eq=False)
class GroupFit:
    """
    Attributes:
        groups: With the user's weights, and without the outliers.
        weights: What the rows were multiplied by besides, to even out their noise.
        factors: See ``Linearised.factors``.
    """

    groups: Groups
    found: Optima
    is_shared: Flags
    noise: GroupNoise
    weights: Floats
    assumptions: Assumptions

    @cached_property
    def linearised(self) -> Linearised:
        fit = self.groups.residuals(self.found.points).times(self.weights)
        return Linearised(self.groups, self.found.points, self.is_shared, fit)

    @cached_property
    def factors(self) -> Floats:
        linear, noise, deviations = self.linearised, self.noise.noise, self.noise.deviations
        deviations = deviations * self.weights
        if self.assumptions.errors == "robust" and noise.correlation is None:
            deviations = np.abs(linear.misfit) / np.maximum(1 - linear.leverages, 1e-6)
        efficiency = 1.0 if self.assumptions.loss == "squared" else EFFICIENCY
        return linear.factors(deviations / math.sqrt(efficiency), noise)


def estimate_groups(opening: Opening, is_shared: Flags, start: Floats) -> GroupFit:
    """As for one group, the noise gives weights only if they would at least halve an error."""
    groups, assumptions = opening.groups, opening.assumptions
    if is_shared.any():
        near = groups.own_refined(np.where(is_shared, np.median(start, axis=0), start), is_shared)
        # Where only sharing determines a constant, the groups' own values of it mean nothing.
        if not near.costs.sum() < _AS_GOOD * opening.found.costs.sum():
            offers = (np.where(is_shared, own, start) for own in start[:PATIENCE])
            others = (
                groups.refined(own, is_shared) for own in (near.points, opening.pooled, *offers)
            )
            near = min(others, key=lambda own: own.costs.sum())
        start = near.points
    found = _finished(groups, start, is_shared)
    if assumptions.loss != "squared" or assumptions.input_deviations:
        groups, found = _reweighted(_Attempt(groups, found, is_shared), assumptions)
    noise = noise_of_groups(groups, found.points, is_shared, assumptions)
    plain = GroupFit(groups, found, is_shared, noise, np.ones(len(groups.numbers)), assumptions)
    is_open = assumptions.loss == "squared" and not groups.problem.is_declared
    if not (is_open and (assumptions.reweights or (is_shared.any() and noise.is_uneven))):
        return plain
    # The freest fit shows the noise best, as no group has dragged another there.
    noise = opening.weighed[1]
    even = noise.deviations if assumptions.reweights else noise.levels[groups.blocks.of_row]
    if not np.ptp(even) > 0:
        return plain
    fits = (replace(plain, noise=noise, weights=own) for own in (plain.weights, 1 / even))
    before, after = (np.median((fit.factors**2).sum(axis=2), axis=0) for fit in fits)
    if not (before > WORTHWHILE * after).any():
        return plain
    found = _finished(groups.over(even), start, is_shared)
    noise = noise_of_groups(groups, found.points, is_shared, assumptions)
    return GroupFit(groups, found, is_shared, noise, 1 / even, assumptions)


def _finished(groups: Groups, start: Floats, is_shared: Flags) -> Optima:
    return restricted(groups, groups.refined(start, is_shared, THOROUGH), is_shared)


def _confirmed(
    groups: Groups, points: Floats, is_held: Flags, aside: list[int], assumptions: Assumptions
) -> Indices:
    """One short group says little about the noise, so its outliers must stand out from all."""
    is_aside = np.isin(groups.numbers, aside)
    noise = noise_of_groups(groups.take(~is_aside), points, is_held, assumptions)
    fit = groups.residuals(points).times(1 / noise.levels[groups.blocks.of_row])
    linear = Linearised(groups, points, is_held, noise.noise.weighed(fit))
    scores = np.abs(linear.misfit) / np.sqrt(np.maximum(1 - linear.leverages, 1e-12))
    return np.sort(groups.numbers[is_aside & ~(scores < DEVIATIONS)])


def _outliers(
    groups: Groups, points: Floats, is_held: Flags, assumptions: Assumptions
) -> list[int]:
    """A group with a large residual is fitted on its own, and its point replaced if it has any."""
    fit, blocks = groups.residuals(points), groups.blocks
    sizes = np.nan_to_num(np.abs(fit.raw))
    largest = np.maximum.reduceat(sizes, blocks.starts)
    rounding = ROUNDING * np.maximum.reduceat(fit.weighted(fit.magnitudes), blocks.starts)
    own = np.sqrt(blocks.sums(sizes**2) / blocks.sizes) + rounding + 1e-150
    usual = robust_deviation(sizes) + rounding + 1e-150
    suspects = np.flatnonzero(largest > reach_of_noise(len(fit)) * np.minimum(own, usual))
    aside: list[int] = []
    failures, alone = 0, replace(assumptions, input_deviations={})
    for group in suspects[np.argsort(-(largest / np.sqrt(own * usual))[suspects])]:
        try:
            found = estimate(groups.alone(group, points[group], is_held), alone)
        except EqdiscError:
            continue
        failures = 0 if found.applied.aside else failures + 1
        if found.applied.aside:
            aside, points[group, ~is_held] = [*aside, *found.applied.aside], found.values
        if failures == PATIENCE:
            break
    return aside


def _reweighted(first: "_Attempt", assumptions: Assumptions) -> tuple[Groups, Optima]:
    """Under a robust loss or errors in the inputs, and the rows as the latter leave them."""
    settled = settle(first, replace(assumptions, errors="classical"))
    groups, found, nearest = first.groups, settled.trial.found, settled.applied[0].nearest
    if nearest is not None:
        problem = replace(about(groups.problem, nearest), is_declared=True)
        groups = replace(groups, problem=problem).weighted(nearest.roots)
    return groups, found._replace(converged=found.converged & settled.converged)


@dataclass(frozen=True, eq=False)
class _Attempt:
    """See ``Trial``."""

    groups: Groups
    found: Optima
    is_shared: Flags
    nearest: Nearest | None = None
    form = None
    cost = 0.0

    @cached_property
    def residuals(self) -> list[Residuals]:
        return [self._about(self.nearest).residuals(self.found.points)]

    def under(self, noises: Sequence[Noise], afresh: bool) -> "_Attempt":
        [noise] = noises
        groups = self._about(noise.nearest).weighted(noise.weighed(self.residuals[0]).roots)
        found = _finished(groups, self.found.points, self.is_shared)
        return replace(self, found=found, nearest=noise.nearest)

    def _about(self, nearest: Nearest | None) -> Groups:
        return replace(self.groups, problem=about(self.groups.problem, nearest))

    def curve(self, response: int) -> Curve:
        return curve_of(self.groups.rows, self.found.points[self.groups.blocks.of_row].T)

    def spectra(self, response: int) -> None:
        return None
