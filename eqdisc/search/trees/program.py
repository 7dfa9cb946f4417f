"""An expression compiled for one set of rows, with its derivatives by a reverse sweep."""

import math
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from eqdisc.arrays import Floats
from eqdisc.search.trees.tree import (
    BRACKET,
    EXTREMES,
    FUNCTIONS,
    Call,
    Factor,
    Path,
    Sum,
    TreeTerm,
    raised,
)

Values: TypeAlias = Floats | float


class Columns:
    """Input columns that remember their logarithms and powers."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        # The floor makes a zero vanish under any positive power, without an infinity in slopes.
        self.logs = np.where(values == 0, -600.0, np.log(np.abs(values)))
        self._powers: dict[tuple[int, float], Floats] = {}

    def power(self, variable: int, power: float) -> Floats:
        if (variable, power) not in self._powers:
            self._powers[variable, power] = raised(self.values[variable], power)
        return self._powers[variable, power]


class Parameter(NamedTuple):
    kind: Literal["coefficient", "logarithm", "exponent", "power"]
    """A coefficient or its logarithm; the exponent of a variable; or the power of a call."""
    owner: "TermNode"
    variable: int = -1


@dataclass(slots=True, eq=False)
class SumNode:
    """The root or the argument of a call. `slope` is that of the whole model with respect to it."""

    function: str
    path: Path
    source: Sum
    power: float = 1.0
    power_slot: int = -1
    terms: list["TermNode"] = field(default_factory=list)
    slots: range = range(0)
    total: Floats = field(init=False)
    inner: Floats = field(init=False)
    value: Floats = field(init=False)
    slope: Values = field(init=False)


@dataclass(slots=True, eq=False)
class TermNode:
    source: TreeTerm
    coefficient: float
    slot: int = -1
    logarithmic: bool = False
    fixed: Values = 1.0
    """The product of the variables whose exponents are not fitted."""
    exponent_slots: slice | None = None
    calls: list[SumNode] = field(default_factory=list)
    logs: Floats = field(init=False)
    monomial: Values = field(init=False)
    product: Values = field(init=False)


class TreeProgram:
    """Evaluates a model for any values of its parameters, which are numbered depth first."""

    def __init__(self, model: Sum, columns: Columns) -> None:
        self._columns = columns
        self._rows = columns.values.shape[1]
        self._start: list[float] = []
        self.parameters: list[Parameter] = []
        self.sums: list[SumNode] = []
        self.root = self._compile_sum(SumNode(BRACKET, (), model))
        self.start = np.array(self._start)

    def _add(self, parameter: Parameter, value: float) -> int:
        self.parameters.append(parameter)
        self._start.append(value)
        return len(self._start) - 1

    def _compile_sum(self, node: SumNode) -> SumNode:
        self.sums.append(node)
        first = len(self._start)
        node.terms = [self._compile_term(node, index) for index in range(len(node.source))]
        node.slots = range(first, len(self._start))
        return node

    def _compile_term(self, parent: SumNode, index: int) -> TermNode:
        term = parent.source[index]
        node = TermNode(term, term.coefficient)
        if (
            term.fitted
            and parent.path
            and term.coefficient
            and _trades_with_logarithm(parent, term)
        ):
            node.logarithmic = True
            node.slot = self._add(Parameter("logarithm", node), math.log(abs(term.coefficient)))
        elif term.fitted:
            node.slot = self._add(Parameter("coefficient", node), term.coefficient)
        variables = []
        for base, power, fitted in term.factors:
            if isinstance(base, int) and fitted:
                variables.append(base)
                self._add(Parameter("exponent", node, base), power)
            elif isinstance(base, int):
                node.fixed = node.fixed * self._columns.power(base, power)
        if variables:
            node.logs = self._columns.logs[variables]
            node.exponent_slots = slice(len(self._start) - len(variables), len(self._start))
        for position, (base, power, fitted) in enumerate(term.factors):
            if isinstance(base, Call):
                inner = SumNode(base.function, (*parent.path, (index, position)), base.terms, power)
                if fitted:
                    inner.power_slot = self._add(Parameter("power", node), power)
                node.calls.append(self._compile_sum(inner))
        return node

    def products(self, values: Floats) -> list[Values]:
        """Each term of the root without its coefficient. Call this before `jacobian`."""
        return [self._product(term, values) for term in self.root.terms]

    def predict(self, values: Floats) -> Floats:
        """The model's values. Call this before `jacobian`."""
        return self._total(self.root, values)

    def _total(self, node: SumNode, values: Floats) -> Floats:
        parts = [
            self._product(term, values) * self.coefficient(term, values) for term in node.terms
        ]
        total = reduce(EXTREMES.get(node.function, add), parts)
        node.total = total if isinstance(total, np.ndarray) else np.full(self._rows, total)
        return node.total

    def _product(self, term: TermNode, values: Floats) -> Values:
        product = term.fixed
        if term.exponent_slots:
            product = product * np.exp(values[term.exponent_slots] @ term.logs)
        term.monomial = product
        for node in term.calls:
            total = self._total(node, values)
            function = FUNCTIONS.get(node.function)
            node.inner = function.value(total) if function else total
            if node.power_slot >= 0:
                node.power = values[node.power_slot]
            node.value = raised(node.inner, node.power)
            product = product * node.value
        term.product = product
        return product

    @staticmethod
    def coefficient(term: TermNode, values: Floats) -> float:
        if term.logarithmic:
            return math.copysign(math.exp(min(values[term.slot], 700.0)), term.coefficient)
        return float(values[term.slot]) if term.slot >= 0 else term.coefficient

    def jacobian(self, values: Floats, weights: Floats) -> Floats:
        """Weighted slopes of the last evaluation, one row a parameter."""
        rows = np.empty((len(values), self._rows))
        self._sweep(self.root, weights, values, rows)
        return rows

    def _sweep(self, parent: SumNode, slope: Floats, values: Floats, rows: Floats) -> None:
        parent.slope = slope
        for term in parent.terms:
            coefficient = self.coefficient(term, values)
            if parent.function in EXTREMES:
                slope = parent.slope * (term.product * coefficient == parent.total)
            scaled = slope * coefficient
            if term.slot >= 0:
                np.multiply(scaled if term.logarithmic else slope, term.product, rows[term.slot])
            if term.exponent_slots:
                np.multiply(scaled * term.product, term.logs, rows[term.exponent_slots])
            for node in term.calls:
                # Multiplying the others, where dividing would do, keeps a factor of zero harmless.
                outer = scaled * term.monomial
                for other in term.calls:
                    if other is not node:
                        outer = outer * other.value
                if node.power_slot >= 0:
                    rows[node.power_slot] = outer * node.value * np.log(node.inner + 1e-300)
                if node.power != 1:
                    outer = outer * (node.power * raised(node.inner, node.power - 1))
                if node.function in FUNCTIONS:
                    outer = outer * FUNCTIONS[node.function].slope(node.total, node.inner)
                self._sweep(node, outer, values, rows)

    def model(self, values: Floats) -> Sum:
        """The expression with these values of its parameters."""
        return self._rebuilt(self.root, values)

    def _rebuilt(self, parent: SumNode, values: Floats) -> Sum:
        terms = []
        for term in parent.terms:
            exponents = iter(values[term.exponent_slots].tolist() if term.exponent_slots else ())
            nodes = iter(term.calls)
            factors = []
            for base, power, fitted in term.source.factors:
                if isinstance(base, Call):
                    node = next(nodes)
                    base = Call(base.function, self._rebuilt(node, values))
                    power = float(values[node.power_slot]) if fitted else power
                elif fitted:
                    power = next(exponents)
                factors.append(Factor(base, power, fitted))
            terms.append(
                TreeTerm(self.coefficient(term, values), tuple(factors), term.source.fitted)
            )
        return tuple(terms)


def _trades_with_logarithm(parent: SumNode, term: TreeTerm) -> bool:
    """Whether the valley of good fits is straight in the logarithm of the coefficient."""
    if parent.function == "log" and len(parent.source) == 1:
        return True
    return any(
        fitted or (isinstance(base, Call) and base.function == "exp")
        for base, _, fitted in term.factors
    )
