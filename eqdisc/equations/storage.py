"""Loading saved results. It runs no code from the file."""

import os
from pathlib import Path

from eqdisc.equations.dynamics.fitted import Experiment, FittedSystem
from eqdisc.equations.dynamics.system import DynamicalSystem
from eqdisc.equations.family import Family
from eqdisc.equations.field_system import FieldSystem
from eqdisc.equations.files import decoding
from eqdisc.equations.result import Equation
from eqdisc.equations.system import System
from eqdisc.errors import EqdiscError

MAX_BYTES = 200_000_000


def from_json(text: str | bytes, origin: str = "The text") -> Equation | System | Family:
    """The result that ``to_json`` wrote. Pickles of release 0.1 call this by its full name."""
    document, laws = decoding.from_json(text, Equation, origin)
    if document["kind"] == "equation":
        return laws[0]
    if "family" in document:
        return Family(**document["family"])
    if "runs" in document:
        return FittedSystem(
            laws, document["observed"], [Experiment(*run) for run in document["runs"]]
        )
    if laws and all(law.left.space for law in laws):
        return FieldSystem(laws)
    is_dynamic = laws and all(law.left.is_dynamic for law in laws)
    return DynamicalSystem(laws) if is_dynamic else System(laws)


def load(path: str | os.PathLike[str]) -> Equation | System | Family:
    """Read an Equation, a System or a Family that ``save`` wrote.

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
