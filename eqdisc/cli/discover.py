"""``eqdisc discover``."""

from dataclasses import asdict, dataclass
from typing import Annotated

import typer

import eqdisc
from eqdisc.cli.arguments import given_only, items, option, switch
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import Reading, TableFile, title_of

_PANEL = "Search"


@dataclass(frozen=True)
class Search:
    """The keywords of ``eqdisc.discover``."""

    inputs: Annotated[
        list[str] | None, option(_PANEL, "The columns to use; by default all others.", "NAMES")
    ] = None
    functions: Annotated[
        list[str] | None, option(_PANEL, "Functions to allow: 'exp, log', or 'none'.", "NAMES")
    ] = None
    sigma: Annotated[
        str | None, option(_PANEL, "The target's error: a column, or such as '0.1 s'.", "SIGMA")
    ] = None
    keep_outliers: Annotated[
        bool, switch(_PANEL, "Fit even the rows that are wildly off.", "--keep-outliers")
    ] = False
    time_limit: Annotated[
        float | None, option(_PANEL, "Return the best so far after this long.", "SECONDS")
    ] = None
    effort: Annotated[float | None, option(_PANEL, "Search this many times as long.", "X")] = None
    seed: Annotated[int | None, option(_PANEL, "The seed of the rows that screen.", "N")] = None


def discover(
    file: TableFile,
    target: Annotated[
        str, typer.Option(help="The column to explain.", metavar="NAME", show_default=False)
    ],
    search: Search,
    output: Output,
    style: Style,
    reading: Reading,
) -> None:
    """Find the law in a table, with no library of terms.

    Ctrl-C ends the search and prints the best equation so far.

    Example: eqdisc discover pendulum.csv --target period
    """
    output.check([file])
    data = reading.dataset(file)
    options = given_only(**asdict(search) | {"inputs": items(search.inputs, data.names)})
    if search.functions is not None:
        options["functions"] = [name for name in items(search.functions) if name != "none"]
    law = eqdisc.discover(data, target, **options)
    page = {"title": title_of(file), "sigma": search.sigma}
    output.deliver(style.formatted(law, output.format), law, law, data, **page)
