"""The one ranking: candidates fitted to all rows and ordered by description length."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.budget import Budget
from eqdisc.search.proposals.condensing import ADDITIVE, scatter_floor, scatter_weights
from eqdisc.search.proposals.pool import Candidate, Pool
from eqdisc.search.trees.gaps import Gaps, is_aliased
from eqdisc.search.trees.numbers import plain_coefficients
from eqdisc.search.trees.refine import Fit, refine
from eqdisc.search.trees.sample import Sample
from eqdisc.search.trees.space import Space
from eqdisc.search.trees.tree import Sum, Term, evaluate, is_rational, variables_of

_KEPT = 10
_FEW_ROWS = 25
_OFFSET_ALLOWANCE = 4.0
_RELEVANCE_COST = 2.0
"""For each column used. A column that hardly varies could otherwise stand in for a constant."""
_MOST_OUTLIERS = 200
_LAST_DIGIT, _FEWEST_STEPS = 0.75, 20
"""Rounding errs by up to half a step, and a fit to rounded values by a little more."""
_RUNAWAY = 1e150
"""A constant that has run off so far, as c can in log(c*x), has no variance in float64."""
_CHANCE_MARGIN = 0.7
_FEWEST_INDEPENDENT_ROWS = 6.0


class Law(NamedTuple):
    fit: Fit
    candidate: Candidate
    saving: float
    """The nats saved by coefficients that are plain numbers, and by setting outliers apart."""

    def length(self, evidence: float = math.inf) -> float:
        """The description length in nats, if no more than `evidence` rows are independent."""
        if evidence < len(self.fit.sample):
            return self.tempered_length(evidence)
        nats, constants = self.candidate.complexity
        nats += _RELEVANCE_COST * len(variables_of(self.candidate.model))
        # On few rows a systematic error looks like one more term, so structure counts extra there.
        # An offset is the exception: it is what most instruments add.
        has_offset = len(self.fit.model) > 1 and not self.fit.model[0].factors
        caution = _FEW_ROWS / (_FEW_ROWS + len(self.fit.sample))
        nats += caution * (nats - _OFFSET_ALLOWANCE * has_offset)
        return nats + self.fit.sample.length(self.fit.squares, constants) - self.saving

    def tempered_length(self, evidence: float) -> float:
        return self.candidate.tempered_length(evidence, self.fit.sample.rounding)

    @property
    def constants(self) -> int:
        return self.candidate.complexity.constants

    @property
    def is_exact(self) -> bool:
        return self.fit.squares <= self.fit.sample.rounding


class Ranking:
    """The best laws so far, and the accuracy-against-size front, under the likeliest scatter."""

    def __init__(self, space: Space, sample: Sample, known_weights: bool) -> None:
        self.sample = sample
        self.floor = ADDITIVE
        self.laws: list[Law] = []
        self.singular: Law | None = None
        """A law that would be the best, but for a pole or a gap among the data."""
        self._space, self._known_weights = space, known_weights
        self._gaps = Gaps(sample)

    def weigh(self, prediction: Floats) -> bool:
        """Weight the rows by the scatter about `prediction`. False if that changes little."""
        if self._known_weights or not np.isfinite(prediction).all():
            return False
        floor = scatter_floor(self.sample.target, prediction)
        weights = scatter_weights(prediction, floor)
        if np.allclose(weights, self.sample.weights, rtol=0.2):
            return False
        self.floor, self.sample = floor, replace(self.sample, weights=weights)
        return True

    def weighted(self, sample: Sample, model: Sum) -> Sample:
        """Other rows, under the scatter that was found for these."""
        if self.floor == ADDITIVE:
            return sample
        prediction = evaluate(model, sample.inputs)
        known = np.isfinite(prediction) & (np.hypot(prediction, self.floor) > 0)
        prediction[~known] = np.median(prediction[known])
        return replace(sample, weights=scatter_weights(prediction, self.floor))

    def add(self, models: Iterable[Sum]) -> None:
        self._rank(models)
        if not self.laws[0].is_exact and self.weigh(self.laws[0].fit.prediction):
            earlier, self.laws = [*self.laws, *filter(None, [self.singular])], []
            self.singular = None
            self._rank(law.fit.model for law in earlier)

    def _rank(self, models: Iterable[Sum]) -> None:
        pool = Pool(self._space, self.sample, Budget(), final=True)
        for earlier in self.laws:
            pool.adopt(earlier.candidate)
        for model in ((Term(),), *models):
            pool.consider(model)
        known = {id(law.candidate): law for law in self.laws}
        sound: list[Law] = []
        for candidate in _worth_keeping(pool.ranked(), 3 * _KEPT):
            law = known.get(id(candidate)) or self._law(candidate)
            if law and (id(candidate) in known or self._gaps.are_clear_for(candidate.model)):
                sound.append(law)
            elif law and not (self.singular and self.singular.length() < law.length()):
                self.singular = law
        sound = sorted(_without_fits_to_rounding(sound), key=lambda law: round(law.length(), 6))
        kept = set(map(id, _worth_keeping([law.candidate for law in sound], _KEPT)))
        self.laws = [law for law in sound if id(law.candidate) in kept]

    def _law(self, candidate: Candidate) -> Law | None:
        fit = refine(candidate.model, self.sample, steps=0)
        if fit is None or np.abs(fit.values).max(initial=0.0) > _RUNAWAY:
            return None
        if is_aliased(fit.model, self.sample):
            return None
        plain = sum(match.saving for match in plain_coefficients(fit, self._space))
        return Law(fit, candidate, plain + _outlier_saving(fit))


def _outlier_saving(fit: Fit) -> float:
    """The nats saved by describing the wildest rows one by one, as if each had its own constant.

    A term that serves only to reach an outlier costs more than that, and so is not chosen.
    """
    sample, constants = fit.sample, len(fit.values)
    if fit.squares <= sample.rounding:
        return 0.0
    most = min((len(sample) - constants) // 10, _MOST_OUTLIERS)
    left = fit.squares - np.cumsum(np.sort(fit.residual**2)[::-1][:most])
    choices = [*enumerate(left[left > 1e-6 * fit.squares].tolist(), start=1)]
    lengths = [
        sample.length(squares, constants + count) + count * (math.log(len(sample) / count) + 3)
        for count, squares in [*choices, (1, _without_worst_row(fit))]
    ]
    return max(sample.length(fit.squares, constants) - min(lengths), 0.0)


def _without_worst_row(fit: Fit) -> float:
    """The sum of squares once a row that holds most of it no longer drags the constants."""
    worst = int(np.abs(fit.residual).argmax())
    if fit.residual[worst] ** 2 < fit.squares / 2 or len(fit.sample) < len(fit.values) + 8:
        return fit.squares
    others = refine(fit.model, fit.sample.take(np.arange(len(fit.sample)) != worst))
    return others.squares if others else fit.squares


def _without_fits_to_rounding(laws: Sequence[Law]) -> list[Law]:
    """Once a law gives every recorded digit, further constants could only follow the rounding.

    An exact ratio of polynomials is spared, as its table holds whole numbers and not rounded ones.
    """
    sample = laws[0].fit.sample
    if np.ptp(sample.target) < _FEWEST_STEPS * sample.resolution:
        return list(laws)
    within = _LAST_DIGIT * sample.resolution * sample.weights
    enough = [law.constants for law in laws if (np.abs(law.fit.residual) < within).all()]
    return [
        law
        for law in laws
        if law.constants <= min(enough, default=math.inf)
        or (law.is_exact and is_rational(law.fit.model))
    ]


def _worth_keeping(ranked: Sequence[Candidate], count: int) -> list[Candidate]:
    """The first few, the constant, the front, and the front of the rational candidates."""
    rational = [candidate for candidate in ranked if is_rational(candidate.model)]
    return [
        candidate
        for place, candidate in enumerate(ranked)
        if place < count
        or not variables_of(candidate.model)
        or _is_on_front(candidate, rational if is_rational(candidate.model) else ranked)
    ]


def _is_on_front(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    return not any(o.size < candidate.size and o.squares < candidate.squares for o in others)


def front(laws: Sequence[Law]) -> list[Law]:
    """The laws that no other beats in both size and accuracy."""
    candidates = [law.candidate for law in laws]
    return [law for law in laws if _is_on_front(law.candidate, candidates)]


def independent_rows(law: Law) -> float:
    """How many rows' worth of evidence the residuals hold, if neighbours err alike.

    A residual that is misfit or drift, and not noise, does not average out. Counting every row as
    evidence would then buy correction after correction.
    """
    residual, rows = law.fit.residual, len(law.fit.residual)
    if law.is_exact:
        return math.inf
    ordered = residual[law.fit.sample.inputs.argsort(axis=1, kind="stable")]
    agreement = float((ordered[:, 1:] * ordered[:, :-1]).sum(axis=1).max()) / law.fit.squares
    if agreement < max(2.5 / math.sqrt(rows), 0.3):
        return math.inf
    return max(rows * (1 - agreement) / (1 + agreement), _FEWEST_INDEPENDENT_ROWS)


def beats_chance(law: Law) -> bool:
    """Whether the law describes the target more briefly than noise of any common kind would."""
    sample = law.fit.sample
    target, rows = sample.target / (np.abs(sample.target).max() or 1.0), len(sample)
    if not variables_of(law.fit.model):
        return False
    if law.is_exact:
        return True

    def gaussian(deviations: Floats) -> float:
        return 0.5 * rows * math.log(2 * math.pi * math.e * np.mean(deviations**2) + 1e-300)

    deviations = np.abs(target - np.median(target))
    laplace = rows * math.log(2 * math.e * deviations.mean() + 1e-300)
    width = np.median(deviations) or deviations.mean()
    cauchy = float(np.log(math.pi * width * (1 + (deviations / width) ** 2)).sum())
    noises = [gaussian(target - target.mean()), laplace + 1.0, cauchy + 1.0]
    if target.min() > 0 or target.max() < 0:
        logs = np.log(np.abs(target))
        noises.append(gaussian(logs - logs.mean()) + logs.sum() + 1.0)
    own = gaussian(law.fit.residual / np.abs(sample.target).max()) - np.log(sample.weights).sum()
    nats, constants = law.candidate.complexity
    gain = (min(noises) - own) * (rows - constants) / rows
    return bool(gain > nats + (constants - 1) * (1 + 0.5 * math.log(rows)) + _CHANCE_MARGIN)
