"""``eqdisc discover``."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

import eqdisc
from eqdisc.cli.arguments import given_only, items, option, switch
from eqdisc.cli.output import Output, Style
from eqdisc.cli.reading import ReadFlags, TableFile, title_of
from eqdisc.cli.shared import GroupFlags, HoldOut, SharedOptions, score_fields, with_scores

_PANEL = "Search"


@dataclass(frozen=True)
class SearchFlags:
    """The keywords of ``eqdisc.discover``."""

    inputs: Annotated[
        list[str] | None, option(_PANEL, "The columns to use; by default all others.", "NAMES")
    ] = None
    form: Annotated[
        str | None, option(_PANEL, "A formula with an unknown part: '-k*x + f(v)'.", "TEXT")
    ] = None
    no_known_laws: Annotated[
        bool, switch(_PANEL, "Search free forms alone.", "--no-known-laws")
    ] = False
    functions: Annotated[
        list[str] | None, option(_PANEL, "Functions to allow: 'exp, log', or 'none'.", "NAMES")
    ] = None
    time_limit: Annotated[
        float | None, option(_PANEL, "Return the best so far after this long.", "SECONDS")
    ] = None
    effort: Annotated[float | None, option(_PANEL, "Search this many times as long.", "X")] = None

    def keywords(self, names: Sequence[str]) -> dict[str, Any]:
        flags = asdict(self) | {"inputs": items(self.inputs, names)}
        known_laws = not flags.pop("no_known_laws")
        keywords = given_only(**flags) | {"known_laws": known_laws}
        if self.functions is not None:
            keywords["functions"] = [name for name in items(self.functions) if name != "none"]
        return keywords


def discover(
    file: TableFile,
    target: Annotated[
        str, typer.Option(help="The column to explain.", metavar="NAME", show_default=False)
    ],
    search: SearchFlags,
    common: SharedOptions,
    groups: GroupFlags,
    hold_out: HoldOut,
    output: Output,
    style: Style,
    reading: ReadFlags,
) -> None:
    """Find the law in a table, with no library of terms.

    Ctrl-C ends the search and prints the best equation so far.

    Example: eqdisc discover pendulum.csv --target period
    """
    output.check([file])
    data = reading.dataset(file)
    options = (
        search.keywords(data.names)
        | common.options(data.names)
        | groups.options(data.names, "auto")
    )
    law = eqdisc.discover(data, target, **options)
    held_out = hold_out.validated(data, [target], "discover", **options)
    law = with_scores(law, held_out)
    page = {"title": title_of(file), "sigma": options.get("sigma")}
    text = style.formatted(law, output.format, **score_fields(held_out))
    output.deliver(text, law, law, data, **page)
