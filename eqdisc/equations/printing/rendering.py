"""Whole equations as text and LaTeX. Both are laid out from the same terms and digits."""

import re
from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack

import sympy as sp

from eqdisc.equations.calculation.propagation import reweighted
from eqdisc.equations.notation.latex import LatexNotation
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.equations.parts.record import AnyEquation, EquationRecord
from eqdisc.equations.printing.operators import with_operators
from eqdisc.equations.printing.rounding import as_printed, rounded_together
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import SignedText
from eqdisc.units import ONE

_LATEX_WIDTH = 60


class TextStyle(TypedDict, total=False):
    """Options for printing an equation.

    Attributes:
        digits: Significant digits for every number. By default the uncertainty sets them.
        uncertainty: Print each value with its standard error.
        units: Print units (the default). Without them the equation holds in ``law.units``.
        named: Print the names of the constants in place of their values.
    """

    digits: int | None
    uncertainty: bool
    units: bool
    named: bool


class LatexStyle(TextStyle, total=False):
    """The options of ``TextStyle``, and these.

    Attributes:
        symbols: LaTeX to use for some names, such as ``{"rho_air": r"\\rho_a"}``.
        siunitx: Write quantities with the siunitx package.
        width: Break lines at about this many printed characters; None keeps one line.
    """

    symbols: Mapping[str, str]
    siunitx: bool
    width: int | None


def text(law: EquationRecord, **style: Unpack[TextStyle]) -> str:
    _check_options(style, TextStyle)
    notation = TextNotation(list(law.symbol_units))
    right = notation.joined(_summands(law, notation, style))
    # With named constants the text is a formula, which can be fitted again as it stands.
    remark = "" if style.get("named") else _remark(law, notation, style)
    return f"{law.left.written(notation)} = {right}{remark}"


def latex(laws: Sequence[EquationRecord], **style: Unpack[LatexStyle]) -> str:
    lines, width = [], style.get("width", _LATEX_WIDTH)
    for law in laws:
        notation = latex_notation(law, style)
        pieces = _summands(law, notation, style)
        first, *rest = _broken(pieces, width)
        lines.append(f"{law.left.written(notation)} &= {notation.joined(first)}")
        lines += [f"&\\quad {{}}{notation.joined([SignedText(''), *line])}" for line in rest]
        if remark := _remark(law, notation, style):
            if rest or len(_broken([*first, SignedText(remark)], width)) > 1:
                lines.append("&")
            lines[-1] += remark
    if len(lines) == 1:
        return lines[0].replace(" &= ", " = ", 1)
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def latex_table(laws: Sequence[EquationRecord], **style: Unpack[LatexStyle]) -> str:
    rows: dict[str, str] = {}
    for law in map(as_printed, laws):
        notation = latex_notation(law, style)
        for name, value in rounded_together(law, style.get("digits")).items():
            constant = law.constants[name].as_shown()
            number = notation.alone(constant, value, style.get("uncertainty", True), False)
            number = number[1:-1] if number[0] + number[-1] == "()" else number
            unit = f"${notation.unit(constant.unit)}$" if constant.unit != ONE else ""
            rows[name] = f"${notation.name(name)}$ & ${number}$ & {unit} \\\\"
    head = ["\\begin{tabular}{lrl}", "\\toprule", "Constant & Value & Unit \\\\", "\\midrule"]
    return "\n".join([*head, *rows.values(), "\\bottomrule", "\\end{tabular}"])


def _check_options(style: Mapping[str, object], kind: type) -> None:
    for option in sorted(style.keys() - kind.__annotations__.keys()):
        hint = suggestion(option, kind.__annotations__)
        raise EqdiscError(f"There is no printing option {option!r}.{hint}")


def latex_notation(law: EquationRecord, style: LatexStyle) -> LatexNotation:
    _check_options(style, LatexStyle)
    return LatexNotation(list(law.symbol_units), style.get("symbols"), style.get("siunitx", False))


def _remark(law: EquationRecord, notation: TextNotation, style: TextStyle) -> str:
    absolute = {}
    for name in law.own_units.absolute:
        own = law.recorded[name]
        is_mixed = bool(own.offset) and any(d.offset for d in law.own_units.displays.values())
        absolute[name] = ("radians" if own.angle else "kelvin") + " outside differences" * is_mixed
    return notation.remark(absolute) if absolute and style.get("units", True) else ""


def _summands(law: EquationRecord, notation: TextNotation, style: TextStyle) -> list[SignedText]:
    with_units = style.get("units", True)
    if law.own_units.displays and not with_units:
        law = law.replace(recorded={})
    law = law if style.get("named") else as_printed(_like_terms_merged(law))
    exact_numbers = {}
    if style.get("named"):
        notation.values = {name: SignedText(notation.name(name)) for name in law.constants}
    else:
        with_errors = style.get("uncertainty", False)
        for name, value in rounded_together(law, style.get("digits")).items():
            constant = law.constants[name].as_shown()
            notation.values[name] = notation.constant(constant, value, with_errors, with_units)
            if constant.exact is not None and (constant.unit == ONE or not with_units):
                exact_numbers[sp.Symbol(name)] = constant.exact
    physical = (weight * term for weight, term in zip(law.weights, law.terms, strict=True))
    operators = with_operators(law, notation) if law.left.space else {}
    pieces = []
    for summand in physical if with_units else law.summands:
        factors = [
            part
            for factor in sp.Mul.make_args(summand.xreplace(operators))
            for part in sp.Mul.make_args(exact_numbers.get(factor, factor))
        ]
        pieces.append(notation.product(factors))
    return pieces


def _like_terms_merged(law: AnyEquation) -> AnyEquation:
    """x and 100*x as one term, as they are in ``expr``."""
    split = [term.as_coeff_Mul() for term in law.terms]
    if all(number == 1 for number, _ in split):
        return law
    weight_of: dict[sp.Expr, sp.Expr] = {}
    for (number, rest), weight in zip(split, law.weights, strict=True):
        weight_of[rest] = weight_of.get(rest, 0) + number * weight
    return reweighted(law, weight_of)


def _width(piece: SignedText) -> int:
    """About how many characters a summand takes when typeset, with its sign."""
    text = re.sub(r"\\(left|right|mathrm|operatorname|text|qty|num)|\\,|[ ^_]", "", piece.text)
    while "{" in text:
        shorter = re.sub(
            r"\\frac\{([^{}]*)\}\{([^{}]*)\}", lambda m: max(m.groups(), key=len), text
        )
        if shorter == text:
            shorter = re.sub(r"(?<!\\frac)(?<!\})\{([^{}]*)\}", r"\1", text)
        text = shorter if shorter != text else re.sub("[{}]", "", text)
    return len(re.sub(r"\\(?!exp|sin|cos|tan|log)[a-zA-Z]+", "xx", text)) + 3


def _broken(pieces: Sequence[SignedText], width: int | None) -> list[list[SignedText]]:
    lines: list[list[SignedText]] = [[]]
    used = 0
    for piece in pieces:
        length = _width(piece)
        if width is not None and lines[-1] and used + length > width:
            lines.append([])
            used = 0
        lines[-1].append(piece)
        used += length
    return lines
