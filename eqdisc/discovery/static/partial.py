"""A formula with one unknown function in it, as in "-k*x + f(v)".

With a polynomial standing in for the function, the formula's own constants are fitted. Each row
then implies a value of the function, and those values are searched like any table. The best form
takes the polynomial's place, which mends the constants for a further pass.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.data import Dataset
from eqdisc.discovery.static.ranked_forms import RankedForms, fitted
from eqdisc.discovery.static.table import SearchTable
from eqdisc.discovery.static.writing import Written
from eqdisc.equations import Equation, constant_names
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.fitting import Declared, Formula, Options, Response, Rows
from eqdisc.search.rounds import Settings
from eqdisc.solvers.roots import find_roots
from eqdisc.terms import Parser, Token, compiled, evaluate, names_in, symbol
from eqdisc.units import quantity

_MOST_PASSES = 3
_MOST_TERMS = 8


class _FormParser(Parser):
    """A function with a name of one letter is the unknown one."""

    hole: tuple[str, tuple[str, ...]] | None = None

    def call(self, token: Token) -> sp.Expr:
        if len(token.text) > 1 or token.text in self.names:
            return super().call(token)
        arguments: list[str] = []
        while not arguments or self.accept(","):
            if (name := self.advance()).text not in self.names:
                hint = suggestion(name.text, self.names)
                self.fail(f"{token.text}(...) takes the names of columns.{hint}", name)
            arguments.append(name.text)
        self.expect(")")
        hole = token.text, tuple(dict.fromkeys(arguments))
        if self.hole not in (None, hole):
            self.fail("only one function can be unknown; give it all the columns.", token)
        self.hole = hole
        return symbol(_name_of(*hole))


def _name_of(function: str, arguments: tuple[str, ...]) -> str:
    return f"{function}({', '.join(arguments)})"


@dataclass(frozen=True, eq=False)
class PartialFormula:
    """
    Attributes:
        hole: The name that stands for the unknown function in ``expr``.
    """

    data: Dataset
    response: Response
    options: Options
    expr: sp.Expr
    hole: str
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, data: Dataset, response: Response, options: Options, text: str) -> "PartialFormula":
        if not isinstance(text, str):
            raise EqdiscError(f"form is text such as '-k*x + f(v)', not {text!r}.")
        left, _, right = text.partition("=")
        parser = _FormParser(right if left.strip(" `") == response.name else text, data.names)
        expr = parser.sum()
        parser.finish()
        if parser.hole is None or _name_of(*parser.hole) not in names_in(expr):
            raise EqdiscError(
                "form needs an unknown function of some columns, as in '-k*x + f(v)'. A whole "
                "formula is fitted by fit_formula."
            )
        if response.name in (*names_in(expr), *parser.hole[1]):
            raise EqdiscError(f"{response.name!r} is the target, so it cannot be in the form.")
        return cls(data, response, options, expr, _name_of(*parser.hole), parser.hole[1])

    def search(self, prepared: Callable[..., SearchTable], settings: Settings) -> RankedForms:
        """``prepared`` takes a table, its response, the inputs and the options."""
        law, shape = (
            self._fitted({}, {**self.options, "constraints": None}, self._polynomial()),
            None,
        )
        for _ in range(_MOST_PASSES):
            starts = {name: law.constants[name].value for name in self._constants}
            implied, options = self._implied(law, starts)
            table = prepared(implied, Response.of(implied, self.hole), self.arguments, options)
            table = replace(table, taken=frozenset({*self.data.names, *names_in(self.expr)}))
            forms = RankedForms.of(
                table,
                settings,
                partial(self._fitted, starts, self.options),
                is_constrained=bool(self.options.get("constraints")),
            )
            best, law = next(forms.equations(forms.ranked))
            if best.form.model.expr == shape:
                break
            shape = best.form.model.expr
        return forms

    @cached_property
    def _constants(self) -> list[str]:
        return sorted(names_in(self.expr) - {self.hole, *self.data.names})

    @cached_property
    def _rows(self) -> Rows:
        used = {*names_in(self.expr), *self.arguments}
        variables = [name for name in self.data.names if name in used]
        declared = Declared.of(self.data, [self.response], variables, self.options)
        return Rows.of(self.data, variables, [self.response], declared.weightings)[0]

    def _fitted(self, starts: dict[str, Any], options: Options, part: Written) -> Equation:
        form = self.expr.xreplace({symbol(self.hole): part.form})
        whole = Written(form, {**starts, **part.starts}, part.references)
        return fitted(self.data, self.response, options, whole)

    def _polynomial(self) -> Written:
        """In each argument, counted from its middle in units of its spread."""
        names = iter(constant_names(50, {*self.data.names, *names_in(self.expr)}))
        references, axes = {}, []
        for argument in self.arguments:
            values, unit = self._rows.values[argument], self.data.unit(argument).working
            middle, spread = next(names), next(names)
            references[middle] = quantity(float(np.median(values)), unit)
            references[spread] = quantity(float(np.ptp(values)) or 1.0, unit)
            axes.append((symbol(argument) - symbol(middle)) / symbol(spread))
        products = (
            sp.Mul(*factors)
            for degree in range(_MOST_TERMS)
            for factors in itertools.combinations_with_replacement(axes, degree)
        )
        count = min(_MOST_TERMS + 2 * len(axes) - 2, max(len(self._rows) // 4, 2))
        terms = (symbol(next(names)) * product for product in itertools.islice(products, count))
        return Written(sp.Add(*terms), {}, references)

    def _implied(self, law: Equation, starts: dict[str, Any]) -> tuple[Dataset, Options]:
        """The value of the function that would fit each row, to first order, and its weight."""
        # As one more constant, the function gets its unit.
        formula = Formula.of(self.data, self.response, self.expr, starts | {self.hole: None}, {})
        template, rows = formula.law, self._rows
        values: dict[str, Any] = {**template.values, **formula.starts, **rows.values}
        fitted = evaluate(law.form, {**law.values, **rows.values})

        def miss(guess: Floats) -> tuple[Floats, Floats]:
            value, [slope] = compiled(template.form).slopes(
                values | {self.hole: guess}, (self.hole,)
            )
            return value - fitted, slope + np.zeros(len(rows))

        with np.errstate(all="ignore"):
            function = find_roots(miss, np.ones(len(rows)))
            slope = miss(function)[1]
            implied = function + (rows.observed[0] - fitted) / slope
        weights = np.nan_to_num(rows.weighted(0, slope) ** 2)
        columns = {name: rows.values[name] for name in self.arguments}
        units = {name: self.data.unit(name).working for name in self.arguments}
        columns[self.hole] = np.where(np.isfinite(implied), implied, np.nan)
        units[self.hole] = template.constants[self.hole].unit
        return Dataset(columns, units), {"weights": weights} if np.ptp(weights) else {}
