"""Differential equations and maps from time series.

Tables become numbers in `reading` and `layout`. `weak` and `whitening` turn any model into a
regression, on which `proposals` searches each equation. `trajectory` fits whole models, `selection`
chooses between them, and `results` writes the winner down.
"""

from eqdisc.discovery.dynamics.reading import NamedRun, labelled_runs
from eqdisc.discovery.dynamics.search import discover_dynamics, dynamics_stability

__all__ = ["NamedRun", "discover_dynamics", "dynamics_stability", "labelled_runs"]
