"""`fit`: a few terms from a library, chosen on a summary of the rows."""
