"""The terms that a partial differential equation may hold, and how unusual each is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, product

import sympy as sp

from eqdisc.equations.parts.derivatives import DerivativePart, Derivatives
from eqdisc.observation.field_columns import FieldColumn
from eqdisc.terms import BoundLibrary, derivative, exact, names_in, substitute, symbol
from eqdisc.units import Unit

# The odds against a term, in nats: by the order of its derivative, diffusion being the most usual;
# by its degree; for a high derivative of a product; for one direction alone; and for a rate.
_BY_ORDER = (0.0, 0.5, 0.0, 2.0, 2.5, 4.0, 4.5)
_BY_DEGREE = (3.0, 0.0, 1.0, 1.5, 5.0, 5.0)
_BOTH, _DIRECTION, _RATE = 1.0, 2.0, 3.0
COMMON = 3.0
"""Terms that cost no more than this are searched first."""
_HIGHEST_ORDERS = ({1: 6, 2: 6, 3: 4, 4: 2, 5: 2}, {1: 6, 2: 2, 3: 2}, {1: 4, 2: 2, 3: 0})
"""For one, two and more fields: the highest derivative of a product of so many."""


@dataclass(frozen=True, eq=False)
class FieldTerm:
    """A term as a sum of parts for plain numbers.

    Attributes:
        written: The term as the user or a known law wrote it.
        starts: A value for each constant inside it that is to be fitted.
        units: Those of these constants, and the name of the known law that it is.
    """

    parts: tuple[DerivativePart, ...]
    cost: float
    written: sp.Expr | None = None
    starts: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, Unit] = field(default_factory=dict)
    name: str | None = None

    def columns(
        self, inner: Mapping[str, float], by: str | None = None
    ) -> dict[FieldColumn, float]:
        """The term, or its slope by an inner constant."""
        weights: dict[FieldColumn, float] = defaultdict(float)
        for factor, orders, function in self.parts:
            if by or self.starts:
                numbers = {name: sp.Float(inner.get(name, v)) for name, v in self.starts.items()}
                function = substitute(derivative(function, by) if by else function, numbers)
            weights[FieldColumn(orders, function)] += float(factor)
        return dict(weights)

    def suits(self, order: int) -> bool:
        """Whether it may stand in an equation of this order in time, as u_xxt may in the first."""
        return all((n, not any(rest)) < (order, True) for _, (n, *rest), _ in self.parts)

    def term(self, names: Derivatives) -> sp.Expr:
        return names.written_out(*self.parts) if self.written is None else self.written


def default_candidates(names: Derivatives, is_isotropic: bool) -> Iterator[FieldTerm]:
    """Products of the fields under derivatives along space, and the rate of each field."""
    fields, space = [symbol(name) for name in names.fields], len(names.axes) - 1
    still = (0,) * space
    yield FieldTerm((DerivativePart(sp.S.One, (0, *still), sp.S.One),), _cost(0, 0))
    for degree, highest in _HIGHEST_ORDERS[min(len(fields), 3) - 1].items():
        # In a plane or a volume, high derivatives are offered only as powers of the Laplacian.
        mixed = highest if space == 1 else min(highest, 4 if degree == 1 else 2)
        for factors in combinations_with_replacement(fields, degree):
            function = sp.Mul(*factors)
            for orders in product(range(mixed + 1), repeat=space):
                if (order := sum(orders)) <= mixed:
                    # The derivative of u**2 is written as u*u_x, so without its 2.
                    share = sp.Rational(1, degree if order == len(set(factors)) == 1 else 1)
                    cost = _cost(degree, order) + _DIRECTION * (space > 1 and order > 1)
                    yield FieldTerm((DerivativePart(share, (0, *orders[::-1]), function),), cost)
            for power in range(1, highest // 2 + 1) if is_isotropic and space > 1 else ():
                yield FieldTerm(names.laplacian(power, function), _cost(degree, 2 * power))
    for own in fields:
        yield FieldTerm((DerivativePart(sp.S.One, (1, *still), own),), _RATE)


def _cost(degree: int, order: int) -> float:
    return _BY_ORDER[order] + _BY_DEGREE[degree] + _BOTH * (degree > 1 and order > 1)


def written_candidate(names: Derivatives, term: sp.Expr, cost: float) -> FieldTerm:
    return FieldTerm(names.parts(term), cost, term)


def rarer_candidates(names: Derivatives, is_isotropic: bool) -> Iterator[FieldTerm]:
    """Squared gradients, transport by another field, and the dispersion of a rate."""
    along = [[symbol(f"{own}_{axis}") for axis in names.axes[1:]] for own in names.fields]
    for own, slopes in zip(names.fields, along, strict=True):
        terms = [
            symbol(other) * slope for other in names.fields if other != own for slope in slopes
        ]
        if is_isotropic:
            terms.append(sp.Add(*(slope**2 for slope in slopes)))
            for rate in (f"{own}_{names.axes[0] * order}" for order in (1, 2)):
                terms.append(names.written_out(*names.laplacian(1, symbol(rate))))
        yield from (written_candidate(names, term, 2 * _RATE) for term in terms)


def listed_candidates(names: Derivatives, bound: BoundLibrary) -> Iterator[FieldTerm]:
    given = {name: exact(v) for name, v in bound.values.items() if name not in bound.parameters}
    for term, local, size in zip(bound.terms, bound.local, bound.complexity, strict=True):
        starts = {name: bound.values[name] for name in bound.parameters if name in names_in(term)}
        parts = names.parts(substitute(local, given))
        yield FieldTerm(parts, size / 3, term, starts, bound.units)
