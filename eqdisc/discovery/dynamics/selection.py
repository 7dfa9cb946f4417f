"""Choosing a model: each equation on its own weak form, then all together on their trajectories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from eqdisc.discovery.dynamics.candidates import Candidates, monomials
from eqdisc.discovery.dynamics.costs import Costs
from eqdisc.discovery.dynamics.misfit import assess
from eqdisc.discovery.dynamics.model import Model, Sum, Term, adjustable, structure
from eqdisc.discovery.dynamics.patchwork import is_patchwork
from eqdisc.discovery.dynamics.proposals import EquationSearch, Proposal
from eqdisc.discovery.dynamics.record import Record
from eqdisc.discovery.dynamics.regression import Regression
from eqdisc.discovery.dynamics.shapes import VARIABLE
from eqdisc.discovery.dynamics.trajectory import Choice, TrajectoryFit, fit_trajectories, insist
from eqdisc.discovery.dynamics.whitening import Estimate, Linearisation, Slack, least_squares

_WEAK_ROUNDS = 3
_JOINT_ROUNDS = 5
_SETTLING_ROUNDS = 3
# The weak form only approximates the trajectory fit, so proposals this many nats behind get one.
_PROPOSALS_FITTED, _PROPOSAL_MARGIN = 5, 12.0
# A model this few nats behind the winner is reported as its rival.
_RIVAL_MARGIN = 3.0
_LARGEST_RESTART = 21
_SWAPS = 3


class Selection:
    """The search for the model with the shortest description.

    An equation without `candidates` keeps the terms that it has in the starting model.
    """

    def __init__(self, record: Record, candidates: Mapping[int, Candidates]) -> None:
        # The clearest equation goes first, so that the order of the columns does not matter.
        clarity = record.smoothed.var(axis=1) / record.variance.mean(axis=1)
        order = sorted(candidates, key=lambda equation: -clarity[record.roles.targets[equation]])
        self._record, self._candidates = record, {e: candidates[e] for e in order}
        self._costs = Costs(record)
        self._pools: dict[int, list[Proposal]] = {}

    def run(self, start: Estimate | None = None) -> Choice:
        estimate = start or _pilot(self._record)
        for equation in self._candidates:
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
                Regression(linear, equation, misfit.evidence), equation, self._costs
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
        """Replace one equation at a time while that shortens the trajectories' description."""
        model = choice.fit.estimate.model
        # An approximation should not park its small corrections in position' = velocity.
        open_ = [e for e in self._candidates if not (self._record.tolerance and _is_copy(model[e]))]
        rivals: dict[int, list[TrajectoryFit]] = {}
        widened = set()
        for turn, equation in enumerate(open_ * _JOINT_ROUNDS):
            if (
                turn == len(open_)
                and not self._record.tolerance
                and is_patchwork(self._record, choice)
            ):
                break  # Further patches would only take time.
            fits = self._challengers(choice, equation, choice.fit.estimate)
            winner = self._winner(choice, fits)
            if not winner and equation not in widened:
                widened.add(equation)
                winner = self._winner(choice, self._restarted(choice, equation))
                winner = winner or self._winner(choice, self._swaps(choice, equation))
            if winner:
                choice, rivals = settle(self._record, winner.estimate), {}
                continue
            limit = self._length(choice.fit, choice) + _RIVAL_MARGIN
            # One more small term is never ruled out, so it makes no rival.
            own = structure(choice.fit.estimate.model[equation].terms)
            different = [f for f in fits if not own <= structure(f.estimate.model[equation].terms)]
            rivals[equation] = [fit for fit in different if self._length(fit, choice) < limit]
            if len(rivals) == len(open_):
                break
        return replace(choice, rivals=rivals)

    def _winner(self, choice: Choice, fits: Sequence[TrajectoryFit]) -> TrajectoryFit | None:
        """The first fit that beats the choice twice, as one that wanders may once by luck."""
        limit = self._length(choice.fit, choice) - 1e-3
        for fit in (fit for fit in fits if self._length(fit, choice) < limit):
            resumed = fit_trajectories(self._record, fit.estimate)
            if resumed and self._length(resumed, choice) < limit:
                return resumed
        return None

    def _restarted(self, choice: Choice, equation: int) -> list[TrajectoryFit]:
        """Challengers found around a full quadratic, if the equation is long enough to be suspect.

        Noise in the states weakens a fitted Jacobian, and whitening with that Jacobian then hides
        the true, stiffer equation. A trajectory fit has no such bias.
        """
        record, current = self._record, choice.fit.estimate
        terms = current.model[equation].terms
        quadratic = monomials(record.roles.arguments, 2)
        if len(terms) + 2 * len(adjustable(terms)) < 4 or len(quadratic) > _LARGEST_RESTART:
            return []
        values = record.values(current.states)
        weights, _ = least_squares(
            values.matrix(quadratic).T, values.total(current.model[equation])
        )
        fit = fit_trajectories(record, current.with_side(equation, Sum(tuple(quadratic), weights)))
        if fit is None or fit.squares > 1.1 * choice.fit.squares:
            return []
        return self._challengers(choice, equation, fit.estimate)

    def _swaps(self, choice: Choice, equation: int) -> list[TrajectoryFit]:
        """Fits in which a shared factor gives way to another in all its equations at once.

        One equation alone cannot leave it, because that would forfeit the saving from sharing.
        """
        current, candidates = choice.fit.estimate, self._candidates[equation]
        factors = [adjustable(side.terms) for side in current.model]
        sharers = [e for e in self._candidates if set(factors[e]) & set(factors[equation])]
        if len(sharers) < 2:
            return []
        regressions = {e: self._regression(choice, e, current) for e in sharers}
        leads: dict[object, Sum] = {}
        for _, side in EquationSearch(regressions[equation], equation, self._costs).run(candidates):
            if new := adjustable(side.terms):
                leads.setdefault(structure([tuple(new)]), side)
        own = structure(current.model[equation].terms)
        trials = []
        for side in [side for side in leads.values() if structure(side.terms) != own][:_SWAPS]:
            trial = current.with_side(equation, side)
            for other in (other for other in sharers if other != equation):
                search = EquationSearch(
                    regressions[other], other, self._costs, [(equation, side.terms)]
                )
                best = search.run(self._candidates[other]._replace(seeds=()))[0]
                trial = trial.with_side(other, best.side)
            trials.append(trial)
        return self._fitted(choice, trials)

    def _regression(self, choice: Choice, equation: int, around: Estimate) -> Regression:
        linear = Linearisation(self._record, self._record.coarse, around, range(len(around.model)))
        return Regression(linear, equation, choice.misfit.evidence)

    def _challengers(self, choice: Choice, equation: int, around: Estimate) -> list[TrajectoryFit]:
        """Trajectory fits of the most promising other right-hand sides, the shortest first."""
        record, current = self._record, choice.fit.estimate
        others = [(e, around.model[e].terms) for e in record.roles.unknown if e != equation]
        pool = self._pools[equation]
        starts = [current.model[equation].terms, *(proposal.side.terms for proposal in pool[:4])]
        search = EquationSearch(
            self._regression(choice, equation, around), equation, self._costs, others
        )
        proposals = search.run(self._candidates[equation], starts)

        trials: dict[object, Estimate] = {}
        for side in _leaders(proposals, _PROPOSALS_FITTED) + _leaders(pool, 3):
            trial = around.with_side(equation, side)
            trials.setdefault(self._identity(trial.model, equation), trial)
        trials.pop(self._identity(current.model, equation), None)
        return self._fitted(choice, list(trials.values()))

    def _fitted(self, choice: Choice, trials: Sequence[Estimate]) -> list[TrajectoryFit]:
        """The fits that converge and come near the best so far, the shortest first."""
        shortest, fits = self._length(choice.fit, choice), []
        for trial in trials:
            affordable = shortest + 2 * _RIVAL_MARGIN - self._cost(trial.model)
            give_up = np.exp(2 * affordable / choice.evidence)
            if fit := fit_trajectories(self._record, trial, give_up):
                shortest = min(shortest, self._length(fit, choice))
                fits.append(fit)
        return sorted(fits, key=lambda fit: self._length(fit, choice))

    def _cost(self, model: Model) -> float:
        return self._costs.model((e, model[e].terms) for e in self._record.roles.unknown)

    def _identity(self, model: Model, equation: int) -> object:
        """Tells models apart by their terms and, through the cost, by the constants they share."""
        return structure(model[equation].terms), round(self._cost(model), 6)

    def _length(self, fit: TrajectoryFit, choice: Choice) -> float:
        return float(choice.evidence / 2 * np.log(fit.squares) + self._cost(fit.estimate.model))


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
    if record.tolerance:
        return Choice(fit, misfit, 1.0)
    # A misfit shows in the coarse rows, so they set the variance that a unit of evidence needs.
    linear = Linearisation(record, record.coarse, fit.estimate, equations)
    whitener = linear.whitener()
    coarse_squares = np.sum(whitener.whiten(linear.residual) ** 2) + linear.floor(whitener)
    most = record.fine.rows * len(record.roles.unknown) / misfit.independent
    return Choice(fit, misfit, min(max(fit.squares / coarse_squares, 1.0), most))


def _leaders(proposals: Sequence[Proposal], count: int) -> list[Sum]:
    limit = proposals[0].length + _PROPOSAL_MARGIN
    return [proposal.side for proposal in proposals[:count] if proposal.length < limit]


def _is_copy(side: Sum) -> bool:
    return [[factor.shape for factor in term] for term in side.terms] == [[VARIABLE]]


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
