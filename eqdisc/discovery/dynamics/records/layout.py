"""Giving the variables their places and roles, and each sample its noise level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.discovery.dynamics.records.reading import Runs
from eqdisc.discovery.dynamics.records.record import Record, Roles, Stretch
from eqdisc.discovery.dynamics.records.series import Piece
from eqdisc.discovery.dynamics.sides.sums import Sum, variable_term
from eqdisc.equations import LeftSide, is_held, velocity_name
from eqdisc.errors import EqdiscError
from eqdisc.observation import smoothing, weak_form
from eqdisc.units import Unit

# A run with fewer differences than this takes its noise level from all the runs.
_FEWEST_DIFFERENCES = 25
# Where the series is too rough to show its noise, only the ratios between variables matter.
_TOO_ROUGH, _NOMINAL_NOISE = 0.3, 1e-6
# Noise below this share of the spread is that of rounding. It grows with the reading, but a law
# departs by far more, and evenly.
_ROUNDING = 1e-4
# A velocity is derived from its position, so it must not count as a second measurement.
_VELOCITY_DISTRUST = 100.0


@dataclass(frozen=True)
class Layout:
    """One way to read the runs. Variables are the runs' columns, then velocities, then time.

    The time is counted from `origin`.
    """

    runs: Runs
    order: int = 1
    time_dependent: bool = False
    origin: float = 0.0

    @cached_property
    def velocities(self) -> list[str]:
        names = [velocity_name(state) for state in self.runs.states if self.order == 2]
        for name in self.runs.units.keys() & names:
            raise EqdiscError(f"The column {name!r} has the name of a velocity; rename it.")
        return names

    @cached_property
    def names(self) -> list[str]:
        runs = self.runs
        clock = [runs.time] if runs.time else []
        return [*runs.states, *runs.derivatives, *runs.inputs, *self.velocities, *clock]

    @cached_property
    def units(self) -> dict[str, Unit]:
        """The unit of each variable that an equation may mention."""
        runs, units = self.runs, dict(self.runs.units)
        for state, velocity in zip(runs.states, self.velocities, strict=False):
            units[velocity] = LeftSide(state, 1, runs.time).unit(units)
        return {name: units[name] for name in self.names if name not in runs.derivatives}

    @cached_property
    def lefts(self) -> dict[int, LeftSide]:
        """The left side of each equation that is to be found."""
        runs = self.runs
        order = 0 if runs.discrete else self.order
        lefts = (LeftSide(state, order, runs.time, runs.discrete) for state in runs.states)
        return dict(zip(self.roles.unknown, lefts, strict=True))

    @cached_property
    def roles(self) -> Roles:
        runs, place = self.runs, self.names.index
        states = tuple(map(place, [*runs.states, *self.velocities]))
        clock = place(runs.time) if runs.time and self.time_dependent else None
        arguments = (*states, *map(place, runs.inputs), *([] if clock is None else [clock]))
        kinds = {place(name): unit for name, unit in self.units.items()}
        form = weak_form.pointwise_form if runs.derivatives else weak_form.flow_form
        return Roles(
            targets=tuple(map(place, runs.derivatives)) or states,
            arguments=arguments,
            states=states,
            pure=frozenset(
                v for v, u in kinds.items() if u.dimension.is_dimensionless and u.scale == 1
            ),
            kinds=kinds,
            clock=clock,
            given={
                equation: Sum((variable_term(place(velocity)),), np.ones(1))
                for equation, velocity in enumerate(self.velocities)
            },
            form=weak_form.map_form if runs.discrete else form,
        )

    def named(self, variables: Floats) -> dict[str, Floats]:
        """Each row of a record's array under its name, with the time as the user counts it."""
        pairs = zip(self.names, variables, strict=True)
        return {name: row + self.origin * (name == self.runs.time) for name, row in pairs}

    def record(self, pieces: Sequence[Piece]) -> Record:
        measured = len(self.runs.states) + len(self.runs.derivatives)
        variances = _noise(pieces, measured, trusted=self.roles.is_flow)
        return Record(list(map(self._stretch, pieces, variances)), self.roles)

    def _stretch(self, piece: Piece, variance: Floats) -> Stretch:
        time, measured = piece.time, piece.values[: len(variance)]
        smoothed, window = measured, np.ones_like(time)
        if not self.runs.discrete:
            smoothed, window = smoothing.smooth(time, measured, variance)
        inputs = piece.values[len(variance) :].copy()
        for series in filter(is_held, inputs) if self.roles.is_flow else ():
            # Quadrature puts a step midway between two samples; this moves it onto the later one.
            series[1:] = (series[1:] + series[:-1]) / 2
        derived, variances = [inputs], [variance, np.zeros_like(inputs)]
        if self.velocities:
            derived.append(smoothing.smooth(time, measured, variance, derivative=1).values)
            variances.append(
                _VELOCITY_DISTRUST * smoothing.slope_variance(time, measured, variance)
            )
        if self.runs.time:
            derived.append(time[None] - self.origin)
            variances.append(np.zeros((1, len(time))))
        observed, smoothed = (np.vstack([values, *derived]) for values in (measured, smoothed))
        return Stretch(time, observed, np.vstack(variances), smoothed, window, piece.number)


def _noise(pieces: Sequence[Piece], measured: int, trusted: bool) -> list[Floats]:
    """Each piece's noise variances. Unless `trusted`, roughness may be the dynamics themselves."""
    rough = [np.array(smoothing.roughness(p.time, p.values[:measured])) for p in pieces]
    pooled = np.concatenate(rough, axis=2)
    spread = np.hstack([piece.values[:measured] for piece in pieces]).std(axis=1)
    if not trusted and (pooled[0].std(axis=1) > _TOO_ROUGH * spread).any():
        return [np.outer((_NOMINAL_NOISE * spread) ** 2, np.ones_like(p.time)) for p in pieces]
    shared = list(map(smoothing.noise_law, *pooled))
    laws = {}
    for run in {piece.run for piece in pieces}:
        own = np.concatenate(
            [r for r, p in zip(rough, pieces, strict=True) if p.run == run], axis=2
        )
        enough = own.shape[2] >= _FEWEST_DIFFERENCES
        laws[run] = np.array(list(map(smoothing.noise_law, *own)) if enough else shared)
    variances = [laws[p.run][:, :1] + laws[p.run][:, 1:] * p.values[:measured] ** 2 for p in pieces]
    for variance in variances:
        usual = variance.mean(axis=1)
        is_rounding = usual < (_ROUNDING * spread) ** 2
        variance[is_rounding] = usual[is_rounding, None]
    return [variance / piece.weights for variance, piece in zip(variances, pieces, strict=True)]
