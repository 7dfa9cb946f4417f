"""Fitting given right-hand sides to a record."""
