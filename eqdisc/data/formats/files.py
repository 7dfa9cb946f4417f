"""From a path, standard input or an open file to blocks of text."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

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
    opener: Callable[[], IO[bytes]]
    size: int
    """In bytes; an estimate for a compressed file."""

    @classmethod
    def holding(cls, content: str | bytes, name: str) -> "File":
        encoded = content.encode(errors="surrogatepass") if isinstance(content, str) else content
        return cls(name, partial(io.BytesIO, encoded), len(encoded))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise EqdiscError(f"Cannot read {self.name}: {reason}. Pass a readable file.") from None


@dataclass(frozen=True)
class Block:
    """Whole lines of a file, each ending in a newline."""

    text: str
    first_line: int
    is_last: bool

    @cached_property
    def content(self) -> bytes:
        return self.text.encode()

    @cached_property
    def line_count(self) -> int:
        # Several times faster than str.count.
        return int(np.count_nonzero(np.frombuffer(self.content, np.uint8) == ord("\n")))

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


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
    absolute, size = path.absolute(), path.stat().st_size
    file = File(path.name or str(path), lambda: absolute.open("rb"), size)
    if not path.is_file():
        with file.open() as pipe:  # It can be read only once.
            return File.holding(pipe.read(), path.name)
    if decompress := _DECOMPRESSORS.get(path.suffix.lower()):
        return File(path.name, partial(decompress, absolute), size * _USUAL_COMPRESSION)
    return file


def encoding_of(file: File) -> str:
    from charset_normalizer import from_bytes

    with file.open() as stream:
        # A file may exceed memory. Whole lines of an even length cut no character in two.
        head = stream.read(BLOCK_CHARACTERS) + stream.readline(LONGEST_LINE)
    codecs = ["utf_8", "utf_16", "cp1252"]
    # Sampling one character turns off its test for natural language, which tables fail.
    best = from_bytes(head + b"\n" * (len(head) % 2), 1, 1, 10, cp_isolation=codecs).best()
    if best is None:
        raise EqdiscError(
            f"{file.name} is not a workbook, Parquet, or text in UTF-8, UTF-16 or cp1252. Save it "
            f"as one of these, or name its encoding, as in {option('encoding', 'latin-1')}."
        )
    return best.encoding


def blocks(file: File, encoding: str) -> Iterator[Block]:
    """The text a few megabytes at a time, never cut within a line or a quoted cell."""
    try:
        with file.open() as raw, io.TextIOWrapper(raw, encoding) as stream:
            text, first_line = _next_lines(stream, file).removeprefix("\ufeff"), 1
            while text:
                following = _next_lines(stream, file)
                block = Block(text, first_line, is_last=not following)
                yield block
                text, first_line = following, first_line + block.line_count
    except (LookupError, UnicodeError) as error:
        raise EqdiscError(
            f"Cannot decode {file.name}: {error}. "
            f"Name its encoding, as in {option('encoding', 'cp1252')}."
        ) from None


def _next_lines(stream: IO[str], file: File) -> str:
    text, rest = stream.read(BLOCK_CHARACTERS), stream.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise EqdiscError(
            f"{file.name} has a line of over {LONGEST_LINE:,} characters, which is the limit. "
            "Save the table with one row to a line."
        )
    text += rest
    if '"' in text and text.count('"') % 2:
        for line in islice(stream, _LINES_IN_A_QUOTE):
            text += line
            if line.count('"') % 2:
                break
    return text if not text or text.endswith("\n") else text + "\n"
