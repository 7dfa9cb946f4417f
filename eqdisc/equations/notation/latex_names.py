"""Names and units in LaTeX. Whatever a file holds comes out as text, never as a command."""

import re
import unicodedata
from fractions import Fraction

from eqdisc.units import Unit, definition

_GREEK_LETTERS = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        [
            "alpha",
            "beta",
            "gamma",
            "delta",
            "varepsilon",
            "zeta",
            "eta",
            "theta",
            "iota",
            "kappa",
            "lambda",
            "mu",
            "nu",
            "xi",
            "pi",
            "rho",
            "sigma",
            "tau",
            "upsilon",
            "varphi",
            "chi",
            "psi",
            "omega",
            "Gamma",
            "Delta",
            "Theta",
            "Lambda",
            "Xi",
            "Pi",
            "Sigma",
            "Upsilon",
            "Phi",
            "Psi",
            "Omega",
        ],
        strict=True,
    )
)
_COMMANDS = {*_GREEK_LETTERS.values(), "epsilon", "phi", "hbar", "ell"}
_ESCAPES = {
    **{letter: f"{{\\{name}}}" for letter, name in _GREEK_LETTERS.items()},
    **{sign: f"\\{sign}" for sign in "&%$#_{} "},
    **{sign: f"{{{sign}}}" for sign in "+=<>|*:;,!?()[]/"},
    "\\": r"{\backslash}",
    "~": r"{\sim}",
    "^": r"{\wedge}",
    "-": r"\text{-}",
    "'": "{}'",
    '"': "{}''",
    "`": "{}'",
    "°": r"{}^{\circ}",
    "·": r"{\cdot}",
    "ħ": r"{\hbar}",
    "‰": r"\text{\textperthousand}",
    "∞": r"{\infty}",
    "²": "{}^{2}",
    "³": "{}^{3}",
}
_SUBSCRIPTED = re.compile(r"([^\W\d_]+)(?:([0-9]+)|_(.+))", re.DOTALL)
_LATIN_LETTERS = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")


def escaped(text: str) -> str:
    """Text for use inside ``\\mathrm``. A character that pdflatex lacks is given by its code."""
    return "".join(map(_character, text))


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii() and character.isprintable():
        return character
    if _LATIN_LETTERS.fullmatch(character):
        return f"\\text{{{character}}}"
    # The micro and ohm signs are Greek letters; a letter with a rare accent loses the accent.
    for form in ("NFKC", "NFKD"):
        parts = unicodedata.normalize(form, character)
        if parts != character:
            return escaped("".join(part for part in parts if not unicodedata.combining(part)))
    return r"\ " if character.isspace() else f"{{[U{{+}}{ord(character):04X}]}}"


def name_latex(name: str) -> str:
    r"""A name as a symbol: x1 is x_{1}, lambda is \lambda, and a word stands upright."""
    if name.endswith("_dot") and _is_symbol(name.removesuffix("_dot")):
        return f"\\dot{{{_word(name.removesuffix('_dot'))}}}"
    match = _SUBSCRIPTED.fullmatch(name)
    if match is None or not _is_symbol(match[1]):
        return _word(name)
    return f"{_word(match[1])}_{{{_word(match[2] or match[3])}}}"


def _is_symbol(word: str) -> bool:
    return len(word) == 1 or word in _COMMANDS


def _word(word: str) -> str:
    if word in _COMMANDS:
        return f"\\{word}"
    if word.isascii() and (word.isdigit() or (len(word) == 1 and word.isalpha())):
        return word
    if (letter := unicodedata.normalize("NFKC", word)) in _GREEK_LETTERS:
        return f"\\{_GREEK_LETTERS[letter]}"
    return f"\\mathrm{{{escaped(word)}}}"


def unit_latex(unit: Unit) -> str:
    r"""A unit for math mode, such as \mathrm{W/(m^{2}\,K)}; empty if there is none."""
    above = [_unit_power(name, power) for name, power in unit.powers if power > 0]
    below = [_unit_power(name, -power) for name, power in unit.powers if power < 0]
    if not above:
        text = r"\,".join(_unit_power(name, power) for name, power in unit.powers)
    else:
        denominator = r"\,".join(below)
        tail = f"/({denominator})" if len(below) > 1 else f"/{denominator}" * len(below)
        text = r"\,".join(above) + tail
    return f"\\mathrm{{{text}}}" if text else ""


def unit_siunitx(unit: Unit) -> str:
    """A unit as siunitx's literal input, which needs no macro for each unit."""
    parts = (_unit_power(name, power) for name, power in unit.powers)
    return ".".join(parts).replace(r"{\mu}", r"\micro ").replace(r"{\Omega}", r"\ohm ")


def _unit_power(name: str, power: Fraction) -> str:
    symbol = escaped(definition(name).symbol)
    if power == 1:
        return symbol
    return f"{{{symbol}}}^{{{power}}}" if "^" in symbol else f"{symbol}^{{{power}}}"
