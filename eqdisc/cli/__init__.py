"""The ``eqdisc`` command.

Modules here import the rest of eqdisc only inside functions, so that ``--help`` is instant.
"""

import gc
import io
import sys
from typing import Annotated

import typer

from eqdisc.cli.bases import bases
from eqdisc.cli.command import command
from eqdisc.cli.discover import discover
from eqdisc.cli.dynamics import dynamics
from eqdisc.cli.fit import fit
from eqdisc.cli.pde import pde
from eqdisc.cli.predict import predict
from eqdisc.cli.show import show

__all__ = ["app", "main"]

_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _function in (discover, fit, dynamics, pde, predict, show):
    app.command()(command(_function))
# An equation may open with a minus sign, and must not then be taken for short options.
app.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)(command(bases))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"eqdisc {version('eqdisc')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a table of measurements into a short equation with physical units.

    Start with: eqdisc discover FILE --target NAME
    """


def main() -> None:
    """Run the command line as a program, which ends the process."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # SymPy, SciPy and Pint make objects that live until exit; scanning them for cycles, during
    # the imports and again at exit, costs more than a small fit does.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        # On Windows, Click would expand "m*v" as a pattern of file names.
        app(prog_name="eqdisc", windows_expand_args=False)
    finally:
        gc.freeze()
