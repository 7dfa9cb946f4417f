"""Reading constraints as scientists write them: "a + b = 0", "coef(a, x) >= 0", "y(x=0) = 2 m"."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import sympy as sp

from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import Parser, Token, names_in, symbol
from eqdisc.units import Unit, parse_unit

_RELATIONS = ("=", "<=", ">=", "<", ">")
_OPENS_A_UNIT = ("[", "%", "°", "℃", "℉", "1")
_END_OF_UNIT = re.compile(r"\s[-+*/]\s|[=<>≤≥,]|\s(?:for|and)\s")
_SLOPE = re.compile(
    r"[d∂](?:(?:\^|\*\*)?([23²³]))?(\w+?)\s*/\s*[d∂](\w+?)(?:(?:\^|\*\*)?\1)?(?!\w)"
)


@dataclass(frozen=True)
class Coefficient:
    response: str
    term: sp.Expr


@dataclass(frozen=True)
class PointValue:
    """A response, or its slope ``by`` some variables. Those that the point omits range freely."""

    response: str
    point: Mapping[str, sp.Expr]
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Literal:
    value: sp.Expr
    unit: Unit


@dataclass(frozen=True)
class Statement:
    """Comparisons of expressions with zero. ``meanings`` explains the stand-in symbols in them."""

    text: str
    comparisons: Sequence[tuple[sp.Expr, str]]
    meanings: Mapping[str, Coefficient | PointValue | Literal]
    ranges: Mapping[str, tuple[sp.Expr, sp.Expr]]
    """Where it must hold, for the variables that "for 0 <= x <= 5" names."""


def read_constraint(text: str, responses: Sequence[str], names: Collection[str]) -> Statement:
    parser = _ConstraintParser(text, responses, names)
    sides, relations = [parser.sum()], []
    while relation := parser.accept(*_RELATIONS):
        relations.append(relation)
        sides.append(parser.sum())
    ranges = parser.ranges()
    parser.finish()
    if not relations:
        raise EqdiscError(f"The constraint {text!r} compares nothing; it needs =, <= or >=.")
    differences = [left - right for left, right in pairwise(sides)]
    if "=" not in relations:
        differences = [parser.with_curves(difference) for difference in differences]
    return Statement(text, list(zip(differences, relations, strict=True)), parser.meanings, ranges)


class _ConstraintParser(Parser):
    """Adds coef(...), values and slopes, ranges and units to the grammar of terms."""

    def __init__(self, text: str, responses: Sequence[str], names: Collection[str]) -> None:
        super().__init__(text, {*responses, *names})
        self._responses = responses
        self.meanings: dict[str, Coefficient | PointValue | Literal] = {}

    def atom(self) -> sp.Expr:
        """A slope is written dy/dx or d2y/dx2, and may be taken at a point."""
        match = _SLOPE.match(self.text, self.next.start)
        if not match or match[2] not in self._responses or f"d{match[3]}" in self.names:
            return super().atom()
        order, variable = int(unicodedata.digit(match[1] or "1")), match[3]
        if variable not in self.names:
            self.fail(
                f"{variable!r} is not a variable.{suggestion(variable, self.names)}", self.next
            )
        while self.next.start < match.end():
            self.advance()
        point, end = {}, match.end()
        if self.accept("("):
            point, end = self._point(), self.next.end
            self.expect(")")
        meaning = PointValue(match[2], point, (variable,) * order)
        return self._stand_in(self.text[match.start() : end], meaning)

    def with_curves(self, difference: sp.Expr) -> sp.Expr:
        """In an inequality a response stands for its value at every place."""
        for name in names_in(difference).intersection(self._responses):
            curve = self._stand_in(f"{name}(…)", PointValue(name, {}))
            difference = difference.xreplace({symbol(name): curve})
        return difference

    def ranges(self) -> dict[str, tuple[sp.Expr, sp.Expr]]:
        ranges: dict[str, tuple[sp.Expr, sp.Expr]] = {}
        while self.next.text == ("and" if ranges else "for"):
            first = self.advance()
            low, below, name = self.sum(), self.accept("<=", "<"), self.advance().text
            if not (below and name in self.names and self.accept("<=", "<")):
                self.fail("give the range of a variable as in 'for 0 <= x <= 5'.", first)
            ranges[name] = low, self.sum()
        return ranges

    def number(self, token: Token) -> sp.Expr:
        value = super().number(token)
        is_word = self.next.kind == "name" and self.next.text not in ("for", "and")
        if not is_word and self.next.text not in _OPENS_A_UNIT:
            return value
        if self.next.text in self.names and self.next.start == token.end:
            self.fail(f"write the product as {token.text}*{self.next.text}.", token)
        end = self._end_of_unit(self.next.start)
        written = self.text[self.next.start : end].strip()
        if written in self._responses and len(self._responses) > 1:
            self.fail(
                f"write {token.text}*{written}, or {token.text} [{written}] for a unit.", token
            )
        unit = parse_unit(written.removeprefix("[").removesuffix("]"))
        while self.next.start < end:
            self.advance()
        if unit.offset and self.text[: token.start].endswith(("-", "−")):
            # -5 °C is a temperature, not the negative of 5 °C.
            return -self._stand_in(f"-{token.text} {written}", Literal(-value, unit))
        return self._stand_in(f"{token.text} {written}", Literal(value, unit))

    def call(self, token: Token) -> sp.Expr:
        meaning: Coefficient | PointValue
        if token.text in self._responses and self.peek().text == "=":
            meaning = PointValue(token.text, self._point())
        elif token.text == "coef":
            meaning = Coefficient(self._response(), self.sum())
        elif token.text in self._responses:
            self.fail(f"name the variable, as in {token.text}(x=0).", token)
        else:
            return super().call(token)
        end = self.next.end
        self.expect(")")
        return self._stand_in(self.text[token.start : end], meaning)

    def _stand_in(self, written: str, meaning: Coefficient | PointValue | Literal) -> sp.Expr:
        self.meanings[written] = meaning
        return symbol(written)

    def _response(self) -> str:
        if self.peek().text != ",":
            if len(self._responses) > 1:
                self.fail("say whose coefficient it is, as in coef(response, term).", self.next)
            return self._responses[0]
        token = self.advance()
        if token.text not in self._responses:
            hint = suggestion(token.text, self._responses)
            self.fail(f"{token.text!r} is not among the fitted responses.{hint}", token)
        self.advance()
        return token.text

    def _point(self) -> dict[str, sp.Expr]:
        point = {}
        while True:
            name = self.advance().text
            self.expect("=")
            point[name] = self.sum()
            if not self.accept(","):
                return point

    def _end_of_unit(self, start: int) -> int:
        """A unit runs to its ], or else to a spaced operator, a comparison or an unopened )."""
        if self.text[start] == "[":
            return self.text.find("]", start) + 1 or len(self.text)
        stop = _END_OF_UNIT.search(self.text, start)
        end, depth = stop.start() if stop else len(self.text), 0
        for position in range(start, end):
            depth += (self.text[position] == "(") - (self.text[position] == ")")
            if depth < 0:
                return position
        return end
