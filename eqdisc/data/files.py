"""From a path, standard input or an open file to blocks of text."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from eqdisc.data.options import option
from eqdisc.errors import EqdiscError, suggestion

BLOCK_CHARACTERS = 4_000_000
LONGEST_LINE = 4_000_000
_LINES_IN_A_QUOTE = 100
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_USUAL_COMPRESSION = 3


class File(NamedTuple):
    """Bytes that can be read any number of times."""

    name: str
    open: Callable[[], IO[bytes]]
    size: int
    """In bytes; an estimate for a compressed file."""

    @classmethod
    def holding(cls, content: str | bytes, name: str) -> "File":
        encoded = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        return cls(name, partial(io.BytesIO, encoded), len(encoded))


class Block(NamedTuple):
    """Whole lines of a file, each ending in a newline."""

    text: str
    first_line: int
    is_last: bool

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error)


def locate(where: Any) -> File:
    if isinstance(where, str) and where == "-":
        return File.holding(getattr(sys.stdin, "buffer", sys.stdin).read(), "standard input")
    if hasattr(where, "read"):
        return File.holding(where.read(), Path(str(getattr(where, "name", "the table"))).name)
    if not isinstance(where, str | os.PathLike):
        raise EqdiscError(f"Expected the path of a file, not {type(where).__name__}.")
    path = Path(os.path.expanduser(where))
    if not os.path.exists(path):
        siblings = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        raise EqdiscError(f"There is no file {str(path)[:200]!r}.{suggestion(path.name, siblings)}")
    if not path.is_file():
        return File.holding(path.read_bytes(), path.name)  # A pipe can be read only once.
    size = path.stat().st_size
    if decompress := _DECOMPRESSORS.get(path.suffix.lower()):
        return File(path.name, partial(decompress, path.absolute()), size * _USUAL_COMPRESSION)
    return File(path.name, partial(open, path.absolute(), "rb"), size)


def encoding_of(file: File) -> str:
    from charset_normalizer import from_bytes

    with file.open() as stream:
        # Ending on a line break and an even length cuts no character in two.
        head = stream.read(1_000_000) + (rest := stream.readline(LONGEST_LINE))
    head = head[: len(head) // 2 * 2] if rest.endswith(b"\n") else head
    best = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if best is None:
        raise not_text(file)
    return best.encoding


def not_text(file: File) -> EqdiscError:
    return EqdiscError(
        f"{file.name} is not xlsx, Parquet, or text in UTF-8, UTF-16 or cp1252. Save it as one of "
        f"these, or name its encoding, as in {option('encoding', 'utf-16-le')}."
    )


def blocks(file: File, encoding: str) -> Iterator[Block]:
    """The text a few megabytes at a time, never cut within a line or a quoted cell."""
    try:
        with file.open() as raw, io.TextIOWrapper(raw, encoding, "backslashreplace") as stream:
            text, first_line = _next_lines(stream, file).lstrip("\ufeff"), 1
            while text:
                following = _next_lines(stream, file)
                yield Block(text, first_line, is_last=not following)
                text, first_line = following, first_line + text.count("\n")
    except (LookupError, UnicodeError) as error:
        raise EqdiscError(
            f"Cannot decode {file.name}: {error}. Pass another, such as {option('encoding', 'utf-8')}."
        ) from None


def _next_lines(stream: IO[str], file: File) -> str:
    parts = [stream.read(BLOCK_CHARACTERS), stream.readline(LONGEST_LINE)]
    if len(parts[-1]) == LONGEST_LINE:
        raise EqdiscError(
            f"{file.name} has a line of over {LONGEST_LINE:,} characters, which is the limit. "
            "Save the table with one row to a line."
        )
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and len(parts) < _LINES_IN_A_QUOTE:
        parts.append(stream.readline())
        quotes += parts[-1].count('"')
    text = "".join(parts)
    return text if not text or text.endswith("\n") else text + "\n"
