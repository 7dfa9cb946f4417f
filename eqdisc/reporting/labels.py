"""Short plain-text labels for terms, formulas and axes."""

from collections.abc import Sequence

import sympy as sp

from eqdisc.equations import Equation, share_text
from eqdisc.terms import Printer, SignedText
from eqdisc.units import Unit

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LONGEST = 44


class _LabelPrinter(Printer):
    """For the eye and not for the parser: x²·y in place of x**2*y."""

    def name(self, name: str) -> str:
        return name

    def multiplied(self, pieces: Sequence[SignedText]) -> str:
        return "·".join(map(self.factor, pieces))

    def raised(self, base: str, exponent: sp.Expr, head: type | None) -> str:
        if exponent.is_Integer and exponent > 0:
            return base + str(exponent).translate(_SUPERSCRIPTS)
        return f"{base}^{super().raised('', exponent, head).removeprefix('**')}"


def term_label(term: sp.Expr) -> str:
    """A term as it is shown on a plot.

    >>> term_label(sp.Symbol("x") ** 2 * sp.Symbol("y") ** sp.Rational(3, 2))
    'x²·y^(3/2)'
    """
    return _shortened(_LabelPrinter().print(term))


def formula_label(law: Equation) -> str:
    """The right side with named constants, which tells rivals apart at a glance."""
    printer = _LabelPrinter(law.variables, {name: SignedText(name) for name in law.constants})
    pairs = zip(law.weights, law.terms, strict=True)
    return _shortened(printer.joined([printer.piece(weight * term) for weight, term in pairs]))


def rival_label(law: Equation) -> str:
    label = law.name or formula_label(law)
    return label if law.share is None else f"{label} ({share_text(law.share)})"


def axis_label(name: str, unit: Unit) -> str:
    return f"{name} ({unit})" if str(unit) else name


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
