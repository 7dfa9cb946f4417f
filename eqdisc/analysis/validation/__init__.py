"""Errors on rows that a fit never saw."""
