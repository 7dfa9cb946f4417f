"""A dynamical system against a recorded run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import DynamicalSystem, FittedSystem
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label
from eqdisc.reporting.plot import canvas
from eqdisc.reporting.plot.observations import column
from eqdisc.units import ONE, convert

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SMOOTH_POINTS = 1_000
_PANEL_INCHES = 1.5
_SAME_RUN = 0.03


def trajectories(
    system: DynamicalSystem,
    run: Any,
    states: str | Sequence[str] | None = None,
    *,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "list[Axes]":
    """A run's measurements under a simulation from its start, in one panel for each state.

    Args:
        states: The states or measured columns to show; by default all that were measured.
        ax: One axes for each state, or a single one for them all.
    """
    canvas.expect(system, DynamicalSystem, "discover_dynamics")
    asked = [states] if isinstance(states, str) else states or system.measured
    names = [name if name in system.measured else system[name].target for name in asked]
    data = as_dataset(run)
    simulated = simulation(system, data)
    panels = _new_panels(len(names)) if ax is None else list(np.array(ax, dtype=object).flat)
    if len(panels) == 1:
        draw_states(system, data, simulated, names, ax=panels[0])
        return panels
    if len(panels) != len(names):
        raise EqdiscError(f"Pass one axes, or {len(names)}: one for each of {', '.join(names)}.")
    for panel, name in zip(panels, names, strict=True):
        _draw(system, data, simulated, [name], panel)
    canvas.legend_above(panels[0], 3)
    if ax is None:
        for panel in panels:
            panel.label_outer()
    return panels


def simulation(system: DynamicalSystem, run: Dataset) -> Dataset:
    """The system along a run, on a finer grid if the run is too sparse for a smooth curve."""
    followed = system.follow(run)
    times = followed.values(system.time)
    if system.inputs or _is_map(system):
        return followed
    if isinstance(system, FittedSystem) and (band := _band_of(system, followed)):
        return band
    if len(followed) >= _SMOOTH_POINTS:
        return followed
    start = [followed.values(name)[0] for name in system.states]
    return system.simulate(start, np.linspace(times[0], times[-1], _SMOOTH_POINTS))


def _band_of(system: FittedSystem, followed: Dataset) -> Dataset | None:
    """The band of the fitted run that this one is, if it is one."""
    times = followed.values(system.time)
    for place, run in enumerate(system.runs):
        if run.first <= times[0] and run.last == times[-1]:
            band = system.band(times, run=place)
            pairs = [(band.values(name), followed.values(name)) for name in system.measured]
            if all(np.abs(own - other).max() <= _SAME_RUN * np.ptp(own) for own, other in pairs):
                count = max(len(times), _SMOOTH_POINTS)
                return system.band(np.linspace(run.first, run.last, count), run=place)
    return None


def draw_states(
    system: DynamicalSystem, run: Dataset, simulated: Dataset, names: Sequence[str], *, ax: "Axes"
) -> None:
    """Some states on one axes, with a legend."""
    _draw(system, run, simulated, names, ax)
    canvas.legend_above(ax, min(max(len(names), 3), 4))


def _draw(
    system: DynamicalSystem, run: Dataset, simulated: Dataset, names: Sequence[str], ax: "Axes"
) -> None:
    time = system.time
    if time in run.names:
        clock, observed_times = run.unit(time), column(next(iter(system.values())), run, time)
    else:
        run = run.complete([*system, *system.inputs])
        clock, observed_times = ONE, np.arange(len(run), dtype=float)
    times = convert(simulated.values(time), simulated.unit(time), clock)
    units = [run.unit(name) if name in run.names else simulated.unit(name) for name in names]
    labels, is_alone = list(map(axis_label, names, units)), len(names) == 1
    for index, (name, unit, label) in enumerate(zip(names, units, labels, strict=True)):
        colour = canvas.POINTS if is_alone else f"C{index}"
        if name in run.names:
            canvas.draw_points(
                ax, observed_times, run.values(name), "Data" * is_alone, color=colour
            )
        parts = [part for part in (name, f"{name}_low", f"{name}_high") if part in simulated.names]
        values, *limits = (convert(simulated.values(p), simulated.unit(p), unit) for p in parts)
        entry = "Simulation" if is_alone else canvas.entry(label)
        [line] = ax.plot(times, values, label=entry, **canvas.line_style(index))
        if len(limits) == 2:
            style: dict[str, Any] = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
            ax.fill_between(times, limits[0], limits[1], label="95 % band" * is_alone, **style)
    canvas.label_axes(ax, axis_label(time, clock), labels[0] if is_alone else "State")


def _is_map(system: DynamicalSystem) -> bool:
    return any(law.left.discrete for law in system.values())


def _new_panels(count: int) -> "list[Axes]":
    import matplotlib.pyplot as plt

    width, height = canvas.FIGURE_INCHES
    size = (width, max(height, _PANEL_INCHES * count))
    figure, panels = plt.subplots(
        count, sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    figure.align_ylabels()
    return list(panels.flat)
