"""One model for several groups of rows, with constants that are shared or their own."""
