"""The YAML header in which Astropy keeps units, in ECSV and in Parquet files."""

from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import Any

from eqdisc.data.options import ReadOptions
from eqdisc.data.partitions.parts import StoredTable, TablePart
from eqdisc.errors import EqdiscError
from eqdisc.units import AstropyText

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
    return {name: AstropyText(unit) for name, unit in units.items()}, header.get("delimiter")


def with_masks(table: StoredTable) -> StoredTable:
    """Astropy may save a masked column ``y`` as all its numbers, and a column ``y.mask``."""
    masks = {name: f"{name}.mask" for name in table.names if f"{name}.mask" in table.names}

    def parts(names: Collection[str]) -> Iterator[TablePart]:
        for part in table.parts([*names, *(masks[name] for name in names if name in masks)]):
            for name in masks.keys() & set(names):
                mask, column = part.columns.pop(masks[name]), part.columns[name]
                hidden = mask.values == 1 if mask.words is None else mask.words == "True"
                part.columns[name] = column.without(hidden)
            yield part

    names = tuple(name for name in table.names if name not in masks.values())
    return table._replace(names=names, parts=parts)
