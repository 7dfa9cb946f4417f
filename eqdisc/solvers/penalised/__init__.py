"""Least squares with an ℓ1 or ℓ2 penalty."""
