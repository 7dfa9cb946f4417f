"""How an equation was chosen from among others."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.analysis import BestSubsets, LassoPath, ValidationCurve
from eqdisc.arrays import Floats
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label, formula_label, term_label
from eqdisc.reporting.plot import canvas
from eqdisc.units import convert

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 8
_WIDE_RATIO = 30
"""Values that span more than this are drawn on a logarithmic axis."""


def accuracy(
    laws: Equation | BestSubsets | Iterable[Equation], *, ax: "Axes | None" = None
) -> "Axes":
    """Error against expression size, for an equation and its rivals, or for several equations.

    A step joins those that no simpler equation beats.
    """
    chosen: Equation | None
    if isinstance(laws, Equation):
        chosen, listed = laws, [laws, *laws.alternatives]
    elif isinstance(laws, BestSubsets):
        chosen, listed = laws.get(laws.chosen), list(laws.values())
    else:
        chosen, listed = None, list(laws) if isinstance(laws, Iterable) else []
    if not listed or not all(isinstance(law, Equation) and law.metrics for law in listed):
        raise EqdiscError("plot.accuracy needs a fitted Equation, or a list of them.")
    unit = listed[0].unit
    sizes = np.array([law.size for law in listed])
    errors = np.array(
        [convert(m.typical_error, m.unit, unit, True) for law in listed if (m := law.metrics)]
    )
    ax = canvas.axes(ax)
    order = np.lexsort((errors, sizes))
    ax.step(sizes[order], np.minimum.accumulate(errors[order]), where="post", **canvas.GUIDE)
    for rank, index in enumerate(order):
        law = listed[index]
        label = formula_label(law) + " (chosen)" * (law is chosen)
        is_named = law is chosen or rank < _MOST_NAMED
        mark = "*" if law is chosen else "osD^v<>p"[rank % _MOST_NAMED]
        ax.plot(
            sizes[index],
            errors[index],
            mark,
            color=f"C{rank}" if is_named else "0.6",
            markersize=12 if law is chosen else 5,
            label=canvas.entry(label) if is_named else "",
        )
    _scale_errors(ax, errors)
    canvas.whole_number_ticks(ax)
    canvas.label_axes(ax, "Expression size", axis_label("RMSE", unit))
    canvas.legend(ax)
    return ax


def lasso_path(path: LassoPath, *, ax: "Axes | None" = None) -> "Axes":
    """Each coefficient, in the scale that is penalised, against the penalty. Dots mark the knots.

    The legend names the first terms to enter as the penalty falls.
    """
    canvas.expect(path, LassoPath, "lasso_path")
    knots, penalties, coefficients = path.knots, path.penalties[::-1], path.scaled_coefficients
    ax = canvas.axes(ax)
    grid = np.append(penalties, 1.1 * penalties[-1])
    if len(knots) and knots[0] > _WIDE_RATIO * knots[-1]:
        grid = np.union1d(knots, np.geomspace(knots[-1] / 2, knots[0] * 2, 400))
        ax.set_xscale("log")
    ax.axhline(0, **canvas.GUIDE)
    entering = list(dict.fromkeys(event.term for event in path.events))
    for rank, term in enumerate(entering):
        values = np.interp(grid, penalties, coefficients[term][::-1])
        if rank < _MOST_NAMED:
            dots = np.isin(grid, knots).tolist()
            style = canvas.line_style(rank)
            style.update(marker="o", markersize=3, markevery=dots)
            ax.plot(grid, values, label=canvas.entry(term_label(term)), zorder=3, **style)
        else:
            ax.plot(grid, values, color="0.7", linewidth=0.8)
    canvas.label_axes(ax, "Penalty", f"Scaled coefficient in the fit of {path.target}")
    if entering:
        canvas.legend(ax, ncols=1 + (len(entering) > _MOST_NAMED // 2))
    return ax


def validation_curve(curve: ValidationCurve, *, ax: "Axes | None" = None) -> "Axes":
    """Training and cross-validated errors against a degree or a penalty."""
    canvas.expect(curve, ValidationCurve, "validation_curve")
    settings = np.array(curve.values, dtype=float)
    order = np.argsort(settings)
    errors = {"Validation": curve.validation.magnitude, "Training": curve.training.magnitude}
    ax = canvas.axes(ax)
    for index, (name, values) in enumerate(errors.items()):
        style = canvas.line_style(index)
        style.update(marker="os"[index], markersize=4)
        ax.plot(settings[order], values[order], label=name, **style)
    if curve.best is not None:
        ax.axvline(curve.best, label=f"Best: {curve.best:.3g}", linestyle=":", **canvas.GUIDE)
    if curve.setting in ("degree", "size"):
        canvas.whole_number_ticks(ax)
    elif _is_wide(settings):
        ax.set_xscale("log")
    _scale_errors(ax, np.concatenate(list(errors.values())))
    unit = curve.candidates[0].training.unit
    canvas.label_axes(ax, curve.setting.capitalize(), axis_label("RMSE", unit))
    canvas.legend(ax)
    return ax


def _is_wide(values: Floats) -> bool:
    return bool(0 < _WIDE_RATIO * np.nanmin(values) < np.nanmax(values))


def _scale_errors(ax: "Axes", errors: Floats) -> None:
    errors = errors[np.isfinite(errors)]
    if _is_wide(errors):
        ax.set_yscale("log")
    elif errors.max() > 0:
        # From zero, or a gain of one percent would look like a cliff.
        ax.set_ylim(0, 1.1 * errors.max())
