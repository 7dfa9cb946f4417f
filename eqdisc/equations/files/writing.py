"""Writing files without losing what they held."""

import os
import uuid
from pathlib import Path

from eqdisc.errors import EqdiscError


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
