"""Constraints as users write them, as linear rows for libraries and as bounds for formulas."""
