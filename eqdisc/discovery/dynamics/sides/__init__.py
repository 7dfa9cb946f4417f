"""Right-hand sides: their terms, which are tried, how likely each is, and their spelling."""
