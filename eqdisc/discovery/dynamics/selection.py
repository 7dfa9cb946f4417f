"""Choosing a model: each equation on its own weak form, then all together on their trajectories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eqdisc.discovery.dynamics.candidates import Candidates, monomials
from eqdisc.discovery.dynamics.costs import Costs
from eqdisc.discovery.dynamics.misfit import assess
from eqdisc.discovery.dynamics.model import Model, Sum, Term, structure
from eqdisc.discovery.dynamics.proposals import EquationSearch, Proposal
from eqdisc.discovery.dynamics.record import Record
from eqdisc.discovery.dynamics.regression import Regression
from eqdisc.discovery.dynamics.trajectory import Choice, TrajectoryFit, fit_trajectories, insist
from eqdisc.discovery.dynamics.whitening import Estimate, Linearisation, Slack

_WEAK_ROUNDS = 3
_JOINT_ROUNDS = 3
_SETTLING_ROUNDS = 3
# The weak form only approximates the trajectory fit, so proposals this many nats behind get one.
_PROPOSALS_FITTED, _PROPOSAL_MARGIN = 5, 12.0
# A model this few nats behind the winner is reported as its rival.
_RIVAL_MARGIN = 3.0


class Selection:
    """The search for the model with the shortest description."""

    def __init__(self, record: Record, candidates: Mapping[int, Candidates]) -> None:
        self._record, self._candidates = record, candidates
        self._costs = Costs(record.roles, record.fine.rows)
        self._pools: dict[int, list[Proposal]] = {}

    def run(self) -> Choice:
        estimate = _pilot(self._record)
        for equation in self._record.roles.unknown:
            estimate = self._search_alone(estimate, equation)
        return self._search_jointly(settle(self._record, estimate))

    def _search_alone(self, estimate: Estimate, equation: int) -> Estimate:
        """Search one equation, whitening anew with each winner until the winner stays."""
        record, equations = self._record, self._record.roles.with_given(equation)
        for _ in range(_WEAK_ROUNDS):
            misfit = assess(
                Linearisation(record, record.coarse, estimate, equations), _spare(record)
            )
            linear = Linearisation(
                record, record.coarse, estimate.with_drift(misfit.drift), equations
            )
            search = EquationSearch(
                Regression(linear, equation, misfit.independent), equation, self._costs
            )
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
        """Replace one equation at a time while that shortens the description of the trajectories."""
        unknown = self._record.roles.unknown
        rivals: dict[int, list[TrajectoryFit]] = {}
        for equation in unknown * _JOINT_ROUNDS:
            own = self._length(choice.fit, choice)
            fits = [(self._length(fit, choice), fit) for fit in self._challengers(choice, equation)]
            fits.sort(key=lambda pair: pair[0])
            if fits and fits[0][0] < own - 1e-3:
                choice, rivals = settle(self._record, fits[0][1].estimate), {}
                continue
            rivals[equation] = [fit for length, fit in fits if length < own + _RIVAL_MARGIN]
            if len(rivals) == len(unknown):
                break
        return replace(choice, rivals=rivals)

    def _challengers(self, choice: Choice, equation: int) -> list[TrajectoryFit]:
        """Trajectory fits of the most promising other right-hand sides for one equation."""
        record, current = self._record, choice.fit.estimate
        linear = Linearisation(record, record.coarse, current, range(len(current.model)))
        regression = Regression(linear, equation, choice.coarse_independent)
        others = [(e, current.model[e].terms) for e in record.roles.unknown if e != equation]
        pool = self._pools[equation]
        starts = [current.model[equation].terms, *(proposal.side.terms for proposal in pool[:4])]
        search = EquationSearch(regression, equation, self._costs, others)
        proposals = search.run(self._candidates[equation], starts)

        shortest, fits = self._length(choice.fit, choice), []
        seen = {self._identity(current.model, equation)}
        for side in _leaders(proposals, _PROPOSALS_FITTED) + _leaders(pool, 3):
            trial = current.with_side(equation, side)
            if (identity := self._identity(trial.model, equation)) in seen:
                continue
            seen.add(identity)
            affordable = shortest + 2 * _RIVAL_MARGIN - self._cost(trial.model)
            if fit := fit_trajectories(record, trial, np.exp(2 * affordable / choice.independent)):
                shortest = min(shortest, self._length(fit, choice))
                fits.append(fit)
        return fits

    def _cost(self, model: Model) -> float:
        return self._costs.model((e, model[e].terms) for e in self._record.roles.unknown)

    def _identity(self, model: Model, equation: int) -> object:
        """Tells models apart by their terms and, through the cost, by the constants they share."""
        return structure(model[equation].terms), round(self._cost(model), 6)

    def _length(self, fit: TrajectoryFit, choice: Choice) -> float:
        return float(choice.independent / 2 * np.log(fit.squares) + self._cost(fit.estimate.model))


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
    independent = misfit.independent * max(fit.squares / coarse_squares, 1.0)
    rows = record.fine.rows * len(record.roles.unknown)
    return Choice(fit, min(independent, rows), misfit.independent)


def _leaders(proposals: Sequence[Proposal], count: int) -> list[Sum]:
    limit = proposals[0].length + _PROPOSAL_MARGIN
    return [proposal.side for proposal in proposals[:count] if proposal.length < limit]


def _spare(record: Record) -> list[Term]:
    """Low monomials, which approximate most right-hand sides."""
    return monomials(record.roles.arguments, 3, 20)


def _pilot(record: Record) -> Estimate:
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
