"""The final: models of any order, with or without a clock, judged by their simulated runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product, starmap

import numpy as np

from eqdisc.discovery.dynamics.choice.evidence import Evidence, Miss
from eqdisc.discovery.dynamics.fits.linearisation import (
    Estimate,
    Linearisation,
    Slack,
    least_squares,
)
from eqdisc.discovery.dynamics.fits.trajectory import TrajectoryFit, fit_simulations, row_errors
from eqdisc.discovery.dynamics.records.layout import Layout
from eqdisc.discovery.dynamics.records.record import Record
from eqdisc.discovery.dynamics.sides.candidates import SideCandidates
from eqdisc.discovery.dynamics.sides.prior import Costs
from eqdisc.discovery.dynamics.sides.sums import Model, Sum, Term, structure
from eqdisc.discovery.dynamics.sides.textbook import textbook_sides
from eqdisc.discovery.dynamics.sides.vocabulary import SideVocabulary
from eqdisc.solvers.linear import triangular

# A model this few nats behind the winner is reported as its rival, or is worth a fit.
RIVAL_MARGIN = 3.0
_EDITS_FITTED, _MOST_ROUNDS, _LEADERS_EDITED = 4, 12, 2
# An error of quadrature above this share of the steps means that they are no simulation.
_UNRESOLVED = 0.3
# All terms of a list this short are tried in edits, and otherwise only the textbooks'.
_SHORT_LIST = 30
# A fit is abandoned if it misses this share of the variation, and so many times what another does.
_LOST, _FAR_BEHIND = 0.1, 100.0


@dataclass(frozen=True, eq=False)
class Division:
    """The models of one layout: the record that they follow, and what they may be made of."""

    layout: Layout
    vocabulary: SideVocabulary
    record: Record

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.record)

    @cached_property
    def candidates(self) -> Mapping[int, SideCandidates]:
        return {e: self.vocabulary.candidates(self.record, e) for e in self.record.roles.unknown}

    def cost(self, model: Model) -> float:
        """Nats for the terms, and for the kind of equation."""
        sides = {equation: model[equation] for equation in self.record.roles.unknown}
        terms = self.costs.model((equation, side.terms) for equation, side in sides.items())
        return terms + self.costs.kind + sum(starmap(self.costs.values, sides.items()))


@dataclass(frozen=True, eq=False)
class Finalist:
    division: Division
    fit: TrajectoryFit
    miss: Miss
    cost: float

    @property
    def model(self) -> Model:
        return self.fit.estimate.model

    @property
    def is_like_a_walk(self) -> bool:
        """A random walk looks smooth enough for some short law to follow it roughly."""
        is_flow = self.division.record.roles.is_flow
        return is_flow and bool(np.maximum(self.miss.over_walk, 0).sum() < self.cost)


class Final:
    """All finalists so far. Every division's record holds the same rows."""

    def __init__(self) -> None:
        self._finalists: list[Finalist] = []
        self._tried: set[object] = set()
        self._failed: set[object] = set()

    def __len__(self) -> int:
        return len(self._finalists)

    @property
    def evidence(self) -> Evidence:
        record = self._finalists[0].division.record
        misses = [finalist.miss for finalist in self._finalists]
        return Evidence(misses, record)

    @property
    def _hopeless(self) -> float:
        misses = [finalist.miss for finalist in self._finalists]
        limits = (max(_FAR_BEHIND * m.squares.sum(), _LOST * m.spread.sum()) for m in misses)
        return float(min(limits, default=np.inf))

    def ranked(self) -> list[tuple[float, Finalist]]:
        """The finalists with their lengths in nats, the shortest first."""
        evidence = self.evidence
        lengths = [(evidence.nats(f.miss) + f.cost, f) for f in self._finalists]
        return sorted(lengths, key=lambda pair: pair[0])

    def enter(self, division: Division, start: Estimate) -> bool:
        """Fit a model's trajectories with no drift, so that they are simulated runs."""
        identity = self._identity(division, start.model)
        if identity in self._tried:
            return False
        fit = fit_simulations(division.record, start, self._hopeless)
        is_entered = fit is not None and self.enter_fitted(division, fit)
        # A fit that failed from one start gets a second chance from another.
        (self._tried if is_entered or identity in self._failed else self._failed).add(identity)
        return is_entered

    def enter_fitted(self, division: Division, fit: TrajectoryFit) -> bool:
        try:
            miss = _miss(division.record, fit)
        except FloatingPointError:
            return False
        self._finalists.append(Finalist(division, fit, miss, division.cost(fit.estimate.model)))
        return True

    def enter_textbook_laws(self, division: Division, slack: Slack) -> None:
        """Each law in every equation at once, and then edits of the division's leaders."""
        record = division.record
        laws = {e: textbook_sides(record, e, c.terms) for e, c in division.candidates.items()}
        first, *others = laws.values()
        for name in [name for name in first if all(name in own for own in others)]:
            sides = {e: _roughly_fitted(record, e, own[name]) for e, own in laws.items()}
            model = tuple(side for _, side in sorted({**record.roles.given, **sides}.items()))
            self.enter(division, Estimate(model, record.smoothed, slack))

        edited: set[Finalist] = set()
        for _ in range(_MOST_ROUNDS if self._finalists else 0):
            own = [f for _, f in self.ranked() if f.division is division][:_LEADERS_EDITED]
            leader = next((finalist for finalist in own if finalist not in edited), None)
            if leader is None:
                break
            edited.add(leader)
            for model in self._promising_edits(leader, laws):
                self.enter(division, replace(leader.fit.estimate, model=model))

    def _promising_edits(
        self, leader: Finalist, laws: Mapping[int, Mapping[str, Sequence[Term]]]
    ) -> list[Model]:
        """The changes to one equation that do best to first order."""
        division, evidence = leader.division, self.evidence
        pools = {}
        for equation, candidates in division.candidates.items():
            usual = [term for terms in laws[equation].values() for term in terms]
            listed = candidates.terms if len(candidates.terms) <= _SHORT_LIST else []
            pools[equation] = list(dict.fromkeys([*leader.model[equation].terms, *usual, *listed]))
        try:
            linear = _NearbyModels(division.record, leader.fit, pools)
        except FloatingPointError:
            return []
        limit = evidence.nats(leader.miss) + leader.cost + RIVAL_MARGIN
        options = {}
        for equation, pool in pools.items():
            for terms in _edits(leader.model[equation].terms, pool, laws[equation].values()):
                model, squares = linear.with_terms(equation, terms)
                change = squares - leader.miss.squares.sum()
                # The change is shared out as the states' departures are.
                shares = evidence.departure(leader.miss.squares)
                expected = leader.miss.squares + change * shares / shares.sum()
                expected = np.maximum(expected, 1e-9 * leader.miss.squares)
                length = evidence.nats(leader.miss._replace(squares=expected)) + division.cost(
                    model
                )
                if length < limit and (key := self._identity(division, model)) not in self._tried:
                    options[key] = (length, model)
        return [model for _, model in sorted(options.values(), key=lambda o: o[0])[:_EDITS_FITTED]]

    @staticmethod
    def _identity(division: Division, model: Model) -> object:
        """The cost tells apart models that differ in the constants they share."""
        terms = tuple(structure(side.terms) for side in model)
        unknown = division.record.roles.unknown
        return division, terms, round(division.costs.model((e, model[e].terms) for e in unknown), 6)


class _NearbyModels:
    """Fits of other terms from each equation's pool, linearised about one fit."""

    def __init__(
        self, record: Record, fit: TrajectoryFit, pools: Mapping[int, Sequence[Term]]
    ) -> None:
        self._model = model = fit.estimate.model
        linear = Linearisation(record, record.fine, fit.estimate, range(len(model)))
        target = linear.residual.copy()
        target[:, list(pools)] += record.fine.integral @ linear.rates[list(pools)].T
        whitener = linear.whitener()
        parts = [whitener.whiten(linear.columns(e, pool)) for e, pool in pools.items()]
        keys = [(equation, term) for equation, pool in pools.items() for term in pool]
        self._places = {key: place for place, key in enumerate(keys)}
        count = sum(len(model[equation].terms) for equation in pools)
        self._inner = list(range(len(keys), len(keys) + fit.sensitivities.shape[1] - count))
        block = np.hstack([*parts, fit.sensitivities[:, count:], whitener.whiten(target)])
        self._triangle = triangular(np.nan_to_num(block, posinf=0, neginf=0))
        self._floor, self._unknown = linear.floor(whitener), list(pools)

    def with_terms(self, equation: int, terms: Sequence[Term]) -> tuple[Model, float]:
        chosen = {e: self._model[e].terms for e in self._unknown} | {equation: tuple(terms)}
        places = [self._places[e, term] for e, own in chosen.items() for term in own]
        columns = self._triangle[:, places + self._inner]
        weights, residual = least_squares(columns, self._triangle[:, -1])
        model, remaining = list(self._model), iter(weights)
        for e, own in chosen.items():
            model[e] = Sum(own, np.array([next(remaining) for _ in own]))
        return tuple(model), float(residual @ residual) + self._floor


def _edits(
    terms: Sequence[Term], pool: Sequence[Term], laws: Iterable[Sequence[Term]]
) -> Iterator[Sequence[Term]]:
    """With a term dropped, added or exchanged, or all replaced by a law's."""
    shorter = [[*terms[:place], *terms[place + 1 :]] for place in range(len(terms))]
    yield from [*shorter, *laws]
    for kept, added in product([terms, *shorter], pool):
        if added not in terms:
            yield [*kept, added]


def _roughly_fitted(record: Record, equation: int, terms: Sequence[Term]) -> Sum:
    form = record.fine
    columns = form.integral @ record.values(record.smoothed).matrix(terms).T
    change = form.left @ record.smoothed[record.roles.targets[equation]]
    return Sum(tuple(terms), least_squares(np.nan_to_num(columns), change)[0])


def _miss(record: Record, fit: TrajectoryFit) -> Miss:
    """How far simulated runs miss. A map or a measured derivative is judged row by row."""
    roles, estimate = record.roles, fit.estimate
    states = list(roles.states[: len(roles.unknown)])
    if not roles.is_flow:
        noise = np.sqrt(record.variance[list(roles.targets)].mean(axis=1, keepdims=True))
        observed, errors = row_errors(record, estimate.model)
        if not np.isfinite(errors).all():
            raise FloatingPointError("the model is undefined at the observed states")
        return Miss.of(observed, errors, noise, np.ones(len(errors.T) - 1, dtype=bool))
    rates = np.array([record.values(estimate.states).total(side) for side in estimate.model])
    changes = record.fine.left @ record.observed[list(roles.targets)].T
    # The estimate of the error is itself wild at the ends of a stretch, so the worst are excused.
    errors = np.sort(np.abs(record.fine.error @ rates.T), axis=0)[: -4 * len(record.stretches)]
    limits = _UNRESOLVED * np.linalg.norm(changes, axis=0) + record.precision[list(roles.targets)]
    if (np.linalg.norm(errors, axis=0) > limits).any():
        raise FloatingPointError("the rates swing between samples, and so could explain anything")
    nearest, squares = estimate.states, fit.squares
    # To first order, for a fit that was not made as a simulation.
    rows = record.fine.rows * len(states)
    for tightness in (1.0, None, None) if estimate.slack.tightness is None else ():
        slack = Slack(0 * estimate.slack.drift, rates, tightness or max(squares / rows, 1.0))
        linear = Linearisation(
            record, record.fine, replace(estimate, slack=slack), range(len(rates))
        )
        whitener = linear.whitener()
        whitened = whitener.whiten(linear.residual)[:, 0]
        nearest = linear.nearest_states(whitener, whitened)
        squares = float(whitened @ whitened) + linear.floor(whitener)
    errors, noise = (record.observed - nearest)[states], np.sqrt(record.variance[states])
    elsewhere = max(squares - np.sum((errors / noise) ** 2), 0.0)
    return Miss.of(record.observed[states], errors, noise, record.linked, elsewhere)
