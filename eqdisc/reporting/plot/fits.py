"""An equation against the measurements."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from eqdisc.arrays import Flags, Floats
from eqdisc.data import as_dataset, as_one_table
from eqdisc.equations import MOST_ERROR_BARS, Equation, Family
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label, rival_label
from eqdisc.reporting.plot import canvas
from eqdisc.reporting.plot.observations import Band, Observations, check_static
from eqdisc.reporting.plot.scales import Logarithmic, refined, scales
from eqdisc.units import ONE, Unit, convert, parse_quantity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_RIVALS = 3
_MOST_HELD_NAMES = 3
_MOST_CURVES, _MOST_IN_LEGEND = 50, 24
_LONGEST_BESIDE_ANOTHER = 28
_RING: Mapping[str, Any] = {"markersize": 8, "markerfacecolor": "none", "color": "C3"}


def fit(
    law: Equation | Family,
    data: Any,
    x: str | None = None,
    *,
    sigma: Any = None,
    band: Band | None = "confidence",
    level: float = 0.95,
    span: tuple[Any, Any] | None = None,
    rivals: bool | Iterable[Equation] = False,
    label: str | None = None,
    log: Logarithmic = "auto",
    residuals: bool | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The measurements, the fitted curve and its band, along one variable.

    Any other variables are held at their medians, and each point is moved there along the
    equation, so that its distance from the curve is still its residual. A family gets a curve for
    each group, without bands.

    Args:
        x: The column on the horizontal axis; by default the variable that matters most.
        sigma: Error bars: a column's name, a quantity or an array. By default they are those
            that were declared in the fit; False leaves them out.
        band: Bounds for the true curve, or for a new measurement, at the given ``level``.
        span: The two ends of the curve, such as ``("0 cm", "20 cm")``. By default they are
            the data's, and lie beyond the data if there are rivals.
        rivals: Other equations to draw; True for the first of ``law.alternatives``.
        label: The curve's entry in the legend.
        log: The logarithmic axes; by default those on which the data span decades.
        residuals: Whether to draw them in a panel below; by default on a new figure only.

    >>> import eqdisc as eq
    >>> spring = {"x [cm]": [1, 2, 3, 4], "F [N]": [0.52, 0.99, 1.51, 1.98]}
    >>> eq.plot.fit(eq.fit(spring, "F", ["x"]), spring).get_xlabel()
    'x (cm)'
    """
    if isinstance(law, Family):
        return _family(law, data, x, sigma, span, log, residuals, ax)
    check_static(law)
    data = as_dataset(data)
    others = list(law.alternatives[:MOST_RIVALS] if rivals is True else rivals or ())
    names = list(dict.fromkeys(name for each in (law, *others) for name in each.variables))
    x = x or _leading_variable(Observations.of(law, data))
    seen = Observations.of(law, data, [x, *names], sigma)
    positions = seen.column(x)
    scatter = law.uncertainty.scatter if law.uncertainty else None
    along = [scatter.along] if band == "prediction" and scatter and scatter.along else []
    held = {n: float(np.median(seen.column(n))) for n in (*names, *along) if n != x}

    def at(places: Floats) -> dict[str, Floats]:
        return {x: places, **{name: np.full(len(places), held[name]) for name in held}}

    is_moved = any(name in held for name in law.variables)
    errors = seen.observed - seen.predicted
    points = errors + seen.curve(law, at(positions)) if is_moved else seen.observed
    shown = ~seen.is_far(positions, points)
    columns = [(positions[shown], seen.data.unit(x)), (points[shown], seen.unit)]
    across, up = scales(_chosen(log, ax), columns)
    low, high = float(positions[shown].min()), float(positions[shown].max())
    ends = across.widened(low, high, seen.data.unit(x)) if others else (low, high)
    grid = across.grid(*(ends if span is None else _ends(span, seen.data.unit(x))), positions)
    grid = refined(grid, lambda places: seen.curve(law, at(places)), positions)

    ax, below = (
        canvas.with_panel(ax)
        if residuals or (residuals is None and ax is None)
        else (canvas.axes(ax), None)
    )
    across.apply(ax, "x")
    up.apply(ax, "y")
    bars = seen.sigma.get(x if x != law.target else ""), seen.sigma.get(law.target)
    _draw_measurements(ax, seen, positions, points, bars, "Data, adjusted" if is_moved else "Data")
    curve = seen.line(law, at(grid))
    label = label or (rival_label(law) if others else law.name or "Fit")
    ax.plot(grid, curve, label=canvas.entry(label), zorder=2.5, **canvas.line_style(0))
    if band and _has_uncertainty(law):
        lower, upper = seen.band(at(grid), level, band)
        name = f"{100 * level:g}% {band} band"
        ax.fill_between(
            grid, lower, upper, ~np.isnan(curve), color="C0", alpha=0.2, lw=0, label=name
        )
    for index, rival in enumerate(others, 1):
        name = canvas.entry(rival_label(rival))
        ax.plot(grid, seen.line(rival, at(grid)), label=name, **canvas.line_style(index))
    for start, stop in ((grid[0], low), (high, grid[-1])):
        if others and start < stop:
            ax.axvspan(start, stop, color="0.5", alpha=0.1, lw=0, zorder=0)
    if np.isnan(curve).any() or (span is None and (others or up.is_log)):
        _keep_points_in_view(ax, points[shown], 1.0 if others and not up.is_log else 0.5)
    if below is not None:
        _draw_residuals(below, seen, positions, up.is_log and not is_moved, "")
    canvas.label_axes(ax, axis_label(x, seen.data.unit(x)), seen.label())
    if others:
        longest = max(len(label), *(len(rival_label(rival)) for rival in others))
        canvas.legend_above(
            ax, 2 if longest <= _LONGEST_BESIDE_ANOTHER else 1, _held_text(seen, held)
        )
    else:
        canvas.legend(ax, _held_text(seen, held), loc=_free_corner(grid, curve, len(points)))
    return ax


def _family(
    family: Family,
    data: Any,
    x: str | None,
    sigma: Any,
    span: tuple[Any, Any] | None,
    log: Logarithmic,
    residuals: bool | None,
    ax: "Axes | None",
) -> "Axes":
    table = as_one_table(data)
    whole = Observations.of(family.first, family.complete(table))
    x, names = x or _leading_variable(whole), family.first.variables
    unit, held = table.unit(x), {n: float(np.median(whole.column(n))) for n in names if n != x}
    across, up = scales(_chosen(log, ax), [(whole.column(x), unit), (whole.observed, whole.unit)])
    has_panel = residuals or (residuals is None and ax is None)
    ax = canvas.axes(ax, canvas.FIGURE_WITH_LEGEND_INCHES)
    ax, below = canvas.with_panel(ax) if has_panel else (ax, None)
    across.apply(ax, "x")
    up.apply(ax, "y")
    grouping = family.grouping(table)
    groups = [own for own in grouping.members().items() if own[0] not in family.left_out]
    shown = groups[:: -(-len(groups) // _MOST_CURVES)]
    for index, (label, rows) in enumerate(shown):
        law, own = family[label], sigma[rows] if np.ndim(sigma) else sigma
        seen, style = (
            Observations.of(law, table.take(rows), [x], own),
            canvas.group_style(index, len(shown)),
        )
        positions, errors = seen.column(x), seen.observed - seen.predicted
        low, high = _ends(span, unit) if span else (positions.min(), positions.max())
        grid = across.grid(low, high, positions)
        places = [
            {x: at, **{n: np.full(len(at), held[n]) for n in held}} for at in (positions, grid)
        ]
        bars = seen.sigma.get(x), seen.sigma.get(law.target)
        _draw_measurements(
            ax, seen, positions, errors + seen.curve(law, places[0]), bars, "", style
        )
        ax.plot(grid, seen.line(law, places[1]), label=canvas.entry(label), linewidth=1.2, **style)
        if below is not None:
            _draw_residuals(below, seen, positions, up.is_log and not held, "", style)
    canvas.label_axes(ax, axis_label(x, unit), whole.label())
    by = ", ".join(axis_label(name, family.columns[name].unit or ONE) for name in family.by)
    if len(groups) <= _MOST_IN_LEGEND:
        title = "\n".join(filter(None, [by, _held_text(whole, held)]))
        canvas.legend(
            ax, title, loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(groups) // 13
        )
    elif len(groups) > _MOST_CURVES:
        ax.set_title(f"{len(shown)} of {len(groups):,} groups", fontsize="small")
    return ax


def predicted(
    law: Equation, data: Any, *, log: Logarithmic = "auto", ax: "Axes | None" = None
) -> "Axes":
    """Predicted against observed values, with the line on which they would agree."""
    seen = Observations.of(law, data)
    values = seen.predicted
    shown = ~seen.is_far(seen.observed, values)
    columns = [(own[shown], seen.unit) for own in (seen.observed, values)]
    across, up = scales(_chosen(log, ax), columns)
    ax = canvas.axes(ax)
    if log != "auto" or (across == up and not across.linear_below):
        across.apply(ax, "x")
        up.apply(ax, "y")
    _draw_measurements(ax, seen, seen.observed, values, (seen.sigma.get(law.target), None), "")
    if seen.is_aside.any():
        canvas.legend(ax)
    ends = [min(own.min() for own, _ in columns), max(own.max() for own, _ in columns)]
    ax.plot(ends, ends, **canvas.GUIDE)
    canvas.label_axes(ax, seen.label("Observed"), seen.label("Predicted"))
    return ax


def residuals(
    law: Equation,
    data: Any,
    against: str | None = None,
    *,
    sigma: Any = None,
    relative: bool = False,
    log: Literal["auto", "none", "x"] = "auto",
    ax: "Axes | None" = None,
) -> "Axes":
    """Observed minus predicted values. Rows that were set aside are ringed.

    Args:
        against: Any numeric column, even one that the equation does not use. By default it is
            the equation's only variable, or else the prediction.
        sigma: As for ``fit``, as is ``log``.
        relative: In percent of the prediction, which suits a target that spans decades.
    """
    seen = Observations.of(law, data, [against], sigma)
    if against is None and len(law.variables) == 1:
        (against,) = law.variables
    values = seen.predicted
    positions = values if against is None else seen.column(against)
    unit = seen.unit if against is None else seen.data.unit(against)
    across, _ = scales(_chosen(log, ax), [(positions, unit), (seen.observed, seen.unit)])
    ax = canvas.axes(ax)
    across.apply(ax, "x")
    # This is the plot that shows how far off each row is.
    _draw_residuals(ax, replace(seen, reach=np.inf), positions, relative, f" of {law.target}")
    if seen.is_aside.any():
        canvas.legend(ax)
    horizontal = (
        seen.label("Predicted") if against is None else axis_label(against, seen.data.unit(against))
    )
    ax.set_xlabel(canvas.plain(horizontal), usetex=False)
    return ax


def _has_uncertainty(law: Equation) -> bool:
    known = law.uncertainty
    return known is not None and bool(np.isfinite(known.factor).all())


def _chosen(log: Logarithmic, ax: "Axes | None") -> Logarithmic:
    """Axes that hold a drawing already, or that were given a scale, keep theirs."""
    is_taken = ax is not None and (
        ax.has_data() or {ax.get_xscale(), ax.get_yscale()} != {"linear"}
    )
    return "none" if log == "auto" and is_taken else log


def _draw_measurements(
    ax: "Axes",
    seen: Observations,
    x: Floats,
    y: Floats,
    bars: tuple[Floats | None, Floats | None],
    label: str,
    marks: Mapping[str, Any] | None = None,
) -> None:
    """``bars`` are the errors of x and of y."""
    is_far = seen.is_far(x, y)
    far_x, far_y = x[is_far], y[is_far]
    x, y = np.where(is_far, np.nan, x), np.where(is_far, np.nan, y)
    if any(own is not None for own in bars) and len(x) <= MOST_ERROR_BARS:
        style: dict[str, Any] = {"ecolor": canvas.POINTS, "elinewidth": 0.8, "alpha": 0.7}
        ax.errorbar(x, y, xerr=bars[0], yerr=bars[1], fmt="none", **style)
    canvas.draw_points(ax, x, y, label, zorder=1.9 if len(x) > 100 else 3, **marks or {})
    if (is_ringed := seen.is_aside & ~is_far).any():
        ax.plot(x[is_ringed], y[is_ringed], "o", label=canvas.OUTLIER, **_RING)
    if is_far.any():
        _draw_at_edge(ax, np.clip(far_x, np.nanmin(x), np.nanmax(x)), far_y > np.nanmedian(y))


def _draw_at_edge(ax: "Axes", x: Floats, is_above: Flags) -> None:
    """Triangles on the frame, which point to where far rows lie."""
    label = f"{canvas.OUTLIER}, off scale"
    frame: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False, **_RING}
    for rows, edge, marker in ((is_above, 1, "^"), (~is_above, 0, "v")):
        if rows.any():
            ax.plot(x[rows], np.full(rows.sum(), edge), marker, label=label, **frame)
            label = ""


def _draw_residuals(
    ax: "Axes",
    seen: Observations,
    x: Floats,
    relative: bool,
    of: str,
    marks: Mapping[str, Any] | None = None,
) -> None:
    values, sigma = seen.predicted, seen.residual_sigma
    with np.errstate(divide="ignore"):
        factor = np.where(values == 0, np.nan, 100 / np.abs(values)) if relative else 1.0
    ax.axhline(0, **canvas.GUIDE)
    bars = None, None if sigma is None else sigma * factor
    _draw_measurements(ax, seen, x, (seen.observed - values) * factor, bars, "", marks)
    label = f"Residual{of} (%)" if relative else axis_label(f"Residual{of}", seen.unit)
    ax.set_ylabel(canvas.plain(label if of else label.replace(" ", "\n", 1)), usetex=False)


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


def _ends(span: Sequence[Any], unit: Unit) -> tuple[float, float]:
    if not isinstance(span, tuple | list) or len(span) != 2:
        raise EqdiscError(f"span is a pair (low, high), not {span!r}.")
    low, high = sorted(convert(v, own or unit, unit) for v, own in map(parse_quantity, span))
    return low, high


def _keep_points_in_view(ax: "Axes", points: Floats, reach: float) -> None:
    """A curve that runs off must not flatten the data: it gets this share of their range."""
    scale = ax.yaxis.get_transform()
    places = scale.transform(points[np.isfinite(points)])
    if len(places) and (room := reach * np.ptp(places)) > 0:
        low, high = scale.transform(np.array(ax.get_ylim()))
        ends = max(low, places.min() - room), min(high, places.max() + room)
        ax.set_ylim(*scale.inverted().transform(np.array(ends)))


def _free_corner(grid: Floats, curve: Floats, points: int) -> str:
    """matplotlib's own search for the best place is slow on many points."""
    if points <= canvas.MANY_POINTS:
        return "best"
    top = grid[np.argmax(np.nan_to_num(curve, nan=-np.inf))]
    return "upper left" if top > (grid[0] + grid[-1]) / 2 else "upper right"


def _held_text(seen: Observations, held: dict[str, float]) -> str:
    if len(held) > _MOST_HELD_NAMES:
        return "Other variables at their medians"
    parts = [f"{name} = {value:.4g} {seen.data.unit(name)}".strip() for name, value in held.items()]
    return f"At {', '.join(parts)}" if parts else ""
