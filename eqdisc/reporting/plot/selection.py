"""How an equation was chosen from among others."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.equations import Equation
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import axis_label, formula_label
from eqdisc.reporting.plot import canvas
from eqdisc.units import convert

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 8


def accuracy(laws: Equation | Iterable[Equation], *, ax: "Axes | None" = None) -> "Axes":
    """Error against expression size, for an equation and its rivals or for a list of equations.

    A step joins those that no simpler equation beats.
    """
    chosen = laws if isinstance(laws, Equation) else None
    listed = [laws, *laws.alternatives] if isinstance(laws, Equation) else list(laws)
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
            label=canvas.plain(label) if is_named else "",
        )
    if errors.min() > 0 and errors.max() > 10 * errors.min():
        ax.set_yscale("log")
    canvas.whole_number_ticks(ax)
    canvas.label_axes(ax, "Expression size", axis_label("RMSE", unit))
    canvas.legend(ax)
    return ax
