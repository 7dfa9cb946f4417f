"""Exact algebra on polynomials and on their coefficients."""
