"""Checks that a file can be written, made before any work is done."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from eqdisc.errors import EqdiscError


def check_destination(
    flag: str, path: str, suffixes: Collection[str], inputs: Iterable[str]
) -> None:
    """Refuse to replace an input, or any file of another kind than the one to be written."""
    file = Path(os.path.expanduser(path))
    example = f"result{min(suffixes, key=len)}"
    if path == "-" or os.path.isdir(file):
        raise EqdiscError(f"{flag} takes the name of a file, such as {example}, not {path!r}.")
    if not os.path.isdir(file.parent):
        raise EqdiscError(f"Cannot write {path}: there is no folder {file.parent}. Create it.")
    if not os.path.exists(file):
        return
    if any(_is_same(file, each) for each in inputs):
        raise EqdiscError(f"{flag} {path} would overwrite an input file. Choose another name.")
    if not file.is_file() or (file.suffix.lower() not in suffixes and file.stat().st_size):
        raise EqdiscError(
            f"{flag} {path} would overwrite a file of another kind. "
            f"Choose another name, such as {example}."
        )


def _is_same(file: Path, other: str) -> bool:
    """Through links too, and through a redirection of standard input."""
    with suppress(OSError):
        status = os.fstat(0) if other == "-" else os.stat(os.path.expanduser(other))
        return os.path.samestat(file.stat(), status)
    return False
