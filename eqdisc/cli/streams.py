"""Standard output for results and standard error for the rest, without markup."""

import re
import sys

from eqdisc.errors import EqdiscError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show_result(text: str) -> None:
    try:
        print(_visible(text), flush=True)
    except BrokenPipeError:
        raise  # Typer turns it into a quiet exit.
    except OSError as error:
        raise EqdiscError(f"Cannot write to standard output: {error.strerror}.") from None


def tell(text: str) -> None:
    print(_visible(text), file=sys.stderr, flush=True)


def _visible(text: str) -> str:
    """Names from a file must not steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
