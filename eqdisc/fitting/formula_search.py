"""Finding the constants of a formula: variable projection from several starts, then refinement."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.fitting.rows import Rows
from eqdisc.fitting.signs import conventional
from eqdisc.fitting.starts import trial_values
from eqdisc.solvers.nonlinear import (
    Optimum,
    cost_of,
    linear_part,
    projected,
    promising_starts,
    refine,
)
from eqdisc.terms import compiled, derivative, names_in, substitute

_SEARCH_ROWS = 1000
_STARTS = 5
_CLEARLY_BETTER = 1 - 1e-6


class _Model:
    """A formula's weighted residuals on some rows, as a function of the fitted constants."""

    def __init__(self, law: Equation, rows: Rows, names: Sequence[str]) -> None:
        self.names, self._rows = list(names), rows
        self._fixed: dict[str, Floats | float] = {**law.values, **rows.values}
        self.target = rows.weighted(0, rows.observed[0])
        slopes = {name: derivative(law.form, name) for name in names}
        self.linear: list[str] = []
        for name in names:
            if not names_in(slopes[name]).intersection([name, *self.linear]):
                self.linear.append(name)
        self.inner = [name for name in names if name not in self.linear]
        offset = substitute(law.form, dict.fromkeys(self.linear, sp.S.Zero))
        self._separated = (offset, *(slopes[name] for name in self.linear))
        self._value, self._slopes = (law.form,), tuple(slopes.values())

    def _columns(self, exprs: Sequence[sp.Expr], names: Sequence[str], point: Floats) -> Floats:
        values = self._fixed | dict(zip(names, point, strict=True))
        return self._rows.weighted(0, compiled(*exprs).columns(values, len(self._rows)))

    def curve(self, point: Floats) -> Floats:
        return self._columns(self._value, self.names, point)[:, 0]

    def residuals(self, point: Floats) -> Floats:
        return self.curve(point) - self.target

    def jacobian(self, point: Floats) -> Floats:
        return self._columns(self._slopes, self.names, point)

    def separated(self, inner: Floats) -> tuple[Floats, Floats]:
        columns = self._columns(self._separated, self.inner, inner)
        return columns[:, 1:], self.target - columns[:, 0]

    def completed(self, inner: Floats) -> Floats:
        """All constants, with the best linear ones for these inner ones."""
        values = [*inner, *linear_part(*self.separated(inner))[0]]
        by_name = dict(zip([*self.inner, *self.linear], values, strict=True))
        return np.array([by_name[name] for name in self.names])

    def refined(self, point: Floats) -> Optimum:
        return refine(self.residuals, point, self.jacobian, steps=500)


def best_constants(
    law: Equation, rows: Rows, starts: Mapping[str, float | None], search: bool, seed: int
) -> tuple[dict[str, float], bool]:
    """The least-squares constants, and whether the last refinement converged."""
    sample = rows.sample(_SEARCH_ROWS)
    model = _Model(law, sample, list(starts))
    given = {name: 1.0 if value is None else value for name, value in starts.items()}
    inner = np.array([given[name] for name in model.inner])
    residuals = projected(model.separated)
    optima = []
    if None not in starts.values():
        optima.append(model.refined(np.array(list(given.values()))))
    points = [inner]
    rounding = 1e-26 * cost_of(model.target)
    if model.inner and (search or any(starts[name] is None for name in model.inner)):
        trials = [
            trial_values(name, [law.form], sample.values, {**law.values, **given})
            for name in model.inner
        ]
        points += promising_starts(residuals, inner, trials, _STARTS, seed)
    for point in points:
        found = refine(residuals, point, steps=40, tolerance=1e-10)
        if found.cost < np.inf:
            optima.append(model.refined(model.completed(found.values)))
    # An earlier start wins a tie, so the user's decides which of two like terms is which.
    lowest = min((optimum.cost for optimum in optima), default=np.inf)
    if lowest == np.inf:
        raise EqdiscError(
            "The formula is undefined or overflows on these rows at every start that was tried. "
            "Give starts near the values that you expect."
        )
    best = next(
        optimum for optimum in optima if optimum.cost * _CLEARLY_BETTER <= lowest + rounding
    )
    if sample is not rows:
        best = _Model(law, rows, model.names).refined(best.values)
        if best.cost == np.inf:
            raise EqdiscError("The formula is undefined on some rows; give starts that avoid that.")
    unstarted = [index for index, name in enumerate(model.names) if starts[name] is None]
    values = conventional(model.curve, best.values, unstarted)
    return dict(zip(model.names, values.tolist(), strict=True)), best.converged
