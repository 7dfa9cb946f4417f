"""Expressions to float64 arrays, with each shared factor evaluated once."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from eqdisc.arrays import Floats
from eqdisc.errors import EqdiscError
from eqdisc.terms.classical import ClassicalPolynomial
from eqdisc.terms.functions import BY_HEAD
from eqdisc.terms.partials import FLAT, PARTIALS, Partial

_CHUNK_ROWS = 16_384
_LARGEST_POWER_BY_MULTIPLICATION = 16


class Program:
    """Several expressions compiled to one list of NumPy calls on numbered slots.

    >>> x, y = sp.symbols("x y")
    >>> Program([x * y, x * y + 1]).columns({"x": np.array([1.0, 2.0]), "y": 3.0}, rows=2)
    array([[3., 4.],
           [6., 7.]])
    """

    def __init__(self, expressions: Sequence[sp.Expr]) -> None:
        self._slots: list[Any] = []
        self._inputs: dict[str, int] = {}
        self._slot_of: dict[Any, int] = {}
        calls: dict[int, tuple[np.ufunc, tuple[int, ...]]] = {}
        self._calls = calls
        results = [self._compile(expr) for expr in expressions]
        # A result is computed straight into its column. Inputs, numbers and repeats are copied.
        column_of = {slot: column for column, slot in enumerate(results) if slot in calls}
        self._steps = [(*call, slot, column_of.get(slot)) for slot, call in calls.items()]
        self._copies = [(c, slot) for c, slot in enumerate(results) if column_of.get(slot) != c]
        self.width, self._results = len(results), results
        self._sweeps: dict[tuple[str, ...], list[tuple[int, int, Partial, tuple[int, ...]]]] = {}
        del self._slot_of, self._calls

    @property
    def names(self) -> tuple[str, ...]:
        """The symbols that need values."""
        return tuple(self._inputs)

    @cached_property
    def functions(self) -> frozenset[str]:
        """The names of the NumPy calls that it makes."""
        return frozenset(ufunc.__name__ for ufunc, *_ in self._steps)

    def fill(self, block: Floats, values: Mapping[str, Floats | float], start: int = 0) -> None:
        """Write one column per expression, from row ``start``. Undefined values are NaN."""
        slots = self._slots.copy()
        rows = slice(start, start + len(block))
        for name, slot in self._inputs.items():
            value = values[name]
            slots[slot] = value[rows] if isinstance(value, np.ndarray) and value.ndim else value
        columns = block.T
        with np.errstate(all="ignore"):
            for ufunc, operands, slot, column in self._steps:
                out = None if column is None else columns[column]
                if len(operands) == 2:
                    slots[slot] = ufunc(slots[operands[0]], slots[operands[1]], out=out)
                else:
                    slots[slot] = ufunc(slots[operands[0]], out=out)
        for column, slot in self._copies:
            columns[column] = slots[slot]

    def columns(self, values: Mapping[str, Floats | float], rows: int) -> Floats:
        """The whole matrix, filled in chunks so that intermediate results stay in the cache."""
        matrix = np.empty((rows, self.width), order="F")
        for start in range(0, rows, _CHUNK_ROWS):
            self.fill(matrix[start : start + _CHUNK_ROWS], values, start)
        return matrix

    def slopes(
        self, values: Mapping[str, Any], by: tuple[str, ...] = (), result: int = 0
    ) -> tuple[Any, list[Any]]:
        """One expression's value, and its exact slope by each of some names, in a reverse sweep.

        Values of any shapes broadcast, and a slope keeps the smallest shape that holds it.
        Steps count as flat.

        >>> a, x = sp.symbols("a x")
        >>> Program([a * x**2]).slopes({"a": 2.0, "x": np.array([1.0, 3.0])}, ("a", "x"))
        (array([ 2., 18.]), [array([1., 9.]), array([ 4., 12.])])
        """
        slots = self._slots.copy()
        for name, slot in self._inputs.items():
            slots[slot] = values[name]
        totals: dict[int, Any] = {self._results[result]: 1.0}
        with np.errstate(all="ignore"):
            for ufunc, operands, slot, _ in self._steps:
                if len(operands) == 2:
                    slots[slot] = ufunc(slots[operands[0]], slots[operands[1]])
                else:
                    slots[slot] = ufunc(slots[operands[0]])
            for slot, operand, partial, arguments in self._sweep(by):
                if slot in totals:
                    if isinstance(partial, int):
                        partial = slots[arguments[partial]]
                    elif callable(partial):
                        partial = partial(*[np.asarray(slots[each]) for each in arguments])
                    share = _times(totals[slot], partial)
                    totals[operand] = totals[operand] + share if operand in totals else share
        found = [totals.get(self._inputs.get(name, -1), 0.0) for name in by]
        return slots[self._results[result]], found

    def is_linear_in(self, names: Collection[str]) -> bool:
        """Whether every expression is a sum of multiples of these names, plus a rest."""
        degrees = {slot: 1 for name, slot in self._inputs.items() if name in names}
        for ufunc, operands, slot, _ in self._steps:
            own = [degrees.get(operand, 0) for operand in operands]
            if ufunc in (np.add, np.subtract):
                degrees[slot] = max(own)
            elif ufunc is np.multiply or (ufunc is np.divide and not own[1]):
                degrees[slot] = sum(own)
            else:
                degrees[slot] = 2 * max(own)
        return all(degrees.get(slot, 0) <= 1 for slot in self._results)

    def _sweep(self, by: tuple[str, ...]) -> list[tuple[int, int, Partial, tuple[int, ...]]]:
        """The links of the chain rule that lead to these names, last call first."""
        if by not in self._sweeps:
            reached = {slot for name, slot in self._inputs.items() if name in by}
            links = []
            for ufunc, operands, slot, _ in self._steps:
                for operand, partial in zip(operands, PARTIALS[ufunc.__name__], strict=True):
                    if operand in reached and partial is not FLAT:
                        links.append((slot, operand, partial, (slot, *operands)))
                        reached.add(slot)
            self._sweeps[by] = links[::-1]
        return self._sweeps[by]

    def _slot(self, key: Any, value: float | None = None) -> int:
        if key not in self._slot_of:
            self._slot_of[key] = len(self._slots)
            self._slots.append(value)
        return self._slot_of[key]

    def _number(self, value: float) -> int:
        return self._slot(value, value)

    def _call(self, ufunc: np.ufunc, *operands: int) -> int:
        slot = self._slot((ufunc, operands))
        self._calls[slot] = (ufunc, operands)
        return slot

    def _fold(self, ufunc: np.ufunc, operands: Sequence[int]) -> int:
        """Left to right, so that x*y*z reuses x*y."""
        result = operands[0]
        for operand in operands[1:]:
            result = self._call(ufunc, result, operand)
        return result

    def _compile(self, expr: sp.Expr) -> int:
        if expr.is_Symbol:
            return self._inputs.setdefault(expr.name, self._slot(expr.name))
        if expr.is_Number or expr.is_NumberSymbol:
            return self._number(float(expr))
        if expr not in self._slot_of:
            self._slot_of[expr] = self._compile_operation(expr)
        return self._slot_of[expr]

    def _compile_operation(self, expr: sp.Expr) -> int:
        if expr.is_Add:
            return self._fold(np.add, [self._compile(addend) for addend in expr.args])
        if expr.is_Mul or expr.is_Pow:
            return self._product(sp.Mul.make_args(expr))
        if isinstance(expr, ClassicalPolynomial):
            return self._classical(expr)
        function = BY_HEAD.get(expr.func)
        if function is None:
            raise EqdiscError(f"{expr.func.__name__} cannot be evaluated on real numbers.")
        operands = [self._compile(argument) for argument in expr.args]
        if len(operands) > 1:
            return self._fold(function.ufunc, operands)
        result = self._call(function.ufunc, operands[0])
        return self._call(np.reciprocal, result) if function.reciprocal else result

    def _classical(self, call: ClassicalPolynomial) -> int:
        """By the three-term recurrence, which is stable and which all orders share."""
        variable = self._compile(call.args[1])
        previous, current = self._number(0.0), self._number(1.0)
        for up, down in map(call.recurrence, range(int(call.args[0]))):
            raised = self._call(np.multiply, variable, current)
            lowered = self._call(np.multiply, self._number(float(down)), previous)
            difference = self._call(np.subtract, raised, lowered)
            previous, current = current, self._call(np.divide, difference, self._number(float(up)))
        return current

    def _product(self, factors: Sequence[sp.Expr]) -> int:
        """One true division, so that x/L is exactly 1 where x equals L."""
        above, below = [], []
        for factor in factors:
            if factor.is_Rational and factor.p == 1 and factor.q < 2**53:
                below.append(self._number(float(factor.q)))
            elif not factor.is_Pow:
                above.append(self._compile(factor))
            elif factor.exp.is_Number and factor.exp.is_negative:
                below.append(self._power(self._compile(factor.base), -factor.exp))
            else:
                above.append(self._power(self._compile(factor.base), factor.exp))
        result = self._fold(np.multiply, above or [self._number(1.0)])
        return self._call(np.divide, result, self._fold(np.multiply, below)) if below else result

    def _power(self, base: int, exponent: sp.Expr) -> int:
        small = exponent.is_Rational and 0 < exponent.p <= _LARGEST_POWER_BY_MULTIPLICATION
        if small and exponent.q <= 2:
            root = base if exponent.q == 1 else self._call(np.sqrt, base)
            return self._whole_power(root, exponent.p)
        return self._call(np.power, base, self._compile(exponent))

    def _whole_power(self, base: int, power: int) -> int:
        if power == 1:
            return base
        half = power // 2
        lower, upper = self._whole_power(base, half), self._whole_power(base, power - half)
        return self._call(np.multiply, upper, lower)


def _times(first: Any, second: Any) -> Any:
    """A product that spares the many factors of one a pass over the rows."""
    if isinstance(second, float) and second == 1:
        return first
    return second if isinstance(first, float) and first == 1 else first * second


@lru_cache(maxsize=1024)
def compiled(*expressions: sp.Expr) -> Program:
    return Program(expressions)


def evaluate(expr: sp.Expr, values: Mapping[str, Floats | float]) -> Floats:
    """The values of one expression: one for each row, or a 0-d array if all inputs are scalars."""
    lengths = [
        len(value) for value in values.values() if isinstance(value, np.ndarray) and value.ndim
    ]
    column = compiled(expr).columns(values, max(lengths, default=1))[:, 0]
    return column if lengths else column.reshape(())
