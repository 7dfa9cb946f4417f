"""How headers, numbers and times are written, wherever the text comes from."""
