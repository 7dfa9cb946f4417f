"""The search for a law, on arrays: rounds of seeding, editing and confirming.

Each round works on a few hundred rows and ends by fitting its best candidates to all of them. The
effort is counted in work and not in seconds, so the same data always give the same answer.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Flags
from eqdisc.search.budget import Budget, OutOfTime, OutOfWork
from eqdisc.search.leaders import Law, Ranking, front, independent_rows
from eqdisc.search.outliers import explained_by, outliers_of, suspects
from eqdisc.search.proposals import edits, seeds
from eqdisc.search.proposals.condensing import condensed, pattern_of
from eqdisc.search.proposals.exploration import Exploration, is_conclusive
from eqdisc.search.proposals.vocabulary import Vocabulary, groups_of
from eqdisc.search.trees.refine import Fit, refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import Sum, evaluate, variables_of

_ROWS = 256
_MOST_ROUNDS = 6
_WORK = 46_000
"""In units of about what it takes to fit one term."""
_MOST_LEARNED = 16
_MOST_ASKED = 4
_SHORT_LAW = 22.0


Stop: TypeAlias = Literal["time", "interrupt"]


class Round(NamedTuple):
    groups: int
    allowances: tuple[float, ...]
    """One for each candidate to edit: how much larger than a bare product it may be."""
    afresh: bool = False
    """Use all variables and the raw target, whatever earlier rounds suggest."""


_SCHEDULE = (
    Round(120, (15, 25, 15, 25), afresh=True),
    Round(300, (12, 20, 28, 20, 36, 28)),
    Round(300, (16, 24, 32, 24, 40, 32)),
    Round(450, (12, 20, 28, 20, 36, 45), afresh=True),
    Round(300, (16, 24, 32, 24, 40, 55)),
)


@dataclass(frozen=True)
class Settings:
    time_limit: float = math.inf
    effort: float = 1.0
    """Multiplies the work allowed and the patience."""
    seed: int = 0
    known_weights: bool = False
    """Keep the sample's weights, in place of estimating how the scatter varies."""
    keep_outliers: bool = False
    on_progress: Callable[[float], None] = lambda share: None


class Outcome(NamedTuple):
    ranking: Ranking
    outliers: Flags
    """The rows of the sample that the ranking leaves out."""
    stopped_by: Stop | None


def search(space: Space, sample: Sample, settings: Settings) -> Outcome:
    """Search until a law is exact, or nothing improves, or the effort or the time is spent."""
    with np.errstate(all="ignore"):
        state = _Search(space, sample, settings)
        try:
            state.run()
        except OutOfWork:
            state.confirm(8)
        except (OutOfTime, KeyboardInterrupt) as reason:
            state.confirm(2)
            return state.outcome("time" if isinstance(reason, OutOfTime) else "interrupt")
        return state.outcome(None)


class _Search:
    def __init__(self, space: Space, sample: Sample, settings: Settings) -> None:
        self._space, self._settings = space, settings
        self._budget = Budget(settings.effort * _WORK, settings.time_limit)
        self._generator = np.random.default_rng(settings.seed)
        self._everything = tuple(range(len(sample.inputs)))
        self._edited: dict[bool, set[str]] = {False: set(), True: set()}
        """The shapes already edited, on raw and on condensed samples."""
        self._whole, self._aside = sample, np.zeros(len(sample), dtype=bool)
        if not settings.keep_outliers:
            self._aside = suspects(space, sample)
        self.ranking = Ranking(space, sample.take(~self._aside), settings.known_weights)
        self._exploration = self._power_law()

    def run(self) -> None:
        self.confirm(4)
        plans = itertools.chain(_SCHEDULE, itertools.cycle(_SCHEDULE[-2:]))
        rounds, unchanged = math.ceil(self._settings.effort * _MOST_ROUNDS), 0
        for number, plan in enumerate(itertools.islice(plans, rounds)):
            before = self._best.candidate
            if self._best.is_exact and (unchanged or is_conclusive(before, self.ranking.sample)):
                return
            patterned = self._round(plan)
            patterned |= self._set_aside(self._suspects())
            self._settings.on_progress(self._budget.share_spent)
            unchanged = unchanged + 1 if self._best.candidate.shape == before.shape else 0
            patience = self._settings.effort * (1 if before.size < _SHORT_LAW else 2)
            if number and not patterned and unchanged >= patience:
                return

    def outcome(self, stopped_by: Stop | None) -> Outcome:
        """The ranking, after taking back the suspects that the best law explains."""
        if self._aside.any():
            model = self._best.fit.model
            self._set_aside(self._aside & ~explained_by(model, self._all_rows_for(model)))
        return Outcome(self.ranking, self._aside, stopped_by)

    def _suspects(self) -> Flags:
        """Simpler laws are asked too, as the best may have grown a term to reach an outlier."""
        if self._settings.keep_outliers or self._best.is_exact:
            return self._aside
        simpler = [law for law in front(self.ranking.laws) if law.constants < self._best.constants]
        models = (law.fit.model for law in (self._best, *simpler[:_MOST_ASKED]))
        found = (outliers_of(model, self._all_rows_for(model)) for model in models)
        return np.asarray(np.any([self._aside, *found], axis=0))

    def _all_rows_for(self, model: Sum) -> Sample:
        return self.ranking.weighted(self._whole, model)

    def _set_aside(self, rows: Flags) -> bool:
        """Rank the laws again without these rows. False if they are the same as before."""
        if np.array_equal(rows, self._aside):
            return False
        models = [law.fit.model for law in self.ranking.laws]
        ranking = Ranking(self._space, self._whole.take(~rows), self._settings.known_weights)
        ranking.add([*models, *self._exploration.leaders(8)])
        self.ranking, self._aside = ranking, rows
        return True

    @property
    def _best(self) -> Law:
        return self.ranking.laws[0]

    def _power_law(self) -> Exploration:
        """The first candidate, which also gives the first estimate of the scatter."""
        sample = self._draw()
        relative = abs(np.sign(sample.target).sum()) == len(sample)
        if relative and not self._settings.known_weights:
            sample = replace(sample, weights=1 / np.abs(sample.target))
        law = seeds.power_law(Vocabulary(self._space, sample, self._everything, 0), sample.target)
        if relative and (fit := refine(law, sample, steps=0)):
            self.ranking.weigh(evaluate(fit.model, self.ranking.sample.inputs))
        vocabulary = Vocabulary(self._space, self._draw(), self._everything, 0)
        exploration = Exploration(vocabulary, Budget())
        exploration.pool.consider(law)
        return exploration

    def _draw(self) -> Sample:
        whole = self.ranking.sample
        if len(whole) <= _ROWS:
            return whole
        return whole.take(self._generator.permutation(len(whole))[:_ROWS])

    def _round(self, plan: Round) -> bool:
        """One round. True if the best law before it left a pattern, or explained little."""
        laws, best = self.ranking.laws[:6], self._best.fit
        variables = self._everything if plan.afresh else self._relevant(laws[:2])
        pattern = pattern_of([law.fit for law in laws], self._space, variables)
        patterned = pattern.is_real or independent_rows(self._best) < math.inf
        sample = self._draw()
        if len(best.sample) > 2 * _ROWS:
            patterned |= best.squares > 0.5 * best.sample.variation
            if pattern.share < 0.25 and not plan.afresh:
                sample = condensed(best, pattern.span, int(1.5 * _ROWS), self._generator)
        carried = [law.fit.model for law in laws] + self._exploration.leaders(5)
        learned = {group: None for model in carried for group in groups_of(model, self._space)}
        vocabulary = Vocabulary(
            self._space, sample, variables, plan.groups, list(learned)[:_MOST_LEARNED]
        )
        self._exploration = exploration = Exploration(vocabulary, self._budget)
        for model in carried:
            exploration.pool.consider(model)
        is_noise = not patterned and not sample.evidence and plan is not _SCHEDULE[0]
        exploration.seed(evaluate(best.model, sample.inputs) if is_noise else sample.target)
        exploration.develop(plan.allowances, self._edited[bool(sample.evidence)])
        self.confirm(8)
        return patterned

    def _relevant(self, laws: Sequence[Law]) -> tuple[int, ...]:
        """The variables of the best laws, unless the residual shows that others matter."""
        used = set().union(*(variables_of(law.fit.model) for law in laws))
        used.update(*(pair for pair in self._space.remote.items() if used.intersection(pair)))
        unused = (variable for variable in self._everything if variable not in used)
        if not used or any(_follows(laws[0].fit, variable) for variable in unused):
            return self._everything
        return tuple(sorted(used))

    def confirm(self, count: int) -> None:
        """Fit the leaders of the last round to all rows, which can also settle finer exponents."""
        self.ranking.add(self._exploration.leaders(count))
        if not self._best.is_exact:
            first, *others = (law.fit for law in self.ranking.laws[:2])
            relaxed = (edits.relaxed_model(fit, self._space, ()) for fit in (first, *others))
            self.ranking.add([*relaxed, *edits.without_each_variable(first)])


def _follows(fit: Fit, variable: int) -> bool:
    """Whether the residual, or its size, rises or falls with a variable."""
    ranks = fit.sample.inputs[variable].argsort().argsort()
    signals = fit.residual, fit.residual * np.sign(fit.prediction), np.abs(fit.residual)
    return any(np.corrcoef(ranks, signal)[0, 1] ** 2 * len(ranks) > 16 for signal in signals)
