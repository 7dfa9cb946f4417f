"""Plots, the HTML report and tables of predictions."""

from eqdisc.reporting import plot
from eqdisc.reporting.page import report
from eqdisc.reporting.predictions import Predictions

__all__ = ["Predictions", "plot", "report"]
