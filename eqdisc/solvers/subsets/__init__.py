"""The search for the best subset of columns: its criterion, local moves and proof."""
