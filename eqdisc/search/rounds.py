"""Gathers the candidates: rounds of seeding, editing and confirming free forms, and known laws.

Each round works on a few hundred rows and ends by fitting its best candidates to all of them. The
effort is counted in work and not in seconds, so the same data always give the same answer.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from eqdisc.estimation import Assumptions
from eqdisc.noise import Growth, Noise, suspects
from eqdisc.noise.scatter import OBSERVED
from eqdisc.search.budget import Budget, OutOfTime, OutOfWork
from eqdisc.search.forms import FEW_ROWS, Form
from eqdisc.search.measurements import Measurements
from eqdisc.search.proposals import edits, seeds
from eqdisc.search.proposals.condensing import condensed, pattern_of
from eqdisc.search.proposals.exploration import Exploration, is_conclusive
from eqdisc.search.proposals.known import known_fits, likely_inputs, price_of
from eqdisc.search.proposals.rewrites import resummed
from eqdisc.search.proposals.vocabulary import Vocabulary, groups_of
from eqdisc.search.shortlist import Leader, Shortlist
from eqdisc.search.trees.refine import TreeFit, refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import evaluate, variables_of

_ROWS = 256
_MOST_ROUNDS = 6
_WORK = 46_000
"""In units of about what it takes to fit one term."""
_MOST_LEARNED = 16
_SHORT_LAW = 22.0
_MOSTLY_MISFIT = 30.0
"""A known law ends the search, unless its smooth error has this many times the noise's variance."""
_TELLING = 1e-6
"""The square of the share of its spread to which all rows together must fix the target."""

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
    known_laws: bool = True
    assumptions: Assumptions = field(default_factory=Assumptions)
    on_progress: Callable[[float], None] = lambda share: None


class Candidates(NamedTuple):
    """The forms worth ranking, and the noise under which they were fitted."""

    forms: list[Form]
    noise: Noise
    stopped_by: Stop | None


def propose(space: Space, rows: Measurements, settings: Settings) -> Candidates:
    """Search until a law is exact, or nothing improves, or the effort or the time is spent."""
    stopped_by: Stop | None = None
    with np.errstate(all="ignore"):
        search = _Search(space, rows, settings)
        try:
            search.run()
        except OutOfWork:
            search.confirm(8)
        except (OutOfTime, KeyboardInterrupt) as reason:
            search.confirm(2)
            stopped_by = "time" if isinstance(reason, OutOfTime) else "interrupt"
        if not stopped_by:
            search.try_known_laws()
    return Candidates([*search.known, *search.free_forms()], search.noise, stopped_by)


class _Search:
    def __init__(self, space: Space, rows: Measurements, settings: Settings) -> None:
        self._space, self._rows, self._settings = space, rows, settings
        self._budget = Budget(settings.effort * _WORK, settings.time_limit)
        self._generator = np.random.default_rng(settings.seed)
        self._everything = tuple(range(len(rows.sample.inputs)))
        self._edited: dict[bool, set[str]] = {False: set(), True: set()}
        """The shapes already edited, on raw and on condensed samples."""
        self._tried: tuple[object, ...] = ()
        self.known: list[Form] = []
        self._known_leader: Form | None = None
        self.noise, assumptions = Noise(), settings.assumptions
        if assumptions.sets_aside and assumptions.errors != "classical":
            bare = rows.bare()
            self.noise = Noise(aside=tuple(bare.numbers[suspects(bare)].tolist()))
        self._shortlist = Shortlist(space, rows.sample.take(self.noise.keeps(rows.numbers)))
        self._exploration = self._power_law()

    def run(self) -> None:
        self.confirm(4)
        plans = itertools.chain(_SCHEDULE, itertools.cycle(_SCHEDULE[-2:]))
        rounds, unchanged = math.ceil(self._settings.effort * _MOST_ROUNDS), 0
        for number, plan in enumerate(itertools.islice(plans, rounds)):
            before = self._best.candidate
            if self._best.is_exact and (unchanged or is_conclusive(before, self._sample)):
                return
            if number + 1 >= self._settings.effort and self._leaves_only_noise():
                return
            patterned = self._round(plan)
            self.try_known_laws()
            self._settings.on_progress(self._budget.share_spent)
            correlation = self.noise.correlation
            is_misfit = correlation is not None and correlation.mean_power > _MOSTLY_MISFIT
            # Rows that the known laws did not see may still show a weak term.
            is_settled = self._known_leader and not is_misfit and len(self._sample) <= 2 * _ROWS
            if is_settled and number + 1 >= self._settings.effort:
                return
            unchanged = unchanged + 1 if self._best.candidate.shape == before.shape else 0
            patience = self._settings.effort * (1 if before.size < _SHORT_LAW else 2)
            if number and not patterned and unchanged >= patience:
                return

    def _leaves_only_noise(self) -> bool:
        """Whether the best form is short, and rows are so many and precise as to show any flaw."""
        fit = self._best.fit
        is_telling = fit.squares < _TELLING * len(fit.sample) * fit.sample.variation
        # A few terms of a series can fit as well as the law, so a sum must stand a further round.
        is_short = self._best.candidate.size < 2 * _SHORT_LAW and len(fit.model) < 3
        if not (is_telling and is_short) or self.noise.correlation:
            return False
        fits = [leader.fit for leader in self._shortlist.leaders[:6]]
        return not pattern_of(fits, sorted(variables_of(fit.model))).is_suspected

    def free_forms(self) -> list[Form]:
        return [Form(own.fit, own.nats, own.has_pole) for own in self._shortlist.leaders]

    @property
    def _best(self) -> Leader:
        return self._shortlist.leaders[0]

    @property
    def _sample(self) -> Sample:
        return self._shortlist.sample

    def try_known_laws(self) -> None:
        """Screen them, unless that was done for these inputs and under this noise."""
        models = [leader.fit.model for leader in self._shortlist.leaders]
        inputs = likely_inputs(self._space, self._sample, models)
        is_level = self._best.is_exact and not variables_of(self._best.fit.model)
        if not self._settings.known_laws or is_level or self._tried == (inputs, self._sample):
            return
        self._tried, sample = (inputs, self._sample), self._draw(2 * _ROWS)
        fits = known_fits(self._space, sample, inputs)
        self.known = [Form(fit, price_of(fit, self._space)) for fit in fits]
        self._known_leader, free = None, refine(self._best.fit.model, sample)
        if self.known and free:
            leader = min(self.known, key=Form.length)
            # Free forms have had far more tries at the scatter of a few rows.
            if leader.length() < Form(free, self._best.nats).length():
                self._known_leader = leader
                self._reweigh(leader)
            self._ask_a_plainer_form(self.known)

    def _ask_a_plainer_form(self, forms: list[Form]) -> None:
        """The best may have grown a term to reach an outlier, which a plainer one would show."""
        plain = min(forms, key=lambda form: form.length(FEW_ROWS))
        if plain.variables and plain.size < min(forms, key=Form.length).size:
            self._reweigh(plain, only_outliers=True)

    def _reweigh(self, form: Form, only_outliers: bool = False) -> None:
        """Take the outliers and the scatter from the residuals of a form."""
        fit = self._rows.problem(form.model, form.start).residuals(form.start)
        found = self._settings.assumptions.noise_of(fit, self.noise)
        # A poor form may take back a wild row, so none comes back before the final ranking.
        aside = tuple(sorted({*self.noise.aside, *found.aside}))
        if only_outliers and aside == self.noise.aside:
            return
        # Scatter that follows an input is as often the misfit of an unfinished form.
        scatter = found.scatter if isinstance(found.scatter, Growth) else None
        errors = np.abs(fit.observed - fit.prediction)
        is_lost = np.median(errors - np.abs(fit.observed) / 3) > 0
        if is_lost and self._spans_decades and not 3 * errors.std() < fit.observed.std():
            small, middle = np.quantile(np.abs(fit.observed), [0.1, 0.5]).tolist()
            # A form that misses most rows cannot say which are quiet, nor which are wild.
            scatter, aside = Growth(small / 10, middle, along=OBSERVED), self.noise.aside
        noise = replace(found, aside=aside, scatter=scatter)
        sample = self._rows.weighted(noise, fit)
        is_same = aside == self.noise.aside and np.allclose(
            sample.weights, self._sample.weights, rtol=0.3, atol=0.0
        )
        self.noise = noise
        if not is_same and np.isfinite(sample.weights).all():
            models = [leader.fit.model for leader in self._shortlist.leaders]
            self._shortlist = Shortlist(self._space, sample)
            self._shortlist.add(models)

    def _power_law(self) -> Exploration:
        """The first candidate, which also gives the first estimate of the scatter."""
        sample = self._draw(_ROWS)
        has_one_sign = np.ptp(np.sign(sample.target)) == 0 and self._rows.roots is None
        if sample.target.all() and (has_one_sign or self._spans_decades):
            sample = replace(sample, weights=1 / np.abs(sample.target))
        law = seeds.power_law(Vocabulary(self._space, sample, self._everything, 0), sample.target)
        if (fit := refine(law, sample, steps=0)) and fit.squares > sample.rounding:
            self._reweigh(Form(fit, 0.0))
        vocabulary = Vocabulary(self._space, self._draw(_ROWS), self._everything, 0)
        exploration = Exploration(vocabulary, Budget())
        exploration.pool.consider(law)
        return exploration

    @cached_property
    def _spans_decades(self) -> bool:
        """On both sides of its median size, which rows lost in even noise do not."""
        small, middle, large = np.quantile(np.abs(self._rows.observed), [0.1, 0.5, 0.9]).tolist()
        return self._rows.roots is None and 0 < 100 * small < 10 * middle < large

    def _draw(self, count: int) -> Sample:
        whole = self._sample
        if len(whole) <= count:
            return whole
        return whole.take(self._generator.permutation(len(whole))[:count])

    def _round(self, plan: Round) -> bool:
        """One round. True if the best law before it left a pattern, or explained little."""
        fits, best = [leader.fit for leader in self._shortlist.leaders[:6]], self._best.fit
        variables = self._everything if plan.afresh else self._relevant(fits[:2])
        pattern = pattern_of(fits, variables)
        patterned = pattern.is_real or self.noise.correlation is not None
        sample = self._draw(_ROWS)
        if len(best.sample) > 2 * _ROWS:
            patterned |= best.squares > 0.5 * best.sample.variation
            if pattern.share < 0.25 and not plan.afresh:
                sample = condensed(best, pattern.span, int(1.5 * _ROWS), self._generator)
        carried = [fit.model for fit in fits] + self._exploration.leaders(5)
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
        aside = self.noise.aside
        self.confirm(8)
        return patterned or aside != self.noise.aside

    def _relevant(self, fits: list[TreeFit]) -> tuple[int, ...]:
        """The variables of the best laws, unless the residual shows that others matter."""
        used = set().union(*(variables_of(fit.model) for fit in fits))
        used.update(*(pair for pair in self._space.remote.items() if used.intersection(pair)))
        unused = (variable for variable in self._everything if variable not in used)
        if not used or any(_follows(fits[0], variable) for variable in unused):
            return self._everything
        return tuple(sorted(used))

    def confirm(self, count: int) -> None:
        """Fit the leaders of the last round to all rows, which can also settle finer exponents."""
        before = self._shortlist.leaders[:1]
        self._shortlist.add(self._exploration.leaders(count))
        if closed := list(resummed(self._best.fit.model)):
            self._shortlist.add(closed)
        if self._best.is_exact or (before and before[0] is self._best):
            return
        first, *others = (leader.fit for leader in self._shortlist.leaders[:2])
        relaxed = (edits.relaxed_model(fit, self._space, ()) for fit in (first, *others))
        sample = self._draw(2 * _ROWS)
        own = Vocabulary(self._space, sample, tuple(sorted(variables_of(first.model))), 0)
        powers = seeds.power_law(own, evaluate(first.model, sample.inputs))
        self._shortlist.add([*relaxed, powers, *edits.without_each_variable(first)])
        if not self._best.is_exact:
            self._reweigh(Form(self._best.fit, 0.0))
            self._ask_a_plainer_form(self.free_forms())


def _follows(fit: TreeFit, variable: int) -> bool:
    """Whether the residual, or its size, rises or falls with a variable."""
    ranks = fit.sample.inputs[variable].argsort().argsort()
    signals = fit.residual, fit.residual * np.sign(fit.prediction), np.abs(fit.residual)
    return any(np.corrcoef(ranks, signal)[0, 1] ** 2 * len(ranks) > 16 for signal in signals)
