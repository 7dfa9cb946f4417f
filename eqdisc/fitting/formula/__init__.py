"""`fit_formula`: the constants of a formula whose shape is known."""
