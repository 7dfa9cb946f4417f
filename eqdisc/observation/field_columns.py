"""Derivatives of functions of noisy fields, integrated against test functions, and their noise."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import product
from math import comb, factorial, prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from eqdisc.arrays import Flags, Floats
from eqdisc.observation.field_tests import Hats, Waves
from eqdisc.observation.field_values import NoisyField
from eqdisc.observation.smoothing import roughness
from eqdisc.terms import compiled

_FEWEST_HATS, _MOST_ROWS, _FEWEST_WAVES = 24, 6_000, 48
_STANDS_OUT = 7.0
"""A wave is signal if its power is so many standard errors above that of noise."""
_BEYOND = 1.2
"""Waves a little beyond the last with a signal still show what the terms must not drive."""
_SAMPLE, _CHUNK = 150_000, 100_000


class FieldColumn(NamedTuple):
    """A derivative, of these orders along [time, *space], of a function of the fields."""

    orders: tuple[int, ...]
    function: sp.Expr


class WeakFields:
    """Columns are complex arrays over [wave, hat], and are worked out once.

    Args:
        exact: Gives the array for any other name that a function may hold, whose noise is ignored.
        usable: For each axis, the slices that a test function may touch.
    """

    def __init__(
        self,
        fields: Mapping[str, NoisyField],
        exact: Callable[[str], Floats],
        steps: Sequence[float],
        usable: Sequence[Flags],
        periodic: Sequence[bool],
    ) -> None:
        self.fields, self._exact, self.steps = fields, exact, np.array(steps)
        self.shape = frames, *_ = tuple(map(len, usable))
        pace = min(field.pace for field in fields.values())
        self.hats = Hats(usable[0], max(2.0, min(pace, frames / _FEWEST_HATS)))
        self.waves = [
            Waves.along(own, is_periodic, is_signed=axis < len(periodic))
            for axis, (own, is_periodic) in enumerate(zip(usable[1:], periodic, strict=True), 1)
        ]
        weights = reduce(np.multiply.outer, [waves.window**2 for waves in self.waves])
        inside = np.random.default_rng(0).permutation(np.flatnonzero(weights))
        sample = np.sort(inside[: max(_SAMPLE // frames, 256)])
        self._points: Any = np.unravel_index(sample, weights.shape)
        self._weights = weights[self._points] / weights[self._points].sum()
        self._columns: dict[FieldColumn, Any] = {}
        self.responses, self.moment = cache(self._responses), cache(self._moment)
        self._along, self.overlap = cache(self._along_axis), cache(self._overlap)
        self._choose_waves()
        self._colours = np.max([self._colour(name) for name in fields], axis=0)

    def _choose_waves(self) -> None:
        """Keep one of each conjugate pair, within the band where some field exceeds its noise."""
        gains = (self.hats.matrices[0] ** 2) @ np.column_stack(
            [self.moment(sp.Symbol(name), sp.Symbol(name)) for name in self.fields]
        )
        matrices, powers = [waves.matrix(0) for waves in self.waves], []
        for field, gain in zip(self.fields.values(), gains.T, strict=True):
            in_time = self.hats.matrices[0] @ field.values.reshape(self.shape[0], -1)
            rows = _transformed(in_time.reshape(-1, *self.shape[1:]), matrices)
            powers.append(np.abs(rows.reshape(len(gain), -1).T) ** 2 @ (1 / gain) / len(gain))
        power = np.max(powers, axis=0)
        grids = np.meshgrid(*(waves.numbers for waves in self.waves), indexing="ij")
        numbers = np.reshape(grids, (len(grids), -1))
        is_signal = power > 1 + _STANDS_OUT / np.sqrt(self.hats.count)
        reach = _BEYOND * np.abs(numbers[:, is_signal]).max(axis=1, initial=0) + 2
        is_upper = (2 * max(self.shape)) ** np.arange(len(numbers)) @ numbers >= 0
        kept = np.flatnonzero(is_upper & (np.linalg.norm(numbers.T / reach, axis=1) <= 1))
        most = max(_MOST_ROWS // self.hats.count, _FEWEST_WAVES)
        kept = np.sort(kept[np.argsort(-power[kept], kind="stable")[:most]])
        self.power, self.is_real = power[kept], ~numbers[:, kept].any(axis=0)
        distinct = [np.unique(own, return_inverse=True) for own in numbers[:, kept]]
        self.waves = [replace(w, numbers=n) for w, (n, _) in zip(self.waves, distinct, strict=True)]
        self._places: Any = [places for _, places in distinct]

    def _rows(self, values: Floats, orders: Sequence[int] = (0, 0, 0)) -> Any:
        """[wave, row], from values over [row, *space]."""
        matrices = [self._along(axis, orders[axis]) for axis in range(len(self.waves))]
        return _transformed(values.reshape(-1, *self.shape[1:]), matrices)[:, *self._places].T

    def _colour(self, name: str) -> Floats:
        """How much more noise each wave has than white noise would, as after a blurring lens."""
        rows = self._rows(self.fields[name].values)
        differences = roughness(np.arange(float(self.shape[0])), rows)[0]
        white = self.moment(sp.Symbol(name), sp.Symbol(name)).mean()
        ratios = np.median(np.abs(differences) ** 2, axis=1) / np.log(2) / white
        ratios[self.is_real] *= 1.5  # The median of a real square is that much lower.
        return np.where(ratios > 1 + _STANDS_OUT * 2 / np.sqrt(self.shape[0]), ratios, 1.0)

    def columns(self, wanted: Sequence[FieldColumn]) -> Any:
        """[column, wave, hat], per step of the grid."""
        pending = defaultdict(list)
        for own in set(wanted) - self._columns.keys():
            pending[own.orders[0], own.function].append(own)
        for (order, function), group in pending.items():
            in_time = self._in_time(function, order)
            for own in group:
                self._columns[own] = self._rows(in_time, own.orders[1:])
        return np.array([self._columns[own] for own in wanted])

    def _in_time(self, function: sp.Expr, order: int) -> Floats:
        matrix = self.hats.matrices[order]
        tested = np.empty((self.hats.count, *self.shape[1:]))
        width = _CHUNK * self.shape[1] // prod(self.shape) + 1
        for start in range(0, self.shape[1], width):
            cells = np.s_[:, start : start + width]
            values = self._unbiased(function, cells)
            tested[cells] = (matrix @ values.reshape(len(values), -1)).reshape(tested[cells].shape)
        return tested

    def truncation(self, name: str, order: int) -> Floats:
        """[wave, hat]: the squared error of a field's rate, where it is too fast for the frames."""
        errors, field = self.hats.errors[order], sp.Symbol(name)
        rows = self._rows(errors @ self.fields[name].values.reshape(self.shape[0], -1))
        chance = _STANDS_OUT * np.outer(self._colours, errors**2 @ self.moment(field, field))
        return np.asarray(np.maximum(np.abs(rows) ** 2 - chance, 0))

    def _exponents(self, function: sp.Expr) -> dict[str, int] | None:
        """Those of a product of fields; None for any other function."""
        powers = {} if function == 1 else function.as_powers_dict()
        is_monomial = all(
            base.is_Symbol and base.name in self.fields and power.is_Integer and power > 0
            for base, power in powers.items()
        )
        return {base.name: int(power) for base, power in powers.items()} if is_monomial else None

    def _tangent(self, function: sp.Expr, cells: Any) -> tuple[Any, dict[str, Any]]:
        """A function and its slopes at the smooth estimate of the fields."""
        program = compiled(function)
        names = tuple(name for name in program.names if name in self.fields)
        values = {name: self.fields[name].smooth[cells] for name in names}
        values |= {name: self._exact(name)[cells] for name in program.names if name not in names}
        value, slopes = program.slopes(values, names)
        return value, dict(zip(names, slopes, strict=True))

    def _unbiased(self, function: sp.Expr, cells: Any) -> Floats:
        """Powers are corrected exactly. Any other function follows its tangent out to the data."""
        if exponents := self._exponents(function):
            return reduce(
                np.multiply, (self.fields[n].power(p, cells) for n, p in exponents.items())
            )
        value, slopes = self._tangent(function, cells)
        for name, slope in slopes.items():
            value = value + slope * (
                self.fields[name].values[cells] - self.fields[name].smooth[cells]
            )
        return np.broadcast_to(value, np.broadcast_to(0, self.shape)[cells].shape)

    def _responses(self, function: sp.Expr) -> dict[frozenset[tuple[str, int]], Floats]:
        """[frame, sampled point]: the function's noise along each Hermite polynomial of the noises.

        These are uncorrelated and have unit variance, so covariances are sums of products.
        """
        cells: Any = (slice(None), *self._points)
        root = np.sqrt(self._weights)
        if not (exponents := self._exponents(function)):
            return {
                frozenset({(name, 1)}): slope * self.fields[name].deviation(cells) * root
                for name, slope in self._tangent(function, cells)[1].items()
            }
        ladders = []
        for name, p in exponents.items():
            smooth, noise = self.fields[name].smooth[cells], self.fields[name].deviation(cells)
            rungs = [reduce(np.multiply, [noise] * n + [smooth] * (p - n)) for n in range(p + 1)]
            ladders.append(
                [(name, n, comb(p, n) * factorial(n) ** 0.5 * r) for n, r in enumerate(rungs)]
            )
        return {
            key: reduce(np.multiply, (values for *_, values in choice), root)
            for choice in product(*ladders)
            if (key := frozenset((name, n) for name, n, _ in choice if n))
        }

    def _moment(self, first: sp.Expr, second: sp.Expr) -> Floats:
        """For each frame, the covariance of two functions' noise, averaged over space."""
        one, other = self.responses(first), self.responses(second)
        shared = (np.vecdot(one[key], other[key]) for key in one if key in other)
        return sum(shared, np.zeros(self.shape[0]))

    def _along_axis(self, axis: int, order: int) -> Any:
        return self.waves[axis].matrix(order)

    def _overlap(self, first: tuple[int, ...], second: tuple[int, ...]) -> Any:
        """For each wave, the inner product of two of its derivatives along space."""
        return self._colours * prod(
            np.vecdot(self._along(axis, second[axis]), self._along(axis, first[axis]))[places]
            for axis, places in enumerate(self._places)
        )

    def picture(self, rows: Any) -> Floats:
        """[hat, *space]: the smooth field that has these rows, faded by the windows."""
        box: Any = np.zeros(
            (self.hats.count, *(len(waves.numbers) for waves in self.waves)), complex
        )
        box[:, *self._places] = rows.T * np.where(self.is_real, 1, 2) / self.hats.durations[:, None]
        for axis in range(len(self.waves)):
            box = np.tensordot(box, self._along(axis, 0).conj(), (1, 0))
        return np.asarray(box.real)

    def spread(self, rows: Any, orders: tuple[int, ...]) -> Floats:
        """[..., frame, sampled point]: what weights on a column's rows give each cell."""
        waves = prod(
            self._along(axis, order)[np.ix_(self._places[axis], self._points[axis])]
            for axis, order in enumerate(orders[1:])
        )
        windows = prod(
            w.window[p] / np.linalg.norm(w.window)
            for w, p in zip(self.waves, self._points, strict=True)
        )
        in_space = ((rows.conj().mT * np.sqrt(self._colours)) @ (waves / windows)).real
        return np.array([self.hats.transposed[orders[0]] @ own for own in in_space])


def _transformed(values: Floats, matrices: Iterable[Any]) -> Any:
    """[hat, *wave], from values over [hat, *space] and a matrix for each axis of space."""
    *others, last = matrices
    pairs = np.ascontiguousarray(last.T).view(float)
    rows = (values.reshape(-1, len(pairs)) @ pairs).view(complex).reshape(*values.shape[:-1], -1)
    for axis, matrix in enumerate(others, 1):
        rows = np.moveaxis(np.tensordot(matrix, rows, (1, axis)), 0, axis)
    return rows
