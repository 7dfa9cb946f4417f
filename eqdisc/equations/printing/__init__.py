"""Whole equations as text, LaTeX and Python."""
