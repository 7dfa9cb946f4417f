"""An equation against the measurements."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.data import as_dataset
from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label, formula_label
from eqdisc.reporting.plot import canvas
from eqdisc.reporting.plot.observations import Band, Observations, check_static
from eqdisc.units import convert, parse_quantity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 600
_MOST_RIVALS = 3
_MOST_ERROR_BARS = 500
_MOST_HELD_NAMES = 3


def fit(
    law: Equation,
    data: Any,
    x: str | None = None,
    *,
    sigma: Any = None,
    band: Band | None = "confidence",
    level: float = 0.95,
    span: tuple[Any, Any] | None = None,
    rivals: bool | Iterable[Equation] = False,
    label: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The measurements, the fitted curve and its band, along one variable.

    Any other variables are held at their medians, and each point is moved there along the
    equation, so that its distance from the curve is still its residual.

    Args:
        x: The column on the horizontal axis; by default the variable that matters most.
        sigma: Error bars: a column's name, a quantity or an array.
        band: Bounds for the true curve, or for a new measurement, at the given ``level``.
        span: The two ends of the curve, such as ``("0 cm", "20 cm")``; by default the data's.
        rivals: Other equations to draw; True for the first of ``law.alternatives``.
        label: The curve's entry in the legend.

    >>> import eqdisc as eq
    >>> spring = {"x [cm]": [1, 2, 3, 4], "F [N]": [0.52, 0.99, 1.51, 1.98]}
    >>> eq.plot.fit(eq.fit(spring, "F", ["x"]), spring).get_xlabel()
    'x (cm)'
    """
    check_static(law)
    data = as_dataset(data)
    others = list(law.alternatives[:_MOST_RIVALS] if rivals is True else rivals or ())
    names = list(dict.fromkeys(name for each in (law, *others) for name in each.variables))
    x = x or _leading_variable(Observations.of(law, data))
    seen = Observations.of(law, data, [x, *names], sigma)
    positions = seen.column(x)
    grid = _grid(seen, x, span)
    scatter = law.uncertainty.scatter if law.uncertainty else None
    along = [scatter.along] if band == "prediction" and scatter and scatter.along else []
    held = {n: float(np.median(seen.column(n))) for n in (*names, *along) if n != x}

    def at(places: Floats) -> dict[str, Floats]:
        return {x: places, **{name: np.full(len(places), held[name]) for name in held}}

    ax = canvas.axes(ax)
    is_moved = any(name in held for name in law.variables)
    points = seen.observed
    if is_moved:
        points = points - seen.predicted + seen.curve(law, at(positions))
    _draw_measurements(ax, positions, points, seen.sigma, "Data, adjusted" if is_moved else "Data")
    curve = seen.line(law, at(grid))
    label = label or (formula_label(law) if others else "Fit")
    ax.plot(grid, curve, label=canvas.entry(label), zorder=2.5, **canvas.line_style(0))
    if band and _has_uncertainty(law):
        low, high = seen.band(at(grid), level, band)
        name = f"{100 * level:g}% {band} band"
        ax.fill_between(grid, low, high, ~np.isnan(curve), color="C0", alpha=0.2, lw=0, label=name)
    for index, rival in enumerate(others, 1):
        name = canvas.entry(formula_label(rival))
        ax.plot(grid, seen.line(rival, at(grid)), label=name, **canvas.line_style(index))
    if np.isnan(curve).any():
        _keep_points_in_view(ax, points)
    canvas.label_axes(ax, axis_label(x, seen.data.unit(x)), seen.label())
    canvas.legend(ax, _held_text(seen, held), loc=_free_corner(curve, len(points)))
    return ax


def predicted(law: Equation, data: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Predicted against observed values, with the line on which they would agree."""
    seen = Observations.of(law, data)
    ax = canvas.axes(ax)
    values = seen.predicted
    canvas.draw_points(ax, seen.observed, values)
    ends = [min(values.min(), seen.observed.min()), max(values.max(), seen.observed.max())]
    ax.plot(ends, ends, **canvas.GUIDE)
    canvas.label_axes(ax, seen.label("Observed"), seen.label("Predicted"))
    return ax


def residuals(
    law: Equation,
    data: Any,
    against: str | None = None,
    *,
    sigma: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Observed minus predicted values. Rows that a robust loss set aside are ringed.

    Args:
        against: Any numeric column, even one that the equation does not use. By default it is
            the equation's only variable, or else the prediction.
        sigma: Error bars: a column's name, a quantity or an array.
    """
    seen = Observations.of(law, data, [against], sigma)
    if against is None and len(law.variables) == 1:
        (against,) = law.variables
    values = seen.predicted
    positions = values if against is None else seen.column(against)
    errors = seen.observed - values
    ax = canvas.axes(ax)
    ax.axhline(0, **canvas.GUIDE)
    _draw_measurements(ax, positions, errors, seen.sigma, "")
    # Row numbers mean something only in the table that was fitted.
    outliers, rows = (law.details.outliers, law.details.rows) if law.details else ((), 0)
    if outliers and len(seen.data) in (rows, rows + len(outliers)):
        aside = np.isin(seen.data.row_numbers, outliers)
        ring: dict[str, Any] = {"markersize": 8, "markerfacecolor": "none", "color": "C3"}
        ax.plot(positions[aside], errors[aside], "o", label="Outlier", **ring)
        canvas.legend(ax)
    horizontal = (
        seen.label("Predicted") if against is None else axis_label(against, seen.data.unit(against))
    )
    canvas.label_axes(ax, horizontal, seen.label("Residual of"))
    return ax


def _has_uncertainty(law: Equation) -> bool:
    known = law.uncertainty
    return known is not None and bool(np.isfinite(known.factor).all())


def _draw_measurements(ax: "Axes", x: Floats, y: Floats, sigma: Floats | None, label: str) -> None:
    if sigma is not None and len(x) <= _MOST_ERROR_BARS:
        ax.errorbar(x, y, sigma, fmt="none", ecolor=canvas.POINTS, elinewidth=0.8, alpha=0.7)
    canvas.draw_points(ax, x, y, label, zorder=1.9 if len(x) > 100 else 3)


def _leading_variable(seen: Observations) -> str:
    """The variable along which the prediction spreads most, the others being held."""
    law, data = seen.law, seen.data
    if not law.variables:
        spare = [name for name in data.numeric_names if name != law.target]
        return spare[0] if spare else law.target
    medians = {name: np.full(len(data), np.median(seen.column(name))) for name in law.variables}

    def spread(name: str) -> float:
        curve = seen.curve(law, {**medians, name: seen.column(name)})
        return float(np.std(curve[np.isfinite(curve)])) if np.isfinite(curve).any() else 0.0

    return max(law.variables, key=spread)


def _grid(seen: Observations, x: str, span: Sequence[Any] | None) -> Floats:
    """Even steps, and further ones where the rows crowd, as they do in a range of decades."""
    positions, unit = seen.column(x), seen.data.unit(x)
    low, high = positions.min(), positions.max()
    if span is not None:
        if not isinstance(span, tuple | list) or len(span) != 2:
            raise EqdiscError(f"span is a pair (low, high), not {span!r}.")
        low, high = sorted(convert(v, own or unit, unit) for v, own in map(parse_quantity, span))
    crowded = np.quantile(positions, np.linspace(0, 1, _CURVE_POINTS))
    inside = crowded[(crowded >= low) & (crowded <= high)]
    return np.union1d(np.linspace(low, high, _CURVE_POINTS), inside)


def _keep_points_in_view(ax: "Axes", points: Floats) -> None:
    """A curve that runs off near a pole must not flatten the data."""
    finite = points[np.isfinite(points)]
    if len(finite) and (reach := np.ptp(finite)) > 0:
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, finite.min() - reach / 2), min(high, finite.max() + reach / 2))


def _free_corner(curve: Floats, points: int) -> str:
    """matplotlib's own search for the best place is slow on many points."""
    if points <= canvas.MANY_POINTS:
        return "best"
    return "upper left" if curve[0] < curve[-1] else "upper right"


def _held_text(seen: Observations, held: dict[str, float]) -> str:
    if len(held) > _MOST_HELD_NAMES:
        return "Other variables at their medians"
    parts = [f"{name} = {value:.4g} {seen.data.unit(name)}".strip() for name, value in held.items()]
    return f"At {', '.join(parts)}" if parts else ""
