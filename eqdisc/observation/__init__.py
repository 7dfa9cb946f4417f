"""How a model meets the data."""

from eqdisc.observation.protocol import Observation
from eqdisc.observation.rows import RowObservation

__all__ = ["Observation", "RowObservation"]
