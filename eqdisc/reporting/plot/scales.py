"""Which axes are logarithmic, and where along one a curve is drawn."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.units import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Logarithmic: TypeAlias = Literal["auto", "none", "x", "y", "xy"]

_DECADES = 2
_DECADES_BESIDE_ANOTHER = 1
_CURVE_POINTS, _MOST_CURVE_POINTS = 600, 20_000
_REFINEMENTS = 5
_VISIBLE = 0.005
"""The share of its height by which a drawn curve may miss."""
_REACH = 0.5
"""How far rivals are drawn beyond each end of the data, as a share of their range."""


class Scale(NamedTuple):
    """A logarithmic axis that holds a zero, such as the dose of a control, is linear near it."""

    is_log: bool = False
    linear_below: float = 0.0

    @classmethod
    def logarithmic(cls, values: Floats) -> "Scale":
        if (values < 0).any() or not values.any():
            raise EqdiscError("A logarithmic axis needs values that are not negative.")
        return cls(True, 0.0 if values.all() else float(values[values > 0].min()))

    def apply(self, ax: "Axes", axis: Literal["x", "y"]) -> None:
        set_scale = ax.set_xscale if axis == "x" else ax.set_yscale
        if self.linear_below:
            set_scale("symlog", linthresh=10 ** np.floor(np.log10(self.linear_below)), linscale=0.6)
        elif self.is_log:
            set_scale("log")

    def widened(self, low: float, high: float, unit: Unit) -> tuple[float, float]:
        """A range with room at both ends. It does not cross zero, or absolute zero."""
        if self.is_log:
            factor = (high / (self.linear_below or low)) ** (_REACH / 2)
            return low / factor, high * factor
        room = _REACH * (high - low)
        zero = -unit.offset / unit.scale
        return max(low - room, zero) if low >= zero else low - room, high + room

    def grid(self, low: float, high: float, rows: Floats) -> Floats:
        """Even steps on the axis, and further ones where the rows crowd."""
        parts = [np.linspace(low, high, _CURVE_POINTS)]
        parts.append(np.quantile(rows, np.linspace(0, 1, _CURVE_POINTS)))
        if self.is_log and high > 0:
            start = low if low > 0 else rows[rows > 0].min() / 100
            parts.append(np.geomspace(start, high, _CURVE_POINTS))
        points = np.unique(np.concatenate(parts))
        return points[(points >= low) & (points <= high)]


def refined(grid: Floats, heights: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """With more points where straight lines would cut off a narrow peak or a fast wave."""
    places = rows[(rows > grid[0]) & (rows < grid[-1])][:: 1 + len(rows) // _MOST_CURVE_POINTS]
    seen = heights(places) if len(places) else places
    visible = _VISIBLE * np.ptp(seen[np.isfinite(seen)]) if np.isfinite(seen).any() else 0
    for _ in range(_REFINEMENTS if visible else 0):
        misses = np.abs(heights(places) - np.interp(places, grid, heights(grid)))
        grid = np.union1d(grid, places[misses > visible])
        places = (grid[1:] + grid[:-1]) / 2
        if len(grid) > _MOST_CURVE_POINTS or not (misses > visible).any():
            break
    return grid


def scales(log: Logarithmic, columns: Sequence[tuple[Floats, Unit]]) -> list[Scale]:
    """The scales of x and y: by default logarithmic where the values span decades."""
    if log not in ("auto", "none", "x", "y", "xy"):
        raise EqdiscError(f"log is 'auto', 'none', 'x', 'y' or 'xy', not {log!r}.")
    chosen = ["x" in log, "y" in log]
    if log == "auto":
        spans = [_decades(values, unit, axis == 0) for axis, (values, unit) in enumerate(columns)]
        least = _DECADES_BESIDE_ANOTHER if max(spans) >= _DECADES else _DECADES
        chosen = [span >= least for span in spans]
    pairs = zip(chosen, columns, strict=False)
    return [Scale.logarithmic(values) if is_log else Scale() for is_log, (values, _) in pairs]


def _decades(values: Floats, unit: Unit, may_hold_zero: bool) -> float:
    """The decades that values span, if a logarithmic axis spreads them more evenly; else 0."""
    values = values[np.isfinite(values)]
    positive = np.unique(values[values > 0])
    is_allowed = (values >= 0).all() if may_hold_zero else (values > 0).all()
    if unit.offset or not is_allowed or len(positive) < 3:
        return 0.0

    def lopsidedness(places: Floats) -> float:
        return abs(float(np.mean((places - places[0]) / np.ptp(places))) - 0.5)

    decades = np.log10(positive)
    return float(np.ptp(decades)) if lopsidedness(decades) < lopsidedness(positive) else 0.0
