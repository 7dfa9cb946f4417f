"""A noise model as a library fit applies it, to any rows and on any Dask worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats, Indices
from eqdisc.fitting.measurements.rows import Rows
from eqdisc.noise import Correlation, Nearest, Noise, Residuals
from eqdisc.terms import compiled

_SEGMENT_ENTRIES = 10_000_000


@dataclass(frozen=True, eq=False)
class WeightedTerms:
    """One response's chosen terms with their coefficients, for plain numbers. It holds no rows.

    Attributes:
        constants: The library's constants and parameters.
        parameters: Those that were fitted, and appear in the terms.
        inputs: The variables along which its noise is examined.
    """

    terms: tuple[sp.Expr, ...]
    coefficients: Floats
    constants: Mapping[str, float]
    parameters: tuple[str, ...]
    inputs: tuple[str, ...]

    def residuals(
        self,
        rows: Rows,
        response: int,
        nearest: Nearest | None = None,
        is_declared: bool = False,
        others: Callable[[Indices], Floats] | None = None,
    ) -> Residuals:
        """With slopes by the coefficients, and then by the parameters."""
        shifts = {} if nearest is None else nearest.shifts
        values = self._values(rows, shifts)
        columns = compiled(*self.terms).columns(values, len(rows)).T
        prediction = self.coefficients @ columns
        magnitudes = np.abs(self.coefficients) @ np.abs(columns)
        if self.parameters:
            slopes = self.slopes(rows, shifts, self.parameters)
            columns = np.vstack([columns, np.where(np.isfinite(slopes), slopes, 0.0)])
        return Residuals(
            rows.observed[response],
            prediction if nearest is None else prediction + nearest.offsets,
            columns,
            {name: np.asarray(values[name]) for name in self.inputs},
            rows.numbers,
            magnitudes,
            rows.roots[response],
            is_declared,
            others,
        )

    def curve(self, rows: Rows, shifts: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        """See ``Curve``."""
        columns = compiled(*self.terms).columns(self._values(rows, shifts), len(rows))
        return columns @ self.coefficients, self.slopes(rows, shifts, tuple(shifts))

    def slopes(self, rows: Rows, shifts: Mapping[str, Floats], by: tuple[str, ...]) -> Floats:
        table, values = np.zeros((len(by), len(rows))), self._values(rows, shifts)
        for term, coefficient in zip(self.terms, self.coefficients, strict=True):
            for total, slope in zip(table, compiled(term).slopes(values, by)[1], strict=True):
                total += coefficient * slope
        return table

    def _values(self, rows: Rows, shifts: Mapping[str, Floats]) -> dict[str, Floats | float]:
        moved = {name: rows.values[name] + shift for name, shift in shifts.items()}
        return {**self.constants, **rows.values, **moved}


@dataclass(frozen=True, eq=False)
class Treatment:
    """The noise that one response is fitted under, and the earlier fit that sizes its scatter."""

    noise: Noise
    pilot: WeightedTerms

    @property
    def has_own_weights(self) -> bool:
        noise = self.noise
        return not (noise.scatter is None and noise.nearest is None and noise.pulls is None)


def treated(rows: Rows, treatments: Sequence[Treatment]) -> Rows:
    """Every row, weighted for all but the correlation, and moved to its nearest point."""
    roots = list(rows.roots)
    for response, own in enumerate(treatments):
        if own.has_own_weights:
            fit = own.pilot.residuals(rows, response)
            roots[response] = replace(own.noise, aside=()).weighed(fit).roots
    return replace(rows, roots=roots, nearest=[own.noise.nearest for own in treatments])


def segments(
    rows: Rows, correlation: Correlation | None, height: int, width: int
) -> Iterator[Rows]:
    """Chunks of some height; for correlated rows, stretches as long as memory allows."""
    order = None
    if correlation is not None:
        # The cosine transform is fastest for a power of two.
        height = 2 ** max(height, _SEGMENT_ENTRIES // width).bit_length() // 2
        if correlation.along is not None and height < len(rows):
            order = np.argsort(rows.values[correlation.along], kind="stable")
    for start in range(0, len(rows), height):
        part = slice(start, start + height)
        yield rows if height >= len(rows) else rows.take(part if order is None else order[part])
