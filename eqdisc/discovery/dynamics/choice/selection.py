"""Choosing a model: each equation on its own weak form, then all together on their trajectories."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqdisc.discovery.dynamics.choice.challenges import Contest
from eqdisc.discovery.dynamics.choice.proposals import EquationSearch, SideProposal
from eqdisc.discovery.dynamics.fits.drift import assess
from eqdisc.discovery.dynamics.fits.linearisation import Estimate, Linearisation, Slack
from eqdisc.discovery.dynamics.fits.regression import SideRegression
from eqdisc.discovery.dynamics.fits.trajectory import (
    Choice,
    TrajectoryFit,
    fit_trajectories,
    insist,
)
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.candidates import SideCandidates, monomials
from eqdisc.discovery.dynamics.sides.prior import Costs
from eqdisc.discovery.dynamics.sides.sums import Sum, Term, structure

_WEAK_ROUNDS = 3
_JOINT_ROUNDS, _ROUNDS_WITH_DRIFT = 5, 2
_SETTLING_ROUNDS = 3


class ModelSearch:
    """The search for the model with the shortest description."""

    def __init__(self, record: Record, candidates: Mapping[int, SideCandidates]) -> None:
        # The clearest equation goes first, so that the order of the columns does not matter.
        clarity = record.smoothed.var(axis=1) / record.variance.mean(axis=1)
        order = sorted(candidates, key=lambda equation: -clarity[record.roles.targets[equation]])
        self.record, self._candidates = record, {e: candidates[e] for e in order}
        self._costs = Costs(record)
        self._pools: dict[int, list[SideProposal]] = {}

    def run(self) -> Choice:
        estimate = pilot(self.record)
        for equation in self._candidates:
            estimate = self._search_alone(estimate, equation)
        choice = settle(self.record, estimate)
        return choice if self.record.roles.is_wide else self._search_jointly(choice)

    def _search_alone(self, estimate: Estimate, equation: int) -> Estimate:
        """Search one equation, whitening anew with each winner until the winner stays."""
        record, equations = self.record, self.record.roles.with_given(equation)
        for _ in range(_WEAK_ROUNDS):
            linear = Linearisation(record, record.coarse, estimate, equations)
            misfit = assess(linear, _spare(record))
            drifting = estimate.with_drift(misfit.drift)
            linear = Linearisation(record, record.coarse, drifting, equations)
            regression = SideRegression(linear, equation, misfit.evidence)
            search = EquationSearch(regression, equation, self._costs)
            starts = [proposal.side.terms for proposal in self._pools.get(equation, [])[:6]]
            self._pools[equation] = search.run(self._candidates[equation], starts)
            side, before = self._pools[equation][0].side, estimate.model[equation]
            rates = estimate.slack.rates.copy()
            rates[equation] = linear.values.total(side)
            estimate = replace(estimate.with_side(equation, side), slack=Slack(misfit.drift, rates))
            if structure(side.terms) == structure(before.terms):
                break
        return estimate

    def _search_jointly(self, choice: Choice) -> Choice:
        """Replace one equation at a time while that shortens the trajectories' description."""
        record, contested = self.record, list(self._candidates)
        rivals: dict[int, list[TrajectoryFit]] = {}
        widened = set()
        for turn, equation in enumerate(contested * _JOINT_ROUNDS):
            if (
                turn == _ROUNDS_WITH_DRIFT * len(contested)
                and choice.fit.estimate.slack.drift.any()
            ):
                break  # No law is exact, and further patches would only take time.
            contest = Contest(record, self._costs, self._candidates, self._pools, choice)
            fits = contest.challengers(equation)
            winner = contest.winner(fits)
            if not winner and equation not in widened:
                widened.add(equation)
                winner = contest.winner(contest.restarts(equation))
                winner = winner or contest.winner(contest.swaps(equation))
            if winner:
                choice, rivals = settle(record, winner.estimate), {}
                continue
            rivals[equation] = contest.rivals(equation, fits)
            if len(rivals) == len(contested):
                break
        return replace(choice, rivals=[fit for fits in rivals.values() for fit in fits])


def settle(record: Record, estimate: Estimate) -> Choice:
    """Fit a model's trajectories under the slack that suits it best."""
    equations = range(len(estimate.model))
    fit = insist(record, estimate)
    for _ in range(_SETTLING_ROUNDS):
        linear = Linearisation(record, record.coarse, fit.estimate, equations)
        misfit, before = assess(linear, _spare(record)), fit.estimate.slack.drift
        slack = Slack(misfit.drift, linear.rates)
        fit = fit_trajectories(record, replace(fit.estimate, slack=slack)) or fit
        if np.allclose(before, fit.estimate.slack.drift, rtol=0.5, atol=0):
            break
    # A misfit shows in the coarse rows, so they set the variance that a unit of evidence needs.
    linear = Linearisation(record, record.coarse, fit.estimate, equations)
    whitener = linear.whitener()
    coarse_squares = np.sum(whitener.whiten(linear.residual) ** 2) + linear.floor(whitener)
    most = record.fine.rows * len(record.roles.unknown) / misfit.independent
    return Choice(fit, misfit, min(max(fit.squares / coarse_squares, 1.0), most))


def _spare(record: Record) -> list[Term]:
    """Low monomials, which approximate most right-hand sides."""
    return monomials(record.roles.arguments, 3, 20)


def pilot(record: Record) -> Estimate:
    """A ridge fit of low monomials, good enough for a first Jacobian."""
    form, terms, values = record.coarse, tuple(_spare(record)), record.values(record.smoothed)
    columns = form.integral @ values.matrix(terms).T
    norms = np.linalg.norm(columns, axis=0)
    norms[norms == 0] = 1.0
    left, singular, right = np.linalg.svd(columns / norms, full_matrices=False)
    sides = []
    for equation, target in enumerate(record.roles.targets):
        change = form.left @ record.observed[target]
        along = left.T @ change
        unexplained = 1 - (along @ along) / (change @ change or 1.0)
        penalty = max(unexplained / 10, 1e-8)
        coefficients = right.T @ (along * singular / (singular**2 + penalty)) / norms
        sides.append(record.roles.given.get(equation, Sum(terms, coefficients)))
    rates = np.array([values.total(side) for side in sides])
    return Estimate(tuple(sides), record.smoothed, Slack(np.zeros(len(sides)), rates))
