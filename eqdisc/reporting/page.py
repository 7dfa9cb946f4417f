"""One self-contained HTML page about a result."""

import base64
import hashlib
import os
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from eqdisc.analysis import ByTarget, Tabular
from eqdisc.data import Source, as_one_table, as_source
from eqdisc.equations import (
    WEB_PAGE,
    DynamicalSystem,
    Equation,
    Family,
    FieldSystem,
    System,
    constant_rows,
    name_latex,
    share_text,
    standing,
    text_cells,
    verdicts,
    write_atomically,
)
from eqdisc.errors import EqdiscError
from eqdisc.reporting.figures import (
    analysis_figures,
    equation_figures,
    family_figures,
    field_figures,
    run_figures,
)

_MOST_TABLES_DESCRIBED = 3


def report(
    result: Equation | System | Family,
    data: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    title: str | None = None,
    sigma: Any = None,
    analyses: Iterable[Tabular | ByTarget[Any]] = (),
) -> str:
    """A page with the equation, its LaTeX, constants, plots, notes and rivals. It works offline.

    Args:
        data: The measurements to plot; for a dynamical system, a run or a list of runs.
        path: Where to write the page, which is returned in any case.
        sigma: Error bars for the plots, as it was given to ``fit``.
        analyses: Results of ``validate``, ``stability``, ``diagnose``, ``compare_bases`` and
            their like. Each adds its table, and its plot if it has one.

    >>> import eqdisc as eq
    >>> "<math" in eq.report(eq.equation("y = 2*x - x**2/2"))
    True
    """
    if not isinstance(result, Equation | System | Family):
        kind = type(result).__name__
        raise EqdiscError(f"A report is about an Equation, a System or a Family, not a {kind}.")
    family = result if isinstance(result, Family) else None
    data = as_one_table(data) if family and data is not None else data
    has_runs = isinstance(result, DynamicalSystem) and isinstance(data, list | tuple)
    tables = data if has_runs else [] if isinstance(result, FieldSystem) else [data]
    if path is not None:
        WEB_PAGE.require(path)
    sources = [as_source(table) for table in tables if table is not None]
    from eqdisc.reporting.notes import typeset  # Its converter is slow to import.

    if isinstance(result, System):
        laws = result.distinctly_named()
    else:
        laws = [result.first if isinstance(result, Family) else result]
    page = _rendered(
        title=title or f"Equation for {', '.join(law.target for law in laws)}",
        result=result,
        notes=[typeset(note, laws) for note in result.notes],
        sections=[
            _section(law, sources[0] if sources else None, sigma) for law in laws if not family
        ],
        family=family and _groups(family, data, sigma),
        constraints=System(laws).constraints,
        analyses=[(each.table().html(), analysis_figures(each)) for each in _tabular(analyses)],
        runs=run_figures(result, sources) if isinstance(result, DynamicalSystem) else ([], []),
        fields=field_figures(result, data) if isinstance(result, FieldSystem) else [],
        listings=_listings(result),
        columns=[source.describe() for source in sources[:_MOST_TABLES_DESCRIBED]],
    )
    if path is not None:
        write_atomically(path, page)
    return page


def _tabular(analyses: Iterable[Any]) -> Iterator[Tabular]:
    for each in [analyses] if isinstance(analyses, Tabular | ByTarget) else analyses:
        if not isinstance(each, Tabular | ByTarget):
            raise EqdiscError(
                "analyses are results such as those of eqdisc.validate and eqdisc.stability, "
                f"not a {type(each).__name__}."
            )
        yield from each.values() if isinstance(each, ByTarget) else [each]


def _section(law: Equation, source: Source | None, sigma: Any) -> dict[str, Any]:
    return {
        "law": law,
        "standing": standing(law),
        "constants": [(name_latex(name), *rest) for name, *rest in constant_rows(law)],
        "figures": list(equation_figures(law, source, sigma)),
    }


def _groups(family: Family, data: Any, sigma: Any) -> dict[str, Any]:
    shared, rows = text_cells(family, {})
    facts = [*standing(family.first), f"{len(family):,} groups", str(family.metrics)]
    figures = family_figures(family, data, sigma)
    return {
        "shared": shared,
        "rows": rows,
        "facts": facts,
        "verdicts": verdicts(family),
        "figures": figures,
    }


def _listings(result: Equation | System | Family) -> dict[str, str]:
    """What a reader may want to copy."""
    return {
        "LaTeX": result.latex(uncertainty=True),
        "LaTeX with a table of constants": (
            f"\\[\n{result.latex(named=True)}\n\\]\n{result.latex_table()}"
        ),
        "Text": result.text(),
        "Python": result.to_python(),
    }


def _rendered(**content: Any) -> str:
    import jinja2

    from eqdisc.reporting.mathml import mathml

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(mathml=mathml, share=share_text)
    script = files(__package__).joinpath("templates/copy.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template("report.html").render(script=script, digest=digest, **content)
