"""Differential equations and maps from time series.

Tables become numbers in `records`. `sides` holds the terms and their prior, `fits` fits any sum of
them to a record, `choice` searches and chooses, and `results` writes the winner down.
"""

from eqdisc.discovery.dynamics.api import discover_dynamics, dynamics_stability

__all__ = ["discover_dynamics", "dynamics_stability"]
