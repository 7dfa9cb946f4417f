"""Judging a fit: validation, stability, diagnostics and changes of basis."""
