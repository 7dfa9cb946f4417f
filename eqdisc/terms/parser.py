"""Text to SymPy by recursive descent. Nothing in the text is ever executed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple, NoReturn

import sympy as sp

from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms.building import MAX_DEPTH, apply, exact, symbol
from eqdisc.terms.classical import BY_LETTER
from eqdisc.terms.conditions import Condition, conditions_for
from eqdisc.terms.functions import ALIASES, BY_NAME
from eqdisc.terms.printing import PLAIN_NAME

MAX_LENGTH = 20_000

BUILT_IN_NUMBERS = {"pi": sp.pi, "π": sp.pi, "e": sp.E}
_ROOTS = {"sqrt": sp.Rational(1, 2), "cbrt": sp.Rational(1, 3)}
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_FROM_SUPERSCRIPT = str.maketrans(_SUPERSCRIPTS, "0123456789-")
_SIGNS = {"^": "**", "·": "*", "×": "*", "⋅": "*", "−": "-", "≤": "<=", "≥": ">=", "==": "="}
_POLYNOMIAL = re.compile(rf"({'|'.join(BY_LETTER)})_([0-9]{{1,9}})")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,9})?)"
    rf"|(?P<superscript>⁻?[{_SUPERSCRIPTS[:-1]}]+)"
    rf"|(?P<name>{PLAIN_NAME.pattern})"
    r"|`(?P<quoted>[^`]+)`"
    r"|(?P<sign>\*\*|<=|>=|==|\S)"
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Parser:
    """The grammar of terms. It gathers domain conditions before SymPy cancels x/x to 1."""

    def __init__(self, text: str, names: Collection[str] = ()) -> None:
        if len(text) > MAX_LENGTH:
            raise EqdiscError(
                f"An expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}."
            )
        self.text = text
        self.names = names
        self.conditions: list[Condition] = []
        self._tokens = [_token(match) for match in _TOKEN.finditer(text)]
        self._tokens.append(Token("end", "", len(text), len(text)))
        self._position = 0
        self._depth = 0

    @property
    def next(self) -> Token:
        return self._tokens[self._position]

    def peek(self) -> Token:
        """The token after the next."""
        return self._tokens[min(self._position + 1, len(self._tokens) - 1)]

    def advance(self) -> Token:
        token = self.next
        self._position = min(self._position + 1, len(self._tokens) - 1)
        return token

    def accept(self, *signs: str) -> str | None:
        return self.advance().text if self.next.kind == "sign" and self.next.text in signs else None

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            self._unexpected(f"expected {sign!r}")

    def finish(self) -> None:
        if self.next.kind != "end":
            self._unexpected("expected an operator")

    def fail(self, reason: str, token: Token) -> NoReturn:
        first = max(0, token.start - 40)
        excerpt = self.text[first : token.end + 40]
        excerpt = "…" * (first > 0) + excerpt + "…" * (token.end + 40 < len(self.text))
        raise EqdiscError(f"Cannot read {excerpt!r} at character {token.start + 1}: {reason}")

    def sum(self) -> sp.Expr:
        first = self.next
        addends = [self._product()]
        while sign := self.accept("+", "-"):
            addends.append(self._product() if sign == "+" else -self._product())
        return self._apply(sp.Add, addends, first) if len(addends) > 1 else addends[0]

    def _product(self) -> sp.Expr:
        first = self.next
        factors = [self._signed()]
        while sign := self.accept("*", "/"):
            start = self.next
            factor = self._signed()
            if sign == "/":
                factor = self._apply(sp.Pow, [factor, sp.S.NegativeOne], start)
            factors.append(factor)
        return self._apply(sp.Mul, factors, first) if len(factors) > 1 else factors[0]

    def _signed(self) -> sp.Expr:
        with self._nested():
            if sign := self.accept("+", "-"):
                return self._signed() if sign == "+" else -self._signed()
            first = self.next
            base = self.atom()
            if self.next.kind == "superscript":
                digits = self.advance().text.translate(_FROM_SUPERSCRIPT)
                return self._apply(sp.Pow, [base, exact(digits)], first)
            if self.accept("**"):
                return self._apply(sp.Pow, [base, self._signed()], first)
            return base

    def atom(self) -> sp.Expr:
        if self.accept("("):
            inner = self.sum()
            self.expect(")")
            return inner
        if self.next.kind not in ("number", "name", "quoted"):
            self._unexpected("expected a number, a name or '('")
        token = self.advance()
        if token.kind == "number":
            return self.number(token)
        if self.accept("("):
            return self.call(token)
        if token.kind == "name" and token.text not in self.names:
            return BUILT_IN_NUMBERS.get(token.text, symbol(token.text))
        return symbol(token.text)

    def number(self, token: Token) -> sp.Expr:
        return exact(token.text)

    def call(self, token: Token) -> sp.Expr:
        """The rest of ``name(``, up to and including the closing bracket."""
        if token.text not in self.names and (named := _POLYNOMIAL.fullmatch(token.text)):
            argument = self.sum()
            self.expect(")")
            return self._apply(BY_LETTER[named[1]], [exact(named[2]), argument], token)
        name = ALIASES.get(token.text, token.text)
        if name not in BY_NAME and name not in _ROOTS:
            hint = suggestion(name, [*BY_NAME, *_ROOTS]) or f" For a product, write {name}*(...)."
            self.fail(f"unknown function {name!r}.{hint}", token)
        arguments = [self.sum()]
        while self.accept(","):
            arguments.append(self.sum())
        self.expect(")")
        arity = BY_NAME[name].arity if name in BY_NAME else 1
        if len(arguments) != arity and not (name in ("max", "min") and 2 < len(arguments) <= 8):
            self.fail(f"{name} takes {arity} argument{'s' * (arity > 1)}.", token)
        if name in _ROOTS:
            return self._apply(sp.Pow, [arguments[0], _ROOTS[name]], token)
        return self._apply(BY_NAME[name].head, arguments, token)

    def _apply(self, head: type, arguments: list[sp.Expr], token: Token) -> sp.Expr:
        try:
            result = apply(head, arguments)
        except EqdiscError as error:
            self.fail(str(error)[0].lower() + str(error)[1:], token)
        self.conditions += conditions_for(head, arguments)
        return result

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            self.fail(f"it is nested more than {MAX_DEPTH} levels deep.", self.next)
        yield
        self._depth -= 1

    def _unexpected(self, expectation: str) -> NoReturn:
        token = self.next
        found = "the end" if token.kind == "end" else repr(token.text)
        hint = ""
        if token.kind in ("name", "quoted", "number") or token.text == "(":
            hint = " Write products with *, and put a name with spaces or signs in `backticks`."
        self.fail(f"{expectation}, found {found}.{hint}", token)


def _token(match: re.Match[str]) -> Token:
    kind = str(match.lastgroup)
    text = _SIGNS.get(match[kind], match[kind]) if kind == "sign" else match[kind]
    return Token(kind, text, match.start(), match.end())


def parse(text: str, names: Collection[str] = ()) -> sp.Expr:
    """Read an expression. Those of ``pi`` and ``e`` that are among ``names`` are variables.

    >>> parse("I^2*R + `Body mass`/lambda")
    Body mass/lambda + I**2*R
    """
    parser = Parser(text, names)
    expr = parser.sum()
    parser.finish()
    return expr
