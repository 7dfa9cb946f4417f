"""Proposes libraries and left-hand sides, for static laws and for dynamics."""

from eqdisc.discovery.dynamics import discover_dynamics, dynamics_stability
from eqdisc.discovery.static import discover

__all__ = ["discover", "discover_dynamics", "dynamics_stability"]
