"""Delimited and aligned text: from lines to cells, a header and columns."""
