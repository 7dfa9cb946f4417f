"""Challenging a fitted model with others, all judged on their trajectories."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdisc.discovery.dynamics.choice.proposals import EquationSearch, SideProposal
from eqdisc.discovery.dynamics.fits.linearisation import Estimate, Linearisation, least_squares
from eqdisc.discovery.dynamics.fits.regression import SideRegression
from eqdisc.discovery.dynamics.fits.trajectory import Choice, TrajectoryFit, fit_trajectories
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.candidates import SideCandidates, monomials
from eqdisc.discovery.dynamics.sides.prior import Costs
from eqdisc.discovery.dynamics.sides.sums import Model, Sum, adjustable, structure

# The weak form only approximates the trajectory fit, so proposals this many nats behind get one.
_PROPOSALS_FITTED, _PROPOSAL_MARGIN = 5, 12.0
# A model this few nats behind the winner is reported as its rival.
_RIVAL_MARGIN = 3.0
_LARGEST_RESTART = 21
_SWAPS = 3


@dataclass(frozen=True)
class Contest:
    """The challenges to one `choice`. `pools` are the proposals made for each equation alone."""

    record: Record
    costs: Costs
    candidates: Mapping[int, SideCandidates]
    pools: Mapping[int, Sequence[SideProposal]]
    choice: Choice

    def challengers(self, equation: int, around: Estimate | None = None) -> list[TrajectoryFit]:
        """Fits of the most promising other right-hand sides for one equation."""
        current, pool = self.choice.fit.estimate, self.pools[equation]
        around = around or current
        others = [(e, around.model[e].terms) for e in self.record.roles.unknown if e != equation]
        search = EquationSearch(self._regression(equation, around), equation, self.costs, others)
        starts = [current.model[equation].terms, *(proposal.side.terms for proposal in pool[:4])]
        proposals = search.run(self.candidates[equation], starts)

        trials: dict[object, Estimate] = {}
        for side in _leaders(proposals, _PROPOSALS_FITTED) + _leaders(pool, 3):
            trial = around.with_side(equation, side)
            trials.setdefault(self._identity(trial.model, equation), trial)
        trials.pop(self._identity(current.model, equation), None)
        return self._fitted(trials.values())

    def restarts(self, equation: int) -> list[TrajectoryFit]:
        """Challengers found around a full quadratic, if the equation is long enough to be suspect.

        Noise in the states weakens a fitted Jacobian, and whitening with that Jacobian then hides
        the true, stiffer equation. A trajectory fit has no such bias.
        """
        record, current = self.record, self.choice.fit.estimate
        side, quadratic = current.model[equation], tuple(monomials(record.roles.arguments, 2))
        is_short = len(side.terms) + 2 * len(adjustable(side.terms)) < 4
        if is_short or len(quadratic) > _LARGEST_RESTART:
            return []
        values = record.values(current.states)
        weights, _ = least_squares(values.matrix(quadratic).T, values.total(side))
        fit = fit_trajectories(record, current.with_side(equation, Sum(quadratic, weights)))
        if fit is None or fit.squares > 1.1 * self.choice.fit.squares:
            return []
        return self.challengers(equation, fit.estimate)

    def swaps(self, equation: int) -> list[TrajectoryFit]:
        """Fits in which a shared factor gives way to another in all its equations at once.

        One equation alone cannot leave it, because that would forfeit the saving from sharing.
        """
        current = self.choice.fit.estimate
        factors = [set(adjustable(side.terms)) for side in current.model]
        sharers = [e for e in self.candidates if factors[e] & factors[equation]]
        if len(sharers) < 2:
            return []
        regressions = {e: self._regression(e, current) for e in sharers}
        alone = EquationSearch(regressions.pop(equation), equation, self.costs)
        leads: dict[object, Sum] = {}
        for _, side in alone.run(self.candidates[equation]):
            if new := adjustable(side.terms):
                leads.setdefault(structure([tuple(new)]), side)
        own, trials = structure(current.model[equation].terms), []
        for side in [side for side in leads.values() if structure(side.terms) != own][:_SWAPS]:
            trial = current.with_side(equation, side)
            for other, regression in regressions.items():
                search = EquationSearch(regression, other, self.costs, [(equation, side.terms)])
                best = search.run(self.candidates[other]._replace(seeds=()))[0]
                trial = trial.with_side(other, best.side)
            trials.append(trial)
        return self._fitted(trials)

    def winner(self, fits: Sequence[TrajectoryFit]) -> TrajectoryFit | None:
        """The first fit that beats the choice twice, as one that wanders may once by luck."""
        limit = self._length(self.choice.fit) - 1e-3
        for fit in (fit for fit in fits if self._length(fit) < limit):
            resumed = fit_trajectories(self.record, fit.estimate)
            if resumed and self._length(resumed) < limit:
                return resumed
        return None

    def rivals(self, equation: int, fits: Iterable[TrajectoryFit]) -> list[TrajectoryFit]:
        """The close losers. One more small term is never ruled out, so it makes no rival."""
        limit = self._length(self.choice.fit) + _RIVAL_MARGIN
        own = structure(self.choice.fit.estimate.model[equation].terms)
        different = [f for f in fits if not own <= structure(f.estimate.model[equation].terms)]
        return [fit for fit in different if self._length(fit) < limit]

    def _regression(self, equation: int, around: Estimate) -> SideRegression:
        linear = Linearisation(self.record, self.record.coarse, around, range(len(around.model)))
        return SideRegression(linear, equation, self.choice.misfit.evidence)

    def _fitted(self, trials: Iterable[Estimate]) -> list[TrajectoryFit]:
        """The fits that converge and come near the best so far, the shortest first."""
        shortest, fits = self._length(self.choice.fit), []
        for trial in trials:
            affordable = shortest + 2 * _RIVAL_MARGIN - self._cost(trial.model)
            give_up = np.exp(2 * affordable / self.choice.evidence)
            if fit := fit_trajectories(self.record, trial, give_up):
                shortest = min(shortest, self._length(fit))
                fits.append(fit)
        return sorted(fits, key=self._length)

    def _cost(self, model: Model) -> float:
        return self.costs.model((e, model[e].terms) for e in self.record.roles.unknown)

    def _identity(self, model: Model, equation: int) -> object:
        """Tells models apart by their terms and, through the cost, by the constants they share."""
        return structure(model[equation].terms), round(self._cost(model), 6)

    def _length(self, fit: TrajectoryFit) -> float:
        residual = self.choice.evidence / 2 * np.log(fit.squares)
        return float(residual + self._cost(fit.estimate.model))


def _leaders(proposals: Sequence[SideProposal], count: int) -> list[Sum]:
    limit = proposals[0].length + _PROPOSAL_MARGIN
    return [proposal.side for proposal in proposals[:count] if proposal.length < limit]
