"""``eqdisc show``."""

from typing import Annotated

import typer

from eqdisc.cli.output import Output, Style

ModelFile = Annotated[
    str, typer.Argument(help="A file from --save.", metavar="MODEL", show_default=False)
]


def show(model: ModelFile, output: Output, style: Style) -> None:
    """Print a saved equation again, in any format."""
    from eqdisc.equations import load

    output.check([model])
    result = load(model)
    output.deliver(style.formatted(result, output.format), result, result, None)
