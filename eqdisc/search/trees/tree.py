"""The expressions that the search handles: sums of products, nested through calls.

Every term has a coefficient and every factor a power, so one small set of edits reaches all forms.
They are plain tuples because the search builds thousands a second, which SymPy cannot.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from eqdisc.arrays import Floats

Item = TypeVar("Item")

BRACKET = ""
"""The function of a call that only groups a sum."""
EXTREMES = {"max": np.maximum, "min": np.minimum}
"""Calls that take the greater or the lesser of their two terms, where others add theirs."""


class Call(NamedTuple):
    function: str
    terms: "Sum"

    @property
    def keeps_unit(self) -> bool:
        """Whether scaling its terms scales its value, so that they need not be pure numbers."""
        return self.function not in FUNCTIONS


class Factor(NamedTuple):
    base: int | Call
    """A call, or the position of an input column."""
    power: float = 1.0
    fitted: bool = False


class TreeTerm(NamedTuple):
    coefficient: float = 1.0
    factors: tuple[Factor, ...] = ()
    fitted: bool = True

    def times(self, *factors: Factor, scale: float = 1.0) -> "TreeTerm":
        return TreeTerm(self.coefficient * scale, self.factors + factors)

    def without(self, position: int) -> "TreeTerm":
        return TreeTerm(self.coefficient, spliced(self.factors, position))


Sum: TypeAlias = tuple[TreeTerm, ...]
Product: TypeAlias = tuple[Factor, ...]
Path: TypeAlias = tuple[tuple[int, int], ...]
"""The way from the root to a nested sum: the position of a term and of its factor, at each step."""


class Function(NamedTuple):
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats, Floats], Floats]
    """The derivative, given the argument and the value."""


FUNCTIONS = {
    "exp": Function(np.exp, lambda u, f: f),
    "log": Function(np.log, lambda u, f: 1 / u),
    "sin": Function(np.sin, lambda u, f: np.cos(u)),
    "cos": Function(np.cos, lambda u, f: -np.sin(u)),
    "tanh": Function(np.tanh, lambda u, f: 1 - f * f),
    "cosh": Function(np.cosh, lambda u, f: np.sinh(u)),
    "sinh": Function(np.sinh, lambda u, f: np.cosh(u)),
    "asin": Function(np.arcsin, lambda u, f: 1 / np.sqrt(1 - u * u)),
    "acos": Function(np.arccos, lambda u, f: -1 / np.sqrt(1 - u * u)),
    "atan": Function(np.arctan, lambda u, f: 1 / (1 + u * u)),
}


def call(function: str, *terms: TreeTerm, power: float = 1.0) -> Factor:
    return Factor(Call(function, terms), power)


def spliced(items: tuple[Item, ...], position: int, *new: Item) -> tuple[Item, ...]:
    """`items` with the one at `position` replaced by any number of new ones."""
    return items[:position] + new + items[position + 1 :]


def calls(term: TreeTerm) -> Iterator[tuple[int, Call]]:
    for position, factor in enumerate(term.factors):
        if isinstance(factor.base, Call):
            yield position, factor.base


def lone_variable(term: TreeTerm) -> tuple[int, float] | None:
    """The variable and its power, if the term is a multiple of a fixed power of one variable."""
    match term.factors:
        case (Factor(int(variable), power, False),):
            return variable, power
    return None


def walk(terms: Sum, path: Path = (), function: str = BRACKET) -> Iterator[tuple[Path, Call]]:
    """Every sum of an expression, the root first, each as the call that holds it."""
    yield path, Call(function, terms)
    for index, term in enumerate(terms):
        for position, inner in calls(term):
            yield from walk(inner.terms, (*path, (index, position)), inner.function)


def factors_of(terms: Sum) -> Iterator[Factor]:
    """Every factor of an expression, at any depth."""
    return (factor for _, inner in walk(terms) for term in inner.terms for factor in term.factors)


def variables_of(terms: Sum) -> set[int]:
    return {factor.base for factor in factors_of(terms) if isinstance(factor.base, int)}


def is_rational(terms: Sum) -> bool:
    """Whether an expression has no functions and only whole powers."""
    return not any(
        fitted or power % 1 or (isinstance(base, Call) and base.function)
        for base, power, fitted in factors_of(terms)
    )


def is_power_law(terms: Sum) -> bool:
    """Whether it is one product of powers, some fitted, as empirical correlations are."""
    factors = terms[0].factors if len(terms) == 1 else ()
    return all(isinstance(f.base, int) for f in factors) and any(f.fitted for f in factors)


def with_sum(model: Sum, path: Path, terms: Sum) -> Sum:
    """`model` with the sum at `path` replaced."""
    if not path:
        return terms
    index, position = path[0]
    term = model[index]
    factor = term.factors[position]
    assert isinstance(factor.base, Call)
    inner = Call(factor.base.function, with_sum(factor.base.terms, path[1:], terms))
    factors = spliced(term.factors, position, Factor(inner, factor.power, factor.fitted))
    return spliced(model, index, TreeTerm(term.coefficient, factors, term.fitted))


def substitute(factors: Product, variable: int, terms: Sum) -> Product:
    """`factors` with a sum in place of each occurrence of a variable."""

    def replaced(base: int | Call) -> int | Call:
        if isinstance(base, int):
            return Call(BRACKET, terms) if base == variable else base
        inner = (
            TreeTerm(t.coefficient, substitute(t.factors, variable, terms)) for t in base.terms
        )
        return Call(base.function, tuple(inner))

    return tuple(Factor(replaced(base), power, fitted) for base, power, fitted in factors)


def shape(terms: Sum) -> str:
    """Text that two expressions share if they differ only in their constants."""
    return "+".join([product_shape(term.factors) for term in terms])


def product_shape(factors: Product) -> str:
    return "*".join([factor_shape(factor) for factor in factors])


def factor_shape(factor: Factor) -> str:
    base, power, fitted = factor
    name = f"#{base}" if isinstance(base, int) else f"{base.function}({shape(base.terms)})"
    return f"{name}^?" if fitted else f"{name}^{power:.4g}"


def evaluate(terms: Sum, columns: Sequence[Floats] | Floats) -> Floats:
    """The values of an expression; NaN outside its domain. Columns may have any one shape."""
    total = np.zeros(columns[0].shape)
    for term in terms:
        value: float | Floats = term.coefficient
        for base, power, _ in term.factors:
            value = value * raised(base_values(base, columns), power)
        total += value
    return total


def base_values(base: int | Call, columns: Sequence[Floats] | Floats) -> Floats:
    if isinstance(base, int):
        return columns[base]
    if base.function in EXTREMES:
        parts = [evaluate((term,), columns) for term in base.terms]
        return np.asarray(EXTREMES[base.function].reduce(parts))
    argument = evaluate(base.terms, columns)
    return FUNCTIONS[base.function].value(argument) if base.function else argument


def raised(values: Floats, power: float) -> Floats:
    """A power, by multiplication where that is much faster than `pow`."""
    if power == 1:
        return values
    if power == -2:
        return 1 / (values * values)
    if power == -0.5:
        return 1 / np.sqrt(values)
    return values**power
