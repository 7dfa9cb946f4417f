"""The search for one equation's right-hand side on its whitened regression."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.choice.seeds import Seeds
from eqdisc.discovery.dynamics.choice.subsets import SubsetSearch
from eqdisc.discovery.dynamics.fits.linearisation import least_squares
from eqdisc.discovery.dynamics.fits.regression import SideRegression, unit_columns
from eqdisc.discovery.dynamics.sides.candidates import SideCandidates
from eqdisc.discovery.dynamics.sides.prior import Costs
from eqdisc.discovery.dynamics.sides.sums import (
    SideFactor,
    Sum,
    Term,
    adjustable,
    stepped,
    structure,
)

Terms: TypeAlias = Sequence[Term]

_BEAM = 8
# A whole tier is pruned backward, or tried as the base of a new factor, up to these sizes.
_LARGEST_PRUNED, _LARGEST_BASE = 60, 15
_SEEDS_REFINED, _MOST_SEEDS = 8, 3000
_FACTOR_ROUNDS = 4
# Nats behind the lead within which a subset is fitted in full, and a new factor is kept.
_SUBSET_MARGIN, _FACTOR_MARGIN = 25.0, 8.0
# A factor that gains this many nats makes the rest of its shortlist obsolete.
_BREAKTHROUGH = 100.0


class SideProposal(NamedTuple):
    length: float
    side: Sum


class EquationSearch:
    """Alternates between choosing terms and inventing factors with inner constants.

    `others` are the other equations' terms. This one can share them, or their factors, cheaply.
    """

    def __init__(
        self,
        regression: SideRegression,
        equation: int,
        costs: Costs,
        others: Sequence[tuple[int, Terms]] = (),
    ) -> None:
        self._regression, self._equation, self._costs = regression, equation, costs
        self._others = others
        self._borrowed = [term for _, terms in others for term in terms]
        self._held = adjustable(self._borrowed)
        self._found: dict[object, SideProposal] = {}
        self._tried: set[object] = set()

    def run(self, candidates: SideCandidates, starts: Sequence[Terms] = ()) -> list[SideProposal]:
        """Rival right-hand sides, the shortest description first."""
        for terms in [(), *starts]:
            self._consider(terms)
        for proposal in filter(None, map(self._consider, candidates.guesses)):
            self._trim(proposal)
        bases = self._choose_terms(candidates, candidates.tiers)
        seeds = Seeds(self._regression, self._affordable(candidates.seeds))
        if seeds.terms:
            for _ in range(_FACTOR_ROUNDS):
                before = self._ranked()[0].length
                if not self._invent_factors(seeds, bases + self._leading_bases()):
                    break
                self._choose_terms(candidates, candidates.tiers[-1:])
                if self._ranked()[0].length > before - 1:
                    break
                bases = []
        return self._ranked()

    def _affordable(self, seeds: Terms) -> Terms:
        """Of very many, those in the variables that the leading plain terms use."""
        if len(seeds) <= _MOST_SEEDS:
            return seeds
        leaders = (term for proposal in self._ranked()[:4] for term in proposal.side.terms)
        used = {v for term in leaders for factor in term for v in factor.variables}
        return [term for term in seeds if all(used.issuperset(f.variables) for f in term)]

    def _ranked(self) -> list[SideProposal]:
        return sorted(self._found.values(), key=lambda proposal: proposal.length)

    def _cost(self, terms: Terms) -> float:
        return self._costs.model([*self._others, (self._equation, terms)])

    def _price(self, term: Term) -> float:
        """What the term would cost as the equation's only one."""
        if term in self._borrowed or any(factor in self._held for factor in term):
            return self._cost([term]) - self._cost([])
        return self._costs.term(self._equation, term) + sum(map(self._costs.constants, term))

    def _free(self, terms: Terms) -> list[SideFactor]:
        return adjustable(terms, but=self._held)

    def _consider(self, terms: Terms) -> SideProposal | None:
        if not self._costs.admits([*self._borrowed, *terms]):
            return None
        try:
            side, squares = self._regression.fit(terms, self._held)
        except FloatingPointError:
            return None
        cost = self._cost(side.terms)
        proposal = SideProposal(float(self._regression.nats(squares)) + cost, side)
        key = structure(side.terms), round(cost, 6)
        if key not in self._found or proposal.length < self._found[key].length:
            self._found[key] = proposal
        return proposal

    def _choose_terms(self, candidates: SideCandidates, tiers: Sequence[Terms]) -> list[Terms]:
        """Search the subsets of each tier. Returns sets that a new factor might complete."""
        leaders = [proposal.side.terms for proposal in self._ranked()[:4]]
        extra = [term for terms in leaders for term in terms]
        factors = adjustable([*self._borrowed, *extra])
        extra += [term for factor in factors for term in candidates.relatives(factor)]
        listed = list(dict.fromkeys([*tiers[-1], *extra]))
        columns, usable = unit_columns(self._regression.columns(listed))
        terms = [listed[index] for index in usable]
        places = {term: place for place, term in enumerate(terms)}
        prices = np.array([self._price(term) for term in terms])
        search = SubsetSearch(columns, self._regression.target, prices, self._regression.nats)

        bases: list[Terms] = [()]
        for tier in tiers:
            is_last = tier is tiers[-1]
            available = len(terms) if is_last else int(np.sum(usable < len(tier)))
            if not available:
                continue
            for lead in leaders if is_last else ():
                search.offer(tuple(sorted(places[term] for term in lead if term in places)))
            if available <= _LARGEST_PRUNED:
                search.prune(tuple(range(available)))
            search.explore(_BEAM if is_last else _BEAM // 2, available)
            if available <= _LARGEST_BASE:
                bases.append(terms[:available])
            for size in range(1, 5) if not is_last or len(tiers) == 1 else ():
                bases += [[terms[place] for place in support] for support in search.best(size, 4)]
            for support in search.front(_SUBSET_MARGIN):
                chosen = [terms[place] for place in support]
                if frozenset(chosen) not in self._tried:
                    self._tried.add(frozenset(chosen))
                    self._consider(chosen)
        return bases

    def _leading_bases(self) -> list[Terms]:
        """The leading proposals, whole and less one term."""
        leaders = [proposal.side.terms for proposal in self._ranked()[:2]]
        return [*leaders, *(t[:i] + t[i + 1 :] for t in leaders for i in range(len(t)))]

    def _invent_factors(self, seeds: Seeds, bases: Sequence[Terms]) -> bool:
        """Refine promising pairs of a base and a seed. True if one is now near the lead."""
        refined, near_lead = 0, False
        for length, terms in self._shortlist(seeds, bases):
            lead = self._ranked()[0].length
            # An error that refinement may yet remove is no reason to give up.
            hopeless = length > lead + _SUBSET_MARGIN and not self._regression.is_patterned
            if structure(terms) in self._tried or (refined >= 3 and hopeless):
                continue
            self._tried.add(structure(terms))
            refined += 1
            if proposal := self._consider(terms):
                near_lead |= self._trim(proposal).length < lead + _FACTOR_MARGIN
            if self._ranked()[0].length < lead - _BREAKTHROUGH and refined > _SEEDS_REFINED:
                break
        return near_lead

    def _shortlist(self, seeds: Seeds, bases: Sequence[Terms]) -> list[tuple[float, list[Term]]]:
        """Pairs to refine, with their expected lengths: the best, and the best of each function."""
        bases = list({frozenset(base): base for base in bases}.values())
        nats = np.array([self._regression.nats(seeds.squares(b, self._free(b))) for b in bases])
        costs = np.add.outer(list(map(self._cost, bases)), list(map(self._price, seeds.terms)))
        lengths = np.nan_to_num(nats + costs, nan=np.inf)
        functions = [term[-1][:2] for term in seeds.terms]
        forms = [structure([term]) for term in seeds.terms]

        def best(table: Floats, kinds: Sequence[object], count: int) -> list[tuple[int, int]]:
            rows, firsts = table.argmin(axis=0), dict[object, tuple[int, int]]()
            for seed in np.argsort(table.min(axis=0)).tolist():
                firsts.setdefault(kinds[seed], (rows[seed], seed))
            return list(firsts.values())[:count]

        # A large base hides a poor start, so small ones get a list of their own.
        small = np.array([len(base) <= 2 for base in bases])[:, None]
        frugal = best(np.where(small, lengths, np.inf), functions, _SEEDS_REFINED)
        pairs = best(lengths, forms, _SEEDS_REFINED // 2) + best(lengths, functions, _SEEDS_REFINED)
        chosen = list(dict.fromkeys(frugal + pairs))
        if not self._regression.is_patterned:
            chosen.sort(key=lambda pair: lengths[pair])
        return [(lengths[base, seed], [*bases[base], seeds.terms[seed]]) for base, seed in chosen]

    def _trim(self, proposal: SideProposal) -> SideProposal:
        """Drop terms, refitting the inner constants, for as long as the description shortens."""
        regression = self._regression
        while len(terms := proposal.side.terms) > 1:
            factors = self._free(terms)
            tangents = np.nan_to_num(regression.tangents(proposal.side, factors))
            block = np.hstack([regression.columns(terms), tangents])
            options = []
            for index in range(len(terms)):
                rest = terms[:index] + terms[index + 1 :]
                if len(adjustable(rest)) == len(adjustable(terms)):
                    weights, left = least_squares(
                        np.delete(block, index, axis=1), regression.target
                    )
                    moves = stepped(factors, weights[len(rest) :].clip(-10, 10))
                    length = regression.nats(left @ left) + self._cost(rest)
                    options.append((length, Sum(rest, weights).replaced(moves).terms))
            expected, rest = min(options, key=lambda option: option[0], default=(np.inf, ()))
            shorter = self._consider(rest) if expected < proposal.length + 3 else None
            if shorter is None or shorter.length > proposal.length:
                break
            proposal = shorter
        return proposal
