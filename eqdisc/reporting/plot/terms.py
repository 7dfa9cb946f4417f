"""Plots with a row for each term or each basis."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from eqdisc.analysis import ConstantStability, Diagnosis, FormStability, Stability
from eqdisc.bases import BasisComparison
from eqdisc.errors import EqdiscError
from eqdisc.reporting.labels import term_label
from eqdisc.reporting.plot import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 16
_MOST_NAMED_CELLS = 24
_MOST_NUMBERED_CELLS = 8
_NAME_WIDTH = 24


def coherence(diagnosis: Diagnosis, *, ax: "Axes | None" = None) -> "Axes":
    """The absolute cosine between each two columns. Near 1, the data hardly tell them apart."""
    canvas.expect(diagnosis, Diagnosis, "diagnose")
    cosines = np.minimum(np.abs(diagnosis.cosines), 1)
    count = len(cosines)
    ax = canvas.axes(ax)
    image = ax.imshow(cosines, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="Absolute cosine between columns")
    if count > _MOST_NAMED_CELLS:
        canvas.label_axes(ax, "Position in the library", "Position in the library")
        return ax
    labels = [term_label(term) for term in diagnosis.terms]
    size = "medium" if count <= _MOST_NAMED_CELLS // 2 else "x-small"
    canvas.label_ticks(ax, "y", labels, fontsize=size)
    canvas.label_ticks(ax, "x", labels, fontsize=size, rotation=90 * (max(map(len, labels)) > 3))
    if count <= _MOST_NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(cosines):
            colour = "white" if value > 0.6 else "black"
            ax.text(
                column, row, f"{value:.2f}", color=colour, size="small", ha="center", va="center"
            )
    return ax


def stability(result: Stability | FormStability, *, ax: "Axes | None" = None) -> "Axes":
    """The share of resamples that chose each of the commonest terms, or each form."""
    if isinstance(result, ConstantStability):
        raise EqdiscError("One formula has no choices to plot. Print it, or plot its constants.")
    if isinstance(result, FormStability):
        what = f"Form of {result.law.target}"
        bars = [
            (textwrap.fill(name, _NAME_WIDTH), share, name == result.chosen)
            for name, share in result.frequency.items()
        ]
    else:
        canvas.expect(result, Stability, "stability")
        what, shares = f"Term of {result.target}", result.frequency
        ranked = sorted(result.terms, key=lambda term: (term not in result.chosen, -shares[term]))
        shown = ranked[: max(_MOST_BARS, len(result.chosen))]
        bars = [(term_label(term), shares[term], term in result.chosen) for term in shown]
    names, widths, are_chosen = zip(*bars, strict=True)
    ax = canvas.axes(ax)
    kinds = ((True, "Chosen on all rows", "C0"), (False, "Not chosen", "0.7"))
    for is_chosen, label, colour in kinds:
        if rows := [row for row, own in enumerate(are_chosen) if own == is_chosen]:
            drawn = ax.barh(rows, [widths[row] for row in rows], 0.7, color=colour, label=label)
            ax.bar_label(drawn, fmt="{:.2f}", padding=3, fontsize="small")
    canvas.label_ticks(ax, "y", names)
    ax.set(xlim=(0, 1.12), ylim=(len(bars) - 0.4, -0.6), xticks=np.linspace(0, 1, 6))
    canvas.label_axes(ax, f"Share of {result.resamples:,} resamples", what)
    canvas.legend_above(ax)
    return ax


def term_counts(comparison: BasisComparison, *, ax: "Axes | None" = None) -> "Axes":
    """The number of terms that one equation has in each basis."""
    canvas.expect(comparison, BasisComparison, "compare_bases")
    rows = np.arange(len(comparison))
    counts = np.array([row.terms for row in comparison])
    doubtful = np.array([row.uncertain for row in comparison])
    ax = canvas.axes(ax)
    ax.barh(rows, counts - doubtful, 0.7, color="C0")
    label = "Indistinguishable from zero"
    ends = ax.barh(rows, doubtful, 0.7, counts - doubtful, color="0.7", label=label)
    ax.bar_label(ends, list(map(str, counts)), padding=3, fontsize="small")
    canvas.label_ticks(ax, "y", [textwrap.fill(row.name, _NAME_WIDTH) for row in comparison])
    ax.set(xlim=(0, 1.1 * max(counts.max(), 1)), ylim=(len(rows) - 0.4, -0.6))
    canvas.whole_number_ticks(ax)
    canvas.label_axes(ax, "Number of terms", "")
    if doubtful.any():
        canvas.legend_above(ax)
    return ax
