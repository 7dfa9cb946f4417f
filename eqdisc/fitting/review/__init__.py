"""The one review of a fitted equation: what was left out, and what the data cannot decide."""
