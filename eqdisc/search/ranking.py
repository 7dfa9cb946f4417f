"""The one score: a form's prior probability times the evidence under its own noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.estimation import Assumptions, estimate, evidence, lineariser
from eqdisc.noise import Noise, Residuals
from eqdisc.noise.residuals import ROUNDING
from eqdisc.noise.scatter import OBSERVED
from eqdisc.search.forms import FEW_ROWS, Form
from eqdisc.search.measurements import Measurements
from eqdisc.search.rounds import Candidates
from eqdisc.search.trees.sample import CONSTANT_COST, UNMEASURABLE
from eqdisc.solvers.levenberg import minimise

BREADTH = 8
"""How many known laws lead by each quick score; of free forms, half as many."""
_HOPELESS = 1.75
"""The nats behind the best, for each unit of breadth, at which a quick score rules a form out."""
_ALIKE = 2e-3
"""Two fits are one curve if they differ in all by this share of one row's variance."""
_LAST_DIGIT = 0.75
"""Rounding errs by up to half a step, and a fit to rounded values by a little more."""
_OWN_CONSTANT = 1 - 1e-6
_NOTABLE_POWER = 1.1
"""A correlated part that adds under a tenth to the variance may be chance, and is no misfit."""
_DEPARTURE_ODDS = 1.5
"""The noise model is wary of correlation, but a law of nature is seldom followed exactly."""
_TRUST_IN_MISFIT = 1 / 3
"""What the evidence between laws counts for if even the best one departs smoothly from the rows.
No spectrum describes such a departure well, so the form that happens to follow it is overrated."""


@dataclass(frozen=True, eq=False)
class Ranked:
    """A form fitted to all rows.

    Attributes:
        score: The logarithm of its posterior probability, up to a constant.
    """

    form: Form
    values: Floats
    fit: Residuals
    noise: Noise
    score: float = -math.inf

    @property
    def errors(self) -> Floats:
        """On the rows that were not set aside."""
        return (self.fit.observed - self.fit.prediction)[self.noise.keeps(self.fit.numbers)]

    @property
    def departs(self) -> bool:
        """Whether a notable part of its error is smooth."""
        return bool(self.noise.correlation and self.noise.correlation.mean_power > _NOTABLE_POWER)

    @property
    def is_exact(self) -> bool:
        return self.noise.weighed(self.fit).is_exact

    @property
    def is_unrounded(self) -> bool:
        """Whether it is exact on so many values that they are whole numbers, not rounded ones."""
        # A spike can be exact on a row that flickers, by spending its constants on that alone.
        if self.noise.aside or not self.is_exact or self.fit.highest_leverage > _OWN_CONSTANT:
            return False
        return len(np.unique(self.fit.observed)) >= 2 * self.form.size


def rank(
    candidates: Candidates, rows: Measurements, assumptions: Assumptions, breadth: int = BREADTH
) -> list[Ranked]:
    """The distinct curves among the leading candidates, best first. The mean is always one."""
    curves: list[list[Ranked]] = []
    with np.errstate(all="ignore"):
        for form in _leaders(candidates.forms, breadth):
            if (fitted := _fitted(form, rows, candidates.noise)) is None:
                continue
            alike = next((curve for curve in curves if _are_alike(curve[0], fitted)), None)
            if alike is None:
                curves.append([fitted])
            else:
                alike.append(fitted)
        ranked = [_scored(curve, rows, assumptions) for curve in curves]
    ranked = [own for own in ranked if math.isfinite(own.score) or not own.form.variables]
    if any(own.is_exact and own.form.variables and not own.noise.aside for own in ranked):
        # Over many decades float64 is too coarse to show how much better than noise that is.
        ranked = [own if own.form.variables else replace(own, score=-math.inf) for own in ranked]
    ranked = _without_fits_to_rounding(ranked, rows.sample.resolution)
    return sorted(tempered(ranked), key=lambda own: round(-own.score, 6))


def tempered(ranked: list[Ranked], is_misfit: bool = False) -> list[Ranked]:
    best = max(ranked, key=lambda own: round(own.score, 6))
    if not ((is_misfit or best.departs) and best.form.variables):
        return ranked
    # A free form that leaves a pattern has no claim to be a law, so it pays its price twice.
    prices = [own.form.nats * (1 if own.form.law or not own.departs else 2) for own in ranked]
    scores = [
        _TRUST_IN_MISFIT * (own.score + own.form.nats) - price - CONSTANT_COST * own.form.size
        for own, price in zip(ranked, prices, strict=True)
    ]
    # Whether there is a law at all is still judged at full strength.
    shift = best.score - max(s for s, own in zip(scores, ranked, strict=True) if own.form.variables)
    return [
        replace(own, score=score + shift) if own.form.variables else own
        for score, own in zip(scores, ranked, strict=True)
    ]


def shares_of(scores: Sequence[float]) -> Floats:
    return np.asarray(np.exp(np.array(scores) - logsumexp(scores)))


def _leaders(forms: Sequence[Form], breadth: int) -> list[Form]:
    chosen = {id(form): form for form in forms if not form.variables}
    for rows in (FEW_ROWS / 3, FEW_ROWS, math.inf):
        lengths = {id(form): round(form.length(rows), 6) for form in forms}
        limit = min(lengths.values()) + _HOPELESS * breadth
        ordered = sorted(forms, key=lambda form: lengths[id(form)])
        known, free = (
            [form for form in ordered if bool(form.law) == is_known] for is_known in (1, 0)
        )
        chosen |= {id(form): form for form in ordered[:2]}
        for form in (*known[:breadth], *free[: breadth // 2]):
            if lengths[id(form)] < limit:
                chosen[id(form)] = form
    return list(chosen.values())


def _fitted(form: Form, rows: Measurements, noise: Noise) -> Ranked | None:
    """Under the weights that all candidates share. A free form was fitted to all rows already."""
    fit = rows.problem(form.model, form.start).residuals(form.start)
    if not np.isfinite(fit.prediction[noise.keeps(fit.numbers)]).all():
        return None
    ranked = Ranked(form, form.start, fit, noise)
    return _refitted(ranked, rows, noise) if form.law else ranked


def _refitted(ranked: Ranked, rows: Measurements, noise: Noise) -> Ranked:
    """Under diagonal weights; the evidence allows for what a correlation would change."""
    problem = rows.problem(ranked.form.model, ranked.values)
    weights = replace(noise, correlation=None).whitener(ranked.fit)
    found = minimise(
        lineariser(problem.observation, weights),
        ranked.values[None],
        problem.observation.unknowns,
        steps=30,
        tolerance=_ALIKE / 10 / len(ranked.fit),
    )
    return Ranked(ranked.form, found.points[0], problem.residuals(found.points[0]), noise)


def _are_alike(first: Ranked, second: Ranked) -> bool:
    own, other = (each.noise.weighed(each.fit) for each in (first, second))
    if own.is_exact or other.is_exact:
        return own.is_exact and other.is_exact
    difference = own.weighted(own.prediction - other.prediction)
    return bool(difference @ difference <= _ALIKE * (own.raw @ own.raw) / len(own))


def _scored(curve: Sequence[Ranked], rows: Measurements, assumptions: Assumptions) -> Ranked:
    """Forms that give one curve pool their probability, and a known law speaks for them."""
    scored = [
        replace(own, score=_score(own, 0.0 if own.is_unrounded else rows.sample.resolution))
        for own in _under_own_noise(curve, rows, assumptions)
    ]
    scored = [own for own in scored if math.isfinite(own.score)]
    if not scored:
        return curve[0]
    fewest = max(scored, key=lambda own: round(own.score, 6)).form.size
    best = max(
        scored, key=lambda own: (own.form.size <= fewest, bool(own.form.law), round(own.score, 6))
    )
    return replace(best, score=float(logsumexp([own.score for own in scored])))


def _under_own_noise(
    curve: Sequence[Ranked], rows: Measurements, assumptions: Assumptions
) -> Iterator[Ranked]:
    if assumptions.loss == "squared" and not assumptions.input_deviations:
        simplest = min(curve, key=lambda own: own.form.size)
        noise = assumptions.noise_of(simplest.fit, simplest.noise)
        if noise.aside != simplest.noise.aside or (noise.scatter and not simplest.noise.scatter):
            curve = [_refitted(own, rows, noise) for own in curve]
            simplest = min(curve, key=lambda own: own.form.size)
            noise = assumptions.noise_of(simplest.fit, noise)
            if noise.scatter and noise.scatter.along == OBSERVED:
                noise = assumptions.noise_of(simplest.fit, noise)
        yield from (replace(own, noise=noise) for own in curve)
        return
    for own in curve:
        try:
            found = estimate(rows.problem(own.form.model, own.values), assumptions)
        except EqdiscError:
            continue
        yield Ranked(own.form, found.values, found.residuals, found.noise)


def _score(ranked: Ranked, step: float) -> float:
    form = ranked.form
    widths, surprise = form.prior_at(ranked.values)
    if not math.isfinite(surprise):
        return -math.inf
    found = evidence(ranked.fit, ranked.noise, widths, step)
    if not form.variables:
        found = max(found, _as_lopsided_noise(ranked.fit.observed))
    # A correlated part can absorb any smooth misfit, but a small one is likelier than a large one.
    least = step / math.sqrt(12) + ROUNDING * np.std(ranked.fit.observed)
    error = max(np.sqrt(np.mean(ranked.errors**2)), least)
    found -= math.log(error + 1e-300)
    found += _DEPARTURE_ODDS * ranked.departs
    return float(found - surprise - form.nats - CONSTANT_COST * form.size)


def _as_lopsided_noise(observed: Floats) -> float:
    """The evidence that the target is only heavy-tailed noise, which a law could chase."""
    rows, deviations = len(observed), np.abs(observed - np.median(observed))
    width = np.median(deviations) or deviations.mean()
    lengths = [
        rows * np.log(2 * math.e * deviations.mean()),
        np.log(math.pi * width * (1 + (deviations / width) ** 2)).sum(),
    ]
    if observed.min() > 0 or observed.max() < 0:
        logs = np.log(np.abs(observed))
        lengths.append(rows / 2 * np.log(math.tau * math.e * logs.var()) + logs.sum())
    # Their place and width cost what those of Gaussian noise do, and the choice of kind a nat.
    return float(np.nan_to_num(-min(lengths) - math.log(rows) - 1.0, nan=-np.inf, posinf=-np.inf))


def _without_fits_to_rounding(ranked: list[Ranked], step: float) -> list[Ranked]:
    """Once a law gives every measured digit, further constants only follow the rounding."""
    observed = ranked[0].fit.observed

    def is_enough(own: Ranked) -> bool:
        errors = np.abs(own.errors)
        if not own.noise.aside and errors.max() < _LAST_DIGIT * step:
            return True
        is_close = np.sqrt(np.mean(errors**2)) < UNMEASURABLE * observed.std()
        return bool(
            is_close and np.median(errors) < 10 * UNMEASURABLE * np.median(np.abs(observed))
        )

    fewest = min((own.form.size for own in ranked if is_enough(own)), default=math.inf)
    return [own for own in ranked if own.form.size <= fewest or (step and own.is_unrounded)]
