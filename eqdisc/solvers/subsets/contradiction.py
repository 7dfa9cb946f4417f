"""Selection when the data contradict the constraints, so that the residual is not noise."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from eqdisc.arrays import Flags, Floats
from eqdisc.solvers.linear import ROUNDING, rounding_level, squares
from eqdisc.solvers.problems.part import Part
from eqdisc.solvers.problems.support import clean_fit, try_support
from eqdisc.solvers.subsets.criterion import Criterion, contradicts_variance, false_alarm_rate
from eqdisc.solvers.subsets.items import Items
from eqdisc.solvers.subsets.plain import declared_variance

# A misfit is systematic, so more rows are no more evidence for a term that patches it.
# Such a term must divide the RSS by this much.
PATCH_GAIN = 100.0


@dataclass(frozen=True, eq=False)
class Unconstrained:
    """The coefficients that the data alone choose, which measure the noise of each target."""

    part: Part
    coefficients: Floats

    @cached_property
    def support(self) -> Flags:
        return self.part.spread(self.coefficients != 0) | self.part.kept

    @cached_property
    def rss(self) -> Floats:
        return squares(self.part.residuals(self.coefficients))

    @cached_property
    def variances(self) -> Floats:
        part = self.part
        spare = part.summary.rows - np.count_nonzero(self.coefficients, axis=0)
        declared = declared_variance(part) if part.problem.known_noise else 0.0
        # A target of zeros has no rounding of its own.
        rounding = rounding_level(self.coefficients, part.targets) or ROUNDING**2
        return np.asarray(self.rss / np.maximum(spare, 1)).clip(max(declared, rounding))

    def contradicts(self, constrained: Floats) -> bool:
        """Whether some target loses more under the constraints than its noise can explain."""
        losses = squares(self.part.residuals(constrained)) - self.rss
        sizes = self.support.sum(axis=0).clip(1).tolist()
        return any(map(contradicts_variance, losses, sizes, self.variances))

    def items(self) -> Items:
        """The items of a search in which the terms that the data chose must stay."""
        part = self.part
        kept = np.zeros((len(part.norms), part.summary.n_targets), dtype=bool)
        kept[:, part.target_indices] = self.support
        return Items(replace(part, problem=replace(part.problem, kept=kept)), None)

    def against_patches(self, items: Items, criterion: Criterion) -> Criterion:
        """Raise the price of new terms, but for one in the place of each that is forced to zero."""
        fit = try_support(self.part, self.support)
        fit = fit or try_support(self.part, self.support | self.part.demanded)
        vacant = 0 if fit is None else len(set(items.kept) - set(items.of(fit.coefficients != 0)))
        steps = np.diff(criterion.prices, prepend=0.0)
        patches = steps[len(items.kept) + vacant + 1 :]
        patches[:] = patches.clip(np.log(PATCH_GAIN))
        return criterion.with_prices(steps.cumsum())

    def pruned(self, constrained: Floats) -> Floats:
        """A constrained fit without the terms whose gain is within the unconstrained noise."""
        part = self.part
        items = Items(part, None)
        needed = special.chdtri(1, false_alarm_rate(part.summary.rows))
        support = items.of((constrained != 0) | part.kept)
        while (fit := items.fit(support)) is not None:
            gains = items.totals(fit.losses / self.variances)
            weak = [item for item in support if gains[item] < needed and item not in items.kept]
            lighter = (
                tuple(item for item in support if item != leaving)
                for leaving in sorted(weak, key=gains.__getitem__)
            )
            if (rest := next((each for each in lighter if items.fit(each)), None)) is None:
                break
            support = rest
        return clean_fit(part, items.flags(support)).coefficients
