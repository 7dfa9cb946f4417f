"""Numbers, units and names, as plain text and as LaTeX."""
