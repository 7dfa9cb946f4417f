"""What the noise leaves uncertain about fitted constants."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from eqdisc.arrays import Floats
from eqdisc.noise.scatter import Scatter

ErrorBasis: TypeAlias = Literal[
    "even scatter", "uneven scatter", "declared sigma", "correlated noise"
]


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How well the constants are known, given the terms."""

    factor: Floats
    """F with F @ F.T the covariance: one row for each of the equation's constants, in order.
    A factor keeps the digits that the covariance of nearly dependent terms would lose."""
    dof: float
    scatter: Scatter | None = None
    basis: ErrorBasis = "even scatter"
