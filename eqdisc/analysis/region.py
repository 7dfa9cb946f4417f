"""A range for each variable, and points that fill it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from eqdisc.analysis.arguments import require_unit
from eqdisc.arrays import Floats
from eqdisc.equations import Equation, completed, evaluated
from eqdisc.errors import EqdiscError, suggestion
from eqdisc.terms import working_value
from eqdisc.units import Unit, convert, parse_quantity

Domain: TypeAlias = Mapping[str, Any]

_POINTS = 4097
_MOST_CORNERED = 10


@dataclass(frozen=True, eq=False)
class Region:
    """A box, with an end of each variable in ``lows`` and in ``highs``, in its unit."""

    units: Mapping[str, Unit]
    lows: Floats
    highs: Floats

    @classmethod
    def of(cls, laws: Sequence[Equation], names: Iterable[str], domain: Domain | None) -> "Region":
        """The given range or single value of each variable, or else the range that was observed."""
        domain = {} if domain is None else domain
        if not isinstance(domain, Mapping):
            raise EqdiscError("A domain maps names to ranges, as in {'x': ('0 cm', '9 cm')}.")
        known = {name: unit for law in reversed(laws) for name, unit in law.symbol_units.items()}
        for name in domain.keys() - known.keys():
            raise EqdiscError(f"There is no variable {name!r} here.{suggestion(str(name), known)}")
        wanted = {*names, *domain}
        units = {name: unit for name, unit in known.items() if name in wanted}
        ends = [
            _given(name, domain[name], unit) if name in domain else _observed(name, laws, unit)
            for name, unit in units.items()
        ]
        return cls(units, *np.reshape(ends, (-1, 2)).T)

    def __str__(self) -> str:
        ranges = [
            (f"{name} = {low:.4g}" if low == high else f"{name} from {low:.4g} to {high:.4g}")
            + f" {unit}".rstrip()
            for (name, unit), low, high in zip(
                self.units.items(), self.lows, self.highs, strict=True
            )
        ]
        return ", ".join(ranges) or "any domain"

    def filling(self, random: np.random.Generator) -> Floats:
        """Floats[point, variable] in the unit cube, with each variable evenly spread."""
        levels = np.tile(np.linspace(0, 1, _POINTS)[:, None], len(self.units))
        return random.permuted(levels, axis=0) if len(self.units) > 1 else levels

    def corners(self) -> Floats:
        """The corners of the unit cube, unless they are too many."""
        count = len(self.units)
        corners = list(product((0.0, 1.0), repeat=count)) if count <= _MOST_CORNERED else []
        return np.reshape(corners, (len(corners), count))

    def values(self, points: Floats) -> dict[str, Floats]:
        """Each variable at some points of the unit cube."""
        return dict(
            zip(self.units, (self.lows * (1 - points) + self.highs * points).T, strict=True)
        )

    def values_for(self, law: Equation, points: Floats) -> dict[str, Floats]:
        """The same in the units of one equation."""
        return {
            name: convert(column, self.units[name], law.symbol_units[name])
            for name, column in self.values(points).items()
            if name in law.symbol_units
        }


def predicted(law: Equation, values: Mapping[str, Floats], count: int) -> Floats:
    """The prediction at some points, with NaN at those outside its domain."""
    symbols = completed(law, values, count)
    results = evaluated(law, values, count)
    for condition in law.domain:
        results = np.where(condition.violated(symbols), np.nan, results)
    return results


def _given(name: str, ends: Any, unit: Unit) -> tuple[float, float]:
    if isinstance(ends, str) or not (isinstance(ends, Sequence) or np.ndim(ends)):
        ends = (ends, ends)
    if len(ends) != 2 or any(end is None for end in ends):
        raise EqdiscError(f"The domain of {name!r} must be (low, high) or one value, not {ends!r}.")
    what = f"the domain of {name!r}"
    for end in ends:
        require_unit(end, unit, what)
    low, high = (working_value(parse_quantity(end), unit, what) for end in ends)
    if not -np.inf < low <= high < np.inf:
        raise EqdiscError(f"The domain of {name!r} must be finite, and run from low to high.")
    return low, high


def _observed(name: str, laws: Sequence[Equation], unit: Unit) -> tuple[float, float]:
    for law in laws:
        if name in law.ranges:
            low, high = convert(np.array(law.ranges[name]), law.symbol_units[name], unit).tolist()
            return low, high
    raise EqdiscError(f"No range of {name!r} was observed. Pass domain={{{name!r}: (low, high)}}.")
