"""Least squares under linear constraints."""
