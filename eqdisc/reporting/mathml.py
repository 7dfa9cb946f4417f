"""LaTeX as MathML, which browsers typeset with no script and no network."""

import html
import re
from collections.abc import Callable
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_TIGHT_SIGNS = {*"/()[]"}
_BEFORE_A_SIGN = {*"=(["}


def _character(code: re.Match[str]) -> str:
    character = chr(int(code[1], 16))
    return rf"\text{{{character}}}" if character.isprintable() else code[0]


_STAND_INS: dict[str, str | Callable[[re.Match[str]], str]] = {
    # The converter does not know these.
    r"\{aligned\}": "{split}",
    r"\\textperthousand": "‰",
    # It would set a ring operator, and a one-letter unit in italics like a variable.
    r"\{\}\^\{\\circ\}": r"\\text{°}",
    r"\\mathrm\{([A-Za-z])\}": r"\\text{\1}",
    # A browser has the characters that pdflatex lacks.
    r"\{\[U\{\+\}([0-9A-F]+)\]\}": _character,
}


def mathml(latex: str) -> Markup:
    for pattern, stand_in in _STAND_INS.items():
        latex = re.sub(pattern, stand_in, latex)
    tree = convert_to_element(latex)
    tree.set("displaystyle", "true")
    for element in tree.iter():
        # The converter's own serialiser unescapes all text, so use the one that escapes it.
        element.text = element.text and html.unescape(element.text)
    _space_as_tex_does(tree)
    return Markup(tostring(tree, encoding="unicode", method="html"))


def _space_as_tex_does(tree: Element) -> None:
    for before, element in pairwise(tree.iter()):
        is_sign = element.text == "−" and before.text in _BEFORE_A_SIGN
        if element.text == "±":
            element.tag = "mo"
        elif is_sign or element.text in _TIGHT_SIGNS:
            element.attrib.update(lspace="0", rspace="0")
