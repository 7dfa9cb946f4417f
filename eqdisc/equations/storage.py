"""Saving and loading results as versioned JSON. Loading runs no code from the file."""

import json
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eqdisc.errors import EqdiscError

if TYPE_CHECKING:
    from eqdisc.equations.result import Equation
    from eqdisc.equations.system import System

FORMAT = "eqdisc"
VERSION = 1
MAX_BYTES = 200_000_000


def to_json(result: Any) -> str:
    from eqdisc.equations.files.encoding import encode

    document = {"format": FORMAT, "version": VERSION, **encode(result)}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)


def from_json(text: str | bytes, origin: str = "The text") -> "Equation | System":
    from eqdisc.equations.files.decoding import decode

    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise EqdiscError(f"{origin} is damaged, or is not a saved equation: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise EqdiscError(f"{origin} is not an equation saved by eqdisc.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise EqdiscError(
            f"{origin} has format version {version}, which is newer than this eqdisc reads "
            f"(up to {VERSION}). Upgrade eqdisc."
        )
    try:
        if version != VERSION:
            raise ValueError(f"its version is {version!r}")
        return decode(document)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        detail = f"{error} is missing" if type(error) is KeyError else str(error).rstrip(".")
        raise EqdiscError(f"{origin} is damaged: {detail}.") from None


def write_atomically(path: str | os.PathLike[str], text: str) -> None:
    """Replace a file whole or not at all, so that a failure cannot destroy the old one."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise EqdiscError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def load(path: str | os.PathLike[str]) -> "Equation | System":
    """Read an Equation or a System that ``save`` wrote.

    A unit that its author defined, and that is unknown here, is added to Pint's application
    registry.
    """
    if not isinstance(path, str | os.PathLike):
        raise EqdiscError(f"load takes the path of a saved file, not {path!r}.")
    file = Path(path).expanduser()
    try:
        if (size := file.stat().st_size) > MAX_BYTES:
            raise EqdiscError(f"{file} has {size:,} bytes; the limit is {MAX_BYTES:,}.")
        content = file.read_bytes()
    except OSError as error:
        raise EqdiscError(f"Cannot read {file}: {error.strerror}.") from None
    return from_json(content, str(file))
