"""The figures of a report, as images that live inside the page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eqdisc import analysis
from eqdisc.bases import BasisComparison
from eqdisc.data import Dataset, Source, as_dataset
from eqdisc.equations import DynamicalSystem, Equation, Family, FieldSystem
from eqdisc.errors import EqdiscError
from eqdisc.reporting import plot
from eqdisc.reporting.plot.canvas import (
    FIGURE_INCHES,
    FIGURE_WITH_LEGEND_INCHES,
    FIGURE_WITH_PANEL_INCHES,
)
from eqdisc.reporting.plot.dynamics import draw_states, simulation
from eqdisc.reporting.plot.fits import MOST_RIVALS
from eqdisc.reporting.plot.observations import can_compare, needed_columns

_ROWS_FROM_A_PARTITION = 200
_MOST_RUNS = 3
_SVG_STYLE: Any = {"svg.hashsalt": "eqdisc", "svg.fonttype": "none"}
_ANALYSIS_PLOTS: Mapping[type, tuple[str, Callable[..., object]]] = {
    analysis.BestSubsets: ("The best equation of each size.", plot.accuracy),
    analysis.Diagnosis: ("Coherence of the candidate terms.", plot.coherence),
    analysis.FormStability: ("How often each form came first.", plot.stability),
    analysis.LassoPath: ("The lasso path.", plot.lasso_path),
    analysis.Stability: ("How often resampling chose each term.", plot.stability),
    analysis.ValidationCurve: ("The validation curve.", plot.validation_curve),
    BasisComparison: ("Term counts by basis.", plot.term_counts),
}


class Figure(NamedTuple):
    caption: str
    address: str
    """A data URI of an SVG image."""


def drawn(
    caption: str, draw: Callable[..., object], inches: tuple[float, float] = FIGURE_INCHES
) -> Figure:
    """Drawn without pyplot and in the default style, so that the user's settings play no part."""
    import matplotlib.figure
    import matplotlib.style

    image = io.BytesIO()
    with matplotlib.style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        # Text is left to the browser, which has fonts for more scripts than matplotlib does.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = matplotlib.figure.Figure(inches, layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(image, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return Figure(
        caption, f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    )


def equation_figures(law: Equation, source: Source | None, sigma: Any) -> Iterator[Figure]:
    if source is not None and not law.left.is_dynamic:
        sigma = sigma.get(law.target) if isinstance(sigma, Mapping) else sigma
        data = _in_memory(source, law, sigma)
        sample = "" if data is source else f" It shows {len(data):,} rows spread over the table."
        if can_compare(law, data):
            fit = partial(plot.fit, law, data, sigma=sigma)
            drawings = {"The fit, and its residuals.": partial(fit, residuals=True)}
            if any(can_compare(rival, data) for rival in law.alternatives):
                rivals = [rival for rival in law.alternatives if can_compare(rival, data)]
                caption = (
                    "The alternatives, drawn beyond the data (shaded) to show where they part."
                )
                drawings[caption] = partial(fit, rivals=rivals[:MOST_RIVALS], band=None)
            for caption, draw in drawings.items():
                yield drawn(caption + sample, draw, FIGURE_WITH_PANEL_INCHES)
            yield drawn("Predicted against observed." + sample, partial(plot.predicted, law, data))
    if law.alternatives and all(each.metrics for each in (law, *law.alternatives)):
        yield drawn("Accuracy against size, beside the alternatives.", partial(plot.accuracy, law))


def family_figures(family: Family, data: Dataset | None, sigma: Any) -> list[Figure]:
    if data is None or not can_compare(family.first, data):
        return []
    sigma = sigma.get(family.target) if isinstance(sigma, Mapping) else sigma
    draw = partial(plot.fit, family, data, sigma=sigma, residuals=True)
    return [drawn("A curve for each group, and the residuals.", draw, FIGURE_WITH_LEGEND_INCHES)]


def run_figures(system: DynamicalSystem, runs: Sequence[Source]) -> tuple[list[Figure], list[str]]:
    """Each state in the first few runs, and a sentence for each run that cannot be shown."""
    figures, omissions = [], []
    for number, run in enumerate(runs[:_MOST_RUNS], 1):
        title = f"Run {number}" if len(runs) > 1 else "The run"
        try:
            data = as_dataset(run)
            simulated = simulation(system, data)
        except EqdiscError as error:
            omissions.append(f"{title} is not shown. {error}")
            continue
        for name in system.measured:
            draw = partial(draw_states, system, data, simulated, [name])
            figures.append(drawn(f"{title}: {name}, and a simulation from the start.", draw))
    if len(runs) > _MOST_RUNS:
        omissions.append(f"Only the first {_MOST_RUNS} of the {len(runs)} runs are shown.")
    return figures, omissions


def field_figures(system: FieldSystem, data: Any) -> list[Figure]:
    def draw(name: str, ax: Any) -> None:
        figure = ax.figure
        ax.remove()
        plot.field(system, data, name, ax=figure.subplots(1, 2))

    caption, inches = "{}, and what its equation leaves unexplained.", (9.0, FIGURE_INCHES[1])
    names = () if data is None else system
    return [drawn(caption.format(name), partial(draw, name), inches) for name in names]


def analysis_figures(result: analysis.Tabular) -> list[Figure]:
    if type(result) not in _ANALYSIS_PLOTS:
        return []
    caption, draw = _ANALYSIS_PLOTS[type(result)]
    return [drawn(caption, partial(draw, result))]


def _in_memory(source: Source, law: Equation, sigma: Any) -> Dataset:
    """All rows, or a few from each partition of a table that is too large to hold."""
    if isinstance(source, Dataset):
        return source
    wanted = {*needed_columns(law), sigma if isinstance(sigma, str) else None}
    wanted |= {own.column for own in law.declared.values()}
    wanted |= {source.sigma_of(name) for name in needed_columns(law)}
    names = [name for name in source.names if name in wanted]
    parts = list(source.map(partial(_thinned, names=names), names))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    return Dataset(columns, {name: source.unit(name) for name in names if source.has_unit(name)})


def _thinned(part: Dataset, names: list[str]) -> dict[str, Any]:
    step = max(len(part) // _ROWS_FROM_A_PARTITION, 1)
    return {name: part.values(name)[::step].copy() for name in names}
