"""`Equation`: an immutable result, with its units, uncertainty and notes."""

from functools import cached_property
from typing import Any, Literal, Unpack

import sympy as sp

from eqdisc.arrays import Flags
from eqdisc.equations.calculation import prediction, propagation
from eqdisc.equations.files import decoding, encoding
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.equations.printing import python_source, rendering
from eqdisc.equations.printing.summary import summary
from eqdisc.equations.publishable import Publishable
from eqdisc.terms import (
    TermMap,
    as_term,
)


class Equation(EquationRecord, Publishable):
    """A left side that equals a sum of weights times terms: an immutable result."""

    recognised: "Equation | None"

    @cached_property
    def coefficients(self) -> TermMap[Constant]:
        """The weight of each term. Keys are SymPy expressions, and text such as "x**2" works."""
        pairs = zip(self.terms, self.weights, strict=True)
        return TermMap({term: propagation.derive(self, weight)[0] for term, weight in pairs})

    def derive(self, expression: str | sp.Expr) -> Constant:
        """A function of the constants, such as ``"-2*c2"``, with its unit and propagated error."""
        return propagation.derive(self, as_term(expression, self.constants).expr)[0]

    def predict(self, data: Any) -> Any:
        """The right side on new rows, as a quantity. Inputs may be in any compatible unit.

        A row outside the domain is an error, and one outside the observed range gives a warning.
        """
        return prediction.predict(self, data)

    def extrapolates(self, data: Any) -> Flags:
        """For each row, whether some variable is outside the range that was observed."""
        return prediction.extrapolates(self, data)

    def interval(
        self,
        data: Any,
        level: float = 0.95,
        kind: Literal["confidence", "prediction"] = "confidence",
        sigma: Any = None,
    ) -> tuple[Any, Any]:
        """Lower and upper bounds for the true curve, or for a new measurement, given the terms.

        A new measurement scatters as the fitted ones did, unless its ``sigma`` is given.
        """
        return prediction.interval(self, data, level, kind, sigma)

    def score(self, data: Any) -> Metrics:
        """The errors on rows that hold the target too."""
        return prediction.score(self, data)

    def text(self, **style: Unpack[rendering.TextStyle]) -> str:
        """The equation on one line. See ``TextStyle`` for the options."""
        return rendering.text(self, **style)

    def latex(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """The equation for LaTeX's math mode. See ``LatexStyle`` for the options."""
        return rendering.latex([self], **style)

    def latex_table(self, **style: Unpack[rendering.LatexStyle]) -> str:
        """A booktabs table of the constants, to go with ``latex(named=True)``."""
        return rendering.latex_table([self], **style)

    def summary(self) -> str:
        """The equation with its constants, metrics, notes and rivals."""
        return summary([self], self.details.constraints if self.details else (), self.notes)

    def to_python(self, name: str = "predict") -> str:
        """The source of a standalone NumPy function, for plain numbers in ``units``."""
        return python_source.module_source({name: self})

    def to_json(self) -> str:
        """The text that ``save`` writes."""
        return encoding.to_json(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.to_json(),)

    def __repr__(self) -> str:
        return f"Equation({self})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Equation) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.left, self.terms))


def _unpickled(text: str) -> Equation:
    _, (law,) = decoding.from_json(text, Equation)
    return law
