"""Several groups of rows, one form: from a table with labels to a `Family`."""
