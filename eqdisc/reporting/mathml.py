"""LaTeX as MathML, which browsers typeset with no script and no network."""

import html
import re
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

_STAND_INS = {
    "{aligned}": "{split}",
    r"\textperthousand": "‰",
    r"{}^{\circ}": r"\text{°}",
}
"""For what the converter does not know, or sets badly."""
_UPRIGHT_LETTER = re.compile(r"\\mathrm\{([A-Za-z])\}")
"""It would set a one-letter unit in italics, as if it were a variable."""
_TIGHT_SIGNS = {*"/()[]"}


def mathml(latex: str) -> Markup:
    for written, stand_in in _STAND_INS.items():
        latex = latex.replace(written, stand_in)
    tree = convert_to_element(_UPRIGHT_LETTER.sub(r"\\text{\1}", latex))
    tree.set("displaystyle", "true")
    for element in tree.iter():
        # The converter's own serialiser unescapes all text, so use the one that escapes it.
        element.text = element.text and html.unescape(element.text)
        if element.text == "±":
            element.tag = "mo"
        elif element.text in _TIGHT_SIGNS:
            element.attrib.update(lspace="0", rspace="0")
    return Markup(tostring(tree, encoding="unicode", method="html"))
