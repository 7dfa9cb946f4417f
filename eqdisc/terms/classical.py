"""Classical orthogonal polynomials as functions, so that P_2(x/2) is not multiplied out."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, ClassVar

import sympy as sp

from eqdisc.errors import EqdiscError

MAX_ORDER = 200


class ClassicalPolynomial(sp.Function):  # type: ignore[misc]
    """Called as ``(order, u)``. SymPy's expand, simplify and lambdify see the plain polynomial."""

    nargs = 2
    letter: ClassVar[str]
    explicit: ClassVar[Any]

    @staticmethod
    def recurrence(order: int) -> tuple[Fraction, Fraction]:
        """(a, b) such that u*p[n] = a*p[n + 1] + b*p[n - 1]."""
        raise NotImplementedError

    @classmethod
    def eval(cls, order: sp.Expr, u: sp.Expr) -> sp.Expr | None:
        if not order.is_Integer or not 0 <= order.p <= MAX_ORDER:
            raise EqdiscError(f"The order of a polynomial is a whole number up to {MAX_ORDER}.")
        return cls.explicit(order, u) if u.is_number or not order else None

    @classmethod
    def _imp_(cls, order: int, u: Any) -> Any:
        previous, current = 0 * u, 1 + 0 * u
        for up, down in map(cls.recurrence, range(order)):
            previous, current = current, (u * current - float(down) * previous) / float(up)
        return current

    def doit(self, **hints: Any) -> sp.Expr:
        return self.explicit(*self.args)

    def _eval_expand_basic(self, **hints: Any) -> sp.Expr:
        return self.doit()

    def _eval_simplify(self, **options: Any) -> sp.Expr:
        return self.doit()

    def _eval_derivative(self, variable: sp.Symbol) -> sp.Expr:
        return self.doit().diff(variable)


class LegendreP(ClassicalPolynomial):
    letter, explicit = "P", sp.legendre

    @staticmethod
    def recurrence(order: int) -> tuple[Fraction, Fraction]:
        return Fraction(order + 1, 2 * order + 1), Fraction(order, 2 * order + 1)


class ChebyshevT(ClassicalPolynomial):
    letter, explicit = "T", sp.chebyshevt

    @staticmethod
    def recurrence(order: int) -> tuple[Fraction, Fraction]:
        return (Fraction(1, 2), Fraction(1, 2)) if order else (Fraction(1), Fraction(0))


class HermiteHe(ClassicalPolynomial):
    letter, explicit = "He", sp.hermite_prob

    @staticmethod
    def recurrence(order: int) -> tuple[Fraction, Fraction]:
        return Fraction(1), Fraction(order)


BY_LETTER = {family.letter: family for family in (LegendreP, ChebyshevT, HermiteHe)}


def written_out(expr: sp.Expr) -> sp.Expr:
    """The expression with plain polynomials in place of the named ones."""
    return expr.xreplace({call: _explicit(call) for call in expr.atoms(ClassicalPolynomial)})


@lru_cache(maxsize=1024)
def _explicit(call: ClassicalPolynomial) -> sp.Expr:
    return written_out(call.doit())
