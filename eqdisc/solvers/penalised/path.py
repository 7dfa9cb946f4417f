"""The exact path of the lasso, by homotopy on a QR factorisation of the active columns.

Between two knots the coefficients are linear in the penalty. Working with Q and R rather than a
Gram matrix keeps the path right for columns that are nearly dependent.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr_delete

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.linear import (
    DEPENDENCE,
    drop_losses,
    invert_upper,
    rounding_level,
    solve_upper,
)

# Events this close, relatively, are one knot, at which the earliest column goes first.
SIMULTANEOUS = 1e-11
STEPS_PER_COLUMN = 50


@dataclass(frozen=True, eq=False)
class Segment:
    """Down to the penalty ``end``, θ[active] = base − penalty · slope.

    The squared residual there is ``rss`` + penalty² · ``curvature``. A segment that is not
    ``exact`` is the last, and stands in for the rest of a path that did not finish.
    """

    end: float
    active: Indices
    base: Floats
    slope: Floats
    rss: float
    curvature: float
    exact: bool = True

    def at(self, penalty: float, width: int) -> Floats:
        shrinkage = penalty * self.slope
        values = self.base - shrinkage
        coefficients = np.zeros(width)
        coefficients[self.active] = values * (np.abs(values) > SIMULTANEOUS * np.abs(shrinkage))
        return coefficients


def segments(
    columns: Floats, target: Floats, weights: Floats, ridge: Floats | None = None
) -> Iterator[Segment]:
    """The path of ½‖y − Dθ‖² + penalty · Σ weights · |θ| + ½ Σ ridge · θ², from infinity to 0."""
    active = _Active(columns, target, ridge)
    for column in (weights == 0).nonzero()[0].tolist():
        active.add(column, 0.0)
    penalty = np.inf
    for _ in range(STEPS_PER_COLUMN * (len(weights) + 10)):
        segment = _advance(active, weights, penalty)
        if segment.end < penalty * (1 - SIMULTANEOUS):
            yield segment
            penalty = segment.end
        if segment.end == 0:
            return
    last = segment.base - segment.end * segment.slope
    yield replace(segment, end=0.0, base=last, slope=0 * last, curvature=0.0, exact=False)


def _advance(active: "_Active", weights: Floats, penalty: float) -> Segment:
    """The segment below a penalty. The column that enters or leaves at its end then does so."""
    size = len(active.columns)
    triangle, indices = active.triangle[:size, :size], np.array(active.columns, dtype=np.intp)
    signs = np.array(active.signs)
    projections, residual = active.split(active.target)
    pull = solve_upper(triangle, signs * weights[indices], transposed=True)
    base, slope = solve_upper(triangle, np.column_stack([projections, pull])).T
    segment = Segment(0.0, indices, base, slope, float(residual @ residual), float(pull @ pull))
    rounding = rounding_level(base[:, None], active.target[:, None])
    # A coefficient leaves where it would change sign.
    with np.errstate(all="ignore"):
        exits = np.where(base * signs < 0, np.minimum(np.abs(base / slope), penalty), 0.0)
    # A column enters where overlap + penalty · drift, its pull on the residual, meets its price.
    entries, sides = np.zeros((2, len(weights)))
    if segment.rss > rounding:
        overlaps, drifts = active.overlaps(np.stack([residual, active.basis[:, :size] @ pull]))
        sides = np.sign(overlaps)
        room = np.maximum(weights - sides * drifts, np.abs(overlaps) / penalty)
        np.divide(np.abs(overlaps), room, out=entries, where=(room > 0) & (weights > 0))
        entries[indices] = 0.0
    dust = None
    while True:
        if entries.max(initial=0.0) > exits.max(initial=0.0):
            entering = _first(entries)
            if active.add(entering, sides[entering], residual, rounding):
                return replace(segment, end=float(entries[entering]))
            entries[entering] = 0.0
        elif dust is None:
            # The sign of a coefficient that ends as a rounding error means nothing.
            dust = drop_losses(invert_upper(triangle), projections[:, None]) <= rounding
            exits[dust] = 0.0
        elif exits.any():
            active.remove(int(exits.argmax()))
            return replace(segment, end=float(exits.max()))
        else:
            return replace(segment, base=np.where(dust, 0.0, base))


def _first(penalties: Floats) -> int:
    return int((penalties >= penalties.max() * (1 - SIMULTANEOUS)).argmax())


class _Active:
    """The QR factorisation of the active columns. A ridge gives each column a row of its own."""

    def __init__(self, columns: Floats, target: Floats, ridge: Floats | None) -> None:
        self._all, self._roots = columns, None if ridge is None else np.sqrt(ridge)
        self._extra = 0 if ridge is None else columns.shape[1]
        self.target = np.append(target, np.zeros(self._extra))
        self.columns: list[int] = []
        self.signs: list[float] = []
        most = min(len(self.target), columns.shape[1])
        self.basis = np.zeros((len(self.target), most), order="F")
        self.triangle = np.zeros((most, most), order="F")

    def overlaps(self, vectors: Floats) -> Floats:
        """The products of row vectors with every column that is not active."""
        return vectors[:, : len(self._all)] @ self._all

    def split(self, vector: Floats) -> tuple[Floats, Floats]:
        """A vector's coordinates in the basis and its remainder, orthogonalised twice."""
        basis = self.basis[:, : len(self.columns)]
        along = vector @ basis
        remainder = vector - basis @ along
        again = remainder @ basis
        return along + again, remainder - basis @ again

    def add(
        self, column: int, sign: float, residual: Floats | None = None, rounding: float = 0.0
    ) -> bool:
        """Add a column, unless it is spanned already or explains only rounding of the residual."""
        vector, size = np.append(self._all[:, column], np.zeros(self._extra)), len(self.columns)
        if self._roots is not None:
            vector[len(self._all) + column] = self._roots[column]
        along, remainder = self.split(vector)
        length = np.sqrt(remainder @ remainder)
        if length < 1e-6:
            combination = solve_upper(self.triangle[:size, :size], along)
            if length <= DEPENDENCE * (1 + np.abs(combination).sum()):
                return False
        if residual is not None and (remainder @ residual / length) ** 2 <= rounding:
            return False
        self.basis[:, size] = remainder / length
        self.triangle[:size, size], self.triangle[size, size] = along, length
        self.columns.append(column)
        self.signs.append(sign)
        return True

    def remove(self, position: int) -> None:
        size = len(self.columns)
        del self.columns[position], self.signs[position]
        if size > 1:
            basis, triangle = qr_delete(
                self.basis[:, :size], self.triangle[:size, :size], position, 1, "col", False, False
            )
            self.basis[:, : size - 1] = basis[:, : size - 1]
            self.triangle[: size - 1, : size - 1] = triangle[: size - 1]
