"""Writing files without losing what they held."""

import os
import re
import shutil
import uuid
from pathlib import Path
from typing import NamedTuple

from eqdisc.errors import EqdiscError

_MOST_BYTES_SEARCHED = 10_000_000


class FileKind(NamedTuple):
    """A kind of file that may be replaced by another of its kind, told by its content."""

    name: str
    opening: re.Pattern[bytes]

    def require(self, path: str | os.PathLike[str]) -> None:
        """Refuse a path that holds anything else."""
        file = Path(path).expanduser()
        try:
            if not file.is_file():
                return
            with file.open("rb") as stream:
                content = stream.read(_MOST_BYTES_SEARCHED)
        except OSError as error:
            raise EqdiscError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
        if content and not self.opening.match(content):
            raise EqdiscError(
                f"{os.fspath(path)} exists, and is not {self.name}; eqdisc will not overwrite it. "
                "Choose another name."
            )


SAVED_RESULT = FileKind(
    "a saved result", re.compile(rb'[^{]{0,4}\{.*?"format":\s*"eqdisc"', re.DOTALL)
)
WEB_PAGE = FileKind("a web page", re.compile(rb"[^<]{0,4}<(!doctype html|html)", re.IGNORECASE))


def write_atomically(path: str | os.PathLike[str], text: str, kind: FileKind | None = None) -> None:
    """Replace a file whole or not at all, so that a failure cannot destroy the old one."""
    if kind is not None:
        kind.require(path)
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise EqdiscError(f"Cannot write {os.fspath(path)}: it is read-only, or not a file.")
        with draft.open("w", encoding="utf-8") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise EqdiscError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
