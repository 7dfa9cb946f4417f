"""A dynamical system against a recorded run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eqdisc.data import Dataset, as_dataset
from eqdisc.equations import DynamicalSystem
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label
from eqdisc.reporting.plot import canvas
from eqdisc.reporting.plot.observations import column
from eqdisc.units import ONE, convert

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SMOOTH_POINTS = 1_000
_PANEL_INCHES = 1.5


def trajectories(
    system: DynamicalSystem,
    run: Any,
    states: str | Sequence[str] | None = None,
    *,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "list[Axes]":
    """A run's measurements under a simulation from its start, in one panel for each state.

    Args:
        states: The states to show; by default all.
        ax: One axes for each state, or a single one for them all.
    """
    canvas.expect(system, DynamicalSystem, "discover_dynamics")
    asked = [states] if isinstance(states, str) else states or system
    names = [system[name].target for name in asked]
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
    canvas.legend_above(panels[0])
    if ax is None:
        for panel in panels:
            panel.label_outer()
    return panels


def simulation(system: DynamicalSystem, run: Dataset) -> Dataset:
    """The system along a run, on a finer grid if the run is too sparse for a smooth curve."""
    followed = system.follow(run)
    if len(followed) >= _SMOOTH_POINTS or system.inputs or _is_map(system):
        return followed
    times = followed.values(system.time)
    start = [followed.values(name)[0] for name in system.states]
    return system.simulate(start, np.linspace(times[0], times[-1], _SMOOTH_POINTS))


def draw_states(
    system: DynamicalSystem, run: Dataset, simulated: Dataset, names: Sequence[str], *, ax: "Axes"
) -> None:
    """Some states on one axes, with a legend."""
    _draw(system, run, simulated, names, ax)
    canvas.legend_above(ax, min(max(len(names), 2), 4))


def _draw(
    system: DynamicalSystem, run: Dataset, simulated: Dataset, names: Sequence[str], ax: "Axes"
) -> None:
    time = system.time
    if time in run.names:
        clock, observed_times = run.unit(time), column(system[names[0]], run, time)
    else:
        run = run.complete([*system, *system.inputs])
        clock, observed_times = ONE, np.arange(len(run), dtype=float)
    times = convert(simulated.values(time), simulated.unit(time), clock)
    labels = [axis_label(name, run.unit(name)) for name in names]
    is_alone = len(names) == 1
    for index, (name, label) in enumerate(zip(names, labels, strict=True)):
        colour = canvas.POINTS if is_alone else f"C{index}"
        canvas.draw_points(ax, observed_times, run.values(name), "Data" * is_alone, color=colour)
        values = convert(simulated.values(name), simulated.unit(name), run.unit(name))
        entry = "Simulation" if is_alone else canvas.entry(label)
        ax.plot(times, values, label=entry, **canvas.line_style(index))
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
