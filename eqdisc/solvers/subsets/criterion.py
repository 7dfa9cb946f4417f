"""What a further term must gain to be worth having."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from eqdisc.arrays import Floats, Indices

# Objectives that differ by less than this share are equal.
RESOLUTION = 1e-10
# Beyond this price even a residual of pure rounding could not pay.
UNAFFORDABLE = 200.0
# A test at this level says whether the data separate two subsets.
REJECTION_LEVEL = 0.01
# On a small table a missed trend is the likelier error, so the simplest terms share a further
# chance of a false alarm. With the others, that keeps the total below 0.05.
SMALL_TABLE = 30
CHANCE_FOR_SIMPLEST = 0.015
# Sets of terms that are tested together get this share of the usual chance.
JOINT_SHARE = 0.5
# The complexity of a variable on its own.
PLAIN = 1.0


@dataclass(frozen=True, eq=False)
class Criterion:
    """An objective to minimise, from a subset's size and residual sum of squares (RSS).

    With an unknown ``variance`` it is RSS · exp(prices[size]); with a known one it is
    RSS + variance · prices[size]. Either way ``rounding`` is added to the variance of the noise,
    so that no term is ever bought with rounding errors. Sizes beyond ``prices`` are not allowed.
    """

    prices: Floats
    observations: int
    variance: float | None
    targets: int = 1

    @property
    def largest(self) -> int:
        return len(self.prices) - 1

    @property
    def is_sized(self) -> bool:
        """Whether terms are free up to the largest size, so that only the RSS decides."""
        return self.variance == 0

    def with_prices(self, prices: Floats) -> "Criterion":
        return replace(self, prices=prices[prices < UNAFFORDABLE if self.variance is None else ...])

    def price_at(self, chances: Floats, sizes: Indices | int) -> Floats:
        """The gain that a useless term, the last of ``sizes``, exceeds with some probability."""
        if self.variance is not None:
            return np.asarray(special.chdtri(self.targets, chances))
        spare = np.maximum(self.observations - self.targets * sizes, self.targets) / 2
        return np.asarray(-np.log(special.betaincinv(spare, self.targets / 2, chances)))

    def gain(self, rss: float, lowered: Floats, rounding: float) -> Floats:
        """What lowering the RSS is worth, in the units of the prices."""
        if self.variance is not None:
            return (rss - lowered) / (self.variance + rounding)
        floor = self.observations * rounding
        return np.asarray(np.log((rss + floor) / (lowered + floor)))

    def objective(self, rss: Floats | float, sizes: int | slice, rounding: float) -> Floats:
        value: Floats
        if self.variance is None:
            value = (rss + self.observations * rounding) * np.exp(self.prices[sizes])
        else:
            value = rss + (self.variance + rounding) * self.prices[sizes]
        return value

    def ceilings(self, objective: float, rounding: float) -> Floats:
        """For each size, the RSS below which a subset improves on an objective."""
        goal = objective * (1 - RESOLUTION)
        if self.variance is None:
            return goal * np.exp(-self.prices) - self.observations * rounding
        return goal - (self.variance + rounding) * self.prices


def within_size(size: int, observations: int) -> Criterion:
    """The least RSS in at most ``size`` terms, each of which must gain more than rounding."""
    return Criterion(np.linspace(0.0, 4.0 * size, size + 1), observations, 0.0)


@lru_cache(maxsize=512)
def by_evidence(
    rows: int, candidates: int, kept: int = 0, targets: int = 1, variance: float | None = None
) -> Criterion:
    """A criterion under which pure noise rarely buys a term, however many are on offer.

    Each term is priced at the gain that the best of the remaining candidates exceeds by chance
    with probability ``false_alarm_rate(rows)``. For many rows that is the extended BIC, log(rows)
    + 2 log(candidates) a term; using the exact F or χ² quantile keeps it true for few rows.
    A term has one coefficient for each of ``targets``.
    """
    # A fit with no row to spare is no evidence, unless the noise is known or nothing else fits.
    may_saturate = rows <= 2 or (variance is not None and candidates <= rows)
    largest = max(kept, min(candidates, rows if may_saturate else rows - 1))
    sizes = np.arange(kept + 1, largest + 1)
    chances = false_alarm_rate(rows) / (candidates - sizes + 1)
    prices = np.zeros(largest + 1)
    free = Criterion(np.zeros(largest + 1), rows * targets, variance, targets)
    prices[kept + 1 :] = np.cumsum(free.price_at(chances, sizes))
    if variance is not None:
        return free.with_prices(prices)
    # Near saturation, several terms together gain more by chance than their separate prices.
    for size in range(max(kept + 2, rows // 4), min(largest, rows - 1) + 1):
        smaller = np.arange(kept, size - 1)
        needed = prices[smaller] + _joint_prices(rows, candidates, targets, smaller, size)
        prices[size:] += max(needed.max() - prices[size], 0.0)
    return free.with_prices(prices)


def by_joint_evidence(rows: int, candidates: int, kept: int, targets: int) -> Criterion:
    """A criterion that asks only whether some terms together beat chance, not whether each does.

    With few rows, each term of a true law can be too small beside the others to count alone.
    """
    prices = by_evidence(rows, candidates, kept, targets).prices.copy()
    sizes = np.arange(kept + 2, min(len(prices), rows))
    joint = _joint_prices(rows, candidates, targets, kept, sizes, JOINT_SHARE)
    prices[sizes] = np.minimum(prices[sizes], joint)
    return Criterion(np.maximum.accumulate(prices), rows * targets, None, targets)


def false_alarm_rate(rows: int) -> float:
    """The accepted chance of a spurious term. It falls with the rows, as that of the BIC does."""
    if rows <= 2:  # A strict test on one spare row would call the mean of 9.5 and 11.5 zero.
        return 0.2
    return float(min(0.02, 0.2 / np.sqrt(rows)))


def term_chances(rows: int, complexity: Floats) -> Floats:
    """The share of the false alarms that each of the unused terms is allowed."""
    chances = np.full(len(complexity), false_alarm_rate(rows) / len(complexity))
    if rows <= SMALL_TABLE:
        is_simplest = complexity.round() <= max(complexity.min().round(), PLAIN)
        chances[is_simplest] += CHANCE_FOR_SIMPLEST / is_simplest.sum()
    return chances


def rejection_quantile(spare_rows: int | None) -> float:
    """The excess RSS, in noise variances, that rejects a subset. None: the noise is known."""
    if spare_rows is None:
        return float(special.chdtri(1, REJECTION_LEVEL))
    return float(special.fdtri(1, spare_rows, 1 - REJECTION_LEVEL))


def contradicts_variance(rss: float, spare_rows: int, variance: float) -> bool:
    """Whether residuals are too large for the declared noise, at one chance in a thousand."""
    return spare_rows > 0 and bool(rss > variance * special.chdtri(spare_rows, 1e-3))


def _joint_prices(
    rows: int,
    candidates: int,
    targets: int,
    smaller: Indices | int,
    larger: Indices | int,
    share: float = 1.0,
) -> Floats:
    """The log gain that the luckiest set of additions could bring from one size to another.

    The RSS ratio of one set is Beta(a, b), whose tail is at most x**a / (a B(a, b)).
    """
    added, left = larger - smaller, candidates - smaller
    log_sets = -np.log(left + 1) - special.betaln(added + 1, left - added + 1)
    spare = targets * (rows - larger) / 2
    log_tail = -np.log(spare) - special.betaln(spare, targets * added / 2)
    log_chance = np.log(share * false_alarm_rate(rows) / added**2)
    return np.asarray((log_sets + log_tail - log_chance) / spare)
