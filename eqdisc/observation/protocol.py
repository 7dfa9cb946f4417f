"""What the estimator needs of any way in which a model meets the data."""

from collections.abc import Mapping
from typing import Protocol

from eqdisc.arrays import Floats, Indices
from eqdisc.solvers.levenberg import Unknowns


class Observation(Protocol):
    """Measured numbers, and what any values of the constants predict for them."""

    @property
    def unknowns(self) -> Unknowns: ...

    @property
    def observed(self) -> Floats: ...

    @property
    def roots(self) -> Floats | None:
        """What the user's sigma and weights multiply each row by."""

    @property
    def inputs(self) -> Mapping[str, Floats]:
        """The quantities along which the noise may vary or be correlated."""

    def linearised(self, points: Floats, by: Indices) -> Floats:
        """A new Floats[start, k, row] for points[start, constant].

        It holds the slope by each of the constants ``by``, and then the prediction, which is NaN
        where the model is undefined.
        """
