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
PLUS_MINUS = re.compile(r" *(?:±|\+/?[-−]) *")
_DIGITS = r"[-+−]?[\d.,]*\d\.?"
_EXPONENT = r"(?:[eE][-+−]?\d+| ?[x×*·] ?10(?:(?:\^|\*\*)[-+−]?\d+|[⁰¹²³⁴-⁹⁺⁻]+))?"
_WITH_SIGMA = [
    re.compile(form.replace("±", PLUS_MINUS.pattern + "(?![-+−])"))
    for form in (
        rf"\( ?(?P<value>{_DIGITS})±(?P<sigma>{_DIGITS}) ?\)(?P<both>.*)",
        rf"(?P<value>{_DIGITS}(?: \d+)*)\((?:(?P<last>\d+)|(?P<sigma>[\d.,]+))\)(?P<both>.*)",
        # In "6.67 ± 0.25 ×10³" and "50 ± 5%", the ending may belong to one number or to both.
        rf"(?P<value>{_DIGITS}{_EXPONENT})±(?P<sigma>{_DIGITS}(?:[eE][-+]?\d+)?)"
        r"(?P<both> ?(?![x×*·] ?10)[^\d\s.,%].*|)",
        rf"(?P<value>{_DIGITS}(?![\d.,]) ?\S.*?)±(?P<sigma>{_DIGITS}(?![\d.,]).+)(?P<both>)",
    )
]
_LONGEST_CELL = 100
OTHER_MARK = {".": ",", ",": "."}


@cache
def _pattern(decimal: str, grouped: bool) -> re.Pattern[str]:
    # Spaces and apostrophes can only be digit groups, so they are always allowed.
    marks = " '" + OTHER_MARK[decimal] * grouped
    whole = rf"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+|\d+"
    number = rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][+-]?\d+)?"
    return re.compile(number, re.ASCII)


_USUAL = _pattern(".", True)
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
    cell = _typed(cell)
    match = _pattern(decimal, grouped).match(cell)
    if match is None:
        return (float(cell), "") if _INFINITY.fullmatch(cell) else None
    return float(match[0].translate(_plain(decimal))), cell[match.end() :].strip()


def _typed(text: str) -> str:
    """Typeset numbers as a keyboard writes them."""
    if text.isascii() and "10^" not in text and "10**" not in text:
        return text
    text = _POWER_OF_TEN.sub("e", text.translate(_TYPOGRAPHY))
    return re.sub(r"(?<=\de)[⁰¹²³⁴-⁹⁺⁻]+", lambda power: power[0].translate(SUPERSCRIPTS), text)


@cache
def _plain(decimal: str) -> dict[int, str | None]:
    changes = {" ": None, "'": None, OTHER_MARK[decimal]: None, decimal: ".", "d": "e", "D": "e"}
    return str.maketrans(changes)


def is_number(cell: str, decimal: str, grouped: bool = True) -> bool:
    found = leading_number(cell, decimal, grouped)
    return found is not None and not found[1]


def is_numeral(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_USUAL.fullmatch(cell)) or is_number(cell, ",") or is_number(cell, ".")


def value_and_sigma(cell: str) -> tuple[str, str]:
    """Two ordinary cells for one with an uncertainty; any other cell has "" for a sigma.

    >>> value_and_sigma("667 +- 25 mV"), value_and_sigma("6.67(25)e-11")
    (('667 mV', '25 mV'), ('6.67e-11', '0.25e-11'))
    """
    if len(cell) > _LONGEST_CELL or not ("(" in cell or "±" in cell or "+" in cell):
        return cell, ""
    match = next(filter(None, (form.fullmatch(cell) for form in _WITH_SIGMA)), None)
    if match is None:
        return cell, ""
    value, sigma = match["value"], match["sigma"]
    if sigma is None:  # It counts in the last digits of the value.
        value, sigma = value.replace(" ", ""), match["last"]
        if decimals := re.search(r"([.,])(\d+)$", value):
            places = len(decimals[2])
            digits = sigma.zfill(places + 1)
            sigma = digits[:-places] + decimals[1] + digits[-places:]
    return value + match["both"], sigma + match["both"]


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells demand; None if they all read either way, like 1.234."""
    text = _typed("\n".join(cells))
    for mark, other in OTHER_MARK.items():
        if other not in text and _PROOF[mark].search(text):
            return mark
    votes = {mark: len(proof.findall(text)) for mark, proof in _PROOF.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
