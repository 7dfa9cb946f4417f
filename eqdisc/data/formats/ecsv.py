"""The YAML header in which Astropy keeps units, in ECSV and in Parquet files."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from eqdisc.data.options import ReadOptions
from eqdisc.errors import EqdiscError

ECSV_MARK = "# %ECSV"


def ecsv_header(
    lines: Sequence[str], options: ReadOptions, file: str
) -> tuple[dict[str, str], ReadOptions]:
    """The unit of each column, and the options that the format fixes."""
    comments = list(takewhile(lambda line: line.startswith("#") or not line.strip(), lines))
    text = "\n".join(line[2:] for line in comments[1:] if not line.startswith("##"))
    units, delimiter = astropy_header(text, file)
    fixed: ReadOptions = {
        "delimiter": "," if delimiter == "," else " ",
        "decimal": ".",
        "header_line": len(comments) + 1,
        "units_line": 0,
    }
    return units, options | fixed


def astropy_header(text: str, file: str) -> tuple[dict[str, str], Any]:
    """The unit of each column that has one, and the delimiter."""
    import yaml

    try:
        # BaseLoader builds only strings, lists and dicts, whatever the tags ask for.
        header = yaml.load(text, yaml.BaseLoader)
        units = {entry["name"]: entry.get("unit", "") for entry in header["datatype"]}
        if not all(isinstance(unit, str) for unit in units.values()):
            raise TypeError("a unit is not text")
    except (yaml.YAMLError, LookupError, TypeError, RecursionError) as error:
        reason = " ".join(str(error).split())[:200]
        raise EqdiscError(
            f"The YAML header of {file} is damaged ({reason}). Save it again."
        ) from None
    return units, header.get("delimiter")
