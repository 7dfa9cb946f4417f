"""`Equation`: an immutable result, with its units, uncertainty and notes."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, Unpack

import sympy as sp

from eqdisc.arrays import Flags, Floats
from eqdisc.equations.calculation import prediction, propagation
from eqdisc.equations.parts.constant import Constant
from eqdisc.equations.parts.details import FitDetails, LeftSide, Review, Uncertainty
from eqdisc.equations.parts.metrics import Metrics
from eqdisc.equations.printing import python_source, rendering
from eqdisc.equations.printing.summary import summary
from eqdisc.equations.publishable import Publishable
from eqdisc.terms import (
    Box,
    Condition,
    Localiser,
    Piece,
    Printer,
    TermMap,
    as_term,
    conditions_of,
    expression_size,
    names_in,
    substitute,
    written_out,
)
from eqdisc.units import Unit


@dataclass(frozen=True, eq=False, repr=False)
class Equation(Publishable):
    """A left side that equals a sum of weights times terms.

    Weights and terms are physical expressions, true in any units. ``form`` and ``expr`` add the
    conversion factors that make them hold for plain numbers in ``units``.

    Attributes:
        terms: Expressions of variables and, inside functions, of constants.
        weights: For each term, an expression of constants alone; usually one symbol.
        symbol_units: The working unit of each variable and of the target.
        constants: Every named number, fitted or given.
        conditions: Domain conditions besides those that the terms show.
        ranges: The observed range of each variable.
        metrics: The errors on the rows that were fitted; None for an equation made without data.
        review: The notes and rivals, or a function that works them out when first asked.
        recognised: The same equation with fitted values replaced by known constants, if any.
    """

    left: LeftSide
    terms: tuple[sp.Expr, ...]
    weights: tuple[sp.Expr, ...]
    symbol_units: Mapping[str, Unit]
    constants: Mapping[str, Constant]
    uncertainty: Uncertainty | None = None
    conditions: tuple[Condition, ...] = ()
    ranges: Box = field(default_factory=dict)
    metrics: Metrics | None = None
    details: FitDetails | None = None
    review: Review | Callable[[], Review] = field(default_factory=Review)
    recognised: "Equation | None" = None

    def __post_init__(self) -> None:
        for name in ("symbol_units", "constants", "ranges"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))
        if self.uncertainty is not None:
            self.uncertainty.factor.setflags(write=False)

    def replace(self, **changes: Any) -> "Equation":
        """A copy with some fields changed; ``notes`` and ``alternatives`` count as fields."""
        reviewed = {
            key: tuple(changes.pop(key)) for key in ("notes", "alternatives") if key in changes
        }
        if reviewed:
            changes["review"] = dataclasses.replace(self._review, **reviewed)
        return dataclasses.replace(self, **changes)

    @property
    def target(self) -> str:
        return self.left.target

    @cached_property
    def unit(self) -> Unit:
        """The unit of the right side."""
        return self.left.unit(self.symbol_units)

    @property
    def units(self) -> dict[str, Any]:
        """The ``pint.Unit`` in which ``expr`` holds, for each variable and the target."""
        return {name: unit.pint for name, unit in self.symbol_units.items()}

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        used = names_in(*self.terms, *(condition.expr for condition in self.conditions))
        return tuple(name for name in self.symbol_units if name in used)

    @cached_property
    def localise(self) -> Localiser:
        own = {name: constant.unit for name, constant in self.constants.items()}
        return Localiser({**self.symbol_units, **own})

    @cached_property
    def summands(self) -> tuple[sp.Expr, ...]:
        """Each weight times its term, for plain numbers in ``units``."""
        pairs = zip(self.weights, self.terms, strict=True)
        return tuple(self.localise.in_unit(weight * term, self.unit) for weight, term in pairs)

    @cached_property
    def form(self) -> sp.Expr:
        """The right side with named constants."""
        return sp.Add(*self.summands)

    @cached_property
    def expr(self) -> sp.Expr:
        """The right side in SymPy, with a Float for each fitted number."""
        return substitute(written_out(self.form), self._numbers)

    @cached_property
    def _numbers(self) -> dict[str, sp.Expr]:
        return {name: constant.number for name, constant in self.constants.items()}

    @cached_property
    def slopes(self) -> tuple[sp.Expr, ...]:
        """The derivative of ``form`` by each constant; zero for one that was given."""
        return propagation.slopes_by_constant(self)

    @cached_property
    def domain(self) -> tuple[Condition, ...]:
        """The conditions, on plain numbers, under which the right side is defined."""
        shown = (condition for term in self.terms for condition in conditions_of(term))
        return tuple(dict.fromkeys(map(self.localise.condition, (*self.conditions, *shown))))

    @cached_property
    def values(self) -> Mapping[str, float]:
        """Each constant as a plain number."""
        return MappingProxyType({name: c.magnitude for name, c in self.constants.items()})

    @cached_property
    def coefficients(self) -> TermMap[Constant]:
        """The weight of each term. Keys are SymPy expressions, and text such as "x**2" works."""
        pairs = zip(self.terms, self.weights, strict=True)
        return TermMap({term: propagation.derive(self, weight)[0] for term, weight in pairs})

    @property
    def size(self) -> int:
        """The number of variables, numbers and operations, with P_2(x) and the like written out."""
        # One by one, because SymPy would multiply out 3*(x - 1) and merge it with the other terms.
        sizes = []
        for summand in self.summands:
            parts = [substitute(written_out(p), self._numbers) for p in sp.Mul.make_args(summand)]
            factors = [factor for part in parts for factor in sp.Mul.make_args(part)]
            number = sp.Mul(*(factor for factor in factors if factor.is_Number))
            rest = [expression_size(factor) for factor in factors if not factor.is_Number]
            sizes += rest + [1] * (abs(number) != 1 or not rest)
        return sum(sizes) + len(sizes) - 1 if sizes else 1

    @property
    def covariance(self) -> Floats:
        """The covariance of ``constants``, in their order and units, given the terms."""
        factor = propagation.covariance_factor(self)
        return factor @ factor.T

    @cached_property
    def _review(self) -> Review:
        review = self.review() if callable(self.review) else self.review
        object.__setattr__(self, "review", review)  # Lets go of the rows that it needed.
        return review

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was left out, and on what the data cannot decide."""
        return self._review.notes

    @property
    def alternatives(self) -> tuple["Equation", ...]:
        """Rival equations, best first."""
        return self._review.alternatives

    @property
    def missing_term(self) -> sp.Expr | None:
        """A term that the residuals point to, as a hypothesis."""
        return self._review.missing_term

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

    def __repr__(self) -> str:
        return f"Equation({self})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Equation) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.left, self.terms))


def split_formula(
    formula: sp.Expr, constants: Sequence[str], order: Sequence[str] = ()
) -> tuple[tuple[sp.Expr, ...], tuple[sp.Expr, ...]]:
    """A formula as terms and weights, from simple to complex."""
    variables = [symbol for symbol in formula.free_symbols if symbol.name not in constants]
    weight_of: dict[sp.Expr, sp.Expr] = {}
    printer = Printer(order, {name: Piece(name) for name in constants})
    for addend in printer.addends(formula) if formula != 0 else ():
        weight, term = addend.as_independent(*variables, as_Add=False)
        weight_of[term] = weight_of.get(term, 0) + weight
    return tuple(weight_of), tuple(weight_of.values())
