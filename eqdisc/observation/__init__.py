"""How a model meets the data."""
