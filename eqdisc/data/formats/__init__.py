"""Files, and the formats that are more than delimited text."""
