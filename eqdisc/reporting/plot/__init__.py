"""Plots on matplotlib axes, labelled with units.

Each function draws on ``ax``, or on a new pyplot figure if there is none, and returns the axes.
"""

from eqdisc.reporting.plot.dynamics import trajectories
from eqdisc.reporting.plot.fields import field
from eqdisc.reporting.plot.fits import fit, predicted, residuals
from eqdisc.reporting.plot.selection import accuracy, lasso_path, validation_curve
from eqdisc.reporting.plot.terms import coherence, stability, term_counts

__all__ = [
    "accuracy",
    "coherence",
    "field",
    "fit",
    "lasso_path",
    "predicted",
    "residuals",
    "stability",
    "term_counts",
    "trajectories",
    "validation_curve",
]
