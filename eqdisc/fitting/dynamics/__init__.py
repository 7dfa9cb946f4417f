"""Fitting differential equations that the user writes, and reading the runs of any dynamics."""
