"""Plots on matplotlib axes, labelled with units.

Each function draws on ``ax``, or on a new pyplot figure if there is none, and returns the axes.
"""

from eqdisc.reporting.plot.fits import fit, predicted, residuals
from eqdisc.reporting.plot.selection import accuracy

__all__ = ["accuracy", "fit", "predicted", "residuals"]
