"""Notes for the report, with the equations and terms in them typeset."""

import re
from collections.abc import Collection, Iterator, Sequence

from markupsafe import Markup, escape

from eqdisc.equations import Equation, LatexNotation
from eqdisc.errors import EqdiscError
from eqdisc.reporting.mathml import mathml
from eqdisc.terms import BY_NAME, SignedText, names_in, parse

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_OPERATION = re.compile(r"[*/(=]| [+-] ")
_LONGEST_FORMULA = 40
"""In words."""


def typeset(note: str, laws: Sequence[Equation]) -> Markup:
    """The laws and their rivals are known by their text; any other formula by its names."""
    everyone = [each for law in laws for each in (law, law.recognised, *law.alternatives) if each]
    # With their units they are no formulas that the parser reads.
    known = {each.text(): each for each in everyone if " = " in note}
    variables = list(dict.fromkeys(name for each in everyone for name in each.symbol_units))
    constants = {name for each in everyone for name in each.constants}
    alternatives = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    parts = re.split(rf"({alternatives})(?![\w*/(]|\.\d| [+-] )", note) if known else [note]
    pieces: list[Markup] = []
    for position, part in enumerate(parts):
        if position % 2:
            pieces.append(mathml(known[part].latex(width=None)))
        else:
            pieces.append(Markup(" ").join(_words(part.split(" "), variables, constants)))
    return Markup("").join(pieces)


def _words(words: list[str], variables: list[str], constants: Collection[str]) -> Iterator[Markup]:
    """Each longest run of words that is a formula, as one."""
    allowed = {*variables, *constants, *BY_NAME, "sqrt", "pi"}
    notation = LatexNotation(variables)
    notation.values = {name: SignedText(notation.name(name)) for name in constants}
    while words:
        length = 0
        while length < min(len(words), _LONGEST_FORMULA) and allowed.issuperset(
            _NAME.findall(words[length])
        ):
            length += 1
        for count in range(length, 0, -1):
            text = " ".join(words[:count])
            formula = text.rstrip(".,;:")
            if latex := _latex(formula, notation, [*variables, *constants]):
                yield mathml(latex) + text[len(formula) :]
                break
        else:
            count = 1
            yield escape(words[0])
        words = words[count:]


def _latex(text: str, notation: LatexNotation, names: list[str]) -> str | None:
    if not _OPERATION.search(text):
        return None
    try:
        sides = [parse(side, names) for side in text.split(" = ")]
    except EqdiscError:
        return None
    # SymPy would turn x - x into 0, and "x = 0.5" reads better as it is.
    written = set(_NAME.findall(text)) & set(names)
    is_formula = written and written == names_in(*sides) and not all(s.is_Atom for s in sides)
    return " = ".join(map(notation.print, sides)) if is_formula else None
