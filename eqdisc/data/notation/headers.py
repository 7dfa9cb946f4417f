"""The grammar of column headers: which part is the name, and which the unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eqdisc.data.column import SIGMA_MARK, Column
from eqdisc.data.notation.numerals import PLUS_MINUS
from eqdisc.data.options import units_option
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.units import ONE, Unit, conversion_factor, convert, is_unit, parse_unit
from eqdisc.units.spellings import SUPERSCRIPTS, is_everyday_unit

_SQUARE = re.compile(r"(?P<name>.*\S)\s*\[(?P<unit>[^\[\]]*)\]")
_ROUND = re.compile(r"(?P<name>.*?\S)(?P<gap>\s*)\((?P<unit>(?:[^()]|\([^()]*\))*)\)")
_SLASH = re.compile(r"(?P<name>[^/]*[^/\s])(?P<gap>\s*)/\s*(?P<unit>\S.*)")
# "Speed m/s" is not in seconds. A lone letter may be a symbol, as in "Mass m/g", so it counts as a
# unit only in the usual pairs.
_COMPOUND = re.compile(
    r"[ ,_](?:(?:[kcmµμun](?:[mglLJWNVAS]|mol)|mol|rad|k?cal|lum|lbs?|ft|c?m\^?[23²³])/"
    r"|[mglLV]/(?:s|min|h)(?![a-z])|[gWN]/[cm]?m\^?[23²³]|[gJW]/(?:m?[lL]|mol|k?g|K|m.?K)\b"
    r"|[NV]/[cm]?m$)"
)
_PHRASE = re.compile(r"(?P<name>.*\S)(?: in |, ?)(?P<unit>\S.*)")
_QUALIFIED = re.compile(
    r"(?P<head>.*?\S(?: \([^()]+\)| ?\[[^\[\]]+\])) (?P<tail>(?:[-–@#(] ?)?\w.*)"
)
_SEEN = re.compile(r"(?<= [\[(])[^\[\]()]+(?=[\])])|(?<=\w )[^\s\[\]()]{2,}$")
_ARITHMETIC = re.compile(r"(?:[x×] ?)?10|per\b|squared|cubed|x ")
_SCALED = re.compile(
    r"(?:(?:10(?:\^|\*\*|(?=[⁻⁰¹²³⁴-⁹]))|1[eE])(?P<power>[-−+⁻]?[\d⁰¹²³⁴-⁹]{1,2})|(?P<number>10+))"
    r"[ *·]+(?P<unit>[^\W\d].*)"
)
_FUNCTION = re.compile(r"(?:.*\W)?(?:l[ng]|log\d*|exp|sqrt|abs|(?:a|arc)?(?:sin|cos|tan)h?)", re.I)
# These letters are as often lengths, as in x/L, so they are units only after the usual symbols.
_USUAL_INITIALS = {"h": ("t", "T"), "d": ("t", "T"), "L": ("v", "V"), "l": ("v", "V"), "H": ("L",)}
_T = r"[TΘθϑ](?:[^a-z].*|amb|in|out|ext|int|air)?"
_THERMAL = rf"(?:[Δ∆δd]|(?i:delta))?[ _]?{_T}|.*(?i:temp).*"
_DIFFERENCE = re.compile(
    rf"[Δ∆δ±].*|(?i:delta(?:[ _-]?t.*)?)|(?:d|(?i:diff|change in|rise in))[ _]?(?:{_T}|(?i:temp).*)"
    r"|(?:T|.*(?i:temp(?:erature|\.)?))[ _]?(?i:diff(?:erence)?|delta|rise|drop|change|increase)"
    r"|T(?:[\d_]\w*|in|out)? ?[-−] ?T(?:[\d_₀]\w*|in|out|amb|ref)?"
)
_IN_CONTEXT = {
    "C": (_THERMAL, "degC"),
    "F": (_THERMAL, "degF"),
    "S": (r"[tT]|.*(?i:time).*", "s"),
    **dict.fromkeys("gG", (r"a_?[xyz]?|.*(?i:acc|g.?force).*", "standard_gravity")),
    "cps": (r"[ηµμ]|.*(?i:visc).*", "cP"),
}
_SUBSCRIPT = "0123456789₀₁₂₃₄₅₆₇₈₉"
_SAVED_INDEX = re.compile(r"Unnamed: 0(?:\.\d+)?")
_LONGEST_HEADER = 300
_FEWEST_LETTERS_OF_A_WORD = 3
"""In shorter names case carries meaning: dT is not dt."""


class Header(NamedTuple):
    name: str
    unit: object = None
    """As it was written or passed; None if there is none."""
    note: str = ""


def unit_in_header(unit: Unit) -> str:
    """Its symbols, unless they would not read back, as with ms⁻¹."""
    symbols = str(unit) or "-"
    return symbols if is_unit(symbols) and parse_unit(symbols) == unit else f"{unit.pint:D}"


def column_named(name: str, columns: Collection[str]) -> str:
    """The column that a name means: itself, or the only one that differs from it by case alone."""
    if name in columns or sum(map(str.isalpha, name)) < _FEWEST_LETTERS_OF_A_WORD:
        return name
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def parse_headers(
    headers: Sequence[str],
    row_of_units: Sequence[str] = (),
    units: Mapping[str, object] | None = None,
) -> list[Header]:
    """A distinct name for each header, with its unit.

    ``units`` outranks the row of units, which outranks the header. A header that is a key of
    ``units`` is a name as it stands.
    """
    declared = {str(name): unit for name, unit in units.items()} if units else {}
    neighbours = set(headers)
    qualified = {_qualified_name(text, neighbours) for text in headers if text.endswith(")")}
    parsed = [
        Header(text) if text in declared or _is_bare(text) else _split(text, neighbours, qualified)
        for text in headers
    ]
    for position, unit in enumerate(row_of_units):
        parsed[position] = _over_unit(parsed[position], headers[position], unit)
    for position, header in enumerate(parsed[1:], 1):
        if PLUS_MINUS.fullmatch(header.name):
            parsed[position] = header._replace(name=SIGMA_MARK + parsed[position - 1].name)
    parsed = [_in_context(header) for header in _distinct(parsed, headers)]
    if not declared:
        return parsed
    names = [header.name for header in parsed]
    for name in declared:
        if name not in names:
            raise EqdiscError(
                f"A unit is given for {name!r}, which is not a column.{suggestion(name, names)} "
                f"The columns are {', '.join(names)}."
            )
    # A unit passed as an argument is checked at once, unlike one that happens to be in a file.
    return [
        header
        if declared.get(header.name) is None
        else Header(header.name, parse_unit(declared[header.name]))
        for header in parsed
    ]


def under_header(column: Column, header: Header) -> Column:
    """The column as its header describes it: a saved row index, a difference, or a measurement."""
    if _SAVED_INDEX.fullmatch(header.name) and not (np.floor(column.values) < column.values).any():
        return column._replace(is_label=True)
    if len(header.name) > _LONGEST_HEADER or not _DIFFERENCE.fullmatch(header.name):
        return _with_unit(column, header)
    if column.unit is not None and header.unit is not None and is_unit(header.unit):
        # The values will be converted, which must not add an offset either.
        header = header._replace(unit=parse_unit(header.unit).difference)
    return _as_difference(_with_unit(_as_difference(column), header))


def _as_difference(column: Column) -> Column:
    if column.unit is None or not column.unit.offset:
        return column
    unit = column.unit.difference
    assumption = (
        f"is named as a difference, so its {column.unit} are read as {unit}, with no offset. "
        "If it holds temperatures, give it another name."
    )
    return column._replace(unit=unit, assumption=assumption)


def _with_unit(column: Column, header: Header) -> Column:
    """The column in the unit of its header; values that came with a unit are converted to it."""
    if header.unit is None or column.instants is not None:
        return column
    try:
        factor, written = _unscaled(header.unit)
        unit = parse_unit(written)
        if column.unit is not None:
            factor = conversion_factor(column.unit, unit)
            values = convert(column.values, column.unit, unit)
        else:
            values = column.values if factor == 1 else column.values * factor
    except EqdiscError as error:
        mend = f"Correct the header, or pass {units_option(header.name)}."
        fault = column.fault or f"has a unit that cannot be used. {error} {mend}"
        return column._replace(fault=fault, unusable_unit=str(header.unit))
    # With a unit and any number at all, it is a measurement with bad cells rather than labels.
    is_label = column.is_label and (unit == ONE or bool(np.isnan(values).all()))
    sigma = None if column.sigma is None else column.sigma * factor
    cells = column.cells if values is column.values else None
    return column._replace(values=values, unit=unit, is_label=is_label, sigma=sigma, cells=cells)


def _unscaled(unit: object) -> tuple[float, object]:
    """The factor and the unit of "10^5 Pa". A factor alone may mean times or divided by."""
    match = _SCALED.fullmatch(unit) if isinstance(unit, str) else None
    if match is None:
        return 1.0, unit
    power = (match["power"] or "").translate(SUPERSCRIPTS).replace("−", "-")
    return float(f"1e{power}" if power else match["number"]), match["unit"]


def _is_bare(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _qualified_name(text: str, neighbours: Collection[str]) -> str | None:
    """The T of ``T (out)``, whose brackets hold neither a unit nor an argument."""
    match = _ROUND.fullmatch(_tidy(text)) if len(text) <= _LONGEST_HEADER else None
    if match is None or _is_function_value(match, neighbours):
        return None
    return None if _is_unit_in_brackets(match["unit"]) else match["name"]


def _split(text: str, neighbours: Collection[str], qualified: Collection[str | None]) -> Header:
    """Square brackets always hold a unit; the other forms only when they plainly do."""
    text = _tidy(text)
    if len(text) > _LONGEST_HEADER:
        return Header(text)
    if match := _SQUARE.fullmatch(text):
        is_subscript = match["unit"].isdigit() and not text.endswith(" [1]")
        name, unit = match["name"].rstrip(" /"), match["unit"].strip()
        return Header(text) if is_subscript else Header(name, unit or None)
    if (match := _SLASH.fullmatch(text)) and _is_quotient_by_unit(match, neighbours):
        return Header(match["name"], match["unit"])
    if (match := _ROUND.fullmatch(text)) and not _is_function_value(match, neighbours):
        if not _is_unit_in_brackets(match["unit"]):
            reason = "is no known unit"
        elif match["name"] in qualified:
            reason = f"stands where another {match['name']!r} has a word that is no unit"
        else:
            return Header(match["name"], match["unit"].strip() or None)
        note = f"In {text!r}, {match['unit']!r} {reason}, so it is part of the name."
        return _qualified(match["name"], f"({match['unit']})") or Header(text, None, note)
    if (match := _PHRASE.fullmatch(text)) and is_everyday_unit(match["unit"]):
        return Header(match["name"], match["unit"])
    if (match := _QUALIFIED.fullmatch(text)) and (header := _qualified(*match.groups())):
        return header
    seen = next(filter(is_everyday_unit, _SEEN.findall(text)), None)
    note = (
        f"In {text!r}, {seen!r} may be a unit, but was read as part of the name. If it is one, "
        f"pass {units_option(text, str(seen))}."
    )
    return Header(text, None, note if seen else "")


def _qualified(head: str, tail: str) -> Header | None:
    """For a unit that more of the name follows: ``Time (s) Run #1``, ``Temp, °C (probe 2)``."""
    header = _split(head, (), ())
    if header.unit is None or _ARITHMETIC.match(tail) or not is_everyday_unit(str(header.unit)):
        return None
    return Header(f"{header.name} {tail}", header.unit)


def _is_unit_in_brackets(text: str) -> bool:
    """In ``I(R1)`` and ``p (N2)``, they hold a part or a gas, not a power of a unit."""
    return not re.fullmatch(r"[A-Z]\d+", text) and is_unit(_unscaled(text)[1])


def _is_quotient_by_unit(match: re.Match[str], neighbours: Collection[str]) -> bool:
    """Whether this is ``t/s`` and not ``ox/red``, ``dx/dt``, ``1/T`` or a ratio of two columns."""
    name, unit = match["name"], match["unit"]
    if (
        name.count("(") != name.count(")")
        or name.isdigit()
        or name == "+"
        or match[0] in ("S/N", "N/A")
    ):
        return False
    if _COMPOUND.search(match[0]):
        return False
    if unit in neighbours or unit.isdigit() or _is_reference_value(name, unit):
        return False
    if match["gap"]:
        return is_everyday_unit(unit) or (len(unit) > 1 and is_unit(_unscaled(unit)[1]))
    return is_everyday_unit(unit) and name.startswith(_USUAL_INITIALS.get(unit, ""))


def _is_reference_value(name: str, below: str) -> bool:
    """Whether a subscript follows the slash, as in ``m/m0``, ``m1/m2`` and ``Vout/V1``."""
    symbol = below.rstrip(_SUBSCRIPT)
    is_same = symbol == name.rstrip(_SUBSCRIPT)
    return symbol != below and symbol.isalpha() and (is_same or below == symbol + "1")


def _is_function_value(match: re.Match[str], neighbours: Collection[str]) -> bool:
    """Whether this is ``log(m)``, ``x(t)`` or ``x(1)``, whose brackets hold an argument."""
    inside = match["unit"].strip()
    if _FUNCTION.fullmatch(match["name"]) or (inside.isdigit() and inside != "1"):
        return True
    is_symbol = inside.isalnum() and len(inside) == 1 and not is_everyday_unit(inside)
    return not match["gap"] and (is_symbol or inside in neighbours)


def _over_unit(header: Header, text: str, unit: str) -> Header:
    """A header with a cell of a row of units below it."""
    if not unit or (header.unit is not None and unit == "-"):
        return header
    if header.unit is None:
        return Header(header.name, unit)
    if is_unit(unit) and is_unit(header.unit) and parse_unit(unit) == parse_unit(header.unit):
        return header
    return Header(text, unit, f"Column {text!r} takes its unit, {unit}, from the row of units.")


def _in_context(header: Header) -> Header:
    """A temperature in "C" is not in coulombs, nor an acceleration in "g" in grams."""
    if type(header.unit) is str and header.unit in _IN_CONTEXT:
        names, unit = _IN_CONTEXT[header.unit]
        if re.fullmatch(names, header.name):
            return header._replace(unit=unit)
    return header


def _distinct(parsed: list[Header], headers: Sequence[str]) -> list[Header]:
    """Renames every holder of a shared name, so that the name cannot pick the wrong one."""
    taken = {header.name for header in parsed}
    if len(taken) == len(parsed) and "" not in taken:
        return parsed
    counts = Counter(header.name for header in parsed)
    last_number: Counter[str] = Counter()
    distinct = []
    for position, header in enumerate(parsed, 1):
        if header.name and counts[header.name] == 1:
            distinct.append(header)
            continue
        number = last_number[header.name] + 1 if header.name else position
        while (name := f"{header.name or 'column'}_{number}") in taken:
            number += 1
        taken.add(name)
        last_number[header.name] = number
        note = (
            f"Column {position}, {headers[position - 1]!r}, shares its name, so is called {name!r}."
        )
        distinct.append(Header(name, header.unit, note if header.name else ""))
    return distinct
