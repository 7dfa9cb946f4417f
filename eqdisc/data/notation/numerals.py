"""Numbers as tables write them: decimal commas, digit groups, Fortran exponents."""

import re
from collections.abc import Iterable
from functools import cache

from eqdisc.units.spellings import SUPERSCRIPTS

_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.I)
_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "∞": "inf"}
    | dict(zip("０１２３４５６７８９．，＋－", "0123456789.,+-", strict=True))
)
_POWER_OF_TEN = re.compile(r" ?[x×*·] ?10(?:\^|\*\*|(?=[⁰¹²³⁴-⁹⁺⁻]))")
OTHER_MARK = {".": ",", ",": "."}


@cache
def _pattern(decimal: str, grouped: bool) -> re.Pattern[str]:
    # Spaces and apostrophes can only be digit groups, so they are always allowed.
    marks = " '" + OTHER_MARK[decimal] * grouped
    whole = rf"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+|\d+"
    number = rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][+-]?\d+)?"
    return re.compile(number, re.ASCII)


_PROOF = {
    # A line that is a number with this decimal mark, and is none with the other.
    mark: re.compile(
        rf"^(?!{_pattern(other, True).pattern}$){_pattern(mark, True).pattern}$", re.MULTILINE
    )
    for mark, other in OTHER_MARK.items()
}


def leading_number(cell: str, decimal: str, grouped: bool) -> tuple[float, str] | None:
    """The number that a cell starts with and the text after it, or None if there is none.

    ``grouped`` lets the mark that is not the decimal one separate thousands.
    """
    if not cell.isascii() or "10^" in cell or "10**" in cell:
        cell = _POWER_OF_TEN.sub("e", cell.translate(_TYPOGRAPHY))
        cell = re.sub(r"(?<=\de)[⁰¹²³⁴-⁹⁺⁻]+", lambda m: m[0].translate(SUPERSCRIPTS), cell)
    match = _pattern(decimal, grouped).match(cell)
    if match is None:
        return (float(cell), "") if _INFINITY.fullmatch(cell) else None
    return float(match[0].translate(_plain(decimal))), cell[match.end() :].strip()


@cache
def _plain(decimal: str) -> dict[int, str | None]:
    changes = {" ": None, "'": None, OTHER_MARK[decimal]: None, decimal: ".", "d": "e", "D": "e"}
    return str.maketrans(changes)


def is_number(cell: str, decimal: str, grouped: bool = True) -> bool:
    found = leading_number(cell, decimal, grouped)
    return found is not None and not found[1]


def is_numeral(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_pattern(".", True).fullmatch(cell)) or is_number(cell, ",") or is_number(cell, ".")


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells demand; None if they all read either way, like 1.234."""
    text = "\n".join(cells).replace("−", "-")
    for mark, other in OTHER_MARK.items():
        if other not in text and _PROOF[mark].search(text):
            return mark
    votes = {mark: len(proof.findall(text)) for mark, proof in _PROOF.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
