"""Whether the second row of a header, or the second level of a frame's keys, holds units."""

import re
from collections.abc import Sequence

from eqdisc.data.notation.cells import is_value
from eqdisc.units import is_unit
from eqdisc.units.spellings import is_everyday_unit

_BRACKETED = re.compile(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_NO_LEVEL = re.compile("Unnamed:|No Unit")
_AGGREGATES = frozenset({"min", "max", "mean", "median", "std", "var", "sem", "sum", "count"})


def are_units(written: Sequence[str]) -> bool:
    """Whether a row of cells holds units, be it with a few odd ones, rather than names."""
    cells = [cell for cell in written if cell not in ("", "-", "1", "#")]
    if not cells or any(map(is_value, cells)):
        return False
    if all(_BRACKETED.fullmatch(cell) for cell in cells):
        return True
    doubtful = [cell for cell in map(unbracketed, cells) if not is_everyday_unit(cell)]
    # Names such as x and t/s, whatever Pint would make of them, unless real units outweigh them.
    names = sum(bool(re.fullmatch(r".|[a-z] ?/.+|.*\]", cell)) for cell in doubtful)
    everyday = [cell for cell in cells if unbracketed(cell) not in doubtful]
    if names and (len(everyday) < 2 * names or all(len(cell) == 1 for cell in everyday)):
        return False
    known = len(cells) - sum(not is_unit(cell) for cell in doubtful)
    return 2 * known >= len(cells) and (len(doubtful) < len(cells) or known == len(cells))


def unbracketed(cell: str) -> str:
    match = _BRACKETED.fullmatch(cell)
    return (match[1] or match[2] or "").strip() if match else cell


def header_texts(keys: Sequence[object]) -> list[str]:
    """A second level of keys holds units, as from pint-pandas, or the rest of the name."""
    levels = [
        ["" if _NO_LEVEL.match(text) else text for text in map(str, key)]
        if isinstance(key, tuple)
        else [str(key)]
        for key in keys
    ]
    pairs = [own for own in levels if len(own) == 2 and own[1]]
    below = [unit for _, unit in pairs]
    # A name that comes twice is a pivot's, and "min" may be what groupby took.
    are_names = len({name for name, _ in pairs}) < len(pairs) or set(below) <= _AGGREGATES
    is_unit_level = not are_names and are_units(below)
    return [
        f"{own[0]} [{unbracketed(own[1])}]"
        if is_unit_level and own in pairs
        else " ".join(filter(None, own))
        for own in levels
    ]
