"""`contributions`: how much each term adds to an equation, over data or a domain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eqdisc.analysis.arguments import LawLike, as_equation
from eqdisc.analysis.region import Domain, Region, predicted
from eqdisc.analysis.results import by_term, terms_cell, unit_header
from eqdisc.analysis.table import Cell, Table, Tabular
from eqdisc.arrays import Floats
from eqdisc.data import as_dataset
from eqdisc.equations import Equation, completed, inputs, right_side
from eqdisc.errors import EqdiscError
from eqdisc.solvers import column_norms
from eqdisc.terms import TermMap, compiled
from eqdisc.units import quantity

_HEAVY_CANCELLATION = 10.0


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(Tabular):
    """Each term times its coefficient, in the unit of the target.

    Attributes:
        inputs: Each variable at the rows or points, as a quantity.
        over: What those are, in words.
    """

    law: Equation
    inputs: dict[str, Any]
    over: str
    _columns: Floats

    @property
    def values(self) -> TermMap[Any]:
        """Each term's contribution at each row or point. They add up to the prediction."""
        return by_term(self.law.terms, self._columns, [self.law.unit] * len(self.law.terms))

    @property
    def rms(self) -> TermMap[Any]:
        """The root mean square of each term's contribution."""
        sizes = (quantity(size, self.law.unit) for size in self._sizes.tolist())
        return TermMap(dict(zip(self.law.terms, sizes, strict=True)))

    @property
    def share(self) -> TermMap[float]:
        """Each term's RMS over the sum of them all."""
        shares = self._sizes / (self._sizes.sum() or 1.0)
        return TermMap(dict(zip(self.law.terms, shares.tolist(), strict=True)))

    @property
    def cancellation(self) -> float:
        """The largest RMS of a term over that of their sum; large when terms oppose each other."""
        largest, total = self._sizes.max(initial=0.0), _rms(self._columns.sum(axis=1)[:, None])[0]
        return float(largest / total) if total else np.inf if largest else 1.0

    def table(self) -> Table:
        law, share = self.law, self.share
        rows: list[list[Cell]] = [
            [terms_cell(term, order=law.variables), share[term], size, own.min(), own.max()]
            for term, size, own in zip(law.terms, self._sizes, self._columns.T, strict=True)
        ]
        notes = [f"Terms: {len(law.terms)}. Expression size: {law.size}."]
        if self.cancellation > _HEAVY_CANCELLATION:
            notes.append(
                f"The largest term is {self.cancellation:.3g} times their sum, so the terms mostly "
                "cancel and mean little one by one. A shifted basis may be easier to read."
            )
        sizes = [unit_header(label, law.unit) for label in ("RMS", "lowest", "highest")]
        title = f"Contributions to {law.target} over {self.over}"
        return Table(("term", "share", *sizes), rows, title, notes)

    @cached_property
    def _sizes(self) -> Floats:
        return _rms(self._columns)


def contributions(
    law: LawLike, data: Any = None, *, domain: Domain | None = None, seed: int = 0
) -> Contributions:
    """How much each term adds to the equation, which its coefficient alone does not show.

    Args:
        data: The rows to look at. Without it, points that evenly fill the domain.
        domain: A range ``(low, high)`` or one value for some variables. The others span the
            range that was observed.

    >>> found = contributions("y = 3*x + x**2", {"x": [-1, 1]})
    >>> round(found.share["x"], 9)
    0.75
    """
    law = as_equation(law)
    if data is not None and domain is not None:
        raise EqdiscError("Contributions are taken over data or over a domain. Pass only one.")
    if data is not None:
        table = as_dataset(data).complete(law.variables)
        values, count, over = inputs(law, table, law.variables), len(table), f"{len(table):,} rows"
        right_side(law, table, values)  # Names the first row outside the equation's domain.
    else:
        region = Region.of([law], law.variables, domain)
        points = region.filling(np.random.default_rng(seed))
        points = points[np.isfinite(predicted(law, region.values(points), len(points)))]
        values, count, over = region.values(points), len(points), str(region)
    if not count:
        raise EqdiscError(f"The equation is defined nowhere on {over}. Give other rows or ranges.")
    columns = compiled(*law.summands).columns(completed(law, values, count), count)
    shown = {name: quantity(own.copy(), law.symbol_units[name]) for name, own in values.items()}
    return Contributions(law, shown, over, columns)


def _rms(columns: Floats) -> Floats:
    sizes: Floats = column_norms(columns) / np.sqrt(len(columns))
    return sizes
