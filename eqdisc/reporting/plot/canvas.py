"""What all plots share: axes, marks, and text that is never read as mathtext or TeX."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_INCHES = (5.0, 3.6)
FIGURE_WITH_PANEL_INCHES = (5.0, 4.4)
OUTLIER = "Outlier"
FIGURE_WITH_LEGEND_INCHES = (6.4, 4.4)
POINTS = "0.2"
GUIDE: Mapping[str, Any] = {"color": "0.55", "linewidth": 0.8, "zorder": 1}
MANY_POINTS = 2_000
"""More points than this are drawn as pixels, which keeps a PDF or SVG small."""

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
_DASHES = ("-", "--", "-.", ":")


def axes(ax: "Axes | None", inches: tuple[float, float] = FIGURE_INCHES) -> "Axes":
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=inches, layout="constrained")[1]


def with_panel(ax: "Axes | None") -> tuple["Axes", "Axes"]:
    """Axes, and a low panel under them that shares their x axis."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=FIGURE_WITH_PANEL_INCHES, layout="constrained")[1]
    place = ax.get_subplotspec()
    if place is None:
        raise EqdiscError("A panel of residuals needs axes from subplots or add_subplot.")
    rows = place.subgridspec(2, 1, height_ratios=[3, 1], hspace=0.04)
    ax.set_subplotspec(rows[0])
    below = ax.figure.add_subplot(rows[1], sharex=ax)
    ax.tick_params("x", which="both", labelbottom=False)
    ax.xaxis.get_offset_text().set_visible(False)
    ax.figure.align_ylabels([ax, below])
    ax.figure.sca(ax)
    # The two are one plot with one x label, which callers reach through the axes they hold.
    vars(ax).update(set_xlabel=below.set_xlabel, get_xlabel=below.get_xlabel)
    return ax, below


def expect(result: object, kind: type, maker: str) -> None:
    if not isinstance(result, kind):
        several = " Pick one target, as in result['y']." * isinstance(result, Mapping)
        raise EqdiscError(
            f"This plot shows the result of eqdisc.{maker}, not a {type(result).__name__}.{several}"
        )


def line_style(index: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that they survive printing in grey."""
    return {"color": f"C{index}", "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.5}


def group_style(index: int, count: int) -> dict[str, Any]:
    """The usual ten colours, or for more groups a scale that follows their order."""
    from matplotlib import colormaps

    return {"color": f"C{index}" if count <= 10 else colormaps["turbo"](0.05 + 0.9 * index / count)}


def draw_points(ax: "Axes", x: Floats, y: Floats, label: str = "", **style: Any) -> None:
    is_crowded = len(x) > MANY_POINTS
    marks: dict[str, Any] = {
        "color": POINTS,
        "markersize": 4 if len(x) <= 100 else 1.5 if is_crowded else 2.5,
        "markeredgewidth": 0,
        "alpha": 0.35 if is_crowded else 0.85,
        "rasterized": is_crowded,
        **style,
    }
    ax.plot(x, y, "o", label=entry(label), **marks)
    # The default nine ticks collide on a narrow figure when they have signs and decimals.
    if ax.get_xscale() == "linear":
        ax.locator_params("x", nbins=7)


def plain(text: str) -> str:
    """Text that matplotlib draws as it stands. SVG cannot hold a control character."""
    return _CONTROL.sub(" ", text).replace("$", r"\$")


def entry(text: str) -> str:
    """The same for a legend, which would leave out a label that starts with an underscore."""
    return "\u200b" * text.startswith("_") + plain(text)


def label_axes(ax: "Axes", x: str, y: str) -> None:
    ax.set_xlabel(plain(x), usetex=False)
    ax.set_ylabel(plain(y), usetex=False)


def label_ticks(ax: "Axes", axis: Literal["x", "y"], labels: Sequence[str], **style: Any) -> None:
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    ticks.set_ticks(range(len(labels)), [plain(label) for label in labels], usetex=False, **style)


def whole_number_ticks(ax: "Axes") -> None:
    from matplotlib.ticker import MaxNLocator

    ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5], integer=True, min_n_ticks=1))


def legend(ax: "Axes", title: str = "", **placing: Any) -> None:
    entries = list(zip(*ax.get_legend_handles_labels(), strict=True))
    # Each group marks its own outliers, which need one entry, at the end.
    marks = {label: (handle, label) for handle, label in entries if label.startswith(OUTLIER)}
    entries = [*(own for own in entries if own[1] not in marks), *marks.values()]
    placing |= {"title": plain(title), "edgecolor": "0.85", "fontsize": "small"}
    box = ax.legend(*zip(*entries, strict=True), **placing)
    box.get_title().set_fontsize("small")
    for text in (box.get_title(), *box.get_texts()):
        text.set_usetex(False)


def legend_above(ax: "Axes", columns: int = 2, title: str = "") -> None:
    """For plots that leave no corner free."""
    legend(ax, title, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns)
