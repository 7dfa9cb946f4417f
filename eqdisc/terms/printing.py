"""Laying an expression out as a person would: simple terms first, no `+ -`, one fraction bar."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

import sympy as sp

from eqdisc.terms.classical import ClassicalPolynomial
from eqdisc.terms.functions import BY_HEAD, arguments_of

PLAIN_NAME = re.compile(r"[^\W\d⁰¹²³⁴-⁹][^\W⁰¹²³⁴-⁹]*")
_LARGEST_DENOMINATOR = 16
_ODD, _EVEN = (sp.sin, sp.tan, sp.sinh, sp.tanh, sp.atan, sp.erf), (sp.cos, sp.cosh, sp.Abs)


class SignedText(NamedTuple):
    """Printed text with its sign held apart, so that a sum can place the sign."""

    text: str
    negative: bool = False
    compound: bool = False
    """It needs brackets to be a factor: a sum, or a number with its unit."""
    numeric: bool = False


def decimal_parts(number: Decimal) -> tuple[str, int]:
    """The digits of a number's size as they are printed, and the power of ten that follows."""
    size = abs(number)
    last_digit = int(size.as_tuple().exponent)
    power = size.adjusted()
    if not size or (power >= -4 and (power < 6 or (last_digit <= 0 and power < 10))):
        return format(size, "f"), 0
    return format(size.scaleb(-power), "f"), power


class Printer:
    """Prints plain text, which the parser reads back. A subclass changes only the notation."""

    def __init__(
        self, order: Sequence[str] = (), values: Mapping[str, SignedText] | None = None
    ) -> None:
        """Variables are printed in the given order, and the symbols in ``values`` as constants."""
        self._rank = {name: rank for rank, name in enumerate(order)}
        self.values = dict(values or {})
        self._known: dict[sp.Expr, SignedText] = {}
        self.spelled: dict[str, str] = {}
        """Ready text for some variables."""

    def print(self, expr: sp.Expr) -> str:
        return self.joined([self.piece(addend) for addend in self.addends(expr)])

    def joined(self, pieces: Sequence[SignedText]) -> str:
        first, *rest = pieces or [SignedText("0")]
        tail = "".join(f" {'-' if piece.negative else '+'} {piece.text}" for piece in rest)
        return "-" * first.negative + first.text + tail

    def addends(self, expr: sp.Expr) -> list[sp.Expr]:
        """The addends from simple to complex, except that a sum does not open with a minus."""
        addends = sorted(sp.Add.make_args(expr), key=self._sort_key)
        if len(addends) > 1:
            lead = next((a for a in addends if not self.piece(a).negative), addends[0])
            addends.remove(lead)
            addends.insert(0, lead)
        return addends

    def piece(self, expr: sp.Expr) -> SignedText:
        """Remembered, since each level of a nested expression asks for those below it again."""
        if expr not in self._known:
            self._known[expr] = self._piece(expr)
        return self._known[expr]

    def _piece(self, expr: sp.Expr) -> SignedText:
        if expr.is_Symbol:
            text = self.spelled.get(expr.name) or self.name(expr.name)
            return self.values.get(expr.name) or SignedText(text)
        if expr.is_NumberSymbol:
            return SignedText(self.built_in("pi" if expr is sp.pi else "e"))
        if expr.is_Add:
            return SignedText(self.print(expr), compound=True)
        if expr.is_Number or expr.is_Mul or expr.is_Pow:
            return self.product(sp.Mul.make_args(expr))
        if expr.func in _ODD + _EVEN and (turned := self._turned(expr.args[0])) is not None:
            text = self.call(BY_HEAD[expr.func].name, [self.print(turned)])
            return SignedText(text, negative=expr.func in _ODD)
        arguments = [self.print(argument) for argument in arguments_of(expr)]
        if isinstance(expr, ClassicalPolynomial):
            return SignedText(self.polynomial(expr, [arguments[0], self._as_factor(expr.args[1])]))
        return SignedText(self.call(BY_HEAD[expr.func].name, arguments))

    def _turned(self, argument: sp.Expr) -> sp.Expr | None:
        """x - a for a - x. SymPy writes sin(x - a) as -sin(a - x), by the order of the names."""
        factors = sp.Mul.make_args(argument)
        for total in (f for f in factors if f.is_Add):
            varying = [part for part in total.args if self._degree(part)]
            is_shift = self.values and 0 < len(varying) < len(total.args)
            if is_shift and all(part.could_extract_minus_sign() for part in varying):
                return sp.Mul(*(-f if f is total else f for f in factors))
        return None

    def product(self, factors: Sequence[sp.Expr]) -> SignedText:
        above: list[SignedText] = []
        below: list[SignedText] = []
        negative = False
        for factor in sorted(factors, key=self._factor_key):
            if factor.is_Number:
                negative ^= bool(factor < 0)
                numerator, denominator = self._number(abs(factor))
                above += [SignedText(numerator, numeric=True)] * (numerator != "1")
                below += [SignedText(denominator, numeric=True)] * (denominator != "1")
                continue
            base, exponent = (factor.base, factor.exp) if factor.is_Pow else (factor, sp.S.One)
            side = below if exponent.is_Number and exponent < 0 else above
            piece = self._power(base, abs(exponent) if side is below else exponent, side is above)
            negative ^= piece.negative
            side += [piece] * (piece.text != "1")
        if not below and len(above) == 1:
            (only,) = above
            is_sum = any(factor.is_Add for factor in factors)
            return (
                SignedText(self.factor(only), negative)
                if is_sum
                else only._replace(negative=negative)
            )
        above = above or [SignedText("1")]
        return SignedText(
            self.fraction(above, below) if below else self.multiplied(above), negative
        )

    def factor(self, piece: SignedText) -> str:
        return self.bracketed(piece.text) if piece.compound else piece.text

    def _power(self, base: sp.Expr, exponent: sp.Expr, is_above: bool) -> SignedText:
        written = self._as_factor if is_above else self.print
        inner = SignedText(written(base), compound=True) if base.is_Add else self.piece(base)
        if exponent == 1:
            return inner
        if exponent == sp.S.Half:
            return SignedText(self.call("sqrt", [self.print(base)]))
        simple = base.is_Atom and self.is_single(inner.text) and not inner.negative
        if simple or (base.is_Function and (exponent.is_Integer or not inner.negative)):
            is_negative = inner.negative and bool(exponent.is_odd)
            return SignedText(self.raised(inner.text, exponent, base.func), is_negative)
        return SignedText(self.raised(self.bracketed(written(base)), exponent, None))

    def _as_factor(self, expr: sp.Expr) -> str:
        """A polynomial that leads with a bare power is written downward: x + 2, x**3 - 2*x."""
        degrees = {part: self._whole_degree(part) for part in sp.Add.make_args(expr)}
        if len(degrees) > 1 and not any(map(math.isnan, degrees.values())):
            parts = sorted(degrees, key=lambda part: (-degrees[part], self._sort_key(part)))
            if all(map(self._whole_degree, sp.Mul.make_args(parts[0]))):
                return self.joined([self.piece(part) for part in parts])
        return self.print(expr)

    def _whole_degree(self, expr: sp.Expr) -> float:
        """The degree of a polynomial in the variables; NaN for anything else."""
        if expr.is_Atom:
            return self._degree(expr)
        if expr.is_Pow and expr.exp.is_Integer and expr.exp.p > 0:
            return self._whole_degree(expr.base) * int(expr.exp)
        degrees = [self._whole_degree(part) for part in expr.args]
        if not (expr.is_Add or expr.is_Mul) or math.isnan(sum(degrees)):
            return math.nan if any(degrees) else 0.0
        return max(degrees) if expr.is_Add else sum(degrees)

    def _number(self, size: sp.Number) -> tuple[str, str]:
        """Numerator and denominator: 1/3 and 3/2 are fractions, 273.15 is a decimal."""
        if size.is_Float:
            return self.decimal(Decimal(repr(float(size))).normalize()), "1"
        terminates = 10 ** size.q.bit_length() % size.q == 0
        simple = size.q <= _LARGEST_DENOMINATOR and (size.p < 40 and size.q != 10)
        if size.q > 1 and (simple or not terminates or (size.p == 1 and size.q <= 1000)):
            return str(size.p), str(size.q)
        with localcontext(prec=1000):
            number = Decimal(size.p) / size.q
            # 6e6 is shorter than 6000000, but 1.3134e6 is no clearer than 1313400.
            is_round = len(number.normalize().as_tuple().digits) < 3 or number >= 10**10
            return self.decimal(number.normalize() if is_round else number), "1"

    def _degree(self, expr: sp.Expr) -> float:
        if expr.is_Atom:
            return float(expr.is_Symbol and expr.name not in self.values)
        if expr.is_Pow and expr.exp.is_Number:
            return self._degree(expr.base) * abs(float(expr.exp))
        total = sum(self._degree(part) for part in expr.args)
        return total if expr.is_Mul or not total else total + 2

    def _sort_key(self, expr: sp.Expr) -> tuple[float, list[tuple[int, str]], Any]:
        names = [s.name for s in expr.free_symbols if s.name not in self.values]
        ranks = sorted((self._rank.get(name, len(self._rank)), name) for name in names)
        return self._degree(expr), ranks, expr.sort_key()

    def _factor_key(self, factor: sp.Expr) -> tuple[int, list[tuple[int, str]], Any]:
        """Numbers, then constants, then variables, then functions and sums."""
        base = factor.base if factor.is_Pow else factor
        degree, ranks, tiebreak = self._sort_key(factor)
        if degree == 0:
            return (0 if factor.is_Number else 1 if factor.is_number else 2), ranks, tiebreak
        return (3 if base.is_Symbol else 4 if base.is_Add else 5), ranks, tiebreak

    # The notation.

    def name(self, name: str) -> str:
        return name if PLAIN_NAME.fullmatch(name) else f"`{name}`"

    def built_in(self, name: str) -> str:
        return name if name not in self._rank else "π" if name == "pi" else "exp(1)"

    def decimal(self, number: Decimal) -> str:
        digits, power = decimal_parts(number)
        return f"{digits}e{power}" if power else digits

    def is_single(self, text: str) -> bool:
        """Whether the text of a name or number can carry an exponent without brackets."""
        return text.startswith("`") or not re.search(r"[ /]", text)

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def multiplied(self, pieces: Sequence[SignedText]) -> str:
        return "*".join(self.factor(piece) for piece in pieces)

    def fraction(self, above: Sequence[SignedText], below: Sequence[SignedText]) -> str:
        denominator = self.multiplied(below)
        return f"{self.multiplied(above)}/{f'({denominator})' if len(below) > 1 else denominator}"

    def raised(self, base: str, exponent: sp.Expr, head: type | None) -> str:
        text = self.print(exponent)
        plain = exponent.is_Atom and self.is_single(text) and not text.startswith("-")
        return f"{base}**{text if plain else f'({text})'}"

    def polynomial(self, call: ClassicalPolynomial, arguments: Sequence[str]) -> str:
        return f"{call.letter}_{arguments[0]}({arguments[1]})"

    def call(self, name: str, arguments: Sequence[str]) -> str:
        return f"{name}({', '.join(arguments)})"


def text_of(expr: sp.Expr, order: Sequence[str] = ()) -> str:
    """An expression as plain text that ``parse`` reads back.

    >>> x = sp.Symbol("x")
    >>> text_of(2 * x - x**2 / 2 + sp.sqrt(x - sp.Rational("273.15")))
    '2*x + sqrt(x - 273.15) - x**2/2'
    """
    return Printer(order).print(expr)
