"""`estimate`: the constants of any observation, with their noise, covariance and evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.errors import EqdiscError
from eqdisc.estimation.covariance import Covariance
from eqdisc.estimation.evidence import evidence
from eqdisc.estimation.jumps import jump_errors
from eqdisc.estimation.problem import Estimation, Optimum
from eqdisc.estimation.settling import settle
from eqdisc.estimation.starts import best_constants
from eqdisc.estimation.trial import Assumptions
from eqdisc.noise import Curve, Nearest, Noise, Residuals, Uncertainty, Whitener
from eqdisc.noise.residuals import ROUNDING
from eqdisc.observation import RowObservation
from eqdisc.solvers.inference import Directions


def estimate(problem: Estimation, assumptions: Assumptions | None = None) -> "Fit":
    """Fit the constants and the noise together.

    >>> import sympy as sp
    >>> from eqdisc.model import Model
    >>> a, k, t = sp.symbols("a k t")
    >>> times = np.linspace(0, 5, 20)
    >>> rows = RowObservation(Model(a * sp.exp(-k * t), ("a", "k")), {"t": times}, 2 / 3**times)
    >>> estimate(Estimation(rows, start=np.full(2, np.nan))).values.round(4).tolist()
    [2.0, 1.0986]
    """
    assumptions = assumptions or Assumptions()
    first = best_constants(problem, Whitener(problem.observation.roots))
    if first.cost == np.inf:
        raise EqdiscError("The model is undefined at its starting values. Give others.")
    found = settle(_Attempt(problem, first), assumptions)
    [noise], [applied] = found.noises, found.applied
    optimum = found.trial.optimum._replace(
        converged=found.converged and found.trial.optimum.converged
    )
    fit = Fit(problem, assumptions, optimum, noise, applied)
    vars(fit)["residuals"] = found.trial.residuals[0]  # Already worked out.
    return fit


@dataclass(frozen=True, eq=False)
class Fit:
    """The constants of one observation, and how well they are known.

    Attributes:
        noise: What the residuals show.
        applied: The part of it that the constants were fitted under.
    """

    problem: Estimation
    assumptions: Assumptions
    optimum: Optimum
    noise: Noise
    applied: Noise

    @property
    def values(self) -> Floats:
        return self.optimum.values

    @cached_property
    def residuals(self) -> Residuals:
        """On every row, including those set aside."""
        return _Attempt(self.problem, self.optimum, self.applied.nearest).residuals[0]

    @cached_property
    def constraint_cost(self) -> float:
        """The squared error, over that of the nearest optimum without bounds or restrictions."""
        problem = replace(about(self.problem, self.applied.nearest), restrictions=())
        unbounded = np.full(len(self.values), np.inf)
        unknowns = replace(problem.observation.unknowns, lower=-unbounded, upper=unbounded)
        free = problem.refined(self.whitener, self.values, unknowns).cost
        target = self.whitener(self.residuals.observed)
        rounding = ROUNDING**2 * float(target @ target) + 1e-300
        return (self.optimum.cost + rounding) / (free + rounding)

    @cached_property
    def evidence(self) -> float:
        return evidence(self.residuals, self.noise)

    @cached_property
    def is_at_bound(self) -> Flags:
        unknowns = self.problem.observation.unknowns
        return (self.values <= unknowns.lower) | (self.values >= unknowns.upper)

    @cached_property
    def whitener(self) -> Whitener:
        return self.applied.whitener(self.residuals)

    @cached_property
    def directions(self) -> Directions:
        """The ways in which the constants can move, with binding constraints and steps held."""
        is_held = self.is_at_bound.copy()
        is_held[list(self._jump_errors)] = True
        held = np.eye(len(self.values))[is_held]
        if self.problem.restrictions:
            held = np.vstack([held, self.problem.limits(self.values).binding(self.values)])
        if not held.size and self.applied.correlation is None:
            return self.applied.weighed(self.residuals).directions
        return Directions([self.whitener(self.residuals.slopes).T], fixed=held)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of the linearised model."""
        fit, rows = self.residuals, len(self.residuals) - len(self.applied.aside)
        is_declared = self.applied.declared(fit).is_declared
        found = Covariance(
            self.directions,
            [self.noise],
            [self.applied],
            self.assumptions,
            rows,
            is_declared,
            highest_leverage=fit.highest_leverage if self.noise.scatter else 0.0,
        ).of(fit)
        factor = found.factor
        for position, error in self._jump_errors.items():
            factor = np.column_stack([factor, error * (np.arange(len(factor)) == position)])
        return replace(found, factor=factor)

    @cached_property
    def _jump_errors(self) -> dict[int, float]:
        variance = self.optimum.cost / max(len(self.residuals) - len(self.values), 1)
        slopes = self.residuals.slopes
        return dict(jump_errors(self.problem, self.whitener, self.values, slopes, variance))


@dataclass(frozen=True, eq=False)
class _Attempt:
    """See ``Trial``."""

    problem: Estimation
    optimum: Optimum
    nearest: Nearest | None = None
    form = None
    cost = 0.0

    @cached_property
    def residuals(self) -> list[Residuals]:
        return [about(self.problem, self.nearest).residuals(self.optimum.values)]

    def under(self, noises: Sequence[Noise], afresh: bool) -> "_Attempt":
        [noise] = noises
        problem, whitener = about(self.problem, noise.nearest), noise.whitener(self.residuals[0])
        optimum = problem.refined(whitener, self.optimum.values)._replace(
            better=self.optimum.better
        )
        if afresh and noise.aside and noise.nearest is None:
            # Wild rows may have led the first search astray.
            anew = best_constants(problem, whitener)
            if anew.cost <= optimum.cost * (1 + 1e-6) or anew.better is not None:
                optimum = anew
        if optimum.cost == np.inf:
            raise EqdiscError("The model is undefined within the errors of its inputs.")
        return _Attempt(self.problem, optimum, noise.nearest)

    def curve(self, response: int) -> Curve:
        rows = self.problem.observation
        assert isinstance(rows, RowObservation), "Only rows have inputs that can be moved."
        return curve_of(rows, self.optimum.values)

    def spectra(self, response: int) -> None:
        return None


def curve_of(rows: RowObservation, values: Floats) -> Curve:
    """At one value of each constant, or at Floats[constant, row]."""
    constants = {**rows.model.given, **dict(zip(rows.model.constants, values, strict=True))}

    def curve(shifts: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        named = {**constants, **_shifted(rows.inputs, shifts)}
        value, slopes = rows.curve(named, tuple(shifts), rows.observed, slice(None))
        table = np.array(np.broadcast_arrays(rows.observed, value, *slopes))
        return table[1], table[2:]

    return curve


def about(problem: Estimation, nearest: Nearest | None) -> Estimation:
    """The problem with each row's model replaced by its tangent at the nearest point."""
    rows = problem.observation
    if nearest is None or not isinstance(rows, RowObservation):
        return problem
    moved = replace(rows, inputs=_shifted(rows.inputs, nearest.shifts), offsets=nearest.offsets)
    return replace(problem, observation=moved)


def _shifted(inputs: Mapping[str, Floats], shifts: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name: x + shifts[name] if name in shifts else x for name, x in inputs.items()}
