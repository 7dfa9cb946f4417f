"""A field beside what its equation leaves unexplained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from eqdisc.equations import FieldSystem
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label
from eqdisc.reporting.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def field(
    system: FieldSystem, data: Any, name: str | None = None, *, ax: "Sequence[Axes] | None" = None
) -> "list[Axes]":
    """A field, by default the first, beside the left side of its equation less the right.

    A line is shown over time, a plane at the middle time, and a volume by its middle plane.

    Args:
        ax: Two axes.
    """
    from eqdisc.discovery.fields import residual_field

    canvas.expect(system, FieldSystem, "discover_pde")
    if ax is None:
        import matplotlib.pyplot as plt

        width, height = canvas.FIGURE_INCHES
        ax = plt.subplots(1, 2, figsize=(1.8 * width, height), layout="constrained")[1]
    if np.size(np.array(ax, dtype=object)) != 2:
        raise EqdiscError("Pass two axes: one for the field and one for its residual.")
    law, record = system[name or next(iter(system))], system.read(data)
    times, residual = residual_field(law, record)
    time, across, up, *_ = *record.axes, law.left.time
    grid = record.axes | {time: times}
    cut = {own: points[len(points) // 2] for own, points in grid.items() if own not in (across, up)}
    limit = float(np.abs(residual).max())
    diverging: dict[str, Any] = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    pictures = [
        (
            record.axes,
            record.values[law.target],
            axis_label(law.target, record.units[law.target]),
            {},
        ),
        (grid, residual, axis_label("Residual", law.unit), diverging),
    ]
    for panel, (axes, values, label, style) in zip(ax, pictures, strict=True):
        middle = {own: int(np.abs(axes[own] - place).argmin()) for own, place in cut.items()}
        plane = values[tuple(middle.get(own, slice(None)) for own in axes)]
        plane = plane if up == time else plane.T
        mesh = panel.pcolormesh(axes[across], axes[up], plane, rasterized=True, **style)
        panel.figure.colorbar(mesh, ax=panel).set_label(canvas.plain(label), usetex=False)
        canvas.label_axes(panel, *(axis_label(own, record.units[own]) for own in (across, up)))
        places = (
            f"{own} = {axes[own][n]:.3g} {record.units[own]}".strip() for own, n in middle.items()
        )
        panel.set_title(canvas.plain(", ".join(places)), usetex=False, fontsize="medium")
    return list(ax)
