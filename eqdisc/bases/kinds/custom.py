"""A basis of the user's own functions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from eqdisc.bases.algebra.axis import Axis, Degrees, Namer, product_function
from eqdisc.bases.algebra.expansion import Expander
from eqdisc.bases.algebra.mixing import Mix
from eqdisc.bases.algebra.weights import Slot
from eqdisc.bases.kinds.basis import Basis, Setting
from eqdisc.errors import EqdiscError
from eqdisc.terms import Library, LibraryLike, as_term, evaluate, exact, substitute


class CustomBasis(Basis):
    """Any independent functions. They need not be polynomials, nor span all polynomials.

    Args:
        functions: Text, SymPy expressions or a Library.
        matrix: If given, each row holds the weights of one new function on ``functions``.
        constants: Named quantities in the functions, as for a Library.
        name: What tables call it.

    >>> CustomBasis(["1", "x"], matrix=[[1, 1], [1, -1]]).library()
    Library(['1 + x', '1 - x'])
    """

    def __init__(
        self,
        functions: LibraryLike,
        matrix: Any = None,
        *,
        constants: Mapping[str, Any] | None = None,
        name: str = "Custom",
    ) -> None:
        super().__init__()
        self._name, self._library = name, Library(functions, constants)
        count = len(functions) if isinstance(functions, list | tuple) else len(self._library)
        if matrix is not None and count == len(self._library):
            mixed = _mixed(self._library.terms, matrix)
            count, self._library = len(mixed), (self._library - self._library) + mixed
        if not count:
            raise EqdiscError("A basis needs at least one function.")
        if count > len(self._library):
            raise EqdiscError("The change of basis is singular: one function is listed twice.")

    @property
    def name(self) -> str:
        return self._name

    def axes(self, setting: Setting) -> tuple[Axis, ...]:
        bound = self._library.bind(setting.recorded)
        return tuple(Axis(name, setting.unit(name)) for name in bound.variables)

    def functions(
        self, setting: Setting, namer: Namer, degree: int, strict: bool = True
    ) -> list[sp.Expr]:
        bound = self._library.bind(setting.recorded)
        symbols = {n: namer.named(n, exact(v), bound.units[n]) for n, v in bound.values.items()}
        return [substitute(term, symbols) for term in bound.terms]

    def mix(
        self, setting: Setting, namer: Namer, needed: Collection[Degrees], degree: int = 0
    ) -> Mix:
        axes, terms = self.axes(setting), self.functions(setting, namer, degree)
        expand = Expander(axes, {axis.name: axis.unit for axis in axes}, namer.constants)
        functions: list[dict[Slot, Fraction]] = [defaultdict(Fraction) for _ in terms]
        is_exact = True
        for term, function in zip(terms, functions, strict=True):
            for (degrees, rest, factor), share in expand(term).items():
                function[Slot(degrees, rest)] += share * Fraction(float(evaluate(factor, {})))
                is_exact &= factor == 1
        return Mix(
            functions,
            terms.__getitem__,
            lambda slot: product_function(axes, slot.degrees, namer) * slot.rest,
            is_exact,
        )

    def library(
        self, data: Any = None, variables: Iterable[str] | None = None, degree: int | None = None
    ) -> Library:
        return self._library


def _mixed(terms: tuple[sp.Expr, ...], matrix: Any) -> list[sp.Expr]:
    rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
    if not isinstance(rows, list | tuple) or any(
        not isinstance(row, list | tuple) or len(row) != len(terms) for row in rows
    ):
        raise EqdiscError(f"Each row of the matrix needs {len(terms)} numbers, one a function.")
    weights = (
        [sp.Rational(w) if isinstance(w, Fraction) else as_term(w).expr for w in row]
        for row in rows
    )
    return [sp.Add(*map(sp.Mul, row, terms)) for row in weights]


def as_basis(basis: Any) -> Basis:
    """A basis from a basis or a list of functions."""
    if isinstance(basis, Basis):
        return basis
    if isinstance(basis, Library | list | tuple):
        return CustomBasis(basis)
    raise EqdiscError(
        f"{basis!r} is not a basis. Pass one such as eqdisc.Shifted({{'x': 1}}), or a list of "
        "functions."
    )
