"""Polynomials that are orthogonal on the rows of a table."""

import math
from collections.abc import Collection, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.bases.algebra.axis import Axis, Degrees, Namer, graded, graded_rank, product_function
from eqdisc.bases.algebra.long_sums import SumWriter
from eqdisc.bases.algebra.mixing import Mix
from eqdisc.bases.algebra.rationals import recognised, rounded
from eqdisc.bases.algebra.weights import Slot
from eqdisc.bases.kinds.basis import Basis, Setting, column_in
from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import per_row
from eqdisc.errors import EqdiscError
from eqdisc.solvers import Summary, dependencies
from eqdisc.terms import symbol, text_of
from eqdisc.units import split_quantity

MAX_FUNCTIONS = 1000
_ACCURACY = 1e-13


class Orthogonal(Basis):
    """Monic polynomials that are orthogonal on a sample, by Gram-Schmidt on the monomials.

    Their weights are fractions where the sample makes them simple, and have 12 digits otherwise.

    Args:
        data: The sample. Columns that the equation does not use are ignored.
        weights: Relative row weights: a column's name or an array.
        variables: The columns to use; by default those of the equation, or the inputs of the fit.

    >>> Orthogonal({"x": [-2, -1, 0, 1, 2]}, degree=3).library()
    Library(['1', 'x', 'x**2 - 2', 'x**3 - 17*x/5'])
    """

    def __init__(
        self,
        data: Any,
        weights: Any = None,
        *,
        variables: str | Sequence[str] = (),
        degree: int | None = None,
    ) -> None:
        super().__init__(degree)
        self._data = table = as_dataset(data)
        self._variables = (variables,) if isinstance(variables, str) else tuple(variables)
        self._is_weighted = weights is not None
        self._weight_column = weights if isinstance(weights, str) else None
        given = table.values(weights) if isinstance(weights, str) else split_quantity(weights)[0]
        self._weights = per_row(1 if given is None else given, table, "weights")
        if (self._weights < 0).any() or np.isinf(self._weights).any():
            raise EqdiscError("The weights of an orthogonal basis must be finite and not negative.")

    @property
    def name(self) -> str:
        return f"Orthogonal on {len(self._data):,} {'weighted ' * self._is_weighted}rows"

    @property
    def variables(self) -> tuple[str, ...]:
        return self._variables

    @property
    def data(self) -> Dataset:
        return self._data

    def axes(self, setting: Setting) -> tuple[Axis, ...]:
        """Powers about the middle of the sample, where they are least nearly dependent."""
        names, points, weights = self._sample(setting)
        return tuple(
            Axis(name, setting.unit(name), _middle(values, weights))
            for name, values in zip(names, points, strict=True)
        )

    def _sample(self, setting: Setting) -> tuple[list[str], list[Floats], Floats]:
        unnamed = [name for name in setting.variables if name != self._weight_column]
        names = setting.among(self._variables) if self._variables else unnamed
        self._data.complete(names)  # Refuses infinities, naming the row.
        points = [column_in(self._data, name, setting.unit(name)) for name in names]
        used = np.all([self._weights > 0, *(~np.isnan(values) for values in points)], axis=0)
        if not used.any():
            raise EqdiscError("No row of the orthogonal basis's data is complete and has weight.")
        return names, [values[used] for values in points], self._weights[used]

    def mix(
        self, setting: Setting, namer: Namer, needed: Collection[Degrees], degree: int = 0
    ) -> Mix:
        axes, (_, points, weights) = self.axes(setting), self._sample(setting)
        degrees = _candidates(len(axes), needed, degree)
        offsets = [values - float(a.origin) for a, values in zip(axes, points, strict=True)]
        # Powers of two keep the columns in range without rounding them.
        sizes = [2.0 ** math.frexp(np.abs(values).max())[1] for values in offsets]
        columns = np.ones((len(weights), len(degrees)), order="F")
        for values, size, powers in zip(offsets, sizes, np.transpose(degrees), strict=True):
            columns *= np.vander(values / size, powers.max() + 1, increasing=True)[:, powers]
        summary = Summary.of(columns, np.zeros(len(weights)), np.sqrt(weights / weights.max()))
        dependent = {found.column for found in dependencies(summary)}
        for position in sorted(dependent):
            if degrees[position] in needed:
                raise _too_few_points(axes, degrees[position], points)
        kept = [position for position in range(len(degrees)) if position not in dependent]
        slots = [Slot(degrees[position], sp.S.One) for position in kept]
        scales = [math.prod(map(pow, sizes, slot.degrees)) for slot in slots]
        rows, exact = _monic(summary.columns[:, kept], scales)
        functions = [{slots[position]: share for position, share in row.items()} for row in rows]
        product = cache(lambda slot: product_function(axes, slot.degrees, namer))

        writer = SumWriter(axes, namer, [slot.degrees for slot in slots])
        return Mix(
            functions, cache(lambda position: writer.function(rows[position])), product, exact
        )


def _middle(values: Floats, weights: Floats) -> Fraction:
    mean, width = float(np.average(values, weights=weights)), float(np.ptp(values))
    simple = recognised(mean, _ACCURACY * (width + abs(mean)))
    return rounded(mean, (width or abs(mean)) / 10) if simple is None else simple


def _candidates(variables: int, needed: Collection[Degrees], degree: int) -> list[Degrees]:
    """Every monomial up to the last one that is asked for."""
    asked = [*needed, (*[0] * (variables - 1), degree)[:variables]]
    last = max(map(graded_rank, asked))
    if (count := math.comb(variables + last[0], variables)) > MAX_FUNCTIONS:
        raise EqdiscError(
            f"The orthogonal basis would have {count:,} functions; the limit is "
            f"{MAX_FUNCTIONS:,}. Use a lower degree, fewer variables, or Legendre."
        )
    return [degrees for degrees in graded(variables, last[0]) if graded_rank(degrees) <= last]


def _monic(columns: Floats, scales: Sequence[float]) -> tuple[list[dict[int, Fraction]], bool]:
    """Gram-Schmidt, by QR: the weights of each function, and whether all are simple fractions."""
    from scipy.linalg import solve_triangular

    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    norms = np.linalg.norm(columns, axis=0)
    shares = solve_triangular(triangle, np.diag(triangle.diagonal()))
    tolerances = _ACCURACY * np.outer(1 / norms, norms @ np.abs(shares))
    ratios = np.outer(1 / np.array(scales), scales)
    slots, functions = np.nonzero(np.triu(np.abs(shares) > 10 * tolerances, 1))
    values = (shares * ratios)[slots, functions]
    entries = list(zip(functions.tolist(), slots.tolist(), values.tolist(), strict=True))
    tolerances *= ratios
    exact = all(recognised(share, tolerances[slot, own]) for own, slot, share in entries)
    rows = [{position: Fraction(1)} for position in range(len(scales))]
    for own, slot, share in entries:
        simple = recognised(share, tolerances[slot, own]) if exact else None
        rows[own][slot] = simple or Fraction(Decimal(f"{share:.11e}"))
    return rows, exact


def _too_few_points(axes: Sequence[Axis], degrees: Degrees, points: list[Floats]) -> EqdiscError:
    monomial = sp.Mul(*(symbol(axis.name) ** k for axis, k in zip(axes, degrees, strict=True)))
    distinct = np.unique(points, axis=1).shape[1]
    return EqdiscError(
        f"The sample has no orthogonal polynomial for {text_of(monomial)}: on its {distinct:,} "
        f"distinct point{'s' * (distinct > 1)}, that is a combination of the monomials before it. "
        "Give more distinct points, or use a lower degree."
    )
