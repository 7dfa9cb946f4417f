"""`Equation`: an immutable result, with its units, uncertainty and notes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, Unpack, overload

import sympy as sp

from eqdisc.arrays import Flags
from eqdisc.equations.calculation import outside, prediction, propagation, questions, rearranging
from eqdisc.equations.files import decoding, encoding
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.parts.record import EquationRecord
from eqdisc.equations.printing import python_source, rendering
from eqdisc.equations.printing.summary import summary
from eqdisc.equations.publishable import Publishable
from eqdisc.errors import mapping_of
from eqdisc.terms import (
    TermMap,
    as_term,
)

Values: TypeAlias = Mapping[str, Any]
Span: TypeAlias = tuple[Any, Any]
Kind: TypeAlias = Literal["confidence", "prediction"]


class Equation(EquationRecord, Publishable):
    """A left side that equals a sum of weights times terms: an immutable result."""

    recognised: "Equation | None"

    @cached_property
    def coefficients(self) -> TermMap[Constant]:
        """The weight of each term. Keys are SymPy expressions, and text such as "x**2" works."""
        pairs = zip(self.terms, self.weights, strict=True)
        return TermMap({term: propagation.derive(self, weight)[0] for term, weight in pairs})

    def derive(
        self, expression: str | sp.Expr, constants: Mapping[str, Any] | None = None
    ) -> Constant:
        """A function of the constants, such as ``"-2*c2"``, with its unit and propagated error.

        ``constants`` adds quantities from outside the fit, such as ``{"L": "2.00 ± 0.01 m"}``.
        """
        given = mapping_of(constants, "constants", "{'L': '2 m'}")
        law = outside.with_outside(self, given) if given else self
        return propagation.derive(law, as_term(expression, law.constants).expr)[0]

    def at(self, values: Values | None = None, input_sigma: Values | None = None) -> Constant:
        """The right side at one point, such as ``{"t": "100 day"}``, with its error.

        A plain number is in the column's own unit. ``input_sigma`` gives the values errors.
        """
        return questions.at(self, values, input_sigma)

    @overload
    def solve(self, name: str, *, within: Span | None = None) -> "Equation": ...
    @overload
    def solve(
        self,
        name: str,
        values: Values,
        input_sigma: Values | None = None,
        *,
        within: Span | None = None,
        kind: Kind = "confidence",
    ) -> Constant: ...
    def solve(
        self,
        name: str,
        values: Values | None = None,
        input_sigma: Values | None = None,
        *,
        within: Span | None = None,
        kind: Kind = "confidence",
    ) -> "Constant | Equation":
        """The one value of a variable that gives the target; or, without values, its equation.

        It is an error if there is none, or more than one. The arguments are those of ``solutions``.
        """
        if values is None:
            return questions.inverse(self, name, within)
        found = self.solutions(name, values, input_sigma, within=within, kind=kind)
        return questions.only_solution(self, name, found, within)

    def solutions(
        self,
        name: str,
        values: Values,
        input_sigma: Values | None = None,
        *,
        within: Span | None = None,
        kind: Kind = "confidence",
    ) -> tuple[Constant, ...]:
        """Every value of a variable that gives the target, in rising order.

        Args:
            values: The target, and every other variable.
            within: Where to look. By default it is the observed range, and if that holds no
                solution, as far beyond as the curve keeps its direction.
            kind: "prediction" if the target is one new reading, which scatters as the fitted did.
        """
        return questions.solutions(
            self, name, values, input_sigma, within, prediction.is_for_a_reading(kind)
        )

    def derivative(self, name: str) -> "Equation":
        """The equation for the slope along a variable, with its covariance."""
        return rearranging.differentiated(self, name)

    def integral(self, name: str, start: Any, end: Any, values: Values | None = None) -> Constant:
        """The area along a variable, the others being at ``values``. An end may be ``math.inf``."""
        return questions.integral(self, name, start, end, values)

    def maximum(
        self, name: str | None = None, values: Values | None = None, *, within: Span | None = None
    ) -> questions.Extremum:
        """The ``place`` and ``height`` of the highest peak in the observed range, or ``within``."""
        return questions.extremum(self, 1, name, values, within)

    def minimum(
        self, name: str | None = None, values: Values | None = None, *, within: Span | None = None
    ) -> questions.Extremum:
        """As ``maximum``, for the lowest trough."""
        return questions.extremum(self, -1, name, values, within)

    def to_uncertainties(self) -> dict[str, Any]:
        """The constants as quantities of correlated numbers of the ``uncertainties`` package."""
        return dict(self._as_uncertainties)

    @cached_property
    def _as_uncertainties(self) -> dict[str, Any]:
        """Kept, so that the numbers from two calls are correlated too."""
        return outside.to_uncertainties(self)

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
        kind: Kind = "confidence",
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
