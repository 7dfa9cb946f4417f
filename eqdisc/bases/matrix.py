"""The matrix that takes the coefficients in one basis to those in another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.analysis.table import Table
from eqdisc.bases.algebra.axis import Namer
from eqdisc.bases.algebra.rationals import as_rational
from eqdisc.bases.algebra.weights import total_degree
from eqdisc.bases.change import Rewriting
from eqdisc.bases.kinds.basis import Basis, Setting, checked_degree
from eqdisc.bases.kinds.custom import as_basis
from eqdisc.bases.kinds.families import Monomial
from eqdisc.equations import Constant, Equation, LatexNotation, LeftSide
from eqdisc.errors import EqdiscError
from eqdisc.terms import Localiser, substitute, text_of

MAX_SIZE = 300


@dataclass(frozen=True, repr=False)
class ChangeMatrix:
    """new coefficients = ``matrix`` * old coefficients, for plain numbers in the equation's units.

    Attributes:
        source: The old functions, one for each column of ``matrix``.
        target: The new functions, one for each row.
    """

    matrix: sp.ImmutableMatrix
    inverse: sp.ImmutableMatrix
    source: tuple[sp.Expr, ...]
    target: tuple[sp.Expr, ...]

    def latex(self, inverse: bool = False) -> str:
        """The matrix or its inverse for LaTeX's math mode. An array has no limit on its columns."""
        shown, notation = self.inverse if inverse else self.matrix, LatexNotation()
        rows = " \\\\\n".join(" & ".join(map(notation.print, row)) for row in shown.tolist())
        return f"\\left[\\begin{{array}}{{{'r' * shown.cols}}}\n{rows}\n\\end{{array}}\\right]"

    def __repr__(self) -> str:
        pairs = zip(self.target, self.matrix.tolist(), strict=True)
        rows = [[text_of(cell) for cell in (term, *row)] for term, row in pairs]
        return Table(["", *map(text_of, self.source)], rows).text()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex()}$"


def change_matrix(
    law: LawLike, basis: Any, source: Any = None, *, degree: int | None = None
) -> ChangeMatrix:
    """The matrix of a change of basis, and its inverse.

    Args:
        law: Gives the variables, their units and ranges, and the degree.
        basis: The new basis.
        source: The old basis; by default the monomials.
        degree: The highest total degree, in place of the equation's.

    >>> from eqdisc import Shifted
    >>> change_matrix("2*x - x**2/2", Shifted({"x": 1}))
                1  x  x**2
    1           1  1  1
    x - 1       0  1  2
    (x - 1)**2  0  0  1
    """
    law, new = as_equation(law), as_basis(basis)
    old = Monomial() if source is None else as_basis(source)
    setting = Setting.of(law)
    named = old.variables or new.variables
    setting = replace(setting, variables=tuple(axis.name for axis in new.axes(setting)))
    setting = replace(setting, variables=tuple(setting.among(named))) if named else setting
    own = (checked_degree(degree), new.degree, old.degree, total_degree(law, setting.variables))
    highest = next(value for value in own if value is not None)
    before, after = (_functions(law, side, setting, highest) for side in (old, new))
    if not len(before) == len(after) <= MAX_SIZE:
        raise EqdiscError(
            f"The two bases have {len(before):,} and {len(after):,} functions, but a matrix needs "
            f"the same number, and at most {MAX_SIZE}. Use the same variables, or another degree."
        )
    source_terms, target_terms = (tuple(map(_plain, side)) for side in (before, after))
    return ChangeMatrix(
        _matrix(before, new, setting, target_terms),
        _matrix(after, old, setting, source_terms),
        source_terms,
        target_terms,
    )


def _functions(law: Equation, basis: Basis, setting: Setting, degree: int) -> list[Equation]:
    """Each function of a basis as an equation of its own."""
    namer = Namer(law.symbol_units)
    terms = basis.functions(setting, namer, degree)
    localise = Localiser({**law.symbol_units, **{n: c.unit for n, c in namer.constants.items()}})
    left = LeftSide("")
    return [
        Equation(
            left, (term,), (sp.S.One,), {**law.symbol_units, "": localise(term)[1]}, namer.constants
        )
        for term in terms
    ]


def _plain(function: Equation) -> sp.Expr:
    return _in_numbers(function.terms[0], function.constants)


def _in_numbers(term: sp.Expr, constants: Mapping[str, Constant]) -> sp.Expr:
    return substitute(term, {name: constant.number for name, constant in constants.items()})


def _matrix(
    functions: Sequence[Equation], basis: Basis, setting: Setting, rows: Sequence[sp.Expr]
) -> sp.ImmutableMatrix:
    index = {term: position for position, term in enumerate(rows)}
    matrix = sp.zeros(len(rows), len(functions))
    for column, function in enumerate(functions):
        rewriting = Rewriting.of(function, basis, setting)
        for term, weight in rewriting.weights.items():
            row = index[_in_numbers(term, rewriting.namer.constants)]
            matrix[row, column] = as_rational(weight.value) if weight.exact else float(weight.value)
    return sp.ImmutableMatrix(matrix)
