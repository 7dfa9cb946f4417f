"""Plots and the HTML report."""

from eqdisc.reporting import plot

__all__ = ["plot"]
