"""Bases whose functions are mixtures of products: orthogonal on a sample, or the user's own."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy as sp
from sympy.polys.matrices import DomainMatrix

from eqdisc.bases.algebra.weights import ErrorScale, Slot, Weight, mapped
from eqdisc.errors import EqdiscError
from eqdisc.terms import text_of

_DOUBT = 1e-11
"""The relative error allowed to functions that are known to 12 digits."""
_LARGEST_EXACT = 40

Row: TypeAlias = dict[Slot, Fraction | float]


@dataclass(frozen=True)
class Mix:
    """Functions given by their weights on slots.

    Attributes:
        term: Gives the expression of the function at a position; it is slow, so called at need.
        slot_term: Gives the expression of a slot.
        exact: False if the weights were rounded.
    """

    functions: Sequence[Mapping[Slot, Fraction]]
    term: Callable[[int], sp.Expr]
    slot_term: Callable[[Slot], sp.Expr]
    exact: bool

    @cached_property
    def _slots(self) -> list[Slot]:
        return list(dict.fromkeys(slot for function in self.functions for slot in function))

    @cached_property
    def inverse(self) -> list[Row]:
        """A row that gives each function's coefficient; then rows that vanish on their span."""
        count, slots = len(self.functions), self._slots
        if not self.exact and count == len(slots) > _LARGEST_EXACT:
            # Exact elimination would build fractions of thousands of digits.
            index, floats = {slot: row for row, slot in enumerate(slots)}, np.zeros((count, count))
            for column, function in zip(floats.T, self.functions, strict=True):
                column[list(map(index.__getitem__, function))] = [
                    s.numerator / s.denominator for s in function.values()
                ]
            rows = np.linalg.inv(floats).tolist()
        else:
            matrix = [[function.get(slot, 0) for function in self.functions] for slot in slots]
            rows = self._eliminated(matrix)
        return [{s: share for s, share in zip(slots, row, strict=True) if share} for row in rows]

    def _eliminated(self, matrix: list[list[Fraction | int]]) -> list[list[Fraction]]:
        count, field = len(self.functions), sp.QQ
        entries = [[field(*entry.as_integer_ratio()) for entry in row] for row in matrix]
        known = DomainMatrix(entries, (len(matrix), count), field).to_sparse()
        reduced, pivots = known.hstack(DomainMatrix.eye(len(matrix), field)).rref()
        for position in sorted(set(range(count)) - set(pivots)):
            raise EqdiscError(
                f"The change of basis is singular: {text_of(self.term(position))} is a combination "
                "of the functions before it. Replace it with an independent one."
            )
        return [
            [Fraction(int(entry.numerator), int(entry.denominator)) for entry in row[count:]]
            for row in reduced.to_list()
        ]

    def coefficients(
        self, weights: Mapping[Slot, Weight], noise: ErrorScale
    ) -> list[tuple[sp.Expr, Weight]]:
        """Terms and their weights. Factors that no function has pass through."""
        own = {factor for slot in self._slots for factor in sp.Mul.make_args(slot.rest)}
        groups: dict[sp.Expr, dict[Slot, Weight]] = defaultdict(dict)
        for (degrees, rest), weight in weights.items():
            inside = sp.Mul(*(factor for factor in sp.Mul.make_args(rest) if factor in own))
            groups[rest / inside][Slot(degrees, inside)] = weight
        return [
            (self.term(position) * outside, weight)
            for outside, group in groups.items()
            for position, weight in self._solved(group, noise).items()
            if weight.value or weight.error
        ]

    def _solved(self, weights: Mapping[Slot, Weight], noise: ErrorScale) -> dict[int, Weight]:
        index = {slot: position for position, slot in enumerate(weights)}
        rows = {
            position: {index[slot]: share for slot, share in row.items() if slot in index}
            for position, row in enumerate(self.inverse)
        }
        solved = noise.cleared(mapped(rows, list(weights.values()), 0 if self.exact else _DOUBT))
        beyond = [s for s in weights.keys() - set(self._slots) if weights[s].value]
        for position in range(len(self.functions), len(rows)):
            if solved.pop(position).value:
                beyond += list(self.inverse[position])
        if beyond:
            lacking = text_of(self.slot_term(max(beyond, key=lambda slot: slot.degrees)))
            raise EqdiscError(
                f"The equation is no combination of this basis's functions. Add {lacking} to them."
            )
        return solved
