"""The search over forms, on arrays: a prior, proposals, and one ranking."""
