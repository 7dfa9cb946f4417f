"""How much of a residual is not measurement noise, and how much evidence the rest carries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.fits.linearisation import Linearisation, least_squares
from eqdisc.discovery.dynamics.sides.sums import Term, adjustable

_DRIFT_LEVELS = 9
# Nats of likelihood that drift must earn, since it weakens the evidence for every term.
_DRIFT_COST = 6.0
_FEWEST_INDEPENDENT = 16.0
# No instrument or integrator is free of systematic errors of about this share of a rate. The nearer
# a residual comes to it, the larger the part of the residual that a further term must remove.
_SYSTEMATIC, _LEAST_EVIDENCE = 1e-3, 8.0


class Misfit(NamedTuple):
    """Each equation's drift, and what the whitened rows are worth.

    They count as `independent` rows, and as `evidence` rows for proposing terms.
    """

    drift: Floats
    independent: float
    evidence: float


def assess(linear: Linearisation, spare: Sequence[Term]) -> Misfit:
    """The most likely drift, judged on a fit that may also use the `spare` terms.

    They stand in for whatever the model still lacks, which would otherwise pass for drift and
    hide the evidence for the missing term.
    """
    model = linear.estimate.model
    unknown = [e for e in linear.equations if e not in linear.record.roles.given]
    factors = adjustable(term for equation in unknown for term in model[equation].terms)
    parts = [linear.sensitivities(unknown, factors)]
    # A wide system keeps the drifts that its equations had alone.
    rescanned = [] if linear.record.roles.is_wide and len(unknown) > 1 else unknown
    for equation in rescanned:
        extra = [term for term in spare if term not in model[equation].terms]
        parts.append(linear.columns(equation, extra[: linear.form.rows // 8]))
    block = np.concatenate([*parts, linear.residual[..., None]], axis=2)
    rows = linear.form.rows * len(unknown)

    def surprise(drift: Floats) -> tuple[float, Floats]:
        whitener = linear.whitener(drift)
        whitened = whitener.whiten(block)
        _, residual = least_squares(whitened[:, :-1], whitened[:, -1])
        scale = np.log((residual @ residual + linear.floor(whitener)) / rows)
        # The last summand pins the overall scale, which the likelihood leaves free.
        nats = rows / 2 * scale + np.log(whitener.deviations).sum() + max(scale, 0.0)
        return nats + _DRIFT_COST * np.count_nonzero(drift), residual

    own_rows = {equation: block[:, linear.equations.index(equation)] for equation in unknown}
    plain = {e: least_squares(own[:, :-1], own[:, -1])[1] for e, own in own_rows.items()}
    levels = {equation: _drift_levels(linear, equation, plain[equation]) for equation in rescanned}
    drift = linear.estimate.slack.drift.copy()
    drift[rescanned] = np.minimum(
        drift[rescanned], [candidates.max() for candidates in levels.values()]
    )
    best, residual = surprise(drift)
    for equation, candidates in levels.items():
        for level in candidates:
            trial = drift.copy()
            trial[equation] = level
            nats, trial_residual = surprise(trial)
            if nats < best:
                best, residual, drift = nats, trial_residual, trial
    changes = np.linalg.norm(linear.form.left @ linear.record.observed[linear.targets].T, axis=0)
    by_equation = residual.reshape(linear.residual.shape).T
    independent, evidence = 0.0, 0.0
    for equation in unknown:
        place = linear.equations.index(equation)
        scatter = float(np.linalg.norm(plain[equation]) / (changes[place] or 1.0))
        own = _independent_rows(by_equation[place])
        independent += own
        evidence += min(own, _LEAST_EVIDENCE + (scatter / _SYSTEMATIC) ** 2)
    return Misfit(drift, independent, evidence)


def _drift_levels(linear: Linearisation, equation: int, residual: Floats) -> Floats:
    """From no drift to the level at which it explains the whole residual."""
    place = linear.equations.index(equation)
    duration = linear.form.duration
    most = 2 * np.mean(residual**2 / duration)
    noise = np.median(linear.band[0, place :: len(linear.equations)] / duration)
    least = min(most, noise) * 1e-3
    return np.append(0.0, np.geomspace(least, most, _DRIFT_LEVELS) if most > 0 else [])


def _independent_rows(residual: Floats) -> float:
    """The row count, reduced where residuals follow each other or a few rows hold most of them."""
    rows, energy = len(residual), residual @ residual
    if not energy > 0:
        return rows
    residual = residual / np.sqrt(energy)
    # Each measure is first relieved of what chance gives it.
    correlation = max(residual[1:] @ residual[:-1] - 2 / np.sqrt(rows), 0.0)
    kurtosis = max(rows * np.sum(residual**4) / 3 - 5 / np.sqrt(rows), 1.0)
    effective = rows * (1 - correlation) / (1 + correlation) / kurtosis
    return float(max(effective, min(rows, _FEWEST_INDEPENDENT)))
