"""Standard output for results and standard error for the rest, without markup."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show_result(text: str) -> None:
    # Flushed here, where Typer turns a closed pipe into a quiet exit.
    print(_visible(text), flush=True)


def tell(text: str) -> None:
    print(_visible(text), file=sys.stderr, flush=True)


def _visible(text: str) -> str:
    """Names from a file must not steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
