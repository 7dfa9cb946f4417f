"""The notation of expressions and measured values in LaTeX."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

import sympy as sp

from eqdisc.equations.notation.latex_names import escaped, name_latex, unit_latex, unit_siunitx
from eqdisc.equations.notation.plain import TextNotation
from eqdisc.terms import ClassicalPolynomial, SignedText, decimal_parts
from eqdisc.units import ONE, Unit

_OPERATORS = {
    **{name: f"\\{name}" for name in ("exp", "sin", "cos", "tan", "cot", "sec", "csc")},
    **{name: f"\\{name}" for name in ("sinh", "cosh", "tanh", "coth", "max", "min")},
    "log": r"\ln",
    "log10": r"\log_{10}",
    "log2": r"\log_{2}",
    "asin": r"\arcsin",
    "acos": r"\arccos",
    "atan": r"\arctan",
    "gamma": r"\Gamma",
    "heaviside": r"\Theta",
}
_POWER_ON_THE_NAME = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sinh, sp.cosh, sp.tanh)
_LOOKS_NUMERIC = re.compile(r"[\d.]|\\(num|qty)\{")


class LatexNotation(TextNotation):
    """``symbols`` gives the user's own LaTeX for some names; it is used as it is."""

    def __init__(
        self,
        order: Sequence[str] = (),
        symbols: Mapping[str, str] | None = None,
        siunitx: bool = False,
    ) -> None:
        super().__init__(order)
        self._symbols = symbols or {}
        self._siunitx = siunitx

    def name(self, name: str) -> str:
        return self._symbols.get(name) or name_latex(name)

    def built_in(self, name: str) -> str:
        return r"\pi" if name == "pi" else r"\mathrm{e}"

    def decimal(self, number: Decimal) -> str:
        digits, power = decimal_parts(number)
        return self.measured(digits, None, power, ONE).text if power else digits

    def is_single(self, text: str) -> bool:
        return not any(
            sign in text
            for sign in (r"\,", r"\times", r"\frac", r"\pm", r"\qty", r"\num", r"\circ")
        )

    def bracketed(self, text: str) -> str:
        return f"\\left({text}\\right)"

    def factor(self, piece: SignedText) -> str:
        if piece.compound and piece.numeric and piece.text.startswith("("):
            return f"\\left[{piece.text}\\right]"
        return super().factor(piece)

    def multiplied(self, pieces: Sequence[SignedText]) -> str:
        first, *rest = map(self.factor, pieces)
        return first + "".join((r" \cdot " if _LOOKS_NUMERIC.match(t) else r"\,") + t for t in rest)

    def fraction(self, above: Sequence[SignedText], below: Sequence[SignedText]) -> str:
        if len(above) > 1 and above[0].numeric and not above[0].text.isdigit():
            return f"{self.factor(above[0])}\\,{self.fraction(above[1:], below)}"
        top, bottom = (s[0].text if len(s) == 1 else self.multiplied(s) for s in (above, below))
        return f"\\frac{{{top}}}{{{bottom}}}"

    def raised(self, base: str, exponent: sp.Expr, head: type | None) -> str:
        power = (
            f"{exponent.p}/{exponent.q}"
            if exponent.is_Rational and 1 < exponent.q < 10
            else self.print(exponent)
        )
        if head in _POWER_ON_THE_NAME and exponent.is_Integer:
            return base.replace(r"\left(", f"^{{{power}}}\\left(", 1)
        needs_group = not base.endswith(r"\right)") and any(sign in base for sign in "^'")
        return f"{{{base}}}^{{{power}}}" if needs_group else f"{base}^{{{power}}}"

    def polynomial(self, call: ClassicalPolynomial, arguments: Sequence[str]) -> str:
        return f"\\mathit{{{call.letter}}}_{{{arguments[0]}}}{self.bracketed(arguments[1])}"

    def call(self, name: str, arguments: Sequence[str]) -> str:
        if name == "sqrt":
            return f"\\sqrt{{{arguments[0]}}}"
        if name == "abs":
            return f"\\left|{arguments[0]}\\right|"
        if name.startswith("bessel"):
            return f"{name[-1].upper()}_{{{arguments[0]}}}{self.bracketed(arguments[1])}"
        operator = _OPERATORS.get(name, f"\\operatorname{{{name}}}")
        return operator + self.bracketed(", ".join(arguments))

    def measured(self, digits: str, error: str | None, power: int, unit: Unit) -> SignedText:
        if self._siunitx and (unit != ONE or error is not None or power):
            number = digits + (f" +- {error}" if error else "") + (f" e{power}" if power else "")
            if unit == ONE:
                return SignedText(f"\\num{{{number}}}")
            return SignedText(f"\\qty{{{number}}}{{{unit_siunitx(unit)}}}", compound=True)
        number = digits if error is None else f"({digits} \\pm {error})"
        if power:
            number = f"10^{{{power}}}" if number == "1" else f"{number} \\times 10^{{{power}}}"
        return SignedText(self.with_unit(number, unit), compound=unit != ONE)

    def with_unit(self, number: str, unit: Unit) -> str:
        if str(unit) == "deg" and not self._siunitx:
            return f"{number}{escaped('°')}"
        return number if unit == ONE else f"{number}\\,{self.unit(unit)}"

    def unit(self, unit: Unit) -> str:
        return (
            f"\\unit{{{unit_siunitx(unit)}}}" if self._siunitx and unit != ONE else unit_latex(unit)
        )

    def remark(self, units: Mapping[str, str]) -> str:
        parts = (rf"{self.name(name)}\text{{ in {unit}}}" for name, unit in units.items())
        return r" \qquad (" + r",\ ".join(parts) + ")"

    def partial(self, operand: str, orders: Mapping[str, int], is_left: bool = False) -> str:
        def raised(text: str, order: int) -> str:
            return f"{{{text}}}^{{{order}}}" if order > 1 else text

        total = sum(orders.values())
        above = f"\\partial^{{{total}}}" if total > 1 else r"\partial"
        below = r"\,".join(f"\\partial {raised(self.name(by), n)}" for by, n in orders.items())
        return f"\\frac{{{above} {operand}}}{{{below}}}"

    def laplacian(self, operand: str, power: int) -> str:
        return f"\\nabla^{{{2 * power}}} {operand}"

    def derivative(self, name: str, by: str, order: int) -> str:
        power = f"^{{{order}}}" if order > 1 else ""
        above, below = f"{power}{self.name(name)}", f"{{{self.name(by)}}}{power}"
        return f"\\frac{{\\mathrm{{d}}{above}}}{{\\mathrm{{d}}{below}}}"
